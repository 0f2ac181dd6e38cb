/* A correct application, unless $BUG names one of its planted bugs. */
#define CL_TARGET_OPENCL_VERSION 110
#include <CL/cl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define COUNT 256

static const char *SOURCE = "kernel void twice(global int *x) { x[get_global_id(0)] *= 2; }";

static int has(const char *bug) {
    const char *planted = getenv("BUG");
    return planted && strcmp(planted, bug) == 0;
}

static void check(cl_int status) {
    if (status == CL_SUCCESS) return;
    fprintf(stderr, "error %d\n", status);
    exit(1);
}

/* Does nothing where there is no buffer. */
static void compute(cl_command_queue queue, cl_kernel kernel, cl_mem buffer, cl_int *results) {
    size_t count = COUNT, group = 256;
    cl_event read;
    if (!buffer) return;
    check(clSetKernelArg(kernel, 0, sizeof buffer, &buffer));
    for (int round = getenv("ROUNDS") ? atoi(getenv("ROUNDS")) : 1; round > 0; round--)
        check(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &count, has("fixed-group") ? &group : NULL, 0, NULL, NULL));
    check(clEnqueueReadBuffer(queue, buffer, CL_FALSE, 0, COUNT * sizeof *results, results, 0, NULL, &read));
    if (!has("missing-wait")) check(clWaitForEvents(1, &read));
    if (!has("leaked-event")) clReleaseEvent(read);
}

int main(void) {
    static cl_int values[COUNT], results[COUNT];
    cl_platform_id platform;
    cl_device_id device;
    cl_int status;
    for (int i = 0; i < COUNT; i++) values[i] = i;

    check(clGetPlatformIDs(1, &platform, NULL));
    check(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL));
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, &status);
    check(status);
    cl_command_queue queue = clCreateCommandQueue(context, device, 0, &status);
    while (status != CL_SUCCESS && has("hang")) pause();
    check(status);
    cl_program program = clCreateProgramWithSource(context, 1, &SOURCE, NULL, &status);
    check(status);
    check(clBuildProgram(program, 1, &device, "", NULL, NULL));
    cl_kernel kernel = clCreateKernel(program, "twice", &status);
    if (status != CL_SUCCESS && has("crash")) abort();
    check(status);
    cl_mem buffer = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof values, values, &status);
    if (!has("unchecked-buffer")) check(status);

    if (has("fallback"))
        for (int i = 0; i < COUNT; i++) results[i] = 2 * values[i];
    else
        compute(queue, kernel, buffer, results);
    printf("result %d\n", results[COUNT - 1]);

    check(clFinish(queue));
    clReleaseMemObject(buffer);
    clReleaseKernel(kernel);
    clReleaseProgram(program);
    clReleaseCommandQueue(queue);
    clReleaseContext(context);
    return 0;
}
