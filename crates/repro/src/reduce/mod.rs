//! Shrinking a capture while its failure stays the same one.

mod calls;
mod contents;
mod isolate;
mod judge;
mod kernels;
mod launch;
mod likeness;
mod result;
mod syntax;

use std::ffi::OsString;
use std::path::Path;

use anyhow::{Result, bail};
use cltape_launcher::{Output, counted};

use crate::differences::Differences;
use crate::failure::Failure;
use crate::recording::{Plan, Recording};
use crate::rerun::Setup;
use crate::target::Interrupted;
use crate::trace::Trace;
pub(crate) use judge::Checked;
use judge::Judge;
pub use result::Reduced;
pub(crate) use result::Remains;

pub struct Reduce<'a> {
    pub setup: Setup,
    /// The call whose failure to keep, by its number in `cltape dump`.
    pub call: Option<usize>,
    /// If not empty, a capture fails when this command, given its path, exits with 0.
    pub command: Vec<OsString>,
    /// How often to run the same calls before concluding that they do not fail.
    pub tries: u32,
    /// Leave sources, launches and build options as they are, but for functions that nothing uses.
    pub keeps_kernels: bool,
    pub keeps_names: bool,
    /// Told of each stage and warning.
    pub say: &'a dyn Fn(&str),
    /// Told how far the work is, before each run.
    pub progress: &'a dyn Fn(&str),
}

/// A reduction in progress.
struct Reducer<'a> {
    judge: Judge<'a>,
    /// The smallest calls that have failed.
    best: Plan,
    output: &'a Output,
    /// What is left of the user's text.
    remains: Remains,
}

impl Reduce<'_> {
    /// Writes the reduced capture to `output`, and each step towards it before that. With
    /// `counts`, it also finds out how often the result fails.
    pub fn run(&self, recording: &Recording, output: &Path, counts: bool) -> Result<Reduced> {
        recording.require_whole()?;
        if output.canonicalize().ok() == recording.data.path.canonicalize().ok() {
            bail!("{} is the capture to reduce; give -o another name", output.display());
        }
        let output = Output::new(output)?;
        output.draft(|_| Ok(()))?;
        let (failure, trace) = self.find_failure(recording)?;
        let best = recording.plan(trace);
        best.caveats().iter().for_each(|caveat| (self.say)(&format!("warning: {caveat}")));
        if let Some(failure) = &failure {
            let call =
                best.trace.culprit().map(|at| format!(", at call {}", best.trace.items[at].number));
            let failure = failure.describe(&best.trace, &best.facts);
            (self.say)(&format!("reducing {failure}{}", call.unwrap_or_default()));
        }
        let (original, limit) = (best.trace.clone(), self.setup.limit_for(&best.trace));
        let judge = Judge::new(self, recording, failure, limit);
        let mut reducer = Reducer { judge, best, output: &output, remains: Remains::default() };
        reducer.isolate_launch()?;
        reducer.slice()?;
        let is_interrupted = match reducer.shrink() {
            Err(error) if error.is::<Interrupted>() => true,
            shrunk => shrunk.map(|()| false)?,
        };
        reducer.finish(&original, is_interrupted, counts)
    }

    /// The failure is the recording's if it shows one. Otherwise a rerun has to show it. There
    /// is none where the user's command decides.
    fn find_failure(&self, recording: &Recording) -> Result<(Option<Failure>, Trace)> {
        let is_one = recording.processes.len() == 1;
        if !is_one && (self.call.is_some() || !self.command.is_empty()) {
            bail!("the capture has several processes; choose one with --process");
        }
        if !self.command.is_empty() {
            return Ok((None, Trace::read(&recording.data, recording.processes[0])?));
        }
        let read = |&process: &usize| self.setup.trace(recording, process);
        let traces = recording.processes.iter().map(read).collect::<Result<Vec<_>>>()?;
        let recorded = |guesses| -> Result<_> {
            for mut trace in traces.iter().cloned() {
                trace.blame_recorded(self.call, guesses)?;
                let found = Failure::recorded(&trace, &crate::flow::Facts::of(&trace));
                if let Some(failure) = found {
                    return Ok(Some((Some(failure), trace)));
                }
            }
            Ok(None)
        };
        for guesses in [false, recording.has_failed()] {
            if let Some(found) = recorded(guesses)? {
                return Ok(found);
            }
        }
        let plans: Vec<_> = traces.iter().map(|trace| recording.plan(trace.clone())).collect();
        for run in 0..self.tries {
            for plan in &plans {
                if let Some((failure, trace)) = self.observe(recording, plan, run.into())? {
                    return Ok((Some(failure), trace));
                }
            }
            // An error that the application survived.
            if let Some(found) = (run == 0).then(|| recorded(true)).transpose()?.flatten() {
                return Ok(found);
            }
        }
        bail!(
            "there is no failure to reduce: no call fails, and {} gave the same results; \
             say which results are correct with --reference, or give a command after --",
            counted(self.tries, "rerun")
        )
    }

    fn observe(
        &self,
        recording: &Recording,
        plan: &Plan,
        run: u64,
    ) -> Result<Option<(Failure, Trace)>> {
        let (setup, data, limit) =
            (&self.setup, &recording.data, self.setup.limit_for(&plan.trace));
        (self.progress)("looking for a failure");
        let outcome = setup.target.run(plan, data, limit, run, None)?;
        let reference = setup.run_reference(plan, data, limit)?;
        let runs = (reference.as_ref(), &outcome);
        let differences = Differences::of_rerun(plan, data, runs, setup.tolerance, true)?;
        Ok(Failure::observed(plan, &outcome, &differences))
    }
}

