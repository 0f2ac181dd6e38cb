//! Commands. Each runs as soon as no user event holds it back.

use std::sync::{Arc, OnceLock};

use cltape_api::{Args, Call, Callback, Class, Notice, Printed, Reply, Returns, Value, cl};
use cltape_format::session::Report;
use cltape_state::Facts;

use super::{Served, Serving, State, Stop};
use crate::Match;
use crate::fallback::Plan;
use crate::index::{Outcome, Pick, Slot, Termination};
use crate::key::Keyer;
use crate::model::{Enqueued, Execution, Inputs};

/// What a command needs when it runs, beyond what the model keeps.
#[derive(Default)]
pub(super) struct Pending {
    /// Where a thread that blocks on the command finds its status.
    status: Option<Arc<OnceLock<i32>>>,
    frees: Option<(Vec<u64>, Option<Callback>)>,
    /// The application may have freed its memory meanwhile.
    pub(super) was_held: bool,
    /// Only under `--fallback`.
    pub(super) plan: Option<Box<Plan>>,
}

impl Serving<'_> {
    pub(super) fn enqueue(&mut self, call: &Call) -> Served {
        let (key, answer) = self.look_up(call, &Facts::default())?;
        let mut reply = answer.replied().reply.clone();
        self.pass_on_messages(call, answer.replied());
        if !reply.succeeded(call) {
            return Ok(reply);
        }
        if call.row().returns == Returns::Pointer {
            reply.result = self.place_mapping(call, &reply)?;
        }
        if let Some(at) = call.wanted_event() {
            reply.set(at, Value::Id(self.fresh(Class::Event)));
        }
        let mut pending = Pending::default();
        if call.row().has_host_memory()
            && let Args::clEnqueueSVMFree { svm_pointers, pfn_free_func, .. } = call.args()
        {
            pending.frees = Some((svm_pointers.to_vec(), pfn_free_func.callback().cloned()));
        }
        let mut command = Enqueued::new(call, key);
        self.state.model.enqueue(call, &reply, &mut command);
        if let State { model, fallback: Some(fallback), .. } = &mut *self.state {
            pending.plan = Some(Box::new(fallback.plan(call, &command, &model.tracker)));
        }
        let awaited = call.is_blocking().then(|| command.clock.clone());
        let status = if !command.is_held {
            self.run(&command, pending)?
        } else {
            let status = awaited.as_ref().map(|_| Arc::new(OnceLock::new()));
            self.state
                .held
                .push(command, Pending { status: status.clone(), was_held: true, ..pending });
            awaited.iter().for_each(|awaited| self.block(call, awaited));
            status.and_then(|status| status.get().copied()).unwrap_or(cl::CL_COMPLETE)
        };
        if let Some(awaited) = awaited {
            let complete = self.state.model.tracker.order.complete(&awaited);
            self.after_completion(&complete, Some(call))?;
            if status != cl::CL_COMPLETE {
                return Ok(Reply::status(cl::CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST));
            }
        }
        Ok(reply)
    }

    /// Gives the status that the command ends with.
    pub(super) fn run(&mut self, command: &Enqueued, mut pending: Pending) -> Served<i32> {
        let (inputs, looked) = match self.inputs(command, &pending) {
            Ok(inputs) => (inputs, Ok(())),
            Err(stop) => (Inputs::default(), Err(stop)),
        };
        self.state.model.absorb(&inputs);
        let execution = self.state.model.command_key(command, &inputs, &mut Keyer::default());
        self.widen_unless(|index| {
            index.outcomes.first(execution.key).is_some_and(|it| !it.is_unfilled)
        });
        let slot = self.state.index.outcomes.find(execution.key);
        let counted = slot.filter(|_| command.is_counted());
        let occurrence = counted.map_or(0, |slot| self.state.index.commands.occur(slot));
        let outcome = self.outcome(command, &inputs, &execution, slot).and_then(|outcome| {
            self.give_output(command, &outcome, &pending)?;
            self.print(command, &outcome);
            Ok(outcome)
        });
        let outcome = match pending.plan.take() {
            Some(plan) => self.follow(command, (&inputs, &execution), (*plan, &pending), outcome),
            None => outcome,
        };
        // After a divergence the histories move on too, so that nothing stale is ever read.
        let (status, received) = outcome
            .as_ref()
            .map_or((cl::CL_INVALID_OPERATION, None), |outcome| (outcome.status, outcome.received));
        self.state.model.apply(command, &execution, occurrence, status, received);
        let shared = if outcome.is_ok() { self.update_shared(command) } else { Ok(()) };
        self.end_mapping(command);

        match pending.frees {
            Some((pointers, Some(callback))) => {
                let queue = command.stamp.queue;
                self.deferred.push(Box::new(move || {
                    callback.notify(Notice::SvmFree { queue, pointers: &pointers })
                }));
            }
            Some((pointers, None)) => self.free_svm(&pointers),
            None => {}
        }
        pending.status.inspect(|slot| _ = slot.set(status));
        self.fire(command.event);
        looked.and(outcome).and(shared).map(|()| status)
    }

    /// Writes what a command's kernels printed to the standard output.
    fn print(&mut self, command: &Enqueued, outcome: &Outcome) {
        let printed = outcome.printed.and_then(|(text, is_buffered)| {
            Some(Printed { text: self.inner.recording.capture.read(text).ok()?, is_buffered })
        });
        let may_print =
            outcome.printed.is_some() || command.kernel.is_some_and(|it| it.uses_printf);
        match printed {
            Some(printed) => self.inner.host.print(&printed),
            None if may_print => {
                self.warn(format!("the capture does not hold what {} printed", command.title()));
            }
            None => {}
        }
    }

    fn outcome(
        &mut self,
        command: &Enqueued,
        inputs: &Inputs,
        execution: &Execution,
        slot: Option<Slot>,
    ) -> Served<Arc<Outcome>> {
        let state = &mut *self.state;
        let position = state.commands_run;
        state.commands_run += 1;
        let outcome =
            match state.index.outcomes.pick(execution.key, state.own, execution.history.lineage) {
                Pick::Found(outcome) => outcome,
                _ if state.fallback.is_some() => return Err(Stop::Missing),
                Pick::Doubt => {
                    return Err(self.diverge(&command.title(), |explainer| explainer.doubt()));
                }
                Pick::Missing => {
                    return Err(self.diverge(&command.title(), |explainer| {
                        explainer.command(command, inputs)
                    }));
                }
            };
        if state.model.rules.mode == Match::Strict {
            let expected = state.own.and_then(|own| state.index.commands.nth(own, position));
            if expected.is_none_or(|(_, expected)| Some(expected) != slot) {
                let number = expected.map(|(number, _)| number);
                return Err(self.diverge(&command.title(), |explainer| {
                    explainer.out_of_order(position, number)
                }));
            }
        }
        if let Some((used, slot)) = self.inner.used.as_ref().zip(slot) {
            state.index.commands.mark(slot, command.is_launch, used.flags());
        }
        if let Some(signal) = outcome.crash {
            return Err(Stop::Termination(Termination::Crash(signal), command.title()));
        }
        let report = self.inner.settings.report;
        if let Some(race) =
            outcome.race.filter(|&race| state.warned.insert(format!("needs {race}")))
        {
            let message = crate::explain::lost_race(&command.title());
            report(Report::NeedsRace { race, message });
        }
        if execution.is_racing && state.warned.insert(format!("raced {}", execution.key.short())) {
            report(Report::Raced { race: execution.key.short() });
        }
        if let Some(kernel) = command.kernel.filter(|_| self.uses_mapped_memory(command)) {
            self.warn(format!("kernel {:?} ran on memory that was mapped; what passes through the mapping meanwhile is not replayed", kernel.name));
        }
        Ok(outcome)
    }
}
