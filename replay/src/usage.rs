//! How much of a capture a run has used.

use std::path::Path;

use cltape_format::session::{Report, Session};
use cltape_format::{Capture, Error};

use crate::Rules;
use crate::index::commands::{UNUSED, USED_LAUNCH};
use crate::index::{Found, Recording, Sink};
use crate::model::{Enqueued, Execution, Inputs, Model};

pub struct Usage {
    recording: Recording,
    /// One for each recorded command.
    flags: Vec<u8>,
    /// The launches in the capture.
    pub launches: usize,
}

impl Usage {
    /// `reports` are those of the run, which has ended.
    pub fn of(capture: &Path, session: &Session, reports: &[Report]) -> Result<Usage, Error> {
        let recording = Recording::new(Capture::open(capture)?, Rules::default());
        let opened = reports.iter().find_map(|report| match *report {
            Report::Opened { commands, launches } => Some((commands, launches)),
            _ => None,
        });
        let (commands, launches) = match opened {
            Some(counts) => counts,
            None => {
                recording.index().map(|index| (index.commands.len(), index.commands.launches))?
            }
        };
        let mut flags =
            if opened.is_some() { std::fs::read(session.used_commands())? } else { Vec::new() };
        flags.resize(commands, UNUSED);
        Ok(Usage { recording, flags, launches })
    }

    pub fn commands(&self) -> usize {
        self.flags.len()
    }

    pub fn used_commands(&self) -> usize {
        self.flags.iter().filter(|&&flag| flag != UNUSED).count()
    }

    pub fn used_launches(&self) -> usize {
        self.flags.iter().filter(|&&flag| flag == USED_LAUNCH).count()
    }

    /// The first few commands that the run did not use.
    pub fn unused(&self, only_launches: bool) -> Vec<String> {
        titles(&self.recording, |number, is_launch| {
            self.flags.get(number) == Some(&UNUSED) && (is_launch || !only_launches)
        })
    }
}

/// Names the first few commands that are `wanted`, by their number and whether they are launches.
pub(crate) fn titles(recording: &Recording, wanted: impl Fn(usize, bool) -> bool) -> Vec<String> {
    const MOST: usize = 5;

    struct Titles<F> {
        wanted: F,
        number: usize,
        titles: Vec<String>,
    }

    impl<F: Fn(usize, bool) -> bool> Sink for Titles<F> {
        fn command(
            &mut self,
            _: &Model,
            found: &Found<'_>,
            command: &Enqueued,
            _: &Inputs,
            _: &Execution,
        ) {
            if !found.is_inherited {
                if self.titles.len() < MOST && (self.wanted)(self.number, command.is_launch) {
                    self.titles.push(format!("{} at record {}", command.title(), found.line));
                }
                self.number += 1;
            }
        }
    }

    let mut sink = Titles { wanted, number: 0, titles: Vec::new() };
    // The capture was read without an error when it was opened.
    recording.applications().for_each(|process| _ = recording.scan(process, &mut sink));
    sink.titles
}
