//! The commands that the emulated device has not run, and which of them a result depends on.
//!
//! Each allocation keeps alive the step that last wrote it, and each step those that wrote its
//! inputs. So a step is dropped as soon as no memory depends on it.

use std::collections::VecDeque;
use std::sync::{Arc, Weak};

use cltape_state::Mode;
use parking_lot::Mutex;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

/// An allocation, by its number, and how a step uses all of it.
pub(crate) type Use = (u64, Mode);

pub(crate) struct Journal<W> {
    allocations: FxHashMap<u64, Allocation<W>>,
    steps: u64,
}

struct Allocation<W> {
    writer: Option<Arc<Step<W>>>,
    users: Arc<Users<W>>,
}

/// The steps that use an allocation, oldest first. The device holds one version of the allocation,
/// so a step that writes it has to run after those before it.
type Users<W> = Mutex<VecDeque<(u64, Weak<Step<W>>)>>;

struct Step<W> {
    number: u64,
    /// `None` once it has been given out.
    waiting: Mutex<Option<Box<Waiting<W>>>>,
}

struct Waiting<W> {
    work: W,
    inputs: SmallVec<[Arc<Step<W>>; 4]>,
    written: SmallVec<[Arc<Users<W>>; 2]>,
}

/// A chain of steps is as long as the run, which is too deep for a recursive drop.
impl<W> Drop for Step<W> {
    fn drop(&mut self) {
        let mut inputs = self.waiting.get_mut().take().map(|it| it.inputs).unwrap_or_default();
        while let Some(input) = inputs.pop() {
            let waiting = Arc::into_inner(input).and_then(|mut it| it.waiting.get_mut().take());
            inputs.extend(waiting.into_iter().flat_map(|it| it.inputs));
        }
    }
}

impl<W> Default for Journal<W> {
    fn default() -> Journal<W> {
        Journal { allocations: FxHashMap::default(), steps: 0 }
    }
}

impl<W> Journal<W> {
    /// Keeps some work for as long as a later result may depend on it.
    pub(crate) fn defer(&mut self, work: W, uses: &[Use]) {
        self.add(work, uses);
    }

    /// Gives all that has to run for the sake of `work`, in order. `work` itself comes last.
    pub(crate) fn demand(&mut self, work: W, uses: &[Use]) -> Vec<W> {
        let (mut open, mut due) = (vec![self.add(work, uses)], Vec::new());
        while let Some(step) = open.pop() {
            let Some(waiting) = step.waiting.lock().take() else { continue };
            for users in &waiting.written {
                let mut users = users.lock();
                let earlier = users.partition_point(|(number, _)| *number < step.number);
                open.extend(users.drain(..earlier).filter_map(|(_, user)| user.upgrade()));
            }
            open.extend(waiting.inputs);
            due.push((step.number, waiting.work));
        }
        due.sort_unstable_by_key(|(number, _)| *number);
        due.into_iter().map(|(_, work)| work).collect()
    }

    /// The application has freed an allocation.
    pub(crate) fn forget(&mut self, allocation: u64) {
        self.allocations.remove(&allocation);
    }

    fn add(&mut self, work: W, uses: &[Use]) -> Arc<Step<W>> {
        self.steps += 1;
        let read = uses.iter().filter(|(_, mode)| *mode != Mode::Overwrite);
        let inputs = read.filter_map(|(number, _)| self.allocations.get(number)?.writer.clone());
        let mut waiting = Waiting { work, inputs: inputs.collect(), written: SmallVec::new() };
        let step = Arc::new(Step { number: self.steps, waiting: Mutex::new(None) });
        for &(number, mode) in uses {
            let new = || Allocation { writer: None, users: Arc::default() };
            let allocation = self.allocations.entry(number).or_insert_with(new);
            if mode != Mode::Read {
                allocation.writer = Some(step.clone());
                waiting.written.push(allocation.users.clone());
            }
            let mut users = allocation.users.lock();
            if users.len() == users.capacity() {
                users.retain(|(_, user)| user.strong_count() > 0);
                let alive = users.len();
                users.reserve(alive);
            }
            users.push_back((step.number, Arc::downgrade(&step)));
        }
        *step.waiting.lock() = Some(Box::new(waiting));
        step
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use cltape_state::Mode::{Modify, Overwrite, Read};
    use proptest::collection::vec;
    use proptest::prelude::{any, proptest};
    use proptest::sample::select;

    use super::{Journal, Use};

    #[test]
    fn only_what_a_result_depends_on_is_run_and_only_once() {
        let mut journal = Journal::default();
        journal.defer("stale", &[(1, Modify)]);
        journal.defer("write", &[(1, Overwrite)]);
        journal.defer("other", &[(3, Modify)]);
        journal.defer("launch", &[(1, Read), (2, Modify)]);
        assert_eq!(journal.demand("read", &[(2, Read)]), ["write", "launch", "read"]);
        assert_eq!(journal.demand("again", &[(2, Read)]), ["again"]);
    }

    #[test]
    fn a_long_chain_is_dropped_with_its_allocation() {
        let (mut journal, work) = (Journal::default(), Arc::new(()));
        (0..100_000).for_each(|_| journal.defer(work.clone(), &[(1, Modify)]));
        assert_eq!(Arc::strong_count(&work), 100_001);
        journal.forget(1);
        assert_eq!(Arc::strong_count(&work), 1);
    }

    /// Gives a hash of what the step has read, and writes that.
    fn run(memory: &mut [u64; 4], (number, uses): &(u64, Vec<Use>)) -> u64 {
        let read = uses.iter().filter(|(_, mode)| *mode != Overwrite);
        let hash = read.fold(*number, |hash, &(at, _)| {
            hash.wrapping_mul(0x9e37_79b9_7f4a_7c15) ^ memory[at as usize]
        });
        uses.iter().filter(|it| it.1 != Read).for_each(|&(at, _)| memory[at as usize] = hash);
        hash
    }

    proptest! {
        #[test]
        fn a_late_run_reads_what_a_run_in_order_would(
            steps in vec((vec((0..4u64, select(vec![Read, Modify, Overwrite])), 1..4), any::<u8>()), 1..40)
        ) {
            let (mut journal, mut eager, mut lazy) = (Journal::default(), [0; 4], [0; 4]);
            for (number, (uses, chance)) in (1..).zip(steps) {
                let step = (number, uses.clone());
                let expected = run(&mut eager, &step);
                if chance < 50 {
                    let due = journal.demand(step, &uses);
                    let results = Vec::from_iter(due.iter().map(|step| run(&mut lazy, step)));
                    assert_eq!(results.last(), Some(&expected));
                } else {
                    journal.defer(step, &uses);
                }
            }
        }
    }
}
