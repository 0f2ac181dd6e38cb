//! The core queries of each version, and the least that the spec lets a driver answer.

use cltape_api::{Value, cl};

use crate::values::{self, ints, pack_version, text};
use crate::{Device, Info, Origin, Platform, Profile, Version};

const KIB: u64 = 1 << 10;
const MIB: u64 = 1 << 20;

// A platform and its devices take these from each other, where one of them leaves them out.
const OF_PLATFORM: [u32; 3] =
    [cl::CL_PLATFORM_VERSION, cl::CL_PLATFORM_PROFILE, cl::CL_PLATFORM_VENDOR];
const OF_DEVICE: [u32; 3] = [cl::CL_DEVICE_VERSION, cl::CL_DEVICE_PROFILE, cl::CL_DEVICE_VENDOR];

/// Core from 2.0, and answered before that by `cl_khr_image2d_from_buffer`.
const IMAGE_ALIGNMENTS: [u32; 2] =
    [cl::CL_DEVICE_IMAGE_PITCH_ALIGNMENT, cl::CL_DEVICE_IMAGE_BASE_ADDRESS_ALIGNMENT];

/// A core query: the version that brought it, its name, and the answer to assume.
pub(crate) type Core = (Version, u32, Value);

impl Profile {
    /// Gives each core query that has no answer the spec's minimum, marked as assumed.
    pub fn complete(&mut self) {
        for platform in &mut self.platforms {
            if let Some(first) = platform.devices.first_mut() {
                if platform.info.get(cl::CL_PLATFORM_VERSION).is_none() {
                    assume_version(first);
                }
                borrow(&mut platform.info, OF_PLATFORM, &first.info, OF_DEVICE);
            }
            let (core, version) = (of_platform(platform), platform.version());
            assume(&mut platform.info, core, version);
            for device in &mut platform.devices {
                borrow(&mut device.info, OF_DEVICE, &platform.info, OF_PLATFORM);
                assume_extensions(device);
                let (core, version) = (of_device(device), device.version());
                assume(&mut device.info, core, version);
                if device.images.lists.is_empty() && device.images.origin == Origin::Assumed {
                    device.images = crate::images::required(device);
                }
            }
        }
    }
}

fn borrow(info: &mut Info, queries: [u32; 3], lender: &Info, lent: [u32; 3]) {
    for (query, lent) in queries.into_iter().zip(lent) {
        if let (None, Some(value)) = (info.get(query), lender.get(lent)) {
            info.set(query, value.clone(), Origin::Assumed);
        }
    }
}

fn assume(info: &mut Info, core: Vec<Core>, version: Version) {
    for (since, query, value) in core {
        if since <= version && info.get(query).is_none() {
            info.set(query, value, Origin::Assumed);
        }
    }
}

