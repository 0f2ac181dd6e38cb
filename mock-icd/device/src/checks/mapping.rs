//! Mappings, each of which is a copy in pages of its own.
//!
//! The operating system knows which pages a process has touched. That shows a use of a mapping
//! before its map has run, after its unmap, and between its rows, with no signal handler.

use std::collections::{BTreeMap, VecDeque};

use cltape_api::{Host, Pointer, cl};
use cltape_findings::{Finding, Kind, Stress};
use cltape_state::Rows;
use iset::IntervalMap;

use super::block::{Block, edit, first_difference, moved, row_starts};
use super::reporter::{Creation, Draft};
use super::{Caller, Checker, Site, Watched, garbage};
use crate::command::Ticket;
use crate::memory::SLACK;
use crate::memory::mappings::interval;

/// The addresses of this many old mappings, or this many bytes, are kept from being used again.
const MOST_UNMAPPED: usize = 256;
const MOST_UNMAPPED_BYTES: u64 = if usize::BITS == 64 { 16 << 30 } else { 256 << 20 };
/// Only this many mappings at once are copies. Each takes two of the 65,530 memory areas that Linux
/// allows a process, and without those the process cannot allocate anything.
const MOST_COPIES: usize = 8192;
/// This many of the newest are looked at with each command, in case the process then crashes.
const NEWEST: usize = 2;

pub(super) struct Mapping {
    device: Rows,
    /// What the application is given.
    place: Rows,
    /// The pages of `place`, unless that is the device's memory or the application's.
    block: Option<Block>,
    /// An untouched page follows each row.
    is_padded: bool,
    flags: u64,
    has_run: bool,
    call: Site,
    memory: Option<Creation>,
}

struct Unmapped {
    block: Block,
    draft: Draft,
}

#[derive(Default)]
pub(super) struct Mappings {
    /// By the ticket of the map.
    live: BTreeMap<Ticket, Mapping>,
    /// The same by the device's addresses.
    places: IntervalMap<u64, Ticket>,
    unmapped: VecDeque<Unmapped>,
}

/// Gives pages back to the system. False if it cannot tell whether they are used again, as in some
/// sandboxes.
fn discard(block: &Block, host: &dyn Host) -> bool {
    host.discard(block.start, block.size);
    !host.is_touched(block.start, block.size)
}

impl Mapping {
    fn is_for_writing(&self) -> bool {
        self.flags & !cl::CL_MAP_READ != 0
    }

    fn name(&self) -> &str {
        self.memory.as_ref().map_or("the memory", |memory| &memory.name)
    }

    fn draft(&self, kind: Kind, message: String) -> Draft {
        Draft::new(Finding::new(kind, message), &self.call).about(self.memory.as_ref())
    }

    /// An application that ignores the pitch runs into the padding of the first rows only. One
    /// that copies the padding along with the rows touches that of the later rows too.
    fn ignored_pitch(&self, host: &dyn Host) -> Option<Draft> {
        let [width, height, depth] = self.place.size();
        let touched = |row: u64| {
            let start = row_starts(&self.place).nth(row as usize);
            start.is_some_and(|start| host.is_touched(start.offset(width), host.page_size()))
        };
        let is_ignored =
            self.is_padded && height * depth > 2 && touched(0) && !touched(height * depth - 2);
        is_ignored.then(|| {
            let message = format!(
                "the host used the padding after the first row of {}: a row has {width} B, and the \
                 pitch is larger",
                self.name()
            );
            self.draft(Kind::RowPitchIgnored, message)
        })
    }
}

impl Mappings {
    fn remove(&mut self, map: Ticket) -> Option<Mapping> {
        let mapping = self.live.remove(&map)?;
        self.places.remove_where(interval(&mapping.device), |&it| it == map);
        Some(mapping)
    }

    /// The maps whose span overlaps that of a box, oldest first.
    fn near(&self, rows: &Rows) -> Vec<Ticket> {
        let mut maps = Vec::from_iter(self.places.values(interval(rows)).copied());
        maps.sort_unstable();
        maps
    }

    /// Gives a mapping's pages back, and remembers their addresses.
    fn retire(&mut self, block: Block, draft: Draft, checker: &Checker) {
        if discard(&block, checker.host) {
            self.unmapped.push_back(Unmapped { block, draft });
        } else {
            checker.cannot_see_pages();
            // The application may be about to use it.
            std::mem::forget(block);
        }
        let bytes =
            |all: &VecDeque<Unmapped>| all.iter().skip(1).map(|it| it.block.size).sum::<u64>();
        while self.unmapped.len() > MOST_UNMAPPED || bytes(&self.unmapped) > MOST_UNMAPPED_BYTES {
            self.unmapped.pop_front().inspect(|oldest| oldest.look(checker));
        }
    }

    pub(super) fn look_at_newest(&self, checker: &Checker) {
        self.unmapped.iter().rev().take(NEWEST).for_each(|unmapped| unmapped.look(checker));
    }

