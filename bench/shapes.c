/* `shapes NAME COUNT` repeats one pattern of calls COUNT times. Each pattern piles up something that a
 * model of OpenCL has to search: reads in flight, user events, written ranges, races, queues or mappings. */
#include "../tests/programs/common.h"

/* What the emulated pocl asks of a sub-buffer's origin. */
#define ALIGNMENT 128

static size_t count;
static cl_kernel kernel;
static cl_mem input;
static cl_uint *words;

static cl_mem new_buffer(void) {
    return create_buffer(CL_MEM_READ_WRITE, WORD, NULL);
}

static void *aligned_zeros(void) {
    void *memory;
    EXPECT(!posix_memalign(&memory, ALIGNMENT, ALIGNMENT));
    return memset(memory, 0, ALIGNMENT);
}

static void launch_on(cl_command_queue on, cl_mem output, const cl_event *after) {
    SET_ARG(kernel, 1, output);
    CHECK(clEnqueueTask(on, kernel, after != NULL, after, NULL));
}

static cl_event event_of_launch(cl_mem output, const cl_event *after) {
    cl_event done;
    SET_ARG(kernel, 1, output);
    CHECK(clEnqueueTask(queue, kernel, after != NULL, after, &done));
    return done;
}

static void read_word(cl_mem from, size_t index, cl_uint *to) {
    CHECK(clEnqueueReadBuffer(queue, from, CL_FALSE, index * WORD, WORD, to, 0, NULL, NULL));
}

static void one_variable(void) {
    cl_mem output = new_buffer();
    for (size_t i = 0; i < count; i++) {
        launch_on(queue, output, NULL);
        read_word(output, 0, words);
    }
}

static void reads(void) {
    for (size_t i = 0; i < count; i++)
        read_word(input, i, words + i);
}

static void user_events(void) {
    cl_event *gates = calloc(count, sizeof *gates);
    cl_mem output = new_buffer();
    for (size_t i = 0; i < count; i++) {
        gates[i] = create_user_event();
        launch_on(queue, output, gates + i);
    }
    for (size_t i = 0; i < count; i++)
        CHECK(clSetUserEventStatus(gates[i], CL_COMPLETE));
    free(gates);
}

static void ranges(void) {
    cl_mem output = new_buffer();
    for (size_t i = 0; i < count; i++) {
        CHECK(clEnqueueWriteBuffer(queue, input, CL_TRUE, i * WORD, WORD, words, 0, NULL, NULL));
        launch_on(queue, output, NULL);
    }
}

