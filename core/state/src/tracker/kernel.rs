//! Kernels, their arguments, and the memory that a launch touches.

use std::collections::BTreeMap;
use std::sync::Arc;

use cltape_api::{Args, Bytes, Call, Class, Entry, Id, Kind, Reply, Value, cl};
use cltape_source::{Param, ParamKind};

use super::{Label, Operand, Operands, Signature, State, Tracker, Via};
use crate::{Access, Memory, Mode, Store};

/// The query of `cl_ext_buffer_device_address`.
const CL_MEM_DEVICE_ADDRESS_EXT: u32 = 0x5001;

const SYSTEM_SVM: &str = "a pointer to memory that OpenCL did not allocate (system SVM)";

#[derive(Clone)]
pub struct Kernel {
    pub signature: &'static Signature,
    /// Stands for the variables of its program, if that may have any.
    globals: Option<Arc<Store>>,
    /// The arguments that have been set, in the order of their indices.
    pub arguments: Vec<Slot>,
    /// What `clSetKernelExecInfo` has set, by its `param_name`, with the number of that call.
    pub exec_info: BTreeMap<u64, (ExecInfo, usize)>,
}

#[derive(Clone)]
pub struct Slot {
    pub index: u64,
    pub argument: Argument,
    /// The number of the call that set it.
    pub set_by: usize,
}

#[derive(Clone)]
pub enum Argument {
    /// Local memory of this size, or a null buffer.
    Null(u64),
    Bytes(Bytes),
    /// A sampler or a queue.
    Object(Id, Label),
    /// The object is null for SVM, where the pointer lies at `offset` in its allocation.
    Memory {
        memory: Memory,
        object: Id,
        label: Label,
        offset: u64,
    },
    /// What the tracker cannot follow, as a message would name it.
    Unknown(&'static str),
}

#[derive(Clone)]
pub enum ExecInfo {
    Bytes(Bytes),
    Pointers(Vec<Argument>),
    /// The kernel may use any memory of the process.
    Unknown(&'static str),
}

/// What one call sets on a kernel.
pub(super) enum KernelSetting {
    Argument(Slot),
    ExecInfo(u64, (ExecInfo, usize)),
}

/// The arguments of a `clSetKernelArg`.
#[derive(Clone, Copy)]
pub struct SetArgument<'a> {
    pub kernel: Id,
    pub index: u64,
    pub size: u64,
    pub value: &'a Value,
}

impl<'a> SetArgument<'a> {
    #[inline]
    pub fn of(call: &'a Call) -> Option<SetArgument<'a>> {
        let (Entry::clSetKernelArg, [kernel, index, size, value]) = (call.entry, &call.values[..])
        else {
            return None;
        };
        Some(SetArgument { kernel: kernel.id(), index: index.int(), size: size.int(), value })
    }
}

impl<'a> From<&'a cltape_api::Argument> for SetArgument<'a> {
    fn from(argument: &'a cltape_api::Argument) -> SetArgument<'a> {
        let cltape_api::Argument { kernel, index, size, ref value } = *argument;
        SetArgument { kernel, index: index.into(), size, value }
    }
}

fn is_zero(bytes: &[u8]) -> bool {
    bytes.iter().all(|&byte| byte == 0)
}

impl Kernel {
    fn set(&mut self, slot: Slot) {
        match self.arguments.binary_search_by_key(&slot.index, |known| known.index) {
            Ok(at) => self.arguments[at] = slot,
            Err(at) => self.arguments.insert(at, slot),
        }
    }

    pub(super) fn apply(&mut self, setting: KernelSetting) {
        match setting {
            KernelSetting::Argument(slot) => self.set(slot),
            KernelSetting::ExecInfo(name, info) => _ = self.exec_info.insert(name, info),
        }
    }

    /// The memory objects among its arguments.
    pub(super) fn objects(&self) -> impl Iterator<Item = Id> {
        self.arguments.iter().filter_map(|slot| match slot.argument {
            Argument::Memory { object, .. } => Some(object),
            _ => None,
        })
    }
}

impl Tracker {
    pub(super) fn add_kernel(&mut self, id: Id, program: Id, name: &str) {
        let (signature, globals) = self.signature(program, name);
        let (arguments, exec_info) = Default::default();
        self.add(id, program, State::Kernel(Kernel { signature, globals, arguments, exec_info }));
    }

    pub(super) fn clone_kernel(&mut self, id: Id, source: Id) {
        if let Some((kernel, object)) = self.kernel(source).cloned().zip(self.get(source)) {
            self.add(id, object.parent, State::Kernel(kernel));
        }
    }

