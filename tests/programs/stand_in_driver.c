/* Stands in for a board's libOpenCL.so that is not an ICD: it exports a few OpenCL 1.1 functions,
 * and calls its own exports. With -DEXTENSIONS it also has Arm's import of host memory and Intel's
 * unified shared memory, and with -DBOARD all of stand_in_board.h. pocl does the work. */
#define CL_TARGET_OPENCL_VERSION 300
#define CL_USE_DEPRECATED_OPENCL_1_1_APIS
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
/* The header declares some of the board's functions with the types of another revision. */
#define clImportMemoryARM declared_import
#define clGetDeviceImageInfoQCOM declared_image_info
#define clUpdateMutableCommandsKHR declared_update
#include <CL/cl_icd.h>
#undef clImportMemoryARM
#undef clGetDeviceImageInfoQCOM
#undef clUpdateMutableCommandsKHR
#include <dlfcn.h>
#include <string.h>

static const cl_icd_dispatch *pocl;

cl_int clGetPlatformIDs(cl_uint room, cl_platform_id *platforms, cl_uint *count) {
    void *library = dlopen("libpocl.so.2", RTLD_NOW);
    void *(*fetch)(const char *) = dlsym(library, "clGetExtensionFunctionAddress");
    cl_api_clGetPlatformIDs list = fetch("clIcdGetPlatformIDsKHR");
    cl_platform_id first;
    list(1, &first, NULL);
    pocl = *(cl_icd_dispatch **)first;
    return list(room, platforms, count);
}

cl_int clGetPlatformInfo(cl_platform_id platform, cl_platform_info name, size_t room, void *value,
                         size_t *size) {
    const char *text = name == CL_PLATFORM_VERSION      ? "OpenCL 1.1 stand-in"
                       : name == CL_PLATFORM_EXTENSIONS ? ""
                                                        : NULL;
    if (name == CL_PLATFORM_ICD_SUFFIX_KHR || (text && value && room <= strlen(text)))
        return CL_INVALID_VALUE;
    if (!text)
        return pocl->clGetPlatformInfo(platform, name, room, value, size);
    if (value)
        strcpy(value, text);
    if (size)
        *size = strlen(text) + 1;
    return CL_SUCCESS;
}

cl_int clFinish(cl_command_queue queue) {
    cl_int status = clFlush(queue);
    return status == CL_SUCCESS ? pocl->clFinish(queue) : status;
}

/* No function here takes more words than this, and each takes only integers and pointers. */
#define WORDS                                                                                 \
    size_t a, size_t b, size_t c, size_t d, size_t e, size_t f, size_t g, size_t h, size_t i, \
        size_t j, size_t k, size_t l, size_t m, size_t n

#define FORWARD(name)                                                                     \
    size_t forward_##name(WORDS) __asm__(#name);                                          \
    size_t forward_##name(WORDS) {                                                        \
        return ((size_t (*)(WORDS))pocl->name)(a, b, c, d, e, f, g, h, i, j, k, l, m, n); \
    }

FORWARD(clGetDeviceIDs)
FORWARD(clCreateContext)
FORWARD(clReleaseContext)
FORWARD(clCreateCommandQueue)
FORWARD(clReleaseCommandQueue)
FORWARD(clFlush)
FORWARD(clReleaseMemObject)
FORWARD(clCreateProgramWithSource)
FORWARD(clBuildProgram)
FORWARD(clReleaseProgram)
FORWARD(clCreateKernel)
FORWARD(clSetKernelArg)
FORWARD(clReleaseKernel)
FORWARD(clEnqueueReadBuffer)
FORWARD(clEnqueueWriteBufferRect)
FORWARD(clEnqueueWriteBuffer)
FORWARD(clEnqueueMapBuffer)
FORWARD(clEnqueueUnmapMemObject)

#ifdef BOARD
#include "stand_in_board.h"
#else
#define BOARD_FUNCTIONS
FORWARD(clGetDeviceInfo)
FORWARD(clCreateBuffer)
FORWARD(clEnqueueNDRangeKernel)
#endif

#if defined(EXTENSIONS) || defined(BOARD)
static cl_mem import(cl_context context, cl_mem_flags flags, const void *properties, void *memory,
                     size_t size, cl_int *status) {
    return pocl->clCreateBuffer(context, flags | CL_MEM_USE_HOST_PTR, size, memory, status);
}

static void *host_alloc(cl_context context, const void *properties, size_t size, cl_uint alignment,
                        cl_int *status) {
    *status = CL_SUCCESS;
    return pocl->clSVMAlloc(context, CL_MEM_READ_WRITE | CL_MEM_SVM_FINE_GRAIN_BUFFER, size,
                            alignment);
}

static void *device_alloc(cl_context context, cl_device_id device, const void *properties,
                          size_t size, cl_uint alignment, cl_int *status) {
    return host_alloc(context, properties, size, alignment, status);
}

static cl_int free_memory(cl_context context, void *memory) {
    pocl->clSVMFree(context, memory);
    return CL_SUCCESS;
}

void *clGetExtensionFunctionAddressForPlatform(cl_platform_id platform, const char *name) {
    const struct {
        const char *name;
        void *function;
    } functions[] = {
        BOARD_FUNCTIONS
        {"clImportMemoryARM", import},
        {"clHostMemAllocINTEL", host_alloc},
        {"clDeviceMemAllocINTEL", device_alloc},
        {"clSharedMemAllocINTEL", device_alloc},
        {"clMemBlockingFreeINTEL", free_memory},
        {"clSetKernelArgMemPointerINTEL", pocl->clSetKernelArgSVMPointer},
        {"clEnqueueMemcpyINTEL", pocl->clEnqueueSVMMemcpy},
        {"clEnqueueMemFillINTEL", pocl->clEnqueueSVMMemFill},
        {"clCreateCommandQueueWithPropertiesKHR", pocl->clCreateCommandQueueWithProperties},
    };
    for (size_t i = 0; i < sizeof functions / sizeof *functions; i++)
        if (strcmp(name, functions[i].name) == 0)
            return functions[i].function;
    return NULL;
}
#endif
