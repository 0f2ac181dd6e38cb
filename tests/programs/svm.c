/* Shared virtual memory. */
#include "common.h"

static cl_uint *allocate(cl_svm_mem_flags flags, size_t size) {
    cl_uint *words = clSVMAlloc(context, CL_MEM_READ_WRITE | flags, size, 0);
    EXPECT(words);
    return words;
}

static void copy(cl_bool blocks, void *to, const void *from, size_t size) {
    CHECK(clEnqueueSVMMemcpy(queue, blocks, to, from, size, 0, NULL, NULL));
}

static cl_uint *seeded_allocation(cl_uint *want, size_t count) {
    cl_uint *words = allocate(0, count * WORD);
    generate(want, count, 0);
    copy(CL_TRUE, words, want, count * WORD);
    return words;
}

static void advance_svm(cl_uint *words, cl_uint *want, cl_uint key, cl_event *done) {
    cl_kernel kernel = common_kernel("advance");
    CHECK(clSetKernelArgSVMPointer(kernel, 0, words));
    SET_ARG(kernel, 1, key);
    launch(queue, kernel, NULL, done);
    advance_on_host(want, N, key);
    CHECK(clReleaseKernel(kernel));
}

static void verify_and_free(const char *label, cl_uint *words, const cl_uint *want, size_t size) {
    CHECK(clEnqueueSVMMap(queue, CL_TRUE, CL_MAP_READ, words, size, 0, NULL, NULL));
    verify(label, words, want, size);
    CHECK(clEnqueueSVMUnmap(queue, words, 0, NULL, NULL));
    /* clSVMFree does not wait for the commands that use the memory. */
    CHECK(clFinish(queue));
    clSVMFree(context, words);
}

static void coarse_map(void) {
    cl_uint want[N], *words = allocate(0, BYTES);
    generate(want, N, 0);
    CHECK(clEnqueueSVMMap(queue, CL_TRUE, CL_MAP_WRITE, words, BYTES, 0, NULL, NULL));
    memcpy(words, want, BYTES);
    CHECK(clEnqueueSVMUnmap(queue, words, 0, NULL, NULL));
    advance_svm(words, want, 1, NULL);
    cl_event mapped;
    CHECK(clEnqueueSVMMap(queue, CL_FALSE, CL_MAP_READ | CL_MAP_WRITE, words + 32, 64 * WORD, 0,
                          NULL, &mapped));
    wait_and_release(mapped);
    verify("part", words + 32, want + 32, 64 * WORD);
    words[40] = want[40] = seed;
    CHECK(clEnqueueSVMUnmap(queue, words + 32, 0, NULL, NULL));
    advance_svm(words, want, 2, NULL);
    verify_and_free("whole", words, want, BYTES);
}

static void coarse_memcpy(void) {
    cl_uint want[N], got[N] = {0};
    cl_uint *first = seeded_allocation(want, N), *second = allocate(0, BYTES);
    advance_svm(first, want, 1, NULL);
    copy(CL_FALSE, second, first, BYTES);
    advance_svm(second, want, 2, NULL);
    copy(CL_FALSE, got, second, BYTES);
    CHECK(clFinish(queue));
    verify("whole", got, want, BYTES);
    copy(CL_TRUE, got, second + 100, 9 * WORD);
    verify("part", got, want + 100, 9 * WORD);
    clSVMFree(context, first);
    clSVMFree(context, second);
}

static void coarse_fill(void) {
    cl_uint want[N], *words = allocate(0, BYTES), other = ~seed;
    CHECK(clEnqueueSVMMemFill(queue, words, &seed, WORD, BYTES, 0, NULL, NULL));
    fill_words(want, N, seed);
    advance_svm(words, want, 1, NULL);
    CHECK(clEnqueueSVMMemFill(queue, words + 32, &other, WORD, 16 * WORD, 0, NULL, NULL));
    fill_words(want + 32, 16, other);
    verify_and_free("filled", words, want, BYTES);
}

static void interior_pointer(void) {
    cl_uint want[2 * N], *words = seeded_allocation(want, 2 * N);
    advance_svm(words + 64, want + 64, 1, NULL);
    advance_svm(words + N, want + N, 1, NULL);
    verify_and_free("whole", words, want, sizeof want);
}

static sem_t freed;

/* With a callback, freeing the memory is the callback's job. */
static void CL_CALLBACK free_pointers(cl_command_queue on, cl_uint count, void *pointers[],
                                      void *expected) {
    EXPECT(on == queue && count == 1 && pointers[0] == expected);
    clSVMFree(context, pointers[0]);
    sem_post(&freed);
}

static void enqueued_free(void) {
    cl_uint want[N], got[N] = {0}, *words = seeded_allocation(want, N);
    void *with_callback[] = {words}, *without[] = {allocate(0, BYTES), allocate(0, WORD)};
    sem_init(&freed, 0, 0);
    advance_svm(words, want, 1, NULL);
    copy(CL_FALSE, got, words, BYTES);
    CHECK(clEnqueueSVMFree(queue, 1, with_callback, free_pointers, words, 0, NULL, NULL));
    CHECK(clEnqueueSVMFree(queue, 2, without, NULL, NULL, 0, NULL, NULL));
    CHECK(clFinish(queue));
    await(&freed);
    verify("copied before the free", got, want, BYTES);
}

/* No call announces the host's reads and writes. */
static void fine_grained(void) {
    cl_uint want[N], *words = allocate(CL_MEM_SVM_FINE_GRAIN_BUFFER, BYTES);
    generate(want, N, 0);
    memcpy(words, want, BYTES);
    for (cl_uint round = 0; round < 4; round++) {
        cl_event done;
        advance_svm(words, want, 1, &done);
        CHECK(round % 2 ? clFinish(queue) : clWaitForEvents(1, &done));
        verify("round", words, want, BYTES);
        CHECK(clReleaseEvent(done));
        words[round] = want[round] = seed + round;
    }
    clSVMFree(context, words);
}

/* Fine-grained SVM lets the host work on some bytes while a kernel works on others. */
static void host_beside_kernel(void) {
    cl_uint want[2 * N], *words = allocate(CL_MEM_SVM_FINE_GRAIN_BUFFER, 2 * BYTES);
    generate(want, 2 * N, 0);
    memcpy(words, want, 2 * BYTES);
    for (cl_uint round = 0; round < 3; round++) {
        advance_svm(words, want, 1, NULL);
        words[N + round] += 5, want[N + round] += 5;
        CHECK(clFinish(queue));
        verify("round", words, want, 2 * BYTES);
    }
    clSVMFree(context, words);
}

static const struct scenario SCENARIOS[] = {
    {"coarse-map", coarse_map},       {"coarse-memcpy", coarse_memcpy},
    {"coarse-fill", coarse_fill},     {"interior-pointer", interior_pointer},
    {"enqueued-free", enqueued_free}, {"fine-grained", fine_grained},
    {"host-beside-kernel", host_beside_kernel},
};

int main(int argc, char **argv) {
    return run_or_list(argc, argv, SCENARIOS, COUNT(SCENARIOS));
}
