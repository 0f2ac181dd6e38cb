/* Maps, host pointers, sub-buffers and kernel arguments. */
#include "common.h"

/* `first` and `count` are in words. */
static cl_uint *map(cl_mem buffer, cl_map_flags flags, size_t first, size_t count) {
    cl_int status;
    cl_uint *words = clEnqueueMapBuffer(queue, buffer, CL_TRUE, flags, first * WORD, count * WORD,
                                        0, NULL, NULL, &status);
    CHECK(status);
    return words;
}

static void unmap(cl_mem buffer, void *words) {
    CHECK(clEnqueueUnmapMemObject(queue, buffer, words, 0, NULL, NULL));
}

static cl_mem create_sub_buffer(cl_mem parent, size_t offset, size_t size) {
    cl_int status;
    cl_buffer_region region = {offset, size};
    cl_mem made = clCreateSubBuffer(parent, 0, CL_BUFFER_CREATE_TYPE_REGION, &region, &status);
    CHECK(status);
    return made;
}

static void map_read(void) {
    cl_uint want[N];
    cl_mem buffer = seeded_buffer(want, 0);
    for (cl_uint key = 0; key < 2; key++) {
        advance(buffer, want, key);
        cl_uint *words = map(buffer, CL_MAP_READ, 0, N);
        verify("mapped", words, want, BYTES);
        unmap(buffer, words);
    }
    CHECK(clReleaseMemObject(buffer));
}

static void map_write(void) {
    cl_uint want[N];
    generate(want, N, 0);
    cl_mem buffer = create_buffer(CL_MEM_READ_WRITE, BYTES, NULL);
    cl_uint *words = map(buffer, CL_MAP_WRITE, 0, N);
    memcpy(words, want, BYTES);
    unmap(buffer, words);
    advance(buffer, want, 1);
    /* Without invalidation, the words that the host leaves alone keep their values. */
    words = map(buffer, CL_MAP_WRITE, 0, N);
    words[17] = want[17] = seed;
    unmap(buffer, words);
    advance(buffer, want, 2);
    verify_and_release("written", buffer, want);
}

static void map_read_write(void) {
    cl_uint want[N];
    cl_mem buffer = seeded_buffer(want, 0);
    advance(buffer, want, 1);
    cl_uint *words = map(buffer, CL_MAP_READ | CL_MAP_WRITE, 0, N);
    verify("mapped", words, want, BYTES);
    advance_on_host(words, N, 2);
    advance_on_host(want, N, 2);
    unmap(buffer, words);
    advance(buffer, want, 3);
    verify_and_release("modified", buffer, want);
}

/* The half that is not written is undefined, and may hold anything in each run. */
static void map_invalidate(void) {
    cl_uint want[N], got[N];
    generate(want, N, 0);
    cl_mem buffer = create_buffer(CL_MEM_READ_WRITE, BYTES, NULL);
    cl_uint *words = map(buffer, CL_MAP_WRITE_INVALIDATE_REGION, 0, N);
    memcpy(words, want, BYTES / 2);
    unmap(buffer, words);
    advance(buffer, want, 1);
    CHECK(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, BYTES / 2, got, 0, NULL, NULL));
    verify("written half", got, want, BYTES / 2);
    CHECK(clReleaseMemObject(buffer));
}

static void map_non_blocking(void) {
    cl_uint want[N];
    cl_mem buffer = seeded_buffer(want, 0);
    advance(buffer, want, 1);
    cl_int status;
    cl_event mapped, unmapped;
    cl_uint *words = clEnqueueMapBuffer(queue, buffer, CL_FALSE, CL_MAP_READ | CL_MAP_WRITE, 0,
                                        BYTES, 0, NULL, &mapped, &status);
    CHECK(status);
    wait_and_release(mapped);
    verify("mapped", words, want, BYTES);
    words[3] = want[3] = seed;
    CHECK(clEnqueueUnmapMemObject(queue, buffer, words, 0, NULL, &unmapped));
    wait_and_release(unmapped);
    advance(buffer, want, 2);
    verify_and_release("modified", buffer, want);
}

static void map_partial(void) {
    cl_uint want[N];
    cl_mem buffer = seeded_buffer(want, 0);
    advance(buffer, want, 1);
    cl_uint *words = map(buffer, CL_MAP_READ | CL_MAP_WRITE, 37, 50);
    verify("mapped", words, want + 37, 50 * WORD);
    generate(words, 50, 1);
    generate(want + 37, 50, 1);
    unmap(buffer, words);
    advance(buffer, want, 2);
    verify_and_release("whole", buffer, want);
}

