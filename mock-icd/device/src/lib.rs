//! The emulated device: a whole OpenCL implementation that behaves like a profile's machine.
//! `docs/mock.md` describes it.
//!
//! A call is validated under one lock, and then changes state. Memory is the host's, so a transfer
//! is a copy. Only builds and launches go to the backing driver, with the lock released. Commands
//! run on the thread of whichever call makes them due.
//!
//! Internal to cltape: this crate has no stable API.

mod backing;
mod command;
mod context;
mod dispatch;
mod event;
mod extensions;
mod kernel;
mod machine;
mod memory;
mod platform;
mod program;
mod queue;
mod request;
mod sampler;
mod settings;
mod state;

use std::sync::Arc;

use cltape_api::{Call, Driver, Host, Reply};
use cltape_objects::Notifier;
use parking_lot::{Condvar, Mutex};
use rustc_hash::FxHashSet;

use backing::{Backing, LazyBacking};
use machine::Machine;
use request::Request;
pub use settings::{Message, Schedule, Settings};
use state::State;

pub struct Mock(Arc<Shared>);

struct Shared {
    machine: Machine,
    host: &'static dyn Host,
    backing: LazyBacking,
    schedule: Schedule,
    verbose: bool,
    report: Box<dyn Fn(Message) + Send + Sync>,
    said: Mutex<FxHashSet<String>>,
    state: Mutex<State>,
    /// Signalled when a command or a user event ends.
    changed: Condvar,
    notifier: Notifier,
}

impl Mock {
    pub fn new(settings: Settings, host: &'static dyn Host) -> Mock {
        let Settings { profile, backing, seed, schedule, verbose, report } = settings;
        Mock(Arc::new(Shared {
            machine: Machine::new(profile),
            host,
            backing: LazyBacking::new(backing),
            schedule,
            verbose,
            report,
            said: Mutex::default(),
            state: Mutex::new(State::new(seed)),
            changed: Condvar::new(),
            notifier: Notifier::default(),
        }))
    }

    /// A line for each object that the application has not released.
    pub fn leaks(&self) -> Vec<String> {
        self.0.state.lock().leaks()
    }
}

impl Driver for Mock {
    fn call(&self, call: &Call) -> Reply {
        Request::new(&self.0, call).serve()
    }

    fn aside(&self, call: &Call) -> Reply {
        Request { is_aside: true, ..Request::new(&self.0, call) }.serve()
    }
}

impl Shared {
    fn say_once(&self, message: fn(String) -> Message, text: String) {
        if self.said.lock().insert(text.clone()) {
            (self.report)(message(text));
        }
    }

    fn warn(&self, text: String) {
        self.say_once(Message::Warning, text);
    }

    /// `None` in a dry run.
    fn backing(&self) -> Option<&Arc<Backing>> {
        self.backing.get(|cause| self.warn(cause))
    }
}
