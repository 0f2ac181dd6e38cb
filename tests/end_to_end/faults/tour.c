/* Visits every part of OpenCL that an example fault touches, and says what it finds there.
 * It stops at the first error that it cannot go on from. */
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define SIDE 32
#define COUNT (SIDE * SIDE)
#define EVENTS 120

#define TRY(call, ...) check(#call, call(__VA_ARGS__))
#define MAKE(call, ...) ({ cl_int status; void *made = call(__VA_ARGS__, &status); check(#call, status); made; })

static const char *SOURCE =
    "#define AT (get_global_id(1) * get_global_size(0) + get_global_id(0))\n"
    "kernel void Xgemm(global const int *in, global int *out) { out[AT] = 3 * in[AT]; }\n"
    "kernel void second(global int *out) { out[0] = 2; }\n"
    "kernel void third(global int *out) { out[0] = 3; }\n";

static cl_device_id device;
static cl_context context;
static cl_command_queue queue, other;
static cl_program program;
static cl_kernel kernel;
static cl_mem in, out, copy;
static volatile cl_int told = 1;

static void check(const char *call, cl_int status) {
    if (status != CL_SUCCESS) {
        printf("%s: %d\n", call, status);
        exit(1);
    }
}

static void find_device(void) {
    cl_platform_id platform;
    cl_uint count;
    size_t size;
    char name[256];
    TRY(clGetPlatformIDs, 1, &platform, NULL);
    TRY(clGetDeviceIDs, platform, CL_DEVICE_TYPE_ALL, 1, &device, &count);
    printf("devices: %u, the first %s\n", count, device ? "written" : "unwritten");
    if (count == 0) exit(1);
    TRY(clGetDeviceInfo, device, CL_DEVICE_NAME, 0, NULL, &size);
    TRY(clGetDeviceInfo, device, CL_DEVICE_NAME, sizeof name, name, NULL);
    printf("name: %s\nsize of the name: %s\n", name, size == strlen(name) + 1 ? "right" : size ? "wrong" : "0");
    printf("query: %d\n", clGetDeviceInfo(device, CL_DEVICE_PRINTF_BUFFER_SIZE, sizeof size, &size, NULL));
    TRY(clGetDeviceInfo, device, CL_DEVICE_MAX_WORK_GROUP_SIZE, sizeof size, &size, NULL);
    printf("largest work-group: %zu\n", size);
}

static void build(void) {
    char log[4096];
    size_t size;
    program = MAKE(clCreateProgramWithSource, context, 1, &SOURCE, NULL);
    cl_int built = clBuildProgram(program, 1, &device, "-w", NULL, NULL);
    if (built == CL_SUCCESS || built == CL_BUILD_PROGRAM_FAILURE) {
        TRY(clGetProgramBuildInfo, program, device, CL_PROGRAM_BUILD_LOG, sizeof log, log, &size);
        printf("log: %s\nextra NULs: %zu\n", log, size - 1 - strlen(log));
    }
    check("clBuildProgram", built);
    kernel = MAKE(clCreateKernel, program, "Xgemm");
}

static void reload_binary(void) {
    size_t size;
    TRY(clGetProgramInfo, program, CL_PROGRAM_BINARY_SIZES, sizeof size, &size, NULL);
    const unsigned char *binary = malloc(size);
    TRY(clGetProgramInfo, program, CL_PROGRAM_BINARIES, sizeof binary, &binary, NULL);
    TRY(clReleaseProgram, MAKE(clCreateProgramWithBinary, context, 1, &device, &size, &binary, NULL));
}

static cl_event launch(void) {
    size_t global[] = {SIDE, SIDE}, local[] = {16, 16};
    cl_event event;
    TRY(clEnqueueNDRangeKernel, queue, kernel, 2, NULL, global, local, 0, NULL, &event);
    return event;
}

static void CL_CALLBACK tell(cl_event event, cl_int status, void *unused) {
    (void)event, (void)unused;
    told = status;
}

