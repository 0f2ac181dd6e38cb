//! When a command becomes runnable.
//!
//! Only a user event can hold a command back for good. The commands that wait for one, directly or
//! through other commands, are *held*. They form a graph, in which each counts what it still waits
//! for. Commands and user events are known by the numbers of their calls.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap};

use cltape_api::Id;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::{Clock, Place, Stamp};

/// A command that no user event holds back any more.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Runnable {
    /// The number of its call.
    pub number: usize,
    /// One of the user events that it waited for has failed.
    pub follows_failure: bool,
}

#[derive(Default)]
struct Node {
    unmet: usize,
    dependents: SmallVec<[usize; 2]>,
    follows_failure: bool,
    stamp: Stamp,
    event: Id,
}

#[derive(Default)]
struct HeldQueue {
    /// The held commands, by their positions in the queue.
    commands: BTreeMap<u32, usize>,
    /// The last held command that all later ones wait for.
    fence: Option<usize>,
    /// The position of the last held command that waits for all earlier ones.
    last_to_follow_all: u32,
}

/// It knows only what is held, so it is empty for most applications.
#[derive(Default)]
pub struct Schedule {
    nodes: FxHashMap<usize, Node>,
    events: FxHashMap<Id, usize>,
    /// For each semaphore, the command that signals it, if that was held.
    signals: FxHashMap<Id, usize>,
    queues: FxHashMap<Id, HeldQueue>,
}

impl Schedule {
    /// Whether every user event has its status.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.events.is_empty()
    }

    /// Whether this is a user event with no status, or the event of a held command.
    pub fn holds_event(&self, event: Id) -> bool {
        self.events.contains_key(&event)
    }

    /// Notes the held command that signals a semaphore, or that there is none.
    pub(crate) fn set_signal(&mut self, semaphore: Id, number: Option<usize>) {
        self.signals.remove(&semaphore);
        self.signals.extend(number.map(|number| (semaphore, number)));
    }

    /// Whether any of these commands is held.
    pub fn holds_any(&self, clock: &Clock) -> bool {
        clock.own.0.iter().any(|stamp| {
            self.queues.get(&stamp.queue).is_some_and(|queue| match stamp.is_on_main_lane() {
                true => queue.commands.range(..=stamp.number).next().is_some(),
                false => queue.commands.contains_key(&stamp.number),
            })
        })
    }

    pub(crate) fn add_user_event(&mut self, number: usize, event: Id) {
        self.nodes.insert(number, Node { unmet: 1, event, ..Node::default() });
        self.events.insert(event, number);
    }

    /// Makes `number` wait for what holds a command at this place. False if nothing does.
    pub(crate) fn wait(&mut self, number: usize, place: Place, wait_list: &[Id]) -> bool {
        let queue = self.queues.get(&place.queue);
        let all = queue.filter(|_| place.follows_all);
        let all = all.into_iter().flat_map(|it| it.commands.range(it.last_to_follow_all..));
        let listed =
            wait_list.iter().filter_map(|id| self.events.get(id).or_else(|| self.signals.get(id)));
        let mut unmet = 0;
        for earlier in
            all.map(|it| it.1).chain(listed).chain(queue.and_then(|it| it.fence.as_ref()))
        {
            if let Some(node) = self.nodes.get_mut(earlier) {
                node.dependents.push(number);
                unmet += 1;
            }
        }
        self.nodes.extend((unmet > 0).then(|| (number, Node { unmet, ..Node::default() })));
        unmet > 0
    }

    /// Takes in a command that was accepted, with its event if it has one. True if it is held.
    pub(crate) fn enqueue(
        &mut self,
        number: usize,
        (place, stamp): (Place, Stamp),
        wait_list: &[Id],
        event: Id,
    ) -> bool {
        if !self.wait(number, place, wait_list) {
            return false;
        }
        self.nodes.entry(number).and_modify(|node| (node.stamp, node.event) = (stamp, event));
        self.events.extend((!event.is_null()).then_some((event, number)));
        let queue = self.queues.entry(place.queue).or_default();
        queue.commands.insert(stamp.number, number);
        if place.follows_all {
            queue.last_to_follow_all = stamp.number;
        }
        if place.precedes_all {
            queue.fence = Some(number);
        }
        true
    }

    /// A user event gets its status. Gives the commands that can now run, oldest first.
    pub(crate) fn resolve(&mut self, event: Id, has_failed: bool) -> Vec<Runnable> {
        let is_user = |number: &usize| self.nodes[number].stamp.queue.is_null();
        let Some(user) = self.events.get(&event).copied().filter(is_user) else {
            return Vec::new();
        };
        let (mut due, mut runnable) = (BinaryHeap::from([Reverse(user)]), Vec::new());
        while let Some(Reverse(number)) = due.pop() {
            let node = self.remove(number);
            let follows_failure = node.follows_failure || has_failed;
            runnable.extend((number != user).then_some(Runnable { number, follows_failure }));
            for dependent in node.dependents {
                let waiting = self.nodes.get_mut(&dependent).expect("it still waits for this one");
                waiting.follows_failure |= follows_failure;
                waiting.unmet -= 1;
                due.extend((waiting.unmet == 0).then_some(Reverse(dependent)));
            }
        }
        runnable
    }

    fn remove(&mut self, number: usize) -> Node {
        let node = self.nodes.remove(&number).unwrap_or_default();
        self.events.remove(&node.event);
        if let Some(queue) = self.queues.get_mut(&node.stamp.queue) {
            queue.commands.remove(&node.stamp.number);
            if queue.commands.is_empty() {
                self.queues.remove(&node.stamp.queue);
            }
        }
        node
    }
}

