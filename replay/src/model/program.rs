//! Programs and their builds.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::sync::Arc;

use cltape_api::{Call, Entry, Id, Ids, Kind, Reply, Value, cl};
use cltape_format::redacted;
use cltape_source::Include;
use cltape_state::listed_devices;

use super::Model;
use super::binary::{Origin, switches};
use super::history::Author;
use crate::key::{Key, Keyer};

#[derive(Default)]
pub(super) struct ProgramKeys {
    /// Its identity before any build.
    pub(super) base: Key,
    /// The last build for each list of devices.
    builds: BTreeMap<Ids, Key>,
    /// The sizes of its binaries as the application was last told them.
    pub(super) binary_sizes: Key,
    binary_room: Option<Vec<u64>>,
    /// Its last build or link succeeded, gave an executable, and is the only one that stands.
    pub(super) is_executable: bool,
    /// For a program from binaries, the build that gave them.
    pub(super) origin: Option<Arc<Origin>>,
}

pub(super) fn joined(pieces: &Value) -> Vec<u8> {
    pieces.blobs().iter().flatten().flat_map(|piece| piece.iter().copied()).collect()
}

impl Model {
    /// Gives the program's identity.
    pub(super) fn add_program(&mut self, id: Id, call: &Call, key: Key, status: i32) -> Key {
        let (base, origin) = (Key::of((key, status)), self.origin_of(call));
        let is_executable = call.entry == Entry::clLinkProgram
            && status == cl::CL_SUCCESS
            && !switches(call.find(|kind| kind == Kind::Options).bytes())
                .contains(&"-create-library".into());
        let keys = ProgramKeys { base, origin, is_executable, ..ProgramKeys::default() };
        self.programs.insert(id, keys);
        self.add_globals(id);
        base
    }

    /// A program's variables start with the values that its source gives them.
    fn add_globals(&mut self, id: Id) {
        if let Some(program) = self.tracker.program(id) {
            self.allocations.add(&program.globals, Key::default());
            self.allocations.of_mut(&program.globals).write(
                0..1,
                Default::default(),
                Author::Nobody,
            );
        }
    }

    pub(super) fn specialize(&mut self, id: Id, key: Key) {
        if let Some(program) = self.programs.get_mut(&id) {
            (program.base, program.origin) = (Key::of((program.base, key)), None);
        }
    }

    pub(super) fn name_build(&mut self, call: &Call, key: Key, status: i32) {
        let (id, devices) = (call.subject(), listed_devices(call));
        let before = self.identity(id);
        let Some(program) = self.programs.get_mut(&id) else { return };
        if status != cl::CL_SUCCESS {
            (program.is_executable, program.origin) = (false, None);
            // Whether the build before it still stands is up to the driver.
            return self.set_identity(id, Key::of((before, key, status)));
        }
        if devices.is_empty() {
            program.builds.clear();
        }
        program.builds.insert(devices.into(), key);
        let identity = Key::of(&program.builds);
        program.is_executable = call.entry == Entry::clBuildProgram && program.builds.len() == 1;
        self.set_identity(id, identity);
        self.adopt_origin(call);
        self.add_globals(id);
    }

    /// A source or binary as the capture would hold it.
    pub(super) fn compared<'a>(&self, bytes: Cow<'a, [u8]>) -> Cow<'a, [u8]> {
        if self.hides_sources { redacted::text(&bytes).into_owned().into() } else { bytes }
    }

    /// What identifies the source that a build reads.
    pub(crate) fn source_identity(&self, build: &Call) -> Key {
        self.programs.get(&build.subject()).map_or(Key::default(), |program| program.base)
    }

    pub(super) fn key_build(&self, call: &Call, includes: &[Include], keyer: &mut Keyer) {
        let has_kernels =
            self.tracker.objects().counts(call.subject()).is_some_and(|(_, holds)| holds > 0);
        keyer.text("whether the program has kernels", has_kernels, || has_kernels.to_string());
        self.key_files(call, includes, keyer);
    }

    pub(super) fn note_answer(&mut self, call: &Call, reply: &Reply) {
        if call.query() == Some(cl::CL_PROGRAM_BINARIES) {
            reply.info(call).and_then(|binaries| self.note_binaries(call.subject(), binaries));
        }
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
