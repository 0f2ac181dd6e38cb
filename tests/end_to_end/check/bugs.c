/* Applications with one bug each. `bugs NAME` has the bug, and `bugs NAME fixed` is its correct
 * twin. A NAME that ends in .cl is a file with a kernel `k`, which is built with FIXED as 0 or 1. */
#include "../../programs/common.h"
#include <math.h>

enum { GROUP = 16, SIDE = 16 };

static int is_fixed;

static void read_words(cl_command_queue on, cl_mem buffer, void *words) {
    CHECK(clEnqueueReadBuffer(on, buffer, CL_TRUE, 0, BYTES, words, 0, NULL, NULL));
}

static cl_uint *map(cl_mem buffer, cl_map_flags flags) {
    cl_int status;
    cl_uint *words =
        clEnqueueMapBuffer(queue, buffer, CL_TRUE, flags, 0, BYTES, 0, NULL, NULL, &status);
    CHECK(status);
    return words;
}

static void unmap(cl_mem memory, void *pointer) {
    CHECK(clEnqueueUnmapMemObject(queue, memory, pointer, 0, NULL, NULL));
}

static cl_mem create_image(void) {
    static cl_uint pixels[SIDE * SIDE];
    const cl_image_format format = {CL_RGBA, CL_UNSIGNED_INT8};
    cl_int status;
    generate(pixels, COUNT(pixels), 0);
    cl_mem image =
        clCreateImage2D(context, CL_MEM_COPY_HOST_PTR, &format, SIDE, SIDE, 0, pixels, &status);
    CHECK(status);
    return image;
}

/* Kernels */

/* The kernel takes the first few of: N zeros, which are its result; the floats from 1 to N; N words
 * that nothing has written; an image. */
static void run_file(const char *path) {
    static char source[1 << 14];
    FILE *file = fopen(path, "r");
    EXPECT(file && fread(source, 1, sizeof source - 1, file) > 0 && fclose(file) == 0);
    const char *standard = strstr(source, "Built with -cl-std=CL2.0");
    const char *options = is_fixed ? "-DFIXED=1 -cl-std=CL2.0" : "-DFIXED=0 -cl-std=CL2.0";
    if (!standard || (!is_fixed && strstr(source, "only when fixed")))
        options = is_fixed ? "-DFIXED=1" : "-DFIXED=0";
    cl_kernel kernel = build_kernel(source, options, "k");

    float out[N] = {0}, in[N];
    for (size_t i = 0; i < N; i++)
        in[i] = (float)i + 1;
    cl_mem memory[] = {
        create_buffer(CL_MEM_COPY_HOST_PTR, BYTES, out),
        create_buffer(CL_MEM_COPY_HOST_PTR | CL_MEM_READ_ONLY, BYTES, in),
        create_buffer(0, BYTES, NULL),
        create_image(),
    };
    cl_uint count;
    CHECK(clGetKernelInfo(kernel, CL_KERNEL_NUM_ARGS, sizeof count, &count, NULL));
    for (cl_uint i = 0; i < count; i++)
        SET_ARG(kernel, i, memory[i]);
    launch(queue, kernel, NULL, NULL);
    read_words(queue, memory[0], out);
    for (size_t i = 0; i < N && strstr(source, "exact square roots"); i++)
        EXPECT(fabs(out[i] / sqrt(in[i]) - 1) < 1e-6);
    print_checksum("result", out, BYTES);
    for (size_t i = 0; i < COUNT(memory); i++)
        CHECK(clReleaseMemObject(memory[i]));
    CHECK(clReleaseKernel(kernel));
}

/* Mappings */

static void use_after_unmap(void) {
    cl_uint want[N];
    cl_mem buffer = seeded_buffer(want, 0);
    cl_uint *words = map(buffer, CL_MAP_READ), first = words[0];
    unmap(buffer, words);
    printf("%u\n", is_fixed ? first : words[0]);
    CHECK(clReleaseMemObject(buffer));
}

