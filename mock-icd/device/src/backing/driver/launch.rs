//! Running one launch on the backing driver.

use cltape_api::Value::{Null, Present};
use cltape_api::{Entry, Host, Value, call, cl, status_name};

use super::loan::Loan;
use super::{Backing, Failure, Owned, Program};
use crate::command::{BoundArg, Launch, NdRange};
use crate::memory::sizes;

pub(super) const HANDLE_SIZE: u64 = size_of::<usize>() as u64;

impl Backing {
    /// pocl aborts instead of refusing this.
    pub(super) fn has_local_memory_for(&self, launch: &Launch) -> Result<(), String> {
        let (local, most) = (launch.local_bytes, self.info.int(cl::CL_DEVICE_LOCAL_MEM_SIZE));
        if local > most {
            return Err(format!("local memory {local} B exceeds the {most} B of {}", self.name));
        }
        Ok(())
    }
}

impl Program {
    pub(in crate::backing) fn launch(
        &self,
        launch: &Launch,
        host: &dyn Host,
    ) -> Result<(), Failure> {
        let backing = &self.backing;
        backing.has_local_memory_for(launch).map_err(Failure::Refused)?;
        let mut events = Vec::new();
        self.run(launch, host, &mut events).map_err(|cause| {
            let cause = format!("on {}, {cause}", backing.name);
            if events.is_empty() { Failure::Refused(cause) } else { Failure::Broke(cause) }
        })
    }

    /// `events` gains one for each part that is enqueued.
    fn run(&self, launch: &Launch, host: &dyn Host, events: &mut Vec<Owned>) -> Result<(), String> {
        let (backing, context) = (&self.backing, self.backing.context.id);
        let (mut loans, mut samplers, mut values) = (Vec::<Loan>::new(), Vec::new(), Vec::new());
        for argument in &launch.arguments {
            values.push(match *argument {
                BoundArg::Bytes(ref bytes) => (bytes.len() as u64, Value::Bytes(bytes.clone())),
                BoundArg::Local(size) => (size, Null),
                BoundArg::Null => (HANDLE_SIZE, Null),
                BoundArg::Sampler([is_normalized, addressing, filter]) => {
                    let create = call!(clCreateSampler, context, is_normalized, addressing, filter);
                    (HANDLE_SIZE, Value::Id(samplers.push_mut(backing.driver.create(create)?).id))
                }
                BoundArg::Memory { rows, image, may_change, is_lent, .. } => {
                    let is_same = |loan: &&mut Loan| image.is_none() && loan.is_buffer_over(rows);
                    let loan = match loans.iter_mut().find(is_same) {
                        Some(loan) => loan,
                        None => loans.push_mut(backing.lend(rows, image, is_lent, host)?),
                    };
                    loan.may_change |= may_change;
                    (HANDLE_SIZE, Value::Id(loan.object.id))
                }
            });
        }
        let ran = self.enqueue(launch, values, Some(events)).and_then(|()| {
            let mut changed = loans.iter().filter(|loan| loan.may_change);
            changed.try_for_each(|loan| loan.write_back(backing))
        });
        // The memory must outlive whatever was enqueued, even after a failure.
        backing.driver.call(call!(clFinish, backing.queue.id))?;
        ran?;
        for Owned { driver, id } in events {
            let status =
                driver.0.info(Entry::clGetEventInfo, *id, cl::CL_EVENT_COMMAND_EXECUTION_STATUS);
            if let Some(status @ ..0) = status.map(|status| status.int() as i32) {
                return Err(format!("the launch ended with {}", status_name(status)));
            }
        }
        Ok(())
    }

    /// With no `events`, the kernel must have been launched before.
    pub(super) fn enqueue(
        &self,
        launch: &Launch,
        arguments: Vec<(u64, Value)>,
        mut events: Option<&mut Vec<Owned>>,
    ) -> Result<(), String> {
        let (name, driver, queue) =
            (&*launch.code.name, &self.backing.driver, self.backing.queue.id);
        let idle = self.kernels.lock().get_mut(name).and_then(Vec::pop);
        if idle.is_none() && events.is_none() {
            return Err("it is the first launch".into());
        }
        let create = || driver.create(call!(clCreateKernel, self.program.id, name));
        let kernel = idle.map_or_else(create, Ok)?;
        for (index, (size, value)) in (0_u64..).zip(arguments) {
            driver.call(call!(clSetKernelArg, kernel.id, index, size, value))?;
        }
        // Few drivers have uneven work-groups.
        let parts = if launch.code.sees_whole_range {
            vec![launch.range.clone()]
        } else {
            launch.range.even_parts()
        };
        for NdRange { offset, global, local } in parts {
            let failed = |cause| {
                format!("{cause} for {} in work-groups of {}", sizes(&global), sizes(&local))
            };
            let (kernel, work_dim) = (kernel.id, global.len() as u64);
            let [offset, global, local] = [&offset, &global, &local]
                .map(|sizes| if sizes.is_empty() { Null } else { Value::Ints(sizes.clone()) });
            let event = if events.is_some() { Present } else { Null };
            let enqueue = call!(
                clEnqueueNDRangeKernel,
                queue,
                kernel,
                work_dim,
                offset,
                global,
                local,
                0,
                Null,
                event
            );
            let reply = driver.call(enqueue).map_err(failed)?;
            if let Some(events) = &mut events {
                let event = reply.outputs.first().map(|(_, event)| event.id());
                events.push(driver.adopt(event.unwrap_or_default()));
            }
        }
        self.kernels.lock().entry(name.into()).or_default().push(kernel);
        Ok(())
    }
}
