//! What is wrong with the platforms and devices of a driver that loads.

use cltape_api::{Args, Entry, Id, cl, status_name};
use cltape_profile::{Device, Platform, Profile};

use super::Diagnosis;
use crate::description::Description;

pub(super) const NO_HARDWARE: &str =
    "the driver found none of its hardware; if the machine has none, remove the driver";

/// Gives the type of each device that works.
pub(super) fn examine(
    diagnosis: &mut Diagnosis,
    profile: &Profile,
    description: &Description,
) -> Vec<u64> {
    let mut usable = Vec::new();
    for (at, platform) in profile.platforms.iter().enumerate() {
        let name = platform.info.text(cl::CL_PLATFORM_NAME);
        if platform.devices.is_empty() {
            let help = match name.as_str() {
                "rusticl" => {
                    "name the Mesa driver to use in RUSTICL_ENABLE, such as radeonsi, iris, panfrost or llvmpipe"
                }
                _ => NO_HARDWARE,
            };
            diagnosis.warning(format!("the platform {name:?} has no device"), help);
        }
        for (index, device) in platform.devices.iter().enumerate() {
            let kind = device.info.int(cl::CL_DEVICE_TYPE);
            let title = format!("the {} {:?} on {name:?}", noun(kind), device.name());
            match first_failure(description, Profile::device_id(at, index)) {
                Some((Entry::clCreateContext, how)) => diagnosis.problem(
                    format!("{title} is listed, but no context can be made: {how}"),
                    "the library cannot reach the hardware: check that the kernel driver is loaded, and of the same version",
                ),
                Some((_, how)) => diagnosis.problem(
                    format!("{title} cannot run an empty kernel: {how}"),
                    "check that the driver's compiler and its libraries are installed",
                ),
                None => {
                    let (major, minor) = device.version();
                    diagnosis.fine(format!("{title} works, with OpenCL {major}.{minor}"));
                    usable.push(kind);
                }
            }
            compare_versions(diagnosis, platform, device, &title);
        }
    }
    usable
}

fn noun(kind: u64) -> &'static str {
    let nouns = [(cl::CL_DEVICE_TYPE_GPU, "GPU"), (cl::CL_DEVICE_TYPE_CPU, "CPU")];
    nouns.into_iter().find(|noun| kind & noun.0 != 0).map_or("device", |noun| noun.1)
}

fn compare_versions(diagnosis: &mut Diagnosis, platform: &Platform, device: &Device, title: &str) {
    let ((major, minor), (newer, newer_minor)) = (device.version(), platform.version());
    if device.version() < platform.version() {
        diagnosis.warning(
            format!("{title} has OpenCL {major}.{minor}, and its platform {newer}.{newer_minor}"),
            "an application that tests the platform's version may use features that the device lacks; test CL_DEVICE_VERSION instead",
        );
    }
}

/// The first call that failed on the way from a device to a kernel, and how.
fn first_failure(description: &Description, device: Id) -> Option<(Entry, String)> {
    let steps = [
        Entry::clCreateContext,
        Entry::clCreateCommandQueue,
        Entry::clCreateProgramWithSource,
        Entry::clBuildProgram,
        Entry::clCreateKernel,
    ];
    let mut current = Id::NULL;
    let mut calls = description.workers.iter().flat_map(|worker| worker.calls());
    calls.find_map(|(call, reply)| {
        if let Args::clCreateContext { devices: &[only], .. } = call.args() {
            current = only;
        }
        let name = call.entry.name();
        let how = match reply {
            Some(reply) if reply.succeeded(call) => return None,
            Some(reply) => format!("{name} gives {}", status_name(reply.status)),
            None => format!("{name} never returns"),
        };
        (current == device && steps.contains(&call.entry)).then_some((call.entry, how))
    })
}
