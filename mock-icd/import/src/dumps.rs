//! Finding the dumps in a text, and the format of each.

use crate::labels::{Format, Meaning};
use crate::paste::Line;
use crate::rows::{self, Dump};
use crate::{json, labelled, machine};

const FIXED: [Format; 3] = [Format::Human, Format::AmdApp, Format::Named];

/// So many rows of clinfo are no accident.
const MANY_ROWS: usize = 20;

/// Lines that hold one dump at most.
#[derive(Default)]
struct Part {
    start: usize,
    /// Its first line shows that it does not continue the part before it.
    is_new: bool,
    /// For each of [`FIXED`], the number of lines that could be its rows.
    votes: [usize; 3],
    /// A line is from a program that prints nothing but the labels of this format.
    signature: Option<Format>,
    /// The program that one of its lines gives away.
    program: Option<Format>,
}

/// The dumps in a text, in order.
pub(crate) fn all(lines: &[Line<'_>]) -> Vec<Dump> {
    let parts = parts(lines);
    let ends = parts.iter().skip(1).map(|part| part.start).chain([lines.len()]);
    let mut spans: Vec<(usize, usize, Format)> = Vec::new();
    for (part, end) in parts.iter().zip(ends) {
        let own = &lines[part.start..end];
        let format = part.format(own);
        // People put one dump into several blocks of code, with their comments between.
        let continues = |before: Format| {
            let is_no_dump = || read(own, format).is_none();
            match before {
                _ if part.is_new => false,
                _ if before.is_fixed() => before == format || is_no_dump(),
                Format::Labelled => false,
                _ => before == format && is_no_dump(),
            }
        };
        match spans.last_mut().filter(|span| continues(span.2)) {
            Some(span) => span.1 = end,
            None => spans.push((part.start, end, format)),
        }
    }
    spans.into_iter().filter_map(|(start, end, format)| read(&lines[start..end], format)).collect()
}

fn read(lines: &[Line<'_>], format: Format) -> Option<Dump> {
    let dump = match format {
        Format::Json => json::dump(lines)?,
        _ if format.is_fixed() => rows::dump(lines, format),
        _ => labelled::dump(lines, format),
    };
    let answers = dump.rows.iter().filter(|row| row.meaning.query().is_some()).count();
    let has_header = dump.rows.iter().any(|row| row.meaning == Meaning::Platforms);
    (answers >= machine::fewest_rows(format) || (has_header && format.is_fixed())).then_some(dump)
}

fn parts(lines: &[Line<'_>]) -> Vec<Part> {
    let (mut parts, mut part, mut paragraph) = (Vec::new(), Part::default(), 0);
    for (at, line) in lines.iter().enumerate() {
        paragraph = if line.begins_paragraph { at } else { paragraph };
        let (mut is_row, mut is_header) = ([false; 3], false);
        for (label, rest) in rows::candidates(&line.text) {
            let column = FIXED.iter().position(|format| *format == label.format);
            // Any program prints "Name:" and "Version:".
            let is_telling = label.format != Format::AmdApp || label.text.contains(' ');
            column.into_iter().for_each(|column| is_row[column] |= is_telling);
            is_header |= label.meaning == Meaning::Platforms;
            // This is how clinfo lays out a name.
            is_header |= part.program.is_some_and(|program| program != Format::Clblast)
                && matches!(&*label.text, "Platform Name" | "Device Name")
                && rest.starts_with("     ");
        }
        let marker = if is_row[0] { None } else { labelled::marker(&line.text) };
        let program = marker.and_then(|marker| marker.program);
        let is_other = program.is_some_and(|program| {
            part.program.map_or(part.rows() >= MANY_ROWS, |own| own != program)
        });
        let is_new = is_header || marker.is_some_and(|marker| marker.is_first);
        if is_new || is_other || line.begins_section {
            let start = match program {
                _ if is_new => at,
                // clpeak names the platform and the device before any line gives it away.
                Some(Format::Clpeak) => {
                    let is_name = |line: &&Line<'_>| {
                        pattern!(r"^\s*(?:Platform|Device):").is_match(&line.text)
                    };
                    at - lines[part.start..at].iter().rev().take(2).take_while(is_name).count()
                }
                Some(Format::Hashcat) if paragraph > part.start => paragraph,
                _ => at,
            };
            let next = Part { start, is_new: is_new || is_other, ..Part::default() };
            parts.push(std::mem::replace(&mut part, next));
        }
        part.votes.iter_mut().zip(is_row).for_each(|(votes, is_row)| *votes += usize::from(is_row));
        part.program = part.program.or(program);
        part.signature = part.signature.or_else(|| signature(&line.text, is_row));
    }
    parts.push(part);
    parts
}

fn signature(line: &str, is_row: [bool; 3]) -> Option<Format> {
    let starts = |labels: &[&str]| labels.iter().any(|label| line.trim_start().starts_with(label));
    match is_row {
        [_, _, true] if starts(&["[", "#", "Available"]) => Some(Format::Named),
        [_, true, _] if starts(&["Max work items", "Device endianess"]) => Some(Format::AmdApp),
        _ => None,
    }
}

impl Part {
    fn rows(&self) -> usize {
        self.votes.into_iter().max().unwrap_or_default()
    }

    fn format(&self, lines: &[Line<'_>]) -> Format {
        if let Some(program) = self.program {
            return program;
        }
        if json::members(lines) > self.rows() {
            return Format::Json;
        }
        let rows = self.rows();
        let format = FIXED[self.votes.iter().position(|votes| *votes == rows).unwrap_or_default()];
        if rows >= MANY_ROWS && (format == Format::Human || self.signature == Some(format)) {
            return format;
        }
        let (labelled, has_heading) = labelled::votes(lines);
        let is_enough = match format {
            Format::Human => 5 * rows >= 4 * labelled,
            Format::AmdApp => 5 * rows >= 4 * labelled && !has_heading,
            _ => rows >= labelled,
        };
        if rows != 0 && (is_enough || self.signature == Some(format)) {
            format
        } else {
            Format::Labelled
        }
    }
}
