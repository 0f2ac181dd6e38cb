//! Commands, from when they are accepted until they can run.

use std::sync::Arc;

use cltape_api::{Args, Call, Class, Entry, Id, Kind, Reply, Value, cl};
use cltape_objects::{Access, Gates, Mode, Place, Rows, Store};
use smallvec::SmallVec;

use super::history::Author;
use super::kernel::Signature;
use super::{Clock, Event, Model, Stamp};
use crate::key::{Key, Keyer};

/// Memory that a command touches.
#[derive(Clone)]
pub(crate) struct Operand {
    pub(crate) access: Access,
    /// Whether what it held is part of the command's key.
    pub(super) keyed: bool,
    pub(super) role: Role,
}

pub(super) type Operands = SmallVec<[Operand; 4]>;

#[derive(Clone)]
pub(super) enum Role {
    Transferred,
    Argument(Arc<Signature>, u64),
    Indirect,
    Globals,
    /// A program that cannot be read may have globals. To assume races on them would go too far.
    AssumedGlobals,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Mapped {
    No,
    /// The command maps memory, and the application may rely on what it holds.
    Contents,
    Invalidated,
    /// It ends the mapping at this address.
    Ends(u64),
}

pub(crate) struct Command {
    pub(crate) call_key: Key,
    pub(crate) entry: Entry,
    pub(crate) kernel: Option<Arc<Signature>>,
    pub(crate) is_launch: bool,
    pub(crate) operands: Operands,
    /// The allocations among them that the host shares, and whether to look for its changes first.
    pub(crate) shared: Vec<(Arc<Store>, bool)>,
    pub(crate) input: Option<Rows>,
    pub(crate) output: Option<Rows>,
    pub(crate) mapped: Mapped,
    pub(crate) queue: Id,
    pub(crate) event: Id,
    pub(crate) stamp: Stamp,
    pub(crate) clock: Clock,
    /// It waited for a user event that failed.
    pub(crate) tainted: bool,
    gates: Gates,
    /// The objects that it keeps alive while it is held back.
    pub(super) holds: Vec<Id>,
}

#[derive(Default)]
pub(super) struct CommandBuffer {
    operands: Operands,
    pub(super) kernels: Vec<Id>,
    pub(super) blind: Option<&'static str>,
}

impl Command {
    pub(crate) fn can_run(&self) -> bool {
        self.gates.is_open()
    }

    pub(super) fn author(&self, role: &Role) -> Author {
        match (role, &self.kernel) {
            (Role::Argument(kernel, index), _) => Author::Kernel(kernel.name.clone(), Some(*index)),
            (_, Some(kernel)) => Author::Kernel(kernel.name.clone(), None),
            _ => Author::Call(self.entry),
        }
    }

    /// The command as messages name it.
    pub(crate) fn title(&self) -> String {
        let kernel = self.kernel.as_ref().map(|kernel| format!("(kernel {:?})", kernel.name));
        format!("{}{}", self.entry.row().symbol(), kernel.unwrap_or_default())
    }

    pub(crate) fn writes(&self, store: &Store) -> bool {
        self.operands
            .iter()
            .any(|operand| *operand.access.store == *store && operand.access.mode != Mode::Read)
    }
}

/// The commands that wait for user events, each with something of the model's user.
pub(crate) struct Held<T>(Vec<(Command, T)>);

impl<T> Default for Held<T> {
    fn default() -> Held<T> {
        Held(Vec::new())
    }
}

impl<T> Held<T> {
    pub(crate) fn push(&mut self, command: Command, ticket: T) {
        self.0.push((command, ticket));
    }

    /// Gives the commands that a successful call lets run, in order.
    pub(crate) fn freed_by(&mut self, call: &Call) -> Vec<(Command, T)> {
        let Args::clSetUserEventStatus { event, execution_status } = call.args() else {
            return Vec::new();
        };
        let opens = |(command, _): &mut (Command, T)| {
            command.tainted |= command.gates.remove(event) && (execution_status as i32) < 0;
            command.can_run()
        };
        self.0.extract_if(.., opens).collect()
    }

