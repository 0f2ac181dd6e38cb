//! Commands that race: one writes bytes that the other uses, and nothing orders the two.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::ops::Range;

use cltape_api::Id;
use rangemap::RangeMap;
use rustc_hash::FxHashMap;

use crate::clock::Form;
use crate::{Clock, Command, Lanes, Order, Stamp};

/// The index stops telling lanes apart where more than this many use the same bytes.
const MOST_LANES: usize = if cfg!(test) { 2 } else { 8 };

/// A search that has found more races than this is remembered.
const MANY_RACES: usize = if cfg!(test) { 1 } else { 256 };

/// The accesses to one allocation that may not be complete, each with a value of the caller's.
///
/// Looking for races costs a constant amount while there are none. Otherwise it looks at the
/// accesses that their queues' order does not put first. If a command waits for the same commands as
/// an earlier one with many races, it looks only at the accesses since.
pub struct Hazards<T> {
    reads: Log<T>,
    writes: Log<T>,
}

struct Log<T> {
    entries: Vec<Entry<T>>,
    /// Covers each entry, or a command that waits for it.
    latest: Lanes,
    /// Only filled once some lane is found to be unordered.
    index: RefCell<Index>,
}

struct Entry<T> {
    stamp: Stamp,
    /// The last marker or barrier that it waits for. In a clock, that stands for all earlier lanes.
    barrier: Option<Stamp>,
    range: Range<u64>,
    value: T,
}

#[derive(Default)]
struct Index {
    /// For each byte, a clock that covers its entries, or `None` for too many lanes.
    latest: RangeMap<u64, Option<Lanes>>,
    /// The position of each entry, after its queue and its number there.
    positions: BTreeSet<(Id, u32, usize)>,
    /// By the range, by what the command waited for, and by the waits of the host so far.
    searches: FxHashMap<(Range<u64>, Form, u64), Search>,
}

/// What has been found among the first `length` entries.
#[derive(Clone, Copy, Default)]
struct Search {
    length: usize,
    count: usize,
    first: Option<usize>,
    sum: u128,
}

impl<T> Default for Hazards<T> {
    fn default() -> Hazards<T> {
        let log =
            || Log { entries: Vec::new(), latest: Lanes::default(), index: RefCell::default() };
        Hazards { reads: log(), writes: log() }
    }
}

fn overlap(first: &Range<u64>, second: &Range<u64>) -> Range<u64> {
    first.start.max(second.start)..first.end.min(second.end)
}

impl<T> Hazards<T> {
    #[inline]
    pub fn add(&mut self, by: &Command, range: Range<u64>, writes: bool, value: T, order: &Order) {
        if writes {
            self.reads.follow(by);
        }
        let log = if writes { &mut self.writes } else { &mut self.reads };
        log.follow(by);
        if log.entries.len() == log.entries.capacity() {
            log.forget_complete(order);
        }
        let stamp = by.stamp;
        let barrier =
            if stamp.is_on_main_lane() { None } else { by.clock.on_main_lane(stamp.queue) };
        log.entries.push_mut(Entry { stamp, barrier, range, value }).add_to(&mut log.latest);
    }

    /// The first of the earlier accesses that race with one to `range`, and the sum of the weights
    /// of all. `weigh` is called for each, unless an earlier search has it in its sum already.
    #[inline]
    pub fn races(
        &self,
        command: &Command,
        range: &Range<u64>,
        writes: bool,
        order: &Order,
        mut weigh: impl FnMut(&T) -> u128,
    ) -> Option<(&T, u128)> {
        let is_unordered =
            |&stamp: &Stamp| !command.clock.covers(stamp) && !order.is_complete(stamp);
        let (mut first, mut sum) = (None, 0u128);
        for log in [&self.writes].into_iter().chain(writes.then_some(&self.reads)) {
            // The newest lanes are the likeliest to be unordered.
            if log.latest.0.iter().rev().any(is_unordered) {
                let search = log.search(command, range, order, &is_unordered, &mut weigh);
                first = first.or(search.first.map(|at| &log.entries[at].value));
                sum = sum.wrapping_add(search.sum);
            }
        }
        Some((first?, sum))
    }
}

