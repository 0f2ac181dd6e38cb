//! Command queues.

use cltape_api::{Entry, Group, Id, Ints, Value, cl};
use cltape_profile::Check;

use crate::request::{Rejection, Request, Result, check, handle, int, ints, pairs, reject};

pub(crate) struct Queue {
    pub(crate) device: Id,
    pub(crate) flags: u64,
    properties: Ints,
}

const ON_HOST: u64 = cl::CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE | cl::CL_QUEUE_PROFILING_ENABLE;

/// The properties that only tune a queue, and their extensions.
const HINTS: [(u64, &str); 3] = [
    (cl::CL_QUEUE_PRIORITY_KHR, "cl_khr_priority_hints"),
    (cl::CL_QUEUE_THROTTLE_KHR, "cl_khr_throttle_hints"),
    (cl::CL_QUEUE_KERNEL_BATCHING_ARM, "cl_arm_scheduling_controls"),
];

impl Request<'_> {
    pub(crate) fn create_queue(&mut self, device: Id, flags: u64, properties: &[u64]) -> Result {
        self.check_in_context(device)?;
        self.device = self.root(device).unwrap_or(self.device);
        if flags & cl::CL_QUEUE_ON_DEVICE != 0 && self.call.entry != Entry::clCreateCommandQueue {
            return Err(match self.device_queues() {
                Rejection::Check(_, reason) => Rejection::Check(Check::QueueUnsupported, reason),
                not_emulated => not_emulated,
            });
        }
        for (name, _) in pairs(properties, Check::QueueProperty)? {
            let is_hint =
                HINTS.iter().any(|&(hint, extension)| hint == name && self.device.has(extension));
            let is_known = name == u64::from(cl::CL_QUEUE_PROPERTIES) || is_hint;
            check!(
                self,
                is_known,
                QueueProperty,
                "{} does not take the property {name:#x}",
                self.device
            );
        }
        self.check_queue_flags(flags)?;
        self.create(&[self.context()], Queue { device, flags, properties: properties.into() });
        Ok(())
    }

    fn check_queue_flags(&self, flags: u64) -> Result {
        check!(
            self,
            flags & !ON_HOST == 0,
            QueueProperty,
            "{} are not valid properties of a queue on the host",
            Group::QueueFlags.flag_names(flags)
        );
        let missing = flags & ON_HOST & !self.device.int(cl::CL_DEVICE_QUEUE_ON_HOST_PROPERTIES);
        let what =
            if missing & cl::CL_QUEUE_PROFILING_ENABLE == 0 { "out-of-order" } else { "profiling" };
        check!(self, missing == 0, QueueUnsupported, "{} has no {what} queues", self.device);
        Ok(())
    }

    pub(crate) fn device_queues(&self) -> Rejection {
        match self.device.int(cl::CL_DEVICE_MAX_ON_DEVICE_QUEUES) {
            0 => Rejection::Check(
                Check::FeatureMissing,
                format!("{} has no device queues", self.device),
            ),
            _ => Rejection::NotEmulated("device queues"),
        }
    }

    pub(crate) fn set_queue_property(&mut self, id: Id, flags: u64, enable: bool) -> Result {
        self.check_queue_flags(flags)?;
        self.finish(id);
        let queue = self.get_mut::<Queue>(id)?;
        let old = queue.flags;
        queue.flags = if enable { old | flags } else { old & !flags };
        self.put("old_properties", Value::Int(old));
        Ok(())
    }

    pub(crate) fn queue_info(&self, id: Id, name: u32) -> Result<Option<Value>> {
        let queue = self.get::<Queue>(id)?;
        Ok(match name {
            cl::CL_QUEUE_CONTEXT => handle(self.context()),
            cl::CL_QUEUE_DEVICE => handle(queue.device),
            cl::CL_QUEUE_REFERENCE_COUNT => int(self.state.reference_count(id)),
            cl::CL_QUEUE_PROPERTIES => int(queue.flags),
            cl::CL_QUEUE_SIZE if self.since((2, 0)) => {
                reject!(InvalidQueue, "{id} is not a device queue, so it has no size")
            }
            cl::CL_QUEUE_DEVICE_DEFAULT if self.since((2, 1)) => handle(Id::NULL),
            cl::CL_QUEUE_PROPERTIES_ARRAY if self.since((3, 0)) => ints(&queue.properties),
            _ => None,
        })
    }
}
