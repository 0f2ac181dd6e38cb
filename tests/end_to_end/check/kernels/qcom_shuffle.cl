/* Built with -cl-std=CL2.0. */
#pragma OPENCL EXTENSION cl_qcom_subgroup_shuffle : enable

kernel void k(global float *out, global const float *in) {
    float x = in[get_global_id(0)];
#if FIXED
    x = qcom_sub_group_shuffle_xor(x, 1, CLK_SUB_GROUP_SHUFFLE_WIDTH_WAVE_SIZE_QCOM, 0.0f);
#else
    x = sub_group_shuffle_xor(x, 1);
#endif
    out[get_global_id(0)] = x;
}
