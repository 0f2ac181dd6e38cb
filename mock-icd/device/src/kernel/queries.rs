//! Questions about kernels.

use cltape_api::{Id, Kind, Value, cl};
use cltape_source::{Access, ParamKind};

use super::Kernel;
use super::sub_groups::SubGroupSizes;
use crate::machine::Device;
use crate::program::{KernelCode, Program};
use crate::request::{Request, Result, check, handle, int, ints, require, text};

impl<'a> Request<'a> {
    pub(crate) fn kernel_info(&self, id: Id, name: u32) -> Result<Option<Value>> {
        let kernel = self.get::<Kernel>(id)?;
        Ok(match name {
            cl::CL_KERNEL_FUNCTION_NAME => text(kernel.name()),
            cl::CL_KERNEL_NUM_ARGS => int(kernel.arguments.len() as u64),
            cl::CL_KERNEL_REFERENCE_COUNT => int(self.state.reference_count(id)),
            cl::CL_KERNEL_CONTEXT => handle(self.context()),
            cl::CL_KERNEL_PROGRAM => handle(kernel.program),
            cl::CL_KERNEL_ATTRIBUTES if self.since((1, 2)) => {
                text(kernel.code().signature.attributes.join(" "))
            }
            _ => None,
        })
    }

    pub(crate) fn argument_info(&self, id: Id, index: u64, name: u32) -> Result<Option<Value>> {
        let (argument, kernel) = (self.declared(id, index)?, self.get::<Kernel>(id)?);
        let program = kernel.program;
        check!(
            self,
            kernel.code().has_argument_info,
            ArgInfo,
            "{program} was not built with -cl-kernel-arg-info"
        );
        let qualifiers = [
            (argument.is_const, cl::CL_KERNEL_ARG_TYPE_CONST),
            (argument.is_restrict, cl::CL_KERNEL_ARG_TYPE_RESTRICT),
            (argument.is_volatile, cl::CL_KERNEL_ARG_TYPE_VOLATILE),
            (argument.kind == ParamKind::Pipe, cl::CL_KERNEL_ARG_TYPE_PIPE),
        ];
        Ok(match name {
            cl::CL_KERNEL_ARG_NAME => text(&argument.name),
            cl::CL_KERNEL_ARG_TYPE_NAME => text(&argument.type_name),
            cl::CL_KERNEL_ARG_TYPE_QUALIFIER => {
                int(qualifiers.iter().map(|&(has, bit)| if has { bit } else { 0 }).sum::<u32>())
            }
            cl::CL_KERNEL_ARG_ADDRESS_QUALIFIER => int(match argument.kind {
                ParamKind::Global | ParamKind::Image | ParamKind::Pipe => {
                    cl::CL_KERNEL_ARG_ADDRESS_GLOBAL
                }
                ParamKind::Constant => cl::CL_KERNEL_ARG_ADDRESS_CONSTANT,
                ParamKind::Local => cl::CL_KERNEL_ARG_ADDRESS_LOCAL,
                ParamKind::Sampler | ParamKind::Queue | ParamKind::Value => {
                    cl::CL_KERNEL_ARG_ADDRESS_PRIVATE
                }
            }),
            cl::CL_KERNEL_ARG_ACCESS_QUALIFIER => int(match argument.access {
                Some(Access::ReadOnly) => cl::CL_KERNEL_ARG_ACCESS_READ_ONLY,
                Some(Access::WriteOnly) => cl::CL_KERNEL_ARG_ACCESS_WRITE_ONLY,
                Some(Access::ReadWrite) => cl::CL_KERNEL_ARG_ACCESS_READ_WRITE,
                None => cl::CL_KERNEL_ARG_ACCESS_NONE,
            }),
            _ => None,
        })
    }

