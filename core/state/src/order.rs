//! Which commands come before which, and which of them the host has seen complete.

use std::collections::BTreeMap;

use cltape_api::{Call, Id, cl};

use crate::IdMap;
use crate::clock::{Clock, Lanes, MAIN_LANE, Stamp};

/// How a command is ordered against the others of its queue.
#[derive(Clone, Copy, Debug)]
pub struct Place {
    pub queue: Id,
    /// It waits for every earlier command.
    pub follows_all: bool,
    /// Every later command waits for it.
    pub precedes_all: bool,
}

impl Place {
    pub fn of(call: &Call, queue: Id, queue_flags: u64) -> Place {
        let in_order = queue_flags & cl::CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE == 0;
        let command = call.row().role.command();
        let is_barrier = command == Some(cl::CL_COMMAND_BARRIER);
        let is_marker = command == Some(cl::CL_COMMAND_MARKER);
        let follows_all = in_order || ((is_barrier || is_marker) && call.wait_list().is_empty());
        Place { queue, follows_all, precedes_all: in_order || is_barrier }
    }
}

#[derive(Default)]
struct Queue {
    /// The number of its last command, and of its last on the main lane.
    last: u32,
    last_on_main_lane: u32,
    /// Every command up to this number is complete.
    complete: u32,
    /// The side lanes that have a command which is not complete.
    side_lanes: BTreeMap<u32, SideLane>,
    /// What the last command on the main lane waits for in other queues.
    foreign: Clock,
    /// What every later command waits for, unless that is simply the last on the main lane.
    fence: Option<Clock>,
    is_released: bool,
}

#[derive(Default)]
struct SideLane {
    last: u32,
    complete: u32,
    /// The clock of its last command.
    clock: Clock,
}

#[derive(Default)]
pub struct Order {
    /// A queue that is not here has no command that is incomplete.
    queues: IdMap<Queue>,
    completions: u64,
}

impl Order {
    /// Whether the host has seen this command complete.
    #[inline]
    pub fn is_complete(&self, stamp: Stamp) -> bool {
        self.queues.get(stamp.queue).is_none_or(|queue| {
            let lane = || queue.side_lanes.get(&stamp.lane);
            stamp.number <= queue.complete
                || (!stamp.is_on_main_lane() && lane().is_none_or(|it| stamp.number <= it.complete))
        })
    }

    /// Every command of a queue up to this number is complete.
    pub(crate) fn complete_up_to(&self, queue: Id) -> u32 {
        self.queues.get(queue).map_or(u32::MAX, |queue| queue.complete)
    }

    /// A number that grows whenever the host has seen commands complete.
    pub(crate) fn completions(&self) -> u64 {
        self.completions
    }

    /// The last command of a queue so far, as a stamp that covers all the others.
    pub fn last(&self, queue: Id) -> Stamp {
        Stamp {
            queue,
            lane: MAIN_LANE,
            number: self.queues.get(queue).map_or(0, |queue| queue.last),
        }
    }

    /// `listed`, and what a command at this place would wait for in its queue.
    pub(crate) fn with_earlier(&self, place: Place, listed: Clock) -> Clock {
        let Some(queue) = self.queues.get(place.queue) else { return listed };
        let number = if place.follows_all { queue.last } else { queue.last_on_main_lane };
        let main = Clock::from(Stamp { queue: place.queue, lane: MAIN_LANE, number });
        match &queue.fence {
            Some(fence) if !place.follows_all => Clock::union([&listed, fence].into_iter()),
            _ if listed.is_empty() && queue.is_plain() => main,
            _ => {
                let newer = queue.side_lanes.range(queue.last_on_main_lane..).map(|it| &it.1.clock);
                Clock::union([&listed, &main, &queue.foreign].into_iter().chain(newer))
            }
        }
    }

