//! The objects that the recorder must know in order to find a command's bytes.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::Ordering::{Acquire, Release};
use std::sync::atomic::{AtomicBool, AtomicUsize};

use cltape_api::{Args, Call, Class, Entry, Id, Reply, Returns, Role, Value, cl};
use cltape_format::Attachment;
use cltape_format::raw::Mark;
use cltape_state::{Memories, Objects, Schedule, queue_flags};
use parking_lot::Mutex;

use crate::Inner;
use crate::commands::{Plan, Tracked};
use crate::settle::Sign;
use crate::shared::SharedMemory;

#[derive(Default)]
pub(crate) struct Transfers {
    pub(crate) state: Mutex<State>,
    // These let the usual call, which has no host memory to look after, pass without the lock.
    pub(crate) tracked: AtomicUsize,
    pub(crate) has_user_events: AtomicBool,
    has_shared_memory: AtomicBool,
}

#[derive(Default)]
pub(crate) struct State {
    /// Queues, memory objects and command buffers.
    pub(crate) objects: Objects<Known>,
    pub(crate) memories: Memories,
    pub(crate) schedule: Schedule,
    pub(crate) shared: SharedMemory,
    /// The commands whose bytes have yet to be saved, in the order of their calls.
    pub(crate) tracked: BTreeMap<Mark, Tracked>,
}

pub(crate) enum Known {
    Queue { context: Id, flags: u64 },
    CommandBuffer { queue: Id },
    Memory,
}

impl Transfers {
    pub(crate) fn has_shared_memory(&self) -> bool {
        self.has_shared_memory.load(Acquire)
    }
}

impl Inner {
    /// `changed` is the call that the driver will get, where that is not `call`.
    pub(crate) fn before(
        self: &Arc<Self>,
        call: &Call,
        mark: Mark,
        changed: &mut Option<Call>,
    ) -> Option<Plan> {
        match call.row().role {
            Role::Command(_) => return self.plan(call, mark, changed),
            Role::Free => self.free(&[call.values[1].int()]),
            Role::Set
                if call.entry == Entry::clSetUserEventStatus
                    && (call.values[1].int() as i64) <= 0 =>
            {
                // The commands that this lets run must have their bytes taken first.
                self.resolve(call.subject());
            }
            _ => {}
        }
        None
    }

    pub(crate) fn after(
        self: &Arc<Self>,
        call: &Call,
        mark: Mark,
        plan: Option<Plan>,
        reply: &mut Reply,
    ) {
        let row = call.row();
        match row.role {
            Role::Command(_) => self.after_command(call, mark, plan, reply),
            Role::Wait | Role::Free => self.settle(Sign::of_wait(call, reply)),
            Role::Ask if call.subject().is(Class::Event) => self.after_event_query(call, reply),
            _ if !reply.succeeded(call) => {}
            Role::Create => self.after_create(call, mark, reply),
            Role::Retain | Role::Release => self.count_reference(call),
            Role::Set | Role::Stage if self.transfers.has_shared_memory() => {
                let mut state = self.transfers.state.lock();
                let State { shared, memories, .. } = &mut *state;
                shared.note_use(call, memories);
            }
            _ => {}
        }
    }

    fn after_create(&self, call: &Call, mark: Mark, reply: &Reply) {
        let id = reply.result.id();
        let state = &mut *self.transfers.state.lock();
        match (call.row().returns, call.args()) {
            (_, Args::clCreateUserEvent { .. }) => {
                state.schedule.add_user_event(id);
                self.transfers.has_user_events.store(true, Release);
            }
            (_, Args::clCloneKernel { source_kernel, .. }) => {
                state.shared.clone_kernel(source_kernel, id)
            }
            (Returns::Object(Class::Queue), _) => {
                let (context, flags) = (call.subject(), queue_flags(call).unwrap_or(0));
                state.objects.insert(id, &[], Known::Queue { context, flags });
            }
            (Returns::Object(Class::CommandBuffer), _) => {
                state.objects.insert(
                    id,
                    &[call.subject()],
                    Known::CommandBuffer { queue: call.subject() },
                );
            }
            (Returns::Object(Class::Mem) | Returns::Pointer, _) => {
                let Some(memory) = state.memories.create(call, reply).cloned() else {
                    if call.row().outside().is_none() {
                        self.log.gap(format!(
                            "the contents of a memory object from {}",
                            call.entry.name()
                        ));
                    }
                    return;
                };
                let is_new = Arc::strong_count(&memory.store) == 2;
                let lent = memory.store.shared.map(|(rows, _)| rows).filter(|_| is_new);
                let rows = Memories::initial_rows(call).filter(|_| is_new).or(lent);
                let content = rows.and_then(|rows| self.log.store(self.host, &rows));
                if let Some(content) = content {
                    // What new SVM happens to hold is part of what a kernel gets, so replay needs it.
                    let attachment =
                        if id.is_null() { Attachment::Received } else { Attachment::Sent };
                    self.log.attach(mark, &attachment(content));
                }
                if lent.is_some() {
                    state.shared.add(&memory.store, content);
                    self.transfers.has_shared_memory.store(true, Release);
                }
                if !id.is_null() {
                    let parent = memory.image.map_or(call.subject(), |image| image.parent);
                    state.objects.insert(id, &[parent], Known::Memory);
                }
            }
            _ => {}
        }
    }

    fn count_reference(&self, call: &Call) {
        let id = call.subject();
        let is_kernel = id.is(Class::Kernel) && self.transfers.has_shared_memory();
        if !(is_kernel
            || matches!(id.class(), Some(Class::Queue | Class::Mem | Class::CommandBuffer)))
        {
            return;
        }
        if id.is(Class::Queue) && call.row().role == Role::Release {
            // On some drivers, the last release waits for the queue.
            self.settle(Sign::Unknown);
        }
        let state = &mut *self.transfers.state.lock();
        if call.row().role == Role::Retain {
            return state.objects.retain(id);
        }
        let mut destroyed = Vec::new();
        state.objects.release(id, &mut destroyed);
        for gone in destroyed {
            state.memories.forget(gone.id);
        }
        state.shared.sweep();
    }

    pub(crate) fn free(&self, addresses: &[u64]) {
        let state = &mut *self.transfers.state.lock();
        for memory in addresses.iter().filter_map(|&address| state.memories.free(address)) {
            state.shared.remove(&memory.store);
        }
    }

    fn after_event_query(&self, call: &Call, reply: &mut Reply) {
        let (event, answer) = (call.subject(), reply.info(call).map(Value::int));
        match (call.query(), answer) {
            (Some(cl::CL_EVENT_COMMAND_EXECUTION_STATUS), Some(status)) if status as i64 > 0 => {}
            (Some(cl::CL_EVENT_COMMAND_EXECUTION_STATUS), Some(0)) => {
                self.settle(Sign::Events(&[event]))
            }
            (Some(cl::CL_EVENT_REFERENCE_COUNT), Some(count)) if self.holds(event) => {
                reply.set(3, Value::Int(count.saturating_sub(1)));
            }
            _ => self.settle(Sign::Unknown),
        }
    }
}
