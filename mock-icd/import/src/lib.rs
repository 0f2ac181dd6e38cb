//! Turns the output of clinfo and similar tools, as people paste it, into a device profile.
//! `docs/import.md` describes what is understood.
//!
//! The text is cleaned ([`paste`]), one dump is picked from it and cut into rows ([`rows`], [`json`]),
//! and the rows are sorted into platforms and devices ([`machine`]).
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
mod errors;
mod json;
mod labels;
mod machine;
mod paste;
mod rows;
mod words;
mod wraps;

use std::io::{self, Read};

use cltape_profile::Profile;

pub use labels::Format;

const LARGEST_TEXT: u64 = 32 << 20;
const MOST_LINES: usize = 1_000_000;
const UNREAD: &str = "not understood";

pub struct Import {
    /// A complete profile. The values that the dump leaves out are marked as assumed.
    pub profile: Profile,
    pub format: Format,
    /// The first and last lines of the dump.
    pub lines: (usize, usize),
    /// The lines within the dump that were not understood, in order.
    pub unread: Vec<Remark>,
    /// The other problems, in the order of the lines.
    pub remarks: Vec<Remark>,
}

/// Something about a line that the user should know.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Remark {
    pub line: usize,
    pub text: String,
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("there is no device dump in this text; give it the whole output of `clinfo`")]
    NoDump,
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
}

/// Reads UTF-8, or whatever a byte order mark says.
pub fn read(input: impl Read) -> Result<Import, Error> {
    let mut bytes = Vec::new();
    if input.take(LARGEST_TEXT + 1).read_to_end(&mut bytes)? as u64 > LARGEST_TEXT {
        return Err(Error::TooLarge);
    }
    import(&encoding_rs::UTF_8.decode(&bytes).0)
}

pub fn import(text: &str) -> Result<Import, Error> {
    if text.matches('\n').count().max(text.matches('\r').count()) > MOST_LINES {
        return Err(Error::TooMany(
            "the text has more than a million lines; cut it down to the dump".into(),
        ));
    }
    if json::is_reordered(text) {
        return Err(Error::Reordered);
    }
    let lines = paste::lines(text);
    let dumps = [rows::dump(&lines), json::dump(&lines)].into_iter().flatten();
    let mut dump = dumps.max_by_key(|dump| dump.rows.len()).ok_or(Error::NoDump)?;
    let first_and_last = dump.rows.first().zip(dump.rows.last());
    let lines = first_and_last.map(|(first, last)| (first.line, last.line)).ok_or(Error::NoDump)?;
    let mut profile = machine::assemble(&mut dump)?;
    profile.complete();
    profile.summary = profile.device_names();
    dump.remarks.sort();
    let (unread, remarks) =
        dump.remarks.into_iter().partition(|remark| remark.text.starts_with(UNREAD));
    Ok(Import { profile, format: dump.format, lines, unread, remarks })
}

impl Remark {
    fn new(line: usize, text: impl Into<String>) -> Remark {
        Remark { line, text: text.into() }
    }

    fn not_understood(line: usize, text: &str) -> Remark {
        const LONGEST: usize = 90;
        let words = text.split_whitespace().flat_map(|word| word.chars().chain([' ']));
        let excerpt: String = words.take(LONGEST).collect();
        Remark::new(line, format!("{UNREAD}: {}", excerpt.trim_end()))
    }
}

#[cfg(test)]
mod tests;
