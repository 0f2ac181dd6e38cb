//! Joining the lines that a terminal or a mail program broke.

use crate::paste::Line;

/// One line alone is full by chance: some line is always the longest.
const FEWEST_WRAPS: usize = 2;

/// No value begins later than this. A row with none is padded, though a paste may not show it.
const LAST_VALUE_COLUMN: usize = 62;

/// How wide the lines were let be, and how they were broken.
#[derive(Clone, Copy)]
pub(crate) struct Wrap {
    width: usize,
    /// At that very column, even inside a word.
    is_hard: bool,
}

impl Wrap {
    /// From the lines that seem to go on in the next.
    pub(crate) fn of(width: usize, broken: &[&Line<'_>]) -> Wrap {
        // Either way fills a line that ends in padding, or that is one long word.
        let telling = broken.iter().filter(|line| !line.text.ends_with("  ") && !is_one_word(line));
        let (full, short): (Vec<&Line<'_>>, Vec<_>) = telling.partition(|line| line.width == width);
        Wrap { width, is_hard: full.len() > short.len() }
    }

    /// Adds a line to the text that ends in `before`.
    pub(crate) fn join(self, text: &mut String, before: &Line<'_>, line: &Line<'_>) {
        let last_word = before.text.rsplit([' ', '"']).next().unwrap_or_default();
        // Extensions show where they begin, unless a name holds "opencl" or "pocl".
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

    /// A line that was cut at the column falls short of it only by spaces that a paste lost.
    fn may_break(self, line: &Line<'_>) -> bool {
        !self.is_hard || line.width + 1 >= self.width
    }
}

/// A line goes on in the next if that is no row, and its first word would not have fitted.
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
    let step = usual_step(lines);
    let is_bare = |at: usize| values[at] == Some("");
    let goes_on = |at: usize| {
        let (line, Some(next)) = (&lines[at], lines.get(at + 1)) else { return false };
        let word = next.text.split_whitespace().next().unwrap_or_default().len();
        let indent = next.text.len() - next.text.trim_start().len();
        let taken = if is_bare(at) { line.width.max(LAST_VALUE_COLUMN) } else { line.width };
        values[at + 1].is_none()
            && next.number - line.number <= step
            && line.width <= width + word
            && taken + indent.max(1) + word > width
            && !is_list_entry(line)
    };
    let broken: Vec<_> = (first..=last).filter(|&at| goes_on(at)).map(|at| &lines[at]).collect();
    if broken.len() < FEWEST_WRAPS {
        return lines.to_vec();
    }
    let wrap = Wrap::of(width, &broken);
    let mut joined = vec![lines[first].clone()];
    for (at, pair) in lines.windows(2).enumerate().skip(first) {
        match joined.last_mut().filter(|_| goes_on(at) && wrap.may_break(&pair[0])) {
            Some(whole) => {
                whole.text.to_mut().push_str(if is_bare(at) { "  " } else { "" });
                wrap.join(whole.text.to_mut(), &pair[0], &pair[1]);
                whole.is_open = pair[1].is_open;
            }
            None => joined.push(pair[1].clone()),
        }
    }
    joined
}

fn is_one_word(line: &Line<'_>) -> bool {
    !line.text.trim().contains(' ')
}

/// The entries of a list with versions are all as wide as each other, and whole.
fn is_list_entry(line: &Line<'_>) -> bool {
    line.text.ends_with(')') && pattern!(r"\s0x\w+ \([\d.]+\)$").is_match(&line.text)
}

/// From one line to the next: 2 where a paste put a blank line after each.
fn usual_step(lines: &[Line<'_>]) -> usize {
    let mut steps: Vec<_> = lines.windows(2).map(|pair| pair[1].number - pair[0].number).collect();
    steps.sort_unstable();
    steps.get(steps.len() / 2).copied().unwrap_or(1)
}
