/* Six kernels for the engine's benchmark. Usage: kernels NAME SCALE ROUNDS
 *
 * SCALE multiplies the work. Each result is checked against the host's. It prints the CPU time of
 * one round, without the first, which may compile. */
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define REQUIRE(holds) ((holds) ? (void)0 : (fprintf(stderr, "line %d failed\n", __LINE__), exit(1)))
#define SOURCE(...) #__VA_ARGS__
#define SET(index, value) REQUIRE(!clSetKernelArg(kernel, index, sizeof(value), &(value)))

static cl_device_id device;
static cl_context context;
static cl_command_queue queue;
static cl_kernel kernel;
static size_t scale;
static int rounds;

static void build(const char *body) {
    /* A driver with no half arithmetic keeps halves in memory, and computes with floats. */
    const char *sources[] = {"#if defined cl_khr_fp16 && !defined NO_HALF\n"
                             "#pragma OPENCL EXTENSION cl_khr_fp16 : enable\n"
                             "#define real4 half4\n#define LOAD(i, p) vload4(i, p)\n"
                             "#define STORE(v, i, p) vstore4(v, i, p)\n#else\n#define real4 float4\n"
                             "#define LOAD vload_half4\n#define STORE vstore_half4\n#endif\n",
                             body};
    cl_program program = clCreateProgramWithSource(context, 2, sources, NULL, NULL);
    /* Oclgrind lists the extension, and cannot run it. */
    char name[256] = "";
    clGetDeviceInfo(device, CL_DEVICE_NAME, sizeof name, name, NULL);
    REQUIRE(!clBuildProgram(program, 1, &device, strstr(name, "Oclgrind") ? "-DNO_HALF" : "", NULL, NULL));
    REQUIRE(kernel = clCreateKernel(program, "k", NULL));
}

static cl_mem buffer(int index, size_t size, void *bytes) {
    cl_mem memory = clCreateBuffer(context, bytes ? CL_MEM_COPY_HOST_PTR : 0, size, bytes, NULL);
    SET(index, memory);
    return memory;
}

static void *contents(cl_mem memory, size_t size) {
    void *bytes = malloc(size);
    REQUIRE(!clEnqueueReadBuffer(queue, memory, CL_TRUE, 0, size, bytes, 0, NULL, NULL));
    return bytes;
}

/* Small whole numbers, so that sums are exact. */
static float *numbers(size_t count) {
    float *values = malloc(count * sizeof *values);
    for (size_t i = 0; i < count; i++) values[i] = rand() % 4;
    return values;
}

static double cpu_microseconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &now);
    return now.tv_sec * 1e6 + now.tv_nsec / 1e3;
}

static void time_launches(size_t width, size_t height, size_t group_width, size_t group_height) {
    size_t global[] = {width, height}, local[] = {group_width, group_height};
    double least = INFINITY;
    for (int round = 0; round <= rounds; round++) {
        double start = cpu_microseconds();
        REQUIRE(!clEnqueueNDRangeKernel(queue, kernel, 2, NULL, global, local, 0, NULL, NULL));
        REQUIRE(!clFinish(queue));
        if (round > 0) least = fmin(least, cpu_microseconds() - start);
    }
    printf("cpu_us=%.1f\n", least);
}

static void gemm(void) {
    build(SOURCE(kernel void k(const global float *a, const global float *b, global float *c, int n) {
        local float left[16][16], right[16][16];
        int x = get_local_id(0), y = get_local_id(1), column = get_global_id(0), row = get_global_id(1);
        float sum = 0;
        for (int tile = 0; tile < n; tile += 16) {
            left[y][x] = a[row * n + tile + x];
            right[y][x] = b[(tile + y) * n + column];
            barrier(CLK_LOCAL_MEM_FENCE);
            for (int i = 0; i < 16; i++) sum += left[y][i] * right[i][x];
            barrier(CLK_LOCAL_MEM_FENCE);
        }
        c[row * n + column] = sum;
    }));
    int n = 128;
    size_t rows = 16 * scale;
    float *a = numbers(rows * n), *b = numbers(n * n);
    buffer(0, 4 * rows * n, a), buffer(1, 4 * n * n, b), SET(3, n);
    cl_mem product = buffer(2, 4 * rows * n, NULL);
    time_launches(n, rows, 16, 16);
    float *c = contents(product, 4 * rows * n);
    for (size_t at = 0; at < rows * n; at += 7) {
        for (int i = 0; i < n; i++) c[at] -= a[at / n * n + i] * b[i * n + at % n];
        REQUIRE(c[at] == 0);
    }
}

