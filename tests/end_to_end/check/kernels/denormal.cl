kernel void k(global float *out, global const float *in) {
    size_t i = get_global_id(0);
    float x = in[i] * (FIXED ? 1e-15f : 1e-22f);
    out[i] = x / sqrt(x * x);
}
