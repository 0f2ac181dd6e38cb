/* CLBlast's GEMM in half precision, checked against the host. The inputs are quarters, so every
 * sum is exact in half whatever its order. */
#define CL_TARGET_OPENCL_VERSION 120
#include <clblast_c.h>
#include <clblast_half.h>
#include <stdio.h>
#include <stdlib.h>

enum { M = 67, N = 45, K = 33 };

static void check(int status, const char *what) {
    if (status) {
        fprintf(stderr, "%s: %d\n", what, status);
        exit(1);
    }
}

static cl_mem upload(cl_context context, cl_half *values, size_t count) {
    static unsigned state = 1;
    for (size_t i = 0; i < count; i++) {
        state = state * 1664525u + 1013904223u;
        values[i] = FloatToHalf(((int)(state >> 29) - 4) / 4.0f);
    }
    cl_int status;
    cl_mem buffer =
        clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, count * sizeof *values, values, &status);
    check(status, "clCreateBuffer");
    return buffer;
}

int main(void) {
    static cl_half a[M * K], b[K * N], c[M * N], result[M * N];
    cl_platform_id platform;
    cl_device_id device;
    check(clGetPlatformIDs(1, &platform, NULL), "clGetPlatformIDs");
    check(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL), "clGetDeviceIDs");
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    cl_command_queue queue = clCreateCommandQueue(context, device, 0, NULL);
    cl_mem A = upload(context, a, M * K), B = upload(context, b, K * N);
    cl_mem C = upload(context, c, M * N);
    check(CLBlastHgemm(CLBlastLayoutRowMajor, CLBlastTransposeNo, CLBlastTransposeNo, M, N, K,
                       FloatToHalf(2), A, 0, K, B, 0, N, FloatToHalf(-1), C, 0, N, &queue, NULL),
          "CLBlastHgemm");
    check(clEnqueueReadBuffer(queue, C, CL_TRUE, 0, sizeof result, result, 0, NULL, NULL),
          "clEnqueueReadBuffer");

    int mismatches = 0;
    for (int i = 0; i < M * N; i++) {
        float expected = -HalfToFloat(c[i]);
        for (int k = 0; k < K; k++)
            expected += 2 * HalfToFloat(a[i / N * K + k]) * HalfToFloat(b[k * N + i % N]);
        mismatches += expected != HalfToFloat(result[i]);
    }
    printf("%d of %d results differ from the host's\n", mismatches, M * N);
    return mismatches != 0;
}
