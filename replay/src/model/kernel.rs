//! Kernels, their arguments, and the memory that a launch touches.

use std::collections::BTreeMap;
use std::sync::Arc;

use cltape_api::{Args, Bytes, Call, Id, Value, cl};
use cltape_state::{Access, Mode, Store};

use super::Model;
use super::argument::{Argument, Given, SYSTEM_SVM};
use super::command::{Operand, Operands, Role};
use super::signature::Signature;
use crate::key::{Detail, Key, Keyer};
use crate::rules::Use;

#[derive(Clone)]
pub(super) struct Kernel {
    pub(super) signature: &'static Signature,
    globals: Option<Arc<Store>>,
    /// In the order of their indices.
    arguments: Vec<(u64, Argument)>,
    /// By the name given to `clSetKernelExecInfo`.
    settings: BTreeMap<u64, Setting>,
}

#[derive(Clone)]
enum Setting {
    Flag(Bytes),
    Pointers(Vec<Argument>),
}

impl Kernel {
    /// The place of an argument that is about to be set.
    #[inline]
    pub(super) fn argument(&mut self, index: u64) -> &mut Argument {
        let at = match self.arguments.get(index as usize) {
            Some((known, _)) if *known == index => index as usize,
            _ => self.arguments.binary_search_by_key(&index, |(known, _)| *known).unwrap_or_else(
                |at| {
                    self.arguments.insert(at, (index, Argument::Null(0)));
                    at
                },
            ),
        };
        &mut self.arguments[at].1
    }

    /// An argument that has been set, as have all before it.
    #[inline]
    pub(super) fn known_argument(&mut self, index: u64) -> Option<&mut Argument> {
        let (known, argument) = self.arguments.get_mut(index as usize)?;
        (*known == index).then_some(argument)
    }

    pub(super) fn local_sizes(&self) -> Vec<(u64, u64)> {
        let sizes = self.arguments.iter().filter_map(|(index, argument)| match argument {
            Argument::Null(size) => Some((*index, *size)),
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
        let signature = Signature {
            name: name.into(),
            params: params.unwrap_or_default(),
            is_analysed: analyses.is_some(),
            prints: known().any(|analysis| analysis.uses_printf),
        };
        let kernel = Kernel {
            signature: signature.interned(),
            globals: has_globals.then(|| built.globals.clone()),
            arguments: Vec::new(),
            settings: BTreeMap::new(),
        };
        self.add(id, Key::of((object.identity, name)), program);
        self.kernels.insert(id, kernel);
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
        if let Some(given) = Given::of(call) {
            return self.set_argument(given);
        }
        match call.args() {
            Args::clSetKernelArgSVMPointer { kernel, arg_index, arg_value } => {
                let argument = self.pointer_argument(arg_value.address());
                if let Some(kernel) = self.kernels.get_mut(&kernel) {
                    *kernel.argument(arg_index) = argument;
                }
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
            }
            _ => {}
        }
    }

    /// Adds a kernel's current arguments to the key of a launch.
    pub(super) fn key_arguments(&self, id: Id, keyer: &mut Keyer) {
        let Some(Kernel { signature, arguments, settings, .. }) = self.kernels.get(&id) else {
            return;
        };
        for &(index, ref argument) in arguments {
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
        let Some(Kernel { signature, globals, arguments, settings }) = self.kernels.get(&id) else {
            return;
        };
        for &(index, ref argument) in arguments {
            let Argument::Memory { memory, .. } = argument else { continue };
            let may_write = !memory.is_read_only()
                && signature.params.get(index as usize).is_none_or(|param| param.may_write);
            let mode = match self.rules.use_of(&signature.name, index) {
                Some(Use::Output) if may_write => Mode::Overwrite,
                None if may_write => Mode::Modify,
                _ => Mode::Read,
            };
            let role = Role::Argument(signature, index);
            operands.push(Operand {
                access: Access::whole(memory, mode),
                keyed: mode != Mode::Overwrite,
                role,
            });
        }
        if settings.is_empty() && globals.is_none() {
            return;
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
        operands.extend(globals.iter().map(|store| Operand {
            access: Access { store: store.clone(), range: 0..1, mode: Mode::Modify },
            keyed: true,
            role: if signature.is_analysed { Role::Globals } else { Role::AssumedGlobals },
        }));
    }

    pub(super) fn memory_arguments(&self, id: Id) -> Vec<Id> {
        let arguments = self.kernels.get(&id).into_iter().flat_map(|kernel| &kernel.arguments);
        let objects = arguments.filter_map(|(_, argument)| match argument {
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
