/* What an exported program may need. Each part follows a line that names it, and the program gets
 * only the parts that it uses. A part may use those above it. */
/// status
static cl_int status;
/// answer
static cl_ulong answer[ANSWER_WORDS];
/// expect
static void expect(int line, const char *call, cl_int got, cl_int wanted) {
    if (got != wanted) {
        fprintf(stderr, "line %d: %s gave %d, not %d\n", line, call, got, wanted);
        exit(1);
    }
}
/// CHECK
#define CHECK(call) expect(__LINE__, #call, call, CL_SUCCESS)
/// REFUSED
#define REFUSED(call, error) expect(__LINE__, #call, call, error)
/// CREATE
#define CREATE(call) created(__LINE__, #call, call)
static void *created(int line, const char *call, void *object) {
    expect(line, call, status, CL_SUCCESS);
    if (!object) {
        fprintf(stderr, "line %d: %s gave NULL\n", line, call);
        exit(1);
    }
    return object;
}
/// find_device
/* The device whose name holds $CL_DEVICE. Without that, the recorded one, or else the first. */
static cl_device_id find_device(const char *recorded, int twins) {
    const char *chosen = getenv("CL_DEVICE");
    cl_platform_id platforms[16] = {0};
    cl_device_id first = NULL;
    clGetPlatformIDs(15, platforms, NULL);
    for (int p = 0; platforms[p]; p++) {
        cl_device_id devices[16] = {0};
        clGetDeviceIDs(platforms[p], CL_DEVICE_TYPE_ALL, 15, devices, NULL);
        for (int d = 0; devices[d]; d++) {
            char name[1024] = "";
            clGetDeviceInfo(devices[d], CL_DEVICE_NAME, sizeof name - 1, name, NULL);
            if (chosen ? strstr(name, chosen) != NULL : !strcmp(name, recorded) && twins-- == 0)
                return devices[d];
            first = first ? first : devices[d];
        }
    }
    if (first && !chosen)
        return first;
    fputs("there is no such OpenCL device\n", stderr);
    exit(2);
}
/// announced
static cl_device_id announced(cl_device_id device, const char *recorded, const char *version) {
    char name[1024] = "", driver[1024] = "";
    clGetDeviceInfo(device, CL_DEVICE_NAME, sizeof name - 1, name, NULL);
    clGetDeviceInfo(device, CL_DRIVER_VERSION, sizeof driver - 1, driver, NULL);
    fprintf(stderr, "device: %s, driver %s\n", name, driver);
    if (*recorded && (strcmp(name, recorded) || (*version && strcmp(driver, version))))
        fprintf(stderr, "WARNING: this is not the recorded device: %s, driver %s\n", recorded, version);
    return device;
}
/// platform_of
static cl_platform_id platform_of(cl_device_id device) {
    cl_platform_id platform = NULL;
    clGetDeviceInfo(device, CL_DEVICE_PLATFORM, sizeof platform, &platform, NULL);
    return platform;
}
/// EXTENSION
#define EXTENSION(platform, name) ((name##_call)extension(platform, #name))
static void *extension(cl_platform_id platform, const char *name) {
    void *function = clGetExtensionFunctionAddressForPlatform(platform, name);
    if (!function) {
        fprintf(stderr, "the driver lacks %s\n", name);
        exit(2);
    }
    return function;
}
/// print_log
static cl_int print_log(cl_program program, cl_device_id device, cl_int built) {
    static char text[1 << 20];
    if (built != CL_SUCCESS) {
        clGetProgramBuildInfo(program, device, CL_PROGRAM_BUILD_LOG, sizeof text - 1, text, NULL);
        fprintf(stderr, "%s\n", text);
    }
    return built;
}
/// filled
static unsigned char *filled(size_t size, int byte) {
    unsigned char *bytes = calloc(size ? size : 1, 1);
    if (!bytes) {
        fputs("out of memory\n", stderr);
        exit(2);
    }
    return byte ? memset(bytes, byte, size) : bytes;
}
/// page_aligned
static unsigned char *page_aligned(size_t size) {
    unsigned char *bytes = filled(size + 4096, 0);
    return bytes + -(size_t)bytes % 4096;
}
/// copied
static unsigned char *copied(size_t size, const void *bytes) {
    return memcpy(filled(size, 0), bytes, size);
}
/// load
static unsigned char *load(size_t size, const char *path) {
    unsigned char *bytes = filled(size, 0);
    FILE *file = fopen(path, "rb");
    if (!file || fread(bytes, 1, size, file) != size) {
        fprintf(stderr, "cannot read %s; run this in the folder of its source\n", path);
        exit(2);
    }
    fclose(file);
    return bytes;
}
/// store
static void store(unsigned char *to, unsigned char *bytes, size_t size) {
    memcpy(to, bytes, size);
    free(bytes);
}
/// store_rows
static void store_rows(unsigned char *to, unsigned char *bytes, size_t width, size_t height,
                       size_t depth, size_t row_pitch, size_t slice_pitch) {
    for (size_t row = 0; row < height * depth; row++)
        memcpy(to + row % height * row_pitch + row / height * slice_pitch, bytes + row * width, width);
    free(bytes);
}
/// without_padding
static unsigned char *without_padding(const unsigned char *from, size_t width, size_t height,
                                      size_t depth, size_t row_pitch, size_t slice_pitch) {
    static unsigned char *bytes;
    free(bytes);
    bytes = filled(width * height * depth, 0);
    for (size_t row = 0; row < height * depth; row++)
        memcpy(bytes + row * width, from + row % height * row_pitch + row / height * slice_pitch, width);
    return bytes;
}
/// COMPARE
/* Memory that the application left uninitialised starts as 0xa5. With UNWRITTEN, values that are
 * still so are not compared, unless all are. */
