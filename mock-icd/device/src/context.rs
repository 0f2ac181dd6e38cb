//! Contexts.

use cltape_api::{Class, Id, Ids, Ints, Value, cl};
use cltape_profile::Check;

use crate::machine::Device;
use crate::request::{Rejection, Request, Result, check, int, ints, pairs, require};

pub(crate) struct Context {
    pub(crate) devices: Ids,
    properties: Ints,
}

impl<'a> Request<'a> {
    pub(crate) fn create_context(&mut self, properties: &[u64], listed: &[Id]) -> Result {
        let named = self.platform_in(properties)?;
        require!(!listed.is_empty(), ListMalformed, "a context needs a device");
        let platform = named.unwrap_or(self.device.id.platform());
        let mut devices = Ids::new();
        for &id in listed {
            let root = self.root(id).ok_or_else(|| self.invalid(id, Class::Device))?;
            require!(root.id.platform() == platform, OtherDevice, "{id} is not of {platform}");
            let is_available = root.info.get(cl::CL_DEVICE_AVAILABLE) != Some(&Value::Int(0));
            check!(self, is_available, DeviceUnavailable, "{root} is not available");
            if !devices.contains(&id) {
                devices.push(id);
            }
        }
        self.check_context_properties(properties)?;
        self.create(listed, Context { devices, properties: properties.into() });
        Ok(())
    }

    pub(crate) fn create_context_from_type(&mut self, properties: &[u64], wanted: u64) -> Result {
        let platform = self.platform_in(properties)?.unwrap_or(Id::new(Class::Platform, 0));
        let devices = self.devices_of_type(platform, wanted)?;
        self.require_some(&devices, wanted)?;
        self.device = self.root(devices[0]).unwrap_or(self.device);
        self.create_context(properties, &devices)
    }

    fn platform_in(&self, properties: &[u64]) -> Result<Option<Id>> {
        let named = properties
            .as_chunks()
            .0
            .iter()
            .find(|[name, _]| *name == cl::CL_CONTEXT_PLATFORM as u64);
        named
            .map(|&[_, id]| Ok(self.platform(Id::from_int(id).unwrap_or_default())?.id))
            .transpose()
    }

    fn check_context_properties(&self, properties: &[u64]) -> Result {
        const PRINTF: [u64; 2] =
            [cl::CL_PRINTF_CALLBACK_ARM as u64, cl::CL_PRINTF_BUFFERSIZE_ARM as u64];
        const OPENGL: std::ops::RangeInclusive<u64> =
            cl::CL_GL_CONTEXT_KHR as u64..=cl::CL_CGL_SHAREGROUP_KHR as u64;
        // Qualcomm publishes the second only in its SDK's headers.
        const HINTS: [(u64, &str); 2] = [
            (cl::CL_CONTEXT_PERF_HINT_QCOM as u64, "cl_qcom_perf_hint"),
            (0x40C9, "cl_qcom_priority_hint"),
        ];
        for (name, _) in pairs(properties, Check::Property)? {
            if OPENGL.contains(&name) && self.device.has("cl_khr_gl_sharing") {
                return Err(Rejection::NotEmulated("OpenGL sharing"));
            }
            let is_known = name == cl::CL_CONTEXT_PLATFORM as u64
                || (name == cl::CL_CONTEXT_INTEROP_USER_SYNC as u64 && self.since((1, 2)))
                || (PRINTF.contains(&name) && self.device.has("cl_arm_printf"))
                || HINTS
                    .iter()
                    .any(|&(hint, extension)| hint == name && self.device.has(extension));
            check!(
                self,
                is_known,
                Property,
                "{} does not know the property {name:#x}",
                self.device
            );
        }
        Ok(())
    }

    pub(crate) fn context_info(&self, id: Id, name: u32) -> Result<Option<Value>> {
        let context = self.get::<Context>(id)?;
        Ok(match name {
            cl::CL_CONTEXT_REFERENCE_COUNT => int(self.state.reference_count(id)),
            cl::CL_CONTEXT_NUM_DEVICES if self.since((1, 1)) => int(context.devices.len() as u64),
            cl::CL_CONTEXT_DEVICES => Some(Value::Ids(context.devices.clone())),
            cl::CL_CONTEXT_PROPERTIES => ints(&context.properties),
            _ => None,
        })
    }

    /// The devices of the call's context.
    pub(crate) fn context_devices(&self) -> &[Id] {
        self.state.find::<Context>(self.context()).map_or(&[], |context| &context.devices)
    }

    /// The device of the context that is best by some measure. A limit applies to an object only if
    /// it does on every device.
    pub(crate) fn best_device<K: Ord>(&self, measure: impl Fn(&Device) -> K) -> &'a Device {
        let roots = self.context_devices().iter().rev().filter_map(|&id| self.root(id));
        roots.max_by_key(|device| measure(device)).unwrap_or(self.device)
    }

    pub(crate) fn check_in_context(&self, device: Id) -> Result {
        let context = self.context();
        require!(
            self.context_devices().contains(&device),
            OtherDevice,
            "{device} is not of {context}"
        );
        Ok(())
    }
}
