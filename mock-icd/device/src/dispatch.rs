//! What is checked in every call, by the kinds of its parameters, and which code then serves it.

use cltape_api::{Args, Class, Entry, Id, Kind, Origin, Role, Value, cl};
use cltape_profile::Check;
use cltape_state::queue_flags;

use crate::program::Stage;
use crate::request::{Rejection, Request, Result, check, reject, require};

impl Request<'_> {
    pub(crate) fn dispatch(&mut self) -> Result {
        self.check_entry()?;
        let subject = self.call.subject();
        match self.call.row().role {
            // An invalid command that the driver accepts still needs its event.
            Role::Command(_) => return self.enqueue(),
            _ => self.check_parameters()?,
        }
        match self.call.row().role {
            Role::Retain => self.state.objects.retain(subject),
            Role::Release => self.release(subject)?,
            Role::Stage => self.stage(subject)?,
            _ => self.serve_query_or_action()?,
        }
        Ok(())
    }

    fn check_entry(&self) -> Result {
        let (has_major, has_minor) = self.device.platform_version;
        match self.call.row().origin {
            Origin::Core(major, minor) => {
                check!(
                    self,
                    self.since((major.into(), minor.into())),
                    CallTooNew,
                    "it is from OpenCL {major}.{minor}, and {} has {has_major}.{has_minor}",
                    self.device
                );
            }
            _ => self.check_extension()?,
        }
        // A device that lacks the feature says so, whatever queue it is given.
        if self.call.entry == Entry::clSetDefaultDeviceCommandQueue {
            return Err(self.device_queues());
        }
        self.call.row().outside().map_or(Ok(()), |what| self.cannot_emulate(what))
    }

    fn cannot_emulate(&self, what: &'static str) -> Result {
        let runs_native = cl::CL_EXEC_NATIVE_KERNEL;
        let abilities = self.device.int(cl::CL_DEVICE_EXECUTION_CAPABILITIES);
        let lacks = self.call.entry == Entry::clEnqueueNativeKernel && abilities & runs_native == 0;
        require!(!lacks, FeatureMissing, "{} cannot run native kernels", self.device);
        Err(Rejection::NotEmulated(what))
    }

    pub(crate) fn check_parameters(&self) -> Result {
        let values = &self.call.values;
        for (position, (param, value)) in self.call.params().enumerate() {
            match param.kind {
                Kind::Handle(class) if value.is_null() && self.may_be_null(position, class) => {}
                Kind::Handle(class) => self.check_handle(value.id(), class)?,
                Kind::Handles(class, count) => {
                    self.check_list(
                        param.name,
                        value,
                        values[usize::from(count)].int(),
                        Check::ListMalformed,
                    )?;
                    value.ids().iter().try_for_each(|&id| self.check_handle(id, class))?;
                }
                Kind::WaitList(count) => {
                    self.check_wait_list(value, values[usize::from(count)].int())?
                }
                Kind::Callback(_, data) if self.call.entry != Entry::clEnqueueSVMFree => {
                    let has_data = !values[usize::from(data)].is_null();
                    let is_needed = has_data || self.call.row().role == Role::Set;
                    check!(
                        self,
                        !(value.is_null() && is_needed),
                        CallbackNull,
                        "the callback is NULL"
                    );
                }
                _ => {}
            }
        }
        Ok(())
    }

    /// A kernel's only device, and the queue of a command buffer, go without saying.
    fn may_be_null(&self, position: usize, class: Class) -> bool {
        let about_kernel = class == Class::Device && self.call.subject().is(Class::Kernel);
        position == 1 && (about_kernel || self.call.row().role == Role::Stage)
    }

    pub(crate) fn check_handle(&self, id: Id, class: Class) -> Result {
        if self.is_live(id, class) { Ok(()) } else { Err(self.invalid(id, class)) }
    }

    fn check_list(&self, name: &str, list: &Value, count: u64, check: Check) -> Result {
        if (list.is_null() == (count == 0) && list.ids().len() as u64 == count)
            || self.waives(check)
        {
            return Ok(());
        }
        let state = if list.is_null() { "NULL" } else { "not NULL" };
        Err(Rejection::Check(check, format!("{name} is {state}, and its count is {count}")))
    }

    fn check_wait_list(&self, list: &Value, count: u64) -> Result {
        if self.call.entry == Entry::clEnqueueWaitForEvents {
            require!(!list.ids().is_empty(), ListMalformed, "there is no event to wait for");
            list.ids().iter().try_for_each(|&event| self.check_handle(event, Class::Event))?;
        }
        self.check_list("the wait list", list, count, Check::WaitListMalformed)?;
        for &event in list.ids() {
            if !self.is_live(event, Class::Event) {
                check!(
                    self,
                    false,
                    WaitListEvent,
                    "{}",
                    self.state.why_invalid(event, Class::Event)
                );
                continue;
            }
            let (own, wanted) =
                (self.state.context_of(event), self.state.context_of(self.queue_id()));
            check!(self, own == wanted, WaitListContext, "{event} is of {own}, not of {wanted}");
        }
        Ok(())
    }

    fn release(&mut self, id: Id) -> Result {
        let Some((references, _)) = self.state.objects.counts(id) else { return Ok(()) };
        if references == 0 {
            return Err(self.invalid(id, id.class().unwrap_or(Class::Foreign)));
        }
        if id.is(Class::Queue) {
            self.state.timeline.flush(id);
        }
        // No later call can wait for a queue that is gone, or for a destructor's callback.
        if references == 1 && (id.is(Class::Queue) || self.state.objects.has_destructors(id)) {
            self.state.timeline.want_holders(id);
        }
        let state = &mut *self.state;
        state.objects.release(id, &mut state.destroyed);
        Ok(())
    }

    fn serve_query_or_action(&mut self) -> Result {
        let subject = self.call.subject();
        let name = self.call.query().unwrap_or(0);
        let answer = match self.call.args() {
            Args::clGetPlatformInfo { .. } => self.platform(subject)?.info.get(name).cloned(),
            Args::clGetDeviceInfo { .. } => self.device_info(subject, name),
            Args::clGetContextInfo { .. } => self.context_info(subject, name)?,
            Args::clGetCommandQueueInfo { .. } => self.queue_info(subject, name)?,
            Args::clGetMemObjectInfo { .. } => self.mem_info(subject, name)?,
            Args::clGetImageInfo { .. } => self.image_info(subject, name)?,
            Args::clGetPipeInfo { .. } => self.pipe_info(subject, name)?,
            Args::clGetSamplerInfo { .. } => self.sampler_info(subject, name)?,
            Args::clGetProgramInfo { .. } => self.program_info(subject, name)?,
            Args::clGetProgramBuildInfo { device, .. } => self.build_info(subject, device, name)?,
            Args::clGetKernelInfo { .. } => self.kernel_info(subject, name)?,
            Args::clGetKernelArgInfo { arg_index, .. } => {
                self.argument_info(subject, arg_index, name)?
            }
            Args::clGetKernelWorkGroupInfo { device, .. } => {
                self.work_group_info(subject, device, name)?
            }
            Args::clGetKernelSubGroupInfo { device, input_value, .. } => {
                self.sub_group_info(subject, device, name, input_value)?
            }
            Args::clGetEventInfo { .. } => self.event_info(subject, name)?,
            Args::clGetEventProfilingInfo { .. } => self.profiling_info(subject, name)?,
            Args::clGetCommandBufferInfoKHR { .. } => self.command_buffer_info(subject, name)?,
            _ => return self.serve_action(subject),
        };
        self.answer(answer)
    }

    fn serve_action(&mut self, subject: Id) -> Result {
        match self.call.args() {
            Args::clGetPlatformIDs { .. } => self.list_platforms(),
            Args::clGetDeviceIDs { device_type, .. } => self.list_devices(subject, device_type),
            Args::clCreateSubDevices { properties, .. } => self.partition(subject, properties),
            Args::clGetDeviceAndHostTimer { .. } | Args::clGetHostTimer { .. } => {
                self.read_timers()
            }
            Args::clGetExtensionFunctionAddress { func_name }
            | Args::clGetExtensionFunctionAddressForPlatform { func_name, .. } => {
                self.reply.result = self.fetch(subject, &func_name.text());
                Ok(())
            }
            Args::clUnloadCompiler {} | Args::clUnloadPlatformCompiler { .. } => Ok(()),

            Args::clCreateContext { properties, devices, .. } => {
                self.create_context(properties, devices)
            }
            Args::clCreateContextFromType { properties, device_type, .. } => {
                self.create_context_from_type(properties, device_type)
            }
            Args::clSetContextDestructorCallback { pfn_notify, .. }
            | Args::clSetMemObjectDestructorCallback { pfn_notify, .. } => {
                if let Some(callback) = pfn_notify.callback() {
                    self.state.objects.on_destroy(subject, callback.clone());
                }
                Ok(())
            }

            Args::clCreateCommandQueue { device, properties, .. } => {
                self.create_queue(device, properties, &[])
            }
            Args::clCreateCommandQueueWithProperties { device, properties, .. } => {
                self.create_queue(device, queue_flags(self.call).unwrap_or(0), properties)
            }
            Args::clSetCommandQueueProperty { properties, enable, .. } => {
                self.set_queue_property(subject, properties, enable != 0)
            }
            Args::clFlush { .. } => {
                self.flush(subject);
                Ok(())
            }
            Args::clFinish { .. } => {
                self.finish(subject);
                Ok(())
            }

            Args::clCreateBuffer { flags, size, host_ptr, .. } => {
                self.create_buffer(flags, size, host_ptr)
            }
            Args::clImportMemoryARM { flags, properties, memory, size, .. } => {
                self.import_memory(flags, properties, memory, size)
            }
            Args::clCreateSubBuffer { flags, buffer_create_info, .. } => {
                self.create_sub_buffer(subject, flags, buffer_create_info)
            }
            Args::clCreateImage { flags, image_format, host_ptr, .. }
            | Args::clCreateImage2D { flags, image_format, host_ptr, .. }
            | Args::clCreateImage3D { flags, image_format, host_ptr, .. } => {
                self.create_image(flags, image_format, host_ptr)
            }
            Args::clGetSupportedImageFormats { flags, image_type, .. } => {
                self.list_formats(flags, image_type as u32)
            }
            Args::clCreatePipe {
                flags, pipe_packet_size, pipe_max_packets, properties, ..
            } => self.create_pipe(flags, pipe_packet_size, pipe_max_packets, properties),
            Args::clSVMAlloc { flags, size, alignment, .. } => {
                self.allocate_svm(flags, size, alignment)
            }
            Args::clSVMFree { svm_pointer, .. } => self.free_svm(svm_pointer),
            Args::clCreateSampler { normalized_coords, addressing_mode, filter_mode, .. } => {
                self.create_sampler([normalized_coords, addressing_mode, filter_mode], &[])
            }
            Args::clCreateSamplerWithProperties { sampler_properties, .. } => {
                self.create_sampler_with(sampler_properties)
            }

            Args::clCreateProgramWithSource { strings, .. } => {
                self.create_from_source(strings.blobs())
            }
            Args::clCreateProgramWithBinary { device_list, binaries, .. } => {
                self.create_from_binaries(device_list, binaries.blobs())
            }
            Args::clCreateProgramWithBuiltInKernels { kernel_names, .. } => {
                self.create_from_built_ins(&kernel_names.text())
            }
            Args::clCreateProgramWithIL { .. } => self.create_from_il(),
            Args::clSetProgramSpecializationConstant { .. } => {
                self.check_takes_il()?;
                reject!(InvalidProgram, "{subject} was not created from IL")
            }
            Args::clSetProgramReleaseCallback { .. } => {
                reject!(
                    FeatureMissing,
                    "{} has no destructors of program-scope variables",
                    self.device
                )
            }
            Args::clBuildProgram { device_list, options, .. } => {
                self.build(Stage::Build, device_list, options.bytes(), &[])
            }
            Args::clCompileProgram {
                device_list,
                options,
                input_headers,
                header_include_names,
                ..
            } => {
                let headers = self.headers(input_headers, header_include_names)?;
                self.build(Stage::Compile, device_list, options.bytes(), &headers)
            }
            Args::clLinkProgram { device_list, options, input_programs, .. } => {
                self.link(device_list, options.bytes(), input_programs)
            }

            Args::clCreateKernel { kernel_name, .. } => self.create_kernel(subject, kernel_name),
            Args::clCreateKernelsInProgram { num_kernels, kernels, .. } => {
                self.create_kernels(subject, (!kernels.is_null()).then_some(num_kernels))
            }
            Args::clCloneKernel { .. } => self.clone_kernel(subject),
            Args::clSetKernelArg { arg_index, arg_size, arg_value, .. } => {
                self.set_argument(subject, arg_index, arg_size, arg_value)
            }
            Args::clSetKernelArgSVMPointer { arg_index, arg_value, .. } => {
                self.set_svm_argument(subject, arg_index, arg_value.address())
            }
            Args::clSetKernelExecInfo { param_name, param_value, .. } => {
                self.set_exec_info(subject, param_name as u32, param_value)
            }
            Args::clGetKernelSuggestedLocalWorkSize {
                kernel, work_dim, global_work_size, ..
            }
            | Args::clGetKernelSuggestedLocalWorkSizeKHR {
                kernel,
                work_dim,
                global_work_size,
                ..
            } => self.suggest_work_group(kernel, work_dim, global_work_size),

            Args::clCreateUserEvent { .. } => {
                self.create_user_event(subject);
                Ok(())
            }
            Args::clSetUserEventStatus { execution_status, .. } => {
                self.set_user_event(subject, execution_status as i32)
            }
            Args::clSetEventCallback { command_exec_callback_type, pfn_notify, .. } => {
                self.set_event_callback(subject, command_exec_callback_type as i32, pfn_notify)
            }
            Args::clWaitForEvents { event_list, .. } => self.wait_for_events(event_list),

            Args::clCreateCommandBufferKHR { queues, properties, .. } => {
                self.create_command_buffer(queues, properties)
            }
            Args::clFinalizeCommandBufferKHR { .. } => self.finalize(subject),
            _ => Err(Rejection::NotEmulated("this function")),
        }
    }
}
