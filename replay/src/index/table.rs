//! The recorded answers to each key, and the choice among those that differ.

use std::hash::Hash;
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use crate::key::Key;

pub(crate) trait Verdict: Eq + Hash {
    /// Whether either would be a right answer where the other was given.
    fn agrees(&self, other: &Self) -> bool;

    /// It only stands for want of another answer.
    fn is_weak(&self) -> bool {
        false
    }
}

/// Equal answers in a row.
struct Run<T> {
    lineage: u64,
    process: u32,
    count: u32,
    answer: Arc<T>,
}

struct Slot<T> {
    /// Once the table is finished: by lineage, then process, then time. Equal answers are one run.
    runs: SmallVec<[Run<T>; 1]>,
    agree: bool,
    used: bool,
}

pub(crate) struct Table<T> {
    slots: FxHashMap<Key, Slot<T>>,
    distinct: FxHashSet<Arc<T>>,
    /// How far this process has come in the answers that differ: a run, and a place in it.
    cursors: FxHashMap<(Key, u64), (usize, u32)>,
}

pub(crate) enum Pick<T> {
    Missing,
    /// The answers differ, and nothing says which of them is meant.
    Doubt,
    Found(Arc<T>),
}

impl<T> Default for Table<T> {
    fn default() -> Table<T> {
        Table {
            slots: Default::default(),
            distinct: Default::default(),
            cursors: Default::default(),
        }
    }
}

impl<T: Verdict> Table<T> {
    pub(crate) fn add(&mut self, key: Key, process: usize, lineage: u64, answer: T) {
        let process = process as u32;
        let slot = self.slots.entry(key).or_insert_with(|| Slot {
            runs: SmallVec::new(),
            agree: true,
            used: false,
        });
        if let Some(last) = slot.runs.last_mut()
            && (last.lineage, last.process, &*last.answer) == (lineage, process, &answer)
        {
            last.count = last.count.saturating_add(1);
            return;
        }
        let answer = self.distinct.get(&answer).cloned().unwrap_or_else(|| {
            let answer = Arc::new(answer);
            self.distinct.insert(answer.clone());
            answer
        });
        slot.runs.push(Run { lineage, process, count: 1, answer });
    }

    pub(crate) fn finish(&mut self) {
        self.distinct = FxHashSet::default();
        for Slot { runs, agree, .. } in self.slots.values_mut().filter(|slot| slot.runs.len() > 1) {
            if runs.iter().any(|run| !run.answer.is_weak()) {
                runs.retain(|run| !run.answer.is_weak());
            }
            *agree = runs.iter().all(|run| run.answer.agrees(&runs[0].answer));
            if runs.iter().all(|run| Arc::ptr_eq(&run.answer, &runs[0].answer)) {
                runs.truncate(1);
                runs.shrink_to_fit();
            }
            runs.sort_by_key(|run| (run.lineage, run.process));
        }
    }

    /// `own` is the recorded process that this one stands for.
    pub(crate) fn pick(&mut self, key: Key, own: Option<usize>, lineage: u64) -> Pick<T> {
        let Some(slot) = self.slots.get_mut(&key) else { return Pick::Missing };
        slot.used = true;
        if let [only] = slot.runs.as_slice() {
            return Pick::Found(only.answer.clone());
        }
        let of_lineage = equal_range(&slot.runs, |run| run.lineage, lineage);
        let mine =
            own.map_or(&[][..], |own| equal_range(of_lineage, |run| run.process, own as u32));
        let candidates = match mine {
            [] if !slot.agree => return Pick::Doubt,
            [] if of_lineage.is_empty() => &slot.runs[slot.runs.len() - 1..],
            [] => of_lineage,
            _ => mine,
        };
        let last = &candidates[candidates.len() - 1];
        if candidates.len() > 1 {
            let (at, taken) = self.cursors.entry((key, lineage)).or_default();
            if let Some(run) = candidates.get(*at) {
                *taken += 1;
                if *taken == run.count {
                    (*at, *taken) = (*at + 1, 0);
                }
                return Pick::Found(run.answer.clone());
            }
            if !slot.agree && !candidates.iter().all(|run| run.answer.agrees(&last.answer)) {
                return Pick::Doubt;
            }
        }
        Pick::Found(last.answer.clone())
    }

    pub(crate) fn first(&self, key: Key) -> Option<&T> {
        self.slots.get(&key).map(|slot| &*slot.runs[0].answer)
    }

    pub(crate) fn is_used(&self, key: Key) -> bool {
        self.slots.get(&key).is_some_and(|slot| slot.used)
    }

    /// For the child of a fork, which follows a recorded process of its own.
    pub(crate) fn rewind(&mut self) {
        self.cursors.clear();
    }
}

fn equal_range<T, K: Ord + Copy>(sorted: &[T], key: impl Fn(&T) -> K, wanted: K) -> &[T] {
    let rest = &sorted[sorted.partition_point(|item| key(item) < wanted)..];
    &rest[..rest.partition_point(|item| key(item) == wanted)]
}

#[cfg(test)]
mod tests {
    use super::{Pick, Table, Verdict};
    use crate::key::Key;

    /// Letters agree with themselves in the other case.
    impl Verdict for char {
        fn agrees(&self, other: &char) -> bool {
            self.eq_ignore_ascii_case(other)
        }
    }

    /// `recorded` holds a process, a lineage and an answer. A doubt is `?`.
    fn picks(recorded: &[(usize, u64, char)], own: Option<usize>, lineages: &[u64]) -> String {
        let mut table = Table::default();
        recorded.iter().for_each(|&(process, lineage, answer)| {
            table.add(Key::default(), process, lineage, answer)
        });
        table.finish();
        let pick = |&lineage| match table.pick(Key::default(), own, lineage) {
            Pick::Found(answer) => *answer,
            _ => '?',
        };
        lineages.iter().map(pick).collect()
    }

    #[test]
    fn equal_answers_never_run_out() {
        assert_eq!(picks(&[(0, 1, 'a'), (1, 2, 'a')], None, &[0, 7, 1]), "aaa");
    }

    #[test]
    fn differing_answers_come_in_order_from_the_same_process() {
        let recorded = [(0, 0, 'x'), (1, 0, 'a'), (1, 0, 'a'), (1, 0, 'b'), (1, 0, 'a')];
        assert_eq!(picks(&recorded, Some(1), &[0; 5]), "aaba?");
        assert_eq!(picks(&recorded, Some(0), &[0; 2]), "xx");
        assert_eq!(picks(&recorded, None, &[0]), "?");
    }

    #[test]
    fn a_read_follows_its_launch() {
        assert_eq!(picks(&[(0, 1, 'a'), (0, 2, 'b')], Some(0), &[1, 1, 2, 3]), "aab?");
    }

    #[test]
    fn answers_that_agree_are_never_in_doubt() {
        assert_eq!(picks(&[(0, 0, 'a'), (0, 0, 'A')], None, &[0, 0, 0, 5]), "aAAA");
    }
}
