//! Faults that show on a command's event: a late error, wrong times, and work that waits for a flush.

use std::sync::Arc;

use cltape_api::{Args, Call, Callback, Id, Kind, Notice, Reply, Role, Value, cl};
use cltape_format::session::Report;
use rustc_hash::FxHashMap;

use super::triggers::random;
use super::{Inner, queries};
use crate::rule::{Effect, Times};

const FAILED_BEFORE: i32 = cl::CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST;

/// For some queues, how often each must have been flushed.
type Flushes = FxHashMap<Id, u64>;

#[derive(Clone, Default)]
struct Mark {
    queue: Id,
    error: Option<i32>,
    times: Option<Times>,
    needs: Flushes,
}

/// It holds only what a rule has touched.
#[derive(Default)]
pub(super) struct Events {
    marks: FxHashMap<Id, Mark>,
    flushes: Flushes,
    /// What the commands of each queue so far wait for.
    needs: FxHashMap<Id, Flushes>,
    /// Callbacks that the driver has called for work that has yet to be flushed.
    parked: Vec<(Flushes, Box<dyn FnOnce() + Send>)>,
}

fn join(needs: &mut Flushes, more: &Flushes) {
    for (&queue, &count) in more {
        let needed = needs.entry(queue).or_default();
        *needed = count.max(*needed);
    }
}

impl Events {
    pub(super) fn forget(&mut self, event: Id) {
        self.marks.remove(&event);
    }

    fn unflushed(&self, needs: &Flushes) -> Option<Id> {
        let unmet = needs.iter().filter(|&(queue, count)| self.flushes.get(queue) < Some(count));
        unmet.map(|(&queue, _)| queue).min()
    }

    fn is_met(&self, needs: &Flushes) -> bool {
        self.unflushed(needs).is_none()
    }

    /// What a command or a wait inherits from its queue and its events.
    fn inherited(&self, queue: Id, events: &[Id]) -> Mark {
        let needs = self.needs.get(&queue).cloned().unwrap_or_default();
        let mut mark = Mark { queue, needs, ..Mark::default() };
        for earlier in events.iter().filter_map(|event| self.marks.get(event)) {
            join(&mut mark.needs, &earlier.needs);
            mark.error = mark.error.or(earlier.error.and(Some(FAILED_BEFORE)));
        }
        mark
    }
}