    pub(super) fn look_at_all(&self, checker: &Checker) {
        self.unmapped.iter().for_each(|unmapped| unmapped.look(checker));
        let live = self.live.values().filter_map(|mapping| mapping.ignored_pitch(checker.host));
        live.for_each(|draft| checker.reporter.report(draft));
    }

    /// The mappings of an allocation end with it.
    pub(super) fn release(&mut self, all: &Rows, checker: &Checker) {
        let ended = Vec::from_iter(self.near(all).into_iter().filter_map(|map| self.remove(map)));
        for mut mapping in ended {
            checker.report(mapping.ignored_pitch(checker.host));
            let message =
                format!("the host used a mapping of {} after its release", mapping.name());
            if let Some(block) = mapping.block.take() {
                self.retire(block, mapping.draft(Kind::UseAfterUnmap, message), checker);
            }
        }
    }

    /// Gives the device what the host has written so far. A command that uses mapped memory is
    /// reported once, and then works, so that no other findings follow from it.
    pub(super) fn write_through(&self, rows: &Rows, host: &dyn Host) {
        let written = self.over(rows).filter(|mapping| mapping.is_for_writing());
        written.for_each(|mapping| mapping.place.copy_to(&mapping.device, host));
    }

    fn over(&self, rows: &Rows) -> impl Iterator<Item = &Mapping> {
        let near = self.near(rows).into_iter().map(|map| &self.live[&map]);
        near.filter(|mapping| mapping.has_run && mapping.device.shares_bytes(rows))
    }

    pub(super) fn cover_any_of(&self, rows: &Rows) -> bool {
        self.over(rows).next().is_some()
    }

    /// A finding if a command that has just used a box had no right to.
    pub(super) fn used(
        &self,
        rows: &Rows,
        writes: bool,
        by: &Caller,
        host: &dyn Host,
    ) -> Option<Draft> {
        let mut found = None;
        for mapping in self.over(rows).filter(|mapping| writes || mapping.is_for_writing()) {
            if writes && first_difference(&mapping.device, &mapping.place, host).is_some() {
                mapping.device.copy_to(&mapping.place, host);
            }
            let message = format!(
                "{} {} {} while it is mapped for {}",
                by.name(),
                if writes { "writes" } else { "reads" },
                mapping.name(),
                if mapping.is_for_writing() { "writing" } else { "reading" }
            );
            let draft = by.draft(Kind::MappedMemoryUsed, message).about(mapping.memory.as_ref());
            found = Some(draft.beside(&mapping.call, "it is mapped here"));
        }
        found
    }
}

impl Checker {
    /// Chooses where the application gets a box: its start and its pitches, where those are not the
    /// device's. `pixels` has the bytes in a row, the rows and the slices of an image that may be padded.
    pub(crate) fn place_mapping(
        &self,
        ticket: Ticket,
        (device, pixels): (Rows, Option<[u64; 3]>),
        flags: u64,
        call: Site,
    ) -> (Pointer, Option<[u64; 2]>) {
        let (mut watched, host) = (self.watched.lock(), self.host);
        let has_room = watched.mappings.live.len() < MOST_COPIES;
        let allocation = watched.allocations.at(&device);
        let on_host = allocation.as_ref().and_then(|it| it.on_host(&device, host));
        let has_copy = self.settings.has(Stress::MappedCopies)
            && allocation.as_ref().is_some_and(|it| !it.is_shared && it.host_copy.is_none());
        if has_copy && !has_room {
            self.messages.warn(format!(
                "the application has more than {MOST_COPIES} mappings at once, so the host's use of \
                 the later ones is not checked"
            ));
        }
        let copy = (has_copy && has_room).then(|| place_copy(&device, pixels, host)).flatten();
        let (block, place, pitch) = match copy {
            Some((block, place, pitch)) => (Some(block), place, pitch),
            None => (None, on_host.unwrap_or(device), None),
        };
        let is_watched = block.as_ref().is_some_and(|block| discard(block, host));
        let mapping = Mapping {
            device,
            place,
            block,
            is_padded: is_watched && pitch.is_some(),
            flags,
            has_run: false,
            call,
            memory: allocation.map(|it| it.creation.clone()),
        };
        watched.mappings.places.force_insert(interval(&device), ticket);
        watched.mappings.live.insert(ticket, mapping);
        (place.pointer(), pitch)
    }

    /// The application has given up a mapping, though the unmap may run much later. What it wrote
    /// moves aside, unless a command that has not run still needs it there.
    pub(super) fn unmap_enqueued(&self, watched: &mut Watched, map: Ticket, caller: &Caller) {
        let Some(mapping) = watched.mappings.live.get_mut(&map) else { return };
        let is_needed = caller.position.is_held || watched.transfers.use_any_of(&mapping.place);
        if is_needed || !mapping.has_run || mapping.block.is_none() {
            return;
        }
        let Some((aside, place, _)) = place_copy(&mapping.device, None, self.host) else { return };
        self.report(mapping.ignored_pitch(self.host));
        mapping.place.copy_to(&place, self.host);
        (mapping.place, mapping.is_padded) = (place, false);
        let (draft, given) = (used_after(mapping, caller), mapping.block.replace(aside));
        given.into_iter().for_each(|given| watched.mappings.retire(given, draft.clone(), self));
    }

