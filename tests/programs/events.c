/* Queues, events, callbacks and threads. */
#include "common.h"

static void two_queues(void) {
    cl_uint want[N], got[N] = {0};
    cl_mem buffer = seeded_buffer(want, 0);
    cl_command_queue queues[2] = {queue, create_queue(0)};
    cl_event done[4];
    for (cl_uint i = 0; i < COUNT(done); i++) {
        advance_on(queues[i % 2], buffer, i, i ? done[i - 1] : NULL, &done[i]);
        advance_on_host(want, N, i);
        CHECK(clFlush(queues[i % 2]));
    }
    CHECK(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, BYTES, got, 1, &done[3], NULL));
    verify("result", got, want, BYTES);
    release_events(done, COUNT(done));
    CHECK(clReleaseCommandQueue(queues[1]));
    CHECK(clReleaseMemObject(buffer));
}

/* The launch that is enqueued first runs second. */
static void out_of_order(void) {
    cl_uint want[N];
    cl_mem buffer = seeded_buffer(want, 0);
    cl_command_queue loose = create_queue(CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
    cl_event gate = create_user_event(), early;
    advance_on(loose, buffer, 2, gate, NULL);
    advance_on(loose, buffer, 1, NULL, &early);
    wait_and_release(early);
    CHECK(clSetUserEventStatus(gate, CL_COMPLETE));
    CHECK(clFinish(loose));
    advance_on_host(want, N, 1);
    advance_on_host(want, N, 2);
    verify_and_release("result", buffer, want);
    CHECK(clReleaseEvent(gate));
    CHECK(clReleaseCommandQueue(loose));
}

/* Two chains of write, launch and read, with nothing but `barrier` and `marker` to order them. */
static void fenced_chains(cl_int (*barrier)(cl_command_queue),
                          cl_int (*marker)(cl_command_queue, cl_event *)) {
    cl_command_queue loose = create_queue(CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
    cl_uint want[2][N], got[2][N] = {{0}};
    cl_mem buffers[2];
    for (cl_uint i = 0; i < 2; i++) {
        generate(want[i], N, i);
        buffers[i] = create_buffer(CL_MEM_READ_WRITE, BYTES, NULL);
        CHECK(clEnqueueWriteBuffer(loose, buffers[i], CL_FALSE, 0, BYTES, want[i], 0, NULL, NULL));
    }
    CHECK(barrier(loose));
    for (cl_uint i = 0; i < 2; i++)
        advance_on(loose, buffers[i], i, NULL, NULL);
    CHECK(barrier(loose));
    for (cl_uint i = 0; i < 2; i++)
        CHECK(clEnqueueReadBuffer(loose, buffers[i], CL_FALSE, 0, BYTES, got[i], 0, NULL, NULL));
    cl_event all;
    CHECK(marker(loose, &all));
    wait_and_release(all);
    for (cl_uint i = 0; i < 2; i++) {
        advance_on_host(want[i], N, i);
        verify("chain", got[i], want[i], BYTES);
        CHECK(clReleaseMemObject(buffers[i]));
    }
    CHECK(clReleaseCommandQueue(loose));
}

static cl_int barrier_for_all(cl_command_queue on) {
    return clEnqueueBarrierWithWaitList(on, 0, NULL, NULL);
}

static cl_int marker_for_all(cl_command_queue on, cl_event *done) {
    return clEnqueueMarkerWithWaitList(on, 0, NULL, done);
}

static void barriers(void) {
    fenced_chains(barrier_for_all, marker_for_all);
}

static void barriers_1_1(void) {
    fenced_chains(clEnqueueBarrier, clEnqueueMarker);
}

static void barrier_wait_lists(void) {
    cl_uint want[N], got[N] = {0};
    cl_mem buffer = seeded_buffer(want, 0);
    cl_command_queue loose = create_queue(CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
    cl_event events[3];
    advance_on(queue, buffer, 1, NULL, &events[0]);
    CHECK(clFlush(queue));
    CHECK(clEnqueueBarrierWithWaitList(loose, 1, &events[0], NULL));
    advance_on(loose, buffer, 2, NULL, &events[1]);
    CHECK(clEnqueueMarkerWithWaitList(loose, 2, events, &events[2]));
    CHECK(clEnqueueReadBuffer(loose, buffer, CL_TRUE, 0, BYTES, got, 1, &events[2], NULL));
    advance_on_host(want, N, 1);
    advance_on_host(want, N, 2);
    verify("result", got, want, BYTES);
    release_events(events, COUNT(events));
    CHECK(clReleaseCommandQueue(loose));
    CHECK(clReleaseMemObject(buffer));
}

static void gated_write(void) {
    cl_uint host[N], want[N];
    cl_mem buffer = create_buffer(CL_MEM_READ_WRITE, BYTES, NULL);
    cl_event gate = create_user_event(), written;
    fill_padding(host, N);
    generate(want, N, 0);
    CHECK(clEnqueueWriteBuffer(queue, buffer, CL_FALSE, 0, BYTES, host, 1, &gate, &written));
    advance(buffer, want, 1);
    CHECK(clFlush(queue));
    EXPECT(event_status(written) > CL_RUNNING);
    generate(host, N, 0);
    CHECK(clSetUserEventStatus(gate, CL_COMPLETE));
    verify_and_release("result", buffer, want);
    release_events((cl_event[]){gate, written}, 2);
}

/* The sleep only makes it likely that the main thread blocks first. Either order is valid. */
static void *open_gate_later(void *gate) {
    usleep(50000);
    CHECK(clSetUserEventStatus(gate, CL_COMPLETE));
    return NULL;
}

static void gate_from_thread(void) {
    cl_uint want[N];
    cl_mem buffer = seeded_buffer(want, 0);
    for (cl_uint round = 0; round < 3; round++) {
        cl_event gate = create_user_event(), done;
        advance_on(queue, buffer, round, gate, &done);
        advance_on_host(want, N, round);
        pthread_t thread;
        EXPECT(pthread_create(&thread, NULL, open_gate_later, gate) == 0);
        /* Each round blocks in a different call: the wait, the finish, or the read. */
        if (round == 0)
            CHECK(clWaitForEvents(1, &done));
        if (round == 1)
            CHECK(clFinish(queue));
        verify_buffer("result", buffer, want);
        EXPECT(pthread_join(thread, NULL) == 0);
        release_events((cl_event[]){gate, done}, 2);
    }
    CHECK(clReleaseMemObject(buffer));
}

/* The seeded work comes first, since the spec lets a failed command ruin its context. */
static void gate_error(void) {
    cl_uint want[N], got[N], untouched[N];
    cl_mem buffer = seeded_buffer(want, 0);
    advance(buffer, want, 1);
    verify_buffer("before", buffer, want);
    cl_event gate = create_user_event(), read;
    fill_padding(got, N);
    fill_padding(untouched, N);
    CHECK(clEnqueueReadBuffer(queue, buffer, CL_FALSE, 0, BYTES, got, 1, &gate, &read));
    CHECK(clSetUserEventStatus(gate, -1234));
    cl_int waited = clWaitForEvents(1, &read), status = event_status(read);
    printf("wait %d, gate %d, read %d\n", waited, event_status(gate), status);
    EXPECT(waited == CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST && status < 0);
    EXPECT(memcmp(got, untouched, BYTES) == 0);
    release_events((cl_event[]){gate, read}, 2);
    CHECK(clReleaseMemObject(buffer));
}

static void polling(void) {
    cl_uint want[N], got[N] = {0};
    cl_mem buffer = seeded_buffer(want, 0);
    cl_event read;
    advance(buffer, want, 1);
    CHECK(clEnqueueReadBuffer(queue, buffer, CL_FALSE, 0, BYTES, got, 0, NULL, &read));
    CHECK(clFlush(queue));
    cl_int status;
    while ((status = event_status(read)) > CL_COMPLETE)
        usleep(100);
    CHECK(status);
    verify("polled", got, want, BYTES);
    CHECK(clReleaseEvent(read));
    CHECK(clReleaseMemObject(buffer));
}

/* A read that a callback follows. The main thread leaves it alone until `called` is posted. */
static struct {
    cl_mem buffer;
    cl_event read;
    cl_uint got[N], seen[N];
    sem_t called;
} job;

static void start_job(cl_uint *want, cl_event gate,
                      void(CL_CALLBACK *on_read)(cl_event, cl_int, void *), void *data) {
    sem_init(&job.called, 0, 0);
    job.buffer = seeded_buffer(want, 0);
    advance_on(queue, job.buffer, 1, gate, NULL);
    advance_on_host(want, N, 1);
    CHECK(clEnqueueReadBuffer(queue, job.buffer, CL_FALSE, 0, BYTES, job.got, 0, NULL, &job.read));
    CHECK(clSetEventCallback(job.read, CL_COMPLETE, on_read, data));
    CHECK(clFlush(queue));
}

static void end_job(const cl_uint *want) {
    await(&job.called);
    verify("seen by the callback", job.seen, want, BYTES);
    CHECK(clReleaseEvent(job.read));
    CHECK(clReleaseMemObject(job.buffer));
}

static void CL_CALLBACK look(cl_event event, cl_int status, void *unused) {
    (void)unused;
    EXPECT(event == job.read && status == CL_COMPLETE);
    memcpy(job.seen, job.got, BYTES);
    sem_post(&job.called);
}

static void callback(void) {
    cl_uint want[N];
    start_job(want, NULL, look, NULL);
    end_job(want);
}

static void callback_after_completion(void) {
    cl_uint want[N];
    start_job(want, NULL, look, NULL);
    await(&job.called);
    CHECK(clWaitForEvents(1, &job.read));
    memset(job.seen, 0, BYTES);
    CHECK(clSetEventCallback(job.read, CL_COMPLETE, look, NULL));
    end_job(want);
}

/* Only calls that do not block are allowed in a callback. */
static void CL_CALLBACK enqueue_more(cl_event event, cl_int status, void *other_queue) {
    CHECK(status);
    EXPECT_INFO(cl_command_type, CL_COMMAND_READ_BUFFER, clGetEventInfo, event,
                CL_EVENT_COMMAND_TYPE);
    CHECK(clRetainMemObject(job.buffer));
    advance_on(other_queue, job.buffer, job.got[0], NULL, NULL);
    CHECK(
        clEnqueueReadBuffer(other_queue, job.buffer, CL_FALSE, 0, BYTES, job.seen, 0, NULL, NULL));
    CHECK(clReleaseMemObject(job.buffer));
    sem_post(&job.called);
}

static void callback_calls_opencl(void) {
    cl_uint want[N];
    cl_command_queue other = create_queue(0);
    start_job(want, NULL, enqueue_more, other);
    await(&job.called);
    CHECK(clFinish(other));
    advance_on_host(want, N, want[0]);
    verify("enqueued by the callback", job.seen, want, BYTES);
    CHECK(clReleaseEvent(job.read));
    CHECK(clReleaseMemObject(job.buffer));
    CHECK(clReleaseCommandQueue(other));
}

static void CL_CALLBACK look_under_lock(cl_event event, cl_int status, void *mutex) {
    EXPECT(pthread_mutex_lock(mutex) == 0);
    look(event, status, NULL);
    EXPECT(pthread_mutex_unlock(mutex) == 0);
}

/* Deadlocks if clSetUserEventStatus runs the callbacks of the commands it frees, or waits for them.
 */
static void callback_takes_mutex(void) {
    static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    cl_uint want[N];
    cl_event gate = create_user_event();
    start_job(want, gate, look_under_lock, &mutex);
    EXPECT(pthread_mutex_lock(&mutex) == 0);
    CHECK(clSetUserEventStatus(gate, CL_COMPLETE));
    EXPECT(pthread_mutex_unlock(&mutex) == 0);
    end_job(want);
    CHECK(clReleaseEvent(gate));
}

static void profiling(void) {
    const cl_profiling_info stages[] = {CL_PROFILING_COMMAND_QUEUED, CL_PROFILING_COMMAND_SUBMIT,
                                        CL_PROFILING_COMMAND_START, CL_PROFILING_COMMAND_END};
    cl_uint want[N];
    cl_mem buffer = seeded_buffer(want, 0);
    cl_command_queue timed = create_queue(CL_QUEUE_PROFILING_ENABLE);
    cl_event done[2];
    cl_ulong times[2][4];
    for (cl_uint i = 0; i < 2; i++) {
        advance_on(timed, buffer, i, NULL, &done[i]);
        advance_on_host(want, N, i);
    }
    CHECK(clFinish(timed));
    for (size_t i = 0; i < 2; i++) {
        for (size_t j = 0; j < COUNT(stages); j++) {
            CHECK(
                clGetEventProfilingInfo(done[i], stages[j], sizeof(cl_ulong), &times[i][j], NULL));
            EXPECT(j == 0 || times[i][j - 1] <= times[i][j]);
        }
    }
    EXPECT(times[0][3] <= times[1][2]);
    puts("times are in order");
    verify_and_release("result", buffer, want);
    release_events(done, COUNT(done));
    CHECK(clReleaseCommandQueue(timed));
}

struct worker {
    pthread_t thread;
    cl_uint stream, want[N], got[N];
};

static void *work(void *argument) {
    struct worker *self = argument;
    cl_command_queue own = create_queue(0);
    cl_mem buffer = seeded_buffer(self->want, self->stream);
    cl_kernel kernel = common_kernel("advance");
    SET_ARG(kernel, 0, buffer);
    for (cl_uint key = 0; key < 25; key++) {
        SET_ARG(kernel, 1, key);
        launch(own, kernel, NULL, NULL);
        advance_on_host(self->want, N, key);
        CHECK(clEnqueueReadBuffer(own, buffer, CL_TRUE, 0, BYTES, self->got, 0, NULL, NULL));
        EXPECT(memcmp(self->got, self->want, BYTES) == 0);
    }
    CHECK(clReleaseKernel(kernel));
    CHECK(clReleaseMemObject(buffer));
    CHECK(clReleaseCommandQueue(own));
    return NULL;
}

static void threads(void) {
    struct worker workers[4];
    /* Builds the program before the threads can race to. */
    round_trip();
    for (cl_uint i = 0; i < COUNT(workers); i++) {
        workers[i].stream = i;
        EXPECT(pthread_create(&workers[i].thread, NULL, work, &workers[i]) == 0);
    }
    for (cl_uint i = 0; i < COUNT(workers); i++) {
        EXPECT(pthread_join(workers[i].thread, NULL) == 0);
        verify("worker", workers[i].got, workers[i].want, BYTES);
    }
}

static void work_at_exit(void) {
    round_trip();
    close_device();
}

/* Thread-local destructors have run by the time that the handler does. */
static void at_exit(void) {
    /* Compiles the kernel while the driver's compiler is certain to be alive. */
    round_trip();
    seed++;
    EXPECT(atexit(work_at_exit) == 0);
    exit(0);
}

/* Only fresh objects are counted: drivers hold references of their own to ones in use. */
#define EXPECT_COUNTED(object, retain, release, query, name) \
    do {                                                     \
        EXPECT_INFO(cl_uint, 1, query, object, name);        \
        CHECK(retain(object));                               \
        EXPECT_INFO(cl_uint, 2, query, object, name);        \
        CHECK(release(object));                              \
        EXPECT_INFO(cl_uint, 1, query, object, name);        \
        CHECK(release(object));                              \
    } while (0)

static void reference_counts(void) {
    cl_context other = create_context(device);
    EXPECT_COUNTED(other, clRetainContext, clReleaseContext, clGetContextInfo,
                   CL_CONTEXT_REFERENCE_COUNT);
    cl_command_queue idle = create_queue(0);
    EXPECT_COUNTED(idle, clRetainCommandQueue, clReleaseCommandQueue, clGetCommandQueueInfo,
                   CL_QUEUE_REFERENCE_COUNT);
    cl_mem buffer = create_buffer(CL_MEM_READ_WRITE, BYTES, NULL);
    EXPECT_COUNTED(buffer, clRetainMemObject, clReleaseMemObject, clGetMemObjectInfo,
                   CL_MEM_REFERENCE_COUNT);
    cl_program program = create_program(COMMON_SOURCE);
    EXPECT_COUNTED(program, clRetainProgram, clReleaseProgram, clGetProgramInfo,
                   CL_PROGRAM_REFERENCE_COUNT);
    cl_kernel kernel = common_kernel("advance");
    EXPECT_COUNTED(kernel, clRetainKernel, clReleaseKernel, clGetKernelInfo,
                   CL_KERNEL_REFERENCE_COUNT);
    cl_event event = create_user_event();
    CHECK(clSetUserEventStatus(event, CL_COMPLETE));
    EXPECT_COUNTED(event, clRetainEvent, clReleaseEvent, clGetEventInfo, CL_EVENT_REFERENCE_COUNT);
    round_trip();
}

/* Pending commands keep alive what the application has let go of. */
static void released_while_pending(void) {
    cl_uint want[N], got[N] = {0};
    cl_mem buffer = seeded_buffer(want, 0);
    cl_event gate = create_user_event(), launched, read;
    advance_on(queue, buffer, 1, gate, &launched);
    advance_on_host(want, N, 1);
    CHECK(clEnqueueReadBuffer(queue, buffer, CL_FALSE, 0, BYTES, got, 1, &launched, &read));
    release_events((cl_event[]){launched, read}, 2);
    CHECK(clReleaseMemObject(buffer));
    CHECK(clSetUserEventStatus(gate, CL_COMPLETE));
    CHECK(clReleaseEvent(gate));
    CHECK(clFinish(queue));
    verify("result", got, want, BYTES);
}

static const struct scenario SCENARIOS[] = {
    {"two-queues", two_queues},
    {"out-of-order", out_of_order},
    {"barriers", barriers},
    {"barriers-1-1", barriers_1_1},
    {"barrier-wait-lists", barrier_wait_lists},
    {"gated-write", gated_write},
    {"gate-from-thread", gate_from_thread},
    {"gate-error", gate_error},
    {"polling", polling},
    {"callback", callback},
    {"callback-after-completion", callback_after_completion},
    {"callback-calls-opencl", callback_calls_opencl},
    {"callback-takes-mutex", callback_takes_mutex},
    {"profiling", profiling},
    {"threads", threads},
    {"at-exit", at_exit},
    {"reference-counts", reference_counts},
    {"released-while-pending", released_while_pending},
};

int main(int argc, char **argv) {
    return run_or_list(argc, argv, SCENARIOS, COUNT(SCENARIOS));
}
