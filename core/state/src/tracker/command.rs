//! Commands: what each reads, writes and waits for.

use std::sync::Arc;

use cltape_api::{Args, Call, Class, Entry, Id, Reply, Value, cl};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::event::listed;
use super::staged::command_buffer_of;
use super::{Event, Signature, State, Tracker};
use crate::{Access, Clock, Mode, Place, Rows, Sharing, Stamp, Store};

/// Memory that a command touches.
#[derive(Clone)]
pub struct Operand {
    pub access: Access,
    /// The memory object that a kernel reaches it through, or null.
    pub object: Id,
    pub via: Via,
}

pub type Operands = SmallVec<[Operand; 4]>;

/// How a command comes to touch an operand.
#[derive(Clone, Copy)]
pub enum Via {
    /// It is the source or the target of a read, a write, a copy, a fill or a map.
    Transfer,
    /// It is this kernel's argument at this index.
    Argument(&'static Signature, u64),
    /// It is SVM that `clSetKernelExecInfo` lets the kernel reach.
    Indirect,
    /// It is a buffer whose device address, this one, the application has asked for.
    Address(u64),
    /// It stands for the variables of the kernel's program.
    Globals,
    /// The same for a program that cannot be read, and so may or may not have any.
    AssumedGlobals,
}

/// What a command does to a mapping.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MapAction {
    None,
    /// It maps memory, and the application may rely on what that holds.
    Map,
    /// It maps memory with `CL_MAP_WRITE_INVALIDATE_REGION`.
    MapInvalidated,
    /// It ends the mapping at this address, which the call of this number made.
    Unmap {
        address: u64,
        mapped_by: usize,
    },
}

/// An allocation that the host shares, and that a command uses.
#[derive(Clone)]
pub struct SharedUse {
    pub store: Arc<Store>,
    pub may_write: bool,
    /// Whether the command sees the changes that the host has made to it. While memory behind a
    /// host pointer is mapped, they belong to the mapping.
    pub sees_host: bool,
}

#[derive(Clone)]
pub struct Command {
    /// The number of its call.
    pub number: usize,
    pub entry: Entry,
    /// The kernel that it launches. A command buffer has none, though it counts as a launch.
    pub kernel: Option<&'static Signature>,
    pub is_launch: bool,
    pub operands: Operands,
    /// It names memory that is not known, so its operands are not all that it touches.
    pub is_unknowable: bool,
    pub shared: Vec<SharedUse>,
    /// The host memory that it takes, and that it fills.
    pub input: Option<Rows>,
    pub output: Option<Rows>,
    pub mapping: MapAction,
    pub event: Id,
    pub stamp: Stamp,
    /// Itself and all that it waits for.
    pub clock: Clock,
    /// It waits for a user event that has no status yet.
    pub is_held: bool,
    /// It waits for a user event that has failed.
    pub follows_failure: bool,
}

impl Command {
    /// A command that touches nothing and waits for nothing, for [`Tracker::enqueue`] to fill in.
    #[inline(always)]
    pub fn new(entry: Entry) -> Command {
        Command {
            number: 0,
            entry,
            kernel: None,
            is_launch: false,
            operands: Operands::new(),
            is_unknowable: false,
            shared: Vec::new(),
            input: None,
            output: None,
            mapping: MapAction::None,
            event: Id::NULL,
            stamp: Stamp::default(),
            clock: Clock::default(),
            is_held: false,
            follows_failure: false,
        }
    }

    pub fn writes(&self, store: &Store) -> bool {
        self.operands.iter().any(|it| *it.access.store == *store && it.access.mode != Mode::Read)
    }

    /// The command as messages name it.
    pub fn title(&self) -> String {
        let kernel = self.kernel.map(|kernel| format!("(kernel {:?})", kernel.name));
        format!("{}{}", self.entry.row().symbol(), kernel.unwrap_or_default())
    }
}

impl Tracker {
    /// Where a command would stand in its queue. `None` for any other call.
    #[inline]
    pub fn place(&self, call: &Call) -> Option<Place> {
        call.row().role.command()?;
        let mut queue = call.subject();
        if !queue.is(Class::Queue) {
            // A command buffer may run on the queue that it was made for.
            queue = self.get(command_buffer_of(call)).map_or(queue, |buffer| buffer.parent);
        }
        Some(Place::of(call, queue, self.queue_flags(queue).copied().unwrap_or(0)))
    }

    /// What a command, or a call that adds one to a command buffer, would touch. This changes
    /// nothing, and leaves out the command's place in the order. A map has its output only once
    /// `reply` says where that is.
    pub fn describe(&self, call: &Call, reply: Option<&Reply>) -> Command {
        let mut command = Command::new(call.entry);
        self.add_memory(call, reply, &mut command);
        command
    }

