//! What each byte of an allocation holds, as a hash of the commands that led to it.

use std::cell::RefCell;
use std::ops::Range;
use std::sync::{Arc, Weak};

use cltape_api::Entry;
use cltape_state::{Hazards, Store};
use rangemap::RangeMap;
use rustc_hash::FxHashMap;

use crate::key::Key;

/// The sums of this many ranges of an allocation are kept up to date as it is written.
const MOST_SUMS: usize = 8;

/// What some bytes hold.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct History {
    pub(crate) key: Key,
    /// Tells apart launches that mean the same, so that a read can follow the one before it.
    pub(crate) lineage: u64,
    /// Whether some of the bytes were never written.
    pub(crate) undefined: bool,
}

/// A command, for messages.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Author {
    Nobody,
    Host,
    Call(Entry),
    /// A launch, through this argument if it was one.
    Kernel(&'static str, Option<u64>),
}

impl std::fmt::Display for Author {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Author::Nobody => f.write_str("nothing"),
            Author::Host => f.write_str("the host"),
            Author::Call(entry) => f.write_str(entry.row().symbol()),
            Author::Kernel(name, _) => write!(f, "kernel {name:?}"),
        }
    }
}

/// A command that has used some memory, for a later one that races with it.
#[derive(Clone, Copy)]
pub(crate) struct User {
    pub(crate) key: Key,
    /// Its position among the commands that have run.
    pub(crate) position: usize,
    pub(crate) author: Author,
}

pub(crate) struct Allocation {
    store: Weak<Store>,
    pub(crate) identity: Key,
    size: u64,
    contents: Contents,
    /// The ranges that were last asked for. Launches ask for the same ones again and again.
    sums: RefCell<Vec<(Range<u64>, Sum)>>,
    pub(super) hazards: Hazards<User>,
}

/// The histories of the pieces of a range, added up so that a piece can be taken out again.
#[derive(Clone, Copy, Default)]
struct Sum {
    key: u128,
    lineage: u64,
    undefined: i64,
}

impl Sum {
    /// Adds the part of a piece that lies in `range`, or takes it out if `sign` is -1.
    fn add(&mut self, range: &Range<u64>, (piece, history): &(Range<u64>, History), sign: i64) {
        let part = [piece.start.max(range.start), piece.end.min(range.end)];
        if part[0] < part[1] {
            let key = u128::from(history.key.with(part));
            let lineage = if history.lineage == 0 {
                0
            } else {
                Key::small(history.lineage).with(part).short()
            };
            self.key = self.key.wrapping_add(key.wrapping_mul(i128::from(sign) as u128));
            self.lineage = self.lineage.wrapping_add(lineage.wrapping_mul(sign as u64));
            self.undefined += sign * i64::from(history.undefined);
        }
    }
}

enum Contents {
    /// One write covers it all, as that of a launch mostly does.
    Whole((History, Author)),
    Pieces(RangeMap<u64, (History, Author)>),
}

#[derive(Default)]
pub(crate) struct Allocations(FxHashMap<u64, Allocation>);

impl Allocations {
    /// Does nothing for a store that is known, as that of a sub-buffer is.
    pub(crate) fn add(&mut self, store: &Arc<Store>, identity: Key) {
        if self.0.contains_key(&store.number) {
            return;
        }
        if self.0.len() == self.0.capacity() {
            self.0.retain(|_, allocation| allocation.store.strong_count() > 0);
            self.0.reserve(self.0.len());
        }
        let allocation = Allocation {
            store: Arc::downgrade(store),
            identity,
            size: store.size,
            contents: Contents::Whole((
                History { undefined: true, ..History::default() },
                Author::Nobody,
            )),
            sums: RefCell::default(),
            hazards: Hazards::default(),
        };
        self.0.insert(store.number, allocation);
    }

    pub(crate) fn of(&self, store: &Store) -> &Allocation {
        &self.0[&store.number]
    }

    pub(crate) fn of_mut(&mut self, store: &Store) -> &mut Allocation {
        self.0.get_mut(&store.number).expect("every store is added as it is made")
    }
}

impl Allocation {
    #[inline]
    pub(crate) fn write(&mut self, range: Range<u64>, history: History, author: Author) {
        if range == (0..self.size) {
            match &mut self.contents {
                Contents::Whole(whole) => *whole = (history, author),
                pieces => *pieces = Contents::Whole((history, author)),
            }
            self.sums.get_mut().clear();
        } else if !range.is_empty() {
            self.write_piece(range, (history, author));
        }
    }

