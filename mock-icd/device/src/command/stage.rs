//! `cl_khr_command_buffer`. Its commands run in the order in which they were added, which satisfies
//! any sync points.

use cltape_api::{Id, Ints, Kind, Value, cl};
use cltape_profile::Check;

use super::Plan;
use crate::request::{Request, Result, check, handle, int, ints, pairs, reject, require};

pub(crate) struct CommandBuffer {
    pub(super) queue: Id,
    /// It holds the plan's objects.
    pub(super) plan: Plan,
    sync_points: u64,
    is_final: bool,
    properties: Ints,
}

impl Request<'_> {
    pub(crate) fn create_command_buffer(&mut self, queues: &[Id], properties: &[u64]) -> Result {
        let &[queue] = queues else {
            reject!(ListMalformed, "a command buffer needs exactly one queue")
        };
        for (name, _) in pairs(properties, Check::QueueProperty)? {
            let is_known = name == cl::CL_COMMAND_BUFFER_FLAGS_KHR;
            check!(
                self,
                is_known,
                QueueProperty,
                "{name:#x} is not a property of a command buffer"
            );
        }
        let (plan, properties) = (Plan::default(), properties.into());
        self.create(
            &[queue],
            CommandBuffer { queue, plan, sync_points: 0, is_final: false, properties },
        );
        Ok(())
    }

    fn unfinished(&self, id: Id) -> Result<&CommandBuffer> {
        let commands = self.get::<CommandBuffer>(id)?;
        require!(!commands.is_final, CommandBufferState, "{id} has been finalized");
        Ok(commands)
    }

    pub(crate) fn stage(&mut self, id: Id) -> Result {
        let last = self.unfinished(id)?.sync_points;
        let awaited = self.call.find(|kind| matches!(kind, Kind::SyncPoints(_)));
        let is_valid = awaited.ints().iter().all(|point| (1..=last).contains(point))
            && awaited.is_null() == (self.call.find(|kind| kind == Kind::Count).int() == 0);
        check!(self, is_valid, SyncPoints, "the list does not name earlier commands of {id}");
        let Plan { steps, mut objects, stores } = self.plan()?;
        objects.retain(|object| self.state.objects.hold(*object));
        let commands = self.get_mut::<CommandBuffer>(id)?;
        commands.plan.steps.extend(steps);
        commands.plan.objects.extend(objects);
        commands.plan.stores.extend(stores);
        commands.sync_points += 1;
        self.put("sync_point", Value::Int(last + 1));
        Ok(())
    }

    pub(crate) fn finalize(&mut self, id: Id) -> Result {
        self.unfinished(id)?;
        self.get_mut::<CommandBuffer>(id)?.is_final = true;
        Ok(())
    }

    pub(super) fn plan_staged(&self, id: Id) -> Result<Plan> {
        let commands = self.get::<CommandBuffer>(id)?;
        require!(commands.is_final, CommandBufferState, "{id} has not been finalized");
        let (own, wanted) = (self.state.context_of(id), self.state.context_of(self.queue_id()));
        check!(self, own == wanted, OtherContext, "{id} is of {own}, not of {wanted}");
        Ok(commands.plan.clone())
    }

    pub(crate) fn command_buffer_info(&self, id: Id, name: u32) -> Result<Option<Value>> {
        let commands = self.get::<CommandBuffer>(id)?;
        Ok(match name {
            cl::CL_COMMAND_BUFFER_QUEUES_KHR => Some(Value::Ids([commands.queue][..].into())),
            cl::CL_COMMAND_BUFFER_NUM_QUEUES_KHR => int(1_u64),
            cl::CL_COMMAND_BUFFER_REFERENCE_COUNT_KHR => int(self.state.reference_count(id)),
            cl::CL_COMMAND_BUFFER_STATE_KHR if commands.is_final => {
                int(cl::CL_COMMAND_BUFFER_STATE_EXECUTABLE_KHR)
            }
            cl::CL_COMMAND_BUFFER_STATE_KHR => int(cl::CL_COMMAND_BUFFER_STATE_RECORDING_KHR),
            cl::CL_COMMAND_BUFFER_PROPERTIES_ARRAY_KHR => ints(&commands.properties),
            cl::CL_COMMAND_BUFFER_CONTEXT_KHR => handle(self.context()),
            _ => None,
        })
    }
}
