//! What calls mean. On top of the tracker, each object has an identity and each byte a history. The
//! same model follows a recorded process and a live one, so that equal questions get equal keys.

mod argument;
mod binary;
mod call_key;
mod code;
mod command;
mod event;
mod history;
mod kernel;
mod program;
mod reach;
mod run;
mod shared;
mod structure;

use std::sync::Arc;

use cltape_api::{Args, Call, Class, Id, Reply, Role, cl};
use cltape_format::Blob;
use cltape_state::{Destroyed, Facts, IdMap, Object, Settings, Store, Tracker, made};
use rustc_hash::FxHashMap;

pub(crate) use code::KnownPrograms;
pub(crate) use command::{Enqueued, Held};
pub(crate) use history::History;
pub(crate) use reach::Reach;
pub(crate) use run::{Content, Execution, Inputs};
pub(crate) use shared::{HostChange, hash_ranges};

use self::history::Author;
use crate::Rules;
use crate::key::Key;

pub(crate) struct Model {
    pub(crate) rules: Arc<Rules>,
    /// The capture holds only the hashes of sources and binaries.
    hides_sources: bool,
    known: Arc<KnownPrograms>,
    /// The label of each object is its identity: a hash of the call that made it, and of the calls
    /// that have changed it since.
    pub(crate) tracker: Tracker,
    allocations: history::Allocations,
    programs: FxHashMap<Id, program::ProgramKeys>,
    /// The command that ran last in each queue, and the command of each event that has run.
    runs: IdMap<event::Run>,
    /// What each command buffer involves that no key can cover.
    unsupported: FxHashMap<Id, &'static str>,
    /// What each mapping of known contents held at first, by allocation and address.
    mapped: FxHashMap<(u64, u64), Blob>,
    commands_run: usize,
    pub(crate) reach: Option<Arc<Reach>>,
}

fn identity(object: &Object) -> Key {
    object.label.into()
}

impl Model {
    /// `word` is the size of a handle in the process.
    pub(crate) fn new(
        rules: Arc<Rules>,
        known: Arc<KnownPrograms>,
        hides_sources: bool,
        word: u64,
    ) -> Model {
        let analyses = Some(known.analyses.clone()).filter(|_| !hides_sources);
        let tracker = Tracker::new(Settings { word, analyses });
        let (allocations, programs, runs, unsupported, mapped, commands_run) = Default::default();
        Model {
            rules,
            hides_sources,
            known,
            tracker,
            allocations,
            programs,
            runs,
            unsupported,
            mapped,
            commands_run,
            reach: None,
        }
    }

    /// Takes in a call that has been answered, unless it is a command or a wait.
    pub(crate) fn take(&mut self, call: &Call, key: Key, reply: &Reply, facts: Facts) {
        let (subject, role) = (call.subject(), call.row().role);
        if role == Role::Stage && reply.status == cl::CL_SUCCESS {
            self.stage(call);
        }
        self.tracker.begin(call, Some(reply), facts);
        match (role, call.args()) {
            (Role::Create, _) => self.name_new_objects(call, key, reply),
            (Role::Build, _) => self.name_build(call, key, reply.status),
            _ if reply.status != cl::CL_SUCCESS => {}
            (Role::Ask, _) => self.note_answer(call, reply),
            (_, Args::clSetProgramSpecializationConstant { .. }) => self.specialize(subject, key),
            (_, Args::clSetUserEventStatus { execution_status, .. }) => {
                self.runs.insert(subject, event::Run::of_user(execution_status as i32));
            }
            (Role::Set, _)
                if matches!(subject.class(), Some(Class::Queue | Class::CommandBuffer)) =>
            {
                self.set_identity(subject, key);
            }
            (Role::Stage, _) => {
                self.set_identity(subject, key);
                made(call, reply).for_each(|id| self.set_identity(id, Key::of((key, "mutable"))));
            }
            _ => {}
        }
    }

    fn name_new_objects(&mut self, call: &Call, key: Key, reply: &Reply) {
        let subject = self.identity(call.subject());
        for (index, id) in made(call, reply).enumerate() {
            let identity = match (self.tracker.kernel_name(id), call.args()) {
                (_, Args::clCloneKernel { .. }) => subject.unwrap_or(key),
                (Some(name), _) => self.identity_by_reach(id).unwrap_or(Key::of((subject, name))),
                _ if id.is(Class::Program) => self.add_program(id, call, key, reply.status),
                _ if id == reply.result.id() => key,
                _ => Key::of((key, index)),
            };
            self.set_identity(id, identity);
        }
        self.new_store(reply).inspect(|store| self.allocations.add(store, key));
    }

    #[inline]
    fn set_identity(&mut self, id: Id, identity: Key) {
        self.tracker.set_label(id, identity.into());
    }

    /// `None` for an object that is not alive.
    fn identity(&self, id: Id) -> Option<Key> {
        if id.is_fixed() || id.is_null() {
            Some(Key::small(id.to_int()))
        } else {
            self.tracker.get(id).map(identity)
        }
    }

    /// The allocation that the latest call has made, unless it gave a view of an older one.
    pub(crate) fn new_store(&self, reply: &Reply) -> Option<Arc<Store>> {
        let store = &self.tracker.memories.made(reply)?.store;
        (store.made_by == self.tracker.number()).then(|| store.clone())
    }

    /// Gives a new allocation its first contents.
    pub(crate) fn initialise(&mut self, store: &Store, content: Key) {
        let history = History { key: content, ..History::default() };
        self.allocations.of_mut(store).write(0..store.size, history, Author::Host);
    }

    /// The objects that the latest call has destroyed. This must follow every [`Model::take`].
    #[inline]
    pub(crate) fn take_destroyed(&mut self) -> Vec<Destroyed<Object>> {
        let destroyed = self.tracker.take_destroyed();
        for Destroyed { id, .. } in &destroyed {
            self.programs.remove(id);
            self.runs.remove(*id);
            self.unsupported.remove(id);
        }
        destroyed
    }
}
