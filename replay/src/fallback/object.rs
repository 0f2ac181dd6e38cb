//! The application's objects, each with the calls that make its twin on the emulated device.

use std::ops::Range;
use std::sync::Arc;

use cltape_api::{Call, Class, Entry, Id, Kind, Reply, Role, Value, call, cl};
use cltape_state::{Memories, Store, Tracker, made};
use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use super::Result;
use super::device::{Device, Owned, Scratch, refusal};
use super::saved::Saved;

pub(crate) struct Object {
    /// Null for SVM.
    pub(super) id: Id,
    /// Where the application has an SVM allocation. Empty for any other object.
    pub(super) addresses: Range<u64>,
    /// It comes before the calls, so that a twin is released before those that it was made from.
    state: Mutex<State>,
    made_by: Saved,
    /// Its position among the objects that its call made.
    position: usize,
}

#[derive(Default)]
struct State {
    twin: Option<Owned>,
    /// What stands in for the application's host pointer.
    lent: Option<Scratch>,
    /// Builds and settings, each with whether it succeeded. They do not hold the object itself,
    /// which is their first argument.
    changes: Vec<(Saved, bool)>,
    /// How many of them the twin has had.
    applied: usize,
}

impl Object {
    fn new(id: Id, made_by: Saved) -> Object {
        Object { id, addresses: 0..0, state: Mutex::default(), made_by, position: 0 }
    }

    /// The twin, which is made or brought up to date now if need be.
    pub(super) fn twin(&self, device: &Arc<Device>) -> Result<Value> {
        let state = &mut *self.state.lock();
        let twin = match &state.twin {
            Some(twin) => twin.value.clone(),
            None => self.make(device, state)?,
        };
        while let Some((change, succeeded)) = state.changes.get(state.applied) {
            let mut call = change.translate(device)?;
            call.values[0] = twin.clone();
            let status = device.driver.call(&call).status;
            if status != cl::CL_SUCCESS && *succeeded {
                return Err(refusal(&call, status) + &build_log(device, &call));
            }
            state.applied += 1;
        }
        Ok(twin)
    }

    fn make(&self, device: &Arc<Device>, state: &mut State) -> Result<Value> {
        let (mut call, mut lent) = (self.made_by.translate(device)?, None);
        // The journal gives memory its contents, so the application's own are not needed.
        if let Some(rows) = Memories::initial_rows(&call)
            && let Some(at) = call.position(|kind| kind == Kind::HostPtr)
            && !self.made_by.names_svm()
        {
            let scratch = device.scratch(rows.span().end - rows.start())?;
            call.values[at] = Value::pointer(scratch.pointer);
            lent = Some(scratch);
        }
        let reply = device.driver.call(&call);
        let twin = owned(device, &call, &reply).into_iter().nth(self.position);
        let twin = twin.ok_or_else(|| match call.entry {
            Entry::clCreateProgramWithBinary => {
                "the program comes from a binary, which only the device can run".into()
            }
            _ => refusal(&call, reply.status),
        })?;
        state.lent = lent;
        Ok(state.twin.insert(twin).value.clone())
    }

    /// The twin of the context of an object that owns an allocation.
    pub(super) fn context(&self, device: &Arc<Device>) -> Result<Value> {
        self.made_by.subject().ok_or("its context had been released")?.twin(device)
    }
}

/// The objects, or the SVM allocation, that a call has made on the emulated device.
pub(super) fn owned(device: &Arc<Device>, call: &Call, reply: &Reply) -> Vec<Owned> {
    let is_svm = call.row().role == Role::Create && reply.result.int() != 0;
    let all = made(call, reply).map(Value::Id).chain(is_svm.then(|| reply.result.clone()));
    all.map(|value| device.own(value, call)).collect()
}

/// The log of a build that has failed, on lines of its own. Empty for any other call.
fn build_log(device: &Device, build: &Call) -> String {
    const MOST: u64 = 1 << 20;
    let program = build.subject();
    let first = device.first_device(Entry::clGetProgramInfo, program, cl::CL_PROGRAM_DEVICES);
    let call = call!(
        clGetProgramBuildInfo,
        program,
        first,
        cl::CL_PROGRAM_BUILD_LOG,
        MOST,
        Value::Present
    );
    let log = device.driver.call(&call).info(&call).map(Value::text).unwrap_or_default();
    log.lines().map(|line| format!("\n  {line}")).collect()
}

