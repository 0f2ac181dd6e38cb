//! Running one launch on the backing driver.

use cltape_api::{Entry, Host, Value, cl, status_name};

use super::loan::Loan;
use super::{Backing, Failure, Owned, Program, sizes_or_null};
use crate::command::{Bound, Launch, Range};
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
        let backing = &self.backing;
        let (mut loans, mut samplers, mut values) = (Vec::<Loan>::new(), Vec::new(), Vec::new());
        for argument in &launch.arguments {
            values.push(match *argument {
                Bound::Bytes(ref bytes) => (bytes.len() as u64, Value::Bytes(bytes.clone())),
                Bound::Local(size) => (size, Value::Null),
                Bound::Null => (HANDLE_SIZE, Value::Null),
                Bound::Sampler(modes) => {
                    let sampler =
                        backing.context.make(Entry::clCreateSampler, modes.map(Value::Int))?;
                    (HANDLE_SIZE, samplers.push_mut(sampler).handle())
                }
                Bound::Memory { rows, image, may_change, is_lent, .. } => {
                    let is_same = |loan: &&mut Loan| image.is_none() && loan.is_buffer_over(rows);
                    let loan = match loans.iter_mut().find(is_same) {
                        Some(loan) => loan,
                        None => loans.push_mut(backing.lend(rows, image, is_lent, host)?),
                    };
                    loan.may_change |= may_change;
                    (HANDLE_SIZE, loan.object.handle())
                }
            });
        }
        let ran = self.enqueue(launch, values, Some(events)).and_then(|()| {
            let mut changed = loans.iter().filter(|loan| loan.may_change);
            changed.try_for_each(|loan| loan.write_back(&backing.queue))
        });
        // The memory must outlive whatever was enqueued, even after a failure.
        backing.queue.call(Entry::clFinish, [])?;
        ran?;
        for Owned { driver, id } in events {
            let status =
                driver.info(Entry::clGetEventInfo, *id, cl::CL_EVENT_COMMAND_EXECUTION_STATUS);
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
        let name = &launch.code.name;
        let idle = self.kernels.lock().get_mut(name).and_then(Vec::pop);
        if idle.is_none() && events.is_none() {
            return Err("it is the first launch".into());
        }
        let event = if events.is_some() { Value::Present } else { Value::Null };
        let create =
            || self.program.make(Entry::clCreateKernel, [Value::from_bytes(name.as_bytes())]);
        let kernel = idle.map_or_else(create, Ok)?;
        for (index, (size, value)) in (0..).zip(arguments) {
            kernel.call(Entry::clSetKernelArg, [Value::Int(index), Value::Int(size), value])?;
        }
        let enqueue = |Range { offset, global, local }| {
            let leading = [kernel.handle(), Value::Int(global.len() as u64)];
            let range = [&offset, &global, &local].map(|sizes| sizes_or_null(sizes));
            let arguments =
                [&leading[..], &range, &[Value::Int(0), Value::Null, event.clone()]].concat();
            match self.backing.queue.call(Entry::clEnqueueNDRangeKernel, arguments) {
                Ok(reply) => Ok(kernel
                    .adopt(reply.outputs.first().map(|(_, event)| event.id()).unwrap_or_default())),
                Err(cause) => Err(format!(
                    "{cause} for {} in work-groups of {}",
                    sizes(&global),
                    sizes(&local)
                )),
            }
        };
        // Few drivers have uneven work-groups.
        let parts = if launch.code.sees_whole_range {
            vec![launch.range.clone()]
        } else {
            launch.range.even_parts()
        };
        for part in parts {
            let event = enqueue(part)?;
            if let Some(events) = &mut events {
                events.push(event);
            }
        }
        self.kernels.lock().entry(name.clone()).or_default().push(kernel);
        Ok(())
    }
}
