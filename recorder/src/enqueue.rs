//! A command on its way to the driver and back.

use std::sync::Arc;
use std::sync::atomic::Ordering::Release;

use cltape_api::{Args, Call, Callback, Entry, Id, Ids, Kind, Reply, Value, cl};
use cltape_format::raw::Mark;
use cltape_state::{MapAction, Rows, Stamp};

use crate::completion::{OwnEvent, Shown};
use crate::transfers::{Transfer, save_input};
use crate::{Inner, thread};

const REUSED_TOO_SOON: &str = "a transfer whose host memory was reused before it had completed";

/// What the recorder has decided for a command before the driver sees it.
pub(crate) struct Plan {
    /// The last command of its queue so far, if it waits for all of them.
    follows: Option<Stamp>,
    /// The input of a command that can run at once. It is read when the driver has accepted the
    /// sizes: an application that tests error paths names more memory than it has.
    input: Option<Rows>,
    /// A second reference to its gate, which may be opened before the driver has seen the call.
    gate: Option<Id>,
}

impl Inner {
    /// Whether a command may take or give bytes, or be held back.
    pub(crate) fn needs_plan(&self, call: &Call) -> bool {
        call.row().has_host_memory() || self.has.shared_memory() || self.has.user_events()
    }

    pub(crate) fn plan(
        self: &Arc<Self>,
        call: &Call,
        mark: Mark,
        changed: &mut Option<Call>,
    ) -> Option<Plan> {
        if !self.needs_plan(call) {
            return None;
        }
        let tracker = self.tracker.lock();
        let (place, command) = (tracker.place(call)?, tracker.describe(call, None));
        let (context, mapping) = (tracker.context_of(place.queue), command.mapping);
        let follows = place.follows_all.then(|| tracker.order.last(place.queue));
        drop(tracker);
        let (mut transfer, mut plan) =
            (Transfer::new(command), Plan { follows, input: None, gate: None });
        if mapping == MapAction::None && transfer.spans().next().is_none() {
            return Some(plan);
        }

        let (fillers, events): (Vec<_>, Vec<_>) = self.fillers(call, &transfer).into_iter().unzip();
        let has_list = call.find(|kind| kind == Kind::Count).int() == call.wait_list().len() as u64;
        if !fillers.is_empty() && has_list {
            transfer.gate = self.add_gate(context, changed.get_or_insert_with(|| call.clone()));
            plan.gate = transfer.gate;
        }

        let mut transfers = self.transfers.lock();
        transfer.held_as = self.tracker.lock().watch(call);
        if fillers.is_empty() && matches!(mapping, MapAction::Unmap { .. }) {
            // A mapping is gone once the driver has seen the unmap, whenever that will run.
            save_input(self.saver(), mark, transfer.input.take());
        } else if fillers.is_empty() && transfer.held_as.is_none() {
            plan.input = transfer.input.take();
        }
        let maps = matches!(mapping, MapAction::Map | MapAction::MapInvalidated);
        if maps || transfer.spans().next().is_some() {
            if let Some(at) =
                call.position(|kind| kind == Kind::OutEvent).filter(|_| !call.is_blocking())
            {
                changed.get_or_insert_with(|| call.clone()).values[at] = Value::Present;
            }
            self.has.transfers.store(true, Release);
            transfers.add(mark, transfer, &fillers, self.saver());
        }
        self.unlock(transfers);
        events.iter().for_each(|event| self.save_when_complete(event));
        Some(plan)
    }

    /// The earlier commands that are still filling host memory which this one uses.
    fn fillers(&self, call: &Call, transfer: &Transfer) -> Vec<(Mark, Arc<OwnEvent>)> {
        if !self.has.transfers() || self.transfers.lock().fillers_of(transfer).is_empty() {
            return Vec::new();
        }
        self.save_completed(Shown::Nothing);
        let dependencies = self.tracker.lock().dependencies(call);
        let transfers = self.transfers.lock();
        let fillers = transfers.fillers_of(transfer).into_iter().filter_map(|(mark, filler)| {
            let event = filler.event.clone()?;
            // To wait for a command that the application holds back could be to wait for ever.
            (filler.held_as.is_none() || dependencies.covers(event.position.1))
                .then_some((mark, event))
        });
        fillers.collect()
    }

