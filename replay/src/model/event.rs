//! Events, and what a wait waits for.

use cltape_api::{Args, Call, Entry, Id, cl};

use super::{Clock, Model};
use crate::key::Key;

pub(crate) struct Event {
    pub(super) command: u32,
    /// Its command, and all that comes before it.
    pub(crate) clock: Clock,
    /// `None` until the command has run, or the user has set it.
    pub(crate) status: Option<i32>,
    /// It is a user event that failed, or its command waited for one.
    pub(super) tainted: bool,
    pub(super) key: Key,
    /// Which of the commands with that key it was.
    pub(crate) occurrence: u32,
    /// The command's position among those that have run.
    pub(crate) number: Option<usize>,
}

impl Event {
    pub(super) fn new(command: u32, clock: Clock) -> Event {
        Event {
            command,
            clock,
            status: None,
            tainted: false,
            key: Key::default(),
            occurrence: 0,
            number: None,
        }
    }

    pub(crate) fn is_user(&self) -> bool {
        self.command == cl::CL_COMMAND_USER
    }
}

impl Model {
    pub(super) fn resolve(&mut self, id: Id, status: i32) {
        self.schedule.resolve(id);
        if let Some(event) = self.events.get_mut(&id) {
            (event.status, event.tainted, event.key) = (Some(status), status < 0, Key::of(status));
        }
    }

    /// The commands that are complete once a wait returns.
    pub(crate) fn awaited(&self, wait: &Call) -> Clock {
        match wait.args() {
            Args::clWaitForEvents { event_list, .. } => self.clock_of(event_list),
            _ => self.order.all(wait.subject()),
        }
    }

    /// A wait or a blocking command has returned.
    pub(crate) fn returned(&mut self, call: &Call, status: i32, awaited: &Clock) {
        if matches!(status, cl::CL_SUCCESS | cl::CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST) {
            self.order.reveal(awaited);
            if call.entry == Entry::clFinish {
                self.order.finish(call.subject());
            }
        }
    }

    /// The application has seen that an event is complete.
    pub(crate) fn reveal(&mut self, id: Id) {
        if let Some(event) = self.events.get(&id).filter(|event| event.status.is_some()) {
            self.order.reveal(&event.clock);
        }
    }

    /// Keeps the profiling times of one command together, where several have the same key.
    pub(crate) fn query_lineage(&self, query: &Call) -> u64 {
        let event = self
            .events
            .get(&query.subject())
            .filter(|_| query.entry == Entry::clGetEventProfilingInfo);
        event.map_or(0, |event| event.occurrence.into())
    }

    pub(super) fn clock_of(&self, events: &[Id]) -> Clock {
        let mut clock = Clock::default();
        events
            .iter()
            .filter_map(|id| self.events.get(id))
            .for_each(|event| clock.join(&event.clock));
        clock
    }

    /// The status of each event that a wait lists.
    pub(crate) fn statuses(&self, wait: &Call) -> impl Iterator<Item = Option<i32>> {
        let listed = wait.values.iter().flat_map(|value| value.ids());
        listed.filter_map(|id| self.events.get(id)).map(|event| event.status)
    }

    /// The key of a wait that is over: its call's, and that of the commands that it waited for.
    pub(crate) fn wait_key(&self, wait: &Call, call_key: Key) -> Key {
        let listed = wait.values.iter().flat_map(|value| value.ids());
        listed.fold(call_key, |key, id| {
            let last = self.queues.get(id).map(|queue| queue.last);
            Key::of((key, last.or_else(|| self.events.get(id).map(|event| event.key))))
        })
    }
}
