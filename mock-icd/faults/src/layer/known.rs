//! The objects that the application holds, and the devices that they belong to.

use std::sync::Arc;

use cltape_api::{Call, Class, Driver, Entry, Id, Kind, Reply, Returns, Role, Value, cl};
use cltape_state::Image;
use rustc_hash::FxHashMap;

use super::Inner;
use super::programs::Program;
use crate::rule::Live;

#[derive(Default)]
pub(super) struct Known {
    objects: FxHashMap<Id, Object>,
    counts: [u64; Class::ALL.len()],
    /// The size of each SVM or USM allocation.
    pointers: FxHashMap<u64, u64>,
    bytes: u64,
    /// The devices of each context there has been, which its objects may outlive.
    contexts: FxHashMap<Id, Vec<Id>>,
    /// Each lost device and its error. A null one stands for all.
    lost: Vec<(Id, i32)>,
}

#[derive(Default)]
pub(super) struct Object {
    references: u32,
    /// Its device if it has just one, or else its context.
    owner: Id,
    bytes: u64,
    pub(super) program: Option<Arc<Program>>,
    pub(super) kernel_name: Option<String>,
    /// The log of a build that a rule has failed.
    pub(super) failed_build: Option<String>,
}

/// The device memory that a call allocates.
fn allocated(call: &Call) -> u64 {
    let is_memory = matches!(call.row().returns, Returns::Object(Class::Mem) | Returns::Pointer);
    match Image::of(call) {
        _ if !is_memory || call.row().role != Role::Create => 0,
        Some(image) if !image.parent.is_null() => 0,
        Some(image) => image.rows(0, [0; 3], image.extent, [0; 2]).map_or(0, |rows| rows.length()),
        None => call.find(|kind| kind == Kind::Size).int(),
    }
}

/// The devices that a call names itself.
fn named_devices(call: &Call) -> &[Id] {
    call.find(|kind| matches!(kind, Kind::Handle(Class::Device) | Kind::Handles(Class::Device, _)))
        .ids()
}

impl Known {
    pub(super) fn get(&self, id: Id) -> Option<&Object> {
        self.objects.get(&id)
    }

    pub(super) fn get_mut(&mut self, id: Id) -> Option<&mut Object> {
        self.objects.get_mut(&id)
    }

    fn owner(&self, id: Id) -> Id {
        self.objects.get(&id).filter(|_| !id.is(Class::Context)).map_or(id, |object| object.owner)
    }

    fn add(&mut self, id: Id, object: Object) {
        let Some(class) = id.class() else { return };
        self.counts[class.index()] += 1;
        self.bytes = self.bytes.wrapping_add(object.bytes);
        self.objects.insert(id, Object { references: 1, ..object });
    }

    /// True if that was the application's last reference.
    fn release(&mut self, id: Id) -> bool {
        let (Some(object), Some(class)) = (self.objects.get_mut(&id), id.class()) else {
            return false;
        };
        object.references -= 1;
        let is_last = object.references == 0;
        if is_last {
            self.counts[class.index()] -= 1;
            self.bytes = self.bytes.wrapping_sub(object.bytes);
            self.objects.remove(&id);
        }
        is_last
    }

    fn free(&mut self, addresses: &[u64]) {
        for address in addresses {
            self.bytes = self.bytes.wrapping_sub(self.pointers.remove(address).unwrap_or(0));
        }
    }

    fn create(&mut self, call: &Call, reply: &Reply, program: Option<Arc<Program>>) {
        let owner = match named_devices(call) {
            &[device] => device,
            _ => self.owner(call.subject()),
        };
        let (bytes, result) = (allocated(call), reply.result.id());
        if result.is(Class::Context) && !named_devices(call).is_empty() {
            self.contexts.insert(result, named_devices(call).to_vec());
        }
        if call.row().returns == Returns::Pointer {
            self.pointers.insert(reply.result.int(), bytes);
            self.bytes = self.bytes.wrapping_add(bytes);
        }
        let listed = reply.output(call, |kind| matches!(kind, Kind::OutHandles(..)));
        for &id in reply.result.ids().iter().chain(listed.map_or(&[][..], Value::ids)) {
            let owner = if id.is(Class::Device) { id } else { owner };
            let kernel_name = (call.entry == Entry::clCreateKernel).then(|| call.values[1].text());
            let program = program.clone();
            self.add(id, Object { owner, bytes, program, kernel_name, ..Object::default() });
        }
    }
}

