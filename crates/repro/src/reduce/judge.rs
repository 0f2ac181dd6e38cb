//! Deciding whether some calls still fail in the same way.

use std::fs::File;
use std::io::BufWriter;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Duration;

use anyhow::Result;
use cltape_api::Role;
use cltape_format::Blob;
use rustc_hash::FxHashSet;

use super::Reduce;
use crate::failure::Failure;
use crate::findings::Findings;
use crate::recording::{Plan, Recording};
use crate::site::Site;
use crate::target::{self, Attempt, Outcome};
use crate::trace::Death;

/// A failure that shows this often in a row is taken to show every time.
const STEADY: u32 = 3;

pub(super) enum Test {
    Fails(Failure),
    /// The user's command decides.
    Command,
}

pub(super) struct Judge<'a> {
    pub(super) settings: &'a Reduce<'a>,
    pub(super) recording: &'a Recording,
    pub(super) test: Test,
    pub(super) limit: Duration,
    /// Calls are accepted when they fail `needed` times within `allowed` runs.
    needed: u32,
    allowed: u32,
    pub(super) runs: u64,
    refused: FxHashSet<Blob>,
    /// Whether the reference driver has ever been the reason for a refusal.
    pub(super) reference_fails: bool,
}

/// A run that showed the failure.
#[derive(Default)]
pub(super) struct Sighting {
    pub(super) outcome: Outcome,
    pub(super) findings: Findings,
}