impl<T> Entry<T> {
    #[inline]
    fn add_to(&self, clock: &mut Lanes) {
        if let Some(barrier) = self.barrier {
            clock.add(barrier);
        }
        clock.add(self.stamp);
    }
}

impl<T> Log<T> {
    /// Lets a command stand for the newest lanes that it waits for, if there are many.
    #[inline]
    fn follow(&mut self, by: &Command) {
        let lanes = &mut self.latest.0;
        if lanes.len() > MOST_LANES && by.clock.covers(lanes[lanes.len() - 1]) {
            lanes.truncate(
                lanes.iter().rposition(|&it| !by.clock.covers(it)).map_or(0, |at| at + 1),
            );
            self.latest.add(by.stamp);
        }
    }

    #[cold]
    fn forget_complete(&mut self, order: &Order) {
        self.entries.retain(|entry| !order.is_complete(entry.stamp));
        // Room for as many again keeps these passes rare.
        self.entries.reserve(self.entries.len().max(16));
        self.latest.0.retain(|stamp| !order.is_complete(*stamp));
        self.index.take();
    }

    fn search(
        &self,
        command: &Command,
        range: &Range<u64>,
        order: &Order,
        is_unordered: &dyn Fn(&Stamp) -> bool,
        weigh: &mut dyn FnMut(&T) -> u128,
    ) -> Search {
        let index = &mut *self.index.borrow_mut();
        (index.positions.len()..self.entries.len()).for_each(|at| index.add(at, &self.entries[at]));
        let mut clocks = index.latest.overlapping(range).map(|(_, clock)| clock.as_ref());
        if !clocks.any(|clock| clock.is_none_or(|clock| clock.0.iter().any(is_unordered))) {
            return Search::default();
        }
        let question =
            (range.clone(), command.clock.shared_form(command.stamp), order.completions());
        let (mut search, candidates) = match index.searches.get(&question) {
            Some(&earlier) => (earlier, Vec::from_iter(earlier.length..self.entries.len())),
            None => (Search::default(), index.after(&command.clock, order)),
        };
        for at in candidates {
            let entry = &self.entries[at];
            if !overlap(&entry.range, range).is_empty() && is_unordered(&entry.stamp) {
                search.first = Some(search.first.map_or(at, |first| first.min(at)));
                search.sum = search.sum.wrapping_add(weigh(&entry.value));
                search.count += 1;
            }
        }
        if search.count > MANY_RACES {
            index.searches.insert(question, Search { length: self.entries.len(), ..search });
        }
        search
    }
}

impl Index {
    fn add<T>(&mut self, position: usize, entry @ Entry { stamp, range, .. }: &Entry<T>) {
        self.positions.insert((stamp.queue, stamp.number, position));
        if range.is_empty() {
            return;
        }
        let gaps = self.latest.gaps(range).map(|gap| (gap, Some(Lanes::default())));
        let known = self.latest.overlapping(range);
        let known = known.map(|(piece, clock)| (overlap(piece, range), clock.clone()));
        for (piece, mut clock) in gaps.chain(known).collect::<Vec<_>>() {
            clock.iter_mut().for_each(|clock| entry.add_to(clock));
            self.latest.insert(piece, clock.filter(|it| it.0.len() <= MOST_LANES));
        }
    }

    /// The positions of the entries that no main lane of `clock` covers, and that may be incomplete.
    fn after(&self, clock: &Clock, order: &Order) -> Vec<usize> {
        let (mut found, mut next) = (Vec::new(), self.positions.first());
        while let Some(&(queue, ..)) = next {
            let covered = clock.on_main_lane(queue).map_or(0, |stamp| stamp.number);
            let last = covered.max(order.complete_up_to(queue));
            let end = (queue, u32::MAX, usize::MAX);
            found.extend(self.positions.range((queue, last, usize::MAX)..=end).map(|it| it.2));
            next = self.positions.range(end..).next();
        }
        found
    }
}

#[cfg(test)]
mod tests {
    use cltape_api::Entry;
    use proptest::prelude::{any, proptest};
    use proptest::{collection, sample};

