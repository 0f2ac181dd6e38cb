kernel void k(global int *count) {
    if (get_local_id(0) > 0)
        return;
    if (FIXED)
        atomic_inc(count);
    else
        count[0] += 1;
}
