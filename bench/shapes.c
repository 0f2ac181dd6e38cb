/* `shapes NAME COUNT` repeats one pattern of calls COUNT times. Each pattern piles up something that a
 * model of OpenCL has to search: reads in flight, user events, written ranges, races, queues or mappings. */
#include "../tests/programs/common.h"

static size_t count;
static cl_kernel kernel;
static cl_mem input;
static cl_uint *words;

static cl_mem new_buffer(void) {
    return create_buffer(CL_MEM_READ_WRITE, WORD, NULL);
}

static void launch_on(cl_command_queue on, cl_mem output, const cl_event *after) {
    SET_ARG(kernel, 1, output);
    CHECK(clEnqueueTask(on, kernel, after != NULL, after, NULL));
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
        {"barriers", barriers},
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
