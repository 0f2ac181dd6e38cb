#pragma OPENCL EXTENSION cl_khr_fp16 : enable
#if FIXED
typedef float sum_type;
#else
typedef half sum_type;
#endif

kernel void k(global float *out, global const float *in) {
    sum_type sum = 0;
    for (int i = 0; i < 256; i++)
        sum += (half)(4 * in[i]);
    out[get_global_id(0)] = sum;
}
