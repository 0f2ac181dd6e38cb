//! Deciding whether some calls still fail in the same way.

use std::fs::File;
use std::io::BufWriter;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::Result;
use cltape_api::Role;
use cltape_format::Blob;
use rustc_hash::FxHashSet;

use super::Reduce;
use super::likeness::{crash_site, first_error};
use crate::differences::{Differences, Output};
use crate::failure::Failure;
use crate::recording::{Plan, Recording};
use crate::site::Site;
use crate::target::{self, Outcome, Target};
use crate::trace::{Death, Trace, programs};

/// A failure that shows this often in a row is taken to show every time.
const STEADY: u32 = 3;

/// An edit may make a loop endless. Kernels get this long, and ten times what the whole run took.
const LEAST_PATIENCE: Duration = Duration::from_secs(3);

/// What a run with every check of `cltape check` says of the kernels.
#[derive(Clone, Default, PartialEq)]
pub(crate) enum Checked {
    #[default]
    NotAsked,
    /// It cannot be run, for this reason.
    Unavailable(String),
    /// It finds a mistake in the calls as they were before any kernel was changed.
    Faulty,
    /// It finds none, and a step is kept only if that stays so.
    Clean,
}

pub(super) struct Judge<'a> {
    pub(super) settings: &'a Reduce<'a>,
    pub(super) recording: &'a Recording,
    /// `None` where the user's command decides.
    pub(super) failure: Option<Failure>,
    pub(super) limit: Duration,
    /// Calls are accepted when they fail `needed` times within `allowed` runs.
    needed: u32,
    allowed: u32,
    pub(super) runs: u64,
    refused: FxHashSet<Blob>,
    last_reference: Option<(Blob, Outcome)>,
    /// Whether the reference driver has ever been the reason for a refusal.
    pub(super) reference_fails: bool,
    /// From the first sighting: how large the wrong result was, and the compiler's first error.
    size: Option<f64>,
    error: Option<Option<String>>,
    /// The frames that a crash must have, once kernels are changed.
    frames: Vec<String>,
    pub(super) checked: Checked,
}

/// A run that showed the failure.
#[derive(Default)]
pub(super) struct Sighting {
    pub(super) outcome: Outcome,
    pub(super) differences: Differences,
}

