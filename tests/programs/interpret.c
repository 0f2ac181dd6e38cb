/* Runs the commands that its arguments spell, and prints what each read gave. The property test of
 * replay makes them: each is an operation and six numbers, and any such list is a valid program. */
#include "common.h"

#include "command_buffer.h"

enum { QUEUES = 3, OBJECTS = 8, ALLOCATIONS = 3, UNIT = 32, ITEMS = 64, MOST = 128 };

static const char SOURCE[] =
    "kernel void blend(global uint *a, global const uint *b, uint key) {\n"
    "    size_t i = get_global_id(0);\n"
    "    a[i] = a[i] * 1664525u + key + STEP;\n"
    "    a[i] += 3 * b[i];\n"
    "}\n"
    "kernel void aliased(global uint *a, global uint *b, global const uint *c, global uint *d) {\n"
    "    for (uint i = 0; i < 128; i++)\n"
    "        a[i] += 1, b[i] *= 3, d[i] += c[i];\n"
    "}\n";

struct step {
    char operation[16];
    unsigned queue, target, source, offset, value, unordered;
    cl_uint host[2 * UNIT];
    cl_event done;
};

static struct step steps[MOST];
static cl_command_queue queues[QUEUES];
static cl_kernel kernels[3];
static cl_mem objects[OBJECTS];
static const unsigned ALLOCATION_OF[OBJECTS] = {0, 1, 2, 0, 0, 1, 2, 2};
static cl_uint lent[N] __attribute__((aligned(4096)));
/* The last command on each allocation. Waiting for it keeps the program free of races. */
static cl_event last[ALLOCATIONS];
static struct step *last_read;
static cl_event gates[MOST], next_gate;
static unsigned gate_count, printed;

static void set_up(void) {
    cl_uint words[N];
    open_device();
    for (unsigned i = 0; i < QUEUES; i++)
        queues[i] = create_queue(i == 2 ? CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE : 0);
    kernels[0] = build_kernel(SOURCE, "-DSTEP=1", "blend");
    kernels[1] = build_kernel(SOURCE, "-DSTEP=2", "blend");
    cl_program program;
    CHECK(clGetKernelInfo(kernels[0], CL_KERNEL_PROGRAM, sizeof program, &program, NULL));
    kernels[2] = create_kernel(program, "aliased");
    /* Equal contents, so that only their overlap tells blend(A, A) from blend(A, B). */
    objects[0] = seeded_buffer(words, 0);
    objects[1] = seeded_buffer(words, 0);
    generate(lent, N, 0);
    objects[2] = create_buffer(CL_MEM_USE_HOST_PTR, BYTES, lent);
    for (unsigned i = ALLOCATIONS; i < OBJECTS; i++) {
        cl_int status;
        cl_buffer_region region = {i == 3 || i == 6 ? 0 : (i == 7 ? 4 * UNIT : ITEMS) * WORD,
                                   4 * UNIT * WORD};
        objects[i] = clCreateSubBuffer(objects[ALLOCATION_OF[i]], 0, CL_BUFFER_CREATE_TYPE_REGION,
                                       &region, &status);
        CHECK(status);
    }
}

static void open_gates(void) {
    while (gate_count)
        CHECK(clSetUserEventStatus(gates[--gate_count], CL_COMPLETE));
    next_gate = NULL;
}

/* Prints nothing unless every command so far has succeeded. */
static void synchronise(unsigned count) {
    open_gates();
    for (unsigned i = printed; i < count; i++)
        if (steps[i].done)
            CHECK(clWaitForEvents(1, &steps[i].done));
    for (; printed < count; printed++)
        if (!strcmp(steps[printed].operation, "read") || !strcmp(steps[printed].operation, "map"))
            print_checksum(steps[printed].operation, steps[printed].host, sizeof steps->host);
}

static void map(struct step *step, cl_command_queue on, cl_mem target, size_t offset, cl_uint count,
                const cl_event *after) {
    cl_int status;
    cl_map_flags flags = CL_MAP_READ | (step->value % 3 ? CL_MAP_WRITE : 0);
    open_gates();
    cl_uint *words = clEnqueueMapBuffer(on, target, CL_TRUE, flags, offset, sizeof step->host,
                                        count, after, NULL, &status);
    CHECK(status);
    memcpy(step->host, words, sizeof step->host);
    if (step->value % 3 == 2)
        words[step->source] = step->value;
    CHECK(clEnqueueUnmapMemObject(on, target, words, 0, NULL, &step->done));
}

/* A command on four objects, any of which may be parts of one allocation. */
static void enqueue_aliased(struct step *step) {
    unsigned numbers[] = {step->target, step->source, step->source + step->offset,
                          step->target + step->value};
    cl_mem used[4];
    for (unsigned i = 0; i < 4; i++)
        used[i] = objects[numbers[i] % OBJECTS];
    if (!strcmp(step->operation, "aliased")) {
        for (unsigned i = 0; i < 4; i++)
            SET_ARG(kernels[2], i, used[i]);
        CHECK(clEnqueueTask(queues[0], kernels[2], 0, NULL, NULL));
        return;
    }
    /* Two fills and a copy, in a command buffer. The copy goes to another allocation. */
    sync_point points[2];
    cl_uint values[] = {1, 2};
    size_t half = 2 * UNIT * WORD;
    command_buffer commands = create_command_buffer();
    for (unsigned i = 0; i < 2; i++)
        CHECK(clCommandFillBufferKHR(commands, NULL, used[i], &values[i], WORD, i * half, half, i,
                                     i ? points : NULL, &points[i], NULL));
    if (ALLOCATION_OF[numbers[2] % OBJECTS] != ALLOCATION_OF[numbers[3] % OBJECTS])
        CHECK(clCommandCopyBufferKHR(commands, NULL, used[2], used[3], 0, 0, 2 * half, 2, points,
                                     NULL, NULL));
    CHECK(clFinalizeCommandBufferKHR(commands));
    CHECK(clEnqueueCommandBufferKHR(0, NULL, commands, 0, NULL, NULL));
}