    #[inline]
    fn add_memory(&self, call: &Call, reply: Option<&Reply>, command: &mut Command) {
        let launched = call.launched();
        (command.number, command.is_launch) = (self.number, launched.is_some());
        command.event = reply.map_or(Id::NULL, |reply| reply.event(call));
        match launched.and_then(|id| self.kernel(id)) {
            Some(kernel) => {
                command.kernel = Some(kernel.signature);
                self.launch_operands(kernel, &mut command.operands);
            }
            None => self.add_effects(call, reply, command),
        }
        if command.operands.iter().any(|operand| operand.access.store.shared.is_some()) {
            command.shared = self.shared_uses(command);
        }
    }

    fn add_effects(&self, call: &Call, reply: Option<&Reply>, command: &mut Command) {
        let effects = self.memories.effects(call, reply);
        command.is_unknowable = effects.is_err();
        let effects = effects.unwrap_or_default();
        (command.input, command.output) = (effects.input, effects.output);
        let transfer = |access| Operand { access, object: Id::NULL, via: Via::Transfer };
        command.operands.extend(effects.accesses.into_iter().map(transfer));
        match call.args() {
            Args::clEnqueueCommandBufferKHR { command_buffer, .. } => {
                let Some(buffer) = self.command_buffer(command_buffer) else { return };
                command.is_launch = true;
                self.staged_operands(call, buffer, &mut command.operands);
            }
            Args::clEnqueueMapBuffer { map_flags: flags, .. }
            | Args::clEnqueueMapImage { map_flags: flags, .. }
            | Args::clEnqueueSVMMap { flags, .. } => {
                let invalidates = flags & cl::CL_MAP_WRITE_INVALIDATE_REGION != 0;
                command.mapping =
                    if invalidates { MapAction::MapInvalidated } else { MapAction::Map };
            }
            _ => {
                if let Some(mapping) = self.memories.unmapped(call) {
                    let (address, mapped_by) = (mapping.rows.start(), mapping.made_by);
                    command.mapping = MapAction::Unmap { address, mapped_by };
                }
            }
        }
    }

    fn shared_uses(&self, command: &Command) -> Vec<SharedUse> {
        let (mut uses, mut positions) = (Vec::<SharedUse>::new(), FxHashMap::default());
        for Operand { access: Access { store, mode, .. }, .. } in &command.operands {
            let Some((_, sharing)) = store.shared else { continue };
            let at = *positions.entry(store.number).or_insert_with(|| {
                let sees_host = sharing == Sharing::Coherent
                    || command.mapping == MapAction::None
                    || self.memories.mappings(store).next().is_none();
                uses.push(SharedUse { store: store.clone(), may_write: false, sees_host });
                uses.len() - 1
            });
            uses[at].may_write |= *mode != Mode::Read;
        }
        uses
    }

    /// [`Tracker::begin`] for a command that [was accepted](super::is_accepted). It fills in a new
    /// `command` where that stands, because a command is large and slow to move.
    #[inline]
    pub fn enqueue(&mut self, call: &Call, reply: Option<&Reply>, command: &mut Command) {
        self.next_call();
        self.add_memory(call, reply, command);
        let wait_list = &*listed(call);
        let place = self.place(call).expect("the call is a command");
        if let Some(reply) = reply.filter(|_| command.mapping != MapAction::None) {
            self.memories.track_mappings(call, reply, self.number);
        }
        if !command.is_launch
            && let Args::clEnqueueSVMFree { svm_pointers, pfn_free_func: Value::Null, .. } =
                call.args()
        {
            svm_pointers.iter().for_each(|&address| _ = self.memories.free(address));
        }
        if !wait_list.is_empty() {
            let mut events = wait_list.iter().filter_map(|&id| self.event_or_signal(id));
            command.follows_failure = events.any(|event| event.follows_failure);
            command.clock = self.clock_of(wait_list);
        }
        command.stamp = self.order.enqueue(place, &mut command.clock);
        if !command.event.is_null() {
            let event = Event::of(call, command);
            self.add(command.event, place.queue, State::Event(event));
        }
        command.is_held = !self.schedule.is_empty()
            && self.schedule.enqueue(self.number, (place, command.stamp), wait_list, command.event);
        if command.is_held {
            let kept = self.keep(call, command.event);
            self.kept.insert(self.number, kept);
        }
        if call.row().extension.is_some() {
            self.use_semaphores(call, command);
            self.change_launches(call);
        }
    }

    /// Keeps alive what a command that will run later needs, and gives the objects.
    pub(super) fn keep(&mut self, call: &Call, event: Id) -> Vec<Id> {
        let named = call.values.iter().flat_map(Value::ids).copied().chain([event]);
        let kernel = call.launched().and_then(|id| self.kernel(id));
        let mut kept: Vec<_> =
            named.chain(kernel.into_iter().flat_map(|it| it.objects())).collect();
        let is_own = |id| call.row().role.command().is_none() && id == call.subject();
        kept.retain(|&id| !is_own(id) && self.objects.hold(id));
        kept
    }
}
