//! A profile as the emulated device reads it: whole, with what it extends merged in.

use cltape_api::cl;

use crate::{ImageFormats, Info, Origin, Quirks, Version};

/// What a platform or device is taken for when its version does not parse.
const USUAL_VERSION: Version = (1, 2);

#[derive(Clone, Debug, Default)]
pub struct Profile {
    /// What messages call it: the built-in name, or the file's.
    pub name: String,
    /// One line for `cltape devices`.
    pub summary: String,
    /// Where the values came from.
    pub sources: Vec<String>,
    pub platforms: Vec<Platform>,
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

impl Platform {
    pub fn version(&self) -> Version {
        self.info.version(cl::CL_PLATFORM_VERSION).unwrap_or(USUAL_VERSION)
    }
}

impl Device {
    pub fn version(&self) -> Version {
        self.info.version(cl::CL_DEVICE_VERSION).unwrap_or(USUAL_VERSION)
    }

    pub fn is_embedded(&self) -> bool {
        self.info.text(cl::CL_DEVICE_PROFILE).contains("EMBEDDED")
    }
}
