//! Taking the correct results from a capture of the same run on another machine.

use anyhow::{Result, bail};

use crate::diff::{differing_argument, works};
use crate::differences::headline;
use crate::flow::Facts;
use crate::recording::Recording;
use crate::trace::Trace;

impl Recording {
    /// Has each read of `trace`, which is of `process`, expect what it gave in `reference`. That is
    /// only the right result while both runs have made the same calls with the same data.
    pub(crate) fn expect_results_of(
        &self,
        reference: &Recording,
        process: usize,
        trace: &mut Trace,
    ) -> Result<()> {
        let name = reference.data.name();
        let index = self.applications().iter().position(|&known| known == process);
        let Some(&partner) = index.and_then(|at| reference.processes.get(at)) else {
            bail!("{name} has fewer processes; record the same command on both machines");
        };
        let (theirs, facts) = (Trace::read(&reference.data, partner)?, Facts::of(trace));
        let mut others = theirs.items.iter().filter(|item| works(item));
        let end =
            trace.items.iter().rposition(|item| item.received().is_some()).map_or(0, |at| at + 1);
        for (item, facts) in trace.items[..end].iter_mut().zip(&facts).filter(|it| works(it.0)) {
            let other = others.next().filter(|other| other.call.entry == item.call.entry);
            let difference = match other {
                None => Some("another call".into()),
                Some(other) if other.error() != item.error() => Some("another status".into()),
                // Applications fit the size of a work-group to the device.
                Some(other) => differing_argument([item, other], facts)
                    .filter(|(what, _)| what != "local_work_size")
                    .map(|(what, _)| format!("a difference in {what}")),
            };
            if let Some(difference) = difference {
                bail!(
                    "{name} cannot be the reference, since it has {difference} at {}; record the same run on both machines, or use --reference engine",
                    headline(item, facts)
                );
            }
            if let Some(correct) = other.and_then(|other| other.received()) {
                item.set_received(self.data.add(&reference.data.read(correct)?)?);
            }
        }
        Ok(())
    }

    /// The device that did the work, and what set it apart from a real one.
    pub(crate) fn first_label(&self) -> Result<String> {
        let trace = Trace::read(&self.data, self.processes[0])?;
        Ok(self.label(&trace.process, trace.devices().first().copied().unwrap_or_default()))
    }
}
