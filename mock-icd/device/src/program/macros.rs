//! The macros that a device's compiler predefines (OpenCL C 6.12 and 6.15).

use std::fmt::Write;

use cltape_api::cl;
use cltape_source::Target;

use super::language::{self, VERSIONS};
use super::options::Dialect;
use crate::machine::{Device, versioned};

/// Those that a source can use in `#if`, or that the backing compiler may lack.
const VALUES: &str = "true=1 false=0 CHAR_BIT=8 CHAR_MAX=127 CHAR_MIN=(-127-1) SCHAR_MAX=127 \
    SCHAR_MIN=(-127-1) UCHAR_MAX=255 SHRT_MAX=32767 SHRT_MIN=(-32767-1) USHRT_MAX=65535 \
    INT_MAX=2147483647 INT_MIN=(-2147483647-1) UINT_MAX=0xffffffff FLT_DIG=6 FLT_MANT_DIG=24 \
    FLT_MAX_10_EXP=38 FLT_MAX_EXP=128 FLT_MIN_10_EXP=(-37) FLT_MIN_EXP=(-125) FLT_RADIX=2 \
    __has_attribute(x)=0 __has_builtin(x)=0 __has_extension(x)=0 __has_feature(x)=0";
const LONG_VALUES: &str = "LONG_MAX=0x7fffffffffffffffL LONG_MIN=(-0x7fffffffffffffffL-1) \
    ULONG_MAX=0xffffffffffffffffUL";
const DOUBLE_VALUES: &str = "DBL_DIG=15 DBL_MANT_DIG=53 DBL_MAX_10_EXP=308 DBL_MAX_EXP=1024 \
    DBL_MIN_10_EXP=(-307) DBL_MIN_EXP=(-1021)";

/// These are defined as themselves, which leaves their values to the backing compiler.
const NAMES: &str = "NULL MAXFLOAT HUGE_VALF INFINITY NAN FLT_MAX FLT_MIN FLT_EPSILON FP_ILOGB0 \
    FP_ILOGBNAN CLK_LOCAL_MEM_FENCE CLK_GLOBAL_MEM_FENCE __FILE__";
const DOUBLE_NAMES: &str = "HUGE_VAL DBL_MAX DBL_MIN DBL_EPSILON";
const HALF_NAMES: &str = "HALF_MAX HALF_MIN HALF_EPSILON";
/// Doubles. Each exists as a float with `_F`.
pub(super) const CONSTANTS: &str = "M_E M_LOG2E M_LOG10E M_LN2 M_LN10 M_PI M_PI_2 M_PI_4 M_1_PI \
    M_2_PI M_2_SQRTPI M_SQRT2 M_SQRT1_2";

/// The functions that return a `size_t`.
const WORK_ITEM_FUNCTIONS: &str = "get_global_id get_global_size get_global_offset get_local_id \
    get_local_size get_group_id get_num_groups";

#[derive(Default)]
struct Directives(String);

impl Directives {
    fn define(&mut self, name: impl std::fmt::Display, value: impl std::fmt::Display) {
        writeln!(self.0, "#define {name} {value}").expect("a string takes any text");
    }

    fn define_all(&mut self, list: &str) {
        for item in list.split_whitespace() {
            let (name, value) = item.split_once('=').unwrap_or((item, item));
            self.define(name, value);
        }
    }
}

pub(super) fn target(device: &Device, dialect: &Dialect) -> Target {
    let number = |(major, minor): (u32, u32)| major.saturating_mul(100).saturating_add(minor * 10);
    let mut macros = Directives::default();
    macros.define("__OPENCL_VERSION__", number(device.version()));
    if device.version() >= (1, 2) {
        macros.define("__OPENCL_C_VERSION__", number(dialect.version));
    }
    for version in
        VERSIONS.into_iter().filter(|&version| version <= device.version().max(dialect.version))
    {
        macros.define(format_args!("CL_VERSION_{}_{}", version.0, version.1), number(version));
    }
    for (name, holds) in [
        ("__ENDIAN_LITTLE__", device.int(cl::CL_DEVICE_ENDIAN_LITTLE) != 0),
        ("__IMAGE_SUPPORT__", device.int(cl::CL_DEVICE_IMAGE_SUPPORT) != 0),
        ("__EMBEDDED_PROFILE__", device.is_embedded()),
        (
            "__FAST_RELAXED_MATH__",
            dialect.math.iter().any(|option| option == "-cl-fast-relaxed-math"),
        ),
    ] {
        if holds {
            macros.define(name, 1);
        }
    }
    let extensions = device.info.text(cl::CL_DEVICE_EXTENSIONS);
    let features = versioned(&device.info, cl::CL_DEVICE_OPENCL_C_FEATURES)
        .filter(|_| dialect.version >= (3, 0));
    for name in
        extensions.split_whitespace().map(str::to_owned).chain(features.map(|(name, _)| name))
    {
        // Any other name would let a profile rewrite the kernels that the backing driver runs.
        if ["cl_", "cles_", "__opencl_c_"].iter().any(|start| name.starts_with(start))
            && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
        {
            macros.define(name, 1);
        }
    }

    macros.define_all(VALUES);
    macros.define_all(NAMES);
    CONSTANTS.split_whitespace().for_each(|name| macros.define_all(&format!("{name}_F")));
    if language::has_long(&device.info) {
        macros.define_all(LONG_VALUES);
    }
    if language::has_double(&device.info) {
        [DOUBLE_VALUES, DOUBLE_NAMES, CONSTANTS]
            .into_iter()
            .for_each(|list| macros.define_all(list));
    }
    if device.has("cl_khr_fp16") {
        macros.define_all(HALF_NAMES);
    }
    // Which overload of `min` a size picks, and where it wraps, depends on its width.
    if device.pointer_size() == 4 {
        macros.define_all("size_t=uint ptrdiff_t=int");
        for name in WORK_ITEM_FUNCTIONS.split_whitespace() {
            macros.define(format_args!("{name}(x)"), format_args!("((uint){name}(x))"));
        }
    }
    Target { predefined: macros.0, pointer_size: device.pointer_size() }
}
