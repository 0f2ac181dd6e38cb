//! Commands on shared virtual memory.

use cltape_api::{Args, Kind};
use cltape_state::Rows;

use super::bounds::on_host;
use super::{Plan, Step};
use crate::request::{Rejection, Request, Result, check, require};

impl Request<'_> {
    pub(super) fn plan_on_svm(&mut self) -> Result<Plan> {
        self.svm_capabilities()?;
        let mut plan = Plan::default();
        match self.call.args() {
            Args::clEnqueueSVMMemcpy { dst_ptr, src_ptr, size, .. } => {
                let from = on_host(src_ptr, Rows::linear(src_ptr, size))?;
                plan = self.copy(from, on_host(dst_ptr, Rows::linear(dst_ptr, size))?, &[])?;
                // Either side may be plain host memory.
                for pointer in
                    [src_ptr, dst_ptr].into_iter().filter(|&at| self.svm_at(at, 0).is_some())
                {
                    plan.stores.push(self.svm(pointer, size)?);
                }
            }
            Args::clEnqueueSVMMemFill { svm_ptr, pattern, pattern_size, size, .. } => {
                plan.stores.push(self.svm(svm_ptr, size)?);
                let to = on_host(svm_ptr, Rows::linear(svm_ptr, size))?;
                plan.steps.push(self.fill(to, svm_ptr.address(), pattern, pattern_size)?);
            }
            Args::clEnqueueSVMMap { flags, svm_ptr, size, .. } => {
                self.svm(svm_ptr, size)?;
                check!(self, size > 0, MapEmpty, "the size is 0");
                self.check_map_flags(flags)?;
            }
            Args::clEnqueueSVMUnmap { svm_ptr, .. } => drop(self.svm(svm_ptr, 0)?),
            Args::clEnqueueSVMMigrateMem { svm_pointers, sizes, flags, .. } => {
                require!(!svm_pointers.is_empty(), ListMalformed, "there is nothing to migrate");
                for (at, &pointer) in svm_pointers.iter().enumerate() {
                    self.svm(pointer, sizes.get(at).copied().unwrap_or(0))?;
                }
                self.check_migration(flags)?;
            }
            Args::clEnqueueSVMFree { num_svm_pointers, svm_pointers, pfn_free_func, .. } => {
                let is_null = self.call.find(|kind| matches!(kind, Kind::Addresses(_))).is_null();
                check!(
                    self,
                    is_null == (num_svm_pointers == 0),
                    ListMalformed,
                    "the pointers disagree with their count"
                );
                match pfn_free_func.callback().cloned() {
                    Some(callback) => {
                        plan.steps.push(Step::Free {
                            callback,
                            queue: self.queue_id(),
                            pointers: svm_pointers.into(),
                        });
                    }
                    None => plan
                        .stores
                        .extend(svm_pointers.iter().filter_map(|at| self.state.svm.remove(at))),
                }
            }
            _ => return Err(Rejection::NotEmulated("this command")),
        }
        Ok(plan)
    }
}
