/* Runs the kernel `k(global const int *in, global int *out, int count)` of a file on 50 numbers, in
 * two work-groups of 32, and prints what it wrote. */
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <stdio.h>

#define COUNT 50

int main(int argc, char **argv) {
    static char text[1 << 14];
    const char *source = text;
    FILE *file = argc == 2 ? fopen(argv[1], "r") : NULL;
    if (!file || !fread(text, 1, sizeof text - 1, file)) return 2;

    cl_platform_id platform;
    cl_device_id device;
    clGetPlatformIDs(1, &platform, NULL);
    clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL);
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    cl_command_queue queue = clCreateCommandQueue(context, device, 0, NULL);
    cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
    if (clBuildProgram(program, 1, &device, "", NULL, NULL)) return 2;
    cl_kernel kernel = clCreateKernel(program, "k", NULL);

    cl_int count = COUNT, in[COUNT], out[COUNT] = {0};
    for (int i = 0; i < COUNT; i++) in[i] = i * 37 % 101 + 1;
    cl_mem buffers[] = {clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof in, in, NULL),
                        clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof out, out, NULL)};
    for (int i = 0; i < 2; i++) clSetKernelArg(kernel, i, sizeof(cl_mem), &buffers[i]);
    clSetKernelArg(kernel, 2, sizeof count, &count);
    size_t global = 64, local = 32;
    if (clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &global, &local, 0, NULL, NULL)) return 2;
    if (clEnqueueReadBuffer(queue, buffers[1], CL_TRUE, 0, sizeof out, out, 0, NULL, NULL)) return 2;
    for (int i = 0; i < COUNT; i++) printf("%d\n", out[i]);
    return 0;
}
