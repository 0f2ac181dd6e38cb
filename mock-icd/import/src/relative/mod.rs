//! Completing a dump from the built-in device that is most like it.

mod faults;
mod mention;
mod nearest;
mod values;

use cltape_api::{Id, cl};
use cltape_profile::built_in::Likeness;
use cltape_profile::{Platform, Profile};

pub(crate) use mention::mentions;

use crate::Error;

/// A device that lacks one of these is a fragment.
const MAIN_QUERIES: [u32; 8] = [
    cl::CL_DEVICE_NAME,
    cl::CL_DEVICE_VERSION,
    cl::CL_DEVICE_EXTENSIONS,
    cl::CL_DEVICE_GLOBAL_MEM_SIZE,
    cl::CL_DEVICE_LOCAL_MEM_SIZE,
    cl::CL_DEVICE_MAX_CONSTANT_BUFFER_SIZE,
    cl::CL_DEVICE_MAX_WORK_ITEM_SIZES,
    cl::CL_DEVICE_IMAGE_SUPPORT,
];

/// Where the values come from that a dump lacks.
#[derive(Default)]
pub enum Like {
    /// The nearest built-in device, for a fragment. Its faults are not inherited.
    #[default]
    Nearest,
    /// This device, with its faults.
    Device(Profile),
    /// The spec's minimum.
    Minimum,
}

/// Why a device was taken for the nearest.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Basis {
    Name(Likeness),
    /// The dump names no known model, and its figures are those of this one.
    Figures,
    /// It is a CPU, as the dump's device is.
    Cpu,
    /// The user chose it.
    Chosen,
}

/// A device of the dump, and the built-in device that is most like it.
#[derive(Debug)]
pub struct Relative {
    pub device: Id,
    pub name: String,
    pub basis: Basis,
    /// Whether the device's assumed values come from it.
    pub gave_values: bool,
    /// Those of its known faults that the dump does not show. The profile has them only if the user
    /// chose it.
    pub faults: Vec<String>,
}

/// Gives the profile every value that it lacks. Returns the relatives that were found, and the
/// fragments that have none.
pub(crate) fn complete(
    profile: &mut Profile,
    like: &Like,
) -> Result<(Vec<Relative>, Vec<Id>), Error> {
    let chosen = match like {
        Like::Device(other) => nearest::within(other, profile)?,
        _ => Vec::new(),
    };
    let (mut relatives, mut unmatched) = (Vec::new(), Vec::new());
    for (at, Platform { info, devices }) in profile.platforms.iter_mut().enumerate() {
        let mut lender = None;
        for (index, device) in devices.iter_mut().enumerate() {
            let id = Profile::device_id(at, index);
            let model = match (chosen.iter().find(|pair| pair.0 == id), like) {
                (Some(pair), _) => Some(pair.1),
                (None, Like::Minimum) => None,
                (None, _) => nearest::to(info, device, index),
            };
            let is_fragment = MAIN_QUERIES.iter().any(|query| device.info.get(*query).is_none());
            let Some(model) = model else {
                unmatched.extend(is_fragment.then_some(id));
                continue;
            };
            let gave_values = is_fragment || model.basis == Basis::Chosen;
            mention::keep_only_a_name(&mut device.info, model.device);
            if gave_values {
                values::lend(&model, info, device);
                lender = lender.or(Some(model));
            }
            // Faults belong to a driver, and one GPU may have several.
            let is_other_driver =
                model.basis != Basis::Chosen && nearest::is_other_driver(info, &model);
            let faults =
                if is_other_driver { Vec::new() } else { faults::known(&model, &profile.faults) };
            let name = model.profile.name.clone();
            relatives.push(Relative { device: id, name, basis: model.basis, gave_values, faults });
        }
        lender.inspect(|model| values::lend_to_platform(model, info));
    }
    faults::inherit(profile, &chosen)?;
    profile.complete();
    Ok((relatives, unmatched))
}

impl Basis {
    pub fn description(self) -> &'static str {
        match self {
            Basis::Name(Likeness::Same) => "the same model",
            Basis::Name(Likeness::Generation) => "a model with the same architecture or driver",
            Basis::Name(Likeness::Family) => "another model of the same family",
            Basis::Figures => "the device whose figures agree best",
            Basis::Cpu => "another CPU",
            Basis::Chosen => "as you chose",
        }
    }
}

#[cfg(test)]
mod tests;
