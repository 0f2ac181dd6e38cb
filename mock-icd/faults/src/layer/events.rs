//! Faults that show on a command's event: a late error, wrong times, and work that waits for a flush.

use std::collections::BTreeSet;
use std::sync::Arc;

use cltape_api::{Args, Call, Callback, Id, Kind, Notice, Reply, Role, Value, cl};
use cltape_format::session::Report;
use cltape_state::{Clock, Stamp};
use rustc_hash::FxHashMap;

use super::objects::State;
use super::triggers::random;
use super::{Layer, queries};
use crate::rule::{Effect, Times};

const FAILED_BEFORE: i32 = cl::CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST;

/// What rules have done to one event.
#[derive(Clone, Copy, Default)]
struct Mark {
    error: Option<i32>,
    times: Option<Times>,
}

/// It holds only what a rule has touched.
#[derive(Default)]
pub(super) struct Events {
    marks: FxHashMap<Id, Mark>,
    /// The commands that do not start until their queue is flushed.
    unflushed: BTreeSet<Stamp>,
    /// Callbacks that the driver has called for work that has yet to be flushed.
    parked: Vec<(Clock, Box<dyn FnOnce() + Send>)>,
}

impl Events {
    pub(super) fn forget(&mut self, event: Id) {
        self.marks.remove(&event);
    }

    pub(super) fn hold_until_flush(&mut self, command: Stamp) {
        self.unflushed.insert(command);
    }

    /// A queue that must be flushed before these commands can end.
    fn unflushed(&self, clock: &Clock) -> Option<Id> {
        let next_lane = |stamp: &Stamp| self.unflushed.range(stamp.end_of_lane()..).next().copied();
        let mut firsts = std::iter::successors(self.unflushed.first().copied(), next_lane);
        firsts.find(|&stamp| clock.covers(stamp)).map(|stamp| stamp.queue)
    }

    /// The error of what waits for these events, if a rule has failed one.
    fn inherited(&self, events: &[Id]) -> Option<i32> {
        events.iter().find_map(|event| self.marks.get(event)?.error).and(Some(FAILED_BEFORE))
    }
}

impl Layer {
    pub(super) fn with_events(
        self: &Arc<Self>,
        call: &Call,
        effects: &[&Effect],
        next: &dyn Fn(&Call) -> Reply,
    ) -> Reply {
        let subject = call.subject();
        match (call.row().role, call.args()) {
            (Role::Command(_), _) => self.command(call, effects, next),
            _ if effects.contains(&&Effect::Skip) => next(call),
            (
                _,
                Args::clFlush { command_queue } | Args::clReleaseCommandQueue { command_queue },
            ) => {
                self.flush(&[command_queue]);
                next(call)
            }
            (_, Args::clFinish { command_queue }) => self.wait(call, &[command_queue], None, next),
            (_, Args::clWaitForEvents { event_list, .. }) => {
                let touched = event_list.iter().filter(|&&event| self.mark(event).is_some());
                let queue = |&event| Some(self.state.lock().tracker.get(event)?.parent);
                let queues: Vec<_> = touched.filter_map(queue).collect();
                let error = self.state.lock().events.inherited(event_list);
                self.wait(call, &queues, error, next)
            }
            (_, Args::clSetEventCallback { pfn_notify: Value::Callback(callback), .. }) => {
                let mut call = call.clone();
                call.values[2] = Value::Callback(self.listen(callback.clone(), subject));
                next(&call)
            }
            (_, Args::clGetEventInfo { .. })
                if call.query() == Some(cl::CL_EVENT_COMMAND_EXECUTION_STATUS) =>
            {
                let reply = next(call);
                match (self.mark(subject), reply.info(call).map(|status| status.int() as i32)) {
                    (Some((Mark { error, .. }, is_flushed)), Some(own)) => {
                        let status = error.filter(|_| own == cl::CL_COMPLETE).unwrap_or(own);
                        let status = if is_flushed { status } else { cl::CL_QUEUED };
                        queries::respond(call, Value::Int(status as u64))
                    }
                    _ => reply,
                }
            }
            (_, Args::clGetEventProfilingInfo { .. }) => match self.mark(subject) {
                Some((mark, true)) if mark.error.is_none() || mark.times.is_some() => {
                    self.profile(call, mark, next)
                }
                Some(_) => Reply::status(cl::CL_PROFILING_INFO_NOT_AVAILABLE),
                None => next(call),
            },
            _ => next(call),
        }
    }

