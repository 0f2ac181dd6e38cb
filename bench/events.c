/* Makes and releases five million events, as a long run does. clbench asks for none. */
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

int main(void) {
    cl_context context = clCreateContextFromType(NULL, CL_DEVICE_TYPE_ALL, NULL, NULL, NULL);
    for (int i = 0; i < 5000000; i++) {
        cl_event event = clCreateUserEvent(context, NULL);
        if (clSetUserEventStatus(event, CL_COMPLETE) || clReleaseEvent(event))
            return 1;
    }
    return clReleaseContext(context);
}
