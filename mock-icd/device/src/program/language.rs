//! The optional parts of OpenCL C, told by the built-in names that a source uses.
//!
//! The backing compiler would accept whatever its own device has, so these are checked first.

use cltape_api::cl;
use cltape_profile::{Info, Version};
use cltape_source::Unit;

use super::macros::CONSTANTS;

pub(super) const VERSIONS: [Version; 7] = [(1, 0), (1, 1), (1, 2), (2, 0), (2, 1), (2, 2), (3, 0)];

const FP64: [&str; 2] = ["cl_khr_fp64", "cl_amd_fp64"];

pub(super) fn has_double(device: &Info) -> bool {
    FP64.iter().any(|name| device.has_extension(name))
        || device.int(cl::CL_DEVICE_DOUBLE_FP_CONFIG) != 0
}

fn is_embedded(device: &Info) -> bool {
    device.text(cl::CL_DEVICE_PROFILE).contains("EMBEDDED")
}

pub(super) fn has_long(device: &Info) -> bool {
    !is_embedded(device) || device.has_extension("cles_khr_int64")
}

/// The scalar type in the name of a type or a conversion: `long` in `convert_long4_sat`.
fn scalar_in(name: &str) -> &str {
    let converted =
        name.strip_prefix("convert_").map(|rest| rest.split('_').next().unwrap_or(rest));
    let name = converted.or(name.strip_prefix("as_")).unwrap_or(name);
    ["16", "2", "3", "4", "8"].iter().find_map(|width| name.strip_suffix(width)).unwrap_or(name)
}

fn needs_double(name: &str) -> bool {
    scalar_in(name) == "double"
        || matches!(name, "HUGE_VAL" | "DBL_MAX" | "DBL_MIN" | "DBL_EPSILON")
        || (name.starts_with("M_") && CONSTANTS.split_whitespace().any(|constant| constant == name))
}

fn is_atomic(name: &str, prefix: &str) -> bool {
    let operations =
        ["add", "sub", "xchg", "inc", "dec", "cmpxchg", "min", "max", "and", "or", "xor"];
    name.strip_prefix(prefix).is_some_and(|operation| operations.contains(&operation))
}

/// What the device would need for a built-in name, if it lacks that.
fn lacking(name: &str, device: &Info, version: Version) -> Option<&'static str> {
    let extensions = || device.text(cl::CL_DEVICE_EXTENSIONS);
    let has_atomics = || extensions().contains("_base_atomics");
    let (has, what) = match name {
        _ if needs_double(name) => (has_double(device), "double precision"),
        _ if matches!(scalar_in(name), "long" | "ulong") => (has_long(device), "64-bit integers"),
        // A pointer to `half` needs no extension.
        _ if name != "half" && scalar_in(name) == "half" => {
            (device.has_extension("cl_khr_fp16"), "cl_khr_fp16")
        }
        "image3d_t" => (device.int(cl::CL_DEVICE_IMAGE3D_MAX_WIDTH) > 0, "3D images"),
        "image1d_t" | "image1d_array_t" | "image1d_buffer_t" | "image2d_array_t" => {
            (device.int(cl::CL_DEVICE_IMAGE_MAX_ARRAY_SIZE) > 0, "the images of OpenCL 1.2")
        }
        "image2d_t" => (device.int(cl::CL_DEVICE_IMAGE_SUPPORT) != 0, "images"),
        "printf" => (version >= (1, 2) || extensions().contains("_printf"), "printf"),
        _ if is_atomic(name, "atom_") => (has_atomics(), "atomic functions"),
        _ if is_atomic(name, "atomic_") => {
            (has_atomics() || !is_embedded(device), "atomic functions")
        }
        _ if name.starts_with("sub_group_") || name.starts_with("get_sub_group_") => {
            let has = extensions().contains("_subgroups")
                || device.int(cl::CL_DEVICE_MAX_NUM_SUB_GROUPS) > 0;
            (has, "sub-groups")
        }
        _ => return None,
    };
    (!has).then_some(what)
}

/// The first thing in a source that a device, called `who`, cannot compile.
pub(super) fn first_lack(
    unit: &Unit,
    device: &Info,
    version: Version,
    who: &str,
) -> Option<String> {
    unit.foreign_names.iter().find_map(|(name, at)| {
        Some(format!("{at}: '{name}' needs {}, which {who} lacks", lacking(name, device, version)?))
    })
}

/// Before OpenCL C 1.2, a pragma must enable `double`.
pub(super) fn missing_pragma(unit: &Unit, version: Version) -> Option<String> {
    if version >= (1, 2) || unit.enabled.iter().any(|name| FP64.contains(&name.as_str())) {
        return None;
    }
    let (name, at) = unit.foreign_names.iter().find(|(name, _)| scalar_in(name) == "double")?;
    Some(format!("{at}: '{name}' needs #pragma OPENCL EXTENSION cl_khr_fp64 : enable"))
}
