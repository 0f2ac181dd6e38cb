//! What the recorder does before and after each kind of call, and what it tells the tracker.

use std::sync::Arc;
use std::sync::atomic::Ordering::Release;

use cltape_api::{Args, Aside, Call, Class, Driver, Entry, Reply, Returns, Role, Value, cl};
use cltape_format::Attachment;
use cltape_format::raw::Mark;
use cltape_state::{Command, Facts, Memories, Stamp, Tracker, made};
use parking_lot::MutexGuard;

use crate::Inner;
use crate::completion::Shown;
use crate::enqueue::Plan;

/// What was found out before the driver saw a call.
#[derive(Default)]
pub(crate) struct Before {
    plan: Option<Plan>,
    /// The last command of the queue that `clFinish` waits for.
    last: Stamp,
}

impl Inner {
    /// `changed` is the call that the driver will get, where that is not `call`.
    pub(crate) fn before(
        self: &Arc<Self>,
        call: &Call,
        mark: Mark,
        changed: &mut Option<Call>,
    ) -> Before {
        let mut before = Before::default();
        match call.row().role {
            Role::Command(_) => before.plan = self.plan(call, mark, changed),
            Role::Wait => before.last = self.tracker.lock().order.last(call.subject()),
            Role::Build => self.attach_includes(call, mark),
            // Once the driver has freed the memory, another thread may be given its address.
            Role::Free => self.free(call, &Reply::default()),
            Role::Set => {
                if let Args::clSetUserEventStatus { event, execution_status } = call.args()
                    && execution_status as i32 <= cl::CL_COMPLETE
                {
                    self.let_run(event, execution_status as i32);
                }
            }
            _ => {}
        }
        before
    }

    pub(crate) fn after(
        self: &Arc<Self>,
        call: &Call,
        mark: Mark,
        before: Before,
        reply: &mut Reply,
    ) {
        let subject = call.subject();
        match call.row().role {
            Role::Command(_) => {
                before.plan.into_iter().for_each(|it| self.enqueued(call, mark, it, reply))
            }
            Role::Wait => {
                self.save_completed(Shown::by_wait(call, reply, before.last));
                // The tracker forgets the commands that it knows to be complete.
                self.tracker.lock().order.complete(&before.last.into());
            }
            Role::Free => self.save_completed(Shown::Nothing),
            Role::Ask if subject.is(Class::Event) => self.after_event_query(call, reply),
            Role::Ask if subject.is(Class::Mem) => self.observe(call, reply),
            Role::Create => self.after_create(call, mark, reply),
            // On some drivers, the last release of a queue waits for its commands.
            Role::Release if subject.is(Class::Queue) => {
                self.save_completed(Shown::Nothing);
                self.observe(call, reply);
            }
            // Only the host's shared memory makes the arguments of a launch matter.
            Role::Set if subject.is(Class::Kernel) && !self.has.shared_memory() => {}
            Role::Retain | Role::Release if subject.is(Class::Event) && !self.has.events() => {}
            Role::Retain | Role::Release | Role::Set | Role::Stage => self.observe(call, reply),
            Role::Ask | Role::Build | Role::Hint => {}
        }
    }

    fn observe(&self, call: &Call, reply: &Reply) {
        self.observe_in(&mut self.tracker.lock(), call, reply);
    }

    pub(crate) fn observe_in(
        &self,
        tracker: &mut MutexGuard<'_, Tracker>,
        call: &Call,
        reply: &Reply,
    ) -> Option<Command> {
        let (command, _) = tracker.observe(call, Some(reply), Facts::default());
        self.has.user_events.store(!tracker.schedule().is_empty(), Release);
        self.has.events.store(tracker.objects().count_referenced(Class::Event) > 0, Release);
        command
    }

    /// Takes in a call that frees SVM.
    pub(crate) fn free(&self, call: &Call, reply: &Reply) {
        // No other thread may be reading the memory meanwhile.
        let mut transfers = self.transfers.lock();
        let mut tracker = self.tracker.lock();
        self.observe_in(&mut tracker, call, reply);
        tracker.memories.take_freed().iter().for_each(|store| transfers.shared.remove(store));
    }

    fn after_create(&self, call: &Call, mark: Mark, reply: &Reply) {
        let mut tracker = self.tracker.lock();
        self.observe_in(&mut tracker, call, reply);
        self.note_link(call, reply);
        let makes_memory =
            matches!(call.row().returns, Returns::Object(Class::Mem) | Returns::Pointer);
        if !(makes_memory && reply.succeeded(call)) {
            return;
        }
        let memory = tracker.memories.made(reply).cloned();
        drop(tracker);
        let Some(memory) = memory else {
            let gap = format!("the contents of a memory object from {}", call.entry.name());
            return call.row().outside().map_or_else(|| self.log.gap(gap), drop);
        };
        if memory.is_view {
            return;
        }
        let shared = memory.store.shared.map(|(rows, _)| rows);
        let rows = Memories::initial_rows(call).or(shared);
        let content = rows.and_then(|rows| self.log.store(self.host, &rows));
        if let Some(content) = content {
            // What new SVM happens to hold is part of what a kernel gets, so replay needs it.
            let is_svm = call.row().returns == Returns::Pointer;
            let attachment = if is_svm { Attachment::Received } else { Attachment::Sent };
            self.log.attach(mark, &attachment(content));
        }
        if shared.is_some() {
            self.transfers.lock().shared.add(&memory.store, content);
            self.has.shared_memory.store(true, Release);
        }
    }

    fn after_event_query(&self, call: &Call, reply: &mut Reply) {
        let (event, answer) = (call.subject(), reply.info(call).map(Value::int));
        match (call.query(), answer) {
            (Some(cl::CL_EVENT_COMMAND_EXECUTION_STATUS), Some(status)) if status as i64 > 0 => {}
            (Some(cl::CL_EVENT_COMMAND_EXECUTION_STATUS), Some(0)) => {
                self.save_completed(Shown::Events(&[event]));
            }
            // The application must not see the recorder's own reference.
            (Some(cl::CL_EVENT_REFERENCE_COUNT), Some(count)) if self.has_reference_to(event) => {
                reply.set(3, Value::Int(count.saturating_sub(1)));
            }
            _ => self.save_completed(Shown::Nothing),
        }
    }

    fn attach_includes(&self, build: &Call, mark: Mark) {
        let inputs = self.tracker.lock().build_inputs(build);
        let includes = inputs.map_or(Vec::new(), |inputs| inputs.includes(|_, _| None));
        for include in &includes {
            let from = include.from.map(|from| from as u32);
            let content = include.content.as_deref().map(Into::into);
            self.log
                .attach(mark, &Attachment::Include { name: include.name.clone(), from, content });
        }
        self.note_build(build, includes);
    }

    /// Drivers list the kernels of a program in orders of their own.
    pub(crate) fn attach_kernel_names(&self, call: &Call, mark: Mark, reply: &Reply) {
        if call.entry != Entry::clCreateKernelsInProgram || !reply.succeeded(call) {
            return;
        }
        for kernel in made(call, reply) {
            let driver = Aside(&*self.driver);
            let name = driver.info(Entry::clGetKernelInfo, kernel, cl::CL_KERNEL_FUNCTION_NAME);
            self.log.attach(mark, &Attachment::KernelName(name.unwrap_or_default().text()));
        }
    }
}
