//! Which functions of extensions a device has.

use cltape_api::{Entry, Extension, Id, Origin, Value, cl};

use crate::machine::{Device, versioned};
use crate::request::{Rejection, Request, Result, require};

/// Whether the emulated device offers an extension's functions. Without them an application takes
/// the path that it has for other drivers.
fn is_offered(extension: Extension) -> bool {
    !matches!(
        extension,
        Extension::cl_arm_shared_virtual_memory
            | Extension::cl_ext_buffer_device_address
            | Extension::cl_ext_image_requirements_info
            | Extension::cl_intel_accelerator
            | Extension::cl_khr_command_buffer_mutable_dispatch
            | Extension::cl_khr_external_memory
            | Extension::cl_khr_semaphore
            | Extension::cl_qcom_ext_host_ptr
            | Extension::cl_qcom_perf_hint
            | Extension::cl_qcom_recordable_queues
    )
}

fn has_older(device: &Device, extension: Extension, revision: u32) -> bool {
    versioned(&device.info, cl::CL_DEVICE_EXTENSIONS_WITH_VERSION)
        .any(|(name, version)| name == extension.name() && version < revision)
}

impl Request<'_> {
    pub(crate) fn check_extension(&self) -> Result {
        let Some(extension) = self.call.row().extension else { return Ok(()) };
        let name = extension.name();
        require!(self.device.has(name), FeatureMissing, "{} lacks {name}", self.device);
        if extension == Extension::cl_intel_unified_shared_memory || !is_offered(extension) {
            return Err(Rejection::NotEmulated(name));
        }
        Ok(())
    }

    /// The row of an extension function, if a device has it. A null platform stands for all.
    pub(crate) fn fetch(&self, platform: Id, name: &str) -> Value {
        let platforms = self.mock.machine.platforms.iter();
        let asked = platforms.filter(|each| platform.is_null() || each.id == platform);
        let row = asked.flat_map(|platform| &platform.devices).find_map(|device| {
            let entry = Entry::for_symbol(name, |it, revision| has_older(device, it, revision))?;
            let (extension, origin) = (entry.row().extension?, entry.row().origin);
            // Loaders export the functions of OpenGL sharing, so applications count on them.
            let is_usable = extension.gap().is_none() || origin != Origin::Fetched;
            (device.has(extension.name()) && is_offered(extension) && is_usable).then_some(entry)
        });
        row.map_or(Value::Null, |entry| Value::from_bytes(entry.name().as_bytes()))
    }
}