#[cfg(test)]
mod tests {
    use cltape_api::{Class, Id};

    use super::Schedule;
    use crate::order::tests::{enqueue, place};
    use crate::{Order, Place};

    const fn event(number: u32) -> Id {
        Id::new(Class::Event, number)
    }

    #[derive(Default)]
    struct Scene(Schedule, Order);

    impl Scene {
        fn is_held(&mut self, number: usize, place: Place, wait_list: &[Id]) -> bool {
            let (stamp, _) = enqueue(&mut self.1, place, &[]);
            self.0.enqueue(number, (place, stamp), wait_list, event(number as u32))
        }

        fn resolve(&mut self, number: u32, has_failed: bool) -> Vec<(usize, bool)> {
            let runnable = self.0.resolve(event(number), has_failed);
            runnable.iter().map(|it| (it.number, it.follows_failure)).collect()
        }
    }

    #[test]
    fn an_in_order_queue_is_held_and_other_queues_only_through_events() {
        let mut scene = Scene::default();
        scene.0.add_user_event(1, event(1));
        assert!(scene.is_held(2, place(1, true, true), &[event(1)]));
        assert!(scene.is_held(3, place(1, true, true), &[]));
        assert!(!scene.is_held(4, place(2, true, true), &[]));
        assert!(scene.is_held(5, place(2, true, true), &[event(2)]));
        assert_eq!(scene.resolve(2, false), [], "only a user event can be given a status");
        assert_eq!(scene.resolve(1, false), [(2, false), (3, false), (5, false)]);
        assert!(scene.0.is_empty() && scene.0.nodes.is_empty() && scene.0.queues.is_empty());
    }

    #[test]
    fn an_out_of_order_queue_is_held_only_by_markers_and_barriers() {
        let mut scene = Scene::default();
        scene.0.add_user_event(1, event(1));
        assert!(scene.is_held(2, place(1, false, false), &[event(1)]));
        assert!(!scene.is_held(3, place(1, false, false), &[]));
        assert!(scene.is_held(4, place(1, true, false), &[]));
        assert!(!scene.is_held(5, place(1, false, false), &[]));
        assert!(scene.is_held(6, place(1, true, true), &[]));
        assert!(scene.is_held(7, place(1, false, false), &[]));
    }

    #[test]
    fn a_failure_reaches_a_command_that_another_event_lets_run() {
        let mut scene = Scene::default();
        (1..=2).for_each(|number| scene.0.add_user_event(number, event(number as u32)));
        assert!(scene.is_held(3, place(1, true, true), &[event(1), event(2)]));
        assert_eq!(scene.resolve(1, true), []);
        assert!(scene.is_held(4, place(2, true, true), &[event(3)]));
        assert_eq!(scene.resolve(2, false), [(3, true), (4, true)]);
    }
}
