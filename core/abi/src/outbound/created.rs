//! The driver's pointers for the objects of one class, in memory that does not grow with the run.
//!
//! Entries outlive their objects, so that a stale handle reaches the driver as the stale pointer
//! that it would have been. One is forgotten only when it is old and the driver has given its
//! address to a newer object, which proves that it is gone.

use std::collections::VecDeque;

use parking_lot::Mutex;
use rustc_hash::FxHashMap;

/// So many of the first objects are kept, and so many of the latest.
const KEPT: usize = 1 << 16;

/// A pointer, and the number of its platform.
type Object = (u64, u32);

#[derive(Default)]
pub(super) struct Created {
    /// These are found without a lock.
    first: boxcar::Vec<Object>,
    later: Mutex<Later>,
}

#[derive(Default)]
struct Later {
    latest: VecDeque<Object>,
    /// How many have left `latest`.
    aged: u32,
    /// Of those, the newest at each address.
    old: FxHashMap<u32, Object>,
    numbers: FxHashMap<u64, u32>,
}

impl Created {
    /// Gives the object's number, from 1.
    pub(super) fn add(&self, object: Object) -> u32 {
        let later = &mut *self.later.lock();
        if self.first.count() < KEPT {
            return self.first.push(object) as u32 + 1;
        }
        if later.latest.len() == KEPT
            && let Some(oldest) = later.latest.pop_front()
        {
            later.aged += 1;
            let number = KEPT as u32 + later.aged;
            later.numbers.insert(oldest.0, number).inspect(|gone| _ = later.old.remove(gone));
            later.old.insert(number, oldest);
        }
        later.latest.push_back(object);
        (KEPT + later.latest.len()) as u32 + later.aged
    }

    #[inline]
    pub(super) fn get(&self, number: u32) -> Option<Object> {
        let position = number.checked_sub(1)? as usize;
        if position < KEPT { self.first.get(position).copied() } else { self.get_later(number) }
    }

    fn get_later(&self, number: u32) -> Option<Object> {
        let later = self.later.lock();
        match (number - 1).checked_sub(KEPT as u32 + later.aged) {
            Some(position) => later.latest.get(position as usize).copied(),
            None => later.old.get(&number).copied(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::{Created, KEPT};

    #[test]
    fn only_an_old_object_whose_address_was_reused_is_forgotten() {
        let (created, count, lasting) = (Created::default(), 4 * KEPT as u32, KEPT as u32 + 5);
        let object = |number| (if number == lasting { 99 } else { u64::from(number % 7) }, number);
        for number in 1..=count {
            assert_eq!(created.add(object(number)), number);
        }
        for number in [1, KEPT as u32, lasting, count - KEPT as u32, count - KEPT as u32 + 1, count]
        {
            assert_eq!(created.get(number), Some(object(number)));
        }
        assert_eq!([0, lasting + 1, count + 1].map(|number| created.get(number)), [None; 3]);
        assert_eq!(created.later.lock().old.len(), 8);
    }
}