impl Inner {
    pub(super) fn with_events(
        self: &Arc<Self>,
        call: &Call,
        effects: &[&Effect],
        next: &dyn Fn(&Call) -> Reply,
    ) -> Reply {
        let mark = || self.events.lock().marks.get(&call.subject()).cloned();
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
            (_, Args::clFinish { command_queue }) => {
                let mark = self.events.lock().inherited(command_queue, &[]);
                self.wait(call, &[command_queue], &mark, || next(call))
            }
            (_, Args::clWaitForEvents { event_list, .. }) => {
                let events = self.events.lock();
                let marks = event_list.iter().filter_map(|event| events.marks.get(event));
                let queues: Vec<_> = marks.map(|mark| mark.queue).collect();
                let mark = events.inherited(Id::NULL, event_list);
                drop(events);
                self.wait(call, &queues, &mark, || next(call))
            }
            (_, Args::clSetEventCallback { pfn_notify: Value::Callback(callback), .. }) => {
                let mut call = call.clone();
                call.values[2] = Value::Callback(self.listen(callback.clone(), mark()));
                next(&call)
            }
            (_, Args::clGetEventInfo { .. })
                if call.query() == Some(cl::CL_EVENT_COMMAND_EXECUTION_STATUS) =>
            {
                let reply = next(call);
                match (mark(), reply.info(call)) {
                    (Some(mark), Some(status)) => {
                        let status = self.status(&mark, status.int() as i32);
                        queries::respond(call, Value::Int(status as u64))
                    }
                    _ => reply,
                }
            }
            (_, Args::clGetEventProfilingInfo { .. }) => match mark() {
                Some(mark) => self.profile(call, &mark, next),
                None => next(call),
            },
            _ => next(call),
        }
    }

    fn command(&self, call: &Call, effects: &[&Effect], next: &dyn Fn(&Call) -> Reply) -> Reply {
        let (queue, events) = (call.subject(), self.events.lock());
        let mut mark = events.inherited(queue, call.wait_list());
        for effect in effects {
            match effect {
                Effect::FailEvent(code) => mark.error = Some(code.0),
                Effect::Times(times) => mark.times = Some(*times),
                Effect::UntilFlush => {
                    mark.needs.insert(queue, events.flushes.get(&queue).map_or(1, |done| done + 1));
                }
                _ => {}
            }
        }
        drop(events);
        let reply = if call.is_blocking() {
            self.wait(call, &[queue], &mark, || next(call))
        } else {
            next(call)
        };
        let (event, mut events) = (reply.event(call), self.events.lock());
        if events.is_met(&mark.needs) {
            mark.needs.clear();
        } else if reply.succeeded(call) {
            join(events.needs.entry(queue).or_default(), &mark.needs);
        }
        if !event.is_null()
            && (mark.error.is_some() || mark.times.is_some() || !mark.needs.is_empty())
        {
            events.marks.insert(event, mark);
        }
        reply
    }

    /// A wait flushes its own queues. It never returns while it needs another that nobody flushes.
    fn wait(&self, call: &Call, queues: &[Id], mark: &Mark, next: impl FnOnce() -> Reply) -> Reply {
        self.flush(queues);
        let mut events = self.events.lock();
        if let Some(queue) = events.unflushed(&mark.needs) {
            let call = call.row().symbol();
            (self.report)(Report::Hanging(format!(
                "{call} waits for work that sits unflushed in {queue}, and hangs unless another thread flushes it"
            )));
            self.flushed.wait_while(&mut events, |events| !events.is_met(&mark.needs));
        }
        drop(events);
        let reply = next();
        match mark.error {
            Some(status) if reply.status == cl::CL_SUCCESS => {
                Reply { status, result: Value::Null, ..reply }
            }
            _ => reply,
        }
    }

    fn flush(&self, queues: &[Id]) {
        let mut events = self.events.lock();
        queues.iter().for_each(|&queue| *events.flushes.entry(queue).or_default() += 1);
        let parked = std::mem::take(&mut events.parked).into_iter();
        let (due, parked): (Vec<_>, _) = parked.partition(|(needs, _)| events.is_met(needs));
        events.parked = parked;
        drop(events);
        self.flushed.notify_all();
        due.into_iter().for_each(|(_, callback)| callback());
    }

    fn status(&self, mark: &Mark, own: i32) -> i32 {
        match mark.error {
            _ if !self.events.lock().is_met(&mark.needs) => cl::CL_QUEUED,
            Some(error) if own == cl::CL_COMPLETE => error,
            _ => own,
        }
    }

    fn listen(self: &Arc<Self>, callback: Callback, mark: Option<Mark>) -> Callback {
        let (inner, mark) = (self.clone(), mark.unwrap_or_default());
        Callback::new(move |notice| {
            let Notice::Event { event, status } = notice else { return };
            inner.spoil_finished_reads((status == cl::CL_COMPLETE).then_some(event).as_slice());
            let status = mark.error.filter(|_| status == cl::CL_COMPLETE).unwrap_or(status);
            let callback = callback.clone();
            let notify = move || callback.notify(Notice::Event { event, status });
            let mut events = inner.events.lock();
            if events.is_met(&mark.needs) {
                drop(events);
                notify();
            } else {
                events.parked.push((mark.needs.clone(), Box::new(notify)));
            }
        })
    }

    fn profile(&self, call: &Call, mark: &Mark, next: &dyn Fn(&Call) -> Reply) -> Reply {
        let is_failed = mark.error.is_some() && mark.times.is_none();
        if is_failed || !self.events.lock().is_met(&mark.needs) {
            return Reply::status(cl::CL_PROFILING_INFO_NOT_AVAILABLE);
        }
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
