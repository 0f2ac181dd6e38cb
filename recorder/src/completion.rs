//! Finding the commands that have completed, before the application can learn of them.

use std::collections::BTreeMap;
use std::sync::atomic::Ordering::Release;
use std::sync::{Arc, OnceLock};

use cltape_api::{Args, Call, Entry, Id, Notice, Reply, Value, cl};
use cltape_format::raw::Mark;
use cltape_state::Stamp;
use parking_lot::MutexGuard;

use crate::transfers::{Position, Transfers};
use crate::{Inner, thread};

/// What a call or a callback shows to be complete. The driver is asked about every other command,
/// but an event's status can lag behind what a wait has already shown.
#[derive(Clone, Copy)]
pub(crate) enum Shown<'a> {
    Nothing,
    /// A callback has been told that this event ended, with this status.
    Callback(Id, i32),
    Events(&'a [Id]),
    /// The commands of a queue, up to this one.
    Finished(Stamp),
    /// A blocking command, and those of its queue up to this one.
    Returned(Mark, Option<Stamp>),
}

impl<'a> Shown<'a> {
    /// `last` was the last command of the call's queue when the wait began.
    pub(crate) fn by_wait(call: &'a Call, reply: &Reply, last: Stamp) -> Shown<'a> {
        match call.args() {
            _ if reply.status != cl::CL_SUCCESS => Shown::Nothing,
            Args::clWaitForEvents { event_list, .. } => Shown::Events(event_list),
            _ => Shown::Finished(last),
        }
    }
}

/// The recorder's reference to a command's event. Dropping it calls the driver, so that must not
/// happen under a lock.
pub(crate) struct OwnEvent {
    inner: Arc<Inner>,
    pub(crate) id: Id,
    pub(crate) position: Position,
    /// The status that a callback was told.
    ended: OnceLock<i32>,
}

impl OwnEvent {
    /// `is_own` if the application did not ask for the event, and so has no reference to it.
    pub(crate) fn new(
        inner: &Arc<Inner>,
        id: Id,
        position: Position,
        is_own: bool,
    ) -> Arc<OwnEvent> {
        if !is_own {
            inner.aside_on(Entry::clRetainEvent, id);
        }
        Arc::new(OwnEvent { inner: inner.clone(), id, position, ended: OnceLock::new() })
    }

    /// `None` unless the driver says that the command has ended.
    fn final_status(&self) -> Option<i32> {
        // rusticl 22.3 runs an event's callbacks under the lock that this query takes.
        if self.ended.get().is_some() || thread::notified_of() == self.id {
            return self.ended.get().copied();
        }
        let ask =
            Call::ask(Entry::clGetEventInfo, self.id, cl::CL_EVENT_COMMAND_EXECUTION_STATUS, 4);
        let status = self.inner.aside(&ask).info(&ask).map(|status| status.int() as i32);
        status.filter(|&status| status <= cl::CL_COMPLETE)
    }
}

impl Drop for OwnEvent {
    fn drop(&mut self) {
        self.inner.aside_on(Entry::clReleaseEvent, self.id);
    }
}

impl Inner {
    /// Runs `work` in a callback, after which the application may free memory.
    pub(crate) fn in_callback(&self, notice: Notice<'_>, work: impl FnOnce()) {
        let (event, shown) = match notice {
            Notice::Event { event, status: status @ ..=cl::CL_COMPLETE } => {
                (event, Shown::Callback(event, status))
            }
            Notice::Event { event, .. } => (event, Shown::Nothing),
            _ => (Id::NULL, Shown::Nothing),
        };
        thread::notifying(event, || {
            self.log.guard(|| self.save_completed(shown));
            work();
        });
    }

    /// Saves the output of every command that has completed.
    pub(crate) fn save_completed(&self, shown: Shown<'_>) {
        if !self.has.transfers() {
            return;
        }
        let completed = self.completed(shown);
        // Saving under the lock keeps another thread from returning to the application meanwhile.
        let mut transfers = self.transfers.lock();
        let end = |(mark, status)| transfers.end(mark, Some(status), self.saver());
        let ended: Vec<_> = completed.into_iter().filter_map(end).collect();
        self.unlock(transfers);
        for event in ended.iter().filter_map(|transfer| transfer.event.as_ref()) {
            self.tracker.lock().order.complete(&event.position.1.into());
        }
    }

    /// The commands that have completed, oldest first, each with its status.
    fn completed(&self, shown: Shown<'_>) -> BTreeMap<Mark, i32> {
        let mut completed = BTreeMap::new();
        let (events, last) = match &shown {
            Shown::Nothing => (&[][..], None),
            Shown::Callback(event, _) => (std::slice::from_ref(event), None),
            Shown::Events(events) => (*events, None),
            Shown::Finished(last) => (&[][..], Some(*last)),
            Shown::Returned(mark, last) => {
                completed.insert(*mark, cl::CL_COMPLETE);
                (&[][..], *last)
            }
        };
        for &event in events {
            let transfers = self.transfers.lock();
            let found = transfers.with_event(event).filter(|(_, it)| it.held_as.is_none());
            let found = found.and_then(|(mark, transfer)| Some((mark, transfer.event.clone()?)));
            drop(transfers);
            let Some((mark, event)) = found else { continue };
            // This comes before any query, so that two callbacks do not wait for each other.
            if let Shown::Callback(_, status) = shown {
                _ = event.ended.set(status);
            }
            completed.insert(mark, event.final_status().unwrap_or(cl::CL_COMPLETE));
        }
        let mut after = Position::default();
        loop {
            let next = self.transfers.lock().running_after(after);
            let Some((mark, event)) = next else { return completed };
            after = event.position;
            let is_shown = last.is_some_and(|last| last.covers(event.position.1));
            let known = completed.get(&mark).copied().or_else(|| event.final_status());
            match known.or(is_shown.then_some(cl::CL_COMPLETE)) {
                Some(status) => _ = completed.insert(mark, status),
                // The rest of its lane waits for it.
                None => after.1 = after.1.end_of_lane(),
            }
        }
    }

    /// Unlocks the transfers, and opens the gates that have become due.
    pub(crate) fn unlock(&self, mut transfers: MutexGuard<'_, Transfers>) {
        self.has.transfers.store(!transfers.is_empty(), Release);
        let gates = std::mem::take(&mut transfers.due_gates);
        drop(transfers);
        for gate in gates {
            self.aside(&Call::new(Entry::clSetUserEventStatus, [Value::Id(gate), Value::Int(0)]));
            self.aside_on(Entry::clReleaseEvent, gate);
        }
    }

    /// Lets every command behind a gate go, for when the recorder can no longer look after them.
    pub(crate) fn open_all_gates(&self) {
        if self.has.transfers() {
            let mut transfers = self.transfers.lock();
            transfers.give_up_gates();
            self.unlock(transfers);
        }
    }

    /// Whether one of an event's references is the recorder's.
    pub(crate) fn has_reference_to(&self, event: Id) -> bool {
        self.has.transfers() && self.transfers.lock().with_event(event).is_some()
    }
}
