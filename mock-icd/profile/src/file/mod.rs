//! A profile as it stands in a file. The names of fields and variants are a file format.

mod literal;
mod merge;
mod write;

use std::collections::BTreeMap;
use std::fmt;
use std::num::NonZeroU64;

use cltape_api::{Group, Value};
use cltape_faults::{Rule, fatal_signal};
use cltape_ron::unknown;
use serde::de::{Error, MapAccess, Visitor};
use serde::{Deserialize, Deserializer};

use crate::queries::{self, Subject};
use crate::{Check, ImageFormats, Origin, Quirk};
pub(crate) use literal::Literal;

#[derive(Default, Deserialize)]
#[serde(rename = "Profile", default, deny_unknown_fields)]
pub(crate) struct File {
    pub(crate) extends: Option<String>,
    summary: Option<String>,
    sources: Vec<String>,
    platforms: Vec<PlatformEntry>,
    faults: Vec<Rule>,
}

#[derive(Default, Deserialize)]
#[serde(rename = "Platform", default, deny_unknown_fields)]
struct PlatformEntry {
    removed: bool,
    #[serde(deserialize_with = "of_platform")]
    recorded: Answers,
    #[serde(deserialize_with = "of_platform")]
    reported: Answers,
    #[serde(deserialize_with = "of_platform")]
    assumed: Answers,
    without: Vec<Literal>,
    devices: Vec<DeviceEntry>,
}

#[derive(Default, Deserialize)]
#[serde(rename = "Device", default, deny_unknown_fields)]
struct DeviceEntry {
    removed: bool,
    #[serde(deserialize_with = "of_device")]
    recorded: Answers,
    #[serde(deserialize_with = "of_device")]
    reported: Answers,
    #[serde(deserialize_with = "of_device")]
    assumed: Answers,
    without: Vec<Literal>,
    images: Option<ImagesEntry>,
    timing: Option<TimingEntry>,
    quirks: Option<QuirksEntry>,
    max_kernel_tokens: Option<u64>,
}

#[derive(Default, Deserialize)]
#[serde(rename = "Images", default, deny_unknown_fields)]
struct ImagesEntry {
    origin: Origin,
    lists: Vec<FormatList>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct FormatList {
    access: Vec<Access>,
    types: Vec<ImageType>,
    formats: Vec<(ChannelOrder, Vec<ChannelType>)>,
}

#[derive(Default, Deserialize)]
#[serde(rename = "Timing", default, deny_unknown_fields)]
struct TimingEntry {
    origin: Origin,
    queued_ns: Option<u64>,
    waiting_ns: Option<u64>,
    items_per_second: Option<NonZeroU64>,
    bytes_per_second: Option<NonZeroU64>,
}

#[derive(Default, Deserialize)]
#[serde(rename = "Quirks", default, deny_unknown_fields)]
struct QuirksEntry {
    origin: Origin,
    checks: BTreeMap<Check, Quirk>,
}

/// Declares types that are read from one word, so that a wrong one is reported where it stands.
macro_rules! words {
    ($($name:ident($value:ty) = $read:expr;)*) => {$(
        #[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
        struct $name($value);

        impl<'de> Deserialize<'de> for $name {
            fn deserialize<D: Deserializer<'de>>(input: D) -> Result<$name, D::Error> {
                let read: fn(&Literal) -> Result<$value, String> = $read;
                read(&Literal::deserialize(input)?).map($name).map_err(D::Error::custom)
            }
        }
    )*};
}

words! {
    Access(u64) = access;
    ImageType(u32) = |word| constant(word, Group::MemType);
    ChannelOrder(u32) = |word| constant(word, Group::ChannelOrder);
    ChannelType(u32) = |word| constant(word, Group::ChannelType);
}

fn constant(word: &Literal, group: Group) -> Result<u32, String> {
    u32::try_from(word.symbol(group)?).map_err(|_| format!("`{word}` does not fit a cl_uint"))
}

fn access(word: &Literal) -> Result<u64, String> {
    let names = ImageFormats::ACCESS.into_iter().filter_map(|flag| Group::MemFlags.name(flag));
    let flag = Group::MemFlags.value(&word.word());
    flag.filter(|flag| ImageFormats::ACCESS.contains(flag))
        .ok_or_else(|| unknown("a kind of access", &word.word(), names))
}

impl<'de> Deserialize<'de> for Check {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Check, D::Error> {
        let name = Literal::deserialize(input)?.word();
        let names = Check::ALL.iter().map(|check| check.name());
        Check::named(&name).ok_or_else(|| D::Error::custom(unknown("a check", &name, names)))
    }
}

pub(crate) fn status<'de, D: Deserializer<'de>>(input: D) -> Result<i32, D::Error> {
    let word = Literal::deserialize(input)?;
    let named = |_| word.symbol(Group::ErrorCode).map(|code| code as i32);
    word.word().parse().or_else(named).map_err(D::Error::custom)
}

pub(crate) fn signal<'de, D: Deserializer<'de>>(input: D) -> Result<i32, D::Error> {
    fatal_signal(&Literal::deserialize(input)?.word()).map_err(D::Error::custom)
}

/// The answers of one origin.
type Answers = BTreeMap<u32, Value>;

fn of_platform<'de, D: Deserializer<'de>>(input: D) -> Result<Answers, D::Error> {
    input.deserialize_map(AnswersOf(Subject::Platform))
}

fn of_device<'de, D: Deserializer<'de>>(input: D) -> Result<Answers, D::Error> {
    input.deserialize_map(AnswersOf(Subject::Device))
}

/// A query by its name, or by its number if cltape knows no name for it.
fn query(word: &Literal, subject: Subject) -> Result<u32, String> {
    let name = word.word();
    let number = word.number().ok().and_then(|number| u32::try_from(number).ok());
    match (queries::named(&name).or_else(|| queries::numbered(number?)), number) {
        (Some(query), _) => match Subject::of(query) {
            Some(own) if own == subject => Ok(query.value),
            Some(own) => Err(format!("`{name}` is a query of the {}; move it there", own.name())),
            None => Err(format!("`{name}` is answered from the objects of a run; leave it out")),
        },
        (None, Some(number)) => Ok(number),
        (None, None) => {
            let names = subject.queries().map(|query| query.name);
            Err(unknown(&format!("a query of a {}", subject.name()), &name, names))
        }
    }
}

struct AnswersOf(Subject);

impl<'de> Visitor<'de> for AnswersOf {
    type Value = Answers;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("queries and their answers, in braces")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Answers, A::Error> {
        let mut answers = Answers::new();
        while let Some(key) = map.next_key::<Literal>()? {
            let (query, name) = (query(&key, self.0).map_err(A::Error::custom)?, key.word());
            let answer = map.next_value::<Literal>()?.answer(query, &name);
            if answers.insert(query, answer.map_err(A::Error::custom)?).is_some() {
                return Err(A::Error::custom(format!("`{name}` is given twice; keep one")));
            }
        }
        Ok(answers)
    }
}