static void read_mapping_written(void) {
    cl_uint want[N];
    cl_mem buffer = seeded_buffer(want, 0);
    cl_uint *words = map(buffer, is_fixed ? CL_MAP_READ | CL_MAP_WRITE : CL_MAP_READ);
    words[3] = ++want[3];
    unmap(buffer, words);
    verify_and_release("changed", buffer, want);
}

static void mapped_memory_used(void) {
    cl_uint want[N];
    cl_mem buffer = create_buffer(0, BYTES, NULL);
    cl_uint *words = map(buffer, CL_MAP_WRITE);
    generate(want, N, 0);
    memcpy(words, want, BYTES);
    if (is_fixed)
        unmap(buffer, words);
    advance(buffer, want, 1);
    if (!is_fixed)
        unmap(buffer, words);
    verify_and_release("advanced", buffer, want);
}

/* The twin copies the padding too, as many applications do. */
static void row_pitch_ignored(void) {
    cl_mem image = create_image();
    const size_t origin[3] = {0}, region[] = {SIDE, SIDE, 1};
    size_t pitch;
    cl_int status;
    char *pixels = clEnqueueMapImage(queue, image, CL_TRUE, CL_MAP_READ, origin, region, &pitch,
                                     NULL, 0, NULL, NULL, &status);
    CHECK(status);
    pitch = is_fixed ? pitch : SIDE * WORD;
    char *copy = memcpy(malloc(pitch * SIDE), pixels, pitch * SIDE);
    print_checksum("last row", copy + pitch * (SIDE - 1), SIDE * WORD);
    free(copy);
    unmap(image, pixels);
    CHECK(clReleaseMemObject(image));
}

/* The application's memory */

/* This passes whatever it reads, so only its output shows the bug. */
static void host_pointer_read(void) {
    cl_uint *words = map_pages(BYTES);
    cl_mem buffer = create_buffer(CL_MEM_USE_HOST_PTR, BYTES, words);
    advance_on(queue, buffer, 5, NULL, NULL);
    CHECK(clFinish(queue));
    if (is_fixed)
        EXPECT(map(buffer, CL_MAP_READ) == words);
    printf("first word %u\n", words[0]);
    if (is_fixed)
        unmap(buffer, words);
    CHECK(clReleaseMemObject(buffer));
}

static void host_pointer_written(void) {
    cl_uint *words = map_pages(BYTES), want[N] = {0};
    cl_mem buffer = create_buffer(CL_MEM_USE_HOST_PTR, BYTES, words);
    words[2] = want[2] = 7;
    if (is_fixed)
        CHECK(clEnqueueWriteBuffer(queue, buffer, CL_TRUE, 0, BYTES, words, 0, NULL, NULL));
    verify_and_release("written", buffer, want);
}

static void host_memory_reused(void) {
    cl_uint words[N], want[N];
    generate(want, N, 0);
    memcpy(words, want, BYTES);
    cl_mem buffer = create_buffer(0, BYTES, NULL);
    CHECK(clEnqueueWriteBuffer(queue, buffer, is_fixed, 0, BYTES, words, 0, NULL, NULL));
    memset(words, 0, BYTES);
    verify_and_release("written", buffer, want);
}

static void missing_wait(void) {
    cl_uint want[N], got[N] = {0};
    cl_mem buffer = seeded_buffer(want, 0);
    CHECK(clEnqueueReadBuffer(queue, buffer, CL_FALSE, 0, BYTES, got, 0, NULL, NULL));
    CHECK(is_fixed ? clFinish(queue) : clFlush(queue));
    verify("read", got, want, BYTES);
    CHECK(clReleaseMemObject(buffer));
}

/* Order */

static void unordered_commands(void) {
    cl_uint want[N];
    cl_mem buffer = seeded_buffer(want, 0);
    cl_command_queue other = create_queue(0);
    cl_event done;
    advance_on(other, buffer, 1, NULL, &done);
    CHECK(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, BYTES, want, is_fixed,
                              is_fixed ? &done : NULL, NULL));
    wait_and_release(done);
    CHECK(clReleaseCommandQueue(other));
    CHECK(clReleaseMemObject(buffer));
}

