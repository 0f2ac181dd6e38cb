/* Images and samplers. Every image has N pixels of one word each. */
#include "common.h"

static const char SOURCE[] =
    "#define X ((int)get_global_id(0))\n"
    "#define Y ((int)get_global_id(1))\n"
    "#define Z ((int)get_global_id(2))\n"
    "#define INDEX ((Z * get_global_size(1) + Y) * get_global_size(0) + X)\n"
    "#define GATHER(name, type, at) \\\n"
    "    kernel void name(read_only type image, global uint *words) { \\\n"
    "        words[INDEX] = as_uint(convert_uchar4(read_imageui(image, at))); \\\n"
    "    }\n"
    "GATHER(gather_1d, image1d_t, X)\n"
    "GATHER(gather_1d_buffer, image1d_buffer_t, X)\n"
    "GATHER(gather_1d_array, image1d_array_t, (int2)(X, Y))\n"
    "GATHER(gather_2d, image2d_t, (int2)(X, Y))\n"
    "GATHER(gather_2d_array, image2d_array_t, (int4)(X, Y, Z, 0))\n"
    "GATHER(gather_3d, image3d_t, (int4)(X, Y, Z, 0))\n"
    "kernel void scatter(write_only image2d_t image, global const uint *words) {\n"
    "    write_imageui(image, (int2)(X, Y), convert_uint4(as_uchar4(words[INDEX])));\n"
    "}\n"
    "kernel void shift(read_only image2d_t image, global uint *words, sampler_t sampler) {\n"
    "    words[INDEX] = as_uint(convert_uchar4(read_imageui(image, sampler, (int2)(X + 1, Y))));\n"
    "}\n";

static const cl_image_format FORMAT = {CL_RGBA, CL_UNSIGNED_INT8};
static const size_t ZERO[3];

struct shape {
    cl_mem_object_type type;
    const char *gather;
    size_t size[3];
};

static const struct shape LINE = {CL_MEM_OBJECT_IMAGE1D, "gather_1d", {N, 1, 1}};
static const struct shape ALIAS = {CL_MEM_OBJECT_IMAGE1D_BUFFER, "gather_1d_buffer", {N, 1, 1}};
static const struct shape LINES = {CL_MEM_OBJECT_IMAGE1D_ARRAY, "gather_1d_array", {64, 4, 1}};
static const struct shape PLANE = {CL_MEM_OBJECT_IMAGE2D, "gather_2d", {32, 8, 1}};
static const struct shape PLANES = {CL_MEM_OBJECT_IMAGE2D_ARRAY, "gather_2d_array", {16, 8, 2}};
static const struct shape VOLUME = {CL_MEM_OBJECT_IMAGE3D, "gather_3d", {16, 4, 4}};

/* Padded host memory for a VOLUME or a PLANE, in words. */
enum { HOST_ROW = 37, HOST_SLICE = 5 * HOST_ROW, HOST_WORDS = 4 * HOST_SLICE };

static cl_image_desc describe(const struct shape *shape) {
    cl_image_desc desc = {.image_type = shape->type, .image_width = shape->size[0]};
    if (shape == &LINES)
        desc.image_array_size = shape->size[1];
    if (shape == &PLANE || shape == &PLANES || shape == &VOLUME)
        desc.image_height = shape->size[1];
    if (shape == &PLANES)
        desc.image_array_size = shape->size[2];
    if (shape == &VOLUME)
        desc.image_depth = shape->size[2];
    return desc;
}

static cl_mem create_image(cl_image_desc desc, void *host) {
    cl_int status;
    cl_mem made =
        clCreateImage(context, host ? CL_MEM_COPY_HOST_PTR : 0, &FORMAT, &desc, host, &status);
    CHECK(status);
    return made;
}

static cl_mem seeded_image(const struct shape *shape, cl_uint *words, cl_uint stream) {
    generate(words, N, stream);
    return create_image(describe(shape), words);
}

/* Launches one work-item a pixel, and releases the kernel. */
static void run_over(const struct shape *shape, cl_kernel kernel, cl_mem image, cl_mem buffer) {
    SET_ARG(kernel, 0, image);
    SET_ARG(kernel, 1, buffer);
    CHECK(clEnqueueNDRangeKernel(queue, kernel, 3, NULL, shape->size, NULL, 0, NULL, NULL));
    CHECK(clReleaseKernel(kernel));
}

