// Our house style. Do not share it.
constant int warm_tones[] = {40, 90, 160, 250};
constant int *constant house_style = warm_tones;

kernel void shade(global int *pixels) {
    size_t x = get_global_id(0);
    pixels[x] = house_style[pixels[x] / 64];
}
