/* create NAME SOURCE: builds a source on the first device, and creates one kernel. */
#define CL_TARGET_OPENCL_VERSION 110
#include <CL/cl.h>
#include <stdio.h>

int main(int argc, const char **argv) {
    cl_platform_id platform;
    cl_device_id device;
    cl_int status;
    if (argc != 3 || clGetPlatformIDs(1, &platform, NULL) != CL_SUCCESS ||
        clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL) != CL_SUCCESS)
        return 1;
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    cl_program program = clCreateProgramWithSource(context, 1, &argv[2], NULL, NULL);
    status = clBuildProgram(program, 1, &device, "-I /somewhere -DONE=1", NULL, NULL);
    if (status != CL_SUCCESS) {
        char log[256] = "";
        clGetProgramBuildInfo(program, device, CL_PROGRAM_BUILD_LOG, sizeof log, log, NULL);
        printf("build %d: %s\n", status, log);
        return 0;
    }
    clCreateKernel(program, argv[1], &status);
    printf("build 0, kernel %d\n", status);
    return 0;
}
