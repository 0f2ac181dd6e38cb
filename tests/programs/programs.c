/* Building programs, asking about kernels, and the errors of invalid calls. */
#include "common.h"

/* Runs a kernel that should act as `advance` does with this factor, and releases it. */
static void verify_kernel(const char *label, cl_kernel kernel, cl_uint factor) {
    cl_uint want[N], key = 5;
    cl_mem buffer = seeded_buffer(want, 0);
    SET_ARG(kernel, 0, buffer);
    SET_ARG(kernel, 1, key);
    launch(queue, kernel, NULL, NULL);
    for (size_t i = 0; i < N; i++)
        want[i] = want[i] * factor + key;
    verify_and_release(label, buffer, want);
    CHECK(clReleaseKernel(kernel));
}

enum { ADVANCE_FACTOR = 1664525 };

static const char SCALE_SOURCE[] =
    "kernel void scale(global uint *words, uint key) {\n"
    "    words[get_global_id(0)] = words[get_global_id(0)] * FACTOR + key;\n"
    "}\n";

static cl_build_status build_status(cl_program program) {
    cl_build_status status;
    CHECK(clGetProgramBuildInfo(program, device, CL_PROGRAM_BUILD_STATUS, sizeof status, &status,
                                NULL));
    return status;
}

/* The two launches differ in nothing but their program's options. */
static void defines(void) {
    cl_kernel three = build_kernel(SCALE_SOURCE, "-DFACTOR=3", "scale");
    cl_kernel seven = build_kernel(SCALE_SOURCE, "-D FACTOR=7 -DUNUSED", "scale");
    verify_kernel("three", three, 3);
    verify_kernel("seven", seven, 7);
}

/* Only the last build counts. Nothing is launched before it, since drivers release kernels late. */
static void rebuild(void) {
    cl_program program = build(SCALE_SOURCE, "-DFACTOR=3");
    CHECK(clReleaseKernel(create_kernel(program, "scale")));
    CHECK(clBuildProgram(program, 0, NULL, "-D FACTOR=7 -DUNUSED", NULL, NULL));
    verify_kernel("seven", create_kernel(program, "scale"), 7);
    CHECK(clReleaseProgram(program));
}

/* The first piece has a length and no terminator; the second has a terminator and no length. */
static void source_pieces(void) {
    const char *pieces[] = {COMMON_SOURCE, COMMON_SOURCE + 20};
    const size_t lengths[] = {20, 0};
    cl_int status;
    cl_program program = clCreateProgramWithSource(context, 2, pieces, lengths, &status);
    CHECK(status);
    char source[sizeof COMMON_SOURCE] = "";
    CHECK(clGetProgramInfo(program, CL_PROGRAM_SOURCE, sizeof source, source, NULL));
    verify("source", source, COMMON_SOURCE, sizeof source);
    CHECK(clBuildProgram(program, 0, NULL, "", NULL, NULL));
    verify_kernel("result", create_kernel(program, "advance"), ADVANCE_FACTOR);
    CHECK(clReleaseProgram(program));
}

/* Each length counts the terminator. rusticl compiles both strings, and pocl only the first. */
static void terminated_pieces(void) {
    const char *pieces[] = {COMMON_SOURCE, "kernel void second(void) {}"};
    const size_t lengths[] = {strlen(pieces[0]) + 1, strlen(pieces[1]) + 1};
    cl_int status;
    cl_program program = clCreateProgramWithSource(context, 2, pieces, lengths, &status);
    CHECK(status);
    CHECK(clBuildProgram(program, 0, NULL, "", NULL, NULL));
    cl_kernel second = clCreateKernel(program, "second", &status);
    if (second)
        CHECK(clReleaseKernel(second));
    verify_kernel("result", create_kernel(program, "advance"), ADVANCE_FACTOR);
    CHECK(clReleaseProgram(program));
}

/* The log holds temporary file names, so it is not printed. */
static void failed_build(void) {
    cl_program program = create_program(SCALE_SOURCE);
    EXPECT(clBuildProgram(program, 1, &device, NULL, NULL, NULL) == CL_BUILD_PROGRAM_FAILURE);
    EXPECT(build_status(program) == CL_BUILD_ERROR);
    size_t size;
    CHECK(clGetProgramBuildInfo(program, device, CL_PROGRAM_BUILD_LOG, 0, NULL, &size));
    char *log = calloc(size + 1, 1);
    EXPECT(log);
    CHECK(clGetProgramBuildInfo(program, device, CL_PROGRAM_BUILD_LOG, size, log, NULL));
    EXPECT(strstr(log, "error"));
    puts("has error: yes");
    free(log);
    cl_int status;
    EXPECT(!clCreateKernel(program, "scale", &status) && status == CL_INVALID_PROGRAM_EXECUTABLE);
    CHECK(clReleaseProgram(program));
    round_trip();
}

