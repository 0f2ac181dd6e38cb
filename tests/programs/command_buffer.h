/* cl_khr_command_buffer 0.9.0, as pocl 3.1 has it. Later revisions add a `properties` argument to
 * the copy and the fill, so the prototypes in the installed headers cannot be trusted. */
typedef struct command_buffer *command_buffer;
typedef cl_uint sync_point;

static command_buffer (*clCreateCommandBufferKHR)(cl_uint num_queues,
                                                  const cl_command_queue *queues,
                                                  const cl_ulong *properties, cl_int *status);
static cl_int (*clFinalizeCommandBufferKHR)(command_buffer commands);
static cl_int (*clRetainCommandBufferKHR)(command_buffer commands);
static cl_int (*clReleaseCommandBufferKHR)(command_buffer commands);
static cl_int (*clEnqueueCommandBufferKHR)(cl_uint num_queues, cl_command_queue *queues,
                                           command_buffer commands, cl_uint num_events,
                                           const cl_event *events, cl_event *event);
static cl_int (*clCommandCopyBufferKHR)(command_buffer commands, cl_command_queue queue,
                                        cl_mem from, cl_mem to, size_t from_offset,
                                        size_t to_offset, size_t size, cl_uint num_points,
                                        const sync_point *points, sync_point *point,
                                        void *mutable_handle);
static cl_int (*clCommandFillBufferKHR)(command_buffer commands, cl_command_queue queue,
                                        cl_mem buffer, const void *pattern, size_t pattern_size,
                                        size_t offset, size_t size, cl_uint num_points,
                                        const sync_point *points, sync_point *point,
                                        void *mutable_handle);
static cl_int (*clCommandNDRangeKernelKHR)(command_buffer commands, cl_command_queue queue,
                                           const cl_ulong *properties, cl_kernel kernel,
                                           cl_uint work_dim, const size_t *offset,
                                           const size_t *global, const size_t *local,
                                           cl_uint num_points, const sync_point *points,
                                           sync_point *point, void *mutable_handle);

#define FETCH(name) EXPECT((name = clGetExtensionFunctionAddressForPlatform(platform, #name)))

static command_buffer create_command_buffer(void) {
    FETCH(clCreateCommandBufferKHR);
    FETCH(clFinalizeCommandBufferKHR);
    FETCH(clRetainCommandBufferKHR);
    FETCH(clReleaseCommandBufferKHR);
    FETCH(clEnqueueCommandBufferKHR);
    FETCH(clCommandCopyBufferKHR);
    FETCH(clCommandFillBufferKHR);
    FETCH(clCommandNDRangeKernelKHR);
    /* Simultaneous use: a wait can return before the driver stops counting the buffer as pending.
     */
    const cl_ulong flags = 0x1293, simultaneous_use = 1,
                   properties[] = {flags, simultaneous_use, 0};
    cl_int status;
    command_buffer made = clCreateCommandBufferKHR(1, &queue, properties, &status);
    CHECK(status);
    return made;
}