static void blocking_write(void) {
    cl_uint want[N];
    cl_mem buffer = seeded_buffer(want, 0);
    cl_command_queue other = create_queue(0);
    generate(want, N, 1);
    CHECK(clEnqueueWriteBuffer(other, buffer, CL_TRUE, 0, BYTES, want, 0, NULL, NULL));
    if (is_fixed)
        CHECK(clFinish(other));
    verify_and_release("written", buffer, want);
    CHECK(clReleaseCommandQueue(other));
}

/* Porting */

static void refused_call(void) {
    cl_uint words[N];
    cl_mem buffer = seeded_buffer(words, 0);
    /* The status is ignored, as it often is. */
    clEnqueueReadBuffer(queue, buffer, CL_TRUE, is_fixed ? 0 : WORD, BYTES, words, 0, NULL, NULL);
    CHECK(clReleaseMemObject(buffer));
}

static void device_limit(void) {
    CHECK(clReleaseMemObject(create_buffer(0, (is_fixed ? 32 : 33) << 20, NULL)));
}

static void missing_feature(void) {
    cl_uint zeros[N] = {0};
    cl_mem buffer = create_buffer(0, BYTES, NULL);
    if (is_fixed)
        CHECK(clEnqueueWriteBuffer(queue, buffer, CL_TRUE, 0, BYTES, zeros, 0, NULL, NULL));
    else
        CHECK(clEnqueueFillBuffer(queue, buffer, zeros, WORD, 0, BYTES, 0, NULL, NULL));
    verify_and_release("filled", buffer, zeros);
}

/* It stops at each of these, as applications do. */
static void port(void) {
    CHECK(clReleaseProgram(build("kernel void a(global float *x) { double y = *x; }", NULL)));
    device_limit();
    missing_feature();
    cl_kernel tiles = build_kernel("kernel void tiles(local int *x) {}", NULL, "tiles");
    CHECK(clSetKernelArg(tiles, 0, 2048, NULL));
    const size_t size = 512;
    CHECK(clEnqueueNDRangeKernel(queue, tiles, 1, NULL, &size, &size, 0, NULL, NULL));
    CHECK(clReleaseKernel(tiles));
    CHECK(clReleaseProgram(build("kernel void b(global long *x) { printf(\"b\"); }", NULL)));
}

/* The run */

static void application_failed(void) {
    puts("no input file");
    if (!is_fixed)
        exit(3);
}

static void leak(void) {
    cl_mem buffer = create_buffer(0, BYTES, NULL);
    if (is_fixed)
        CHECK(clReleaseMemObject(buffer));
}

static const struct scenario SCENARIOS[] = {
    {"use_after_unmap", use_after_unmap},
    {"read_mapping_written", read_mapping_written},
    {"mapped_memory_used", mapped_memory_used},
    {"row_pitch_ignored", row_pitch_ignored},
    {"host_pointer_read", host_pointer_read},
    {"host_pointer_written", host_pointer_written},
    {"host_memory_reused", host_memory_reused},
    {"missing_wait", missing_wait},
    {"unordered_commands", unordered_commands},
    {"blocking_write", blocking_write},
    {"refused_call", refused_call},
    {"device_limit", device_limit},
    {"missing_feature", missing_feature},
    {"port", port},
    {"application_failed", application_failed},
    {"leak", leak},
};

int main(int argc, char **argv) {
    is_fixed = argc > 2 && strcmp(argv[2], "fixed") == 0;
    if (argc < 2 || !strstr(argv[1], ".cl"))
        return run_or_list(argc > 2 ? 2 : argc, argv, SCENARIOS, COUNT(SCENARIOS));
    open_device();
    run_file(argv[1]);
    close_device();
    return 0;
}
