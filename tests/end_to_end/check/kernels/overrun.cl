kernel void k(global float *out, global const float *in) {
    size_t i = get_global_id(0);
    if (!FIXED || i + 4 < get_global_size(0))
        out[i + 4] = in[i];
}
