//! What the summary says about the lines of the text.

use std::fmt;

use crate::paste::Line;

const UNREAD: &str = "not understood";

/// Of more lines in a row that are not understood, the rest are given by their numbers.
const MOST_QUOTED: usize = 20;

/// Something about a line, or about several in a row, that the user should know.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Remark {
    pub line: usize,
    pub last: usize,
    pub text: String,
}

impl Remark {
    pub(crate) fn new(line: usize, text: impl Into<String>) -> Remark {
        Remark { line, last: line, text: text.into() }
    }

    pub(crate) fn not_understood(line: usize, text: &str) -> Remark {
        const LONGEST: usize = 90;
        let words = text.split_whitespace().flat_map(|word| word.chars().chain([' ']));
        let excerpt: String = words.take(LONGEST).collect();
        Remark::new(line, format!("{UNREAD}: {}", excerpt.trim_end()))
    }

    /// Remarks on lines that follow each other. Rules and other lines with no word say nothing.
    pub(crate) fn unread(lines: &[&Line<'_>]) -> Vec<Remark> {
        let (quoted, rest) = lines.split_at(lines.len().min(MOST_QUOTED));
        let quoted = quoted.iter().filter(|line| line.text.contains(char::is_alphanumeric));
        let rest = rest.first().zip(rest.last()).map(|(first, last)| Remark {
            last: last.number,
            ..Remark::new(first.number, format!("{UNREAD} either"))
        });
        quoted.map(|line| Remark::not_understood(line.number, &line.text)).chain(rest).collect()
    }

    pub(crate) fn unused(line: usize, reason: &str) -> Remark {
        Remark::new(line, format!("not used: {reason}"))
    }

    pub(crate) fn since(self, cause: &str) -> Remark {
        Remark { text: format!("{} ({cause})", self.text), ..self }
    }

    pub(crate) fn is_unread(&self) -> bool {
        self.text.starts_with(UNREAD)
    }
}

impl fmt::Display for Remark {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Remark { line, last, text } = self;
        if line == last {
            write!(f, "line {line}: {text}")
        } else {
            write!(f, "lines {line} to {last}: {text}")
        }
    }
}
