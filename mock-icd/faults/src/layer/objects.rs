//! The objects that the application holds, and the devices that they belong to.

use cltape_api::{Args, Call, Class, Driver, Entry, Id, Kind, Reply, Returns, Role, cl};
use cltape_state::{Command, Facts, Image, Tracker, made};
use rustc_hash::{FxHashMap, FxHashSet};

use super::Layer;
use super::events::Events;
use super::preprocessed::Sources;
use crate::rule::Live;

/// What the application has been told, and what rules have done to its objects.
pub(super) struct State {
    pub(super) tracker: Tracker,
    pub(super) events: Events,
    /// The log of each build that a rule has failed.
    pub(super) failed_builds: FxHashMap<Id, String>,
    /// By program, where a rule needs them.
    pub(super) preprocessed: FxHashMap<Id, Sources>,
    pub(super) warned: FxHashSet<String>,
    /// The devices that the driver chose for a context.
    chosen: FxHashMap<Id, Vec<Id>>,
    /// Each lost device and its error. A null one stands for all.
    lost: Vec<(Id, i32)>,
}

impl State {
    pub(super) fn new(tracker: Tracker) -> State {
        let (events, failed_builds, preprocessed, warned, chosen, lost) = Default::default();
        State { tracker, events, failed_builds, preprocessed, warned, chosen, lost }
    }
}

/// The device memory that a call asks for.
fn requested(call: &Call) -> u64 {
    let is_memory = matches!(call.row().returns, Returns::Object(Class::Mem) | Returns::Pointer);
    match (call.args(), Image::of(call)) {
        _ if !is_memory || call.row().role != Role::Create => 0,
        (Args::clCreatePipe { pipe_packet_size, pipe_max_packets, .. }, _) => {
            pipe_packet_size.saturating_mul(pipe_max_packets)
        }
        (_, Some(image)) if !image.parent.is_null() => 0,
        (_, Some(image)) => image.rows(0, [0; 3], image.extent, [0; 2]).map_or(0, |it| it.length()),
        (_, None) => call.find(|kind| kind == Kind::Size).int(),
    }
}

/// The devices that a call names itself.
fn named_devices(call: &Call) -> &[Id] {
    call.find(|kind| matches!(kind, Kind::Handle(Class::Device) | Kind::Handles(Class::Device, _)))
        .ids()
}

impl Layer {
    /// Takes in what the application has been told.
    pub(super) fn track(&self, call: &Call, reply: &Reply) -> Option<Command> {
        let (mut facts, role) = (Facts::default(), call.row().role);
        if role == Role::Build {
            facts.includes = self.includes(call);
        } else if call.entry == Entry::clCreateKernelsInProgram {
            let name =
                |id| self.own().info(Entry::clGetKernelInfo, id, cl::CL_KERNEL_FUNCTION_NAME);
            facts.kernel_names =
                made(call, reply).map(|id| name(id).unwrap_or_default().text()).collect();
        }
        let state = &mut *self.state.lock();
        if role == Role::Build && reply.succeeded(call) {
            state.failed_builds.remove(&call.subject());
        }
        let (command, _) = state.tracker.observe(call, Some(reply), facts);
        for destroyed in state.tracker.take_destroyed() {
            state.events.forget(destroyed.id);
            state.failed_builds.remove(&destroyed.id);
            state.preprocessed.remove(&destroyed.id);
            state.chosen.remove(&destroyed.id);
        }
        command
    }

    pub(super) fn live(&self, what: Live, call: Option<&Call>) -> u64 {
        let tracker = &self.state.lock().tracker;
        tracker.objects().count_referenced(match what {
            Live::Contexts => Class::Context,
            Live::Queues => Class::Queue,
            Live::Mems => Class::Mem,
            Live::Samplers => Class::Sampler,
            Live::Programs => Class::Program,
            Live::Kernels => Class::Kernel,
            Live::Events => Class::Event,
            Live::Bytes => {
                return tracker.memories.bytes_in_use().saturating_add(call.map_or(0, requested));
            }
        })
    }

    /// The devices that a call names, or else those of its first object.
    pub(super) fn devices(&self, call: &Call) -> Vec<Id> {
        let state = self.state.lock();
        let context = state.tracker.context_of(call.subject());
        let chosen = state.chosen.get(&context).map_or(&[][..], Vec::as_slice);
        let lists = [named_devices(call), state.tracker.devices_of(call.subject()), chosen];
        let known = lists.into_iter().find(|list| !list.is_empty()).unwrap_or_default();
        if !known.is_empty() || context.is_null() {
            return known.to_vec();
        }
        drop(state);
        let devices = self.own().info(Entry::clGetContextInfo, context, cl::CL_CONTEXT_DEVICES);
        let devices = devices.unwrap_or_default().ids().to_vec();
        self.state.lock().chosen.insert(context, devices.clone());
        devices
    }

    pub(super) fn lose(&self, call: &Call, status: i32) {
        let mut devices = self.devices(call);
        devices.extend(devices.is_empty().then_some(Id::NULL));
        self.state.lock().lost.extend(devices.into_iter().map(|device| (device, status)));
    }

    /// The error of the call's device, if it is lost. Objects can still be asked about and released.
    pub(super) fn lost(&self, call: &Call) -> Option<i32> {
        let role = call.row().role;
        if matches!(role, Role::Ask | Role::Retain | Role::Release | Role::Set | Role::Free) {
            return None;
        }
        let lost = Some(self.state.lock().lost.clone()).filter(|lost| !lost.is_empty())?;
        let devices = self.devices(call);
        let found = lost.into_iter().find(|(lost, _)| lost.is_null() || devices.contains(lost));
        found.map(|(_, status)| status)
    }
}
