//! How a driver differs from the spec: the emulated device's checks, and what else each may do.

use std::collections::BTreeMap;

use cltape_api::cl;
use serde::Deserialize;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Quirks {
    /// A check that is not here gives its [`Check::status`].
    pub checks: BTreeMap<Check, Quirk>,
    /// A kernel fails [`Check::KernelTooLarge`] if it and the functions that it calls have more
    /// tokens than this after preprocessing. It stands in for a count of instructions.
    pub max_kernel_tokens: Option<u64>,
}

/// What a driver does with a call that fails a check. The names are part of the profile format.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
pub enum Quirk {
    /// It succeeds. Where it cannot be carried out, as with a read out of bounds, it does nothing.
    Accepted,
    Status(#[serde(deserialize_with = "crate::file::status")] i32),
    /// The process dies by this signal.
    Crash(#[serde(deserialize_with = "crate::file::signal")] i32),
    Hang,
}

impl Quirks {
    pub fn of(&self, check: Check) -> Quirk {
        match self.checks.get(&check) {
            None => Quirk::Status(check.status()),
            Some(Quirk::Status(cl::CL_SUCCESS)) => Quirk::Accepted,
            Some(&quirk) => quirk,
        }
    }
}

macro_rules! checks {
    ($($check:ident $name:literal $status:ident $description:literal;)*) => {
        /// One rule that a call can break. Its name is part of the profile format.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum Check {
            $(#[doc = $description] $check),*
        }

        impl Check {
            pub const ALL: &'static [Check] = &[$(Check::$check),*];
        }

        static ROWS: &[(&str, i32, &str)] = &[$(($name, cl::$status, $description)),*];
    };
}

impl Check {
    pub fn name(self) -> &'static str {
        ROWS[self as usize].0
    }

    pub fn named(name: &str) -> Option<Check> {
        Check::ALL.iter().copied().find(|check| check.name() == name)
    }

    /// The error that the spec gives.
    pub fn status(self) -> i32 {
        ROWS[self as usize].1
    }

    pub fn description(self) -> &'static str {
        ROWS[self as usize].2
    }
}

