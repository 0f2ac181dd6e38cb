kernel void k(global float *out, global const float *in) {
    global const float *row = in + 5 * get_local_id(0);
    float4 four = FIXED ? vload4(0, row) : *(global const float4 *)row;
    out[get_global_id(0)] = four.x + four.y + four.z + four.w;
}
