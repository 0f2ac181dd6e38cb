//! Checking a launch against the device's limits.

use std::sync::Arc;

use cltape_api::{Bytes, Id, Ints, Value, cl};
use cltape_objects::{Image, Rows};
use cltape_profile::Check;
use cltape_source::{Access, Argument, ParamKind};

use super::{Plan, Step};
use crate::kernel::{Given, Kernel};
use crate::memory::{Mem, Shape, sizes};
use crate::program::Code;
use crate::request::{Rejection, Request, Result, check, reject, require};
use crate::sampler::{Modes, Sampler};

pub(crate) struct Launch {
    pub(crate) code: Arc<Code>,
    pub(crate) arguments: Vec<Bound>,
    /// Empty if there is none.
    pub(crate) offset: Ints,
    pub(crate) global: Ints,
    pub(crate) local: Ints,
    pub(crate) local_bytes: u64,
    /// False if it breaks a rule that the device does not enforce.
    pub(crate) is_valid: bool,
}

/// An argument as it was when the kernel was enqueued.
pub(crate) enum Bound {
    Bytes(Bytes),
    Local(u64),
    Null,
    Sampler(Modes),
    Memory { rows: Rows, image: Option<(Image, Access)>, may_change: bool, is_lent: bool },
}

impl Launch {
    /// The application's own memory among the arguments.
    pub(super) fn lent(&self) -> impl Iterator<Item = Rows> {
        self.arguments.iter().filter_map(|argument| match argument {
            Bound::Memory { rows, is_lent: true, .. } => Some(*rows),
            _ => None,
        })
    }
}

fn product(sizes: &[u64]) -> u64 {
    sizes.iter().copied().fold(1, u64::saturating_mul)
}