static void map_two_at_once(void) {
    cl_uint want[N];
    cl_mem buffer = seeded_buffer(want, 0);
    advance(buffer, want, 1);
    cl_uint *low = map(buffer, CL_MAP_READ, 0, N / 2);
    cl_uint *high = map(buffer, CL_MAP_WRITE, N / 2, N / 2);
    verify("low half", low, want, BYTES / 2);
    memcpy(high, low, BYTES / 2);
    memcpy(want + N / 2, want, BYTES / 2);
    unmap(buffer, low);
    unmap(buffer, high);
    advance(buffer, want, 2);
    verify_and_release("whole", buffer, want);
}

/* NVIDIA's recipe for fast transfers: a buffer that stays mapped serves as host memory. */
static void pinned_staging(void) {
    cl_mem pinned = create_buffer(CL_MEM_ALLOC_HOST_PTR, BYTES, NULL);
    cl_mem buffer = create_buffer(CL_MEM_READ_WRITE, BYTES, NULL);
    cl_uint want[N], *staging = map(pinned, CL_MAP_READ | CL_MAP_WRITE, 0, N);
    for (cl_uint round = 0; round < 2; round++) {
        generate(want, N, round);
        memcpy(staging, want, BYTES);
        CHECK(clEnqueueWriteBuffer(queue, buffer, CL_FALSE, 0, BYTES, staging, 0, NULL, NULL));
        advance(buffer, want, 1);
        CHECK(clEnqueueReadBuffer(queue, buffer, CL_FALSE, 0, BYTES, staging, 0, NULL, NULL));
        CHECK(clFinish(queue));
        verify("staged", staging, want, BYTES);
    }
    unmap(pinned, staging);
    verify_and_release("pinned", pinned, want);
    CHECK(clReleaseMemObject(buffer));
}

/* Page-aligned, so that drivers use it in place. It is never freed, since releases are lazy. */
static cl_uint *host;

static cl_mem host_ptr_buffer(cl_uint *want) {
    host = map_pages(BYTES);
    generate(want, N, 0);
    memcpy(host, want, BYTES);
    return create_buffer(CL_MEM_USE_HOST_PTR, BYTES, host);
}

static void host_ptr_map(void) {
    cl_uint want[N];
    cl_mem buffer = host_ptr_buffer(want);
    advance(buffer, want, 1);
    EXPECT(map(buffer, CL_MAP_READ | CL_MAP_WRITE, 0, N) == host);
    verify("host", host, want, BYTES);
    host[5] = want[5] = seed;
    unmap(buffer, host);
    advance(buffer, want, 2);
    EXPECT(map(buffer, CL_MAP_READ, 32, 64) == host + 32);
    verify("part", host + 32, want + 32, 64 * WORD);
    unmap(buffer, host + 32);
    CHECK(clReleaseMemObject(buffer));
}

/* The spec allows the host pointer as the other side of a transfer while the buffer is idle. */
static void host_ptr_read(void) {
    cl_uint want[N];
    cl_mem buffer = host_ptr_buffer(want);
    advance(buffer, want, 1);
    CHECK(clFinish(queue));
    CHECK(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, BYTES, host, 0, NULL, NULL));
    verify("host", host, want, BYTES);
    host[5] = want[5] = seed;
    CHECK(clEnqueueWriteBuffer(queue, buffer, CL_TRUE, 0, BYTES, host, 0, NULL, NULL));
    advance(buffer, want, 2);
    verify_and_release("buffer", buffer, want);
}

/* Undefined by the spec, but it works where memory is shared, and applications rely on it. */
static void host_ptr_direct(void) {
    cl_uint want[N];
    cl_mem buffer = host_ptr_buffer(want);
    for (cl_uint round = 0; round < 3; round++) {
        host[round] = want[round] = seed + round;
        advance(buffer, want, 1);
        CHECK(clFinish(queue));
        verify("host", host, want, BYTES);
    }
    CHECK(clReleaseMemObject(buffer));
}

static void sub_buffers(void) {
    cl_uint want[2 * N], got[2 * N];
    generate(want, 2 * N, 0);
    cl_mem parent = create_buffer(CL_MEM_COPY_HOST_PTR, sizeof want, want);
    cl_mem low = create_sub_buffer(parent, 0, BYTES);
    cl_mem middle = create_sub_buffer(parent, BYTES / 2, BYTES);
    advance(low, want, 1);
    advance(middle, want + N / 2, 2);
    verify_buffer("low", low, want);
    CHECK(clEnqueueWriteBuffer(queue, parent, CL_TRUE, BYTES, WORD, &seed, 0, NULL, NULL));
    want[N] = seed;
    advance(low, want, 3);
    CHECK(clEnqueueReadBuffer(queue, parent, CL_TRUE, 0, sizeof got, got, 0, NULL, NULL));
    verify("parent", got, want, sizeof got);
    /* A sub-buffer keeps its parent alive. */
    CHECK(clReleaseMemObject(parent));
    verify_and_release("low", low, want);
    verify_and_release("middle", middle, want + N / 2);
}

