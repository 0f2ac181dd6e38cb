//! The macros that a device's compiler predefines (OpenCL C 6.12 and 6.15).
//!
//! Those of [`identity`] tell one device from another. [`target`] adds the constants of the standard
//! library, for preprocessing a source that another compiler will then build.

use cltape_api::{Driver, Entry, Id, cl};
use cltape_profile::Origin;
use cltape_source::{Options, Target};

use super::language::{self, VERSIONS};
use super::options::Dialect;
use crate::machine::{Device, versioned};

/// Those that a source can use in `#if`, or that the backing compiler may lack.
const VALUES: &str = "true=1 false=0 CHAR_BIT=8 CHAR_MAX=127 CHAR_MIN=(-127-1) SCHAR_MAX=127 \
    SCHAR_MIN=(-127-1) UCHAR_MAX=255 SHRT_MAX=32767 SHRT_MIN=(-32767-1) USHRT_MAX=65535 \
    INT_MAX=2147483647 INT_MIN=(-2147483647-1) UINT_MAX=0xffffffff FLT_DIG=6 FLT_MANT_DIG=24 \
    FLT_MAX_10_EXP=38 FLT_MAX_EXP=128 FLT_MIN_10_EXP=(-37) FLT_MIN_EXP=(-125) FLT_RADIX=2 \
    __STDC__=1 __STDC_VERSION__=199901L __kernel_exec(X,T)=__kernel kernel_exec(X,T)=__kernel";
/// No answer of clang's is known to be the device's.
const COMPILER_TESTS: &str =
    "__has_attribute(x)=0 __has_builtin(x)=0 __has_extension(x)=0 __has_feature(x)=0";
const LONG_VALUES: &str = "LONG_MAX=0x7fffffffffffffffL LONG_MIN=(-0x7fffffffffffffffL-1) \
    ULONG_MAX=0xffffffffffffffffUL";
const DOUBLE_VALUES: &str = "DBL_DIG=15 DBL_MANT_DIG=53 DBL_MAX_10_EXP=308 DBL_MAX_EXP=1024 \
    DBL_MIN_10_EXP=(-307) DBL_MIN_EXP=(-1021)";

/// These are defined as themselves, which leaves their values to the backing compiler.
const NAMES: &str = "NULL MAXFLOAT HUGE_VALF INFINITY NAN FLT_MAX FLT_MIN FLT_EPSILON FP_ILOGB0 \
    FP_ILOGBNAN CLK_LOCAL_MEM_FENCE CLK_GLOBAL_MEM_FENCE __FILE__";
const IMAGE_NAMES: &str = "CLK_ADDRESS_NONE CLK_ADDRESS_CLAMP CLK_ADDRESS_CLAMP_TO_EDGE \
    CLK_ADDRESS_REPEAT CLK_ADDRESS_MIRRORED_REPEAT CLK_NORMALIZED_COORDS_FALSE \
    CLK_NORMALIZED_COORDS_TRUE CLK_FILTER_NEAREST CLK_FILTER_LINEAR CLK_SNORM_INT8 CLK_SNORM_INT16 \
    CLK_UNORM_INT8 CLK_UNORM_INT16 CLK_UNORM_SHORT_565 CLK_UNORM_SHORT_555 CLK_UNORM_INT_101010 \
    CLK_SIGNED_INT8 CLK_SIGNED_INT16 CLK_SIGNED_INT32 CLK_UNSIGNED_INT8 CLK_UNSIGNED_INT16 \
    CLK_UNSIGNED_INT32 CLK_HALF_FLOAT CLK_FLOAT CLK_R CLK_A CLK_RG CLK_RA CLK_RGB CLK_RGBA CLK_BGRA \
    CLK_ARGB CLK_INTENSITY CLK_LUMINANCE CLK_Rx CLK_RGx CLK_RGBx";
const VERSION_2_NAMES: &str = "CLK_IMAGE_MEM_FENCE ATOMIC_VAR_INIT ATOMIC_FLAG_INIT MAX_WORK_DIM";
const DOUBLE_NAMES: &str = "HUGE_VAL DBL_MAX DBL_MIN DBL_EPSILON";
const HALF_VALUES: &str = "HALF_DIG=3 HALF_MANT_DIG=11 HALF_MAX_10_EXP=4 HALF_MAX_EXP=16 \
    HALF_MIN_10_EXP=(-4) HALF_MIN_EXP=(-13) HALF_RADIX=2";
const HALF_NAMES: &str = "HALF_MAX HALF_MIN HALF_EPSILON";
/// Doubles. Each exists as a float with `_F`, and as a half with `_H`.
pub(super) const CONSTANTS: &str = "M_E M_LOG2E M_LOG10E M_LN2 M_LN10 M_PI M_PI_2 M_PI_4 M_1_PI \
    M_2_PI M_2_SQRTPI M_SQRT2 M_SQRT1_2";

/// `cl_khr_integer_dot_product` defines a macro for each capability, in every version of OpenCL C.
const DOT_PRODUCT_INPUTS: [(u64, &str); 2] = [
    (1 << 0, "__opencl_c_integer_dot_product_input_4x8bit_packed"),
    (1 << 1, "__opencl_c_integer_dot_product_input_4x8bit"),
];

/// The functions that return a `size_t`.
const WORK_ITEM_FUNCTIONS: &str = "get_global_id get_global_size get_global_offset get_local_id \
    get_local_size get_group_id get_num_groups";

#[derive(Default)]
struct Directives(String);