static void out_of_order(void) {
    queue = create_queue(CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
    for (size_t i = 0; i < count; i++)
        launch_on(queue, new_buffer(), NULL);
}

/* Nothing orders these launches, which all write one buffer. */
static void races(void) {
    cl_mem output = new_buffer();
    queue = create_queue(CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
    for (size_t i = 0; i < count; i++)
        launch_on(queue, output, NULL);
}

static void racing_queues(void) {
    cl_command_queue other = create_queue(0);
    cl_mem output = new_buffer();
    for (size_t i = 0; i < count; i++)
        launch_on(i % 2 ? queue : other, output, NULL);
    CHECK(clFinish(other));
}

static void barriers(void) {
    cl_mem output = new_buffer();
    queue = create_queue(CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
    for (size_t i = 0; i < count; i++) {
        launch_on(queue, output, NULL);
        CHECK(clEnqueueBarrierWithWaitList(queue, 0, NULL, NULL));
    }
}

static void queues(void) {
    cl_command_queue *all = calloc(count, sizeof *all);
    for (size_t i = 0; i < count; i++)
        launch_on(all[i] = create_queue(0), new_buffer(), NULL);
    for (size_t i = 0; i < count; i++)
        CHECK(clFinish(all[i]));
    free(all);
}

static void mappings(void) {
    struct { cl_mem buffer; void *pointer; } *all = calloc(count, sizeof *all);
    cl_int status;
    for (size_t i = 0; i < count; i++) {
        all[i].buffer = new_buffer();
        all[i].pointer = clEnqueueMapBuffer(queue, all[i].buffer, CL_TRUE, CL_MAP_WRITE, 0, WORD, 0,
                                            NULL, NULL, &status);
        CHECK(status);
        memcpy(all[i].pointer, &i, WORD);
    }
    for (size_t i = 0; i < count; i++)
        CHECK(clEnqueueUnmapMemObject(queue, all[i].buffer, all[i].pointer, 0, NULL, NULL));
    free(all);
}

static void tiles(void) {
    void **all = calloc(count, sizeof *all);
    cl_int status;
    for (size_t i = 0; i < count; i++) {
        all[i] = clEnqueueMapBuffer(queue, input, CL_TRUE, CL_MAP_WRITE, i * WORD, WORD, 0, NULL,
                                    NULL, &status);
        CHECK(status);
        memcpy(all[i], &i, WORD);
    }
    for (size_t i = 0; i < count; i++)
        CHECK(clEnqueueUnmapMemObject(queue, input, all[i], 0, NULL, NULL));
    free(all);
}

static void sub_buffers(void) {
    cl_mem whole = create_buffer(CL_MEM_READ_WRITE, count * ALIGNMENT, NULL);
    cl_int status;
    for (size_t i = 0; i < count; i++) {
        cl_buffer_region region = {i * ALIGNMENT, WORD};
        cl_mem part = clCreateSubBuffer(whole, 0, CL_BUFFER_CREATE_TYPE_REGION, &region, &status);
        CHECK(status);
        launch_on(queue, part, NULL);
    }
}

static void svm(void) {
    for (size_t i = 0; i < count; i++) {
        void *output = clSVMAlloc(context, CL_MEM_READ_WRITE, WORD, 0);
        CHECK(clSetKernelArgSVMPointer(kernel, 1, output));
        CHECK(clEnqueueTask(queue, kernel, 0, NULL, NULL));
    }
}

static void host_pointers(void) {
    for (size_t i = 0; i < count; i++)
        launch_on(queue, create_buffer(CL_MEM_USE_HOST_PTR, WORD, aligned_zeros()), NULL);
}

static void CL_CALLBACK post(cl_event event, cl_int status, void *called) {
    (void)event, (void)status;
    sem_post(called);
}

static void callbacks(void) {
    static sem_t called;
    sem_init(&called, 0, 0);
    for (size_t i = 0; i < count; i++)
        CHECK(clSetEventCallback(event_of_launch(new_buffer(), NULL), CL_COMPLETE, post, &called));
    CHECK(clFinish(queue));
    for (size_t i = 0; i < count; i++)
        await(&called);
}

static void event_chain(void) {
    cl_mem output = new_buffer();
    queue = create_queue(CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
    cl_event last = event_of_launch(output, NULL);
    for (size_t i = 0; i < count; i++)
        last = event_of_launch(output, &last);
}

/* Two markers each wait for a quarter of the launches, and the other half waits for both. */
static void wait_list(void) {
    cl_event *all = calloc(count, sizeof *all), joined[2];
    queue = create_queue(CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
    for (size_t i = 0; i < count / 2; i++)
        all[i] = event_of_launch(new_buffer(), NULL);
    for (size_t i = 0; i < 2; i++)
        CHECK(clEnqueueMarkerWithWaitList(queue, count / 4, all + i * (count / 4), joined + i));
    for (size_t i = count / 2; i < count; i++) {
        cl_mem output = new_buffer();
        SET_ARG(kernel, 1, output);
        CHECK(clEnqueueTask(queue, kernel, 2, joined, all + i));
    }
    CHECK(clWaitForEvents(count, all));
    free(all);
}

/* Each launch waits for the one before it, and for a write of its own. A marker branches off each. */
static void uploads(void) {
    cl_mem output = new_buffer();
    queue = create_queue(CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
    cl_event last[2] = {event_of_launch(output, NULL)};
    for (size_t i = 0; i < count; i++) {
        cl_mem own = new_buffer();
        CHECK(clEnqueueWriteBuffer(queue, own, CL_FALSE, 0, WORD, words, 0, NULL, last + 1));
        CHECK(clEnqueueMarkerWithWaitList(queue, 1, last, NULL));
        SET_ARG(kernel, 0, own);
        CHECK(clEnqueueTask(queue, kernel, 2, (cl_event[]){last[0], last[1]}, last));
    }
}

/* Each step of a tile waits for the last step of that tile and of its neighbours, and for a write. */
static void stencil(void) {
    enum { TILES = 8 };
    cl_mem outputs[TILES];
    cl_event last[2][TILES];
    queue = create_queue(CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
    for (size_t tile = 0; tile < TILES; tile++)
        last[0][tile] = event_of_launch(outputs[tile] = new_buffer(), NULL);
    for (size_t i = 0; i < count; i++) {
        size_t tile = i % TILES, step = i / TILES;
        cl_event *before = last[step % 2];
        cl_event waits[4] = {before[(tile + TILES - 1) % TILES], before[tile], before[(tile + 1) % TILES]};
        cl_mem own = new_buffer();
        CHECK(clEnqueueWriteBuffer(queue, own, CL_FALSE, 0, WORD, words, 0, NULL, waits + 3));
        SET_ARG(kernel, 0, own);
        SET_ARG(kernel, 1, outputs[tile]);
        CHECK(clEnqueueTask(queue, kernel, 4, waits, &last[(step + 1) % 2][tile]));
    }
}

/* The host waits for each launch before it enqueues the next. */
static void frames(void) {
    cl_mem output = new_buffer();
    queue = create_queue(CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
    for (size_t i = 0; i < count; i++)
        CHECK(clWaitForEvents(1, (cl_event[]){event_of_launch(output, NULL)}));
}

/* The host enqueues all the commands out of order, and then waits for them one by one. */
static void wait_for_each(cl_event (*enqueue)(size_t index)) {
    cl_event *all = calloc(count, sizeof *all);
    queue = create_queue(CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
    for (size_t i = 0; i < count; i++)
        all[i] = enqueue(i);
    for (size_t i = 0; i < count; i++)
        CHECK(clWaitForEvents(1, all + i));
    free(all);
}

static cl_event enqueue_read(size_t index) {
    cl_event done;
    CHECK(clEnqueueReadBuffer(queue, input, CL_FALSE, index * WORD, WORD, words + index, 0, NULL, &done));
    return done;
}

static cl_event enqueue_map(size_t index) {
    cl_event done;
    cl_int status;
    clEnqueueMapBuffer(queue, input, CL_FALSE, CL_MAP_READ, index * WORD, WORD, 0, NULL, &done, &status);
    CHECK(status);
    return done;
}

static cl_event enqueue_on_host_pointer(size_t index) {
    (void)index;
    return event_of_launch(create_buffer(CL_MEM_USE_HOST_PTR, WORD, aligned_zeros()), NULL);
}

static void waited_reads(void) {
    wait_for_each(enqueue_read);
}

static void waited_maps(void) {
    wait_for_each(enqueue_map);
}

static void waited_launches(void) {
    wait_for_each(enqueue_on_host_pointer);
}

/* Each launch waits for a launch in another queue, and the host finishes only the later one's. */
static void two_queues(void) {
    cl_command_queue first = create_queue(CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
    cl_command_queue second = create_queue(CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
    cl_mem output = new_buffer();
    queue = first;
    for (size_t i = 0; i < count; i++) {
        launch_on(second, output, (cl_event[]){event_of_launch(output, NULL)});
        CHECK(clFinish(second));
    }
}

/* One marker waits for as many queues as there are launches behind it. */
static void joined_queues(void) {
    cl_event *all = calloc(count, sizeof *all);
    for (size_t i = 0; i < count; i++)
        CHECK(clEnqueueMarkerWithWaitList(create_queue(0), 0, NULL, all + i));
    CHECK(clEnqueueMarkerWithWaitList(queue, count, all, NULL));
    for (size_t i = 0; i < count; i++)
        event_of_launch(new_buffer(), NULL);
    free(all);
}

static void short_queues(void) {
    cl_mem output = new_buffer();
    for (size_t i = 0; i < count; i++) {
        cl_command_queue own = create_queue(0);
        launch_on(own, output, NULL);
        CHECK(clFinish(own));
        CHECK(clReleaseCommandQueue(own));
    }
}

static void kernels(void) {
    cl_mem output = new_buffer();
    cl_int status;
    for (size_t i = 0; i < count; i++) {
        kernel = clCloneKernel(kernel, &status);
        CHECK(status);
        launch_on(queue, output, NULL);
    }
}

/* Each command changes 4 bytes of 10 MiB. */
static void host_pointer(void) {
    cl_mem lent = create_buffer(CL_MEM_USE_HOST_PTR, 10 << 20, calloc(10 << 20, 1));
    for (size_t i = 1; i <= count; i++) {
        CHECK(clEnqueueFillBuffer(queue, lent, &i, WORD, 0, WORD, 0, NULL, NULL));
        CHECK(clFinish(queue));
    }
}

int main(int argc, char **argv) {
    const struct scenario shapes[] = {
        {"one-variable", one_variable}, {"reads", reads},
        {"user-events", user_events},   {"ranges", ranges},
        {"out-of-order", out_of_order}, {"queues", queues},
        {"mappings", mappings},         {"host-pointer", host_pointer},
        {"races", races},               {"racing-queues", racing_queues},
        {"barriers", barriers},         {"tiles", tiles},
        {"sub-buffers", sub_buffers},   {"svm", svm},
        {"callbacks", callbacks},       {"host-pointers", host_pointers},
        {"event-chain", event_chain},   {"wait-list", wait_list},
        {"uploads", uploads},           {"short-queues", short_queues},
        {"kernels", kernels},           {"frames", frames},
        {"waited-reads", waited_reads}, {"waited-launches", waited_launches},
        {"waited-maps", waited_maps},   {"joined-queues", joined_queues},
        {"two-queues", two_queues},     {"stencil", stencil},
    };
    EXPECT(argc == 3);
    count = strtoul(argv[2], NULL, 10);
    words = calloc(count, WORD);
    open_device();
    kernel = build_kernel("kernel void k(global const uint *a, global uint *b) { *b = *a; }", "", "k");
    input = create_buffer(CL_MEM_COPY_HOST_PTR, count * WORD, words);
    SET_ARG(kernel, 0, input);
    for (size_t i = 0; i < COUNT(shapes); i++)
        if (!strcmp(argv[1], shapes[i].name)) {
            shapes[i].run();
            return clFinish(queue) != CL_SUCCESS;
        }
    return 2;
}
