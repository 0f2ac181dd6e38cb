//! Programs and their builds.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::sync::Arc;

use cltape_api::{Args, Call, Entry, Id, Ids, Kind, Reply, Value, cl};
use cltape_format::redacted;
use cltape_source::{Analysis, Include, Options, analyze, includes};
use cltape_state::Store;
use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use super::Model;
use super::history::Author;
use crate::key::{Detail, Key, Keyer};

pub(super) struct Program {
    /// Its identity before any build.
    pub(super) base: Key,
    pub(super) source: Option<Arc<[u8]>>,
    /// Empty where they are the context's.
    pub(super) devices: Ids,
    /// The last build for each list of devices.
    builds: BTreeMap<Ids, Key>,
    pub(super) options: Option<Value>,
    /// What it was built from. `None` unless that is source throughout.
    pub(super) units: Option<Vec<Arc<Unit>>>,
    /// Stands for its program-scope variables.
    pub(super) globals: Arc<Store>,
    /// The sizes of its binaries as the application was last told them.
    pub(super) binary_sizes: Key,
    binary_room: Option<Vec<u64>>,
}

/// One source, as it was compiled.
pub(super) struct Unit {
    key: Key,
    source: Arc<[u8]>,
    options: Options,
    includes: Vec<Include>,
}

/// Each source is analysed once, so the recording and the run cannot disagree about it.
#[derive(Default)]
pub(crate) struct Analyses(Mutex<FxHashMap<Key, Option<Arc<Analysis>>>>);

impl Analyses {
    pub(super) fn of(&self, unit: &Unit) -> Option<Arc<Analysis>> {
        let analyse = || analyze(&unit.source, &unit.options, &unit.includes).ok().map(Arc::new);
        self.0.lock().entry(unit.key).or_insert_with(analyse).clone()
    }
}

pub(super) fn joined(pieces: &Value) -> Vec<u8> {
    pieces.blobs().iter().flatten().flat_map(|piece| piece.iter().copied()).collect()
}

fn options_of(call: &Call) -> &Value {
    call.find(|kind| kind == Kind::Options)
}

fn devices_of(call: &Call) -> Ids {
    call.find(|kind| matches!(kind, Kind::Handles(cltape_api::Class::Device, _))).ids().into()
}

impl Model {
    pub(super) fn add_program(&mut self, id: Id, call: &Call, identity: Key) {
        let has_source = call.entry == Entry::clCreateProgramWithSource;
        let source =
            has_source.then(|| joined(call.find(|kind| matches!(kind, Kind::Sources(..)))).into());
        let units = match call.args() {
            Args::clLinkProgram { input_programs, .. } => {
                let inputs =
                    input_programs.iter().map(|input| self.programs.get(input)?.units.clone());
                inputs.collect::<Option<Vec<_>>>().map(|units| units.concat())
            }
            _ => None,
        };
        let program = Program {
            base: identity,
            source,
            devices: devices_of(call),
            builds: BTreeMap::new(),
            options: None,
            units,
            globals: self.new_globals(),
            binary_sizes: Key::default(),
            binary_room: None,
        };
        self.add(id, identity, call.subject());
        self.programs.insert(id, program);
    }

    fn new_globals(&mut self) -> Arc<Store> {
        let store = self.memories.new_store(1, None);
        self.allocations.add(&store, Key::default());
        self.allocations.of_mut(&store).write(0..1, Default::default(), Author::Nobody);
        store
    }

    pub(super) fn specialize(&mut self, id: Id, key: Key) {
        if let Some(program) = self.programs.get_mut(&id) {
            program.base = Key::of((program.base, key));
        }
    }

