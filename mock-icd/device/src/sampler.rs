//! Samplers.

use cltape_api::{Group, Id, Ints, Value, cl};
use cltape_profile::Check;

use crate::request::{Request, Result, check, handle, int, ints, pairs, reject};

/// Whether coordinates are normalized, the addressing mode, and the filter mode.
pub(crate) type Modes = [u64; 3];

const MODE_NAMES: [u32; 3] =
    [cl::CL_SAMPLER_NORMALIZED_COORDS, cl::CL_SAMPLER_ADDRESSING_MODE, cl::CL_SAMPLER_FILTER_MODE];

pub(crate) struct Sampler {
    pub(crate) modes: Modes,
    properties: Ints,
}

impl Request<'_> {
    pub(crate) fn create_sampler_with(&mut self, properties: &[u64]) -> Result {
        let mut modes = [cl::CL_TRUE, cl::CL_ADDRESS_CLAMP, cl::CL_FILTER_NEAREST].map(u64::from);
        for (name, value) in pairs(properties, Check::SamplerValue)? {
            match MODE_NAMES.iter().position(|&known| u64::from(known) == name) {
                Some(at) => modes[at] = value,
                None => reject!(SamplerValue, "{name:#x} is not a property of a sampler"),
            }
        }
        self.create_sampler(modes, properties)
    }

    pub(crate) fn create_sampler(&mut self, modes: Modes, properties: &[u64]) -> Result {
        self.image_device()?;
        for (mode, group) in
            modes.into_iter().zip([Group::Boolean, Group::Addressing, Group::Filter])
        {
            check!(self, group.name(mode).is_some(), SamplerValue, "{mode:#x} is not valid there");
        }
        self.create(&[self.context()], Sampler { modes, properties: properties.into() });
        Ok(())
    }

    pub(crate) fn sampler_info(&self, id: Id, name: u32) -> Result<Option<Value>> {
        let sampler = self.get::<Sampler>(id)?;
        Ok(match name {
            cl::CL_SAMPLER_REFERENCE_COUNT => int(self.state.reference_count(id)),
            cl::CL_SAMPLER_CONTEXT => handle(self.context()),
            cl::CL_SAMPLER_PROPERTIES if self.since((3, 0)) => ints(&sampler.properties),
            _ => MODE_NAMES
                .iter()
                .position(|&known| known == name)
                .and_then(|at| int(sampler.modes[at])),
        })
    }
}
