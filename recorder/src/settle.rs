//! Saving what completed commands have left in host memory.

use std::sync::atomic::Ordering::{Acquire, Release};
use std::sync::{Arc, OnceLock};

use cltape_api::{Args, Call, Entry, Id, Notice, Reply, Value, cl};
use cltape_format::Attachment;
use cltape_format::raw::Mark;
use cltape_state::{Place, Rows};
use parking_lot::MutexGuard;

use crate::Inner;
use crate::commands::Tracked;
use crate::transfers::State;

/// What the application is about to learn. The driver is asked about every other command, but an
/// event's status can lag behind what a wait has already shown.
#[derive(Clone, Copy)]
pub(crate) enum Sign<'a> {
    Unknown,
    /// A callback has been told that this event ended, with this status.
    Ended(Id, i32),
    Events(&'a [Id]),
    Finished(Id),
    /// A blocking command has returned.
    Returned(Mark, Place),
}

impl<'a> Sign<'a> {
    pub(crate) fn of_wait(call: &'a Call, reply: &Reply) -> Sign<'a> {
        match call.args() {
            _ if reply.status != cl::CL_SUCCESS => Sign::Unknown,
            Args::clFinish { command_queue } => Sign::Finished(command_queue),
            Args::clWaitForEvents { event_list, .. } => Sign::Events(event_list),
            _ => Sign::Unknown,
        }
    }
}

/// The recorder's reference to a command's event. Dropping it calls the driver, so it must not
/// happen under the lock.
pub(crate) struct Held {
    inner: Arc<Inner>,
    pub(crate) event: Id,
    pub(crate) queue: Id,
    /// The thread that enqueued the command.
    thread: u32,
    /// The status that a callback was told.
    ended: OnceLock<i32>,
}

impl Held {
    /// `is_ours` if the application did not ask for the event, and so has no reference to it.
    pub(crate) fn new(inner: &Arc<Inner>, event: Id, queue: Id, is_ours: bool) -> Arc<Held> {
        if !is_ours {
            inner.aside(&Call::new(Entry::clRetainEvent, [Value::Id(event)]));
        }
        let (thread, ended) = (crate::thread::number(), OnceLock::new());
        Arc::new(Held { inner: inner.clone(), event, queue, thread, ended })
    }

    fn status(&self) -> Option<i32> {
        // rusticl 22.3 runs an event's callbacks under the lock that this query takes.
        if self.ended.get().is_some() || crate::thread::notified_of() == self.event {
            return self.ended.get().copied();
        }
        let ask =
            Call::ask(Entry::clGetEventInfo, self.event, cl::CL_EVENT_COMMAND_EXECUTION_STATUS, 4);
        self.inner.aside(&ask).info(&ask).map(|status| status.int() as i32)
    }
}

impl Drop for Held {
    fn drop(&mut self) {
        self.inner.aside(&Call::new(Entry::clReleaseEvent, [Value::Id(self.event)]));
    }
}

impl Inner {
    /// Runs `work` in a callback: a sign of completion, after which the application may free memory.
    pub(crate) fn in_callback(&self, notice: Notice<'_>, work: impl FnOnce()) {
        let (event, sign) = match notice {
            Notice::Event { event, status: status @ ..=cl::CL_COMPLETE } => {
                (event, Sign::Ended(event, status))
            }
            Notice::Event { event, .. } => (event, Sign::Unknown),
            _ => (Id::NULL, Sign::Unknown),
        };
        crate::thread::notifying(event, || {
            self.log.guard(|| self.settle(sign));
            work();
        });
    }

