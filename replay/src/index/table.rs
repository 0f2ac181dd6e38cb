//! The recorded answers to each key, and the choice among those that differ.

use std::hash::Hash;
use std::sync::Arc;

use hashbrown::HashTable;
use rustc_hash::FxHashMap;

use crate::key::Key;

pub(crate) trait Verdict: Eq + Hash {
    /// Whether either would be a right answer where the other was given.
    fn agrees(&self, other: &Self) -> bool;

    /// It only stands for want of another answer.
    fn is_weak(&self) -> bool {
        false
    }
}

/// The number of a key in its table. Keys count from 0, in the order in which they were added.
pub(crate) type Slot = u32;

/// One of the distinct answers in a table.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Interned(u32);

/// Equal answers in a row.
#[derive(Clone, Copy)]
struct Run {
    lineage: u64,
    process: u32,
    count: u32,
    answer: Interned,
}

/// The answers to a key. There is one of these for each launch, so it is kept small.
#[derive(Clone, Copy)]
enum Runs {
    None,
    One { lineage: u64, process: u32, count: u32, answer: Interned },
    Many { list: u32, agree: bool },
}

pub(crate) struct Table<T> {
    keys: Vec<Key>,
    runs: Vec<Runs>,
    used: Vec<bool>,
    slots: HashTable<Slot>,
    /// The slot that was last added or first used. A run mostly asks for what was recorded next,
    /// which is then found with no miss of the cache.
    latest: Slot,
    /// Once the table is finished: by lineage, then process, then time.
    lists: Vec<Vec<Run>>,
    answers: Vec<Arc<T>>,
    interned: FxHashMap<Arc<T>, Interned>,
    /// How far this process has come in the answers that differ: a run, and a place in it.
    cursors: FxHashMap<(Slot, u64), (usize, u32)>,
}

pub(crate) enum Pick<T> {
    Missing,
    /// The answers differ, and nothing says which of them is meant.
    Doubt,
    Found(Arc<T>),
}

impl<T> Default for Table<T> {
    fn default() -> Table<T> {
        let (keys, runs, used, slots, latest, lists, answers, interned, cursors) =
            Default::default();
        Table { keys, runs, used, slots, latest, lists, answers, interned, cursors }
    }
}

impl<T: Verdict> Table<T> {
    pub(crate) fn add(&mut self, key: Key, process: usize, lineage: u64, answer: T) {
        let (slot, answer) = (self.reserve(key), self.intern(answer));
        self.put(slot, process, lineage, answer);
    }

    /// The slot of a key, which is given one if it has none.
    #[inline]
    pub(crate) fn reserve(&mut self, key: Key) -> Slot {
        self.find(key).unwrap_or_else(|| {
            if self.slots.len() == self.slots.capacity() {
                self.grow();
            }
            self.latest = self.keys.len() as Slot;
            self.slots
                .insert_unique(key.short(), self.latest, |&slot| self.keys[slot as usize].short());
            self.keys.push(key);
            self.runs.push(Runs::None);
            self.latest
        })
    }

    /// Left to itself, the table would read the keys in no order, and hold its old self meanwhile.
    #[cold]
    fn grow(&mut self) {
        let hash = |&slot: &Slot| self.keys[slot as usize].short();
        self.slots = HashTable::new();
        self.slots.reserve(2 * self.keys.len(), hash);
        for slot in 0..self.keys.len() as Slot {
            self.slots.insert_unique(hash(&slot), slot, hash);
        }
    }

    pub(crate) fn intern(&mut self, answer: T) -> Interned {
        self.interned.get(&answer).copied().unwrap_or_else(|| {
            let (answer, interned) = (Arc::new(answer), Interned(self.answers.len() as u32));
            self.answers.push(answer.clone());
            self.interned.insert(answer, interned);
            interned
        })
    }

    #[inline]
    pub(crate) fn put(&mut self, slot: Slot, process: usize, lineage: u64, answer: Interned) {
        let new = Run { lineage, process: process as u32, count: 1, answer };
        let continues = |lineage, process, answer| {
            (lineage, process, answer) == (new.lineage, new.process, new.answer)
        };
        let runs = &mut self.runs[slot as usize];
        match *runs {
            Runs::None => *runs = Runs::of(new),
            Runs::One { lineage, process, ref mut count, answer }
                if continues(lineage, process, answer) =>
            {
                *count = count.saturating_add(1);
            }
            Runs::One { lineage, process, count, answer } => {
                *runs = Runs::Many { list: self.lists.len() as u32, agree: true };
                self.lists.push(vec![Run { lineage, process, count, answer }, new]);
            }
            Runs::Many { list, .. } => {
                let list = &mut self.lists[list as usize];
                match list
                    .last_mut()
                    .filter(|last| continues(last.lineage, last.process, last.answer))
                {
                    Some(last) => last.count = last.count.saturating_add(1),
                    None => list.push(new),
                }
            }
        }
    }

