//! Creating buffers, sub-buffers and pipes.

use cltape_api::{Id, Pointer, Value, cl};
use cltape_profile::Check;
use cltape_state::Rows;

use super::{Mem, Shape};
use crate::checks::Purpose;
use crate::request::{Rejection, Request, Result, check, int, ints, pairs, reject, require};

impl Request<'_> {
    pub(crate) fn create_buffer(&mut self, flags: u64, size: u64, host_ptr: Pointer) -> Result {
        let properties = self.mem_properties()?;
        self.check_flags(flags)?;
        self.check_buffer_size(size)?;
        self.check_host_ptr(flags, host_ptr)?;
        let lent = if flags & cl::CL_MEM_USE_HOST_PTR != 0 { host_ptr } else { Pointer::NULL };
        let (address, store) = match self.svm_at(lent, size) {
            Some(svm) => (lent, svm.clone()),
            None => self.allocate_object(size, lent).map(|store| (store.address, store))?,
        };
        if flags & cl::CL_MEM_COPY_HOST_PTR != 0 && !host_ptr.is_null() {
            self.check_host_range(host_ptr, size)?;
            let (from, to) = (Rows::linear(host_ptr, size), Rows::linear(address, size));
            store.initialise(from, to, self.mock.host);
        }
        let buffer =
            Mem { address, size, host_ptr, properties, ..Mem::new(store, flags, Shape::Buffer) };
        self.create(&[self.call.subject()], buffer);
        Ok(())
    }

    fn check_buffer_size(&self, size: u64) -> Result {
        check!(self, size > 0, BufferEmpty, "the size is 0");
        if let Some(reason) = self.above_limit(size) {
            check!(self, false, BufferTooLarge, "{reason}");
        }
        Ok(())
    }

    /// `cl_arm_import_memory`
    pub(crate) fn import_memory(
        &mut self,
        flags: u64,
        properties: &[u64],
        memory: Pointer,
        size: u64,
    ) -> Result {
        for (name, value) in pairs(properties, Check::Property)? {
            if name == cl::CL_IMPORT_TYPE_ARM as u64 && value != cl::CL_IMPORT_TYPE_HOST_ARM as u64
            {
                return Err(Rejection::NotEmulated("imports of other than host memory"));
            }
        }
        self.check_flags(flags)?;
        self.check_buffer_size(size)?;
        require!(!memory.is_null(), PointerNull, "the memory to import is NULL");
        let store = self.allocate(size, 0, memory, Purpose::Object)?;
        self.create(&[self.call.subject()], Mem::new(store, flags, Shape::Buffer));
        Ok(())
    }

    pub(crate) fn create_sub_buffer(&mut self, id: Id, flags: u64, region: &[u64]) -> Result {
        let parent = self.buffer(id)?;
        check!(self, parent.parent.is_null(), SubBufferNested, "{id} is itself a sub-buffer");
        self.check_flags(flags)?;
        self.check_inherited(parent, flags)?;
        let &[origin, size] = region else {
            reject!(SubBufferRegion, "there is no region, or its type is not valid");
        };
        check!(self, size > 0, SubBufferEmpty, "the size is 0");
        require!(
            origin.checked_add(size).is_some_and(|end| end <= parent.size),
            SubBufferRegion,
            "{size} B at {origin} is not inside the {} B of {id}",
            parent.size
        );
        let device = self.best_device(|device| origin.is_multiple_of(device.alignment()));
        let alignment = device.alignment();
        check!(
            self,
            origin.is_multiple_of(alignment),
            SubBufferMisaligned,
            "the origin {origin} is not a multiple of {device}'s alignment of {alignment} B"
        );
        let part = parent.part(id, origin, size, flags, Shape::Buffer);
        self.create(&[id], part);
        Ok(())
    }

    pub(crate) fn buffer(&self, id: Id) -> Result<&Mem> {
        let mem = self.get_in_context::<Mem>(id)?;
        require!(matches!(mem.shape, Shape::Buffer), MemKind, "{id} is not a buffer");
        Ok(mem)
    }

    pub(crate) fn create_pipe(
        &mut self,
        flags: u64,
        packet_size: u64,
        packets: u64,
        properties: &[u64],
    ) -> Result {
        let device = self.best_device(|device| device.int(cl::CL_DEVICE_PIPE_MAX_PACKET_SIZE));
        let largest = device.int(cl::CL_DEVICE_PIPE_MAX_PACKET_SIZE);
        require!(
            device.has_optional(cl::CL_DEVICE_PIPE_SUPPORT),
            FeatureMissing,
            "{device} has no pipes"
        );
        let allowed = cl::CL_MEM_READ_WRITE | cl::CL_MEM_HOST_NO_ACCESS;
        check!(self, flags & !allowed == 0, MemFlags, "a pipe cannot have the flags {flags:#x}");
        check!(self, properties.len() <= 1, MemFlags, "a pipe has no properties");
        check!(
            self,
            (1..=largest).contains(&packet_size) && packets > 0,
            PipeSize,
            "{packets} packets of {packet_size} B, where {device} allows {largest} B each"
        );
        let store = self.allocate_object(packet_size.saturating_mul(packets), Pointer::NULL)?;
        self.create(
            &[self.call.subject()],
            Mem::new(store, allowed, Shape::Pipe { packet_size, packets }),
        );
        Ok(())
    }

    pub(crate) fn pipe_info(&self, id: Id, name: u32) -> Result<Option<Value>> {
        let Shape::Pipe { packet_size, packets } = self.get::<Mem>(id)?.shape else {
            reject!(MemKind, "{id} is not a pipe");
        };
        Ok(match name {
            cl::CL_PIPE_PACKET_SIZE => int(packet_size),
            cl::CL_PIPE_MAX_PACKETS => int(packets),
            cl::CL_PIPE_PROPERTIES if self.since((3, 0)) => ints(&[]),
            _ => None,
        })
    }
}