    /// Saves the output of every command that has completed.
    pub(crate) fn settle(&self, sign: Sign<'_>) {
        if self.transfers.tracked.load(Acquire) == 0 {
            return;
        }
        let accepted = |(&mark, command): (&Mark, &Tracked)| {
            Some((mark, command.place, command.event.clone().filter(|_| command.gates.is_open())?))
        };
        let candidates: Vec<_> =
            self.transfers.state.lock().tracked.iter().filter_map(accepted).collect();

        // Before any query, so that two callbacks at once do not wait for each other's events.
        if let Sign::Ended(event, status) = sign {
            let own = candidates.iter().filter(|(.., held)| held.event == event);
            own.for_each(|(.., held)| _ = held.ended.set(status));
        }

        let (mut done, mut busy_queues) = (Vec::new(), Vec::new());
        for (mark, place, held) in &candidates {
            let is_shown = match sign {
                Sign::Ended(event, _) => event == held.event,
                Sign::Events(events) => events.contains(&held.event),
                // What another thread enqueued may have come after the wait.
                _ if held.thread != crate::thread::number() => false,
                Sign::Returned(_, later) => later.queue == place.queue && later.follows_all,
                Sign::Finished(queue) => queue == place.queue,
                Sign::Unknown => false,
            };
            if !is_shown && busy_queues.contains(&place.queue) {
                continue;
            }
            match held.status() {
                Some(status @ ..=cl::CL_COMPLETE) => done.push((*mark, status)),
                _ if is_shown => done.push((*mark, cl::CL_COMPLETE)),
                _ => busy_queues.extend(place.precedes_all.then_some(place.queue)),
            }
        }
        if let Sign::Returned(mark, _) = sign {
            done.push((mark, cl::CL_COMPLETE));
        }

        // Saving under the lock keeps another thread from returning to the application meanwhile.
        let mut state = self.transfers.state.lock();
        let mut finished = Vec::new();
        for (mark, status) in done {
            let Some(mut command) = state.tracked.remove(&mark) else { continue };
            self.begin(&mut state, mark, &mut command);
            if status != cl::CL_COMPLETE {
                self.log.attach(mark, &Attachment::Failed(status));
            } else if let Some(content) =
                command.output.and_then(|rows| self.log.store(self.host, &rows))
            {
                self.log.attach(mark, &Attachment::Received(content));
            }
            command.uses.iter().for_each(|used| state.shared.end(used, &self.log, self.host));
            finished.push(command);
        }
        self.advance(state);
        finished.iter().filter_map(|command| command.latch).for_each(|latch| self.open(latch));
    }

    /// Begins the commands that nothing holds back any more, and unlocks.
    pub(crate) fn advance(&self, mut state: MutexGuard<'_, State>) {
        let is_ready = |command: &Tracked| {
            !command.begun
                && command.gates.is_open()
                && !command.behind.iter().any(|mark| state.tracked.contains_key(mark))
        };
        let ready: Vec<_> = state
            .tracked
            .iter()
            .filter(|(_, command)| is_ready(command))
            .map(|(&mark, _)| mark)
            .collect();
        let mut latches = Vec::new();
        for mark in ready {
            let Some(mut command) = state.tracked.remove(&mark) else { continue };
            self.begin(&mut state, mark, &mut command);
            latches.extend(command.latch.take());
            state.tracked.insert(mark, command);
        }
        self.transfers.tracked.store(state.tracked.len(), Release);
        drop(state);
        latches.into_iter().for_each(|latch| self.open(latch));
    }

    fn begin(&self, state: &mut State, mark: Mark, command: &mut Tracked) {
        if !std::mem::replace(&mut command.begun, true) {
            self.save_input(mark, command.input.take());
            command
                .uses
                .iter()
                .for_each(|used| state.shared.begin(used, mark, &self.log, self.host));
        }
    }

    pub(crate) fn save_input(&self, mark: Mark, input: Option<Rows>) {
        if let Some(content) = input.and_then(|rows| self.log.store(self.host, &rows)) {
            self.log.attach(mark, &Attachment::Sent(content));
        }
    }

    pub(crate) fn open(&self, latch: Id) {
        self.aside(&Call::new(Entry::clSetUserEventStatus, [Value::Id(latch), Value::Int(0)]));
        self.aside(&Call::new(Entry::clReleaseEvent, [Value::Id(latch)]));
    }

    /// Lets every latched command go, for when the recorder can no longer look after them.
    pub(crate) fn open_all_latches(&self) {
        if self.transfers.tracked.load(Acquire) > 0 {
            let mut state = self.transfers.state.lock();
            let latches: Vec<_> =
                state.tracked.values_mut().filter_map(|command| command.latch.take()).collect();
            drop(state);
            latches.into_iter().for_each(|latch| self.open(latch));
        }
    }

    /// Whether one of an event's references is the recorder's.
    pub(crate) fn holds(&self, event: Id) -> bool {
        let is_held =
            |command: &Tracked| command.event.as_ref().is_some_and(|held| held.event == event);
        self.transfers.tracked.load(Acquire) > 0
            && self.transfers.state.lock().tracked.values().any(is_held)
    }
}
