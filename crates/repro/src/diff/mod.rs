//! What differs between two captures.

mod calls;
mod properties;
mod side;

use std::io::Write;

use anyhow::Result;
use cltape_format::Exit;
use cltape_format::text::{shell_words, signal_name};

use crate::differences::sides;
use crate::numbers::Tolerance;
use crate::recording::Recording;
use calls::Comparison;
pub(crate) use calls::differing_argument;
use side::Side;
pub(crate) use side::works;

const NAMES: [&str; 2] = ["A", "B"];

pub struct Diff {
    pub tolerance: Tolerance,
    /// List every property of the devices that differs.
    pub all: bool,
}

impl Diff {
    /// Writes what differs, and gives whether the applications did and got the same.
    pub fn run(&self, recordings: [&Recording; 2], out: &mut dyn Write) -> Result<bool> {
        let [first, second] = recordings;
        let mut is_same = first.processes.len() == second.processes.len();
        for (at, (&one, &other)) in first.processes.iter().zip(&second.processes).enumerate() {
            let pair = [Side::new(first, one)?, Side::new(second, other)?];
            let introduction = (at == 0).then(|| properties::describe(&pair, self.all));
            let command = shell_words(&pair[0].process().command);
            let comparison = Comparison::of(pair, self.tolerance)?;
            write!(out, "{}", introduction.unwrap_or_default())?;
            let differences = comparison.differences();
            is_same &= differences.is_empty();
            if first.processes.len() > 1 && differences.is_empty() {
                continue;
            } else if first.processes.len() > 1 {
                writeln!(out, "# {command}")?;
            }
            write!(out, "{differences}{}", comparison.agreement(differences.is_empty()))?;
        }
        let counts = recordings.map(|recording| recording.processes.len());
        if counts[0] != counts[1] {
            let counts = sides(NAMES, counts.map(|it| it.to_string()));
            writeln!(out, "the numbers of processes differ\n{counts}")?;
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
            let endings = sides(NAMES, [one, other].map(ending));
            writeln!(out, "the commands ended differently\n{endings}")?;
            is_same = false;
        }
        Ok(is_same)
    }
}