impl Request<'_> {
    pub(super) fn plan_launch(
        &self,
        id: Id,
        dimensions: u64,
        [offset, global, local]: [&[u64]; 3],
    ) -> Result<Plan> {
        let kernel = self.get_in_context::<Kernel>(id)?;
        let code = self.code_for(kernel, self.device)?;
        self.check_dimensions(dimensions)?;
        let mut plan = Plan::default();
        let arguments = code.signature.arguments.iter().zip(&kernel.arguments);
        let arguments =
            arguments.map(|(declared, given)| self.bind(code, declared, given, &mut plan));
        let arguments = arguments.collect::<Result<_>>()?;
        plan.stores.extend(kernel.indirect.iter().filter_map(|&at| self.svm_at(at, 0).cloned()));
        if global.is_empty() || global.contains(&0) {
            let is_allowed = self.has_dropped(Check::GlobalSizeEmpty, (2, 1));
            require!(is_allowed, GlobalSizeEmpty, "the global size is NULL or 0");
            return Ok(Plan::default());
        }
        self.check_range(offset, global)?;
        let local = self.work_group(code, global, local)?;
        let local_bytes = kernel.local_bytes(code);
        self.check_resources(code, local_bytes)?;
        let (offset, global, is_valid) = (offset.into(), global.into(), !self.waived.get());
        let launch =
            Launch { code: code.clone(), arguments, offset, global, local, local_bytes, is_valid };
        plan.steps.push(Step::Launch(Arc::new(launch)));
        Ok(plan)
    }

    fn check_dimensions(&self, dimensions: u64) -> Result {
        let most = self.device.int(cl::CL_DEVICE_MAX_WORK_ITEM_DIMENSIONS).min(3);
        require!(
            (1..=most).contains(&dimensions),
            WorkDimensions,
            "{} has 1 to {most} dimensions, not {dimensions}",
            self.device
        );
        Ok(())
    }

    fn bind(
        &self,
        code: &Code,
        declared: &Argument,
        given: &Given,
        plan: &mut Plan,
    ) -> Result<Bound> {
        let what = || format!("argument \"{}\" of \"{}\"", declared.name, code.name);
        let released = |id| {
            Rejection::Check(
                Check::ArgReleased,
                format!("{} is {id}, which has been released", what()),
            )
        };
        let (address, size, store, shape) = match *given {
            Given::Unset => reject!(ArgsUnset, "{} has not been set", what()),
            Given::Bytes(ref bytes) => return Ok(Bound::Bytes(bytes.clone())),
            Given::Local(size) => return Ok(Bound::Local(size)),
            Given::Null => return Ok(Bound::Null),
            Given::Sampler(id) => {
                return self
                    .state
                    .find::<Sampler>(id)
                    .map(|of| Bound::Sampler(of.modes))
                    .ok_or_else(|| released(id));
            }
            Given::Mem(id) => {
                let mem = self.state.find::<Mem>(id).ok_or_else(|| released(id))?;
                plan.objects.push(id);
                (mem.address, mem.size, &mem.store, mem.shape)
            }
            Given::Svm(address) => {
                let Some(store) = self.svm_at(address, 0) else {
                    reject!(ArgReleased, "{} has been freed", what())
                };
                plan.stores.push(store.clone());
                (address, store.address + store.size - address, store, Shape::Buffer)
            }
        };
        let limit = self.device.int(cl::CL_DEVICE_MAX_CONSTANT_BUFFER_SIZE);
        let fits = declared.kind != ParamKind::Constant || size <= limit;
        check!(
            self,
            fits,
            ConstantMemory,
            "constant memory {size} B in {} exceeds {}'s {limit} B",
            what(),
            self.device
        );
        let image = match shape {
            Shape::Buffer => None,
            Shape::Image(image) => Some((image, declared.access.unwrap_or(Access::ReadOnly))),
            Shape::Pipe { .. } => return Err(Rejection::NotEmulated("kernels that use pipes")),
        };
        let may_change =
            declared.kind != ParamKind::Constant && declared.access != Some(Access::ReadOnly);
        let rows = Rows::linear(address, size).filter(|_| size > 0);
        Ok(rows.map_or(Bound::Null, |rows| Bound::Memory {
            rows,
            image,
            may_change,
            is_lent: store.is_lent(),
        }))
    }

    fn check_range(&self, offset: &[u64], global: &[u64]) -> Result {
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

    fn work_group(&self, code: &Code, global: &[u64], given: &[u64]) -> Result<Ints> {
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
        Ok(local.into())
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

    fn check_resources(&self, code: &Code, local_bytes: u64) -> Result {
        let (device, arguments) = (self.device, &code.signature.arguments);
        let most = device.int(cl::CL_DEVICE_LOCAL_MEM_SIZE);
        check!(
            self,
            local_bytes <= most,
            LocalMemory,
            "local memory {local_bytes} B exceeds {device}'s {most} B"
        );
        let (size, most) =
            (code.constant_bytes, device.int(cl::CL_DEVICE_MAX_CONSTANT_BUFFER_SIZE));
        check!(
            self,
            size <= most,
            ConstantMemory,
            "a constant variable of {size} B exceeds {device}'s {most} B"
        );
        let size =
            arguments.iter().filter_map(|argument| argument.size).fold(0, u64::saturating_add);
        let most = device.int(cl::CL_DEVICE_MAX_PARAMETER_SIZE);
        check!(
            self,
            size <= most,
            ParameterSize,
            "arguments of {size} B exceed {device}'s {most} B"
        );

        let count = |kind, access| {
            arguments.iter().filter(|of| (of.kind, of.access) == (kind, access)).count() as u64
        };
        let (used, most) =
            (count(ParamKind::Constant, None), device.int(cl::CL_DEVICE_MAX_CONSTANT_ARGS));
        check!(
            self,
            used <= most,
            ConstantArgs,
            "{used} constant arguments exceed {device}'s {most}"
        );
        let images = |access| count(ParamKind::Image, Some(access));
        for (used, limit, what) in [
            (images(Access::ReadOnly), cl::CL_DEVICE_MAX_READ_IMAGE_ARGS, "images to read"),
            (images(Access::WriteOnly), cl::CL_DEVICE_MAX_WRITE_IMAGE_ARGS, "images to write"),
            (
                images(Access::ReadWrite),
                cl::CL_DEVICE_MAX_READ_WRITE_IMAGE_ARGS,
                "images to read and write",
            ),
            (count(ParamKind::Sampler, None), cl::CL_DEVICE_MAX_SAMPLERS, "samplers"),
        ] {
            let most = device.int(limit);
            check!(self, used <= most, ImageArgs, "{used} {what} exceed {device}'s {most}");
        }
        Ok(())
    }
}