    /// What rules have done to an event, and whether all that it waits for has been flushed. `None`
    /// if they have left it alone.
    fn mark(&self, event: Id) -> Option<(Mark, bool)> {
        let State { tracker, events, .. } = &*self.state.lock();
        let is_flushed = events.unflushed(&tracker.clock_of(&[event])).is_none();
        let mark = events.marks.get(&event).copied().or((!is_flushed).then(Mark::default))?;
        Some((mark, is_flushed))
    }

    fn command(&self, call: &Call, effects: &[&Effect], next: &dyn Fn(&Call) -> Reply) -> Reply {
        let awaited = Some(call.wait_list()).filter(|list| !list.is_empty());
        let error = awaited.and_then(|list| self.state.lock().events.inherited(list));
        let mut mark = Mark { error, times: None };
        for effect in effects {
            match effect {
                Effect::FailEvent(code) => mark.error = Some(code.0),
                Effect::Times(times) => mark.times = Some(*times),
                _ => {}
            }
        }
        let reply = match call.is_blocking() {
            true => self.wait(call, &[call.subject()], mark.error, next),
            false => next(call),
        };
        if (mark.error.is_some() || mark.times.is_some()) && !reply.event(call).is_null() {
            self.state.lock().events.marks.insert(reply.event(call), mark);
        }
        reply
    }

    /// A wait flushes its own queues. It never returns while it needs another that nobody flushes.
    fn wait(
        &self,
        call: &Call,
        queues: &[Id],
        error: Option<i32>,
        next: &dyn Fn(&Call) -> Reply,
    ) -> Reply {
        self.flush(queues);
        let mut state = self.state.lock();
        let awaited = state.tracker.dependencies(call);
        if let Some(queue) = state.events.unflushed(&awaited) {
            let call = call.row().symbol();
            (self.report)(Report::Hanging(format!(
                "{call} waits for work that sits unflushed in {queue}, and hangs unless another thread flushes it"
            )));
            self.flushed.wait_while(&mut state, |state| state.events.unflushed(&awaited).is_some());
        }
        drop(state);
        match (error, next(call)) {
            (Some(status), reply) if reply.status == cl::CL_SUCCESS => {
                Reply { status, result: Value::Null, ..reply }
            }
            (_, reply) => reply,
        }
    }

    fn flush(&self, queues: &[Id]) {
        let mut state = self.state.lock();
        let events = &mut state.events;
        events.unflushed.retain(|stamp| !queues.contains(&stamp.queue));
        let parked = std::mem::take(&mut events.parked).into_iter();
        let due: Vec<_>;
        (due, events.parked) = parked.partition(|(clock, _)| events.unflushed(clock).is_none());
        drop(state);
        self.flushed.notify_all();
        due.into_iter().for_each(|(_, callback)| callback());
    }

    fn listen(self: &Arc<Self>, callback: Callback, event: Id) -> Callback {
        let (layer, clock) = (self.clone(), self.state.lock().tracker.clock_of(&[event]));
        let error = self.mark(event).and_then(|(mark, _)| mark.error);
        Callback::new(move |notice| {
            let Notice::Event { event, status } = notice else { return };
            layer.spoil_finished_reads(if status == cl::CL_COMPLETE { event } else { Id::NULL });
            let status = error.filter(|_| status == cl::CL_COMPLETE).unwrap_or(status);
            let callback = callback.clone();
            let notify = move || callback.notify(Notice::Event { event, status });
            let mut state = layer.state.lock();
            if state.events.unflushed(&clock).is_none() {
                drop(state);
                notify();
            } else {
                state.events.parked.push((clock.clone(), Box::new(notify)));
            }
        })
    }

    fn profile(&self, call: &Call, mark: Mark, next: &dyn Fn(&Call) -> Reply) -> Reply {
        let reply = next(call);
        let (Some(times), Some(own), Some(name)) =
            (mark.times, reply.info(call).map(Value::int), call.query())
        else {
            return reply;
        };
        let other = |name: u32| {
            let mut ask = call.clone();
            ask.values[call.position(|kind| kind == Kind::Query)?] = Value::Int(name.into());
            next(&ask).info(&ask).map(Value::int)
        };
        let (start, end) = (cl::CL_PROFILING_COMMAND_START, cl::CL_PROFILING_COMMAND_END);
        let time = match times {
            Times::Zero => 0,
            Times::Garbage => random(self.seed, call.subject().to_int() << 16 | u64::from(name)),
            Times::Scaled(factor) if name >= end => {
                let start = other(start).unwrap_or(own);
                start.saturating_add((own.saturating_sub(start) as f64 * factor) as u64)
            }
            Times::Reversed if name == start => {
                other(end).unwrap_or(own).max(own.saturating_add(1))
            }
            Times::Reversed if name >= end => other(start).unwrap_or(own),
            _ => own,
        };
        queries::respond(call, Value::Int(time))
    }
}
