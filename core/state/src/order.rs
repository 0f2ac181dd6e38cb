//! Which commands come before which, and which of them the host has seen complete.
//!
//! The order is kept as vector clocks. Each queue numbers its commands, and has a *main lane* for
//! those that wait for all earlier ones: every command of an in-order queue, and the markers and
//! barriers of an out-of-order one. Any other command lies on a *side lane*, along which each
//! command waits for the one before it. A clock holds the last command that it covers on each lane,
//! so it stays small however many commands it covers. Where it covers every command of a queue up to
//! some number, that number on the main lane can stand for all their lanes.

use std::collections::BTreeMap;

use cltape_api::{Call, Id, cl};
use smallvec::SmallVec;

use crate::IdMap;

const MAIN_LANE: u32 = 0;

/// A command's clock is [shortened](Order::shorten) once it has more lanes than this.
const MANY_LANES: usize = if cfg!(test) { 1 } else { 8 };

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

/// Names one command. Stamps sort by queue, then by lane, then by age.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Stamp {
    pub queue: Id,
    /// A side lane has the number of its first command.
    lane: u32,
    /// The command's position in its queue, from 1.
    pub(crate) number: u32,
}

impl Stamp {
    /// A bound that sorts before every command of a queue.
    pub fn start_of(queue: Id) -> Stamp {
        Stamp { queue, ..Stamp::default() }
    }

    /// A bound that sorts after every command of this one's lane.
    pub fn end_of_lane(self) -> Stamp {
        Stamp { number: u32::MAX, ..self }
    }

    /// Whether this stamp stands for `other` too.
    pub fn covers(self, other: Stamp) -> bool {
        self.queue == other.queue
            && self.number >= other.number
            && (self.is_on_main_lane() || self.lane == other.lane)
    }

    pub(crate) fn is_on_main_lane(self) -> bool {
        self.lane == MAIN_LANE
    }
}

/// A set of commands that holds, with each command, all that the command waits for.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Clock(SmallVec<[Stamp; 2]>);

impl From<Stamp> for Clock {
    fn from(stamp: Stamp) -> Clock {
        Clock([stamp].into_iter().collect())
    }
}

impl Clock {
    #[inline]
    pub fn covers(&self, stamp: Stamp) -> bool {
        let on = |lane| self.find(stamp.queue, lane).is_ok_and(|at| self.0[at].covers(stamp));
        on(MAIN_LANE) || (!stamp.is_on_main_lane() && on(stamp.lane))
    }

    pub(crate) fn union<'a>(clocks: impl Iterator<Item = &'a Clock>) -> Clock {
        let mut stamps: SmallVec<[Stamp; 8]> = clocks.flat_map(|it| &it.0).copied().collect();
        // In this order, no stamp moves those that have been added.
        stamps.sort_unstable();
        let mut union = Clock::default();
        stamps.into_iter().for_each(|stamp| union.add(stamp));
        union
    }

    fn join(&mut self, other: &Clock) {
        other.0.iter().for_each(|&stamp| self.add(stamp));
    }

    /// Removes the commands that this clock covers from `commands`, and gives them.
    pub fn take_covered<T>(&self, commands: &mut BTreeMap<Stamp, T>) -> Vec<(Stamp, T)> {
        let mut taken = Vec::new();
        for &last in &self.0 {
            // The main lane is the first of its queue, and covers the side lanes that began earlier.
            let side_lanes = Stamp { lane: last.number, ..last };
            let mut from = Stamp { number: 0, ..last };
            let to = if last.is_on_main_lane() { side_lanes } else { last };
            while let Some((&next, _)) = commands.range(from..).next().filter(|it| *it.0 <= to) {
                let lane = commands
                    .extract_if(next..=Stamp { lane: next.lane, ..last }.max(next), {
                        |&stamp, _| last.covers(stamp)
                    });
                taken.extend(lane);
                from = next.end_of_lane();
            }
        }
        taken
    }

    /// The last command that it covers on the main lane of a queue.
    pub(crate) fn on_main_lane(&self, queue: Id) -> Option<Stamp> {
        self.find(queue, MAIN_LANE).ok().map(|at| self.0[at])
    }

    /// The clock of the command `own`, without that command's number. If two commands have the same
    /// form, then of the commands that had run before the first, both wait for the same.
    pub(crate) fn shared_form(&self, own: Stamp) -> Clock {
        let others = self.0.iter().copied().filter(|&stamp| stamp != own);
        let begins_its_lane = own.lane == own.number;
        Clock(others.chain((!begins_its_lane).then(|| own.end_of_lane())).collect())
    }

    pub(crate) fn stamps(&self) -> &[Stamp] {
        &self.0
    }

    #[inline]
    fn find(&self, queue: Id, lane: u32) -> Result<usize, usize> {
        self.0.binary_search_by_key(&(queue, lane), |known| (known.queue, known.lane))
    }

    #[inline]
    pub(crate) fn add(&mut self, stamp: Stamp) {
        let at = match self.find(stamp.queue, stamp.lane) {
            Ok(at) if self.0[at].number >= stamp.number => return,
            Ok(at) => {
                self.0[at] = stamp;
                at
            }
            Err(_) if self.covers(stamp) => return,
            Err(at) => {
                self.0.insert(at, stamp);
                at
            }
        };
        if self.0.get(at + 1).is_some_and(|&next| stamp.is_on_main_lane() && stamp.covers(next)) {
            self.0.retain(|known| *known == stamp || !stamp.covers(*known));
        }
    }

    /// Leaves out what is complete, which comes before every later command in any case.
    pub(crate) fn forget_complete(&mut self, order: &Order) {
        self.0.retain(|stamp| !order.is_complete(*stamp));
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
    /// Its commands, oldest first. One may be missing if it is complete, or if all later ones wait for it.
    recent: Vec<Stamp>,
    /// What any of its commands waits for in other queues.
    foreign: Clock,
    /// What every later command waits for, unless that is simply the last on the main lane.
    fence: Option<Clock>,
    is_released: bool,
}

