//! The replay driver: it answers calls from a capture, by what they mean and not by their order.
//! `docs/replay.md` gives the rules, and `docs/architecture.md` the plan of this crate.
//!
//! Internal to cltape: this crate has no stable API.

mod explain;
mod fallback;
mod index;
mod key;
mod live;
mod model;
mod protocol;
mod rules;
mod tolerance;
mod usage;

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use cltape_api::{Argument, Call, Driver, Host, Reply, cl};
use cltape_format::session::{Report, Session};
use cltape_format::text::printable;
use cltape_format::{Capture, Error, Meter, SharedFlags};

pub use fallback::{Emulator, StartEmulator};
pub use rules::{Match, PROJECT_FILE, Rules, nearest_project};
pub use usage::Usage;

pub struct Settings {
    pub capture: PathBuf,
    /// The command of the run as a shell would read it, for messages.
    pub command: String,
    /// Where the processes of the run keep track of what they have used.
    pub session: Option<Session>,
    pub report: fn(Report),
    /// With this, what the capture does not hold is emulated.
    pub fallback: Option<StartEmulator>,
}

pub struct Replay(Arc<live::Inner>);

impl Replay {
    pub fn open(
        settings: Settings,
        rules: Rules,
        host: &'static dyn Host,
    ) -> Result<Replay, Error> {
        let mut recording = index::Recording::new(Capture::open(&settings.capture)?, rules);
        if recording.capture.redacted().outputs {
            return Err(Error::Text("its outputs were redacted, so it cannot be replayed; ask for a capture that has them".into()));
        }
        recording.reach = settings.fallback.map(|_| Arc::default());
        let report = settings.report;
        recording
            .capture
            .watch(Meter::new(move |done, total| report(Report::Opening { done, total })));
        let own = live::claim(&recording, settings.session.as_ref(), false);
        let (index, layout) = recording.index_for(own, settings.session.as_ref())?;
        recording.capture.watch(Meter::default());
        let (commands, launches) = (layout.commands, layout.launches);
        let used = settings
            .session
            .as_ref()
            .map(|session| SharedFlags::open(&session.used_commands(), commands))
            .transpose()?;
        (settings.report)(Report::Opened { commands, launches });
        let gaps =
            index.gaps.iter().map(|gap| format!("the capture does not hold {}", printable(gap)));
        for warning in
            recording.capture.torn().into_iter().chain(recording.rules.caveat()).chain(gaps)
        {
            (settings.report)(Report::Warning(warning));
        }
        Ok(Replay(Arc::new(live::Inner::new(recording, (index, own), used, settings, host))))
    }

    /// This is the child of a fork. This is safe in a signal handler.
    pub fn forked(&self) {
        self.0.is_forked.store(true, Ordering::Relaxed);
    }
}

impl Driver for Replay {
    fn call(&self, call: &Call) -> Reply {
        self.0.call(call)
    }

    fn set_argument(&self, argument: &Argument) -> i32 {
        if self.0.repeat_argument(argument.into()) {
            cl::CL_SUCCESS
        } else {
            self.0.set_argument(argument)
        }
    }
}