struct notice {
    sem_t called;
    cl_program program;
    cl_build_status status;
};

static void CL_CALLBACK notify(cl_program program, void *data) {
    struct notice *notice = data;
    notice->program = program;
    notice->status = build_status(program);
    sem_post(&notice->called);
}

static void await_success(struct notice *notice, cl_program program) {
    await(&notice->called);
    EXPECT(notice->program == program && notice->status == CL_BUILD_SUCCESS);
}

static void build_callback(void) {
    static struct notice notice;
    sem_init(&notice.called, 0, 0);
    cl_program program = create_program(COMMON_SOURCE);
    EXPECT(build_status(program) == CL_BUILD_NONE);
    CHECK(clBuildProgram(program, 1, &device, NULL, notify, &notice));
    await_success(&notice, program);
    verify_kernel("result", create_kernel(program, "advance"), ADVANCE_FACTOR);
    CHECK(clReleaseProgram(program));
}

/* The link's callback may be given the new program before clLinkProgram has returned it. */
static void compile_and_link(void) {
    static struct notice notice;
    sem_init(&notice.called, 0, 0);
    const char *names[] = {"factor.h", "times.h"};
    cl_program headers[] = {create_program("#define FACTOR 11\n"),
                            create_program("uint times(uint word);\n")};
    cl_program units[] = {
        create_program("#include \"factor.h\"\n"
                       "uint times(uint word) { return word * FACTOR; }\n"),
        create_program("#include \"times.h\"\n"
                       "kernel void scale(global uint *words, uint key) {\n"
                       "    words[get_global_id(0)] = times(words[get_global_id(0)]) + key;\n"
                       "}\n")};
    for (size_t i = 0; i < 2; i++) {
        CHECK(clCompileProgram(units[i], 1, &device, NULL, 2, headers, names, notify, &notice));
        await_success(&notice, units[i]);
    }
    cl_int status;
    cl_program linked =
        clLinkProgram(context, 1, &device, NULL, 2, units, notify, &notice, &status);
    CHECK(status);
    await_success(&notice, linked);
    for (size_t i = 0; i < 2; i++) {
        CHECK(clReleaseProgram(headers[i]));
        CHECK(clReleaseProgram(units[i]));
    }
    verify_kernel("linked", create_kernel(linked, "scale"), 11);
    CHECK(clReleaseProgram(linked));
}

/* A binary's bytes depend on the state of the driver's cache, so they are not printed. */
static void binaries(void) {
    cl_program original = build(SCALE_SOURCE, "-DFACTOR=3");
    size_t size;
    CHECK(clGetProgramInfo(original, CL_PROGRAM_BINARY_SIZES, sizeof size, &size, NULL));
    unsigned char *binary = malloc(size);
    EXPECT(binary);
    CHECK(clGetProgramInfo(original, CL_PROGRAM_BINARIES, sizeof binary, &binary, NULL));
    CHECK(clReleaseProgram(original));
    const unsigned char *list[] = {binary};
    cl_int status, binary_status = 1;
    cl_program loaded =
        clCreateProgramWithBinary(context, 1, &device, &size, list, &binary_status, &status);
    CHECK(status);
    CHECK(binary_status);
    free(binary);
    CHECK(clBuildProgram(loaded, 1, &device, NULL, NULL, NULL));
    verify_kernel("loaded", create_kernel(loaded, "scale"), 3);
    CHECK(clReleaseProgram(loaded));
}

static void all_kernels(void) {
    cl_program program = build(COMMON_SOURCE, NULL);
    EXPECT_INFO(size_t, 2, clGetProgramInfo, program, CL_PROGRAM_NUM_KERNELS);
    cl_kernel kernels[4] = {0};
    cl_uint count, ran = 0;
    CHECK(clCreateKernelsInProgram(program, 0, NULL, &count));
    EXPECT(count == 2);
    CHECK(clCreateKernelsInProgram(program, COUNT(kernels), kernels, NULL));
    EXPECT(!kernels[2]);
    for (cl_uint i = 0; i < count; i++) {
        char name[32];
        CHECK(clGetKernelInfo(kernels[i], CL_KERNEL_FUNCTION_NAME, sizeof name, name, NULL));
        printf("kernel %s\n", name);
        if (strcmp(name, "advance") == 0) {
            verify_kernel("result", kernels[i], ADVANCE_FACTOR);
            ran++;
        } else {
            CHECK(clReleaseKernel(kernels[i]));
        }
    }
    EXPECT(ran == 1);
    CHECK(clReleaseProgram(program));
}

