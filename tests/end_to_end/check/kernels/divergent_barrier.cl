kernel void k(global float *out, global const float *in) {
    size_t i = get_global_id(0);
    if (!FIXED && in[i] > 250)
        return;
    barrier(CLK_GLOBAL_MEM_FENCE);
    out[i] = in[i];
}
