//! Holds the tracker against the emulated device, which keeps a state of its own.

use cltape_api::{Call, Class, Driver, Entry, Id, Reply, Value, cl};
use cltape_mock::Mock;
use cltape_state::{Facts, Tracker};

/// Shows the tracker a call that the device has answered.
pub(crate) fn observe(tracker: &mut Tracker, call: &Call, reply: &Reply) {
    let (command, _) = tracker.observe(call, Some(reply), Facts::default());
    for operand in command.iter().flat_map(|command| &command.operands) {
        assert!(operand.access.range.end <= operand.access.store.size, "{call:?}");
    }
}

/// Asks the device about each object, and gives how many of its answers the tracker could check.
pub(crate) fn compare(tracker: &Tracker, mock: &Mock, ids: &[Id]) -> usize {
    let mut checked = 0;
    for &id in ids {
        let (entry, count, context) = match id.class() {
            Some(Class::Queue) => {
                (Entry::clGetCommandQueueInfo, cl::CL_QUEUE_REFERENCE_COUNT, cl::CL_QUEUE_CONTEXT)
            }
            Some(Class::Mem) => {
                (Entry::clGetMemObjectInfo, cl::CL_MEM_REFERENCE_COUNT, cl::CL_MEM_CONTEXT)
            }
            Some(Class::Sampler) => {
                (Entry::clGetSamplerInfo, cl::CL_SAMPLER_REFERENCE_COUNT, cl::CL_SAMPLER_CONTEXT)
            }
            Some(Class::Program) => {
                (Entry::clGetProgramInfo, cl::CL_PROGRAM_REFERENCE_COUNT, cl::CL_PROGRAM_CONTEXT)
            }
            Some(Class::Kernel) => {
                (Entry::clGetKernelInfo, cl::CL_KERNEL_REFERENCE_COUNT, cl::CL_KERNEL_CONTEXT)
            }
            Some(Class::Event) => {
                (Entry::clGetEventInfo, cl::CL_EVENT_REFERENCE_COUNT, cl::CL_EVENT_CONTEXT)
            }
            _ => continue,
        };
        let Some((1.., _)) = tracker.objects().counts(id) else { continue };
        assert!(mock.info(entry, id, count).is_some(), "the device has destroyed {id}");
        let mut agree = |query, expected: Value| {
            if let Some(answer) = mock.info(entry, id, query) {
                assert_eq!(answer, expected, "query {query:#x} of {id}");
                checked += 1;
            }
        };
        agree(context, Value::Id(tracker.context_of(id)));
        if let Some(&flags) = tracker.queue_flags(id) {
            agree(cl::CL_QUEUE_PROPERTIES, Value::Int(flags));
        }
        if let Some(memory) = tracker.memories.get(id) {
            let mappings = tracker.memories.mappings(&memory.store).filter(|it| it.object == id);
            agree(cl::CL_MEM_MAP_COUNT, Value::Int(mappings.count() as u64));
            if memory.image.is_none() {
                agree(cl::CL_MEM_SIZE, Value::Int(memory.size()));
            }
        }
        if let Some(event) = tracker.event(id) {
            let status = mock.info(entry, id, cl::CL_EVENT_COMMAND_EXECUTION_STATUS);
            let has_ended = status.is_some_and(|status| status.int() as i32 <= cl::CL_COMPLETE);
            let is_complete = !event.is_user() && tracker.order.is_complete(event.stamp);
            assert!(has_ended || !is_complete, "{id} has not ended");
            assert!(!has_ended || !tracker.schedule().holds_event(id), "{id} is not held");
        }
    }
    let referenced = tracker.objects().referenced().count() + tracker.memories.pointers().count();
    assert_eq!(referenced, mock.leaks().len(), "{:#?}", mock.leaks());
    checked
}
