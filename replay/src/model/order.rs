//! Which commands are known to come before which. Two that conflict with no such order race.
//!
//! Commands lie on lanes, along which each follows the last: an in-order queue is one lane. What
//! the host has seen complete comes before every command that runs later.

use cltape_api::Id;
use cltape_state::Place;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

/// A command's place on its lane, from 1.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Stamp {
    pub(crate) lane: u32,
    place: u32,
}

/// A set of commands: the last on each lane, in the order of lanes.
#[derive(Clone, Debug, Default)]
pub(crate) struct Clock(SmallVec<[Stamp; 2]>);

impl Clock {
    pub(crate) fn covers(&self, stamp: Stamp) -> bool {
        self.find(stamp).is_ok_and(|at| self.0[at].place >= stamp.place)
    }

    pub(crate) fn join(&mut self, other: &Clock) {
        other.0.iter().for_each(|&stamp| self.add(stamp));
    }

    fn find(&self, stamp: Stamp) -> Result<usize, usize> {
        self.0.binary_search_by_key(&stamp.lane, |known| known.lane)
    }

    fn add(&mut self, stamp: Stamp) {
        match self.find(stamp) {
            Ok(at) => self.0[at].place = self.0[at].place.max(stamp.place),
            Err(at) => self.0.insert(at, stamp),
        }
    }
}

#[derive(Clone, Copy, Default)]
struct Lane {
    last: u32,
    /// The last that the host has seen complete.
    revealed: u32,
}

#[derive(Default)]
struct Queue {
    all: Clock,
    /// What every later command follows.
    fence: Clock,
}

#[derive(Default)]
pub(crate) struct Order {
    lanes: Vec<Lane>,
    queues: FxHashMap<Id, Queue>,
}

impl Order {
    /// Places a command that follows `clock`, and adds it and all else that it follows to `clock`.
    pub(crate) fn enqueue(&mut self, place: Place, clock: &mut Clock) -> Stamp {
        let (queue, lanes) = (self.queues.entry(place.queue).or_default(), &mut self.lanes);
        // The usual command follows only the last of an in-order queue.
        if let ([], [last], [fence]) = (&clock.0[..], &mut queue.all.0[..], &mut queue.fence.0[..])
            && place.follows_all
            && place.precedes_all
            && lanes[last.lane as usize].last == last.place
        {
            last.place += 1;
            (lanes[last.lane as usize].last, *fence) = (last.place, *last);
            clock.0.push(*last);
            return *last;
        }
        clock.join(if place.follows_all { &queue.all } else { &queue.fence });
        let tip = clock.0.iter().find(|stamp| lanes[stamp.lane as usize].last == stamp.place);
        let lane = tip.map(|stamp| stamp.lane).unwrap_or_else(|| {
            lanes.push(Lane::default());
            lanes.len() as u32 - 1
        });
        clock.0.retain(|stamp| lanes[stamp.lane as usize].revealed < stamp.place);
        lanes[lane as usize].last += 1;
        let stamp = Stamp { lane, place: lanes[lane as usize].last };
        clock.add(stamp);
        if place.follows_all {
            queue.all.clone_from(clock);
        } else {
            queue.all.join(clock);
        }
        if place.precedes_all {
            queue.fence.clone_from(clock);
        }
        stamp
    }

    /// Every command of a queue so far.
    pub(crate) fn all(&self, queue: Id) -> Clock {
        self.queues.get(&queue).map(|queue| queue.all.clone()).unwrap_or_default()
    }

    pub(crate) fn forget(&mut self, queue: Id) {
        self.queues.remove(&queue);
    }

    /// The host has seen these commands complete.
    pub(crate) fn reveal(&mut self, clock: &Clock) {
        for stamp in &clock.0 {
            let lane = &mut self.lanes[stamp.lane as usize];
            lane.revealed = lane.revealed.max(stamp.place);
        }
    }

    /// The same for a queue that has been finished, which need not remember them any more.
    pub(crate) fn finish(&mut self, queue: Id) {
        let lanes = &self.lanes;
        if let Some(queue) = self.queues.get_mut(&queue).filter(|queue| queue.all.0.len() > 1) {
            queue.all.0.retain(|stamp| lanes[stamp.lane as usize].revealed < stamp.place);
        }
    }

    pub(crate) fn is_revealed(&self, stamp: Stamp) -> bool {
        self.lanes[stamp.lane as usize].revealed >= stamp.place
    }
}

#[cfg(test)]
mod tests {
    use cltape_api::{Class, Id};
    use cltape_state::Place;

    use super::{Clock, Order, Stamp};

    fn enqueue(order: &mut Order, queue: u32, in_order: bool, after: &Clock) -> (Stamp, Clock) {
        let queue = Id::new(Class::Queue, queue);
        let mut clock = after.clone();
        (
            order.enqueue(
                Place { queue, follows_all: in_order, precedes_all: in_order },
                &mut clock,
            ),
            clock,
        )
    }

    #[test]
    fn only_queues_and_wait_lists_order_commands() {
        let (order, none) = (&mut Order::default(), &Clock::default());
        let (first, first_done) = enqueue(order, 1, true, none);
        let (waiter, waiter_done) = enqueue(order, 2, true, &first_done);
        let (second, second_done) = enqueue(order, 1, true, none);
        assert!(waiter_done.covers(first) && second_done.covers(first));
        assert!(!waiter_done.covers(second) && !second_done.covers(waiter));

        let (loose, _) = enqueue(order, 3, false, none);
        assert!(!enqueue(order, 3, false, none).1.covers(loose));

        order.reveal(&waiter_done);
        assert_eq!(
            [first, waiter, second].map(|stamp| order.is_revealed(stamp)),
            [true, true, false]
        );
    }
}
