//! `clSetKernelArg`: its key, and what it makes of an argument.

use cltape_api::{Bytes, Call, Class, Entry, Id, Value};
use cltape_source::{Param, ParamKind};
use cltape_state::Memory;

use super::Model;
use crate::key::Key;
use crate::tolerance::Element;

pub(super) const SYSTEM_SVM: &str = "a pointer to memory that OpenCL did not allocate (system SVM)";

/// The arguments of a `clSetKernelArg`.
#[derive(Clone, Copy)]
pub(crate) struct Given<'a> {
    kernel: Id,
    index: u64,
    size: u64,
    value: &'a Value,
}

#[derive(Clone)]
pub(super) enum Argument {
    /// Local memory of this size, or a null buffer.
    Null(u64),
    Bytes(Bytes),
    Object(Key, Id),
    /// The object is null for SVM, where the pointer lies at `offset` in its allocation.
    Memory {
        memory: Memory,
        object: Id,
        identity: Key,
        offset: u64,
    },
    Blind(&'static str),
}

impl<'a> Given<'a> {
    #[inline]
    pub(crate) fn of(call: &'a Call) -> Option<Given<'a>> {
        let (Entry::clSetKernelArg, [kernel, index, size, value]) = (call.entry, &call.values[..])
        else {
            return None;
        };
        Some(Given { kernel: kernel.id(), index: index.int(), size: size.int(), value })
    }
}

impl<'a> From<&'a cltape_api::Argument> for Given<'a> {
    fn from(argument: &'a cltape_api::Argument) -> Given<'a> {
        let cltape_api::Argument { kernel, index, size, ref value } = *argument;
        Given { kernel, index: index.into(), size, value }
    }
}

impl Model {
    /// The key of a `clSetKernelArg` on a live kernel, with a value that could be read. It tells the
    /// same calls apart as the key of each parameter in turn would, in a fraction of the time.
    #[inline]
    pub(crate) fn argument_key(&self, given: Given<'_>) -> Option<Key> {
        let kernel = self.objects.get(given.kernel).filter(|_| given.kernel.is(Class::Kernel))?;
        let form = match given.value {
            _ if given.index > u32::MAX.into() => return None,
            Value::Null => 0,
            Value::Bytes(_) => 1,
            &Value::Id(id) => {
                let bits = |flag: Option<bool>| flag.map_or(0, |flag| 1 + u64::from(flag));
                let (class, is_near, is_image) = self.passed(id, kernel.context);
                2 | bits(is_near) << 2 | bits(is_image) << 4 | class.map_or(0, |it| it as u64) << 6
            }
            _ => return None,
        };
        let size = if self.passes_handle(given) { self.widened(given.size) } else { given.size };
        Some(kernel.identity.with([given.index << 32 | form, size]))
    }

    /// What a driver's answer may depend on when an object is passed to a kernel of `context`: its
    /// class, whether it is of that context, and whether it is an image.
    #[inline]
    pub(super) fn passed(
        &self,
        id: Id,
        context: Id,
    ) -> (Option<Class>, Option<bool>, Option<bool>) {
        let is_near = self.objects.get(id).map(|object| object.context == context);
        (id.class(), is_near, self.memories.get(id).map(|memory| memory.image.is_some()))
    }

    /// Whether the value is a handle, even a null one, whose size differs between architectures.
    #[inline]
    pub(super) fn passes_handle(&self, given: Given<'_>) -> bool {
        let is_buffer =
            |param: &Param| matches!(param.kind, ParamKind::Global | ParamKind::Constant);
        let is_zero = match given.value {
            Value::Id(_) => return true,
            _ if given.size != self.word => false,
            Value::Bytes(bytes) => bytes.iter().all(|&byte| byte == 0),
            value => value.is_null(),
        };
        is_zero && self.parameter(given).is_some_and(is_buffer)
    }

    /// The parameter that is set, if the kernel's source is known.
    fn parameter(&self, given: Given<'_>) -> Option<&'static Param> {
        self.kernels.get(&given.kernel)?.signature.params.get(usize::try_from(given.index).ok()?)
    }

    /// The place, the element type and the bytes of a floating-point argument that a call sets.
    pub(crate) fn float_argument<'c>(&self, call: &'c Call) -> Option<(Key, Element, &'c [u8])> {
        let given = Given::of(call)?;
        let (kernel, param) = (self.objects.get(given.kernel)?, self.parameter(given)?);
        let element = Element::of(&param.type_name).filter(|_| param.kind == ParamKind::Value)?;
        Some((Key::of((kernel.identity, given.index)), element, given.value.bytes()))
    }

    /// Takes in a `clSetKernelArg` that has succeeded.
    pub(crate) fn set_argument(&mut self, given: Given<'_>) {
        let is_null = given.value.id().is_null() && self.passes_handle(given);
        let Some(kernel) = self.kernels.get_mut(&given.kernel) else { return };
        match (kernel.argument(given.index), given.value) {
            (place, _) if is_null => *place = Argument::Null(0),
            (place, Value::Null) => *place = Argument::Null(given.size),
            (Argument::Bytes(old), Value::Bytes(bytes)) => *old = bytes.clone(),
            (place, Value::Bytes(bytes)) => *place = Argument::Bytes(bytes.clone()),
            (place, &Value::Id(id)) => match (self.objects.get(id), &*place) {
                (None, _) => *place = Argument::Blind("an object that had been released"),
                (Some(_), Argument::Memory { object, .. }) if *object == id => {}
                (Some(object), _) if id.is(Class::Mem) => {
                    *place = match self.memories.get(id).cloned() {
                        Some(memory) => Argument::Memory {
                            memory,
                            object: id,
                            identity: object.identity,
                            offset: 0,
                        },
                        None => Argument::Blind("a memory object whose contents cltape cannot see"),
                    }
                }
                (Some(object), _) => *place = Argument::Object(object.identity, id),
            },
            (place, _) => *place = Argument::Blind("an argument of more than 1 MiB"),
        }
    }

    /// Takes in a `clSetKernelArg` that has the key of the one that last set its argument. False for
    /// any other.
    #[inline]
    pub(crate) fn repeat_argument(&mut self, given: Given<'_>) -> bool {
        let kernel = self.kernels.get_mut(&given.kernel);
        match (kernel.and_then(|kernel| kernel.known_argument(given.index)), given.value) {
            (Some(Argument::Bytes(old)), Value::Bytes(new)) if old.len() as u64 == given.size => {
                let may_be_null = given.size == self.word && new.iter().all(|&byte| byte == 0);
                (!may_be_null).then(|| *old = new.clone()).is_some()
            }
            (Some(Argument::Memory { object, .. }), Value::Id(id)) => {
                object == id && given.size == self.word && self.objects.get(*id).is_some()
            }
            _ => false,
        }
    }

    pub(super) fn pointer_argument(&self, address: u64) -> Argument {
        match self.memories.at(address) {
            Some((memory, offset)) => Argument::Memory {
                memory: memory.clone(),
                object: Id::NULL,
                identity: self.allocations.of(&memory.store).identity,
                offset,
            },
            None if address == 0 => Argument::Null(0),
            None => Argument::Blind(SYSTEM_SVM),
        }
    }
}
