// The functions of Intel's sub-group extensions. clang declares them only in a header that is slow to read.
#define __OVERLOAD __attribute__((overloadable))
#define __SHUFFLES(T) \
    T __OVERLOAD intel_sub_group_shuffle(T, uint); \
    T __OVERLOAD intel_sub_group_shuffle_xor(T, uint); \
    T __OVERLOAD intel_sub_group_shuffle_down(T, T, uint); \
    T __OVERLOAD intel_sub_group_shuffle_up(T, T, uint);
#define __BROADCAST(T) T __OVERLOAD intel_sub_group_broadcast(T, uint);
#define __UP_TO_8(F, T) F(T) F(T##2) F(T##3) F(T##4) F(T##8)
#define __VECTORS(T) __UP_TO_8(__SHUFFLES, T) __SHUFFLES(T##16)
#define __FOLDS(T, OPERATION) \
    T __OVERLOAD intel_sub_group_reduce_##OPERATION(T); \
    T __OVERLOAD intel_sub_group_scan_exclusive_##OPERATION(T); \
    T __OVERLOAD intel_sub_group_scan_inclusive_##OPERATION(T);
#define __NARROW(T) __VECTORS(T) __UP_TO_8(__BROADCAST, T) __FOLDS(T, add) __FOLDS(T, min) __FOLDS(T, max)
#if __OPENCL_C_VERSION__ == 200 || defined __opencl_c_read_write_images
#define __READ_WRITE(V, READ, WRITE) \
    V __OVERLOAD READ(read_write image2d_t, int2); \
    void __OVERLOAD WRITE(read_write image2d_t, int2, V);
#else
#define __READ_WRITE(V, READ, WRITE)
#endif
#define __BLOCK(T, V, READ, WRITE) \
    V __OVERLOAD READ(const global T *); \
    V __OVERLOAD READ(read_only image2d_t, int2); \
    void __OVERLOAD WRITE(global T *, V); \
    void __OVERLOAD WRITE(write_only image2d_t, int2, V); \
    __READ_WRITE(V, READ, WRITE)
#define __WIDTH(T, SUFFIX, N) \
    __BLOCK(T, T##N, intel_sub_group_block_read##SUFFIX##N, intel_sub_group_block_write##SUFFIX##N)
#define __BLOCKS(T, SUFFIX) __WIDTH(T, SUFFIX, ) __WIDTH(T, SUFFIX, 2) __WIDTH(T, SUFFIX, 4) __WIDTH(T, SUFFIX, 8)

__VECTORS(float) __VECTORS(int) __VECTORS(uint) __SHUFFLES(long) __SHUFFLES(ulong)
__BLOCKS(uint, ) __BLOCKS(uint, _ui)
#ifdef cl_khr_fp16
#pragma OPENCL EXTENSION cl_khr_fp16 : enable
__SHUFFLES(half)
#pragma OPENCL EXTENSION cl_khr_fp16 : disable
#endif
#ifdef cl_khr_fp64
__SHUFFLES(double)
#endif
#ifdef cl_intel_subgroups_char
__NARROW(char) __NARROW(uchar) __BLOCKS(uchar, _uc) __WIDTH(uchar, _uc, 16)
#endif
#ifdef cl_intel_subgroups_short
__NARROW(short) __NARROW(ushort) __BLOCKS(ushort, _us)
#endif
#ifdef cl_intel_subgroups_long
__BLOCKS(ulong, _ul)
#endif

#undef __OVERLOAD
#undef __SHUFFLES
#undef __BROADCAST
#undef __UP_TO_8
#undef __VECTORS
#undef __FOLDS
#undef __NARROW
#undef __READ_WRITE
#undef __BLOCK
#undef __WIDTH
#undef __BLOCKS
