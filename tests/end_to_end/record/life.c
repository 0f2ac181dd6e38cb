/* life threads: four threads make and release objects, with a callback on each.
 * life forks: forks 50 children that each make a query, while another thread makes queries.
 * life heap: uploads a small block from malloc that it has not set. */
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static cl_device_id device;
static cl_context context;

static void query(void) {
    char name[256];
    if (clGetDeviceInfo(device, CL_DEVICE_NAME, sizeof name, name, NULL))
        _exit(1);
}

static void *query_for_ever(void *unused) {
    for (;;)
        query();
    return unused;
}

static void CL_CALLBACK destroyed(cl_mem buffer, void *count) { *(int *)count += buffer != NULL; }

static void *churn(void *count) {
    for (int round = 0; round < 100; round++) {
        cl_mem buffer = clCreateBuffer(context, CL_MEM_READ_WRITE, 64, NULL, NULL);
        clSetMemObjectDestructorCallback(buffer, destroyed, count);
        clReleaseMemObject(buffer);
    }
    return NULL;
}

static int threads(void) {
    static int counts[4];
    pthread_t all[4];
    for (int at = 0; at < 4; at++)
        pthread_create(&all[at], NULL, churn, &counts[at]);
    for (int at = 0; at < 4; at++)
        pthread_join(all[at], NULL);
    return 0;
}

static int forks(void) {
    pthread_t thread;
    pthread_create(&thread, NULL, query_for_ever, NULL);
    int status = 0;
    for (int round = 0; round < 50 && status == 0; round++) {
        if (fork() == 0) {
            alarm(30);
            query();
            _exit(0);
        }
        wait(&status);
    }
    _exit(status != 0);
}

static int heap(void) {
    enum { SIZE = 640 };
    cl_command_queue queue = clCreateCommandQueue(context, device, 0, NULL);
    cl_mem buffer = clCreateBuffer(context, CL_MEM_READ_WRITE, SIZE, NULL, NULL);
    const char *source = "kernel void twice(global int *x) { x[0] *= 2; }";
    cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
    clBuildProgram(program, 0, NULL, NULL, NULL, NULL);
    cl_kernel kernel = clCreateKernel(program, "twice", NULL);
    clSetKernelArg(kernel, 0, sizeof buffer, &buffer);
    volatile pid_t *used = malloc(SIZE);
    used[100] = getpid();
    free((void *)used);
    void *volatile unset = malloc(SIZE);
    return clEnqueueWriteBuffer(queue, buffer, CL_TRUE, 0, SIZE, unset, 0, NULL, NULL) ||
           clEnqueueTask(queue, kernel, 0, NULL, NULL) || clFinish(queue);
}

int main(int count, char **words) {
    cl_platform_id platform;
    clGetPlatformIDs(1, &platform, NULL);
    clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL);
    context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    if (count != 2 || !context)
        return 2;
    return strcmp(words[1], "threads") == 0 ? threads() : strcmp(words[1], "forks") == 0 ? forks() : heap();
}
