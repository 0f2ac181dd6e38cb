//! Cutting a dump of clinfo or of a vendor's SDK into rows.

use cltape_api::cl;
use cltape_api::info::{self, Type};
use cltape_profile::queries::VERSIONED_LISTS;

use crate::errors::PrintedError;
use crate::labels::{self, Format, Label, Meaning};
use crate::paste::Line;
use crate::{Remark, answers, labelled, numbers, words, wraps};

pub(crate) struct Row {
    pub(crate) line: usize,
    pub(crate) meaning: Meaning,
    pub(crate) value: String,
    /// For messages.
    pub(crate) label: &'static str,
    /// The dump only suggests this value.
    pub(crate) is_assumed: bool,
}

pub(crate) struct Dump {
    pub(crate) format: Format,
    pub(crate) rows: Vec<Row>,
    pub(crate) remarks: Vec<Remark>,
}

impl Dump {
    /// Its first and last lines.
    pub(crate) fn lines(&self) -> (usize, usize) {
        let lines = || self.rows.iter().map(|row| row.line);
        (lines().min().unwrap_or(1), lines().max().unwrap_or(1))
    }
}

/// Reads a dump whose labels are those of one column of `labels.tsv`.
pub(crate) fn dump(lines: &[Line<'_>], format: Format) -> Dump {
    let mut dump = Dump { format, rows: Vec::new(), remarks: Vec::new() };
    let reader = Reader::new(lines, format);
    let unwrapped = wraps::unwrap(lines, &|text| Some(reader.row(text)?.1));
    reader.read_rows(&unwrapped, &mut dump);
    if let Some(first) = dump.rows.first().filter(|row| row.meaning != Meaning::Platforms) {
        dump.remarks.extend(Remark::unread(&labelled::above(lines, first.line)));
    }
    dump
}

/// The labels that a line may have, each with the rest of the line.
pub(crate) fn candidates(line: &str) -> impl Iterator<Item = (&'static Label, &str)> {
    let line = line.trim_start();
    // `--raw` begins each line with the platform and the device.
    let prefixed = line.strip_prefix('[').and_then(|rest| rest.split_once(']'));
    let line =
        prefixed.filter(|parts| parts.0.contains('/')).map_or(line, |parts| parts.1.trim_start());
    labels::matching(line).filter(|(label, rest)| is_plausible(&label.meaning, rest.trim()))
}

/// Tells a row from a sentence that begins with the same words.
fn is_plausible(meaning: &Meaning, value: &str) -> bool {
    let is_numeric = match meaning {
        Meaning::Platforms => return numbers::whole(value).is_some(),
        Meaning::Flag(..) => return answers::yes_or_no(value).is_some(),
        Meaning::One(query) => {
            let is_number = matches!(info::type_of(*query), Type::Uint | Type::Ulong | Type::Size);
            is_number && !words::has_constants(*query)
        }
        Meaning::Several(_) | Meaning::Dimension(_) | Meaning::Devices => true,
        _ => false,
    };
    !is_numeric
        || value.chars().next().is_none_or(|first| first.is_ascii_digit() || "<([{".contains(first))
}

struct Reader {
    format: Format,
    /// Whether the values stand in a column, as they do until something collapses the spaces.
    is_aligned: bool,
}

impl Reader {
    fn new(lines: &[Line<'_>], format: Format) -> Reader {
        let loose = Reader { format, is_aligned: false };
        let rests = lines.iter().filter_map(|line| loose.row(&line.text)).map(|row| row.1);
        let balance: isize = rests.map(|rest| if starts_with_gap(rest) { 1 } else { -8 }).sum();
        Reader { format, is_aligned: format == Format::Human && balance > 0 }
    }

    fn row<'a>(&self, line: &'a str) -> Option<(&'static Label, &'a str)> {
        let at_start = |line| {
            let (label, rest) = candidates(line).find(|(label, _)| label.format == self.format)?;
            let is_text =
                matches!(label.meaning, Meaning::One(query) if info::type_of(query) == Type::Text);
            (!self.is_aligned || !is_text || starts_with_gap(rest)).then_some((label, rest))
        };
        // A driver's message may lack its line break, and then a row follows it.
        let after_message = || {
            let mut starts = line.trim().match_indices("  ").take(1).filter(|_| self.is_aligned);
            let row = starts.find_map(|(at, _)| at_start(&line.trim()[at..]));
            row.filter(|(_, rest)| !rest.is_empty() && starts_with_gap(rest))
        };
        at_start(line).or_else(after_message)
    }

    fn read_rows(&self, lines: &[Line<'_>], dump: &mut Dump) {
        let (mut unread, mut last_line) = (Vec::new(), None);
        for line in lines {
            let text = line.text.trim();
            if let Some(crash) = crash_in(line).filter(|_| !dump.rows.is_empty()) {
                dump.remarks.extend(Remark::unread(&unread));
                return dump.remarks.push(crash);
            }
            // The rest of an error may begin with the name of a query.
            let row = self
                .row(text)
                .filter(|_| !dump.rows.last().is_some_and(|row| row.is_completed_by(text)));
            match (row, dump.rows.last_mut()) {
                (Some((Label { meaning: Meaning::End, .. }, _)), Some(_)) => {
                    return dump.remarks.extend(Remark::unread(&unread));
                }
                (Some((Label { meaning: Meaning::End, .. }, _)), None) | (None, None) => {}
                (Some((label, rest)), _) => {
                    dump.remarks.extend(Remark::unread(&std::mem::take(&mut unread)));
                    let value = if self.format == Format::Named { unquoted(rest) } else { rest };
                    dump.rows.push(Row::new(
                        line.number,
                        &label.text,
                        label.meaning.clone(),
                        value,
                    ));
                    last_line = Some(line);
                }
                (None, Some(row)) => {
                    if row.try_append(text, unread.is_empty()) {
                        last_line = Some(line);
                    } else {
                        unread.push(line);
                    }
                }
            }
        }
        // The last device's block goes on to the end of its paragraph.
        unread.truncate(unread.iter().take_while(|line| !line.begins_paragraph).count());
        dump.remarks.extend(Remark::unread(&unread));
        dump.remarks.extend(last_line.and_then(cut_in));
    }
}

/// A value without the quotes around it, and the comma after it, that some programs print.
pub(crate) fn unquoted(value: &str) -> &str {
    let bare = value.trim().trim_end_matches([',', ';']);
    let inside = |quote| bare.strip_prefix(quote)?.strip_suffix(quote);
    let is_number = bare.ends_with(']') || bare.bytes().all(|letter| letter.is_ascii_digit());
    inside('"').or(inside('\'')).unwrap_or(if is_number { bare } else { value }).trim()
}

/// A remark, if the text may have been cut short inside this line.
pub(crate) fn cut_in(line: &Line<'_>) -> Option<Remark> {
    let text = "the text ends inside this line; check that its value is whole";
    line.is_unterminated.then(|| Remark::new(line.number, text))
}

fn starts_with_gap(rest: &str) -> bool {
    rest.trim().is_empty()
        || rest.starts_with("  ")
        || rest.trim_start_matches(' ').starts_with('\t')
}

/// A remark, if the line is a shell's message that the process crashed.
pub(crate) fn crash_in(line: &Line<'_>) -> Option<Remark> {
    let signals =
        ["Segmentation fault", "segmentation fault", "Aborted", "Bus error", "Illegal instruction"];
    let signal = signals.into_iter().find(|signal| line.text.contains(signal))?;
    let text = format!("the dump ends in a crash ({signal}); what it lacks is assumed");
    Some(Remark::new(line.number, text))
}

impl Row {
    pub(crate) fn new(line: usize, label: &'static str, meaning: Meaning, value: &str) -> Row {
        Row { line, meaning, value: value.trim().into(), label, is_assumed: false }
    }

    /// Whether the row holds the first part of an error, and the line the rest.
    fn is_completed_by(&self, line: &str) -> bool {
        self.value.starts_with('<')
            && !self.value.ends_with('>')
            && PrintedError::parse(&format!("{}{line}", self.value)).is_some()
    }

    /// Takes a line that has no label, if it is more of this row's value.
    pub(crate) fn try_append(&mut self, line: &str, is_next: bool) -> bool {
        let separator = match self.meaning {
            Meaning::BuildLog => Some("\n"),
            _ if self.is_completed_by(line) => Some(""),
            Meaning::One(query) if answers::EXTENSIONS.contains(&query) => {
                more_extensions(line, is_next && !self.value.is_empty())
            }
            Meaning::One(query) if VERSIONED_LISTS.contains(&query) => {
                let entries =
                    pattern!(r"^(?:(?:OpenCL\s+C|\w+[-_.][\w.-]+|:?0x\w+|0|\([\d.]+\))\s*)+$");
                entries.is_match(line).then_some(" ")
            }
            Meaning::One(cl::CL_DEVICE_BUILT_IN_KERNELS) => {
                (is_next && pattern!(r"^[\w.;]*[_.;]\w[\w.;]*$").is_match(line)).then_some("")
            }
            _ => None,
        };
        let Some(separator) = separator else { return false };
        self.value.extend([if self.value.is_empty() { "" } else { separator }, line]);
        true
    }
}

/// What goes between a list of extensions and a line that holds more of it.
fn more_extensions(line: &str, may_split_word: bool) -> Option<&'static str> {
    let whole_words = pattern!(r"^cl(es)?_\w+(\s+c(l\w*)?)*$");
    // A plain word by itself is more likely prose than the end of a name.
    let rest_of_word = pattern!(r"^([a-z0-9_]+(\s+c(l\w*)?)+|[a-z]*[0-9_][a-z0-9_]*)$");
    if whole_words.is_match(line) {
        return Some(" ");
    }
    (may_split_word && rest_of_word.is_match(line)).then_some("")
}
