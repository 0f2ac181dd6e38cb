//! The statuses and outputs in which two runs of the same calls differ.

use anyhow::{Result, ensure};
use cltape_api::{cl, status_name};
use cltape_format::Blob;
use cltape_launcher::{counted, counted_as};

use crate::data::Data;
use crate::flow::Facts;
use crate::numbers::{Mismatch, Tolerance, excuse_unwritten};
use crate::recording::Plan;
use crate::target::Outcome;
use crate::trace::{Item, Trace};

/// Calls are named by their positions in the first of the two runs.
#[derive(Default)]
pub(crate) struct Differences {
    /// A call and its error in each run.
    pub(crate) statuses: Vec<(usize, [Option<i32>; 2])>,
    pub(crate) outputs: Vec<Output>,
    pub(crate) compared: usize,
    /// The bytes that were not compared, as the rerun never wrote them.
    pub(crate) unwritten: usize,
}

pub(crate) struct Output {
    pub(crate) item: usize,
    /// What the first run gave.
    pub(crate) expected: Blob,
    pub(crate) mismatch: Mismatch,
}

impl Output {
    /// Whether its error is at least half of one of this [size](Mismatch::size).
    pub(crate) fn is_as_large_as(&self, size: f64) -> bool {
        2.0 * self.mismatch.size() >= size
    }
}

/// How a call ended, where `None` is success.
pub(crate) fn status_text(error: Option<i32>) -> String {
    match error {
        Some(cl::CL_SUCCESS) => "NULL with CL_SUCCESS".into(),
        error => status_name(error.unwrap_or(cl::CL_SUCCESS)),
    }
}

/// Two lines, one for each side.
pub(crate) fn sides(names: [&str; 2], texts: [String; 2]) -> String {
    let width = names.iter().map(|name| name.chars().count()).max().unwrap_or(0);
    format!("  {:width$}  {}\n  {:width$}  {}", names[0], texts[0], names[1], texts[1])
}

impl Differences {
    /// Compares a rerun with a rerun on a reference driver, or else with the recording. With
    /// `is_judged`, a read that is known to be wrong is compared with what it should give.
    pub(crate) fn of_rerun(
        plan: &Plan,
        data: &Data,
        (reference, outcome): (Option<&Outcome>, &Outcome),
        tolerance: Tolerance,
        is_judged: bool,
    ) -> Result<Differences> {
        let mut differences = Differences::default();
        for (op, step) in plan.script.steps().filter(|(_, step)| step.is_compared) {
            let item = &plan.trace.items[step.item];
            let recorded = item.reply.as_ref().map(|_| item.error());
            let expected = reference.map_or(recorded, |reference| reference.error(op));
            if let Some((expected, actual)) =
                expected.zip(outcome.error(op)).filter(|(a, b)| a != b)
            {
                differences.statuses.push((step.item, [expected, actual]));
            }
        }
        for (op, check) in plan.script.checks() {
            let known =
                plan.trace.items[check.item].correct.filter(|_| is_judged).or(check.recorded);
            let expected = reference.map_or(known, |reference| reference.seen.get(&op).copied());
            let Some((expected, &actual)) = expected.zip(outcome.seen.get(&op)) else { continue };
            differences.compared += 1;
            if expected == actual {
                continue;
            }
            let element = tolerance.element.unwrap_or(check.element).fitting(check.at.size[0]);
            let (mut wanted, got) = (data.read(expected)?, data.read(actual)?);
            let number = plan.trace.items[check.item].number;
            ensure!(
                wanted.len() == got.len(),
                "the data of call {number} is not of the size that it read; if the capture was edited, correct it"
            );
            if check.is_doubtful && reference.is_none() {
                differences.unwritten += excuse_unwritten(&mut wanted, &got, element);
            }
            let allowed = tolerance.allowed(element, plan.facts[check.item].is_rounded());
            if let Some(mismatch) = Mismatch::of(&wanted, &got, element, allowed) {
                let expected = if is_judged { data.add(&wanted)? } else { expected };
                differences.outputs.push(Output { item: check.item, expected, mismatch });
            }
        }
        Ok(differences)
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.statuses.is_empty() && self.outputs.is_empty()
    }

