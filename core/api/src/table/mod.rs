//! The API table: one row per entry point, with a [`Kind`](crate::Kind) for each C parameter.
//!
//! A row reads `name: origin in extension, role, like core_call { parameters } -> result`. Only
//! an extension's row has `in` and `like`. [`Row`](crate::Row) describes each column.
//!
//! A row's position is its number in captures, so new rows go at the end of `vendors.rs`.

mod extensions;
mod vendors;

/// Calls `$expand!` with every row, its shorthands written out.
#[macro_export]
macro_rules! each_entry {
    ($expand:ident) => {
        $crate::with_extensions! { $expand:
            // Platforms and devices
            clGetPlatformIDs: Core(1, 0), Ask {
                num_entries: Entries, platforms: OutHandles(Platform, num_entries),
                num_platforms: OutCount,
            } -> Status;
            clGetPlatformInfo: Core(1, 0), Ask {
                platform: Handle(Platform), param_name: Query,
            } + answers(param_value) -> Status;
            clGetDeviceIDs: Core(1, 0), Ask {
                platform: Handle(Platform), device_type: Flags(DeviceType), num_entries: Entries,
                devices: OutHandles(Device, num_entries), num_devices: OutCount,
            } -> Status;
            clGetDeviceInfo: Core(1, 0), Ask {
                device: Handle(Device), param_name: Query,
            } + answers(param_value) -> Status;
            clCreateSubDevices: Core(1, 2), Create {
                in_device: Handle(Device), properties: Properties(Partition), num_devices: Entries,
                out_devices: OutHandles(SubDevice, num_devices), num_devices_ret: OutCount,
            } -> Status;
            clRetainDevice: Core(1, 2), Retain { device: Handle(Device) } -> Status;
            clReleaseDevice: Core(1, 2), Release { device: Handle(Device) } -> Status;
            clGetDeviceAndHostTimer: Core(2, 1), Ask {
                device: Handle(Device), device_timestamp: OutUlong, host_timestamp: OutUlong,
            } -> Status;
            clGetHostTimer: Core(2, 1), Ask {
                device: Handle(Device), host_timestamp: OutUlong,
            } -> Status;
            clGetExtensionFunctionAddress: Core(1, 0), Ask { func_name: Text } -> Function;
            clGetExtensionFunctionAddressForPlatform: Core(1, 2), Ask {
                platform: Handle(Platform), func_name: Text,
            } -> Function;
            clUnloadCompiler: Core(1, 0), Hint {} -> Status;
            clUnloadPlatformCompiler: Core(1, 2), Hint { platform: Handle(Platform) } -> Status;

            // Contexts
            clCreateContext: Core(1, 0), Create {
                properties: Properties(Narrow), num_devices: Count,
                devices: Handles(Device, num_devices),
                pfn_notify: Callback(ContextError, user_data), user_data: Opaque,
            } + (errcode_ret) -> Object(Context);
            clCreateContextFromType: Core(1, 0), Create {
                properties: Properties(Narrow), device_type: Flags(DeviceType),
                pfn_notify: Callback(ContextError, user_data), user_data: Opaque,
            } + (errcode_ret) -> Object(Context);
            clRetainContext: Core(1, 0), Retain { context: Handle(Context) } -> Status;
            clReleaseContext: Core(1, 0), Release { context: Handle(Context) } -> Status;
            clGetContextInfo: Core(1, 0), Ask {
                context: Handle(Context), param_name: Query,
            } + answers(param_value) -> Status;
            clSetContextDestructorCallback: Core(3, 0), Set {
                context: Handle(Context), pfn_notify: Callback(Destroyed, user_data),
                user_data: Opaque,
            } -> Status;

            // Queues
            clCreateCommandQueue: Core(1, 0), Create {
                context: Handle(Context), device: Handle(Device), properties: Flags(QueueFlags),
            } + (errcode_ret) -> Object(Queue);
            clCreateCommandQueueWithProperties: Core(2, 0), Create {
                context: Handle(Context), device: Handle(Device), properties: Properties(Wide),
            } + (errcode_ret) -> Object(Queue);
            clRetainCommandQueue: Core(1, 0), Retain { command_queue: Handle(Queue) } -> Status;
            clReleaseCommandQueue: Core(1, 0), Release { command_queue: Handle(Queue) } -> Status;
            clGetCommandQueueInfo: Core(1, 0), Ask {
                command_queue: Handle(Queue), param_name: Query,
            } + answers(param_value) -> Status;
            clSetCommandQueueProperty: Core(1, 0), Set {
                command_queue: Handle(Queue), properties: Flags(QueueFlags), enable: Bool,
                old_properties: OutUlong,
            } -> Status;
            clSetDefaultDeviceCommandQueue: Core(2, 1), Set {
                context: Handle(Context), device: Handle(Device), command_queue: Handle(Queue),
            } -> Status;
            clFlush: Core(1, 0), Hint { command_queue: Handle(Queue) } -> Status;
            clFinish: Core(1, 0), Wait { command_queue: Handle(Queue) } -> Status;

            // Memory objects
            clCreateBuffer: Core(1, 0), Create {
                context: Handle(Context), flags: Flags(MemFlags), size: Size, host_ptr: HostPtr,
            } + (errcode_ret) -> Object(Mem);
            clCreateBufferWithProperties: Core(3, 0), Create, like clCreateBuffer {
                context: Handle(Context), properties: Properties(Wide), flags: Flags(MemFlags),
                size: Size, host_ptr: HostPtr,
            } + (errcode_ret) -> Object(Mem);
            clCreateSubBuffer: Core(1, 1), Create {
                buffer: Handle(Mem), flags: Flags(MemFlags),
                buffer_create_type: Symbol(BufferCreateType),
                buffer_create_info: Region(buffer_create_type),
            } + (errcode_ret) -> Object(Mem);
            clCreateImage: Core(1, 2), Create {
                context: Handle(Context), flags: Flags(MemFlags), image_format: Format,
                image_desc: Descriptor, host_ptr: HostPtr,
            } + (errcode_ret) -> Object(Mem);
            clCreateImageWithProperties: Core(3, 0), Create, like clCreateImage {
                context: Handle(Context), properties: Properties(Wide), flags: Flags(MemFlags),
                image_format: Format, image_desc: Descriptor, host_ptr: HostPtr,
            } + (errcode_ret) -> Object(Mem);
            clCreateImage2D: Core(1, 0), Create {
                context: Handle(Context), flags: Flags(MemFlags), image_format: Format,
                image_width: Size, image_height: Size, image_row_pitch: Size, host_ptr: HostPtr,
            } + (errcode_ret) -> Object(Mem);
            clCreateImage3D: Core(1, 0), Create {
                context: Handle(Context), flags: Flags(MemFlags), image_format: Format,
                image_width: Size, image_height: Size, image_depth: Size, image_row_pitch: Size,
                image_slice_pitch: Size, host_ptr: HostPtr,
            } + (errcode_ret) -> Object(Mem);
            clCreatePipe: Core(2, 0), Create {
                context: Handle(Context), flags: Flags(MemFlags), pipe_packet_size: Uint,
                pipe_max_packets: Uint, properties: Properties(Narrow),
            } + (errcode_ret) -> Object(Mem);
            clRetainMemObject: Core(1, 0), Retain { memobj: Handle(Mem) } -> Status;
            clReleaseMemObject: Core(1, 0), Release { memobj: Handle(Mem) } -> Status;
            clGetSupportedImageFormats: Core(1, 0), Ask {
                context: Handle(Context), flags: Flags(MemFlags), image_type: Symbol(MemType),
                num_entries: Entries, image_formats: OutFormats(num_entries),
                num_image_formats: OutCount,
            } -> Status;
            clGetMemObjectInfo: Core(1, 0), Ask {
                memobj: Handle(Mem), param_name: Query,
            } + answers(param_value) -> Status;
            clGetImageInfo: Core(1, 0), Ask {
                image: Handle(Mem), param_name: Query,
            } + answers(param_value) -> Status;
            clGetPipeInfo: Core(2, 0), Ask {
                pipe: Handle(Mem), param_name: Query,
            } + answers(param_value) -> Status;
            clSetMemObjectDestructorCallback: Core(1, 1), Set {
                memobj: Handle(Mem), pfn_notify: Callback(Destroyed, user_data), user_data: Opaque,
            } -> Status;

            // Samplers
            clCreateSampler: Core(1, 0), Create {
                context: Handle(Context), normalized_coords: Bool,
                addressing_mode: Symbol(Addressing), filter_mode: Symbol(Filter),
            } + (errcode_ret) -> Object(Sampler);
            clCreateSamplerWithProperties: Core(2, 0), Create {
                context: Handle(Context), sampler_properties: Properties(Wide),
            } + (errcode_ret) -> Object(Sampler);
            clRetainSampler: Core(1, 0), Retain { sampler: Handle(Sampler) } -> Status;
            clReleaseSampler: Core(1, 0), Release { sampler: Handle(Sampler) } -> Status;
            clGetSamplerInfo: Core(1, 0), Ask {
                sampler: Handle(Sampler), param_name: Query,
            } + answers(param_value) -> Status;

            // Programs
            clCreateProgramWithSource: Core(1, 0), Create {
                context: Handle(Context), count: Count, strings: Sources(count, lengths),
                lengths: Lengths(count),
            } + (errcode_ret) -> Object(Program);
            clCreateProgramWithBinary: Core(1, 0), Create {
                context: Handle(Context), num_devices: Count,
                device_list: Handles(Device, num_devices), lengths: Lengths(num_devices),
                binaries: Binaries(num_devices, lengths), binary_status: OutStatuses(num_devices),
            } + (errcode_ret) -> Object(Program);
            clCreateProgramWithBuiltInKernels: Core(1, 2), Create {
                context: Handle(Context), num_devices: Count,
                device_list: Handles(Device, num_devices), kernel_names: Text,
            } + (errcode_ret) -> Object(Program);
            clCreateProgramWithIL: Core(2, 1), Create {
                context: Handle(Context), il: Data(length), length: Length,
            } + (errcode_ret) -> Object(Program);
            clRetainProgram: Core(1, 0), Retain { program: Handle(Program) } -> Status;
            clReleaseProgram: Core(1, 0), Release { program: Handle(Program) } -> Status;
            clBuildProgram: Core(1, 0), Build {
                program: Handle(Program), num_devices: Count,
                device_list: Handles(Device, num_devices), options: Options,
                pfn_notify: Callback(Built, user_data), user_data: Opaque,
            } -> Status;
            clCompileProgram: Core(1, 2), Build {
                program: Handle(Program), num_devices: Count,
                device_list: Handles(Device, num_devices), options: Options,
                num_input_headers: Count, input_headers: Handles(Program, num_input_headers),
                header_include_names: Texts(num_input_headers),
                pfn_notify: Callback(Built, user_data), user_data: Opaque,
            } -> Status;
            clLinkProgram: Core(1, 2), Create {
                context: Handle(Context), num_devices: Count,
                device_list: Handles(Device, num_devices), options: Options,
                num_input_programs: Count, input_programs: Handles(Program, num_input_programs),
                pfn_notify: Callback(Built, user_data), user_data: Opaque,
            } + (errcode_ret) -> Object(Program);
            clSetProgramReleaseCallback: Core(2, 2), Set {
                program: Handle(Program), pfn_notify: Callback(Destroyed, user_data),
                user_data: Opaque,
            } -> Status;
            clSetProgramSpecializationConstant: Core(2, 2), Set {
                program: Handle(Program), spec_id: Uint, spec_size: Length,
                spec_value: Data(spec_size),
            } -> Status;
            clGetProgramInfo: Core(1, 0), Ask {
                program: Handle(Program), param_name: Query,
            } + answers(param_value) -> Status;
            clGetProgramBuildInfo: Core(1, 0), Ask {
                program: Handle(Program), device: Handle(Device), param_name: Query,
            } + answers(param_value) -> Status;

            // Kernels
            clCreateKernel: Core(1, 0), Create {
                program: Handle(Program), kernel_name: Text,
            } + (errcode_ret) -> Object(Kernel);
            clCreateKernelsInProgram: Core(1, 0), Create {
                program: Handle(Program), num_kernels: Entries,
                kernels: OutHandles(Kernel, num_kernels), num_kernels_ret: OutCount,
            } -> Status;
            clCloneKernel: Core(2, 1), Create {
                source_kernel: Handle(Kernel),
            } + (errcode_ret) -> Object(Kernel);
            clRetainKernel: Core(1, 0), Retain { kernel: Handle(Kernel) } -> Status;
            clReleaseKernel: Core(1, 0), Release { kernel: Handle(Kernel) } -> Status;
            clSetKernelArg: Core(1, 0), Set {
                kernel: Handle(Kernel), arg_index: Uint, arg_size: Length,
                arg_value: Argument(arg_size),
            } -> Status;
            clSetKernelArgSVMPointer: Core(2, 0), Set {
                kernel: Handle(Kernel), arg_index: Uint, arg_value: SvmPtr,
            } -> Status;
            clSetKernelExecInfo: Core(2, 0), Set {
                kernel: Handle(Kernel), param_name: Symbol(ExecInfoName), param_value_size: Length,
                param_value: ExecInfo(param_name, param_value_size),
            } -> Status;
            clGetKernelInfo: Core(1, 0), Ask {
                kernel: Handle(Kernel), param_name: Query,
            } + answers(param_value) -> Status;
            clGetKernelArgInfo: Core(1, 2), Ask {
                kernel: Handle(Kernel), arg_index: Uint, param_name: Query,
            } + answers(param_value) -> Status;
            clGetKernelWorkGroupInfo: Core(1, 0), Ask {
                kernel: Handle(Kernel), device: Handle(Device), param_name: Query,
            } + answers(param_value) -> Status;
            clGetKernelSubGroupInfo: Core(2, 1), Ask {
                kernel: Handle(Kernel), device: Handle(Device), param_name: Query,
                input_value_size: Length, input_value: Words(input_value_size),
            } + answers(param_value) -> Status;
            clGetKernelSuggestedLocalWorkSize: Core(3, 1), Ask {
                command_queue: Handle(Queue), kernel: Handle(Kernel), work_dim: Uint,
                global_work_offset: Sizes(work_dim), global_work_size: Sizes(work_dim),
                suggested_local_work_size: OutSizes(work_dim),
            } -> Status;

            // Events
            clCreateUserEvent: Core(1, 1), Create {
                context: Handle(Context),
            } + (errcode_ret) -> Object(Event);
            clRetainEvent: Core(1, 0), Retain { event: Handle(Event) } -> Status;
            clReleaseEvent: Core(1, 0), Release { event: Handle(Event) } -> Status;
            clSetUserEventStatus: Core(1, 1), Set {
                event: Handle(Event), execution_status: Status,
            } -> Status;
            clSetEventCallback: Core(1, 1), Set {
                event: Handle(Event), command_exec_callback_type: Status,
                pfn_notify: Callback(ON_EVENT, user_data), user_data: Opaque,
            } -> Status;
            clWaitForEvents: Core(1, 0), Wait {
                num_events: Count, event_list: Handles(Event, num_events),
            } -> Status;
            clGetEventInfo: Core(1, 0), Ask {
                event: Handle(Event), param_name: Query,
            } + answers(param_value) -> Status;
            clGetEventProfilingInfo: Core(1, 0), Ask {
                event: Handle(Event), param_name: Query,
            } + answers(param_value) -> Status;

            // Commands on buffers
            clEnqueueReadBuffer: Core(1, 0), Command(CL_COMMAND_READ_BUFFER) {
                command_queue: Handle(Queue), buffer: Handle(Mem), blocking_read: Blocking,
                offset: Size, size: Size, ptr: HostPtr,
            } + waits(event) -> Status;
            clEnqueueWriteBuffer: Core(1, 0), Command(CL_COMMAND_WRITE_BUFFER) {
                command_queue: Handle(Queue), buffer: Handle(Mem), blocking_write: Blocking,
                offset: Size, size: Size, ptr: HostPtr,
            } + waits(event) -> Status;
            clEnqueueReadBufferRect: Core(1, 1), Command(CL_COMMAND_READ_BUFFER_RECT) {
                command_queue: Handle(Queue), buffer: Handle(Mem), blocking_read: Blocking,
                buffer_origin: Triple, host_origin: Triple, region: Triple, buffer_row_pitch: Size,
                buffer_slice_pitch: Size, host_row_pitch: Size, host_slice_pitch: Size,
                ptr: HostPtr,
            } + waits(event) -> Status;
            clEnqueueWriteBufferRect: Core(1, 1), Command(CL_COMMAND_WRITE_BUFFER_RECT) {
                command_queue: Handle(Queue), buffer: Handle(Mem), blocking_write: Blocking,
                buffer_origin: Triple, host_origin: Triple, region: Triple, buffer_row_pitch: Size,
                buffer_slice_pitch: Size, host_row_pitch: Size, host_slice_pitch: Size,
                ptr: HostPtr,
            } + waits(event) -> Status;
            clEnqueueCopyBuffer: Core(1, 0), Command(CL_COMMAND_COPY_BUFFER) {
                command_queue: Handle(Queue), src_buffer: Handle(Mem), dst_buffer: Handle(Mem),
                src_offset: Size, dst_offset: Size, size: Size,
            } + waits(event) -> Status;
            clEnqueueCopyBufferRect: Core(1, 1), Command(CL_COMMAND_COPY_BUFFER_RECT) {
                command_queue: Handle(Queue), src_buffer: Handle(Mem), dst_buffer: Handle(Mem),
                src_origin: Triple, dst_origin: Triple, region: Triple, src_row_pitch: Size,
                src_slice_pitch: Size, dst_row_pitch: Size, dst_slice_pitch: Size,
            } + waits(event) -> Status;
            clEnqueueFillBuffer: Core(1, 2), Command(CL_COMMAND_FILL_BUFFER) {
                command_queue: Handle(Queue), buffer: Handle(Mem), pattern: Data(pattern_size),
                pattern_size: Length, offset: Size, size: Size,
            } + waits(event) -> Status;
            clEnqueueMapBuffer: Core(1, 0), Command(CL_COMMAND_MAP_BUFFER) {
                command_queue: Handle(Queue), buffer: Handle(Mem), blocking_map: Blocking,
                map_flags: Flags(MapFlags), offset: Size, size: Size,
            } + waits(event) + (errcode_ret) -> Pointer;
            clEnqueueUnmapMemObject: Core(1, 0), Command(CL_COMMAND_UNMAP_MEM_OBJECT) {
                command_queue: Handle(Queue), memobj: Handle(Mem), mapped_ptr: HostPtr,
            } + waits(event) -> Status;
            clEnqueueMigrateMemObjects: Core(1, 2), Command(CL_COMMAND_MIGRATE_MEM_OBJECTS) {
                command_queue: Handle(Queue), num_mem_objects: Count,
                mem_objects: Handles(Mem, num_mem_objects), flags: Flags(MigrationFlags),
            } + waits(event) -> Status;

            // Commands on images
            clEnqueueReadImage: Core(1, 0), Command(CL_COMMAND_READ_IMAGE) {
                command_queue: Handle(Queue), image: Handle(Mem), blocking_read: Blocking,
                origin: Triple, region: Triple, row_pitch: Size, slice_pitch: Size, ptr: HostPtr,
            } + waits(event) -> Status;
            clEnqueueWriteImage: Core(1, 0), Command(CL_COMMAND_WRITE_IMAGE) {
                command_queue: Handle(Queue), image: Handle(Mem), blocking_write: Blocking,
                origin: Triple, region: Triple, input_row_pitch: Size, input_slice_pitch: Size,
                ptr: HostPtr,
            } + waits(event) -> Status;
            clEnqueueCopyImage: Core(1, 0), Command(CL_COMMAND_COPY_IMAGE) {
                command_queue: Handle(Queue), src_image: Handle(Mem), dst_image: Handle(Mem),
                src_origin: Triple, dst_origin: Triple, region: Triple,
            } + waits(event) -> Status;
            clEnqueueCopyImageToBuffer: Core(1, 0), Command(CL_COMMAND_COPY_IMAGE_TO_BUFFER) {
                command_queue: Handle(Queue), src_image: Handle(Mem), dst_buffer: Handle(Mem),
                src_origin: Triple, region: Triple, dst_offset: Size,
            } + waits(event) -> Status;
            clEnqueueCopyBufferToImage: Core(1, 0), Command(CL_COMMAND_COPY_BUFFER_TO_IMAGE) {
                command_queue: Handle(Queue), src_buffer: Handle(Mem), dst_image: Handle(Mem),
                src_offset: Size, dst_origin: Triple, region: Triple,
            } + waits(event) -> Status;
            clEnqueueFillImage: Core(1, 2), Command(CL_COMMAND_FILL_IMAGE) {
                command_queue: Handle(Queue), image: Handle(Mem), fill_color: FillColor,
                origin: Triple, region: Triple,
            } + waits(event) -> Status;
            clEnqueueMapImage: Core(1, 0), Command(CL_COMMAND_MAP_IMAGE) {
                command_queue: Handle(Queue), image: Handle(Mem), blocking_map: Blocking,
                map_flags: Flags(MapFlags), origin: Triple, region: Triple,
                image_row_pitch: OutSize, image_slice_pitch: OutSize,
            } + waits(event) + (errcode_ret) -> Pointer;

            // Launches and synchronisation
            clEnqueueNDRangeKernel: Core(1, 0), Command(CL_COMMAND_NDRANGE_KERNEL) {
                command_queue: Handle(Queue), kernel: Handle(Kernel), work_dim: Uint,
                global_work_offset: Sizes(work_dim), global_work_size: Sizes(work_dim),
                local_work_size: Sizes(work_dim),
            } + waits(event) -> Status;
            clEnqueueTask: Core(1, 0), Command(CL_COMMAND_TASK) {
                command_queue: Handle(Queue), kernel: Handle(Kernel),
            } + waits(event) -> Status;
            clEnqueueNativeKernel: Core(1, 0), Command(CL_COMMAND_NATIVE_KERNEL) {
                command_queue: Handle(Queue), user_func: Opaque, args: Opaque, cb_args: Size,
                num_mem_objects: Count, mem_list: Handles(Mem, num_mem_objects),
                args_mem_loc: Opaque,
            } + waits(event) -> Status;
            clEnqueueMarkerWithWaitList: Core(1, 2), Command(CL_COMMAND_MARKER) {
                command_queue: Handle(Queue),
            } + waits(event) -> Status;
            clEnqueueBarrierWithWaitList: Core(1, 2), Command(CL_COMMAND_BARRIER) {
                command_queue: Handle(Queue),
            } + waits(event) -> Status;
            clEnqueueMarker: Core(1, 0), Command(CL_COMMAND_MARKER) {
                command_queue: Handle(Queue), event: OutEvent,
            } -> Status;
            clEnqueueBarrier: Core(1, 0), Command(CL_COMMAND_BARRIER) {
                command_queue: Handle(Queue),
            } -> Status;
            clEnqueueWaitForEvents: Core(1, 0), Command(CL_COMMAND_BARRIER) {
                command_queue: Handle(Queue), num_events: Count, event_list: WaitList(num_events),
            } -> Status;

            // Shared virtual memory
            clSVMAlloc: Core(2, 0), Create {
                context: Handle(Context), flags: Flags(MemFlags), size: Size, alignment: Uint,
            } -> Pointer;
            clSVMFree: Core(2, 0), Free {
                context: Handle(Context), svm_pointer: SvmPtr,
            } -> Nothing;
            clEnqueueSVMFree: Core(2, 0), Command(CL_COMMAND_SVM_FREE) {
                command_queue: Handle(Queue), num_svm_pointers: Count,
                svm_pointers: Addresses(num_svm_pointers),
                pfn_free_func: Callback(SvmFree, user_data), user_data: Opaque,
            } + waits(event) -> Status;
            clEnqueueSVMMemcpy: Core(2, 0), Command(CL_COMMAND_SVM_MEMCPY) {
                command_queue: Handle(Queue), blocking_copy: Blocking, dst_ptr: SvmPtr,
                src_ptr: SvmPtr, size: Size,
            } + waits(event) -> Status;
            clEnqueueSVMMemFill: Core(2, 0), Command(CL_COMMAND_SVM_MEMFILL) {
                command_queue: Handle(Queue), svm_ptr: SvmPtr, pattern: Data(pattern_size),
                pattern_size: Length, size: Size,
            } + waits(event) -> Status;
            clEnqueueSVMMap: Core(2, 0), Command(CL_COMMAND_SVM_MAP) {
                command_queue: Handle(Queue), blocking_map: Blocking, flags: Flags(MapFlags),
                svm_ptr: SvmPtr, size: Size,
            } + waits(event) -> Status;
            clEnqueueSVMUnmap: Core(2, 0), Command(CL_COMMAND_SVM_UNMAP) {
                command_queue: Handle(Queue), svm_ptr: SvmPtr,
            } + waits(event) -> Status;
            clEnqueueSVMMigrateMem: Core(2, 1), Command(CL_COMMAND_SVM_MIGRATE_MEM) {
                command_queue: Handle(Queue), num_svm_pointers: Count,
                svm_pointers: Addresses(num_svm_pointers), sizes: Lengths(num_svm_pointers),
                flags: Flags(MigrationFlags),
            } + waits(event) -> Status;
        }
    };
}

