//! Commands on buffers, and what commands on any memory share.

use cltape_api::{Args, Direction, Group, Id, Pointer, Value, cl};
use cltape_profile::Check;
use cltape_state::Rows;

use super::{Plan, Step};
use crate::checks::Site;
use crate::memory::{Mapping, Mem, sizes};
use crate::request::{Rejection, Request, Result, check, reject, require};

const LARGEST_PATTERN: u64 = 128;

/// An origin or a region.
pub(super) fn triple(sizes: &[u64]) -> Result<[u64; 3]> {
    let Ok(triple) = sizes.try_into() else { reject!(PointerNull, "an origin or region is NULL") };
    Ok(triple)
}

pub(super) fn extent(sizes: &[u64]) -> Result<[u64; 3]> {
    require!(!sizes.contains(&0), RegionEmpty, "the region is {}", self::sizes(sizes));
    triple(sizes)
}

/// The application's side of a transfer.
pub(super) fn on_host(pointer: Pointer, rows: Option<Rows>) -> Result<Rows> {
    require!(!pointer.is_null(), PointerNull, "the host pointer is NULL");
    let Some(rows) = rows else { reject!(OutOfBounds, "the range in host memory overflows") };
    Ok(rows)
}

impl Request<'_> {
    pub(super) fn plan_on_buffers(&mut self) -> Result<Plan> {
        match self.call.args() {
            Args::clEnqueueReadBuffer { buffer, offset, size, ptr, .. }
            | Args::clEnqueueWriteBuffer { buffer, offset, size, ptr, .. } => {
                let device = self.range(buffer, offset, size)?;
                let may_be_empty = || self.has_dropped(Check::ReadEmpty, (2, 1));
                check!(self, size > 0 || may_be_empty(), ReadEmpty, "the size is 0");
                self.transfer(buffer, device, on_host(ptr, Rows::linear(ptr, size))?)
            }
            Args::clEnqueueReadBufferRect {
                buffer,
                buffer_origin,
                host_origin,
                region,
                buffer_row_pitch,
                buffer_slice_pitch,
                host_row_pitch,
                host_slice_pitch,
                ptr,
                ..
            }
            | Args::clEnqueueWriteBufferRect {
                buffer,
                buffer_origin,
                host_origin,
                region,
                buffer_row_pitch,
                buffer_slice_pitch,
                host_row_pitch,
                host_slice_pitch,
                ptr,
                ..
            } => {
                let device = self.rect(
                    buffer,
                    buffer_origin,
                    region,
                    [buffer_row_pitch, buffer_slice_pitch],
                )?;
                let host =
                    self.pitched(ptr, host_origin, region, [host_row_pitch, host_slice_pitch])?;
                self.transfer(buffer, device, on_host(ptr, host)?)
            }
            Args::clEnqueueCopyBuffer {
                src_buffer,
                dst_buffer,
                src_offset,
                dst_offset,
                size,
                ..
            } => {
                let from = self.range(src_buffer, src_offset, size)?;
                let to = self.range(dst_buffer, dst_offset, size)?;
                check!(self, size > 0, CopyEmpty, "the size is 0");
                self.copy(from, to, &[src_buffer, dst_buffer])
            }
            Args::clEnqueueCopyBufferRect {
                src_buffer,
                dst_buffer,
                src_origin,
                dst_origin,
                region,
                src_row_pitch,
                src_slice_pitch,
                dst_row_pitch,
                dst_slice_pitch,
                ..
            } => {
                let from =
                    self.rect(src_buffer, src_origin, region, [src_row_pitch, src_slice_pitch])?;
                let to =
                    self.rect(dst_buffer, dst_origin, region, [dst_row_pitch, dst_slice_pitch])?;
                let agree = src_row_pitch == dst_row_pitch || src_slice_pitch == dst_slice_pitch;
                check!(
                    self,
                    agree || src_buffer != dst_buffer,
                    TransferPitch,
                    "both pitches differ within one buffer"
                );
                self.copy(from, to, &[src_buffer, dst_buffer])
            }
            Args::clEnqueueFillBuffer { buffer, pattern, pattern_size, offset, size, .. } => {
                let to = self.range(buffer, offset, size)?;
                Ok(Plan::new(Some(self.fill(to, offset, pattern, pattern_size)?), &[buffer]))
            }
            Args::clEnqueueMapBuffer { buffer, map_flags, offset, size, .. } => {
                let rows = self.range(buffer, offset, size)?;
                check!(self, size > 0, MapEmpty, "the size is 0");
                Ok(self.map(buffer, map_flags, rows, None)?.0)
            }
            Args::clEnqueueUnmapMemObject { memobj, mapped_ptr, .. } => {
                let mappings = &self.get_in_context::<Mem>(memobj)?.mappings;
                let Some(at) = mappings.iter().position(|it| it.pointer == mapped_ptr) else {
                    reject!(UnmapPointer, "the pointer is not a mapping of {memobj}");
                };
                let map = self.get_mut::<Mem>(memobj)?.mappings.swap_remove(at).ticket;
                Ok(Plan::new(self.mock.checker.as_ref().map(|_| Step::Unmap(map)), &[memobj]))
            }
            Args::clEnqueueMigrateMemObjects { mem_objects, flags, .. } => {
                require!(!mem_objects.is_empty(), ListMalformed, "there is nothing to migrate");
                mem_objects.iter().try_for_each(|&id| self.get_in_context::<Mem>(id).map(drop))?;
                self.check_migration(flags)?;
                Ok(Plan::new(None, mem_objects))
            }
            _ => Err(Rejection::NotEmulated("this command")),
        }
    }

    pub(super) fn range(&self, id: Id, offset: u64, size: u64) -> Result<Rows> {
        let buffer = self.buffer(id)?;
        let is_inside = offset.checked_add(size).is_some_and(|end| end <= buffer.size);
        match is_inside.then(|| Rows::linear(buffer.address.offset(offset), size)).flatten() {
            Some(rows) => Ok(rows),
            None => reject!(
                OutOfBounds,
                "{size} B at {offset} is not inside the {} B of {id}",
                buffer.size
            ),
        }
    }

    fn rect(&self, id: Id, origin: &[u64], region: &[u64], pitch: [u64; 2]) -> Result<Rows> {
        let buffer = self.buffer(id)?;
        let rows = self.pitched(buffer.address, origin, region, pitch)?;
        match rows.filter(|rows| rows.span().end - buffer.address.address() <= buffer.size) {
            Some(rows) => Ok(rows),
            None => reject!(
                OutOfBounds,
                "{} at {origin:?} is not inside the {} B of {id}",
                sizes(region),
                buffer.size
            ),
        }
    }

    /// `None` if the box overflows.
    fn pitched(
        &self,
        base: Pointer,
        origin: &[u64],
        region: &[u64],
        pitch: [u64; 2],
    ) -> Result<Option<Rows>> {
        let (origin, region) = (triple(origin)?, extent(region)?);
        let [row, slice] = [if pitch[0] == 0 { region[0] } else { pitch[0] }, pitch[1]];
        require!(
            row >= region[0] && (slice == 0 || slice >= row.saturating_mul(region[1])),
            TransferPitch,
            "pitches of {row} and {slice} B are too small for a region of {}",
            sizes(&region)
        );
        check!(
            self,
            slice.is_multiple_of(row),
            TransferPitch,
            "a slice of {slice} B is not whole rows of {row} B"
        );
        Ok(Rows::pitched(base, origin, region, pitch))
    }

    /// A read or a write, as the call is.
    pub(super) fn transfer(&self, id: Id, device: Rows, host: Rows) -> Result<Plan> {
        let reads = self.call.row().direction() == Some(Direction::ToHost);
        self.check_host_access(id, reads, !reads)?;
        let (from, to) = if reads { (device, host) } else { (host, device) };
        Ok(Plan::new(Some(Step::Copy { from, to }), &[id]))
    }

    fn check_host_access(&self, id: Id, reads: bool, writes: bool) -> Result {
        let mem = self.get::<Mem>(id)?;
        check!(
            self,
            !reads || mem.host_may_read(),
            HostAccess,
            "the flags of {id} forbid the host to read it"
        );
        check!(
            self,
            !writes || mem.host_may_write(),
            HostAccess,
            "the flags of {id} forbid the host to write it"
        );
        Ok(())
    }

    pub(super) fn copy(&self, from: Rows, to: Rows, objects: &[Id]) -> Result<Plan> {
        check!(
            self,
            !from.shares_bytes(&to),
            CopyOverlap,
            "the source and the destination overlap"
        );
        Ok(Plan::new(Some(Step::Copy { from, to }), objects))
    }

    /// `start` is what must be aligned for the pattern: an offset or an address.
    pub(super) fn fill(&self, to: Rows, start: u64, pattern: &Value, size: u64) -> Result<Step> {
        require!(
            !pattern.bytes().is_empty(),
            FillPattern,
            "the pattern is NULL, empty or not readable"
        );
        let is_valid = size.is_power_of_two() && size <= LARGEST_PATTERN;
        check!(self, is_valid, FillPattern, "a pattern cannot have {size} B");
        let is_aligned = start.is_multiple_of(size) && to.length().is_multiple_of(size);
        check!(self, is_aligned, FillMisaligned, "the range is not whole patterns of {size} B");
        Ok(Step::Fill { to, pattern: pattern.bytes().into() })
    }

    pub(super) fn check_map_flags(&self, flags: u64) -> Result {
        let is_valid = flags & !(cl::CL_MAP_READ | cl::CL_MAP_WRITE) == 0
            || (flags == cl::CL_MAP_WRITE_INVALIDATE_REGION && self.since((1, 2)));
        let (device, (major, minor)) = (self.device, self.device.platform_version);
        check!(
            self,
            is_valid || flags != cl::CL_MAP_WRITE_INVALIDATE_REGION,
            MapFlags,
            "CL_MAP_WRITE_INVALIDATE_REGION needs OpenCL 1.2, and {device} has {major}.{minor}; \
             use CL_MAP_WRITE"
        );
        let is_known = is_valid || flags == cl::CL_MAP_WRITE_INVALIDATE_REGION;
        check!(
            self,
            is_known,
            MapFlags,
            "{} are not valid map flags",
            Group::MapFlags.flag_names(flags)
        );
        Ok(())
    }

    /// A mapping is the object's own memory, except in a checked run. That pads the rows of `pixels`,
    /// and then gives their pitches too.
    pub(super) fn map(
        &mut self,
        id: Id,
        flags: u64,
        rows: Rows,
        pixels: Option<[u64; 3]>,
    ) -> Result<(Plan, Option<[u64; 2]>)> {
        self.check_map_flags(flags)?;
        let is_for_writing = flags & !cl::CL_MAP_READ != 0;
        self.check_host_access(id, flags & cl::CL_MAP_READ != 0, is_for_writing)?;
        // Before OpenCL 2.0 this is undefined, and no error.
        let collides = |other: &Mapping| other.is_for_writing && other.rows.shares_bytes(&rows);
        check!(
            self,
            !(is_for_writing
                && self.since((2, 0))
                && self.get::<Mem>(id)?.mappings.iter().any(collides)),
            MapOverlap,
            "some of these bytes of {id} are mapped for writing already"
        );
        let (ticket, checker) = (self.state.timeline.next_ticket(), self.mock.checker.as_ref());
        let (pointer, pitch) = checker.map_or((rows.pointer(), None), |checker| {
            checker.place_mapping(
                ticket,
                (rows, pixels),
                flags,
                Site::here(self.call.row().symbol()),
            )
        });
        self.get_mut::<Mem>(id)?.mappings.push(Mapping { pointer, rows, is_for_writing, ticket });
        self.reply.result = Value::Address(pointer);
        Ok((Plan::new(checker.map(|_| Step::Map), &[id]), pitch))
    }

    pub(super) fn check_migration(&self, flags: u64) -> Result {
        let known = cl::CL_MIGRATE_MEM_OBJECT_HOST | cl::CL_MIGRATE_MEM_OBJECT_CONTENT_UNDEFINED;
        check!(
            self,
            flags & !known == 0,
            MigrateFlags,
            "{} are not valid migration flags",
            Group::MigrationFlags.flag_names(flags)
        );
        Ok(())
    }
}
