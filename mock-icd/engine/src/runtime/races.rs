//! Finds data races, with one remembered read and one remembered write for each 4 bytes.
//!
//! Time is counted in *epochs*. A new one starts with each work-group and after each barrier. An
//! access is stamped with its epoch plus its work-item's index, so a few comparisons tell whether
//! an earlier access was by another group, or by another work-item with no barrier since. Stamps
//! only grow, so the shadow memory needs no clearing between launches.
//!
//! Where a cell cannot hold all that happened, it forgets: a race may be missed, never invented.

use std::ops::Range;

use super::memory::Block;
use crate::layout::Shape;

const LOCAL_FENCE: u8 = 1;
const GLOBAL_FENCE: u8 = 2;
pub(super) const ALL_FENCES: u8 = LOCAL_FENCE | GLOBAL_FENCE;

/// One access. The low half is its stamp, which is 0 if there has been none.
#[derive(Clone, Copy, PartialEq)]
#[repr(transparent)]
struct Cell(u64);

impl Cell {
    /// Which of the 4 bytes it touched.
    const BYTES_SHIFT: u32 = 32;
    /// Which of those another work-item read too, with no barrier between.
    const SHARED_SHIFT: u32 = 36;
    const ATOMIC: u64 = 1 << 40;
    const EXCHANGES: u64 = 1 << 41;
    /// Which other bytes were touched in the same epoch, by work-items that ran before this one.
    const EARLIER_SHIFT: u32 = 42;
    const SITE_SHIFT: u32 = 46;

    fn stamp(self) -> u32 {
        self.0 as u32
    }

    fn bytes(self) -> u64 {
        self.0 >> Cell::BYTES_SHIFT & 15
    }

    fn earlier(self) -> u64 {
        self.0 >> Cell::EARLIER_SHIFT & 15
    }

    fn shared(self) -> u64 {
        self.0 >> Cell::SHARED_SHIFT & 15
    }
}

/// Where the cells of a region are. Reads and writes are apart, so that memory which a kernel only
/// reads or only writes costs half as much.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Shadow {
    /// Where the cell of address 0 would be, as is the next.
    reads: usize,
    writes: usize,
}

impl Shadow {
    pub(super) const NONE: Shadow = Shadow { reads: 0, writes: 0 };

    #[inline(always)]
    fn cells(self, word: usize) -> [*mut Cell; 2] {
        [self.reads, self.writes].map(|base| base.wrapping_add(word.wrapping_mul(8)) as *mut Cell)
    }
}

#[derive(Clone, Copy)]
pub(super) struct Accessor {
    pub(super) site: u32,
    pub(super) index: u32,
    pub(super) shape: Shape,
    pub(super) is_local: bool,
}

/// The earlier access of a race.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Other {
    pub(super) site: u32,
    pub(super) is_write: bool,
    /// The linear id of its work-group, if that is another.
    pub(super) group: Option<u64>,
    pub(super) index: Option<u32>,
}

#[derive(Default)]
pub(super) struct Races {
    block: Block,
    /// The stamp of work-item 0, now.
    epoch: u32,
    /// The length of an epoch. It is a power of two, and epochs are multiples of it.
    stride: u32,
    sub_group_size: u32,
    /// An earlier stamp is from another launch, or is ordered by atomic operations.
    horizon: u32,
    /// The first epoch of each work-group from `first_group` on.
    groups: Vec<u32>,
    first_group: u64,
    group_start: u32,
    /// When the last barrier ended that ordered global memory, and local memory.
    fenced: [u32; 2],
    /// The same for the barriers of each sub-group.
    sub_group_fenced: Vec<[u32; 2]>,
    has_fence: bool,
}

impl Races {
    pub(super) fn begin_launch(&mut self, items: usize, sub_group_size: u32) {
        self.next_epoch();
        (self.stride, self.sub_group_size) =
            (items.next_power_of_two() as u32, sub_group_size.max(1));
        self.epoch = (self.epoch + 1).next_multiple_of(self.stride);
        (self.horizon, self.first_group, self.has_fence) = (self.epoch, 0, false);
        self.groups.clear();
        self.sub_group_fenced.resize(items.div_ceil(self.sub_group_size as usize), [0; 2]);
    }

