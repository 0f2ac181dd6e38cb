//! Memory that host and device share, which either of them changes with no call.
//!
//! The capture holds what such memory was once its commands had completed. That includes whatever
//! the host wrote there meanwhile, which this run's host will write again. So memory behind a host
//! pointer gets only the ranges that commands have written, and fine-grained SVM gets its bytes only
//! when the application learns that the commands are complete.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use cltape_api::cl;
use cltape_format::Blob;
use cltape_state::{Lanes, MapAction, Mode, Rows, SharedUse, Sharing, Stamp, Store};
use rangemap::RangeSet;
use rustc_hash::FxHashMap;

use super::{Served, Serving};
use crate::index::Pick;
use crate::model::{Enqueued, HostChange, hash_ranges};

#[derive(Default)]
pub(super) struct SharedMemory {
    /// By the number of each allocation.
    regions: FxHashMap<u64, Region>,
    /// The regions to look at again once a command is known to be complete.
    in_flight: BTreeMap<Stamp, Vec<u64>>,
    /// The same for commands that only a callback has shown complete, until a call shows any.
    postponed: Vec<(Stamp, Vec<u64>)>,
}

struct Region {
    store: Arc<Store>,
    /// What it held when it was last looked at.
    seen: Blob,
    /// The same for the bytes outside its mappings, while it is mapped for writing.
    unmapped: Option<Blob>,
    /// What commands have written that the capture has not been found to hold yet.
    missing: RangeSet<u64>,
    /// The last command that used it, until that is known to be complete.
    last: Option<LastUse>,
}

struct LastUse {
    stamp: Stamp,
    title: String,
    result: Delivery,
}

enum Delivery {
    None,
    /// These ranges have been given their bytes, which have this hash.
    Done(RangeSet<u64>, Blob),
    /// The region is to hold this once the command is known to be complete.
    Due(Blob),
}

const CHANGED_IN_FLIGHT: &str =
    "shared memory that the host changed while a command was writing it";

impl SharedMemory {
    pub(super) fn add(&mut self, store: &Arc<Store>, seen: Blob) {
        let (unmapped, missing, last) = Default::default();
        let region = Region { store: store.clone(), seen, unmapped, missing, last };
        self.regions.extend(store.shared.map(|_| (store.number, region)));
    }

    /// The ranges of an allocation that commands have written, and that the host has not been given.
    pub(super) fn undelivered(&self, store: &Store) -> RangeSet<u64> {
        self.regions.get(&store.number).map(|region| region.missing.clone()).unwrap_or_default()
    }

    /// The application may use the memory for something else from now on.
    pub(super) fn remove(&mut self, store: &Store) {
        self.regions.remove(&store.number);
    }
}

