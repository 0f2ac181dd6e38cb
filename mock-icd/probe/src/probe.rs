//! A profile of the real machine: every query, every image format, and how its drivers treat calls
//! that break a rule.

use std::ffi::OsString;
use std::io;
use std::time::Duration;

use cltape_api::{Id, cl};
use cltape_profile::{Check, FATAL_SIGNALS, Profile, Quirk};

use crate::cases;
use crate::description::Description;
use crate::worker::{self, End, Job, Outcome};

/// A description takes hundreds of calls and a build for each device. So its time limit is that of
/// this many cases.
const CASES_FOR_DESCRIPTION: u32 = 4;

pub struct Probe {
    pub drivers: Vec<OsString>,
    /// The time limit of each case. A case that takes longer counts as a hang.
    pub time_limit: Duration,
}

pub struct Findings {
    pub profile: Profile,
    /// The cases that gave an answer, on all devices together.
    pub answered: usize,
    /// The cases that do not apply to a device, or that it could not be set up for.
    pub left_out: Vec<(Id, Check)>,
    pub warnings: Vec<String>,
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot run a process to probe in: {0}")]
    Worker(#[from] io::Error),
    #[error("there is no OpenCL platform to probe{0}; `cltape doctor` says why")]
    NoPlatform(String),
    #[error("no profile can describe this machine: {0}")]
    Unfit(io::Error),
}

impl Probe {
    /// `progress` is told of each case as it begins: its position, the number of cases, its name.
    pub fn run(&self, progress: &dyn Fn(usize, usize, &str)) -> Result<Findings, Error> {
        let description =
            Description::gather(&self.drivers, self.time_limit * CASES_FOR_DESCRIPTION)?;
        let (mut profile, origin) =
            (description.profile().map_err(Error::Unfit)?, description.origin());
        let last = description.workers.last().expect("there is always one");
        let mut warnings: Vec<_> = last.load_errors().map(String::from).collect();
        if profile.platforms.is_empty() && profile.faults.is_empty() {
            return Err(Error::NoPlatform(
                warnings.iter().map(|cause| format!(": {cause}")).collect(),
            ));
        }
        if last.end != End::Done {
            warnings.push("a driver crashed or hung, so the description is incomplete".into());
        }
        if description.is_emulated() {
            warnings
                .push("the device is an emulated one, so its values are marked as assumed".into());
        }
        let (cases, total) = (cases::all(), profile.devices().count());
        let (mut answered, mut left_out) = (0, Vec::new());
        for (id, device) in profile.devices_mut() {
            for (position, case) in cases.iter().enumerate() {
                progress(answered + left_out.len(), cases.len() * total, case.check.name());
                let job = Job::Case { device: id, case: position };
                let outcome = worker::run(&job, &self.drivers, self.time_limit)?;
                let Some(seen) = quirk(&outcome, case.check) else {
                    left_out.push((id, case.check));
                    continue;
                };
                answered += 1;
                if seen != cases::expected(case.check, device.version()) {
                    device.quirks.checks.insert(case.check, seen);
                    device.quirks_origin = origin;
                }
            }
        }
        profile.summary = profile.device_names();
        Ok(Findings { profile, answered, left_out, warnings })
    }
}

/// What the driver did with the call of a case, or with the wait for its command.
fn quirk(outcome: &Outcome, check: Check) -> Option<Quirk> {
    let (call, reply) = outcome.calls().next()?;
    let mut statuses = outcome.calls().filter_map(|(_, reply)| Some(reply?.status));
    match (outcome.end, statuses.find(|&status| status != cl::CL_SUCCESS)) {
        (_, Some(status)) => Some(Quirk::Status(status)),
        (End::Signal(signal), _) => FATAL_SIGNALS.contains(&signal).then_some(Quirk::Crash(signal)),
        (End::TimedOut, _) => Some(Quirk::Hang),
        (End::Exited, _) => None,
        // An allocation of shared memory has no error code.
        (End::Done, _) if check == Check::SvmAllocation && !reply?.succeeded(call) => {
            Some(Quirk::Status(check.status()))
        }
        (End::Done, _) => Some(Quirk::Accepted),
    }
}