    pub(crate) fn any_in(&self, clock: &Clock) -> bool {
        self.0.iter().any(|(command, _)| clock.covers(command.stamp))
    }
}

fn launched(call: &Call) -> Option<Id> {
    match call.args() {
        Args::clEnqueueNDRangeKernel { kernel, .. } | Args::clEnqueueTask { kernel, .. } => {
            Some(kernel)
        }
        _ => None,
    }
}

fn transferred(access: Access) -> Operand {
    Operand { keyed: access.mode == Mode::Read, access, role: Role::Transferred }
}

impl Model {
    /// Takes in a command that was accepted.
    pub(crate) fn enqueue(&mut self, call: &Call, call_key: Key, reply: &Reply) -> Command {
        let effects = self.memories.effects(call, Some(reply)).unwrap_or_default();
        let mut operands: Operands = effects.accesses.into_iter().map(transferred).collect();
        let (mut queue, mut mapped, kernel) = (call.subject(), Mapped::No, launched(call));
        let mut is_launch = kernel.is_some();
        match call.args() {
            Args::clEnqueueCommandBufferKHR { command_buffer, queues, .. } => {
                if let (Some(buffer), Some(object)) =
                    (self.command_buffers.get(&command_buffer), self.objects.get(command_buffer))
                {
                    queue = queues.first().copied().unwrap_or(object.parent);
                    operands.extend(buffer.operands.iter().cloned());
                    buffer
                        .kernels
                        .iter()
                        .for_each(|&kernel| self.launch_operands(kernel, &mut operands));
                    is_launch = true;
                }
            }
            Args::clEnqueueMapBuffer { map_flags: flags, .. }
            | Args::clEnqueueMapImage { map_flags: flags, .. }
            | Args::clEnqueueSVMMap { flags, .. } => {
                let invalidates = flags & cl::CL_MAP_WRITE_INVALIDATE_REGION != 0;
                mapped = if invalidates { Mapped::Invalidated } else { Mapped::Contents };
                operands.iter_mut().for_each(|operand| operand.keyed = !invalidates);
            }
            Args::clEnqueueSVMFree { svm_pointers, pfn_free_func: Value::Null, .. } => {
                svm_pointers.iter().for_each(|&address| drop(self.memories.free(address)));
            }
            _ => {
                let ended = self
                    .memories
                    .unmapped(call)
                    .map(|at| self.memories.mappings()[at].rows.start());
                mapped = ended.map_or(mapped, Mapped::Ends);
                kernel.into_iter().for_each(|kernel| self.launch_operands(kernel, &mut operands));
            }
        }
        let mut shared: Vec<(Arc<Store>, bool)> = Vec::new();
        for store in operands.iter().map(|operand| &operand.access.store) {
            if store.shared.is_some() && !shared.iter().any(|(known, _)| known == store) {
                shared.push((store.clone(), self.memories.looks_at_host(call, store)));
            }
        }
        if mapped != Mapped::No {
            self.memories.track_mappings(call, reply);
        }

        let place = Place::of(call, queue, self.queues.get(&queue).map_or(0, |queue| queue.flags));
        let (event, wait_list) = (reply.event(call), call.wait_list());
        let gates = self.schedule.gates(place, wait_list);
        self.schedule.enqueue(place, &gates, event);
        let mut clock = self.clock_of(wait_list);
        let stamp = self.order.enqueue(place, &mut clock);
        if !event.is_null() {
            let command = call.row().role.command().unwrap_or(0);
            let queue_identity = self.objects.get(queue).map(|queue| queue.identity);
            self.add(event, Key::of((command, queue_identity)), queue);
            self.events.insert(event, Event::new(command, clock.clone()));
        }
        let mut holds = Vec::new();
        if !gates.is_open() {
            holds.extend(call.values.iter().flat_map(|value| value.ids()).chain([&event]));
            holds.extend(kernel.iter().flat_map(|&kernel| self.memory_arguments(kernel)));
            holds.retain(|&id| self.objects.hold(id));
        }
        Command {
            call_key,
            entry: call.entry,
            kernel: kernel.and_then(|kernel| Some(self.kernels.get(&kernel)?.signature.clone())),
            is_launch,
            operands,
            shared,
            input: effects.input,
            output: effects.output,
            mapped,
            queue,
            event,
            stamp,
            clock,
            tainted: wait_list
                .iter()
                .any(|id| self.events.get(id).is_some_and(|event| event.tainted)),
            gates,
            holds,
        }
    }

    /// Adds a command to a command buffer, which runs as one large launch.
    pub(super) fn stage(&mut self, call: &Call, key: Key) {
        let (id, mut keyer) = (call.subject(), Keyer::default());
        self.key(call, &Default::default(), &mut keyer);
        let effects = self.memories.effects(call, None).unwrap_or_default();
        let uses_host = effects.input.is_some() || effects.output.is_some();
        let mut operands: Operands = effects.accesses.into_iter().map(transferred).collect();
        let kernel = launched(call).filter(|&kernel| self.objects.hold(kernel));
        kernel.into_iter().for_each(|kernel| self.launch_operands(kernel, &mut operands));
        if let Some(buffer) = self.command_buffers.get_mut(&id) {
            buffer.operands.extend(operands);
            buffer.kernels.extend(kernel);
            buffer.blind = buffer
                .blind
                .or(keyer.blind)
                .or(uses_host.then_some("host memory in a command buffer"));
        }
        self.rename(id, key);
    }

    /// The call as messages name it.
    pub(crate) fn title(&self, call: &Call) -> String {
        let kernel = self.kernel_name(call.find(|kind| kind == Kind::Handle(Class::Kernel)).id());
        let query = call.position(|kind| matches!(kind, Kind::Query | Kind::Text));
        let query = query.map(|at| {
            cltape_format::text::show(call.row().params[at].kind.form(), &call.values[at])
        });
        let about: Vec<_> =
            kernel.map(|name| format!("kernel {name:?}")).into_iter().chain(query).collect();
        let about =
            if about.is_empty() { String::new() } else { format!("({})", about.join(", ")) };
        format!("{}{about}", call.row().symbol())
    }
}
