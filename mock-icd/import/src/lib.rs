//! Turns the output of clinfo and similar tools, as people paste it, into a device profile.
//! `docs/import.md` describes what is understood.
//!
//! The text is cleaned ([`paste`]), and its dumps are found ([`dumps`]) and cut into rows ([`rows`],
//! [`json`], [`labelled`]). The rows of one dump are sorted into platforms and devices ([`machine`]),
//! and a built-in device gives what they lack ([`relative`]).
//!
//! Internal to cltape: this crate has no stable API.

/// A regular expression that is compiled once.
macro_rules! pattern {
    ($pattern:expr) => {{
        static PATTERN: std::sync::LazyLock<regex::Regex> =
            std::sync::LazyLock::new(|| regex::Regex::new($pattern).expect("the pattern is valid"));
        &*PATTERN
    }};
}

mod answers;
mod dumps;
mod errors;
mod json;
mod labelled;
mod labels;
mod machine;
mod numbers;
mod paste;
mod relative;
mod remark;
mod rows;
mod words;
mod wraps;

use std::cmp::Reverse;
use std::io::{self, Read};

use cltape_api::{Id, cl};
use cltape_profile::Profile;

pub use labels::Format;
pub use relative::{Basis, Like, Relative};
pub use remark::Remark;

use labels::Meaning;
use rows::Dump;

const LARGEST_TEXT: u64 = 32 << 20;
const MOST_LINES: usize = 1_000_000;

#[derive(Default)]
pub struct Options {
    /// Which of the text's dumps to read, from 1. The default is the longest.
    pub dump: Option<usize>,
    pub like: Like,
}

pub struct Import {
    /// A complete profile. The values that the dump leaves out are marked as assumed.
    pub profile: Profile,
    /// Every dump in the text, in order.
    pub dumps: Vec<Found>,
    /// The position of the one that was read.
    pub chosen: usize,
    /// The built-in device that each device is nearest to, where there is one.
    pub relatives: Vec<Relative>,
    /// The devices that lack main figures and have no relative. They get the spec's minimum.
    pub unmatched: Vec<Id>,
    /// The lines within the dump that were not understood, in order.
    pub unread: Vec<Remark>,
    /// The other problems, in the order of the lines.
    pub remarks: Vec<Remark>,
}

/// A dump in the text.
#[derive(Debug)]
pub struct Found {
    pub format: Format,
    /// Its first and last lines.
    pub lines: (usize, usize),
    /// The names of its devices.
    pub devices: Vec<String>,
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(
        "there is no device dump in this text; give it the output of `clinfo`, or one line that names the GPU"
    )]
    NoDump,
    #[error("there is no dump {wanted}; this text has {count}")]
    NoSuchDump { wanted: usize, count: usize },
    #[error("the text is larger than {} MiB; cut it down to the dump", LARGEST_TEXT >> 20)]
    TooLarge,
    #[error(
        "the keys of this JSON have been sorted or moved; give it as `clinfo --json` prints it"
    )]
    Reordered,
    #[error(transparent)]
    Io(#[from] io::Error),
    #[error("{0}")]
    TooMany(String),
    #[error("the dump cannot be like {name}: {cause}")]
    Unlike { name: String, cause: String },
}

/// As [`Options::read`], with the defaults.
pub fn read(input: impl Read) -> Result<Import, Error> {
    Options::default().read(input)
}

/// As [`Options::import`], with the defaults.
pub fn import(text: &str) -> Result<Import, Error> {
    Options::default().import(text)
}

impl Options {
    /// Reads UTF-8, or whatever a byte order mark says.
    pub fn read(&self, input: impl Read) -> Result<Import, Error> {
        let mut bytes = Vec::new();
        if input.take(LARGEST_TEXT + 1).read_to_end(&mut bytes)? as u64 > LARGEST_TEXT {
            return Err(Error::TooLarge);
        }
        self.import(&encoding_rs::UTF_8.decode(&bytes).0)
    }

    pub fn import(&self, text: &str) -> Result<Import, Error> {
        if text.matches('\n').count().max(text.matches('\r').count()) > MOST_LINES {
            return Err(Error::TooMany(
                "the text has more than a million lines; cut it down to the dump".into(),
            ));
        }
        if json::is_reordered(text) {
            return Err(Error::Reordered);
        }
        let lines = wraps::separate(paste::lines(text));
        let mut dumps = dumps::all(&lines);
        if dumps.is_empty() {
            dumps = relative::mentions(&lines);
        }
        let found = dumps.iter().map(Found::of).collect();
        let chosen = self.choose(&dumps)?;
        let mut dump = dumps.swap_remove(chosen);
        let mut profile = machine::assemble(&mut dump)?;
        let (relatives, unmatched) = relative::complete(&mut profile, &self.like)?;
        profile.summary = profile.device_names();
        dump.remarks.sort();
        let (unread, remarks) = dump.remarks.into_iter().partition(Remark::is_unread);
        Ok(Import { profile, dumps: found, chosen, relatives, unmatched, unread, remarks })
    }

    fn choose(&self, dumps: &[Dump]) -> Result<usize, Error> {
        let count = dumps.len();
        let longest = (0..count).min_by_key(|&at| Reverse(dumps[at].rows.len()));
        match (longest, self.dump) {
            (None, _) => Err(Error::NoDump),
            (Some(longest), None) => Ok(longest),
            (_, Some(wanted)) if (1..=count).contains(&wanted) => Ok(wanted - 1),
            (_, Some(wanted)) => Err(Error::NoSuchDump { wanted, count }),
        }
    }
}

impl Found {
    fn of(dump: &Dump) -> Found {
        let names = dump.rows.iter().filter(|row| row.meaning == Meaning::One(cl::CL_DEVICE_NAME));
        let mut devices: Vec<_> = names.map(|row| row.value.clone()).collect();
        devices.dedup();
        Found { format: dump.format, lines: dump.lines(), devices }
    }
}

#[cfg(test)]
mod tests;
