//! The part that events and queues have in keys.

use cltape_api::{Call, Entry, Id};
use cltape_state::Lanes;

use super::Model;
use crate::key::Key;

/// A command that has run.
#[derive(Clone, Copy)]
pub(super) struct Run {
    pub(super) key: Key,
    /// Which of the commands with that key it was.
    pub(super) occurrence: u32,
    /// Its position among those that have run. A user event has none.
    pub(super) position: Option<usize>,
}

impl Run {
    pub(super) fn of_user(status: i32) -> Run {
        Run { key: Key::of(status), occurrence: 0, position: None }
    }
}

impl Model {
    /// The position of an event's command among those that have run.
    pub(crate) fn position_of(&self, event: Id) -> Option<usize> {
        self.runs.get(event)?.position
    }

    /// A callback or a query has told the application that an event is complete. This gives the
    /// commands that are complete with it.
    pub(crate) fn show_complete(&mut self, event: Id) -> Lanes {
        let clock =
            self.runs.get(event).map(|_| self.tracker.clock_of(&[event])).unwrap_or_default();
        self.tracker.order.complete(&clock)
    }

    /// Keeps the profiling times of one command together, where several have the same key.
    pub(crate) fn query_lineage(&self, query: &Call) -> u64 {
        let is_profiling = query.entry == Entry::clGetEventProfilingInfo;
        let run = is_profiling.then(|| self.runs.get(query.subject())).flatten();
        run.map_or(0, |run| run.occurrence.into())
    }

    /// The status of each event that a wait lists.
    pub(crate) fn statuses(&self, wait: &Call) -> impl Iterator<Item = Option<i32>> {
        let listed = wait.values.iter().flat_map(|value| value.ids());
        listed.filter_map(|&id| self.tracker.event(id)).map(|event| event.status)
    }

    /// The key of a wait that is over: its call's, and that of the commands that it waited for.
    pub(crate) fn wait_key(&self, wait: &Call, call_key: Key) -> Key {
        let listed = wait.values.iter().flat_map(|value| value.ids());
        listed.fold(call_key, |key, id| Key::of((key, self.runs.get(*id).map(|run| run.key))))
    }
}