/* 3x3 from four channels to four, as inference on a phone does it. */
static void convolution(void) {
    build(SOURCE(kernel void k(const global half *in, const global half *weights, global half *out) {
        int x = get_global_id(0), y = get_global_id(1), width = get_global_size(0);
        real4 sum = 0;
        for (int tap = 0; tap < 9; tap++) {
            real4 v = LOAD((y + tap / 3) * (width + 2) + x + tap % 3, in);
            sum += v.x * LOAD(4 * tap, weights) + v.y * LOAD(4 * tap + 1, weights);
            sum += v.z * LOAD(4 * tap + 2, weights) + v.w * LOAD(4 * tap + 3, weights);
        }
        STORE(sum, y * width + x, out);
    }));
    const cl_half one = 0x3c00;
    size_t width = 128, height = 8 * scale, count = 4 * (width + 2) * (height + 2);
    cl_half *in = malloc(2 * count), weights[144];
    for (size_t i = 0; i < count; i++) in[i] = rand() % 2 * one;
    for (int i = 0; i < 144; i++) weights[i] = rand() % 2 * one;
    buffer(0, 2 * count, in), buffer(1, sizeof weights, weights);
    cl_mem result = buffer(2, 8 * width * height, NULL);
    time_launches(width, height, 16, 8);
    cl_half *out = contents(result, 8 * width * height);
    for (size_t at = 0; at < 4 * width * height; at += 7) {
        size_t x = at / 4 % width, y = at / 4 / width, sum = 0;
        for (int i = 0; i < 36; i++)
            sum += in[4 * ((y + i / 12) * (width + 2) + x + i / 4 % 3) + i % 4] && weights[4 * i + at % 4];
        REQUIRE(sum == (out[at] ? ldexp(1024 + out[at] % 1024, out[at] / 1024 - 25) : 0));
    }
}

/* Stockham's radix-2 transform of 512 points for each work-group. */
static void fft(void) {
    build(SOURCE(kernel void k(const global float2 *in, global float2 *out) {
        local float2 points[512];
        int i = get_local_id(0), first = 512 * get_group_id(0);
        float2 a = in[first + i], b = in[first + i + 256];
        for (int span = 1; span < 512; span *= 2) {
            int step = i & (span - 1), to = 2 * i - step;
            float cosine, sine = sincos(-M_PI_F * step / span, &cosine);
            b = (float2)(b.x * cosine - b.y * sine, b.x * sine + b.y * cosine);
            points[to] = a + b;
            points[to + span] = a - b;
            barrier(CLK_LOCAL_MEM_FENCE);
            a = points[i];
            b = points[i + 256];
            barrier(CLK_LOCAL_MEM_FENCE);
        }
        out[first + i] = a;
        out[first + i + 256] = b;
    }));
    size_t count = 512 * 4 * scale;
    float *in = numbers(2 * count);
    buffer(0, 8 * count, in);
    cl_mem result = buffer(1, 8 * count, NULL);
    time_launches(count / 2, 1, 256, 1);
    float *out = contents(result, 8 * count);
    for (size_t at = 0; at < count; at += 101) {
        double real = 0;
        for (size_t i = 0, first = at - at % 512; i < 512; i++) {
            double angle = -2 * M_PI * i * (at % 512) / 512;
            real += in[2 * (first + i)] * cos(angle) - in[2 * (first + i) + 1] * sin(angle);
        }
        REQUIRE(fabs(real - out[2 * at]) < 0.01);
    }
}

static void reduction(void) {
    build(SOURCE(kernel void k(const global float *in, global float *out, local float *sums, int count) {
        int i = get_local_id(0);
        float sum = 0;
        for (int at = get_global_id(0); at < count; at += get_global_size(0)) sum += in[at];
        sums[i] = sum;
        for (int half_size = get_local_size(0) / 2; half_size > 0; half_size /= 2) {
            barrier(CLK_LOCAL_MEM_FENCE);
            if (i < half_size) sums[i] += sums[i + half_size];
        }
        if (i == 0) out[get_group_id(0)] = sums[0];
    }));
    size_t groups = 17 * scale;
    int count = 8 * 256 * groups;
    float *in = numbers(count);
    buffer(0, 4 * count, in), SET(3, count);
    REQUIRE(!clSetKernelArg(kernel, 2, 4 * 256, NULL));
    cl_mem result = buffer(1, 4 * groups, NULL);
    time_launches(256 * groups, 1, 256, 1);
    float *out = contents(result, 4 * groups);
    double difference = 0;
    for (int i = 0; i < count; i++) difference += in[i] - ((size_t)i < groups ? out[i] : 0);
    REQUIRE(difference == 0);
}

