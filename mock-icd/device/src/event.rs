//! Events: their status, their callbacks, and waiting for them.

use cltape_api::{Callback, Id, Value, cl};

use crate::command::{Ticket, Times};
use crate::request::{Request, Result, check, handle, int, reject, require};
use crate::state::{DueCallback, State};

/// How often an event is polled in vain before its queue is flushed for the application.
const MOST_POLLS: u32 = 1000;

pub(crate) struct Event {
    /// Null for a user event.
    queue: Id,
    command: u32,
    progress: Progress,
    is_profiled: bool,
    callbacks: Vec<(i32, Callback)>,
    polls: u32,
}

#[derive(Clone, Copy)]
enum Progress {
    Pending(Ticket),
    /// With `CL_COMPLETE` or an error.
    Ended(i32, Option<Times>),
}

impl Event {
    pub(crate) fn new(queue: Id, command: u32, ticket: Ticket, is_profiled: bool) -> Event {
        let progress = Progress::Pending(ticket);
        Event { queue, command, progress, is_profiled, callbacks: Vec::new(), polls: 0 }
    }

    pub(crate) fn ticket(&self) -> Option<Ticket> {
        if let Progress::Pending(ticket) = self.progress { Some(ticket) } else { None }
    }

    pub(crate) fn has_failed(&self) -> bool {
        matches!(self.progress, Progress::Ended(..0, _))
    }
}

impl State {
    pub(crate) fn end_event(&mut self, id: Id, status: i32, times: Option<Times>) {
        let Some(event) = self.find_mut::<Event>(id) else { return };
        event.progress = Progress::Ended(status, times);
        let mut callbacks = std::mem::take(&mut event.callbacks);
        callbacks.sort_by_key(|(awaited, _)| -awaited);
        for (awaited, callback) in callbacks {
            self.call_back(id, callback, if status < 0 { status } else { awaited });
        }
    }

    fn call_back(&mut self, event: Id, callback: Callback, status: i32) {
        self.objects.hold(event);
        self.due_callbacks.push(DueCallback { callback, event, status });
    }
}

