//! `--fallback`: what the capture does not hold runs on the emulated device.
//!
//! Replay stays in charge of handles, host memory and the order of commands. As it serves calls, it
//! notes how each object was made and which commands its memory depends on. The emulated device is
//! started only at the first miss, and is given only what that miss needs.

mod answers;
mod commands;
mod device;
mod journal;
mod object;
mod region;
mod saved;

use std::sync::Arc;

use cltape_api::{Call, Class, Driver, Host, Id, Reply, Role};
use cltape_format::Capture;
use cltape_state::{Store, Tracker};
use rustc_hash::FxHashMap;

pub(crate) use self::commands::Plan;
use crate::index::Recording;

/// The device that stands in for the capture's. It runs each command as soon as it can.
pub trait Emulator: Driver {
    /// Whether it only checks kernels, and cannot run them.
    fn is_dry(&self) -> bool;
}

pub type StartEmulator = fn(&Capture) -> Result<Box<dyn Emulator>>;

/// The error says why something cannot be emulated.
pub(crate) type Result<T> = std::result::Result<T, String>;

pub(crate) struct Fallback {
    recording: Arc<Recording>,
    host: &'static dyn Host,
    start: StartEmulator,
    /// The capture's platforms, in the order that the application sees.
    platforms: Vec<Id>,
    device: Option<Result<Arc<device::Device>>>,
    objects: object::Objects,
    journal: journal::Journal<commands::Work>,
    /// What each mapping covers, by the number of the call that made it.
    mappings: FxHashMap<usize, region::Region>,
    /// The emulated device has answered the call that is being served, so its twin has had it.
    is_applied: bool,
    /// Why the memory of the emulated device is no longer what the commands would have left.
    failure: Option<String>,
}

impl Fallback {
    pub(crate) fn new(
        recording: Arc<Recording>,
        host: &'static dyn Host,
        start: StartEmulator,
        platforms: Vec<Id>,
    ) -> Fallback {
        let (device, objects, journal, mappings, is_applied, failure) = Default::default();
        Fallback {
            recording,
            host,
            start,
            platforms,
            device,
            objects,
            journal,
            mappings,
            is_applied,
            failure,
        }
    }

    fn device(&mut self) -> Result<Arc<device::Device>> {
        let start = || {
            let (driver, platforms) =
                ((self.start)(&self.recording.capture)?, self.platforms.clone());
            Ok(Arc::new(device::Device { driver, host: self.host, platforms }))
        };
        self.device.get_or_insert_with(start).clone()
    }

    /// Takes in a call that the tracker has just seen, unless it is a query, a command or a wait.
    pub(crate) fn note(&mut self, call: &Call, reply: &Reply, tracker: &Tracker) {
        let (subject, is_applied) = (call.subject(), std::mem::take(&mut self.is_applied));
        match call.row().role {
            Role::Create => self.objects.add(call, reply, tracker),
            Role::Build
                if tracker.objects().counts(subject).is_some_and(|(_, kernels)| kernels == 0) =>
            {
                self.objects.detach(subject);
                self.objects.change(call, reply.status, is_applied, tracker);
                self.objects.replace_binary(subject, tracker);
            }
            Role::Set | Role::Stage
                if reply.succeeded(call)
                    && !subject.is(Class::Kernel)
                    && call.callback().is_none() =>
            {
                self.objects.change(call, reply.status, is_applied, tracker);
            }
            _ => {}
        }
    }

    /// The application has destroyed an object.
    pub(crate) fn forget(&mut self, id: Id) {
        self.objects.remove(id);
    }

    /// The application has freed an allocation.
    pub(crate) fn free(&mut self, store: &Store) {
        self.objects.free(store.number);
        self.journal.forget(store.number);
    }
}
