//! The changes that the host makes to shared memory.

use std::sync::Arc;

use cltape_format::Blob;
use cltape_state::{Mode, Sharing, Store};
use rangemap::RangeSet;

use super::history::{Author, mix};
use super::{Content, History, Inputs, Model};
use crate::key::Key;

pub(crate) struct HostChange {
    pub(crate) store: Arc<Store>,
    /// What all of the allocation holds now.
    pub(crate) content: Content,
    /// Only bytes that are mapped for writing have changed. In double buffering, the host fills one
    /// part of an allocation while kernels work on another, and those do not depend on it.
    pub(crate) is_in_mappings: bool,
}

/// The hash of these ranges of some bytes, which `read` gives piece by piece.
pub(crate) fn hash_ranges(ranges: &RangeSet<u64>, read: impl Fn(&mut dyn FnMut(&[u8]))) -> Blob {
    Blob::of_pieces(|hash| {
        let mut start = 0;
        read(&mut |piece| {
            let end = start + piece.len() as u64;
            for range in ranges.overlapping(start..end) {
                hash(
                    &piece[(range.start.max(start) - start) as usize
                        ..(range.end.min(end) - start) as usize],
                );
            }
            start = end;
        });
    })
}

impl Model {
    /// The parts of the memory behind a host pointer that are mapped for writing.
    fn mapped_ranges(&self, store: &Store) -> RangeSet<u64> {
        let is_lent = store.shared.is_some_and(|(_, sharing)| sharing == Sharing::HostPointer);
        let mapped = self.tracker.memories.mappings(store).map(|mapping| &mapping.access);
        let written = mapped.filter(|it| is_lent && it.mode != Mode::Read && !it.range.is_empty());
        written.map(|access| access.range.clone()).collect()
    }

    /// The other parts. `None` if no part is mapped for writing.
    pub(crate) fn unmapped_ranges(&self, store: &Store) -> Option<RangeSet<u64>> {
        let mapped = Some(self.mapped_ranges(store)).filter(|ranges| !ranges.is_empty())?;
        Some(mapped.gaps(&(0..store.size)).collect())
    }

    /// The history of these ranges of an allocation, or else of all of it.
    pub(crate) fn history_of(&self, store: &Store, ranges: Option<&RangeSet<u64>>) -> History {
        let allocation = self.allocations.of(store);
        let whole = 0..store.size;
        let mut sum = History { key: allocation.identity, ..History::default() };
        for range in ranges.map_or(vec![&whole], |ranges| ranges.iter().collect()) {
            let history = allocation.history(range);
            sum.key =
                Key::of((sum.key, range, (!self.rules.ignores_data()).then_some(history.key)));
            sum.lineage = mix(sum.lineage, history.lineage);
        }
        sum
    }

    /// Takes in the host's changes to shared memory.
    #[inline]
    pub(crate) fn absorb(&mut self, inputs: &Inputs) {
        for HostChange { store, content, is_in_mappings } in &inputs.changed {
            let whole = || std::iter::once(0..store.size).collect();
            let ranges: Vec<_> = is_in_mappings
                .then(|| self.mapped_ranges(store).into_iter().collect())
                .unwrap_or_else(whole);
            // The device may have been working on a copy of a host pointer's memory.
            let is_copy = store.shared.is_some_and(|(_, sharing)| sharing == Sharing::HostPointer);
            let allocation = self.allocations.of_mut(store);
            for range in ranges {
                let before = is_copy.then(|| allocation.history(&range).key);
                let key = before.map_or(content.key, |before| Key::of((before, content.key)));
                allocation.write(range, History { key, ..History::default() }, Author::Host);
            }
        }
    }
}
