//! Commands: a call is checked and turned into a [`Plan`], which runs when the schedule says.

mod bounds;
mod clock;
mod launch;
mod map;
mod range;
mod run;
mod stage;
mod svm;
mod timeline;
mod transfer;

use std::sync::Arc;

use cltape_api::{Args, Bytes, Callback, Class, Id, Ids, Kind, MemoryType, Returns, Value, cl};
use cltape_profile::Quirk;
use cltape_state::{Place, Rows, Transfer};
use parking_lot::MutexGuard;

pub(crate) use self::clock::{Clock, Times};
pub(crate) use self::launch::{BoundArg, Launch};
pub(crate) use self::range::NdRange;
pub(crate) use self::stage::CommandBuffer;
pub(crate) use self::timeline::{Ticket, Timeline};
use crate::Schedule;
use crate::checks::Caller;
use crate::event::Event;
use crate::memory::{Mem, Store};
use crate::queue::Queue;
use crate::request::{Rejection, Request, Result, reject, require};

#[derive(Clone)]
pub(crate) enum Step {
    Copy {
        from: Rows,
        to: Rows,
    },
    Fill {
        to: Rows,
        pattern: Bytes,
    },
    Launch(Arc<Launch>),
    /// These two are only in a checked run, where a mapping is a copy. An unmap names its map.
    Map,
    Unmap(Ticket),
    /// A launch of this many work-items that is not run, and that needs none of the host's memory.
    Dry(u64),
    /// The application frees SVM itself, when it is told to.
    Free {
        callback: Callback,
        queue: Id,
        pointers: Vec<u64>,
    },
}

/// What a command does, and what must live until it has.
#[derive(Clone, Default)]
pub(crate) struct Plan {
    steps: Vec<Step>,
    objects: Ids,
    stores: Vec<Arc<Store>>,
}

/// A command that has been enqueued and has not run.
pub(crate) struct PendingCommand {
    plan: Plan,
    /// Null if the application did not ask for it.
    event: Id,
    device: Id,
    queued: u64,
    is_blocking: bool,
    /// Only in a checked run.
    caller: Option<Box<Caller>>,
}

impl Plan {
    fn new(step: Option<Step>, objects: &[Id]) -> Plan {
        Plan { steps: step.into_iter().collect(), objects: objects.into(), stores: Vec::new() }
    }
}

