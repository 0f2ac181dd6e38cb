//! What a replay with `--fallback` has taken from the emulated device, and not from the capture.

use std::fmt;

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Emulation {
    /// The test that was running, if the application's test runner says so.
    pub test: Option<String>,
    pub what: Emulated,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Emulated {
    /// A launch of the kernel with this name.
    Launch(String),
    /// Data that the application has read.
    Read,
    Build,
    /// The answer to any other call, as messages name it.
    Call(String),
}

impl Emulation {
    pub fn in_current_test(what: Emulated) -> Emulation {
        // pytest sets this to the id of the test, followed by its phase, such as " (call)".
        let current = std::env::var("PYTEST_CURRENT_TEST").ok();
        let test = current.and_then(|text| Some(text.rsplit_once(" (")?.0.to_owned()));
        Emulation { test, what }
    }
}

impl fmt::Display for Emulated {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Emulated::Launch(kernel) => write!(f, "a launch of {kernel}"),
            Emulated::Read => f.write_str("a read"),
            Emulated::Build => f.write_str("a build"),
            Emulated::Call(title) => f.write_str(title),
        }
    }
}
