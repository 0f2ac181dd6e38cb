//! Which commands are still in flight, as far as the calls so far have shown.

use std::collections::BTreeMap;

use cltape_api::{Args, Call, Class, Entry, Id, Reply, Role};
use cltape_state::{Facts, Lanes, Place, Stamp, Tracker};
use rustc_hash::FxHashMap;

/// Commands are known by the numbers that the caller gives their calls, which must rise.
#[derive(Default)]
pub(crate) struct Progress {
    tracker: Tracker,
    by_stamp: BTreeMap<Stamp, usize>,
    by_number: BTreeMap<usize, Stamp>,
    /// The commands that wait for a user event, by the tracker's numbers.
    held: FxHashMap<usize, usize>,
}

impl Progress {
    /// Where a command stands in its queue. `None` for any other call.
    pub(crate) fn place(&self, call: &Call) -> Option<Place> {
        self.tracker.place(call).filter(|place| self.tracker.queue_flags(place.queue).is_some())
    }

    /// Whether a wait, or a command, could not end before some user event has its status.
    pub(crate) fn is_held(&self, call: &Call) -> bool {
        self.tracker.is_held(call)
    }

    pub(crate) fn in_flight(&self) -> impl DoubleEndedIterator<Item = usize> {
        self.by_number.keys().copied()
    }

    pub(crate) fn queue_of(&self, command: usize) -> Option<Id> {
        self.by_number.get(&command).map(|stamp| stamp.queue)
    }

    pub(crate) fn is_busy(&self, queue: Id) -> bool {
        let next = self.by_stamp.range(Stamp::start_of(queue)..).next();
        next.is_some_and(|(stamp, _)| stamp.queue == queue)
    }

    /// How many references the application has to an object.
    pub(crate) fn references(&self, id: Id) -> u32 {
        self.tracker.objects().counts(id).map_or(0, |(references, _)| references)
    }

    pub(crate) fn is_pending(&self, event: Id) -> bool {
        self.tracker.event(event).is_some_and(|event| self.by_stamp.contains_key(&event.stamp))
    }

    /// The commands that a call is about to let run, if it sets a user event.
    pub(crate) fn let_run(&mut self, call: &Call) -> Vec<usize> {
        let Args::clSetUserEventStatus { event, execution_status } = call.args() else {
            return Vec::new();
        };
        self.tracker.set_user_event(event, execution_status as i32);
        self.tracker.take_runnable().iter().filter_map(|it| self.held.remove(&it.number)).collect()
    }

    /// Takes in a call, and gives the commands that its return shows to be complete.
    pub(crate) fn take(&mut self, number: usize, call: &Call, reply: Option<&Reply>) -> Vec<usize> {
        // Most calls set a kernel's arguments, which have no part in the order.
        if call.row().role == Role::Set && call.subject().is(Class::Kernel) {
            return Vec::new();
        }
        if call.entry == Entry::clSetEventCallback {
            // The callback may come after the application has released the event.
            self.tracker.hold(call.subject());
        }
        let (command, complete) = self.tracker.observe(call, reply, Facts::default());
        if let Some(command) = command {
            self.by_stamp.insert(command.stamp, number);
            self.by_number.insert(number, command.stamp);
            self.held.extend(command.is_held.then_some((command.number, number)));
        }
        self.complete(&complete)
    }

    /// Takes in that a callback has shown an event complete, and gives the commands that are.
    pub(crate) fn shown(&mut self, event: Id) -> Vec<usize> {
        let clock = self.tracker.clock_of(&[event]);
        let complete = self.tracker.order.complete(&clock);
        self.complete(&complete)
    }

    fn complete(&mut self, lanes: &Lanes) -> Vec<usize> {
        let mut complete =
            Vec::from_iter(lanes.take_covered(&mut self.by_stamp).iter().map(|it| it.1));
        complete.iter().for_each(|number| _ = self.by_number.remove(number));
        complete.sort_unstable();
        complete
    }
}
