/* What applications use on Mali, Adreno and other boards. It runs on stand_in_driver.c with -DBOARD.
 * A memfd stands for a dma-buf. */
#define _GNU_SOURCE
#include <features.h>
#undef _DEFAULT_SOURCE
#include "common.h"

#include "board.h"

#include <dlfcn.h>

#define FETCH(type, name)                                                   \
    type *name = clGetExtensionFunctionAddressForPlatform(platform, #name); \
    EXPECT(name)

/* Lies beside arguments on the stack. No capture may hold it. */
#define SECRET "SECRETSECRETSECRETSECRETSECRET"

/* Zero-copy input */

struct frame {
    int file;
    cl_uint *words, want[N];
};

static struct frame new_frame(void) {
    /* The number of the descriptor differs from run to run. */
    for (int i = getpid() % 5; i > 0; i--)
        EXPECT(dup(0) >= 0);
    struct frame frame = {.file = memfd_create("frame", 0)};
    EXPECT(ftruncate(frame.file, BYTES) == 0);
    frame.words = mmap(NULL, BYTES, PROT_READ | PROT_WRITE, MAP_SHARED, frame.file, 0);
    return frame;
}

/* The camera fills the memory with no call to OpenCL, and the result is read with none. Only the
 * second frame depends on the seed. The buffer is released while its last launch is in flight. */
static void process(struct frame *frame, cl_mem buffer) {
    for (cl_uint round = 0; round < 2; round++) {
        fill_words(frame->want, N, round * seed);
        memcpy(frame->words, frame->want, BYTES);
        advance(buffer, frame->want, 1);
        if (round == 1)
            CHECK(clReleaseMemObject(buffer));
        CHECK(clFinish(queue));
        verify("frame", frame->words, frame->want, BYTES);
    }
}

static void arm_dma_buf(void) {
    FETCH(import_fn, clImportMemoryARM);
    const intptr_t properties[] = {IMPORT_TYPE_ARM, IMPORT_TYPE_DMA_BUF_ARM, 0};
    struct frame frame = new_frame();
    cl_int status;
    cl_mem buffer = clImportMemoryARM(context, 0, properties, &frame.file, BYTES, &status);
    CHECK(status);
    close(frame.file);
    process(&frame, buffer);
}

static void external(cl_ulong handle_type) {
    FETCH(objects_fn, clEnqueueAcquireExternalMemObjectsKHR);
    struct frame frame = new_frame();
    const cl_mem_properties properties[] = {
        MEM_DEVICE_HANDLE_LIST, (uintptr_t)device, 0, handle_type, frame.file, 0,
    };
    cl_int status;
    cl_mem buffer = clCreateBufferWithProperties(context, properties, 0, BYTES, NULL, &status);
    CHECK(status);
    CHECK(clEnqueueAcquireExternalMemObjectsKHR(queue, 1, &buffer, 0, NULL, NULL));
    process(&frame, buffer);
}

static void described(cl_uint type) {
    struct frame frame = new_frame();
    struct {
        struct qcom_host_ptr descriptor;
        char secret[32];
    } local = {{type, 0, frame.file, frame.words}, SECRET};
    process(&frame, create_buffer(CL_MEM_USE_HOST_PTR | MEM_EXT_HOST_PTR_QCOM, BYTES, &local));
}

static void external_dma_buf(void) { external(EXTERNAL_MEMORY_DMA_BUF); }
static void external_opaque(void) { external(EXTERNAL_MEMORY_OPAQUE_FD); }
static void ion(void) { described(ION_HOST_PTR_QCOM); }
static void qcom_dma_buf(void) { described(DMABUF_HOST_PTR_QCOM); }
static void android_buffer(void) { described(ANDROID_BUFFER_HOST_PTR_QCOM); }

/* Semaphores */

/* A user event holds the first queue, so the read on the second gets its data only after that. */
static void semaphores(void) {
    FETCH(create_semaphore_fn, clCreateSemaphoreWithPropertiesKHR);
    FETCH(semaphores_fn, clEnqueueSignalSemaphoresKHR);
    FETCH(semaphores_fn, clEnqueueWaitSemaphoresKHR);
    FETCH(object_fn, clReleaseSemaphoreKHR);
    const cl_ulong properties[] = {SEMAPHORE_DEVICE_HANDLE_LIST, (uintptr_t)device, 0,
                                   SEMAPHORE_TYPE, 1, 0};
    cl_int status;
    void *semaphore = clCreateSemaphoreWithPropertiesKHR(context, properties, &status);
    CHECK(status);
    cl_command_queue other = create_queue(0);
    cl_uint want[N], got[N];
    cl_mem buffer = seeded_buffer(want, 0);
    for (int is_held = 0; is_held < 2; is_held++) {
        cl_event gate = is_held ? create_user_event() : NULL;
        advance_on(queue, buffer, 5, gate, NULL);
        advance_on_host(want, N, 5);
        CHECK(clEnqueueSignalSemaphoresKHR(queue, 1, &semaphore, NULL, 0, NULL, NULL));
        CHECK(clEnqueueWaitSemaphoresKHR(other, 1, &semaphore, NULL, 0, NULL, NULL));
        CHECK(clEnqueueReadBuffer(other, buffer, CL_FALSE, 0, BYTES, got, 0, NULL, NULL));
        if (gate)
            CHECK(clSetUserEventStatus(gate, CL_COMPLETE));
        CHECK(clFinish(other));
        verify("signalled", got, want, BYTES);
    }
    CHECK(clReleaseSemaphoreKHR(semaphore));
}

static void wait_on_semaphore(const cl_ulong *properties) {
    FETCH(create_semaphore_fn, clCreateSemaphoreWithPropertiesKHR);
    FETCH(semaphores_fn, clEnqueueWaitSemaphoresKHR);
    cl_int status;
    void *semaphore = clCreateSemaphoreWithPropertiesKHR(context, properties, &status);
    CHECK(status);
    CHECK(clEnqueueWaitSemaphoresKHR(queue, 1, &semaphore, NULL, 0, NULL, NULL));
    round_trip();
}

static void imported_semaphore(void) { wait_on_semaphore((cl_ulong[]){SEMAPHORE_SYNC_FD, 9, 0}); }
static void early_wait(void) { wait_on_semaphore((cl_ulong[]){SEMAPHORE_TYPE, 1, 0}); }

/* Launches that are changed after they were added. With $KEY, $HALF or $SAME the change is another. */

struct change {
    cl_kernel kernel;
    cl_mem first, second, target;
    cl_uint key, want_first[N], want_second[N];
    struct {
        size_t size;
        char secret[32];
    } global;
};

static struct change prepare_change(void) {
    struct change change = {.kernel = common_kernel("advance"), .global = {N / 2, SECRET}};
    change.first = seeded_buffer(change.want_first, 0);
    change.second = seeded_buffer(change.want_second, 1);
    change.target = getenv("SAME") ? change.first : change.second;
    change.global.size /= getenv("HALF") ? 2 : 1;
    const cl_uint one = 1;
    SET_ARG(change.kernel, 0, change.first);
    SET_ARG(change.kernel, 1, one);
    change.key = getenv("KEY") ? 3 : 2;
    return change;
}

/* The launch has run once as it was added, and once changed. */
static void verify_change(struct change *change, size_t offset) {
    advance_on_host(change->want_first, N, 1);
    cl_uint *changed = change->target == change->first ? change->want_first : change->want_second;
    advance_on_host(changed + offset, change->global.size, change->key);
    verify_buffer("first", change->first, change->want_first);
    verify_buffer("second", change->second, change->want_second);
}

static void recording(void) {
    FETCH(new_recording_fn, clNewRecordingQCOM);
    FETCH(object_fn, clEndRecordingQCOM);
    FETCH(enqueue_recording_fn, clEnqueueRecordingQCOM);
    FETCH(object_fn, clReleaseRecordingQCOM);
    struct change change = prepare_change();
    cl_int status;
    cl_command_queue recordable = create_queue(0);
    void *recorded = clNewRecordingQCOM(recordable, &status);
    CHECK(status);
    launch(recordable, change.kernel, NULL, NULL);
    CHECK(clEndRecordingQCOM(recorded));
    verify_buffer("not run", change.first, change.want_first);
    CHECK(clEnqueueRecordingQCOM(queue, recorded, 0, NULL, 0, NULL, 0, NULL, 0, NULL, 0, NULL, NULL));
    verify_buffer("not used", change.second, change.want_second);
    const struct qcom_argument arguments[] = {{0, 0, sizeof(cl_mem), &change.target},
                                              {0, 1, WORD, &change.key}};
    const struct qcom_offset offset = {0, {16, (size_t)getpid(), 0}};
    const struct qcom_sizes global = {0, &change.global.size};
    cl_event done;
    CHECK(clEnqueueRecordingQCOM(queue, recorded, 2, arguments, 1, &offset, 1, &global, 0, NULL, 0,
                                 NULL, &done));
    wait_and_release(done);
    verify_change(&change, 16);
    CHECK(clReleaseRecordingQCOM(recorded));
}

static void mutate(void *update) {
    FETCH(create_commands_fn, clCreateCommandBufferKHR);
    FETCH(add_launch_fn, clCommandNDRangeKernelKHR);
    FETCH(object_fn, clFinalizeCommandBufferKHR);
    FETCH(enqueue_commands_fn, clEnqueueCommandBufferKHR);
    FETCH(object_fn, clReleaseCommandBufferKHR);
    struct change change = prepare_change();
    cl_int status;
    void *command = NULL, *commands = clCreateCommandBufferKHR(1, &queue, NULL, &status);
    CHECK(status);
    const size_t global = N;
    CHECK(clCommandNDRangeKernelKHR(commands, NULL, NULL, change.kernel, 1, NULL, &global, NULL, 0,
                                    NULL, NULL, &command));
    CHECK(clFinalizeCommandBufferKHR(commands));
    CHECK(clEnqueueCommandBufferKHR(0, NULL, commands, 0, NULL, NULL));
    verify_buffer("not used", change.second, change.want_second);
    const struct mutable_argument arguments[] = {{0, sizeof(cl_mem), &change.target},
                                                 {1, WORD, &change.key}};
    const struct chained_config chained = {
        1, NULL, {.command = command, .num_args = 2, .args = arguments, .global = &change.global.size}};
    if (getenv("OLD_MUTABLE_DISPATCH"))
        CHECK(((old_update_fn *)update)(commands, &(struct base_config){0, NULL, 1, &chained}));
    else
        CHECK(((update_fn *)update)(commands, 1, &(cl_uint){0}, &(const void *){&chained.config}));
    CHECK(clEnqueueCommandBufferKHR(0, NULL, commands, 0, NULL, NULL));
    verify_change(&change, 0);
    CHECK(clReleaseCommandBufferKHR(commands));
}

static void mutable_dispatch(void) {
    FETCH(void, clUpdateMutableCommandsKHR);
    mutate(clUpdateMutableCommandsKHR);
}

/* As the Arm Compute Library does, this takes the exports of the library for what the driver has. */
static void exported(void) {
    void *library = dlopen("libOpenCL.so", RTLD_LAZY);
    const char *names[] = {"clImportMemoryARM", "clCreateBufferNV", "clCreateBuffer", "clSVMAlloc"};
    for (size_t i = 0; i < COUNT(names); i++)
        printf("%s: %s\n", names[i], dlsym(library, names[i]) ? "found" : "NULL");
    mutate(dlsym(library, "clUpdateMutableCommandsKHR"));
}

/* Images */

static cl_mem create_image(cl_channel_order order, cl_mem_object_type type, cl_uint levels) {
    const cl_image_format format = {order, CL_FLOAT};
    const cl_image_desc descriptor = {type, 8, 8, 8, .num_mip_levels = levels};
    cl_int status;
    cl_mem made = clCreateImage(context, 0, &format, &descriptor, NULL, &status);
    CHECK(status);
    return made;
}

static void images(void) {
    FETCH(image_info_fn, clGetDeviceImageInfoQCOM);
    const cl_image_format format = {CL_RGBA, CL_UNORM_INT8};
    size_t pitch, region[] = {1, 1, 1}, origin[4] = {0};
    for (size_t width = 10; width < 30; width += 10) {
        CHECK(clGetDeviceImageInfoQCOM(device, width, 1, &format, CL_IMAGE_ROW_PITCH, sizeof pitch,
                                       &pitch, NULL));
        printf("pitch %zu\n", pitch);
    }
    cl_mem mipmapped = create_image(CL_R, CL_MEM_OBJECT_IMAGE3D, 3);
    cl_uint pixel;
    for (origin[3] = 0; origin[3] < 3; origin[3]++) {
        pixel = seed + origin[3];
        CHECK(clEnqueueWriteImage(queue, mipmapped, 1, origin, region, 0, 0, &pixel, 0, NULL, NULL));
    }
    for (origin[3] = 0; origin[3] < 3; origin[3]++) {
        CHECK(clEnqueueReadImage(queue, mipmapped, 1, origin, region, 0, 0, &pixel, 0, NULL, NULL));
        EXPECT(pixel == seed + origin[3]);
    }
    const struct {
        float depth;
        char secret[32];
    } color = {0.5f, SECRET};
    cl_mem depth = create_image(CL_DEPTH, CL_MEM_OBJECT_IMAGE2D, 0);
    CHECK(clEnqueueFillImage(queue, depth, &color, origin, region, 0, NULL, NULL));
}

/* Others */

static void arm_svm(void) {
    FETCH(__typeof__(clSVMAlloc), clSVMAllocARM);
    FETCH(__typeof__(clSVMFree), clSVMFreeARM);
    FETCH(__typeof__(clEnqueueSVMMap), clEnqueueSVMMapARM);
    FETCH(__typeof__(clEnqueueSVMUnmap), clEnqueueSVMUnmapARM);
    FETCH(__typeof__(clSetKernelArgSVMPointer), clSetKernelArgSVMPointerARM);
    cl_uint want[N], *words = clSVMAllocARM(context, CL_MEM_READ_WRITE, BYTES, 0);
    generate(want, N, 0);
    CHECK(clEnqueueSVMMapARM(queue, 1, CL_MAP_WRITE_INVALIDATE_REGION, words, BYTES, 0, NULL, NULL));
    memcpy(words, want, BYTES);
    CHECK(clEnqueueSVMUnmapARM(queue, words, 0, NULL, NULL));
    cl_kernel kernel = common_kernel("advance");
    CHECK(clSetKernelArgSVMPointerARM(kernel, 0, words));
    SET_ARG(kernel, 1, seed);
    launch(queue, kernel, NULL, NULL);
    advance_on_host(want, N, seed);
    CHECK(clEnqueueSVMMapARM(queue, 1, CL_MAP_READ, words, BYTES, 0, NULL, NULL));
    verify("svm", words, want, BYTES);
    CHECK(clEnqueueSVMUnmapARM(queue, words, 0, NULL, NULL));
    CHECK(clFinish(queue));
    clSVMFreeARM(context, words);
}

static void nv_buffer(void) {
    FETCH(nv_buffer_fn, clCreateBufferNV);
    cl_uint want[N];
    cl_int status;
    generate(want, N, 0);
    cl_mem buffer = clCreateBufferNV(context, CL_MEM_COPY_HOST_PTR, 2, BYTES, want, &status);
    CHECK(status);
    advance(buffer, want, 1);
    verify_and_release("pinned", buffer, want);
}

static void va_api(void) {
    FETCH(surface_fn, clCreateFromVA_APIMediaSurfaceINTEL);
    FETCH(objects_fn, clEnqueueAcquireVA_APIMediaSurfacesINTEL);
    cl_int status;
    cl_uint pixel;
    cl_mem plane = clCreateFromVA_APIMediaSurfaceINTEL(context, 0, &(unsigned){40}, 2, &status);
    CHECK(status);
    CHECK(clEnqueueAcquireVA_APIMediaSurfacesINTEL(queue, 1, &plane, 0, NULL, NULL));
    CHECK(clEnqueueReadBuffer(queue, plane, CL_TRUE, 0, WORD, &pixel, 0, NULL, NULL));
    EXPECT(pixel == 42);
}

static void unknown_function(void) {
    const char *name = "clQueryMLInterfaceVersionsQCOM";
    puts(clGetExtensionFunctionAddressForPlatform(platform, name) ? "found" : "NULL");
}

/* With $HELD, a user event holds the launch that prints. */
static void print(void) {
    cl_kernel kernel = build_kernel(
        "kernel void say(uint n) { if (get_global_id(0) == 3) printf(\"kernel %u\\n\", n); }", NULL,
        "say");
    for (cl_uint n = seed; n < seed + 2; n++) {
        cl_event gate = getenv("HELD") ? create_user_event() : NULL;
        printf("before %u\n", n);
        SET_ARG(kernel, 0, n);
        launch(queue, kernel, gate, NULL);
        if (gate)
            CHECK(clSetUserEventStatus(gate, CL_COMPLETE));
        CHECK(clFinish(queue));
        printf("after %u\n", n);
    }
}

static const struct scenario SCENARIOS[] = {
    {"arm-dma-buf", arm_dma_buf},
    {"external-dma-buf", external_dma_buf},
    {"external-opaque", external_opaque},
    {"ion", ion},
    {"qcom-dma-buf", qcom_dma_buf},
    {"android-buffer", android_buffer},
    {"semaphores", semaphores},
    {"imported-semaphore", imported_semaphore},
    {"early-wait", early_wait},
    {"recording", recording},
    {"mutable-dispatch", mutable_dispatch},
    {"exported", exported},
    {"images", images},
    {"arm-svm", arm_svm},
    {"nv-buffer", nv_buffer},
    {"va-api", va_api},
    {"unknown-function", unknown_function},
    {"print", print},
};

int main(int argc, char **argv) {
    return run_or_list(argc, argv, SCENARIOS, COUNT(SCENARIOS));
}
