constant sampler_t plain = FIXED ? CLK_ADDRESS_CLAMP_TO_EDGE | CLK_FILTER_NEAREST
                                 : CLK_ADDRESS_NONE | CLK_FILTER_NEAREST;

kernel void k(global uint *out, global float *in, global float *spare, read_only image2d_t image) {
    int2 right = (int2)((int)get_local_id(0) + 1, (int)get_group_id(0));
    out[get_global_id(0)] = read_imageui(image, plain, right).x;
}
