/* A program with a loader inside it. It asks of a platform what the Khronos loader of 2026 asks, and
 * then prints the platform's name. It takes the library from OCL_ICD_FILENAMES. */
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl_icd.h>
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { PLATFORM_UNLOADABLE = 0x0921 };

static const char *ask(cl_platform_id platform, cl_platform_info name) {
    static char text[4096];
    size_t size;
    cl_api_clGetPlatformInfo info = (*(cl_icd_dispatch **)platform)->clGetPlatformInfo;
    if (info(platform, name, 0, NULL, &size) || info(platform, name, size, text, NULL))
        exit(1);
    return text;
}

int main(int count, char **words) {
    void *(*fetch)(const char *) =
        dlsym(dlopen(getenv("OCL_ICD_FILENAMES"), RTLD_NOW), "clGetExtensionFunctionAddress");
    cl_api_clGetPlatformIDs list = (cl_api_clGetPlatformIDs)fetch("clIcdGetPlatformIDsKHR");
    cl_platform_id platform;
    if (list(1, &platform, NULL))
        return 1;
    /* An older loader asks only for the suffix. */
    if (count == 1 || strcmp(words[1], "old") != 0)
        if (strstr(ask(platform, CL_PLATFORM_EXTENSIONS), "cl_khr_icd_unloadable"))
            ask(platform, PLATFORM_UNLOADABLE);
    ask(platform, CL_PLATFORM_ICD_SUFFIX_KHR);
    puts(ask(platform, count > 2 ? CL_PLATFORM_EXTENSIONS : CL_PLATFORM_NAME));
}
