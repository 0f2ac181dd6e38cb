//! Kernels, their arguments, and the memory that a launch touches.

use std::collections::BTreeMap;
use std::sync::Arc;

use cltape_api::{Args, Bytes, Call, Class, Entry, Id, Value, cl};
use cltape_objects::{Access, Memory, Mode, Store};
use cltape_source::{Param, ParamKind};

use super::Model;
use super::command::{Operand, Operands, Role};
use crate::key::{Detail, Key, Keyer};
use crate::rules::Use;
use crate::tolerance::Element;

const SYSTEM_SVM: &str = "a pointer to memory that OpenCL did not allocate (system SVM)";

/// What is known of a kernel's code.
pub(crate) struct Signature {
    pub(crate) name: Arc<str>,
    /// Empty if they are not known.
    params: Vec<Param>,
    globals: Option<Arc<Store>>,
    is_analysed: bool,
    pub(crate) prints: bool,
}

#[derive(Clone)]
pub(super) struct Kernel {
    pub(super) signature: Arc<Signature>,
    arguments: BTreeMap<u64, Argument>,
    /// By the name given to `clSetKernelExecInfo`.
    settings: BTreeMap<u64, Setting>,
}

#[derive(Clone)]
enum Argument {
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

#[derive(Clone)]
enum Setting {
    Flag(Bytes),
    Pointers(Vec<Argument>),
}

impl Signature {
    pub(crate) fn argument_name(&self, index: u64) -> String {
        match self.params.get(index as usize).filter(|param| !param.name.is_empty()) {
            Some(param) => format!("argument {index} ({})", param.name),
            None => format!("argument {index}"),
        }
    }
}

impl Kernel {
    pub(super) fn local_sizes(&self) -> Vec<(u64, u64)> {
        let sizes = self.arguments.iter().filter_map(|(&index, argument)| match argument {
            Argument::Null(size) => Some((index, *size)),
            _ => None,
        });
        sizes.collect()
    }
}

impl Model {
    pub(super) fn add_kernel(&mut self, id: Id, program: Id, name: &str) {
        let (Some(built), Some(object)) = (self.programs.get(&program), self.objects.get(program))
        else {
            return;
        };
        let analyses: Option<Vec<_>> = built
            .units
            .as_ref()
            .and_then(|units| units.iter().map(|unit| self.analyses.of(unit)).collect());
        let known = || analyses.iter().flatten();
        let mut found =
            known().flat_map(|analysis| &analysis.kernels).filter(|kernel| kernel.name == name);
        let params =
            found.next().map(|kernel| kernel.params.clone()).filter(|_| found.next().is_none());
        let has_globals = analyses.is_none() || known().any(|analysis| analysis.has_globals);
        let signature = Arc::new(Signature {
            name: name.into(),
            params: params.unwrap_or_default(),
            globals: has_globals.then(|| built.globals.clone()),
            is_analysed: analyses.is_some(),
            prints: known().any(|analysis| analysis.uses_printf),
        });
        self.add(id, Key::of((object.identity, name)), program);
        self.kernels.insert(
            id,
            Kernel { signature, arguments: BTreeMap::new(), settings: BTreeMap::new() },
        );
    }

    pub(super) fn clone_kernel(&mut self, id: Id, source: Id) {
        if let (Some(kernel), Some(object)) =
            (self.kernels.get(&source).cloned(), self.objects.get(source))
        {
            self.add(id, object.identity, object.parent);
            self.kernels.insert(id, kernel);
        }
    }

