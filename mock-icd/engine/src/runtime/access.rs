//! Checks an access through a tagged pointer, and gives the host's address for it.
//!
//! A bad access is never performed: a read gets zeros, and a write goes to spare bytes.

use cltape_findings::Kind;

use super::memory::SuspectWrite;
use super::races::Accessor;
use super::report::{Problem, Use};
use super::{Item, Run, float_mode};
use crate::Space;
use crate::layout::{self, Addresses, LONGEST_ACCESS, Shape};

#[inline(never)]
pub(super) extern "C" fn read(item: &mut Item, site: u32, address: u64, shape: Shape) -> usize {
    access::<false>(item, site, address, shape, (address >> Addresses::TAG_SHIFT) as usize)
}

#[inline(never)]
pub(super) extern "C" fn write(item: &mut Item, site: u32, address: u64, shape: Shape) -> usize {
    item.run().settle_write();
    access::<true>(item, site, address, shape, (address >> Addresses::TAG_SHIFT) as usize)
}

/// The same for a plain access of `SIZE` bytes. All but the commonest case is left to those two.
pub(super) extern "C" fn sized<const IS_WRITE: bool, const SIZE: u64>(
    item: &mut Item,
    site: u32,
    address: u64,
    shape: Shape,
) -> usize {
    let (index, run) = (item.index, item.run());
    let is_settled = !IS_WRITE || run.memory.suspect_write.is_none();
    if let Some(region) = run.memory.regions.get((address >> Addresses::TAG_SHIFT) as usize) {
        let offset = address.wrapping_sub(region.start);
        let [first, end] = if IS_WRITE { region.written } else { region.read };
        // What has been touched is in bounds, and what has been written is writable.
        if is_settled
            && offset >= first
            && offset < end.saturating_sub(SIZE - 1)
            && address & (shape.alignment_mask() | 3) == 0
        {
            let host = region.host + offset as usize + region.stride * index as usize;
            let accessor = Accessor {
                site,
                index,
                shape: Shape::new(SIZE, 1, 0),
                is_local: region.space == Space::Local,
            };
            // SAFETY: the bytes are in the region, and the region's shadow covers it.
            let is_done = unsafe {
                (IS_WRITE
                    || (host as *const u32).read_unaligned()
                        != run.words[layout::word::UNWRITTEN] as u32)
                    && run.races.try_record::<IS_WRITE>(region.shadow, host, accessor)
            };
            if is_done {
                return host;
            }
        }
    }
    if IS_WRITE { write(item, site, address, shape) } else { read(item, site, address, shape) }
}

#[inline(always)]
fn access<const IS_WRITE: bool>(
    item: &mut Item,
    site: u32,
    address: u64,
    shape: Shape,
    tag: usize,
) -> usize {
    let (index, size, run) = (item.index, shape.size(), item.run());
    let Some(region) = run.memory.regions.get_mut(tag) else {
        return unusual::<IS_WRITE>(item, site, address, shape, tag);
    };
    let offset = address.wrapping_sub(region.start);
    let is_inside = offset < region.size && size <= region.size - offset;
    if !is_inside || address & shape.alignment_mask() != 0 || (IS_WRITE && !region.is_writable) {
        return unusual::<IS_WRITE>(item, site, address, shape, tag);
    }
    let host = region.host + offset as usize + region.stride * index as usize;
    let touched = if IS_WRITE { &mut region.written } else { &mut region.read };
    if offset < touched[0] || offset + size > touched[1] {
        *touched = [touched[0].min(offset), touched[1].max(offset + size)];
    }
    let accessor = Accessor { site, index, shape, is_local: region.space == Space::Local };
    // SAFETY: the bytes are in the region.
    let first = (size >= 4).then(|| unsafe { (host as *const u32).read_unaligned() });
    let may_be_garbage = (!IS_WRITE || shape.has(Shape::ATOMIC))
        && region.has_garbage
        && first
            .is_none_or(|first| first == run.checks.garbage.rotate_right(8 * (offset as u32 % 4)));
    let is_plain = !may_be_garbage && !shape.has(Shape::ATOMIC | Shape::FLUSHED);
    // SAFETY: a region's shadow covers it.
    if is_plain && unsafe { run.races.try_record::<IS_WRITE>(region.shadow, host, accessor) } {
        return host;
    }
    run.examine(accessor, IS_WRITE, tag, host, offset);
    host
}

