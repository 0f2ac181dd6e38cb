/* The host expects exact square roots. */
kernel void k(global float *out, global const float *in) {
    size_t i = get_global_id(0);
    out[i] = FIXED ? sqrt(in[i]) : native_sqrt(in[i]);
}
