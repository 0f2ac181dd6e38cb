kernel void k(global float *out, global const float *in, global float *sums) {
    size_t i = get_global_id(0);
    if (FIXED && i < 200)
        sums[i] = 0;
    /* The rest is padding, and no result depends on it. */
    sums[i] += in[i];
    out[i] = i < 200 ? sums[i] : 0;
}