/* A clone starts with the original's arguments, and does not follow later changes to them. */
static void clone_kernel(void) {
    cl_uint want[N], first = seed, second = seed + 1;
    cl_mem buffer = seeded_buffer(want, 0);
    cl_kernel original = common_kernel("advance");
    SET_ARG(original, 0, buffer);
    SET_ARG(original, 1, first);
    cl_int status;
    cl_kernel clone = clCloneKernel(original, &status);
    CHECK(status);
    SET_ARG(original, 1, second);
    launch(queue, clone, NULL, NULL);
    launch(queue, original, NULL, NULL);
    advance_on_host(want, N, first);
    advance_on_host(want, N, second);
    verify_and_release("result", buffer, want);
    CHECK(clReleaseKernel(clone));
    CHECK(clReleaseKernel(original));
}

static void kernel_info(void) {
    cl_kernel kernel = common_kernel("advance");
    EXPECT_INFO(cl_uint, 2, clGetKernelInfo, kernel, CL_KERNEL_NUM_ARGS);
    EXPECT_INFO(cl_context, context, clGetKernelInfo, kernel, CL_KERNEL_CONTEXT);
    EXPECT_INFO(cl_program, common_program, clGetKernelInfo, kernel, CL_KERNEL_PROGRAM);
    EXPECT_INFO(cl_device_id, device, clGetProgramInfo, common_program, CL_PROGRAM_DEVICES);
    size_t limit, multiple, required[3];
    CHECK(clGetKernelWorkGroupInfo(kernel, device, CL_KERNEL_WORK_GROUP_SIZE, sizeof limit, &limit,
                                   NULL));
    CHECK(clGetKernelWorkGroupInfo(kernel, device, CL_KERNEL_PREFERRED_WORK_GROUP_SIZE_MULTIPLE,
                                   sizeof multiple, &multiple, NULL));
    CHECK(clGetKernelWorkGroupInfo(kernel, device, CL_KERNEL_COMPILE_WORK_GROUP_SIZE,
                                   sizeof required, required, NULL));
    EXPECT(limit >= 16 && multiple >= 1 && !required[0] && !required[1] && !required[2]);
    printf("work-group size %zu, multiple %zu\n", limit, multiple);
    verify_kernel("result", kernel, ADVANCE_FACTOR);
}

static void argument_info(void) {
    cl_kernel kernel = build_kernel(COMMON_SOURCE, "-cl-kernel-arg-info", "advance");
    const char *names[] = {"words", "key"}, *types[] = {"uint*", "uint"};
    const cl_uint spaces[] = {CL_KERNEL_ARG_ADDRESS_GLOBAL, CL_KERNEL_ARG_ADDRESS_PRIVATE};
    for (cl_uint i = 0; i < 2; i++) {
        char name[32], type[32];
        CHECK(clGetKernelArgInfo(kernel, i, CL_KERNEL_ARG_NAME, sizeof name, name, NULL));
        CHECK(clGetKernelArgInfo(kernel, i, CL_KERNEL_ARG_TYPE_NAME, sizeof type, type, NULL));
        EXPECT(strcmp(name, names[i]) == 0 && strcmp(type, types[i]) == 0);
        EXPECT_INFO(cl_uint, spaces[i], clGetKernelArgInfo, kernel, i,
                    CL_KERNEL_ARG_ADDRESS_QUALIFIER);
        printf("%s %s\n", type, name);
    }
    verify_kernel("result", kernel, ADVANCE_FACTOR);
}

/* The answer depends on the kernel's current arguments, so one query has two answers. */
static void local_memory_info(void) {
    cl_kernel kernel = build_kernel(
        "kernel void share(global uint *words, local uint *group) {\n"
        "    group[0] = words[0];\n"
        "    words[1] = group[words[2]];\n"
        "}\n",
        NULL, "share");
    for (size_t size = 128; size <= 512; size *= 4) {
        cl_ulong used;
        CHECK(clSetKernelArg(kernel, 1, size, NULL));
        CHECK(clGetKernelWorkGroupInfo(kernel, device, CL_KERNEL_LOCAL_MEM_SIZE, sizeof used, &used,
                                       NULL));
        EXPECT(used >= size);
        printf("local memory %llu\n", (unsigned long long)used);
    }
    CHECK(clReleaseKernel(kernel));
    round_trip();
}

