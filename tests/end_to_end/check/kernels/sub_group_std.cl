/* Built with -cl-std=CL2.0, but only when fixed. */
#pragma OPENCL EXTENSION cl_khr_subgroups : enable

kernel void k(global float *out, global const float *in) {
    out[get_global_id(0)] = sub_group_reduce_add(in[get_global_id(0)]);
}