    /// Makes a command wait for a new user event. The command is already behind those that it must
    /// not overtake, so the application sees no other order than it asked for.
    fn add_gate(&self, context: Id, call: &mut Call) -> Option<Id> {
        let list = call.position(|kind| matches!(kind, Kind::WaitList(_)))?;
        let Value::Id(gate) = self.aside_on(Entry::clCreateUserEvent, context).result else {
            self.log.gap(REUSED_TOO_SOON.into());
            return None;
        };
        self.aside_on(Entry::clRetainEvent, gate);
        let events: Ids = call.wait_list().iter().copied().chain([gate]).collect();
        (call.values[list - 1], call.values[list]) =
            (Value::Int(events.len() as u64), Value::Ids(events));
        Some(gate)
    }

    /// Has the driver call back when a command completes, since a gate depends on it.
    fn save_when_complete(self: &Arc<Self>, event: &OwnEvent) {
        let inner = self.clone();
        let callback = Callback::new(move |notice| inner.in_callback(notice, || {}));
        let complete = Value::Int(cl::CL_COMPLETE as u64);
        let arguments = [Value::Id(event.id), complete, Value::Callback(callback)];
        if self.aside(&Call::new(Entry::clSetEventCallback, arguments)).status != cl::CL_SUCCESS {
            self.log.gap(REUSED_TOO_SOON.into());
            self.open_all_gates();
        }
        self.aside_on(Entry::clFlush, event.position.1.queue);
    }

    pub(crate) fn enqueued(
        self: &Arc<Self>,
        call: &Call,
        mark: Mark,
        plan: Plan,
        reply: &mut Reply,
    ) {
        plan.gate.inspect(|&gate| _ = self.aside_on(Entry::clReleaseEvent, gate));
        let (event, is_own) = (reply.event(call), call.wanted_event().is_none());
        if is_own {
            reply
                .outputs
                .retain(|(at, _)| call.row().params[usize::from(*at)].kind != Kind::OutEvent);
        }
        let command = match call.args() {
            Args::clEnqueueSVMFree { .. } if reply.succeeded(call) => {
                return self.free(call, reply);
            }
            _ => self.observe_in(&mut self.tracker.lock(), call, reply),
        };
        let command = command.filter(|_| reply.succeeded(call));
        if command.as_ref().is_some_and(|command| command.is_unknowable) {
            let name = call.entry.name();
            self.log.gap(format!("the data of a {name} on memory that cltape cannot see"));
        }
        command.as_ref().inspect(|_| save_input(self.saver(), mark, plan.input));

        let is_listed = self.has.transfers() && self.transfers.lock().contains(mark);
        let is_needed = !event.is_null() && (is_own || (is_listed && !call.is_blocking()));
        let position = (thread::number(), command.as_ref().map(|it| it.stamp).unwrap_or_default());
        let event = is_needed.then(|| OwnEvent::new(self, event, position, is_own));
        if is_listed {
            let mut transfers = self.transfers.lock();
            let mut refused = None;
            match &command {
                Some(command) if call.is_blocking() || event.is_some() => {
                    transfers.accept(mark, command.output, event.clone());
                }
                _ => refused = transfers.end(mark, None, self.saver()),
            }
            self.unlock(transfers);
            drop(refused);
        }
        if call.is_blocking() {
            self.save_completed(
                command.map_or(Shown::Nothing, |_| Shown::Returned(mark, plan.follows)),
            );
        }
    }

    /// A user event is about to get its status. What that lets run must have its input saved first.
    pub(crate) fn let_run(&self, event: Id, status: i32) {
        let mut transfers = self.transfers.lock();
        let mut tracker = self.tracker.lock();
        tracker.set_user_event(event, status);
        let runnable = tracker.take_runnable();
        drop(tracker);
        runnable.iter().for_each(|command| transfers.let_run(command.number, self.saver()));
        self.unlock(transfers);
    }
}