impl Directives {
    fn define(&mut self, name: impl std::fmt::Display, value: impl std::fmt::Display) {
        self.0 += &format!("#define {name} {value}\n");
    }

    fn define_all(&mut self, list: &str) {
        for item in list.split_whitespace() {
            let (name, value) = item.split_once('=').unwrap_or((item, item));
            self.define(name, value);
        }
    }
}

/// The device's extensions, and its optional features if the source is OpenCL C 3.0.
pub(super) fn extensions(device: &Device, dialect: &Dialect) -> Vec<String> {
    let features = versioned(&device.info, cl::CL_DEVICE_OPENCL_C_FEATURES)
        .filter(|_| dialect.version >= (3, 0));
    let listed = device.info.text(cl::CL_DEVICE_EXTENSIONS);
    let names = listed.split_whitespace().map(str::to_owned).chain(features.map(|(name, _)| name));
    // Any other name would let a profile rewrite the kernels that this machine runs.
    let is_harmless = |name: &String| {
        ["cl_", "cles_", "__opencl_c_"].iter().any(|start| name.starts_with(start))
            && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
    };
    let mut names: Vec<_> = names.filter(is_harmless).collect();
    for (capability, name) in DOT_PRODUCT_INPUTS {
        let is_offered = device.has("cl_khr_integer_dot_product")
            && device.int(cl::CL_DEVICE_INTEGER_DOT_PRODUCT_CAPABILITIES) & capability != 0;
        if is_offered && !names.iter().any(|other| other == name) {
            names.push(name.into());
        }
    }
    names
}

/// The directives that give the device's versions, properties and extensions. They first undefine
/// what clang says of these.
pub(super) fn identity(device: &Device, dialect: &Dialect) -> String {
    let number = |(major, minor): (u32, u32)| major.saturating_mul(100).saturating_add(minor * 10);
    let mut macros = Directives::default();
    let versions = VERSIONS.map(|(major, minor)| format!("CL_VERSION_{major}_{minor}"));
    let others = ["__OPENCL_C_VERSION__", "__ENDIAN_LITTLE__", "__IMAGE_SUPPORT__"];
    macros
        .0
        .extend(versions.iter().map(|it| &**it).chain(others).map(|it| format!("#undef {it}\n")));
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
    extensions(device, dialect).iter().for_each(|name| macros.define(name, 1));
    macros.define_all(COMPILER_TESTS);
    macros.0
}

/// Whether a compiler may have a macro of this name, for a constant of the standard library.
pub(super) fn is_constant(name: &str) -> bool {
    let stem = name.strip_suffix("_F").or(name.strip_suffix("_H")).unwrap_or(name);
    let lists = [VALUES, LONG_VALUES, DOUBLE_VALUES, HALF_VALUES, NAMES, DOUBLE_NAMES, HALF_NAMES];
    let mut items = lists
        .into_iter()
        .chain([IMAGE_NAMES, VERSION_2_NAMES, CONSTANTS])
        .flat_map(str::split_whitespace);
    name.starts_with(char::is_uppercase) && items.any(|item| item.split('=').next() == Some(stem))
}

/// The macros that the spec gives the device.
fn standard(device: &Device, dialect: &Dialect) -> Directives {
    let mut macros = Directives(identity(device, dialect));
    macros.define_all(VALUES);
    macros.define_all(NAMES);
    macros.define_all(IMAGE_NAMES);
    macros.define_all(if dialect.version >= (2, 0) { VERSION_2_NAMES } else { "" });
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
        macros.define_all(HALF_VALUES);
        macros.define_all(HALF_NAMES);
        CONSTANTS.split_whitespace().for_each(|name| macros.define_all(&format!("{name}_H")));
    }
    macros
}

/// The same for a build on a device of any driver. `None` if the device does not give its version.
pub fn predefined_macros(driver: &dyn Driver, device: Id, options: &Options) -> Option<String> {
    let mut described = cltape_profile::Device::default();
    for (query, since) in [
        (cl::CL_DEVICE_VERSION, None),
        (cl::CL_DEVICE_PROFILE, None),
        (cl::CL_DEVICE_EXTENSIONS, None),
        (cl::CL_DEVICE_ENDIAN_LITTLE, None),
        (cl::CL_DEVICE_IMAGE_SUPPORT, None),
        (cl::CL_DEVICE_OPENCL_C_VERSION, Some((1, 1))),
        (cl::CL_DEVICE_DOUBLE_FP_CONFIG, Some((1, 2))),
        (cl::CL_DEVICE_OPENCL_C_FEATURES, Some((3, 0))),
    ] {
        if described.info.version(cl::CL_DEVICE_VERSION) >= since
            && let Some(answer) = driver.info(Entry::clGetDeviceInfo, device, query)
        {
            described.info.set(query, answer, Origin::Recorded);
        }
    }
    let device = Device::new(device, described.info.version(cl::CL_DEVICE_VERSION)?, "", described);
    Some(standard(&device, &Dialect::new(options, &device)).0)
}

pub(super) fn target(device: &Device, dialect: &Dialect) -> Target {
    let mut macros = standard(device, dialect);
    // Which overload of `min` a size picks, and where it wraps, depends on its width.
    if device.pointer_size() == 4 {
        macros.define_all("size_t=uint ptrdiff_t=int");
        for name in WORK_ITEM_FUNCTIONS.split_whitespace() {
            macros.define(format_args!("{name}(x)"), format_args!("((uint){name}(x))"));
        }
    }
    Target { predefined: macros.0, pointer_size: device.pointer_size() }
}