    /// A shadow for each range of addresses that is given.
    pub(super) fn shadows(
        &mut self,
        ranges: Vec<Option<Range<usize>>>,
    ) -> Result<Vec<Shadow>, String> {
        let words = |range: &Range<usize>| range.start / 4..range.end.div_ceil(4);
        let total: usize = ranges.iter().flatten().map(|range| words(range).len()).sum();
        let mut next = self.block.reserve(16 * total as u64)?;
        let mut shadow = |range: &Range<usize>| {
            let (reads, length) =
                (next.wrapping_sub(words(range).start.wrapping_mul(8)), words(range).len());
            next += 16 * length;
            Shadow { reads, writes: reads.wrapping_add(8 * length) }
        };

        Ok(ranges.iter().map(|range| range.as_ref().map_or(Shadow::NONE, &mut shadow)).collect())
    }

    fn next_epoch(&mut self) {
        // When the stamps run out, all that has happened is forgotten.
        if self.epoch >= u32::MAX - (1 << 17) {
            self.block.clear();
            self.first_group += self.groups.len().saturating_sub(1) as u64;
            self.groups.truncate(1);
            self.groups.fill(0);
            self.sub_group_fenced.fill([0; 2]);
            (self.epoch, self.horizon, self.group_start, self.fenced) = (0, 1, 0, [0; 2]);
        }
        self.epoch += self.stride;
    }

    pub(super) fn begin_group(&mut self) {
        self.next_epoch();
        self.groups.push(self.epoch);
        (self.group_start, self.fenced) = (self.epoch, [self.epoch; 2]);
        self.sub_group_fenced.fill([0; 2]);
    }

    fn order(fenced: &mut [u32; 2], fences: u8, epoch: u32) {
        for (fenced, fence) in fenced.iter_mut().zip([GLOBAL_FENCE, LOCAL_FENCE]) {
            *fenced = if fences & fence == 0 { *fenced } else { epoch };
        }
    }

    pub(super) fn work_group_barrier(&mut self, fences: u8) {
        self.next_epoch();
        Races::order(&mut self.fenced, fences, self.epoch);
    }

    pub(super) fn sub_group_barrier(&mut self, member: u32, fences: u8) {
        self.next_epoch();
        let fenced = &mut self.sub_group_fenced[(member / self.sub_group_size) as usize];
        Races::order(fenced, fences, self.epoch);
    }

    /// A kernel with fences may order its work-items with atomic operations. An atomic function whose
    /// order is not relaxed has a fence in it.
    pub(super) fn fence(&mut self) {
        self.has_fence = true;
    }

    /// Whether an access plainly came before this epoch's. If not, it still may have.
    #[inline(always)]
    fn is_past(&self, stamp: u32, is_local: bool) -> bool {
        if is_local {
            stamp < self.fenced[1]
        } else {
            stamp < self.horizon || (self.group_start..self.fenced[0]).contains(&stamp)
        }
    }

    /// Whether nothing orders an earlier access before one of this work-item's.
    fn is_concurrent(&self, stamp: u32, Accessor { index, is_local, .. }: Accessor) -> bool {
        if stamp < self.horizon || self.is_past(stamp, is_local) {
            return false;
        }
        let (owner, width) = (stamp & (self.stride - 1), self.sub_group_size);
        let is_fenced = || {
            let fenced = self.sub_group_fenced[(index / width) as usize][usize::from(is_local)];
            stamp < fenced && owner / width == index / width
        };
        stamp < self.group_start || (owner != index && !is_fenced())
    }

