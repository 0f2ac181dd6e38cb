/* What the test programs share. Include it first: it chooses the libc and OpenCL feature sets. */
#ifndef COMMON_H
#define COMMON_H

#define _DEFAULT_SOURCE
#define CL_TARGET_OPENCL_VERSION 300
#define CL_USE_DEPRECATED_OPENCL_1_1_APIS
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#include <CL/cl.h>
#include <errno.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

/* Most buffers hold N words. One size means that pocl compiles each kernel only once. */
enum { N = 256, WORD = sizeof(cl_uint), BYTES = N * WORD };

static cl_uint seed = 1;
static cl_platform_id platform;
static cl_device_id device;
static cl_context context;
static cl_command_queue queue;

/* Checks */

#define COUNT(array) (sizeof(array) / sizeof *(array))
#define CHECK(call) check_status(call, #call, __FILE__, __LINE__)
#define EXPECT(condition) check_true(!!(condition), #condition, __FILE__, __LINE__)

/* Makes a `clGet...Info` query, whose leading arguments follow, and checks the answer's size too.
 */
#define EXPECT_INFO(type, want, query, ...)                              \
    do {                                                                 \
        type answer;                                                     \
        size_t answer_size = 0;                                          \
        memset(&answer, 0xa5, sizeof answer);                            \
        CHECK(query(__VA_ARGS__, sizeof answer, &answer, &answer_size)); \
        EXPECT(answer_size == sizeof answer && answer == (want));        \
    } while (0)

static inline void check_status(cl_int status, const char *call, const char *file, int line) {
    if (status != CL_SUCCESS) {
        fprintf(stderr, "%s:%d: %s gave %d\n", file, line, call, status);
        exit(1);
    }
}

static inline void check_true(int holds, const char *condition, const char *file, int line) {
    if (!holds) {
        fprintf(stderr, "%s:%d: expected %s\n", file, line, condition);
        exit(1);
    }
}

/* 32-bit FNV-1a. */
static inline void print_checksum(const char *label, const void *data, size_t size) {
    uint32_t hash = 2166136261u;
    for (size_t i = 0; i < size; i++)
        hash = (hash ^ ((const unsigned char *)data)[i]) * 16777619u;
    printf("%s %08x\n", label, hash);
}

static inline void verify(const char *label, const void *got, const void *want, size_t size) {
    if (memcmp(got, want, size) != 0) {
        fprintf(stderr, "%s: the result differs from the host's\n", label);
        exit(1);
    }
    print_checksum(label, got, size);
}

/* Host data */

/* Words that depend on the seed. Each `stream` is different. */
static inline void generate(cl_uint *words, size_t count, cl_uint stream) {
    cl_uint state = seed * 2654435761u + stream * 40503u;
    for (size_t i = 0; i < count; i++) {
        state = state * 1664525u + 1013904223u;
        words[i] = state ^ (state >> 15);
    }
}

static inline void fill_words(cl_uint *words, size_t count, cl_uint value) {
    for (size_t i = 0; i < count; i++)
        words[i] = value;
}

/* Words that differ from run to run, for memory that a recording must not depend on. */
static inline void fill_padding(cl_uint *words, size_t count) {
    for (size_t i = 0; i < count; i++)
        words[i] = ((cl_uint)getpid() + (cl_uint)i) * 2654435761u;
}

/* Copies a box of words between two layouts. Its size and the pitches are in words. */
static inline void copy_box(cl_uint *to, size_t to_row, size_t to_slice, const cl_uint *from,
                            size_t from_row, size_t from_slice, const size_t size[3]) {
    for (size_t z = 0; z < size[2]; z++)
        for (size_t y = 0; y < size[1]; y++)
            memcpy(to + z * to_slice + y * to_row, from + z * from_slice + y * from_row,
                   size[0] * WORD);
}

/* Whole pages, so that touching them after munmap is certain to fault. */
static inline cl_uint *map_pages(size_t size) {
    void *pages = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    EXPECT(pages != MAP_FAILED);
    return pages;
}

