//! The queries, and the type of each answer.

use std::sync::LazyLock;

use crate::Class::{CommandBuffer, Context, Device, Kernel, Mem, Platform, Program, Queue};
use crate::Group::{
    AccessQualifier, AddressQualifier, Addressing, AtomicCapabilities, BinaryType, Boolean,
    BuildStatus, CacheType, CommandType, DeviceType, ExecCapabilities, ExecutionStatus, Filter,
    FpConfig, LocalMemType, MemFlags, MemType, QueueFlags, SvmCapabilities, TypeQualifiers,
};
use crate::PropertyList::{Narrow, Partition, PartitionExt, Wide};
use crate::{Class, Entry, Form, Group, PropertyList, Value};

/// The Khronos headers' constants, and queries that drivers answer though no header has them.
mod cl {
    #[allow(clippy::wildcard_imports)]
    pub(super) use opencl_sys::*;

    pub(super) const CL_DEVICE_ATTRIBUTE_ASYNC_ENGINE_COUNT_NV: u32 = 0x4007;
    pub(super) const CL_DEVICE_PCI_DOMAIN_ID_NV: u32 = 0x400A;
    pub(super) const CL_DEVICE_MAX_ATOMIC_COUNTERS_EXT: u32 = 0x4032;
    pub(super) const CL_PLATFORM_MAX_KEYS_AMD: u32 = 0x403C;
    pub(super) const CL_DEVICE_MAX_REAL_TIME_COMPUTE_QUEUES_AMD: u32 = 0x404D;
    pub(super) const CL_DEVICE_MAX_REAL_TIME_COMPUTE_UNITS_AMD: u32 = 0x404E;
    pub(super) const CL_DEVICE_CORE_TEMPERATURE_ALTERA: u32 = 0x40F3;
}

/// The C type of an answer. One whose size does not fit its type is kept as bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Type {
    Uint,
    Symbol(Group),
    SignedSymbol(Group),
    Uints,
    Format,
    Ulong,
    Flags(Group),
    Size,
    Sizes,
    Address,
    Handle(Class),
    Handles(Class),
    Properties(PropertyList),
    Text,
    /// An array of pointers to the driver's strings.
    Strings,
    /// An array of the application's pointers, through which the driver writes.
    Binaries,
    Raw,
}

impl Type {
    /// Whether the elements are as wide as a pointer. Calls and replies count each as 8 bytes.
    pub fn is_narrow(self) -> bool {
        match self {
            Type::Size | Type::Sizes | Type::Address | Type::Strings | Type::Binaries => true,
            Type::Handle(_) | Type::Handles(_) => true,
            Type::Properties(list) => list.is_narrow(),
            _ => false,
        }
    }

    /// The size of one element, where a pointer is 8 bytes.
    pub fn element_size(self) -> usize {
        match self {
            Type::Text | Type::Raw => 1,
            Type::Uint | Type::Symbol(_) | Type::SignedSymbol(_) | Type::Uints | Type::Format => 4,
            _ => 8,
        }
    }

    /// The size of an answer, where a pointer is 8 bytes.
    pub fn size_of(self, value: &Value) -> u64 {
        let size = match value {
            Value::Bytes(bytes) => bytes.len(),
            Value::Ints(_) | Value::Pointers(_) => value.ints().len() * self.element_size(),
            Value::Ids(ids) => ids.len() * self.element_size(),
            Value::Blobs(blobs) => blobs.len() * self.element_size(),
            _ => self.element_size(),
        };
        size as u64
    }

    pub fn form(self) -> Form {
        match self {
            Type::Uint | Type::Uints | Type::Ulong | Type::Size | Type::Sizes => Form::Number,
            Type::Symbol(group) | Type::SignedSymbol(group) => Form::Symbol(group),
            Type::Flags(group) => Form::Flags(group),
            Type::Format => Form::Formats,
            Type::Address => Form::Address,
            Type::Handle(_) | Type::Handles(_) => Form::Handle,
            Type::Properties(list) => Form::Properties(list),
            Type::Text => Form::CString,
            Type::Strings => Form::Text,
            Type::Binaries | Type::Raw => Form::Hex,
        }
    }
}

