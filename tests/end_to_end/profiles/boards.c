/* boards SCENARIO: meets what is odd about a built-in device, and prints what came of it. */
#define CL_TARGET_OPENCL_VERSION 120
#define CL_USE_DEPRECATED_OPENCL_1_1_APIS
#include <CL/cl.h>
#include <stdio.h>
#include <string.h>

static cl_device_id device;
static cl_context context;
static cl_command_queue queue;

static cl_kernel kernel_of(const char *source, cl_int *status) {
    cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
    *status = clBuildProgram(program, 1, &device, "", NULL, NULL);
    return *status == CL_SUCCESS ? clCreateKernel(program, "k", status) : NULL;
}

static void try_source(const char *what, const char *source) {
    cl_int status;
    kernel_of(source, &status);
    printf("%s %d\n", what, status);
}

static void try_buffer(size_t mebibytes) {
    cl_int status;
    clCreateBuffer(context, CL_MEM_READ_WRITE, mebibytes << 20, NULL, &status);
    printf("%zu MiB %d\n", mebibytes, status);
}

static void try_launch(size_t group, size_t local_bytes) {
    cl_int status;
    cl_kernel kernel = kernel_of("kernel void k(local int *scratch) {}", &status);
    clSetKernelArg(kernel, 0, local_bytes, NULL);
    status = clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &group, &group, 0, NULL, NULL);
    printf("group of %zu with %zu B %d\n", group, local_bytes, status);
}

static void limits(void) {
    char large[8192] = "kernel void k(global int *a) {";
    for (int line = 0; line < 200; line++)
        strcat(large, "a[0] += a[1] * 3;");
    try_source("small", "kernel void k(global int *a) { a[0] = 1; }");
    try_source("large", strcat(large, "}"));
    try_source("long", "kernel void k(global long *a) { a[0] = 1; }");
    try_source("double", "kernel void k(global double *a) { a[0] = 1; }");
    try_launch(48, 1024);
    try_launch(64, 4);
    try_launch(4, 2048);
    try_buffer(33);
    for (int count = 0; count < 3; count++)
        try_buffer(32);
}

static void features(void) {
    cl_image_format format = {CL_RGBA, CL_UNORM_INT8};
    cl_int status, zero = 0;
    clCreateImage2D(context, CL_MEM_READ_ONLY, &format, 4, 4, 0, NULL, &status);
    printf("2D image %d\n", status);
    clCreateImage3D(context, CL_MEM_READ_ONLY, &format, 4, 4, 4, 0, 0, NULL, &status);
    printf("3D image %d\n", status);
    cl_mem buffer = clCreateBuffer(context, CL_MEM_READ_WRITE, 4, NULL, NULL);
    printf("fill %d\n", clEnqueueFillBuffer(queue, buffer, &zero, 4, 0, 4, 0, NULL, NULL));
    printf("linker query %d\n", clGetDeviceInfo(device, CL_DEVICE_LINKER_AVAILABLE, 4, &zero, NULL));
}

static void kernels(int count) {
    cl_int status;
    printf("failed:");
    for (int number = 0; number < count; number++)
        if (!kernel_of("kernel void k() {}", &status))
            printf(" %d", number);
    cl_mem buffer = clCreateBuffer(context, CL_MEM_READ_WRITE, 4, NULL, &status);
    printf("; buffer %s, %d\n", buffer ? "made" : "NULL", status);
}

static void times(void) {
    size_t size[2] = {1024, 1024};
    cl_ulong at[4];
    cl_event event;
    cl_int status;
    cl_kernel kernel = kernel_of("kernel void k() {}", &status);
    clEnqueueNDRangeKernel(queue, kernel, 2, NULL, size, NULL, 0, NULL, &event);
    clFinish(queue);
    for (cl_uint step = 0; step < 4; step++)
        clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_QUEUED + step, 8, &at[step], NULL);
    printf("%.2f %.2f %.2f ms\n", (at[1] - at[0]) / 1e6, (at[2] - at[1]) / 1e6,
           (at[3] - at[2]) / 1e6);
}