struct SideLane {
    last: u32,
    complete: u32,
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
        self.queues.get(stamp.queue).is_none_or(|queue| queue.is_complete(stamp))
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

    /// Adds to `clock` what a command at this place would wait for.
    pub(crate) fn add_earlier(&self, place: Place, clock: &mut Clock) {
        let Some(queue) = self.queues.get(place.queue) else { return };
        let main = |number| Stamp { queue: place.queue, lane: MAIN_LANE, number };
        match &queue.fence {
            Some(fence) if !place.follows_all => clock.join(fence),
            _ => {
                clock.add(main(if place.follows_all {
                    queue.last
                } else {
                    queue.last_on_main_lane
                }));
                clock.join(&queue.foreign);
            }
        }
    }

    /// Places a command whose wait list gives `clock`, and makes that the command's own clock.
    #[inline]
    pub(crate) fn enqueue(&mut self, place: Place, clock: &mut Clock) -> Stamp {
        let (id, queue) = (place.queue, self.queue_mut(place.queue));
        // The usual command waits only for the one before it, in an in-order queue.
        if place.follows_all
            && place.precedes_all
            && clock.0.is_empty()
            && queue.foreign.0.is_empty()
        {
            queue.last += 1;
            (queue.last_on_main_lane, queue.fence) = (queue.last, None);
            let stamp = Stamp { queue: id, lane: MAIN_LANE, number: queue.last };
            clock.0.push(stamp);
            return stamp;
        }
        let mut fence = Clock::default();
        if !place.precedes_all && queue.fence.is_none() {
            self.add_earlier(Place { follows_all: false, ..place }, &mut fence);
        }
        self.add_earlier(place, clock);
        clock.forget_complete(self);
        if clock.0.len() > MANY_LANES {
            self.shorten(clock);
        }

        let queue = self.queue_mut(id);
        queue.last += 1;
        let lane = if place.follows_all { MAIN_LANE } else { queue.side_lane_after(id, clock) };
        let stamp = Stamp { queue: id, lane, number: queue.last };
        if place.follows_all {
            (queue.last_on_main_lane, queue.foreign) = (queue.last, Clock::default());
        }
        if !(place.follows_all && place.precedes_all) {
            queue.remember(stamp);
        }
        clock.0.iter().filter(|it| it.queue != id).for_each(|&stamp| queue.foreign.add(stamp));
        clock.add(stamp);
        queue.fence = match (place.precedes_all, place.follows_all) {
            (true, true) => None,
            (true, false) => Some(clock.clone()),
            (false, _) => queue.fence.take().or(Some(fence)),
        };
        stamp
    }

    /// Moves each main lane of a clock past the commands that the clock covers without a gap.
    /// Otherwise all that follows a long wait list would carry a lane for each of its events.
    #[cold]
    fn shorten(&self, clock: &mut Clock) {
        let lanes_of_each_queue = clock.0.chunk_by(|one, next| one.queue == next.queue);
        let ends = lanes_of_each_queue.filter_map(|lanes| {
            let queue = self.queues.get(lanes[0].queue)?;
            let covered = clock.on_main_lane(lanes[0].queue).map_or(0, |stamp| stamp.number);
            let first = queue.recent.partition_point(|it| it.number <= covered.max(queue.complete));
            // The limit keeps the cost in proportion to the clock. Later commands go on from there.
            let next = queue.recent[first..].iter().take(4 * lanes.len());
            let last = next.take_while(|&&it| clock.covers(it) || queue.is_complete(it)).last()?;
            Some(Stamp { lane: MAIN_LANE, ..*last })
        });
        let ends = Clock(ends.collect());
        *clock = Clock::union([&ends, clock].into_iter());
    }

