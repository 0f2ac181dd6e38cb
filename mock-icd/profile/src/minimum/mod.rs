//! The core queries of each version, and the least that the spec lets a driver answer.

mod numbers;

use cltape_api::{Value, cl};

use crate::queries::Subject;
use crate::values::{self, ints, pack_version, text};
use crate::{Device, Info, Origin, Platform, Profile, Version, extensions};

// A platform and its devices take these from each other, where one of them leaves them out.
const OF_PLATFORM: [u32; 3] =
    [cl::CL_PLATFORM_VERSION, cl::CL_PLATFORM_PROFILE, cl::CL_PLATFORM_VENDOR];
const OF_DEVICE: [u32; 3] = [cl::CL_DEVICE_VERSION, cl::CL_DEVICE_PROFILE, cl::CL_DEVICE_VENDOR];

/// Core from 2.0, and answered before that by `cl_khr_image2d_from_buffer`.
const IMAGE_ALIGNMENTS: [u32; 2] =
    [cl::CL_DEVICE_IMAGE_PITCH_ALIGNMENT, cl::CL_DEVICE_IMAGE_BASE_ADDRESS_ALIGNMENT];

/// A query that must be answered: the version that brought it, its name, and the answer to assume.
pub(crate) type Required = (Version, u32, Value);

impl Profile {
    /// Gives each core query that has no answer the spec's minimum, marked as assumed.
    pub fn complete(&mut self) {
        for platform in &mut self.platforms {
            if let Some(first) = platform.devices.first_mut() {
                if platform.info.get(cl::CL_PLATFORM_VERSION).is_none() {
                    assume_version(first);
                }
                copy_missing(&mut platform.info, OF_PLATFORM, &first.info, OF_DEVICE);
            }
            let (required, version) = (of_platform(platform), platform.version());
            assume(&mut platform.info, required, version);
            for device in &mut platform.devices {
                copy_missing(&mut device.info, OF_DEVICE, &platform.info, OF_PLATFORM);
                assume_extensions(device);
                let (required, version) = (of_device(device), device.version());
                assume(&mut device.info, required, version);
                if device.images.lists.is_empty() && device.images.origin == Origin::Assumed {
                    device.images = crate::images::required(device);
                }
            }
        }
    }
}

fn copy_missing(info: &mut Info, queries: [u32; 3], other: &Info, theirs: [u32; 3]) {
    for (query, theirs) in queries.into_iter().zip(theirs) {
        if let Some(value) = other.get(theirs) {
            info.assume(query, value.clone());
        }
    }
}

fn assume(info: &mut Info, required: Vec<Required>, version: Version) {
    for (_, query, value) in required.into_iter().filter(|(since, ..)| *since <= version) {
        info.assume(query, value);
    }
}

/// A device with no version has the oldest that explains its answers, from 1.2 on.
fn assume_version(device: &mut Device) {
    let is_telling = |query| device.info.get(query).is_some() && !IMAGE_ALIGNMENTS.contains(&query);
    let versions = of_device(device).into_iter().filter(|(_, query, _)| is_telling(*query));
    let (major, minor) = versions.map(|(since, ..)| since).fold(device.version(), Version::max);
    device.info.assume(cl::CL_DEVICE_VERSION, text(&format!("OpenCL {major}.{minor} ")));
}

/// A device with no list of extensions has those that its version and its other answers imply.
fn assume_extensions(device: &mut Device) {
    let (info, version) = (&device.info, device.version());
    let atomics = "cl_khr_global_int32_base_atomics cl_khr_global_int32_extended_atomics \
        cl_khr_local_int32_base_atomics cl_khr_local_int32_extended_atomics";
    let implied = [
        (version >= (1, 1), "cl_khr_byte_addressable_store"),
        (version >= (1, 1) && !device.is_embedded(), atomics),
        (
            has_double(device) || info.int(cl::CL_DEVICE_PREFERRED_VECTOR_WIDTH_DOUBLE) != 0,
            "cl_khr_fp64",
        ),
        (info.int(cl::CL_DEVICE_HALF_FP_CONFIG) != 0, "cl_khr_fp16"),
        (info.int(cl::CL_DEVICE_IMAGE_PITCH_ALIGNMENT) != 0, "cl_khr_image2d_from_buffer"),
    ];
    let names: Vec<_> = implied.into_iter().filter(|name| name.0).map(|name| name.1).collect();
    let assumed = ((1, 0), cl::CL_DEVICE_EXTENSIONS, text(&names.join(" ")));
    assume(&mut device.info, vec![assumed], version);
}

pub(crate) fn numeric((major, minor): Version) -> Value {
    Value::Int(pack_version(major.min(1023), minor, 0).into())
}

/// The names in a list of them, each as version 1.0.0.
fn with_versions(info: &Info, query: u32) -> Value {
    let names = info.text(query);
    let names = names.split([' ', ';']).filter(|name| !name.is_empty());
    values::versioned(names.map(|name| (name, pack_version(1, 0, 0))))
}

/// From which version on the numeric versions and the lists with versions are answered.
fn versioning(info: &Info) -> Version {
    if info.has_extension("cl_khr_extended_versioning") { (1, 0) } else { (3, 0) }
}

