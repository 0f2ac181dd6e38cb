//! The part that a kernel's arguments have in the key of a launch.

use cltape_api::{Call, Change, Id, Setting};
use cltape_state::{Argument, ExecInfo, Kernel, Signature, Slot};

use super::Model;
use crate::key::{Detail, Key, Keyer};

/// What follows an argument's index in a key.
#[derive(Clone, Copy)]
enum Form {
    Null,
    /// A scalar of four bytes, which most are.
    Word,
    Bytes,
    Object,
    Memory,
    Unknown,
    ExecInfo,
}

impl Form {
    /// The form and the index share a word, since a short key is faster to hash.
    fn at(self, index: u64) -> u64 {
        index << 3 | self as u64
    }
}

impl Model {
    /// Adds a kernel's current arguments to the key of a launch.
    #[inline]
    pub(super) fn key_arguments(&self, kernel: &Kernel, keyer: &mut Keyer) {
        self.key_named_arguments(kernel, keyer, &|index| kernel.signature.argument_name(index));
    }

    #[inline]
    fn key_named_arguments(
        &self,
        kernel: &Kernel,
        keyer: &mut Keyer,
        name: &dyn Fn(u64) -> String,
    ) {
        let Kernel { signature, arguments, exec_info, .. } = kernel;
        for &Slot { index, ref argument, .. } in arguments {
            self.key_argument(signature, index, argument, keyer, &|| name(index));
        }
        if !exec_info.is_empty() {
            self.key_exec_info(kernel, keyer);
        }
    }

    fn key_exec_info(&self, Kernel { signature, exec_info, .. }: &Kernel, keyer: &mut Keyer) {
        for (&name, (info, _)) in exec_info {
            match info {
                ExecInfo::Bytes(bytes) => keyer.field((Form::ExecInfo.at(name), bytes), || {
                    (format!("exec info {name:#x}"), Detail::Text(format!("{bytes:02x?}")))
                }),
                ExecInfo::Pointers(pointers) => {
                    for (position, pointer) in pointers.iter().enumerate() {
                        self.key_argument(signature, name, pointer, keyer, &|| {
                            format!("indirect pointer {position}")
                        });
                    }
                }
                ExecInfo::Unknown(what) => {
                    self.key_argument(signature, name, &Argument::Unknown(what), keyer, &|| {
                        format!("exec info {name:#x}")
                    });
                }
            }
        }
    }

    /// Adds the changes that a call makes to the launches in a command buffer.
    pub(super) fn key_changes(&self, call: &Call, keyer: &mut Keyer) {
        for change @ Change { setting, index, value, .. } in call.changes() {
            let position = self.tracker.changed_position(call, change);
            if position.is_none() {
                keyer.unsupported = Some("a change to a launch that is not in the command buffer");
            }
            let has_sizes =
                matches!(setting, Setting::GlobalOffset | Setting::GlobalSize | Setting::LocalSize);
            let sizes = has_sizes.then(|| value.ints());
            keyer.field((position, setting, index, sizes), || {
                let name = Setting::NAMES[*setting as usize].1;
                let text = sizes.map_or(index.to_string(), |sizes| format!("{sizes:?}"));
                (
                    format!("the changed {name} of launch {}", position.unwrap_or(0)),
                    Detail::Text(text),
                )
            });
        }
        for (position, kernel) in self.tracker.changed_launches(call) {
            self.key_named_arguments(&kernel, keyer, &|index| {
                format!("{} of launch {position}", kernel.signature.argument_name(index))
            });
        }
    }

    #[inline(always)]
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
            Argument::Null(0) => keyer.field((Form::Null.at(index), 0u64), || text("NULL".into())),
            Argument::Null(size) => {
                keyer.field((Form::Null.at(index), size), || {
                    text(format!("{size} bytes of local memory"))
                });
            }
            Argument::Bytes(bytes) => {
                let describe = || {
                    let type_name =
                        kernel.params.get(index as usize).map(|param| param.type_name.clone());
                    (name(), Detail::Scalar { bytes: bytes.to_vec(), type_name })
                };
                match *self.rules.scalar(&kernel.name, index, bytes) {
                    [a, b, c, d] => keyer
                        .field((Form::Word.at(index), u32::from_le_bytes([a, b, c, d])), describe),
                    ref kept => keyer.field((Form::Bytes.at(index), kept), describe),
                }
            }
            Argument::Object(id, label) => {
                keyer.field((Form::Object.at(index), Key::from(*label)), || text(self.label(*id)))
            }
            Argument::Memory { memory, object, label, offset } => {
                let identity = match *object {
                    Id::NULL => self.allocations.of(&memory.store).identity,
                    _ => Key::from(*label),
                };
                keyer.field((Form::Memory.at(index), identity, offset), || {
                    text(super::call_key::memory_label(memory, *offset))
                });
            }
            Argument::Unknown(what) => {
                keyer.unsupported = Some(what);
                keyer.field(Form::Unknown.at(index), || text((*what).to_owned()));
            }
        }
    }
}
