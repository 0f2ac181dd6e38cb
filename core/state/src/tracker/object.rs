//! Objects: what each was made from, and the state of its class.

use cltape_api::{Args, Call, Callback, Class, Id, Ids, Ints, Kind, Reply, Returns, Value, cl};

use super::{CommandBuffer, Event, Kernel, Program, Tracker};
use crate::Image;

/// Two words that the tracker's user may give an object. Replay keeps a hash there.
pub type Label = [u64; 2];

pub struct Object {
    pub label: Label,
    pub context: Id,
    /// What it was made from: a queue's device, a kernel's program, an event's queue.
    pub parent: Id,
    /// The number of the last call that made it, built it or changed one of its settings. A
    /// kernel's arguments have numbers of their own.
    pub changed_by: usize,
    pub state: State,
}

pub enum State {
    /// A sampler or a sub-device, or a memory object, which [`Memories`](crate::Memories) describes.
    Plain,
    Context(Box<Context>),
    /// A queue, with its `cl_command_queue_properties`.
    Queue(u64),
    Program(Box<Program>),
    Kernel(Kernel),
    Event(Event),
    CommandBuffer(Box<CommandBuffer>),
    /// A launch in the parent command buffer, with its position among the launches there.
    MutableCommand(usize),
    /// A semaphore, with the signal that no wait has taken yet.
    Semaphore(Option<Event>),
}

pub struct Context {
    /// Empty where the driver chose them.
    pub devices: Ids,
    pub properties: Ints,
    pub(super) callback: Option<Callback>,
}

/// The `cl_command_queue_properties` of the queue that a call creates.
pub fn queue_flags(call: &Call) -> Option<u64> {
    match call.args() {
        Args::clCreateCommandQueue { properties, .. } => Some(properties),
        Args::clCreateCommandQueueWithProperties { properties, .. } => {
            let mut pairs = properties.chunks_exact(2);
            let found = pairs.find(|pair| pair[0] == u64::from(cl::CL_QUEUE_PROPERTIES));
            Some(found.map_or(0, |pair| pair[1]))
        }
        _ => None,
    }
}

macro_rules! accessors {
    ($($name:ident: $variant:ident -> $state:ty,)*) => {$(
        #[inline]
        pub fn $name(&self, id: Id) -> Option<&$state> {
            if let State::$variant(state) = &self.get(id)?.state { Some(state) } else { None }
        }
    )*};
}

impl Tracker {
    /// An object that is alive.
    #[inline]
    pub fn get(&self, id: Id) -> Option<&Object> {
        self.objects.get(id)
    }

    accessors! {
        context: Context -> Context,
        queue_flags: Queue -> u64,
        program: Program -> Program,
        kernel: Kernel -> Kernel,
        event: Event -> Event,
        command_buffer: CommandBuffer -> CommandBuffer,
    }

    #[inline]
    pub fn context_of(&self, id: Id) -> Id {
        self.get(id).map_or(Id::NULL, |object| object.context)
    }

    pub fn set_label(&mut self, id: Id, label: Label) {
        if let Some(object) = self.objects.get_mut(id) {
            object.label = label;
        }
    }

    /// The devices that an object is for. Empty where the driver chose them.
    pub fn devices_of(&self, mut id: Id) -> &[Id] {
        while let Some(object) = self.get(id) {
            match &object.state {
                State::Context(context) => return &context.devices,
                State::Queue(_) => return std::slice::from_ref(&object.parent),
                State::Program(program) if !program.devices.is_empty() => return &program.devices,
                _ => id = object.parent,
            }
        }
        &[]
    }

    pub(super) fn create(&mut self, call: &Call, reply: &Reply, kernel_names: &[String]) {
        let (subject, id) = (call.subject(), reply.result.id());
        if call.row().returns == Returns::Pointer && reply.succeeded(call) {
            self.memories.create(call, reply, self.number);
        }
        let listed = reply.output(call, |kind| matches!(kind, Kind::OutHandles(..)));
        for (index, &id) in listed.map_or(&[][..], Value::ids).iter().enumerate() {
            match id.is(Class::Kernel) {
                true => self.add_kernel(id, subject, kernel_names.get(index).map_or("", |it| it)),
                false => self.add(id, subject, State::Plain),
            }
        }
        match (id.class(), call.args()) {
            (None, _) => {}
            (Some(Class::Context), _) => {
                let devices = call.find(|kind| matches!(kind, Kind::Handles(..))).ids();
                let context = Context {
                    devices: devices.into(),
                    properties: call.values[0].ints().into(),
                    callback: call.callback().map(|(_, callback)| callback.clone()),
                };
                self.insert(id, devices, [id, Id::NULL], State::Context(Box::new(context)));
            }
            (Some(Class::Queue), _) => {
                let state = State::Queue(queue_flags(call).unwrap_or(0));
                self.insert(id, &[subject], [subject, call.values[1].id()], state);
            }
            (Some(Class::Mem), _) => {
                let parent = Image::of(call).map(|image| image.parent).filter(|it| !it.is_null());
                self.add(id, parent.unwrap_or(subject), State::Plain);
                self.memories.create(call, reply, self.number);
            }
            (Some(Class::Program), _) => self.add_program(id, call),
            (_, Args::clCloneKernel { source_kernel, .. }) => self.clone_kernel(id, source_kernel),
            (_, Args::clCreateKernel { kernel_name, .. }) => {
                self.add_kernel(id, subject, &kernel_name.text());
            }
            (_, Args::clCreateUserEvent { .. }) => {
                self.add(id, subject, State::Event(Event::user()));
                self.schedule.add_user_event(self.number, id);
            }
            (Some(Class::CommandBuffer), _) => {
                self.add(id, subject, State::CommandBuffer(Box::default()));
            }
            (Some(Class::Semaphore), _) => self.add(id, subject, State::Semaphore(None)),
            _ => self.add(id, subject, State::Plain),
        }
    }

    /// Adds an object of its parent's context.
    #[inline]
    pub(super) fn add(&mut self, id: Id, parent: Id, state: State) {
        self.insert(id, &[parent], [self.context_of(parent), parent], state);
    }

    #[inline]
    pub(super) fn insert(&mut self, id: Id, kept: &[Id], [context, parent]: [Id; 2], state: State) {
        let (label, changed_by) = (Label::default(), self.number);
        self.objects.insert(id, kept, Object { label, context, parent, changed_by, state });
    }
}
