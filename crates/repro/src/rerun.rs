//! Issuing a capture's calls again, and comparing what happens with the recording.

use std::io::Write;
use std::path::PathBuf;
use std::rc::Rc;
use std::time::Duration;

use anyhow::{Result, bail};
use cltape_format::text::{printable, shell_words};
use cltape_launcher::counted;

use crate::data::Data;
use crate::differences::{Differences, sides};
use crate::numbers::Tolerance;
use crate::read_back;
use crate::recording::{Plan, Recording};
use crate::site::Site;
use crate::target::{Outcome, PATIENCE, Target};
use crate::trace::Trace;

/// Where calls go, and how their results are judged.
#[derive(Clone, Default)]
pub struct Setup {
    pub target: Target,
    /// The driver whose results count as correct, in place of the recording's.
    pub reference: Option<Target>,
    /// A capture of the same run on another machine, whose results count as correct.
    pub reference_capture: Option<Rc<Recording>>,
    pub tolerance: Tolerance,
    /// How long one call may take.
    pub limit: Option<Duration>,
}

impl Setup {
    /// A process as the targets can run it, whose reads expect the correct results.
    pub(crate) fn trace(&self, recording: &Recording, process: usize) -> Result<Trace> {
        let mut trace = Trace::read(&recording.data, process)?;
        if let Some(reference) = &self.reference_capture {
            reference.require_whole()?;
            recording.expect_results_of(reference, process, &mut trace)?;
        }
        recording.fitted(trace, &Vec::from_iter([&self.target].into_iter().chain(&self.reference)))
    }

    /// How long a call may take on another device before it counts as a hang.
    pub(crate) fn limit_for(&self, trace: &Trace) -> Duration {
        let longest = trace.items.iter().filter_map(|item| item.duration).max().unwrap_or(0);
        self.limit.unwrap_or(Duration::from_nanos(longest.saturating_mul(5)).max(PATIENCE))
    }

    pub(crate) fn run_reference(
        &self,
        plan: &Plan,
        data: &Data,
        limit: Duration,
    ) -> Result<Option<Outcome>> {
        self.reference.as_ref().map(|it| it.run(plan, data, limit, 0, None)).transpose()
    }
}

pub struct Rerun {
    pub setup: Setup,
    /// Read what each launch may have written.
    pub read_back: bool,
    /// Where to record the rerun.
    pub output: Option<PathBuf>,
    /// Told what the user should know, and what the driver printed.
    pub say: fn(&str),
}

impl Rerun {
    /// Writes what differs, and gives whether nothing does.
    pub fn run(&self, recording: &Recording, out: &mut dyn Write) -> Result<bool> {
        recording.require_whole()?;
        if self.output.is_some() && recording.processes.len() > 1 {
            bail!("-o records one process, and the capture has several; choose one with --process");
        }
        let mut is_same = true;
        for &process in &recording.processes {
            let mut trace = self.setup.trace(recording, process)?;
            if recording.processes.len() > 1 {
                writeln!(out, "# {}", shell_words(&trace.process.command))?;
            }
            if self.read_back {
                trace = read_back::after_each_launch(&trace);
            }
            is_same &= self.process(recording, &recording.plan(trace), out)?;
        }
        Ok(is_same)
    }

    fn process(&self, recording: &Recording, plan: &Plan, out: &mut dyn Write) -> Result<bool> {
        let Setup { target, reference_capture, tolerance, .. } = &self.setup;
        let (data, limit) = (&recording.data, self.setup.limit_for(&plan.trace));
        plan.caveats().iter().for_each(|caveat| (self.say)(&format!("cltape: warning: {caveat}")));
        let outcome = target.run(plan, data, limit, 0, self.output.as_deref())?;
        outcome.console.lines().for_each(self.say);
        let reference = self.setup.run_reference(plan, data, limit)?;
        let reference = reference.as_ref();

        let has_reference = reference.is_some() || reference_capture.is_some();
        let names = [if has_reference { "reference" } else { "recorded" }, "rerun"];
        let recorded =
            plan.script.devices.first().map(|it| recording.label(&plan.trace.process, it.id));
        let recorded =
            reference_capture.as_ref().map(|it| it.first_label()).transpose()?.or(recorded);
        let suffix = self.setup.reference.as_ref().map_or("", Target::label);
        let first = reference.map_or(recorded, |it| Some(device_label(it)? + suffix));
        if let Some((first, second)) = first.zip(device_label(&outcome)) {
            writeln!(out, "devices\n{}", sides(names, [first, second + target.label()]))?;
        }
        let differences =
            Differences::of_rerun(plan, data, (reference, &outcome), *tolerance, false)?;
        write!(out, "{}", differences.describe(&plan.trace, &plan.facts, names))?;

        let expected = match reference {
            Some(reference) => Site::observed(plan, reference),
            None => Site::recorded(&plan.trace, &plan.facts),
        };
        let sites = [expected, Site::observed(plan, &outcome)];
        let endings = Site::difference(&sites, names);
        write!(out, "{endings}")?;
        let stopped = [Some(&outcome), reference].into_iter().flatten().any(|it| it.is_early);
        if stopped {
            writeln!(out, "a call failed, so the calls after it were not issued")?;
        }
        let is_same = differences.is_empty() && endings.is_empty() && !stopped;
        if is_same {
            let calls = counted(plan.script.steps().count(), "call");
            let outputs = counted(differences.compared, "output");
            let ending =
                sites[1].as_ref().map(|site| format!("; both ended by {}", site.describe()));
            writeln!(out, "no difference in {calls} and {outputs}{}", ending.unwrap_or_default())?;
        }
        if differences.unwritten > 0 {
            let bytes = counted(differences.unwritten, "byte");
            writeln!(out, "not compared: {bytes} of new memory that the rerun never wrote")?;
        }
        Ok(is_same)
    }
}

pub(crate) fn device_label(outcome: &Outcome) -> Option<String> {
    let (_, [name, driver]) = outcome.devices.first()?;
    Some(printable(&format!("{name}, driver {driver}")))
}