#[derive(Debug)]
pub struct Query {
    pub name: &'static str,
    pub value: u32,
    pub entry: Entry,
    pub answer: Type,
}

/// The type of the answer to a query. Names are unique across entry points.
pub fn type_of(name: u32) -> Type {
    const NAMES: usize = 0x5000;
    // Indexed by name, since every query passes through here several times.
    static POSITIONS: LazyLock<Vec<u16>> = LazyLock::new(|| {
        let mut positions = vec![u16::MAX; NAMES];
        for (position, query) in QUERIES.iter().enumerate() {
            positions[query.value as usize] = position as u16;
        }
        positions
    });
    let query = POSITIONS.get(name as usize).and_then(|&position| QUERIES.get(position as usize));
    query.map_or(Type::Raw, |query| query.answer)
}

macro_rules! queries {
    ($($entry:ident { $($answer:expr => $($name:ident)*;)* })*) => {
        #[allow(clippy::unnecessary_cast)]
        pub static QUERIES: &[Query] = &[$($($(Query {
            name: stringify!($name),
            value: cl::$name as u32,
            entry: Entry::$entry,
            answer: $answer,
        },)*)*)*];
    };
}

queries! {
    clGetPlatformInfo {
        Type::Text =>
            CL_PLATFORM_PROFILE CL_PLATFORM_VERSION CL_PLATFORM_NAME CL_PLATFORM_VENDOR
            CL_PLATFORM_EXTENSIONS CL_PLATFORM_ICD_SUFFIX_KHR;
        Type::Uint => CL_PLATFORM_NUMERIC_VERSION;
        Type::Size => CL_PLATFORM_MAX_KEYS_AMD;
        Type::Ulong => CL_PLATFORM_HOST_TIMER_RESOLUTION CL_PLATFORM_COMMAND_BUFFER_CAPABILITIES_KHR;
        Type::Uints =>
            CL_PLATFORM_EXTERNAL_MEMORY_IMPORT_HANDLE_TYPES_KHR CL_PLATFORM_SEMAPHORE_TYPES_KHR
            CL_PLATFORM_SEMAPHORE_IMPORT_HANDLE_TYPES_KHR
            CL_PLATFORM_SEMAPHORE_EXPORT_HANDLE_TYPES_KHR;
        Type::Raw => CL_PLATFORM_EXTENSIONS_WITH_VERSION;
    }
    clGetDeviceInfo {
        Type::Text =>
            CL_DEVICE_NAME CL_DEVICE_VENDOR CL_DEVICE_PROFILE CL_DEVICE_VERSION
            CL_DEVICE_EXTENSIONS CL_DEVICE_OPENCL_C_VERSION CL_DEVICE_BUILT_IN_KERNELS
            CL_DEVICE_IL_VERSION CL_DEVICE_LATEST_CONFORMANCE_VERSION_PASSED
            CL_DEVICE_SPIR_VERSIONS CL_DEVICE_BOARD_NAME_AMD CL_DRIVER_VERSION;
        Type::Flags(DeviceType) => CL_DEVICE_TYPE;
        Type::Uint =>
            CL_DEVICE_VENDOR_ID CL_DEVICE_MAX_COMPUTE_UNITS CL_DEVICE_MAX_WORK_ITEM_DIMENSIONS
            CL_DEVICE_PREFERRED_VECTOR_WIDTH_CHAR CL_DEVICE_PREFERRED_VECTOR_WIDTH_SHORT
            CL_DEVICE_PREFERRED_VECTOR_WIDTH_INT CL_DEVICE_PREFERRED_VECTOR_WIDTH_LONG
            CL_DEVICE_PREFERRED_VECTOR_WIDTH_FLOAT CL_DEVICE_PREFERRED_VECTOR_WIDTH_DOUBLE
            CL_DEVICE_PREFERRED_VECTOR_WIDTH_HALF CL_DEVICE_NATIVE_VECTOR_WIDTH_CHAR
            CL_DEVICE_NATIVE_VECTOR_WIDTH_SHORT CL_DEVICE_NATIVE_VECTOR_WIDTH_INT
            CL_DEVICE_NATIVE_VECTOR_WIDTH_LONG CL_DEVICE_NATIVE_VECTOR_WIDTH_FLOAT
            CL_DEVICE_NATIVE_VECTOR_WIDTH_DOUBLE CL_DEVICE_NATIVE_VECTOR_WIDTH_HALF
            CL_DEVICE_MAX_CLOCK_FREQUENCY CL_DEVICE_ADDRESS_BITS CL_DEVICE_MAX_READ_IMAGE_ARGS
            CL_DEVICE_MAX_WRITE_IMAGE_ARGS CL_DEVICE_MAX_READ_WRITE_IMAGE_ARGS
            CL_DEVICE_MAX_SAMPLERS CL_DEVICE_MEM_BASE_ADDR_ALIGN CL_DEVICE_MIN_DATA_TYPE_ALIGN_SIZE
            CL_DEVICE_GLOBAL_MEM_CACHELINE_SIZE CL_DEVICE_MAX_CONSTANT_ARGS
            CL_DEVICE_PARTITION_MAX_SUB_DEVICES CL_DEVICE_REFERENCE_COUNT
            CL_DEVICE_IMAGE_PITCH_ALIGNMENT CL_DEVICE_IMAGE_BASE_ADDRESS_ALIGNMENT
            CL_DEVICE_QUEUE_ON_DEVICE_PREFERRED_SIZE CL_DEVICE_QUEUE_ON_DEVICE_MAX_SIZE
            CL_DEVICE_MAX_ON_DEVICE_QUEUES CL_DEVICE_MAX_ON_DEVICE_EVENTS CL_DEVICE_MAX_PIPE_ARGS
            CL_DEVICE_PIPE_MAX_ACTIVE_RESERVATIONS CL_DEVICE_PIPE_MAX_PACKET_SIZE
            CL_DEVICE_PREFERRED_PLATFORM_ATOMIC_ALIGNMENT
            CL_DEVICE_PREFERRED_GLOBAL_ATOMIC_ALIGNMENT CL_DEVICE_PREFERRED_LOCAL_ATOMIC_ALIGNMENT
            CL_DEVICE_MAX_NUM_SUB_GROUPS CL_DEVICE_NUMERIC_VERSION CL_DEVICE_NODE_MASK
            CL_DEVICE_OPENCL_C_NUMERIC_VERSION_KHR CL_DEVICE_MAX_NAMED_BARRIER_COUNT_KHR
            CL_DEVICE_CXX_FOR_OPENCL_NUMERIC_VERSION_EXT CL_DEVICE_COMPUTE_CAPABILITY_MAJOR_NV
            CL_DEVICE_COMPUTE_CAPABILITY_MINOR_NV CL_DEVICE_REGISTERS_PER_BLOCK_NV
            CL_DEVICE_WARP_SIZE_NV CL_DEVICE_PCI_BUS_ID_NV CL_DEVICE_PCI_SLOT_ID_NV
            CL_DEVICE_SIMD_PER_COMPUTE_UNIT_AMD CL_DEVICE_SIMD_WIDTH_AMD
            CL_DEVICE_SIMD_INSTRUCTION_WIDTH_AMD CL_DEVICE_WAVEFRONT_WIDTH_AMD
            CL_DEVICE_GLOBAL_MEM_CHANNELS_AMD CL_DEVICE_GLOBAL_MEM_CHANNEL_BANKS_AMD
            CL_DEVICE_GLOBAL_MEM_CHANNEL_BANK_WIDTH_AMD
            CL_DEVICE_LOCAL_MEM_SIZE_PER_COMPUTE_UNIT_AMD CL_DEVICE_LOCAL_MEM_BANKS_AMD
            CL_DEVICE_GFXIP_MAJOR_AMD CL_DEVICE_GFXIP_MINOR_AMD
            CL_DEVICE_AVAILABLE_ASYNC_QUEUES_AMD CL_DEVICE_PCIE_ID_AMD CL_DEVICE_JOB_SLOTS_ARM
            CL_DEVICE_MAX_WARP_COUNT_ARM CL_DEVICE_IP_VERSION_INTEL CL_DEVICE_ID_INTEL
            CL_DEVICE_NUM_SLICES_INTEL CL_DEVICE_NUM_SUB_SLICES_PER_SLICE_INTEL
            CL_DEVICE_NUM_EUS_PER_SUB_SLICE_INTEL CL_DEVICE_NUM_THREADS_PER_EU_INTEL
            CL_DEVICE_ME_VERSION_INTEL CL_DEVICE_AVC_ME_VERSION_INTEL
            CL_DEVICE_NUM_SIMULTANEOUS_INTEROPS_INTEL CL_DEVICE_ATTRIBUTE_ASYNC_ENGINE_COUNT_NV
            CL_DEVICE_PCI_DOMAIN_ID_NV CL_DEVICE_MAX_ATOMIC_COUNTERS_EXT
            CL_DEVICE_MAX_REAL_TIME_COMPUTE_QUEUES_AMD CL_DEVICE_MAX_REAL_TIME_COMPUTE_UNITS_AMD
            CL_DEVICE_CORE_TEMPERATURE_ALTERA;
        Type::Symbol(Boolean) =>
            CL_DEVICE_IMAGE_SUPPORT CL_DEVICE_ERROR_CORRECTION_SUPPORT CL_DEVICE_ENDIAN_LITTLE
            CL_DEVICE_AVAILABLE CL_DEVICE_COMPILER_AVAILABLE CL_DEVICE_LINKER_AVAILABLE
            CL_DEVICE_HOST_UNIFIED_MEMORY CL_DEVICE_PREFERRED_INTEROP_USER_SYNC
            CL_DEVICE_SUB_GROUP_INDEPENDENT_FORWARD_PROGRESS
            CL_DEVICE_NON_UNIFORM_WORK_GROUP_SUPPORT
            CL_DEVICE_WORK_GROUP_COLLECTIVE_FUNCTIONS_SUPPORT
            CL_DEVICE_GENERIC_ADDRESS_SPACE_SUPPORT CL_DEVICE_PIPE_SUPPORT CL_DEVICE_LUID_VALID
            CL_DEVICE_GPU_OVERLAP_NV CL_DEVICE_KERNEL_EXEC_TIMEOUT_NV
            CL_DEVICE_INTEGRATED_MEMORY_NV CL_DEVICE_THREAD_TRACE_SUPPORTED_AMD
            CL_DEVICE_AVC_ME_SUPPORTS_TEXTURE_SAMPLER_USE_INTEL
            CL_DEVICE_AVC_ME_SUPPORTS_PREEMPTION_INTEL;
        Type::Size =>
            CL_DEVICE_MAX_WORK_GROUP_SIZE CL_DEVICE_IMAGE2D_MAX_WIDTH CL_DEVICE_IMAGE2D_MAX_HEIGHT
            CL_DEVICE_IMAGE3D_MAX_WIDTH CL_DEVICE_IMAGE3D_MAX_HEIGHT CL_DEVICE_IMAGE3D_MAX_DEPTH
            CL_DEVICE_IMAGE_MAX_BUFFER_SIZE CL_DEVICE_IMAGE_MAX_ARRAY_SIZE
            CL_DEVICE_MAX_PARAMETER_SIZE CL_DEVICE_PROFILING_TIMER_RESOLUTION
            CL_DEVICE_PRINTF_BUFFER_SIZE CL_DEVICE_MAX_GLOBAL_VARIABLE_SIZE
            CL_DEVICE_GLOBAL_VARIABLE_PREFERRED_TOTAL_SIZE
            CL_DEVICE_PREFERRED_WORK_GROUP_SIZE_MULTIPLE CL_DEVICE_PREFERRED_WORK_GROUP_SIZE_AMD
            CL_DEVICE_MAX_WORK_GROUP_SIZE_AMD CL_DEVICE_PREFERRED_CONSTANT_BUFFER_SIZE_AMD
            CL_DEVICE_EXT_MEM_PADDING_IN_BYTES_QCOM CL_DEVICE_PAGE_SIZE_QCOM
            CL_DEVICE_PLANAR_YUV_MAX_WIDTH_INTEL CL_DEVICE_PLANAR_YUV_MAX_HEIGHT_INTEL;
        Type::Sizes =>
            CL_DEVICE_MAX_WORK_ITEM_SIZES CL_DEVICE_SUB_GROUP_SIZES_INTEL
            CL_DEVICE_GLOBAL_FREE_MEMORY_AMD;
        Type::Ulong =>
            CL_DEVICE_MAX_MEM_ALLOC_SIZE CL_DEVICE_GLOBAL_MEM_CACHE_SIZE CL_DEVICE_GLOBAL_MEM_SIZE
            CL_DEVICE_MAX_CONSTANT_BUFFER_SIZE CL_DEVICE_LOCAL_MEM_SIZE
            CL_DEVICE_PARTITION_AFFINITY_DOMAIN CL_DEVICE_DEVICE_ENQUEUE_CAPABILITIES
            CL_DEVICE_INTEGER_DOT_PRODUCT_CAPABILITIES CL_DEVICE_COMMAND_BUFFER_CAPABILITIES_KHR
            CL_DEVICE_COMMAND_BUFFER_REQUIRED_QUEUE_PROPERTIES_KHR
            CL_DEVICE_COMMAND_BUFFER_SUPPORTED_QUEUE_PROPERTIES_KHR
            CL_DEVICE_MUTABLE_DISPATCH_CAPABILITIES_KHR CL_DEVICE_KERNEL_CLOCK_CAPABILITIES_KHR
            CL_DEVICE_TERMINATE_CAPABILITY_KHR CL_DEVICE_PROFILING_TIMER_OFFSET_AMD
            CL_DEVICE_COMPUTE_UNITS_BITFIELD_ARM CL_DEVICE_SCHEDULING_CONTROLS_CAPABILITIES_ARM
            CL_DEVICE_CONTROLLED_TERMINATION_CAPABILITIES_ARM CL_DEVICE_FEATURE_CAPABILITIES_INTEL
            CL_DEVICE_HOST_MEM_CAPABILITIES_INTEL CL_DEVICE_DEVICE_MEM_CAPABILITIES_INTEL
            CL_DEVICE_SINGLE_DEVICE_SHARED_MEM_CAPABILITIES_INTEL
            CL_DEVICE_CROSS_DEVICE_SHARED_MEM_CAPABILITIES_INTEL
            CL_DEVICE_SHARED_SYSTEM_MEM_CAPABILITIES_INTEL;
        Type::Flags(FpConfig) =>
            CL_DEVICE_SINGLE_FP_CONFIG CL_DEVICE_DOUBLE_FP_CONFIG CL_DEVICE_HALF_FP_CONFIG;
        Type::Symbol(CacheType) => CL_DEVICE_GLOBAL_MEM_CACHE_TYPE;
        Type::Symbol(LocalMemType) => CL_DEVICE_LOCAL_MEM_TYPE;
        Type::Flags(ExecCapabilities) => CL_DEVICE_EXECUTION_CAPABILITIES;
        Type::Flags(QueueFlags) => CL_DEVICE_QUEUE_ON_HOST_PROPERTIES CL_DEVICE_QUEUE_ON_DEVICE_PROPERTIES;
        Type::Flags(SvmCapabilities) => CL_DEVICE_SVM_CAPABILITIES CL_DEVICE_SVM_CAPABILITIES_ARM;
        Type::Flags(AtomicCapabilities) =>
            CL_DEVICE_ATOMIC_MEMORY_CAPABILITIES CL_DEVICE_ATOMIC_FENCE_CAPABILITIES;
        Type::Handle(Platform) => CL_DEVICE_PLATFORM;
        Type::Handle(Device) => CL_DEVICE_PARENT_DEVICE CL_DEVICE_PARENT_DEVICE_EXT;
        Type::Handles(Device) => CL_DEVICE_COMMAND_BUFFER_SYNC_DEVICES_KHR;
        Type::Properties(Partition) => CL_DEVICE_PARTITION_PROPERTIES CL_DEVICE_PARTITION_TYPE;
        Type::Properties(PartitionExt) => CL_DEVICE_PARTITION_TYPES_EXT CL_DEVICE_AFFINITY_DOMAINS_EXT;
        Type::Uints =>
            CL_DEVICE_PCI_BUS_INFO_KHR CL_DEVICE_INTEGER_DOT_PRODUCT_ACCELERATION_PROPERTIES_8BIT
            CL_DEVICE_INTEGER_DOT_PRODUCT_ACCELERATION_PROPERTIES_4x8BIT_PACKED
            CL_DEVICE_EXTERNAL_MEMORY_IMPORT_HANDLE_TYPES_KHR CL_DEVICE_SEMAPHORE_TYPES_KHR
            CL_DEVICE_SEMAPHORE_IMPORT_HANDLE_TYPES_KHR CL_DEVICE_SEMAPHORE_EXPORT_HANDLE_TYPES_KHR
            CL_DEVICE_SUPPORTED_REGISTER_ALLOCATIONS_ARM CL_DEVICE_SPIRV_CAPABILITIES
            CL_DEVICE_SIMULTANEOUS_INTEROPS_INTEL;
        Type::Strings => CL_DEVICE_SPIRV_EXTENSIONS CL_DEVICE_SPIRV_EXTENDED_INSTRUCTION_SETS;
        Type::Raw =>
            CL_DEVICE_EXTENSIONS_WITH_VERSION CL_DEVICE_ILS_WITH_VERSION
            CL_DEVICE_BUILT_IN_KERNELS_WITH_VERSION CL_DEVICE_OPENCL_C_ALL_VERSIONS
            CL_DEVICE_OPENCL_C_FEATURES CL_DEVICE_UUID CL_DEVICE_LUID CL_DEVICE_TOPOLOGY_AMD
            CL_DEVICE_QUEUE_FAMILY_PROPERTIES_INTEL CL_DRIVER_UUID;
    }
    clGetContextInfo {
        Type::Uint => CL_CONTEXT_REFERENCE_COUNT CL_CONTEXT_NUM_DEVICES;
        Type::Handles(Device) => CL_CONTEXT_DEVICES;
        Type::Properties(Narrow) => CL_CONTEXT_PROPERTIES;
    }
    clGetCommandQueueInfo {
        Type::Handle(Context) => CL_QUEUE_CONTEXT;
        Type::Handle(Device) => CL_QUEUE_DEVICE;
        Type::Handle(Queue) => CL_QUEUE_DEVICE_DEFAULT;
        Type::Uint => CL_QUEUE_REFERENCE_COUNT CL_QUEUE_SIZE;
        Type::Flags(QueueFlags) => CL_QUEUE_PROPERTIES;
        Type::Properties(Wide) => CL_QUEUE_PROPERTIES_ARRAY;
    }
    clGetMemObjectInfo {
        Type::Symbol(MemType) => CL_MEM_TYPE;
        Type::Flags(MemFlags) => CL_MEM_FLAGS;
        Type::Size => CL_MEM_SIZE CL_MEM_OFFSET;
        Type::Address => CL_MEM_HOST_PTR;
        Type::Uint => CL_MEM_MAP_COUNT CL_MEM_REFERENCE_COUNT;
        Type::Handle(Context) => CL_MEM_CONTEXT;
        Type::Handle(Mem) => CL_MEM_ASSOCIATED_MEMOBJECT;
        Type::Symbol(Boolean) => CL_MEM_USES_SVM_POINTER;
        Type::Properties(Wide) => CL_MEM_PROPERTIES;
    }
    clGetImageInfo {
        Type::Format => CL_IMAGE_FORMAT;
        Type::Size =>
            CL_IMAGE_ELEMENT_SIZE CL_IMAGE_ROW_PITCH CL_IMAGE_SLICE_PITCH CL_IMAGE_WIDTH
            CL_IMAGE_HEIGHT CL_IMAGE_DEPTH CL_IMAGE_ARRAY_SIZE;
        Type::Handle(Mem) => CL_IMAGE_BUFFER;
        Type::Uint => CL_IMAGE_NUM_MIP_LEVELS CL_IMAGE_NUM_SAMPLES;
    }
    clGetPipeInfo {
        Type::Uint => CL_PIPE_PACKET_SIZE CL_PIPE_MAX_PACKETS;
        Type::Properties(Narrow) => CL_PIPE_PROPERTIES;
    }
    clGetSamplerInfo {
        Type::Uint => CL_SAMPLER_REFERENCE_COUNT;
        Type::Handle(Context) => CL_SAMPLER_CONTEXT;
        Type::Symbol(Boolean) => CL_SAMPLER_NORMALIZED_COORDS;
        Type::Symbol(Addressing) => CL_SAMPLER_ADDRESSING_MODE;
        Type::Symbol(Filter) => CL_SAMPLER_FILTER_MODE;
        Type::Properties(Wide) => CL_SAMPLER_PROPERTIES;
    }
    clGetProgramInfo {
        Type::Uint => CL_PROGRAM_REFERENCE_COUNT CL_PROGRAM_NUM_DEVICES;
        Type::Handle(Context) => CL_PROGRAM_CONTEXT;
        Type::Handles(Device) => CL_PROGRAM_DEVICES;
        Type::Text => CL_PROGRAM_SOURCE CL_PROGRAM_KERNEL_NAMES;
        Type::Sizes => CL_PROGRAM_BINARY_SIZES;
        Type::Binaries => CL_PROGRAM_BINARIES;
        Type::Size => CL_PROGRAM_NUM_KERNELS;
        Type::Raw => CL_PROGRAM_IL;
        Type::Symbol(Boolean) =>
            CL_PROGRAM_SCOPE_GLOBAL_CTORS_PRESENT CL_PROGRAM_SCOPE_GLOBAL_DTORS_PRESENT;
    }
    clGetProgramBuildInfo {
        Type::SignedSymbol(BuildStatus) => CL_PROGRAM_BUILD_STATUS;
        Type::Text => CL_PROGRAM_BUILD_OPTIONS CL_PROGRAM_BUILD_LOG;
        Type::Symbol(BinaryType) => CL_PROGRAM_BINARY_TYPE;
        Type::Size => CL_PROGRAM_BUILD_GLOBAL_VARIABLE_TOTAL_SIZE;
    }
    clGetKernelInfo {
        Type::Text => CL_KERNEL_FUNCTION_NAME CL_KERNEL_ATTRIBUTES;
        Type::Uint => CL_KERNEL_NUM_ARGS CL_KERNEL_REFERENCE_COUNT;
        Type::Handle(Context) => CL_KERNEL_CONTEXT;
        Type::Handle(Program) => CL_KERNEL_PROGRAM;
    }
    clGetKernelArgInfo {
        Type::Symbol(AddressQualifier) => CL_KERNEL_ARG_ADDRESS_QUALIFIER;
        Type::Symbol(AccessQualifier) => CL_KERNEL_ARG_ACCESS_QUALIFIER;
        Type::Flags(TypeQualifiers) => CL_KERNEL_ARG_TYPE_QUALIFIER;
        Type::Text => CL_KERNEL_ARG_TYPE_NAME CL_KERNEL_ARG_NAME;
    }
    clGetKernelWorkGroupInfo {
        Type::Size => CL_KERNEL_WORK_GROUP_SIZE CL_KERNEL_PREFERRED_WORK_GROUP_SIZE_MULTIPLE;
        Type::Sizes => CL_KERNEL_COMPILE_WORK_GROUP_SIZE CL_KERNEL_GLOBAL_WORK_SIZE;
        Type::Ulong => CL_KERNEL_LOCAL_MEM_SIZE CL_KERNEL_PRIVATE_MEM_SIZE;
    }
    clGetKernelSubGroupInfo {
        Type::Size =>
            CL_KERNEL_MAX_SUB_GROUP_SIZE_FOR_NDRANGE CL_KERNEL_SUB_GROUP_COUNT_FOR_NDRANGE
            CL_KERNEL_MAX_NUM_SUB_GROUPS CL_KERNEL_COMPILE_NUM_SUB_GROUPS;
        Type::Sizes => CL_KERNEL_LOCAL_SIZE_FOR_SUB_GROUP_COUNT;
    }
    clGetEventInfo {
        Type::Handle(Queue) => CL_EVENT_COMMAND_QUEUE;
        Type::Handle(Context) => CL_EVENT_CONTEXT;
        Type::Symbol(CommandType) => CL_EVENT_COMMAND_TYPE;
        Type::SignedSymbol(ExecutionStatus) => CL_EVENT_COMMAND_EXECUTION_STATUS;
        Type::Uint => CL_EVENT_REFERENCE_COUNT;
    }
    clGetEventProfilingInfo {
        Type::Ulong =>
            CL_PROFILING_COMMAND_QUEUED CL_PROFILING_COMMAND_SUBMIT CL_PROFILING_COMMAND_START
            CL_PROFILING_COMMAND_END CL_PROFILING_COMMAND_COMPLETE;
    }
    clGetGLContextInfoKHR {
        Type::Handle(Device) => CL_CURRENT_DEVICE_FOR_GL_CONTEXT_KHR;
        Type::Handles(Device) => CL_DEVICES_FOR_GL_CONTEXT_KHR;
    }
    clGetMemAllocInfoINTEL {
        Type::Uint => CL_MEM_ALLOC_TYPE_INTEL;
        Type::Address => CL_MEM_ALLOC_BASE_PTR_INTEL;
        Type::Size => CL_MEM_ALLOC_SIZE_INTEL;
        Type::Handle(Device) => CL_MEM_ALLOC_DEVICE_INTEL;
    }
    clGetCommandBufferInfoKHR {
        Type::Handles(Queue) => CL_COMMAND_BUFFER_QUEUES_KHR;
        Type::Handle(Context) => CL_COMMAND_BUFFER_CONTEXT_KHR;
        Type::Uint =>
            CL_COMMAND_BUFFER_NUM_QUEUES_KHR CL_COMMAND_BUFFER_REFERENCE_COUNT_KHR
            CL_COMMAND_BUFFER_STATE_KHR;
        Type::Properties(Wide) => CL_COMMAND_BUFFER_PROPERTIES_ARRAY_KHR;
    }
    clGetMutableCommandInfoKHR {
        Type::Handle(Queue) => CL_MUTABLE_COMMAND_COMMAND_QUEUE_KHR;
        Type::Handle(CommandBuffer) => CL_MUTABLE_COMMAND_COMMAND_BUFFER_KHR;
        Type::Handle(Kernel) => CL_MUTABLE_DISPATCH_KERNEL_KHR;
        Type::Properties(Wide) => CL_MUTABLE_COMMAND_PROPERTIES_ARRAY_KHR;
        Type::Symbol(CommandType) => CL_MUTABLE_COMMAND_COMMAND_TYPE_KHR;
        Type::Uint => CL_MUTABLE_DISPATCH_DIMENSIONS_KHR;
        Type::Sizes =>
            CL_MUTABLE_DISPATCH_GLOBAL_WORK_OFFSET_KHR CL_MUTABLE_DISPATCH_GLOBAL_WORK_SIZE_KHR
            CL_MUTABLE_DISPATCH_LOCAL_WORK_SIZE_KHR;
    }
    clGetSemaphoreInfoKHR {
        Type::Handle(Context) => CL_SEMAPHORE_CONTEXT_KHR;
        Type::Handles(Device) => CL_SEMAPHORE_DEVICE_HANDLE_LIST_KHR;
        Type::Properties(Wide) => CL_SEMAPHORE_PROPERTIES_KHR;
        Type::Uint => CL_SEMAPHORE_REFERENCE_COUNT_KHR CL_SEMAPHORE_TYPE_KHR;
        Type::Ulong => CL_SEMAPHORE_PAYLOAD_KHR;
    }
    clGetAcceleratorInfoINTEL {
        Type::Handle(Context) => CL_ACCELERATOR_CONTEXT_INTEL;
        Type::Uint => CL_ACCELERATOR_REFERENCE_COUNT_INTEL CL_ACCELERATOR_TYPE_INTEL;
    }
    clGetImageRequirementsInfoEXT {
        Type::Size =>
            CL_IMAGE_REQUIREMENTS_ROW_PITCH_ALIGNMENT_EXT CL_IMAGE_REQUIREMENTS_SIZE_EXT
            CL_IMAGE_REQUIREMENTS_BASE_ADDRESS_ALIGNMENT_EXT
            CL_IMAGE_REQUIREMENTS_SLICE_PITCH_ALIGNMENT_EXT;
    }
}
