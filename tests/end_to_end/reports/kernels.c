/* Applications whose kernels are the subject of a report. */
#include "../../programs/common.h"

/* Runs the kernel `secret_main` of the file in $KERNEL, with the options in $OPTIONS. */
static void from_file(void) {
    static char source[1 << 20];
    cl_uint words[N];
    FILE *file = fopen(getenv("KERNEL"), "r");
    EXPECT(file && fread(source, 1, sizeof source - 1, file) > 0);
    cl_kernel kernel = build_kernel(source, getenv("OPTIONS"), "secret_main");
    cl_mem in = seeded_buffer(words, 0), out = create_buffer(0, BYTES, NULL);
    SET_ARG(kernel, 0, in);
    SET_ARG(kernel, 1, out);
    launch(queue, kernel, NULL, NULL);
    CHECK(clEnqueueReadBuffer(queue, out, CL_TRUE, 0, BYTES, words, 0, NULL, NULL));
    print_checksum("result", words, BYTES);
}

/* `mix` often lands halfway between two steps, where a driver may round either way. `sharpen`
 * magnifies that. */
static const char FILTERS[] =
    "constant sampler_t edge =\n"
    "    CLK_NORMALIZED_COORDS_FALSE | CLK_ADDRESS_CLAMP_TO_EDGE | CLK_FILTER_NEAREST;\n"
    "#define AT(x) read_imagef(in, edge, at + (int2)(x, 0))\n"
    "kernel void smooth(read_only image2d_t in, write_only image2d_t out) {\n"
    "    int2 at = (int2)(get_global_id(0), get_global_id(1));\n"
    "    write_imagef(out, at, mix(AT(0), AT(1), 0.5f));\n"
    "}\n"
    "kernel void sharpen(read_only image2d_t in, write_only image2d_t out) {\n"
    "    int2 at = (int2)(get_global_id(0), get_global_id(1));\n"
    "    write_imagef(out, at, 5 * AT(0) - 2 * (AT(-1) + AT(1)));\n"
    "}\n";

/* A correct pipeline of 8-bit images, 32 pixels wide and 8 high. */
static void images(void) {
    const cl_image_format format = {CL_RGBA, CL_UNORM_INT8};
    const size_t origin[3] = {0}, region[3] = {32, N / 32, 1};
    cl_uint pixels[N];
    cl_int status;
    generate(pixels, N, 0);
    cl_program program = build(FILTERS, NULL);
    cl_mem in = clCreateImage2D(context, CL_MEM_COPY_HOST_PTR, &format, 32, N / 32, 0, pixels, &status);
    CHECK(status);
    for (int stage = 0; stage < 2; stage++) {
        cl_kernel kernel = create_kernel(program, stage ? "sharpen" : "smooth");
        cl_mem out = clCreateImage2D(context, 0, &format, 32, N / 32, 0, NULL, &status);
        CHECK(status);
        SET_ARG(kernel, 0, in);
        SET_ARG(kernel, 1, out);
        CHECK(clEnqueueNDRangeKernel(queue, kernel, 2, NULL, region, NULL, 0, NULL, NULL));
        in = out;
    }
    CHECK(clEnqueueReadImage(queue, in, CL_TRUE, origin, region, 0, 0, pixels, 0, NULL, NULL));
    print_checksum("picture", pixels, BYTES);
}

/* A launch and a read, behind many writes that only feed them. */
static void many_writes(void) {
    cl_uint words[N];
    cl_mem buffer = seeded_buffer(words, 0);
    for (size_t at = 0; at < 30; at++) {
        CHECK(clEnqueueWriteBuffer(queue, buffer, CL_TRUE, at * WORD, WORD, words, 0, NULL, NULL));
        advance_on(queue, buffer, 1, NULL, NULL);
    }
    CHECK(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, BYTES, words, 0, NULL, NULL));
}

static const struct scenario SCENARIOS[] = {
    {"from-file", from_file}, {"images", images}, {"many-writes", many_writes},
};

int main(int argc, char **argv) {
    return run_or_list(argc, argv, SCENARIOS, COUNT(SCENARIOS));
}