    pub(crate) fn finish(&mut self) {
        (self.interned, self.latest) = Default::default();
        self.used = vec![false; self.keys.len()];
        let answer = |run: &Run| &self.answers[run.answer.0 as usize];
        for runs in &mut self.runs {
            let Runs::Many { list, agree } = runs else { continue };
            let list = &mut self.lists[*list as usize];
            if list.iter().any(|run| !answer(run).is_weak()) {
                list.retain(|run| !answer(run).is_weak());
            }
            *agree = list.iter().all(|run| answer(run).agrees(answer(&list[0])));
            if list.iter().all(|run| run.answer == list[0].answer) {
                *runs = Runs::of(std::mem::take(list)[0]);
            } else {
                list.sort_by_key(|run| (run.lineage, run.process));
            }
        }
    }

    #[inline]
    pub(crate) fn find(&self, key: Key) -> Option<Slot> {
        let is_it = |&slot: &Slot| self.keys.get(slot as usize) == Some(&key);
        let near = [self.latest + 1, self.latest].into_iter().find(is_it);
        near.or_else(|| self.slots.find(key.short(), is_it).copied())
    }

    pub(crate) fn len(&self) -> usize {
        self.keys.len()
    }

    #[inline]
    fn mark_used(&mut self, slot: Slot) {
        if !std::mem::replace(&mut self.used[slot as usize], true) {
            self.latest = slot;
        }
    }

    /// Picks `wanted`, if that is the only answer to the key.
    #[inline]
    pub(crate) fn picks(&mut self, key: Key, wanted: Interned) -> bool {
        let is_only = |&slot: &Slot| matches!(self.runs[slot as usize], Runs::One { answer, .. } if answer == wanted);
        self.find(key).filter(is_only).map(|slot| self.mark_used(slot)).is_some()
    }

    /// `own` is the recorded process that this one stands for.
    #[inline]
    pub(crate) fn pick(&mut self, key: Key, own: Option<usize>, lineage: u64) -> Pick<T> {
        let Some(slot) = self.find(key) else { return Pick::Missing };
        let answer = match self.runs[slot as usize] {
            Runs::None => return Pick::Missing,
            Runs::One { answer, .. } => Some(answer),
            Runs::Many { list, agree } => self.choose(slot, list, agree, own, lineage),
        };
        self.mark_used(slot);
        answer.map_or(Pick::Doubt, |answer| Pick::Found(self.answers[answer.0 as usize].clone()))
    }

    /// `None` in doubt.
    fn choose(
        &mut self,
        slot: Slot,
        list: u32,
        agree: bool,
        own: Option<usize>,
        lineage: u64,
    ) -> Option<Interned> {
        let runs = &self.lists[list as usize];
        let of_lineage = equal_range(runs, |run| run.lineage, lineage);
        let mine =
            own.map_or(&[][..], |own| equal_range(of_lineage, |run| run.process, own as u32));
        let candidates = match mine {
            [] if !agree => return None,
            [] if of_lineage.is_empty() => &runs[runs.len() - 1..],
            [] => of_lineage,
            _ => mine,
        };
        let last = &candidates[candidates.len() - 1];
        if candidates.len() > 1 {
            let (at, taken) = self.cursors.entry((slot, lineage)).or_default();
            if let Some(run) = candidates.get(*at) {
                *taken += 1;
                if *taken == run.count {
                    (*at, *taken) = (*at + 1, 0);
                }
                return Some(run.answer);
            }
            let answer = |run: &Run| &self.answers[run.answer.0 as usize];
            if !agree && !candidates.iter().all(|run| answer(run).agrees(answer(last))) {
                return None;
            }
        }
        Some(last.answer)
    }

    pub(crate) fn first(&self, key: Key) -> Option<&T> {
        let answer = match self.runs[self.find(key)? as usize] {
            Runs::None => return None,
            Runs::One { answer, .. } => answer,
            Runs::Many { list, .. } => self.lists[list as usize][0].answer,
        };
        Some(&self.answers[answer.0 as usize])
    }

    pub(crate) fn is_used(&self, key: Key) -> bool {
        self.find(key).is_some_and(|slot| self.used[slot as usize])
    }

    /// Carries on from where a process has come to in a table that has some of these answers. Gives
    /// the old and the new slot of each key.
    pub(crate) fn inherit(&mut self, old: &Table<T>) -> Vec<(Slot, Slot)> {
        let moved = |slot: Slot| self.find(old.keys[slot as usize]);
        let slots = Vec::from_iter((0..old.len() as Slot).filter_map(|it| Some((it, moved(it)?))));
        let cursors = old
            .cursors
            .iter()
            .filter_map(|(&(it, lineage), &at)| Some(((moved(it)?, lineage), at)));
        self.cursors = cursors.collect();
        slots.iter().for_each(|&(from, to)| self.used[to as usize] = old.used[from as usize]);
        slots
    }

    /// For the child of a fork, which follows a recorded process of its own.
    pub(crate) fn rewind(&mut self) {
        self.cursors.clear();
    }
}

impl Runs {
    fn of(Run { lineage, process, count, answer }: Run) -> Runs {
        Runs::One { lineage, process, count, answer }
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