/* A 5x5 box filter of an image. */
static void blur(void) {
    build(SOURCE(kernel void k(read_only image2d_t in, write_only image2d_t out) {
        const sampler_t edge = CLK_ADDRESS_CLAMP_TO_EDGE | CLK_FILTER_NEAREST;
        int2 at = (int2)(get_global_id(0), get_global_id(1));
        float4 sum = 0;
        for (int y = -2; y <= 2; y++)
            for (int x = -2; x <= 2; x++) sum += read_imagef(in, edge, at + (int2)(x, y));
        write_imagef(out, at, sum / 25);
    }));
    size_t width = 128, height = 8 * scale, count = 4 * width * height;
    cl_uchar *in = malloc(count), *out = malloc(count);
    for (size_t i = 0; i < count; i++) in[i] = rand();
    cl_image_format format = {CL_RGBA, CL_UNORM_INT8};
    cl_image_desc shape = {.image_type = CL_MEM_OBJECT_IMAGE2D, .image_width = width, .image_height = height};
    cl_mem from = clCreateImage(context, CL_MEM_COPY_HOST_PTR, &format, &shape, in, NULL);
    cl_mem to = clCreateImage(context, 0, &format, &shape, NULL, NULL);
    SET(0, from), SET(1, to);
    time_launches(width, height, 16, 8);
    size_t origin[3] = {0}, region[] = {width, height, 1};
    REQUIRE(!clEnqueueReadImage(queue, to, CL_TRUE, origin, region, 0, 0, out, 0, NULL, NULL));
    for (size_t y = 2; y < height - 2; y++) {
        size_t at = 4 * (y * width + 2 + y % 100), sum = 0;
        for (int i = 0; i < 25; i++) sum += in[at + 4 * ((i / 5 - 2) * width + i % 5 - 2)];
        REQUIRE(fabs(sum / 25.0 - out[at]) <= 1);
    }
}

/* A bitonic sort of 512 keys for each work-group. */
static void sort(void) {
    build(SOURCE(kernel void k(const global uint *in, global uint *out) {
        local uint keys[512];
        uint i = get_local_id(0), first = 512 * get_group_id(0);
        keys[i] = in[first + i];
        keys[i + 256] = in[first + i + 256];
        for (uint size = 2; size <= 512; size *= 2) {
            for (uint stride = size / 2; stride > 0; stride /= 2) {
                barrier(CLK_LOCAL_MEM_FENCE);
                uint at = 2 * i - (i & (stride - 1)), a = keys[at], b = keys[at + stride];
                bool rises = (at & size) == 0;
                keys[at] = rises ? min(a, b) : max(a, b);
                keys[at + stride] = rises ? max(a, b) : min(a, b);
            }
        }
        barrier(CLK_LOCAL_MEM_FENCE);
        out[first + i] = keys[i];
        out[first + i + 256] = keys[i + 256];
    }));
    size_t count = 512 * 4 * scale;
    cl_uint *in = malloc(4 * count), difference = 0;
    for (size_t i = 0; i < count; i++) in[i] = rand();
    buffer(0, 4 * count, in);
    cl_mem result = buffer(1, 4 * count, NULL);
    time_launches(count / 2, 1, 256, 1);
    cl_uint *out = contents(result, 4 * count);
    for (size_t i = 0; i < count; i++) {
        difference += in[i] - out[i];
        REQUIRE(i % 512 == 0 || out[i - 1] <= out[i]);
    }
    REQUIRE(difference == 0);
}

int main(int argc, char **argv) {
    const char *names[] = {"gemm", "convolution", "fft", "reduction", "blur", "sort"};
    void (*const runs[])(void) = {gemm, convolution, fft, reduction, blur, sort};
    int which = 0;
    while (argc == 4 && which < 6 && strcmp(argv[1], names[which])) which++;
    if (argc != 4 || which == 6 || atoi(argv[2]) < 1 || atoi(argv[3]) < 1) {
        fputs("usage: kernels gemm|convolution|fft|reduction|blur|sort SCALE ROUNDS\n", stderr);
        return 2;
    }
    scale = atoi(argv[2]), rounds = atoi(argv[3]);
    cl_platform_id platform;
    REQUIRE(!clGetPlatformIDs(1, &platform, NULL));
    REQUIRE(!clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL));
    REQUIRE(context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL));
    REQUIRE(queue = clCreateCommandQueue(context, device, 0, NULL));
    runs[which]();
    return 0;
}