static void combine(cl_mem a, cl_mem b) {
    cl_kernel kernel = common_kernel("combine");
    SET_ARG(kernel, 0, a);
    SET_ARG(kernel, 1, b);
    launch(queue, kernel, NULL, NULL);
    CHECK(clReleaseKernel(kernel));
}

/* All three buffers are made alike, so only the aliasing tells the two launches apart. */
static void same_buffer_twice(void) {
    cl_uint start[N], apart[N], aliased[N];
    cl_mem a = seeded_buffer(start, 0), b = seeded_buffer(start, 0), c = seeded_buffer(start, 0);
    combine(a, b);
    combine(c, c);
    for (size_t i = 0; i < N; i++) {
        apart[i] = 4 * start[i] + 1;
        aliased[i] = 4 * (start[i] + 1);
    }
    verify_and_release("apart", a, apart);
    verify_and_release("input", b, start);
    verify_and_release("aliased", c, aliased);
}

/* The spec has two spellings: a pointer to a NULL handle, and a NULL pointer. */
static void null_argument(void) {
    cl_uint want[N];
    cl_mem buffer = seeded_buffer(want, 0);
    combine(buffer, NULL);
    cl_kernel kernel = common_kernel("combine");
    SET_ARG(kernel, 0, buffer);
    CHECK(clSetKernelArg(kernel, 1, sizeof(cl_mem), NULL));
    launch(queue, kernel, NULL, NULL);
    for (size_t i = 0; i < N; i++)
        want[i] += 2 * (1 + 7);
    verify_and_release("combined", buffer, want);
    CHECK(clReleaseKernel(kernel));
}

static const char ARGUMENTS_SOURCE[] =
    "kernel void reverse(global uint *words, local uint *group) {\n"
    "    group[get_local_id(0)] = words[get_global_id(0)];\n"
    "    barrier(CLK_LOCAL_MEM_FENCE);\n"
    "    words[get_global_id(0)] = group[get_local_size(0) - 1 - get_local_id(0)];\n"
    "}\n"
    "struct line { uint slope, offset, mask; };\n"
    "kernel void by_value(global uint *words, struct line line, uint2 pair, uchar byte) {\n"
    "    size_t i = get_global_id(0);\n"
    "    words[i] = ((words[i] * line.slope + line.offset) ^ line.mask) + pair.x - pair.y + byte;\n"
    "}\n";

static void local_argument(void) {
    cl_uint start[N], want[N];
    cl_mem buffer = seeded_buffer(start, 0);
    cl_kernel kernel = build_kernel(ARGUMENTS_SOURCE, NULL, "reverse");
    SET_ARG(kernel, 0, buffer);
    CHECK(clSetKernelArg(kernel, 1, 16 * WORD, NULL));
    launch(queue, kernel, NULL, NULL);
    for (size_t i = 0; i < N; i++)
        want[i] = start[i ^ 15];
    verify_and_release("reversed", buffer, want);
    CHECK(clReleaseKernel(kernel));
}

/* `pair` is as large as a 64-bit handle, and must not be taken for one. */
static void struct_argument(void) {
    struct {
        cl_uint slope, offset, mask;
    } line = {2 * seed + 1, 5, 0xff00ff};
    cl_uint2 pair = {{seed, 9}};
    cl_uchar byte = 200;
    cl_uint want[N];
    cl_mem buffer = seeded_buffer(want, 0);
    cl_kernel kernel = build_kernel(ARGUMENTS_SOURCE, NULL, "by_value");
    SET_ARG(kernel, 0, buffer);
    SET_ARG(kernel, 1, line);
    SET_ARG(kernel, 2, pair);
    SET_ARG(kernel, 3, byte);
    launch(queue, kernel, NULL, NULL);
    for (size_t i = 0; i < N; i++)
        want[i] = ((want[i] * line.slope + line.offset) ^ line.mask) + pair.s[0] - pair.s[1] + byte;
    verify_and_release("result", buffer, want);
    CHECK(clReleaseKernel(kernel));
}

static sem_t destroyed;
static cl_mem doomed;
static char destruction_order[3];

static void CL_CALLBACK note_destruction(cl_mem buffer, void *letter) {
    EXPECT(buffer == doomed && strlen(destruction_order) < 2);
    strcat(destruction_order, letter);
    sem_post(&destroyed);
}

