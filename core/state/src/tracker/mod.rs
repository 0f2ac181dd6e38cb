//! The tracker: it watches the calls of one process, and knows what they have made and enqueued.

mod command;
mod event;
mod kernel;
mod object;
mod program;
mod semaphore;
mod staged;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::sync::Arc;

use cltape_api::{Args, Call, Callback, Class, Id, Kind, Reply, Returns, Role, Value, cl};
use cltape_source::Include;
use rustc_hash::FxHashMap;

pub use command::{Command, MapAction, Operand, Operands, SharedUse, Via};
pub use event::Event;
pub use kernel::{Argument, ExecInfo, Kernel, SetArgument, Slot};
pub use object::{Context, Label, Object, State, queue_flags};
pub use program::{Analyses, BuildInputs, Program, Signature, Source, Unit, listed_devices};
pub use staged::CommandBuffer;

use crate::{Destroyed, Lanes, Memories, Objects, Order, Runnable, Schedule};

/// A passive model of OpenCL. It decides nothing, and believes every reply.
///
/// A user that needs only part of the model leaves the other calls out. Without `clSetKernelArg`,
/// for example, a launch has no operands, and everything else still holds.
pub struct Tracker {
    settings: Settings,
    /// The number of the latest call.
    number: usize,
    objects: Objects<Object>,
    pub memories: Memories,
    pub order: Order,
    schedule: Schedule,
    /// The buffers that kernels may reach by address, with their addresses.
    addressed: BTreeMap<Id, u64>,
    /// The objects that each held command keeps alive.
    kept: FxHashMap<usize, Vec<Id>>,
    /// What the latest call has done, for the user to take.
    runnable: Vec<Runnable>,
    destroyed: Vec<Destroyed<Object>>,
    /// The objects that runnable commands kept alive. Users still need them after the call.
    unneeded: Vec<Id>,
}

pub struct Settings {
    /// The size of a handle in the process.
    pub word: u64,
    /// With this, a kernel's source tells which arguments it may write. Without, it may write all.
    pub analyses: Option<Arc<Analyses>>,
}

impl Default for Settings {
    fn default() -> Settings {
        Settings { word: size_of::<usize>() as u64, analyses: None }
    }
}

/// What a call depends on, or gives, besides its arguments and its reply.
#[derive(Default)]
pub struct Facts {
    /// The files that a build reads.
    pub includes: Vec<Include>,
    /// The names of the kernels that `clCreateKernelsInProgram` makes.
    pub kernel_names: Vec<String>,
}

/// Whether a command was enqueued. A blocking one reports how it ended in place of that.
#[inline]
pub fn is_accepted(call: &Call, reply: &Reply) -> bool {
    let ended_badly = reply.status == cl::CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST;
    reply.succeeded(call)
        || (ended_badly && call.is_blocking() && call.row().returns == Returns::Status)
}

/// The objects that a call has made, a command's event included.
pub fn made<'a>(call: &Call, reply: &'a Reply) -> impl Iterator<Item = Id> + use<'a> {
    let creates = call.row().role != Role::Ask;
    let outputs = reply.outputs.iter().map(|(_, value)| value);
    outputs.chain([&reply.result]).flat_map(Value::ids).copied().filter(move |_| creates)
}

impl Default for Tracker {
    fn default() -> Tracker {
        Tracker::new(Settings::default())
    }
}

impl Tracker {
    pub fn new(settings: Settings) -> Tracker {
        let (objects, memories, order, schedule, addressed) = Default::default();
        let (kept, runnable, destroyed, unneeded) = Default::default();
        Tracker {
            settings,
            // The first call has the number 0.
            number: usize::MAX,
            objects,
            memories,
            order,
            schedule,
            addressed,
            kept,
            runnable,
            destroyed,
            unneeded,
        }
    }

    /// Takes in a call and its return. Gives the command that it has enqueued, if any, and the
    /// commands that its return shows to be complete. A command with no reply counts as accepted.
    pub fn observe(
        &mut self,
        call: &Call,
        reply: Option<&Reply>,
        facts: Facts,
    ) -> (Option<Command>, Lanes) {
        let command = self.begin(call, reply, facts);
        let awaited = self.awaited(call, command.as_ref());
        (command, reply.map(|reply| self.end(call, reply, &awaited)).unwrap_or_default())
    }

    /// The first half of [`Tracker::observe`], for a user that follows other calls before this one
    /// returns. [`Tracker::awaited`] and [`Tracker::end`] are the rest.
    pub fn begin(&mut self, call: &Call, reply: Option<&Reply>, facts: Facts) -> Option<Command> {
        if call.row().role.command().is_some() && reply.is_none_or(|it| is_accepted(call, it)) {
            let mut command = Command::new(call.entry);
            self.enqueue(call, reply, &mut command);
            return Some(command);
        }
        self.next_call();
        if let Some(reply) = reply {
            self.change(call, reply, facts);
        }
        None
    }