    /// Of the outputs with the largest errors, the one that was computed first.
    pub(crate) fn worst_output(&self, trace: &Trace, facts: &[Facts]) -> Option<&Output> {
        let largest = self.outputs.iter().map(|output| output.mismatch.size()).fold(0.0, f64::max);
        let large = self.outputs.iter().filter(|output| output.is_as_large_as(largest));
        large.min_by_key(|output| computed_by(&trace.items[output.item], &facts[output.item]))
    }

    /// A paragraph for the first status and one for the output that was computed first.
    pub(crate) fn describe(&self, trace: &Trace, facts: &[Facts], names: [&str; 2]) -> String {
        let status = self.statuses.first().map(|&(at, errors)| {
            let first = status_difference(&trace.items[at], &facts[at], errors, names);
            statuses_differ(self.statuses.len(), &first)
        });
        let computed = |it: &&Output| computed_by(&trace.items[it.item], &facts[it.item]);
        let output =
            self.outputs.iter().min_by_key(computed).map(|Output { item, mismatch, .. }| {
                let first = output_difference(&trace.items[*item], &facts[*item], mismatch, names);
                outputs_differ(self.outputs.len(), self.compared, &first)
            });
        status.into_iter().chain(output).collect()
    }
}

pub(crate) fn statuses_differ(count: usize, first: &str) -> String {
    format!("{}, first at {first}\n", counted_as(count, "status differs", "statuses differ"))
}

pub(crate) fn outputs_differ(count: usize, compared: usize, first: &str) -> String {
    let verb = if count == 1 { "differs" } else { "differ" };
    format!("{count} of {} {verb}, first {first}\n", counted(compared, "output"))
}

pub(crate) fn status_difference(
    item: &Item,
    facts: &Facts,
    errors: [Option<i32>; 2],
    names: [&str; 2],
) -> String {
    format!("{}\n{}", headline(item, facts), sides(names, errors.map(status_text)))
}

pub(crate) fn output_difference(
    item: &Item,
    facts: &Facts,
    mismatch: &Mismatch,
    names: [&str; 2],
) -> String {
    format!("{}\n{}", output_name(item, facts), mismatch.describe(names, facts.pixels(&item.call)))
}

/// The number of the launch that wrote what a read gives, or else its own.
pub(crate) fn computed_by(item: &Item, facts: &Facts) -> usize {
    facts.origin.as_ref().map_or(item.number, |launch| launch.number)
}

/// A call by its entry point and kernel.
pub(crate) fn call_name(item: &Item, facts: &Facts) -> String {
    let kernel = facts.kernel.as_ref().map(|name| format!(" of kernel {name:?}"));
    format!("{}{}", item.call.row().symbol(), kernel.unwrap_or_default())
}

/// The same with its number.
pub(crate) fn headline(item: &Item, facts: &Facts) -> String {
    format!("call {}, {}", item.number, call_name(item, facts))
}

/// What a read gives, by the launch that wrote it.
pub(crate) fn output_name(item: &Item, facts: &Facts) -> String {
    match &facts.origin {
        Some(origin) if item.is_read_back => format!("{origin}, after call {}", origin.number),
        Some(origin) => {
            format!("{origin}, launched by call {} and read by call {}", origin.number, item.number)
        }
        None => format!("the data of {}", headline(item, facts)),
    }
}

impl Outcome {
    /// How a call ended, if it was made and returned.
    pub(crate) fn error(&self, op: usize) -> Option<Option<i32>> {
        let failed = self.failed.get(&op).copied();
        let has_returned =
            self.last.is_some_and(|last| op < last || (op == last && self.has_ended));
        (has_returned || failed.is_some()).then_some(failed)
    }
}
