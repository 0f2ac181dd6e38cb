//! The small values of a rule. Names from the spec are written bare, as in C.

use std::fmt;
use std::str::FromStr;

use cltape_api::{Call, Entry, Form, Group, Value, status_name};
use cltape_format::text::signal_name;
use cltape_ron::{bad_pattern, unknown};
use regex::bytes::Regex;
use ron::value::RawValue;
use serde::de::{DeserializeOwned, Error};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

/// RON has no way to ask whether a name, a number or a list comes next, so such a value is taken as
/// text and read again.
pub(super) fn raw<'de, D: Deserializer<'de>>(input: D) -> Result<String, D::Error> {
    Ok(Box::<RawValue>::deserialize(input)?.trim().get_ron().to_owned())
}

pub(super) fn reread<T: DeserializeOwned, E: Error>(text: &str) -> Result<T, E> {
    ron::from_str(text).map_err(|error| match error.code {
        ron::Error::NoSuchEnumVariant { expected, found, .. } => {
            E::unknown_variant(&found, expected)
        }
        ron::Error::Message(message) => E::custom(message),
        other => E::custom(format!("`{text}` cannot be read: {other}")),
    })
}

/// A name, a number or a string. Quotes are optional around the first two.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Word(pub(crate) String);

fn is_bare(text: &str) -> bool {
    let is_name = text.starts_with(|first: char| first.is_ascii_alphabetic())
        && text.chars().all(|letter| letter.is_ascii_alphanumeric() || letter == '_');
    (is_name && text != "Some") || number(text).is_some()
}

/// A negative number is sign-extended, as it is in a call.
fn number(text: &str) -> Option<u64> {
    let digits = text.strip_prefix('_').map_or(text, |_| "").replace('_', "");
    match digits.strip_prefix("0x") {
        Some(digits) => u64::from_str_radix(digits, 16).ok(),
        None => digits.parse().ok().or(digits.parse::<i64>().ok().map(|signed| signed as u64)),
    }
}

impl Word {
    pub(crate) fn is_null(&self) -> bool {
        self.0 == "NULL"
    }

    /// The number that the word stands for where values have this form.
    pub(crate) fn int(&self, form: Form) -> Result<u64, String> {
        let groups: &[Group] = match &form {
            Form::Symbol(group) | Form::Flags(group) => std::slice::from_ref(group),
            Form::Formats => &[Group::ChannelOrder, Group::ChannelType],
            Form::Descriptor => &[Group::MemType],
            Form::Properties(_) => &[Group::PropertyName, Group::QueueFlags],
            _ => &[],
        };
        self.0.split('|').map(str::trim).try_fold(0, |flags, name| {
            let value = number(name).or_else(|| groups.iter().find_map(|group| group.value(name)));
            value.map(|value| flags | value).ok_or_else(|| {
                let names = groups.iter().flat_map(|group| group.symbols()).map(|symbol| symbol.0);
                let what = if groups.is_empty() { "a number" } else { "a constant that goes here" };
                unknown(what, name, names)
            })
        })
    }

    /// The word as the answer to a query of this form.
    pub(crate) fn answer(&self, form: Form) -> Result<Value, String> {
        Ok(match form {
            Form::CString => Value::from_bytes(&[self.0.as_bytes(), &[0]].concat()),
            _ => Value::Int(self.int(form)?),
        })
    }
}

impl fmt::Display for Word {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl Serialize for Word {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        match RawValue::from_ron(&self.0) {
            Ok(bare) if is_bare(&self.0) => bare.serialize(out),
            _ => self.0.serialize(out),
        }
    }
}

impl<'de> Deserialize<'de> for Word {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Word, D::Error> {
        let text = raw(input)?;
        if is_bare(&text) {
            return Ok(Word(text));
        }
        let wrong = |_| D::Error::custom(format!("`{text}` is not a name, an integer or a string"));
        ron::from_str(&text).map(Word).map_err(wrong)
    }
}

/// An error code, or success.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Word", into = "Word")]
pub(crate) struct Code(pub(crate) i32);

impl TryFrom<Word> for Code {
    type Error = String;

    fn try_from(word: Word) -> Result<Code, String> {
        let code = word.int(Form::Symbol(Group::ErrorCode))? as i64;
        i32::try_from(code).map(Code).map_err(|_| format!("`{word}` does not fit a cl_int"))
    }
}

impl From<Code> for Word {
    fn from(code: Code) -> Word {
        Word(status_name(code.0))
    }
}