/// An access that is bad, or that is to shared virtual memory.
#[cold]
#[inline(never)]
fn unusual<const IS_WRITE: bool>(
    item: &mut Item,
    site: u32,
    address: u64,
    shape: Shape,
    tried: usize,
) -> usize {
    let (index, size, action, run) =
        (item.index, shape.size(), Use::of(shape, IS_WRITE), item.run());
    let tag = run.memory.find(address);
    if tag != tried && tag != 0 {
        return access::<IS_WRITE>(item, site, address, shape, tag);
    }
    let region = run.memory.regions[tag];
    let (offset, alignment) = (address.wrapping_sub(region.start), shape.alignment_mask() + 1);
    let inside = region.size.saturating_sub(offset).min(size);
    let problem = match () {
        () if tag == 0 => Problem::InvalidPointer { action, address },
        () if inside < size => Problem::OutOfBounds { action, offset: offset as i64, size },
        () if IS_WRITE && !region.is_writable => Problem::ReadOnlyWrite { offset },
        () => Problem::Misaligned { action, offset, size, alignment },
    };
    run.report(site, index, Some(tag).filter(|&tag| tag != 0), problem);
    let spare = &mut run.memory.spare[usize::from(IS_WRITE)].0[..size as usize];
    spare.fill(0);
    // Kernels read a vector across the end, and use only its first lanes.
    if !IS_WRITE && (1..size).contains(&inside) {
        let host = region.host + offset as usize + region.stride * index as usize;
        // SAFETY: these bytes are in the region.
        spare[..inside as usize].copy_from_slice(unsafe { bytes(host, inside) });
    }
    let spare = spare.as_mut_ptr() as usize;
    item.count_bad_access();
    spare
}

/// # Safety
/// The bytes must be readable, and must not change while the result lives.
unsafe fn bytes<'a>(host: usize, size: u64) -> &'a [u8] {
    // SAFETY: as the caller promises.
    unsafe { std::slice::from_raw_parts(host as *const u8, size as usize) }
}

impl Run<'_> {
    /// All the checks of an access that is in bounds.
    #[inline(never)]
    fn examine(
        &mut self,
        accessor: Accessor,
        is_write: bool,
        tag: usize,
        host: usize,
        offset: u64,
    ) {
        let (Accessor { site, index, shape, .. }, region) = (accessor, &self.memory.regions[tag]);
        // SAFETY: the access is in bounds, and the kernel waits for this to return.
        let (value, shadow) = (unsafe { bytes(host, shape.size()) }, region.shadow);
        let reads = !is_write || shape.has(Shape::ATOMIC);
        if reads && region.has_garbage && self.is_garbage(value, offset) {
            self.report(site, index, Some(tag), Problem::Unwritten { offset: Some(offset) });
        }
        if shape.has(Shape::FLUSHED) && is_write {
            self.note_underflow(site, index);
        } else if shape.has(Shape::FLUSHED) {
            let mut floats = value.as_chunks().0.iter().map(|&bytes| u32::from_ne_bytes(bytes));
            if floats.any(|bits| (1..1 << 24).contains(&(bits << 1))) && float_mode::is_flushing() {
                self.report(site, index, Some(tag), Problem::Denormal);
            }
        }
        // SAFETY: a region's shadow covers it.
        let Some(other) = (unsafe { self.races.record(shadow, host, accessor, is_write) }) else {
            return;
        };
        let problem = Problem::Race { action: Use::of(shape, is_write), offset, other };
        if reads {
            self.report(site, index, Some(tag), problem);
        } else {
            let write =
                SuspectWrite { host, before: value.into(), site, index, region: tag, problem };
            self.memory.suspect_write = Some(Box::new(write));
        }
    }

    /// Only the start of a long access counts, since the end of a structure is often padding.
    fn is_garbage(&self, value: &[u8], offset: u64) -> bool {
        let garbage = self.checks.garbage.to_ne_bytes();
        (offset..).zip(value.iter().take(4)).all(|(at, byte)| garbage[at as usize % 4] == *byte)
    }

    /// The processor only remembers that it flushed a result, so the next store takes the blame.
    pub(super) fn note_underflow(&mut self, site: u32, index: u32) {
        let is_known =
            || site == 0 && self.reports.findings.iter().any(|it| it.kind == Kind::Denormal);
        if self.launch.checks.is_some()
            && float_mode::take_underflow()
            && float_mode::is_flushing()
            && !is_known()
        {
            self.report(site, index, None, Problem::Denormal);
        }
    }

    /// Work-items that write the same value do no harm, so a write is judged once it is done.
    #[inline(always)]
    pub(super) fn settle_write(&mut self) {
        #[cold]
        fn settle(run: &mut Run) {
            let Some(write) = run.memory.suspect_write.take() else { return };
            // SAFETY: the write was in bounds.
            if unsafe { bytes(write.host, write.before.len() as u64) } != &write.before[..] {
                run.report(write.site, write.index, Some(write.region), write.problem);
            }
        }
        if self.memory.suspect_write.is_some() {
            settle(self);
        }
    }
}

/// The offsets and shapes of the accesses that make up a long one.
fn pieces(size: u64) -> impl Iterator<Item = (u64, Shape)> {
    let offsets = (0..size).step_by(LONGEST_ACCESS as usize);
    offsets.map(move |at| (at, Shape::new((size - at).min(LONGEST_ACCESS), 1, 0)))
}