    /// Records a plain access of whole cells in the common cases. False if it needs [`Self::record`],
    /// which may record the same cells again.
    ///
    /// # Safety
    /// The shadow must be `NONE`, or cover the access.
    #[inline(always)]
    pub(super) unsafe fn try_record<const IS_WRITE: bool>(
        &mut self,
        shadow: Shadow,
        host: usize,
        Accessor { site, index, shape, is_local }: Accessor,
    ) -> bool {
        if shadow.writes == 0 {
            return true;
        }
        let (size, stamp) = (shape.size() as usize, self.epoch + index);
        if !(host | size).is_multiple_of(4) {
            return false;
        }
        let new =
            Cell(u64::from(stamp) | 15 << Cell::BYTES_SHIFT | u64::from(site) << Cell::SITE_SHIFT);
        for word in (0..size / 4).map(|at| host / 4 + at) {
            // SAFETY: as the caller promises.
            let [read, write] = shadow.cells(word).map(|cell| unsafe { &mut *cell });
            if write.stamp() != stamp && !self.is_past(write.stamp(), is_local) {
                return false;
            }
            let is_free = self.is_past(read.stamp(), is_local);
            if IS_WRITE {
                if !is_free && (read.stamp() != stamp || read.shared() != 0) {
                    return false;
                }
                *write = new;
            } else if is_free {
                *read = new;
            } else if read.bytes() != 15 || (self.group_start..self.epoch).contains(&read.stamp()) {
                return false;
            } else if read.stamp() != stamp {
                read.0 |= 15 << Cell::SHARED_SHIFT;
            }
        }
        true
    }

    /// Records an access, and gives the first that it races with.
    ///
    /// # Safety
    /// The shadow must be `NONE`, or cover the access.
    pub(super) unsafe fn record(
        &mut self,
        shadow: Shadow,
        host: usize,
        accessor: Accessor,
        is_write: bool,
    ) -> Option<Other> {
        let Accessor { site, index, shape, .. } = accessor;
        let (is_atomic, stamp) = (shape.has(Shape::ATOMIC), self.epoch + index);
        // Work-items run in turn, so whichever released to this one has an earlier stamp.
        if is_atomic && self.has_fence {
            self.horizon = self.horizon.max(stamp);
        }
        if shadow.writes == 0 || (is_atomic && !is_write) {
            return None;
        }
        let kind = if is_atomic { Cell::ATOMIC } else { 0 }
            | if shape.has(Shape::EXCHANGES) { Cell::EXCHANGES } else { 0 };
        let (end, mut found) = (host + shape.size() as usize, None);
        for word in host / 4..end.div_ceil(4) {
            let (first, after) = (host.saturating_sub(4 * word), (end - 4 * word).min(4));
            let bytes = (1 << after) - (1 << first);
            let new =
                u64::from(stamp) | bytes << Cell::BYTES_SHIFT | u64::from(site) << Cell::SITE_SHIFT;
            // SAFETY: as the caller promises.
            let cells = shadow.cells(word).map(|cell| unsafe { &mut *cell });
            let other = match cells {
                [read, write] if is_write => self.write(*read, write, Cell(new | kind), accessor),
                [read, write] => self.read(read, *write, Cell(new), accessor),
            };
            found = found.or(other);
        }
        found
    }

    fn overlaps(&self, earlier: Cell, new: Cell, accessor: Accessor) -> bool {
        earlier.bytes() & new.bytes() != 0 && self.is_concurrent(earlier.stamp(), accessor)
    }

    /// Each work-item runs once in an epoch, so those that ran before cannot be the one that runs now.
    fn is_current(&self, cell: Cell) -> bool {
        cell.stamp() >= self.epoch && self.horizon <= self.epoch && cell.0 & Cell::ATOMIC == 0
    }

    /// What a cell holds after another access of its kind. It keeps the bytes of this epoch.
    fn merged(&self, old: Cell, new: Cell) -> Cell {
        if !self.is_current(old) || new.0 & Cell::ATOMIC != 0 {
            return new;
        }
        let (own, others) =
            if old.stamp() == new.stamp() { (old.bytes(), 0) } else { (0, old.bytes()) };
        let earlier = (old.earlier() | others) & !new.bytes();
        Cell(new.0 | own << Cell::BYTES_SHIFT | earlier << Cell::EARLIER_SHIFT)
    }

