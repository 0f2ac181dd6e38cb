//! The second part of the table: sharing with OpenGL, extensions' forms of core calls, unified shared
//! memory and command buffers.

/// Adds these rows to those that it is given.
#[doc(hidden)]
#[macro_export]
macro_rules! with_extensions {
    ($expand:ident: $($earlier:tt)*) => { $crate::with_vendors! { $expand: $($earlier)*
        // OpenGL and EGL sharing: passed to the driver, but what the other API does is not recorded
        clCreateFromGLBuffer: Exported(1, 0) in cl_khr_gl_sharing, Create {
            context: Handle(Context), flags: Flags(MemFlags), bufobj: Uint,
        } + (errcode_ret) -> Object(Mem);
        clCreateFromGLRenderbuffer: Exported(1, 0) in cl_khr_gl_sharing, Create {
            context: Handle(Context), flags: Flags(MemFlags), renderbuffer: Uint,
        } + (errcode_ret) -> Object(Mem);
        clCreateFromGLTexture: Exported(1, 2) in cl_khr_gl_sharing, Create {
            context: Handle(Context), flags: Flags(MemFlags), target: Uint, miplevel: Int,
            texture: Uint,
        } + (errcode_ret) -> Object(Mem);
        clCreateFromGLTexture2D: Exported(1, 0) in cl_khr_gl_sharing, Create {
            context: Handle(Context), flags: Flags(MemFlags), target: Uint, miplevel: Int,
            texture: Uint,
        } + (errcode_ret) -> Object(Mem);
        clCreateFromGLTexture3D: Exported(1, 0) in cl_khr_gl_sharing, Create {
            context: Handle(Context), flags: Flags(MemFlags), target: Uint, miplevel: Int,
            texture: Uint,
        } + (errcode_ret) -> Object(Mem);
        clGetGLObjectInfo: Exported(1, 0) in cl_khr_gl_sharing, Ask {
            memobj: Handle(Mem), gl_object_type: OutUint, gl_object_name: OutUint,
        } -> Status;
        clGetGLTextureInfo: Exported(1, 0) in cl_khr_gl_sharing, Ask {
            memobj: Handle(Mem), param_name: Query,
        } + answers(param_value) -> Status;
        clEnqueueAcquireGLObjects: Exported(1, 0) in cl_khr_gl_sharing,
        Command(CL_COMMAND_ACQUIRE_GL_OBJECTS) {
            command_queue: Handle(Queue), num_objects: Count,
            mem_objects: Handles(Mem, num_objects),
        } + waits(event) -> Status;
        clEnqueueReleaseGLObjects: Exported(1, 0) in cl_khr_gl_sharing,
        Command(CL_COMMAND_RELEASE_GL_OBJECTS) {
            command_queue: Handle(Queue), num_objects: Count,
            mem_objects: Handles(Mem, num_objects),
        } + waits(event) -> Status;
        clGetGLContextInfoKHR: Exported(1, 0) in cl_khr_gl_sharing, Ask {
            properties: Properties(Narrow), param_name: Query,
        } + answers(param_value) -> Status;
        clCreateEventFromGLsyncKHR: Exported(1, 1) in cl_khr_gl_event, Create {
            context: Handle(Context), sync: Opaque,
        } + (errcode_ret) -> Object(Event);
        clCreateFromEGLImageKHR: Exported(1, 0) in cl_khr_egl_image, Create {
            context: Handle(Context), egldisplay: Opaque, eglimage: Opaque,
            flags: Flags(MemFlags), properties: Properties(Narrow),
        } + (errcode_ret) -> Object(Mem);
        clEnqueueAcquireEGLObjectsKHR: Exported(1, 0) in cl_khr_egl_image,
        Command(CL_COMMAND_ACQUIRE_GL_OBJECTS) {
            command_queue: Handle(Queue), num_objects: Count,
            mem_objects: Handles(Mem, num_objects),
        } + waits(event) -> Status;
        clEnqueueReleaseEGLObjectsKHR: Exported(1, 0) in cl_khr_egl_image,
        Command(CL_COMMAND_RELEASE_GL_OBJECTS) {
            command_queue: Handle(Queue), num_objects: Count,
            mem_objects: Handles(Mem, num_objects),
        } + waits(event) -> Status;
        clCreateEventFromEGLSyncKHR: Exported(1, 0) in cl_khr_egl_event, Create {
            context: Handle(Context), sync: Opaque, display: Opaque,
        } + (errcode_ret) -> Object(Event);

        // Extensions' forms of core calls
        clCreateSubDevicesEXT: Exported(1, 1) in cl_ext_device_fission,
        Create, like clCreateSubDevices {
            in_device: Handle(Device), properties: Properties(PartitionExt),
            num_devices: Entries, out_devices: OutHandles(SubDevice, num_devices),
            num_devices_ret: OutCount,
        } -> Status;
        clRetainDeviceEXT: Exported(1, 1) in cl_ext_device_fission,
        Retain { device: Handle(Device) } -> Status;
        clReleaseDeviceEXT: Exported(1, 1) in cl_ext_device_fission,
        Release { device: Handle(Device) } -> Status;
        clGetKernelSubGroupInfoKHR: Exported(2, 0) in cl_khr_subgroups,
        Ask, like clGetKernelSubGroupInfo {
            kernel: Handle(Kernel), device: Handle(Device), param_name: Query,
            input_value_size: Length, input_value: Words(input_value_size),
        } + answers(param_value) -> Status;
        clCreateCommandQueueWithPropertiesKHR: Fetched in cl_khr_create_command_queue,
        Create, like clCreateCommandQueueWithProperties {
            context: Handle(Context), device: Handle(Device), properties: Properties(Wide),
        } + (errcode_ret) -> Object(Queue);
        clCreateProgramWithILKHR: Fetched in cl_khr_il_program, Create, like clCreateProgramWithIL {
            context: Handle(Context), il: Data(length), length: Length,
        } + (errcode_ret) -> Object(Program);
        clGetKernelSuggestedLocalWorkSizeKHR: Fetched in cl_khr_suggested_local_work_size, Ask {
            command_queue: Handle(Queue), kernel: Handle(Kernel), work_dim: Uint,
            global_work_offset: Sizes(work_dim), global_work_size: Sizes(work_dim),
            suggested_local_work_size: OutSizes(work_dim),
        } -> Status;

        // cl_arm_import_memory
        clImportMemoryARM: Fetched in cl_arm_import_memory, Create {
            context: Handle(Context), flags: Flags(MemFlags), properties: Properties(Narrow),
            memory: HostPtr, size: Size,
        } + (errcode_ret) -> Object(Mem);

        // cl_intel_unified_shared_memory
        clHostMemAllocINTEL: Fetched in cl_intel_unified_shared_memory, Create {
            context: Handle(Context), properties: Properties(Wide), size: Size, alignment: Uint,
        } + (errcode_ret) -> Pointer;
        clDeviceMemAllocINTEL: Fetched in cl_intel_unified_shared_memory, Create {
            context: Handle(Context), device: Handle(Device), properties: Properties(Wide),
            size: Size, alignment: Uint,
        } + (errcode_ret) -> Pointer;
        clSharedMemAllocINTEL: Fetched in cl_intel_unified_shared_memory, Create {
            context: Handle(Context), device: Handle(Device), properties: Properties(Wide),
            size: Size, alignment: Uint,
        } + (errcode_ret) -> Pointer;
        clMemFreeINTEL: Fetched in cl_intel_unified_shared_memory,
        Free { context: Handle(Context), ptr: SvmPtr } -> Status;
        clMemBlockingFreeINTEL: Fetched in cl_intel_unified_shared_memory, Free {
            context: Handle(Context), ptr: SvmPtr,
        } -> Status;
        clGetMemAllocInfoINTEL: Fetched in cl_intel_unified_shared_memory, Ask {
            context: Handle(Context), ptr: SvmPtr, param_name: Query,
        } + answers(param_value) -> Status;
        clSetKernelArgMemPointerINTEL: Fetched in cl_intel_unified_shared_memory,
        Set, like clSetKernelArgSVMPointer {
            kernel: Handle(Kernel), arg_index: Uint, arg_value: SvmPtr,
        } -> Status;
        clEnqueueMemcpyINTEL: Fetched in cl_intel_unified_shared_memory,
        Command(CL_COMMAND_MEMCPY_INTEL), like clEnqueueSVMMemcpy {
            command_queue: Handle(Queue), blocking_copy: Blocking, dst_ptr: SvmPtr,
            src_ptr: SvmPtr, size: Size,
        } + waits(event) -> Status;
        clEnqueueMemFillINTEL: Fetched in cl_intel_unified_shared_memory,
        Command(CL_COMMAND_MEMFILL_INTEL), like clEnqueueSVMMemFill {
            command_queue: Handle(Queue), svm_ptr: SvmPtr, pattern: Data(pattern_size),
            pattern_size: Length, size: Size,
        } + waits(event) -> Status;
        clEnqueueMemsetINTEL: Fetched in cl_intel_unified_shared_memory,
        Command(CL_COMMAND_MEMFILL_INTEL), like clEnqueueSVMMemFill {
            command_queue: Handle(Queue), svm_ptr: SvmPtr, value: Int, size: Size,
        } + waits(event) -> Status;
        clEnqueueMigrateMemINTEL: Fetched in cl_intel_unified_shared_memory,
        Command(CL_COMMAND_MIGRATEMEM_INTEL) {
            command_queue: Handle(Queue), ptr: SvmPtr, size: Size, flags: Flags(MigrationFlags),
        } + waits(event) -> Status;
        clEnqueueMemAdviseINTEL: Fetched in cl_intel_unified_shared_memory,
        Command(CL_COMMAND_MEMADVISE_INTEL) {
            command_queue: Handle(Queue), ptr: SvmPtr, size: Size, advice: Uint,
        } + waits(event) -> Status;

        // cl_khr_command_buffer
        clCreateCommandBufferKHR: Fetched in cl_khr_command_buffer, Create {
            num_queues: Count, queues: Handles(Queue, num_queues), properties: Properties(Wide),
        } + (errcode_ret) -> Object(CommandBuffer);
        clRetainCommandBufferKHR: Fetched in cl_khr_command_buffer, Retain {
            command_buffer: Handle(CommandBuffer),
        } -> Status;
        clReleaseCommandBufferKHR: Fetched in cl_khr_command_buffer, Release {
            command_buffer: Handle(CommandBuffer),
        } -> Status;
        clFinalizeCommandBufferKHR: Fetched in cl_khr_command_buffer, Set {
            command_buffer: Handle(CommandBuffer),
        } -> Status;
        clGetCommandBufferInfoKHR: Fetched in cl_khr_command_buffer, Ask {
            command_buffer: Handle(CommandBuffer), param_name: Query,
        } + answers(param_value) -> Status;
        clEnqueueCommandBufferKHR: Fetched in cl_khr_command_buffer,
        Command(CL_COMMAND_COMMAND_BUFFER_KHR) {
            num_queues: Count, queues: Handles(Queue, num_queues),
            command_buffer: Handle(CommandBuffer),
        } + waits(event) -> Status;
        clCommandNDRangeKernelKHR: Fetched in cl_khr_command_buffer,
        Stage, like clEnqueueNDRangeKernel {
            command_buffer: Handle(CommandBuffer), command_queue: Handle(Queue),
            properties: Properties(Wide), kernel: Handle(Kernel), work_dim: Uint,
            global_work_offset: Sizes(work_dim), global_work_size: Sizes(work_dim),
            local_work_size: Sizes(work_dim),
        } + syncs(sync_point) -> Status;
        clCommandSVMMemcpyKHR: Fetched in cl_khr_command_buffer, Stage, like clEnqueueSVMMemcpy {
            command_buffer: Handle(CommandBuffer), command_queue: Handle(Queue),
            properties: Properties(Wide), dst_ptr: SvmPtr, src_ptr: SvmPtr, size: Size,
        } + syncs(sync_point) -> Status;
        clCommandSVMMemFillKHR: Fetched in cl_khr_command_buffer, Stage, like clEnqueueSVMMemFill {
            command_buffer: Handle(CommandBuffer), command_queue: Handle(Queue),
            properties: Properties(Wide), svm_ptr: SvmPtr, pattern: Data(pattern_size),
            pattern_size: Length, size: Size,
        } + syncs(sync_point) -> Status;
        clCommandBarrierWithWaitListKHR: Fetched in cl_khr_command_buffer,
        Stage, like clEnqueueBarrierWithWaitList {
            command_buffer: Handle(CommandBuffer), command_queue: Handle(Queue),
            properties: Properties(Wide),
        } + syncs(sync_point) -> Status;
        clCommandCopyBufferKHR: Fetched in cl_khr_command_buffer, Stage, like clEnqueueCopyBuffer {
            command_buffer: Handle(CommandBuffer), command_queue: Handle(Queue),
            properties: Properties(Wide), src_buffer: Handle(Mem), dst_buffer: Handle(Mem),
            src_offset: Size, dst_offset: Size, size: Size,
        } + syncs(sync_point) -> Status;
        clCommandCopyBufferRectKHR: Fetched in cl_khr_command_buffer,
        Stage, like clEnqueueCopyBufferRect {
            command_buffer: Handle(CommandBuffer), command_queue: Handle(Queue),
            properties: Properties(Wide), src_buffer: Handle(Mem), dst_buffer: Handle(Mem),
            src_origin: Triple, dst_origin: Triple, region: Triple, src_row_pitch: Size,
            src_slice_pitch: Size, dst_row_pitch: Size, dst_slice_pitch: Size,
        } + syncs(sync_point) -> Status;
        clCommandFillBufferKHR: Fetched in cl_khr_command_buffer, Stage, like clEnqueueFillBuffer {
            command_buffer: Handle(CommandBuffer), command_queue: Handle(Queue),
            properties: Properties(Wide), buffer: Handle(Mem), pattern: Data(pattern_size),
            pattern_size: Length, offset: Size, size: Size,
        } + syncs(sync_point) -> Status;
        clCommandCopyImageKHR: Fetched in cl_khr_command_buffer, Stage, like clEnqueueCopyImage {
            command_buffer: Handle(CommandBuffer), command_queue: Handle(Queue),
            properties: Properties(Wide), src_image: Handle(Mem), dst_image: Handle(Mem),
            src_origin: Triple, dst_origin: Triple, region: Triple,
        } + syncs(sync_point) -> Status;
        clCommandCopyImageToBufferKHR: Fetched in cl_khr_command_buffer,
        Stage, like clEnqueueCopyImageToBuffer {
            command_buffer: Handle(CommandBuffer), command_queue: Handle(Queue),
            properties: Properties(Wide), src_image: Handle(Mem), dst_buffer: Handle(Mem),
            src_origin: Triple, region: Triple, dst_offset: Size,
        } + syncs(sync_point) -> Status;
        clCommandCopyBufferToImageKHR: Fetched in cl_khr_command_buffer,
        Stage, like clEnqueueCopyBufferToImage {
            command_buffer: Handle(CommandBuffer), command_queue: Handle(Queue),
            properties: Properties(Wide), src_buffer: Handle(Mem), dst_image: Handle(Mem),
            src_offset: Size, dst_origin: Triple, region: Triple,
        } + syncs(sync_point) -> Status;
        clCommandFillImageKHR: Fetched in cl_khr_command_buffer, Stage, like clEnqueueFillImage {
            command_buffer: Handle(CommandBuffer), command_queue: Handle(Queue),
            properties: Properties(Wide), image: Handle(Mem), fill_color: FillColor,
            origin: Triple, region: Triple,
        } + syncs(sync_point) -> Status;

        // cl_khr_command_buffer before revision 0.9.5
        clCommandSVMMemcpyKHR_090: Superseded in cl_khr_command_buffer,
        Stage, like clEnqueueSVMMemcpy {
            command_buffer: Handle(CommandBuffer), command_queue: Handle(Queue),
            dst_ptr: SvmPtr, src_ptr: SvmPtr, size: Size,
        } + syncs(sync_point) -> Status;
        clCommandSVMMemFillKHR_090: Superseded in cl_khr_command_buffer,
        Stage, like clEnqueueSVMMemFill {
            command_buffer: Handle(CommandBuffer), command_queue: Handle(Queue),
            svm_ptr: SvmPtr, pattern: Data(pattern_size), pattern_size: Length, size: Size,
        } + syncs(sync_point) -> Status;
        clCommandBarrierWithWaitListKHR_090: Superseded in cl_khr_command_buffer,
        Stage, like clEnqueueBarrierWithWaitList {
            command_buffer: Handle(CommandBuffer), command_queue: Handle(Queue),
        } + syncs(sync_point) -> Status;
        clCommandCopyBufferKHR_090: Superseded in cl_khr_command_buffer,
        Stage, like clEnqueueCopyBuffer {
            command_buffer: Handle(CommandBuffer), command_queue: Handle(Queue),
            src_buffer: Handle(Mem), dst_buffer: Handle(Mem), src_offset: Size,
            dst_offset: Size, size: Size,
        } + syncs(sync_point) -> Status;
        clCommandCopyBufferRectKHR_090: Superseded in cl_khr_command_buffer,
        Stage, like clEnqueueCopyBufferRect {
            command_buffer: Handle(CommandBuffer), command_queue: Handle(Queue),
            src_buffer: Handle(Mem), dst_buffer: Handle(Mem), src_origin: Triple,
            dst_origin: Triple, region: Triple, src_row_pitch: Size, src_slice_pitch: Size,
            dst_row_pitch: Size, dst_slice_pitch: Size,
        } + syncs(sync_point) -> Status;
        clCommandFillBufferKHR_090: Superseded in cl_khr_command_buffer,
        Stage, like clEnqueueFillBuffer {
            command_buffer: Handle(CommandBuffer), command_queue: Handle(Queue),
            buffer: Handle(Mem), pattern: Data(pattern_size), pattern_size: Length,
            offset: Size, size: Size,
        } + syncs(sync_point) -> Status;
        clCommandCopyImageKHR_090: Superseded in cl_khr_command_buffer,
        Stage, like clEnqueueCopyImage {
            command_buffer: Handle(CommandBuffer), command_queue: Handle(Queue),
            src_image: Handle(Mem), dst_image: Handle(Mem), src_origin: Triple,
            dst_origin: Triple, region: Triple,
        } + syncs(sync_point) -> Status;
        clCommandCopyImageToBufferKHR_090: Superseded in cl_khr_command_buffer,
        Stage, like clEnqueueCopyImageToBuffer {
            command_buffer: Handle(CommandBuffer), command_queue: Handle(Queue),
            src_image: Handle(Mem), dst_buffer: Handle(Mem), src_origin: Triple, region: Triple,
            dst_offset: Size,
        } + syncs(sync_point) -> Status;
        clCommandCopyBufferToImageKHR_090: Superseded in cl_khr_command_buffer,
        Stage, like clEnqueueCopyBufferToImage {
            command_buffer: Handle(CommandBuffer), command_queue: Handle(Queue),
            src_buffer: Handle(Mem), dst_image: Handle(Mem), src_offset: Size,
            dst_origin: Triple, region: Triple,
        } + syncs(sync_point) -> Status;
        clCommandFillImageKHR_090: Superseded in cl_khr_command_buffer,
        Stage, like clEnqueueFillImage {
            command_buffer: Handle(CommandBuffer), command_queue: Handle(Queue),
            image: Handle(Mem), fill_color: FillColor, origin: Triple, region: Triple,
        } + syncs(sync_point) -> Status;
    } };
}
