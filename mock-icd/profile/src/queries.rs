//! The queries that a profile answers, and their names.

use cltape_api::info::{QUERIES, Query, Type};
use cltape_api::{Class, Entry, Id, cl};

/// Whose answer a query asks for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Subject {
    Platform,
    Device,
}

/// What a device's kernels answer, which a profile keeps with the device.
pub const OF_KERNELS: [u32; 2] =
    [cl::CL_KERNEL_WORK_GROUP_SIZE, cl::CL_KERNEL_PREFERRED_WORK_GROUP_SIZE_MULTIPLE];

/// The answers that only a device with the extension gives.
pub const OF_FLOAT_EXTENSION: [(&str, [u32; 3]); 2] = [
    (
        "cl_khr_fp64",
        [
            cl::CL_DEVICE_DOUBLE_FP_CONFIG,
            cl::CL_DEVICE_PREFERRED_VECTOR_WIDTH_DOUBLE,
            cl::CL_DEVICE_NATIVE_VECTOR_WIDTH_DOUBLE,
        ],
    ),
    (
        "cl_khr_fp16",
        [
            cl::CL_DEVICE_HALF_FP_CONFIG,
            cl::CL_DEVICE_PREFERRED_VECTOR_WIDTH_HALF,
            cl::CL_DEVICE_NATIVE_VECTOR_WIDTH_HALF,
        ],
    ),
];

/// The queries whose answer is an array of `cl_name_version`.
pub const VERSIONED_LISTS: [u32; 6] = [
    cl::CL_PLATFORM_EXTENSIONS_WITH_VERSION,
    cl::CL_DEVICE_EXTENSIONS_WITH_VERSION,
    cl::CL_DEVICE_ILS_WITH_VERSION,
    cl::CL_DEVICE_BUILT_IN_KERNELS_WITH_VERSION,
    cl::CL_DEVICE_OPENCL_C_ALL_VERSIONS,
    cl::CL_DEVICE_OPENCL_C_FEATURES,
];

impl Subject {
    pub fn name(self) -> &'static str {
        match self {
            Subject::Platform => "platform",
            Subject::Device => "device",
        }
    }

    pub(crate) fn of_id(id: Id) -> Subject {
        if id.is(Class::Platform) { Subject::Platform } else { Subject::Device }
    }

    /// `None` for a query of another object, and for one whose answer belongs to a run.
    pub fn of(query: &Query) -> Option<Subject> {
        let of_a_run = matches!(query.answer, Type::Handle(_) | Type::Handles(_))
            || [cl::CL_DEVICE_REFERENCE_COUNT, cl::CL_DEVICE_PARTITION_TYPE].contains(&query.value);
        match query.entry {
            _ if of_a_run => None,
            Entry::clGetPlatformInfo => Some(Subject::Platform),
            Entry::clGetDeviceInfo => Some(Subject::Device),
            _ => OF_KERNELS.contains(&query.value).then_some(Subject::Device),
        }
    }

    pub fn queries(self) -> impl Iterator<Item = &'static Query> {
        QUERIES.iter().filter(move |query| Subject::of(query) == Some(self))
    }
}

/// Finds a query by its name, or by the one that it had before it was promoted or renamed.
pub fn named(name: &str) -> Option<&'static Query> {
    let find = |name: &str| QUERIES.iter().find(|query| query.name == name);
    match name {
        "CL_DEVICE_QUEUE_PROPERTIES" => find("CL_DEVICE_QUEUE_ON_HOST_PROPERTIES"),
        _ => find(name).or_else(|| find(name.strip_suffix("_KHR")?)),
    }
}

pub fn numbered(value: u32) -> Option<&'static Query> {
    QUERIES.iter().find(|query| query.value == value)
}

/// The name of a query, or its number.
pub fn name(value: u32) -> String {
    numbered(value).map_or_else(|| format!("{value:#x}"), |query| query.name.into())
}
