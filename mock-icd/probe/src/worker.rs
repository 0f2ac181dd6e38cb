//! The process that calls a driver. It logs each call before it is made, so the log of a worker
//! that died ends with the call at fault.

use std::ffi::OsString;
use std::fs::File;
use std::io::{self, Write};
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Duration;

use cltape_abi::outbound::{LoadError, Vendor};
use cltape_api::{Call, Driver, Id, Reply};
use cltape_child::Child;
use cltape_child::signals::Scratch;
use rustix::process::{Resource, Rlimit};
use serde::{Deserialize, Serialize};

use crate::{cases, description};

/// The subcommand of this executable that calls [`serve`], with a folder and the drivers.
pub const SUBCOMMAND: &str = "examine";

const JOB: &str = "job";
const LOG: &str = "log";

#[derive(Serialize, Deserialize)]
pub(crate) enum Job {
    /// Load the libraries, and list their platforms.
    List,
    /// Ask everything, leaving out this many steps.
    Describe { done: u64 },
    /// The case at this position.
    Case { device: Id, case: usize },
}

// Nearly every event is a call or a reply, so boxing those would only add an allocation.
#[allow(clippy::large_enum_variant)]
#[derive(Serialize, Deserialize)]
pub(crate) enum Event {
    Unloadable(String),
    /// One of the libraries is cltape's own.
    Emulated,
    Step(u64),
    Began(Call),
    Ended(Reply),
    /// The job is done. What the driver does as the process exits is no part of it.
    Done,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum End {
    Done,
    Signal(i32),
    TimedOut,
    /// The driver called `exit`.
    Exited,
}

/// What a worker logged, and how it ended.
pub(crate) struct Outcome {
    pub(crate) events: Vec<Event>,
    pub(crate) end: End,
}

impl Outcome {
    /// The calls in order. The last has no reply if it never returned.
    pub(crate) fn calls(&self) -> impl Iterator<Item = (&Call, Option<&Reply>)> {
        self.events.iter().enumerate().filter_map(|(at, event)| {
            match (event, self.events.get(at + 1)) {
                (Event::Began(call), Some(Event::Ended(reply))) => Some((call, Some(reply))),
                (Event::Began(call), _) => Some((call, None)),
                _ => None,
            }
        })
    }

    pub(crate) fn load_errors(&self) -> impl Iterator<Item = &str> {
        self.events.iter().filter_map(|event| match event {
            Event::Unloadable(cause) => Some(cause.as_str()),
            _ => None,
        })
    }
}

pub(crate) fn run(job: &Job, drivers: &[OsString], limit: Duration) -> io::Result<Outcome> {
    let folder = Scratch::new(|| tempfile::TempDir::with_prefix("cltape-"))?;
    std::fs::write(folder.path().join(JOB), postcard::to_stdvec(job).map_err(io::Error::other)?)?;
    File::create(folder.path().join(LOG))?;
    let mut command = Command::new(std::env::current_exe()?);
    command.arg(SUBCOMMAND).arg(folder.path()).arg("--").args(drivers);
    command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
    let status = Child::spawn(&mut command)?.wait(Some(limit))?;
    let log = std::fs::read(folder.path().join(LOG))?;
    let (mut events, mut rest) = (Vec::new(), log.as_slice());
    while let Ok((event, after)) = postcard::take_from_bytes(rest) {
        events.push(event);
        rest = after;
    }
    let end = match (events.last(), status) {
        (Some(Event::Done), _) => End::Done,
        (_, None) => End::TimedOut,
        (_, Some(status)) => status.signal().map_or(End::Exited, End::Signal),
    };
    Ok(Outcome { events, end })
}

/// A driver whose calls are logged.
pub(crate) struct Logged {
    pub(crate) vendor: Vendor,
    log: File,
}

impl Logged {
    pub(crate) fn note(&self, event: &Event) {
        let bytes = postcard::to_stdvec(event).expect("an event is plain data");
        if (&self.log).write_all(&bytes).is_err() {
            cltape_abi::process::override_exit(1);
        }
    }
}

impl Driver for Logged {
    fn call(&self, call: &Call) -> Reply {
        self.note(&Event::Began(call.clone()));
        let reply = self.vendor.call(call);
        self.note(&Event::Ended(reply.clone()));
        reply
    }
}

/// The worker process.
pub fn serve(folder: &Path, drivers: Vec<OsString>) -> io::Result<()> {
    let job = postcard::from_bytes(&std::fs::read(folder.join(JOB))?).map_err(io::Error::other)?;
    // Crashes are expected.
    rustix::process::setrlimit(Resource::Core, Rlimit { current: Some(0), maximum: Some(0) })?;
    let log = File::options().append(true).open(folder.join(LOG))?;
    let driver = Logged { vendor: Vendor::with_cltape(drivers.clone()), log };
    match job {
        Job::List => _ = description::platforms(&driver),
        Job::Describe { done } => description::ask_everything(&driver, done),
        Job::Case { device, case } => cases::run(&driver, device, case),
    }
    if !matches!(job, Job::Case { .. }) {
        for error in driver.vendor.errors() {
            driver.note(&Event::Unloadable(error.to_string()));
        }
        if Vendor::new(drivers, false)
            .errors()
            .iter()
            .any(|error| matches!(error, LoadError::Cltape(_)))
        {
            driver.note(&Event::Emulated);
        }
    }
    driver.note(&Event::Done);
    // The cases leave objects that no driver expects to clean up.
    cltape_abi::process::override_exit(0)
}
