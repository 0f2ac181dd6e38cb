/* Functions fetched with clGetExtensionFunctionAddressForPlatform. */
#include "common.h"

#include "command_buffer.h"

/* pocl 3.1 reads a kernel's arguments when the command buffer is enqueued, not here as the spec
 * says. So no scenario changes them afterwards. */
static void add_advance(command_buffer commands, cl_kernel kernel, cl_mem buffer, cl_uint key,
                        const sync_point *after, sync_point *done) {
    const size_t global = N, local = 16;
    SET_ARG(kernel, 0, buffer);
    SET_ARG(kernel, 1, key);
    CHECK(clCommandNDRangeKernelKHR(commands, NULL, NULL, kernel, 1, NULL, &global, &local,
                                    after ? 1 : 0, after, done, NULL));
}

static void run_commands(command_buffer commands) {
    cl_event done;
    CHECK(clEnqueueCommandBufferKHR(0, NULL, commands, 0, NULL, &done));
    wait_and_release(done);
}

static void command_buffer_kernel(void) {
    cl_uint want[N];
    cl_mem buffer = seeded_buffer(want, 0);
    cl_kernel kernel = common_kernel("advance");
    command_buffer commands = create_command_buffer();
    add_advance(commands, kernel, buffer, seed, NULL, NULL);
    CHECK(clFinalizeCommandBufferKHR(commands));
    CHECK(clRetainCommandBufferKHR(commands));
    CHECK(clReleaseCommandBufferKHR(commands));
    verify_buffer("not yet run", buffer, want);
    for (int round = 0; round < 2; round++) {
        run_commands(commands);
        advance_on_host(want, N, seed);
        verify_buffer("run", buffer, want);
    }
    CHECK(clReleaseCommandBufferKHR(commands));
    CHECK(clReleaseKernel(kernel));
    CHECK(clReleaseMemObject(buffer));
}

/* Each run must see the source as it is then, not as it was when the copy was added. */
static void command_buffer_chain(void) {
    cl_uint source[N], want[N];
    cl_mem from = seeded_buffer(source, 0), to = create_buffer(CL_MEM_READ_WRITE, BYTES, NULL);
    cl_kernel kernel = common_kernel("advance");
    command_buffer commands = create_command_buffer();
    sync_point filled, copied;
    CHECK(
        clCommandFillBufferKHR(commands, NULL, to, &seed, WORD, 0, BYTES, 0, NULL, &filled, NULL));
    CHECK(clCommandCopyBufferKHR(commands, NULL, from, to, 0, 64 * WORD, 100 * WORD, 1, &filled,
                                 &copied, NULL));
    add_advance(commands, kernel, to, 1, &copied, NULL);
    CHECK(clFinalizeCommandBufferKHR(commands));
    for (cl_uint round = 0; round < 2; round++) {
        advance(from, source, round);
        CHECK(clFinish(queue));
        run_commands(commands);
        fill_words(want, N, seed);
        memcpy(want + 64, source, 100 * WORD);
        advance_on_host(want, N, 1);
        verify_buffer("run", to, want);
    }
    CHECK(clReleaseCommandBufferKHR(commands));
    CHECK(clReleaseKernel(kernel));
    CHECK(clReleaseMemObject(from));
    CHECK(clReleaseMemObject(to));
}

/* Applications choose their path by which functions exist, so a missing one must stay missing. */
static void lookups(void) {
    const char *names[] = {"clCreateCommandQueueWithPropertiesKHR", "clCreateProgramWithILKHR",
                           "clCreateCommandBufferKHR", "clImportMemoryARM", "clHostMemAllocINTEL"};
    for (size_t i = 0; i < COUNT(names); i++) {
        void *function = clGetExtensionFunctionAddressForPlatform(platform, names[i]);
        printf("%s: %s\n", names[i], function ? "present" : "missing");
    }
    EXPECT(!clGetExtensionFunctionAddressForPlatform(platform, "clNoSuchFunctionEXT"));
    round_trip();
}

static const struct scenario SCENARIOS[] = {
    {"command-buffer-kernel", command_buffer_kernel},
    {"command-buffer-chain", command_buffer_chain},
    {"lookups", lookups},
};

int main(int argc, char **argv) {
    return run_or_list(argc, argv, SCENARIOS, COUNT(SCENARIOS));
}
