//! Everything that calls change: the live objects, and the commands that have not run.

use std::collections::BTreeMap;
use std::sync::Arc;

use cltape_api::{Callback, Class, Id};
use cltape_state::{Destroyed, Objects};

use crate::command::{Clock, CommandBuffer, Timeline};
use crate::context::Context;
use crate::event::Event;
use crate::kernel::Kernel;
use crate::memory::{Mem, Store};
use crate::platform::SubDevice;
use crate::program::Program;
use crate::queue::Queue;
use crate::sampler::Sampler;

#[derive(Default)]
pub(crate) struct State {
    pub(crate) objects: Objects<LiveObject>,
    /// The number of the last id of each class.
    numbers: [u32; Class::ALL.len()],
    /// SVM allocations, by address.
    pub(crate) svm: BTreeMap<u64, Arc<Store>>,
    pub(crate) timeline: Timeline,
    pub(crate) clock: Clock,
    /// These two are dealt with once the lock is released.
    pub(crate) destroyed: Vec<Destroyed<LiveObject>>,
    pub(crate) due_callbacks: Vec<DueCallback>,
}

/// An event's callback that is to be called. It holds its event until it has been.
pub(crate) struct DueCallback {
    pub(crate) callback: Callback,
    pub(crate) event: Id,
    pub(crate) status: i32,
}

pub(crate) struct LiveObject {
    /// A context's is itself, and a sub-device's is null.
    pub(crate) context: Id,
    /// The root device whose quirks apply: that of a queue, or the first of the context.
    pub(crate) root: Id,
    pub(crate) object: Object,
}

/// The state of one class of object.
pub(crate) trait Typed: Into<Object> {
    const CLASS: Class;
    fn of(object: &Object) -> Option<&Self>;
    fn of_mut(object: &mut Object) -> Option<&mut Self>;
}

macro_rules! objects {
    ($($class:ident)*) => {
        pub(crate) enum Object { $($class($class)),* }
        $(
            impl From<$class> for Object {
                fn from(state: $class) -> Object {
                    Object::$class(state)
                }
            }

            impl Typed for $class {
                const CLASS: Class = Class::$class;

                fn of(object: &Object) -> Option<&$class> {
                    if let Object::$class(state) = object { Some(state) } else { None }
                }

                fn of_mut(object: &mut Object) -> Option<&mut $class> {
                    if let Object::$class(state) = object { Some(state) } else { None }
                }
            }
        )*
    };
}

objects!(SubDevice Context Queue Mem Sampler Program Kernel Event CommandBuffer);

impl State {
    pub(crate) fn new(seed: u64) -> State {
        State { timeline: Timeline::new(seed), ..State::default() }
    }

    pub(crate) fn next_id(&self, class: Class) -> Id {
        Id::new(class, self.numbers[class.index()] + 1)
    }

    /// Adds an object. It keeps its parents alive, and has the context of the first.
    pub(crate) fn create<T: Typed>(&mut self, root: Id, parents: &[Id], state: T) -> Id {
        let id = self.next_id(T::CLASS);
        self.numbers[T::CLASS.index()] += 1;
        let inherited = parents.first().map_or(Id::NULL, |&parent| self.context_of(parent));
        let context = if T::CLASS == Class::Context { id } else { inherited };
        self.objects.insert(id, parents, LiveObject { context, root, object: state.into() });
        id
    }

    pub(crate) fn find<T: Typed>(&self, id: Id) -> Option<&T> {
        T::of(&self.objects.get(id)?.object)
    }

    pub(crate) fn find_mut<T: Typed>(&mut self, id: Id) -> Option<&mut T> {
        T::of_mut(&mut self.objects.get_mut(id)?.object)
    }

    pub(crate) fn context_of(&self, id: Id) -> Id {
        self.objects.get(id).map_or(Id::NULL, |live| live.context)
    }

    /// What the application is told. An object that only others keep alive still has a reference.
    pub(crate) fn reference_count(&self, id: Id) -> u64 {
        self.objects.counts(id).map_or(1, |(references, _)| references.max(1).into())
    }

    pub(crate) fn let_go(&mut self, id: Id) {
        self.objects.let_go(id, &mut self.destroyed);
    }

    /// Why a handle is not a live object of a class.
    pub(crate) fn why_invalid(&self, id: Id, class: Class) -> String {
        let name = class.name();
        match id.class() {
            None => format!("the {name} is NULL"),
            Some(Class::Foreign) => format!("the {name} is a pointer that no call has returned"),
            _ if !id.is(class) => format!("{id} is not a {name}"),
            Some(own) if (1..=self.numbers[own.index()]).contains(&id.number()) => {
                format!("{id} has been released")
            }
            _ => format!("{id} does not exist"),
        }
    }

    /// The class of each object that has not been released, and a line about it.
    pub(crate) fn leaks(&self) -> Vec<(&'static str, String)> {
        let mut leaked: Vec<_> = self.objects.referenced().collect();
        leaked.sort_by_key(|(id, ..)| (id.class().map(Class::index), id.number()));
        let objects = leaked.into_iter().map(|(id, live, references)| {
            let detail = match &live.object {
                Object::Mem(mem) => format!(" ({} B)", mem.size),
                Object::Kernel(kernel) => format!(" (\"{}\")", kernel.name()),
                _ => String::new(),
            };
            let plural = if references == 1 { "" } else { "s" };
            let line = format!("leaked {id}{detail}, with {references} reference{plural}");
            (id.class().map_or("", Class::name), line)
        });
        let mut sizes: Vec<_> = self.svm.values().map(|store| store.size).collect();
        sizes.sort_unstable();
        objects
            .chain(sizes.iter().map(|size| ("SVM", format!("leaked an SVM allocation ({size} B)"))))
            .collect()
    }
}
