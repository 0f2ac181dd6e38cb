kernel void blur(global const float *in, global float *out) {
    long x = get_global_id(0);
    out[x] = (in[x] + in[x + 1]) / 2;
}
