/* Scenarios that crash, hang, or depend on their environment. Each needs a test of its own, so none
 * is listed. They open the device themselves. */
#include "common.h"

#include <signal.h>
#include <sys/wait.h>

static const char SOURCE[] =
    "kernel void share(global uint *words, local uint *group) {\n"
    "    group[get_local_id(0)] = words[get_global_id(0)];\n"
    "    barrier(CLK_LOCAL_MEM_FENCE);\n"
    "    words[get_global_id(0)] = group[0];\n"
    "}\n"
    "kernel void slow(global uint *words, uint rounds) {\n"
    "    uint word = words[0];\n"
    "    while (rounds--)\n"
    "        word = (word ^ word >> 7) * 1664525u + 1;\n"
    "    words[0] = word;\n"
    "}\n"
    "kernel void forever(volatile global uint *words) {\n"
    "    while (words[0] == words[0])\n"
    "        words[1]++;\n"
    "}\n"
    "kernel void pooled(global uint *in, global uint *out, uint key) {\n"
    "    out[get_global_id(0)] = in[get_global_id(0)] * 1664525u + key;\n"
    "}\n"
    "kernel void isolated(global const uint *in, global uint *out, uint key) {\n"
    "    out[get_global_id(0)] = in[get_global_id(0)] * 1664525u + key;\n"
    "}\n";

static const char *setting(const char *name, const char *otherwise) {
    const char *value = getenv(name);
    return value ? value : otherwise;
}

static void kill_self(void) {
    open_device();
    round_trip();
    raise(SIGKILL);
}

/* Only the driver has a reason to follow the bad handle: the loader dispatches on the queue. */
static void crash_in_call(void) {
    open_device();
    round_trip();
    cl_event bad = (cl_event)16;
    printf("survived with %d\n", clEnqueueMarkerWithWaitList(queue, 1, &bad, NULL));
}

/* pocl 3.1 accepts the launch, and aborts on a worker thread. */
static void oversize_local(unsigned sleep_seconds) {
    open_device();
    round_trip();
    cl_uint words[N];
    cl_ulong limit;
    CHECK(clGetDeviceInfo(device, CL_DEVICE_LOCAL_MEM_SIZE, sizeof limit, &limit, NULL));
    cl_mem buffer = seeded_buffer(words, 0);
    cl_kernel kernel = build_kernel(SOURCE, NULL, "share");
    SET_ARG(kernel, 0, buffer);
    CHECK(clSetKernelArg(kernel, 1, 4 * (size_t)limit, NULL));
    launch(queue, kernel, NULL, NULL);
    if (sleep_seconds)
        sleep(sleep_seconds);
    CHECK(clFinish(queue));
    puts("survived");
}

static void local_abort(void) {
    oversize_local(0);
}

/* The abort ends the sleep, which is long enough to outlast a cold compile. */
static void local_abort_sleep(void) {
    oversize_local(10);
}

static void *abort_if_asked(void *unused) {
    if (access(setting("CRASH_IF", ""), F_OK) == 0)
        abort();
    return unused;
}

/* The calls are the same whether or not the application goes on to crash. */
static void crash_during_launch(int on_thread) {
    open_device();
    round_trip();
    cl_uint want[N], rounds = 1 << 25;
    cl_mem buffer = seeded_buffer(want, 0);
    cl_kernel kernel = build_kernel(SOURCE, NULL, "slow");
    SET_ARG(kernel, 0, buffer);
    SET_ARG(kernel, 1, rounds);
    CHECK(clEnqueueTask(queue, kernel, 0, NULL, NULL));
    CHECK(clFlush(queue));
    if (on_thread) {
        pthread_t thread;
        EXPECT(pthread_create(&thread, NULL, abort_if_asked, NULL) == 0);
        EXPECT(pthread_join(thread, NULL) == 0);
    } else {
        abort_if_asked(NULL);
    }
    while (rounds--)
        want[0] = (want[0] ^ want[0] >> 7) * 1664525u + 1;
    verify_and_release("slow", buffer, want);
    CHECK(clReleaseKernel(kernel));
}

static void own_crash(void) {
    crash_during_launch(0);
}

static void own_crash_thread(void) {
    crash_during_launch(1);
}

