//! Launching an application on a stack of drivers, and judging how it ended.
//!
//! Internal to cltape: this crate has no stable API.

mod child;
pub mod describe;
pub mod library;
mod output;
mod record;
mod replay;
mod stage;

use std::ffi::OsString;
use std::time::Duration;

use cltape_format::Exit;

pub use child::CannotStart;
pub use output::Output;
pub use record::Record;
pub use replay::Replay;

/// An application, and how to run it.
pub struct Launch {
    /// The program and its arguments.
    pub command: Vec<OsString>,
    pub timeout: Option<Duration>,
    /// Stand in for `libOpenCL.so.1` even where there is a loader.
    pub drop_in: bool,
    /// Told each thing that the user should know, as soon as it is known.
    pub say: fn(&str),
    /// Told how the run went, where there is nothing wrong.
    pub note: fn(&str),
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

/// A number with its noun: "1 launch", "2 launches".
pub fn counted(number: u64, one: &str, many: &str) -> String {
    format!("{number} {}", if number == 1 { one } else { many })
}