/* Checks the pixels as a kernel sees them and as the host reads them, then releases the image. */
static void verify_image(const struct shape *shape, cl_mem image, const cl_uint *want) {
    cl_mem buffer = create_buffer(CL_MEM_WRITE_ONLY, BYTES, NULL);
    run_over(shape, build_kernel(SOURCE, NULL, shape->gather), image, buffer);
    verify_and_release("kernel", buffer, want);
    cl_uint got[N] = {0};
    CHECK(clEnqueueReadImage(queue, image, CL_TRUE, ZERO, shape->size, 0, 0, got, 0, NULL, NULL));
    verify("read", got, want, BYTES);
    CHECK(clReleaseMemObject(image));
}

/* Creates an image from host data, and overwrites a few pixels of its last row. */
static void create_and_patch(const struct shape *shape) {
    cl_uint want[N];
    cl_mem image = seeded_image(shape, want, 0);
    const size_t origin[3] = {shape->size[0] - 7, shape->size[1] - 1, shape->size[2] - 1};
    const size_t region[3] = {5, 1, 1};
    generate(want + N - 7, 5, 1);
    CHECK(clEnqueueWriteImage(queue, image, CL_TRUE, origin, region, 0, 0, want + N - 7, 0, NULL,
                              NULL));
    verify_image(shape, image, want);
}

static void image_1d(void) {
    create_and_patch(&LINE);
}

static void image_1d_array(void) {
    create_and_patch(&LINES);
}

static void image_2d(void) {
    create_and_patch(&PLANE);
}

static void image_2d_array(void) {
    create_and_patch(&PLANES);
}

static void image_3d(void) {
    create_and_patch(&VOLUME);
}

static void image_1d_buffer(void) {
    cl_uint want[N];
    cl_image_desc desc = describe(&ALIAS);
    cl_mem buffer = desc.buffer = seeded_buffer(want, 0);
    cl_mem image = create_image(desc, NULL);
    const size_t origin[3] = {9, 0, 0}, region[3] = {20, 1, 1};
    generate(want + 9, 20, 1);
    CHECK(
        clEnqueueWriteImage(queue, image, CL_TRUE, origin, region, 0, 0, want + 9, 0, NULL, NULL));
    verify_buffer("buffer", buffer, want);
    advance(buffer, want, 1);
    verify_image(&ALIAS, image, want);
    CHECK(clReleaseMemObject(buffer));
}

static void kernel_write(void) {
    cl_uint want[N];
    cl_mem buffer = seeded_buffer(want, 0), image = create_image(describe(&PLANE), NULL);
    run_over(&PLANE, build_kernel(SOURCE, NULL, "scatter"), image, buffer);
    verify_image(&PLANE, image, want);
    CHECK(clReleaseMemObject(buffer));
}

/* Generates an image's pixels twice: packed in `words`, and with padding in `host`. */
static void generate_padded(const struct shape *shape, cl_uint *words, cl_uint *host) {
    generate(words, N, 0);
    fill_padding(host, HOST_WORDS);
    copy_box(host, HOST_ROW, HOST_SLICE, words, shape->size[0], shape->size[0] * shape->size[1],
             shape->size);
}

static void pitched_create(void) {
    const struct shape *shapes[] = {&PLANE, &VOLUME};
    for (size_t i = 0; i < COUNT(shapes); i++) {
        cl_uint want[N], host[HOST_WORDS];
        generate_padded(shapes[i], want, host);
        cl_image_desc desc = describe(shapes[i]);
        desc.image_row_pitch = HOST_ROW * WORD;
        desc.image_slice_pitch = shapes[i] == &VOLUME ? HOST_SLICE * WORD : 0;
        verify_image(shapes[i], create_image(desc, host), want);
    }
}

static void pitched_write(void) {
    cl_uint want[N], host[HOST_WORDS];
    generate_padded(&VOLUME, want, host);
    cl_mem image = create_image(describe(&VOLUME), NULL);
    CHECK(clEnqueueWriteImage(queue, image, CL_FALSE, ZERO, VOLUME.size, HOST_ROW * WORD,
                              HOST_SLICE * WORD, host, 0, NULL, NULL));
    verify_image(&VOLUME, image, want);
}

static void pitched_read(void) {
    cl_uint want[N], host[HOST_WORDS], want_host[HOST_WORDS];
    cl_mem image = seeded_image(&VOLUME, want, 0);
    const size_t origin[3] = {2, 1, 1}, region[3] = {9, 3, 2};
    fill_padding(host, HOST_WORDS);
    CHECK(clEnqueueReadImage(queue, image, CL_FALSE, origin, region, HOST_ROW * WORD,
                             HOST_SLICE * WORD, host, 0, NULL, NULL));
    CHECK(clFinish(queue));
    fill_padding(want_host, HOST_WORDS);
    copy_box(want_host, HOST_ROW, HOST_SLICE, want + 64 + 16 + 2, 16, 64, region);
    EXPECT(memcmp(host, want_host, sizeof host) == 0);
    print_checksum("first row", host, region[0] * WORD);
    CHECK(clReleaseMemObject(image));
}