    pub(super) fn set_on_kernel(&mut self, call: &Call) {
        let (index, argument) = match call.args() {
            Args::clSetKernelArg { arg_index, .. } if self.sets_null_buffer(call) => {
                (arg_index, Argument::Null(0))
            }
            Args::clSetKernelArg { arg_index, arg_size, arg_value, .. } => {
                (arg_index, self.argument(arg_size, arg_value))
            }
            Args::clSetKernelArgSVMPointer { arg_index, arg_value, .. } => {
                (arg_index, self.pointer_argument(arg_value))
            }
            Args::clSetKernelExecInfo { kernel, param_name, param_value, .. } => {
                let setting = match param_value {
                    Value::Bytes(flag) => Setting::Flag(flag.clone()),
                    list => Setting::Pointers(
                        list.ints().iter().map(|&at| self.pointer_argument(at)).collect(),
                    ),
                };
                self.kernels
                    .get_mut(&kernel)
                    .map(|kernel| kernel.settings.insert(param_name, setting));
                return;
            }
            _ => return,
        };
        self.kernels
            .get_mut(&call.subject())
            .map(|kernel| kernel.arguments.insert(index, argument));
    }

    /// The kernel's identity and the parameter that a `clSetKernelArg` sets, if its source is known.
    fn parameter(&self, call: &Call) -> Option<(Key, &Param)> {
        let (kernel, index) = (call.subject(), usize::try_from(call.values[1].int()).ok()?);
        Some((
            self.objects.get(kernel)?.identity,
            self.kernels.get(&kernel)?.signature.params.get(index)?,
        ))
    }

    /// Whether a `clSetKernelArg` gives a null handle, whose size differs between architectures.
    pub(super) fn sets_null_buffer(&self, call: &Call) -> bool {
        let is_buffer =
            |(_, param): (_, &Param)| matches!(param.kind, ParamKind::Global | ParamKind::Constant);
        let is_zero = match &call.values[3] {
            Value::Bytes(bytes) => !is_set(bytes),
            value => value.is_null(),
        };
        is_zero && call.values[2].int() == self.word && self.parameter(call).is_some_and(is_buffer)
    }

    /// The place, the element type and the bytes of a floating-point argument that a call sets.
    pub(crate) fn float_argument<'c>(&self, call: &'c Call) -> Option<(Key, Element, &'c [u8])> {
        let (kernel, param) =
            (call.entry == Entry::clSetKernelArg).then(|| self.parameter(call))??;
        let element = Element::of(&param.type_name).filter(|_| param.kind == ParamKind::Value)?;
        Some((Key::of((kernel, call.values[1].int())), element, call.values[3].bytes()))
    }

    fn argument(&self, size: u64, value: &Value) -> Argument {
        match (value, self.objects.get(value.id())) {
            (Value::Null, _) => Argument::Null(size),
            (Value::Bytes(bytes), _) => Argument::Bytes(bytes.clone()),
            (Value::Id(id), Some(object)) if id.is(Class::Mem) => match self.memories.get(*id) {
                Some(memory) => Argument::Memory {
                    memory: memory.clone(),
                    object: *id,
                    identity: object.identity,
                    offset: 0,
                },
                None => Argument::Blind("a memory object whose contents cltape cannot see"),
            },
            (Value::Id(id), Some(object)) => Argument::Object(object.identity, *id),
            (Value::Id(_), None) => Argument::Blind("an object that had been released"),
            _ => Argument::Blind("an argument of more than 1 MiB"),
        }
    }