    /// Places a command whose wait list gives `clock`, and makes that the command's own clock.
    #[inline]
    pub(crate) fn enqueue(&mut self, place: Place, clock: &mut Clock) -> Stamp {
        let queue = self.queue_mut(place.queue);
        // The usual command waits only for the one before it, in an in-order queue.
        if !(place.follows_all && place.precedes_all && clock.is_empty() && queue.is_plain()) {
            return self.enqueue_after(place, clock);
        }
        queue.last += 1;
        (queue.last_on_main_lane, queue.fence) = (queue.last, None);
        let stamp = Stamp { queue: place.queue, lane: MAIN_LANE, number: queue.last };
        clock.own.0.push(stamp);
        stamp
    }

    fn enqueue_after(&mut self, place: Place, clock: &mut Clock) -> Stamp {
        let (id, mut fence) = (place.queue, Clock::default());
        if !place.precedes_all && self.queue_mut(id).fence.is_none() {
            fence = self.with_earlier(Place { follows_all: false, ..place }, fence);
        }
        *clock = self.with_earlier(place, std::mem::take(clock));
        clock.forget(|stamp| self.is_complete(stamp));

        let queue = self.queue_mut(id);
        queue.last += 1;
        let lane = if place.follows_all { MAIN_LANE } else { queue.side_lane_after(id, clock) };
        let stamp = Stamp { queue: id, lane, number: queue.last };
        clock.add_follower(stamp, |stamp| self.is_complete(stamp));

        let queue = self.queue_mut(id);
        if place.follows_all {
            (queue.last_on_main_lane, queue.foreign) = (queue.last, clock.clone());
            queue.foreign.own.0.retain(|it| it.queue != id);
        } else {
            let lane = queue.side_lanes.entry(lane).or_default();
            (lane.last, lane.clock) = (stamp.number, clock.clone());
        }
        queue.fence = match (place.precedes_all, place.follows_all) {
            (true, true) => None,
            (true, false) => Some(clock.clone()),
            (false, _) => queue.fence.take().or(Some(fence)),
        };
        stamp
    }

    /// The host has seen these commands complete. What this gives covers at least those of them that
    /// were not known to be.
    pub fn complete(&mut self, clock: &Clock) -> Lanes {
        let lanes = clock.lanes(|stamp| self.is_complete(stamp));
        for stamp in &lanes.0 {
            self.completions += u64::from(!self.is_complete(*stamp));
            let Some(queue) = self.queues.get_mut(stamp.queue) else { continue };
            if stamp.is_on_main_lane() && stamp.number > queue.complete {
                queue.complete = stamp.number;
                let lanes = &mut queue.side_lanes;
                lanes.extract_if(..=stamp.number, |_, it| it.last <= stamp.number).for_each(drop);
            } else if let Some(lane) = queue.side_lanes.get_mut(&stamp.lane) {
                lane.complete = lane.complete.max(stamp.number);
                if lane.complete == lane.last {
                    queue.side_lanes.remove(&stamp.lane);
                }
            }
            self.forget_if_idle(stamp.queue);
        }
        lanes
    }

    pub(crate) fn release(&mut self, id: Id) {
        self.queue_mut(id).is_released = true;
        self.forget_if_idle(id);
    }

    #[inline]
    fn queue_mut(&mut self, id: Id) -> &mut Queue {
        if self.queues.get(id).is_none() {
            self.queues.insert(id, Queue::default());
        }
        self.queues.get_mut(id).expect("it is there now")
    }

    fn forget_if_idle(&mut self, id: Id) {
        let is_idle = |it: &Queue| it.side_lanes.is_empty() && it.last_on_main_lane <= it.complete;
        if self.queues.get(id).is_some_and(|queue| queue.is_released && is_idle(queue)) {
            self.queues.remove(id);
        }
    }
}

impl Queue {
    /// Whether its last command is on the main lane, and waits for no other queue.
    #[inline]
    fn is_plain(&self) -> bool {
        self.last == self.last_on_main_lane && self.foreign.is_empty()
    }

    /// For the newest command: a lane whose last command it waits for, or else a new lane.
    fn side_lane_after(&self, id: Id, clock: &Clock) -> u32 {
        let ends_its_lane = |stamp: &&Stamp| {
            (stamp.queue == id && stamp.lane > self.last_on_main_lane)
                && self.side_lanes.get(&stamp.lane).is_some_and(|lane| lane.last == stamp.number)
        };
        clock.own.0.iter().find(ends_its_lane).map_or(self.last, |stamp| stamp.lane)
    }
}