impl Inner {
    /// Takes in what the application has been told.
    pub(super) fn track(&self, call: &Call, reply: &Reply) {
        let (role, subject) = (call.row().role, call.subject());
        if matches!(role, Role::Ask | Role::Set | Role::Hint | Role::Wait) || !reply.succeeded(call)
        {
            return;
        }
        let program =
            matches!(role, Role::Create | Role::Build).then(|| self.program(call)).flatten();
        let mut known = self.known.lock();
        match (role, known.get_mut(subject)) {
            (Role::Create, _) => known.create(call, reply, program),
            (Role::Retain, Some(object)) => object.references += 1,
            (Role::Build, Some(object)) => (object.program, object.failed_build) = (program, None),
            (Role::Release, _) => {
                let is_gone = known.release(subject);
                drop(known);
                if is_gone {
                    self.events.lock().forget(subject);
                }
            }
            (Role::Free, _) => known.free(&[call.find(|kind| kind == Kind::SvmPtr).int()]),
            (Role::Command(command), _) => {
                if command == cl::CL_COMMAND_SVM_FREE {
                    known.free(call.find(|kind| matches!(kind, Kind::Addresses(_))).ints());
                }
                let owner = known.owner(subject);
                known.add(reply.event(call), Object { owner, ..Object::default() });
            }
            _ => {}
        }
    }

    pub(super) fn live(&self, what: Live, call: Option<&Call>) -> u64 {
        let known = self.known.lock();
        let class = match what {
            Live::Contexts => Class::Context,
            Live::Queues => Class::Queue,
            Live::Mems => Class::Mem,
            Live::Samplers => Class::Sampler,
            Live::Programs => Class::Program,
            Live::Kernels => Class::Kernel,
            Live::Events => Class::Event,
            Live::Bytes => return known.bytes.saturating_add(call.map_or(0, allocated)),
        };
        known.counts[class.index()]
    }

    /// The devices that a call names, or else those of its first object.
    pub(super) fn devices(&self, call: &Call) -> Vec<Id> {
        if !named_devices(call).is_empty() {
            return named_devices(call).to_vec();
        }
        let owner = self.known.lock().owner(call.subject());
        if !owner.is(Class::Context) {
            return Vec::from_iter(owner.is(Class::Device).then_some(owner));
        }
        if let Some(devices) = self.known.lock().contexts.get(&owner) {
            return devices.clone();
        }
        let devices = self.own().info(Entry::clGetContextInfo, owner, cl::CL_CONTEXT_DEVICES);
        let devices = devices.unwrap_or_default().ids().to_vec();
        self.known.lock().contexts.insert(owner, devices.clone());
        devices
    }

    pub(super) fn lose(&self, call: &Call, status: i32) {
        let mut devices = self.devices(call);
        devices.extend(devices.is_empty().then_some(Id::NULL));
        self.known.lock().lost.extend(devices.into_iter().map(|device| (device, status)));
    }

    /// The error of the call's device, if it is lost. Objects can still be asked about and released.
    pub(super) fn lost(&self, call: &Call) -> Option<i32> {
        let role = call.row().role;
        if matches!(role, Role::Ask | Role::Retain | Role::Release | Role::Set | Role::Free) {
            return None;
        }
        let lost = Some(self.known.lock().lost.clone()).filter(|lost| !lost.is_empty())?;
        let devices = self.devices(call);
        let found = lost.into_iter().find(|(lost, _)| lost.is_null() || devices.contains(lost));
        found.map(|(_, status)| status)
    }
}
