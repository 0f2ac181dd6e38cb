/* builds OPTIONS SOURCE STEP...
 *
 * Takes these steps with the kernel k of the source, whose only argument is a buffer of 16 words:
 *   build   builds the source, or prints "failed" and ends
 *   save    writes the program's binary to the file "binary"
 *   load    builds the program from that file
 *   run     runs k on a zeroed buffer, and prints the first word
 *   copyN   copies the first word of that buffer, times N, with a kernel that comes from a binary
 */
#include "../../programs/common.h"

static unsigned char binary[1 << 22];

static size_t fetch_binary(cl_program program) {
    size_t size;
    unsigned char *place = binary;
    CHECK(clGetProgramInfo(program, CL_PROGRAM_BINARY_SIZES, sizeof size, &size, NULL));
    EXPECT(size <= sizeof binary);
    CHECK(clGetProgramInfo(program, CL_PROGRAM_BINARIES, sizeof place, &place, NULL));
    return size;
}

static cl_program load_binary(size_t size) {
    const unsigned char *place = binary;
    cl_int loaded = 1, status;
    cl_program program =
        clCreateProgramWithBinary(context, 1, &device, &size, &place, &loaded, &status);
    CHECK(status);
    CHECK(loaded);
    CHECK(clBuildProgram(program, 1, &device, NULL, NULL, NULL));
    return program;
}

/* Runs a kernel whose first argument is a new buffer, and prints the first word of that. */
static cl_mem run(cl_kernel kernel) {
    cl_uint words[16] = {0};
    size_t one = 1;
    cl_mem out = create_buffer(CL_MEM_COPY_HOST_PTR, sizeof words, words);
    SET_ARG(kernel, 0, out);
    CHECK(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &one, NULL, 0, NULL, NULL));
    CHECK(clEnqueueReadBuffer(queue, out, CL_TRUE, 0, sizeof words, words, 0, NULL, NULL));
    printf("%u\n", words[0]);
    return out;
}

int main(int argc, char **argv) {
    cl_program program = NULL;
    cl_mem result = NULL;
    open_device();
    for (int at = 3; at < argc; at++) {
        if (strcmp(argv[at], "build") == 0) {
            program = create_program(argv[2]);
            if (clBuildProgram(program, 1, &device, argv[1], NULL, NULL) != CL_SUCCESS)
                return puts("failed") < 0;
        } else if (strcmp(argv[at], "save") == 0) {
            FILE *file = fopen("binary", "wb");
            EXPECT(fwrite(binary, fetch_binary(program), 1, file) == 1 && fclose(file) == 0);
        } else if (strcmp(argv[at], "load") == 0) {
            program = load_binary(fread(binary, 1, sizeof binary, fopen("binary", "rb")));
        } else if (strcmp(argv[at], "run") == 0) {
            result = run(create_kernel(program, "k"));
        } else {
            const char *source = "kernel void copy(global uint *to, const global uint *from, uint n)"
                                 "{ *to = *from * n; }";
            cl_kernel copy = create_kernel(load_binary(fetch_binary(build(source, NULL))), "copy");
            cl_uint factor = atoi(argv[at] + strlen("copy"));
            SET_ARG(copy, 1, result);
            SET_ARG(copy, 2, factor);
            run(copy);
        }
    }
    return 0;
}