    /// The access in `cell` that a new one races with.
    fn conflict(&self, cell: Cell, is_write: bool, new: Cell, accessor: Accessor) -> Option<Other> {
        if self.overlaps(cell, new, accessor) {
            return Some(self.other(cell, is_write));
        }
        let races = self.is_current(cell) && cell.earlier() & new.bytes() != 0;
        races.then(|| Other { index: None, ..self.other(cell, is_write) })
    }

    fn read(&self, read: &mut Cell, write: Cell, new: Cell, accessor: Accessor) -> Option<Other> {
        if self.overlaps(*read, new, accessor) {
            // The earlier reader stays: all that could race with this one could race with it.
            read.0 |= (read.bytes() & new.bytes()) << Cell::SHARED_SHIFT;
        } else if read.stamp() == new.stamp() {
            read.0 |= new.bytes() << Cell::BYTES_SHIFT;
        } else {
            *read = self.merged(*read, new);
        }
        self.conflict(write, true, new, accessor).filter(|_| write.0 & Cell::EXCHANGES == 0)
    }

    fn write(&self, read: Cell, write: &mut Cell, new: Cell, accessor: Accessor) -> Option<Other> {
        let old = std::mem::replace(write, self.merged(*write, new));
        let with_write =
            self.conflict(old, true, new, accessor).filter(|_| old.0 & new.0 & Cell::ATOMIC == 0);
        if with_write.is_some() || new.0 & Cell::EXCHANGES != 0 {
            return with_write;
        }
        if let Some(other) = self.conflict(read, false, new, accessor) {
            return Some(other);
        }
        // This work-item read it first and another read it later. No barrier has been passed since,
        // not even one of the sub-group, which might have had the other in it.
        let space = usize::from(accessor.is_local);
        let fenced = self.sub_group_fenced[(accessor.index / self.sub_group_size) as usize][space];
        let is_open = read.stamp() >= self.horizon.max(self.fenced[space]).max(fenced);
        let other = || Other { index: None, ..self.other(read, false) };
        (is_open && read.shared() & new.bytes() != 0).then(other)
    }

    fn other(&self, cell: Cell, is_write: bool) -> Other {
        let stamp = cell.stamp();
        let group =
            || self.first_group + self.groups.partition_point(|&start| start <= stamp) as u64 - 1;
        Other {
            site: (cell.0 >> Cell::SITE_SHIFT) as u32,
            is_write,
            group: (stamp < self.group_start).then(group),
            index: Some(stamp & (self.stride - 1)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::{ALL_FENCES, Accessor, Races, Shadow, Shape};

    /// The work-item and the group that a global access of 4 bytes races with.
    fn access(
        races: &mut Races,
        shadow: Shadow,
        index: u32,
        is_write: bool,
    ) -> Option<(u32, Option<u64>)> {
        let accessor = Accessor { site: 1, index, shape: Shape::new(4, 4, 0), is_local: false };
        // SAFETY: the shadow covers these addresses.
        let other = unsafe { races.record(shadow, 64, accessor, is_write) }?;
        Some((other.index?, other.group))
    }

    fn launch(races: &mut Races) -> Shadow {
        races.begin_launch(4, 2);
        races.begin_group();
        races.shadows(vec![Some(64..68)]).unwrap()[0]
    }

    #[test]
    fn an_earlier_launch_leaves_no_race_behind() {
        let races = &mut Races::default();
        let shadow = launch(races);
        assert_eq!(access(races, shadow, 3, true), None);
        let shadow = launch(races);
        assert_eq!(access(races, shadow, 0, true), None);
        assert_eq!(access(races, shadow, 1, false), Some((0, None)));
    }

    #[test]
    fn races_are_still_right_after_the_stamps_have_run_out() {
        let races = &mut Races { epoch: u32::MAX - (1 << 17) - 40, ..Races::default() };
        let shadow = launch(races);
        races.begin_group();
        for round in 0..20 {
            assert_eq!(access(races, shadow, round % 4, true), None);
            races.work_group_barrier(ALL_FENCES);
        }
        assert!(races.epoch < 100);
        assert_eq!(access(races, shadow, 2, true), None);
        races.begin_group();
        assert_eq!(access(races, shadow, 0, false), Some((2, Some(1))));
    }
}
