//! Serving a running application from the index.

mod close;
mod commands;
mod events;
mod fallback;
mod includes;
mod memory;
mod objects;
mod process;
mod queries;
mod shared;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use cltape_api::{Argument, Call, Class, Host, Id, Reply, Role, cl};
use cltape_format::SharedFlags;
use cltape_format::emulation::Emulation;
use cltape_format::session::Report;
use cltape_format::text::{printable, signal_name};
use cltape_state::{Notifier, SetArgument};
use parking_lot::{Condvar, Mutex, MutexGuard};
use rustc_hash::{FxHashMap, FxHashSet};

pub(crate) use self::process::claim;
use crate::Settings;
use crate::explain::Explainer;
use crate::fallback::Fallback;
use crate::index::{Index, Recording, Termination};
use crate::model::{Held, Model};

/// Explaining a divergence reads the whole capture again, and most follow from the first.
const MOST_EXPLAINED: u32 = 5;

type Job = Box<dyn FnOnce() + Send>;

pub(crate) struct Inner {
    recording: Arc<Recording>,
    settings: Settings,
    host: &'static dyn Host,
    used: Option<SharedFlags>,
    state: Mutex<State>,
    /// Signalled when a user event has been set.
    changed: Condvar,
    notifier: Notifier,
    pub(crate) is_forked: AtomicBool,
}

struct State {
    model: Model,
    index: Index,
    /// The recorded process that this one stands for.
    own: Option<usize>,
    /// The number of objects so far, by class.
    made: [u32; Class::ALL.len()],
    commands_run: usize,
    held: Held<commands::Pending>,
    listeners: FxHashMap<Id, Vec<events::Listener>>,
    memory: memory::HostMemory,
    shared: shared::SharedMemory,
    warned: FxHashSet<String>,
    divergences: u32,
    fallback: Option<Fallback>,
    /// What has been reported as emulated, and whether the latest command was.
    emulated: FxHashSet<Emulation>,
    is_emulating: bool,
    diverged_test: Option<std::ffi::OsString>,
}

/// One call being served.
struct Serving<'a> {
    inner: &'a Arc<Inner>,
    state: MutexGuard<'a, State>,
    /// The application's callbacks to run once the lock is free: on this thread, and on another.
    inline: Vec<Job>,
    deferred: Vec<Job>,
}

/// Why a call gets no recorded reply.
enum Stop {
    /// It has been reported.
    Diverged,
    /// The capture has no outcome for a command, so it is to be emulated.
    Missing,
    Termination(Termination, String),
}

type Served<T = Reply> = Result<T, Stop>;

impl Inner {
    pub(crate) fn new(
        recording: Recording,
        (index, own): (Index, Option<usize>),
        used: Option<SharedFlags>,
        settings: Settings,
        host: &'static dyn Host,
    ) -> Inner {
        let (model, recording) = (recording.model(std::env::consts::ARCH), Arc::new(recording));
        let fallback = settings.fallback.map(|start| {
            Fallback::new(recording.clone(), host, start, fallback::platforms(&model, &index))
        });
        let state = State {
            model,
            index,
            own,
            made: Default::default(),
            commands_run: 0,
            held: Held::default(),
            listeners: FxHashMap::default(),
            memory: Default::default(),
            shared: Default::default(),
            warned: FxHashSet::default(),
            divergences: 0,
            fallback,
            emulated: FxHashSet::default(),
            is_emulating: false,
            diverged_test: None,
        };
        let (changed, notifier, is_forked) = Default::default();
        Inner {
            recording,
            settings,
            host,
            used,
            state: Mutex::new(state),
            changed,
            notifier,
            is_forked,
        }
    }

    pub(crate) fn call(self: &Arc<Self>, call: &Call) -> Reply {
        let served = self.serve(|serving| {
            if self.is_forked.load(Ordering::Relaxed) {
                serving.follow_child();
            }
            match call.row().role {
                Role::Ask => serving.query(call),
                Role::Wait => serving.wait(call),
                Role::Command(_) => serving.enqueue(call),
                _ => serving.act(&serving.close_argument(call)),
            }
        });
        match served {
            Ok(reply) => reply,
            Err(Stop::Diverged | Stop::Missing) => Reply::status(cl::CL_INVALID_OPERATION),
            Err(Stop::Termination(termination, title)) => self.terminate(termination, &title),
        }
    }

    /// Serves a `clSetKernelArg` that is like the last one for its argument. False for any other.
    #[inline(always)]
    pub(crate) fn repeat_argument(&self, given: SetArgument<'_>) -> bool {
        let State { model, index, .. } = &mut *self.state.lock();
        !index.has_odd_argument && self.is_plain(index) && model.tracker.repeat_argument(given)
    }