pub(crate) fn of_platform(platform: &Platform) -> Vec<Required> {
    let versioning = versioning(&platform.info);
    let versioned = with_versions(&platform.info, cl::CL_PLATFORM_EXTENSIONS);
    let mut required = vec![
        ((1, 0), cl::CL_PLATFORM_NAME, text("Unnamed platform")),
        ((1, 0), cl::CL_PLATFORM_VENDOR, text("Unknown")),
        ((1, 0), cl::CL_PLATFORM_VERSION, text("OpenCL 1.2 ")),
        ((1, 0), cl::CL_PLATFORM_PROFILE, text("FULL_PROFILE")),
        ((1, 0), cl::CL_PLATFORM_EXTENSIONS, text("")),
        ((2, 1), cl::CL_PLATFORM_HOST_TIMER_RESOLUTION, Value::Int(0)),
        (versioning, cl::CL_PLATFORM_NUMERIC_VERSION, numeric(platform.version())),
        (versioning, cl::CL_PLATFORM_EXTENSIONS_WITH_VERSION, versioned),
    ];
    required.extend(extensions::queries_of(&platform.info, Subject::Platform));
    required
}

pub(crate) fn of_device(device: &Device) -> Vec<Required> {
    let numbers = numbers::of(device).map(|(since, query, int)| (since, query, Value::Int(int)));
    let of_extensions = extensions::queries_of(&device.info, Subject::Device);
    numbers.chain(texts_and_lists(device)).chain(of_extensions).collect()
}

/// OpenCL 2 demands features that 3.0 made optional again.
pub(crate) fn is_version_2(device: &Device) -> bool {
    device.version().0 == 2
}

fn has_long(device: &Device) -> bool {
    !device.is_embedded() || device.info.has_extension("cles_khr_int64")
}

fn has_double(device: &Device) -> bool {
    device.info.has_extension("cl_khr_fp64") || device.info.int(cl::CL_DEVICE_DOUBLE_FP_CONFIG) != 0
}

fn has_images(device: &Device) -> bool {
    let support = device.info.get(cl::CL_DEVICE_IMAGE_SUPPORT);
    support.map_or(device.info.int(cl::CL_DEVICE_IMAGE2D_MAX_WIDTH), Value::int) != 0
}

fn work_group_size(info: &Info) -> u64 {
    let widest = info.ints(cl::CL_DEVICE_MAX_WORK_ITEM_SIZES).first().copied();
    info.get(cl::CL_DEVICE_MAX_WORK_GROUP_SIZE).map(Value::int).or(widest).unwrap_or(1)
}

fn texts_and_lists(device: &Device) -> Vec<Required> {
    let (info, version) = (&device.info, device.version());
    let (major, minor) = if is_version_2(device) { (2, 0) } else { version.min((1, 2)) };
    let languages = [(1, 0), (1, 1), (1, 2), (3, 0)];
    let languages = languages.map(|(major, minor)| ("OpenCL C", pack_version(major, minor, 0)));
    let features = [
        ("__opencl_c_int64", has_long(device)),
        ("__opencl_c_fp64", has_double(device)),
        ("__opencl_c_images", has_images(device)),
    ];
    let features = features.into_iter().filter(|(_, has)| *has);
    let features = features.map(|(name, _)| (name, pack_version(3, 0, 0)));
    let il = if is_version_2(device) { "SPIR-V_1.0" } else { "" };
    let ils = info.text(cl::CL_DEVICE_IL_VERSION);
    let ils = ils.split_whitespace().filter_map(|il| {
        let (name, version) = il.rsplit_once('_')?;
        Some((name, values::parse_version(&format!("{version}.0"))?))
    });
    let versioning = versioning(info);
    let versions = |query| with_versions(info, query);
    vec![
        ((1, 0), cl::CL_DEVICE_NAME, text("Unnamed device")),
        ((1, 0), cl::CL_DEVICE_VENDOR, text("Unknown")),
        ((1, 0), cl::CL_DEVICE_VERSION, text("OpenCL 1.2 ")),
        ((1, 0), cl::CL_DEVICE_PROFILE, text("FULL_PROFILE")),
        ((1, 0), cl::CL_DRIVER_VERSION, text("1.0")),
        ((1, 0), cl::CL_DEVICE_EXTENSIONS, text("")),
        ((1, 0), cl::CL_DEVICE_MAX_WORK_ITEM_SIZES, ints([work_group_size(info); 3])),
        ((1, 1), cl::CL_DEVICE_OPENCL_C_VERSION, text(&format!("OpenCL C {major}.{minor} "))),
        ((1, 2), cl::CL_DEVICE_BUILT_IN_KERNELS, text("")),
        ((1, 2), cl::CL_DEVICE_PARTITION_PROPERTIES, ints([0])),
        ((2, 1), cl::CL_DEVICE_IL_VERSION, text(il)),
        (versioning, cl::CL_DEVICE_NUMERIC_VERSION, numeric(version)),
        (versioning, cl::CL_DEVICE_EXTENSIONS_WITH_VERSION, versions(cl::CL_DEVICE_EXTENSIONS)),
        (versioning, cl::CL_DEVICE_ILS_WITH_VERSION, values::versioned(ils)),
        (
            versioning,
            cl::CL_DEVICE_BUILT_IN_KERNELS_WITH_VERSION,
            versions(cl::CL_DEVICE_BUILT_IN_KERNELS),
        ),
        ((3, 0), cl::CL_DEVICE_OPENCL_C_ALL_VERSIONS, values::versioned(languages)),
        ((3, 0), cl::CL_DEVICE_OPENCL_C_FEATURES, values::versioned(features)),
        ((3, 0), cl::CL_DEVICE_LATEST_CONFORMANCE_VERSION_PASSED, text("v0000-01-01-00")),
    ]
}
