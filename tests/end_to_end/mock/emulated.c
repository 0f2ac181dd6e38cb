/* What only an emulated device can show. `emulated kernel SOURCE [OPTIONS [GLOBAL [LOCAL]]]` runs
 * the kernel `k` of a source, and `emulated build-log SOURCE OPTIONS` prints the log of a build that
 * succeeds; any other first word names a scenario. */
#include "../../programs/common.h"
#include <sys/resource.h>

enum { KIB = 1024, MIB = 1024 * KIB, SHOWN = 8 };

static cl_int try_launch(cl_kernel kernel, size_t global, size_t local) {
    return clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &global, local ? &local : NULL, 0, NULL,
                                  NULL);
}

/* The kernel takes one buffer of zeros, whose first words are printed. */
static void run_kernel(const char *source, const char *options, size_t global, size_t local) {
    cl_uint words[N] = {0};
    cl_mem buffer = create_buffer(CL_MEM_COPY_HOST_PTR, BYTES, words);
    cl_kernel kernel = build_kernel(source, options, "k");
    SET_ARG(kernel, 0, buffer);
    CHECK(try_launch(kernel, global, local));
    CHECK(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, BYTES, words, 0, NULL, NULL));
    for (size_t i = 0; i < SHOWN; i++)
        printf(i + 1 < SHOWN ? "%u " : "%u\n", words[i]);
}

static int print_build_log(const char *source, const char *options) {
    static char log[8192];
    open_device();
    cl_program program = build(source, options);
    CHECK(clGetProgramBuildInfo(program, device, CL_PROGRAM_BUILD_LOG, sizeof log, log, NULL));
    fputs(log, stdout);
    return 0;
}

/* Each limit of vivante-imx6: a call that just keeps to it, and one that just breaks it. */

#define REFUSED(call) EXPECT((call) < 0)

static cl_int try_buffer(size_t size, cl_mem *made) {
    cl_int status;
    *made = clCreateBuffer(context, 0, size, NULL, &status);
    return status;
}

static cl_int try_sub_buffer(cl_mem parent, size_t origin) {
    cl_int status;
    const cl_buffer_region region = {origin, WORD};
    cl_mem part = clCreateSubBuffer(parent, 0, CL_BUFFER_CREATE_TYPE_REGION, &region, &status);
    return status ? status : clReleaseMemObject(part);
}

static cl_int try_image(cl_channel_order order, size_t width, size_t depth) {
    cl_int status;
    const cl_image_format format = {order, CL_UNORM_INT8};
    cl_mem image = depth
                       ? clCreateImage3D(context, 0, &format, width, 2, depth, 0, 0, NULL, &status)
                       : clCreateImage2D(context, 0, &format, width, 2, 0, NULL, &status);
    return status ? status : clReleaseMemObject(image);
}

static void memory_limits(void) {
    cl_mem first, second, third;
    REFUSED(try_buffer(32 * MIB + 1, &first));
    CHECK(try_buffer(32 * MIB, &first));
    CHECK(try_buffer(32 * MIB, &second));
    REFUSED(try_buffer(1, &third));
    /* Only this command keeps the buffer alive, however late it runs. */
    CHECK(clEnqueueWriteBuffer(queue, second, CL_FALSE, 0, WORD, &seed, 0, NULL, NULL));
    CHECK(clReleaseMemObject(second));
    CHECK(try_buffer(1, &third));
    CHECK(try_sub_buffer(first, 128));
    REFUSED(try_sub_buffer(first, 64));
    CHECK(try_image(CL_RGBA, 8192, 0));
    REFUSED(try_image(CL_RGBA, 8193, 0));
    REFUSED(try_image(CL_RGBA, 2, 2));
    REFUSED(try_image(CL_LUMINANCE, 2, 0));
    REFUSED(clEnqueueFillBuffer(queue, first, &seed, WORD, 0, WORD, 0, NULL, NULL));
    cl_bool is_svm;
    REFUSED(clGetMemObjectInfo(first, CL_MEM_USES_SVM_POINTER, sizeof is_svm, &is_svm, NULL));
    REFUSED(clRetainMemObject(second));
}

static const char LIMITS_SOURCE[] =
    "kernel void idle(void) {}\n"
    "kernel void tiles(local int *more) { local int own[128]; own[0] = more[0]; }\n"
    "kernel void lookup(constant int *table) {}\n"
    "typedef struct { int words[64]; } full;\n"
    "kernel void fits(full a) {}\n"
    "kernel void spills(full a, char b) {}\n"
    "#define TABLES(n) constant int *a##n, constant int *b##n, constant int *c##n\n"
    "kernel void nine(TABLES(1), TABLES(2), TABLES(3)) {}\n"
    "kernel void ten(TABLES(1), TABLES(2), TABLES(3), constant int *last) {}\n";