    /// The device that a query names, which may be null if the program has only one.
    fn asked_about(&self, id: Id, device: Id) -> Result<(&Kernel, &KernelCode, &'a Device)> {
        let kernel = self.get::<Kernel>(id)?;
        let devices = self.get::<Program>(kernel.program)?.devices();
        let device = if device.is_null() && devices.len() == 1 { devices[0] } else { device };
        require!(
            devices.contains(&device),
            OtherDevice,
            "{device} is not the device of {id}, or one of them"
        );
        let root = self.root(device).unwrap_or(self.device);
        Ok((kernel, self.code_for(kernel, root)?, root))
    }

    pub(crate) fn work_group_info(&self, id: Id, device: Id, name: u32) -> Result<Option<Value>> {
        let (kernel, code, device) = self.asked_about(id, device)?;
        let is_custom = device.int(cl::CL_DEVICE_TYPE) & cl::CL_DEVICE_TYPE_CUSTOM != 0;
        Ok(match name {
            cl::CL_KERNEL_WORK_GROUP_SIZE => int(device.kernel_work_group_size()),
            cl::CL_KERNEL_COMPILE_WORK_GROUP_SIZE => {
                ints(&code.signature.required_size.unwrap_or_default())
            }
            cl::CL_KERNEL_LOCAL_MEM_SIZE => int(kernel.local_bytes(code)),
            _ if !self.since((1, 1)) => None,
            cl::CL_KERNEL_PREFERRED_WORK_GROUP_SIZE_MULTIPLE => int(device.int(name)),
            // The spec asks for a lower bound.
            cl::CL_KERNEL_PRIVATE_MEM_SIZE => int(0_u64),
            cl::CL_KERNEL_GLOBAL_WORK_SIZE if is_custom => {
                ints(device.info.ints(cl::CL_DEVICE_MAX_WORK_ITEM_SIZES))
            }
            _ => None,
        })
    }

    /// A sub-group is taken to be as large as the preferred multiple of a work-group.
    pub(crate) fn sub_group_info(
        &self,
        id: Id,
        device: Id,
        name: u32,
        input: &[u64],
    ) -> Result<Option<Value>> {
        let (_, code, device) = self.asked_about(id, device)?;
        let has_them =
            device.int(cl::CL_DEVICE_MAX_NUM_SUB_GROUPS) > 0 || device.has("cl_khr_subgroups");
        require!(has_them, FeatureMissing, "{device} has no sub-groups");
        let size = SubGroupSizes::of(device).of_kernel(code);
        let most = device.kernel_work_group_size();
        let takes_input = !matches!(
            name,
            cl::CL_KERNEL_MAX_NUM_SUB_GROUPS
                | cl::CL_KERNEL_COMPILE_NUM_SUB_GROUPS
                | cl::CL_KERNEL_COMPILE_SUB_GROUP_SIZE_INTEL
        );
        require!(
            !takes_input || (1..=3).contains(&input.len()),
            PointerNull,
            "the input is not 1 to 3 sizes"
        );
        let product = input.iter().copied().fold(1, u64::saturating_mul);
        Ok(match name {
            cl::CL_KERNEL_MAX_SUB_GROUP_SIZE_FOR_NDRANGE => int(size),
            cl::CL_KERNEL_SUB_GROUP_COUNT_FOR_NDRANGE => int(product.div_ceil(size)),
            cl::CL_KERNEL_MAX_NUM_SUB_GROUPS => int(most.div_ceil(size)),
            cl::CL_KERNEL_COMPILE_NUM_SUB_GROUPS => int(0_u64),
            cl::CL_KERNEL_COMPILE_SUB_GROUP_SIZE_INTEL
                if device.has("cl_intel_required_subgroup_size") =>
            {
                int(code.signature.required_sub_group_size.unwrap_or(0))
            }
            cl::CL_KERNEL_LOCAL_SIZE_FOR_SUB_GROUP_COUNT => {
                let room = self.call.find(|kind| kind == Kind::Capacity).int() / 8;
                let items = product.saturating_mul(size);
                let sizes = if items <= most { [items, 1, 1] } else { [0; 3] };
                ints(&sizes[..room.clamp(1, 3) as usize])
            }
            _ => None,
        })
    }
}
