//! Shared virtual memory.

use std::sync::Arc;

use cltape_api::{Group, Pointer, Value, cl};

use super::{ACCESS, Store};
use crate::checks::Purpose;
use crate::request::{Rejection, Request, Result, check, reject, require};

/// The size of the largest type, `long16`.
const LARGEST_ALIGNMENT: u64 = 128;

impl Request<'_> {
    /// The SVM capabilities of the call's device, which must have some.
    pub(crate) fn svm_capabilities(&self) -> Result<u64> {
        let device = self.best_device(|device| device.int(cl::CL_DEVICE_SVM_CAPABILITIES));
        let capabilities = device.int(cl::CL_DEVICE_SVM_CAPABILITIES);
        require!(capabilities != 0, FeatureMissing, "{device} has no shared virtual memory");
        Ok(capabilities)
    }

    pub(crate) fn allocate_svm(&mut self, flags: u64, size: u64, alignment: u64) -> Result {
        let capabilities = self.svm_capabilities()?;
        let (fine, atomics) = (cl::CL_MEM_SVM_FINE_GRAIN_BUFFER, cl::CL_MEM_SVM_ATOMICS);
        let is_valid = flags & !(ACCESS | fine | atomics) == 0
            && (flags & ACCESS).count_ones() <= 1
            && flags & (fine | atomics) != atomics;
        check!(
            self,
            is_valid,
            MemFlags,
            "{} are not valid flags for SVM",
            Group::MemFlags.flag_names(flags)
        );
        for (flag, needed, what) in [
            (fine, cl::CL_DEVICE_SVM_FINE_GRAIN_BUFFER, "fine-grained SVM"),
            (atomics, cl::CL_DEVICE_SVM_ATOMICS, "SVM atomics"),
        ] {
            require!(
                flags & flag == 0 || capabilities & needed != 0,
                FeatureMissing,
                "{} has no {what}",
                self.device
            );
        }
        require!(size > 0, SvmAllocation, "the size is 0");
        if let Some(reason) = self.above_limit(size) {
            check!(self, false, SvmAllocation, "{reason}");
        }
        let is_valid = alignment == 0 || alignment.is_power_of_two();
        require!(is_valid, SvmAllocation, "the alignment {alignment} is not a power of two");
        let store =
            self.allocate(size, alignment.max(LARGEST_ALIGNMENT), Pointer::NULL, Purpose::Svm)?;
        self.reply.result = Value::Address(store.address);
        self.state.svm.insert(store.address.address(), store);
        Ok(())
    }

    pub(crate) fn free_svm(&mut self, pointer: Pointer) -> Result {
        let is_freed = pointer.is_null() || self.state.svm.remove(&pointer.address()).is_some();
        require!(is_freed, SvmPointer, "the pointer is not that of a live SVM allocation");
        Ok(())
    }

    /// The allocation that holds a range.
    pub(crate) fn svm_at(&self, address: impl Into<u64>, size: u64) -> Option<&Arc<Store>> {
        let address = address.into();
        let (_, store) = self.state.svm.range(..=address).next_back()?;
        let offset = address - store.address.address();
        (offset < store.size && size <= store.size - offset).then_some(store)
    }

    /// The same, for a pointer that a kernel or a mapping is given.
    pub(crate) fn svm(&self, address: impl Into<u64>, size: u64) -> Result<Arc<Store>> {
        let address = address.into();
        let has_system = self.svm_capabilities()? & cl::CL_DEVICE_SVM_FINE_GRAIN_SYSTEM != 0;
        require!(address != 0, PointerNull, "the SVM pointer is NULL");
        match self.svm_at(address, size) {
            Some(store) => Ok(store.clone()),
            None if has_system => Err(Rejection::NotEmulated("system SVM")),
            None => {
                reject!(SvmPointer, "the pointer does not lead to {size} B of SVM")
            }
        }
    }
}
