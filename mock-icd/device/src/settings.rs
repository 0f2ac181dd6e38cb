//! What the emulated device is set up with, and what it has to say.

use std::fmt;
use std::str::FromStr;
use std::sync::Arc;

use cltape_findings::{Checks, Finding};
use cltape_profile::Profile;

use crate::Backends;

pub struct Settings {
    pub profile: Profile,
    /// What builds and runs the kernels. Without it, or if none of it works, the run is dry.
    pub backing: Option<Backends>,
    pub seed: u64,
    pub schedule: Schedule,
    /// Whether to say why each rejected call was rejected, and not only the first.
    pub verbose: bool,
    /// With these it is the harshest legal device, and reports findings.
    pub checks: Option<Checks>,
    pub report: Box<dyn Fn(Message) + Send + Sync>,
}

impl Settings {
    /// A device that runs no kernel and says nothing.
    pub fn dry(profile: Profile) -> Settings {
        let (schedule, report) = (Schedule::Eager, Box::new(drop));
        Settings { profile, backing: None, seed: 0, schedule, verbose: false, checks: None, report }
    }
}

pub(crate) type Listener = Arc<dyn Fn(Message) + Send + Sync>;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Message {
    /// Why a call was rejected, or why the process is about to crash.
    Note(String),
    /// Why a call will never return.
    Hanging(String),
    Warning(String),
    /// Why no kernel runs.
    Dry(String),
    /// cltape could not do what the device would have done.
    Failed(String),
    Finding(Box<Finding>),
}

/// When a command runs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Schedule {
    /// As soon as nothing holds it back.
    #[default]
    Eager,
    /// Only once the application could tell that it has not.
    Late,
    /// Between those, by the seed.
    Seeded,
}

impl Schedule {
    pub const ALL: [Schedule; 3] = [Schedule::Eager, Schedule::Late, Schedule::Seeded];

    pub fn name(self) -> &'static str {
        match self {
            Schedule::Eager => "eager",
            Schedule::Late => "late",
            Schedule::Seeded => "seeded",
        }
    }
}

impl fmt::Display for Schedule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

impl FromStr for Schedule {
    type Err = String;

    fn from_str(text: &str) -> Result<Schedule, String> {
        let found = Schedule::ALL.into_iter().find(|schedule| schedule.name() == text);
        found.ok_or_else(|| format!("{text:?} is not a schedule; use eager, late or seeded"))
    }
}