/* The driver chooses the pitches, so they are used and not printed. */
static void map(void) {
    cl_uint want[N], got[9 * 3 * 2], box[COUNT(got)];
    cl_mem image = seeded_image(&VOLUME, want, 0);
    const size_t origin[3] = {2, 1, 1}, region[3] = {9, 3, 2}, start = 64 + 16 + 2;
    size_t row, slice;
    cl_int status;
    cl_uint *pixels = clEnqueueMapImage(queue, image, CL_TRUE, CL_MAP_READ | CL_MAP_WRITE, origin,
                                        region, &row, &slice, 0, NULL, NULL, &status);
    CHECK(status);
    copy_box(got, 9, 27, pixels, row / WORD, slice / WORD, region);
    copy_box(box, 9, 27, want + start, 16, 64, region);
    verify("mapped", got, box, sizeof got);
    generate(box, COUNT(box), 1);
    copy_box(pixels, row / WORD, slice / WORD, box, 9, 27, region);
    copy_box(want + start, 16, 64, box, 9, 27, region);
    CHECK(clEnqueueUnmapMemObject(queue, image, pixels, 0, NULL, NULL));
    verify_image(&VOLUME, image, want);
}

static void fill(void) {
    cl_uint want[N];
    cl_mem image = seeded_image(&PLANE, want, 0);
    const cl_uchar bytes[4] = {(cl_uchar)seed, 2, 3, 4};
    const cl_uint colour[4] = {bytes[0], bytes[1], bytes[2], bytes[3]};
    const size_t origin[3] = {4, 2, 0}, region[3] = {10, 3, 1};
    CHECK(clEnqueueFillImage(queue, image, colour, origin, region, 0, NULL, NULL));
    for (size_t y = 2; y < 5; y++)
        for (size_t x = 4; x < 14; x++)
            memcpy(want + 32 * y + x, bytes, WORD);
    verify_image(&PLANE, image, want);
}

static void copy(void) {
    cl_uint source[N], want[N];
    cl_mem from = seeded_image(&VOLUME, source, 0), to = seeded_image(&PLANE, want, 1);
    const size_t from_origin[3] = {1, 1, 2}, to_origin[3] = {20, 4, 0}, region[3] = {10, 3, 1};
    CHECK(clEnqueueCopyImage(queue, from, to, from_origin, to_origin, region, 0, NULL, NULL));
    copy_box(want + 4 * 32 + 20, 32, 0, source + 2 * 64 + 16 + 1, 16, 0, region);
    verify_image(&PLANE, to, want);
    CHECK(clReleaseMemObject(from));
}

static void buffer_copies(void) {
    cl_uint pixels[N], words[N];
    cl_mem image = seeded_image(&PLANE, pixels, 0), buffer = seeded_buffer(words, 1);
    const size_t origin[3] = {4, 2, 0}, region[3] = {10, 3, 1};
    CHECK(
        clEnqueueCopyImageToBuffer(queue, image, buffer, origin, region, 8 * WORD, 0, NULL, NULL));
    copy_box(words + 8, 10, 0, pixels + 2 * 32 + 4, 32, 0, region);
    advance(buffer, words, 1);
    CHECK(clEnqueueCopyBufferToImage(queue, buffer, image, 16 * WORD, ZERO, region, 0, NULL, NULL));
    copy_box(pixels, 32, 0, words + 16, 10, 0, region);
    verify_and_release("buffer", buffer, words);
    verify_image(&PLANE, image, pixels);
}

/* Samples one pixel to the right, so the last column shows the addressing mode. */
static void verify_sampler(cl_sampler sampler, cl_addressing_mode mode) {
    EXPECT_INFO(cl_addressing_mode, mode, clGetSamplerInfo, sampler, CL_SAMPLER_ADDRESSING_MODE);
    EXPECT_INFO(cl_context, context, clGetSamplerInfo, sampler, CL_SAMPLER_CONTEXT);
    cl_uint pixels[N], want[N];
    cl_mem image = seeded_image(&PLANE, pixels, 0);
    cl_mem buffer = create_buffer(CL_MEM_WRITE_ONLY, BYTES, NULL);
    cl_kernel kernel = build_kernel(SOURCE, NULL, "shift");
    SET_ARG(kernel, 2, sampler);
    run_over(&PLANE, kernel, image, buffer);
    for (size_t i = 0; i < N; i++)
        want[i] = i % 32 < 31 ? pixels[i + 1] : mode == CL_ADDRESS_CLAMP ? 0 : pixels[i];
    verify_and_release("shifted", buffer, want);
    CHECK(clReleaseMemObject(image));
    CHECK(clReleaseSampler(sampler));
}