pub(super) extern "C" fn copy(item: &mut Item, site: u32, to: u64, from: u64, size: u64) {
    for (at, shape) in pieces(size) {
        let from = read(item, site, from.wrapping_add(at), shape) as *const u8;
        let to = write(item, site, to.wrapping_add(at), shape) as *mut u8;
        // SAFETY: both have been checked.
        unsafe { to.copy_from(from, shape.size() as usize) }
    }
}

pub(super) extern "C" fn fill(item: &mut Item, site: u32, to: u64, byte: u32, size: u64) {
    for (at, shape) in pieces(size) {
        let to = write(item, site, to.wrapping_add(at), shape) as *mut u8;
        // SAFETY: it has been checked.
        unsafe { to.write_bytes(byte as u8, shape.size() as usize) }
    }
}

/// For a pointer to a whole variable, which needs no check.
pub(super) extern "C" fn host_pointer(item: &mut Item, _: u32, address: u64) -> usize {
    let (index, memory) = (item.index as usize, &item.run().memory);
    let region = &memory.regions[memory.find(address)];
    region.host.wrapping_add(address.wrapping_sub(region.start) as usize) + region.stride * index
}

/// # Safety
/// `to` must have `size` writable bytes.
pub(super) unsafe extern "C" fn fill_garbage(item: &mut Item, _: u32, to: *mut u8, size: u64) {
    // SAFETY: as the caller promises.
    unsafe { write_garbage(to, size as usize, item.run().checks.garbage) }
}

/// # Safety
/// `to` must have `size` writable bytes.
pub(super) unsafe fn write_garbage(to: *mut u8, size: usize, garbage: u32) {
    // SAFETY: as the caller promises.
    let (words, rest) = unsafe { std::slice::from_raw_parts_mut(to, size) }.as_chunks_mut();
    words.fill(garbage.to_ne_bytes());
    rest.copy_from_slice(&garbage.to_ne_bytes()[..size % 4]);
}

impl Item {
    /// The host's address of a pixel, if it is in the image.
    #[inline]
    fn pixel(&mut self, handle: u32, offset: u64, size: usize, is_write: bool) -> Option<usize> {
        let memory = &mut self.run().memory;
        let tag = memory.region_of(handle as usize)?;
        let region = &mut memory.regions[tag];
        let end = offset.checked_add(size as u64).filter(|&end| end <= region.size)?;
        let touched = if is_write { &mut region.written } else { &mut region.read };
        *touched = [touched[0].min(offset), touched[1].max(end)];
        memory.images[handle as usize].read = region.read;
        Some(region.host + offset as usize)
    }

    #[inline]
    pub(crate) fn read_pixel(&mut self, handle: u32, offset: u64, pixel: &mut [u8]) {
        let Some(host) = self.pixel(handle, offset, pixel.len(), false) else { return };
        // SAFETY: the pixel is in the image.
        let stored = unsafe { bytes(host, pixel.len() as u64) };
        // A copy of a known length is no call.
        match pixel.len() {
            4 => pixel[..4].copy_from_slice(&stored[..4]),
            8 => pixel[..8].copy_from_slice(&stored[..8]),
            16 => pixel[..16].copy_from_slice(&stored[..16]),
            _ => pixel.copy_from_slice(stored),
        }
        if self.run().checks.garbage == 0 {
            return;
        }
        let (site, index, run) = (self.site, self.index, self.run());
        let tag = run
            .memory
            .region_of(handle as usize)
            .filter(|&tag| run.memory.regions[tag].has_garbage);
        if tag.is_some() && run.is_garbage(pixel, offset) {
            run.report(site, index, tag, Problem::Unwritten { offset: Some(offset) });
        }
    }

    pub(crate) fn write_pixel(&mut self, handle: u32, offset: u64, pixel: &[u8]) {
        if let Some(host) = self.pixel(handle, offset, pixel.len(), true) {
            // SAFETY: the pixel is in the image.
            unsafe { (host as *mut u8).copy_from_nonoverlapping(pixel.as_ptr(), pixel.len()) }
        }
    }

    /// The bytes of a string in the kernel's memory, without its terminator.
    pub(crate) fn string(&mut self, address: u64) -> Vec<u8> {
        let (site, is_tagged) = (self.site, self.run().program.layout.is_tagged);
        let byte = |at: u64| {
            let host =
                if is_tagged { read(self, site, at, Shape::new(1, 1, 0)) } else { at as usize };
            // SAFETY: it has been checked, or else the caller of `launch` vouches for the kernel.
            unsafe { (host as *const u8).read() }
        };
        (address..).take_while(|_| address != 0).map(byte).take_while(|&byte| byte != 0).collect()
    }
}