/* Waits for a callback without calling OpenCL. The limit turns a lost callback into a failure. */
static inline void await(sem_t *called) {
    struct timespec deadline;
    clock_gettime(CLOCK_REALTIME, &deadline);
    deadline.tv_sec += 60;
    while (sem_timedwait(called, &deadline) != 0)
        EXPECT(errno == EINTR);
}

/* Objects */

static inline cl_context create_context(cl_device_id on) {
    cl_int status;
    cl_context made = clCreateContext(NULL, 1, &on, NULL, NULL, &status);
    CHECK(status);
    return made;
}

static inline cl_command_queue create_queue(cl_command_queue_properties properties) {
    cl_int status;
    cl_command_queue made = clCreateCommandQueue(context, device, properties, &status);
    CHECK(status);
    return made;
}

static inline cl_mem create_buffer(cl_mem_flags flags, size_t size, void *host) {
    cl_int status;
    cl_mem made = clCreateBuffer(context, flags, size, host, &status);
    CHECK(status);
    return made;
}

/* Generates N words in `words`, and returns a buffer that holds a copy. */
static inline cl_mem seeded_buffer(cl_uint *words, cl_uint stream) {
    generate(words, N, stream);
    return create_buffer(CL_MEM_COPY_HOST_PTR, BYTES, words);
}

static inline cl_event create_user_event(void) {
    cl_int status;
    cl_event made = clCreateUserEvent(context, &status);
    CHECK(status);
    return made;
}

static inline cl_program create_program(const char *source) {
    cl_int status;
    cl_program made = clCreateProgramWithSource(context, 1, &source, NULL, &status);
    CHECK(status);
    return made;
}

static inline cl_program build(const char *source, const char *options) {
    cl_program made = create_program(source);
    cl_int build_status = clBuildProgram(made, 1, &device, options, NULL, NULL);
    if (build_status == CL_BUILD_PROGRAM_FAILURE) {
        char log[8192] = "";
        clGetProgramBuildInfo(made, device, CL_PROGRAM_BUILD_LOG, sizeof log, log, NULL);
        fputs(log, stderr);
    }
    CHECK(build_status);
    return made;
}

static inline cl_kernel create_kernel(cl_program program, const char *name) {
    cl_int status;
    cl_kernel made = clCreateKernel(program, name, &status);
    CHECK(status);
    return made;
}

/* The kernel is left holding the only reference to its program. */
static inline cl_kernel build_kernel(const char *source, const char *options, const char *name) {
    cl_program program = build(source, options);
    cl_kernel made = create_kernel(program, name);
    CHECK(clReleaseProgram(program));
    return made;
}

/* Commands */

#define SET_ARG(kernel, index, value) CHECK(clSetKernelArg(kernel, index, sizeof(value), &(value)))

/* N work-items. `after` and `done` may be NULL. */
static inline void launch(cl_command_queue on, cl_kernel kernel, cl_event after, cl_event *done) {
    size_t global = N, local = 16;
    CHECK(clEnqueueNDRangeKernel(on, kernel, 1, NULL, &global, &local, after ? 1 : 0,
                                 after ? &after : NULL, done));
}

static inline void verify_buffer(const char *label, cl_mem buffer, const cl_uint *want) {
    cl_uint got[N] = {0};
    CHECK(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, BYTES, got, 0, NULL, NULL));
    verify(label, got, want, BYTES);
}

static inline void verify_and_release(const char *label, cl_mem buffer, const cl_uint *want) {
    verify_buffer(label, buffer, want);
    CHECK(clReleaseMemObject(buffer));
}

static inline cl_int event_status(cl_event event) {
    cl_int status;
    CHECK(clGetEventInfo(event, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof status, &status, NULL));
    return status;
}

static inline void wait_and_release(cl_event event) {
    CHECK(clWaitForEvents(1, &event));
    CHECK(clReleaseEvent(event));
}

