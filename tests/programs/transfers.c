/* Reads, writes, copies and fills of buffers. */
#include "common.h"

static void blocking(void) {
    cl_uint want[N];
    generate(want, N, 0);
    cl_mem buffer = create_buffer(CL_MEM_READ_WRITE, BYTES, NULL);
    CHECK(clEnqueueWriteBuffer(queue, buffer, CL_TRUE, 0, BYTES, want, 0, NULL, NULL));
    verify_buffer("written", buffer, want);
    advance(buffer, want, 1);
    verify_and_release("advanced", buffer, want);
}

static void non_blocking(void) {
    cl_uint input[N], want[N], got[N] = {0};
    generate(input, N, 0);
    generate(want, N, 0);
    cl_mem buffer = create_buffer(CL_MEM_READ_WRITE, BYTES, NULL);
    cl_event read;
    CHECK(clEnqueueWriteBuffer(queue, buffer, CL_FALSE, 0, BYTES, input, 0, NULL, NULL));
    advance(buffer, want, 1);
    CHECK(clEnqueueReadBuffer(queue, buffer, CL_FALSE, 0, BYTES, got, 0, NULL, &read));
    wait_and_release(read);
    verify("read", got, want, BYTES);
    CHECK(clReleaseMemObject(buffer));
}

/* On an in-order queue, the return of a blocking call is the only sign that the read is done. */
static void completed_by_later_call(void) {
    cl_uint want[N], got[N] = {0}, last;
    cl_mem buffer = seeded_buffer(want, 0);
    advance(buffer, want, 1);
    CHECK(clEnqueueReadBuffer(queue, buffer, CL_FALSE, 0, BYTES, got, 0, NULL, NULL));
    CHECK(clEnqueueReadBuffer(queue, buffer, CL_TRUE, BYTES - WORD, WORD, &last, 0, NULL, NULL));
    verify("read", got, want, BYTES);
    EXPECT(last == want[N - 1]);
    CHECK(clReleaseMemObject(buffer));
}

static void offsets(void) {
    cl_uint want[N], patch[10];
    cl_mem buffer = seeded_buffer(want, 0);
    generate(patch, COUNT(patch), 1);
    CHECK(clEnqueueWriteBuffer(queue, buffer, CL_TRUE, 101, 37, patch, 0, NULL, NULL));
    memcpy((char *)want + 101, patch, 37);
    advance(buffer, want, 1);
    char got[61];
    CHECK(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 90, sizeof got, got, 0, NULL, NULL));
    verify("part", got, (char *)want + 90, sizeof got);
    verify_and_release("whole", buffer, want);
}

/* The rectangle scenarios move one box between a 16x4x4 buffer and padded host memory. */
enum { ROW = 16, SLICE = 64, HOST_ROW = 11, HOST_SLICE = 55, HOST_WORDS = 3 * HOST_SLICE };
enum { START = SLICE + ROW + 2, HOST_START = HOST_SLICE + 2 * HOST_ROW + 1 };
static const size_t BOX[3] = {5, 3, 2}, REGION[3] = {5 * WORD, 3, 2};
static const size_t ORIGIN[3] = {2 * WORD, 1, 1}, HOST_ORIGIN[3] = {WORD, 2, 1};

static void write_rect(void) {
    cl_uint want[N], fresh[N], host[HOST_WORDS];
    cl_mem buffer = seeded_buffer(want, 0);
    generate(fresh, N, 1);
    fill_padding(host, HOST_WORDS);
    copy_box(host + HOST_START, HOST_ROW, HOST_SLICE, fresh, ROW, SLICE, BOX);
    CHECK(clEnqueueWriteBufferRect(queue, buffer, CL_FALSE, ORIGIN, HOST_ORIGIN, REGION, ROW * WORD,
                                   SLICE * WORD, HOST_ROW * WORD, HOST_SLICE * WORD, host, 0, NULL,
                                   NULL));
    copy_box(want + START, ROW, SLICE, fresh, ROW, SLICE, BOX);
    advance(buffer, want, 1);
    verify_and_release("written", buffer, want);
}

