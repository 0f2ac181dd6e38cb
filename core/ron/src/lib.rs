//! Reading the RON that people write: profiles, fault rules and the project file. A mistake is
//! named with its line, its column and the nearest valid name.
//!
//! A `Deserialize` implementation can check a value as late as it likes. If its message begins with
//! a word in backticks, the mistake is placed at the last mention of that word so far.
//!
//! Internal to cltape: this crate has no stable API.

mod patterns;

use std::fmt;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use cltape_format::text::{printable, ron_cause, ron_hint};
use ron::error::{Position, SpannedError};
use ron::extensions::Extensions;
use serde::Serialize;
use serde::de::DeserializeOwned;

pub use patterns::{admit_pattern, bad_pattern};

const LARGEST_FILE: u64 = 4 << 20;
const LONGEST_EXCERPT: usize = 100;
const MOST_LISTED: usize = 8;
const MOST_MENTIONS: usize = 100;

#[derive(Clone, Debug)]
pub struct Error {
    path: Option<PathBuf>,
    place: Option<Place>,
    cause: String,
}

#[derive(Clone, Debug)]
struct Place {
    line: usize,
    column: usize,
    text: String,
}

impl Error {
    /// A mistake that shows only after parsing. It is placed at the last mention in `text` of the
    /// word in backticks that `cause` begins with.
    pub fn about(text: &str, cause: String) -> Error {
        let place = subject(&cause).and_then(|word| last_mention(text, word));
        Error { path: None, place: place.map(|offset| Place::at(text, offset)), cause }
    }

    /// A mistake at a byte offset of `text`.
    pub fn at(text: &str, offset: usize, cause: String) -> Error {
        Error { path: None, place: Some(Place::at(text, offset)), cause }
    }

    pub fn cause(&self) -> &str {
        &self.cause
    }

    pub fn in_file(self, path: &Path) -> Error {
        Error { path: Some(path.into()), ..self }
    }

    fn of(text: &str, SpannedError { code, span }: SpannedError) -> Error {
        let cause = match code {
            ron::Error::NoSuchEnumVariant { expected, found, .. } => {
                unknown("a name that goes here", &found, expected.iter().copied())
            }
            ron::Error::NoSuchStructField { expected, found, .. } => {
                unknown("a field that goes here", &found, expected.iter().copied())
            }
            other => ron_cause(&other),
        };
        let end = offset_of(text, span.end);
        let offset = subject(&cause).and_then(|word| last_mention(&text[..end], word));
        let offset = offset.unwrap_or(end);
        let cause = cause + ron_hint(text[offset..].chars().next());
        Error::at(text, offset, cause)
    }
}

impl Place {
    fn at(text: &str, offset: usize) -> Place {
        let start = text[..offset].rfind('\n').map_or(0, |at| at + 1);
        Place {
            line: text[..offset].matches('\n').count() + 1,
            column: text[start..offset].chars().count() + 1,
            text: text[start..].lines().next().unwrap_or_default().replace('\t', " "),
        }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(path) = &self.path {
            write!(f, "{}: ", path.display())?;
        }
        let cause = printable(&self.cause);
        let Some(Place { line, column, text }) = &self.place else { return f.write_str(&cause) };
        write!(f, "line {line}, column {column}: {cause}")?;
        if !text.trim().is_empty() && text.len() <= LONGEST_EXCERPT {
            write!(f, "\n  {}\n  {:>column$}", printable(text), "^")?;
        }
        Ok(())
    }
}

impl std::error::Error for Error {}

fn options() -> ron::Options {
    ron::Options::default().with_default_extension(Extensions::IMPLICIT_SOME)
}

/// The text of a file that people edit.
pub fn text(path: &Path) -> Result<String, Error> {
    let error = |cause| Error { path: Some(path.into()), place: None, cause };
    let found = std::fs::metadata(path).map_err(|cause| error(cause.to_string()))?;
    if !found.is_file() || found.len() > LARGEST_FILE {
        return Err(error("expected a RON file of at most 4 MiB".into()));
    }
    // A profile can name any file, and those of /proc and /sys may block or never end.
    let mut bytes = Vec::new();
    let read = File::open(path).and_then(|file| file.take(found.len()).read_to_end(&mut bytes));
    read.map(|_| cltape_format::text::decode(&bytes)).map_err(|cause| error(cause.to_string()))
}

pub fn read<T: DeserializeOwned>(path: &Path) -> Result<T, Error> {
    parse(&text(path)?).map_err(|error| error.in_file(path))
}