static void task(void) {
    cl_uint want[N];
    cl_mem buffer = seeded_buffer(want, 0);
    cl_kernel kernel = common_kernel("advance");
    SET_ARG(kernel, 0, buffer);
    SET_ARG(kernel, 1, seed);
    CHECK(clEnqueueTask(queue, kernel, 0, NULL, NULL));
    advance_on_host(want, 1, seed);
    verify_and_release("result", buffer, want);
    CHECK(clReleaseKernel(kernel));
}

static void global_offset(void) {
    cl_uint want[N];
    cl_mem buffer = seeded_buffer(want, 0);
    cl_kernel kernel = common_kernel("advance");
    SET_ARG(kernel, 0, buffer);
    SET_ARG(kernel, 1, seed);
    size_t offset = 48, size = 64;
    CHECK(clEnqueueNDRangeKernel(queue, kernel, 1, &offset, &size, NULL, 0, NULL, NULL));
    advance_on_host(want + offset, size, seed);
    verify_and_release("result", buffer, want);
    CHECK(clReleaseKernel(kernel));
}

static void sub_devices(void) {
    const cl_device_partition_property one_unit[] = {CL_DEVICE_PARTITION_BY_COUNTS, 1,
                                                     CL_DEVICE_PARTITION_BY_COUNTS_LIST_END, 0};
    cl_device_id root = device, part;
    cl_uint count;
    CHECK(clCreateSubDevices(root, one_unit, 1, &part, &count));
    EXPECT(count == 1);
    EXPECT_INFO(cl_device_id, root, clGetDeviceInfo, part, CL_DEVICE_PARENT_DEVICE);
    EXPECT_INFO(cl_uint, 1, clGetDeviceInfo, part, CL_DEVICE_MAX_COMPUTE_UNITS);
    close_device();
    device = part;
    open_device();
    round_trip();
    close_device();
    /* One reference stays: a worker of pocl 3.1 may read the device even after clFinish. */
    CHECK(clRetainDevice(part));
    CHECK(clReleaseDevice(part));
}

/* Drivers disagree on which error an invalid call gets, so any will do, and it is printed. */
static void rejected(const char *label, cl_int status) {
    printf("%s: %d\n", label, status);
    EXPECT(status < 0);
}

static void invalid_wait_lists(void) {
    cl_uint want[N], got[N];
    cl_mem buffer = seeded_buffer(want, 0);
    cl_event done, none = NULL, unset = NULL;
    advance_on(queue, buffer, 1, NULL, &done);
    advance_on_host(want, N, 1);
    rejected("count with no list",
             clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, BYTES, got, 1, NULL, &unset));
    rejected("list with no count",
             clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, BYTES, got, 0, &done, &unset));
    rejected("NULL event",
             clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, BYTES, got, 1, &none, &unset));
    rejected("empty wait", clWaitForEvents(0, &done));
    rejected("not a user event", clSetUserEventStatus(done, CL_COMPLETE));
    EXPECT(!unset);
    verify_and_release("unharmed", buffer, want);
    CHECK(clReleaseEvent(done));
}

static void invalid_context(void) {
    cl_uint want[N], got[N];
    cl_mem buffer = seeded_buffer(want, 0);
    cl_context other = create_context(device);
    cl_int status;
    cl_mem foreign = clCreateBuffer(other, CL_MEM_READ_WRITE, BYTES, NULL, &status);
    CHECK(status);
    cl_event event = clCreateUserEvent(other, &status);
    CHECK(status);
    CHECK(clSetUserEventStatus(event, CL_COMPLETE));
    rejected("write", clEnqueueWriteBuffer(queue, foreign, CL_TRUE, 0, BYTES, want, 0, NULL, NULL));
    rejected("copy", clEnqueueCopyBuffer(queue, foreign, buffer, 0, 0, BYTES, 0, NULL, NULL));
    rejected("event", clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, BYTES, got, 1, &event, NULL));
    verify_and_release("unharmed", buffer, want);
    CHECK(clReleaseEvent(event));
    CHECK(clReleaseMemObject(foreign));
    CHECK(clReleaseContext(other));
}

