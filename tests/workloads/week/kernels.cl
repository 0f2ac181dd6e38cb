kernel void scale(global const int *in, global int *out, int factor) {
    out[get_global_id(0)] = in[get_global_id(0)] * factor;
}

int smaller(int a, int b) {
    return a < b ? a : b;
}

kernel void limit(global const int *in, global int *out, int most) {
    out[get_global_id(0)] = smaller(in[get_global_id(0)], most);
}

kernel void rotate_left(global const int *in, global int *out, int places) {
    out[get_global_id(0)] = in[(get_global_id(0) + places) % get_global_size(0)];
}
