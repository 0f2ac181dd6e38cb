//! The recorded commands in order, and which of them a run has used.

use std::ops::Range;
use std::sync::atomic::AtomicU8;
use std::sync::atomic::Ordering::Relaxed;

use rustc_hash::FxHashMap;

use crate::key::Key;

/// The values of a flag. There is one flag for each recorded command, shared by a run's processes.
pub(crate) const UNUSED: u8 = 0;
pub(crate) const USED_LAUNCH: u8 = 2;
const USED: u8 = 1;

#[derive(Default)]
pub(crate) struct Commands {
    keys: Vec<Key>,
    /// For each command, the next with the same key.
    next: Vec<Option<std::num::NonZeroU32>>,
    /// For each key, the first command that may be unused, and the last command.
    chains: FxHashMap<Key, (Option<u32>, u32)>,
    processes: FxHashMap<usize, Range<usize>>,
    pub(crate) launches: usize,
}

impl Commands {
    pub(super) fn push(&mut self, process: usize, key: Key, is_launch: bool) {
        let number = self.keys.len();
        self.processes.entry(process).or_insert(number..number).end += 1;
        self.keys.push(key);
        self.next.push(None);
        self.launches += usize::from(is_launch);
        let (_, last) = self.chains.entry(key).or_insert((Some(number as u32), number as u32));
        if *last as usize != number {
            self.next[*last as usize] = std::num::NonZeroU32::new(number as u32);
            *last = number as u32;
        }
    }

    pub(crate) fn len(&self) -> usize {
        self.keys.len()
    }

    /// The number and the key of a process's command, if it has that many.
    pub(crate) fn nth(&self, process: usize, position: usize) -> Option<(usize, Key)> {
        let number = self.processes.get(&process)?.clone().nth(position)?;
        Some((number, self.keys[number]))
    }

    /// Marks the first unused command with this key.
    pub(crate) fn mark(&mut self, key: Key, is_launch: bool, flags: &[AtomicU8]) {
        let Some((first, _)) = self.chains.get_mut(&key) else { return };
        while let Some(number) = *first {
            *first = self.next[number as usize].map(u32::from);
            if flags[number as usize].swap(if is_launch { USED_LAUNCH } else { USED }, Relaxed)
                == UNUSED
            {
                break;
            }
        }
    }
}
