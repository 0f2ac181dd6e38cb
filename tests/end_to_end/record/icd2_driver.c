/* A driver of cl_khr_icd 2.0 with one platform and no device. Its name tells whether it was given its
 * dispatch data. With -DONE_TAG it lacks the second tag, so a loader must ignore it. */
#include <stdint.h>
#include <string.h>

enum { UNLOAD_COMPILER_SLOT = 31, INVALID_VALUE = -30, DEVICE_NOT_FOUND = -1 };
#define TAG (sizeof(void *) == 8 ? (uintptr_t)0x4F50454E434C3331 : 0x434C3331)

static uintptr_t table[160];
static struct {
    uintptr_t *dispatch;
    void **data;
} platform = {table, NULL};

static int list_platforms(unsigned room, void **platforms, unsigned *count) {
    table[0] = TAG;
#ifndef ONE_TAG
    table[UNLOAD_COMPILER_SLOT] = TAG;
#endif
    if (room > 0)
        *platforms = &platform;
    if (count)
        *count = 1;
    return 0;
}

static int platform_info(void *, unsigned, size_t room, char *value, size_t *size) {
    const char *text = platform.data && platform.data[1] == platform_info ? "managed" : "unmanaged";
    if (value && room <= strlen(text))
        return INVALID_VALUE;
    if (value)
        strcpy(value, text);
    if (size)
        *size = strlen(text) + 1;
    return 0;
}

static int list_devices(void) { return DEVICE_NOT_FOUND; }

static void *function(void *, const char *name) {
    return strcmp(name, "clGetPlatformInfo") == 0 ? (void *)platform_info
           : strcmp(name, "clGetDeviceIDs") == 0  ? (void *)list_devices
                                                  : NULL;
}

static int set_data(void *, void **data) {
    platform.data = data;
    return 0;
}

void *clGetExtensionFunctionAddress(const char *name) {
    return strcmp(name, "clIcdGetPlatformIDsKHR") == 0                  ? (void *)list_platforms
           : strcmp(name, "clIcdGetFunctionAddressForPlatformKHR") == 0 ? (void *)function
           : strcmp(name, "clIcdSetPlatformDispatchDataKHR") == 0       ? (void *)set_data
                                                                        : NULL;
}