    fn write_piece(&mut self, range: Range<u64>, written: (History, Author)) {
        // The new piece may join its neighbours, so their parts of the sums change too.
        let near = range.start.saturating_sub(1)..range.end.saturating_add(1);
        self.add_to_sums(&near, -1);
        match &mut self.contents {
            Contents::Pieces(pieces) => pieces.insert(range, written),
            Contents::Whole(whole) => {
                let pieces = [(0..self.size, *whole), (range, written)].into_iter();
                self.contents = Contents::Pieces(pieces.filter(|it| !it.0.is_empty()).collect());
            }
        }
        self.add_to_sums(&near, 1);
    }

    fn add_to_sums(&self, near: &Range<u64>, sign: i64) {
        for (range, sum) in self.sums.borrow_mut().iter_mut() {
            self.segments(near).for_each(|(piece, it)| sum.add(range, &(piece, it.0), sign));
        }
    }

    /// The pieces that overlap a range.
    fn segments(
        &self,
        range: &Range<u64>,
    ) -> impl Iterator<Item = (Range<u64>, &(History, Author))> {
        let (whole, pieces) = match &self.contents {
            Contents::Whole(whole) => (Some((0..self.size, whole)), None),
            Contents::Pieces(pieces) => (None, Some(pieces.overlapping(range))),
        };
        let whole = whole.filter(|(all, _)| range.start < all.end && range.end > 0);
        whole.into_iter().chain(pieces.into_iter().flatten().map(|(piece, it)| (piece.clone(), it)))
    }

    #[inline]
    pub(crate) fn history(&self, range: &Range<u64>) -> History {
        match &self.contents {
            Contents::Whole((history, _)) if *range == (0..self.size) && self.size > 0 => *history,
            _ => self.sum(range),
        }
    }

    fn sum(&self, range: &Range<u64>) -> History {
        let mut sums = self.sums.borrow_mut();
        let known = sums.iter().position(|(summed, _)| summed == range).map(|at| sums.remove(at).1);
        let sum = known.unwrap_or_else(|| {
            let mut sum = Sum::default();
            self.segments(range).for_each(|(piece, it)| sum.add(range, &(piece, it.0), 1));
            sum
        });
        sums.truncate(MOST_SUMS - 1);
        sums.insert(0, (range.clone(), sum));
        History { key: sum.key.into(), lineage: sum.lineage, undefined: sum.undefined > 0 }
    }

    pub(crate) fn writers(&self, range: &Range<u64>) -> String {
        let mut authors: Vec<_> = self.segments(range).map(|(_, (_, by))| by.to_string()).collect();
        authors.sort();
        authors.dedup();
        match authors.as_slice() {
            [only] if *only == Author::Nobody.to_string() => "never written".to_owned(),
            _ => format!("last written by {}", authors.join(" and ")),
        }
    }

    /// The kernel arguments through which a range was last written.
    pub(crate) fn written_through(
        &self,
        range: &Range<u64>,
    ) -> impl Iterator<Item = (&'static str, u64)> {
        self.segments(range).filter_map(|(_, (_, author))| match author {
            Author::Kernel(name, index) => Some((*name, (*index)?)),
            _ => None,
        })
    }
}

/// Combines lineages. Zero, the lineage of what no launch had a part in, changes nothing.
pub(crate) fn mix(first: u64, second: u64) -> u64 {
    if first == 0 || second == 0 { first | second } else { Key::of((first, second)).short() }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use cltape_state::Store;
    use proptest::collection;
    use proptest::prelude::proptest;

    use super::{Allocations, Author, History, Key};

    proptest! {
        #[test]
        fn a_sum_that_is_kept_up_to_date_equals_a_new_one(
            writes in collection::vec((0..16u64, 0..8u64, 0..3u64), 1..30)
        ) {
            let store = Arc::new(Store { number: 1, size: 24, made_by: 0, shared: None, import: None });
            let [mut asked, mut quiet] = [(); 2].map(|()| Allocations::default());
            for (start, size, value) in writes {
                let written = History { key: Key::small(value), lineage: value, undefined: value == 1 };
                for allocations in [&mut asked, &mut quiet] {
                    allocations.add(&store, Key::default());
                    allocations.of_mut(&store).write(start..start + size, written, Author::Host);
                }
                for range in [0..24, 3..11] {
                    assert_eq!(asked.of(&store).history(&range), quiet.of(&store).history(&range));
                    quiet.of(&store).sums.take();
                }
            }
        }
    }
}