static void time_a_launch(void) {
    cl_event event = launch();
    cl_ulong start, end;
    cl_int status;
    TRY(clSetEventCallback, event, CL_COMPLETE, tell, NULL);
    TRY(clFinish, queue);
    TRY(clGetEventInfo, event, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof status, &status, NULL);
    printf("status: %d\n", status);
    TRY(clGetEventProfilingInfo, event, CL_PROFILING_COMMAND_START, sizeof start, &start, NULL);
    TRY(clGetEventProfilingInfo, event, CL_PROFILING_COMMAND_END, sizeof end, &end, NULL);
    cl_ulong apart = end > start ? end - start : start - end;
    printf("times: %s\n", apart > 3600000000000 ? "nonsense" : end < start ? "backwards" : end ? "sane" : "zero");
    while (told == 1) usleep(1000);
    printf("callback: %d\n", told);
    TRY(clWaitForEvents, 1, &event);
    TRY(clReleaseEvent, event);
}

static void judge(const char *what, const cl_int *values, int factor) {
    int wrong = 0;
    for (int i = 0; i < COUNT; i++) wrong += values[i] != factor * i;
    printf("%s: %s\n", what, wrong ? "wrong" : "right");
}

/* The other queue waits for a launch that nothing has flushed. */
static void read_results(void) {
    static cl_int values[COUNT];
    cl_event event = launch();
    TRY(clEnqueueCopyBuffer, other, out, copy, 0, 0, sizeof values, 1, &event, NULL);
    TRY(clEnqueueReadBuffer, other, copy, CL_FALSE, 0, sizeof values, values, 0, NULL, NULL);
    printf("waiting for the other queue\n");
    TRY(clFinish, other);
    judge("a copy of the results", values, 3);
    TRY(clEnqueueReadBuffer, queue, in, CL_TRUE, 0, sizeof values, values, 0, NULL, NULL);
    judge("the input", values, 1);
    TRY(clEnqueueWriteBuffer, queue, out, CL_TRUE, 0, sizeof values, values, 0, NULL, NULL);
    TRY(clEnqueueReadBuffer, queue, out, CL_TRUE, 0, sizeof values, values, 0, NULL, NULL);
    judge("the results, overwritten", values, 1);
    TRY(clReleaseEvent, event);
}

static void hoard(void) {
    cl_event events[EVENTS];
    for (int i = 0; i < EVENTS; i++) TRY(clEnqueueMarkerWithWaitList, queue, 0, NULL, &events[i]);
    TRY(clWaitForEvents, EVENTS, events);
    for (int i = 0; i < EVENTS; i++) TRY(clReleaseEvent, events[i]);
    /* A small machine may refuse it. */
    cl_mem large = clCreateBuffer(context, CL_MEM_READ_WRITE, 1 << 30, NULL, NULL);
    if (large) TRY(clReleaseMemObject, large);
}

int main(void) {
    static cl_int values[COUNT];
    setbuf(stdout, NULL);
    find_device();
    context = MAKE(clCreateContext, NULL, 1, &device, NULL, NULL);
    queue = MAKE(clCreateCommandQueue, context, device, CL_QUEUE_PROFILING_ENABLE);
    other = MAKE(clCreateCommandQueue, context, device, 0);
    build();
    reload_binary();
    for (int i = 0; i < COUNT; i++) values[i] = i;
    in = MAKE(clCreateBuffer, context, CL_MEM_COPY_HOST_PTR, sizeof values, values);
    out = MAKE(clCreateBuffer, context, CL_MEM_READ_WRITE, sizeof values, NULL);
    copy = MAKE(clCreateBuffer, context, CL_MEM_READ_WRITE, sizeof values, NULL);
    printf("buffers: %d%d%d\n", !!in, !!out, !!copy);
    if (!in || !out || !copy) return 1;
    TRY(clSetKernelArg, kernel, 0, sizeof in, &in);
    TRY(clSetKernelArg, kernel, 1, sizeof out, &out);
    time_a_launch();
    read_results();
    hoard();

    TRY(clReleaseMemObject, in);
    TRY(clReleaseMemObject, out);
    TRY(clReleaseMemObject, copy);
    TRY(clReleaseKernel, kernel);
    TRY(clReleaseProgram, program);
    TRY(clReleaseCommandQueue, queue);
    TRY(clReleaseCommandQueue, other);
    TRY(clReleaseContext, context);
    printf("released everything\n");
    return 0;
}
