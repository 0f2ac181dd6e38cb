//! An application, how to run it, and how it ended.

use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use cltape_format::{Exit, Meter};

type Listener = Arc<dyn Fn(&str) + Send + Sync>;

#[derive(Clone)]
pub struct Launch {
    /// The program and its arguments.
    pub command: Vec<OsString>,
    /// The working folder, where it is not this process's.
    pub folder: Option<PathBuf>,
    /// What is added to the environment.
    pub variables: Vec<(OsString, OsString)>,
    pub timeout: Option<Duration>,
    /// Stand in for `libOpenCL.so.1` even where there is a loader.
    pub drop_in: bool,
    /// Make the host repeat itself. A replay does as its capture says.
    pub is_steady: bool,
    /// Hide the application's caches of binaries, as a steady run does.
    pub has_cold_caches: bool,
    /// This process stands for the application: it passes signals on, and lets daemons live.
    /// Otherwise nothing that the application started outlives it.
    pub is_wrapper: bool,
    /// Told each thing that the user should know, as soon as it is known.
    pub say: Listener,
    /// Told how the run went, where there is nothing wrong.
    pub note: Listener,
    /// Gives what shows the progress of some work on a large capture.
    pub meter: fn(&'static str) -> Meter,
}

impl Launch {
    /// With no time limit, and nobody listening.
    pub fn new(command: impl IntoIterator<Item = impl Into<OsString>>) -> Launch {
        Launch {
            command: command.into_iter().map(Into::into).collect(),
            folder: None,
            variables: Vec::new(),
            timeout: None,
            drop_in: false,
            is_steady: false,
            has_cold_caches: false,
            is_wrapper: false,
            say: Arc::new(|_| {}),
            note: Arc::new(|_| {}),
            meter: |_| Meter::default(),
        }
    }

    pub fn words(&self) -> Vec<String> {
        self.command.iter().map(|word| word.to_string_lossy().into_owned()).collect()
    }
}

/// How a run ended, all things considered.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Verdict {
    /// As the application did.
    Ended(Exit),
    Diverged,
    TimedOut,
    /// cltape itself failed, and has said why.
    Failed,
}