    /// Serves any `clSetKernelArg`. One that always succeeded, whatever its value, needs no `Call`.
    #[inline(never)]
    pub(crate) fn set_argument(self: &Arc<Self>, argument: &Argument) -> i32 {
        let mut state = self.state.lock();
        let (State { model, index, .. }, given) = (&mut *state, argument.into());
        if self.is_plain(index)
            && index.valued.is_empty()
            && let Some((key, success)) = model.argument_key(given).zip(index.success)
            && index.calls.picks(key, success)
        {
            model.tracker.set_argument(given);
            return cl::CL_SUCCESS;
        }
        drop(state);
        self.call(&argument.to_call()).status
    }

    /// Whether an argument can be taken as it is, with no `Close` rule and no fork to follow.
    fn is_plain(&self, index: &Index) -> bool {
        index.scalars.is_empty() && !self.is_forked.load(Ordering::Relaxed)
    }

    /// Runs `work` under the lock, and then the callbacks that it has made due.
    fn serve<T>(self: &Arc<Self>, work: impl FnOnce(&mut Serving<'_>) -> T) -> T {
        let mut serving = Serving {
            inner: self,
            state: self.state.lock(),
            inline: Vec::new(),
            deferred: Vec::new(),
        };
        let result = work(&mut serving);
        serving.notify_destroyed();
        let Serving { state, inline, deferred, .. } = serving;
        drop(state);
        inline.into_iter().for_each(|job| job());
        self.notifier.run(deferred);
        result
    }

    fn terminate(&self, termination: Termination, title: &str) -> ! {
        let report = self.settings.report;
        match termination {
            Termination::Crash(signal) => {
                report(Report::Crashing(format!(
                    "replaying the driver's crash ({}) at {title}",
                    signal_name(signal)
                )));
                self.host.crash(signal)
            }
            Termination::Exit(status) => {
                report(Report::Crashing(format!(
                    "replaying the driver's exit({status}) in {title}"
                )));
                std::process::exit(status)
            }
            Termination::Hang => {
                report(Report::Hanging(format!(
                    "replaying a hang: {title} had not returned when the recording ended"
                )));
                loop {
                    std::thread::park();
                }
            }
        }
    }
}

impl Serving<'_> {
    /// Reads the other processes of the capture too, unless the index `has` what is needed.
    #[inline]
    fn widen_unless(&mut self, has: impl FnOnce(&Index) -> bool) {
        if self.state.index.is_partial && !has(&self.state.index) {
            match self.inner.recording.index() {
                Ok(mut whole) => {
                    whole.inherit(&self.state.index);
                    self.state.index = whole;
                }
                Err(error) => (self.inner.settings.report)(Report::Failed(error.to_string())),
            }
        }
    }

    fn follow_child(&mut self) {
        self.widen_unless(|_| false);
        self.inner.is_forked.store(false, Ordering::Relaxed);
        let state = &mut *self.state;
        state.own = claim(&self.inner.recording, self.inner.settings.session.as_ref(), true);
        state.commands_run = 0;
        state.index.calls.rewind();
        state.index.outcomes.rewind();
        state.index.snapshots.rewind();
    }

    fn fresh(&mut self, class: Class) -> Id {
        self.state.made[class.index()] += 1;
        Id::new(class, self.state.made[class.index()])
    }

    /// Reports a divergence. `explain` says what is wrong with the call that `title` names.
    fn diverge(&mut self, title: &str, explain: impl FnOnce(&Explainer<'_>) -> String) -> Stop {
        // The pytest plugin names a file for each test, and each test gets a whole explanation.
        let test = std::env::var_os(cltape_format::session::variable::FAILURES);
        if std::mem::replace(&mut self.state.diverged_test, test.clone()) != test {
            self.state.divergences = 0;
        }
        self.state.divergences += 1;
        let (Inner { recording, settings, host, .. }, State { index, model, own, divergences, .. }) =
            (&**self.inner, &*self.state);
        let explainer = Explainer { recording, settings, host: *host, index, model, own: *own };
        let message = match *divergences {
            1 => format!("replay diverged at {title}: {}", explain(&explainer)),
            // The advice for a later one would be misleading, where it only follows from the first.
            2..=MOST_EXPLAINED => {
                format!(
                    "and then at {title}: {}",
                    explain(&explainer).lines().next().unwrap_or_default()
                )
            }
            later if later == MOST_EXPLAINED + 1 => {
                "and then at more calls, which are not shown".into()
            }
            _ => return Stop::Diverged,
        };
        (settings.report)(Report::Diverged(printable(&message)));
        Stop::Diverged
    }

    fn warn(&mut self, warning: String) {
        if self.state.warned.insert(warning.clone()) {
            (self.inner.settings.report)(Report::Warning(printable(&warning)));
        }
    }
}
