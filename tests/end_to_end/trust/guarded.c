/* Gives each answer exactly the room that it asks for, just before a page that cannot be touched,
   and follows each pointer that it is given. */
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#define CHECK(call) \
    if ((call) != CL_SUCCESS) \
    exit(1)

static void *guarded(size_t size) {
    size_t page = (size_t)sysconf(_SC_PAGESIZE), room = (size + page - 1) / page * page;
    char *start = mmap(NULL, room + page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (start == MAP_FAILED || mprotect(start, room, PROT_READ | PROT_WRITE))
        exit(2);
    return start + room - size;
}

int main(void) {
    cl_platform_id *platform = guarded(sizeof *platform);
    cl_device_id *device = guarded(sizeof *device);
    CHECK(clGetPlatformIDs(1, platform, NULL));
    CHECK(clGetDeviceIDs(*platform, CL_DEVICE_TYPE_ALL, 1, device, NULL));
    CHECK(clGetDeviceInfo(*device, CL_DEVICE_PLATFORM, sizeof *platform, platform, NULL));
    CHECK(clGetPlatformInfo(*platform, CL_PLATFORM_PROFILE, 17, guarded(17), NULL));

    cl_context context = clCreateContext(NULL, 1, device, NULL, NULL, NULL);
    const char *source = "__kernel void k(const int a) {}";
    cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
    CHECK(clBuildProgram(program, 0, NULL, NULL, NULL, NULL));
    if (!clCreateKernel(program, "k", NULL))
        return 1;
    size_t *size = guarded(sizeof *size);
    CHECK(clGetProgramInfo(program, CL_PROGRAM_BINARY_SIZES, sizeof *size, size, NULL));
    void *binary = guarded(*size);
    CHECK(clGetProgramInfo(program, CL_PROGRAM_BINARIES, sizeof binary, &binary, NULL));

    cl_command_queue queue = clCreateCommandQueue(context, *device, 0, NULL);
    char data[64] = "abc";
    cl_mem buffer = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof data, data, NULL);
    char *read = guarded(4);
    CHECK(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, 4, read, 0, NULL, NULL));
    printf("%.4s\n", read);
    return 0;
}