static void hang(void) {
    open_device();
    cl_uint words[N];
    cl_mem buffer = seeded_buffer(words, 0);
    cl_kernel kernel = build_kernel(SOURCE, NULL, "forever");
    SET_ARG(kernel, 0, buffer);
    CHECK(clEnqueueTask(queue, kernel, 0, NULL, NULL));
    puts("waiting");
    fflush(stdout);
    CHECK(clFinish(queue));
    puts("survived");
}

/* The helpers check for errors, so this uses none of them. */
static void swallow(void) {
    cl_uint words[N];
    const char *source = COMMON_SOURCE;
    const size_t global = N, local = 16;
    generate(words, N, 0);
    clGetPlatformIDs(1, &platform, NULL);
    clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL);
    context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    queue = clCreateCommandQueue(context, device, 0, NULL);
    cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
    clBuildProgram(program, 1, &device, NULL, NULL, NULL);
    cl_kernel kernel = clCreateKernel(program, "advance", NULL);
    cl_mem buffer = clCreateBuffer(context, CL_MEM_READ_WRITE, BYTES, NULL, NULL);
    clEnqueueWriteBuffer(queue, buffer, CL_TRUE, 0, BYTES, words, 0, NULL, NULL);
    clSetKernelArg(kernel, 0, sizeof buffer, &buffer);
    clSetKernelArg(kernel, 1, sizeof seed, &seed);
    clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &global, &local, 0, NULL, NULL);
    clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, BYTES, words, 0, NULL, NULL);
    clFinish(queue);
    print_checksum("result", words, BYTES);
    exit(0);
}

/* The output is the same on every path, so only the calls show a fallback. */
static void fallback(void) {
    const char *mode = setting("FALLBACK", "");
    cl_uint on_device = strcmp(mode, "all") == 0 ? 0 : strcmp(mode, "half") == 0 ? 1 : 2;
    open_device();
    for (cl_uint step = 0; step < 2; step++) {
        cl_uint want[N];
        if (step < on_device) {
            cl_mem buffer = seeded_buffer(want, step);
            advance(buffer, want, step);
            verify_and_release("step", buffer, want);
        } else {
            generate(want, N, step);
            advance_on_host(want, N, step);
            print_checksum("step", want, BYTES);
        }
    }
}

/* The host does not read the header. The device reports the factor in the first word. */
static void include(void) {
    char options[4096];
    EXPECT(getenv("INCLUDE_DIR"));
    EXPECT(snprintf(options, sizeof options, "-I %s", getenv("INCLUDE_DIR")) < (int)sizeof options);
    open_device();
    cl_kernel kernel = build_kernel(
        "#include \"factor.h\"\n"
        "kernel void scale(global uint *words) {\n"
        "    words[get_global_id(0)] *= FACTOR;\n"
        "}\n",
        options, "scale");
    cl_uint want[N], got[N];
    generate(want, N, 0);
    want[0] = 1;
    cl_mem buffer = create_buffer(CL_MEM_COPY_HOST_PTR, BYTES, want);
    SET_ARG(kernel, 0, buffer);
    launch(queue, kernel, NULL, NULL);
    CHECK(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, BYTES, got, 0, NULL, NULL));
    printf("factor %u\n", got[0]);
    for (size_t i = 0; i < N; i++)
        want[i] *= got[0];
    verify("scaled", got, want, BYTES);
    CHECK(clReleaseMemObject(buffer));
    CHECK(clReleaseKernel(kernel));
}

static void kernel_printf(void) {
    open_device();
    cl_kernel kernel = build_kernel(
        "kernel void say(uint seed) { printf(\"kernel says %u\\n\", seed); }\n", NULL, "say");
    SET_ARG(kernel, 0, seed);
    puts("before");
    CHECK(clEnqueueTask(queue, kernel, 0, NULL, NULL));
    CHECK(clFinish(queue));
    puts("after");
    CHECK(clReleaseKernel(kernel));
}

/* The driver copies this, and replaces the handle in `memory` with the buffer's address. */
struct native_arguments {
    void *memory;
    size_t key;
};

