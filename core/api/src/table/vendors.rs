//! The last part of the table: semaphores, changes to command buffers, and the vendors' extensions.
//!
//! A query that writes through an `Opaque` pointer has the role `Set`, because replay answers every
//! `Ask` from its reply alone.

/// Adds these rows to those that it is given.
#[doc(hidden)]
#[macro_export]
macro_rules! with_vendors {
    ($expand:ident: $($earlier:tt)*) => { $crate::write_out! { $expand: $($earlier)*
        // cl_khr_semaphore
        clCreateSemaphoreWithPropertiesKHR: Fetched in cl_khr_semaphore, Create {
            context: Handle(Context), sema_props: Properties(Wide),
        } + (errcode_ret) -> Object(Semaphore);
        clRetainSemaphoreKHR: Fetched in cl_khr_semaphore, Retain {
            sema_object: Handle(Semaphore),
        } -> Status;
        clReleaseSemaphoreKHR: Fetched in cl_khr_semaphore, Release {
            sema_object: Handle(Semaphore),
        } -> Status;
        clGetSemaphoreInfoKHR: Fetched in cl_khr_semaphore, Ask {
            sema_object: Handle(Semaphore), param_name: Query,
        } + answers(param_value) -> Status;
        clEnqueueWaitSemaphoresKHR: Fetched in cl_khr_semaphore,
        Command(CL_COMMAND_SEMAPHORE_WAIT_KHR) {
            command_queue: Handle(Queue), num_sema_objects: Count,
            sema_objects: Handles(Semaphore, num_sema_objects),
            sema_payload_list: Ulongs(num_sema_objects),
        } + waits(event) -> Status;
        clEnqueueSignalSemaphoresKHR: Fetched in cl_khr_semaphore,
        Command(CL_COMMAND_SEMAPHORE_SIGNAL_KHR) {
            command_queue: Handle(Queue), num_sema_objects: Count,
            sema_objects: Handles(Semaphore, num_sema_objects),
            sema_payload_list: Ulongs(num_sema_objects),
        } + waits(event) -> Status;

        // cl_khr_external_semaphore
        clGetSemaphoreHandleForTypeKHR: Fetched in cl_khr_external_semaphore, Set {
            sema_object: Handle(Semaphore), device: Handle(Device), handle_type: Uint,
            handle_size: Size, handle_ptr: Opaque, handle_size_ret: OutSize,
        } -> Status;
        clReImportSemaphoreSyncFdKHR: Fetched in cl_khr_external_semaphore_sync_fd, Set {
            sema_object: Handle(Semaphore), reimport_props: Properties(Wide), fd: Int,
        } -> Status;

        // cl_khr_external_memory
        clEnqueueAcquireExternalMemObjectsKHR: Fetched in cl_khr_external_memory,
        Command(CL_COMMAND_ACQUIRE_EXTERNAL_MEM_OBJECTS_KHR) {
            command_queue: Handle(Queue), num_mem_objects: Count,
            mem_objects: Handles(Mem, num_mem_objects),
        } + waits(event) -> Status;
        clEnqueueReleaseExternalMemObjectsKHR: Fetched in cl_khr_external_memory,
        Command(CL_COMMAND_RELEASE_EXTERNAL_MEM_OBJECTS_KHR) {
            command_queue: Handle(Queue), num_mem_objects: Count,
            mem_objects: Handles(Mem, num_mem_objects),
        } + waits(event) -> Status;

        // cl_khr_command_buffer_mutable_dispatch, and its form before revision 0.9.2
        clUpdateMutableCommandsKHR: Fetched in cl_khr_command_buffer_mutable_dispatch, Set {
            command_buffer: Handle(CommandBuffer), num_configs: Count,
            config_types: Uints(num_configs), configs: Changes(Configs, num_configs),
        } -> Status;
        clUpdateMutableCommandsKHR_090: Superseded in cl_khr_command_buffer_mutable_dispatch,
        Set, like clUpdateMutableCommandsKHR {
            command_buffer: Handle(CommandBuffer), configs: BaseConfig,
        } -> Status;
        clGetMutableCommandInfoKHR: Fetched in cl_khr_command_buffer_mutable_dispatch, Ask {
            command: Handle(MutableCommand), param_name: Query,
        } + answers(param_value) -> Status;

        // cl_khr_command_buffer_multi_device
        clRemapCommandBufferKHR: Fetched in cl_khr_command_buffer_multi_device, Create {
            command_buffer: Handle(CommandBuffer), automatic: Bool, num_queues: Count,
            queues: Handles(Queue, num_queues), num_handles: Count,
            handles: Handles(MutableCommand, num_handles),
            handles_ret: OutHandles(MutableCommand, num_handles),
        } + (errcode_ret) -> Object(CommandBuffer);

        // cl_qcom_recordable_queues. A recording is a command buffer, and the parameters have
        // the names of that extension. The C boundary gives a launch on a queue that is recording
        // the row `clEnqueueNDRangeKernel_recorded`, with the recording as a first argument.
        clNewRecordingQCOM: Fetched in cl_qcom_recordable_queues,
        Create, like clCreateCommandBufferKHR {
            queues: Handle(Queue),
        } + (errcode_ret) -> Object(CommandBuffer);
        clEndRecordingQCOM: Fetched in cl_qcom_recordable_queues,
        Set, like clFinalizeCommandBufferKHR {
            command_buffer: Handle(CommandBuffer),
        } -> Status;
        clRetainRecordingQCOM: Fetched in cl_qcom_recordable_queues, Retain {
            command_buffer: Handle(CommandBuffer),
        } -> Status;
        clReleaseRecordingQCOM: Fetched in cl_qcom_recordable_queues, Release {
            command_buffer: Handle(CommandBuffer),
        } -> Status;
        clEnqueueNDRangeKernel_recorded: Recorded in cl_qcom_recordable_queues,
        Stage, like clEnqueueNDRangeKernel {
            command_buffer: Handle(CommandBuffer), command_queue: Handle(Queue),
            kernel: Handle(Kernel), work_dim: Uint, global_work_offset: Sizes(work_dim),
            global_work_size: Sizes(work_dim), local_work_size: Sizes(work_dim),
        } + waits(event) -> Status;
        clEnqueueRecordingQCOM: Fetched in cl_qcom_recordable_queues,
        Command(CL_COMMAND_COMMAND_BUFFER_KHR), like clEnqueueCommandBufferKHR {
            queues: Handle(Queue), command_buffer: Handle(CommandBuffer), num_args: Size,
            arg_array: Changes(Arguments, num_args), num_global_offsets: Size,
            global_offset_array: Changes(GlobalOffsets, num_global_offsets),
            num_global_workgroups: Size,
            global_workgroup_array: Changes(GlobalSizes, num_global_workgroups),
            num_local_workgroups: Size,
            local_workgroup_array: Changes(LocalSizes, num_local_workgroups),
        } + waits(event) -> Status;
        clEnqueueRecordingSVMQCOM: Fetched in cl_qcom_recordable_queues,
        Command(CL_COMMAND_COMMAND_BUFFER_KHR), like clEnqueueCommandBufferKHR {
            queues: Handle(Queue), command_buffer: Handle(CommandBuffer), num_args: Size,
            arg_array: Changes(Arguments, num_args), num_svm_args: Size,
            arg_svm_array: Changes(SvmArguments, num_svm_args), num_global_offsets: Size,
            global_offset_array: Changes(GlobalOffsets, num_global_offsets),
            num_global_workgroups: Size,
            global_workgroup_array: Changes(GlobalSizes, num_global_workgroups),
            num_local_workgroups: Size,
            local_workgroup_array: Changes(LocalSizes, num_local_workgroups),
            num_non_arg_objs: Size, non_arg_obj_array: Changes(ExecInfos, num_non_arg_objs),
        } + waits(event) -> Status;

        // cl_qcom_ext_host_ptr
        clGetDeviceImageInfoQCOM: Fetched in cl_qcom_ext_host_ptr, Ask {
            device: Handle(Device), image_width: Size, image_height: Size, image_format: Format,
            param_name: Query,
        } + answers(param_value) -> Status;

        // cl_qcom_perf_hint
        clSetPerfHintQCOM: Fetched in cl_qcom_perf_hint, Set {
            context: Handle(Context), perf_hint: Uint,
        } -> Status;

        // cl_arm_shared_virtual_memory
        clSVMAllocARM: Fetched in cl_arm_shared_virtual_memory, Create, like clSVMAlloc {
            context: Handle(Context), flags: Flags(MemFlags), size: Size, alignment: Uint,
        } -> Pointer;
        clSVMFreeARM: Fetched in cl_arm_shared_virtual_memory, Free, like clSVMFree {
            context: Handle(Context), svm_pointer: SvmPtr,
        } -> Nothing;
        clEnqueueSVMFreeARM: Fetched in cl_arm_shared_virtual_memory,
        Command(CL_COMMAND_SVM_FREE_ARM), like clEnqueueSVMFree {
            command_queue: Handle(Queue), num_svm_pointers: Count,
            svm_pointers: Addresses(num_svm_pointers), pfn_free_func: Callback(SvmFree, user_data),
            user_data: Opaque,
        } + waits(event) -> Status;
        clEnqueueSVMMemcpyARM: Fetched in cl_arm_shared_virtual_memory,
        Command(CL_COMMAND_SVM_MEMCPY_ARM), like clEnqueueSVMMemcpy {
            command_queue: Handle(Queue), blocking_copy: Blocking, dst_ptr: SvmPtr, src_ptr: SvmPtr,
            size: Size,
        } + waits(event) -> Status;
        clEnqueueSVMMemFillARM: Fetched in cl_arm_shared_virtual_memory,
        Command(CL_COMMAND_SVM_MEMFILL_ARM), like clEnqueueSVMMemFill {
            command_queue: Handle(Queue), svm_ptr: SvmPtr, pattern: Data(pattern_size),
            pattern_size: Length, size: Size,
        } + waits(event) -> Status;
        clEnqueueSVMMapARM: Fetched in cl_arm_shared_virtual_memory,
        Command(CL_COMMAND_SVM_MAP_ARM), like clEnqueueSVMMap {
            command_queue: Handle(Queue), blocking_map: Blocking, flags: Flags(MapFlags),
            svm_ptr: SvmPtr, size: Size,
        } + waits(event) -> Status;
        clEnqueueSVMUnmapARM: Fetched in cl_arm_shared_virtual_memory,
        Command(CL_COMMAND_SVM_UNMAP_ARM), like clEnqueueSVMUnmap {
            command_queue: Handle(Queue), svm_ptr: SvmPtr,
        } + waits(event) -> Status;
        clSetKernelArgSVMPointerARM: Fetched in cl_arm_shared_virtual_memory,
        Set, like clSetKernelArgSVMPointer {
            kernel: Handle(Kernel), arg_index: Uint, arg_value: SvmPtr,
        } -> Status;
        clSetKernelExecInfoARM: Fetched in cl_arm_shared_virtual_memory,
        Set, like clSetKernelExecInfo {
            kernel: Handle(Kernel), param_name: Symbol(ExecInfoName), param_value_size: Length,
            param_value: ExecInfo(param_name, param_value_size),
        } -> Status;

        // cl_nv_create_buffer
        clCreateBufferNV: Fetched in cl_nv_create_buffer, Create, like clCreateBuffer {
            context: Handle(Context), flags: Flags(MemFlags), flags_nv: Ulong, size: Size,
            host_ptr: HostPtr,
        } + (errcode_ret) -> Object(Mem);

        // cl_intel_create_buffer_with_properties
        clCreateBufferWithPropertiesINTEL: Fetched in cl_intel_create_buffer_with_properties,
        Create, like clCreateBuffer {
            context: Handle(Context), properties: Properties(Wide), flags: Flags(MemFlags),
            size: Size, host_ptr: HostPtr,
        } + (errcode_ret) -> Object(Mem);

        // cl_APPLE_SetMemObjectDestructor
        clSetMemObjectDestructorAPPLE: Fetched in cl_APPLE_SetMemObjectDestructor,
        Set, like clSetMemObjectDestructorCallback {
            memobj: Handle(Mem), pfn_notify: Callback(Destroyed, user_data), user_data: Opaque,
        } -> Status;

        // cl_ext_migrate_memobject
        clEnqueueMigrateMemObjectEXT: Fetched in cl_ext_migrate_memobject,
        Command(CL_COMMAND_MIGRATE_MEM_OBJECT_EXT), like clEnqueueMigrateMemObjects {
            command_queue: Handle(Queue), num_mem_objects: Count,
            mem_objects: Handles(Mem, num_mem_objects), flags: Flags(MigrationFlags),
        } + waits(event) -> Status;

        // cl_ext_image_requirements_info
        clGetImageRequirementsInfoEXT: Fetched in cl_ext_image_requirements_info, Ask {
            context: Handle(Context), properties: Properties(Wide), flags: Flags(MemFlags),
            image_format: Format, image_desc: Descriptor, param_name: Query,
        } + answers(param_value) -> Status;

        // cl_ext_buffer_device_address
        clSetKernelArgDevicePointerEXT: Fetched in cl_ext_buffer_device_address, Set {
            kernel: Handle(Kernel), arg_index: Uint, arg_value: Ulong,
        } -> Status;

        // cl_intel_accelerator
        clCreateAcceleratorINTEL: Fetched in cl_intel_accelerator, Create {
            context: Handle(Context), accelerator_type: Uint, descriptor_size: Length,
            descriptor: Data(descriptor_size),
        } + (errcode_ret) -> Object(Accelerator);
        clRetainAcceleratorINTEL: Fetched in cl_intel_accelerator, Retain {
            accelerator: Handle(Accelerator),
        } -> Status;
        clReleaseAcceleratorINTEL: Fetched in cl_intel_accelerator, Release {
            accelerator: Handle(Accelerator),
        } -> Status;
        clGetAcceleratorInfoINTEL: Fetched in cl_intel_accelerator, Ask {
            accelerator: Handle(Accelerator), param_name: Query,
        } + answers(param_value) -> Status;

        // The rest pass through to the driver, and `Extension::gap` says what a capture lacks.

        // cl_intel_va_api_media_sharing
        clGetDeviceIDsFromVA_APIMediaAdapterINTEL: Fetched in cl_intel_va_api_media_sharing, Ask {
            platform: Handle(Platform), media_adapter_type: Uint, media_adapter: Opaque,
            media_adapter_set: Uint, num_entries: Entries, devices: OutHandles(Device, num_entries),
            num_devices: OutCount,
        } -> Status;
        clCreateFromVA_APIMediaSurfaceINTEL: Fetched in cl_intel_va_api_media_sharing, Create {
            context: Handle(Context), flags: Flags(MemFlags), surface: Opaque, plane: Uint,
        } + (errcode_ret) -> Object(Mem);
        clEnqueueAcquireVA_APIMediaSurfacesINTEL: Fetched in cl_intel_va_api_media_sharing,
        Command(CL_COMMAND_ACQUIRE_VA_API_MEDIA_SURFACES_INTEL) {
            command_queue: Handle(Queue), num_objects: Count,
            mem_objects: Handles(Mem, num_objects),
        } + waits(event) -> Status;
        clEnqueueReleaseVA_APIMediaSurfacesINTEL: Fetched in cl_intel_va_api_media_sharing,
        Command(CL_COMMAND_RELEASE_VA_API_MEDIA_SURFACES_INTEL) {
            command_queue: Handle(Queue), num_objects: Count,
            mem_objects: Handles(Mem, num_objects),
        } + waits(event) -> Status;

        // cl_intel_sharing_format_query_va_api
        clGetSupportedVA_APIMediaSurfaceFormatsINTEL: Fetched in cl_intel_sharing_format_query_va_api,
        Set {
            context: Handle(Context), flags: Flags(MemFlags), image_type: Symbol(MemType),
            plane: Uint, num_entries: Uint, va_api_formats: Opaque, num_surface_formats: OutUint,
        } -> Status;

        // cl_intel_sharing_format_query_gl
        clGetSupportedGLTextureFormatsINTEL: Fetched in cl_intel_sharing_format_query_gl, Set {
            context: Handle(Context), flags: Flags(MemFlags), image_type: Symbol(MemType),
            num_entries: Uint, gl_formats: Opaque, num_texture_formats: OutUint,
        } -> Status;

        // cl_intel_program_scope_host_pipe
        clEnqueueReadHostPipeINTEL: Fetched in cl_intel_program_scope_host_pipe,
        Command(CL_COMMAND_READ_HOST_PIPE_INTEL) {
            command_queue: Handle(Queue), program: Handle(Program), pipe_symbol: Text,
            blocking_read: Blocking, ptr: Opaque, size: Size,
        } + waits(event) -> Status;
        clEnqueueWriteHostPipeINTEL: Fetched in cl_intel_program_scope_host_pipe,
        Command(CL_COMMAND_WRITE_HOST_PIPE_INTEL) {
            command_queue: Handle(Queue), program: Handle(Program), pipe_symbol: Text,
            blocking_write: Blocking, ptr: Opaque, size: Size,
        } + waits(event) -> Status;

        // cl_img_use_gralloc_ptr
        clEnqueueAcquireGrallocObjectsIMG: Fetched in cl_img_use_gralloc_ptr,
        Command(CL_COMMAND_ACQUIRE_GRALLOC_OBJECTS_IMG) {
            command_queue: Handle(Queue), num_objects: Count,
            mem_objects: Handles(Mem, num_objects),
        } + waits(event) -> Status;
        clEnqueueReleaseGrallocObjectsIMG: Fetched in cl_img_use_gralloc_ptr,
        Command(CL_COMMAND_RELEASE_GRALLOC_OBJECTS_IMG) {
            command_queue: Handle(Queue), num_objects: Count,
            mem_objects: Handles(Mem, num_objects),
        } + waits(event) -> Status;

        // cl_img_generate_mipmap
        clEnqueueGenerateMipmapIMG: Fetched in cl_img_generate_mipmap,
        Command(CL_COMMAND_GENERATE_MIPMAP_IMG) {
            command_queue: Handle(Queue), src_image: Handle(Mem), dst_image: Handle(Mem),
            mipmap_filter_mode: Uint, array_region: Opaque, mip_region: Opaque,
        } + waits(event) -> Status;

        // cl_img_cancel_command
        clCancelCommandsIMG: Fetched in cl_img_cancel_command, Set {
            event_list: Handles(Event, num_events_in_list), num_events_in_list: Size,
        } -> Status;

        // cl_khr_terminate_context
        clTerminateContextKHR: Fetched in cl_khr_terminate_context, Set {
            context: Handle(Context),
        } -> Status;

        // cl_pocl_content_size
        clSetContentSizeBufferPoCL: Fetched in cl_pocl_content_size, Set {
            buffer: Handle(Mem), content_size_buffer: Handle(Mem),
        } -> Status;

        // cl_khr_unified_svm
        clSVMAllocWithPropertiesKHR: Fetched in cl_khr_unified_svm, Create {
            context: Handle(Context), properties: Properties(Wide), svm_type_index: Uint,
            size: Size,
        } + (errcode_ret) -> Pointer;
        clSVMFreeWithPropertiesKHR: Fetched in cl_khr_unified_svm, Free {
            context: Handle(Context), properties: Properties(Wide), flags: Ulong, ptr: SvmPtr,
        } -> Status;
        clGetSVMPointerInfoKHR: Fetched in cl_khr_unified_svm, Ask {
            context: Handle(Context), device: Handle(Device), ptr: SvmPtr, param_name: Query,
        } + answers(param_value) -> Status;
        clGetSVMSuggestedTypeIndexKHR: Fetched in cl_khr_unified_svm, Ask {
            context: Handle(Context), required_capabilities: Ulong, desired_capabilities: Ulong,
            properties: Properties(Wide), size: Size, suggested_svm_type_index: OutUint,
        } -> Status;
    } };
}