impl Request<'_> {
    /// The queue that a command is for.
    pub(crate) fn queue_id(&self) -> Id {
        if self
            .call
            .row()
            .params
            .first()
            .is_some_and(|first| matches!(first.kind, Kind::Handle(Class::Queue)))
        {
            return self.call.subject();
        }
        let named = |class| {
            self.call
                .find(|kind| matches!(kind, Kind::Handle(of) | Kind::Handles(of, _) if of == class))
        };
        let staged = self.state.find::<CommandBuffer>(named(Class::CommandBuffer).id());
        named(Class::Queue)
            .ids()
            .first()
            .copied()
            .or(staged.map(|commands| commands.queue))
            .unwrap_or_default()
    }

    pub(crate) fn enqueue(&mut self) -> Result {
        self.device = self.root(self.queue_id()).unwrap_or(self.device);
        let plan = match self.check_parameters().and_then(|()| self.plan()) {
            Err(Rejection::Check(check, _)) if self.device.quirks.of(check) == Quirk::Accepted => {
                Plan::default()
            }
            Err(Rejection::Check(check, reason))
                if self.call.row().returns == Returns::Status
                    && self.is_live(self.queue_id(), Class::Queue)
                    && self.carries_on(check, &reason) =>
            {
                Plan::default()
            }
            planned => planned?,
        };
        if let [Step::Dry(items)] = plan.steps[..]
            && self.is_alone()
        {
            let queued = self.state.clock.tick();
            self.state.clock.run(self.device, queued, items, 0);
            self.mock.say_dry();
            return Ok(());
        }
        let (ticket, caller) = self.submit(plan)?;
        if !self.call.is_blocking() {
            return Ok(());
        }
        self.wait(&[ticket]);
        if let Some((checker, caller)) = self.mock.checker.as_ref().zip(caller) {
            checker.returned(&caller);
        }
        if self.state.timeline.take_failure(ticket) {
            // A map that fails gives no pointer, so there is nothing to unmap.
            let mapped = self.call.find(|kind| kind == Kind::Handle(Class::Mem)).id();
            let given = std::mem::take(&mut self.reply.result).to_pointer();
            if let Ok(mem) = self.get_mut::<Mem>(mapped) {
                mem.mappings.remove(given, ticket);
            }
            reject!(WaitFailed, "the command, or one that it waited for, has failed");
        }
        Ok(())
    }

    /// Whether the command would run at once, and nothing could wait for it.
    fn is_alone(&self) -> bool {
        matches!(self.mock.schedule, Schedule::Eager)
            && self.mock.checker.is_none()
            && self.state.timeline.is_empty()
            && self.call.wait_list().is_empty()
            && self.call.wanted_event().is_none()
    }

    fn submit(&mut self, mut plan: Plan) -> Result<(Ticket, Option<Box<Caller>>)> {
        let queue = self.queue_id();
        let flags = self.get::<Queue>(queue)?.flags;
        let awaited = self.call.wait_list().iter().filter_map(|&id| self.state.find::<Event>(id));
        let dependency_failed = awaited.clone().any(Event::has_failed);
        let awaited: Vec<_> = awaited.filter_map(Event::ticket).collect();

        let (state, device) = (&mut *self.state, self.device.id);
        plan.objects.push(queue);
        let mut event = Id::NULL;
        if self.call.wanted_event().is_some() {
            let kind = self.call.row().role.command().unwrap_or_default();
            // OpenCL 2.0 made a task a launch like any other.
            let is_launch = kind == cl::CL_COMMAND_TASK && self.device.platform_version >= (2, 0);
            let kind = if is_launch { cl::CL_COMMAND_NDRANGE_KERNEL } else { kind };
            let is_profiled = flags & cl::CL_QUEUE_PROFILING_ENABLE != 0;
            let pending = Event::new(queue, kind, state.timeline.next_ticket(), is_profiled);
            event = state.create(device, &[queue], pending);
            plan.objects.push(event);
        }
        plan.objects.retain(|id| state.objects.hold(*id));
        let is_watched = plan.steps.iter().any(|step| matches!(step, Step::Free { .. }));
        let (queued, is_blocking) = (state.clock.tick(), self.call.is_blocking());
        self.call.wanted_event().inspect(|&at| self.reply.set(at, Value::handle(event)));
        let caller = self.mock.checker.as_ref().and_then(|checker| {
            let (ticket, version) = (state.timeline.next_ticket(), self.device.version());
            checker.enqueued((self.call, &self.reply), ticket, &plan.steps, version).map(Box::new)
        });
        let waiter = caller.as_ref().filter(|_| is_blocking).cloned();
        let command = PendingCommand { plan, event, device, queued, is_blocking, caller };
        let ticket = state.timeline.add(
            Place::of(self.call, queue, flags),
            &awaited,
            dependency_failed,
            command,
        );
        if is_watched {
            state.timeline.watch(ticket);
        }
        match self.mock.schedule {
            Schedule::Eager => self.flush(queue),
            Schedule::Late => {}
            Schedule::Seeded => state.timeline.want_some(),
        }
        Ok((ticket, waiter))
    }

    pub(crate) fn flush(&mut self, queue: Id) {
        let timeline = &mut self.state.timeline;
        timeline.flush(queue);
        match self.mock.schedule {
            Schedule::Eager => timeline.want_newest(),
            Schedule::Late => {}
            Schedule::Seeded => timeline.want_some(),
        }
    }

    pub(crate) fn finish(&mut self, queue: Id) {
        self.wait(&self.state.timeline.pending_in(queue));
    }

    pub(crate) fn wait(&mut self, tickets: &[Ticket]) {
        for &ticket in tickets {
            self.state.timeline.wait_for(ticket);
        }
        self.run_due();
        for &ticket in tickets {
            while self.state.timeline.is_pending(ticket) {
                self.mock.changed.wait(&mut self.state);
                self.run_due();
            }
        }
        let backing = &self.mock.backing;
        if backing.has_driver() {
            MutexGuard::unlocked(&mut self.state, || backing.wait_for_deferred());
        }
        self.state.clock.catch_up();
    }

    pub(crate) fn run_due(&mut self) {
        self.mock.run_due(&mut self.state);
    }

    fn plan(&mut self) -> Result<Plan> {
        match self.call.args() {
            Args::clEnqueueNDRangeKernel {
                kernel,
                work_dim,
                global_work_offset,
                global_work_size,
                local_work_size,
                ..
            } => self.plan_launch(
                kernel,
                work_dim,
                [global_work_offset, global_work_size, local_work_size],
            ),
            Args::clEnqueueTask { kernel, .. } => self.plan_launch(kernel, 1, [&[], &[1], &[1]]),
            Args::clEnqueueCommandBufferKHR { command_buffer, .. } => {
                self.plan_staged(command_buffer)
            }
            Args::clEnqueueMarker { event, .. } => {
                require!(!event.is_null(), PointerNull, "the place for the event is NULL");
                Ok(Plan::default())
            }
            Args::clEnqueueMarkerWithWaitList { .. }
            | Args::clEnqueueBarrierWithWaitList { .. }
            | Args::clEnqueueBarrier { .. }
            | Args::clEnqueueWaitForEvents { .. } => Ok(Plan::default()),
            Args::clEnqueueUnmapMemObject { memobj, mapped_ptr, .. } => {
                self.plan_unmap(memobj, mapped_ptr)
            }
            Args::clEnqueueMigrateMemObjects { mem_objects, flags, .. } => {
                self.plan_migration(mem_objects, flags)
            }
            _ if self.call.row().memory_type() == Some(MemoryType::Svm) => self.plan_on_svm(),
            args => match Transfer::of(args) {
                Some(transfer) => self.plan_transfer(transfer),
                None => Err(Rejection::NotEmulated("this command")),
            },
        }
    }
}