static void CL_CALLBACK advance_natively(void *data) {
    struct native_arguments *arguments = data;
    advance_on_host(arguments->memory, N, (cl_uint)arguments->key);
}

static void native(void) {
    open_device();
    cl_uint want[N];
    cl_mem buffer = seeded_buffer(want, 0);
    struct native_arguments arguments = {buffer, seed};
    const void *location = &arguments.memory;
    CHECK(clEnqueueNativeKernel(queue, advance_natively, &arguments, sizeof arguments, 1, &buffer,
                                &location, 0, NULL, NULL));
    advance_on_host(want, N, seed);
    verify_and_release("native", buffer, want);
}

static void unknown_extension(void) {
    open_device();
    round_trip();
    cl_int (*set_content_size)(cl_mem buffer, cl_mem content_size) =
        clGetExtensionFunctionAddressForPlatform(platform, "clSetContentSizeBufferPoCL");
    if (!set_content_size) {
        puts("clSetContentSizeBufferPoCL: missing");
        return;
    }
    cl_ulong used = BYTES;
    cl_mem buffer = create_buffer(CL_MEM_READ_WRITE, BYTES, NULL);
    cl_mem size = create_buffer(CL_MEM_COPY_HOST_PTR, sizeof used, &used);
    printf("clSetContentSizeBufferPoCL: %d\n", set_content_size(buffer, size));
    CHECK(clReleaseMemObject(buffer));
    CHECK(clReleaseMemObject(size));
}

/* The child only queries, since the driver's threads do not survive a fork. */
static void fork_child(void) {
    char text[1024];
    find_device();
    pid_t child = fork();
    EXPECT(child >= 0);
    if (child == 0) {
        CHECK(clGetPlatformInfo(platform, CL_PLATFORM_NAME, sizeof text, text, NULL));
        printf("child: platform %s\n", text);
        CHECK(clGetDeviceInfo(device, CL_DEVICE_NAME, sizeof text, text, NULL));
        printf("child: device %s\n", text);
        _exit(0);
    }
    int status;
    EXPECT(waitpid(child, &status, 0) == child && status == 0);
    open_device();
    round_trip();
}

/* Runs the tests that $ORDER names. Each prints one line, whatever ran before it. */
static void run_tests(const char *kernel_name, int share_output) {
    open_device();
    cl_uint input[N], want[N];
    cl_mem in = seeded_buffer(input, 0);
    cl_mem shared = share_output ? create_buffer(CL_MEM_READ_WRITE, BYTES, NULL) : NULL;
    cl_kernel kernel = build_kernel(SOURCE, NULL, kernel_name);
    for (const char *letter = setting("ORDER", "abc"); *letter; letter++) {
        EXPECT(strchr("abc", *letter));
        cl_uint key = (cl_uint)*letter;
        cl_mem out = shared ? shared : create_buffer(CL_MEM_READ_WRITE, BYTES, NULL);
        SET_ARG(kernel, 0, in);
        SET_ARG(kernel, 1, out);
        SET_ARG(kernel, 2, key);
        launch(queue, kernel, NULL, NULL);
        memcpy(want, input, BYTES);
        advance_on_host(want, N, key);
        verify_buffer((char[]){*letter, '\0'}, out, want);
        if (!shared)
            CHECK(clReleaseMemObject(out));
    }
    if (shared)
        CHECK(clReleaseMemObject(shared));
    CHECK(clReleaseMemObject(in));
    CHECK(clReleaseKernel(kernel));
}

static void pool(void) {
    run_tests("pooled", 1);
}

static void suite(void) {
    run_tests("isolated", 0);
}

/* A race may leave any mixture of the two writes, so then there is no checksum to print. */
static void race(void) {
    open_device();
    int ordered = !getenv("RACE");
    cl_uint first[N], second[N], got[N];
    generate(first, N, 0);
    generate(second, N, 1);
    cl_command_queue other = create_queue(0);
    cl_mem buffer = create_buffer(CL_MEM_READ_WRITE, BYTES, NULL);
    cl_event written[2];
    CHECK(clEnqueueWriteBuffer(queue, buffer, CL_FALSE, 0, BYTES, first, 0, NULL, &written[0]));
    CHECK(clFlush(queue));
    CHECK(clEnqueueWriteBuffer(other, buffer, CL_FALSE, 0, BYTES, second, ordered ? 1 : 0,
                               ordered ? written : NULL, &written[1]));
    CHECK(clWaitForEvents(2, written));
    CHECK(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, BYTES, got, 0, NULL, NULL));
    if (ordered) {
        verify("ordered", got, second, BYTES);
    } else {
        for (size_t i = 0; i < N; i++)
            EXPECT(got[i] == first[i] || got[i] == second[i]);
        puts("raced");
    }
    release_events(written, COUNT(written));
    CHECK(clReleaseMemObject(buffer));
    CHECK(clReleaseCommandQueue(other));
}

