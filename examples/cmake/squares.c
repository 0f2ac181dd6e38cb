/* Squares some numbers, in the largest work-groups that the kernel allows. */
#define CL_TARGET_OPENCL_VERSION 110
#include <CL/cl.h>
#include <stdio.h>
#include <stdlib.h>

#define COUNT 256

static const char *SOURCE = "kernel void square(global int *x) { int i = get_global_id(0); x[i] *= x[i]; }";

static void check(cl_int status, const char *what) {
    if (status != CL_SUCCESS) {
        fprintf(stderr, "cannot %s: error %d\n", what, status);
        exit(1);
    }
}

int main(void) {
    cl_platform_id platform;
    cl_device_id device;
    cl_int status, values[COUNT];
    size_t count = COUNT, group = COUNT, most;
    for (int i = 0; i < COUNT; i++) values[i] = i;

    check(clGetPlatformIDs(1, &platform, NULL), "find a platform");
    check(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL), "find a device");
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, &status);
    check(status, "create a context");
    cl_command_queue queue = clCreateCommandQueue(context, device, 0, &status);
    check(status, "create a queue");
    cl_program program = clCreateProgramWithSource(context, 1, &SOURCE, NULL, &status);
    check(status, "create the program");
    check(clBuildProgram(program, 1, &device, "", NULL, NULL), "build the program");
    cl_kernel kernel = clCreateKernel(program, "square", &status);
    check(status, "create the kernel");
    cl_mem buffer = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof values, values, &status);
    check(status, "create the buffer");

    check(clGetKernelWorkGroupInfo(kernel, device, CL_KERNEL_WORK_GROUP_SIZE, sizeof most, &most, NULL), "size a group");
    while (group > most) group /= 2;
    check(clSetKernelArg(kernel, 0, sizeof buffer, &buffer), "set the argument");
    check(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &count, &group, 0, NULL, NULL), "launch");
    check(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, sizeof values, values, 0, NULL, NULL), "read");
    printf("%d squared is %d\n", COUNT - 1, values[COUNT - 1]);

    clReleaseMemObject(buffer);
    clReleaseKernel(kernel);
    clReleaseProgram(program);
    clReleaseCommandQueue(queue);
    clReleaseContext(context);
    return 0;
}