/* The host adds to one half of the memory that it has lent, while a kernel works on the other. */
static void double_buffer(struct step *step) {
    cl_int status;
    cl_mem mapped = objects[6 + step->target % 2], busy = objects[7 - step->target % 2];
    size_t items = ITEMS;
    cl_uint *words = clEnqueueMapBuffer(queues[0], mapped, CL_TRUE, CL_MAP_READ | CL_MAP_WRITE, 0,
                                        4 * UNIT * WORD, 0, NULL, NULL, &status);
    CHECK(status);
    SET_ARG(kernels[0], 0, busy);
    SET_ARG(kernels[0], 1, objects[step->source % 2]);
    SET_ARG(kernels[0], 2, step->offset);
    for (unsigned i = 0; i <= step->queue; i++) {
        CHECK(clEnqueueNDRangeKernel(queues[0], kernels[0], 1, NULL, &items, &items, 0, NULL, NULL));
        words[UNIT] += step->value;
        if (i == 1)
            CHECK(clFinish(queues[0]));
    }
    CHECK(clEnqueueUnmapMemObject(queues[0], mapped, words, 0, NULL, NULL));
}

static void enqueue(struct step *step) {
    const char *operation = step->operation;
    unsigned target_number = step->target % OBJECTS, source_number = step->source % OBJECTS;
    cl_mem target = objects[target_number], source = objects[source_number];
    cl_command_queue on = queues[step->queue % QUEUES];
    size_t offset = step->offset % 3 * UNIT * WORD, size = sizeof step->host, items = ITEMS;
    int has_source = !strcmp(operation, "copy") || !strcmp(operation, "launch");
    int passes_on = !strcmp(operation, "pass") && last_read;

    cl_event *of_target = &last[ALLOCATION_OF[target_number]];
    cl_event *of_source = has_source ? &last[ALLOCATION_OF[source_number]] : of_target;
    cl_event wanted[] = {step->unordered ? NULL : *of_target, step->unordered ? NULL : *of_source,
                         next_gate, passes_on ? last_read->done : NULL};
    cl_event list[COUNT(wanted)];
    cl_uint count = 0;
    for (size_t i = 0; i < COUNT(wanted); i++)
        if (wanted[i] && (i != 1 || wanted[1] != wanted[0]))
            list[count++] = wanted[i];
    const cl_event *after = count ? list : NULL;
    next_gate = NULL;

    if (!strcmp(operation, "read")) {
        CHECK(clEnqueueReadBuffer(on, target, CL_FALSE, offset, size, step->host, count, after,
                                  &step->done));
        last_read = step;
    } else if (!strcmp(operation, "map")) {
        map(step, on, target, offset, count, after);
    } else if (!strcmp(operation, "fill")) {
        CHECK(clEnqueueFillBuffer(on, target, &step->value, WORD, offset, size, count, after,
                                  &step->done));
    } else if (!strcmp(operation, "copy")) {
        /* Between two allocations, since drivers differ on a copy that overlaps. */
        if (of_source == of_target)
            return;
        CHECK(clEnqueueCopyBuffer(on, source, target, step->value % 3 * UNIT * WORD, offset, size,
                                  count, after, &step->done));
    } else if (!strcmp(operation, "launch")) {
        cl_kernel kernel = kernels[step->offset % 2];
        SET_ARG(kernel, 0, target);
        SET_ARG(kernel, 1, source);
        SET_ARG(kernel, 2, step->value);
        CHECK(
            clEnqueueNDRangeKernel(on, kernel, 1, NULL, &items, &items, count, after, &step->done));
    } else {
        /* `pass` writes what the last read gives, which may not have arrived yet. */
        generate(step->host, COUNT(step->host), step->value);
        CHECK(clEnqueueWriteBuffer(on, target, CL_FALSE, offset, size,
                                   passes_on ? last_read->host : step->host, count, after,
                                   &step->done));
    }
    *of_target = *of_source = step->done;
    CHECK(clFlush(on));
}

int main(int argc, char **argv) {
    unsigned count = (unsigned)argc - 1;
    EXPECT(count <= MOST);
    set_up();
    for (unsigned i = 0; i < count; i++) {
        struct step *step = &steps[i];
        EXPECT(sscanf(argv[i + 1], "%15s %u %u %u %u %u %u", step->operation, &step->queue,
                      &step->target, &step->source, &step->offset, &step->value,
                      &step->unordered) == 7);
        if (!strcmp(step->operation, "gate"))
            next_gate = gates[gate_count++] = create_user_event();
        else if (!strcmp(step->operation, "wait"))
            synchronise(i);
        else if (!strcmp(step->operation, "aliased") || !strcmp(step->operation, "batch") ||
                 !strcmp(step->operation, "overlap")) {
            /* These run alone. */
            synchronise(i);
            for (unsigned each = 0; each < QUEUES; each++)
                CHECK(clFinish(queues[each]));
            (strcmp(step->operation, "overlap") ? enqueue_aliased : double_buffer)(step);
            CHECK(clFinish(queues[0]));
            CHECK(clFinish(queue));
        } else
            enqueue(step);
    }
    synchronise(count);
    return 0;
}