checks! {
    // Any call
    CallTooNew "call_too_new" CL_INVALID_OPERATION
        "The call is newer than the platform's version.";
    FeatureMissing "feature_missing" CL_INVALID_OPERATION
        "The device lacks an optional feature, such as SVM, pipes or IL.";
    InvalidPlatform "invalid_platform" CL_INVALID_PLATFORM
        "A platform handle is invalid.";
    InvalidDevice "invalid_device" CL_INVALID_DEVICE
        "A device handle is null, released or invalid.";
    InvalidContext "invalid_context" CL_INVALID_CONTEXT
        "A context handle is null, released or invalid.";
    InvalidQueue "invalid_queue" CL_INVALID_COMMAND_QUEUE
        "A queue handle is null, released or invalid.";
    InvalidMem "invalid_mem" CL_INVALID_MEM_OBJECT
        "A memory handle is null, released or invalid.";
    InvalidSampler "invalid_sampler" CL_INVALID_SAMPLER
        "A sampler handle is null, released or invalid.";
    InvalidProgram "invalid_program" CL_INVALID_PROGRAM
        "A program handle is null, released or invalid.";
    InvalidKernel "invalid_kernel" CL_INVALID_KERNEL
        "A kernel handle is null, released or invalid.";
    InvalidEvent "invalid_event" CL_INVALID_EVENT
        "An event handle is null, released or invalid.";
    InvalidCommandBuffer "invalid_command_buffer" CL_INVALID_COMMAND_BUFFER_KHR
        "A command buffer handle is null, released or invalid.";
    OtherContext "other_context" CL_INVALID_CONTEXT
        "A memory object or kernel does not belong to the queue's context.";
    OtherDevice "other_device" CL_INVALID_DEVICE
        "A device is not one of the context's or the program's.";
    ListMalformed "list_malformed" CL_INVALID_VALUE
        "A list is null or empty, or disagrees with its count.";
    PointerNull "pointer_null" CL_INVALID_VALUE
        "A pointer that the call needs is null.";
    CallbackNull "callback_null" CL_INVALID_VALUE
        "A callback is null where it is needed, or has user data.";
    QueryUnknown "query_unknown" CL_INVALID_VALUE
        "The name of a query is not known to this version.";
    QueryTooSmall "query_too_small" CL_INVALID_VALUE
        "There is too little room for the answer to a query.";

    // Devices, contexts and queues
    DeviceType "device_type" CL_INVALID_DEVICE_TYPE
        "A device type is not valid.";
    DeviceNotFound "device_not_found" CL_DEVICE_NOT_FOUND
        "No device is of the type asked for.";
    DeviceUnavailable "device_unavailable" CL_DEVICE_NOT_AVAILABLE
        "The device says that it is not available.";
    PartitionScheme "partition_scheme" CL_INVALID_VALUE
        "A partition scheme is not valid or not supported.";
    PartitionCount "partition_count" CL_INVALID_DEVICE_PARTITION_COUNT
        "A partition needs too many compute units or sub-devices.";
    Property "property" CL_INVALID_PROPERTY
        "A property of a context or memory object is unknown or repeated.";
    QueueProperty "queue_property" CL_INVALID_VALUE
        "A property of a queue is unknown, repeated or inconsistent.";
    QueueUnsupported "queue_unsupported" CL_INVALID_QUEUE_PROPERTIES
        "The device does not support a property of a queue.";

    // Memory objects
    MemFlags "mem_flags" CL_INVALID_VALUE
        "Memory flags are unknown or exclude each other.";
    MemFlagsInherited "mem_flags_inherited" CL_INVALID_VALUE
        "Memory flags conflict with those of the parent object.";
    HostPtrMissing "host_ptr_missing" CL_INVALID_HOST_PTR
        "The flags need a host pointer, and it is null.";
    HostPtrUnused "host_ptr_unused" CL_INVALID_HOST_PTR
        "There is a host pointer, and no flag uses it.";
    BufferEmpty "buffer_empty" CL_INVALID_BUFFER_SIZE
        "A buffer has a size of 0.";
    BufferTooLarge "buffer_too_large" CL_INVALID_BUFFER_SIZE
        "A buffer is above the allocation limit.";
    MemoryFull "memory_full" CL_MEM_OBJECT_ALLOCATION_FAILURE
        "The live allocations would exceed global memory.";
    MemKind "mem_kind" CL_INVALID_MEM_OBJECT
        "A memory object is of the wrong kind, such as an image for a buffer.";
    SubBufferNested "sub_buffer_nested" CL_INVALID_MEM_OBJECT
        "The parent of a sub-buffer is a sub-buffer.";
    SubBufferRegion "sub_buffer_region" CL_INVALID_VALUE
        "A sub-buffer's region is missing or out of bounds.";
    SubBufferEmpty "sub_buffer_empty" CL_INVALID_BUFFER_SIZE
        "A sub-buffer has a size of 0.";
    SubBufferMisaligned "sub_buffer_misaligned" CL_MISALIGNED_SUB_BUFFER_OFFSET
        "A sub-buffer's origin is not aligned for the device.";
    ImagesUnsupported "images_unsupported" CL_INVALID_OPERATION
        "The device has no images or samplers, or none of this type.";
    ImageFormat "image_format" CL_INVALID_IMAGE_FORMAT_DESCRIPTOR
        "An image format is null or not valid.";
    ImageFormatUnsupported "image_format_unsupported" CL_IMAGE_FORMAT_NOT_SUPPORTED
        "The device does not list an image format.";
    ImageDescriptor "image_descriptor" CL_INVALID_IMAGE_DESCRIPTOR
        "An image descriptor is null or not valid.";
    ImageEmpty "image_empty" CL_INVALID_IMAGE_SIZE
        "A dimension of an image is 0.";
    ImageTooLarge "image_too_large" CL_INVALID_IMAGE_SIZE
        "An image is above the device's limits.";
    ImagePitch "image_pitch" CL_INVALID_IMAGE_DESCRIPTOR
        "A pitch of a new image is not valid.";
    ImageType "image_type" CL_INVALID_VALUE
        "The image type in a query for formats is not valid.";
    PipeSize "pipe_size" CL_INVALID_PIPE_SIZE
        "A pipe is empty, or its packets are above the limit.";
    SamplerValue "sampler_value" CL_INVALID_VALUE
        "A sampler's mode or property is not valid.";
    SvmAllocation "svm_allocation" CL_INVALID_VALUE
        "The size or alignment of an SVM allocation is not valid.";
    SvmPointer "svm_pointer" CL_INVALID_VALUE
        "A range is not inside an SVM allocation.";

    // Transfers
    ReadEmpty "read_empty" CL_INVALID_VALUE
        "A read or write of a buffer has a size of 0, before OpenCL 2.1.";
    CopyEmpty "copy_empty" CL_INVALID_VALUE
        "A copy between buffers has a size of 0.";
    MapEmpty "map_empty" CL_INVALID_VALUE
        "A mapping has a size of 0.";
    RegionEmpty "region_empty" CL_INVALID_VALUE
        "A dimension of a region is 0.";
    OutOfBounds "out_of_bounds" CL_INVALID_VALUE
        "A range or region is not inside its memory object.";
    TransferPitch "transfer_pitch" CL_INVALID_VALUE
        "A pitch of a transfer is too small, or not a multiple of the row pitch.";
    HostAccess "host_access" CL_INVALID_OPERATION
        "The memory's flags forbid this access by the host.";
    CopyOverlap "copy_overlap" CL_MEM_COPY_OVERLAP
        "The source and destination of a copy overlap.";
    CopyFormats "copy_formats" CL_IMAGE_FORMAT_MISMATCH
        "The images of a copy differ in format.";
    FillPattern "fill_pattern" CL_INVALID_VALUE
        "A fill's pattern is null, or its size is not a power of two up to 128.";
    FillMisaligned "fill_misaligned" CL_INVALID_VALUE
        "A fill's offset or size is not a multiple of its pattern.";
    MapFlags "map_flags" CL_INVALID_VALUE
        "Map flags are unknown or exclude each other.";
    MapOverlap "map_overlap" CL_INVALID_OPERATION
        "Two mappings for writing overlap, from OpenCL 2.0 on.";
    UnmapPointer "unmap_pointer" CL_INVALID_VALUE
        "A pointer to unmap is not a mapping of that object.";
    MigrateFlags "migrate_flags" CL_INVALID_VALUE
        "Migration flags are unknown.";

    // Programs
    Binary "binary" CL_INVALID_BINARY
        "A program binary was not made for this device.";
    CompilerMissing "compiler_missing" CL_COMPILER_NOT_AVAILABLE
        "The device has no compiler.";
    LinkerMissing "linker_missing" CL_LINKER_NOT_AVAILABLE
        "The device has no linker.";
    BuildOption "build_option" CL_INVALID_BUILD_OPTIONS
        "A build option is unknown.";
    CompileOption "compile_option" CL_INVALID_COMPILER_OPTIONS
        "A compiler option is unknown.";
    LinkOption "link_option" CL_INVALID_LINKER_OPTIONS
        "A linker option is unknown.";
    LanguageVersion "language_version" CL_BUILD_PROGRAM_FAILURE
        "`-cl-std` names a version that the device lacks.";
    BuildFailed "build_failed" CL_BUILD_PROGRAM_FAILURE
        "A program does not build.";
    CompileFailed "compile_failed" CL_COMPILE_PROGRAM_FAILURE
        "A program does not compile.";
    LinkFailed "link_failed" CL_LINK_PROGRAM_FAILURE
        "Programs do not link.";
    BuildWithKernels "build_with_kernels" CL_INVALID_OPERATION
        "A program is built again while it has kernels.";
    ProgramKind "program_kind" CL_INVALID_OPERATION
        "A program has no source to compile, or no object to link.";
    ProgramNotBuilt "program_not_built" CL_INVALID_PROGRAM_EXECUTABLE
        "A program has no executable for the device.";

    // Kernels
    KernelName "kernel_name" CL_INVALID_KERNEL_NAME
        "The program has no kernel of that name.";
    KernelDefinition "kernel_definition" CL_INVALID_KERNEL_DEFINITION
        "A kernel's arguments differ between the program's devices.";
    KernelTooLarge "kernel_too_large" CL_OUT_OF_RESOURCES
        "A kernel is above the profile's `max_kernel_tokens`.";
    ArgIndex "arg_index" CL_INVALID_ARG_INDEX
        "The kernel has no argument of that index.";
    ArgSize "arg_size" CL_INVALID_ARG_SIZE
        "A scalar or vector argument has the wrong size.";
    ArgStructSize "arg_struct_size" CL_INVALID_ARG_SIZE
        "A structure argument has the wrong size.";
    ArgHandleSize "arg_handle_size" CL_INVALID_ARG_SIZE
        "A memory or sampler argument is not the size of a handle.";
    ArgNull "arg_null" CL_INVALID_ARG_VALUE
        "A value, image or sampler argument is null.";
    ArgLocalValue "arg_local_value" CL_INVALID_ARG_VALUE
        "A local argument has a value.";
    ArgLocalEmpty "arg_local_empty" CL_INVALID_ARG_SIZE
        "A local argument has a size of 0.";
    ArgKind "arg_kind" CL_INVALID_ARG_VALUE
        "An argument is of the wrong kind, such as a buffer for an image.";
    ArgImageAccess "arg_image_access" CL_INVALID_ARG_VALUE
        "An image's flags forbid the access that the kernel declares.";
    ArgInfo "arg_info" CL_KERNEL_ARG_INFO_NOT_AVAILABLE
        "The program was not built with `-cl-kernel-arg-info`.";

    // Launches
    ArgsUnset "args_unset" CL_INVALID_KERNEL_ARGS
        "An argument has not been set.";
    ArgReleased "arg_released" CL_INVALID_KERNEL_ARGS
        "An argument's object has been released since it was set.";
    WorkDimensions "work_dimensions" CL_INVALID_WORK_DIMENSION
        "The number of dimensions is 0 or above the limit.";
    GlobalSizeEmpty "global_size_empty" CL_INVALID_GLOBAL_WORK_SIZE
        "The global size is null or 0, before OpenCL 2.1.";
    GlobalSizeTooLarge "global_size_too_large" CL_INVALID_GLOBAL_WORK_SIZE
        "The global size does not fit the device's `size_t`.";
    GlobalOffset "global_offset" CL_INVALID_GLOBAL_OFFSET
        "The offset and size do not fit the device's `size_t`.";
    WorkGroupEmpty "work_group_empty" CL_INVALID_WORK_GROUP_SIZE
        "A dimension of the work-group is 0.";
    WorkGroupTooWide "work_group_too_wide" CL_INVALID_WORK_GROUP_SIZE
        "The work-group is above the device's limit, and so is one of its dimensions.";
    WorkGroupTooLarge "work_group_too_large" CL_INVALID_WORK_GROUP_SIZE
        "The work-group is above the device's limit.";
    WorkGroupAboveKernel "work_group_above_kernel" CL_INVALID_WORK_GROUP_SIZE
        "The work-group is within the device's limit, and above the kernel's.";
    WorkItemTooLarge "work_item_too_large" CL_INVALID_WORK_ITEM_SIZE
        "One dimension of the work-group is above its limit.";
    WorkGroupUneven "work_group_uneven" CL_INVALID_WORK_GROUP_SIZE
        "The work-group does not divide the global size.";
    WorkGroupRequired "work_group_required" CL_INVALID_WORK_GROUP_SIZE
        "The work-group differs from `reqd_work_group_size`.";
    WorkGroupUnstated "work_group_unstated" CL_INVALID_WORK_GROUP_SIZE
        "The work-group is null, and the kernel has `reqd_work_group_size`.";
    LocalMemory "local_memory" CL_OUT_OF_RESOURCES
        "A launch needs more local memory than the device has.";
    ConstantMemory "constant_memory" CL_OUT_OF_RESOURCES
        "A constant argument is above the device's limit.";
    ConstantArgs "constant_args" CL_OUT_OF_RESOURCES
        "A kernel has more constant arguments than the device allows.";
    ParameterSize "parameter_size" CL_OUT_OF_RESOURCES
        "A kernel's arguments are larger than the device allows.";
    ImageArgs "image_args" CL_OUT_OF_RESOURCES
        "A kernel has more images or samplers than the device allows.";

    // Events
    WaitListMalformed "wait_list_malformed" CL_INVALID_EVENT_WAIT_LIST
        "A wait list disagrees with its count.";
    WaitListEvent "wait_list_event" CL_INVALID_EVENT_WAIT_LIST
        "A wait list holds something that is not an event.";
    WaitListContext "wait_list_context" CL_INVALID_CONTEXT
        "An event to wait for belongs to another context.";
    WaitFailed "wait_failed" CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST
        "A call waited for a command that failed.";
    UserEventFailed "user_event_failed" CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST
        "`clWaitForEvents` waited for a user event that was set to an error.";
    NotUserEvent "not_user_event" CL_INVALID_EVENT
        "`clSetUserEventStatus` is given an event that is not a user event.";
    EventStatus "event_status" CL_INVALID_VALUE
        "A status is not valid for a user event or a callback.";
    UserEventSetTwice "user_event_set_twice" CL_INVALID_OPERATION
        "The status of a user event is set again.";
    ProfilingUnavailable "profiling_unavailable" CL_PROFILING_INFO_NOT_AVAILABLE
        "An event is unfinished, a user event, or of a queue without profiling.";

    // Command buffers
    CommandBufferState "command_buffer_state" CL_INVALID_OPERATION
        "A command buffer is finalized where it must not be, or the reverse.";
    SyncPoints "sync_points" CL_INVALID_SYNC_POINT_WAIT_LIST_KHR
        "A list of sync points is not valid.";
}
