/* What differs between ARMv7 and x86-64: size_t answers, property lists, image descriptors and
 * handle-sized arguments. One kernel keeps an emulated compiler quick. */
#include "common.h"

static const char SOURCE[] =
    "kernel void mix_in(global uint *words, global const uint *maybe, read_only image2d_t "
    "picture,\n"
    "                   sampler_t sampler, local uint *spare, uint key) {\n"
    "    size_t i = get_global_id(0);\n"
    "    words[i] += read_imageui(picture, sampler, (int2)(i % 16, i / 16)).x + key;\n"
    "    words[i] += maybe ? maybe[i] : 7;\n"
    "}\n";

int main(int argc, char **argv) {
    cl_int status;
    if (argc > 1)
        seed = (cl_uint)atoi(argv[1]);
    find_device();
    const cl_context_properties properties[] = {CL_CONTEXT_PLATFORM,
                                                (cl_context_properties)platform, 0};
    context = clCreateContext(properties, 1, &device, NULL, NULL, &status);
    CHECK(status);
    queue = create_queue(0);

    cl_context_properties told[8];
    size_t sizes[3], size;
    CHECK(clGetContextInfo(context, CL_CONTEXT_PROPERTIES, sizeof told, told, &size));
    EXPECT(size == sizeof properties && memcmp(told, properties, size) == 0);
    CHECK(clGetDeviceInfo(device, CL_DEVICE_MAX_WORK_ITEM_SIZES, sizeof sizes, sizes, &size));
    printf("%zu sizes: %zu %zu %zu\n", size / sizeof *sizes, sizes[0], sizes[1], sizes[2]);

    cl_uint want[N], pixels[4 * N];
    generate(pixels, COUNT(pixels), 1);
    const cl_image_format format = {CL_RGBA, CL_UNSIGNED_INT32};
    const cl_image_desc descriptor = {
        .image_type = CL_MEM_OBJECT_IMAGE2D, .image_width = 16, .image_height = 16};
    cl_mem picture =
        clCreateImage(context, CL_MEM_COPY_HOST_PTR, &format, &descriptor, pixels, &status);
    CHECK(status);
    EXPECT_INFO(size_t, 16, clGetImageInfo, picture, CL_IMAGE_HEIGHT);
    cl_sampler sampler =
        clCreateSampler(context, CL_FALSE, CL_ADDRESS_CLAMP, CL_FILTER_NEAREST, &status);
    CHECK(status);

    cl_mem buffer = seeded_buffer(want, 0), nothing = NULL;
    cl_kernel kernel = build_kernel(SOURCE, NULL, "mix_in");
    SET_ARG(kernel, 0, buffer);
    SET_ARG(kernel, 2, picture);
    SET_ARG(kernel, 3, sampler);
    CHECK(clSetKernelArg(kernel, 4, 4, NULL));
    /* On ARMv7 a key of 0 has the size and the bytes of a null handle. */
    for (cl_uint key = 0; key < 2; key++) {
        CHECK(clSetKernelArg(kernel, 1, sizeof nothing, key ? NULL : &nothing));
        SET_ARG(kernel, 5, key);
        launch(queue, kernel, NULL, NULL);
        for (size_t i = 0; i < N; i++)
            want[i] += pixels[4 * i] + key + 7;
        verify_buffer("mixed", buffer, want);
    }
    return 0;
}