impl Request<'_> {
    pub(crate) fn create_user_event(&mut self, context: Id) {
        let ticket = self.state.timeline.add_user_event();
        self.create(&[context], Event::new(Id::NULL, cl::CL_COMMAND_USER, ticket, false));
    }

    pub(crate) fn set_user_event(&mut self, id: Id, status: i32) -> Result {
        let event = self.get::<Event>(id)?;
        require!(event.queue.is_null(), NotUserEvent, "{id} is the event of a command");
        require!(
            status <= cl::CL_COMPLETE,
            EventStatus,
            "{status} is neither CL_COMPLETE nor an error"
        );
        let Some(ticket) = event.ticket() else {
            reject!(UserEventSetTwice, "{id} already has its status");
        };
        self.state.clock.set_user_event();
        self.state.timeline.end(ticket, status);
        self.state.end_event(id, status, None);
        self.mock.changed.notify_all();
        Ok(())
    }

    pub(crate) fn set_event_callback(&mut self, id: Id, awaited: i32, callback: &Value) -> Result {
        let earliest = if self.since((1, 2)) { cl::CL_SUBMITTED } else { cl::CL_COMPLETE };
        let is_valid = (cl::CL_COMPLETE..=earliest).contains(&awaited);
        require!(
            is_valid,
            EventStatus,
            "{} has no callbacks for the status {awaited}",
            self.device
        );
        let Some(callback) = callback.callback().cloned() else { return Ok(()) };
        let event = self.get_mut::<Event>(id)?;
        match event.progress {
            Progress::Ended(status @ ..0, _) => self.state.call_back(id, callback, status),
            Progress::Ended(..) => self.state.call_back(id, callback, awaited),
            Progress::Pending(ticket) => {
                if awaited == cl::CL_SUBMITTED && event.queue.is_null() {
                    self.state.call_back(id, callback, awaited);
                } else {
                    event.callbacks.push((awaited, callback));
                    self.state.timeline.watch(ticket);
                    // Without a flush the callback may never come, and a hang would explain nothing.
                    if self.mock.checker.is_some() {
                        self.state.timeline.want(ticket);
                    }
                }
            }
        }
        Ok(())
    }

    pub(crate) fn wait_for_events(&mut self, events: &[Id]) -> Result {
        require!(!events.is_empty(), ListMalformed, "there is no event to wait for");
        let (context, mut tickets) = (self.context(), Vec::new());
        for &id in events {
            let own = self.state.context_of(id);
            check!(self, own == context, WaitListContext, "{id} is of {own}, not of {context}");
            tickets.extend(self.get::<Event>(id)?.ticket());
        }
        self.wait(&tickets);
        let found = events.iter().filter_map(|&id| Some((id, self.state.find::<Event>(id)?)));
        let failed = found.filter(|(_, event)| event.has_failed());
        // Some drivers overlook a failed user event, so a failed command is named first.
        match failed.map(|(id, event)| (id, event.queue.is_null())).min_by_key(|it| it.1) {
            Some((id, true)) => reject!(UserEventFailed, "{id} has failed"),
            Some((id, false)) => reject!(WaitFailed, "{id} has failed"),
            None => Ok(()),
        }
    }

    fn status(&self, event: &Event) -> i32 {
        let timeline = &self.state.timeline;
        match event.progress {
            Progress::Ended(status, _) => status,
            Progress::Pending(_) if event.queue.is_null() => cl::CL_SUBMITTED,
            Progress::Pending(ticket) if timeline.is_running(ticket) => cl::CL_RUNNING,
            Progress::Pending(ticket) if timeline.is_flushed(ticket) => cl::CL_SUBMITTED,
            Progress::Pending(_) => cl::CL_QUEUED,
        }
    }

    /// A poll is answered before it moves anything on, so one poll is no substitute for a wait, and
    /// a loop of them ends.
    fn poll(&mut self, id: Id) -> Result<i32> {
        let status = self.status(self.get(id)?);
        let event = self.get_mut::<Event>(id)?;
        event.polls = event.polls.saturating_add(1);
        let (queue, polls) = (event.queue, event.polls);
        match event.ticket() {
            None => self.state.clock.catch_up(),
            Some(ticket) if status == cl::CL_SUBMITTED => self.state.timeline.want(ticket),
            Some(_) if status == cl::CL_QUEUED && polls >= MOST_POLLS => {
                self.mock.warn(format!(
                    "an event of {queue} was polled {MOST_POLLS} times with no clFlush; on a device \
                     it may never complete"
                ));
                self.flush(queue);
            }
            Some(_) => {}
        }
        Ok(status)
    }

    pub(crate) fn event_info(&mut self, id: Id, name: u32) -> Result<Option<Value>> {
        let event = self.get::<Event>(id)?;
        Ok(match name {
            cl::CL_EVENT_COMMAND_QUEUE => handle(event.queue),
            cl::CL_EVENT_CONTEXT if self.since((1, 1)) => handle(self.context()),
            cl::CL_EVENT_COMMAND_TYPE => int(event.command),
            cl::CL_EVENT_COMMAND_EXECUTION_STATUS if self.is_aside => {
                int(self.status(event) as u64)
            }
            cl::CL_EVENT_COMMAND_EXECUTION_STATUS => int(self.poll(id)? as u64),
            cl::CL_EVENT_REFERENCE_COUNT => int(self.state.reference_count(id)),
            _ => None,
        })
    }

    pub(crate) fn profiling_info(&self, id: Id, name: u32) -> Result<Option<Value>> {
        let event = self.get::<Event>(id)?;
        require!(event.is_profiled, ProfilingUnavailable, "{id} is not of a queue with profiling");
        let Progress::Ended(cl::CL_COMPLETE, Some(times)) = event.progress else {
            reject!(ProfilingUnavailable, "{id} has not completed");
        };
        Ok(match name {
            cl::CL_PROFILING_COMMAND_QUEUED => int(times.queued),
            cl::CL_PROFILING_COMMAND_SUBMIT => int(times.submitted),
            cl::CL_PROFILING_COMMAND_START => int(times.started),
            cl::CL_PROFILING_COMMAND_END => int(times.ended),
            cl::CL_PROFILING_COMMAND_COMPLETE if self.since((2, 0)) => int(times.ended),
            _ => None,
        })
    }
}
