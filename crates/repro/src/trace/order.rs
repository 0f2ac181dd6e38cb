//! Putting the calls of all threads into one order that keeps what each thread waited for.
//!
//! Calls stay in the order in which they began. Whatever told the application that a command was
//! complete, a callback or a poll, becomes a wait. A wait that only another thread could end moves
//! behind the call that ends it.

use std::collections::VecDeque;

use cltape_api::{Args, Entry, Id, Kind, Role, Value, cl};
use cltape_format::{Exit, Notified, Record};
use rustc_hash::{FxHashMap, FxHashSet};
use rustix::process::Signal;

use super::{Death, Item};
use crate::progress::Progress;

/// The signals by which a user or a time limit ends a process that hangs.
const IMPATIENT: [Signal; 5] = [Signal::KILL, Signal::TERM, Signal::INT, Signal::HUP, Signal::QUIT];

#[derive(Default)]
pub(super) struct Order {
    /// The calls whose turn has come, for the user to take.
    pub(super) items: VecDeque<Item>,
    pub(super) death: Option<Death>,
    /// Whether the driver died on a thread of its own, and not in the last call.
    pub(super) died_elsewhere: bool,
    records: usize,
    placed: usize,
    progress: Progress,
    postponed: Vec<Item>,
    /// The callbacks that are due for each event. Each holds a reference to it.
    callbacks: FxHashMap<Id, u32>,
    polled: FxHashSet<Id>,
    unfinished: Vec<Item>,
    guilty_thread: Option<u32>,
    has_exited: bool,
    ends_in_gap: bool,
}

fn blocks(item: &Item) -> bool {
    item.role() == Role::Wait || item.call.is_blocking()
}

impl Order {
    pub(super) fn take(&mut self, record: Record) {
        self.records += 1;
        self.ends_in_gap = matches!(record, Record::Gap { .. });
        let number = self.records;
        match record {
            Record::Call(recorded) if recorded.reply.is_none() => {
                self.unfinished.push(Item::new(number, recorded));
            }
            Record::Call(recorded) => self.call(Item::new(number, recorded)),
            Record::Callback {
                notified: Notified::Event { event, status: status @ ..=0 }, ..
            } => {
                self.called_back(number, event, status);
            }
            Record::Crash { signal, thread } if self.death.is_none() => {
                (self.death, self.guilty_thread) = (Some(Death::Signal(signal)), thread);
            }
            Record::Exit { status, thread: thread @ Some(_) } => {
                (self.death, self.guilty_thread) = (Some(Death::Exit(status)), thread);
            }
            // The application ended itself, whatever its other threads were in.
            Record::Exit { .. } | Record::OwnCrash { .. } => {
                (self.death, self.has_exited) = (None, true);
            }
            Record::Fork => self.unfinished.clear(),
            _ => {}
        }
    }

    /// There are no more records. `exit` is that of the run.
    pub(super) fn finish(&mut self, exit: Option<Exit>) {
        let (mut unfinished, guilty) = (std::mem::take(&mut self.unfinished), self.guilty_thread);
        self.died_elsewhere = self.death.is_some() && guilty.is_none();
        // A recording that was stopped ends inside a call which may well have returned.
        if self.death.is_none() && !self.has_exited && !self.ends_in_gap && !unfinished.is_empty() {
            self.death = Some(match exit {
                Some(Exit::Signal(signal)) if !IMPATIENT.map(Signal::as_raw).contains(&signal) => {
                    Death::Signal(signal)
                }
                _ => Death::Hang,
            });
        }
        if self.death.is_some() {
            // The call that was at fault comes last, and no other may block before it.
            unfinished.sort_by_key(|item| (Some(item.thread) == guilty, blocks(item)));
            let last = unfinished.pop();
            unfinished.retain(|item| !blocks(item));
            self.items.extend(unfinished.into_iter().chain(last));
        }
    }

    fn call(&mut self, item: Item) {
        let (number, subject) = (item.number, item.call.subject());
        let answer = item.answer();
        match (item.call.args(), item.call.query(), answer.map(|answer| answer.int() as i32)) {
            (_, Some(cl::CL_EVENT_COMMAND_EXECUTION_STATUS), Some(status @ ..=0)) => {
                self.wait(number, subject, status);
            }
            (_, Some(cl::CL_EVENT_COMMAND_EXECUTION_STATUS), Some(_))
                if !self.polled.insert(subject) =>
            {
                return;
            }
            (Args::clGetEventProfilingInfo { .. }, _, Some(_)) => self.wait(number, subject, 0),
            (Args::clSetEventCallback { command_exec_callback_type: 0, .. }, ..)
                if item.succeeded() =>
            {
                *self.callbacks.entry(subject).or_default() += 1;
                self.push(Item::added(number, Entry::clRetainEvent, [Value::Id(subject)]));
            }
            _ => {}
        }
        self.push(item);
    }

    fn called_back(&mut self, number: usize, event: Id, status: i32) {
        if let Some(due @ 1..) = self.callbacks.get_mut(&event) {
            *due -= 1;
            self.wait(number, event, status);
            self.push(Item::added(number, Entry::clReleaseEvent, [Value::Id(event)]));
        }
    }

    /// The application has learnt that an event ended with this status.
    fn wait(&mut self, number: usize, event: Id, status: i32) {
        if self.progress.is_pending(event) || status < 0 {
            let list = [Value::Int(1), Value::Ids([event].into_iter().collect())];
            let mut wait = Item::added(number, Entry::clWaitForEvents, list);
            if let Some(reply) = wait.reply.as_mut().filter(|_| status < 0) {
                reply.status = cl::CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST;
            }
            self.push(wait);
        }
    }

    fn push(&mut self, mut item: Item) {
        if blocks(&item) && self.progress.is_held(&item.call) {
            let Some(place) = self.progress.place(&item.call) else {
                return self.postponed.push(item);
            };
            item.set(|kind| kind == Kind::Blocking, Value::Int(0));
            self.postponed.push(Item::finish(item.number, place.queue));
        }
        self.progress.take(self.placed, &item.call, item.reply.as_ref());
        self.placed += 1;
        let opens = item.call.entry == Entry::clSetUserEventStatus;
        self.items.push_back(item);
        if opens {
            std::mem::take(&mut self.postponed).into_iter().for_each(|wait| self.push(wait));
        }
    }
}