impl<'a> Judge<'a> {
    pub(super) fn new(
        settings: &'a Reduce<'a>,
        recording: &'a Recording,
        test: Test,
        limit: Duration,
    ) -> Judge<'a> {
        Judge {
            settings,
            recording,
            test,
            limit,
            needed: 1,
            allowed: 1,
            runs: 0,
            refused: FxHashSet::default(),
            reference_fails: false,
        }
    }

    pub(super) fn failure(&self) -> Option<&Failure> {
        match &self.test {
            Test::Fails(failure) => Some(failure),
            Test::Command => None,
        }
    }

    /// Whether each sighting takes the whole time limit.
    pub(super) fn is_hang(&self) -> bool {
        matches!(self.failure(), Some(Failure::Death(site)) if site.death == Death::Hang)
    }

    /// Finds out how often calls that have just failed do so, and sets the retries to suit.
    pub(super) fn measure(&mut self, plan: &Plan) -> Result<()> {
        let (mut hits, mut runs) = (1, 1);
        let steady = if self.is_hang() { 2 } else { STEADY };
        while runs < self.settings.tries && (hits < runs || runs < steady) {
            hits += u32::from(self.attempt(plan, None)?.is_some());
            runs += 1;
        }
        if hits < runs {
            // Two sightings keep the calls from shrinking to some that hardly ever fail.
            self.allowed = (4 * runs).div_ceil(hits).min(self.settings.tries);
            self.needed = if 4 * runs <= hits * self.allowed { 2 } else { 1 };
            (self.settings.say)(&format!(
                "the failure showed in {hits} of {runs} runs, so each step is tried up to {} times",
                self.allowed
            ));
        }
        Ok(())
    }

    pub(super) fn accepts(&mut self, plan: &Plan, best: usize) -> Result<bool> {
        let name = Blob::of(&postcard::to_stdvec(&plan.script)?);
        if !self.is_possible(plan) || self.refused.contains(&name) {
            return Ok(false);
        }
        let mut hits = 0;
        for run in 0..self.allowed {
            if self.allowed - run < self.needed - hits {
                break;
            }
            let (calls, runs) = (plan.trace.items.len(), self.runs);
            (self.settings.progress)(&format!(
                "{best} calls fail; trying {calls} (run {})",
                runs + 1
            ));
            hits += u32::from(self.attempt(plan, None)?.is_some());
            if hits == self.needed {
                return Ok(true);
            }
        }
        self.refused.insert(name);
        Ok(false)
    }

    pub(super) fn is_possible(&self, plan: &Plan) -> bool {
        match self.failure() {
            Some(Failure::Death(site)) => site.may_be_in(&plan.trace, &plan.facts),
            Some(_) => plan.trace.culprit().is_some(),
            None => !plan.trace.items.is_empty(),
        }
    }

    /// Runs calls on the target, with a seed that no earlier run had.
    pub(super) fn run(&mut self, plan: &Plan, capture: Option<&Path>) -> Result<Outcome> {
        let (script, data, limit, number) =
            (&plan.script, &self.recording.data, self.limit, self.runs);
        self.runs += 1;
        self.settings.setup.target.run(&Attempt { script, data, limit, number, capture })
    }

    pub(super) fn run_reference(&self, plan: &Plan) -> Result<Option<Outcome>> {
        let reference = self.settings.setup.reference.as_ref();
        reference.map(|it| self.recording.run(plan, it, self.limit, 0)).transpose()
    }

    pub(super) fn compare(
        &self,
        plan: &Plan,
        runs: (Option<&Outcome>, &Outcome),
    ) -> Result<Findings> {
        Findings::of_rerun(plan, &self.recording.data, runs, self.settings.setup.tolerance, true)
    }

    /// One run, which is recorded if `capture` is given.
    pub(super) fn attempt(
        &mut self,
        plan: &Plan,
        capture: Option<&Path>,
    ) -> Result<Option<Sighting>> {
        let Some(failure) = self.failure().cloned() else {
            return Ok(self.ask_command(plan)?.then(Sighting::default));
        };
        let outcome = self.run(plan, capture)?;
        let may_show = match &failure {
            Failure::Death(site) => {
                Site::observed(plan, &outcome).is_some_and(|it| site.is_like(&it))
            }
            // A failure that comes and goes may strike another call of the same kind.
            &Failure::Error { entry, status } => {
                errors(plan, &outcome).any(|error| error == (entry, status))
            }
            Failure::WrongResult => outcome.death.is_none() && !outcome.is_early,
        };
        if !may_show {
            return Ok(None);
        }
        let reference = self.run_reference(plan)?;
        if reference.as_ref().is_some_and(|it| !passes(plan, it, &failure)) {
            self.reference_fails = true;
            return Ok(None);
        }
        let mut findings = self.compare(plan, (reference.as_ref(), &outcome))?;
        findings.outputs.retain(|output| plan.trace.items[output.item].is_culprit);
        let shows = !matches!(failure, Failure::WrongResult) || !findings.outputs.is_empty();
        Ok(shows.then_some(Sighting { outcome, findings }))
    }

    fn ask_command(&mut self, plan: &Plan) -> Result<bool> {
        let data = &self.recording.data;
        let path = data.folder.join("candidate.cltape");
        plan.trace.write(data, BufWriter::new(File::create(&path)?))?;
        let mut command = Command::new(&self.settings.command[0]);
        command
            .args(&self.settings.command[1..])
            .arg(path)
            .stdout(Stdio::null())
            .stderr(Stdio::null());
        self.runs += 1;
        let status = target::wait(&mut target::spawn(&mut command)?, self.limit)?;
        Ok(status.is_some_and(|status| status.success()))
    }
}

/// The errors of the calls that should succeed.
fn errors(plan: &Plan, outcome: &Outcome) -> impl Iterator<Item = (cltape_api::Entry, i32)> {
    plan.script.steps().filter(|(_, step)| step.is_compared).filter_map(|(op, step)| {
        let item = &plan.trace.items[step.item];
        let status = *outcome.failed.get(&op).filter(|_| item.is_culprit || item.succeeded())?;
        Some((step.call.entry, status))
    })
}

/// Whether the reference driver is free of the failure. It may refuse what crashes another.
fn passes(plan: &Plan, outcome: &Outcome, failure: &Failure) -> bool {
    let counts = |entry: cltape_api::Entry| match failure {
        Failure::Death(_) => false,
        Failure::Error { entry: failing, .. } => entry == *failing || entry.row().role != Role::Ask,
        Failure::WrongResult => entry.row().role != Role::Ask,
    };
    outcome.death.is_none() && !errors(plan, outcome).any(|(entry, _)| counts(entry))
}
