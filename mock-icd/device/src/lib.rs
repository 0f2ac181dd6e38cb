//! The emulated device: a whole OpenCL implementation that behaves like a profile's machine.
//! `docs/mock.md` describes it.
//!
//! A call is validated under one lock, and then changes state. Memory is the host's, so a transfer
//! is a copy. Only builds and launches go to the backing driver or the engine, with the lock released. Commands
//! run on the thread of whichever call makes them due.
//!
//! Internal to cltape: this crate has no stable API.

mod backing;
mod checks;
mod command;
mod context;
mod dispatch;
mod event;
mod extensions;
mod kernel;
mod machine;
mod memory;
mod messages;
mod platform;
mod program;
mod queue;
mod request;
mod sampler;
mod settings;
mod state;

use std::sync::{Arc, LazyLock, Once};

use cltape_api::{Argument, Call, Driver, Entry, Host, Reply, cl};
use cltape_findings::Stress;
use cltape_format::session::Report;
use cltape_state::Notifier;
use parking_lot::{Condvar, Mutex};

use backing::LazyBackends;
pub use backing::{Announce, Backends, Engine, engine_clang};
use checks::Checker;
use machine::Machine;
use messages::Messages;
pub use program::predefined_macros;
use request::Request;
pub use settings::{Schedule, Settings};
use state::State;

pub struct Mock(Arc<Shared>);

struct Shared {
    machine: Machine,
    host: &'static dyn Host,
    backing: LazyBackends,
    schedule: Schedule,
    verbose: bool,
    /// A vendor's compiler may not give clang's warnings, so by default they cannot fail a build.
    gives_warnings: bool,
    checker: Option<Arc<Checker>>,
    messages: Arc<Messages>,
    said_dry: Once,
    said_rejection: Once,
    state: Mutex<State>,
    /// Signalled when a command or a user event ends.
    changed: Condvar,
    notifier: Notifier,
}

impl Mock {
    pub fn new(settings: Settings, host: &'static dyn Host) -> Mock {
        let Settings { profile, backing, seed, schedule, verbose, checks, report } = settings;
        let messages = Arc::new(Messages::new(report));
        let is_prompt = checks.as_ref().is_some_and(|checks| !checks.has(Stress::LateCommands));
        let schedule = if is_prompt { Schedule::Eager } else { schedule };
        let checker =
            checks.map(|it| Checker::new(it, profile.name.clone(), host, messages.clone()));
        let gives_warnings =
            checker.is_some() || backing.as_ref().is_some_and(|it| it.engine == Engine::Clang);
        Mock(Arc::new(Shared {
            gives_warnings,
            machine: Machine::new(profile),
            host,
            backing: LazyBackends::new(backing, checker.is_some()),
            schedule,
            verbose,
            checker: checker.map(Arc::new),
            messages,
            said_dry: Once::new(),
            said_rejection: Once::new(),
            state: Mutex::new(State::new(seed)),
            changed: Condvar::new(),
            notifier: Notifier::default(),
        }))
    }

    /// Whether no kernel will run. This starts the backing driver, to see if it can run any.
    pub fn is_dry(&self) -> bool {
        self.0.is_dry()
    }

    /// A line for each object that the application has not released.
    pub fn leaks(&self) -> Vec<String> {
        self.0.state.lock().leaks().into_iter().map(|(_, line)| line).collect()
    }

    /// Reports the findings that show only at the end of the process.
    pub fn exiting(&self) {
        if let Some(checker) = &self.0.checker {
            checker.exiting(self.0.state.lock().leaks());
        }
    }
}

impl Driver for Mock {
    fn call(&self, call: &Call) -> Reply {
        Request::new(&self.0, call).serve()
    }

    fn aside(&self, call: &Call) -> Reply {
        Request { is_aside: true, ..Request::new(&self.0, call) }.serve()
    }

    fn set_argument(&self, argument: &Argument) -> i32 {
        static BLANK: LazyLock<Call> = LazyLock::new(|| Call::new(Entry::clSetKernelArg, []));
        let Argument { kernel, index, size, ref value } = *argument;
        let mut request = Request::about(&self.0, &BLANK, kernel);
        let is_plain = self.0.checker.is_none();
        if is_plain && request.set_argument(kernel, index.into(), size, value).is_ok() {
            request.run_due();
            return cl::CL_SUCCESS;
        }
        // A rejection has changed nothing.
        drop(request);
        self.call(&argument.to_call()).status
    }
}

impl Shared {
    fn warn(&self, text: String) {
        self.messages.warn(text);
    }

    fn is_dry(&self) -> bool {
        self.backing.is_dry(|cause| self.messages.send_once(Report::Dry, cause))
    }
}
