//! The least limits and capabilities that the spec allows a device.

use cltape_api::{Value, cl};

use super::{has_double, has_images, has_long, is_version_2, work_group_size};
use crate::{Device, Version};

const KIB: u64 = 1 << 10;
const MIB: u64 = 1 << 20;

/// The version that brought each query, the query, and its answer.
type Numbers = Vec<(Version, u32, u64)>;

pub(super) fn of(device: &Device) -> impl Iterator<Item = (Version, u32, u64)> {
    [work, arithmetic, memory, images, later].into_iter().flat_map(|part| part(device))
}

/// The minimum of the full or of the embedded profile.
fn by_profile(device: &Device, full: u64, embedded: u64) -> u64 {
    if device.is_embedded() { embedded } else { full }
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
