/* What the programs of the tutorials share: they open the first device, and build one kernel from a file. */
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <stdio.h>
#include <stdlib.h>

static cl_device_id device;
static cl_context context;
static cl_command_queue queue;
static cl_program program;
static cl_kernel kernel;

static void check(cl_int status, const char *what) {
    if (status != CL_SUCCESS) {
        fprintf(stderr, "cannot %s: error %d\n", what, status);
        exit(1);
    }
}

static void set_up(const char *path, const char *kernel_name) {
    static char text[1 << 16];
    const char *source = text;
    FILE *file = fopen(path, "r");
    if (!file || fread(text, 1, sizeof text - 1, file) == 0 || !feof(file)) {
        fprintf(stderr, "cannot read %s; run this program in the folder of its source\n", path);
        exit(1);
    }
    fclose(file);

    cl_platform_id platform;
    cl_int status;
    check(clGetPlatformIDs(1, &platform, NULL), "find a platform");
    check(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL), "find a device");
    context = clCreateContext(NULL, 1, &device, NULL, NULL, &status);
    check(status, "create a context");
    queue = clCreateCommandQueue(context, device, 0, &status);
    check(status, "create a queue");
    program = clCreateProgramWithSource(context, 1, &source, NULL, &status);
    check(status, "create the program");
    check(clBuildProgram(program, 1, &device, "", NULL, NULL), "build the program");
    kernel = clCreateKernel(program, kernel_name, &status);
    check(status, "create the kernel");
}

static void tear_down(void) {
    clReleaseKernel(kernel);
    clReleaseProgram(program);
    clReleaseCommandQueue(queue);
    clReleaseContext(context);
}