static void read_rect(void) {
    cl_uint want[N], host[HOST_WORDS], want_host[HOST_WORDS];
    cl_mem buffer = seeded_buffer(want, 0);
    for (cl_bool blocks = CL_FALSE; blocks <= CL_TRUE; blocks++) {
        advance(buffer, want, 1);
        fill_padding(host, HOST_WORDS);
        CHECK(clEnqueueReadBufferRect(queue, buffer, blocks, ORIGIN, HOST_ORIGIN, REGION,
                                      ROW * WORD, SLICE * WORD, HOST_ROW * WORD, HOST_SLICE * WORD,
                                      host, 0, NULL, NULL));
        if (!blocks)
            CHECK(clFinish(queue));
        fill_padding(want_host, HOST_WORDS);
        copy_box(want_host + HOST_START, HOST_ROW, HOST_SLICE, want + START, ROW, SLICE, BOX);
        EXPECT(memcmp(host, want_host, sizeof host) == 0);
        print_checksum("first row", host + HOST_START, REGION[0]);
    }
    CHECK(clReleaseMemObject(buffer));
}

/* A pitch of zero stands for tightly packed. */
static void rect_default_pitches(void) {
    cl_uint want[N], packed[5 * 3 * 2], got[COUNT(packed)] = {0};
    const size_t zero[3] = {0};
    cl_mem buffer = seeded_buffer(want, 0);
    generate(packed, COUNT(packed), 1);
    CHECK(clEnqueueWriteBufferRect(queue, buffer, CL_TRUE, zero, zero, REGION, 0, 0, 0, 0, packed,
                                   0, NULL, NULL));
    memcpy(want, packed, sizeof packed);
    advance(buffer, want, 1);
    CHECK(clEnqueueReadBufferRect(queue, buffer, CL_TRUE, ORIGIN, zero, REGION, ROW * WORD,
                                  SLICE * WORD, 0, 0, got, 0, NULL, NULL));
    copy_box(packed, 5, 15, want + START, ROW, SLICE, BOX);
    verify("box", got, packed, sizeof got);
    verify_and_release("whole", buffer, want);
}

static void copy(void) {
    cl_uint source[N], want[N];
    cl_mem from = seeded_buffer(source, 0), to = seeded_buffer(want, 1);
    advance(from, source, 1);
    CHECK(clEnqueueCopyBuffer(queue, from, to, 8 * WORD, 40 * WORD, 50 * WORD, 0, NULL, NULL));
    memcpy(want + 40, source + 8, 50 * WORD);
    CHECK(clEnqueueCopyBuffer(queue, to, to, 30 * WORD, 200 * WORD, 20 * WORD, 0, NULL, NULL));
    memcpy(want + 200, want + 30, 20 * WORD);
    verify_and_release("source", from, source);
    verify_and_release("destination", to, want);
}

static void copy_rect(void) {
    cl_uint source[N], want[N];
    cl_mem from = seeded_buffer(source, 0), to = seeded_buffer(want, 1);
    const size_t to_origin[3] = {3 * WORD, 0, 2}, to_row = 8, to_slice = 32;
    advance(from, source, 1);
    CHECK(clEnqueueCopyBufferRect(queue, from, to, ORIGIN, to_origin, REGION, ROW * WORD,
                                  SLICE * WORD, to_row * WORD, to_slice * WORD, 0, NULL, NULL));
    copy_box(want + 2 * to_slice + 3, to_row, to_slice, source + START, ROW, SLICE, BOX);
    verify_and_release("destination", to, want);
    CHECK(clReleaseMemObject(from));
}

static void fill(void) {
    cl_uint want[N], pattern[4];
    cl_mem buffer = create_buffer(CL_MEM_READ_WRITE, BYTES, NULL);
    CHECK(clEnqueueFillBuffer(queue, buffer, &seed, WORD, 0, BYTES, 0, NULL, NULL));
    fill_words(want, N, seed);
    advance(buffer, want, 1);
    generate(pattern, COUNT(pattern), 0);
    CHECK(clEnqueueFillBuffer(queue, buffer, pattern, sizeof pattern, 64, 160, 0, NULL, NULL));
    for (size_t offset = 64; offset < 64 + 160; offset += sizeof pattern)
        memcpy((char *)want + offset, pattern, sizeof pattern);
    /* The spec frees the pattern for reuse as soon as the enqueue returns. */
    fill_padding(pattern, COUNT(pattern));
    verify_and_release("filled", buffer, want);
}