static cl_int try_tables(cl_kernel kernel, cl_uint count, size_t size) {
    cl_mem table = create_buffer(CL_MEM_READ_ONLY, size, NULL);
    for (cl_uint i = 0; i < count; i++)
        SET_ARG(kernel, i, table);
    cl_int status = try_launch(kernel, 1, 1);
    CHECK(clReleaseMemObject(table));
    return status;
}

static void launch_limits(void) {
    cl_program program = build(LIMITS_SOURCE, NULL);
    cl_kernel idle = create_kernel(program, "idle"), tiles = create_kernel(program, "tiles");
    EXPECT_INFO(size_t, 48, clGetKernelWorkGroupInfo, idle, device, CL_KERNEL_WORK_GROUP_SIZE);
    CHECK(try_launch(idle, 48, 48));
    REFUSED(try_launch(idle, 49, 49));
    REFUSED(try_launch(idle, 257, 257));
    REFUSED(try_launch(idle, (size_t)UINT32_MAX + 1, 1));
    REFUSED(try_launch(tiles, 1, 1));
    CHECK(clSetKernelArg(tiles, 0, 512, NULL));
    CHECK(try_launch(tiles, 1, 1));
    CHECK(clSetKernelArg(tiles, 0, 513, NULL));
    REFUSED(try_launch(tiles, 1, 1));

    cl_kernel lookup = create_kernel(program, "lookup");
    CHECK(try_tables(lookup, 1, 4 * KIB));
    REFUSED(try_tables(lookup, 1, 4 * KIB + 1));
    REFUSED(try_launch(lookup, 1, 1));
    CHECK(try_tables(create_kernel(program, "nine"), 9, WORD));
    REFUSED(try_tables(create_kernel(program, "ten"), 10, WORD));

    const cl_int full[64] = {0};
    const cl_char one_more = 0;
    cl_kernel fits = create_kernel(program, "fits"), spills = create_kernel(program, "spills");
    REFUSED(clSetKernelArg(fits, 0, WORD, full));
    SET_ARG(fits, 0, full);
    CHECK(try_launch(fits, 1, 1));
    SET_ARG(spills, 0, full);
    SET_ARG(spills, 1, one_more);
    REFUSED(try_launch(spills, 1, 1));
}

/* Fills all of the device's memory with buffers, and touches the last word of each. */
static void all_memory(void) {
    cl_ulong total, largest, taken = 0;
    CHECK(clGetDeviceInfo(device, CL_DEVICE_GLOBAL_MEM_SIZE, sizeof total, &total, NULL));
    CHECK(clGetDeviceInfo(device, CL_DEVICE_MAX_MEM_ALLOC_SIZE, sizeof largest, &largest, NULL));
    for (cl_uint got = 0; taken < total; seed++) {
        size_t size = total - taken < largest ? total - taken : largest;
        cl_mem buffer = create_buffer(0, size, NULL);
        CHECK(
            clEnqueueWriteBuffer(queue, buffer, CL_TRUE, size - WORD, WORD, &seed, 0, NULL, NULL));
        CHECK(clEnqueueReadBuffer(queue, buffer, CL_TRUE, size - WORD, WORD, &got, 0, NULL, NULL));
        EXPECT(got == seed);
        taken += size;
    }
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    EXPECT(usage.ru_maxrss < 200 * KIB);
    printf("%llu GiB\n", (unsigned long long)(taken / MIB / KIB));
}

/* The kernel's loads are aligned vectors on a CPU. */
static void misaligned_host_pointer(void) {
    cl_uint *words = map_pages(2 * BYTES) + 1, want[N];
    generate(words, N, 0);
    for (size_t i = 0; i < N; i++)
        want[i] = 2 * words[i];
    cl_mem buffer = create_buffer(CL_MEM_USE_HOST_PTR, BYTES, words);
    cl_kernel kernel =
        build_kernel("kernel void k(global uint16 *p) { p[get_global_id(0)] *= 2; }", NULL, "k");
    SET_ARG(kernel, 0, buffer);
    CHECK(try_launch(kernel, N / 16, 1));
    verify_and_release("doubled", buffer, want);
}

/* Applications with mistakes that a schedule may expose */

/* Prints a 1 for each read that had its bytes after a flush, with no wait. */
static void missing_waits(void) {
    cl_uint want[N], got[N] = {0};
    cl_mem buffer = seeded_buffer(want, 0);
    for (size_t i = 0; i < 24; i++) {
        CHECK(clEnqueueReadBuffer(queue, buffer, CL_FALSE, i * WORD, WORD, &got[i], 0, NULL, NULL));
        CHECK(clFlush(queue));
        printf("%d", got[i] == want[i]);
        CHECK(clFinish(queue));
        EXPECT(got[i] == want[i]);
    }
}

