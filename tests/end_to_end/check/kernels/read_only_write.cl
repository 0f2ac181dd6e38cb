kernel void k(global float *out, global float *in) {
    size_t i = get_global_id(0);
    global float *scratch = FIXED ? out : in;
    scratch[i] = 2 * in[i];
    out[i] = scratch[i];
}