    pub(super) fn build(&mut self, call: &Call, key: Key, status: i32, includes: Vec<Include>) {
        let (id, devices, globals) = (call.subject(), devices_of(call), self.new_globals());
        let (Some(program), Some(object)) = (self.programs.get_mut(&id), self.objects.get_mut(id))
        else {
            return;
        };
        let options = options_of(call);
        if status != cl::CL_SUCCESS {
            // Whether the build before it still stands is up to the driver.
            object.identity = Key::of((object.identity, key, status));
            (program.units, program.options) = (None, Some(options.clone()));
            return;
        }
        if devices.is_empty() {
            program.builds.clear();
        }
        program.builds.insert(devices, key);
        object.identity = Key::of(&program.builds);
        let is_readable = program.builds.len() == 1 && !self.hides_sources;
        program.units = program.source.clone().filter(|_| is_readable).map(|source| {
            vec![Arc::new(Unit { key, source, options: Options::parse(options.bytes()), includes })]
        });
        (program.options, program.globals) = (Some(options.clone()), globals);
    }

    /// A source or binary as the capture would hold it.
    pub(super) fn compared<'a>(&self, bytes: Cow<'a, [u8]>) -> Cow<'a, [u8]> {
        if self.hides_sources { redacted::text(&bytes).into_owned().into() } else { bytes }
    }

    /// What identifies the source that a build reads.
    pub(crate) fn source_identity(&self, build: &Call) -> Key {
        self.programs.get(&build.subject()).map_or(Key::default(), |program| program.base)
    }

    /// The files that a build includes on this machine. `fallback` supplies those that are missing.
    pub(crate) fn find_includes(
        &self,
        build: &Call,
        mut fallback: impl FnMut(Option<&str>, &str) -> Option<Vec<u8>>,
    ) -> Vec<Include> {
        let source = |id| self.programs.get(id)?.source.as_deref();
        let mut headers = Vec::new();
        if let Args::clCompileProgram { input_headers, header_include_names, .. } = build.args() {
            for (header, name) in input_headers.iter().zip(header_include_names.blobs()) {
                headers.extend(name.as_deref().map(String::from_utf8_lossy).zip(source(header)));
            }
        }
        let headers: Vec<_> = headers.iter().map(|(name, source)| (&**name, *source)).collect();
        let (program, options) = (build.subject(), Options::parse(options_of(build).bytes()));
        source(&program)
            .map(|source| includes(source, &options, &headers, &mut fallback))
            .unwrap_or_default()
    }

    pub(super) fn key_build(&self, call: &Call, includes: &[Include], keyer: &mut Keyer) {
        let has_kernels = self.objects.counts(call.subject()).is_some_and(|(_, holds)| holds > 0);
        keyer.text("whether the program has kernels", has_kernels, || has_kernels.to_string());
        for Include { name, content, .. } in includes {
            let text = content.as_deref().map(|content| self.compared(self.rules.source(content)));
            keyer.field((name, &text), || {
                let detail = text
                    .as_deref()
                    .map_or(Detail::Text("not found".into()), |text| Detail::Source(text.into()));
                (format!("the included file {name:?}"), detail)
            });
        }
    }

    pub(super) fn note_answer(&mut self, call: &Call, reply: &Reply) {
        if call.query() == Some(cl::CL_PROGRAM_BINARY_SIZES)
            && let Some(program) = self.programs.get_mut(&call.subject())
        {
            let sizes = reply.info(call);
            sizes.inspect(|sizes| program.binary_sizes = Key::of(sizes));
            if !call.find(|kind| matches!(kind, Kind::OutInfo(..))).is_null() {
                program.binary_room = Some(sizes.map_or(Vec::new(), |it| it.ints().to_vec()));
            }
        }
    }

    /// Whether a binary in a reply is larger than the application was told, and has room for.
    pub(crate) fn overflows(&self, call: &Call, reply: &Reply) -> bool {
        if call.query() != Some(cl::CL_PROGRAM_BINARIES) {
            return false;
        }
        let room = self.programs.get(&call.subject()).and_then(|it| it.binary_room.as_ref());
        room.zip(reply.info(call)).is_some_and(|(room, binaries)| {
            let mut pairs = binaries.blobs().iter().zip(room.iter().chain(std::iter::repeat(&0)));
            pairs.any(|(binary, &room)| binary.as_ref().is_some_and(|it| it.len() as u64 > room))
        })
    }
}