/// Writes out the parameters that rows end with: a wait list and its event, the three that receive
/// a query's answer, a command buffer's sync points, and the error code.
#[doc(hidden)]
#[macro_export]
macro_rules! write_out {
    ($expand:ident: $(
        $name:ident: $origin:ident $(($($version:tt)*))? $(in $extension:ident)?,
        $role:ident $(($command:ident))? $(, like $like:ident)?
        { $($param:ident: $kind:ident $(($($operand:ident),*))?),* $(,)? }
        $(+ waits($event:ident))? $(+ answers($value:ident))? $(+ syncs($point:ident))?
        $(+ ($errcode:ident))?
        -> $returns:ident $(($class:ident))?;
    )*) => {
        $expand! { $(
            $name [$origin $(($($version)*))?] [$role $(($command))?]
            [$($like)?; $($extension)?] [$returns $(($class))?]
            (
                $($param: $kind $(($($operand),*))?,)*
                $(
                    num_events_in_wait_list: Count,
                    event_wait_list: WaitList(num_events_in_wait_list),
                    $event: OutEvent,
                )?
                $(
                    param_value_size: Capacity,
                    $value: OutInfo(param_name, param_value_size),
                    param_value_size_ret: OutInfoSize,
                )?
                $(
                    num_sync_points_in_wait_list: Count,
                    sync_point_wait_list: SyncPoints(num_sync_points_in_wait_list),
                    $point: OutUint,
                    mutable_handle: OutObject(MutableCommand),
                )?
                $($errcode: Errcode,)?
            );
        )* }
    };
}