enum { UNSIGNED = 0, SIGNED = 1, FLOATS = 2, UNWRITTEN = 4 };

static cl_ulong bits(const unsigned char *bytes, size_t width) {
    return width ? bits(bytes + 1, width - 1) << 8 | bytes[0] : 0;
}

static int are_close(cl_ulong a, cl_ulong b, size_t width, int type, cl_ulong most) {
    const cl_ulong sign = 1ull << (8 * width - 1), x = a & ~sign, y = b & ~sign;
    const cl_ulong infinity = width == 2 ? 0x7c00 : width == 4 ? 0x7f800000 : 0x7ffull << 52;
    const cl_ulong i = type & SIGNED ? a ^ sign : a, j = type & SIGNED ? b ^ sign : b;
    if (!(type & FLOATS))
        return (i > j ? i - j : j - i) <= most;
    if (x > infinity || y > infinity)
        return x > infinity && y > infinity;
    return ((a ^ b) & sign ? x + y : x > y ? x - y : y - x) <= most;
}

static void show(const char *label, cl_ulong value, size_t width, int type) {
    const union { cl_uint bits; float value; } as_float = {(cl_uint)value};
    const union { cl_ulong bits; double value; } as_double = {value};
    const cl_ulong sign = type & SIGNED ? 1ull << (8 * width - 1) : 0;
    if (type & FLOATS && width > 2)
        fprintf(stderr, "%s %.*g", label, width == 4 ? 9 : 17, width == 4 ? as_float.value : as_double.value);
    else
        fprintf(stderr, sign ? "%s %lld" : "%s %llu", label, (long long)((value ^ sign) - sign));
}

#define COMPARE(...) compare(__LINE__, __VA_ARGS__)
static void compare(int line, const unsigned char *got, unsigned char *wanted, size_t size,
                    size_t width, int type, cl_ulong most) {
    const cl_ulong unwritten = 0xa5a5a5a5a5a5a5a5ull >> (64 - 8 * width);
    const int may_skip = type & UNWRITTEN && size && memcmp(got, got + 1, size - 1);
    for (size_t at = memcmp(got, wanted, size) ? 0 : size; at < size; at += width) {
        const cl_ulong a = bits(got + at, width), b = bits(wanted + at, width);
        if (a == b || (may_skip && a == unwritten) || are_close(a, b, width, type, most))
            continue;
        fprintf(stderr, "line %d: wrong result at byte offset %lu:", line, (unsigned long)at);
        show(" got", a, width, type);
        show(", expected", b, width, type);
        fputs("\n", stderr);
        exit(1);
    }
    free(wanted);
}
/// on_context_error
static void CL_CALLBACK on_context_error(const char *message, const void *more, size_t size, void *data) {
    (void)more, (void)size, (void)data;
    fprintf(stderr, "%s\n", message);
}
/// on_event
static void CL_CALLBACK on_event(cl_event event, cl_int state, void *data) {
    (void)event, (void)state, (void)data;
}
/// on_svm_free
static void CL_CALLBACK on_svm_free(cl_command_queue queue, cl_uint count, void *pointers[], void *data) {
    (void)queue, (void)count, (void)pointers, (void)data;
}
/// on_context
static void CL_CALLBACK on_context(cl_context context, void *data) {
    (void)context, (void)data;
}
/// on_mem
static void CL_CALLBACK on_mem(cl_mem memory, void *data) {
    (void)memory, (void)data;
}
/// on_program
static void CL_CALLBACK on_program(cl_program program, void *data) {
    (void)program, (void)data;
}