    #[inline]
    fn next_call(&mut self) {
        self.number = self.number.wrapping_add(1);
        self.runnable.clear();
        self.destroyed.clear();
        self.memories.freed.clear();
        self.let_go_of_unneeded();
    }

    fn change(&mut self, call: &Call, reply: &Reply, facts: Facts) {
        let subject = call.subject();
        match call.row().role {
            // A link that fails still gives a program, which holds the log.
            Role::Create => self.create(call, reply, &facts.kernel_names),
            Role::Build => self.build(call, reply.status, facts.includes),
            // So may a command that fails give its event.
            Role::Command(_) if !reply.event(call).is_null() => {
                self.add(reply.event(call), subject, State::Plain);
            }
            _ if reply.status != cl::CL_SUCCESS => {}
            Role::Ask => self.note_device_address(call, reply),
            Role::Retain => self.objects.retain(subject),
            Role::Release => self.destroy(|objects, gone| objects.release(subject, gone)),
            Role::Set if subject.is(Class::Kernel) => self.set_on_kernel(call),
            Role::Set => self.set(call),
            Role::Stage => self.stage(call, reply),
            Role::Free => _ = self.memories.free(call.find(|kind| kind == Kind::SvmPtr).int()),
            Role::Command(_) | Role::Wait | Role::Hint => {}
        }
    }

    fn set(&mut self, call: &Call) {
        let subject = call.subject();
        match (call.args(), self.objects.get_mut(subject)) {
            (Args::clSetUserEventStatus { execution_status, .. }, _) => {
                self.set_user_event(subject, execution_status as i32);
            }
            (
                Args::clSetMemObjectDestructorCallback { pfn_notify, .. }
                | Args::clSetContextDestructorCallback { pfn_notify, .. }
                | Args::clSetProgramReleaseCallback { pfn_notify, .. },
                _,
            ) => {
                self.objects.on_destroy(subject, pfn_notify.callback().cloned().unwrap_or_default())
            }
            (Args::clUpdateMutableCommandsKHR { .. }, _) => self.change_launches(call),
            (Args::clSetEventCallback { .. }, _) | (_, None) => {}
            (args, Some(object)) => {
                object.changed_by = self.number;
                if let (
                    Args::clSetCommandQueueProperty { properties, enable, .. },
                    State::Queue(flags),
                ) = (args, &mut object.state)
                {
                    *flags = if enable != 0 { *flags | properties } else { *flags & !properties };
                }
            }
        }
    }

    /// The number of the latest call. Calls count from 0, in the order in which they were observed.
    pub fn number(&self) -> usize {
        self.number
    }

    pub fn word(&self) -> u64 {
        self.settings.word
    }

    pub fn objects(&self) -> &Objects<Object> {
        &self.objects
    }

    pub fn schedule(&self) -> &Schedule {
        &self.schedule
    }

    /// The held commands that the latest call has let run, oldest first.
    pub fn take_runnable(&mut self) -> Vec<Runnable> {
        std::mem::take(&mut self.runnable)
    }

    /// The objects that the latest call has destroyed, children before their parents.
    #[inline]
    pub fn take_destroyed(&mut self) -> Vec<Destroyed<Object>> {
        self.let_go_of_unneeded();
        std::mem::take(&mut self.destroyed)
    }

    #[inline]
    fn let_go_of_unneeded(&mut self) {
        while let Some(id) = self.unneeded.pop() {
            self.let_go(id);
        }
    }

    /// Keeps an object alive until [`Tracker::let_go`], as a callback does with its event.
    pub fn hold(&mut self, id: Id) {
        self.objects.hold(id);
    }

    pub fn let_go(&mut self, id: Id) {
        self.destroy(|objects, gone| objects.let_go(id, gone));
    }

    fn destroy(
        &mut self,
        drop_reference: impl FnOnce(&mut Objects<Object>, &mut Vec<Destroyed<Object>>),
    ) {
        let mut at = self.destroyed.len();
        drop_reference(&mut self.objects, &mut self.destroyed);
        while let Some(Destroyed { id, state: object, .. }) = self.destroyed.get(at) {
            match &object.state {
                State::Queue(_) => self.order.release(*id),
                State::CommandBuffer(buffer) => {
                    let (kept, commands) = (buffer.kept.clone(), buffer.mutable_commands.clone());
                    kept.into_iter().for_each(|id| self.objects.let_go(id, &mut self.destroyed));
                    commands
                        .into_iter()
                        .for_each(|id| self.objects.release(id, &mut self.destroyed));
                }
                State::Semaphore(_) => self.schedule.set_signal(*id, None),
                _ if id.is(Class::Mem) => {
                    self.addressed.remove(id);
                    self.memories.forget(*id);
                }
                _ => {}
            }
            at += 1;
        }
    }

    /// The function that the context of `id` reports errors to.
    pub fn error_callback(&self, id: Id) -> Option<Callback> {
        self.context(self.context_of(id))?.callback.clone()
    }
}
