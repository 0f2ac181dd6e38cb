/* Looks up a tone for each pixel. It is correct, and crashes rusticl 22.3: see docs/tutorial-report.md. */
#include "setup.h"

#define WIDTH 256

int main(void) {
    cl_int pixels[WIDTH], status;
    size_t width = WIDTH;
    set_up("shade.cl", "shade");

    for (int x = 0; x < WIDTH; x++) pixels[x] = x;
    cl_mem buffer = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof pixels, pixels, &status);
    check(status, "create the buffer");
    check(clSetKernelArg(kernel, 0, sizeof buffer, &buffer), "set the argument");
    check(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &width, NULL, 0, NULL, NULL), "launch");
    check(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, sizeof pixels, pixels, 0, NULL, NULL), "read");
    printf("the tones go from %d to %d\n", pixels[0], pixels[WIDTH - 1]);

    clReleaseMemObject(buffer);
    tear_down();
    return 0;
}
