//! A profile as the emulated device reads it: whole, with what it extends merged in.

use cltape_api::{Class, Id, cl};
use cltape_faults::Rule;

use crate::{ImageFormats, Info, Origin, Quirks, Version};

/// What a platform or device is taken for when its version does not parse.
const USUAL_VERSION: Version = (1, 2);

const MOST_PLATFORMS: usize = 64;
/// As many as an [`Id`] can tell apart.
const MOST_DEVICES: usize = 256;
const MOST_DEVICES_IN_ALL: usize = 1024;
const MOST_FORMAT_LISTS: usize = 256;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Profile {
    /// What messages call it: the built-in name, or the file's.
    pub name: String,
    /// One line for `cltape devices`.
    pub summary: String,
    /// Where the values came from.
    pub sources: Vec<String>,
    pub platforms: Vec<Platform>,
    pub faults: Vec<Rule>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Platform {
    pub info: Info,
    pub devices: Vec<Device>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Device {
    /// Every core query of its version is here, and so is what its kernels answer to
    /// `CL_KERNEL_WORK_GROUP_SIZE` and `CL_KERNEL_PREFERRED_WORK_GROUP_SIZE_MULTIPLE`.
    pub info: Info,
    pub images: ImageFormats,
    pub timing: Timing,
    pub quirks: Quirks,
    /// That of the least trusted of `quirks.checks`.
    pub quirks_origin: Origin,
}

/// What the virtual clock charges for a command.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Timing {
    pub origin: Origin,
    /// From queued to submitted.
    pub queued_ns: u64,
    /// From submitted to started.
    pub waiting_ns: u64,
    /// The speed of a launch. Never 0.
    pub items_per_second: u64,
    /// The speed of a transfer. Never 0.
    pub bytes_per_second: u64,
}

impl Default for Timing {
    fn default() -> Timing {
        Timing {
            origin: Origin::Assumed,
            queued_ns: 5_000,
            waiting_ns: 10_000,
            items_per_second: 1_000_000_000,
            bytes_per_second: 5_000_000_000,
        }
    }
}

impl Profile {
    /// The handle of the platform at this position.
    pub fn platform_id(platform: usize) -> Id {
        Id::new(Class::Platform, platform as u32)
    }

    pub fn device_id(platform: usize, device: usize) -> Id {
        Id::device(Profile::platform_id(platform), device as u8)
    }

    pub fn devices(&self) -> impl Iterator<Item = (Id, &Device)> {
        self.platforms.iter().enumerate().flat_map(|(at, platform)| {
            let devices = platform.devices.iter().enumerate();
            devices.map(move |(index, device)| (Profile::device_id(at, index), device))
        })
    }

    pub fn devices_mut(&mut self) -> impl Iterator<Item = (Id, &mut Device)> {
        self.platforms.iter_mut().enumerate().flat_map(|(at, platform)| {
            let devices = platform.devices.iter_mut().enumerate();
            devices.map(move |(index, device)| (Profile::device_id(at, index), device))
        })
    }

    /// A summary for a profile that nobody has written one for.
    pub fn device_names(&self) -> String {
        let names: Vec<_> = self.devices().map(|(_, device)| device.name()).collect();
        if names.is_empty() { "No device".into() } else { names.join(" and ") }
    }

    /// The answers of a platform or a root device.
    pub fn info(&self, id: Id) -> Option<&Info> {
        if id.is(Class::Platform) {
            return Some(&self.platforms.get(id.number() as usize)?.info);
        }
        self.devices().find(|(other, _)| *other == id).map(|(_, device)| &device.info)
    }

    pub fn check_size(&self) -> Result<(), String> {
        check_counts(self.platforms.iter().map(|platform| platform.devices.len()))?;
        if self.devices().any(|(_, device)| device.images.lists.len() > MOST_FORMAT_LISTS) {
            return Err(format!(
                "`images` of one device have more than {MOST_FORMAT_LISTS} pairs of access and type; leave some out"
            ));
        }
        Ok(())
    }
}

/// Checks the number of platforms, and of the devices of each.
pub(crate) fn check_counts(
    devices: impl ExactSizeIterator<Item = usize> + Clone,
) -> Result<(), String> {
    if devices.len() > MOST_PLATFORMS {
        return Err(format!("`platforms` are more than {MOST_PLATFORMS}; leave some out"));
    }
    if devices.clone().any(|count| count > MOST_DEVICES) {
        return Err(format!(
            "`devices` of one platform are more than {MOST_DEVICES}; leave some out"
        ));
    }
    if devices.sum::<usize>() > MOST_DEVICES_IN_ALL {
        return Err("`devices` of all platforms are more than 1,024; leave some out".into());
    }
    Ok(())
}

impl Platform {
    pub fn version(&self) -> Version {
        self.info.version(cl::CL_PLATFORM_VERSION).unwrap_or(USUAL_VERSION)
    }
}

impl Device {
    pub fn name(&self) -> String {
        self.info.text(cl::CL_DEVICE_NAME)
    }

    pub fn version(&self) -> Version {
        self.info.version(cl::CL_DEVICE_VERSION).unwrap_or(USUAL_VERSION)
    }

    pub fn is_embedded(&self) -> bool {
        self.info.text(cl::CL_DEVICE_PROFILE).contains("EMBEDDED")
    }
}
