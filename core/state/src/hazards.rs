//! Commands that race: one writes bytes that the other uses, and nothing orders the two.

use std::cell::RefCell;
use std::ops::Range;

use rangemap::RangeMap;

use crate::{Clock, Order, Stamp};

/// The index stops telling lanes apart where more than this many use the same bytes.
const MOST_LANES: usize = 8;

/// The accesses to one allocation that may not be complete, each with a value of the caller's.
///
/// Looking for races costs a constant amount while there are none, and otherwise one pass.
pub struct Hazards<T> {
    reads: Log<T>,
    writes: Log<T>,
}

struct Log<T> {
    entries: Vec<(Stamp, Range<u64>, T)>,
    /// The last entry of each lane.
    latest: Clock,
    /// Only filled once some lane is found to be unordered.
    index: RefCell<Index>,
}

#[derive(Default)]
struct Index {
    /// The last entry of each lane for each byte, or `None` for too many lanes.
    latest: RangeMap<u64, Option<Clock>>,
    entries: usize,
}

impl<T> Default for Hazards<T> {
    fn default() -> Hazards<T> {
        let log =
            || Log { entries: Vec::new(), latest: Clock::default(), index: RefCell::default() };
        Hazards { reads: log(), writes: log() }
    }
}

fn overlap(first: &Range<u64>, second: &Range<u64>) -> Range<u64> {
    first.start.max(second.start)..first.end.min(second.end)
}

impl<T> Hazards<T> {
    #[inline]
    pub fn add(&mut self, stamp: Stamp, range: Range<u64>, writes: bool, value: T, order: &Order) {
        let log = if writes { &mut self.writes } else { &mut self.reads };
        if log.entries.len() == log.entries.capacity() {
            log.forget_complete(order);
        }
        log.latest.add(stamp);
        log.entries.push((stamp, range, value));
    }

    /// Tells `found` of the earlier accesses that race with one to `range`, by a command that waits
    /// only for `clock`.
    #[inline]
    pub fn races<'a>(
        &'a self,
        range: &Range<u64>,
        writes: bool,
        (clock, order): (&Clock, &Order),
        mut found: impl FnMut(&'a T),
    ) {
        let is_unordered = |&stamp: &Stamp| !clock.covers(stamp) && !order.is_complete(stamp);
        for log in [&self.writes].into_iter().chain(writes.then_some(&self.reads)) {
            if log.latest.stamps().iter().any(is_unordered) && log.may_race(range, &is_unordered) {
                let near = log.entries.iter().filter(|entry| !overlap(&entry.1, range).is_empty());
                near.filter(|entry| is_unordered(&entry.0)).for_each(|entry| found(&entry.2));
            }
        }
    }
}

impl<T> Log<T> {
    #[cold]
    fn forget_complete(&mut self, order: &Order) {
        self.entries.retain(|entry| !order.is_complete(entry.0));
        // Room for as many again keeps these passes rare.
        self.entries.reserve(self.entries.len().max(16));
        self.latest.forget_complete(order);
        self.index.take();
    }

    fn may_race(&self, range: &Range<u64>, is_unordered: &dyn Fn(&Stamp) -> bool) -> bool {
        let index = &mut *self.index.borrow_mut();
        let new = &self.entries[std::mem::replace(&mut index.entries, self.entries.len())..];
        for (stamp, range, _) in new.iter().filter(|entry| !entry.1.is_empty()) {
            let gaps = index.latest.gaps(range).map(|gap| (gap, Some(Clock::default())));
            let known = index.latest.overlapping(range);
            let known = known.map(|(piece, clock)| (overlap(piece, range), clock.clone()));
            for (piece, mut clock) in gaps.chain(known).collect::<Vec<_>>() {
                clock.iter_mut().for_each(|clock| clock.add(*stamp));
                index.latest.insert(piece, clock.filter(|it| it.stamps().len() <= MOST_LANES));
            }
        }
        let mut clocks = index.latest.overlapping(range).map(|(_, clock)| clock.as_ref());
        clocks.any(|clock| clock.is_none_or(|clock| clock.stamps().iter().any(is_unordered)))
    }
}

#[cfg(test)]
mod tests {
    use proptest::collection;
    use proptest::prelude::{any, proptest};

    use super::{Hazards, overlap};
    use crate::Order;
    use crate::order::tests::{enqueue, place};

    proptest! {
        #[test]
        fn the_races_are_those_that_comparing_every_pair_finds(
            steps in collection::vec((0..3u32, any::<[bool; 2]>(), 0..8u64, 0..4u64, 0..8u8), 1..80)
        ) {
            let (mut order, mut hazards, mut all) = (Order::default(), Hazards::default(), Vec::new());
            for (at, (queue, [in_order, writes], start, size, dice)) in steps.into_iter().enumerate() {
                let (stamp, clock) = enqueue(&mut order, place(queue, in_order, in_order), &[]);
                let (range, mut found) = (start..start + size, Vec::new());
                hazards.races(&range, writes, (&clock, &order), |&earlier| found.push(earlier));
                found.sort();
                let races = |&earlier: &usize| {
                    let (other, bytes, wrote) = &all[earlier];
                    (writes || *wrote) && !overlap(bytes, &range).is_empty()
                        && !clock.covers(*other) && !order.is_complete(*other)
                };
                assert_eq!(found, Vec::from_iter((0..at).filter(races)));
                hazards.add(stamp, range.clone(), writes, at, &order);
                all.push((stamp, range, writes));
                if dice == 0 {
                    order.complete(&clock);
                }
            }
        }
    }
}