static void destructor_callback(void) {
    cl_uint want[N];
    sem_init(&destroyed, 0, 0);
    doomed = host_ptr_buffer(want);
    CHECK(clSetMemObjectDestructorCallback(doomed, note_destruction, "a"));
    CHECK(clSetMemObjectDestructorCallback(doomed, note_destruction, "b"));
    CHECK(clRetainMemObject(doomed));
    CHECK(clReleaseMemObject(doomed));
    EXPECT(sem_trywait(&destroyed) != 0);
    CHECK(clEnqueueWriteBuffer(queue, doomed, CL_TRUE, 0, WORD, &seed, 0, NULL, NULL));
    want[0] = seed;
    verify_and_release("contents", doomed, want);
    await(&destroyed);
    await(&destroyed);
    EXPECT(munmap(host, BYTES) == 0);
    /* The spec calls them in the reverse order of their registration. */
    EXPECT(strcmp(destruction_order, "ba") == 0);
    printf("order %s\n", destruction_order);
}

static void mem_info(void) {
    cl_uint want[N];
    cl_mem parent = host_ptr_buffer(want), part = create_sub_buffer(parent, BYTES / 2, BYTES / 4);
    EXPECT_INFO(cl_mem_object_type, CL_MEM_OBJECT_BUFFER, clGetMemObjectInfo, parent, CL_MEM_TYPE);
    EXPECT_INFO(size_t, BYTES, clGetMemObjectInfo, parent, CL_MEM_SIZE);
    EXPECT_INFO(void *, host, clGetMemObjectInfo, parent, CL_MEM_HOST_PTR);
    EXPECT_INFO(cl_context, context, clGetMemObjectInfo, parent, CL_MEM_CONTEXT);
    EXPECT_INFO(cl_mem, NULL, clGetMemObjectInfo, parent, CL_MEM_ASSOCIATED_MEMOBJECT);
    EXPECT_INFO(cl_mem, parent, clGetMemObjectInfo, part, CL_MEM_ASSOCIATED_MEMOBJECT);
    EXPECT_INFO(size_t, BYTES / 2, clGetMemObjectInfo, part, CL_MEM_OFFSET);
    EXPECT_INFO(size_t, BYTES / 4, clGetMemObjectInfo, part, CL_MEM_SIZE);
    EXPECT_INFO(void *, host + N / 2, clGetMemObjectInfo, part, CL_MEM_HOST_PTR);
    cl_mem_flags flags;
    CHECK(clGetMemObjectInfo(part, CL_MEM_FLAGS, sizeof flags, &flags, NULL));
    EXPECT(flags & CL_MEM_USE_HOST_PTR);
    printf("flags %#x\n", (unsigned)flags);
    CHECK(clReleaseMemObject(part));
    advance(parent, want, 1);
    verify_and_release("contents", parent, want);
}

static void map_count(void) {
    cl_uint want[N];
    cl_mem buffer = seeded_buffer(want, 0);
    EXPECT_INFO(cl_uint, 0, clGetMemObjectInfo, buffer, CL_MEM_MAP_COUNT);
    cl_uint *words = map(buffer, CL_MAP_READ, 0, N);
    EXPECT_INFO(cl_uint, 1, clGetMemObjectInfo, buffer, CL_MEM_MAP_COUNT);
    verify("mapped", words, want, BYTES);
    unmap(buffer, words);
    CHECK(clFinish(queue));
    EXPECT_INFO(cl_uint, 0, clGetMemObjectInfo, buffer, CL_MEM_MAP_COUNT);
    CHECK(clReleaseMemObject(buffer));
}

static const struct scenario SCENARIOS[] = {
    {"map-read", map_read},
    {"map-write", map_write},
    {"map-read-write", map_read_write},
    {"map-invalidate", map_invalidate},
    {"map-non-blocking", map_non_blocking},
    {"map-partial", map_partial},
    {"map-two-at-once", map_two_at_once},
    {"pinned-staging", pinned_staging},
    {"host-ptr-map", host_ptr_map},
    {"host-ptr-read", host_ptr_read},
    {"host-ptr-direct", host_ptr_direct},
    {"sub-buffers", sub_buffers},
    {"same-buffer-twice", same_buffer_twice},
    {"null-argument", null_argument},
    {"local-argument", local_argument},
    {"struct-argument", struct_argument},
    {"destructor-callback", destructor_callback},
    {"mem-info", mem_info},
    {"map-count", map_count},
};

int main(int argc, char **argv) {
    return run_or_list(argc, argv, SCENARIOS, COUNT(SCENARIOS));
}
