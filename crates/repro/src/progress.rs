//! Which commands are still in flight, as far as the calls so far have shown.

use std::collections::BTreeMap;

use cltape_api::{Args, Call, Class, Id, Ids, Reply, Returns, Role, cl};
use cltape_state::{Gates, Place, Schedule, queue_flags};
use rustc_hash::FxHashMap;

/// Commands are known by the numbers that the caller gives their calls, which must rise.
#[derive(Default)]
pub(crate) struct Progress {
    schedule: Schedule,
    queue_flags: FxHashMap<Id, u64>,
    command_buffers: FxHashMap<Id, Id>,
    queues: BTreeMap<Id, BTreeMap<usize, Flight>>,
    /// The queue of each command in flight.
    flying: BTreeMap<usize, Id>,
    events: FxHashMap<Id, usize>,
    /// The commands that wait for a user event.
    gated: BTreeMap<usize, Gates>,
}

struct Flight {
    follows_all: bool,
    waits: Ids,
}

impl Progress {
    /// Where a command stands in its queue. `None` for any other call.
    pub(crate) fn place(&self, call: &Call) -> Option<Place> {
        call.row().role.command()?;
        let queue = match call.args() {
            Args::clEnqueueCommandBufferKHR { queues: [], command_buffer, .. } => {
                *self.command_buffers.get(&command_buffer)?
            }
            _ => call.subject(),
        };
        Some(Place::of(call, queue, *self.queue_flags.get(&queue)?))
    }

    /// Whether a wait, or a command, could not end before some user event has its status.
    pub(crate) fn is_held(&self, call: &Call) -> bool {
        match (call.args(), self.place(call)) {
            (Args::clFinish { command_queue }, _) => self.schedule.holds_queue(command_queue),
            (Args::clWaitForEvents { event_list, .. }, _) => {
                event_list.iter().any(|&event| self.schedule.holds_event(event))
            }
            (_, Some(place)) => !self.schedule.gates(place, call.wait_list()).is_open(),
            _ => false,
        }
    }

    pub(crate) fn flying(&self) -> impl DoubleEndedIterator<Item = usize> {
        self.flying.keys().copied()
    }

    pub(crate) fn queue_of(&self, command: usize) -> Option<Id> {
        self.flying.get(&command).copied()
    }

    pub(crate) fn is_busy(&self, queue: Id) -> bool {
        self.queues.get(&queue).is_some_and(|flights| !flights.is_empty())
    }

    pub(crate) fn is_pending(&self, event: Id) -> bool {
        self.events.get(&event).is_some_and(|command| self.flying.contains_key(command))
    }

    /// Whether this user event is the last that a command waits for.
    pub(crate) fn frees(&self, event: Id, command: usize) -> bool {
        self.gated.get(&command).cloned().is_none_or(|mut gates| {
            gates.remove(event);
            gates.is_open()
        })
    }

    /// Takes in a call, and gives the commands that its return shows to be complete.
    pub(crate) fn take(&mut self, number: usize, call: &Call, reply: Option<&Reply>) -> Vec<usize> {
        let succeeded = reply.is_none_or(|reply| reply.succeeded(call));
        if let Some(place) = self.place(call).filter(|_| succeeded) {
            self.enqueue(number, place, call, reply.map_or(Id::NULL, |reply| reply.event(call)));
            let has_ended = call.is_blocking() && reply.is_some();
            return self.land(has_ended.then_some(number).into_iter().collect());
        }
        // A wait that fails for a command's sake has waited all the same.
        let Some(reply) = reply.filter(|reply| reply.status > cl::CL_INVALID_VALUE) else {
            return Vec::new();
        };
        match call.args() {
            Args::clFinish { command_queue } => {
                let flights = self.queues.get(&command_queue).into_iter().flatten();
                return self.land(flights.map(|(&command, _)| command).collect());
            }
            Args::clWaitForEvents { event_list, .. } => return self.shown(event_list),
            _ if succeeded => self.note(call, reply.result.id()),
            _ => {}
        }
        Vec::new()
    }

    /// Takes in that these events are complete, and gives the commands that are.
    pub(crate) fn shown(&mut self, events: &[Id]) -> Vec<usize> {
        self.land(events.iter().filter_map(|event| self.events.get(event).copied()).collect())
    }

    fn note(&mut self, call: &Call, made: Id) {
        match (call.args(), call.row().role, call.row().returns) {
            (Args::clCreateUserEvent { .. }, ..) => self.schedule.add_user_event(made),
            (Args::clSetUserEventStatus { event, .. }, ..) => {
                self.schedule.resolve(event);
                self.gated.retain(|_, gates| !(gates.remove(event) && gates.is_open()));
            }
            (_, Role::Create, Returns::Object(Class::Queue)) => {
                self.queue_flags.insert(made, queue_flags(call).unwrap_or(0));
            }
            (_, Role::Create, Returns::Object(Class::CommandBuffer)) => {
                self.command_buffers.insert(made, call.subject());
            }
            _ => {}
        }
    }

    fn enqueue(&mut self, number: usize, place: Place, call: &Call, event: Id) {
        let gates = self.schedule.gates(place, call.wait_list());
        self.schedule.enqueue(place, &gates, event);
        if !gates.is_open() {
            self.gated.insert(number, gates);
        }
        let flight = Flight { follows_all: place.follows_all, waits: call.wait_list().into() };
        self.queues.entry(place.queue).or_default().insert(number, flight);
        self.flying.insert(number, place.queue);
        if !event.is_null() {
            self.events.insert(event, number);
        }
    }

    /// Ends these commands and all that they waited for.
    fn land(&mut self, mut due: Vec<usize>) -> Vec<usize> {
        let mut landed = Vec::new();
        while let Some(command) = due.pop() {
            let Some(queue) = self.flying.remove(&command) else { continue };
            let flights = self.queues.entry(queue).or_default();
            let Some(Flight { follows_all, waits }) = flights.remove(&command) else { continue };
            if follows_all {
                for (&earlier, flight) in flights.range(..command).rev() {
                    due.push(earlier);
                    if flight.follows_all {
                        break;
                    }
                }
            }
            due.extend(waits.iter().filter_map(|event| self.events.get(event)));
            landed.push(command);
        }
        landed.sort_unstable();
        landed
    }
}
