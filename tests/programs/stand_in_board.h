/* The part of stand_in_driver.c that -DBOARD adds: what Mali, Adreno and others have and pocl lacks.
 * Like a board's library, it exports these functions too. A call that cltape has spoilt gets
 * CL_INVALID_VALUE. */
#include "board.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>

FORWARD(clCreateUserEvent)
FORWARD(clSetUserEventStatus)
FORWARD(clWaitForEvents)
FORWARD(clReleaseEvent)
FORWARD(clCreateSubBuffer)

static void *fail(cl_int *status) {
    *status = CL_INVALID_VALUE;
    return NULL;
}

static int is_device_of(cl_context context, cl_ulong given) {
    cl_device_id device;
    pocl->clGetContextInfo(context, CL_CONTEXT_DEVICES, sizeof device, &device, NULL);
    return given == (uintptr_t)device;
}

/* $OLD_MUTABLE_DISPATCH gives the device revision 0.9.0 of that extension. */
cl_int clGetDeviceInfo(cl_device_id device, cl_device_info name, size_t room, void *value,
                       size_t *size) {
    const cl_name_version old = {CL_MAKE_VERSION(0, 9, 0), "cl_khr_command_buffer_mutable_dispatch"};
    if (name != CL_DEVICE_EXTENSIONS_WITH_VERSION || !getenv("OLD_MUTABLE_DISPATCH"))
        return pocl->clGetDeviceInfo(device, name, room, value, size);
    if (value && room >= sizeof old)
        memcpy(value, &old, sizeof old);
    if (size)
        *size = sizeof old;
    return CL_SUCCESS;
}

/* Zero-copy memory */

static cl_mem over_file(cl_context context, cl_mem_flags flags, int file, size_t size,
                        cl_int *status) {
    void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    if (memory == MAP_FAILED)
        return fail(status);
    return pocl->clCreateBuffer(context, flags | CL_MEM_USE_HOST_PTR, size, memory, status);
}

cl_mem clImportMemoryARM(cl_context context, cl_mem_flags flags, const intptr_t *properties,
                         void *memory, size_t size, cl_int *status) {
    if (properties && properties[1] == IMPORT_TYPE_DMA_BUF_ARM)
        return over_file(context, flags, *(int *)memory, size, status);
    return pocl->clCreateBuffer(context, flags | CL_MEM_USE_HOST_PTR, size, memory, status);
}

/* The properties are a list of one device, and then a file. */
cl_mem clCreateBufferWithProperties(cl_context context, const cl_mem_properties *properties,
                                    cl_mem_flags flags, size_t size, void *host, cl_int *status) {
    if (host || !is_device_of(context, properties[1]) || properties[2] || properties[5])
        return fail(status);
    return over_file(context, flags, (int)properties[4], size, status);
}

cl_mem clCreateBuffer(cl_context context, cl_mem_flags flags, size_t size, void *host,
                      cl_int *status) {
    if (!(flags & MEM_EXT_HOST_PTR_QCOM))
        return pocl->clCreateBuffer(context, flags, size, host, status);
    const struct qcom_host_ptr *descriptor = host;
    return over_file(context, flags & ~MEM_EXT_HOST_PTR_QCOM, descriptor->file, size, status);
}

static cl_int hand_over(cl_command_queue queue, cl_uint count, const cl_mem *objects, WAITS) {
    return pocl->clEnqueueMigrateMemObjects(queue, count, objects, 0, num_events, events, event);
}

static cl_mem from_surface(cl_context context, cl_mem_flags flags, unsigned *surface, cl_uint plane,
                           cl_int *status) {
    cl_uint pixel = *surface + plane;
    return pocl->clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof pixel, &pixel, status);
}

static cl_mem nv_buffer(cl_context context, cl_mem_flags flags, cl_ulong more, size_t size,
                        void *host, cl_int *status) {
    return more == 2 ? pocl->clCreateBuffer(context, flags, size, host, status) : fail(status);
}

/* Images. Each is a buffer with one word for each mip level. */

cl_mem clCreateImage(cl_context context, cl_mem_flags flags, const cl_image_format *format,
                     const cl_image_desc *descriptor, void *host, cl_int *status) {
    return pocl->clCreateBuffer(context, flags, 64, NULL, status);
}

cl_int clEnqueueWriteImage(cl_command_queue queue, cl_mem image, cl_bool blocks,
                           const size_t *origin, const size_t *region, size_t row, size_t slice,
                           const void *pixel, WAITS) {
    return pocl->clEnqueueWriteBuffer(queue, image, blocks, 4 * origin[3], 4, pixel, num_events,
                                      events, event);
}

