//! A fault rule as people write it. The names of fields and variants are a file format.

mod check;
mod counterparts;
mod replacement;
mod shorthand;
mod test;
mod words;

use std::collections::BTreeMap;
use std::fmt;
use std::path::Path;

use cltape_source::{PointerForArray, Preprocessed};
use serde::{Deserialize, Serialize, Serializer};

pub use counterparts::Counterpart;
pub(crate) use replacement::{PARAMETER, Replacement};
pub(crate) use test::Test;
pub(crate) use words::{Calls, Chance, Code, Pattern, Signal, Word};
pub use words::{FATAL_SIGNALS, fatal_signal};

/// What a file given to `--faults` holds.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct RuleFile {
    #[serde(deserialize_with = "check::together")]
    pub rules: Vec<Rule>,
}

/// A rule that makes sense: each name in it is known, and each effect fits its calls.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Fields", into = "Fields")]
pub struct Rule(pub(crate) Fields);

/// The fields of a rule, before they are checked.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename = "Rule", deny_unknown_fields)]
pub(crate) struct Fields {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) name: Option<String>,
    /// For people: where the behaviour was seen, and what about it is assumed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) note: Option<String>,
    pub(crate) when: Trigger,
    pub(crate) then: Vec<Effect>,
}

/// Every condition that is given must hold.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Trigger {
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) call: Calls,
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) exit: bool,
    /// By the parameter's name in the spec.
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) args: BTreeMap<Word, Test>,
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) kernel: Option<Pattern>,
    #[serde(skip_serializing_if = "is_default", serialize_with = "plainly")]
    pub(crate) work_group: Option<Test>,
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) source: Option<Pattern>,
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) preprocessed: Option<Pattern>,
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) uses: Option<Construct>,
    /// One exact source, by its [`source_hash`].
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) source_hash: Option<String>,
    #[serde(skip_serializing_if = "is_default", serialize_with = "plainly")]
    pub(crate) source_size: Option<Test>,
    #[serde(skip_serializing_if = "is_default", serialize_with = "plainly")]
    pub(crate) kernel_count: Option<Test>,
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) device: Option<Pattern>,
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) waits_for: Option<Awaited>,
    /// What the objects of the call answer to queries.
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) state: BTreeMap<Word, Test>,
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) live: BTreeMap<Live, Test>,
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) after: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) unless: Option<String>,
    /// Counts the calls that meet the conditions above.
    #[serde(skip_serializing_if = "is_default", serialize_with = "plainly")]
    pub(crate) nth: Option<Test>,
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) chance: Option<Chance>,
    /// The chance that the rule is in force at all, drawn once for a run.
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) runs: Option<Chance>,
}

/// A piece of OpenCL C that no pattern can describe.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum Construct {
    PointerForArray,
}

impl Construct {
    pub(crate) fn find(self, source: &Preprocessed) -> Option<&PointerForArray> {
        match self {
            Construct::PointerForArray => source.pointer_for_array.as_ref(),
        }
    }
}

/// What one and the same event in a call's wait list must be.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Awaited {
    /// Its `cl_command_type`.
    #[serde(skip_serializing_if = "is_default", serialize_with = "plainly")]
    pub(crate) command: Option<Test>,
    /// A user event is in no queue, and so has neither value.
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) other_queue: Option<bool>,
    /// As far as the application knows, so that the driver's timing does not decide it.
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) complete: Option<bool>,
}

/// Names a program's source, its strings joined. Rule files hold it, so it must never change.
pub fn source_hash(source: &[u8]) -> String {
    format!("{:016x}", twox_hash::XxHash3_64::oneshot(source))
}

/// RON would put `Some(..)` around a bare word.
fn plainly<S: Serializer>(test: &Option<Test>, out: S) -> Result<S::Ok, S::Error> {
    test.as_ref().expect("a missing test is skipped").serialize(out)
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Live {
    Contexts,
    Queues,
    Mems,
    Samplers,
    Programs,
    Kernels,
    Events,
    /// Of device memory, with what the call would allocate.
    Bytes,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum Effect {
    /// The call is not made, and gives this status.
    Fail(Code),
    /// The call is made, and gives this status whatever came of it.
    Status(Code),
    /// The call is not made, and gives NULL and success.
    Null,
    /// The call is not made, and gives success. A command still has its event.
    Skip,
    FailEvent(Code),
    /// This call and all later work on its device fail.
    LoseDevice(Code),
    FailBuild(String),
    /// The declaration of one overload of a built-in function, and the expression that it gives.
    ReplaceFunction(String, String),
    Answer(Word),
    Append(String),
    Replace(Pattern, String),
    Output(Word, u64),
    Unwritten(Word),
    Times(Times),
    /// The command starts only once its own queue is flushed.
    UntilFlush,
    Corrupt,
    Print(String),
    Crash(Signal),
    Hang,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum Times {
    Scaled(f64),
    Reversed,
    Zero,
    Garbage,
}

impl RuleFile {
    /// The rules of each file in turn.
    pub fn read_all(paths: &[impl AsRef<Path>]) -> Result<Vec<Rule>, cltape_ron::Error> {
        let rules = |path: &Path| cltape_ron::read(path).map(|file: RuleFile| file.rules);
        Ok(paths.iter().map(|path| rules(path.as_ref())).collect::<Result<Vec<_>, _>>()?.concat())
    }
}

impl Fields {
    /// The text of its last `FailBuild`.
    pub(crate) fn build_log(&self) -> Option<&String> {
        self.then.iter().rev().find_map(|effect| match effect {
            Effect::FailBuild(log) => Some(log),
            _ => None,
        })
    }
}

impl From<Rule> for Fields {
    fn from(rule: Rule) -> Fields {
        rule.0
    }
}

impl Rule {
    pub fn name(&self) -> Option<&str> {
        self.0.name.as_deref()
    }

    pub fn note(&self) -> Option<&str> {
        self.0.note.as_deref()
    }

    /// The rule's name, or else all of it.
    pub fn title(&self) -> String {
        let title = self.name().map_or_else(|| self.to_string(), |name| format!("\"{name}\""));
        cltape_format::text::printable(&title)
    }
}

/// Its RON form, on one line.
impl fmt::Display for Rule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&cltape_ron::write(self, 0))
    }
}

#[cfg(test)]
mod tests;