impl<'a> Judge<'a> {
    pub(super) fn new(
        settings: &'a Reduce<'a>,
        recording: &'a Recording,
        failure: Option<Failure>,
        limit: Duration,
    ) -> Judge<'a> {
        Judge {
            settings,
            recording,
            failure,
            limit,
            needed: 1,
            allowed: 1,
            runs: 0,
            refused: FxHashSet::default(),
            last_reference: None,
            reference_fails: false,
            size: None,
            error: None,
            frames: Vec::new(),
            checked: Checked::NotAsked,
        }
    }

    pub(super) fn is_wrong_result(&self) -> bool {
        matches!(self.failure, Some(Failure::WrongResult))
    }

    pub(super) fn has_reference(&self) -> bool {
        self.settings.setup.reference.is_some()
    }

    pub(super) fn is_as_large(&self, output: &Output) -> bool {
        output.is_as_large_as(self.size.unwrap_or(0.0))
    }

    pub(super) fn knows_the_error(&self) -> bool {
        self.has_reference() || matches!(self.error, Some(Some(_)))
    }

    pub(super) fn knows_the_crash(&self) -> bool {
        !self.frames.is_empty()
    }

    pub(super) fn checks_steps(&self) -> bool {
        self.checked == Checked::Clean
    }

    /// An edit of a kernel can cause a failure of its own, so the judge gets stricter.
    pub(super) fn prepare_for_kernels(&mut self, plan: &Plan) -> Result<()> {
        if matches!(self.failure, Some(Failure::Death(_))) && !self.is_hang() {
            let mut site = || self.run(plan, None).map(|outcome| crash_site(&outcome.backtrace));
            let (first, second) = (site()?, site()?);
            self.frames = if first == second { first } else { Vec::new() };
        }
        if matches!(self.failure, Some(Failure::Error { .. }))
            || !plan.facts.iter().any(|it| it.launches)
        {
            return Ok(());
        }
        (self.settings.progress)("checking the kernels");
        let started = Instant::now();
        self.checked = match cltape_clang::Clang::shared().map(|_| self.is_defined(plan)) {
            Ok(Ok(true)) => Checked::Clean,
            Ok(Ok(false)) => Checked::Faulty,
            Ok(Err(error)) if error.is::<target::Interrupted>() => return Err(error),
            Ok(Err(_)) => Checked::Unavailable("the recorded device cannot be emulated".into()),
            Err(_) => Checked::Unavailable("the machine has no clang 15 or later".into()),
        };
        if self.checked != Checked::Clean {
            (self.settings.say)(
                "warning: the steps are not checked for undefined behaviour; read the reduced kernel before you send it",
            );
        }
        if !self.is_hang() && self.settings.setup.limit.is_none() {
            self.attempt(plan, None)?;
            self.limit = self.limit.min(LEAST_PATIENCE + 10 * started.elapsed());
        }
        Ok(())
    }

    fn is_defined(&self, plan: &Plan) -> Result<bool> {
        let checker =
            Target { device: self.recording.engine()?.device, check: true, ..Target::default() };
        let outcome = checker.run(plan, &self.recording.data, self.limit, 0, None)?;
        Ok(outcome.is_success && outcome.has_ended && !outcome.is_early)
    }

    /// Whether each sighting takes the whole time limit.
    pub(super) fn is_hang(&self) -> bool {
        matches!(&self.failure, Some(Failure::Death(site)) if site.death == Death::Hang)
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

    pub(super) fn accepts(&mut self, plan: &Plan, best: &Trace) -> Result<bool> {
        let name = Blob::of(&postcard::to_stdvec(&plan.script)?);
        if !self.is_possible(plan) || self.refused.contains(&name) {
            return Ok(false);
        }
        let mut hits = 0;
        for run in 0..self.allowed {
            if self.allowed - run < self.needed - hits {
                break;
            }
            let sources = best.items.iter().filter_map(programs::source);
            let lines = sources.flatten().filter(|&byte| byte == b'\n').count();
            let (calls, run) = (best.items.len(), self.runs + 1);
            (self.settings.progress)(&format!("{calls} calls and {lines} lines fail (run {run})"));
            hits += u32::from(self.attempt(plan, None)?.is_some());
            if hits == self.needed {
                if !self.checks_steps() || self.is_defined(plan)? {
                    return Ok(true);
                }
                break;
            }
        }
        self.refused.insert(name);
        Ok(false)
    }

    pub(super) fn is_possible(&self, plan: &Plan) -> bool {
        match &self.failure {
            Some(Failure::Death(site)) => site.may_be_in(&plan.trace, &plan.facts),
            Some(_) => plan.trace.culprit().is_some(),
            None => !plan.trace.items.is_empty(),
        }
    }

    /// Runs calls on the target, with a seed that no earlier run had.
    pub(super) fn run(&mut self, plan: &Plan, capture: Option<&Path>) -> Result<Outcome> {
        let number = self.runs;
        self.runs += 1;
        self.settings.setup.target.run(plan, &self.recording.data, self.limit, number, capture)
    }

    /// The reference is taken to give the same each time.
    pub(super) fn run_reference(&mut self, plan: &Plan) -> Result<Option<Outcome>> {
        let Some(reference) = &self.settings.setup.reference else { return Ok(None) };
        let name = Blob::of(&postcard::to_stdvec(&plan.script)?);
        if self.last_reference.as_ref().is_none_or(|(known, _)| *known != name) {
            let outcome = reference.run(plan, &self.recording.data, self.limit, 0, None)?;
            self.last_reference = Some((name, outcome));
        }
        Ok(self.last_reference.as_ref().map(|(_, outcome)| outcome.clone()))
    }

    pub(super) fn compare(
        &self,
        plan: &Plan,
        runs: (Option<&Outcome>, &Outcome),
    ) -> Result<Differences> {
        Differences::of_rerun(plan, &self.recording.data, runs, self.settings.setup.tolerance, true)
    }

    /// One run, which is recorded if `capture` is given.
    pub(super) fn attempt(
        &mut self,
        plan: &Plan,
        capture: Option<&Path>,
    ) -> Result<Option<Sighting>> {
        let Some(failure) = self.failure.clone() else {
            return Ok(self.ask_command(plan)?.then(Sighting::default));
        };
        let outcome = self.run(plan, capture)?;
        let may_show = match &failure {
            Failure::Death(site) => {
                let is_watched = capture.is_none() && self.knows_the_crash();
                Site::observed(plan, &outcome).is_some_and(|it| site.stays_in(&it))
                    && (!is_watched || crash_site(&outcome.backtrace) == self.frames)
            }
            // A failure that comes and goes may strike another call of the same kind.
            &Failure::Error { entry, status } => {
                let error = outcome.build_log.as_deref().and_then(first_error);
                errors(plan, &outcome).any(|error| error == (entry, status))
                    && *self.error.get_or_insert_with(|| error.clone()) == error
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
        let mut differences = self.compare(plan, (reference.as_ref(), &outcome))?;
        differences
            .outputs
            .retain(|it| plan.trace.items[it.item].is_culprit && self.is_as_large(it));
        self.size = self.size.or(differences.outputs.first().map(|output| output.mismatch.size()));
        let shows = !matches!(failure, Failure::WrongResult) || !differences.outputs.is_empty();
        Ok(shows.then_some(Sighting { outcome, differences }))
    }

    fn ask_command(&mut self, plan: &Plan) -> Result<bool> {
        let data = &self.recording.data;
        let path = data.folder.join("candidate.cltape");
        plan.trace.write(data, BufWriter::new(File::create(&path)?))?;
        let mut command = Command::new(&self.settings.command[0]);
        command.args(&self.settings.command[1..]).arg(path);
        command.stdout(Stdio::null()).stderr(Stdio::null());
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
