//! A call of the application's, kept so that it can be put to the emulated device later.

use std::sync::Arc;

use cltape_api::{Bytes, Call, Callback, Class, Entry, Id, Kind, Pointer, Role, Value, call};
use cltape_state::{Argument, Image, Slot, Tracker};
use smallvec::SmallVec;

use super::Result;
use super::device::Device;
use super::object::{Object, Objects};

/// The position of the memory object among the fields of a `cl_image_desc`.
const DESCRIBED_PARENT: usize = 9;

#[derive(Clone)]
pub(crate) struct Saved {
    entry: Entry,
    /// Those of a command stop before its wait list, since replay decides the order.
    values: Box<[Value]>,
    /// What it names, which the application may release before the call is made.
    objects: SmallVec<[Arc<Object>; 2]>,
    /// The arguments that its kernel had, by their indices.
    arguments: Box<[(u64, Passed)]>,
}

#[derive(Clone)]
enum Passed {
    /// Local memory of this size, or a null buffer.
    Null(u64),
    Bytes(Bytes),
    Object(Arc<Object>),
    Svm(Arc<Object>, u64),
    Unknown(&'static str),
}

impl Saved {
    pub(crate) fn of(call: &Call, known: &Objects, tracker: &Tracker) -> Saved {
        let is_command = call.row().role.command().is_some();
        let list = call.position(|kind| is_command && matches!(kind, Kind::WaitList(_)));
        let kept = &call.values[..list.map_or(call.values.len(), |list| list - 1)];
        let mut objects = SmallVec::new();
        for (param, value) in call.row().params.iter().zip(kept) {
            objects.extend(value.ids().iter().filter_map(|&id| known.get(id)));
            match param.kind {
                Kind::Descriptor => {
                    objects.extend(Image::of(call).and_then(|it| known.get(it.parent)))
                }
                Kind::SvmPtr => objects.extend(known.svm(value.int(), tracker)),
                Kind::HostPtr if !is_command => objects.extend(known.svm(value.int(), tracker)),
                _ => {}
            }
        }
        // The application's callbacks are replay's to call.
        let copy = |value: &Value| match value {
            Value::Callback(_) => Value::Callback(Callback::default()),
            other => other.clone(),
        };
        let asked = || (call.row().role == Role::Ask).then(|| call.subject());
        let kernel = call.launched().or_else(asked).and_then(|id| tracker.kernel(id));
        let slots = kernel.map_or(&[][..], |kernel| &kernel.arguments).iter();
        let indirect = kernel.filter(|kernel| is_command && !kernel.exec_info.is_empty());
        let arguments = slots
            .map(|Slot { index, argument, .. }| (*index, Passed::of(argument, known)))
            .chain(indirect.map(|_| (0, Passed::Unknown("clSetKernelExecInfo"))));
        let values = kept.iter().map(copy).collect();
        Saved { entry: call.entry, values, objects, arguments: arguments.collect() }
    }

    /// The first object that it names. For the creation of memory, that is the context.
    pub(super) fn subject(&self) -> Option<&Arc<Object>> {
        self.objects.first()
    }

    /// The call as the emulated device needs it. This makes the objects that it names, and sets
    /// the arguments of its kernel.
    pub(super) fn translate(&self, device: &Arc<Device>) -> Result<Call> {
        let mut call = Call::new(self.entry, self.values.iter().cloned());
        let handle = |id: Id| match self.objects.iter().find(|object| object.id == id) {
            _ if id.is_null() || id.is_fixed() => Ok(device.fixed(id)),
            Some(object) => object.twin(device).map(|twin| twin.id()),
            // As it is, the handle might name one of the emulated device's own objects.
            None => Ok(Id::new(Class::Foreign, 1)),
        };
        let packed = |int: u64| Id::from_int(int).map_or(Ok(int), |id| handle(id).map(Id::to_int));
        for (param, value) in self.entry.row().params.iter().zip(&mut call.values) {
            match (param.kind, &mut *value) {
                (_, Value::Id(id)) => *id = handle(*id)?,
                (_, Value::Ids(ids)) => {
                    *ids = ids.iter().map(|&id| handle(id)).collect::<Result<_>>()?
                }
                (Kind::Descriptor, Value::Ints(fields)) if fields.len() > DESCRIBED_PARENT => {
                    fields[DESCRIBED_PARENT] = packed(fields[DESCRIBED_PARENT])?;
                }
                (Kind::Properties(layout), Value::Ints(list)) => {
                    for at in 0..list.len() {
                        if layout.holds_platform(list, at) {
                            list[at] = packed(list[at])?;
                        }
                    }
                }
                (Kind::SvmPtr | Kind::HostPtr, Value::Address(pointer)) => {
                    if let Some((svm, offset)) = self.svm_at(*pointer) {
                        *pointer = svm.twin(device)?.to_pointer().offset(offset);
                    }
                }
                _ => {}
            }
        }
        let kernel = call.find(|kind| kind == Kind::Handle(Class::Kernel)).id();
        for (index, passed) in &self.arguments {
            let set = passed.set(device, kernel, *index).and_then(|set| device.demand(&set));
            // A query does not mind an argument that has been released.
            if call.launched().is_some() {
                set?;
            }
        }
        Ok(call)
    }

    pub(super) fn without(mut self, object: &Arc<Object>) -> Saved {
        self.objects.retain(|named| !Arc::ptr_eq(named, object));
        self
    }

    pub(super) fn names_svm(&self) -> bool {
        self.objects.iter().any(|object| !object.addresses.is_empty())
    }

    fn svm_at(&self, pointer: Pointer) -> Option<(&Arc<Object>, u64)> {
        let address = pointer.address();
        let found = self.objects.iter().find(|object| object.addresses.contains(&address));
        found.map(|object| (object, address - object.addresses.start))
    }
}

impl Passed {
    fn of(argument: &Argument, known: &Objects) -> Passed {
        let passed = match argument {
            Argument::Null(size) => Some(Passed::Null(*size)),
            Argument::Bytes(bytes) => Some(Passed::Bytes(bytes.clone())),
            Argument::Memory { memory, object: Id::NULL, offset, .. } => {
                known.owner(&memory.store).map(|svm| Passed::Svm(svm, *offset))
            }
            Argument::Object(object, _) | Argument::Memory { object, .. } => {
                known.get(*object).map(Passed::Object)
            }
            Argument::Unknown(what) => Some(Passed::Unknown(what)),
        };
        passed.unwrap_or(Passed::Unknown("an object that had been released"))
    }

    fn set(&self, device: &Arc<Device>, kernel: Id, index: u64) -> Result<Call> {
        let word = size_of::<usize>() as u64;
        let (size, value) = match self {
            Passed::Null(0) => (word, Value::Null),
            Passed::Null(size) => (*size, Value::Null),
            Passed::Bytes(bytes) => (bytes.len() as u64, Value::Bytes(bytes.clone())),
            Passed::Object(object) => (word, object.twin(device)?),
            Passed::Svm(svm, offset) => {
                let pointer = svm.twin(device)?.to_pointer().offset(*offset);
                return Ok(call!(clSetKernelArgSVMPointer, kernel, index, pointer));
            }
            Passed::Unknown(what) => return Err(format!("it involves {what}")),
        };
        Ok(call!(clSetKernelArg, kernel, index, size, value))
    }
}