/// The objects that are alive. The journal keeps those that it still needs.
#[derive(Default)]
pub(crate) struct Objects {
    by_id: FxHashMap<Id, Arc<Object>>,
    /// The memory object or SVM allocation that each allocation was made for, by its number.
    owners: FxHashMap<u64, Arc<Object>>,
}

impl Objects {
    pub(super) fn get(&self, id: Id) -> Option<Arc<Object>> {
        self.by_id.get(&id).cloned()
    }

    pub(super) fn owner(&self, store: &Store) -> Option<Arc<Object>> {
        self.owners.get(&store.number).cloned()
    }

    pub(super) fn svm(&self, address: u64, tracker: &Tracker) -> Option<Arc<Object>> {
        self.owner(&tracker.memories.at(address)?.0.store)
    }

    /// Takes in a creation that the tracker has just seen.
    pub(super) fn add(&mut self, call: &Call, reply: &Reply, tracker: &Tracker) {
        let store = tracker.memories.made(reply).filter(|it| !it.is_view).map(|it| &it.store);
        if let (Some(store), Value::Address(start)) = (store, &reply.result) {
            let addresses = start.address()..start.address() + store.size;
            let svm = Object::new(Id::NULL, Saved::of(call, self, tracker));
            self.owners.insert(store.number, Arc::new(Object { addresses, ..svm }));
        }
        for (position, id) in made(call, reply).enumerate() {
            let object = match tracker.kernel_name(id).zip(tracker.get(id)) {
                // However it was made, a kernel gets its arguments with each launch.
                Some((name, kernel)) => Object::new(
                    id,
                    Saved::of(&call!(clCreateKernel, kernel.parent, name), self, tracker),
                ),
                None => Object { position, ..Object::new(id, Saved::of(call, self, tracker)) },
            };
            let object = Arc::new(object);
            self.owners.extend(store.map(|store| (store.number, object.clone())));
            self.by_id.insert(id, object);
        }
    }

    /// Gives the event of a command a twin: the one given, or else that of a marker.
    pub(super) fn add_event(&mut self, id: Id, twin: Option<Owned>, tracker: &Tracker) {
        let event =
            tracker.get(id).filter(|_| id.is(Class::Event) && !self.by_id.contains_key(&id));
        let Some(event) = event else { return };
        let marker = call!(clEnqueueMarker, event.parent, Value::Present);
        let object = Object::new(id, Saved::of(&marker, self, tracker));
        object.state.lock().twin = twin;
        self.by_id.insert(id, Arc::new(object));
    }

    /// A program is about to be built again, but the journal may need it as it is.
    pub(super) fn detach(&mut self, id: Id) {
        if let Some(old) = self.by_id.get_mut(&id).filter(|old| Arc::strong_count(old) > 1) {
            let new = Object::new(id, old.made_by.clone());
            new.state.lock().changes.clone_from(&old.state.lock().changes);
            *old = Arc::new(new);
        }
    }

    /// The emulated device cannot run the device's binaries. Where the capture saw one being built,
    /// the twin of a program that has been built from it is built from the same source.
    pub(super) fn replace_binary(&mut self, id: Id, tracker: &Tracker) {
        let program = tracker.program(id).filter(|it| it.source.is_none() && !it.has_failed);
        let Some([unit]) = program.map(|program| &program.units[..]) else { return };
        let source = Value::Blobs(vec![Some((*unit.source.text).into())]);
        let create = call!(clCreateProgramWithSource, tracker.context_of(id), 1, source);
        self.by_id.insert(id, Arc::new(Object::new(id, Saved::of(&create, self, tracker))));
        let build = call!(clBuildProgram, id, 0, Value::Null, Value::from_bytes(&unit.options));
        self.change(&build, cl::CL_SUCCESS, false, tracker);
    }

    /// Takes in a call that changes its subject. `is_applied` says that the twin has had it.
    pub(super) fn change(&mut self, call: &Call, status: i32, is_applied: bool, tracker: &Tracker) {
        let Some(object) = self.get(call.subject()) else { return };
        let change = Saved::of(call, self, tracker).without(&object);
        let mut state = object.state.lock();
        state.changes.push((change, status == cl::CL_SUCCESS));
        state.applied += usize::from(is_applied);
    }

    pub(super) fn remove(&mut self, id: Id) {
        self.by_id.remove(&id);
    }

    pub(super) fn free(&mut self, store: u64) {
        self.owners.remove(&store);
    }
}
