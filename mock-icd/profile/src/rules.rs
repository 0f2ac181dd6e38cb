//! Fault rules for failures that were seen on a real machine.

use cltape_api::{Class, Id, status_name};
use cltape_faults::Rule;
use cltape_format::text::signal_name;

use crate::queries;

/// How a call failed.
#[derive(Clone, Debug, PartialEq)]
pub enum Failure {
    Status(i32),
    /// It gave NULL, and no error.
    Null,
    Build {
        log: String,
    },
    Crash(i32),
}

/// The conditions that pick out one query about one platform or device.
pub fn asking(subject: Id, query: u32) -> String {
    let name = queries::name(query);
    match subject.class() {
        Some(Class::Platform) => {
            format!(
                "call: clGetPlatformInfo, args: {{platform: \"{subject}\", param_name: {name}}}"
            )
        }
        _ => format!("call: clGetDeviceInfo, device: \"{subject}\", args: {{param_name: {name}}}"),
    }
}

/// `when` is the inside of a rule's `when: (..)`.
///
/// # Panics
/// If that makes no sense.
pub fn rule(name: &str, when: &str, failure: &Failure) -> Rule {
    let effect = match failure {
        Failure::Status(status) => format!("Fail({})", status_name(*status)),
        Failure::Null => "Null".into(),
        Failure::Build { log } => format!("FailBuild({log:?})"),
        Failure::Crash(signal) => format!("Crash({})", signal_name(*signal)),
    };
    let text = format!("(name: {name:?}, when: ({when}), then: [{effect}])");
    cltape_ron::parse(&text).unwrap_or_else(|error| panic!("{text} is not a rule: {error}"))
}
