//! Which functions of extensions a device has.

use cltape_api::{Entry, Extension, Id, Value, cl};

use crate::machine::{Device, versioned};
use crate::request::{Rejection, Request, Result, require};

/// Revision 0.9.5 added a parameter to most of the extension's functions.
fn has_superseded_command_buffers(device: &Device) -> bool {
    const REVISION: u32 = 9 << 12 | 5;
    versioned(&device.info, cl::CL_DEVICE_EXTENSIONS_WITH_VERSION)
        .any(|(name, version)| name == "cl_khr_command_buffer" && version < REVISION)
}

impl Request<'_> {
    pub(crate) fn check_extension(&self) -> Result {
        let Some(extension) = self.call.row().extension else { return Ok(()) };
        let name = extension.name();
        require!(self.device.has(name), FeatureMissing, "{} lacks {name}", self.device);
        if extension == Extension::cl_intel_unified_shared_memory {
            return Err(Rejection::NotEmulated(name));
        }
        Ok(())
    }

    /// The row of an extension function, if a device has it. A null platform stands for all.
    pub(crate) fn fetch(&self, platform: Id, name: &str) -> Value {
        let platforms = self.mock.machine.platforms.iter();
        let asked = platforms.filter(|each| platform.is_null() || each.id == platform);
        let row = asked.flat_map(|platform| &platform.devices).find_map(|device| {
            let mut rows = Entry::ALL.iter().copied().filter(|entry| {
                let row = entry.row();
                row.symbol() == name && row.extension.is_some_and(|it| device.has(it.name()))
            });
            if has_superseded_command_buffers(device) { rows.next_back() } else { rows.next() }
        });
        row.map_or(Value::Null, |entry| Value::from_bytes(entry.name().as_bytes()))
    }
}