cl_int clEnqueueReadImage(cl_command_queue queue, cl_mem image, cl_bool blocks, const size_t *origin,
                          const size_t *region, size_t row, size_t slice, void *pixel, WAITS) {
    return pocl->clEnqueueReadBuffer(queue, image, blocks, 4 * origin[3], 4, pixel, num_events,
                                     events, event);
}

cl_int clEnqueueFillImage(cl_command_queue queue, cl_mem image, const void *color,
                          const size_t *origin, const size_t *region, WAITS) {
    return pocl->clEnqueueFillBuffer(queue, image, color, 4, 0, 4, num_events, events, event);
}

cl_int clGetDeviceImageInfoQCOM(cl_device_id device, size_t width, size_t height,
                                const cl_image_format *format, cl_uint name, size_t room,
                                void *value, size_t *size) {
    *(size_t *)value = (width * (format->image_channel_order == CL_RGBA ? 4 : 1) + 63) / 64 * 64;
    if (size)
        *size = sizeof(size_t);
    return CL_SUCCESS;
}

/* Semaphores. Each holds the event of its last signal. */

static void *create_semaphore(cl_context context, const cl_ulong *properties, cl_int *status) {
    if (properties[0] == SEMAPHORE_DEVICE_HANDLE_LIST && !is_device_of(context, properties[1]))
        return fail(status);
    *status = CL_SUCCESS;
    return calloc(1, sizeof(cl_event));
}

static cl_int signal_semaphore(cl_command_queue queue, cl_uint count, void *const *semaphores,
                               const cl_ulong *payloads, WAITS) {
    return pocl->clEnqueueMarkerWithWaitList(queue, num_events, events, semaphores[0]);
}

static cl_int wait_for_semaphore(cl_command_queue queue, cl_uint count, void *const *semaphores,
                                 const cl_ulong *payloads, WAITS) {
    const cl_event *signal = semaphores[0];
    return pocl->clEnqueueMarkerWithWaitList(queue, !!*signal, *signal ? signal : NULL, event);
}

/* Recordings and command buffers, of launches in one dimension */

struct launch {
    cl_kernel kernel;
    size_t offset, global;
};

struct commands {
    cl_command_queue queue;
    struct launch launches[4];
    cl_uint count;
};

static struct commands *recording;

static struct launch *add(struct commands *to, cl_kernel kernel, const size_t *global) {
    to->launches[to->count] = (struct launch){pocl->clCloneKernel(kernel, NULL), 0, *global};
    return &to->launches[to->count++];
}

static cl_int run(cl_command_queue queue, const struct commands *commands, WAITS) {
    const size_t local = 16;
    cl_int status = pocl->clEnqueueBarrierWithWaitList(queue, num_events, events, NULL);
    for (const struct launch *it = commands->launches; it < commands->launches + commands->count; it++)
        status |= pocl->clEnqueueNDRangeKernel(queue, it->kernel, 1, &it->offset, &it->global, &local,
                                               0, NULL, NULL);
    return status | pocl->clEnqueueMarkerWithWaitList(queue, 0, NULL, event);
}

static void *create_commands(cl_uint count, const cl_command_queue *queues,
                             const cl_ulong *properties, cl_int *status) {
    struct commands *made = calloc(1, sizeof *made);
    made->queue = queues[0];
    *status = CL_SUCCESS;
    return made;
}

void *clNewRecordingQCOM(cl_command_queue queue, cl_int *status) {
    return recording = create_commands(1, &queue, NULL, status);
}

cl_int clEndRecordingQCOM(void *ended) {
    cl_int status = ended == recording ? CL_SUCCESS : CL_INVALID_VALUE;
    recording = NULL;
    return status;
}

cl_int clEnqueueNDRangeKernel(cl_command_queue queue, cl_kernel kernel, cl_uint dimensions,
                              const size_t *offset, const size_t *global, const size_t *local,
                              WAITS) {
    if (recording && recording->queue == queue)
        return add(recording, kernel, global)->kernel ? CL_SUCCESS : CL_INVALID_VALUE;
    /* Some drivers print a kernel's text through `stdout`, and do not flush that. */
    if (getenv("BUFFERED_TEXT")) {
        puts(getenv("BUFFERED_TEXT"));
        return CL_SUCCESS;
    }
    return pocl->clEnqueueNDRangeKernel(queue, kernel, dimensions, offset, global, local, num_events,
                                        events, event);
}

