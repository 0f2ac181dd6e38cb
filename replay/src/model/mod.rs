//! What calls mean. The same model follows a recorded process and a live one, so that equal
//! questions get equal keys.

mod argument;
mod call_key;
mod command;
mod create;
mod event;
mod history;
mod kernel;
mod order;
mod program;
mod run;
mod signature;
mod structure;

use std::sync::Arc;

use cltape_api::{Args, Call, Callback, Class, Id, Ids, Ints, Reply, Role, cl};
use cltape_format::Blob;
use cltape_source::Include;
use cltape_state::{Destroyed, Memories, Memory, Objects, Schedule};
use rustc_hash::FxHashMap;

pub(crate) use argument::Given;
pub(crate) use command::{Command, Held, Mapped};
pub(crate) use event::Event;
pub(crate) use history::Past;
pub(crate) use order::{Clock, Stamp};
pub(crate) use program::Analyses;
pub(crate) use run::{Content, Inputs, Ran};

use crate::Rules;
use crate::key::Key;

pub(crate) struct Model {
    pub(crate) rules: Arc<Rules>,
    analyses: Arc<Analyses>,
    /// The capture holds only the hashes of sources and binaries.
    hides_sources: bool,
    /// The size of a handle in the process.
    word: u64,
    pub(crate) objects: Objects<Object>,
    pub(crate) memories: Memories,
    pub(crate) order: order::Order,
    schedule: Schedule,
    allocations: history::Allocations,
    contexts: FxHashMap<Id, Context>,
    queues: FxHashMap<Id, Queue>,
    programs: FxHashMap<Id, program::Program>,
    kernels: FxHashMap<Id, kernel::Kernel>,
    command_buffers: FxHashMap<Id, command::CommandBuffer>,
    pub(crate) events: FxHashMap<Id, Event>,
    /// What each mapping of known contents held at first, by allocation and address.
    mapped: FxHashMap<(u64, u64), Blob>,
    commands_run: usize,
    /// What has been destroyed, for the model's user to take.
    pub(crate) gone: Vec<Gone>,
}

pub(crate) struct Object {
    /// A hash of the call that made it, and of a program's last build.
    identity: Key,
    context: Id,
    /// What it was made from: a queue's device, a kernel's program, an event's queue.
    parent: Id,
}

pub(crate) struct Gone {
    pub(crate) id: Id,
    pub(crate) destructors: Vec<Callback>,
    pub(crate) memory: Option<Memory>,
}

struct Context {
    /// Empty where the driver chose them.
    devices: Ids,
    properties: Ints,
    callback: Option<Callback>,
}

struct Queue {
    flags: u64,
    /// The key of the command that ran last.
    last: Key,
}

/// What a call depends on, or gives, besides its arguments and its reply.
#[derive(Default)]
pub(crate) struct Facts {
    pub(crate) includes: Vec<Include>,
    pub(crate) kernel_names: Vec<String>,
}

impl Model {
    pub(crate) fn new(
        rules: Arc<Rules>,
        analyses: Arc<Analyses>,
        hides_sources: bool,
        word: u64,
    ) -> Model {
        Model {
            rules,
            analyses,
            hides_sources,
            word,
            objects: Default::default(),
            memories: Default::default(),
            order: Default::default(),
            schedule: Default::default(),
            allocations: Default::default(),
            contexts: Default::default(),
            queues: Default::default(),
            programs: Default::default(),
            kernels: Default::default(),
            command_buffers: Default::default(),
            events: Default::default(),
            mapped: Default::default(),
            commands_run: 0,
            gone: Vec::new(),
        }
    }

    /// Takes in a call that has been answered, unless it is a command or a wait.
    pub(crate) fn take(&mut self, call: &Call, key: Key, reply: &Reply, facts: Facts) {
        let subject = call.subject();
        match call.row().role {
            // A link that fails still gives a program, which holds the log.
            Role::Create => self.create(call, key, reply, &facts),
            Role::Build => self.build(call, key, reply.status, facts.includes),
            _ if reply.status != cl::CL_SUCCESS => {}
            Role::Ask => self.note_answer(call, reply),
            Role::Retain => self.objects.retain(subject),
            Role::Release => self.destroy(|objects, destroyed| objects.release(subject, destroyed)),
            Role::Set => self.set(call, key),
            Role::Stage => self.stage(call, key),
            Role::Free => drop(self.memories.free(call.values[1].int())),
            Role::Command(_) | Role::Wait | Role::Hint => {}
        }
    }

    fn set(&mut self, call: &Call, key: Key) {
        let subject = call.subject();
        if subject.is(Class::Kernel) {
            return self.set_on_kernel(call);
        }
        match call.args() {
            Args::clSetUserEventStatus { execution_status, .. } => {
                self.resolve(subject, execution_status as i32)
            }
            Args::clSetProgramSpecializationConstant { .. } => self.specialize(subject, key),
            Args::clFinalizeCommandBufferKHR { .. } => self.rename(subject, key),
            Args::clSetCommandQueueProperty { properties, enable, .. } => {
                if let Some(Queue { flags, .. }) = self.queues.get_mut(&subject) {
                    *flags = if enable != 0 { *flags | properties } else { *flags & !properties };
                }
                self.rename(subject, key);
            }
            Args::clSetMemObjectDestructorCallback { pfn_notify, .. }
            | Args::clSetContextDestructorCallback { pfn_notify, .. }
            | Args::clSetProgramReleaseCallback { pfn_notify, .. } => {
                self.objects
                    .on_destroy(subject, pfn_notify.callback().cloned().unwrap_or_default());
            }
            _ => {}
        }
    }

    fn rename(&mut self, id: Id, identity: Key) {
        if let Some(object) = self.objects.get_mut(id) {
            object.identity = identity;
        }
    }

    pub(crate) fn let_go(&mut self, id: Id) {
        self.destroy(|objects, destroyed| objects.let_go(id, destroyed));
    }

    fn destroy(
        &mut self,
        drop_reference: impl FnOnce(&mut Objects<Object>, &mut Vec<Destroyed<Object>>),
    ) {
        let mut destroyed = Vec::new();
        drop_reference(&mut self.objects, &mut destroyed);
        for Destroyed { id, destructors, .. } in destroyed {
            let mut memory = None;
            match id.class() {
                Some(Class::Event) => drop(self.events.remove(&id)),
                Some(Class::Mem) => memory = self.memories.forget(id),
                Some(Class::Kernel) => drop(self.kernels.remove(&id)),
                Some(Class::Program) => drop(self.programs.remove(&id)),
                Some(Class::Context) => drop(self.contexts.remove(&id)),
                Some(Class::Queue) => {
                    self.queues.remove(&id);
                    self.order.forget(id);
                }
                Some(Class::CommandBuffer) => {
                    let kernels = self.command_buffers.remove(&id).map(|buffer| buffer.kernels);
                    kernels.into_iter().flatten().for_each(|kernel| self.let_go(kernel));
                }
                _ => {}
            }
            if memory.is_some() || !destructors.is_empty() {
                self.gone.push(Gone { id, destructors, memory });
            }
        }
    }

    fn context_of(&self, id: Id) -> Id {
        self.objects.get(id).map_or(Id::NULL, |object| object.context)
    }

    /// The function that the context of `id` reports errors to.
    pub(crate) fn error_callback(&self, id: Id) -> Option<Callback> {
        self.contexts.get(&self.context_of(id))?.callback.clone()
    }
}