    use super::{Hazards, overlap};
    use crate::order::tests::{enqueue, place};
    use crate::{Clock, Command, Order, Place};

    fn command(order: &mut Order, place: Place, after: &[&Clock]) -> Command {
        let (stamp, clock) = enqueue(order, place, after);
        Command { stamp, clock, ..Command::new(Entry::clEnqueueTask) }
    }

    proptest! {
        #[test]
        fn the_races_are_those_that_comparing_every_pair_finds(
            steps in collection::vec(
                (0..3u32, 0..4u8, any::<bool>(), 0..4u64, 0..3u64, any::<sample::Index>(), 0..16u8),
                1..100,
            )
        ) {
            let (mut order, mut hazards) = (Order::default(), Hazards::default());
            let mut all: Vec<(Command, _, bool)> = Vec::new();
            for (at, (queue, kind, writes, start, size, pick, dice)) in steps.into_iter().enumerate() {
                let in_order = queue == 0 || kind == 0;
                let listed = Vec::from_iter((at > 0 && dice > 11).then(|| &pick.get(&all).0.clock));
                let command = command(&mut order, place(queue, in_order, in_order), &listed);
                let range = start..start + size;
                let found = hazards.races(&command, &range, writes, &order, |&earlier| 1u128 << earlier);
                let races = |&earlier: &usize| {
                    let (other, bytes, wrote) = &all[earlier];
                    (writes || *wrote) && !overlap(bytes, &range).is_empty()
                        && !command.clock.covers(other.stamp) && !order.is_complete(other.stamp)
                };
                let expected = Vec::from_iter((0..at).filter(races));
                let first = expected.iter().min_by_key(|&&earlier| !all[earlier].2);
                assert_eq!(found, first.map(|it| (it, expected.iter().map(|at| 1u128 << at).sum())));
                hazards.add(&command, range.clone(), writes, at, &order);
                if dice == 0 {
                    order.complete(&command.clock);
                }
                all.push((command, range, writes));
            }
        }
    }

    #[test]
    fn commands_that_all_race_are_each_weighed_a_few_times() {
        for (queues, in_order) in [(1, false), (2, true), (3, false)] {
            let (mut order, mut hazards, mut weighed) = (Order::default(), Hazards::default(), 0);
            for at in 0..3000 {
                let command = command(&mut order, place(at % queues, in_order, in_order), &[]);
                let found = hazards.races(&command, &(0..4), true, &order, |()| {
                    weighed += 1;
                    1
                });
                let expected = if in_order { at.div_ceil(2) } else { at };
                assert_eq!(found.map_or(0, |(_, sum)| sum), expected.into());
                hazards.add(&command, 0..4, true, (), &order);
            }
            assert!(weighed < 10 * 3000, "{weighed}");
        }
    }

    #[test]
    fn a_chain_that_changes_lanes_leaves_few_to_compare() {
        let (mut order, mut hazards) = (Order::default(), Hazards::default());
        let mut last = Clock::default();
        for _ in 0..1000 {
            for writes in [false, true] {
                // The first command to wait for another takes its lane.
                command(&mut order, place(1, false, false), &[&last]);
                let next = command(&mut order, place(1, false, false), &[&last]);
                assert_eq!(hazards.races(&next, &(0..4), writes, &order, |()| 1), None);
                hazards.add(&next, 0..4, writes, (), &order);
                last = next.clock;
            }
        }
        assert!(hazards.reads.latest.0.len() + hazards.writes.latest.0.len() < 10);
    }

    #[test]
    fn a_barrier_stands_for_the_lanes_before_it() {
        let (mut order, mut hazards) = (Order::default(), Hazards::default());
        for _ in 0..1000 {
            let launch = command(&mut order, place(1, false, false), &[]);
            assert_eq!(hazards.races(&launch, &(0..4), true, &order, |()| 1), None);
            hazards.add(&launch, 0..4, true, (), &order);
            command(&mut order, place(1, true, true), &[]);
        }
        assert_eq!(hazards.writes.latest.0.len(), 2);
    }
}
