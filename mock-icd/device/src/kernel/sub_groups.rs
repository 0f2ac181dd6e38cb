//! The size of a kernel's sub-groups, which its attributes may choose.

use cltape_api::cl;
use cltape_source::Signature;

use crate::machine::Device;
use crate::program::KernelCode;

const HALF: &str = "qcom_reqd_sub_group_size(\"half\")";

pub(crate) struct SubGroupSizes {
    pub(crate) usual: u64,
    /// What `intel_reqd_sub_group_size` may ask for. It is empty where the device ignores that.
    choices: Vec<u64>,
    can_be_halved: bool,
}

impl SubGroupSizes {
    pub(crate) fn of(device: &Device) -> SubGroupSizes {
        SubGroupSizes {
            usual: device.int(cl::CL_KERNEL_PREFERRED_WORK_GROUP_SIZE_MULTIPLE).max(1),
            choices: device.info.ints(cl::CL_DEVICE_SUB_GROUP_SIZES_INTEL).into(),
            can_be_halved: device.has("cl_qcom_reqd_sub_group_size"),
        }
    }

    /// Every size that a kernel can have. The usual one is first, and a size may repeat.
    pub(crate) fn all(&self) -> impl Iterator<Item = u64> {
        let half = self.can_be_halved.then_some(self.usual.div_ceil(2));
        [self.usual].into_iter().chain(self.choices.iter().copied()).chain(half)
    }

    pub(crate) fn of_kernel(&self, code: &KernelCode) -> u64 {
        let kernel = &code.signature;
        // OpenCV's kernels for Intel take a row of their required work-group for a sub-group.
        let row = kernel.required_size.filter(|_| code.uses_sub_groups).map(|[width, ..]| width);
        match kernel.required_sub_group_size.or(row) {
            Some(size) if self.choices.contains(&size) => size,
            _ if self.can_be_halved && kernel.attributes.iter().any(|it| it == HALF) => {
                self.usual.div_ceil(2)
            }
            _ => self.usual,
        }
    }

    /// A warning, if the kernel leaves the size to a compiler that has several.
    pub(crate) fn assumption(&self, code: &KernelCode) -> Option<String> {
        let is_open = self.choices.len() > 1 && code.signature.required_sub_group_size.is_none();
        (is_open && code.uses_sub_groups).then(|| {
            format!(
                "kernel \"{}\" is assumed to have sub-groups of {}, but the device's compiler may \
                 choose any of {:?}; if it matters, add intel_reqd_sub_group_size",
                code.name,
                self.of_kernel(code),
                self.choices
            )
        })
    }

    /// The size that a kernel requires, if the device refuses it.
    pub(crate) fn refused(&self, kernel: &Signature) -> Option<u64> {
        let is_refused = |size: &u64| !self.choices.is_empty() && !self.choices.contains(size);
        kernel.required_sub_group_size.filter(is_refused)
    }
}
