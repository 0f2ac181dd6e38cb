//! Dumps whose lines are "label: value", in any wording and with any headings.
//!
//! Each line becomes entries, by a pattern ([`patterns`]) or by its label ([`pairs`], [`vocabulary`]).
//! This file decides which lines belong to the dump, and [`blocks`] which device each describes.

mod blocks;
mod pairs;
mod patterns;
mod vocabulary;

use cltape_api::cl;
use cltape_profile::queries::{self, Subject};

pub(crate) use patterns::marker;

use crate::Remark;
use crate::labels::{Format, Meaning};
use crate::paste::Line;
use crate::rows::{self, Dump, Row};
use blocks::Blocks;

/// A line with this many words and no label is a sentence, and not the title of more rows.
const SENTENCE: usize = 5;

/// What a line says.
enum Entry {
    Answer(Answer),
    /// A platform or device begins, unless the one before it has the same number.
    Heading(Subject, Option<String>),
    /// Labels such as "Name" are now of this subject.
    Scope(Subject),
    /// More about a device that the dump has listed before.
    Again,
    /// The lines from here to `Resume`, or to a platform's heading, are not used, for this reason.
    Skip(&'static str),
    Resume,
    /// The line is known, and is not used for this reason.
    Unused(&'static str),
    /// Something to say about the line.
    Note(&'static str),
    /// The line is not part of any device's block.
    Close,
}

struct Answer {
    row: Row,
    /// Its query for a platform, if the label does not say whose answer it is.
    of_platform: Option<u32>,
    /// A better row for the same query replaces it.
    is_hint: bool,
}

impl Answer {
    fn new(label: &'static str, meaning: Meaning, value: &str) -> Answer {
        Answer { row: Row::new(0, label, meaning, value), of_platform: None, is_hint: false }
    }

    fn is_name(&self) -> bool {
        self.row.meaning == Meaning::One(cl::CL_DEVICE_NAME)
    }
}

impl Entry {
    /// Whether it shows that the text is about OpenCL. Any bug report may give a name, a driver
    /// and an amount of memory.
    fn is_telling(&self) -> bool {
        let Entry::Answer(Answer { row, is_hint, .. }) = self else {
            return matches!(self, Entry::Heading(Subject::Platform, Some(_)));
        };
        let words = pattern!(
            "DEVICE_VERSION|PLATFORM_VERSION|OPENCL|UNITS|WORK|EXTENSIONS|PROFILE|ALLOC|LOCAL|VECTOR|IMAGE"
        );
        row.label.starts_with("CL_")
            || row.meaning == Meaning::Platforms
            || (!is_hint
                && row.meaning.query().is_some_and(|it| words.is_match(&queries::name(it))))
    }
}

/// The entries of a line. There are none if it is not understood.
fn entries(format: Format, line: &str) -> Vec<Entry> {
    let own = patterns::of_program(format, line);
    let plain = pairs::without_prefix(line);
    own.or_else(|| patterns::general(plain)).unwrap_or_else(|| pairs::entries(plain))
}

/// How many of the lines are understood, and whether one is the heading of a platform or device.
pub(crate) fn votes(lines: &[Line<'_>]) -> (usize, bool) {
    let all = lines.iter().map(|line| entries(Format::Labelled, &line.text));
    all.fold((0, false), |(count, has_heading), entries| {
        let is_heading = matches!(entries.first(), Some(Entry::Heading(..)));
        (count + usize::from(!entries.is_empty()), has_heading || is_heading)
    })
}

/// The device's name that a line gives under a label.
pub(crate) fn name_in(line: &str) -> Option<String> {
    entries(Format::Labelled, line).into_iter().find_map(|entry| match entry {
        Entry::Answer(answer) if answer.is_name() => Some(answer.row.value),
        _ => None,
    })
}

/// The lines with a label and a value, of which a dump says nothing.
pub(crate) fn left_out<'a, 'b>(lines: &'a [Line<'b>], dump: &Dump) -> Vec<&'a Line<'b>> {
    let is_known = |number| {
        dump.rows.iter().any(|row| row.line == number)
            || dump.remarks.iter().any(|remark| (remark.line..=remark.last).contains(&number))
    };
    lines.iter().filter(|line| pairs::is_pair(&line.text) && !is_known(line.number)).collect()
}

/// The lines with a label and a value that stand directly above a line.
pub(crate) fn above<'a, 'b>(lines: &'a [Line<'b>], number: usize) -> Vec<&'a Line<'b>> {
    let end = lines.partition_point(|line| line.number < number);
    let is_above = |at: &usize| {
        !lines[at + 1].begins_paragraph
            && !lines[*at].begins_section
            && pairs::is_pair(&lines[*at].text)
    };
    let start = (0..end).rev().take_while(is_above).last().unwrap_or(end);
    lines[start..end].iter().collect()
}

/// Lines from a known one up to the next sentence or message of the program's, with their entries.
type Run<'a, 'b> = Vec<(&'a Line<'b>, Vec<Entry>)>;

fn runs<'a, 'b>(lines: &'a [Line<'b>], format: Format) -> Vec<Run<'a, 'b>> {
    let (mut runs, mut run, mut skipping) = (Vec::new(), Run::new(), None);
    let mut in_paragraph = false;
    for (at, line) in lines.iter().enumerate() {
        in_paragraph &= !line.begins_paragraph;
        if !line.text.contains(char::is_alphanumeric) {
            continue;
        }
        let mut found = entries(format, &line.text);
        if format == Format::OpenCv && found.is_empty() {
            found = patterns::opencv_platform(line, lines.get(at + 1));
        }
        skipping = match found.first() {
            Some(Entry::Skip(reason)) => Some(*reason),
            Some(Entry::Resume | Entry::Close | Entry::Heading(Subject::Platform, _)) => None,
            // An unknown program may have nothing else to end the lines about a kernel.
            Some(Entry::Heading(..)) if format == Format::Labelled => None,
            Some(Entry::Answer(answer)) if format == Format::Labelled && answer.is_name() => None,
            _ => skipping.filter(|_| in_paragraph || format != Format::Labelled),
        };
        if let Some(reason) = skipping {
            found = vec![Entry::Unused(reason)];
        }
        let is_sentence = || {
            let is_long = line.text.split_whitespace().nth(SENTENCE - 1).is_some();
            format != Format::Labelled || (is_long && !pairs::is_pair(&line.text))
        };
        let ends_run = match found.first() {
            Some(first) => matches!(first, Entry::Close),
            None => run.is_empty() || (!in_paragraph && is_sentence()),
        };
        in_paragraph = true;
        if ends_run {
            runs.extend(Some(std::mem::take(&mut run)).filter(|run| !run.is_empty()));
        } else {
            run.push((line, found));
        }
    }
    runs.extend(Some(run).filter(|run| !run.is_empty()));
    runs
}

pub(crate) fn dump(lines: &[Line<'_>], format: Format) -> Dump {
    let (mut blocks, mut remarks) = (Blocks::default(), Vec::new());
    // The last line of the dump so far.
    let mut end = None;
    for run in runs(lines, format) {
        let (first, last) = (run[0].0.number, run[run.len() - 1].0.number);
        let mut all = run.iter().flat_map(|line| &line.1);
        let is_known = end.is_some() || format != Format::Labelled;
        if !all.any(|it| it.is_telling() || (is_known && matches!(it, Entry::Heading(..)))) {
            let is_answer = |entry: &Entry| matches!(entry, Entry::Answer(_));
            let rows = run.iter().filter(|line| end.is_some() && line.1.iter().any(is_answer));
            let text = "it stands apart from the dump";
            remarks.extend(rows.map(|line| Remark::unused(line.0.number, text)));
            continue;
        }
        if matches!(&run[0].1[0], Entry::Answer(answer) if answer.row.meaning != Meaning::Platforms)
        {
            let position = |number| lines.partition_point(|line| line.number < number);
            let between = |end| lines[position(end + 1)..position(first)].iter().collect();
            remarks.extend(Remark::unread(&end.map_or_else(|| above(lines, first), between)));
        }
        end = Some(last);
        read_run(run, &mut blocks, &mut remarks);
    }
    Dump { format, rows: blocks.into_rows(), remarks }
}

fn read_run(run: Run<'_, '_>, blocks: &mut Blocks, remarks: &mut Vec<Remark>) {
    let (mut unread, mut last_reason) = (Vec::new(), None);
    for (line, entries) in run {
        let reason = last_reason.take();
        if entries.is_empty() {
            if let Some(crash) = rows::crash_in(line) {
                remarks.push(crash);
            } else if !blocks.try_append(line.text.trim(), unread.is_empty()) {
                unread.push(line);
            }
            continue;
        }
        remarks.extend(Remark::unread(&std::mem::take(&mut unread)));
        if entries.iter().any(|entry| matches!(entry, Entry::Answer(_))) {
            remarks.extend(rows::cut_in(line));
        }
        for entry in entries {
            match entry {
                Entry::Unused(text) => {
                    match remarks.last_mut().filter(|_| reason == Some(text)) {
                        Some(remark) => remark.last = line.number,
                        None => remarks.push(Remark::unused(line.number, text)),
                    }
                    last_reason = Some(text);
                }
                Entry::Note(text) => remarks.push(Remark::new(line.number, text)),
                entry => blocks.take(entry, line.number),
            }
        }
    }
    remarks.extend(Remark::unread(&unread));
}

#[cfg(test)]
mod tests;
