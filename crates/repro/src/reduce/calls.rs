//! Dropping calls. What is left is always a valid program: a call stays with the objects that it
//! names, the arguments that it uses and the data that it reads.

use anyhow::{Result, bail};
use cltape_api::{Entry, Id, Ids, Kind, Role, Value};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Reducer, bisect};
use crate::failure::Failure;
use crate::flow::{Facts, data_edges, feeding, reach};
use crate::site::in_flight;
use crate::trace::{Item, Trace, named};

/// The calls of a trace, and which need which.
pub(super) struct Graph {
    trace: Trace,
    /// By the nodes of [`data_edges`].
    needs: Vec<Vec<usize>>,
    /// The calls that every candidate keeps.
    pinned: Vec<usize>,
}

impl Graph {
    /// With `keeps_order`, commands stay ordered as they were, since a race gives wrong results too.
    /// A call stays with the calls that wrote its data only if it `needs_data`.
    fn new(
        trace: Trace,
        facts: &[Facts],
        keeps_order: bool,
        needs_data: impl Fn(&Facts) -> bool,
    ) -> Graph {
        let mut needs = Vec::from_iter((0..2 * facts.len()).map(|node| data_edges(facts, node)));
        for (needs, facts) in needs.iter_mut().zip(facts) {
            needs.retain(|_| needs_data(facts));
            needs.extend(&facts.needs);
        }
        let (mut events, mut pinned) = (FxHashMap::default(), Vec::from_iter(trace.culprit()));
        let keeps_order = keeps_order && may_race(facts);
        // From the first command whose data reaches the culprit, up to that.
        let fed = feeding(facts, trace.culprit());
        let first =
            (0..fed.len()).find(|&at| fed[at] && trace.items[at].role().command().is_some());
        let ordered = first.unwrap_or(0)..trace.culprit().unwrap_or(0);
        for (at, item) in trace.items.iter().enumerate() {
            events.extend(item.made().map(|id| (id, at)));
            // A user event stays with its status, and a map with its unmap.
            let sets =
                (item.call.entry == Entry::clSetUserEventStatus).then(|| item.call.subject());
            let opener = sets.and_then(|event| events.get(&event).copied()).or(facts[at].unmaps);
            opener.inspect(|&opener| needs[opener].push(at));
            if keeps_order {
                needs[at]
                    .extend(item.call.wait_list().iter().filter_map(|event| events.get(event)));
                let is_barrier = item.role().command().is_some() && facts[at].touches.is_empty();
                let orders = item.role() == Role::Wait || item.call.is_blocking() || is_barrier;
                pinned.extend((orders && ordered.contains(&at)).then_some(at));
            }
        }
        Graph { trace, needs, pinned }
    }

    fn closure(&self, seeds: impl IntoIterator<Item = usize>) -> Vec<bool> {
        let seeds = seeds.into_iter().chain(self.pinned.iter().copied());
        reach(self.needs.len(), seeds, |at| self.needs[at].iter().copied())
    }

    /// The trace of these calls and what they need.
    pub(super) fn slice(&self, seeds: impl IntoIterator<Item = usize>) -> Trace {
        self.select(&self.closure(seeds))
    }

    fn select(&self, kept: &[bool]) -> Trace {
        let (mut items, mut references) = (Vec::new(), FxHashMap::<Id, [i64; 2]>::default());
        let mut exists = FxHashSet::default();
        for (item, &is_kept) in self.trace.items.iter().zip(kept) {
            // The references beyond the first: in the recording, and among the calls that stay.
            let [recorded, left] = references.entry(item.call.subject()).or_default();
            let change =
                i64::from(item.role() == Role::Retain) - i64::from(item.role() == Role::Release);
            let change = if item.succeeded() { change } else { 0 };
            *recorded += change;
            if !is_kept || (*left + change < 0 && *recorded >= 0) {
                continue;
            }
            *left += change;
            exists.extend(item.made());
            items.extend(without_lost_events(item.clone(), &exists));
        }
        let named: FxHashSet<_> = items.iter().flat_map(|item| named(&item.call)).collect();
        for item in &mut items {
            let event = item.reply.as_ref().map_or(Id::NULL, |reply| reply.event(&item.call));
            if !event.is_null()
                && !named.contains(&event)
                && item.call.entry != Entry::clEnqueueMarker
            {
                item.set(|kind| kind == Kind::OutEvent, Value::Null);
                let reply = item.recorded.reply.iter_mut();
                reply.for_each(|reply| reply.outputs.retain(|(_, value)| value.id() != event));
            }
        }
        let died_elsewhere =
            self.trace.died_elsewhere || items.last().is_none_or(|it| it.reply.is_some());
        Trace { process: self.trace.process.clone(), items, died_elsewhere, ..self.trace }
    }
}

/// Whether commands can run in another order than that of their calls.
fn may_race(facts: &[Facts]) -> bool {
    let places = || facts.iter().filter_map(|facts| facts.place);
    places().zip(places().skip(1)).any(|(one, next)| one.queue != next.queue || !one.precedes_all)
}

/// `None` for a call that did nothing but wait for them.
fn without_lost_events(mut item: Item, exists: &FxHashSet<Id>) -> Option<Item> {
    let left: Ids =
        item.call.wait_list().iter().copied().filter(|it| exists.contains(it)).collect();
    let Some(list) = item.call.position(|kind| matches!(kind, Kind::WaitList(_))) else {
        return Some(item);
    };
    if left.len() < item.call.wait_list().len() && item.error().is_none_or(|_| item.is_culprit) {
        if left.is_empty() && item.call.entry == Entry::clEnqueueWaitForEvents {
            return None;
        }
        item.call.values[list - 1] = Value::Int(left.len() as u64);
        item.call.values[list] = if left.is_empty() { Value::Null } else { Value::Ids(left) };
    }
    Some(item)
}

