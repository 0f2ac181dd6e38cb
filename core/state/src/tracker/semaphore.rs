//! Semaphores. A command that waits for one waits for the command that signalled it, as it would for
//! that command's event.

use cltape_api::{Call, Class, Entry, Id, Kind};

use super::{Command, Event, State, Tracker};

/// The semaphores that a call waits for.
#[inline]
pub(super) fn awaited_by(call: &Call) -> &[Id] {
    if call.entry == Entry::clEnqueueWaitSemaphoresKHR { semaphores_of(call) } else { &[] }
}

fn semaphores_of(call: &Call) -> &[Id] {
    call.find(|kind| matches!(kind, Kind::Handles(Class::Semaphore, _))).ids()
}

impl Tracker {
    /// The command that has signalled a semaphore, unless a wait has already taken that signal.
    pub fn signal(&self, semaphore: Id) -> Option<&Event> {
        if let State::Semaphore(signal) = &self.get(semaphore)?.state {
            signal.as_ref()
        } else {
            None
        }
    }

    /// Whether a call waits for a semaphore that no command so far is going to signal. What it waits
    /// for is then not known.
    pub fn waits_for_later_signal(&self, call: &Call) -> bool {
        awaited_by(call).iter().any(|&semaphore| self.signal(semaphore).is_none())
    }

    /// Takes in a command that signals semaphores or waits for them.
    pub(super) fn use_semaphores(&mut self, call: &Call, command: &Command) {
        let signals = call.entry == Entry::clEnqueueSignalSemaphoresKHR;
        for &id in semaphores_of(call) {
            if let Some(State::Semaphore(signal)) = self.objects.get_mut(id).map(|it| &mut it.state)
            {
                let follows_failure = command.follows_failure;
                *signal = signals.then(|| Event { follows_failure, ..Event::of(call, command) });
                self.schedule
                    .set_signal(id, (signals && command.is_held).then_some(command.number));
            }
        }
    }
}
