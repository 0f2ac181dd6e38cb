//! Running what is due, with the lock released: commands, callbacks and destructors.

use std::sync::Arc;

use cltape_api::{Notice, cl};
use cltape_engine::Outcome;
use cltape_format::session::Report;
use cltape_state::Rows;
use parking_lot::MutexGuard;

use super::{Launch, PendingCommand, Plan, Step, Ticket};
use crate::Shared;
use crate::checks::{Caller, Checker, Conditions};
use crate::state::{DueCallback, Object, State};

/// A fill writes this many bytes at a time, or one pattern more.
const FILL_CHUNK: usize = 64 << 10;

impl Shared {
    pub(crate) fn run_due(self: &Arc<Shared>, state: &mut MutexGuard<State>) {
        loop {
            if !state.destroyed.is_empty() {
                run_destructors(self, state);
            } else if !state.due_callbacks.is_empty() {
                let jobs = state.due_callbacks.drain(..).map(|due| self.job(due)).collect();
                MutexGuard::unlocked(state, || self.notifier.run(jobs));
            } else if let Some((ticket, command, dependency_failed)) =
                state.timeline.take_due(self.schedule)
            {
                self.run(state, ticket, command, dependency_failed);
            } else {
                return;
            }
        }
    }

    fn job(self: &Arc<Shared>, due: DueCallback) -> Box<dyn FnOnce() + Send> {
        let (mock, DueCallback { callback, event, status }) = (self.clone(), due);
        Box::new(move || {
            if let Some(checker) = mock.checker.as_ref().filter(|_| status <= cl::CL_COMPLETE) {
                checker.called_back(event);
            }
            callback.notify(Notice::Event { event, status });
            let mut state = mock.state.lock();
            state.let_go(event);
            run_destructors(&mock, &mut state);
        })
    }

    fn run(
        &self,
        state: &mut MutexGuard<State>,
        ticket: Ticket,
        command: PendingCommand,
        dependency_failed: bool,
    ) {
        let PendingCommand { plan, event, device, queued, is_blocking, mut caller } = command;
        let Plan { steps, objects, stores } = plan;
        if let Some((checker, caller)) = self.checker.as_ref().zip(caller.as_mut()) {
            checker.about_to_run(caller);
        }
        let total =
            |amount: fn(&Step) -> u64| steps.iter().map(amount).fold(0, u64::saturating_add);
        let (items, bytes) = (total(Step::items), total(Step::bytes));
        let status = MutexGuard::unlocked(state, move || {
            let _alive_until_done = stores;
            let checked = self.checker.as_deref().zip(caller.as_deref());
            if let ([Step::Launch(launch)], true) =
                (&steps[..], event.is_null() && !dependency_failed && checked.is_none())
                && launch.code.built.as_ref().is_some_and(|built| built.defer(launch, self.host))
            {
                return cl::CL_COMPLETE;
            }
            self.backing.wait_for_deferred();
            if dependency_failed {
                checked.inspect(|(checker, caller)| checker.cancelled(caller));
                cl::CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST
            } else if steps.iter().all(|step| self.run_step(step, checked)) {
                cl::CL_COMPLETE
            } else {
                cl::CL_OUT_OF_RESOURCES
            }
        });
        let times =
            self.machine.root(device).map(|device| state.clock.run(device, queued, items, bytes));
        if is_blocking && status < 0 {
            state.timeline.note_failure(ticket);
        }
        state.timeline.end(ticket, status);
        state.end_event(event, status, times);
        objects.into_iter().for_each(|id| state.let_go(id));
        self.changed.notify_all();
    }

    /// False if the step failed.
    fn run_step(&self, step: &Step, checked: Option<(&Checker, &Caller)>) -> bool {
        match step {
            Step::Copy { .. } | Step::Fill { .. } | Step::Map | Step::Unmap(_)
                if let Some((checker, caller)) = checked =>
            {
                return checker.run(step, caller, || self.run_step(step, None));
            }
            Step::Copy { from, to } if self.is_there(from) && self.is_there(to) => {
                from.copy_to(to, self.host)
            }
            Step::Fill { to, pattern } if self.is_there(to) => {
                let patterns = (to.length() as usize).min(FILL_CHUNK).div_ceil(pattern.len());
                let chunk = pattern.repeat(patterns.max(1));
                for position in (0..to.length()).step_by(chunk.len()) {
                    to.write(self.host, position, &chunk);
                }
            }
            Step::Launch(launch) if launch.lent().all(|rows| self.is_there(&rows)) => {
                return self.launch(launch, checked);
            }
            Step::Dry(_) => self.say_dry(),
            Step::Free { callback, queue, pointers } => {
                callback.notify(Notice::SvmFree { queue: *queue, pointers });
            }
            _ => return false,
        }
        true
    }

    fn is_there(&self, rows: &Rows) -> bool {
        let is_there = rows.is_mapped(self.host);
        if !is_there {
            self.warn(
                "a command failed because its host memory is not there; was it freed before the \
                 command was waited for?"
                    .into(),
            );
        }
        is_there
    }

    pub(super) fn say_dry(&self) {
        let dry = "this run is dry: kernels are checked and not run, so they write nothing";
        self.said_dry.call_once(|| self.messages.send_once(Report::Dry, dry.into()));
    }

    /// The engine cannot let a kernel of a 32-bit device out of its memory, even with no checks.
    fn warn_of_skipped(&self, outcome: Outcome) {
        for finding in outcome.findings {
            let (kernel, message) = (finding.kernel.unwrap_or_default(), finding.message);
            self.warn(format!("kernel \"{kernel}\" was kept from {message}; --check shows where"));
        }
    }

    fn launch(&self, launch: &Launch, checked: Option<(&Checker, &Caller)>) -> bool {
        let Some(built) = &launch.code.built else {
            self.say_dry();
            return true;
        };
        let run = |conditions: Option<&Conditions>| built.launch(launch, self.host, conditions);
        let ran = match checked {
            Some((checker, caller)) => checker.launch(launch, caller, &|it| run(Some(it))),
            None => run(None).map(|outcome| self.warn_of_skipped(outcome)),
        };
        let Err(cause) = ran else { return true };
        let text = format!("kernel \"{}\" was not run: {cause}", launch.code.name);
        if launch.is_valid {
            self.messages.send_once(
                Report::Failed,
                format!("{text}; try another --engine or --driver, or --dry"),
            );
        } else {
            self.warn(format!("{text}; the launch is not valid, though the device accepts it"));
        }
        !launch.is_valid
    }
}

/// Calls the destructors of destroyed objects, and then frees what they own.
fn run_destructors(mock: &Shared, state: &mut MutexGuard<State>) {
    while !state.destroyed.is_empty() {
        let destroyed = std::mem::take(&mut state.destroyed);
        for gone in &destroyed {
            if let Object::CommandBuffer(commands) = &gone.state.object {
                commands.plan.objects.iter().for_each(|&id| state.let_go(id));
            }
        }
        MutexGuard::unlocked(state, || {
            mock.backing.wait_for_deferred();
            for gone in destroyed {
                gone.destructors
                    .iter()
                    .for_each(|destructor| destructor.notify(Notice::Object(gone.id)));
            }
        });
    }
}

impl Step {
    fn items(&self) -> u64 {
        match self {
            Step::Launch(launch) => launch.range.items(),
            Step::Dry(items) => *items,
            _ => 0,
        }
    }

    fn bytes(&self) -> u64 {
        match self {
            Step::Copy { to, .. } | Step::Fill { to, .. } => to.length(),
            _ => 0,
        }
    }
}
