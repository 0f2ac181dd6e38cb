//! What differs between two captures.

mod calls;
mod properties;

use std::io::Write;

use anyhow::Result;
use cltape_api::{Entry, Role};
use cltape_format::text::{shell_words, signal_name};
use cltape_format::{Blob, Exit};

use crate::findings::sides;
use crate::flow::Facts;
use crate::numbers::Tolerance;
use crate::recording::Recording;
use crate::trace::{Item, Trace};
use calls::Comparison;

const NAMES: [&str; 2] = ["A", "B"];

pub struct Diff {
    pub tolerance: Tolerance,
    /// List every property of the devices that differs.
    pub all: bool,
}

struct Side<'a> {
    recording: &'a Recording,
    trace: Trace,
    facts: Vec<Facts>,
    /// The items that do work. Queries, references and waits vary from run to run.
    work: Vec<usize>,
}

impl<'a> Side<'a> {
    fn new(recording: &'a Recording, process: usize) -> Result<Side<'a>> {
        let trace = Trace::read(&recording.data, process)?;
        let works = |item: &Item| match item.role() {
            Role::Ask | Role::Retain | Role::Release | Role::Hint => false,
            Role::Wait => item.error().is_some(),
            _ => item.call.entry != Entry::clSetEventCallback,
        };
        let work = (0..trace.items.len()).filter(|&at| works(&trace.items[at])).collect();
        Ok(Side { recording, facts: Facts::of(&trace), trace, work })
    }

    fn keys(&self) -> Vec<(Entry, Option<&str>)> {
        let key = |&at: &usize| (self.trace.items[at].call.entry, self.facts[at].kernel.as_deref());
        self.work.iter().map(key).collect()
    }

    /// `None` if the bytes were redacted.
    fn read(&self, blob: Blob) -> Result<Option<Vec<u8>>> {
        let data = &self.recording.data;
        (!data.capture.withholds(blob)).then(|| data.read(blob)).transpose()
    }
}

impl Diff {
    /// Writes what differs, and gives whether the applications did and got the same.
    pub fn run(&self, recordings: [&Recording; 2], out: &mut dyn Write) -> Result<bool> {
        let [first, second] = recordings;
        let mut is_same = first.processes.len() == second.processes.len();
        let mut has_introduced = false;
        for (&one, &other) in first.processes.iter().zip(&second.processes) {
            let pair = [Side::new(first, one)?, Side::new(second, other)?];
            if !std::mem::replace(&mut has_introduced, true) {
                write!(out, "{}", properties::describe(&pair, self.all))?;
            }
            let comparison = Comparison::of(&pair, self.tolerance)?;
            let differences = comparison.differences();
            is_same &= differences.is_empty();
            if first.processes.len() > 1 && differences.is_empty() {
                continue;
            } else if first.processes.len() > 1 {
                writeln!(out, "# {}", shell_words(&pair[0].trace.process.command))?;
            }
            write!(out, "{differences}{}", comparison.agreement(differences.is_empty()))?;
        }
        let counts = recordings.map(|recording| recording.processes.len());
        if counts[0] != counts[1] {
            writeln!(
                out,
                "the numbers of processes differ\n{}",
                sides(NAMES, counts.map(|it| it.to_string()))
            )?;
        } else if is_same && counts[0] > 1 {
            writeln!(out, "no difference in {} processes", counts[0])?;
        }
        if let [Some(one), Some(other)] = recordings.map(|it| it.data.capture.run().exit)
            && one != other
        {
            let ending = |exit| match exit {
                Exit::Status(status) => format!("status {status}"),
                Exit::Signal(signal) => signal_name(signal),
            };
            writeln!(
                out,
                "the commands ended differently\n{}",
                sides(NAMES, [one, other].map(ending))
            )?;
            is_same = false;
        }
        Ok(is_same)
    }
}