/// A device with no version has the oldest that explains its answers, from 1.2 on.
fn assume_version(device: &mut Device) {
    let is_telling = |query| device.info.get(query).is_some() && !IMAGE_ALIGNMENTS.contains(&query);
    let versions = of_device(device).into_iter().filter(|core| is_telling(core.1));
    let (major, minor) = versions.map(|core| core.0).fold(device.version(), Version::max);
    let assumed = ((1, 0), cl::CL_DEVICE_VERSION, text(&format!("OpenCL {major}.{minor} ")));
    assume(&mut device.info, vec![assumed], (major, minor));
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

fn numeric((major, minor): Version) -> Value {
    Value::Int(pack_version(major.min(1023), minor, 0).into())
}

/// The names in a list of them, each as version 1.0.0.
fn with_versions(info: &Info, query: u32) -> Value {
    let names = info.text(query);
    let names = names.split([' ', ';']).filter(|name| !name.is_empty());
    values::versioned(names.map(|name| (name, pack_version(1, 0, 0))))
}

pub(crate) fn of_platform(platform: &Platform) -> Vec<Core> {
    let extensions = with_versions(&platform.info, cl::CL_PLATFORM_EXTENSIONS);
    let mut core = vec![
        ((1, 0), cl::CL_PLATFORM_NAME, text("Unnamed platform")),
        ((1, 0), cl::CL_PLATFORM_VENDOR, text("Unknown")),
        ((1, 0), cl::CL_PLATFORM_VERSION, text("OpenCL 1.2 ")),
        ((1, 0), cl::CL_PLATFORM_PROFILE, text("FULL_PROFILE")),
        ((1, 0), cl::CL_PLATFORM_EXTENSIONS, text("")),
        ((2, 1), cl::CL_PLATFORM_HOST_TIMER_RESOLUTION, Value::Int(0)),
        ((3, 0), cl::CL_PLATFORM_NUMERIC_VERSION, numeric(platform.version())),
        ((3, 0), cl::CL_PLATFORM_EXTENSIONS_WITH_VERSION, extensions),
    ];
    if platform.info.has_extension("cl_khr_icd") {
        core.push(((1, 0), cl::CL_PLATFORM_ICD_SUFFIX_KHR, text("CLTAPE")));
    }
    core
}

pub(crate) fn of_device(device: &Device) -> Vec<Core> {
    let numbers = [
        work(device),
        arithmetic(device),
        memory(device),
        images(device),
        later(device),
        vendors(device),
    ];
    let numbers = numbers.into_iter().flatten();
    let numbers = numbers.map(|(since, query, int)| (since, query, Value::Int(int)));
    let has_board = device.info.has_extension("cl_amd_device_attribute_query");
    let board = has_board.then(|| ((1, 0), cl::CL_DEVICE_BOARD_NAME_AMD, text("")));
    numbers.chain(texts_and_lists(device)).chain(board).collect()
}

type Numbers = Vec<(Version, u32, u64)>;

/// The minimum of the full or of the embedded profile.
fn by_profile(device: &Device, full: u64, embedded: u64) -> u64 {
    if device.is_embedded() { embedded } else { full }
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

fn texts_and_lists(device: &Device) -> Vec<Core> {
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
        ((3, 0), cl::CL_DEVICE_NUMERIC_VERSION, numeric(version)),
        ((3, 0), cl::CL_DEVICE_EXTENSIONS_WITH_VERSION, versions(cl::CL_DEVICE_EXTENSIONS)),
        ((3, 0), cl::CL_DEVICE_ILS_WITH_VERSION, values::versioned(ils)),
        (
            (3, 0),
            cl::CL_DEVICE_BUILT_IN_KERNELS_WITH_VERSION,
            versions(cl::CL_DEVICE_BUILT_IN_KERNELS),
        ),
        ((3, 0), cl::CL_DEVICE_OPENCL_C_ALL_VERSIONS, values::versioned(languages)),
        ((3, 0), cl::CL_DEVICE_OPENCL_C_FEATURES, values::versioned(features)),
        ((3, 0), cl::CL_DEVICE_LATEST_CONFORMANCE_VERSION_PASSED, text("v0000-01-01-00")),
    ]
}

fn work(device: &Device) -> Numbers {
    let info = &device.info;
    let multiple = [
        cl::CL_KERNEL_PREFERRED_WORK_GROUP_SIZE_MULTIPLE,
        cl::CL_DEVICE_PREFERRED_WORK_GROUP_SIZE_MULTIPLE,
    ];
    let multiple = multiple.into_iter().find_map(|query| info.get(query)).map_or(1, Value::int);
    let arguments = if device.version() < (1, 1) { 256 } else { by_profile(device, 1024, 256) };
    vec![
        ((1, 0), cl::CL_DEVICE_TYPE, cl::CL_DEVICE_TYPE_GPU),
        ((1, 0), cl::CL_DEVICE_VENDOR_ID, 0),
        ((1, 0), cl::CL_DEVICE_AVAILABLE, 1),
        ((1, 0), cl::CL_DEVICE_COMPILER_AVAILABLE, 1),
        ((1, 2), cl::CL_DEVICE_LINKER_AVAILABLE, 1),
        ((1, 0), cl::CL_DEVICE_MAX_COMPUTE_UNITS, 1),
        ((1, 0), cl::CL_DEVICE_MAX_CLOCK_FREQUENCY, 1),
        ((1, 0), cl::CL_DEVICE_MAX_WORK_ITEM_DIMENSIONS, 3),
        ((1, 0), cl::CL_DEVICE_MAX_WORK_GROUP_SIZE, work_group_size(info)),
        ((1, 0), cl::CL_KERNEL_WORK_GROUP_SIZE, work_group_size(info)),
        ((1, 0), cl::CL_KERNEL_PREFERRED_WORK_GROUP_SIZE_MULTIPLE, multiple),
        ((3, 0), cl::CL_DEVICE_PREFERRED_WORK_GROUP_SIZE_MULTIPLE, multiple),
        ((1, 0), cl::CL_DEVICE_MAX_PARAMETER_SIZE, arguments),
        ((1, 0), cl::CL_DEVICE_PROFILING_TIMER_RESOLUTION, 1000),
        ((1, 0), cl::CL_DEVICE_EXECUTION_CAPABILITIES, cl::CL_EXEC_KERNEL),
        ((1, 0), cl::CL_DEVICE_QUEUE_ON_HOST_PROPERTIES, cl::CL_QUEUE_PROFILING_ENABLE),
        ((1, 2), cl::CL_DEVICE_PRINTF_BUFFER_SIZE, by_profile(device, MIB, KIB)),
        ((1, 2), cl::CL_DEVICE_PREFERRED_INTEROP_USER_SYNC, 1),
        ((1, 2), cl::CL_DEVICE_PARTITION_MAX_SUB_DEVICES, 0),
        ((1, 2), cl::CL_DEVICE_PARTITION_AFFINITY_DOMAIN, 0),
    ]
}

fn arithmetic(device: &Device) -> Numbers {
    let (long, double) = (u64::from(has_long(device)), u64::from(has_double(device)));
    let half = u64::from(device.info.has_extension("cl_khr_fp16"));
    let usual = cl::CL_FP_ROUND_TO_NEAREST | cl::CL_FP_INF_NAN;
    let directed = cl::CL_FP_ROUND_TO_ZERO | cl::CL_FP_ROUND_TO_INF;
    let of_double = usual | directed | cl::CL_FP_FMA | cl::CL_FP_DENORM;
    let of_single = by_profile(device, usual, cl::CL_FP_ROUND_TO_ZERO);
    let mut numbers = vec![
        ((1, 0), cl::CL_DEVICE_SINGLE_FP_CONFIG, of_single),
        (
            if double == 1 { (1, 0) } else { (1, 2) },
            cl::CL_DEVICE_DOUBLE_FP_CONFIG,
            double * of_double,
        ),
        ((1, 0), cl::CL_DEVICE_PREFERRED_VECTOR_WIDTH_CHAR, 1),
        ((1, 0), cl::CL_DEVICE_PREFERRED_VECTOR_WIDTH_SHORT, 1),
        ((1, 0), cl::CL_DEVICE_PREFERRED_VECTOR_WIDTH_INT, 1),
        ((1, 0), cl::CL_DEVICE_PREFERRED_VECTOR_WIDTH_LONG, long),
        ((1, 1), cl::CL_DEVICE_PREFERRED_VECTOR_WIDTH_HALF, half),
        ((1, 0), cl::CL_DEVICE_PREFERRED_VECTOR_WIDTH_FLOAT, 1),
        ((1, 0), cl::CL_DEVICE_PREFERRED_VECTOR_WIDTH_DOUBLE, double),
        ((1, 1), cl::CL_DEVICE_NATIVE_VECTOR_WIDTH_CHAR, 1),
        ((1, 1), cl::CL_DEVICE_NATIVE_VECTOR_WIDTH_SHORT, 1),
        ((1, 1), cl::CL_DEVICE_NATIVE_VECTOR_WIDTH_INT, 1),
        ((1, 1), cl::CL_DEVICE_NATIVE_VECTOR_WIDTH_LONG, long),
        ((1, 1), cl::CL_DEVICE_NATIVE_VECTOR_WIDTH_HALF, half),
        ((1, 1), cl::CL_DEVICE_NATIVE_VECTOR_WIDTH_FLOAT, 1),
        ((1, 1), cl::CL_DEVICE_NATIVE_VECTOR_WIDTH_DOUBLE, double),
    ];
    numbers.extend((half == 1).then_some(((1, 0), cl::CL_DEVICE_HALF_FP_CONFIG, usual)));
    numbers
}

fn memory(device: &Device) -> Numbers {
    let (info, version) = (&device.info, device.version());
    let least = by_profile(device, if version < (2, 0) { 128 * MIB } else { 32 * MIB }, MIB);
    // The spec has no minimum for the whole, but an allocation may be as little as a quarter of it.
    let largest = info.get(cl::CL_DEVICE_MAX_MEM_ALLOC_SIZE).map_or(least, Value::int);
    let whole =
        info.get(cl::CL_DEVICE_GLOBAL_MEM_SIZE).map_or(largest.saturating_mul(4), Value::int);
    let quarter = if version < (2, 0) { whole / 4 } else { (whole / 4).min(1024 * MIB) };
    let local = by_profile(device, if version < (1, 1) { 16 * KIB } else { 32 * KIB }, KIB);
    let widest_type = if has_long(device) { 128 } else { 64 };
    let cache = if info.int(cl::CL_DEVICE_GLOBAL_MEM_CACHE_SIZE) == 0 {
        cl::CL_NONE
    } else {
        cl::CL_READ_WRITE_CACHE
    };
    vec![
        ((1, 0), cl::CL_DEVICE_ADDRESS_BITS, if whole > 4096 * MIB { 64 } else { 32 }),
        ((1, 0), cl::CL_DEVICE_ENDIAN_LITTLE, 1),
        ((1, 0), cl::CL_DEVICE_GLOBAL_MEM_SIZE, whole),
        ((1, 0), cl::CL_DEVICE_MAX_MEM_ALLOC_SIZE, quarter.max(least).min(whole)),
        ((1, 0), cl::CL_DEVICE_ERROR_CORRECTION_SUPPORT, 0),
        ((1, 1), cl::CL_DEVICE_HOST_UNIFIED_MEMORY, 0),
        ((1, 0), cl::CL_DEVICE_MEM_BASE_ADDR_ALIGN, widest_type * 8),
        ((1, 0), cl::CL_DEVICE_MIN_DATA_TYPE_ALIGN_SIZE, widest_type),
        ((1, 0), cl::CL_DEVICE_GLOBAL_MEM_CACHE_TYPE, cache.into()),
        ((1, 0), cl::CL_DEVICE_GLOBAL_MEM_CACHE_SIZE, 0),
        ((1, 0), cl::CL_DEVICE_GLOBAL_MEM_CACHELINE_SIZE, 0),
        ((1, 0), cl::CL_DEVICE_LOCAL_MEM_TYPE, cl::CL_GLOBAL.into()),
        ((1, 0), cl::CL_DEVICE_LOCAL_MEM_SIZE, local),
        ((1, 0), cl::CL_DEVICE_MAX_CONSTANT_ARGS, by_profile(device, 8, 4)),
        ((1, 0), cl::CL_DEVICE_MAX_CONSTANT_BUFFER_SIZE, by_profile(device, 64 * KIB, KIB)),
    ]
}

fn images(device: &Device) -> Numbers {
    let has = u64::from(has_images(device));
    let least = |full, embedded| has * by_profile(device, full, embedded);
    let (side, written) = match device.version() {
        (..2, _) => (least(8192, 2048), least(8, 1)),
        _ => (least(16384, 2048), least(64, 8)),
    };
    let both_ways = if is_version_2(device) { written } else { 0 };
    vec![
        ((1, 0), cl::CL_DEVICE_IMAGE_SUPPORT, has),
        ((1, 0), cl::CL_DEVICE_MAX_SAMPLERS, least(16, 8)),
        ((1, 0), cl::CL_DEVICE_MAX_READ_IMAGE_ARGS, least(128, 8)),
        ((1, 0), cl::CL_DEVICE_MAX_WRITE_IMAGE_ARGS, written),
        ((2, 0), cl::CL_DEVICE_MAX_READ_WRITE_IMAGE_ARGS, both_ways),
        ((1, 0), cl::CL_DEVICE_IMAGE2D_MAX_WIDTH, side),
        ((1, 0), cl::CL_DEVICE_IMAGE2D_MAX_HEIGHT, side),
        ((1, 0), cl::CL_DEVICE_IMAGE3D_MAX_WIDTH, least(2048, 0)),
        ((1, 0), cl::CL_DEVICE_IMAGE3D_MAX_HEIGHT, least(2048, 0)),
        ((1, 0), cl::CL_DEVICE_IMAGE3D_MAX_DEPTH, least(2048, 0)),
        ((1, 2), cl::CL_DEVICE_IMAGE_MAX_BUFFER_SIZE, least(65536, 2048)),
        ((1, 2), cl::CL_DEVICE_IMAGE_MAX_ARRAY_SIZE, least(2048, 256)),
        ((2, 0), cl::CL_DEVICE_IMAGE_PITCH_ALIGNMENT, has * u64::from(is_version_2(device))),
        ((2, 0), cl::CL_DEVICE_IMAGE_BASE_ADDRESS_ALIGNMENT, has * u64::from(is_version_2(device))),
    ]
}

/// What libraries ask of every device with NVIDIA's extension, and the SDKs' dumps leave out.
fn vendors(device: &Device) -> Numbers {
    if !device.info.has_extension("cl_nv_device_attribute_query") {
        return Numbers::new();
    }
    vec![
        ((1, 0), cl::CL_DEVICE_COMPUTE_CAPABILITY_MAJOR_NV, 1),
        ((1, 0), cl::CL_DEVICE_COMPUTE_CAPABILITY_MINOR_NV, 0),
        ((1, 0), cl::CL_DEVICE_REGISTERS_PER_BLOCK_NV, 8192),
        ((1, 0), cl::CL_DEVICE_WARP_SIZE_NV, 32),
        ((1, 0), cl::CL_DEVICE_GPU_OVERLAP_NV, 0),
        ((1, 0), cl::CL_DEVICE_KERNEL_EXEC_TIMEOUT_NV, 0),
        ((1, 0), cl::CL_DEVICE_INTEGRATED_MEMORY_NV, 0),
    ]
}

/// The features that came with OpenCL 2 and 3.
fn later(device: &Device) -> Numbers {
    let demanded = |least| if is_version_2(device) { least } else { 0 };
    let queue = cl::CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE | cl::CL_QUEUE_PROFILING_ENABLE;
    let queue_size = by_profile(device, 256 * KIB, 64 * KIB);
    let atomics = cl::CL_DEVICE_ATOMIC_ORDER_RELAXED | cl::CL_DEVICE_ATOMIC_SCOPE_WORK_GROUP;
    let fences = atomics | cl::CL_DEVICE_ATOMIC_ORDER_ACQ_REL;
    vec![
        ((2, 0), cl::CL_DEVICE_SVM_CAPABILITIES, demanded(cl::CL_DEVICE_SVM_COARSE_GRAIN_BUFFER)),
        ((2, 0), cl::CL_DEVICE_PREFERRED_PLATFORM_ATOMIC_ALIGNMENT, 0),
        ((2, 0), cl::CL_DEVICE_PREFERRED_GLOBAL_ATOMIC_ALIGNMENT, 0),
        ((2, 0), cl::CL_DEVICE_PREFERRED_LOCAL_ATOMIC_ALIGNMENT, 0),
        ((2, 0), cl::CL_DEVICE_MAX_GLOBAL_VARIABLE_SIZE, demanded(64 * KIB)),
        ((2, 0), cl::CL_DEVICE_GLOBAL_VARIABLE_PREFERRED_TOTAL_SIZE, 0),
        ((2, 0), cl::CL_DEVICE_MAX_PIPE_ARGS, demanded(16)),
        ((2, 0), cl::CL_DEVICE_PIPE_MAX_ACTIVE_RESERVATIONS, demanded(1)),
        ((2, 0), cl::CL_DEVICE_PIPE_MAX_PACKET_SIZE, demanded(KIB)),
        ((2, 0), cl::CL_DEVICE_QUEUE_ON_DEVICE_PROPERTIES, demanded(queue)),
        ((2, 0), cl::CL_DEVICE_QUEUE_ON_DEVICE_PREFERRED_SIZE, demanded(16 * KIB)),
        ((2, 0), cl::CL_DEVICE_QUEUE_ON_DEVICE_MAX_SIZE, demanded(queue_size)),
        ((2, 0), cl::CL_DEVICE_MAX_ON_DEVICE_QUEUES, demanded(1)),
        ((2, 0), cl::CL_DEVICE_MAX_ON_DEVICE_EVENTS, demanded(1024)),
        ((2, 1), cl::CL_DEVICE_MAX_NUM_SUB_GROUPS, demanded(1)),
        ((2, 1), cl::CL_DEVICE_SUB_GROUP_INDEPENDENT_FORWARD_PROGRESS, 0),
        ((3, 0), cl::CL_DEVICE_ATOMIC_MEMORY_CAPABILITIES, atomics),
        ((3, 0), cl::CL_DEVICE_ATOMIC_FENCE_CAPABILITIES, fences),
        ((3, 0), cl::CL_DEVICE_NON_UNIFORM_WORK_GROUP_SUPPORT, 0),
        ((3, 0), cl::CL_DEVICE_WORK_GROUP_COLLECTIVE_FUNCTIONS_SUPPORT, 0),
        ((3, 0), cl::CL_DEVICE_GENERIC_ADDRESS_SPACE_SUPPORT, 0),
        ((3, 0), cl::CL_DEVICE_DEVICE_ENQUEUE_CAPABILITIES, 0),
        ((3, 0), cl::CL_DEVICE_PIPE_SUPPORT, 0),
    ]
}
