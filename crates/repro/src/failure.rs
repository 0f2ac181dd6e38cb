//! The failure that a reduction keeps, and how it is found in a recording or a rerun.

use anyhow::{Result, bail};
use cltape_api::{Entry, Reply, Role, cl};
use cltape_format::{Attachment, Blob};
use rustc_hash::FxHashMap;

use crate::differences::{Differences, call_name, status_text};
use crate::flow::Facts;
use crate::recording::Plan;
use crate::site::Site;
use crate::target::Outcome;
use crate::trace::{Item, Trace};

/// An error or a wrong result belongs to the item that is marked as the culprit.
#[derive(Clone)]
pub(crate) enum Failure {
    Death(Site),
    Error { entry: Entry, status: i32 },
    WrongResult,
}

/// Errors that answer a question.
const ANSWERS: [i32; 3] = [
    cl::CL_DEVICE_NOT_FOUND,
    cl::CL_PROFILING_INFO_NOT_AVAILABLE,
    cl::CL_KERNEL_ARG_INFO_NOT_AVAILABLE,
];

/// An error of the device's own counts more than a call that it found invalid, and work more than a
/// query.
fn first_error(trace: &Trace) -> Option<usize> {
    let is_own = |status| status > cl::CL_INVALID_VALUE && !ANSWERS.contains(&status);
    let works = |item: &Item| !matches!(item.role(), Role::Ask | Role::Retain | Role::Release);
    let first = |wanted: &dyn Fn(&Item, i32) -> bool| {
        trace.items.iter().position(|item| item.error().is_some_and(|status| wanted(item, status)))
    };
    first(&|item, status| works(item) && is_own(status))
        .or_else(|| first(&|_, status| is_own(status)))
        .or_else(|| first(&|item, _| works(item)))
}

impl Trace {
    pub(crate) fn culprit(&self) -> Option<usize> {
        self.items.iter().position(|item| item.is_culprit)
    }

    /// Makes one item the culprit, and no other.
    pub(crate) fn blame(&mut self, culprit: usize, correct: Option<Blob>) {
        for (at, item) in self.items.iter_mut().enumerate() {
            (item.is_culprit, item.correct) = (at == culprit, correct.filter(|_| at == culprit));
        }
        self.death = None;
    }

    /// Blames the call of this number, or else, where `guesses`, the error that most likely made the
    /// application fail. A crash, a hang or an earlier blame stands unless a call is named.
    pub(crate) fn blame_recorded(&mut self, call: Option<usize>, guesses: bool) -> Result<()> {
        let Some(number) = call else {
            let is_open = guesses && self.death.is_none() && self.culprit().is_none();
            first_error(self).filter(|_| is_open).inspect(|&at| self.blame(at, None));
            return Ok(());
        };
        let can_fail = |item: &Item| item.error().is_some() || item.received().is_some();
        match self.items.iter().position(|item| item.number == number && can_fail(item)) {
            Some(at) => self.blame(at, self.items[at].correct),
            None => bail!(
                "call {number} neither failed nor read data; give --call a number from `cltape dump`"
            ),
        }
        Ok(())
    }
}

impl Failure {
    /// The failure that a trace has been marked with, or ends in.
    pub(crate) fn recorded(trace: &Trace, facts: &[Facts]) -> Option<Failure> {
        let Some(culprit) = trace.culprit().map(|at| &trace.items[at]) else {
            return Site::recorded(trace, facts).map(Failure::Death);
        };
        let error = |status| Failure::Error { entry: culprit.call.entry, status };
        Some(culprit.error().map_or(Failure::WrongResult, error))
    }

    /// The first thing that went wrong in a rerun, and the trace marked with it.
    pub(crate) fn observed(
        plan: &Plan,
        outcome: &Outcome,
        differences: &Differences,
    ) -> Option<(Failure, Trace)> {
        let mut trace = plan.trace.clone();
        let mut errors = differences.statuses.iter().filter_map(|&(at, errors)| match errors {
            [None, Some(status)] if trace.items[at].role() != Role::Ask => Some((at, status)),
            _ => None,
        });
        let failure = if let Some(site) = Site::observed(plan, outcome) {
            trace.items.truncate(site.position + usize::from(site.item.is_some()));
            site.item.inspect(|&at| trace.items[at].reply = None);
            (trace.death, trace.died_elsewhere) = (Some(site.death), site.item.is_none());
            Failure::Death(site)
        } else if let Some((at, status)) = errors.next() {
            trace.items.truncate(at + 1);
            let item = &mut trace.items[at];
            item.reply = Some(Reply::status(status));
            item.attachments.retain(|it| !matches!(it, Attachment::Received(_)));
            trace.blame(at, None);
            Failure::Error { entry: trace.items[at].call.entry, status }
        } else {
            let output = differences.worst_output(&plan.trace, &plan.facts)?;
            trace.blame(output.item, Some(output.expected));
            Failure::WrongResult
        };
        Some((failure, trace))
    }

    /// The same failure, once kernels have these new names.
    pub(crate) fn renamed(self, new: &FxHashMap<String, String>) -> Failure {
        if let Failure::Death(site) = self { Failure::Death(site.renamed(new)) } else { self }
    }

    pub(crate) fn describe(&self, trace: &Trace, facts: &[Facts]) -> String {
        let at = match (self, trace.culprit()) {
            (Failure::Death(site), _) => return site.describe(),
            (_, None) => return "a failure".into(),
            (_, Some(at)) => at,
        };
        let call = call_name(&trace.items[at], &facts[at]);
        match (self, &facts[at].origin) {
            (&Failure::Error { status, .. }, _) => {
                format!("{} from {call}", status_text(Some(status)))
            }
            (_, Some(origin)) => format!("a wrong result in {origin}"),
            (_, None) => format!("a wrong result from {call}"),
        }
    }
}
