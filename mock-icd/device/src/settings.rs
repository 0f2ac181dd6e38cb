//! What the emulated device is set up with.

use std::fmt;
use std::str::FromStr;

use cltape_findings::Checks;
use cltape_format::session::Report;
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
    pub report: Box<dyn Fn(Report) + Send + Sync>,
}

impl Settings {
    /// A device that runs no kernel and says nothing.
    pub fn dry(profile: Profile) -> Settings {
        let (schedule, report) = (Schedule::Eager, Box::new(drop));
        Settings { profile, backing: None, seed: 0, schedule, verbose: false, checks: None, report }
    }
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