/// `Some(..)` may be left out. Line ends read as `\n`, also inside strings.
pub fn parse<T: DeserializeOwned>(text: &str) -> Result<T, Error> {
    if text.trim().is_empty() {
        return Err(Error { path: None, place: None, cause: "the file is empty".into() });
    }
    let text = text.replace("\r\n", "\n").replace('\r', "\n") + "\n";
    let attempt = |text: &str| {
        patterns::in_one_file(|| options().from_str(text)).map_err(|error| Error::of(text, error))
    };
    // A web page puts no-break spaces in place of plain ones, and RON allows them only in strings.
    match attempt(&text) {
        Err(_) if text.contains('\u{a0}') => attempt(&text.replace('\u{a0}', " ")),
        result => result,
    }
}

/// RON that [`parse`] reads back. What is nested deeper than `depth` stays on one line.
pub fn write<T: Serialize>(value: &T, depth: usize) -> String {
    let style = ron::ser::PrettyConfig::new().depth_limit(depth);
    options().to_string_pretty(value, style).expect("cltape's own types have a RON form")
}

/// Says that `found` is not `what`, and names the nearest valid name, or all of a few.
pub fn unknown<'a>(what: &str, found: &str, valid: impl IntoIterator<Item = &'a str>) -> String {
    let valid: Vec<_> = valid.into_iter().collect();
    let start = |word: &str| word[..word.floor_char_boundary(LONGEST_EXCERPT)].to_lowercase();
    let lower = start(found);
    let likeness = |name: &str| strsim::normalized_damerau_levenshtein(&start(name), &lower);
    let nearest = valid.iter().max_by(|first, second| likeness(first).total_cmp(&likeness(second)));
    match nearest {
        None => format!("`{found}` is not {what}"),
        Some(name) if likeness(name) < 0.4 && valid.len() <= MOST_LISTED => {
            format!("`{found}` is not {what}; expected `{}`", valid.join("`, `"))
        }
        Some(name) => format!("`{found}` is not {what}; did you mean `{name}`?"),
    }
}

fn subject(cause: &str) -> Option<&str> {
    Some(cause.strip_prefix('`')?.split_once('`')?.0).filter(|word| !word.is_empty())
}

/// Where `word` last stands by itself, outside a line comment if it does anywhere.
fn last_mention(text: &str, word: &str) -> Option<usize> {
    let is_letter = |letter: char| letter.is_alphanumeric() || letter == '_';
    let mut mentions = text.rmatch_indices(word).map(|(at, _)| at).filter(|&at| {
        !text[..at].ends_with(is_letter) && !text[at + word.len()..].starts_with(is_letter)
    });
    let is_comment = |at: usize| text[..at].rsplit('\n').next().unwrap_or_default().contains("//");
    mentions.clone().take(MOST_MENTIONS).find(|&at| !is_comment(at)).or_else(|| mentions.next())
}

fn offset_of(text: &str, Position { line, col }: Position) -> usize {
    let start: usize = text.split_inclusive('\n').take(line - 1).map(str::len).sum();
    start + text[start..].chars().take(col - 1).map(char::len_utf8).sum::<usize>()
}

#[cfg(test)]
mod tests {
    use serde::Deserialize;

    #[derive(Debug, Deserialize, PartialEq)]
    #[serde(deny_unknown_fields)]
    struct Fruit {
        colour: Option<Colour>,
        name: Option<String>,
    }

    #[derive(Debug, Deserialize, PartialEq)]
    enum Colour {
        Green,
        Yellow,
    }

    #[test]
    fn a_mistake_gets_its_place_and_the_nearest_name() {
        for (text, start) in [
            (
                "(\n  color: Green)",
                "line 2, column 3: `color` is not a field that goes here; did you mean `colour`?",
            ),
            (
                "(name: \"é\",\r\n colour: Yelow)",
                "line 2, column 10: `Yelow` is not a name that goes here; did you mean `Yellow`?",
            ),
            (
                "\u{1b}[1m()",
                "line 1, column 1: Expected opening `(` for struct `Fruit`; remove the",
            ),
            ("//", "line 2, column 1: Expected opening `(` for struct `Fruit`, but the file ends"),
            (" \n", "the file is empty"),
            ("(name: “a”)", "line 1, column 8: Expected string; use straight quotes"),
        ] {
            let error = super::parse::<Fruit>(text).unwrap_err().to_string();
            assert!(error.starts_with(start), "{error}");
        }
    }

    #[test]
    fn no_break_spaces_are_plain_ones_unless_only_strings_have_them() {
        let name = |text| super::parse::<Fruit>(text).unwrap().name.unwrap();
        assert_eq!(name("(\u{a0}name:\u{a0}\"a\u{a0}b\")"), "a b");
        assert_eq!(name("(name: \"a\u{a0}b\")"), "a\u{a0}b");
    }

    #[test]
    fn line_ends_do_not_matter() {
        let fruit: Fruit = super::parse("(name: \"a\r\nb\") // no line end").unwrap();
        assert_eq!(fruit, Fruit { colour: None, name: Some("a\nb".into()) });
    }
}