#[cfg(test)]
pub(crate) mod tests {
    use std::collections::{BTreeMap, BTreeSet};

    use cltape_api::{Class, Id};
    use proptest::prelude::{any, proptest};
    use proptest::{bool, collection, sample};

    use super::{Clock, Order, Place, Stamp};

    pub(crate) fn place(queue: u32, follows_all: bool, precedes_all: bool) -> Place {
        Place { queue: Id::new(Class::Queue, queue), follows_all, precedes_all }
    }

    pub(crate) fn enqueue(order: &mut Order, place: Place, after: &[&Clock]) -> (Stamp, Clock) {
        let mut clock = Clock::union(after.iter().copied());
        (order.enqueue(place, &mut clock), clock)
    }

    proptest! {
        /// The reference keeps, for each command, the set of all that it waits for.
        #[test]
        fn clocks_agree_with_the_plain_sets(
            steps in collection::vec(
                (0..3u32, [bool::weighted(0.2); 2], collection::vec(any::<sample::Index>(), 0..4), 0..24u8),
                1..80,
            )
        ) {
            let (mut order, mut in_flight) = (Order::default(), BTreeMap::new());
            let mut commands: Vec<(Place, Stamp, Clock, BTreeSet<usize>)> = Vec::new();
            let mut complete = BTreeSet::new();
            for (at, (queue, [follows_all, precedes_all], picks, dice)) in steps.into_iter().enumerate() {
                let own = place(queue, follows_all, precedes_all);
                let listed: Vec<_> = picks.iter().filter(|_| at > 0).map(|it| it.index(at)).collect();
                let clocks: Vec<_> = listed.iter().map(|&earlier| &commands[earlier].2).collect();
                let (stamp, clock) = enqueue(&mut order, own, &clocks);
                let mut set = BTreeSet::from([at]);
                for (earlier, (other, .., more)) in commands.iter().enumerate() {
                    let by_queue = other.queue == own.queue && (follows_all || other.precedes_all);
                    set.extend(more.iter().filter(|_| by_queue || listed.contains(&earlier)));
                }
                for (earlier, (_, stamp, ..)) in commands.iter().enumerate() {
                    assert_eq!(order.is_complete(*stamp), complete.contains(&earlier));
                    assert!(complete.contains(&earlier) || clock.covers(*stamp) == set.contains(&earlier));
                }
                in_flight.insert(stamp, at);
                if dice == 1 {
                    // A wait for an earlier command.
                    let (_, _, clock, set) = commands.get(at / 2).unwrap_or(&(own, stamp, clock.clone(), set.clone())).clone();
                    let taken = order.complete(&clock).take_covered(&mut in_flight);
                    assert_eq!(BTreeSet::from_iter(taken.iter().map(|it| it.1)), &set - &complete);
                    complete.extend(set);
                } else if dice == 0 {
                    let lanes = order.complete(&clock);
                    let taken = BTreeSet::from_iter(lanes.take_covered(&mut in_flight).iter().map(|it| it.1));
                    assert_eq!(taken, &set - &complete);
                    complete.extend(taken);
                }
                commands.push((own, stamp, clock, set));
            }
        }
    }

    /// The lanes that these clocks store between them.
    fn stored(clocks: &[Clock]) -> usize {
        let layers =
            clocks.iter().flat_map(Clock::layers).map(|it| (it.follower, it.lanes.0.len()));
        let own = clocks.iter().map(|clock| clock.own.0.len());
        own.chain(BTreeMap::from_iter(layers).into_values()).sum()
    }

    /// Merging layers adds a logarithm. Without sharing, ten times the clocks take 100 times the lanes.
    fn assert_not_quadratic(clocks: &[Clock]) {
        let [tenth, all] = [&clocks[..clocks.len() / 10], clocks].map(stored);
        assert!(all < 20 * tenth, "{tenth} and {all}");
    }

