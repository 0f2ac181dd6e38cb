//! How the library in an application and the `cltape` command that launched it speak to each other.

use std::ffi::OsString;
use std::fs::{File, OpenOptions};
use std::io::{self, Read, Write};
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::fs::OpenOptionsExt;
use std::path::PathBuf;

use cltape_findings::{Finding, Findings};
use rustc_hash::FxHashSet;
use rustix::fs::{CWD, FileType, Mode, mknodat};
use serde::{Deserialize, Serialize};

/// The file name of the library as an ICD.
pub const LIBRARY: &str = "libcltape.so";

/// The variables that set the library up. `docs/library.md` describes the public ones.
pub mod variable {
    pub const RECORD: &str = "CLTAPE_RECORD";
    pub const MAX_SIZE: &str = "CLTAPE_MAX_SIZE";
    pub const SYNC: &str = "CLTAPE_SYNC";
    pub const DRIVER: &str = "CLTAPE_DRIVER";
    pub const REPLAY: &str = "CLTAPE_REPLAY";
    pub const MATCH: &str = "CLTAPE_MATCH";
    pub const FALLBACK: &str = "CLTAPE_FALLBACK";
    pub const PROJECT: &str = "CLTAPE_PROJECT";
    pub const DEVICE: &str = "CLTAPE_DEVICE";
    pub const DRY: &str = "CLTAPE_DRY";
    /// This is not in `ALL`, so it passes from the user's environment to the application.
    pub const ENGINE: &str = "CLTAPE_ENGINE";
    pub const SCHEDULE: &str = "CLTAPE_SCHEDULE";
    pub const LEAKS: &str = "CLTAPE_LEAKS";
    pub const FAULTS: &str = "CLTAPE_FAULTS";
    pub const FAIL: &str = "CLTAPE_FAIL";
    pub const SEED: &str = "CLTAPE_SEED";
    pub const VERBOSE: &str = "CLTAPE_VERBOSE";
    pub const CHECK: &str = "CLTAPE_CHECK";
    /// Internal: the folder that the processes of one run share.
    pub const SESSION: &str = "CLTAPE_SESSION";
    /// Internal: the user's `OCL_ICD_VENDORS` and `OCL_ICD_FILENAMES`. The first is set, though it may
    /// be empty, where the library is to find the drivers as the application's loader would.
    pub const OUTER_VENDORS: &str = "CLTAPE_OUTER_VENDORS";
    pub const OUTER_FILENAMES: &str = "CLTAPE_OUTER_FILENAMES";
    /// Internal: a file to which each divergence and failure is also added. The pytest plugin sets it.
    pub const FAILURES: &str = "CLTAPE_FAILURES";
    /// Internal: the command that a divergence suggests, where that is not `cltape record`. It is not
    /// among [`ALL`], so that it passes from whatever starts the `cltape` command.
    pub const RECORD_AGAIN: &str = "CLTAPE_RECORD_AGAIN";
    /// Internal: a folder to record the calls in, without their data.
    pub const OBSERVE: &str = "CLTAPE_OBSERVE";

    pub const ALL: &[&str] = &[
        RECORD,
        MAX_SIZE,
        SYNC,
        DRIVER,
        REPLAY,
        MATCH,
        FALLBACK,
        PROJECT,
        DEVICE,
        DRY,
        SCHEDULE,
        LEAKS,
        FAULTS,
        FAIL,
        SEED,
        VERBOSE,
        CHECK,
        SESSION,
        OUTER_VENDORS,
        OUTER_FILENAMES,
        FAILURES,
        OBSERVE,
    ];
}

/// The exit statuses of cltape's own. Any other is the application's.
pub mod status {
    pub const DIVERGED: u8 = 123;
    pub const TIMED_OUT: u8 = 124;
    pub const FAILED: u8 = 125;
    pub const CANNOT_RUN: u8 = 126;
    pub const NOT_FOUND: u8 = 127;
}

/// Something that the library tells the user, or the command that judges the run.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Report {
    /// A process has read this many of the bytes of a large capture.
    Opening {
        done: u64,
        total: u64,
    },
    /// A process has opened the capture, which holds this many commands and launches.
    Opened {
        commands: usize,
        launches: usize,
    },
    /// A process has loaded the library. A replay says `Opened` instead.
    Loaded,
    /// The drivers that a process would have had without cltape.
    Drivers(Vec<OsString>),
    Warning(String),
    /// The emulated device runs no kernel, for this reason.
    Dry(String),
    /// Replay had no answer.
    Diverged(String),
    /// Replay had no answer, and has taken the emulated device's.
    Emulated(crate::emulation::Emulation),
    /// cltape itself failed.
    Failed(String),
    /// Replay is about to crash or exit, as the driver did.
    Crashing(String),
    /// A call will never return: as recorded, or by a rule or a quirk.
    Hanging(String),
    /// The run diverges with this message, unless the same race is also `Raced`.
    NeedsRace {
        race: u64,
        message: String,
    },
    Raced {
        race: u64,
    },
    /// Why the emulated device has refused a call, or crashes in it.
    Refused(String),
    /// What the application has leaked, or what a fallback has emulated.
    Note(String),
    Fired(Firing),
    /// A check has found a bug in the application.
    Finding(Box<Finding>),
}