impl Reducer<'_> {
    pub(super) fn graph(&self, trace: Trace) -> Graph {
        let facts = Facts::of(&trace);
        let is_wrong_result = self.judge.is_wrong_result();
        // No data can make a read crash or fail.
        let reads_matter = is_wrong_result || self.judge.failure.is_none();
        Graph::new(trace, &facts, is_wrong_result, |it| reads_matter || it.output.is_none())
    }

    /// Ever larger guesses at the calls that matter, which end with all of them.
    fn suspects(&self) -> Vec<Vec<usize>> {
        let trace = &self.best.trace;
        let all = || 0..trace.items.len();
        let guilty = match &self.judge.failure {
            None => return vec![all().collect()],
            Some(Failure::Death(site)) => site.item,
            Some(_) => trace.culprit(),
        };
        let end = guilty.map_or(trace.items.len(), |at| at + 1);
        let flying = in_flight(trace, end, guilty.is_none());
        let launch = flying.iter().copied().rfind(|&at| self.best.facts[at].launches);
        let having =
            |wanted: fn(Role) -> bool| (0..end).filter(move |&at| wanted(trace.items[at].role()));
        let waits = guilty.is_none_or(|at| trace.items[at].role() == Role::Wait);
        let guesses = [
            if waits { Vec::from_iter(launch) } else { Vec::new() },
            flying,
            having(|role| role == Role::Create).collect(),
            having(|role| role != Role::Ask).collect(),
            all().collect(),
        ];
        guesses.into_iter().map(|guess| guess.into_iter().chain(guilty).collect()).collect()
    }

    /// Starts from the smallest slice by data flow that fails.
    pub(super) fn slice(&mut self) -> Result<()> {
        let graph = self.graph(self.best.trace.clone());
        let mut slices: Vec<_> =
            self.suspects().into_iter().map(|seeds| graph.closure(seeds)).collect();
        slices.dedup();
        let plans = slices.iter().map(|kept| self.judge.recording.plan(graph.select(kept)));
        let mut plans: Vec<_> = plans.filter(|plan| self.judge.is_possible(plan)).collect();
        for _ in 0..self.judge.settings.tries {
            for at in 0..plans.len() {
                let calls = plans[at].trace.items.len();
                (self.judge.settings.progress)(&format!(
                    "looking for the failure in {calls} calls"
                ));
                if self.judge.attempt(&plans[at], None)?.is_some() {
                    self.best = plans.swap_remove(at);
                    super::save(&self.best.trace, &self.judge.recording.data, self.output)?;
                    self.announce("kept the failing call and those that it depends on");
                    return Ok(());
                }
            }
            if self.judge.reference_fails {
                bail!(
                    "the reference driver fails on these calls too; choose another, or leave out --reference"
                );
            }
        }
        match &self.judge.failure {
            None => bail!(
                "the command does not exit with 0 for the whole capture, so there is nothing to keep"
            ),
            Some(Failure::WrongResult) if self.judge.settings.setup.reference.is_none() => bail!(
                "a rerun gives the recorded result; say which results are correct with --reference"
            ),
            Some(_) => bail!(
                "the failure did not show in {} reruns; choose the driver that fails with --driver or --device, or raise --tries",
                self.judge.settings.tries
            ),
        }
    }

    /// Delta debugging: drops runs of calls, each with the calls that need it.
    pub(super) fn drop_calls(&mut self) -> Result<()> {
        let graph = self.graph(self.best.trace.clone());
        let count = graph.needs.len();
        let mut needed_by = vec![Vec::new(); count];
        for (at, needs) in graph.needs.iter().enumerate() {
            needs.iter().for_each(|&need| needed_by[need].push(at));
        }
        let (required, mut kept) = (graph.closure([]), vec![true; count]);
        let optional: Vec<_> = (0..graph.trace.items.len()).filter(|&at| !required[at]).collect();
        bisect(&optional, |run| {
            let lost = reach(count, run.iter().copied(), |at| needed_by[at].iter().copied());
            let fewer: Vec<_> = kept.iter().zip(lost).map(|(&kept, lost)| kept && !lost).collect();
            let drops = fewer == kept || self.offer(graph.select(&fewer))?;
            if drops {
                kept = fewer;
            }
            Ok(drops)
        })
    }
}

#[cfg(test)]
mod tests {
    use cltape_api::Value::Null;
    use cltape_api::{Class, Id, call, cl};

    use crate::flow::Flow;
    use crate::trace::Item;

    #[test]
    fn commands_may_race_once_their_queue_is_set_out_of_order() {
        let queue = Id::new(Class::Queue, 1);
        let out_of_order = cl::CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE;
        for (enable, expected) in [(0, false), (1, true)] {
            let calls = [
                (call!(clCreateCommandQueue, Null, Null, 0), queue),
                (call!(clSetCommandQueueProperty, queue, out_of_order, enable), Id::NULL),
                (call!(clEnqueueTask, queue), Id::NULL),
                (call!(clEnqueueTask, queue), Id::NULL),
            ];
            let mut flow = Flow::default();
            let facts = calls.map(|(call, made)| flow.take(&Item::giving(0, call, made)));
            assert_eq!(super::may_race(&facts), expected);
        }
    }
}
