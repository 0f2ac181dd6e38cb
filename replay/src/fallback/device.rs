//! The emulated device, once it has been started.

use std::sync::Arc;

use cltape_api::{Call, Class, Entry, Host, Id, Pointer, Reply, Value, status_name};

use super::{Emulator, Result};

pub(crate) struct Device {
    pub(super) driver: Box<dyn Emulator>,
    pub(super) host: &'static dyn Host,
    /// The capture's platforms. The emulated device numbers them by their positions here.
    pub(super) platforms: Vec<Id>,
}

/// An object or SVM allocation of the emulated device, which is released when this is dropped.
pub(super) struct Owned {
    device: Arc<Device>,
    pub(super) value: Value,
    /// The context of an SVM allocation.
    context: Id,
}

/// Host memory of cltape's own.
pub(super) struct Scratch {
    host: &'static dyn Host,
    pub(super) pointer: Pointer,
}

impl Device {
    /// Makes a call that has to succeed.
    pub(super) fn demand(&self, call: &Call) -> Result<Reply> {
        let reply = self.driver.call(call);
        if reply.succeeded(call) { Ok(reply) } else { Err(refusal(call, reply.status)) }
    }

    pub(super) fn own(self: &Arc<Self>, value: Value, made_by: &Call) -> Owned {
        Owned { device: self.clone(), value, context: made_by.subject() }
    }

    pub(super) fn create(self: &Arc<Self>, call: Call) -> Result<Owned> {
        Ok(self.own(self.demand(&call)?.result, &call))
    }

    pub(super) fn scratch(&self, length: u64) -> Result<Scratch> {
        let pointer = self.host.allocate(length.max(1), self.host.page_size());
        let pointer = pointer.ok_or_else(|| format!("{length} bytes cannot be allocated"))?;
        Ok(Scratch { host: self.host, pointer })
    }

    /// The first device that a query lists.
    pub(super) fn first_device(&self, entry: Entry, object: Id, name: u32) -> Id {
        let all = self.driver.info(entry, object, name);
        all.and_then(|all| all.ids().first().copied()).unwrap_or_default()
    }

    /// The emulated device's handle for a platform or root device of the capture.
    pub(super) fn fixed(&self, id: Id) -> Id {
        renumbered(id, |platform| {
            let position = self.platforms.iter().position(|&known| known == platform)?;
            Some(Id::new(Class::Platform, position as u32))
        })
    }

    /// The reverse of [`Device::fixed`].
    pub(super) fn recorded(&self, id: Id) -> Id {
        renumbered(id, |platform| self.platforms.get(platform.number() as usize).copied())
    }
}

fn renumbered(id: Id, platform: impl Fn(Id) -> Option<Id>) -> Id {
    match id.class() {
        Some(Class::Platform) => platform(id),
        Some(Class::Device) => platform(id.platform()).map(|it| Id::device(it, id.number() as u8)),
        _ => None,
    }
    .unwrap_or(id)
}

pub(super) fn refusal(call: &Call, status: i32) -> String {
    format!("the emulated device gave {} for {}", status_name(status), call.row().symbol())
}

impl Drop for Owned {
    fn drop(&mut self) {
        let entry = match self.value.id().class().and_then(Class::release) {
            Some(release) => release,
            _ if self.value.int() != 0 => Entry::clSVMFree,
            _ => return,
        };
        let context = (entry == Entry::clSVMFree).then_some(Value::Id(self.context));
        self.device.driver.call(&Call::new(entry, context.into_iter().chain([self.value.clone()])));
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        self.host.free(self.pointer);
    }
}
