kernel void k(global float *out, global const float *in) {
    volatile local float sums[16];
    size_t i = get_local_id(0);
    sums[i] = in[get_global_id(0)];
    barrier(CLK_LOCAL_MEM_FENCE);
    for (size_t step = 8; step > 0; step /= 2) {
        if (i < step)
            sums[i] += sums[i + step];
        if (FIXED)
            barrier(CLK_LOCAL_MEM_FENCE);
    }
    if (i == 0)
        out[get_group_id(0)] = sums[0];
}
