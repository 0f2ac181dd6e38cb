//! The interposer: a driver that passes every call on, and writes it to a tape.
//!
//! Internal to cltape: this crate has no stable API.

mod calls;
mod completion;
mod describe;
mod enqueue;
mod log;
mod printing;
mod shared;
#[cfg(test)]
mod tests;
mod thread;
mod transfers;

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Acquire;

use cltape_api::{
    Argument, Call, Callback, Driver, Entry, Host, Id, Kind, Notice, Reply, Returns, Role, Value,
};
use cltape_format::raw::{Limits, Mark};
use cltape_format::{Notified, Process, Record};
use cltape_state::Tracker;
use parking_lot::Mutex;
use rustc_hash::FxHashSet;

pub use describe::describe;
use log::Log;
use transfers::{Saver, Transfers};

pub struct Recorder(Arc<Inner>);

struct Inner {
    driver: Box<dyn Driver>,
    host: &'static dyn Host,
    log: Log,
    /// Held while bytes are saved. It is always locked before the tracker.
    transfers: Mutex<Transfers>,
    /// Held only for a moment, so that cheap calls never wait for bytes to be saved.
    tracker: Mutex<Tracker>,
    /// The programs whose kernels may print.
    printing: Mutex<FxHashSet<Id>>,
    has: Flags,
    with_data: bool,
}

macro_rules! flags {
    ($($(#[$doc:meta])* $name:ident,)*) => {
        /// These let the usual call, which has no host memory to look after, pass with no lock.
        #[derive(Default)]
        struct Flags { $($(#[$doc])* $name: AtomicBool),* }

        impl Flags {
            $(fn $name(&self) -> bool { self.$name.load(Acquire) })*
        }
    };
}

flags! {
    transfers,
    shared_memory,
    /// Some user event has no status yet.
    user_events,
    /// The tracker knows an event that the application holds.
    events,
    /// The kernels of some program may print.
    printing,
}

pub struct Settings {
    /// Where the raw files go.
    pub folder: PathBuf,
    pub process: Process,
    pub limits: Limits,
    /// Without data, the recorder adds no event and asks after none.
    pub with_data: bool,
    /// Told once if recording fails. Calls then go on to the driver unrecorded.
    pub failed: fn(&str),
}

impl Recorder {
    pub fn new(driver: Box<dyn Driver>, host: &'static dyn Host, settings: Settings) -> Recorder {
        let Settings { folder, process, limits, with_data, failed } = settings;
        let log = Log::new(folder, process, limits, failed);
        let (transfers, tracker, printing, has) = Default::default();
        Recorder(Arc::new(Inner {
            driver,
            host,
            log,
            transfers,
            tracker,
            printing,
            has,
            with_data,
        }))
    }

    /// The process is about to die of a signal. This is safe in a signal handler.
    pub fn crashing(&self, signal: i32, on_driver_thread: &dyn Fn() -> bool) {
        let thread = thread::inside_driver();
        self.0.log.crashed(signal, thread, thread.is_some() || on_driver_thread());
    }

    pub fn exiting(&self, status: i32) {
        self.0.log.exited(status, thread::inside_driver());
    }

    /// This is the child of a fork. This is safe in a signal handler.
    pub fn forked(&self) {
        self.0.log.forked();
    }
}

impl Driver for Recorder {
    fn call(&self, call: &Call) -> Reply {
        let inner = &self.0;
        let Some((mark, began)) = inner.log.begin(call) else {
            inner.open_all_gates();
            return inner.driver.call(call);
        };
        let reply = if call.launched().is_some()
            && call.row().role != Role::Stage
            && !inner.needs_plan(call)
            && !inner.has.printing()
        {
            inner.forward(call)
        } else if inner.with_data {
            inner.watch(call, mark)
        } else {
            let reply = inner.forward(call);
            inner.log.guard(|| inner.attach_kernel_names(call, mark, &reply));
            reply
        };
        inner.log.end(mark, (!call.row().is_cheap()).then_some(began), &reply);
        reply
    }

    fn aside(&self, call: &Call) -> Reply {
        self.0.aside(call)
    }

    fn set_argument(&self, argument: &Argument) -> i32 {
        let Inner { driver, log, has, .. } = &*self.0;
        let set = || thread::entering(true, || driver.set_argument(argument));
        let short = if has.shared_memory() { None } else { log.argument(argument, set) };
        short.unwrap_or_else(|| self.call(&argument.to_call()).status)
    }
}

impl Inner {
    fn forward(&self, call: &Call) -> Reply {
        thread::entering(true, || self.driver.call(call))
    }

    /// Makes a call of the recorder's own.
    fn aside(&self, call: &Call) -> Reply {
        thread::entering(true, || self.driver.aside(call))
    }

    /// The same, for a call whose only argument is this object.
    fn aside_on(&self, entry: Entry, id: Id) -> Reply {
        self.aside(&Call::new(entry, [Value::Id(id)]))
    }

    fn saver(&self) -> Saver<'_> {
        (&self.log, self.host)
    }

    /// Passes a call on, and records what lies behind its arguments.
    fn watch(self: &Arc<Self>, call: &Call, mark: Mark) -> Reply {
        let mut changed = self.with_callback(call);
        let before = self.log.guard(|| self.before(call, mark, &mut changed));
        let mut reply = self.forward_printing(changed.as_ref().unwrap_or(call), mark);
        self.log.guard(|| {
            self.after(call, mark, before.unwrap_or_default(), &mut reply);
            self.attach_kernel_names(call, mark, &reply);
            self.note_gaps(call, &reply);
        });
        reply
    }

    /// The call with its callback wrapped, if it has one.
    fn with_callback(self: &Arc<Self>, call: &Call) -> Option<Call> {
        let (position, callback) = call.callback()?;
        let (inner, callback) = (self.clone(), callback.clone());
        let wrapped = Callback::new(move |notice| {
            inner.in_callback(notice, || {
                inner.log.guard(|| inner.note_callback(notice));
                thread::entering(false, || callback.notify(notice));
            });
        });
        let mut call = call.clone();
        call.values[position] = Value::Callback(wrapped);
        Some(call)
    }

    fn note_callback(&self, notice: Notice<'_>) {
        let notified = match notice {
            Notice::Object(id) => Notified::Object(id),
            Notice::Event { event, status } => Notified::Event { event, status },
            Notice::ContextError { message, .. } => {
                Notified::ContextError(String::from_utf8_lossy(message).into_owned())
            }
            Notice::SvmFree { .. } => Notified::SvmFree,
        };
        self.log.add(&Record::Callback {
            thread: thread::number(),
            time: self.log.now(),
            notified,
        });
    }

    fn note_gaps(&self, call: &Call, reply: &Reply) {
        if let Some(what) = call.outside().filter(|_| reply.succeeded(call)) {
            self.log.gap(format!("{what} ({})", call.entry.name()));
        }
        if call.row().returns == Returns::Function && reply.result == Value::Present {
            let name = call.find(|kind| kind == Kind::Text).text();
            self.log.gap(format!(
                "the extension function {name}, for which the application was given NULL"
            ));
        }
    }
}