impl Reducer<'_> {
    fn shrink(&mut self) -> Result<()> {
        self.judge.measure(&self.best)?;
        self.drop_calls()?;
        self.announce("dropped the calls that the failure does not need");
        self.use_sources()?;
        if self.replace_computation()? {
            self.drop_calls()?;
            self.announce("replaced earlier launches with their results");
        }
        self.drop_functions()?;
        self.fold_writes()?;
        // The calls of a command's capture are never run, so their answers would not fit other code.
        if self.judge.settings.keeps_kernels || self.judge.failure.is_none() {
            return self.clear_data();
        }
        self.judge.prepare_for_kernels(&self.best)?;
        if self.may_change_launch() {
            self.shrink_launches(false)?;
        }
        self.shrink_programs()?;
        self.drop_calls()?;
        self.clear_data()?;
        if self.may_change_launch() {
            self.shrink_launches(true)?;
            self.shrink_buffers()?;
            self.clear_parts()?;
        }
        Ok(())
    }

    /// Takes these calls as the best so far, if they still fail.
    fn offer(&mut self, trace: Trace) -> Result<bool> {
        let plan = self.judge.recording.plan(trace);
        let fails = self.judge.accepts(&plan, &self.best.trace)?;
        if fails {
            self.best = plan;
            save(&self.best.trace, &self.judge.recording.data, self.output)?;
        }
        Ok(fails)
    }

    fn announce(&self, stage: &str) {
        let calls = counted(self.best.trace.items.len(), "call");
        (self.judge.settings.say)(&format!("{calls} left: {stage}"));
    }
}

fn save(trace: &Trace, data: &crate::data::Data, output: &Output) -> Result<()> {
    let draft =
        output.draft(|out| Ok(trace.write(data, out).map(drop).map_err(std::io::Error::other)?));
    output.commit(draft?)
}

/// Offers to drop ever smaller runs of `units`, from the end. `drops` says whether it did.
fn bisect<T: Clone>(units: &[T], mut drops: impl FnMut(&[T]) -> Result<bool>) -> Result<()> {
    let (mut left, mut size) = (units.to_vec(), units.len());
    while size > 0 && !left.is_empty() {
        let mut kept = Vec::new();
        for run in left.chunks(size).rev() {
            if !drops(run)? {
                kept.push(run);
            }
        }
        kept.reverse();
        left = kept.concat();
        size = if size == 1 { 0 } else { size.div_ceil(2) };
    }
    Ok(())
}

/// The same for a caller that starts from the whole each time. `drops` gets the units that have been
/// dropped so far, and then the next run. Gives all that were dropped.
fn largest_set<T: Clone>(
    units: &[T],
    mut drops: impl FnMut(&[T]) -> Result<bool>,
) -> Result<Vec<T>> {
    let mut dropped = Vec::new();
    bisect(units, |run| {
        let more = [&dropped, run].concat();
        let is_spare = drops(&more)?;
        if is_spare {
            dropped = more;
        }
        Ok(is_spare)
    })?;
    Ok(dropped)
}

#[cfg(test)]
mod tests {
    use super::{bisect, largest_set};

    #[test]
    fn bisecting_leaves_only_what_is_needed_in_few_tries() {
        let (mut left, mut tries): (Vec<_>, _) = ((0..1000).collect(), 0);
        let dropped = bisect(&left.clone(), |run| {
            tries += 1;
            let is_spare = !run.contains(&123) && !run.contains(&800);
            left.retain(|unit| !(is_spare && run.contains(unit)));
            Ok(is_spare)
        });
        assert!(dropped.is_ok() && tries < 50, "{tries}");
        assert_eq!(left, [123, 800]);
    }

    #[test]
    fn each_offer_holds_what_was_dropped_before() {
        // Either of 2 and 5 can go, but not both.
        let drops = |set: &[u32]| Ok(!(set.contains(&2) && set.contains(&5)));
        assert_eq!(largest_set(&[1, 2, 3, 4, 5, 6], drops).unwrap(), [4, 5, 6, 3, 1]);
    }
}
