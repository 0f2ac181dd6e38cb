//! The optional parts of OpenCL C, by the built-in names that a source uses.
//!
//! clang cannot leave some of them out, such as `long` and images, and calls most others merely
//! undeclared. This table says what the device lacks. With no clang, it is the only check.

use cltape_api::cl;
use cltape_profile::{Info, Version};
use cltape_source::{Location, Unit};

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

fn is_sub_group(name: &str) -> bool {
    ["sub_group_", "get_sub_group_", "get_num_sub_groups", "get_max_sub_group_size"]
        .iter()
        .any(|start| name.starts_with(start))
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
        _ if is_sub_group(name) => {
            let has = extensions().contains("_subgroups")
                || device.int(cl::CL_DEVICE_MAX_NUM_SUB_GROUPS) > 0;
            (has, "sub-groups")
        }
        _ => return None,
    };
    (!has).then_some(what)
}

/// A built-in name that a source uses, and that a device does not have.
pub(super) struct Missing<'a> {
    pub(super) name: &'a str,
    /// Its first use.
    pub(super) at: &'a Location,
    pub(super) message: String,
}

impl Missing<'_> {
    /// A name that is valid wherever this one would be, so that one error does not cause others.
    pub(super) fn substitute(&self) -> String {
        match scalar_in(self.name) {
            scalar @ ("double" | "half") => self.name.replace(scalar, "float"),
            _ if needs_double(self.name) => "1.0f".into(),
            _ => self.name.into(),
        }
    }
}

/// Everything in a source that a device, called `who`, cannot compile.
pub(super) fn missing<'a>(
    unit: &'a Unit,
    device: &Info,
    version: Version,
    who: &str,
) -> Vec<Missing<'a>> {
    // Before OpenCL C 1.2, a pragma must enable `double`.
    let needs_pragma = version < (1, 2) && !unit.enabled.iter().any(|name| FP64.contains(&&**name));
    let found = unit.foreign_names.iter().filter_map(|(name, at)| {
        let message = match lacking(name, device, version) {
            Some(what) => format!("'{name}' needs {what}, which {who} lacks"),
            None if needs_pragma && scalar_in(name) == "double" => {
                format!("'{name}' needs #pragma OPENCL EXTENSION cl_khr_fp64 : enable")
            }
            // clang declares a few overloads of these in every version.
            None if is_sub_group(name)
                && version < (2, 0)
                && !device.has_extension("cl_intel_subgroups") =>
            {
                remedy(name, device, version, who)?
            }
            None => return None,
        };
        Some(Missing { name, at, message })
    });
    found.collect()
}

/// What would make a built-in function exist that clang calls undeclared.
pub(super) fn remedy(function: &str, device: &Info, version: Version, who: &str) -> Option<String> {
    let starts = |starts: &[&str]| starts.iter().any(|start| function.starts_with(start));
    let extension = match function {
        "sub_group_shuffle" | "sub_group_shuffle_xor" => "cl_khr_subgroup_shuffle",
        "sub_group_shuffle_up" | "sub_group_shuffle_down" => "cl_khr_subgroup_shuffle_relative",
        "sub_group_elect" => "cl_khr_subgroup_non_uniform_vote",
        _ if starts(&["sub_group_ballot", "sub_group_inverse_ballot"]) => "cl_khr_subgroup_ballot",
        _ if starts(&["sub_group_clustered_reduce"]) => "cl_khr_subgroup_clustered_reduce",
        _ if starts(&["sub_group_rotate"]) => "cl_khr_subgroup_rotate",
        _ if starts(&["bitfield_", "bit_reverse"]) => "cl_khr_extended_bit_ops",
        _ => "",
    };
    let is_newer = is_sub_group(function)
        || starts(&[
            "work_group_",
            "get_enqueued_",
            "atomic_fetch_",
            "atomic_load",
            "atomic_store",
        ])
        || matches!(function, "get_global_linear_id" | "get_local_linear_id" | "ctz");
    let (major, minor) = version;
    if !extension.is_empty() && !device.has_extension(extension) {
        Some(format!("'{function}' needs {extension}, which {who} lacks"))
    } else if is_newer && major < 2 {
        let advice = if device.version(cl::CL_DEVICE_VERSION) < Some((2, 0)) {
            format!("which {who} lacks")
        } else {
            format!(
                "and this build is OpenCL C {major}.{minor}; add -cl-std=CL2.0 or -cl-std=CL3.0"
            )
        };
        Some(format!("'{function}' needs OpenCL C 2.0, {advice}"))
    } else {
        None
    }
}
