//! The emulated device's answer to a call that the capture has none for.

use std::sync::Arc;

use cltape_api::{Args, Call, Class, Entry, Id, Kind, Reply, Returns, Role, Value, call, cl};
use cltape_state::Tracker;

use super::device::Device;
use super::object::owned;
use super::saved::Saved;
use super::{Fallback, Result};
use crate::index::Replied;

impl Fallback {
    /// Replay then treats the answer as a recorded one. So what the call makes is released again,
    /// and a command is only checked.
    pub(crate) fn answer(&mut self, call: &Call, tracker: &Tracker) -> Result<Replied> {
        if let Some(status) = decided(call, tracker) {
            return Ok(Replied::of(call, &Reply::status(status), None));
        }
        let (device, role) = (self.device()?, call.row().role);
        match role {
            Role::Build => self.objects.detach(call.subject()),
            _ => self.objects.add_event(call.subject(), None, tracker),
        }
        let twin = Saved::of(call, &self.objects, tracker).translate(&device)?;
        if role.command().is_some() {
            return self.check_command(call, twin, &device, tracker);
        }
        let mut reply = device.driver.call(&twin);
        if role == Role::Ask {
            reply.outputs.iter_mut().try_for_each(|(_, value)| make_portable(value, &device))?;
            return Ok(Replied { reply, ..Replied::default() });
        }
        let name = |kernel| {
            device.driver.info(Entry::clGetKernelInfo, kernel, cl::CL_KERNEL_FUNCTION_NAME)
        };
        let made = owned(&device, &twin, &reply);
        let kernels = made.iter().map(|it| it.value.id()).filter(|id| id.is(Class::Kernel));
        let kernel_names = kernels.map(|id| name(id).unwrap_or_default().text()).collect();
        self.is_applied = true;
        Ok(Replied { kernel_names, ..Replied::of(call, &reply, None) })
    }

    /// The command's inputs may not be there yet, so it waits for a user event that then fails.
    fn check_command(
        &self,
        call: &Call,
        mut twin: Call,
        device: &Arc<Device>,
        tracker: &Tracker,
    ) -> Result<Replied> {
        let queue = tracker.place(call).map_or(Id::NULL, |place| place.queue);
        let context =
            self.objects.get(tracker.context_of(queue)).ok_or("its queue is not known")?;
        let gate = device.create(call!(clCreateUserEvent, context.twin(device)?))?;
        if let Some(list) = call.position(|kind| matches!(kind, Kind::WaitList(_))) {
            (twin.values[list - 1], twin.values[list]) =
                (Value::Int(1), Value::Ids(gate.value.ids().into()));
        }
        call.position(|kind| kind == Kind::Blocking).inspect(|&at| twin.values[at] = Value::Int(0));
        let reply = device.driver.call(&twin);
        drop(owned(device, &twin, &reply));
        device.demand(&call!(clSetUserEventStatus, gate.value.id(), cl::CL_INVALID_OPERATION))?;

        let mut lent = None;
        match twin.args() {
            _ if !reply.succeeded(call) => {}
            Args::clEnqueueSVMMap { command_queue, svm_ptr, .. } => {
                device.driver.call(&call!(clEnqueueSVMUnmap, command_queue, svm_ptr));
            }
            _ if call.row().returns == Returns::Pointer => {
                let (queue, memory) = (twin.values[0].id(), twin.values[1].id());
                let start =
                    device.driver.info(Entry::clGetMemObjectInfo, memory, cl::CL_MEM_HOST_PTR);
                lent = start.map(|start| start.int()..u64::MAX).filter(|lent| lent.start != 0);
                device.driver.call(&call!(
                    clEnqueueUnmapMemObject,
                    queue,
                    memory,
                    reply.result.clone()
                ));
            }
            _ => {}
        }
        Ok(Replied::of(call, &reply, lent))
    }
}

/// The status of a call that depends on what the twins lack: mappings, events and live kernels.
fn decided(call: &Call, tracker: &Tracker) -> Option<i32> {
    let subject = call.subject();
    if let Some(list) = call.position(|kind| matches!(kind, Kind::WaitList(_))) {
        if (call.values[list - 1].int() == 0) != call.values[list].is_null() {
            return Some(cl::CL_INVALID_EVENT_WAIT_LIST);
        }
        let is_foreign = |&event: &Id| tracker.context_of(event) != tracker.context_of(subject);
        if subject.is(Class::Queue) && call.wait_list().iter().any(is_foreign) {
            return Some(cl::CL_INVALID_CONTEXT);
        }
    }
    match call.args() {
        Args::clEnqueueUnmapMemObject { .. } | Args::clEnqueueSVMUnmap { .. } => {
            Some(tracker.memories.unmapped(call).map_or(cl::CL_INVALID_VALUE, |_| cl::CL_SUCCESS))
        }
        Args::clEnqueueSVMFree { .. } | Args::clEnqueueSVMMigrateMem { .. } => Some(cl::CL_SUCCESS),
        Args::clGetEventProfilingInfo { .. } => {
            let status = tracker.event(subject)?.status;
            (status != Some(cl::CL_COMPLETE)).then_some(cl::CL_PROFILING_INFO_NOT_AVAILABLE)
        }
        _ if call.row().role == Role::Build => {
            let (_, kernels) = tracker.objects().counts(subject)?;
            (kernels > 0).then_some(cl::CL_INVALID_OPERATION)
        }
        _ => None,
    }
}

/// The tracker answers the queries about the application's objects, so none should be left here.
fn make_portable(value: &mut Value, device: &Device) -> Result<()> {
    if matches!(value, Value::Address(_))
        || value.ids().iter().any(|id| !id.is_fixed() && !id.is_null())
    {
        return Err("the answer is a handle or an address of the emulated device's own".into());
    }
    match value {
        Value::Id(id) => *id = device.recorded(*id),
        Value::Ids(ids) => ids.iter_mut().for_each(|id| *id = device.recorded(*id)),
        _ => {}
    }
    Ok(())
}
