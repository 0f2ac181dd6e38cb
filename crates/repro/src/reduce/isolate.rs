//! Finding the one launch that gives a wrong result from correct inputs.

use anyhow::{Result, bail};
use rustc_hash::FxHashMap;

use super::Reducer;
use crate::differences::Output;
use crate::failure::Failure;
use crate::read_back;
use crate::trace::Trace;

impl Reducer<'_> {
    /// Runs every launch that leads to a wrong result on the reference's inputs, so that no
    /// difference is handed on. Keeps one whose error is as large as the user's, and prefers the
    /// kernel that the user saw fail.
    pub(super) fn isolate_launch(&mut self) -> Result<()> {
        if !self.judge.is_wrong_result() || !self.judge.has_reference() {
            return Ok(());
        }
        let recording = self.judge.recording;
        let chain = recording.plan(self.graph(self.best.trace.clone()).slice([]));
        let is_chain = chain.facts.iter().filter(|facts| facts.launches).count() > 1;
        if !is_chain || self.judge.attempt(&chain, None)?.is_none() {
            return Ok(());
        }
        let probe = recording.plan(read_back::after_each_launch(&chain.trace));
        let reference = self.judge.run_reference(&probe)?.unwrap_or_default();
        let seen =
            probe.script.checks().filter_map(|(op, it)| Some((it.item, *reference.seen.get(&op)?)));
        let (correct, mut items): (FxHashMap<_, _>, _) = (seen.collect(), Vec::new());
        for (at, item) in probe.trace.items.iter().enumerate() {
            let mut item = item.clone();
            let correct = correct.get(&at).filter(|_| item.is_read_back);
            let write = correct.map(|&data| {
                item.set_received(data);
                read_back::write_back(&item, data)
            });
            items.extend([item].into_iter().chain(write));
        }
        let plan = recording.plan(Trace { items, ..probe.trace });
        let outcome = self.judge.run(&plan, None)?;
        let mut differences = self.judge.compare(&plan, (None, &outcome))?;
        let is_read_back = |at: usize| plan.trace.items[at].is_read_back;
        differences.outputs.retain(|output| is_read_back(output.item));

        let mut checks = plan.script.checks().filter(|(_, check)| is_read_back(check.item));
        let rounds = checks.any(|(op, check)| outcome.seen.get(&op) != check.recorded.as_ref());
        if differences.outputs.is_empty() && rounds && outcome.has_ended && !outcome.is_early {
            bail!(
                "there is no failure to reduce: on equal inputs, every kernel agrees with the reference within the tolerance, \
                 and the results differ more only because later kernels magnify that rounding; \
                 --within 0 and --ulps 0 allow no rounding"
            );
        }
        let kernel_of =
            |facts: &crate::flow::Facts| facts.origin.as_ref().map(|it| it.kernel.clone());
        let seen_in = chain.trace.culprit().and_then(|at| kernel_of(&chain.facts[at]));
        let large = differences.outputs.iter().filter(|output| self.judge.is_as_large(output));
        let Some(&Output { item, expected, .. }) =
            large.min_by_key(|output| kernel_of(&plan.facts[output.item]) != seen_in)
        else {
            return Ok(());
        };
        let mut trace = plan.trace.clone();
        trace.blame(item, Some(expected));
        trace.items.truncate(item + 1);
        trace.items.retain(|item| item.is_culprit || !item.is_read_back);
        let slice = self.graph(trace).slice([]);
        if self.offer(slice)? {
            let failure = Failure::WrongResult.describe(&self.best.trace, &self.best.facts);
            self.announce(&format!("one launch, given correct inputs, still gives {failure}"));
        }
        Ok(())
    }
}
