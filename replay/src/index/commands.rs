//! The recorded commands in order, and which of them a run has used.

use std::ops::Range;
use std::sync::atomic::AtomicU8;
use std::sync::atomic::Ordering::Relaxed;

use rustc_hash::FxHashMap;

use super::table::Slot;

/// The values of a flag. There is one flag for each recorded command, shared by a run's processes.
pub(crate) const UNUSED: u8 = 0;
pub(crate) const USED_LAUNCH: u8 = 2;
const USED: u8 = 1;

/// The end of a chain.
const NONE: u32 = u32::MAX;

/// A command's key is known by its slot among the outcomes.
#[derive(Default)]
pub(crate) struct Commands {
    slots: Vec<Slot>,
    /// For each command, the next with the same key.
    next: Vec<u32>,
    /// For each key, the first command that may be unused.
    first: Vec<u32>,
    /// For each key, how often the process that is being followed has run it.
    occurrences: Vec<u32>,
    processes: FxHashMap<usize, Range<usize>>,
    pub(crate) launches: usize,
    /// The number of its first command among those of the whole capture.
    pub(super) offset: usize,
}

impl Commands {
    pub(super) fn push(&mut self, process: usize, slot: Slot, is_launch: bool) {
        let number = self.slots.len();
        self.processes.entry(process).or_insert(number..number).end += 1;
        self.slots.push(slot);
        self.launches += usize::from(is_launch);
    }

    /// There are this many keys.
    pub(super) fn finish(&mut self, keys: usize) {
        (self.first, self.next) = (vec![NONE; keys], vec![NONE; self.slots.len()]);
        for (number, &slot) in self.slots.iter().enumerate().rev() {
            self.next[number] = std::mem::replace(&mut self.first[slot as usize], number as u32);
        }
    }

    pub(crate) fn len(&self) -> usize {
        self.slots.len()
    }

    /// The number and the key of a process's command, if it has that many.
    pub(crate) fn nth(&self, process: usize, position: usize) -> Option<(usize, Slot)> {
        let number = self.processes.get(&process)?.clone().nth(position)?;
        Some((self.offset + number, self.slots[number]))
    }

    pub(super) fn first_of(&self, process: usize) -> usize {
        self.processes.get(&process).map_or(0, |commands| commands.start)
    }

    /// Takes over how often a key has run, which has the slot `from` in `old`.
    pub(super) fn inherit(&mut self, slot: Slot, old: &Commands, from: Slot) {
        self.occurrences.resize(self.occurrences.len().max(slot as usize + 1), 0);
        self.occurrences[slot as usize] = old.occurrences.get(from as usize).copied().unwrap_or(0);
    }

    /// Counts a run of a command, and gives which of those with its key it is, from 1.
    pub(crate) fn occur(&mut self, slot: Slot) -> u32 {
        self.occurrences.resize(self.occurrences.len().max(slot as usize + 1), 0);
        let count = &mut self.occurrences[slot as usize];
        *count = count.wrapping_add(1);
        *count
    }

    /// For the next process.
    pub(super) fn forget_occurrences(&mut self, slot: Slot) {
        self.occurrences.get_mut(slot as usize).into_iter().for_each(|count| *count = 0);
    }

    /// Marks the first unused command with this key.
    pub(crate) fn mark(&mut self, slot: Slot, is_launch: bool, flags: &[AtomicU8]) {
        let first = &mut self.first[slot as usize];
        while *first != NONE {
            let flag = &flags[self.offset + *first as usize];
            *first = self.next[*first as usize];
            if flag.swap(if is_launch { USED_LAUNCH } else { USED }, Relaxed) == UNUSED {
                break;
            }
        }
    }
}
