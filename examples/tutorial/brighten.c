/* Brightens some pixels, and tests the result: see docs/tutorial-ci.md. */
#include "setup.h"

#define WIDTH 256

int main(void) {
    cl_uchar pixels[WIDTH];
    size_t width = WIDTH;
    cl_int status;
    set_up("brighten.cl", "brighten");

    for (int x = 0; x < WIDTH; x++) pixels[x] = x;
    cl_mem buffer = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof pixels, pixels, &status);
    check(status, "create the buffer");
    check(clSetKernelArg(kernel, 0, sizeof buffer, &buffer), "set the argument");
    check(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &width, NULL, 0, NULL, NULL), "launch");
    check(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, sizeof pixels, pixels, 0, NULL, NULL), "read");

    int right = 0;
    for (int x = 0; x < WIDTH; x++) right += pixels[x] == (x + 50 < 255 ? x + 50 : 255);
    printf("%d of %d pixels are right\n", right, WIDTH);

    clReleaseMemObject(buffer);
    tear_down();
    return right != WIDTH;
}