/* `small` ends at a guard page, so whatever trusts a size before checking it crashes. */
static void invalid_sizes(void) {
    const size_t page = (size_t)sysconf(_SC_PAGESIZE), huge = SIZE_MAX / 4 + 1;
    char *pages = (char *)map_pages(2 * page), *small = pages + page - WORD;
    EXPECT(mprotect(pages + page, page, PROT_NONE) == 0);
    cl_uint want[N];
    cl_mem buffer = seeded_buffer(want, 0);
    cl_int status;
    EXPECT(!clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, huge, small, &status));
    rejected("create", status);
    rejected("write", clEnqueueWriteBuffer(queue, buffer, CL_TRUE, 0, huge, small, 0, NULL, NULL));
    rejected("write past the end", clEnqueueWriteBuffer(queue, buffer, CL_FALSE, BYTES - WORD,
                                                        2 * WORD, small, 0, NULL, NULL));
    rejected("read", clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, huge, small, 0, NULL, NULL));
    rejected("fill", clEnqueueFillBuffer(queue, buffer, small, huge, 0, BYTES, 0, NULL, NULL));
    EXPECT(
        !clEnqueueMapBuffer(queue, buffer, CL_TRUE, CL_MAP_READ, 0, huge, 0, NULL, NULL, &status));
    rejected("map", status);
    cl_kernel kernel = common_kernel("advance");
    rejected("argument", clSetKernelArg(kernel, 1, huge, small));
    rejected("short answer", clGetKernelInfo(kernel, CL_KERNEL_FUNCTION_NAME, WORD, small, NULL));
    verify_and_release("unharmed", buffer, want);
    CHECK(clReleaseKernel(kernel));
    EXPECT(munmap(pages, 2 * page) == 0);
}

static void invalid_launches(void) {
    cl_uint want[N];
    cl_mem buffer = seeded_buffer(want, 0);
    cl_kernel kernel = common_kernel("advance");
    const size_t global[4] = {N, 1, 1, 1}, uneven = 7;
    const cl_ulong wide = 1;
    rejected("arguments unset",
             clEnqueueNDRangeKernel(queue, kernel, 1, NULL, global, NULL, 0, NULL, NULL));
    SET_ARG(kernel, 0, buffer);
    SET_ARG(kernel, 1, seed);
    rejected("wide scalar", clSetKernelArg(kernel, 1, sizeof wide, &wide));
    rejected("narrow buffer", clSetKernelArg(kernel, 0, 2, &wide));
    rejected("argument index", clSetKernelArg(kernel, 2, WORD, &wide));
    rejected("no dimensions",
             clEnqueueNDRangeKernel(queue, kernel, 0, NULL, global, NULL, 0, NULL, NULL));
    rejected("four dimensions",
             clEnqueueNDRangeKernel(queue, kernel, 4, NULL, global, NULL, 0, NULL, NULL));
    rejected("uneven groups",
             clEnqueueNDRangeKernel(queue, kernel, 1, NULL, global, &uneven, 0, NULL, NULL));
    cl_int status;
    EXPECT(!clCreateKernel(common_program, "missing", &status));
    rejected("kernel name", status);
    /* The rejected arguments must not have replaced the good ones. */
    launch(queue, kernel, NULL, NULL);
    advance_on_host(want, N, seed);
    verify_and_release("result", buffer, want);
    CHECK(clReleaseKernel(kernel));
}

static const struct scenario SCENARIOS[] = {
    {"defines", defines},
    {"rebuild", rebuild},
    {"source-pieces", source_pieces},
    {"terminated-pieces", terminated_pieces},
    {"failed-build", failed_build},
    {"build-callback", build_callback},
    {"compile-and-link", compile_and_link},
    {"binaries", binaries},
    {"all-kernels", all_kernels},
    {"clone-kernel", clone_kernel},
    {"kernel-info", kernel_info},
    {"argument-info", argument_info},
    {"local-memory-info", local_memory_info},
    {"task", task},
    {"global-offset", global_offset},
    {"sub-devices", sub_devices},
    {"invalid-wait-lists", invalid_wait_lists},
    {"invalid-context", invalid_context},
    {"invalid-sizes", invalid_sizes},
    {"invalid-launches", invalid_launches},
};

int main(int argc, char **argv) {
    return run_or_list(argc, argv, SCENARIOS, COUNT(SCENARIOS));
}
