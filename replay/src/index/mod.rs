//! A capture as a memoised device: every answer in it, under its key.

mod answer;
mod build;
pub(crate) mod commands;
mod part;
mod scan;
mod table;

use std::sync::Arc;

use cltape_format::{Blob, Capture, Error, Exit, Purpose};
use rangemap::RangeSet;
use rustc_hash::{FxHashMap, FxHashSet};

pub(crate) use answer::{Answer, Outcome, Replied, Snapshot, Termination};
pub(crate) use scan::{Found, Sink};
pub(crate) use table::{Interned, Pick, Slot, Table};

use crate::Rules;
use crate::key::Key;
use crate::model::{KnownPrograms, Model, Reach};

/// SIGILL, SIGTRAP, SIGABRT, SIGBUS, SIGFPE and SIGSEGV.
const FATAL_SIGNALS: [i32; 6] = [4, 5, 6, 7, 8, 11];

/// A capture, and how to read its calls.
pub(crate) struct Recording {
    pub(crate) capture: Capture,
    pub(crate) rules: Arc<Rules>,
    programs: Arc<KnownPrograms>,
    /// Only under `--fallback`.
    pub(crate) reach: Option<Arc<Reach>>,
}

#[derive(Default)]
pub(crate) struct Index {
    /// It holds only one of the processes of the application.
    pub(crate) is_partial: bool,
    pub(crate) calls: Table<Answer>,
    /// Among `calls`, the answer that says no more than that the call succeeded.
    pub(crate) success: Option<Interned>,
    /// What the devices told cltape's own process.
    pub(crate) described: Table<Answer>,
    /// Of commands, and of creations that take data.
    pub(crate) outcomes: Table<Outcome>,
    pub(crate) snapshots: Table<Snapshot>,
    pub(crate) commands: commands::Commands,
    /// The calls to `clSetKernelArg` that failed, keyed with their values.
    pub(crate) valued: FxHashSet<Key>,
    /// Some `clSetKernelArg` may have another answer than `success`.
    pub(crate) has_odd_argument: bool,
    /// By source, includer and name.
    pub(crate) includes: FxHashMap<(Key, Option<String>, String), Vec<u8>>,
    /// For `Close` rules only: what the host sent, by length, and float arguments, by their place.
    pub(crate) sent: FxHashMap<u64, FxHashSet<Blob>>,
    pub(crate) scalars: FxHashMap<Key, FxHashSet<Vec<u8>>>,
    /// Where SVM lay in the recorded processes.
    pub(crate) svm: RangeSet<u64>,
    pub(crate) gaps: Vec<String>,
    /// The keys of the names of platforms and devices.
    names: FxHashSet<Key>,
}

impl Recording {
    pub(crate) fn new(capture: Capture, rules: Rules) -> Recording {
        Recording { capture, rules: Arc::new(rules), programs: Arc::default(), reach: None }
    }

    /// `architecture` is that of the process to follow.
    pub(crate) fn model(&self, architecture: &str) -> Model {
        let word = if matches!(architecture, "arm" | "x86") { 4 } else { 8 };
        let hides_sources = self.capture.redacted().sources;
        let mut model = Model::new(self.rules.clone(), self.programs.clone(), hides_sources, word);
        model.reach.clone_from(&self.reach);
        model
    }

    pub(crate) fn applications(&self) -> impl Iterator<Item = usize> {
        let processes = self.capture.processes();
        (0..processes.len()).filter(|&process| processes[process].purpose == Purpose::Application)
    }

    pub(crate) fn scan(&self, process: usize, sink: &mut impl Sink) -> Result<(), Error> {
        let model = self.model(&self.capture.processes()[process].architecture);
        scan::scan(&self.capture, process, model, sink)
    }

    pub(crate) fn index(&self) -> Result<Index, Error> {
        self.index_of(&|_| true)
    }

    fn index_of(&self, is_wanted: &dyn Fn(usize) -> bool) -> Result<Index, Error> {
        let mut first = self.fill(is_wanted, Index::default())?;
        if self.programs.has_late_binaries() {
            first = self.fill(is_wanted, Index::default())?;
        }
        // The successes of an argument that failed later must be counted, and keyed with their values.
        let valued = match first {
            Index { has_odd_argument: true, valued, .. } => valued,
            index => return Ok(index),
        };
        self.fill(is_wanted, Index { valued, has_odd_argument: true, ..Index::default() })
    }

    fn fill(&self, is_wanted: &dyn Fn(usize) -> bool, mut index: Index) -> Result<Index, Error> {
        let run = self.capture.run();
        for (number, process) in
            self.capture.processes().iter().enumerate().filter(|it| is_wanted(it.0))
        {
            let mut builder =
                build::Builder::new(&mut index, number, process.purpose == Purpose::Description);
            self.scan(number, &mut builder)?;
            builder.finish(match run.exit {
                Some(Exit::Signal(signal)) if process.command == run.command && !process.forked => {
                    FATAL_SIGNALS.contains(&signal).then_some(signal)
                }
                _ => None,
            });
        }
        // An application can choose other devices than the description saw, by setting variables.
        let differs = |&name: &Key| {
            index
                .calls
                .first(name)
                .zip(index.described.first(name))
                .is_some_and(|(told, described)| told != described)
        };
        if index.names.iter().any(differs) {
            index.described = Table::default();
        }
        index.calls.finish();
        index.described.finish();
        index.outcomes.finish();
        index.snapshots.finish();
        index.commands.finish(index.outcomes.len());
        Ok(index)
    }
}
