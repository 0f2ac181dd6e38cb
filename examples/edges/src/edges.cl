// OpenCL C 1.1, embedded profile: no long, no double.
//
// `width` and `height` are those of a kernel's output. Its input is larger by the distance that
// it reads, so there are no border cases.
//
// Each method is built alone: a compiler that cannot cope with the tiled kernel never sees it
// when it builds the simple ones.

// Macros, because OpenCL C 1.1 has no pointer that can be either global or local. `p` is the top
// left of 3x3 pixels whose rows are `pitch` apart.
#define WEIGH(p, step) ((p)[0] + 2 * (p)[step] + (p)[2 * (step)])
#define BLUR(p, pitch) \
    ((WEIGH(p, 1) + 2 * WEIGH((p) + (pitch), 1) + WEIGH((p) + 2 * (pitch), 1) + 8) >> 4)
#define SOBEL(p, pitch) \
    min((abs(WEIGH((p) + 2, pitch) - WEIGH(p, pitch)) + \
         abs(WEIGH((p) + 2 * (pitch), 1) - WEIGH(p, 1))) >> 1, 255u)

#ifdef TILED

// A work-group reads its tile from global memory once, and keeps the blur in local memory.
kernel void blur_sobel(global const uchar *in, global uchar *out, int width, int height,
                       local uchar *raw, local uchar *blurred)
{
    int tile_width = get_local_size(0), tile_height = get_local_size(1);
    int left = get_group_id(0) * tile_width, top = get_group_id(1) * tile_height;
    int column = get_local_id(0), row = get_local_id(1);
    int raw_pitch = tile_width + 4, blurred_pitch = tile_width + 2;

    // The last tiles overhang the picture. Their spare work-items must still reach the barriers.
    for (int y = row; y < tile_height + 4; y += tile_height)
        for (int x = column; x < raw_pitch; x += tile_width)
            raw[y * raw_pitch + x] =
                in[min(top + y, height + 3) * (width + 4) + min(left + x, width + 3)];
    barrier(CLK_LOCAL_MEM_FENCE);

    for (int y = row; y < tile_height + 2; y += tile_height)
        for (int x = column; x < blurred_pitch; x += tile_width)
            blurred[y * blurred_pitch + x] = BLUR(raw + y * raw_pitch + x, raw_pitch);
    barrier(CLK_LOCAL_MEM_FENCE);

    if (left + column < width && top + row < height)
        out[(top + row) * width + left + column] =
            SOBEL(blurred + row * blurred_pitch + column, blurred_pitch);
}

#else

kernel void blur(global const uchar *in, global uchar *out, int width, int height)
{
    int x = get_global_id(0), y = get_global_id(1);
    if (x < width && y < height)
        out[y * width + x] = BLUR(in + y * (width + 2) + x, width + 2);
}

kernel void sobel(global const uchar *in, global uchar *out, int width, int height)
{
    int x = get_global_id(0), y = get_global_id(1);
    if (x < width && y < height)
        out[y * width + x] = SOBEL(in + y * (width + 2) + x, width + 2);
}

#endif