static inline void release_events(const cl_event *events, size_t count) {
    for (size_t i = 0; i < count; i++)
        CHECK(clReleaseEvent(events[i]));
}

/* The common kernels. Neither is commutative, so a wrong order gives a wrong result. */

static const char COMMON_SOURCE[] =
    "kernel void advance(global uint *words, uint key) {\n"
    "    size_t i = get_global_id(0);\n"
    "    words[i] = words[i] * 1664525u + key;\n"
    "}\n"
    "kernel void combine(global uint *a, global const uint *b) {\n"
    "    size_t i = get_global_id(0);\n"
    "    a[i] += 1;\n"
    "    a[i] += b ? 3 * b[i] : 7;\n"
    "}\n";

static cl_program common_program;
static cl_kernel advance_kernel;

/* Builds on first use, which must not be on two threads at once. */
static inline cl_kernel common_kernel(const char *name) {
    if (!common_program)
        common_program = build(COMMON_SOURCE, NULL);
    return create_kernel(common_program, name);
}

static inline void advance_on_host(cl_uint *words, size_t count, cl_uint key) {
    for (size_t i = 0; i < count; i++)
        words[i] = words[i] * 1664525u + key;
}

/* Every call shares one kernel object, so its arguments change under launches still pending. */
static inline void advance_on(cl_command_queue on, cl_mem buffer, cl_uint key, cl_event after,
                              cl_event *done) {
    if (!advance_kernel)
        advance_kernel = common_kernel("advance");
    SET_ARG(advance_kernel, 0, buffer);
    SET_ARG(advance_kernel, 1, key);
    launch(on, advance_kernel, after, done);
}

/* Advances a buffer on the main queue, and `want` to match. */
static inline void advance(cl_mem buffer, cl_uint *want, cl_uint key) {
    advance_on(queue, buffer, key, NULL, NULL);
    advance_on_host(want, N, key);
}

/* Makes a scenario that is about queries or errors depend on the seed too. */
static inline void round_trip(void) {
    cl_uint want[N];
    cl_mem buffer = seeded_buffer(want, 0);
    advance(buffer, want, 1);
    verify_and_release("round trip", buffer, want);
}

/* Running scenarios */

static inline void find_device(void) {
    CHECK(clGetPlatformIDs(1, &platform, NULL));
    CHECK(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL));
}

static inline void open_device(void) {
    if (!device)
        find_device();
    context = create_context(device);
    queue = create_queue(0);
}

static inline void close_device(void) {
    if (queue) {
        CHECK(clFinish(queue));
        CHECK(clReleaseCommandQueue(queue));
    }
    if (advance_kernel)
        CHECK(clReleaseKernel(advance_kernel));
    if (common_program)
        CHECK(clReleaseProgram(common_program));
    if (context)
        CHECK(clReleaseContext(context));
    queue = NULL;
    advance_kernel = NULL;
    common_program = NULL;
    context = NULL;
}

struct scenario {
    const char *name;
    void (*run)(void);
};

/* Takes `SCENARIO [SEED]` from the command line. */
static inline const struct scenario *choose(int argc, char **argv, const struct scenario *scenarios,
                                            size_t count) {
    if (argc > 2)
        seed = (cl_uint)strtoul(argv[2], NULL, 0);
    for (size_t i = 0; i < count; i++)
        if (strcmp(argv[1], scenarios[i].name) == 0)
            return &scenarios[i];
    fprintf(stderr, "%s: no scenario named %s\n", argv[0], argv[1]);
    exit(2);
}

/* Runs the chosen scenario with the device open, or lists them all without calling OpenCL. */
static inline int run_or_list(int argc, char **argv, const struct scenario *scenarios,
                              size_t count) {
    if (argc < 2) {
        for (size_t i = 0; i < count; i++)
            puts(scenarios[i].name);
        return 0;
    }
    const struct scenario *chosen = choose(argc, argv, scenarios, count);
    open_device();
    chosen->run();
    close_device();
    return 0;
}

#endif
