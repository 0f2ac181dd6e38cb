//! When a command becomes runnable.
//!
//! Only a user event can hold a command back for good, so each waiting command carries the user
//! events that it depends on, directly or through other commands.

use cltape_api::{Args, Call, Id, cl};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

/// The `cl_command_queue_properties` of the queue that a call creates.
pub fn queue_flags(call: &Call) -> Option<u64> {
    match call.args() {
        Args::clCreateCommandQueue { properties, .. } => Some(properties),
        Args::clCreateCommandQueueWithProperties { properties, .. } => {
            let mut pairs = properties.chunks_exact(2);
            Some(
                pairs
                    .find(|pair| pair[0] == u64::from(cl::CL_QUEUE_PROPERTIES))
                    .map_or(0, |pair| pair[1]),
            )
        }
        _ => None,
    }
}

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

/// The user events that something still waits for.
#[derive(Clone, Debug, Default)]
pub struct Gates(SmallVec<[Id; 4]>);

impl Gates {
    pub fn is_open(&self) -> bool {
        self.0.is_empty()
    }

    /// Whether `self` opens no later than `other` does.
    pub fn is_within(&self, other: &Gates) -> bool {
        self.0.iter().all(|event| other.0.contains(event))
    }

    pub fn remove(&mut self, event: Id) -> bool {
        let found = self.0.iter().position(|&gate| gate == event);
        found.map(|at| self.0.swap_remove(at)).is_some()
    }

    fn add(&mut self, other: &Gates) {
        for &event in &other.0 {
            if !self.0.contains(&event) {
                self.0.push(event);
            }
        }
    }
}

#[derive(Default)]
struct Queue {
    /// What every later command waits for.
    fence: Gates,
    /// What any command so far waits for.
    all: Gates,
}

/// It holds only what is held back, so it is empty for most applications.
#[derive(Default)]
pub struct Schedule {
    events: FxHashMap<Id, Gates>,
    queues: FxHashMap<Id, Queue>,
}

impl Schedule {
    pub fn is_empty(&self) -> bool {
        self.events.is_empty()
    }

    pub fn add_user_event(&mut self, event: Id) {
        self.events.insert(event, Gates([event].into_iter().collect()));
    }

    pub fn holds_event(&self, event: Id) -> bool {
        self.events.contains_key(&event)
    }

    pub fn holds_queue(&self, queue: Id) -> bool {
        self.queues.contains_key(&queue)
    }

    /// What a command would wait for.
    pub fn gates(&self, place: Place, wait_list: &[Id]) -> Gates {
        let mut gates = Gates::default();
        if let Some(queue) = self.queues.get(&place.queue) {
            gates.add(if place.follows_all { &queue.all } else { &queue.fence });
        }
        wait_list
            .iter()
            .filter_map(|event| self.events.get(event))
            .for_each(|more| gates.add(more));
        gates
    }

    /// Takes in a command that was accepted, and its event if it has one.
    pub fn enqueue(&mut self, place: Place, gates: &Gates, event: Id) {
        if gates.is_open() {
            return;
        }
        let queue = self.queues.entry(place.queue).or_default();
        queue.all.add(gates);
        if place.precedes_all {
            queue.fence.add(gates);
        }
        if !event.is_null() {
            self.events.insert(event, gates.clone());
        }
    }

    /// A user event has been given its status. Commands whose gates open then run in the order in
    /// which they were enqueued.
    pub fn resolve(&mut self, event: Id) {
        self.events.retain(|_, gates| !(gates.remove(event) && gates.is_open()));
        self.queues.retain(|_, queue| {
            queue.fence.remove(event);
            !(queue.all.remove(event) && queue.all.is_open())
        });
    }
}

#[cfg(test)]
mod tests {
    use cltape_api::{Class, Id};

    use super::{Place, Schedule};

    const USER: Id = Id::new(Class::Event, 1);
    const HELD: Id = Id::new(Class::Event, 2);

    fn place(queue: u32, follows_all: bool, precedes_all: bool) -> Place {
        Place { queue: Id::new(Class::Queue, queue), follows_all, precedes_all }
    }

    fn holding(place: Place) -> Schedule {
        let mut schedule = Schedule::default();
        schedule.add_user_event(USER);
        schedule.enqueue(place, &schedule.gates(place, &[USER]), HELD);
        schedule
    }

    #[test]
    fn an_in_order_queue_is_held_and_other_queues_only_through_events() {
        let mut schedule = holding(place(1, true, true));
        assert!(!schedule.gates(place(1, true, true), &[]).is_open());
        assert!(schedule.gates(place(2, true, true), &[]).is_open());
        assert!(!schedule.gates(place(2, true, true), &[HELD]).is_open());
        schedule.resolve(USER);
        assert!(schedule.is_empty() && schedule.gates(place(1, true, true), &[HELD]).is_open());
    }

    #[test]
    fn an_out_of_order_queue_is_held_only_by_markers_and_barriers() {
        let schedule = holding(place(1, false, false));
        assert!(schedule.gates(place(1, false, false), &[]).is_open());
        assert!(!schedule.gates(place(1, true, false), &[]).is_open());
        assert!(!holding(place(1, false, true)).gates(place(1, false, false), &[]).is_open());
    }
}
