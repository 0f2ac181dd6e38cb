//! Taking a command's bytes at the right moment: its input as it becomes runnable, and its output
//! before the application can learn that it has completed.

use std::sync::Arc;
use std::sync::atomic::Ordering::{Acquire, Release};

use cltape_api::{Args, Call, Callback, Entry, Id, Ids, Kind, Reply, Returns, Value, cl};
use cltape_format::raw::Mark;
use cltape_state::{Gates, Place, Rows};

use crate::Inner;
use crate::settle::{Held, Sign};
use crate::shared::Uses;
use crate::transfers::{Known, State};

/// A command whose bytes have yet to be saved.
pub(crate) struct Tracked {
    pub(crate) place: Place,
    pub(crate) gates: Gates,
    pub(crate) input: Option<Rows>,
    pub(crate) output: Option<Rows>,
    pub(crate) uses: Uses,
    pub(crate) begun: bool,
    /// Earlier commands that are still to fill the host memory that this one uses.
    pub(crate) behind: Vec<Mark>,
    /// The recorder's own user event, which holds this command until those have been saved.
    pub(crate) latch: Option<Id>,
    /// Set once the driver has accepted the command.
    pub(crate) event: Option<Arc<Held>>,
}

pub(crate) struct Plan {
    place: Place,
    gates: Gates,
    /// The input of a command that can run at once. It is read when the driver has accepted the
    /// sizes: an application that tests error paths names more memory than it has.
    input: Option<Rows>,
    is_unknowable: bool,
    /// A second reference to the latch, which may be opened before the driver has seen the call.
    latch: Option<Id>,
}

impl Tracked {
    fn host_ranges(&self) -> impl Iterator<Item = Rows> {
        let shared = self.uses.iter().filter_map(|used| Some(used.store.shared?.0));
        self.input.into_iter().chain(self.output).chain(shared)
    }

    /// Whether `earlier` may still be filling host memory that this command uses.
    fn is_behind(&self, earlier: &Tracked) -> bool {
        let Some(filling) = earlier.output.filter(|_| earlier.gates.is_within(&self.gates)) else {
            return false;
        };
        self.host_ranges().any(|rows| rows.overlaps(&filling))
    }
}

fn queue_of(call: &Call, state: &State) -> Id {
    match (call.subject(), call.args()) {
        (_, Args::clEnqueueCommandBufferKHR { queues: [], command_buffer, .. }) => {
            match state.objects.get(command_buffer) {
                Some(&Known::CommandBuffer { queue }) => queue,
                _ => Id::NULL,
            }
        }
        (queue, _) => queue,
    }
}

impl Inner {
    /// Whether a command may take or give bytes, or be held back.
    fn needs_plan(&self, call: &Call) -> bool {
        call.row().has_host_memory()
            || self.transfers.has_shared_memory()
            || self.transfers.has_user_events.load(Acquire)
    }

    /// Whether the call is a launch with nothing to record beyond its arguments and its reply.
    pub(crate) fn is_plain_launch(&self, call: &Call) -> bool {
        call.launched().is_some() && !self.needs_plan(call)
    }

    pub(crate) fn plan(
        self: &Arc<Self>,
        call: &Call,
        mark: Mark,
        changed: &mut Option<Call>,
    ) -> Option<Plan> {
        let transfers = &self.transfers;
        if !self.needs_plan(call) {
            return None;
        }
        let mut state = transfers.state.lock();
        let queue = queue_of(call, &state);
        let &Known::Queue { context, flags } = state.objects.get(queue)? else { return None };
        let place = Place::of(call, queue, flags);
        let gates = state.schedule.gates(place, call.wait_list());
        let effects = state.memories.effects(call, None);
        let is_unknowable = effects.is_err();
        let effects = effects.unwrap_or_default();
        let mut command = Tracked {
            place,
            gates: gates.clone(),
            input: effects.input,
            output: effects.output,
            uses: state.shared.uses(call, &effects.accesses, &state.memories),
            begun: false,
            behind: Vec::new(),
            latch: None,
            event: None,
        };

        if state.tracked.values().any(|earlier| command.is_behind(earlier)) {
            drop(state);
            self.settle(Sign::Unknown);
            state = transfers.state.lock();
        }
        let behind = state.tracked.iter().filter(|(_, earlier)| command.is_behind(earlier));
        let (behind, events): (Vec<_>, Vec<_>) =
            behind.filter_map(|(&mark, earlier)| Some((mark, earlier.event.clone()?))).unzip();
        command.behind = behind;
        let has_list =
            call.find(|kind| kind == Kind::Count).int() as usize == call.wait_list().len();
        if !command.behind.is_empty() && has_list {
            drop(state);
            command.latch = self.latch(context, changed.get_or_insert_with(|| call.clone()));
            state = transfers.state.lock();
        }

        let mut plan = Plan { place, gates, input: None, is_unknowable, latch: command.latch };
        // A mapping is gone once the driver has seen the unmap, whenever that will run.
        let unmaps = state.memories.unmapped(call).is_some();
        if command.behind.is_empty() {
            if unmaps {
                self.save_input(mark, command.input.take());
            } else if command.gates.is_open() {
                plan.input = command.input.take();
            }
        }
        let maps = call.row().returns == Returns::Pointer || call.entry == Entry::clEnqueueSVMMap;
        if maps || command.host_ranges().next().is_some() {
            if let Some(event) =
                call.position(|kind| kind == Kind::OutEvent).filter(|_| !call.is_blocking())
            {
                changed.get_or_insert_with(|| call.clone()).values[event] = Value::Present;
            }
            state.tracked.insert(mark, command);
            transfers.tracked.store(state.tracked.len(), Release);
            self.advance(state);
        } else {
            drop(state);
        }
        events.into_iter().for_each(|earlier| self.settle_after(&earlier));
        Some(plan)
    }

