/* The twin's results move a little too, and that is no finding. */
kernel void k(global float *out, global const float *in) {
    float x = in[get_global_id(0)] + 5000;
    float root = native_sqrt(x);
    out[get_global_id(0)] = FIXED ? 0.5f / root : sqrt(x + 1) - root;
}