static void samplers(void) {
    const cl_addressing_mode modes[] = {CL_ADDRESS_CLAMP, CL_ADDRESS_CLAMP_TO_EDGE};
    for (size_t i = 0; i < COUNT(modes); i++) {
        cl_int status;
        cl_sampler sampler =
            clCreateSampler(context, CL_FALSE, modes[i], CL_FILTER_NEAREST, &status);
        CHECK(status);
        verify_sampler(sampler, modes[i]);
    }
}

static void sampler_properties(void) {
    const cl_sampler_properties properties[] = {CL_SAMPLER_NORMALIZED_COORDS, CL_FALSE,
                                                CL_SAMPLER_ADDRESSING_MODE,
                                                CL_ADDRESS_CLAMP_TO_EDGE, 0};
    cl_int status;
    cl_sampler sampler = clCreateSamplerWithProperties(context, properties, &status);
    CHECK(status);
    verify_sampler(sampler, CL_ADDRESS_CLAMP_TO_EDGE);
}

static void create_1_1(void) {
    cl_uint want[N], host[HOST_WORDS];
    cl_int status;
    generate_padded(&PLANE, want, host);
    cl_mem image = clCreateImage2D(context, CL_MEM_COPY_HOST_PTR, &FORMAT, 32, 8, HOST_ROW * WORD,
                                   host, &status);
    CHECK(status);
    verify_image(&PLANE, image, want);
    generate_padded(&VOLUME, want, host);
    image = clCreateImage3D(context, CL_MEM_COPY_HOST_PTR, &FORMAT, 16, 4, 4, HOST_ROW * WORD,
                            HOST_SLICE * WORD, host, &status);
    CHECK(status);
    verify_image(&VOLUME, image, want);
}

static void formats(void) {
    cl_uint count, found = 0;
    CHECK(clGetSupportedImageFormats(context, CL_MEM_READ_ONLY, PLANE.type, 0, NULL, &count));
    cl_image_format *list = calloc(count, sizeof *list);
    EXPECT(list);
    CHECK(clGetSupportedImageFormats(context, CL_MEM_READ_ONLY, PLANE.type, count, list, NULL));
    for (cl_uint i = 0; i < count; i++)
        found += memcmp(&list[i], &FORMAT, sizeof FORMAT) == 0;
    EXPECT(found == 1);
    print_checksum("formats", list, count * sizeof *list);
    free(list);
    round_trip();
}

static void image_info(void) {
    cl_uint want[N];
    cl_mem image = seeded_image(&PLANES, want, 0);
    EXPECT_INFO(cl_mem_object_type, PLANES.type, clGetMemObjectInfo, image, CL_MEM_TYPE);
    EXPECT_INFO(size_t, WORD, clGetImageInfo, image, CL_IMAGE_ELEMENT_SIZE);
    EXPECT_INFO(size_t, 16, clGetImageInfo, image, CL_IMAGE_WIDTH);
    EXPECT_INFO(size_t, 8, clGetImageInfo, image, CL_IMAGE_HEIGHT);
    EXPECT_INFO(size_t, 2, clGetImageInfo, image, CL_IMAGE_ARRAY_SIZE);
    EXPECT_INFO(cl_mem, NULL, clGetImageInfo, image, CL_IMAGE_BUFFER);
    cl_image_format format;
    size_t row, slice;
    CHECK(clGetImageInfo(image, CL_IMAGE_FORMAT, sizeof format, &format, NULL));
    CHECK(clGetImageInfo(image, CL_IMAGE_ROW_PITCH, sizeof row, &row, NULL));
    CHECK(clGetImageInfo(image, CL_IMAGE_SLICE_PITCH, sizeof slice, &slice, NULL));
    verify("format", &format, &FORMAT, sizeof format);
    printf("pitches %zu %zu\n", row, slice);
    verify_image(&PLANES, image, want);
}

static const struct scenario SCENARIOS[] = {
    {"1d", image_1d},
    {"1d-array", image_1d_array},
    {"2d", image_2d},
    {"2d-array", image_2d_array},
    {"3d", image_3d},
    {"1d-buffer", image_1d_buffer},
    {"kernel-write", kernel_write},
    {"pitched-create", pitched_create},
    {"pitched-write", pitched_write},
    {"pitched-read", pitched_read},
    {"map", map},
    {"fill", fill},
    {"copy", copy},
    {"buffer-copies", buffer_copies},
    {"samplers", samplers},
    {"sampler-properties", sampler_properties},
    {"create-1-1", create_1_1},
    {"formats", formats},
    {"image-info", image_info},
};

int main(int argc, char **argv) {
    return run_or_list(argc, argv, SCENARIOS, COUNT(SCENARIOS));
}
