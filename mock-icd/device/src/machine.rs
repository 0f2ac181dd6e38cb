//! The profile's platforms and devices, by their ids.

use std::fmt;
use std::ops::Deref;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;

use cltape_api::{Class, Id, cl};
use cltape_profile::values::names_and_versions;
use cltape_profile::{Info, Profile, Version};

pub(crate) struct Machine {
    pub(crate) platforms: Vec<Platform>,
    /// Stands in where a call leads to no device.
    no_device: Device,
}

pub(crate) struct Platform {
    pub(crate) id: Id,
    pub(crate) info: Info,
    pub(crate) devices: Vec<Device>,
}

/// A root device. It displays as the name of its profile.
pub(crate) struct Device {
    pub(crate) id: Id,
    /// This decides which calls exist. The device's own version may be lower.
    pub(crate) platform_version: Version,
    pub(crate) allocated: Arc<AtomicU64>,
    name: String,
    profile: cltape_profile::Device,
    /// The answers to the core queries, as numbers. A launch is checked against a dozen.
    ints: Vec<u64>,
}

impl Machine {
    pub(crate) fn new(profile: Profile) -> Machine {
        let device = |id, version, described| Device::new(id, version, &profile.name, described);
        let platforms = profile.platforms.into_iter().zip(0..).map(|(platform, number)| {
            let (id, version) = (Id::new(Class::Platform, number), platform.version());
            let devices = platform.devices.into_iter().zip(0..=u8::MAX);
            let devices = devices.map(|(of, index)| device(Id::device(id, index), version, of));
            Platform { id, info: platform.info, devices: devices.collect() }
        });
        let platforms = platforms.collect();
        Machine { platforms, no_device: device(Id::NULL, (u32::MAX, 0), Default::default()) }
    }

    pub(crate) fn platform(&self, id: Id) -> Option<&Platform> {
        self.platforms.get(id.number() as usize).filter(|platform| platform.id == id)
    }

    pub(crate) fn root(&self, id: Id) -> Option<&Device> {
        self.platform(id.platform())?.devices.iter().find(|device| device.id == id)
    }

    pub(crate) fn first_device(&self) -> &Device {
        self.platforms
            .iter()
            .find_map(|platform| platform.devices.first())
            .unwrap_or(&self.no_device)
    }
}

impl Device {
    pub(crate) fn new(
        id: Id,
        platform_version: Version,
        name: &str,
        profile: cltape_profile::Device,
    ) -> Device {
        let queries = cl::CL_DEVICE_TYPE..=cl::CL_KERNEL_WORK_GROUP_SIZE;
        let ints = queries.map(|query| profile.info.int(query)).collect();
        Device { id, platform_version, allocated: Arc::default(), name: name.into(), profile, ints }
    }

    #[inline]
    pub(crate) fn int(&self, query: u32) -> u64 {
        let known = self.ints.get(query.wrapping_sub(cl::CL_DEVICE_TYPE) as usize);
        known.copied().unwrap_or_else(|| self.info.int(query))
    }

    pub(crate) fn has(&self, extension: &str) -> bool {
        self.info.has_extension(extension)
    }

    /// A capability that OpenCL 2.x demands, and that OpenCL 3.0 has a query for.
    pub(crate) fn has_optional(&self, query: u32) -> bool {
        self.info.get(query).map_or(self.version().0 == 2, |answer| answer.int() != 0)
    }

    /// The alignment of a buffer, in bytes.
    pub(crate) fn alignment(&self) -> u64 {
        (self.int(cl::CL_DEVICE_MEM_BASE_ADDR_ALIGN) / 8).max(1)
    }

    /// The largest work-group that a kernel may have, which can be below the device's own limit.
    pub(crate) fn kernel_work_group_size(&self) -> u64 {
        self.int(cl::CL_KERNEL_WORK_GROUP_SIZE).min(self.int(cl::CL_DEVICE_MAX_WORK_GROUP_SIZE))
    }

    pub(crate) fn pointer_size(&self) -> u64 {
        if self.int(cl::CL_DEVICE_ADDRESS_BITS) == 32 { 4 } else { 8 }
    }
}

impl Deref for Device {
    type Target = cltape_profile::Device;

    fn deref(&self) -> &cltape_profile::Device {
        &self.profile
    }
}

impl fmt::Display for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.name)
    }
}

/// The names and versions in an answer that is a list of `cl_name_version`.
pub(crate) fn versioned(info: &Info, query: u32) -> impl Iterator<Item = (String, u32)> {
    info.get(query).and_then(names_and_versions).into_iter().flatten()
}