    fn pointer_argument(&self, address: u64) -> Argument {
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

    /// Adds a kernel's current arguments to the key of a launch.
    pub(super) fn key_arguments(&self, id: Id, keyer: &mut Keyer) {
        let Some(Kernel { signature, arguments, settings }) = self.kernels.get(&id) else { return };
        for (&index, argument) in arguments {
            self.key_argument(signature, index, argument, keyer, &|| {
                signature.argument_name(index)
            });
        }
        for (&name, setting) in settings {
            match setting {
                Setting::Flag(flag) => {
                    let is_system =
                        name == u64::from(cl::CL_KERNEL_EXEC_INFO_SVM_FINE_GRAIN_SYSTEM);
                    keyer.blind = keyer.blind.or((is_system && is_set(flag)).then_some(SYSTEM_SVM));
                    keyer.field((name, flag), || {
                        (format!("exec info {name:#x}"), Detail::Text(is_set(flag).to_string()))
                    });
                }
                Setting::Pointers(pointers) => {
                    for (position, pointer) in pointers.iter().enumerate() {
                        self.key_argument(signature, name, pointer, keyer, &|| {
                            format!("indirect pointer {position}")
                        });
                    }
                }
            }
        }
    }

    fn key_argument(
        &self,
        kernel: &Signature,
        index: u64,
        argument: &Argument,
        keyer: &mut Keyer,
        name: &dyn Fn() -> String,
    ) {
        let text = |text: String| (name(), Detail::Text(text));
        match argument {
            Argument::Null(size) => keyer.field((index, 0u8, size), || {
                text(if *size == 0 {
                    "NULL".into()
                } else {
                    format!("{size} bytes of local memory")
                })
            }),
            Argument::Bytes(bytes) => {
                keyer.field((index, 1u8, self.rules.scalar(&kernel.name, index, bytes)), || {
                    let type_name =
                        kernel.params.get(index as usize).map(|param| param.type_name.clone());
                    (name(), Detail::Scalar { bytes: bytes.to_vec(), type_name })
                })
            }
            Argument::Object(identity, id) => {
                keyer.field((index, 2u8, identity), || text(self.label(*id)))
            }
            Argument::Memory { memory, identity, offset, .. } => {
                keyer.field((index, 3u8, identity, offset), || {
                    text(super::call_key::memory_label(memory, *offset))
                });
            }
            Argument::Blind(what) => {
                keyer.blind = Some(what);
                keyer.field((index, 4u8), || text((*what).to_owned()));
            }
        }
    }

    /// Adds the memory that a launch of the kernel would touch now.
    pub(super) fn launch_operands(&self, id: Id, operands: &mut Operands) {
        let Some(Kernel { signature, arguments, settings }) = self.kernels.get(&id) else { return };
        for (&index, argument) in arguments {
            let Argument::Memory { memory, .. } = argument else { continue };
            let may_write = !memory.is_read_only()
                && signature.params.get(index as usize).is_none_or(|param| param.may_write);
            let mode = match self.rules.use_of(&signature.name, index) {
                Some(Use::Output) if may_write => Mode::Overwrite,
                None if may_write => Mode::Modify,
                _ => Mode::Read,
            };
            let role = Role::Argument(signature.clone(), index);
            operands.push(Operand {
                access: Access::whole(memory, mode),
                keyed: mode != Mode::Overwrite,
                role,
            });
        }
        let mut indirect = Vec::new();
        for setting in settings.values() {
            match setting {
                Setting::Pointers(pointers) => {
                    indirect.extend(pointers.iter().filter_map(|pointer| match pointer {
                        Argument::Memory { memory, .. } => Some(memory),
                        _ => None,
                    }))
                }
                // Intel's indirect access: the kernel may reach any allocation.
                Setting::Flag(flag) if is_set(flag) => {
                    let mut all: Vec<_> = self.memories.pointers().collect();
                    all.sort_by_key(|memory| memory.store.number);
                    indirect.extend(all);
                }
                Setting::Flag(_) => {}
            }
        }
        let whole = |memory| Operand {
            access: Access::whole(memory, Mode::Modify),
            keyed: true,
            role: Role::Indirect,
        };
        operands.extend(indirect.into_iter().map(whole));
        operands.extend(signature.globals.iter().map(|store| Operand {
            access: Access { store: store.clone(), range: 0..1, mode: Mode::Modify },
            keyed: true,
            role: if signature.is_analysed { Role::Globals } else { Role::AssumedGlobals },
        }));
    }

    pub(super) fn memory_arguments(&self, id: Id) -> Vec<Id> {
        let arguments =
            self.kernels.get(&id).into_iter().flat_map(|kernel| kernel.arguments.values());
        let objects = arguments.filter_map(|argument| match argument {
            Argument::Memory { object, .. } => Some(*object),
            _ => None,
        });
        objects.collect()
    }

    pub(crate) fn kernel_name(&self, id: Id) -> Option<&str> {
        self.kernels.get(&id).map(|kernel| &*kernel.signature.name)
    }
}

fn is_set(flag: &[u8]) -> bool {
    flag.iter().any(|&byte| byte != 0)
}
