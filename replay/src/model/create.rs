//! New objects.

use std::sync::Arc;

use cltape_api::{Call, Class, Entry, Id, Kind, Reply, Returns, Role, Value, cl};
use cltape_state::{Image, Store, queue_flags};

use super::history::Author;
use super::{Context, Event, Facts, Model, Object, Past, Queue};
use crate::key::Key;

impl Model {
    pub(super) fn create(&mut self, call: &Call, key: Key, reply: &Reply, facts: &Facts) {
        let (subject, id) = (call.subject(), reply.result.id());
        if call.row().returns == Returns::Pointer && reply.succeeded(call) {
            self.allocate(call, key, reply);
        }
        let listed = reply.output(call, |kind| matches!(kind, Kind::OutHandles(..)));
        for (index, &id) in listed.map_or(&[][..], Value::ids).iter().enumerate() {
            if id.is(Class::Kernel) {
                self.add_kernel(
                    id,
                    subject,
                    facts.kernel_names.get(index).map_or("", String::as_str),
                );
            } else {
                self.add(id, Key::of((key, index)), subject);
            }
        }
        match id.class() {
            None => {}
            Some(Class::Context) => {
                let devices = call.find(|kind| matches!(kind, Kind::Handles(..))).ids();
                self.objects.insert(
                    id,
                    devices,
                    Object { identity: key, context: id, parent: Id::NULL },
                );
                let callback =
                    call.find(|kind| matches!(kind, Kind::Callback(..))).callback().cloned();
                let properties = call.values[0].ints().into();
                self.contexts.insert(id, Context { devices: devices.into(), properties, callback });
            }
            Some(Class::Queue) => {
                let object =
                    Object { identity: key, context: subject, parent: call.values[1].id() };
                self.objects.insert(id, &[subject], object);
                self.queues.insert(
                    id,
                    Queue { flags: queue_flags(call).unwrap_or(0), last: Key::default() },
                );
            }
            Some(Class::Mem) => {
                let parent =
                    Image::of(call).map(|image| image.parent).filter(|parent| !parent.is_null());
                self.add(id, key, parent.unwrap_or(subject));
                self.allocate(call, key, reply);
            }
            Some(Class::Program) => self.add_program(id, call, Key::of((key, reply.status))),
            Some(Class::Kernel) if call.entry == Entry::clCloneKernel => {
                self.clone_kernel(id, subject)
            }
            Some(Class::Kernel) => self.add_kernel(id, subject, &call.values[1].text()),
            Some(Class::Event) => {
                self.add(id, key, subject);
                self.events.insert(id, Event::new(cl::CL_COMMAND_USER, Default::default()));
                self.schedule.add_user_event(id);
            }
            Some(class) => {
                self.add(id, key, subject);
                if class == Class::CommandBuffer {
                    self.command_buffers.insert(id, Default::default());
                }
            }
        }
    }

    pub(super) fn add(&mut self, id: Id, identity: Key, parent: Id) {
        let context = self.context_of(parent);
        self.objects.insert(id, &[parent], Object { identity, context, parent });
    }

    fn allocate(&mut self, call: &Call, key: Key, reply: &Reply) {
        if let Some(memory) = self.memories.create(call, reply) {
            self.allocations.add(&memory.store, key);
        }
    }

    /// The allocation that a call has just made, unless it gave a view of an older one.
    pub(crate) fn made_by(&self, call: &Call, key: Key, reply: &Reply) -> Option<Arc<Store>> {
        let memory = match &reply.result {
            _ if call.row().role != Role::Create => return None,
            Value::Id(id) => self.memories.get(*id)?,
            pointer => self.memories.at(pointer.int())?.0,
        };
        (self.allocations.of(&memory.store).identity == key).then(|| memory.store.clone())
    }

    /// Gives a new allocation its first contents.
    pub(crate) fn initialise(&mut self, store: &Store, content: Key) {
        let past = Past { meaning: content, ..Past::default() };
        self.allocations.of_mut(store).write(0..store.size, past, Author::Host);
    }
}
