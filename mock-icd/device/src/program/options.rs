//! The options of a build: which the device knows, and what they mean for the backing driver.

use cltape_api::cl;
use cltape_profile::{Check, Version};
use cltape_source::Options;
use serde::{Deserialize, Serialize};

use super::{Stage, language};
use crate::machine::{Device, versioned};
use crate::request::{Rejection, Request, Result};

/// How one source is to be compiled.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Dialect {
    pub(super) version: Version,
    /// Those options that change what a kernel computes.
    pub(super) math: Vec<String>,
    pub(super) has_argument_info: bool,
    pub(super) allows_uneven_groups: bool,
}

const MATH: [&str; 7] = [
    "-cl-single-precision-constant",
    "-cl-denorms-are-zero",
    "-cl-mad-enable",
    "-cl-no-signed-zeros",
    "-cl-unsafe-math-optimizations",
    "-cl-finite-math-only",
    "-cl-fast-relaxed-math",
];

/// The other options of the compiler, and the version that added each.
const COMPILER: [(&str, Version); 9] = [
    ("-w", (1, 0)),
    ("-Werror", (1, 0)),
    ("-cl-opt-disable", (1, 0)),
    ("-cl-strict-aliasing", (1, 0)),
    ("-cl-kernel-arg-info", (1, 2)),
    ("-cl-fp32-correctly-rounded-divide-sqrt", (1, 2)),
    ("-cl-uniform-work-group-size", (2, 0)),
    ("-g", (2, 0)),
    ("-cl-no-subgroup-ifp", (2, 1)),
];

const LINKER: [&str; 3] = ["-create-library", "-enable-link-options", "-cl-no-subgroup-ifp"];

/// The start of a vendor's own options, and of the names of that vendor's extensions.
const VENDORS: [(&str, &str); 7] = [
    ("-cl-nv-", "cl_nv_"),
    ("-cl-arm-", "cl_arm_"),
    ("-f", "cl_arm_"),
    ("-cl-intel-", "cl_intel_"),
    ("-qcom-", "cl_qcom_"),
    ("-O", "cl_amd_"),
    ("-f", "cl_amd_"),
];

fn named_version(switch: &str) -> Option<Version> {
    let (major, minor) = switch.strip_prefix("-cl-std=CL")?.split_once('.')?;
    Some((major.parse().ok()?, minor.parse().ok()?))
        .filter(|version| language::VERSIONS.contains(version))
}

fn is_known(switch: &str, stage: Stage, device: &Device) -> bool {
    let extensions = device.info.text(cl::CL_DEVICE_EXTENSIONS);
    let is_vendors = VENDORS
        .iter()
        .any(|(start, names)| switch.starts_with(start) && extensions.contains(names));
    let is_own = match stage {
        Stage::Link => LINKER.contains(&switch),
        _ => {
            named_version(switch).is_some()
                || COMPILER
                    .iter()
                    .any(|&(name, since)| name == switch && device.platform_version >= since)
        }
    };
    is_own || is_vendors || MATH.contains(&switch)
}

/// The newest OpenCL C that the device names.
fn newest_version(device: &Device) -> Version {
    device.info.version(cl::CL_DEVICE_OPENCL_C_VERSION).unwrap_or((1, 0))
}

pub(super) fn has_version(device: &Device, version: Version) -> bool {
    let listed = versioned(&device.info, cl::CL_DEVICE_OPENCL_C_ALL_VERSIONS);
    let listed: Vec<_> = listed.map(|(_, packed)| (packed >> 22, packed >> 12 & 0x3FF)).collect();
    listed.contains(&version)
        || (version <= newest_version(device) && (listed.is_empty() || version.0 == 1))
}

impl Dialect {
    pub(super) fn new(options: &Options, device: &Device) -> Dialect {
        let switches = options.switches();
        let has = |name: &str| switches.iter().any(|switch| switch == name);
        let named = switches.iter().rev().find_map(|switch| named_version(switch));
        // Without `-cl-std`, a device compiles for its newest 1.x.
        let version = named.unwrap_or(newest_version(device).min((1, 2)));
        let mut math: Vec<_> =
            MATH.into_iter().filter(|name| has(name)).map(str::to_owned).collect();
        if !language::has_double(&device.info) {
            math.push(MATH[0].into());
        }
        let is_uneven_by_default = version >= (2, 0)
            && device.has_optional(cl::CL_DEVICE_NON_UNIFORM_WORK_GROUP_SUPPORT)
            && !has("-cl-uniform-work-group-size");
        let allows_uneven_groups =
            is_uneven_by_default || has("-cl-arm-non-uniform-work-group-size");
        Dialect {
            version,
            math,
            has_argument_info: has("-cl-kernel-arg-info"),
            allows_uneven_groups,
        }
    }

    /// The version as `-cl-std` has it. Compilers have no name for OpenCL C 1.0, 2.1 or 2.2.
    pub(super) fn standard(&self) -> Version {
        match self.version {
            (2, _) => (2, 0),
            version => version.clamp((1, 1), (3, 0)),
        }
    }

    /// A binary holds its dialect, and may come from anywhere, so only known options are given.
    pub(super) fn math_options(&self) -> impl Iterator<Item = &'static str> {
        MATH.into_iter().filter(|name| self.math.iter().any(|own| own == name))
    }

    /// The backing driver's warnings are not the device's, so they are turned off.
    pub(super) fn backing_options(&self) -> String {
        let ((major, minor), math) = (self.standard(), Vec::from_iter(self.math_options()));
        format!("-w -cl-std=CL{major}.{minor} {}", math.join(" "))
    }
}

impl Request<'_> {
    pub(super) fn check_options(&self, options: &Options, stage: Stage, device: &Device) -> Result {
        let check = match stage {
            Stage::Build => Check::BuildOption,
            Stage::Compile => Check::CompileOption,
            Stage::Link => Check::LinkOption,
        };
        for switch in options.switches() {
            if switch.starts_with("-cl-std=CLC++") && device.has("cl_ext_cxx_for_opencl") {
                return Err(Rejection::NotEmulated("C++ kernels"));
            }
            if !is_known(switch, stage, device) && !self.waives(check) {
                return Err(Rejection::Check(
                    check,
                    format!("{device} does not know the option {switch:?}"),
                ));
            }
        }
        Ok(())
    }
}