    pub(super) fn run_map(&self, watched: &mut Watched, caller: &Caller) {
        let (Some(mapping), host) = (watched.mappings.live.get_mut(&caller.ticket), self.host)
        else {
            return;
        };
        let (device, place, flags) = (mapping.device, mapping.place, mapping.flags);
        if let Some(block) = &mapping.block
            && host.is_touched(block.start, block.size)
            && discard(block, host)
        {
            let message = format!(
                "the host used a mapping of {} before the map was complete",
                mapping.name()
            );
            self.reporter.report(mapping.draft(Kind::HostMemoryReused, message));
        }
        mapping.has_run = true;
        let has_block = mapping.block.is_some();
        watched.transfers.allow_change(&place);
        self.prepare(watched, &device, false);
        self.used(watched, &device, false, caller);
        let Some(allocation) = watched.allocations.at(&device) else { return };
        if flags == cl::CL_MAP_WRITE_INVALIDATE_REGION {
            if has_block && self.settings.has(Stress::Garbage) {
                // The garbage lines up with the device's addresses, which it will come back to.
                edit(&device, host, garbage::fill);
                allocation.has_garbage = true;
                device.copy_to(&place, host);
            }
            return;
        }
        if flags & cl::CL_MAP_READ != 0 {
            // An application may map new memory for both, and only write it.
            let found = allocation.read_back(&device, &caller.site, host);
            self.report(found.filter(|it| flags == cl::CL_MAP_READ || !it.finding.is_note));
        }
        self.report(allocation.host_changes(&device, caller, host).map(Draft::noted));
        // The application's memory may be read-only.
        if has_block || (place.is_mapped(host) && first_difference(&device, &place, host).is_some())
        {
            device.copy_to(&place, host);
        }
        allocation.accept_host_changes(&device, host);
    }

    pub(super) fn run_unmap(&self, watched: &mut Watched, map: Ticket, caller: &Caller) {
        let (Some(mut mapping), host) = (watched.mappings.remove(map), self.host) else {
            return;
        };
        let (device, place) = (mapping.device, mapping.place);
        self.report(mapping.ignored_pitch(host));
        if !mapping.has_run || !place.is_mapped(host) {
            // An unmap that overtakes its map, or one of memory that is gone, has nothing to bring.
        } else if mapping.is_for_writing() {
            place.copy_to(&device, host);
            self.used(watched, &device, true, caller);
            if let Some(allocation) = watched.allocations.at(&device) {
                allocation.clear_taint(&device, host);
                allocation.accept_host_changes(&device, host);
            }
        } else if let Some(at) = first_difference(&place, &device, host)
            && !watched.mappings.cover_any_of(&device)
        {
            let message = format!(
                "the host changed byte {at} of a mapping of {} that is only for reading",
                mapping.name()
            );
            self.reporter.report(mapping.draft(Kind::ReadMappingWritten, message));
            watched.allocations.at(&device).inspect(|it| it.accept_host_changes(&device, host));
        }
        if let Some(block) = mapping.block.take() {
            watched.mappings.retire(block, used_after(&mapping, caller), self);
        }
    }
}

impl Unmapped {
    fn look(&self, checker: &Checker) {
        if checker.host.is_touched(self.block.start, self.block.size) {
            checker.host.discard(self.block.start, self.block.size);
            checker.reporter.report(self.draft.clone());
        }
    }
}

fn used_after(mapping: &Mapping, unmap: &Caller) -> Draft {
    let message = format!("the host used a mapping of {} after this unmap", mapping.name());
    let draft = unmap.draft(Kind::UseAfterUnmap, message).about(mapping.memory.as_ref());
    draft.beside(&mapping.call, "it was mapped here")
}

/// New pages for a copy of a box, the copy's place in them, and its pitches if it is padded.
fn place_copy(
    device: &Rows,
    pixels: Option<[u64; 3]>,
    host: &'static dyn Host,
) -> Option<(Block, Rows, Option<[u64; 2]>)> {
    let page = host.page_size();
    let Some(size @ [width, height, depth]) = pixels.filter(|size| size[1] * size[2] > 1) else {
        // The pointer is aligned as the device's is.
        let (offset, span) = (device.start() % page, device.span().end - device.start());
        let block = Block::new(host, (offset + span + SLACK).next_multiple_of(page))?;
        let place = moved(device, block.start.offset(offset));
        return Some((block, place, None));
    };
    // Each row ends where a page does, and a page that nothing should touch follows it.
    let row = width.next_multiple_of(page) + page;
    let (offset, pitch) = (row - page - width, [row, row * height]);
    let block = Block::new(host, pitch[1] * depth + page)?;
    let place = Rows::pitched(block.start.offset(offset), [0; 3], size, pitch)?;
    Some((block, place, Some(pitch)))
}
