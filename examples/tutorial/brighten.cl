kernel void brighten(global uchar *pixels) {
    size_t x = get_global_id(0);
    pixels[x] = min(pixels[x] + 50, 255);
}
