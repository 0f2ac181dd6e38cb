//! The part that a kernel's arguments have in the key of a launch.

use cltape_api::{Call, Change, Id, Setting};
use cltape_state::{Argument, ExecInfo, Kernel, Signature, Slot};

use super::Model;
use crate::key::{Detail, Key, Keyer};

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
        for (&name, (info, _)) in exec_info {
            match info {
                ExecInfo::Bytes(bytes) => keyer.field((name, bytes), || {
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
            Argument::Null(0) => keyer.field((index, 0u8, 0u64), || text("NULL".into())),
            Argument::Null(size) => {
                keyer.field((index, 0u8, size), || text(format!("{size} bytes of local memory")));
            }
            Argument::Bytes(bytes) => {
                keyer.field((index, 1u8, self.rules.scalar(&kernel.name, index, bytes)), || {
                    let type_name =
                        kernel.params.get(index as usize).map(|param| param.type_name.clone());
                    (name(), Detail::Scalar { bytes: bytes.to_vec(), type_name })
                })
            }
            Argument::Object(id, label) => {
                keyer.field((index, 2u8, Key::from(*label)), || text(self.label(*id)))
            }
            Argument::Memory { memory, object, label, offset } => {
                let identity = match *object {
                    Id::NULL => self.allocations.of(&memory.store).identity,
                    _ => Key::from(*label),
                };
                keyer.field((index, 3u8, identity, offset), || {
                    text(super::call_key::memory_label(memory, *offset))
                });
            }
            Argument::Unknown(what) => {
                keyer.unsupported = Some(what);
                keyer.field((index, 4u8), || text((*what).to_owned()));
            }
        }
    }
}