/// The signals by which a driver can crash.
pub const FATAL_SIGNALS: [i32; 9] = {
    use libc::{SIGABRT, SIGBUS, SIGFPE, SIGILL, SIGKILL, SIGSEGV, SIGSYS, SIGTERM, SIGTRAP};
    [SIGSEGV, SIGABRT, SIGBUS, SIGILL, SIGFPE, SIGTRAP, SIGSYS, SIGTERM, SIGKILL]
};

/// The one of [`FATAL_SIGNALS`] that has this name.
pub fn fatal_signal(name: &str) -> Result<i32, String> {
    let names = FATAL_SIGNALS.map(signal_name);
    let found = names.iter().position(|known| known == name).map(|at| FATAL_SIGNALS[at]);
    found.ok_or_else(|| unknown("a fatal signal", name, names.iter().map(String::as_str)))
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Word", into = "Word")]
pub(crate) struct Signal(pub(crate) i32);

impl TryFrom<Word> for Signal {
    type Error = String;

    fn try_from(word: Word) -> Result<Signal, String> {
        fatal_signal(&word.0).map(Signal)
    }
}

impl From<Signal> for Word {
    fn from(signal: Signal) -> Word {
        Word(signal_name(signal.0))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "f64", into = "f64")]
pub(crate) struct Chance(pub(crate) f64);

impl TryFrom<f64> for Chance {
    type Error = String;

    fn try_from(chance: f64) -> Result<Chance, String> {
        let wrong = || format!("`{chance}` is not a chance between 0 and 1, such as 0.25");
        (0.0..=1.0).contains(&chance).then_some(Chance(chance)).ok_or_else(wrong)
    }
}

impl From<Chance> for f64 {
    fn from(chance: Chance) -> f64 {
        chance.0
    }
}

/// A regular expression.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub(crate) struct Pattern {
    pub(crate) anywhere: Regex,
    pub(crate) whole: Regex,
}

impl TryFrom<String> for Pattern {
    type Error = String;

    fn try_from(pattern: String) -> Result<Pattern, String> {
        cltape_ron::admit_pattern(&pattern)?;
        let compile = |text: &str| Regex::new(text).map_err(|error| bad_pattern(&pattern, error));
        Ok(Pattern { anywhere: compile(&pattern)?, whole: compile(&format!("^(?:{pattern})$"))? })
    }
}

impl From<Pattern> for String {
    fn from(pattern: Pattern) -> String {
        pattern.anywhere.as_str().to_owned()
    }
}

impl PartialEq for Pattern {
    fn eq(&self, other: &Pattern) -> bool {
        self.anywhere.as_str() == other.anywhere.as_str()
    }
}

/// One entry point or several. None stands for all.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Calls(pub(crate) Vec<Entry>);

impl Calls {
    /// The rows that the rule covers. A function has two if its signature once changed.
    pub(crate) fn entries(&self) -> impl Iterator<Item = Entry> {
        Entry::ALL.iter().copied().filter(|entry| {
            self.0.is_empty() || self.0.iter().any(|own| own.name() == entry.row().symbol())
        })
    }

    /// A call of each with no arguments, to ask about their parameters.
    pub(super) fn blanks(&self) -> impl Iterator<Item = Call> {
        self.entries().map(|entry| Call::new(entry, []))
    }
}

impl FromStr for Calls {
    type Err = String;

    fn from_str(name: &str) -> Result<Calls, String> {
        let current = Entry::ALL.iter().filter(|entry| !entry.row().is_variant());
        let found = current.clone().find(|entry| entry.name() == name);
        let wrong = || unknown("an OpenCL function", name, current.map(|entry| entry.name()));
        found.map(|&entry| Calls(vec![entry])).ok_or_else(wrong)
    }
}

impl Serialize for Calls {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        let words: Vec<_> = self.0.iter().map(|entry| Word(entry.name().into())).collect();
        if let [only] = words.as_slice() { only.serialize(out) } else { words.serialize(out) }
    }
}

impl<'de> Deserialize<'de> for Calls {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Calls, D::Error> {
        let text = raw(input)?;
        let names: Vec<Word> =
            if text.starts_with('[') { reread(&text)? } else { vec![reread(&text)?] };
        if names.is_empty() {
            return Err(D::Error::custom("`call` names no function; leave it out to mean all"));
        }
        let each = names.iter().map(|name| name.0.parse::<Calls>().map(|calls| calls.0));
        Ok(Calls(each.collect::<Result<Vec<_>, _>>().map_err(D::Error::custom)?.concat()))
    }
}
