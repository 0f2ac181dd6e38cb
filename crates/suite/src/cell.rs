//! One case on one device or capture, and how it compares with its snapshot.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::Result;
use cltape_format::session::Report;
use cltape_format::text::{RecordLine, printable};
use cltape_format::{Capture, Record};
use cltape_launcher::behaviour::{Filter, Summarised, without_workload};
use cltape_launcher::{Base, Launch, Stack, Verdict, counted};

use crate::snapshot;

/// A report has this many calls from each end of a long run.
const MOST_CALLS: usize = 500;

pub struct Cell {
    pub(crate) case: String,
    pub(crate) target: String,
    pub(crate) stack: Stack,
    pub(crate) launch: Launch,
    pub(crate) filters: Vec<Filter>,
    pub(crate) snapshot: PathBuf,
    pub(crate) is_newcomer: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Outcome {
    Passed,
    Updated,
    /// There is no snapshot.
    New,
    Changed,
    Diverged,
    /// The application could not be run, or cltape failed.
    Error,
}

impl Outcome {
    pub fn name(self) -> &'static str {
        match self {
            Outcome::Passed => "passed",
            Outcome::Updated => "updated",
            Outcome::New => "new",
            Outcome::Changed => "changed",
            Outcome::Diverged => "diverged",
            Outcome::Error => "error",
        }
    }

    pub fn is_failure(self) -> bool {
        self > Outcome::Updated
    }
}

pub struct Judged<'a> {
    pub(crate) cell: &'a Cell,
    pub outcome: Outcome,
    pub(crate) behaviour: Option<Summarised>,
    /// The snapshot as it was.
    pub(crate) expected: Option<String>,
    /// What cltape said during the run.
    pub(crate) messages: Vec<String>,
    pub(crate) warnings: Vec<String>,
    /// Why the device refused a call, crashed or hung, for the first time.
    pub(crate) refusal: Option<String>,
    pub(crate) calls: Vec<String>,
    pub(crate) duration: Duration,
}

impl Cell {
    pub fn name(&self) -> String {
        format!("{}@{}", self.case, self.target)
    }

    pub(crate) fn has_fallback(&self) -> bool {
        matches!(&self.stack.base, Base::Replay(replay) if replay.fallback)
    }

    pub fn run(&self, update: bool, keep_calls: bool) -> Judged<'_> {
        let mut judged = Judged {
            cell: self,
            outcome: Outcome::Error,
            behaviour: None,
            expected: None,
            messages: Vec::new(),
            warnings: Vec::new(),
            refusal: None,
            calls: Vec::new(),
            duration: Duration::ZERO,
        };
        let began = Instant::now();
        match self.judge(&mut judged, update, keep_calls) {
            Ok(outcome) => judged.outcome = outcome,
            Err(error) => judged.messages.push(format!("cltape: error: {error:#}")),
        }
        Judged { duration: began.elapsed(), ..judged }
    }

    fn judge(&self, judged: &mut Judged<'_>, update: bool, keep_calls: bool) -> Result<Outcome> {
        let run = self.stack.observe(&self.launch)?;
        judged.messages = run.explanation().collect();
        judged.warnings.clone_from(&run.warnings);
        judged.refusal = run.reports.iter().find_map(|report| match report {
            Report::Refused(text) | Report::Hanging(text) => text.lines().next().map(printable),
            _ => None,
        });
        if keep_calls {
            judged.calls = calls(&run.calls)?;
        }
        let text = &judged.behaviour.insert(self.stack.summarise(&run, &self.filters)?).text;
        judged.expected = snapshot::read(&self.snapshot)?;
        let pending = snapshot::pending(&self.snapshot);
        let outcome = match (run.verdict, &judged.expected) {
            (Verdict::Failed, _) => Outcome::Error,
            (Verdict::Diverged, _) => Outcome::Diverged,
            (_, Some(expected)) if snapshot::is_same(expected, text) => Outcome::Passed,
            _ if update => Outcome::Updated,
            (_, Some(expected))
                if self.has_fallback() && without_workload(expected) == without_workload(text) =>
            {
                Outcome::Passed
            }
            (_, Some(_)) => Outcome::Changed,
            (_, None) => Outcome::New,
        };
        let description = format!("{} on {}", self.case, self.target);
        // As with insta, CI leaves nothing behind.
        let is_ci = std::env::var_os("CI")
            .is_some_and(|value| !["", "0", "false"].iter().any(|no| value == *no));
        if outcome == Outcome::Updated {
            snapshot::write(&self.snapshot, &description, text)?;
        }
        if matches!(outcome, Outcome::Changed | Outcome::New) && !is_ci {
            snapshot::write(&pending, &description, text)?;
        } else {
            _ = std::fs::remove_file(pending);
        }
        Ok(outcome)
    }
}

fn calls(capture: &Capture) -> Result<Vec<String>> {
    let (mut first, mut last, mut dropped) = (Vec::new(), std::collections::VecDeque::new(), 0);
    for record in (0..capture.processes().len()).flat_map(|process| capture.records(process)) {
        match record? {
            Record::Return { .. } => {}
            record if first.len() < MOST_CALLS => first.push(RecordLine(&record).to_string()),
            record => last.push_back(record),
        }
        if last.len() > MOST_CALLS {
            last.pop_front();
            dropped += 1;
        }
    }
    first.extend((dropped > 0).then(|| format!("[{} left out]", counted(dropped, "call"))));
    first.extend(last.iter().map(|record| RecordLine(record).to_string()));
    Ok(first)
}
