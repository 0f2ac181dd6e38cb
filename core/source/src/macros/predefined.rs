//! What can be said of a name that the program has not defined, when the device is unknown.
//!
//! This is the only knowledge of devices in the preprocessor. With exact answers here, no
//! condition is ever in doubt.

/// The macros that the specification defines in terms of others (OpenCL C 6.12).
pub(crate) const BUILT_IN_DIRECTIVES: &[u8] = b"\
    #define __kernel_exec(X, typen) __kernel\n\
    #define kernel_exec(X, typen) __kernel\n";

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Predefined {
    Never,
    /// By every compiler, as a number no less than this.
    AtLeast(i64),
    /// By some compilers or for some devices.
    Maybe,
    /// Any compiler is entitled to the name (C99 7.1.3), but programs take such names too.
    Reserved,
}

const PREFIXES: &str = "cl_ cles_ CL_ CLK_ __opencl_c_ __OPENCL_ __has_ FP_ FLT_ DBL_ HALF_ \
    ATOMIC_ as_ convert_ POCL_ CLANG_ LLVM_ INTELFPGA_ ALTERA_ AOCL_ VIVANTE_";

const NAMES: &str = "NULL true false MAXFLOAT HUGE_VAL HUGE_VALF INFINITY NAN MAX_WORK_DIM \
    CHAR_BIT CHAR_MAX CHAR_MIN SCHAR_MAX SCHAR_MIN UCHAR_MAX SHRT_MAX SHRT_MIN USHRT_MAX \
    INT_MAX INT_MIN UINT_MAX LONG_MAX LONG_MIN ULONG_MAX printf inline linux unix i386 WIN32 WIN64";

/// Each also exists with the suffixes `_F` and `_H`.
const MATH_CONSTANTS: &str = "M_E M_LOG2E M_LOG10E M_LN2 M_LN10 M_PI M_PI_2 M_PI_4 M_1_PI M_2_PI \
    M_2_SQRTPI M_SQRT2 M_SQRT1_2";

/// Headers shared with other languages test these, and include their system headers under them.
const OTHER_LANGUAGES: &str =
    "__CUDACC__ __CUDACC_RTC__ __HIPCC__ __METAL_VERSION__ __METAL_MACOS__ __OBJC__ __ASSEMBLER__";

impl Predefined {
    pub(super) fn of(name: &[u8], cpp: bool) -> Predefined {
        let words = |list: &'static str| list.split(' ').map(str::as_bytes);
        let listed = |list, name| words(list).any(|word| word == name);
        let constant = name.strip_suffix(b"_F").or(name.strip_suffix(b"_H")).unwrap_or(name);
        match name {
            b"__OPENCL_VERSION__" => Predefined::AtLeast(100),
            b"__cplusplus" if !cpp => Predefined::Never,
            _ if listed(OTHER_LANGUAGES, name) => Predefined::Never,
            _ if words(PREFIXES).any(|prefix| name.starts_with(prefix)) => Predefined::Maybe,
            _ if listed(NAMES, name) || listed(MATH_CONSTANTS, constant) => Predefined::Maybe,
            [b'_', b'_' | b'A'..=b'Z', ..] => Predefined::Reserved,
            _ => Predefined::Never,
        }
    }
}
