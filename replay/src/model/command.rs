//! Commands, from when they are accepted until they can run.

use std::sync::Arc;

use cltape_api::{Args, Call, Class, Entry, Id, Kind, Reply, Value, cl};
use cltape_state::{Access, Gates, Mode, Place, Rows, Store};
use smallvec::SmallVec;

use super::history::Author;
use super::signature::Signature;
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

#[derive(Clone, Copy)]
pub(super) enum Role {
    Transferred,
    Argument(&'static Signature, u64),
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
    pub(crate) kernel: Option<&'static Signature>,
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

    /// Whether it is told apart from earlier commands with the same key.
    pub(crate) fn is_counted(&self) -> bool {
        self.is_launch || !self.event.is_null()
    }

    pub(super) fn author(&self, role: &Role) -> Author {
        match (*role, self.kernel) {
            (Role::Argument(kernel, index), _) => Author::Kernel(&kernel.name, Some(index)),
            (_, Some(kernel)) => Author::Kernel(&kernel.name, None),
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

fn transferred(access: Access) -> Operand {
    Operand { keyed: access.mode == Mode::Read, access, role: Role::Transferred }
}

impl Model {
    /// Takes in a command that was accepted.
    pub(crate) fn enqueue(&mut self, call: &Call, call_key: Key, reply: &Reply) -> Command {
        let (kernel, event, wait_list) = (call.launched(), reply.event(call), call.wait_list());
        let has_failed = |id| self.events.get(id).is_some_and(|event| event.tainted);
        let mut command = Command {
            call_key,
            entry: call.entry,
            kernel: kernel.and_then(|kernel| Some(self.kernels.get(&kernel)?.signature)),
            is_launch: kernel.is_some(),
            operands: Operands::new(),
            shared: Vec::new(),
            input: None,
            output: None,
            mapped: Mapped::No,
            queue: call.subject(),
            event,
            stamp: Stamp::default(),
            clock: self.clock_of(wait_list),
            tainted: wait_list.iter().any(has_failed),
            gates: Gates::default(),
            holds: Vec::new(),
        };
        match kernel {
            Some(kernel) => self.launch_operands(kernel, &mut command.operands),
            None => self.add_effects(call, reply, &mut command),
        }
        for store in command.operands.iter().map(|operand| &operand.access.store) {
            if store.shared.is_some() && !command.shared.iter().any(|(known, _)| known == store) {
                command.shared.push((store.clone(), self.memories.looks_at_host(call, store)));
            }
        }
        if command.mapped != Mapped::No {
            self.memories.track_mappings(call, reply);
        }

        let queue = command.queue;
        let place = Place::of(call, queue, self.queues.get(&queue).map_or(0, |queue| queue.flags));
        if !self.schedule.is_empty() {
            command.gates = self.schedule.gates(place, wait_list);
            self.schedule.enqueue(place, &command.gates, event);
        }
        command.stamp = self.order.enqueue(place, &mut command.clock);
        if !event.is_null() {
            let kind = call.row().role.command().unwrap_or(0);
            let queue_identity = self.objects.get(queue).map(|queue| queue.identity);
            self.add(event, Key::of((kind, queue_identity)), queue);
            self.events.insert(event, Event::new(kind, command.clock.clone()));
        }
        if !command.can_run() {
            let holds = &mut command.holds;
            holds.extend(call.values.iter().flat_map(|value| value.ids()).chain([&event]));
            holds.extend(kernel.iter().flat_map(|&kernel| self.memory_arguments(kernel)));
            holds.retain(|&id| self.objects.hold(id));
        }
        command
    }

    /// Fills in what any command but the launch of a kernel touches.
    fn add_effects(&mut self, call: &Call, reply: &Reply, command: &mut Command) {
        let effects = self.memories.effects(call, Some(reply)).unwrap_or_default();
        (command.input, command.output) = (effects.input, effects.output);
        let operands = &mut command.operands;
        operands.extend(effects.accesses.into_iter().map(transferred));
        match call.args() {
            Args::clEnqueueCommandBufferKHR { command_buffer, queues, .. } => {
                if let (Some(buffer), Some(object)) =
                    (self.command_buffers.get(&command_buffer), self.objects.get(command_buffer))
                {
                    command.queue = queues.first().copied().unwrap_or(object.parent);
                    operands.extend(buffer.operands.iter().cloned());
                    buffer
                        .kernels
                        .iter()
                        .for_each(|&kernel| self.launch_operands(kernel, operands));
                    command.is_launch = true;
                }
            }
            Args::clEnqueueMapBuffer { map_flags: flags, .. }
            | Args::clEnqueueMapImage { map_flags: flags, .. }
            | Args::clEnqueueSVMMap { flags, .. } => {
                let invalidates = flags & cl::CL_MAP_WRITE_INVALIDATE_REGION != 0;
                command.mapped = if invalidates { Mapped::Invalidated } else { Mapped::Contents };
                operands.iter_mut().for_each(|operand| operand.keyed = !invalidates);
            }
            Args::clEnqueueSVMFree { svm_pointers, pfn_free_func: Value::Null, .. } => {
                svm_pointers.iter().for_each(|&address| drop(self.memories.free(address)));
            }
            _ => {
                if let Some(at) = self.memories.unmapped(call) {
                    command.mapped = Mapped::Ends(self.memories.mappings()[at].rows.start());
                }
            }
        }
    }

    /// Adds a command to a command buffer, which runs as one large launch.
    pub(super) fn stage(&mut self, call: &Call, key: Key) {
        let (id, mut keyer) = (call.subject(), Keyer::default());
        self.key(call, &Default::default(), &mut keyer);
        let effects = self.memories.effects(call, None).unwrap_or_default();
        let uses_host = effects.input.is_some() || effects.output.is_some();
        let mut operands: Operands = effects.accesses.into_iter().map(transferred).collect();
        let kernel = call.launched().filter(|&kernel| self.objects.hold(kernel));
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