    #[inline]
    fn kernel_mut(&mut self, id: Id) -> Option<&mut Kernel> {
        match &mut self.objects.get_mut(id)?.state {
            State::Kernel(kernel) => Some(kernel),
            _ => None,
        }
    }

    /// The name of a kernel. It is empty if the user has not said what it is.
    pub fn kernel_name(&self, id: Id) -> Option<&'static str> {
        self.kernel(id).map(|kernel| &*kernel.signature.name)
    }

    /// The name of the one kernel that a call makes or uses.
    pub fn kernel_of(&self, call: &Call) -> Option<String> {
        match call.args() {
            Args::clCreateKernel { kernel_name, .. } => Some(kernel_name.text()),
            _ => self
                .kernel_name(call.find(|it| it == Kind::Handle(Class::Kernel)).id())
                .map(String::from),
        }
    }

    /// The parameter at an index, if the kernel's source is known.
    #[inline]
    pub fn parameter(&self, kernel: Id, index: u64) -> Option<&'static Param> {
        self.kernel(kernel)?.signature.params.get(usize::try_from(index).ok()?)
    }

    /// Whether the value is a handle, even a null one, whose size differs between architectures.
    #[inline]
    pub fn passes_handle(&self, set: SetArgument<'_>) -> bool {
        let is_null = match set.value {
            Value::Id(_) => return true,
            _ if set.size != self.settings.word => false,
            Value::Bytes(bytes) => is_zero(bytes),
            value => value.is_null(),
        };
        let is_buffer =
            |param: &Param| matches!(param.kind, ParamKind::Global | ParamKind::Constant);
        is_null && self.parameter(set.kernel, set.index).is_some_and(is_buffer)
    }

    /// Takes in a `clSetKernelArg` that has succeeded, with no need for a [`Call`].
    pub fn set_argument(&mut self, set: SetArgument<'_>) {
        let slot = self.slot(set);
        if let Some(kernel) = self.kernel_mut(set.kernel) {
            kernel.set(slot);
        }
    }

    #[inline]
    fn slot(&self, set: SetArgument<'_>) -> Slot {
        let argument = match set.value {
            _ if set.value.id().is_null() && self.passes_handle(set) => Argument::Null(0),
            Value::Null => Argument::Null(set.size),
            Value::Bytes(bytes) => Argument::Bytes(bytes.clone()),
            &Value::Id(id) => match (self.get(id), self.memories.get(id).cloned()) {
                (None, _) => Argument::Unknown("an object that had been released"),
                (Some(object), Some(memory)) => {
                    Argument::Memory { memory, object: id, label: object.label, offset: 0 }
                }
                _ if id.is(Class::Mem) => {
                    Argument::Unknown("a memory object whose contents cltape cannot see")
                }
                (Some(object), None) => Argument::Object(id, object.label),
            },
            _ => Argument::Unknown("an argument of more than 1 MiB"),
        };
        Slot { index: set.index, argument, set_by: self.number }
    }

    /// The same, but faster, for a scalar of the size that the argument has already, or for the
    /// memory object that it has already. It changes nothing, and gives false, for any other value.
    #[inline(always)]
    pub fn repeat_argument(&mut self, set: SetArgument<'_>) -> bool {
        let is_word = set.size == self.settings.word;
        let slot =
            self.kernel_mut(set.kernel).and_then(|it| it.arguments.get_mut(set.index as usize));
        match (slot.filter(|it| it.index == set.index).map(|it| &mut it.argument), set.value) {
            (Some(Argument::Bytes(old)), Value::Bytes(new)) if old.len() as u64 == set.size => {
                let may_be_null = is_word && is_zero(new);
                (!may_be_null).then(|| old.clone_from(new)).is_some()
            }
            (Some(Argument::Memory { object, .. }), Value::Id(id)) => {
                object == id && is_word && self.objects.get(*id).is_some()
            }
            _ => false,
        }
    }

    pub(super) fn set_on_kernel(&mut self, call: &Call) {
        if let Some(set) = SetArgument::of(call) {
            self.set_argument(set);
        } else if let Some(setting) = self.kernel_setting(call)
            && let Some(kernel) = self.kernel_mut(call.subject())
        {
            kernel.apply(setting);
        }
    }