    #[test]
    fn a_barrier_stands_for_all_before_it() {
        let order = &mut Order::default();
        (0..1000).for_each(|_| drop(enqueue(order, place(1, false, false), &[])));
        assert_eq!(stored(&[enqueue(order, place(1, true, true), &[]).1]), 1);
    }

    #[test]
    fn the_commands_behind_a_long_wait_list_share_its_lanes() {
        let (order, loose) = (&mut Order::default(), place(0, false, false));
        let all =
            Vec::from_iter((0..1000).map(|at| enqueue(order, place(at % 500, false, false), &[])));
        let unlisted = enqueue(order, loose, &[]).0;
        let joined = enqueue(order, loose, &Vec::from_iter(all.iter().map(|it| &it.1))).1;
        for later in [loose, place(500, true, true)] {
            let clocks = Vec::from_iter((0..1000).map(|_| enqueue(order, later, &[&joined]).1));
            assert!(stored(&clocks) < 10 * 1000, "{}", stored(&clocks));
            assert!(all.iter().all(|it| clocks[999].covers(it.0)) && !clocks[999].covers(unlisted));
        }
    }

    #[test]
    fn the_commands_behind_two_long_wait_lists_share_the_lanes_of_both() {
        let (order, loose) = (&mut Order::default(), place(0, false, false));
        let all = Vec::from_iter((0..1000).map(|_| enqueue(order, loose, &[])));
        let [even, odd] = [0, 1].map(|first| {
            enqueue(order, loose, &Vec::from_iter(all[first..].iter().step_by(2).map(|it| &it.1))).1
        });
        let clocks = Vec::from_iter((0..1000).map(|_| enqueue(order, loose, &[&even, &odd]).1));
        assert!(stored(&clocks) < 10 * 1000, "{}", stored(&clocks));
        assert!(all.iter().all(|it| clocks[999].covers(it.0)));
    }

    #[test]
    fn a_chain_with_uploads_and_side_results_shares_its_lanes() {
        let (order, loose) = (&mut Order::default(), place(1, false, false));
        let mut steps = vec![Clock::default()];
        for at in 0..10_000 {
            let upload = enqueue(order, loose, &[]).1;
            enqueue(order, loose, &[&steps[at]]);
            let next = enqueue(order, loose, &[&steps[at], &steps[at.saturating_sub(5)], &upload]);
            steps.push(next.1);
        }
        assert_not_quadratic(&steps);
    }

    #[test]
    fn tiles_that_wait_for_their_neighbours_share_their_lanes() {
        for tiles in [2, 8] {
            let (order, loose) = (&mut Order::default(), place(1, false, false));
            let mut all = vec![Clock::default(); tiles];
            for at in tiles..4000 {
                let upload = enqueue(order, loose, &[]).1;
                let (above, tile) = (&all[at - at % tiles - tiles..][..tiles], at % tiles);
                let near = &above[tile.saturating_sub(1)..tiles.min(tile + 2)];
                let next = enqueue(order, loose, &Vec::from_iter(near.iter().chain([&upload])));
                all.push(next.1);
            }
            assert_not_quadratic(&all);
        }
    }

    #[test]
    fn a_pipeline_that_is_never_idle_keeps_only_what_is_in_flight() {
        let (order, mut previous) = (&mut Order::default(), Clock::default());
        for _ in 0..1000 {
            let upload = enqueue(order, place(1, false, false), &[]).1;
            let launch = enqueue(order, place(2, false, false), &[&upload]).1;
            order.complete(&std::mem::replace(&mut previous, launch));
        }
        assert_eq!(stored(&[order.with_earlier(place(2, true, true), Clock::default())]), 2);
    }

    #[test]
    fn a_released_queue_is_forgotten_once_its_commands_are_complete() {
        let (order, own) = (&mut Order::default(), place(1, false, false));
        let (stamp, clock) = enqueue(order, own, &[]);
        order.release(own.queue);
        assert!(!order.is_complete(stamp));
        order.complete(&clock);
        assert!(order.is_complete(stamp) && order.queues.iter().next().is_none());
    }
}