/* Four things differ from run to run, and the result depends on none of them. */
static void salted(void) {
    open_device();
    cl_uint salt = (cl_uint)getpid(), input[16], want[N];
    char source[512], options[32];
    snprintf(source, sizeof source,
             "constant uint run = %u;\n"
             "kernel void salted(global const uint *in, global uint *out, uint unused) {\n"
             "    size_t i = get_global_id(0), j = i %% 16;\n"
             "    out[i] = j == 2 || j == 3 ? 0 : in[j] * 3;\n"
             "}\n",
             salt);
    snprintf(options, sizeof options, "-DRUN=%u", salt);
    generate(input, COUNT(input), 0);
    input[2] = input[3] = 0;
    for (size_t i = 0; i < N; i++)
        want[i] = input[i % 16] * 3;
    input[2] = salt;
    input[3] = ~salt;
    cl_kernel kernel = build_kernel(source, options, "salted");
    cl_mem in = create_buffer(CL_MEM_READ_ONLY, sizeof input, NULL);
    cl_mem out = create_buffer(CL_MEM_WRITE_ONLY, BYTES, NULL);
    CHECK(clEnqueueWriteBuffer(queue, in, CL_TRUE, 0, sizeof input, input, 0, NULL, NULL));
    SET_ARG(kernel, 0, in);
    SET_ARG(kernel, 1, out);
    SET_ARG(kernel, 2, salt);
    launch(queue, kernel, NULL, NULL);
    verify_and_release("result", out, want);
    CHECK(clReleaseMemObject(in));
    CHECK(clReleaseKernel(kernel));
}

/* The same call again and again, which a flaky driver answers differently. */
static void twice(void) {
    open_device();
    for (int left = atoi(setting("TIMES", "3")); left > 0; left--) {
        cl_int status;
        cl_mem buffer = clCreateBuffer(context, CL_MEM_READ_WRITE, BYTES, NULL, &status);
        printf("%d %s\n", status, buffer ? "made" : "NULL");
    }
}

static cl_program compile_and_link(void) {
    cl_int status;
    const char *source = COMMON_SOURCE;
    cl_program part = clCreateProgramWithSource(context, 1, &source, NULL, &status);
    CHECK(status);
    CHECK(clCompileProgram(part, 1, &device, NULL, 0, NULL, NULL, NULL, NULL));
    cl_program whole = clLinkProgram(context, 1, &device, NULL, 1, &part, NULL, NULL, &status);
    CHECK(status);
    return whole;
}

/* With $LINKED, the cached binary comes from a link, as hashcat's does. */
static void cached(void) {
    static unsigned char binary[1 << 20];
    open_device();
    FILE *file = fopen("program.bin", "rb");
    size_t size = file ? fread(binary, 1, sizeof binary, file) : 0;
    unsigned char *start = binary;
    if (file) {
        cl_int status;
        common_program = clCreateProgramWithBinary(context, 1, &device, &size,
                                                   (const unsigned char **)&start, NULL, &status);
        CHECK(status);
        CHECK(clBuildProgram(common_program, 1, &device, NULL, NULL, NULL));
    } else {
        common_program = getenv("LINKED") ? compile_and_link() : build(COMMON_SOURCE, NULL);
        CHECK(clGetProgramInfo(common_program, CL_PROGRAM_BINARY_SIZES, sizeof size, &size, NULL));
        EXPECT(size <= sizeof binary);
        CHECK(clGetProgramInfo(common_program, CL_PROGRAM_BINARIES, sizeof start, &start, NULL));
        EXPECT((file = fopen("program.bin", "wb")) && fwrite(binary, size, 1, file) == 1);
    }
    fclose(file);
    round_trip();
}

