//! Which bytes a command reads and writes, on the device and on the host.

use std::ops::Range;
use std::sync::Arc;

use cltape_api::{Args, Call, Direction, Id, Pointer, Reply, cl};
use smallvec::SmallVec;

use crate::{HostRows, Mapping, Memories, Memory, Part, Rows, Store, Transfer};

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
        Some(match call.args() {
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

            Args::clEnqueueSVMMap { .. } => self.map_effects(call, reply)?,
            Args::clEnqueueUnmapMemObject { .. } | Args::clEnqueueSVMUnmap { .. } => {
                let written = self.unmapped(call).filter(|it| it.access.mode != Mode::Read);
                written.map(|it| Effects::transfer(it.access.clone(), it.rows)).unwrap_or_default()
            }
            args => match Transfer::of(args) {
                Some(Transfer::Host(part, host)) => {
                    let writes = call.row().direction() == Some(Direction::ToDevice);
                    Effects::transfer(self.access(part, writes)?, self.host_rows(part, host)?)
                }
                Some(Transfer::Copy(from, to)) => {
                    Effects::on([self.access(from, READS)?, self.access(to, WRITES)?])
                }
                Some(Transfer::CopyPacked { pixels, buffer, offset, writes_image }) => {
                    let size =
                        self.host_rows(pixels, HostRows::at(Pointer::NULL, [0; 2]))?.length();
                    let range = Part::Range { buffer, offset, size };
                    let (from, to) = if writes_image { (range, pixels) } else { (pixels, range) };
                    Effects::on([self.access(from, READS)?, self.access(to, WRITES)?])
                }
                Some(Transfer::Fill(part, ..)) => Effects::on([self.access(part, WRITES)?]),
                Some(Transfer::Map(..)) => self.map_effects(call, reply)?,
                None => Effects::default(),
            },
        })
    }

    fn map_effects(&self, call: &Call, reply: Option<&Reply>) -> Option<Effects> {
        let Mapping { rows, access, .. } =
            self.mapping(call, reply.unwrap_or(&Reply::default()))?;
        let read = Access { mode: Mode::Read, ..access };
        Some(Effects { output: reply.map(|_| rows), ..Effects::on([read]) })
    }

    /// The mapping that a call makes, at the address and with the pitches in `reply`.
    pub fn mapping(&self, call: &Call, reply: &Reply) -> Option<Mapping> {
        let writes = |flags| {
            flags & (cl::CL_MAP_WRITE | cl::CL_MAP_WRITE_INVALIDATE_REGION) != 0 || flags == 0
        };
        let (object, rows, access) = match call.args() {
            Args::clEnqueueSVMMap { flags, svm_ptr, size, .. } => (
                Id::NULL,
                Rows::linear(svm_ptr, size)?,
                self.pointed(svm_ptr, size, writes(flags))?,
            ),
            args => {
                let Transfer::Map(part, flags) = Transfer::of(args)? else { return None };
                let host = HostRows::at(reply.result.to_pointer(), reply.pitches(call));
                (part.object(), self.host_rows(part, host)?, self.access(part, writes(flags))?)
            }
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

    fn pointed(&self, address: Pointer, size: u64, writes: bool) -> Option<Access> {
        let (memory, offset) = self.at(address)?;
        Access::of(memory, Rows::linear(offset, size)?, writes)
    }

    fn access(&self, part: Part, writes: bool) -> Option<Access> {
        let memory = self.get(part.object())?;
        let rows = match part {
            Part::Range { offset, size, .. } => Rows::linear(offset, size),
            Part::Rect { origin, region, pitch, .. } => {
                Rows::pitched(0, triple(origin)?, triple(region)?, pitch)
            }
            Part::Pixels { origin, region, .. } => {
                let image = memory.image?;
                if !image.parent.is_null() || memory.is_mipmapped {
                    // Only the driver knows where the pixels lie in the parent, or among the levels.
                    let mode = if writes { Mode::Modify } else { Mode::Read };
                    return Some(Access::whole(memory, mode));
                }
                image.rows(0, triple(origin)?, triple(region)?, image.full_pitch([0; 2])?)
            }
        };
        Access::of(memory, rows?, writes)
    }

    /// Where the bytes of `part` lie in host memory.
    fn host_rows(&self, part: Part, HostRows { ptr, origin, pitch }: HostRows) -> Option<Rows> {
        match part {
            Part::Range { size, .. } => Rows::linear(ptr, size),
            Part::Rect { region, .. } => {
                Rows::pitched(ptr, triple(origin)?, triple(region)?, pitch)
            }
            Part::Pixels { image, region, .. } => {
                self.get(image)?.image?.rows(ptr, [0; 3], triple(region)?, pitch)
            }
        }
    }
}
