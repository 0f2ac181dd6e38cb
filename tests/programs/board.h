/* The vendors' extensions that board.c calls and stand_in_board.h provides. The installed headers
 * lack some of them, and have others in only one of their revisions. */
#ifndef BOARD_H
#define BOARD_H

#include <CL/cl.h>

enum {
    IMPORT_TYPE_ARM = 0x40B2,
    IMPORT_TYPE_DMA_BUF_ARM = 0x40B4,
    EXTERNAL_MEMORY_OPAQUE_FD = 0x2060,
    EXTERNAL_MEMORY_DMA_BUF = 0x2067,
    MEM_DEVICE_HANDLE_LIST = 0x2051,
    MEM_EXT_HOST_PTR_QCOM = 1 << 29,
    ION_HOST_PTR_QCOM = 0x40A8,
    ANDROID_BUFFER_HOST_PTR_QCOM = 0x40C6,
    DMABUF_HOST_PTR_QCOM = 0x411D,
    SEMAPHORE_TYPE = 0x203D,
    SEMAPHORE_DEVICE_HANDLE_LIST = 0x2053,
    SEMAPHORE_SYNC_FD = 0x2058,
};

struct qcom_host_ptr {
    cl_uint allocation_type, host_cache_policy;
    int file;
    void *host_ptr;
};

struct qcom_argument {
    cl_uint dispatch, index;
    size_t size;
    const void *value;
};

struct qcom_offset {
    cl_uint dispatch;
    size_t offsets[3];
};

struct qcom_sizes {
    cl_uint dispatch;
    const size_t *sizes;
};

struct mutable_argument {
    cl_uint index;
    size_t size;
    const void *value;
};

struct mutable_config {
    void *command;
    cl_uint num_args, num_svm_args, num_exec_infos, work_dim;
    const struct mutable_argument *args, *svm_args, *exec_infos;
    const size_t *offset, *global, *local;
};

/* Mutable dispatch before revision 0.9.2 */
struct chained_config {
    cl_uint type;
    const void *next;
    struct mutable_config config;
};

struct base_config {
    cl_uint type;
    const void *next;
    cl_uint count;
    const struct chained_config *configs;
};

#define WAITS cl_uint num_events, const cl_event *events, cl_event *event
#define QCOM_CHANGES                                                                 \
    size_t num_args, const struct qcom_argument *args, size_t num_offsets,           \
        const struct qcom_offset *offsets, size_t num_globals,                       \
        const struct qcom_sizes *globals, size_t num_locals, const struct qcom_sizes *locals

typedef cl_mem import_fn(cl_context, cl_mem_flags, const intptr_t *, void *, size_t, cl_int *);
typedef cl_int objects_fn(cl_command_queue, cl_uint, const cl_mem *, WAITS);
typedef void *create_semaphore_fn(cl_context, const cl_ulong *, cl_int *);
typedef cl_int semaphores_fn(cl_command_queue, cl_uint, void *const *, const cl_ulong *, WAITS);
typedef void *new_recording_fn(cl_command_queue, cl_int *);
typedef cl_int enqueue_recording_fn(cl_command_queue, void *, QCOM_CHANGES, WAITS);
typedef void *create_commands_fn(cl_uint, const cl_command_queue *, const cl_ulong *, cl_int *);
typedef cl_int add_launch_fn(void *, cl_command_queue, const cl_ulong *, cl_kernel, cl_uint,
                             const size_t *, const size_t *, const size_t *, cl_uint,
                             const cl_uint *, cl_uint *, void **);
typedef cl_int enqueue_commands_fn(cl_uint, cl_command_queue *, void *, WAITS);
typedef cl_int update_fn(void *, cl_uint, const cl_uint *, const void **);
typedef cl_int old_update_fn(void *, const struct base_config *);
typedef cl_int object_fn(void *);
typedef cl_mem nv_buffer_fn(cl_context, cl_mem_flags, cl_ulong, size_t, void *, cl_int *);
typedef cl_int image_info_fn(cl_device_id, size_t, size_t, const cl_image_format *, cl_uint, size_t,
                             void *, size_t *);
typedef cl_mem surface_fn(cl_context, cl_mem_flags, unsigned *, cl_uint, cl_int *);

#endif