    /// The host has seen these commands complete.
    pub fn complete(&mut self, clock: &Clock) {
        for stamp in &clock.0 {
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
    #[inline]
    fn is_complete(&self, stamp: Stamp) -> bool {
        let lane = || self.side_lanes.get(&stamp.lane);
        stamp.number <= self.complete
            || (!stamp.is_on_main_lane() && lane().is_none_or(|it| stamp.number <= it.complete))
    }

    fn remember(&mut self, stamp: Stamp) {
        if self.recent.len() == self.recent.capacity() {
            let mut recent = std::mem::take(&mut self.recent);
            recent.retain(|&stamp| !self.is_complete(stamp));
            // Room for as many again keeps these passes rare.
            recent.reserve(recent.len());
            self.recent = recent;
        }
        self.recent.push(stamp);
    }

    /// Puts the newest command on a lane whose last command it waits for, or else on a new lane.
    fn side_lane_after(&mut self, id: Id, clock: &Clock) -> u32 {
        let ends_its_lane = |stamp: &&Stamp| {
            (stamp.queue == id && stamp.lane > self.last_on_main_lane)
                && self.side_lanes.get(&stamp.lane).is_some_and(|lane| lane.last == stamp.number)
        };
        let lane = clock.0.iter().find(ends_its_lane).map_or(self.last, |stamp| stamp.lane);
        self.side_lanes.entry(lane).or_insert(SideLane { last: 0, complete: 0 }).last = self.last;
        lane
    }
}

#[cfg(test)]
pub(crate) mod tests {
    use std::collections::{BTreeMap, BTreeSet};

    use cltape_api::{Class, Id};
    use proptest::prelude::{any, proptest};
    use proptest::{collection, sample};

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
                (0..3u32, any::<[bool; 2]>(), collection::vec(any::<sample::Index>(), 0..3), 0..6u8),
                1..40,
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
                if dice == 0 {
                    order.complete(&clock);
                    let taken = BTreeSet::from_iter(clock.take_covered(&mut in_flight).iter().map(|it| it.1));
                    assert_eq!(taken, &set - &complete);
                    complete.extend(taken);
                }
                commands.push((own, stamp, clock, set));
            }
        }
    }

    #[test]
    fn a_clock_stays_small_behind_a_barrier_and_along_diamonds() {
        let (order, loose) = (&mut Order::default(), place(1, false, false));
        (0..1000).for_each(|_| drop(enqueue(order, loose, &[])));
        let mut last = enqueue(order, place(1, true, true), &[]).1;
        assert_eq!(last.0.len(), 1);
        for _ in 0..1000 {
            let sides = [(); 2].map(|()| enqueue(order, loose, &[&last]).1);
            last = enqueue(order, loose, &[&sides[0], &sides[1]]).1;
        }
        assert!(last.0.len() <= 3);
    }

    #[test]
    fn a_clock_stays_small_behind_a_long_wait_list() {
        let (order, loose) = (&mut Order::default(), place(1, false, false));
        let all = Vec::from_iter((0..1000).map(|_| enqueue(order, loose, &[])));
        let unlisted = enqueue(order, loose, &[]).0;
        let joined = enqueue(order, loose, &Vec::from_iter(all.iter().map(|it| &it.1))).1;
        let later = enqueue(order, place(2, true, true), &[&joined]).1;
        assert!(later.0.len() <= 3, "{later:?}");
        assert!(all.iter().all(|it| later.covers(it.0)) && !later.covers(unlisted));
    }

    #[test]
    fn a_clock_stays_small_along_a_chain_that_waits_for_uploads() {
        let (order, loose) = (&mut Order::default(), place(1, false, false));
        // Each upload is enqueued three launches ahead of its own.
        let mut uploads = Vec::from_iter((0..3).map(|_| enqueue(order, loose, &[]).1));
        let mut last = Clock::default();
        for at in 0..1000 {
            uploads.push(enqueue(order, loose, &[]).1);
            last = enqueue(order, loose, &[&last, &uploads[at]]).1;
            assert!(last.0.len() <= 6, "{last:?}");
        }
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