/* The write's bytes do not exist when it is enqueued, and are gone by the time of the only wait. */
static void write_behind_read(void) {
    cl_uint want[N], host[N];
    cl_mem first = seeded_buffer(want, 0), second = create_buffer(CL_MEM_READ_WRITE, BYTES, NULL);
    fill_padding(host, N);
    advance(first, want, 1);
    CHECK(clEnqueueReadBuffer(queue, first, CL_FALSE, 0, BYTES, host, 0, NULL, NULL));
    CHECK(clEnqueueWriteBuffer(queue, second, CL_FALSE, 0, BYTES, host, 0, NULL, NULL));
    advance(second, want, 2);
    CHECK(clEnqueueReadBuffer(queue, second, CL_FALSE, 0, BYTES, host, 0, NULL, NULL));
    CHECK(clFinish(queue));
    verify("relayed", host, want, BYTES);
    CHECK(clReleaseMemObject(first));
    CHECK(clReleaseMemObject(second));
}

static void repeated_reads(void) {
    cl_uint want[N], host[N] = {0};
    cl_mem buffer = seeded_buffer(want, 0);
    for (cl_uint round = 0; round < 3; round++) {
        for (cl_uint key = 0; key < 4; key++) {
            advance(buffer, want, key);
            CHECK(clEnqueueReadBuffer(queue, buffer, CL_FALSE, 0, BYTES, host, 0, NULL, NULL));
        }
        CHECK(clFinish(queue));
        verify("last read", host, want, BYTES);
    }
    CHECK(clReleaseMemObject(buffer));
}

/* A wait can return before the event's callbacks have run, so they may find the memory gone. */
static void freed_after_wait(void) {
    cl_mem buffer = create_buffer(CL_MEM_READ_WRITE, BYTES, NULL);
    for (cl_uint round = 0; round < 20; round++) {
        cl_uint want[N], got[N], *host = map_pages(BYTES);
        cl_event written, read;
        generate(want, N, round);
        memcpy(host, want, BYTES);
        CHECK(clEnqueueWriteBuffer(queue, buffer, CL_FALSE, 0, BYTES, host, 0, NULL, &written));
        CHECK(clWaitForEvents(1, &written));
        EXPECT(munmap(host, BYTES) == 0);
        advance(buffer, want, round);
        host = map_pages(BYTES);
        CHECK(clEnqueueReadBuffer(queue, buffer, CL_FALSE, 0, BYTES, host, 0, NULL, &read));
        CHECK(round % 2 ? clFinish(queue) : clWaitForEvents(1, &read));
        memcpy(got, host, BYTES);
        EXPECT(munmap(host, BYTES) == 0);
        verify("read", got, want, BYTES);
        release_events((cl_event[]){written, read}, 2);
    }
    CHECK(clReleaseMemObject(buffer));
}

static void migrate(void) {
    cl_uint want[N], other[N];
    cl_mem buffers[2] = {seeded_buffer(want, 0), seeded_buffer(other, 1)};
    CHECK(clEnqueueMigrateMemObjects(queue, 2, buffers, 0, 0, NULL, NULL));
    advance(buffers[0], want, 1);
    cl_event moved;
    CHECK(
        clEnqueueMigrateMemObjects(queue, 2, buffers, CL_MIGRATE_MEM_OBJECT_HOST, 0, NULL, &moved));
    wait_and_release(moved);
    verify_and_release("advanced", buffers[0], want);
    verify_and_release("unchanged", buffers[1], other);
}

static void large(void) {
    const size_t size = 20 << 20;
    cl_uint *want = map_pages(size), *got = map_pages(size);
    generate(want, size / WORD, 0);
    cl_mem buffer = create_buffer(CL_MEM_READ_WRITE, size, NULL);
    CHECK(clEnqueueWriteBuffer(queue, buffer, CL_TRUE, 0, size, want, 0, NULL, NULL));
    advance(buffer, want, 1);
    CHECK(clEnqueueReadBuffer(queue, buffer, CL_FALSE, 0, size, got, 0, NULL, NULL));
    CHECK(clFinish(queue));
    verify("read", got, want, size);
    CHECK(clReleaseMemObject(buffer));
    EXPECT(munmap(want, size) == 0 && munmap(got, size) == 0);
}

static const struct scenario SCENARIOS[] = {
    {"blocking", blocking},
    {"non-blocking", non_blocking},
    {"completed-by-later-call", completed_by_later_call},
    {"offsets", offsets},
    {"write-rect", write_rect},
    {"read-rect", read_rect},
    {"rect-default-pitches", rect_default_pitches},
    {"copy", copy},
    {"copy-rect", copy_rect},
    {"fill", fill},
    {"write-behind-read", write_behind_read},
    {"repeated-reads", repeated_reads},
    {"freed-after-wait", freed_after_wait},
    {"migrate", migrate},
    {"large", large},
};

int main(int argc, char **argv) {
    return run_or_list(argc, argv, SCENARIOS, COUNT(SCENARIOS));
}
