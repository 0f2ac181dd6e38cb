//! Events, and what a wait waits for.

use std::borrow::Cow;

use cltape_api::{Args, Call, Id, Reply, Role, cl};

use super::{Command, State, Tracker, semaphore};
use crate::{Clock, Lanes, Place, Stamp};

pub struct Event {
    /// Its `cl_command_type`.
    pub command_type: u32,
    /// Its command, which is the default stamp for a user event.
    pub stamp: Stamp,
    /// That command and all that it waits for.
    pub clock: Clock,
    /// How it ended. That of a command is `None` until [`Tracker::set_status`] is called.
    pub status: Option<i32>,
    /// It is a user event that failed, or its command waited for one.
    pub follows_failure: bool,
}

impl Event {
    pub(super) fn user() -> Event {
        let (stamp, clock) = Default::default();
        Event {
            command_type: cl::CL_COMMAND_USER,
            stamp,
            clock,
            status: None,
            follows_failure: false,
        }
    }

    /// The event of a command that has its place in the order.
    #[inline]
    pub(super) fn of(call: &Call, command: &Command) -> Event {
        Event {
            command_type: call.row().role.command().unwrap_or_default(),
            stamp: command.stamp,
            clock: command.clock.clone(),
            status: None,
            follows_failure: false,
        }
    }

    pub fn is_user(&self) -> bool {
        self.command_type == cl::CL_COMMAND_USER
    }
}

/// The events and semaphores that a call waits for by name.
#[inline]
pub(super) fn listed(call: &Call) -> Cow<'_, [Id]> {
    if call.row().role == Role::Wait
        && let Args::clWaitForEvents { event_list, .. } = call.args()
    {
        return event_list.into();
    }
    match semaphore::awaited_by(call) {
        [] => call.wait_list().into(),
        semaphores => [call.wait_list(), semaphores].concat().into(),
    }
}

impl Tracker {
    /// Gives a user event its status. [`Tracker::take_runnable`] then has what that lets run. A user
    /// that must act before the driver does may call this ahead of observing the call.
    pub fn set_user_event(&mut self, id: Id, status: i32) {
        self.set_status(id, status, status < 0);
        for runnable in self.schedule.resolve(id, status < 0) {
            self.unneeded.extend(self.kept.remove(&runnable.number).into_iter().flatten());
            self.runnable.push(runnable);
        }
    }

    /// Notes how an event has ended.
    #[inline]
    pub fn set_status(&mut self, id: Id, status: i32, follows_failure: bool) {
        if let Some(State::Event(event)) = self.objects.get_mut(id).map(|it| &mut it.state) {
            (event.status, event.follows_failure) = (Some(status), follows_failure);
        }
    }

    #[inline]
    pub(super) fn event_or_signal(&self, id: Id) -> Option<&Event> {
        self.event(id).or_else(|| self.signal(id))
    }

    /// The commands behind these events.
    #[inline]
    pub fn clock_of(&self, events: &[Id]) -> Clock {
        Clock::union(events.iter().filter_map(|&id| Some(&self.event_or_signal(id)?.clock)))
    }

    /// The commands that a wait, or a command that is about to be enqueued, waits for.
    pub fn dependencies(&self, call: &Call) -> Clock {
        let finish = Place { queue: call.subject(), follows_all: true, precedes_all: false };
        self.order.with_earlier(self.place(call).unwrap_or(finish), self.clock_of(&listed(call)))
    }

    /// Whether a wait, or a command that is about to be enqueued, cannot end before some user event
    /// has its status.
    pub fn is_held(&self, call: &Call) -> bool {
        !self.schedule.is_empty()
            && (listed(call).iter().any(|&event| self.schedule.holds_event(event))
                || self.schedule.holds_any(&self.dependencies(call)))
    }

    /// For a command that the driver has yet to see: a number that [`Tracker::take_runnable`] will
    /// give once the command can run. `None` if it can run at once.
    pub fn watch(&mut self, call: &Call) -> Option<usize> {
        let place = self.place(call).filter(|_| !self.schedule.is_empty())?;
        self.next_call();
        self.schedule.wait(self.number, place, &listed(call)).then_some(self.number)
    }

    /// The commands that are complete if a call returns well. `command` is what it has enqueued.
    #[inline]
    pub fn awaited(&self, call: &Call, command: Option<&Command>) -> Clock {
        match (call.row().role, command) {
            (Role::Wait, _) => self.dependencies(call),
            (_, Some(command)) if call.is_blocking() => command.clock.clone(),
            _ if call.query() == Some(cl::CL_EVENT_COMMAND_EXECUTION_STATUS) => {
                self.clock_of(&[call.subject()])
            }
            _ => Clock::default(),
        }
    }

    /// A call has returned. Gives the commands that it [awaited](Tracker::awaited), if they are complete.
    #[inline]
    pub fn end(&mut self, call: &Call, reply: &Reply, awaited: &Clock) -> Lanes {
        let has_ended = match call.row().role {
            Role::Ask => reply.info(call).is_some_and(|it| it.int() as i32 <= cl::CL_COMPLETE),
            // A wait that fails for a command's sake has waited all the same.
            _ => matches!(
                reply.status,
                cl::CL_SUCCESS | cl::CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST
            ),
        };
        if has_ended && !awaited.is_empty() {
            self.order.complete(awaited)
        } else {
            Lanes::default()
        }
    }
}
