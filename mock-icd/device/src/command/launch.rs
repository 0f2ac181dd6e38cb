//! Checking a launch against the device's limits.

use std::sync::Arc;

use cltape_api::{Bytes, Id, Ints, cl};
use cltape_profile::Check;
use cltape_source::{Access, Argument, ParamKind};
use cltape_state::{Image, Rows};

use super::range::product;
use super::{NdRange, Plan, Step};
use crate::kernel::{ArgValue, Kernel};
use crate::memory::{Mem, Shape};
use crate::program::KernelCode;
use crate::request::{Rejection, Request, Result, check, reject, require};
use crate::sampler::{Modes, Sampler};

pub(crate) struct Launch {
    pub(crate) code: Arc<KernelCode>,
    /// In a dry run, only the application's own memory.
    pub(crate) arguments: Vec<BoundArg>,
    pub(crate) range: NdRange,
    pub(crate) local_bytes: u64,
    /// False if it breaks a rule that the device does not enforce.
    pub(crate) is_valid: bool,
    /// It may reach SVM that is not among its arguments.
    pub(crate) is_indirect: bool,
    /// The SVM that pointers in memory may lead to.
    pub(crate) reachable: Vec<Rows>,
}

/// An argument as it was when the kernel was enqueued.
pub(crate) enum BoundArg {
    Bytes(Bytes),
    Local(u64),
    Null,
    Sampler(Modes),
    Memory {
        rows: Rows,
        image: Option<(Image, Access)>,
        may_change: bool,
        read_only: bool,
        is_lent: bool,
        /// For SVM, the whole allocation.
        shared: Option<Rows>,
    },
}

impl Launch {
    /// The application's own memory among the arguments.
    pub(super) fn lent(&self) -> impl Iterator<Item = Rows> {
        self.arguments.iter().filter_map(|argument| match argument {
            BoundArg::Memory { rows, is_lent: true, .. } => Some(*rows),
            _ => None,
        })
    }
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
        let is_dry = code.built.is_none();
        let mut arguments = Vec::with_capacity(if is_dry { 0 } else { kernel.arguments.len() });
        for (declared, given) in code.signature.arguments.iter().zip(&kernel.arguments) {
            if is_dry && matches!(given, ArgValue::Bytes(_)) {
                continue;
            }
            let bound = self.bind(code, declared, given, &mut plan)?;
            if !is_dry || matches!(bound, BoundArg::Memory { is_lent: true, .. }) {
                arguments.push(bound);
            }
        }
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
        if is_dry && arguments.is_empty() {
            plan.steps.push(Step::Dry(product(global)));
            return Ok(plan);
        }
        let (offset, global) = (Ints::from_slice(offset), Ints::from_slice(global));
        let (range, is_valid) = (NdRange { offset, global, local }, !self.waived.get());
        let is_indirect = !kernel.indirect.is_empty();
        let reachable = plan
            .stores
            .iter()
            .filter_map(|store| Rows::linear(store.address, store.size))
            .collect();
        let launch = Launch {
            code: code.clone(),
            arguments,
            range,
            local_bytes,
            is_valid,
            is_indirect,
            reachable,
        };
        plan.steps.push(Step::Launch(Arc::new(launch)));
        Ok(plan)
    }

    fn bind(
        &self,
        code: &KernelCode,
        declared: &Argument,
        given: &ArgValue,
        plan: &mut Plan,
    ) -> Result<BoundArg> {
        let what = || format!("argument \"{}\" of \"{}\"", declared.name, code.name);
        let released = |id| {
            Rejection::Check(
                Check::ArgReleased,
                format!("{} is {id}, which has been released", what()),
            )
        };
        let mut read_only = false;
        let (address, size, store, shape) = match *given {
            ArgValue::Unset => reject!(ArgsUnset, "{} has not been set", what()),
            ArgValue::Bytes(ref bytes) => return Ok(BoundArg::Bytes(bytes.clone())),
            ArgValue::Local(size) => return Ok(BoundArg::Local(size)),
            ArgValue::Null => return Ok(BoundArg::Null),
            ArgValue::Sampler(id) => {
                return self
                    .state
                    .find::<Sampler>(id)
                    .map(|of| BoundArg::Sampler(of.modes))
                    .ok_or_else(|| released(id));
            }
            ArgValue::Mem(id) => {
                let mem = self.state.find::<Mem>(id).ok_or_else(|| released(id))?;
                plan.objects.push(id);
                read_only = !mem.kernels_may_write();
                (mem.address, mem.size, &mem.store, mem.shape)
            }
            ArgValue::Svm(address) => {
                let Some(store) = self.svm_at(address, 0) else {
                    reject!(ArgReleased, "{} has been freed", what())
                };
                plan.stores.push(store.clone());
                let offset = address - store.address.address();
                (store.address.offset(offset), store.size - offset, store, Shape::Buffer)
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
        Ok(rows.map_or(BoundArg::Null, |rows| BoundArg::Memory {
            rows,
            image,
            may_change,
            read_only,
            is_lent: store.is_lent(),
            shared: Rows::linear(store.address, store.size)
                .filter(|_| matches!(given, ArgValue::Svm(_))),
        }))
    }

    fn check_resources(&self, code: &KernelCode, local_bytes: u64) -> Result {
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

        let is_counted = |of: &Argument| {
            matches!(of.kind, ParamKind::Constant | ParamKind::Image | ParamKind::Sampler)
        };
        if !arguments.iter().any(is_counted) {
            return Ok(());
        }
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
            self.exceeded.set(Some((Check::ImageArgs, limit)));
            check!(self, used <= most, ImageArgs, "{used} {what} exceed {device}'s {most}");
        }
        Ok(())
    }
}