    /// Makes a command wait for a new user event. The command is already behind those that it must
    /// not overtake, so the application sees no other order than it asked for.
    fn latch(&self, context: Id, call: &mut Call) -> Option<Id> {
        let list = call.position(|kind| matches!(kind, Kind::WaitList(_)))?;
        let Value::Id(latch) =
            self.aside(&Call::new(Entry::clCreateUserEvent, [Value::Id(context)])).result
        else {
            self.log.gap("a transfer whose host memory was reused before it had completed".into());
            return None;
        };
        self.aside(&Call::new(Entry::clRetainEvent, [Value::Id(latch)]));
        let events: Ids = call.wait_list().iter().copied().chain([latch]).collect();
        (call.values[list - 1], call.values[list]) =
            (Value::Int(events.len() as u64), Value::Ids(events));
        Some(latch)
    }

    /// Has the driver say when a command that others are latched behind completes.
    fn settle_after(self: &Arc<Self>, command: &Held) {
        let inner = self.clone();
        let callback = Callback::new(move |notice| inner.in_callback(notice, || {}));
        let complete = Value::Int(cl::CL_COMPLETE as u64);
        let register = Call::new(
            Entry::clSetEventCallback,
            [Value::Id(command.event), complete, Value::Callback(callback)],
        );
        if self.aside(&register).status != cl::CL_SUCCESS {
            self.log.gap("a transfer whose host memory was reused before it had completed".into());
            self.open_all_latches();
        }
        self.aside(&Call::new(Entry::clFlush, [Value::Id(command.queue)]));
    }

    pub(crate) fn after_command(
        self: &Arc<Self>,
        call: &Call,
        mark: Mark,
        plan: Option<Plan>,
        reply: &mut Reply,
    ) {
        let Some(plan) = plan else { return };
        if let Some(latch) = plan.latch {
            self.aside(&Call::new(Entry::clReleaseEvent, [Value::Id(latch)]));
        }
        let (accepted, event) = (reply.succeeded(call), reply.event(call));
        let is_ours = call.wanted_event().is_none();
        if is_ours {
            reply
                .outputs
                .retain(|(at, _)| call.row().params[usize::from(*at)].kind != Kind::OutEvent);
        }
        if accepted && plan.is_unknowable {
            self.log.gap(format!(
                "the data of a {} on memory that cltape cannot see",
                call.entry.name()
            ));
        }
        let needs_event = !event.is_null()
            && !call.is_blocking()
            && self.transfers.state.lock().tracked.contains_key(&mark);
        let held = (needs_event || (is_ours && !event.is_null()))
            .then(|| Held::new(self, event, plan.place.queue, is_ours));

        let mut state = self.transfers.state.lock();
        if accepted {
            self.save_input(mark, plan.input);
            let mapped = state.memories.mapping(call, reply).map(|mapping| mapping.rows);
            state.memories.track_mappings(call, reply);
            // Another thread may have opened some of the gates meanwhile.
            let gates = if plan.gates.is_open() {
                plan.gates
            } else {
                state.schedule.gates(plan.place, call.wait_list())
            };
            state.schedule.enqueue(plan.place, &gates, event);
            if let Some(command) = state.tracked.get_mut(&mark) {
                command.output = command.output.or(mapped);
                command.event.clone_from(&held);
            }
        }
        let will_complete = accepted && (call.is_blocking() || held.is_some());
        let refused = if will_complete { None } else { state.tracked.remove(&mark) };
        if let Some(command) = refused.as_ref().filter(|command| command.begun) {
            command.uses.iter().for_each(|used| state.shared.end(used, &self.log, self.host));
        }
        self.advance(state);
        refused.and_then(|command| command.latch).into_iter().for_each(|latch| self.open(latch));

        if let (true, Args::clEnqueueSVMFree { svm_pointers, pfn_free_func: Value::Null, .. }) =
            (accepted, call.args())
        {
            self.free(svm_pointers);
        }
        if call.is_blocking() {
            self.settle(if accepted { Sign::Returned(mark, plan.place) } else { Sign::Unknown });
        }
    }

    /// A user event is about to be given its status.
    pub(crate) fn resolve(&self, event: Id) {
        let mut state = self.transfers.state.lock();
        state.schedule.resolve(event);
        self.transfers.has_user_events.store(!state.schedule.is_empty(), Release);
        for command in state.tracked.values_mut() {
            command.gates.remove(event);
        }
        self.advance(state);
    }
}
