//! Which bytes a command reads and writes, on the device and on the host.

use std::ops::Range;
use std::sync::Arc;

use cltape_api::{Args, Call, Direction, Id, Pointer, Reply, cl};
use smallvec::SmallVec;

use crate::{Mapping, Memories, Memory, Rows, Store};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    Read,
    /// Some bytes of the range may change, and the rest stay.
    Modify,
    /// Every byte of the range is replaced.
    Overwrite,
}

#[derive(Clone, Debug)]
pub struct Access {
    pub store: Arc<Store>,
    pub range: Range<u64>,
    pub mode: Mode,
}

/// A launch has none of these: what it touches depends on its kernel's arguments.
#[derive(Clone, Debug, Default)]
pub struct Effects {
    pub accesses: SmallVec<[Access; 2]>,
    /// The host memory that the command takes.
    pub input: Option<Rows>,
    /// The host memory that it fills.
    pub output: Option<Rows>,
}

/// The command names memory that is not known, or bytes outside it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Unknowable;

impl Access {
    pub fn whole(memory: &Memory, mode: Mode) -> Access {
        Access { store: memory.store.clone(), range: memory.range.clone(), mode }
    }

    pub fn overlaps(&self, other: &Access) -> bool {
        self.store.number == other.store.number
            && self.range.start.max(other.range.start) < self.range.end.min(other.range.end)
    }

    /// The bytes at `rows`, which count from the start of `memory`.
    fn of(memory: &Memory, rows: Rows, writes: bool) -> Option<Access> {
        let mode = match (writes, rows.is_contiguous()) {
            (false, _) => Mode::Read,
            (true, false) => Mode::Modify,
            (true, true) => Mode::Overwrite,
        };
        let (span, start) = (rows.span(), memory.range.start);
        let range = (span.end <= memory.size()).then(|| start + span.start..start + span.end)?;
        Some(Access { store: memory.store.clone(), range, mode })
    }
}

const READS: bool = false;
const WRITES: bool = true;

fn triple(sizes: &[u64]) -> Option<[u64; 3]> {
    sizes.try_into().ok()
}

impl Effects {
    fn on(accesses: impl IntoIterator<Item = Access>) -> Effects {
        Effects { accesses: accesses.into_iter().collect(), ..Effects::default() }
    }

    /// A read or a write, by which way the device's memory goes.
    fn transfer(device: Access, host: Rows) -> Effects {
        let (input, output) =
            if device.mode == Mode::Read { (None, Some(host)) } else { (Some(host), None) };
        Effects { input, output, ..Effects::on([device]) }
    }
}

impl Memories {
    /// The effects of a command. A map has its output only once `reply` says where that is.
    pub fn effects(&self, call: &Call, reply: Option<&Reply>) -> Result<Effects, Unknowable> {
        if call.launched().is_some() {
            return Ok(Effects::default());
        }
        self.try_effects(call, reply).ok_or(Unknowable)
    }

