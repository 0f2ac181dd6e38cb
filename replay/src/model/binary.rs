//! A binary that the capture saw being built counts as its source.
//!
//! A program from such a binary takes the identity of the source's program once it is built, and its
//! kernels have the source's signatures. So a launch matches whichever of the two it was made from.

use std::sync::Arc;

use cltape_api::{Args, Call, Entry, Id, Kind, Reply, Value, cl};
use cltape_source::Options;
use cltape_state::{Program, Unit, listed_devices};
use rustc_hash::{FxHashMap, FxHashSet};

use super::Model;
use crate::key::Key;

/// The build from source that gave some binaries.
pub(super) struct Origin {
    /// The identities of the program after that build, and of its context.
    program: Key,
    context: Option<Key>,
    switches: Vec<String>,
    units: Vec<Arc<Unit>>,
}

/// The binaries of one capture, by the hash of their list.
#[derive(Default)]
pub(super) struct Binaries {
    origins: FxHashMap<Key, Arc<Origin>>,
    /// Those that were loaded before their origin was known.
    unknown: FxHashSet<Key>,
    pub(super) were_loaded: bool,
}

impl Binaries {
    /// Whether a process that loaded a binary was read before the one that built it.
    pub(super) fn were_learned_late(&self) -> bool {
        self.unknown.iter().any(|key| self.origins.contains_key(key))
    }
}

pub(super) fn switches(options: &[u8]) -> Vec<String> {
    Options::parse(options).switches().to_vec()
}

/// The switches that all of a program's code was made with: those of its build or link, and those
/// that every unit was compiled with.
fn applied_switches(program: &Program) -> Option<Vec<String>> {
    let of_units = program.units.iter().map(|unit| switches(&unit.options));
    let common = of_units.reduce(|mut common, own| {
        common.retain(|switch| own.contains(switch));
        common
    });
    Some([switches(program.options.as_ref()?.bytes()), common?].concat())
}

impl Model {
    fn binaries_key(&self, binaries: &Value) -> Key {
        let compared = binaries.blobs().iter().map(|it| Some(self.compared(it.as_deref()?.into())));
        Key::of(Vec::from_iter(compared))
    }

    /// The application has been given the binaries of a program.
    pub(super) fn note_binaries(&self, id: Id, binaries: &Value) -> Option<()> {
        let (keys, program) = (self.programs.get(&id)?, self.tracker.program(id)?);
        // Some drivers give an empty binary for every program.
        let are_whole =
            binaries.blobs().iter().all(|it| it.as_ref().is_some_and(|it| !it.is_empty()));
        let origin = match &keys.origin {
            _ if !keys.is_executable || !are_whole => return None,
            Some(origin) => origin.clone(),
            None if program.is_known => Arc::new(Origin {
                program: self.identity(id)?,
                context: self.identity(self.tracker.get(id)?.context),
                switches: applied_switches(program)?,
                units: program.units.clone(),
            }),
            None => return None,
        };
        let key = self.binaries_key(binaries);
        self.known.binaries.lock().origins.entry(key).or_insert(origin);
        Some(())
    }

    /// The origin of the binaries that a call loads.
    pub(super) fn origin_of(&self, call: &Call) -> Option<Arc<Origin>> {
        let Args::clCreateProgramWithBinary { binaries, .. } = call.args() else { return None };
        let (key, mut known) = (self.binaries_key(binaries), self.known.binaries.lock());
        let origin = known.origins.get(&key).cloned();
        known.were_loaded = true;
        known.unknown.extend(origin.is_none().then_some(key));
        origin
    }

    /// The origin of the program that a call builds, unless the call adds an option. A driver may
    /// apply that when it finishes the binary.
    fn origin_of_build(&self, call: &Call) -> Option<Arc<Origin>> {
        let origin = self.programs.get(&call.subject())?.origin.clone()?;
        let own = switches(call.find(|kind| kind == Kind::Options).bytes());
        let is_same = own.iter().all(|switch| origin.switches.contains(switch));
        (is_same && call.entry == Entry::clBuildProgram).then_some(origin)
    }

    /// Makes a program that has just been built stand for its source, if it has a known one.
    pub(super) fn adopt_origin(&mut self, call: &Call) {
        let (id, origin) = (call.subject(), self.origin_of_build(call));
        let Some(keys) = self.programs.get_mut(&id) else { return };
        keys.origin = origin.filter(|_| keys.is_executable);
        if let Some(origin) = keys.origin.clone() {
            self.set_identity(id, origin.program);
            self.tracker.set_units(id, origin.units.clone());
        }
    }

    /// Whether the object is a program that stands for its source, or a kernel of one.
    pub(crate) fn stands_for_source(&self, id: Id) -> bool {
        let has_origin = |id| self.programs.get(&id).is_some_and(|it| it.origin.is_some());
        has_origin(id) || self.tracker.get(id).is_some_and(|object| has_origin(object.parent))
    }

    /// The reply to loading or building a binary where the recording only built it. A driver must
    /// accept its own binaries, for the devices that they were made for.
    pub(crate) fn reply_for_known_binary(&self, call: &Call) -> Option<Reply> {
        let (subject, devices) = (call.subject(), listed_devices(call));
        if call.entry == Entry::clCreateProgramWithBinary {
            let origin = self.origin_of(call)?;
            let own = self.structural(&Call::ask(
                Entry::clGetContextInfo,
                subject,
                cl::CL_CONTEXT_DEVICES,
                0,
            ));
            let are_own = own.map_or(devices.len() == 1, |own| own.ids() == devices);
            let mut reply = Reply { result: Value::Present, ..Reply::default() };
            let statuses = call.position(|kind| matches!(kind, Kind::OutStatuses(_)))?;
            if !call.values[statuses].is_null() {
                reply.set(statuses, Value::Ints(devices.iter().map(|_| 0).collect()));
            }
            return (are_own && origin.context == self.identity(subject)).then_some(reply);
        }
        self.origin_of_build(call)?;
        let is_unused = self.tracker.objects().counts(subject)?.1 == 0;
        let are_own = devices.is_empty() || *devices == self.tracker.program(subject)?.devices[..];
        (is_unused && are_own).then(Reply::default)
    }
}