static void missing_barrier(void) {
    cl_uint old = 0, got;
    cl_mem buffer = create_buffer(CL_MEM_COPY_HOST_PTR, WORD, &old);
    cl_command_queue loose = create_queue(CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
    CHECK(clEnqueueWriteBuffer(loose, buffer, CL_FALSE, 0, WORD, &seed, 0, NULL, NULL));
    CHECK(clEnqueueReadBuffer(loose, buffer, CL_FALSE, 0, WORD, &got, 0, NULL, NULL));
    CHECK(clFinish(loose));
    printf(got == seed ? "new" : "old");
}

static void missing_flush(void) {
    cl_event marker;
    CHECK(clEnqueueMarker(queue, &marker));
    while (event_status(marker) != CL_COMPLETE)
        continue;
}

static void freed_too_soon(void) {
    cl_uint *words = map_pages(BYTES);
    cl_mem buffer = create_buffer(0, BYTES, NULL);
    cl_event written;
    CHECK(clEnqueueWriteBuffer(queue, buffer, CL_FALSE, 0, BYTES, words, 0, NULL, &written));
    EXPECT(munmap(words, BYTES) == 0);
    CHECK(clWaitForEvents(1, &written));
}

/* Prints the four times of a small launch and of a large one, which follow one with no event. */
static void times(void) {
    queue = create_queue(CL_QUEUE_PROFILING_ENABLE);
    cl_kernel kernel = build_kernel("kernel void k(void) {}", NULL, "k");
    const size_t sizes[] = {1000000, 2000000}, first = 500000;
    cl_event done[2];
    CHECK(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &first, NULL, 0, NULL, NULL));
    for (size_t i = 0; i < 2; i++)
        CHECK(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &sizes[i], NULL, 0, NULL, &done[i]));
    CHECK(clFinish(queue));
    for (cl_uint i = 0; i < 8; i++) {
        cl_ulong time;
        CHECK(clGetEventProfilingInfo(done[i / 4], CL_PROFILING_COMMAND_QUEUED + i % 4, sizeof time,
                                      &time, NULL));
        printf(i % 4 < 3 ? "%llu " : "%llu\n", (unsigned long long)time);
    }
}

/* What an H200 answers in the OpenCL-CTS, and in `cltape probe`. */
static void like_nvidia(void) {
    cl_program program = build("kernel void k(void) {}", NULL);
    EXPECT(clSetProgramSpecializationConstant(program, 0, WORD, &seed) == CL_INVALID_OPERATION);
    EXPECT(clSetDefaultDeviceCommandQueue(context, device, NULL) == CL_INVALID_OPERATION);
    cl_event events[2] = {create_user_event()};
    CHECK(clEnqueueMarkerWithWaitList(queue, 1, events, &events[1]));
    CHECK(clSetUserEventStatus(events[0], -1));
    CHECK(clWaitForEvents(1, events));
    EXPECT(clWaitForEvents(2, events) == CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST);
}

static void variable_size(void) {
    cl_program program =
        build("global int counts[5]; kernel void k(int i) { counts[i]++; }", "-cl-std=CL2.0");
    size_t size = 0;
    CHECK(clGetProgramBuildInfo(program, device, CL_PROGRAM_BUILD_GLOBAL_VARIABLE_TOTAL_SIZE,
                                sizeof size, &size, NULL));
    printf("%zu\n", size);
}

static void leaks(void) {
    CHECK(clReleaseMemObject(create_buffer(0, WORD, NULL)));
    CHECK(clRetainMemObject(create_buffer(0, BYTES, NULL)));
    build_kernel("kernel void forgotten(void) {}", NULL, "forgotten");
    EXPECT(clSVMAlloc(context, 0, 64, 0));
}

static const struct scenario SCENARIOS[] = {
    {"memory-limits", memory_limits},
    {"launch-limits", launch_limits},
    {"all-memory", all_memory},
    {"misaligned-host-pointer", misaligned_host_pointer},
    {"missing-waits", missing_waits},
    {"missing-barrier", missing_barrier},
    {"missing-flush", missing_flush},
    {"freed-too-soon", freed_too_soon},
    {"times", times},
    {"like-nvidia", like_nvidia},
    {"variable-size", variable_size},
    {"leaks", leaks},
};

int main(int argc, char **argv) {
    if (argc == 4 && strcmp(argv[1], "build-log") == 0)
        return print_build_log(argv[2], argv[3]);
    if (argc < 3 || strcmp(argv[1], "kernel") != 0)
        return run_or_list(argc, argv, SCENARIOS, COUNT(SCENARIOS));
    open_device();
    run_kernel(argv[2], argc > 3 ? argv[3] : NULL, argc > 4 ? strtoul(argv[4], NULL, 10) : 1,
               argc > 5 ? strtoul(argv[5], NULL, 10) : 0);
    return 0;
}