    fn try_effects(&self, call: &Call, reply: Option<&Reply>) -> Option<Effects> {
        let writes = call.row().direction() == Some(Direction::ToDevice);
        Some(match call.args() {
            Args::clEnqueueReadBuffer { buffer, offset, size, ptr, .. }
            | Args::clEnqueueWriteBuffer { buffer, offset, size, ptr, .. } => Effects::transfer(
                self.linear(buffer, offset, size, writes)?,
                Rows::linear(ptr, size)?,
            ),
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
            } => Effects::transfer(
                self.rect(
                    buffer,
                    buffer_origin,
                    region,
                    [buffer_row_pitch, buffer_slice_pitch],
                    writes,
                )?,
                Rows::pitched(
                    ptr,
                    triple(host_origin)?,
                    triple(region)?,
                    [host_row_pitch, host_slice_pitch],
                )?,
            ),
            Args::clEnqueueReadImage {
                image, origin, region, row_pitch, slice_pitch, ptr, ..
            }
            | Args::clEnqueueWriteImage {
                image,
                origin,
                region,
                input_row_pitch: row_pitch,
                input_slice_pitch: slice_pitch,
                ptr,
                ..
            } => Effects::transfer(
                self.pixels(image, origin, region, writes)?,
                self.get(image)?.image?.rows(
                    ptr,
                    [0; 3],
                    triple(region)?,
                    [row_pitch, slice_pitch],
                )?,
            ),

            Args::clEnqueueFillBuffer { buffer, offset, size, .. } => {
                Effects::on([self.linear(buffer, offset, size, WRITES)?])
            }
            Args::clEnqueueFillImage { image, origin, region, .. } => {
                Effects::on([self.pixels(image, origin, region, WRITES)?])
            }
            Args::clEnqueueCopyBuffer {
                src_buffer,
                dst_buffer,
                src_offset,
                dst_offset,
                size,
                ..
            } => Effects::on([
                self.linear(src_buffer, src_offset, size, READS)?,
                self.linear(dst_buffer, dst_offset, size, WRITES)?,
            ]),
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
            } => Effects::on([
                self.rect(src_buffer, src_origin, region, [src_row_pitch, src_slice_pitch], READS)?,
                self.rect(
                    dst_buffer,
                    dst_origin,
                    region,
                    [dst_row_pitch, dst_slice_pitch],
                    WRITES,
                )?,
            ]),
            Args::clEnqueueCopyImage {
                src_image,
                dst_image,
                src_origin,
                dst_origin,
                region,
                ..
            } => Effects::on([
                self.pixels(src_image, src_origin, region, READS)?,
                self.pixels(dst_image, dst_origin, region, WRITES)?,
            ]),
            Args::clEnqueueCopyImageToBuffer {
                src_image,
                dst_buffer,
                src_origin,
                region,
                dst_offset,
                ..
            } => Effects::on([
                self.pixels(src_image, src_origin, region, READS)?,
                self.linear(dst_buffer, dst_offset, self.packed_size(src_image, region)?, WRITES)?,
            ]),
            Args::clEnqueueCopyBufferToImage {
                src_buffer,
                dst_image,
                src_offset,
                dst_origin,
                region,
                ..
            } => Effects::on([
                self.linear(src_buffer, src_offset, self.packed_size(dst_image, region)?, READS)?,
                self.pixels(dst_image, dst_origin, region, WRITES)?,
            ]),
            Args::clEnqueueMigrateMemObjects { mem_objects, flags, .. }
                if flags & cl::CL_MIGRATE_MEM_OBJECT_CONTENT_UNDEFINED != 0 =>
            {
                let whole = |&id| Some(Access::whole(self.get(id)?, Mode::Modify));
                Effects::on(mem_objects.iter().map(whole).collect::<Option<Vec<_>>>()?)
            }

            Args::clEnqueueSVMMemcpy { dst_ptr, src_ptr, size, .. } => {
                let mut effects = Effects::default();
                match self.at(src_ptr) {
                    Some(_) => effects.accesses.push(self.pointed(src_ptr, size, READS)?),
                    None => effects.input = Some(Rows::linear(src_ptr, size)?),
                }
                match self.at(dst_ptr) {
                    Some(_) => effects.accesses.push(self.pointed(dst_ptr, size, WRITES)?),
                    None => effects.output = Some(Rows::linear(dst_ptr, size)?),
                }
                effects
            }
            Args::clEnqueueSVMMemFill { svm_ptr, size, .. } => match self.at(svm_ptr) {
                Some(_) => Effects::on([self.pointed(svm_ptr, size, WRITES)?]),
                None => {
                    Effects { output: Some(Rows::linear(svm_ptr, size)?), ..Effects::default() }
                }
            },

            Args::clEnqueueMapBuffer { .. }
            | Args::clEnqueueMapImage { .. }
            | Args::clEnqueueSVMMap { .. } => {
                let Mapping { rows, access, .. } =
                    self.mapping(call, reply.unwrap_or(&Reply::default()))?;
                Effects {
                    output: reply.map(|_| rows),
                    ..Effects::on([Access { mode: Mode::Read, ..access }])
                }
            }
            Args::clEnqueueUnmapMemObject { .. } | Args::clEnqueueSVMUnmap { .. } => {
                let written = self.unmapped(call).filter(|it| it.access.mode != Mode::Read);
                written.map(|it| Effects::transfer(it.access.clone(), it.rows)).unwrap_or_default()
            }
            _ => Effects::default(),
        })
    }

    /// The mapping that a call makes, at the address and with the pitches in `reply`.
    pub fn mapping(&self, call: &Call, reply: &Reply) -> Option<Mapping> {
        let writes = |flags| {
            flags & (cl::CL_MAP_WRITE | cl::CL_MAP_WRITE_INVALIDATE_REGION) != 0 || flags == 0
        };
        let address = reply.result.to_pointer();
        let (object, rows, access) = match call.args() {
            Args::clEnqueueMapBuffer { buffer, map_flags, offset, size, .. } => (
                buffer,
                Rows::linear(address, size)?,
                self.linear(buffer, offset, size, writes(map_flags))?,
            ),
            Args::clEnqueueMapImage { image, map_flags, origin, region, .. } => {
                let pitch = reply.pitches(call);
                let rows = self.get(image)?.image?.rows(address, [0; 3], triple(region)?, pitch)?;
                (image, rows, self.pixels(image, origin, region, writes(map_flags))?)
            }
            Args::clEnqueueSVMMap { flags, svm_ptr, size, .. } => (
                Id::NULL,
                Rows::linear(svm_ptr, size)?,
                self.pointed(svm_ptr, size, writes(flags))?,
            ),
            _ => return None,
        };
        Some(Mapping { object, rows, access, made_by: 0 })
    }

    /// The mapping that a call ends: the newest of its object at its address.
    pub fn unmapped(&self, call: &Call) -> Option<&Mapping> {
        let (memory, object, pointer) = match call.args() {
            Args::clEnqueueUnmapMemObject { memobj, mapped_ptr, .. } => {
                (self.get(memobj)?, memobj, mapped_ptr)
            }
            Args::clEnqueueSVMUnmap { svm_ptr, .. } => (self.at(svm_ptr)?.0, Id::NULL, svm_ptr),
            _ => return None,
        };
        let key = |made_by| (memory.store.number, object, pointer.address(), made_by);
        self.mappings.range(key(0)..=key(usize::MAX)).next_back().map(|(_, mapping)| mapping)
    }

    /// Takes in the successful map or unmap of this number.
    pub(crate) fn track_mappings(&mut self, call: &Call, reply: &Reply, number: usize) {
        if let Some(mapping) = self.mapping(call, reply) {
            let mapping = Mapping { made_by: number, ..mapping };
            self.mappings.insert(mapping.key(), mapping);
        } else if let Some(key) = self.unmapped(call).map(Mapping::key) {
            self.mappings.remove(&key);
        }
    }

    fn linear(&self, buffer: Id, offset: u64, size: u64, writes: bool) -> Option<Access> {
        Access::of(self.get(buffer)?, Rows::linear(offset, size)?, writes)
    }

    fn pointed(&self, address: Pointer, size: u64, writes: bool) -> Option<Access> {
        let (memory, offset) = self.at(address)?;
        Access::of(memory, Rows::linear(offset, size)?, writes)
    }

    fn rect(
        &self,
        buffer: Id,
        origin: &[u64],
        region: &[u64],
        pitch: [u64; 2],
        writes: bool,
    ) -> Option<Access> {
        Access::of(
            self.get(buffer)?,
            Rows::pitched(0, triple(origin)?, triple(region)?, pitch)?,
            writes,
        )
    }

    fn pixels(&self, image: Id, origin: &[u64], region: &[u64], writes: bool) -> Option<Access> {
        let memory = self.get(image)?;
        let image = memory.image?;
        if !image.parent.is_null() || memory.is_mipmapped {
            // Where the pixels lie in the parent, or among the levels, is the driver's business.
            return Some(Access::whole(memory, if writes { Mode::Modify } else { Mode::Read }));
        }
        Access::of(
            memory,
            image.rows(0, triple(origin)?, triple(region)?, image.full_pitch([0; 2])?)?,
            writes,
        )
    }

    fn packed_size(&self, image: Id, region: &[u64]) -> Option<u64> {
        Some(self.get(image)?.image?.rows(0, [0; 3], triple(region)?, [0; 2])?.length())
    }
}
