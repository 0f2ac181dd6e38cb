//! Joining the lines that a terminal or a mail program broke, and separating those that it joined.

use crate::labels::Format;
use crate::paste::Line;
use crate::rows;

/// Every text has a longest line, so one full line does not show that the text was wrapped.
const FEWEST_WRAPS: usize = 2;

/// clinfo pads a label with spaces up to this column at most. A paste may have lost those spaces.
const LAST_VALUE_COLUMN: usize = 62;

/// The width at which the lines were wrapped, and how they were broken.
#[derive(Clone, Copy)]
pub(crate) struct Wrap {
    width: usize,
    /// Lines were broken exactly at that column, even inside a word, as a terminal does.
    is_hard: bool,
}

impl Wrap {
    /// Guesses the kind of wrapping from the lines that seem to be continued.
    pub(crate) fn of(width: usize, broken: &[&Line<'_>]) -> Wrap {
        // A line that ends in padding, or is one long word, is full under both kinds of wrapping.
        let decisive =
            broken.iter().filter(|line| !line.text.ends_with("  ") && !is_one_word(line));
        let (full, short): (Vec<&Line<'_>>, Vec<_>) =
            decisive.partition(|line| line.width == width);
        Wrap { width, is_hard: full.len() > short.len() }
    }

    /// Adds a line to the text that ends in `before`.
    pub(crate) fn join(self, text: &mut String, before: &Line<'_>, line: &Line<'_>) {
        let last_word = before.text.rsplit([' ', '"']).next().unwrap_or_default();
        // A line that starts with `cl_` starts a new extension, unless it ends "opencl" or "pocl".
        let is_cut = if last_word.starts_with("cl_") && !pattern!("(open|po)$").is_match(last_word)
        {
            !pattern!(r"^(cl(es)?_|__|0x)").is_match(&line.text)
        } else {
            before.width >= self.width && (self.is_hard || is_one_word(before))
        };
        if !is_cut && !text.ends_with(' ') && !line.text.starts_with(' ') {
            text.push(' ');
        }
        text.push_str(&line.text);
    }

    /// Under hard wrapping a broken line has the full width, or one less if a paste lost a space.
    fn may_break(self, line: &Line<'_>) -> bool {
        !self.is_hard || line.width + 1 >= self.width
    }
}

/// Joins each line to the next, if that is not a row and its first word would not have fitted.
/// `value_of` gives the value of a line that is a row.
pub(crate) fn unwrap<'a>(
    lines: &[Line<'a>],
    value_of: &dyn Fn(&str) -> Option<&str>,
) -> Vec<Line<'a>> {
    let values: Vec<_> = lines.iter().map(|line| value_of(&line.text).map(str::trim)).collect();
    // Prose may be wider than the dump.
    let is_of_dump =
        |at: usize| values[at].is_some() || pattern!(r"cl_\w+ +cl").is_match(&lines[at].text);
    let of_dump: Vec<_> = (0..lines.len()).filter(|&at| is_of_dump(at)).collect();
    let (Some(&first), Some(&last)) = (of_dump.first(), of_dump.last()) else { return Vec::new() };
    let width = of_dump.iter().map(|&at| lines[at].width).max().unwrap_or_default();
    let lacks_value = |at: usize| values[at] == Some("");
    let is_continued = |at: usize| {
        let (line, Some(next)) = (&lines[at], lines.get(at + 1)) else { return false };
        let word = next.text.split_whitespace().next().unwrap_or_default().len();
        let indent = next.text.len() - next.text.trim_start().len();
        let taken = if lacks_value(at) { line.width.max(LAST_VALUE_COLUMN) } else { line.width };
        values[at + 1].is_none()
            && !next.begins_paragraph
            && line.width <= width + word
            && taken + indent.max(1) + word > width
            && !is_list_entry(line)
    };
    let broken: Vec<_> =
        (first..=last).filter(|&at| is_continued(at)).map(|at| &lines[at]).collect();
    if broken.len() < FEWEST_WRAPS {
        return lines.to_vec();
    }
    let wrap = Wrap::of(width, &broken);
    let mut joined = vec![lines[first].clone()];
    for (at, pair) in lines.windows(2).enumerate().skip(first) {
        match joined.last_mut().filter(|_| is_continued(at) && wrap.may_break(&pair[0])) {
            Some(whole) => {
                whole.text.to_mut().push_str(if lacks_value(at) { "  " } else { "" });
                wrap.join(whole.text.to_mut(), &pair[0], &pair[1]);
                whole.is_unterminated = pair[1].is_unterminated;
            }
            None => joined.push(pair[1].clone()),
        }
    }
    joined
}

/// Some terminals copy a full line with spaces in place of its line break. Such rows of clinfo
/// become lines of their own, with one number.
pub(crate) fn separate(lines: Vec<Line<'_>>) -> Vec<Line<'_>> {
    /// clinfo begins a value at least this far from the start of its label.
    const FIRST_VALUE_COLUMN: usize = 44;
    let gap = pattern!("[^ ] {2,}");
    let begins_row = |text: &str| {
        let start = text.floor_char_boundary(FIRST_VALUE_COLUMN + 2);
        let text = &text[..gap.find_at(text, start).map_or(text.len(), |gap| gap.end())];
        rows::candidates(text).any(|(label, rest)| {
            let value = rest.trim_start_matches(' ');
            label.format == Format::Human
                && rest.starts_with("  ")
                && text.len() - value.len() >= FIRST_VALUE_COLUMN
        })
    };
    let mut separate = Vec::with_capacity(lines.len());
    for line in lines {
        let text = &line.text;
        let gaps = (text.len() > 2 * FIRST_VALUE_COLUMN).then(|| gap.find_iter(text));
        let ends = gaps.into_iter().flatten().map(|gap| gap.end());
        // The row's start is enough to tell, and the rest may be megabytes.
        let starts = ends.filter(|&at| begins_row(&text[at..text.floor_char_boundary(at + 200)]));
        let cuts: Vec<_> = starts.collect();
        if cuts.is_empty() || !begins_row(text.trim_start()) {
            separate.push(line);
            continue;
        }
        let bounds: Vec<_> = [0].into_iter().chain(cuts).chain([text.len()]).collect();
        separate.extend(bounds.windows(2).map(|bound| {
            let own = text[bound[0]..bound[1]].trim_end();
            Line {
                number: line.number,
                text: own.to_owned().into(),
                width: own.chars().count(),
                is_unterminated: line.is_unterminated && bound[1] == text.len(),
                begins_paragraph: line.begins_paragraph && bound[0] == 0,
                begins_section: line.begins_section && bound[0] == 0,
            }
        }));
    }
    separate
}

fn is_one_word(line: &Line<'_>) -> bool {
    !line.text.trim().contains(' ')
}

/// The entries of a list with versions all have one width, which must not be taken for wrapping.
fn is_list_entry(line: &Line<'_>) -> bool {
    line.text.ends_with(')') && pattern!(r"\s0x\w+ \([\d.]+\)$").is_match(&line.text)
}
