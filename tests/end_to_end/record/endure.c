/* endure kills N: forks N workers in turn, kills each at a random moment, and prints how many
 *   calls it had finished.
 * endure threads N: N threads make calls of many kinds at once, and it prints a checksum. */
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

enum { WORDS = 1024, MOST_THREADS = 8 };

#define REQUIRE(ok) ((ok) ? (void)0 : (fprintf(stderr, "line %d: %s\n", __LINE__, #ok), exit(1)))
#define CALL(call) (REQUIRE((call) == CL_SUCCESS), __sync_fetch_and_add(finished, 1))

static const char *source = "kernel void add(global uint *d, uint n) { d[get_global_id(0)] += n; }";
static cl_device_id device;
static cl_context context;
static cl_program program;
static unsigned *finished, told;

typedef struct {
    cl_command_queue queue;
    cl_kernel kernel;
    cl_mem buffer;
    cl_uint number, host[WORDS];
} Worker;

static void open_worker(Worker *w) {
    REQUIRE((w->queue = clCreateCommandQueue(context, device, 0, NULL)));
    REQUIRE((w->kernel = clCreateKernel(program, "add", NULL)));
    REQUIRE((w->buffer = clCreateBuffer(context, 0, sizeof w->host, NULL, NULL)));
}

/* The data goes to the log or to the data file, by its size. */
static void step(Worker *w, unsigned round, cl_event *event) {
    size_t words = round % 2 ? 16 : WORDS;
    w->host[0] = round;
    CALL(clSetKernelArg(w->kernel, 1, sizeof w->number, &w->number));
    CALL(clSetKernelArg(w->kernel, 0, sizeof w->buffer, &w->buffer));
    CALL(clEnqueueWriteBuffer(w->queue, w->buffer, CL_TRUE, 0, 4 * words, w->host, 0, NULL, NULL));
    CALL(clEnqueueNDRangeKernel(w->queue, w->kernel, 1, NULL, &words, NULL, 0, NULL, event));
}

static void *work_forever(void *worker) {
    for (unsigned round = 0;; round++)
        step(worker, round, NULL);
    return NULL;
}

static void kills(unsigned count) {
    static Worker workers[2];
    open_worker(&workers[0]);
    open_worker(&workers[1]);
    for (unsigned number = 0; number < count; number++) {
        *finished = 0;
        workers[0].number = workers[1].number = number;
        pid_t child = fork();
        REQUIRE(child >= 0);
        if (child == 0) {
            pthread_t thread;
            if (number % 2)
                REQUIRE(pthread_create(&thread, NULL, work_forever, &workers[1]) == 0);
            work_forever(&workers[0]);
        }
        /* One in ten may be killed as it starts its files. */
        while (number % 10 && !*(volatile unsigned *)finished && !waitpid(child, NULL, WNOHANG))
            usleep(100);
        usleep(rand() % 3000);
        int status;
        REQUIRE(kill(child, SIGKILL) == 0 && waitpid(child, &status, 0) == child);
        REQUIRE(WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL);
        printf("%u\n", *finished);
        fflush(stdout);
    }
}

static void CL_CALLBACK on_event(cl_event event, cl_int status, void *data) {
    REQUIRE(event && status == CL_COMPLETE && data == &told);
    __sync_fetch_and_add(&told, 1);
}

static void *work_variously(void *worker) {
    Worker *w = worker;
    open_worker(w);
    for (unsigned round = 0; round < 4; round++) {
        size_t size;
        CALL(clGetKernelInfo(w->kernel, CL_KERNEL_FUNCTION_NAME, 0, NULL, &size));
        char *name = malloc(size);
        CALL(clGetKernelInfo(w->kernel, CL_KERNEL_FUNCTION_NAME, size, name, NULL));
        REQUIRE(strcmp(name, "add") == 0);
        free(name);

        cl_event event;
        step(w, round, &event);
        CALL(clSetEventCallback(event, CL_COMPLETE, on_event, &told));
        cl_uint *words = malloc(sizeof w->host);
        CALL(clEnqueueReadBuffer(w->queue, w->buffer, 0, 0, sizeof w->host, words, 1, &event, NULL));
        CALL(clFinish(w->queue));
        CALL(clReleaseEvent(event));
        cl_uint *mapped = clEnqueueMapBuffer(w->queue, w->buffer, CL_TRUE, CL_MAP_READ, 0,
                                             sizeof w->host, 0, NULL, NULL, NULL);
        REQUIRE(mapped && memcmp(mapped, words, sizeof w->host) == 0);
        CALL(clEnqueueUnmapMemObject(w->queue, w->buffer, mapped, 0, NULL, NULL));
        w->host[1] += words[0];
        free(words);
    }
    CALL(clFinish(w->queue));
    CALL(clReleaseMemObject(w->buffer));
    CALL(clReleaseKernel(w->kernel));
    CALL(clReleaseCommandQueue(w->queue));
    return NULL;
}

static void threads(unsigned count) {
    static Worker workers[MOST_THREADS];
    pthread_t ids[MOST_THREADS];
    cl_uint sum = 0;
    REQUIRE(count <= MOST_THREADS);
    for (unsigned at = 0; at < count; at++) {
        workers[at].number = at;
        REQUIRE(pthread_create(&ids[at], NULL, work_variously, &workers[at]) == 0);
    }
    for (unsigned at = 0; at < count; at++) {
        REQUIRE(pthread_join(ids[at], NULL) == 0);
        sum += workers[at].host[1];
    }
    while (*(volatile unsigned *)&told < 4 * count)
        usleep(1000);
    printf("%u calls, checksum %u\n", *finished, sum);
}

int main(int argc, char **argv) {
    cl_platform_id platform;
    REQUIRE(argc == 3);
    finished = mmap(NULL, 4, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    CALL(clGetPlatformIDs(1, &platform, NULL));
    CALL(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL));
    REQUIRE((context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL)));
    REQUIRE((program = clCreateProgramWithSource(context, 1, &source, NULL, NULL)));
    CALL(clBuildProgram(program, 1, &device, "", NULL, NULL));
    (strcmp(argv[1], "kills") == 0 ? kills : threads)(atoi(argv[2]));
    return clReleaseProgram(program) || clReleaseContext(context);
}
