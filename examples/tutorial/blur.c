/* Blurs a row of pixels. It works on a desktop, and has four mistakes on purpose: see docs/tutorial-port.md. */
#include "setup.h"

#define WIDTH 640

int main(void) {
    float blurred[WIDTH];
    size_t size = sizeof blurred, width = WIDTH, group = 64;
    cl_int status;
    set_up("blur.cl", "blur");

    cl_mem in = clCreateBuffer(context, CL_MEM_READ_ONLY, size, NULL, &status);
    check(status, "create the input");
    cl_mem out = clCreateBuffer(context, CL_MEM_WRITE_ONLY, size, NULL, &status);
    check(status, "create the output");

    cl_map_flags flags = CL_MAP_WRITE_INVALIDATE_REGION;
    float *row = clEnqueueMapBuffer(queue, in, CL_TRUE, flags, 0, size, 0, NULL, NULL, &status);
    check(status, "map the input");
    for (int x = 0; x < WIDTH; x++) row[x] = x < 3 ? 0 : 100;
    check(clEnqueueUnmapMemObject(queue, in, row, 0, NULL, NULL), "unmap the input");

    check(clSetKernelArg(kernel, 0, sizeof in, &in), "set the input");
    check(clSetKernelArg(kernel, 1, sizeof out, &out), "set the output");
    check(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &width, &group, 0, NULL, NULL), "launch");
    check(clEnqueueReadBuffer(queue, out, CL_TRUE, 0, size, blurred, 0, NULL, NULL), "read");
    printf("the row begins with %g %g %g %g\n", blurred[0], blurred[1], blurred[2], blurred[3]);

    clReleaseMemObject(in);
    clReleaseMemObject(out);
    tear_down();
    return 0;
}
