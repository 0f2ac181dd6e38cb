//! The work-items of a launch, and their work-groups.

use cltape_api::{Id, Ints, Value, cl};
use cltape_profile::Check;

use crate::kernel::Kernel;
use crate::memory::sizes;
use crate::program::KernelCode;
use crate::request::{Request, Result, check, require};

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct NdRange {
    /// Empty if there is none.
    pub(crate) offset: Ints,
    pub(crate) global: Ints,
    pub(crate) local: Ints,
}

pub(super) fn product(sizes: &[u64]) -> u64 {
    sizes.iter().copied().fold(1, u64::saturating_mul)
}

impl NdRange {
    pub(crate) fn items(&self) -> u64 {
        product(&self.global)
    }

    /// The same work-items and work-groups, as ranges whose work-groups divide them.
    pub(crate) fn even_parts(&self) -> Vec<NdRange> {
        let is_uneven = |&at: &usize| !self.global[at].is_multiple_of(self.local[at]);
        let Some(at) = (0..self.global.len()).find(is_uneven) else { return vec![self.clone()] };
        let (mut whole, mut rest) = (self.clone(), self.clone());
        let left_over = self.global[at] % self.local[at];
        whole.global[at] -= left_over;
        rest.offset.resize(self.global.len(), 0);
        rest.offset[at] += whole.global[at];
        (rest.global[at], rest.local[at]) = (left_over, left_over);
        [whole, rest]
            .iter()
            .filter(|part| part.global[at] > 0)
            .flat_map(NdRange::even_parts)
            .collect()
    }
}

impl Request<'_> {
    pub(super) fn check_dimensions(&self, dimensions: u64) -> Result {
        let most = self.device.int(cl::CL_DEVICE_MAX_WORK_ITEM_DIMENSIONS).min(3);
        require!(
            (1..=most).contains(&dimensions),
            WorkDimensions,
            "{} has 1 to {most} dimensions, not {dimensions}",
            self.device
        );
        Ok(())
    }

    pub(super) fn check_range(&self, offset: &[u64], global: &[u64]) -> Result {
        let (device, bits) = (self.device, 8 * self.device.pointer_size());
        let most = u64::MAX >> (64 - bits);
        let fits = global.iter().all(|&size| size <= most);
        require!(
            fits,
            GlobalSizeTooLarge,
            "the global size {} exceeds {device}'s {bits} bits",
            sizes(global)
        );
        check!(
            self,
            offset.is_empty() || self.since((1, 1)),
            GlobalOffset,
            "OpenCL 1.0 has no offsets"
        );
        let fits = offset.iter().zip(global).all(|(&offset, &size)| offset <= most - size);
        require!(
            fits,
            GlobalOffset,
            "the offset {offset:?} takes the range past {device}'s {bits} bits"
        );
        Ok(())
    }

    pub(super) fn work_group(
        &self,
        code: &KernelCode,
        global: &[u64],
        given: &[u64],
    ) -> Result<Ints> {
        let (device, name) = (self.device, &code.name);
        let local = match code.signature.required_size {
            None if given.is_empty() => return Ok(self.choose_work_group(global)),
            None => given,
            Some(ref required) => {
                let may_omit = || self.has_dropped(Check::WorkGroupUnstated, (3, 0));
                let shown = sizes(required);
                check!(
                    self,
                    !given.is_empty() || may_omit(),
                    WorkGroupUnstated,
                    "\"{name}\" requires a work-group of {shown}"
                );
                let local = if given.is_empty() { &required[..global.len()] } else { given };
                let matches = (0..3).all(|at| local.get(at).unwrap_or(&1) == &required[at]);
                check!(
                    self,
                    matches,
                    WorkGroupRequired,
                    "\"{name}\" requires a work-group of {shown}, not {}",
                    sizes(local)
                );
                local
            }
        };
        let (items, shown) = (product(local), || sizes(local));
        if items == 0 {
            check!(self, false, WorkGroupEmpty, "the work-group is {}", shown());
            return Ok(self.choose_work_group(global));
        }
        let (most, most_here) =
            (device.int(cl::CL_DEVICE_MAX_WORK_GROUP_SIZE), device.kernel_work_group_size());
        let each = device.info.ints(cl::CL_DEVICE_MAX_WORK_ITEM_SIZES);
        let each_fits = local.iter().zip(each).all(|(size, most)| size <= most);
        let exceeds = |limit: &[u64]| {
            format!("a work-group of {} exceeds {device}'s {}", shown(), sizes(limit))
        };
        check!(self, items <= most || each_fits, WorkGroupTooWide, "{}", exceeds(&[most]));
        check!(self, items <= most, WorkGroupTooLarge, "{}", exceeds(&[most]));
        check!(self, each_fits, WorkItemTooLarge, "{}", exceeds(each));
        check!(
            self,
            items <= most_here || items > most,
            WorkGroupAboveKernel,
            "a work-group of {} exceeds the {most_here} that {device} allows \"{name}\"",
            shown()
        );
        let divides = global.iter().zip(local).all(|(global, local)| global.is_multiple_of(*local));
        check!(
            self,
            divides || code.allows_uneven_groups,
            WorkGroupUneven,
            "a work-group of {} does not divide the global size {}",
            shown(),
            sizes(global)
        );
        Ok(Ints::from_slice(local))
    }

    /// The backing driver would choose by its own limits.
    fn choose_work_group(&self, global: &[u64]) -> Ints {
        const ENOUGH: u64 = 256;
        let mut room = self.device.kernel_work_group_size().min(ENOUGH);
        let each = self.device.info.ints(cl::CL_DEVICE_MAX_WORK_ITEM_SIZES);
        let choose = |(at, global): (usize, &u64)| {
            let most = room.min(each.get(at).copied().unwrap_or(1));
            let size = (1..=most).rev().find(|&size| global.is_multiple_of(size)).unwrap_or(1);
            room /= size;
            size
        };
        global.iter().enumerate().map(choose).collect()
    }

    pub(crate) fn suggest_work_group(&mut self, id: Id, dimensions: u64, global: &[u64]) -> Result {
        let code = self.code_for(self.get_in_context::<Kernel>(id)?, self.device)?;
        self.check_dimensions(dimensions)?;
        require!(
            !global.is_empty() && !global.contains(&0),
            GlobalSizeEmpty,
            "the global size is NULL or 0"
        );
        let required = code.signature.required_size.map(|required| required[..global.len()].into());
        self.put(
            "suggested_local_work_size",
            Value::Ints(required.unwrap_or_else(|| self.choose_work_group(global))),
        );
        Ok(())
    }
}