    /// What a call sets on its kernel.
    pub(super) fn kernel_setting(&self, call: &Call) -> Option<KernelSetting> {
        const SYSTEM: [u32; 2] = [
            cl::CL_KERNEL_EXEC_INFO_SVM_FINE_GRAIN_SYSTEM,
            cl::CL_KERNEL_EXEC_INFO_SVM_FINE_GRAIN_SYSTEM_ARM,
        ];
        if let Some(set) = SetArgument::of(call) {
            return Some(KernelSetting::Argument(self.slot(set)));
        }
        let set_by = self.number;
        let argument = |index, argument| KernelSetting::Argument(Slot { index, argument, set_by });
        Some(match call.args() {
            Args::clSetKernelArgSVMPointer { arg_index, arg_value, .. } => {
                argument(arg_index, self.pointer_argument(arg_value.address()))
            }
            // Every buffer whose address the application knows is an operand of every launch.
            Args::clSetKernelArgDevicePointerEXT { arg_index, arg_value, .. } => {
                argument(arg_index, Argument::Bytes(arg_value.to_le_bytes()[..].into()))
            }
            Args::clSetKernelExecInfo { param_name, param_value, .. } => {
                let info = match param_value {
                    Value::Bytes(flag)
                        if SYSTEM.contains(&(param_name as u32)) && !is_zero(flag) =>
                    {
                        ExecInfo::Unknown(SYSTEM_SVM)
                    }
                    Value::Bytes(bytes) => ExecInfo::Bytes(bytes.clone()),
                    list => ExecInfo::Pointers(
                        list.ints().iter().map(|&at| self.pointer_argument(at)).collect(),
                    ),
                };
                KernelSetting::ExecInfo(param_name, (info, set_by))
            }
            _ => return None,
        })
    }

    fn pointer_argument(&self, address: u64) -> Argument {
        match self.memories.at(address) {
            Some((memory, offset)) => {
                let (memory, label) = (memory.clone(), Label::default());
                Argument::Memory { memory, object: Id::NULL, label, offset }
            }
            None if address == 0 => Argument::Null(0),
            None => Argument::Unknown(SYSTEM_SVM),
        }
    }

    /// Once the application knows the address of a buffer, it can pass that to any kernel as data.
    pub(super) fn note_device_address(&mut self, call: &Call, reply: &Reply) {
        if call.query() == Some(CL_MEM_DEVICE_ADDRESS_EXT)
            && let (Some(answer), Some(_)) = (reply.info(call), self.memories.get(call.subject()))
        {
            let raw = answer.bytes().first_chunk().copied().map(u64::from_le_bytes);
            let address = raw.or(answer.ints().first().copied()).unwrap_or(answer.int());
            self.addressed.insert(call.subject(), address);
        }
    }

    /// Adds the memory that a launch of the kernel would touch now.
    #[inline]
    pub(super) fn launch_operands(&self, kernel: &Kernel, operands: &mut Operands) {
        let Kernel { signature, globals, arguments, exec_info } = kernel;
        let mut add = |memory: &Memory, object, may_write: bool, via| {
            let mode = if may_write && !memory.is_read_only() { Mode::Modify } else { Mode::Read };
            operands.push(Operand { access: Access::whole(memory, mode), object, via });
        };
        for &Slot { index, ref argument, .. } in arguments {
            if let Argument::Memory { memory, object, .. } = argument {
                let may_write = signature.params.get(index as usize).is_none_or(|it| it.may_write);
                add(memory, *object, may_write, Via::Argument(signature, index));
            }
        }
        for (info, _) in exec_info.values() {
            match info {
                ExecInfo::Pointers(pointers) => {
                    for pointer in pointers {
                        if let Argument::Memory { memory, .. } = pointer {
                            add(memory, Id::NULL, true, Via::Indirect);
                        }
                    }
                }
                ExecInfo::Bytes(flag) if is_zero(flag) => {}
                // As with Intel's indirect access, the kernel may reach any allocation.
                _ => {
                    let mut all: Vec<_> = self.memories.pointers().collect();
                    all.sort_by_key(|memory| memory.store.number);
                    all.into_iter().for_each(|memory| add(memory, Id::NULL, true, Via::Indirect));
                }
            }
        }
        for (&id, &address) in &self.addressed {
            self.memories
                .get(id)
                .into_iter()
                .for_each(|it| add(it, id, true, Via::Address(address)));
        }
        operands.extend(globals.iter().map(|store| Operand {
            access: Access { store: store.clone(), range: 0..1, mode: Mode::Modify },
            object: Id::NULL,
            via: if signature.is_analysed { Via::Globals } else { Via::AssumedGlobals },
        }));
    }
}