/* Launches the largest work-group that a kernel allows: as one row, and then folded to fit. */
static void largest_group(void) {
    size_t most, dimensions[3];
    cl_int status;
    cl_kernel kernel = kernel_of("kernel void k() {}", &status);
    clGetKernelWorkGroupInfo(kernel, device, CL_KERNEL_WORK_GROUP_SIZE, sizeof most, &most, NULL);
    clGetDeviceInfo(device, CL_DEVICE_MAX_WORK_ITEM_SIZES, sizeof dimensions, dimensions, NULL);
    size_t width = most < dimensions[0] ? most : dimensions[0];
    size_t shapes[2][2] = {{most, 1}, {width, most / width}};
    for (int at = 0; at < 2; at++) {
        const size_t *shape = shapes[at];
        status = clEnqueueNDRangeKernel(queue, kernel, 2, NULL, shape, shape, 0, NULL, NULL);
        printf("%zux%zu %d\n", shape[0], shape[1], status);
    }
}

static void formats(void) {
    const char *names[] = {"CL_R", "CL_INTENSITY", "CL_LUMINANCE"};
    cl_channel_order orders[] = {CL_R, CL_INTENSITY, CL_LUMINANCE};
    for (int at = 0; at < 3; at++) {
        cl_image_format format = {orders[at], CL_FLOAT};
        cl_int read, written;
        clCreateImage2D(context, CL_MEM_READ_ONLY, &format, 4, 4, 0, NULL, &read);
        clCreateImage2D(context, CL_MEM_WRITE_ONLY, &format, 4, 4, 0, NULL, &written);
        printf("%s %d %d\n", names[at], read, written);
    }
}

static void dot_product(void) {
    enum { CAPABILITIES = 0x1073, ACCELERATION_8BIT, ACCELERATION_PACKED };
    cl_ulong capabilities = 0;
    size_t sizes[2] = {0, 0};
    clGetDeviceInfo(device, CAPABILITIES, sizeof capabilities, &capabilities, NULL);
    clGetDeviceInfo(device, ACCELERATION_8BIT, 0, NULL, &sizes[0]);
    clGetDeviceInfo(device, ACCELERATION_PACKED, 0, NULL, &sizes[1]);
    printf("capabilities %d, properties of %zu and %zu B\n", (int)capabilities, sizes[0], sizes[1]);

    cl_int status, sums[2] = {0, 0};
    size_t one = 1;
    cl_kernel kernel = kernel_of("kernel void k(global int *sums) {"
                                 "    sums[0] = dot((char4)(1, 2, 3, 4), (char4)-2);"
                                 "    sums[1] = dot_4x8packed_uu_uint(0x01020304, 0x02020202);"
                                 "}", &status);
    if (kernel) {
        cl_mem buffer = clCreateBuffer(context, CL_MEM_WRITE_ONLY, sizeof sums, NULL, NULL);
        clSetKernelArg(kernel, 0, sizeof buffer, &buffer);
        clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &one, NULL, 0, NULL, NULL);
        status = clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, sizeof sums, sums, 0, NULL, NULL);
    }
    printf("status %d, sums %d and %d\n", status, sums[0], sums[1]);
}

int main(int argc, char **argv) {
    const char *scenario = argc == 2 ? argv[1] : "";
    cl_device_type type = strcmp(scenario, "gpu") ? CL_DEVICE_TYPE_ALL : CL_DEVICE_TYPE_GPU;
    cl_platform_id platform;
    cl_int status;
    if ((status = clGetPlatformIDs(1, &platform, NULL)))
        return printf("platforms %d\n", status) < 0;
    if ((status = clGetDeviceIDs(platform, type, 1, &device, NULL)))
        return printf("devices %d\n", status) < 0;
    if (!(context = clCreateContext(NULL, 1, &device, NULL, NULL, &status)))
        return printf("context %d\n", status) < 0;
    queue = clCreateCommandQueue(context, device, CL_QUEUE_PROFILING_ENABLE, NULL);
    if (!strcmp(scenario, "limits"))
        limits();
    else if (!strcmp(scenario, "features"))
        features();
    else if (!strcmp(scenario, "one-kernel"))
        kernels(1);
    else if (!strcmp(scenario, "many-kernels"))
        kernels(20);
    else if (!strcmp(scenario, "times"))
        times();
    else if (!strcmp(scenario, "largest-group"))
        largest_group();
    else if (!strcmp(scenario, "formats"))
        formats();
    else if (!strcmp(scenario, "dot-product"))
        dot_product();
    else if (!strcmp(scenario, "clock"))
        try_source("clock", "kernel void k(global ulong *a) { *a = clock_read_device(); }");
    else
        puts("found");
    return 0;
}
