//! The end of a reduction: the calls that are left are recorded as they fail, so that the reduced
//! capture holds only what a driver really answered.

use anyhow::Result;
use cltape_api::Role;

use super::judge::{Checked, Sighting};
use super::{Reducer, save};
use crate::data::Data;
use crate::failure::Failure;
use crate::target::{Interrupted, Target};
use crate::trace::{Item, Trace};

#[derive(Default)]
pub struct Reduced {
    pub calls_before: usize,
    pub calls: usize,
    pub runs: u64,
    pub is_interrupted: bool,
    /// In how many of so many runs the calls that are left failed.
    pub(crate) rate: (u32, u32),
    /// What the driver printed as it failed.
    pub(crate) console: String,
    pub(crate) build_log: Option<String>,
    pub(crate) backtrace: Vec<String>,
    /// The reference driver, which does not fail.
    pub(crate) reference: Option<String>,
    pub(crate) checked: Checked,
    pub(crate) remains: Remains,
}

/// What the sources still hold of the user's.
#[derive(Default)]
pub(crate) struct Remains {
    /// Whether all comments are gone. If not, nothing else was changed either.
    pub(crate) is_stripped: bool,
    pub(crate) has_all_names: bool,
    /// The names without which the failure does not show.
    pub(crate) names: Vec<String>,
    /// Nothing could have told the failure from one that an edit caused.
    pub(crate) has_all_statements: bool,
}

impl Reducer<'_> {
    pub(super) fn finish(
        mut self,
        original: &Trace,
        is_interrupted: bool,
        counts: bool,
    ) -> Result<Reduced> {
        let mut reduced = Reduced {
            calls_before: original.items.len(),
            calls: self.best.trace.items.len(),
            is_interrupted,
            checked: self.judge.checked.clone(),
            remains: std::mem::take(&mut self.remains),
            rate: (1, 1),
            ..Reduced::default()
        };
        cltape_child::signals::resume();
        let recorded = self.record(&mut reduced);
        match recorded.and_then(|()| if counts { self.count(&mut reduced) } else { Ok(()) }) {
            Err(error) if error.is::<Interrupted>() => reduced.is_interrupted = true,
            recorded => recorded?,
        }
        Ok(Reduced { runs: self.judge.runs, ..reduced })
    }

    fn count(&mut self, reduced: &mut Reduced) -> Result<()> {
        let (hits, runs) = &mut reduced.rate;
        let (most, steady) = if self.judge.is_hang() { (3, 3) } else { (40, 10) };
        (*hits, *runs) = (0, 0);
        while *runs < if hits == runs { steady } else { most } {
            (self.judge.settings.progress)("counting how often it fails");
            if let Some(sighting) = self.judge.attempt(&self.best, None)? {
                (*hits, reduced.backtrace) = (*hits + 1, sighting.outcome.backtrace);
            }
            *runs += 1;
        }
        Ok(())
    }

    fn record(&mut self, reduced: &mut Reduced) -> Result<()> {
        let Some(failure) = self.judge.failure.clone() else { return Ok(()) };
        let folder = &self.judge.recording.data.folder;
        let path = folder.join("failing.cltape");
        for _ in 0..self.judge.settings.tries.saturating_mul(2) {
            (self.judge.settings.progress)("recording the failure");
            let Some(sighting) = self.judge.attempt(&self.best, Some(&path))? else { continue };
            let data = Data::open(&path, folder)?;
            let mut trace = Trace::read(&data, data.capture.processes().len() - 1)?;
            self.mark(&mut trace, &failure, &sighting);
            save(&trace, &data, self.output)?;
            let reference = self.judge.run_reference(&self.best)?;
            let kind = self.judge.settings.setup.reference.as_ref().map_or("", Target::label);
            reduced.reference =
                reference.and_then(|it| Some(crate::rerun::device_label(&it)? + kind));
            reduced.build_log = sighting.outcome.build_log.filter(|log| !log.trim().is_empty());
            (reduced.calls, reduced.console) = (trace.items.len(), sighting.outcome.console);
            return Ok(());
        }
        (self.judge.settings.say)(
            "warning: the failure did not show under the recorder, so the capture holds the answers of the first recording",
        );
        Ok(())
    }

    /// Leaves out the queries that chose the devices, and blames the call that failed.
    fn mark(&self, trace: &mut Trace, failure: &Failure, sighting: &Sighting) {
        let best = &self.best.trace;
        let is_asked = |item: &Item| {
            let is_like = |own: &Item| {
                (own.call.entry, own.call.query()) == (item.call.entry, item.call.query())
            };
            item.reply.is_none() || best.items.iter().any(is_like)
        };
        trace.items.retain(|item| item.role() != Role::Ask || is_asked(item));
        let is_command = |item: &Item| item.role().command().is_some();
        let culprit = match (failure, sighting.differences.outputs.first()) {
            (&Failure::Error { entry, status }, _) => trace
                .items
                .iter()
                .position(|it| it.call.entry == entry && it.error() == Some(status)),
            (Failure::WrongResult, Some(output)) => {
                let issued = self.best.script.steps().filter(|(_, step)| step.item < output.item);
                let before =
                    issued.filter(|(_, step)| step.call.row().role.command().is_some()).count();
                (0..trace.items.len()).filter(|&at| is_command(&trace.items[at])).nth(before)
            }
            _ => None,
        };
        let correct = sighting.differences.outputs.first().map(|output| output.expected);
        culprit.inspect(|&at| trace.blame(at, correct));
    }
}