cl_int clEnqueueRecordingQCOM(cl_command_queue queue, void *recorded, QCOM_CHANGES, WAITS) {
    struct launch *launches = ((struct commands *)recorded)->launches;
    cl_int status = CL_SUCCESS;
    for (const struct qcom_argument *it = args; it < args + num_args; it++)
        status |= pocl->clSetKernelArg(launches[it->dispatch].kernel, it->index, it->size, it->value);
    for (size_t i = 0; i < num_offsets; i++)
        launches[offsets[i].dispatch].offset = offsets[i].offsets[0];
    for (size_t i = 0; i < num_globals; i++)
        launches[globals[i].dispatch].global = globals[i].sizes[0];
    return status | run(queue, recorded, num_events, events, event);
}

static cl_int add_launch(void *commands, cl_command_queue queue, const cl_ulong *properties,
                         cl_kernel kernel, cl_uint dimensions, const size_t *offset,
                         const size_t *global, const size_t *local, cl_uint num_points,
                         const cl_uint *points, cl_uint *point, void **command) {
    /* pocl 7.1 may follow what is there already. */
    if (*command)
        return CL_INVALID_VALUE;
    *command = add(commands, kernel, global);
    return CL_SUCCESS;
}

static cl_int enqueue_commands(cl_uint count, cl_command_queue *queues, void *commands, WAITS) {
    return run(((struct commands *)commands)->queue, commands, num_events, events, event);
}

static cl_int configure(const struct mutable_config *config) {
    struct launch *launch = config->command;
    cl_int status = CL_SUCCESS;
    for (const struct mutable_argument *it = config->args; it < config->args + config->num_args; it++)
        status |= pocl->clSetKernelArg(launch->kernel, it->index, it->size, it->value);
    launch->global = config->global ? *config->global : launch->global;
    return status;
}

/* The second argument is a count, or in the old revision a pointer. */
cl_int clUpdateMutableCommandsKHR(void *commands, uintptr_t second, const cl_uint *types,
                                  const void **configs) {
    const struct base_config *base = getenv("OLD_MUTABLE_DISPATCH") ? (void *)second : NULL;
    cl_int status = CL_SUCCESS;
    for (cl_uint i = 0; i < (base ? base->count : (cl_uint)second); i++) {
        if (base ? base->type != 0 || base->configs[i].type != 1 : types[i] != 0)
            return CL_INVALID_VALUE;
        status |= configure(base ? &base->configs[i].config : configs[i]);
    }
    return status;
}

static cl_int accept(void *object) {
    return object ? CL_SUCCESS : CL_INVALID_VALUE;
}

#define BOARD_FUNCTIONS                                                \
    {"clImportMemoryARM", clImportMemoryARM},                          \
    {"clSVMAllocARM", pocl->clSVMAlloc},                               \
    {"clSVMFreeARM", pocl->clSVMFree},                                 \
    {"clEnqueueSVMMapARM", pocl->clEnqueueSVMMap},                     \
    {"clEnqueueSVMUnmapARM", pocl->clEnqueueSVMUnmap},                 \
    {"clSetKernelArgSVMPointerARM", pocl->clSetKernelArgSVMPointer},   \
    {"clEnqueueAcquireExternalMemObjectsKHR", hand_over},              \
    {"clEnqueueReleaseExternalMemObjectsKHR", hand_over},              \
    {"clCreateFromVA_APIMediaSurfaceINTEL", from_surface},             \
    {"clEnqueueAcquireVA_APIMediaSurfacesINTEL", hand_over},           \
    {"clCreateBufferNV", nv_buffer},                                   \
    {"clGetDeviceImageInfoQCOM", clGetDeviceImageInfoQCOM},            \
    {"clCreateSemaphoreWithPropertiesKHR", create_semaphore},          \
    {"clEnqueueSignalSemaphoresKHR", signal_semaphore},                \
    {"clEnqueueWaitSemaphoresKHR", wait_for_semaphore},                \
    {"clReleaseSemaphoreKHR", accept},                                 \
    {"clNewRecordingQCOM", clNewRecordingQCOM},                        \
    {"clEndRecordingQCOM", clEndRecordingQCOM},                        \
    {"clEnqueueRecordingQCOM", clEnqueueRecordingQCOM},                \
    {"clReleaseRecordingQCOM", accept},                                \
    {"clCreateCommandBufferKHR", create_commands},                     \
    {"clCommandNDRangeKernelKHR", add_launch},                         \
    {"clFinalizeCommandBufferKHR", accept},                            \
    {"clEnqueueCommandBufferKHR", enqueue_commands},                   \
    {"clUpdateMutableCommandsKHR", clUpdateMutableCommandsKHR},        \
    {"clReleaseCommandBufferKHR", accept},                             \
    {"clQueryMLInterfaceVersionsQCOM", accept},
