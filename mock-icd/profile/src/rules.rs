//! Fault rules for failures that were seen on a real machine.

use cltape_api::{Class, Entry, Id, status_name};
use cltape_faults::Rule;
use cltape_format::text::signal_name;

use crate::{Profile, queries};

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

/// The conditions that pick out one query about one platform or device. `more` is added to their
/// `args`.
pub fn asking(subject: Id, query: u32, more: &str) -> String {
    let args = format!("param_name: {}{more}", queries::name(query));
    if subject.is(Class::Platform) {
        return format!("call: clGetPlatformInfo, args: {{platform: \"{subject}\", {args}}}");
    }
    let entry = queries::numbered(query).map_or(Entry::clGetDeviceInfo, |query| query.entry);
    format!("call: {}, device: \"{subject}\", args: {{{args}}}", entry.name())
}

/// Gives a profile one more rule. `when` is the inside of its `when: (..)`.
pub fn add(profile: &mut Profile, name: &str, when: &str, failure: &Failure) -> Result<(), String> {
    if profile.faults.len() >= Rule::MOST {
        return Err(
            "it has more than 10,000 different failures; write a profile for the device".into()
        );
    }
    let effect = match failure {
        Failure::Status(status) => format!("Fail({})", status_name(*status)),
        Failure::Null => "Null".into(),
        Failure::Build { log } => format!("FailBuild({log:?})"),
        Failure::Crash(signal) => format!("Crash({})", signal_name(*signal)),
    };
    let text = format!("(name: {name:?}, when: ({when}), then: [{effect}])");
    let rule = cltape_ron::parse(&text)
        .map_err(|error| format!("no fault rule can say that {name}: {}", error.cause()));
    profile.faults.push(rule?);
    Ok(())
}
