/* Applications in which a failure lies behind much that has nothing to do with it. */
#include "../../programs/common.h"

static const char SOURCE[] =
    "uint mix(uint word) { return word * 1664525u + 1; }\n"
    "/* Shares a word with the work-group. */\n"
    "kernel void share(global uint *words, local uint *group) {\n"
    "    group[get_local_id(0)] = words[get_global_id(0)];\n"
    "    barrier(CLK_LOCAL_MEM_FENCE);\n"
    "    words[get_global_id(0)] = group[0];\n"
    "}\n"
    "kernel void secret(global uint *words) {\n"
    "    words[get_global_id(0)] = mix(words[get_global_id(0)]);\n"
    "}\n"
    "kernel void scale(global const uint *in, global float *out, float factor) {\n"
    "    out[get_global_id(0)] = (in[get_global_id(0)] & 1023) * factor;\n"
    "}\n"
    "kernel void twice(global float *values) {\n"
    "    values[get_global_id(0)] *= 2;\n"
    "}\n";

/* Ten calls a round. */
static void other_work(int rounds) {
    for (int round = 0; round < rounds; round++) {
        cl_uint want[N], got[N];
        cl_event done;
        cl_mem buffer = seeded_buffer(want, (cl_uint)round);
        advance_on(queue, buffer, (cl_uint)round, NULL, &done);
        CHECK(clFlush(queue));
        wait_and_release(done);
        CHECK(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, BYTES, got, 0, NULL, NULL));
        EXPECT_INFO(size_t, BYTES, clGetMemObjectInfo, buffer, CL_MEM_SIZE);
        CHECK(clReleaseMemObject(buffer));
    }
}

/* pocl 3.1 aborts on the oversized local argument, whose buffer earlier launches computed. */
static void local_abort(void) {
    cl_uint words[N];
    cl_ulong limit;
    cl_program program = build(SOURCE, NULL);
    cl_kernel share = create_kernel(program, "share"), secret = create_kernel(program, "secret");
    cl_mem buffer = seeded_buffer(words, 0);
    SET_ARG(secret, 0, buffer);
    for (int step = 0; step < 10; step++) {
        other_work(50);
        launch(queue, secret, NULL, NULL);
    }
    CHECK(clGetDeviceInfo(device, CL_DEVICE_LOCAL_MEM_SIZE, sizeof limit, &limit, NULL));
    SET_ARG(share, 0, buffer);
    CHECK(clSetKernelArg(share, 1, 4 * (size_t)limit, NULL));
    launch(queue, share, NULL, NULL);
    CHECK(clFinish(queue));
}

/* Three kernels in a row, of which only the last result is read. */
static void pipeline(void) {
    cl_uint words[N];
    float values[N], factor = 0.5f * (float)seed;
    other_work(3);
    cl_program program = build(SOURCE, NULL);
    cl_kernel secret = create_kernel(program, "secret"), scale = create_kernel(program, "scale");
    cl_kernel twice = create_kernel(program, "twice");
    cl_mem in = seeded_buffer(words, 0), out = create_buffer(0, sizeof values, NULL);
    SET_ARG(secret, 0, in);
    SET_ARG(scale, 0, in);
    SET_ARG(scale, 1, out);
    SET_ARG(scale, 2, factor);
    SET_ARG(twice, 0, out);
    launch(queue, secret, NULL, NULL);
    launch(queue, scale, NULL, NULL);
    launch(queue, twice, NULL, NULL);
    CHECK(clEnqueueReadBuffer(queue, out, CL_TRUE, 0, sizeof values, values, 0, NULL, NULL));
    print_checksum("pipeline", values, sizeof values);
}

static void many_kernels(void) {
    const char *names[] = {"share", "secret", "scale", "twice"};
    other_work(3);
    cl_program program = build(SOURCE, NULL);
    for (int made = 0; made < 24; made++)
        create_kernel(program, names[made % 4]);
}

/* A launch writes half of a buffer, and all of it is read. The rest holds what the heap held. */
static void half_written(void) {
    cl_uint words[2 * N];
    float factor = 1;
    fill_padding(words, 2 * N);
    CHECK(clReleaseMemObject(create_buffer(CL_MEM_COPY_HOST_PTR, sizeof words, words)));
    cl_mem in = seeded_buffer(words, 0), out = create_buffer(0, sizeof words, NULL);
    cl_kernel scale = build_kernel(SOURCE, NULL, "scale");
    SET_ARG(scale, 0, in);
    SET_ARG(scale, 1, out);
    SET_ARG(scale, 2, factor);
    launch(queue, scale, NULL, NULL);
    CHECK(clEnqueueReadBuffer(queue, out, CL_TRUE, 0, sizeof words, words, 0, NULL, NULL));
}

static void *open_gate(void *gate) {
    usleep(50000);
    CHECK(clSetUserEventStatus(gate, CL_COMPLETE));
    return NULL;
}

/* A blocking read that only another thread can end. */
static void blocked(void) {
    cl_uint want[N];
    pthread_t thread;
    cl_event gate = create_user_event();
    cl_mem buffer = seeded_buffer(want, 0);
    advance_on(queue, buffer, 1, gate, NULL);
    advance_on_host(want, N, 1);
    EXPECT(pthread_create(&thread, NULL, open_gate, gate) == 0);
    verify_and_release("blocked", buffer, want);
    EXPECT(pthread_join(thread, NULL) == 0);
}

/* A build fails, and its source, options and log hold what C and Markdown would act on. */
static void awkward_text(void) {
    build("// */ \" ?\?/ \xff\x01 %s\\\r\n\n#error ``` <b>*/ \x1b[2J\nkernel void k() {}", "-DQ=*/");
}

static const struct scenario SCENARIOS[] = {
    {"local-abort", local_abort},   {"pipeline", pipeline}, {"many-kernels", many_kernels},
    {"half-written", half_written}, {"blocked", blocked},   {"awkward-text", awkward_text},
};

int main(int argc, char **argv) {
    return run_or_list(argc, argv, SCENARIOS, COUNT(SCENARIOS));
}
