//! Which functions of extensions a device has.

use cltape_api::{Entry, Id, Origin, Value, cl};

use crate::machine::{Device, versioned};
use crate::request::{Rejection, Request, Result, require};

/// A part of a function's name, and its extension. The first that matches counts.
const EXTENSIONS: [(&str, &str); 13] = [
    ("INTEL", "cl_intel_unified_shared_memory"),
    ("EGLSync", "cl_khr_egl_event"),
    ("EGL", "cl_khr_egl_image"),
    ("GLsync", "cl_khr_gl_event"),
    ("GL", "cl_khr_gl_sharing"),
    ("EXT", "cl_ext_device_fission"),
    ("SubGroup", "cl_khr_subgroups"),
    ("QueueWithProperties", "cl_khr_create_command_queue"),
    ("WithIL", "cl_khr_il_program"),
    ("Suggested", "cl_khr_suggested_local_work_size"),
    ("ImportMemory", "cl_arm_import_memory"),
    ("CommandBuffer", "cl_khr_command_buffer"),
    ("clCommand", "cl_khr_command_buffer"),
];

fn extension_of(entry: Entry) -> &'static str {
    let found = EXTENSIONS.iter().find(|(part, _)| entry.name().contains(part));
    found.map_or("an extension", |(_, extension)| extension)
}

/// Revision 0.9.5 added a parameter to most of the extension's functions.
fn has_superseded_command_buffers(device: &Device) -> bool {
    const REVISION: u32 = 9 << 12 | 5;
    versioned(&device.info, cl::CL_DEVICE_EXTENSIONS_WITH_VERSION)
        .any(|(name, version)| name == "cl_khr_command_buffer" && version < REVISION)
}

impl Request<'_> {
    pub(crate) fn check_extension(&self) -> Result {
        let extension = extension_of(self.call.entry);
        require!(self.device.has(extension), FeatureMissing, "{} lacks {extension}", self.device);
        if extension == "cl_intel_unified_shared_memory" {
            return Err(Rejection::NotEmulated(extension));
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
                row.symbol() == name
                    && !matches!(row.origin, Origin::Core(..))
                    && device.has(extension_of(*entry))
            });
            if has_superseded_command_buffers(device) { rows.next_back() } else { rows.next() }
        });
        row.map_or(Value::Null, |entry| Value::from_bytes(entry.name().as_bytes()))
    }
}
