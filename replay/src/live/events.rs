//! Waits, user events and event callbacks.

use cltape_api::{Call, Callback, Id, Notice, Reply, Value, cl};
use cltape_state::{Clock, Facts};

use super::{Served, Serving, Stop};
use crate::index::{Answer, Pick};
use crate::key::Keyer;

/// A callback, and the status that it waits for.
pub(super) type Listener = (i32, Callback);

impl Serving<'_> {
    pub(super) fn wait(&mut self, call: &Call) -> Served {
        let (facts, mut keyer) = (Facts::default(), Keyer::default());
        let state = &mut *self.state;
        let key = state.model.key(call, &facts, &mut keyer);
        // A wait that the driver refuses does not wait.
        match (state.index.calls.pick(key, state.own, 0), keyer.invalid) {
            (Pick::Missing, Some(status)) => return Ok(Reply::status(status)),
            (Pick::Missing, None) if call.subject().is_null() => {
                return Ok(Reply::status(cl::CL_INVALID_VALUE));
            }
            (Pick::Missing, None) => {}
            (pick, _) => return Ok(self.found(call, &facts, pick)?.replied().reply.clone()),
        }
        let awaited = state.model.tracker.awaited(call, None);
        self.block(call, &awaited);

        let state = &mut *self.state;
        let status = match state.index.calls.pick(state.model.wait_key(call, key), state.own, 0) {
            Pick::Found(answer) if matches!(*answer, Answer::Interrupted(_)) => None,
            Pick::Missing => None,
            pick => Some(self.found(call, &facts, pick)?.replied().reply.status),
        };
        let has_failed =
            self.state.model.statuses(call).any(|status| status < Some(cl::CL_COMPLETE));
        let status = status.unwrap_or(if has_failed {
            cl::CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST
        } else {
            cl::CL_SUCCESS
        });
        let reply = Reply::status(status);
        let complete = self.state.model.tracker.end(call, &reply, &awaited);
        self.after_completion(&complete, Some(call))?;
        Ok(reply)
    }

    /// Returns once other threads have let these commands run, and have set the call's user events.
    pub(super) fn block(&mut self, call: &Call, awaited: &Clock) {
        self.inner.changed.wait_while(&mut self.state, |state| {
            state.model.tracker.schedule().holds_any(awaited)
                || state.model.statuses(call).any(|status| status.is_none())
        });
    }

    pub(super) fn user_event_set(&mut self, event: Id) -> Served<()> {
        self.fire(event);
        self.inner.changed.notify_all();
        let state = &mut *self.state;
        for (command, pending) in state.held.take_runnable(&mut state.model.tracker) {
            // A command that diverges here fails on its own event.
            if let Err(termination @ Stop::Termination(..)) = self.run(&command, pending) {
                return Err(termination);
            }
        }
        Ok(())
    }

    pub(super) fn listen(&mut self, event: Id, trigger: i32, callback: &Value) {
        let (Some(callback), Some(known)) =
            (callback.callback(), self.state.model.tracker.event(event))
        else {
            return;
        };
        // A user event is submitted from the start.
        let is_due = known.is_user() && trigger == cl::CL_SUBMITTED;
        let status = known.status;
        self.state.model.tracker.hold(event);
        if status.is_some() || is_due {
            self.call_back(event, (trigger, callback.clone()), status.unwrap_or(trigger));
        } else {
            self.state.listeners.entry(event).or_default().push((trigger, callback.clone()));
        }
    }

    /// Makes the callbacks of an event that has just completed due.
    pub(super) fn fire(&mut self, event: Id) {
        let Some(status) = self.state.model.tracker.event(event).and_then(|event| event.status)
        else {
            return;
        };
        let mut listeners = self.state.listeners.remove(&event).unwrap_or_default();
        listeners.sort_by_key(|(trigger, _)| -trigger);
        listeners.into_iter().for_each(|listener| self.call_back(event, listener, status));
    }

    fn call_back(&mut self, event: Id, (trigger, callback): Listener, ended: i32) {
        let mut status = if ended < cl::CL_COMPLETE { ended } else { trigger };
        if status <= cl::CL_COMPLETE {
            let complete = self.state.model.show_complete(event);
            if self.after_completion(&complete, None).is_err() {
                status = cl::CL_INVALID_OPERATION;
            }
        }
        let inner = self.inner.clone();
        self.deferred.push(Box::new(move || {
            callback.notify(Notice::Event { event, status });
            inner.serve(|serving| serving.state.model.tracker.let_go(event));
        }));
    }
}