/// A fault rule has fired.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Firing {
    /// Its position among the device's rules and then the user's.
    pub rule: usize,
    /// How often it has fired in its process, this time included.
    pub times: u64,
    /// The call, or `exit`.
    pub at: String,
}

impl Report {
    pub fn findings(reports: &[Report]) -> Findings {
        let found = reports.iter().filter_map(|report| match report {
            Report::Finding(finding) => Some(Finding::clone(finding)),
            _ => None,
        });
        found.collect()
    }

    /// What to print at once.
    pub fn message(&self) -> Option<String> {
        let message = match self {
            Report::Warning(text) | Report::Dry(text) => Some(format!("cltape: warning: {text}")),
            Report::Failed(text) => Some(format!("cltape: error: {text}")),
            Report::Diverged(text)
            | Report::Crashing(text)
            | Report::Hanging(text)
            | Report::Refused(text)
            | Report::Note(text) => Some(format!("cltape: {text}")),
            Report::Opening { .. }
            | Report::Opened { .. }
            | Report::Emulated(_)
            | Report::Loaded
            | Report::Drivers(_)
            | Report::NeedsRace { .. }
            | Report::Raced { .. }
            | Report::Fired(_)
            | Report::Finding(_) => None,
        };
        message.as_deref().map(crate::text::printable)
    }
}

/// The divergences that show only once a run has ended.
pub fn missed_races(reports: &[Report]) -> impl Iterator<Item = Report> {
    let raced = reports.iter().filter_map(|report| match report {
        Report::Raced { race } => Some(race),
        _ => None,
    });
    let raced = FxHashSet::from_iter(raced);
    reports.iter().filter_map(move |report| match report {
        Report::NeedsRace { race, message } if !raced.contains(race) => {
            Some(Report::Diverged(message.clone()))
        }
        _ => None,
    })
}

/// The folder that the processes of one run share.
#[derive(Clone, Debug)]
pub struct Session(pub PathBuf);

impl Session {
    pub fn from_environment() -> Option<Session> {
        std::env::var_os(variable::SESSION).map(|folder| Session(folder.into()))
    }

    fn journal(&self) -> PathBuf {
        self.0.join("journal")
    }

    /// A flag for each recorded command, set once the run has used it.
    pub fn used_commands(&self) -> PathBuf {
        self.0.join("used")
    }

    /// Holds the command of the run, as a shell would read it.
    pub fn command(&self) -> PathBuf {
        self.0.join("command")
    }

    /// Takes a recorded process for this one. False if another has taken it.
    pub fn claim(&self, process: usize) -> bool {
        File::create_new(self.0.join(format!("claim-{process}"))).is_ok()
    }

    pub fn report(&self, report: &Report) -> io::Result<()> {
        // One write to a file opened for appending is not interleaved with another process's.
        let line = serde_json::to_string(report)? + "\n";
        let mut journal = OpenOptions::new().append(true).create(true).open(self.journal())?;
        journal.write_all(line.as_bytes())?;
        // If the pipe is full, the command is about to wake anyway.
        _ = self.open_alert().and_then(|mut alert| alert.write(&[0]));
        Ok(())
    }

    fn alert(&self) -> PathBuf {
        self.0.join("alert")
    }

    /// Open for both directions, so that it never waits, ends or raises SIGPIPE.
    fn open_alert(&self) -> io::Result<File> {
        OpenOptions::new().read(true).write(true).custom_flags(libc::O_NONBLOCK).open(self.alert())
    }

    /// Starts to follow the reports, before the application runs.
    pub fn follow(&self) -> Journal {
        _ = mknodat(CWD, self.alert(), FileType::Fifo, Mode::RUSR | Mode::WUSR, 0);
        Journal {
            path: self.journal(),
            file: None,
            alert: self.open_alert().ok(),
            unread: Vec::new(),
        }
    }
}

/// The reports of a run, as the command reads them. They are in a file, so that the application never
/// waits for the command. A named pipe beside it wakes the command.
pub struct Journal {
    path: PathBuf,
    file: Option<File>,
    alert: Option<File>,
    unread: Vec<u8>,
}

impl Journal {
    /// Can be read when there is a new report. `None` on a file system that has no named pipes.
    pub fn alert(&self) -> Option<BorrowedFd<'_>> {
        self.alert.as_ref().map(File::as_fd)
    }

    /// The reports since the last call.
    pub fn read(&mut self) -> Vec<Report> {
        _ = self.alert.as_mut().map(|alert| alert.read(&mut [0; 4096]));
        self.file = self.file.take().or_else(|| File::open(&self.path).ok());
        _ = self.file.as_mut().map(|file| file.read_to_end(&mut self.unread));
        let whole = self.unread.iter().rposition(|&byte| byte == b'\n').map_or(0, |last| last + 1);
        let lines = self.unread[..whole].split(|&byte| byte == b'\n');
        let reports = lines.filter_map(|line| serde_json::from_slice(line).ok()).collect();
        self.unread.drain(..whole);
        reports
    }
}

/// The arguments of this process.
pub fn command_line() -> Vec<String> {
    std::env::args_os().map(|argument| argument.to_string_lossy().into_owned()).collect()
}
