//! Joining the lines that a terminal or a mail program broke.

use crate::labels::Format;
use crate::paste::Line;

/// Fewer lines than this are full by chance.
const FEWEST_WRAPS: usize = 3;

/// Where clinfo's values begin. A row with none is padded to here, though a paste may not show it.
const VALUE_COLUMN: usize = 50;

/// How wide the lines were let be, and how they were broken.
#[derive(Clone, Copy)]
pub(crate) struct Wrap {
    pub(crate) width: usize,
    /// At that very column, even inside a word.
    pub(crate) is_hard: bool,
}

impl Wrap {
    /// From the lines that seem to go on in the next.
    pub(crate) fn of(width: usize, broken: &[&Line<'_>]) -> Wrap {
        let full = broken.iter().filter(|line| line.width == width).count();
        Wrap { width, is_hard: full * 3 >= broken.len() * 2 }
    }

    /// Adds a line to the text that ends in `before`.
    pub(crate) fn join(self, text: &mut String, before: &Line<'_>, line: &Line<'_>) {
        let is_one_word = !before.text.trim().contains(' ');
        let is_cut = before.width == self.width && (self.is_hard || is_one_word);
        if !is_cut && !text.ends_with(' ') && !line.text.starts_with(' ') {
            text.push(' ');
        }
        text.push_str(&line.text);
    }
}

/// A line goes on in the next if that is no row, and its first word would not have fitted.
pub(crate) fn unwrap<'a>(
    lines: &[Line<'a>],
    format: Format,
    is_row: &dyn Fn(&str) -> bool,
) -> Vec<Line<'a>> {
    let rows: Vec<bool> = lines.iter().map(|line| is_row(&line.text)).collect();
    let widths = lines.iter().zip(&rows).filter(|(_, is_row)| **is_row).map(|(line, _)| line.width);
    let width = widths.max().unwrap_or_default();
    let step = usual_step(lines);
    let mut goes_on = vec![false; lines.len()];
    let mut is_in_dump = false;
    for (at, pair) in lines.windows(2).enumerate() {
        let (line, next) = (&pair[0], &pair[1]);
        let padded = if rows[at] && format == Format::Human { VALUE_COLUMN } else { 0 };
        let word = next.text.split_whitespace().next().unwrap_or_default();
        let indent = next.text.len() - next.text.trim_start().len();
        is_in_dump |= rows[at];
        goes_on[at] = is_in_dump
            && !rows[at + 1]
            && next.number - line.number <= step
            && line.width.max(next.width) <= width
            && line.width.max(padded) + indent.max(1) + word.len() > width
            && !is_list_entry(line);
    }
    let last_row = rows.iter().rposition(|&is_row| is_row).unwrap_or_default();
    let broken = lines.iter().zip(&goes_on).take(last_row + 1).filter(|(_, goes_on)| **goes_on);
    let broken: Vec<_> = broken.map(|(line, _)| line).collect();
    if broken.len() < FEWEST_WRAPS {
        return lines.to_vec();
    }
    let wrap = Wrap::of(width, &broken);
    let mut joined: Vec<Line<'a>> = Vec::new();
    for (at, line) in lines.iter().enumerate() {
        match joined.last_mut() {
            Some(whole) if goes_on[at - 1] && wrap.may_break(&lines[at - 1]) => {
                wrap.join(whole.text.to_mut(), &lines[at - 1], line);
                whole.is_open = line.is_open;
            }
            _ => joined.push(line.clone()),
        }
    }
    joined
}

impl Wrap {
    /// A line that was cut at the column falls short of it only by a space that a paste lost.
    fn may_break(self, line: &Line<'_>) -> bool {
        !self.is_hard || line.width + 1 >= self.width
    }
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