/* $ULPS moves the input and the argument, as another machine's arithmetic might. */
static void rounded(void) {
    open_device();
    union {
        float number;
        cl_uint bits;
    } values[N + 1];
    for (size_t i = 0; i <= N; i++) {
        values[i].number = (float)(i + 1) / 3;
        values[i].bits += (cl_uint)atoi(setting("ULPS", "0"));
    }
    cl_mem buffer = create_buffer(CL_MEM_COPY_HOST_PTR, BYTES, values);
    cl_kernel kernel = build_kernel(
        "kernel void scale(global float *all, float by) { all[get_global_id(0)] *= by; }", NULL,
        "scale");
    SET_ARG(kernel, 0, buffer);
    SET_ARG(kernel, 1, values[N].number);
    launch(queue, kernel, NULL, NULL);
    CHECK(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, BYTES, values, 0, NULL, NULL));
    print_checksum("scaled", values, BYTES);
}

static void launch_on_pointer(const char *source, const char *name, void *pointer) {
    cl_kernel kernel = build_kernel(source, NULL, name);
    CHECK(clSetKernelArgSVMPointer(kernel, 0, pointer));
    CHECK(clEnqueueTask(queue, kernel, 0, NULL, NULL));
    CHECK(clFinish(queue));
    CHECK(clReleaseKernel(kernel));
}

static void svm_list(void) {
    open_device();
    cl_ulong *node =
        clSVMAlloc(context, CL_MEM_READ_WRITE | CL_MEM_SVM_FINE_GRAIN_BUFFER, BYTES, 0);
    EXPECT(node);
    memset(node, 0, BYTES);
    launch_on_pointer("kernel void link(global ulong *node) { *node = (ulong)(node + 1); }", "link",
                      node);
    EXPECT(node[0] == (uintptr_t)(node + 1));
}

/* pocl does not advertise system SVM, but its CPU device can reach any pointer. */
static void system_svm(void) {
    static cl_uint word;
    open_device();
    launch_on_pointer("kernel void set(global uint *word) { *word = 7; }", "set", &word);
    EXPECT(word == 7);
}

/* Sets two arguments twice. $MISTAKE makes the second time go wrong. */
static void set_again(void) {
    const char *mistake = getenv("MISTAKE") ? getenv("MISTAKE") : "";
    const cl_uint key[2] = {1, 2};
    open_device();
    cl_kernel kernel = common_kernel("advance");
    cl_mem buffer = create_buffer(0, BYTES, NULL);
    SET_ARG(kernel, 0, buffer);
    SET_ARG(kernel, 1, key[0]);
    if (strcmp(mistake, "released") == 0)
        CHECK(clReleaseMemObject(buffer));
    SET_ARG(kernel, 0, buffer);
    CHECK(clSetKernelArg(kernel, 1, strcmp(mistake, "size") == 0 ? sizeof key : sizeof *key, key));
}

static const struct scenario SCENARIOS[] = {
    {"kill-self", kill_self},
    {"crash-in-call", crash_in_call},
    {"local-abort", local_abort},
    {"local-abort-sleep", local_abort_sleep},
    {"own-crash", own_crash},
    {"own-crash-thread", own_crash_thread},
    {"hang", hang},
    {"swallow", swallow},
    {"fallback", fallback},
    {"include", include},
    {"printf", kernel_printf},
    {"native", native},
    {"unknown-extension", unknown_extension},
    {"fork", fork_child},
    {"pool", pool},
    {"suite", suite},
    {"race", race},
    {"salted", salted},
    {"twice", twice},
    {"cached", cached},
    {"rounded", rounded},
    {"svm-list", svm_list},
    {"system-svm", system_svm},
    {"set-again", set_again},
};

int main(int argc, char **argv) {
    if (argc < 2)
        return 0;
    /* A crash must lose no line, and a forked child must inherit none. */
    setvbuf(stdout, NULL, _IOLBF, 0);
    choose(argc, argv, SCENARIOS, COUNT(SCENARIOS))->run();
    close_device();
    return 0;
}
