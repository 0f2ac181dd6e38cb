/* Extensions and features that pocl 3.1 lacks. */
#include "common.h"

#include <CL/cl_ext.h>

#define FETCH(type, name)                                                  \
    type name = clGetExtensionFunctionAddressForPlatform(platform, #name); \
    EXPECT(name)

typedef cl_mem (*import_fn)(cl_context, cl_mem_flags, const void *, void *, size_t, cl_int *);

/* Host and device share imported memory with no map. */
static void import(void) {
    FETCH(import_fn, clImportMemoryARM);
    cl_int status;
    cl_uint want[N], *words = map_pages(BYTES);
    generate(want, N, 0);
    memcpy(words, want, BYTES);
    cl_mem buffer = clImportMemoryARM(context, CL_MEM_READ_WRITE, NULL, words, BYTES, &status);
    CHECK(status);
    for (cl_uint round = 0; round < 2; round++) {
        advance(buffer, want, round);
        CHECK(clFinish(queue));
        verify("imported", words, want, BYTES);
        words[3] = want[3] = seed;
    }
    CHECK(clReleaseMemObject(buffer));
}

static void advance_pointer(cl_uint *words, cl_uint *want, cl_uint key) {
    FETCH(clSetKernelArgMemPointerINTEL_fn, clSetKernelArgMemPointerINTEL);
    cl_kernel kernel = common_kernel("advance");
    CHECK(clSetKernelArgMemPointerINTEL(kernel, 0, words));
    SET_ARG(kernel, 1, key);
    launch(queue, kernel, NULL, NULL);
    advance_on_host(want, N, key);
    CHECK(clReleaseKernel(kernel));
}

static void usm_device(void) {
    FETCH(clDeviceMemAllocINTEL_fn, clDeviceMemAllocINTEL);
    FETCH(clEnqueueMemcpyINTEL_fn, clEnqueueMemcpyINTEL);
    FETCH(clEnqueueMemFillINTEL_fn, clEnqueueMemFillINTEL);
    FETCH(clMemBlockingFreeINTEL_fn, clMemBlockingFreeINTEL);
    cl_int status;
    cl_uint want[N], got[N],
        *words = clDeviceMemAllocINTEL(context, device, NULL, BYTES, 0, &status);
    CHECK(status);
    generate(want, N, 0);
    CHECK(clEnqueueMemcpyINTEL(queue, CL_TRUE, words, want, BYTES, 0, NULL, NULL));
    CHECK(clEnqueueMemFillINTEL(queue, words + 32, &seed, WORD, 32 * WORD, 0, NULL, NULL));
    fill_words(want + 32, 32, seed);
    advance_pointer(words, want, 1);
    CHECK(clEnqueueMemcpyINTEL(queue, CL_FALSE, got, words, BYTES, 0, NULL, NULL));
    CHECK(clFinish(queue));
    verify("device", got, want, BYTES);
    CHECK(clMemBlockingFreeINTEL(context, words));
}

static void usm_shared(void) {
    FETCH(clHostMemAllocINTEL_fn, clHostMemAllocINTEL);
    FETCH(clSharedMemAllocINTEL_fn, clSharedMemAllocINTEL);
    FETCH(clMemBlockingFreeINTEL_fn, clMemBlockingFreeINTEL);
    for (int is_host = 0; is_host < 2; is_host++) {
        cl_int status;
        cl_uint want[N],
            *words = is_host ? clHostMemAllocINTEL(context, NULL, BYTES, 0, &status)
                             : clSharedMemAllocINTEL(context, device, NULL, BYTES, 0, &status);
        CHECK(status);
        generate(want, N, 0);
        memcpy(words, want, BYTES);
        advance_pointer(words, want, 1);
        CHECK(clFinish(queue));
        verify("shared", words, want, BYTES);
        CHECK(clMemBlockingFreeINTEL(context, words));
    }
}

static void khr_queue(void) {
    FETCH(clCreateCommandQueueWithPropertiesKHR_fn, clCreateCommandQueueWithPropertiesKHR);
    cl_int status;
    const cl_queue_properties_khr properties[] = {CL_QUEUE_PROPERTIES, CL_QUEUE_PROFILING_ENABLE,
                                                  0};
    CHECK(clReleaseCommandQueue(queue));
    queue = clCreateCommandQueueWithPropertiesKHR(context, device, properties, &status);
    CHECK(status);
    round_trip();
}

static void through_pipe(void) {
    cl_program program = build(
        "kernel void put(global const uint *words, write_only pipe uint out) {\n"
        "    for (int i = 0; i < 256; i++) write_pipe(out, words + i);\n"
        "}\n"
        "kernel void take(global uint *words, read_only pipe uint in) {\n"
        "    for (int i = 0; i < 128; i++) read_pipe(in, words + i);\n"
        "}\n",
        "-cl-std=CL2.0");
    cl_int status;
    cl_uint sent[N], want[N];
    cl_mem buffer = seeded_buffer(sent, 0), pipe = clCreatePipe(context, 0, WORD, N, NULL, &status);
    CHECK(status);
    memcpy(want, sent, BYTES);
    /* The same launch gives another result the second time, since reading a pipe changes it. */
    for (int step = 0; step < 3; step++) {
        cl_kernel kernel = create_kernel(program, step ? "take" : "put");
        SET_ARG(kernel, 0, buffer);
        SET_ARG(kernel, 1, pipe);
        CHECK(clEnqueueTask(queue, kernel, 0, NULL, NULL));
        memcpy(want, sent + step / 2 * N / 2, BYTES / 2);
        verify_buffer("piped", buffer, want);
        CHECK(clReleaseKernel(kernel));
    }
    CHECK(clReleaseMemObject(pipe));
    CHECK(clReleaseMemObject(buffer));
    CHECK(clReleaseProgram(program));
}

static const struct scenario SCENARIOS[] = {
    {"import", import},       {"usm-device", usm_device}, {"usm-shared", usm_shared},
    {"khr-queue", khr_queue}, {"pipe", through_pipe},
};

int main(int argc, char **argv) {
    return run_or_list(argc, argv, SCENARIOS, COUNT(SCENARIOS));
}
