//! What each byte of an allocation holds, as a hash of the commands that led to it.

use std::cell::Cell;
use std::ops::Range;
use std::sync::{Arc, Weak};

use cltape_api::Entry;
use cltape_state::Store;
use rangemap::RangeMap;
use rustc_hash::FxHashMap;

use super::order::{Clock, Order, Stamp};
use crate::key::Key;

/// What some bytes hold.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Past {
    pub(crate) meaning: Key,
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

/// An access that the host may not have seen complete.
#[derive(Clone)]
pub(crate) struct Touch {
    pub(crate) stamp: Stamp,
    pub(crate) key: Key,
    /// The command's position among those that have run.
    pub(crate) number: usize,
    pub(crate) author: Author,
    pub(crate) range: Range<u64>,
    pub(crate) writes: bool,
}

pub(crate) struct Allocation {
    store: Weak<Store>,
    pub(crate) identity: Key,
    size: u64,
    contents: Contents,
    /// The last range that was summed up. Launches ask for the same one again and again.
    summed: Cell<Option<([u64; 2], Past)>>,
    /// By lane, oldest first.
    touches: Vec<Vec<Touch>>,
}

enum Contents {
    /// One write covers it all, as that of a launch mostly does.
    Whole((Past, Author)),
    Pieces(RangeMap<u64, (Past, Author)>),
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
                Past { undefined: true, ..Past::default() },
                Author::Nobody,
            )),
            summed: Cell::default(),
            touches: Vec::new(),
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
    pub(crate) fn write(&mut self, range: Range<u64>, past: Past, author: Author) {
        self.summed.set(None);
        match &mut self.contents {
            _ if range.is_empty() => {}
            contents if range == (0..self.size) => *contents = Contents::Whole((past, author)),
            Contents::Pieces(pieces) => pieces.insert(range, (past, author)),
            Contents::Whole(whole) => {
                let pieces = [(0..self.size, *whole), (range, (past, author))].into_iter();
                self.contents =
                    Contents::Pieces(pieces.filter(|(range, _)| !range.is_empty()).collect());
            }
        }
    }

    /// The pieces that overlap a range.
    fn segments(&self, range: &Range<u64>) -> impl Iterator<Item = (Range<u64>, &(Past, Author))> {
        let (whole, pieces) = match &self.contents {
            Contents::Whole(whole) => (Some((0..self.size, whole)), None),
            Contents::Pieces(pieces) => (None, Some(pieces.overlapping(range))),
        };
        let whole = whole.filter(|(all, _)| range.start < all.end && range.end > 0);
        whole.into_iter().chain(pieces.into_iter().flatten().map(|(piece, it)| (piece.clone(), it)))
    }

    #[inline]
    pub(crate) fn past(&self, range: &Range<u64>) -> Past {
        match &self.contents {
            Contents::Whole((past, _)) if *range == (0..self.size) && self.size > 0 => *past,
            _ => self.sum(range),
        }
    }

    fn sum(&self, range: &Range<u64>) -> Past {
        let bounds = [range.start, range.end];
        if let Some((_, past)) = self.summed.get().filter(|(summed, _)| *summed == bounds) {
            return past;
        }
        let past = self.segments(range).fold(Past::default(), |sum, (segment, (past, _))| {
            let clipped = (segment.start.max(range.start), segment.end.min(range.end));
            Past {
                meaning: Key::of((sum.meaning, clipped, past.meaning)),
                lineage: mix(sum.lineage, past.lineage),
                undefined: sum.undefined || past.undefined,
            }
        });
        self.summed.set(Some((bounds, past)));
        past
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

    /// The earlier accesses that conflict with one to `range`, by a command that follows only `clock`.
    pub(crate) fn rivals<'a>(
        &'a self,
        range: &'a Range<u64>,
        writes: bool,
        clock: &'a Clock,
        order: &'a Order,
    ) -> impl Iterator<Item = &'a Touch> {
        let unordered =
            |touch: &&Touch| !clock.covers(touch.stamp) && !order.is_revealed(touch.stamp);
        self.touches.iter().flat_map(move |lane| lane.iter().rev().take_while(unordered)).filter(
            move |touch| {
                (touch.writes || writes)
                    && touch.range.start.max(range.start) < touch.range.end.min(range.end)
            },
        )
    }

    pub(crate) fn touch(&mut self, touch: Touch, order: &Order) {
        self.touches.retain(|lane| lane.last().is_some_and(|last| !order.is_revealed(last.stamp)));
        match self.touches.iter_mut().find(|lane| lane[0].stamp.lane == touch.stamp.lane) {
            None => self.touches.push(vec![touch]),
            Some(lane) => {
                if lane.len() == lane.capacity() {
                    lane.retain(|earlier| !order.is_revealed(earlier.stamp));
                }
                lane.push(touch);
            }
        }
    }
}

/// Combines lineages. Zero, the lineage of what no launch had a part in, changes nothing.
pub(crate) fn mix(first: u64, second: u64) -> u64 {
    if first == 0 || second == 0 { first | second } else { Key::of((first, second)).short() }
}
