//! The answers that follow from the calls so far, whatever the driver.

use cltape_api::{Call, Class, Entry, Id, Value, cl, info};

use super::Model;

impl Model {
    /// The count that a query asks for, if it asks for one that the application's calls decide.
    pub(super) fn count(&self, id: Id, name: u32) -> Option<u64> {
        match name {
            cl::CL_MEM_MAP_COUNT => {
                let mappings =
                    self.tracker.memories.mappings(&self.tracker.memories.get(id)?.store);
                Some(mappings.filter(|mapping| mapping.object == id).count() as u64)
            }
            cl::CL_DEVICE_REFERENCE_COUNT
            | cl::CL_CONTEXT_REFERENCE_COUNT
            | cl::CL_QUEUE_REFERENCE_COUNT
            | cl::CL_MEM_REFERENCE_COUNT
            | cl::CL_SAMPLER_REFERENCE_COUNT
            | cl::CL_PROGRAM_REFERENCE_COUNT
            | cl::CL_KERNEL_REFERENCE_COUNT
            | cl::CL_EVENT_REFERENCE_COUNT
            | cl::CL_SEMAPHORE_REFERENCE_COUNT_KHR
            | cl::CL_ACCELERATOR_REFERENCE_COUNT_INTEL
            | cl::CL_COMMAND_BUFFER_REFERENCE_COUNT_KHR => {
                self.tracker.objects().counts(id).map(|(references, _)| references.into())
            }
            _ => None,
        }
    }

    pub(crate) fn structural(&self, call: &Call) -> Option<Value> {
        let (id, name) = (call.subject(), call.query()?);
        info::QUERIES.iter().find(|query| query.value == name && query.entry == call.entry)?;
        if call.entry == Entry::clGetMemAllocInfoINTEL {
            let (address, (memory, offset)) =
                (call.values[1].int(), self.tracker.memories.at(call.values[1].int())?);
            return match name {
                cl::CL_MEM_ALLOC_BASE_PTR_INTEL => Some(Value::pointer(address - offset)),
                cl::CL_MEM_ALLOC_SIZE_INTEL => Some(Value::Int(memory.size())),
                _ => None,
            };
        }
        let object = self.tracker.get(id)?;
        if let Some(count) = self.count(id, name) {
            return Some(Value::Int(count));
        }
        let parent_if =
            |class| Value::handle(if object.parent.is(class) { object.parent } else { Id::NULL });
        let devices = || Some(self.tracker.devices_of(id)).filter(|devices| !devices.is_empty());
        let text = |text: &[u8]| Value::from_bytes(&[text, &[0]].concat());
        let (memory, event) = (self.tracker.memories.get(id), self.tracker.event(id));
        let image = memory.and_then(|memory| memory.image);
        Some(match name {
            cl::CL_QUEUE_CONTEXT
            | cl::CL_MEM_CONTEXT
            | cl::CL_SAMPLER_CONTEXT
            | cl::CL_PROGRAM_CONTEXT
            | cl::CL_KERNEL_CONTEXT
            | cl::CL_EVENT_CONTEXT
            | cl::CL_SEMAPHORE_CONTEXT_KHR
            | cl::CL_ACCELERATOR_CONTEXT_INTEL
            | cl::CL_COMMAND_BUFFER_CONTEXT_KHR => Value::handle(object.context),
            cl::CL_QUEUE_DEVICE | cl::CL_DEVICE_PARENT_DEVICE => parent_if(Class::Device),
            cl::CL_MUTABLE_COMMAND_COMMAND_BUFFER_KHR => parent_if(Class::CommandBuffer),
            cl::CL_MUTABLE_COMMAND_COMMAND_QUEUE_KHR => {
                Value::Id(self.tracker.get(object.parent)?.parent)
            }
            cl::CL_MUTABLE_DISPATCH_KERNEL_KHR => Value::Id(self.tracker.kernel_of_mutable(id)?),
            cl::CL_KERNEL_PROGRAM => parent_if(Class::Program),
            cl::CL_EVENT_COMMAND_QUEUE => parent_if(Class::Queue),
            cl::CL_MEM_ASSOCIATED_MEMOBJECT | cl::CL_IMAGE_BUFFER => parent_if(Class::Mem),
            cl::CL_COMMAND_BUFFER_QUEUES_KHR => Value::Ids([object.parent].into_iter().collect()),
            cl::CL_CONTEXT_DEVICES | cl::CL_PROGRAM_DEVICES => Value::Ids(devices()?.into()),
            cl::CL_CONTEXT_NUM_DEVICES | cl::CL_PROGRAM_NUM_DEVICES => {
                Value::Int(devices()?.len() as u64)
            }
            cl::CL_CONTEXT_PROPERTIES => Value::Ints(self.tracker.context(id)?.properties.clone()),
            cl::CL_QUEUE_PROPERTIES => Value::Int(*self.tracker.queue_flags(id)?),

            cl::CL_MEM_HOST_PTR => Value::pointer(memory?.host_ptr),
            cl::CL_MEM_SIZE if image.is_none() => Value::Int(memory?.size()),
            cl::CL_MEM_OFFSET if object.parent.is(Class::Context) => Value::Int(0),
            cl::CL_MEM_OFFSET if image.is_none() => Value::Int(
                memory?.range.start - self.tracker.memories.get(object.parent)?.range.start,
            ),
            cl::CL_IMAGE_FORMAT => Value::Ints(image?.format.into_iter().map(u64::from).collect()),
            cl::CL_IMAGE_ELEMENT_SIZE => Value::Int(image?.element()?),
            cl::CL_IMAGE_WIDTH => Value::Int(image?.extent[0]),

            cl::CL_PROGRAM_SOURCE => text(&self.tracker.program(id)?.source.as_ref()?.raw),
            cl::CL_PROGRAM_BUILD_OPTIONS => {
                text(self.tracker.program(id)?.options.as_ref()?.bytes())
            }
            cl::CL_KERNEL_FUNCTION_NAME => text(self.tracker.kernel_name(id)?.as_bytes()),
            cl::CL_EVENT_COMMAND_TYPE => Value::Int(event?.command_type.into()),
            cl::CL_EVENT_COMMAND_EXECUTION_STATUS => {
                let waiting = if event?.is_user() { cl::CL_SUBMITTED } else { cl::CL_QUEUED };
                Value::Int(event?.status.unwrap_or(waiting) as u64)
            }
            _ => return None,
        })
    }
}
