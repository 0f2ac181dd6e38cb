//! Which calls wrote the bytes that an allocation holds.

use std::ops::Range;
use std::sync::Arc;

use rangemap::RangeMap;
use rustc_hash::FxHashMap;

use crate::flow::{Definedness, Origin};

/// A launch that reads more pieces than this lets later launches refer to its list of writers.
const MANY_PIECES: usize = 256;

/// Where the data that a call reads comes from. Calls are named by their positions.
#[derive(Default)]
pub(crate) struct Feeds {
    pub(crate) writers: Vec<usize>,
    /// Earlier launches whose feeds count as its own too. Some of those may have been overwritten.
    pub(crate) readers: Vec<usize>,
}

#[derive(Default)]
pub(crate) struct Writers {
    pieces: RangeMap<u64, (usize, Option<Arc<Origin>>)>,
    /// Apart from `pieces`, so that equal neighbours merge.
    definedness: RangeMap<u64, Definedness>,
    /// The writes since the first of `wide_reads`.
    log: Vec<(usize, Range<u64>)>,
    wide_reads: FxHashMap<Range<u64>, WideRead>,
}

/// The last launch that read a range of many pieces.
struct WideRead {
    by: usize,
    /// The length of the log then, and the length at which to list the pieces afresh.
    logged: usize,
    expires: usize,
}

impl Writers {
    pub(crate) fn write(
        &mut self,
        by: usize,
        range: Range<u64>,
        definedness: Definedness,
        origin: Option<Arc<Origin>>,
    ) {
        self.log.extend((!self.wide_reads.is_empty()).then(|| (by, range.clone())));
        self.definedness.insert(range.clone(), definedness);
        self.pieces.insert(range, (by, origin));
    }

    /// One value if it holds for the whole range, and otherwise two that differ.
    pub(crate) fn definedness(&self, range: &Range<u64>) -> impl Iterator<Item = Definedness> {
        self.definedness.overlapping(range.clone()).map(|it| *it.1).take(2)
    }

    /// Adds the writers of a range to `feeds`, and gives the last launch that is behind any of them.
    ///
    /// A launch may name a buffer of any number of pieces at no cost to the application, so listing
    /// them all for each launch would be quadratic. Such a launch gets no origin.
    pub(crate) fn read(
        &mut self,
        by: usize,
        range: &Range<u64>,
        is_launch: bool,
        feeds: &mut Feeds,
    ) -> Option<Arc<Origin>> {
        let logged = self.log.len();
        let is_wide = is_launch && self.pieces.overlapping(range).nth(MANY_PIECES).is_some();
        if let Some(last) = self.wide_reads.get_mut(range).filter(|_| is_wide)
            && logged < last.expires
        {
            let is_inside = |it: &Range<u64>| it.start < range.end && range.start < it.end;
            let since = self.log[last.logged..].iter().filter(|it| it.0 != by && is_inside(&it.1));
            feeds.writers.extend(since.map(|it| it.0));
            feeds.readers.push(last.by);
            (last.by, last.logged) = (by, logged);
            return None;
        }
        let mut pieces = Vec::from_iter(self.pieces.overlapping(range).map(|it| it.1));
        if is_wide {
            let read = WideRead { by, logged, expires: logged + pieces.len() };
            self.wide_reads.insert(range.clone(), read);
        }
        pieces.sort_by_key(|it| it.0);
        feeds.writers.extend(pieces.iter().map(|it| it.0).filter(|&writer| writer != by));
        pieces.iter().rev().find_map(|it| it.1.clone())
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::{Definedness, Feeds, Writers};

    /// Step `i` writes slot `i % slots` as call `2 * i`, and then a launch reads all the slots. This
    /// gives the number of edges, and the writers of the last launch.
    fn last_writers(steps: usize, slots: usize) -> (usize, BTreeSet<usize>) {
        let (mut writers, mut all) = (Writers::default(), Vec::new());
        for step in 0..steps {
            let (slot, mut feeds) = ((step % slots) as u64, Feeds::default());
            writers.write(2 * step, slot..slot + 1, Definedness::Defined, None);
            writers.read(2 * step + 1, &(0..slots as u64), true, &mut feeds);
            all.push(feeds);
        }
        let chain = std::iter::successors(all.last(), |it| Some(&all[it.readers.first()? / 2]));
        let edges = all.iter().map(|it| it.writers.len() + it.readers.len()).sum();
        (edges, chain.flat_map(|it| &it.writers).map(|call| call / 2).collect())
    }

    #[test]
    fn launches_on_a_buffer_of_ever_more_pieces_take_few_edges_and_miss_no_writer() {
        let (edges, writers) = last_writers(20_000, 20_000);
        assert_eq!(writers, (0..20_000).collect());
        assert!(edges < 10 * 20_000, "{edges}");
    }

    #[test]
    fn overwritten_writers_are_at_most_half_of_many_and_none_of_few() {
        assert_eq!(last_writers(1000, 100).1, (900..1000).collect());
        let (_, writers) = last_writers(20_000, 1000);
        assert!(writers.is_superset(&(19_000..20_000).collect()) && writers.len() <= 2000);
    }
}