impl Serving<'_> {
    /// Works on the region of an allocation, unless the application has freed its memory.
    fn with_region<T>(
        &mut self,
        store: &Store,
        work: impl FnOnce(&mut Self, &mut Region, Rows) -> T,
    ) -> Option<T> {
        let rows = store.shared.map(|(rows, _)| rows).filter(|it| it.is_mapped(self.inner.host))?;
        let mut region = self.state.shared.regions.remove(&store.number)?;
        let result = work(self, &mut region, rows);
        self.state.shared.regions.insert(store.number, region);
        Some(result)
    }

    fn hash_of(&self, rows: Rows, ranges: &RangeSet<u64>) -> Blob {
        hash_ranges(ranges, |reader| rows.read(self.inner.host, reader))
    }

    fn hash_unmapped(&self, store: &Store, rows: Rows) -> Option<Blob> {
        self.state.model.unmapped_ranges(store).map(|ranges| self.hash_of(rows, &ranges))
    }

    /// What the host has changed in the shared memory that a command uses.
    pub(super) fn host_changes(&mut self, command: &Enqueued) -> Served<Vec<HostChange>> {
        let mut changes = Vec::new();
        for SharedUse { store, sees_host, .. } in &command.shared {
            let look = |serving: &mut Self, region: &mut Region, rows| {
                if let Some(LastUse { title, result: Delivery::Due(blob), .. }) = region.last.take()
                {
                    serving.merge(region, rows, blob, &title)?;
                }
                let content = sees_host.then(|| serving.content(rows, Some((store.size, 0))));
                if let Some(content) = content.filter(|content| content.blob != region.seen) {
                    let is_in_mappings = region.unmapped.is_some()
                        && region.unmapped == serving.hash_unmapped(store, rows);
                    region.seen = content.blob;
                    changes.push(HostChange { store: store.clone(), content, is_in_mappings });
                }
                Ok(())
            };
            self.with_region(store, look).transpose()?;
        }
        Ok(changes)
    }

    /// Gives shared memory what a command has left in it, or arranges to.
    pub(super) fn update_shared(&mut self, command: &Enqueued) -> Served<()> {
        for used in &command.shared {
            let update = |serving: &mut Self, region: &mut Region, rows| {
                serving.update(command, used, region, rows)
            };
            self.with_region(&used.store, update).transpose()?;
        }
        Ok(())
    }

    fn update(
        &mut self,
        command: &Enqueued,
        used: &SharedUse,
        region: &mut Region,
        rows: Rows,
    ) -> Served<()> {
        let store = &used.store;
        let accesses = command.operands.iter().map(|operand| &operand.access);
        for access in accesses.filter(|it| it.store == *store && !it.range.is_empty()) {
            match command.mapping {
                MapAction::None if access.mode != Mode::Read => {
                    region.missing.insert(access.range.clone())
                }
                MapAction::None => {}
                // The bytes of a mapping pass between host and device in any case.
                _ => region.missing.remove(access.range.clone()),
            }
        }
        let mut result = Delivery::None;
        let mut is_seen = used.sees_host && command.output.is_none();
        if let Some(content) = self.recorded_contents(store, &region.missing) {
            let written = std::mem::take(&mut region.missing);
            if is_seen && self.is_delivered_late(store) {
                result = Delivery::Due(content);
            } else {
                let is_whole = written.iter().eq([&(0..store.size)]);
                self.deliver_ranges(content, rows, &written)?;
                if command.is_launch {
                    self.refuse_pointers(|| command.title(), rows)?;
                }
                let hash = if is_whole { content } else { self.hash_of(rows, &written) };
                (region.seen, is_seen, result) = (content, is_whole, Delivery::Done(written, hash));
            }
        }
        if self.state.is_emulating && used.sees_host && !region.missing.is_empty() {
            self.emulate_shared(store, std::mem::take(&mut region.missing), &command.title())?;
            is_seen = false;
        }
        if !is_seen {
            region.seen = self.hash(rows);
        }
        region.unmapped = self.hash_unmapped(store, rows);
        if !(region.missing.is_empty() && matches!(result, Delivery::None)) {
            region.last = Some(LastUse { stamp: command.stamp, title: command.title(), result });
            self.state.shared.in_flight.entry(command.stamp).or_default().push(store.number);
        }
        Ok(())
    }

    /// What the recording saw in an allocation whose `wanted` ranges had the same history.
    fn recorded_contents(&mut self, store: &Store, wanted: &RangeSet<u64>) -> Option<Blob> {
        wanted.first()?;
        let state = &mut *self.state;
        let covers =
            |ranges: &RangeSet<u64>| wanted.iter().all(|it| ranges.gaps(it).next().is_none());
        let unmapped = state.model.unmapped_ranges(store).filter(covers);
        [None].into_iter().chain(unmapped.as_ref().map(Some)).find_map(|ranges| {
            let history = state.model.history_of(store, ranges);
            match state.index.snapshots.pick(history.key, state.own, history.lineage) {
                Pick::Found(snapshot) => Some(snapshot.content),
                _ => None,
            }
        })
    }

    /// With SVM atomics the host may wait for a kernel with no call, so those bytes cannot be late.
    fn is_delivered_late(&self, store: &Store) -> bool {
        let Some((rows, Sharing::Coherent)) = store.shared else { return false };
        let svm = self.state.model.tracker.memories.at(rows.start());
        svm.is_some_and(|(memory, _)| memory.flags & cl::CL_MEM_SVM_ATOMICS == 0)
    }

    /// Gives a region its recorded contents, but keeps what the host has written since it was last
    /// looked at. The next command that uses the region has those bytes in its key.
    fn merge(
        &mut self,
        region: &mut Region,
        rows: Rows,
        recorded: Blob,
        title: &str,
    ) -> Served<()> {
        let before = std::mem::replace(&mut region.seen, recorded);
        if self.hash(rows) == before {
            self.deliver(recorded, rows)?;
            return self.refuse_pointers(|| title.into(), rows);
        }
        let (capture, mut bytes) = (&self.inner.recording.capture, Vec::new());
        rows.read(self.inner.host, &mut |piece| bytes.extend_from_slice(piece));
        let merged = capture.read(before).ok().zip(capture.read(recorded).ok()).is_some_and(
            |(before, recorded)| {
                bytes.iter_mut().zip(before.iter().zip(recorded)).all(
                    |(own, (&before, recorded))| {
                        *own = if *own == before { recorded } else { *own };
                        *own == recorded || recorded == before
                    },
                )
            },
        );
        if !merged {
            return Err(self.diverge(title, |explainer| explainer.unsupported(CHANGED_IN_FLIGHT)));
        }
        rows.write(self.inner.host, 0, &bytes);
        self.refuse_pointers(|| title.into(), rows)
    }

    /// Finishes with the commands that are now known to be complete. `at` names what showed that.
    pub(super) fn complete_shared(
        &mut self,
        commands: &Lanes,
        at: &str,
        is_callback: bool,
    ) -> Served<()> {
        let shared = &mut self.state.shared;
        let mut due = if is_callback { Vec::new() } else { std::mem::take(&mut shared.postponed) };
        due.extend(commands.take_covered(&mut shared.in_flight));
        let mut result = Ok(());
        for (stamp, numbers) in due {
            for number in numbers {
                let Some(Region { store, missing, .. }) = self.state.shared.regions.get(&number)
                else {
                    continue;
                };
                let (store, Some((_, sharing))) = (store.clone(), store.shared) else { continue };
                // Callbacks come sooner than they did, when later commands were in flight already.
                if is_callback && sharing == Sharing::HostPointer && !missing.is_empty() {
                    self.state.shared.postponed.push((stamp, vec![number]));
                    continue;
                }
                let complete = |serving: &mut Self, region: &mut Region, rows| {
                    let last = region.last.take_if(|last| last.stamp == stamp);
                    last.map_or(Ok(()), |last| serving.complete(last, region, (rows, sharing), at))
                };
                result = result.and(self.with_region(&store, complete).unwrap_or(Ok(())));
            }
        }
        result
    }

    fn complete(
        &mut self,
        last: LastUse,
        region: &mut Region,
        (rows, sharing): (Rows, Sharing),
        at: &str,
    ) -> Served<()> {
        let title = &last.title;
        match last.result {
            Delivery::Due(recorded) => self.merge(region, rows, recorded, title),
            Delivery::Done(ranges, hash) if self.hash_of(rows, &ranges) == hash => Ok(()),
            Delivery::Done(..) => Err(self.diverge(title, |it| it.unsupported(CHANGED_IN_FLIGHT))),
            Delivery::None if sharing == Sharing::Coherent && self.has_fallback() => {
                self.emulate_shared(&region.store, std::mem::take(&mut region.missing), title)?;
                region.seen = self.hash(rows);
                Ok(())
            }
            Delivery::None => {
                region.missing.clear();
                if sharing == Sharing::Coherent {
                    return Err(self.diverge(at, |explainer| explainer.no_data(title)));
                }
                // The spec promises nothing of a host pointer's memory until it is mapped.
                self.warn(format!("the capture does not hold what {title} left at a host pointer; map the buffer to read it"));
                Ok(())
            }
        }
    }

    /// Writes these ranges of recorded bytes to the same positions in `rows`.
    fn deliver_ranges(&mut self, blob: Blob, rows: Rows, ranges: &RangeSet<u64>) -> Served<()> {
        let host = self.inner.host;
        self.stream(blob, |start, piece| {
            let clip = |range: &Range<u64>| {
                range.start.max(start)..range.end.min(start + piece.len() as u64)
            };
            for part in ranges.overlapping(start..start + piece.len() as u64).map(clip) {
                rows.write(
                    host,
                    part.start,
                    &piece[(part.start - start) as usize..(part.end - start) as usize],
                );
            }
        })
    }
}
