//! The order in which work-items run, and how barriers and collective functions release them.

use std::ops::Range;

use super::fibers::Fibers;
use super::report::Problem;
use super::{Lane, Run, Scope};
use crate::launch::coordinates;
use crate::layout::word;

/// Why a work-item is not running.
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(C, align(8))]
pub(super) struct Wait {
    pub(super) site: u32,
    pub(super) state: State,
    /// The `CLK_` flags of the memory that it orders.
    pub(super) fences: u8,
    /// It brings a value.
    pub(super) is_collective: bool,
}

/// Of those that wait in a sub-group, the least goes on first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
#[repr(u8)]
pub(super) enum State {
    Ready,
    ForActiveLanes,
    ForSubGroup,
    ForWorkGroup,
    Done,
    /// The launch must end now.
    Abandoned,
}

impl Wait {
    pub(super) const DONE: Wait = Wait::plain(State::Done);
    const READY: Wait = Wait::plain(State::Ready);

    pub(super) const fn plain(state: State) -> Wait {
        Wait { site: 0, state, fences: 0, is_collective: false }
    }

    pub(super) fn new(scope: Scope, site: u32, fences: u8, is_collective: bool) -> Wait {
        let state = match scope {
            Scope::ActiveLanes => State::ForActiveLanes,
            Scope::SubGroup => State::ForSubGroup,
            Scope::WorkGroup => State::ForWorkGroup,
        };
        Wait { site, state, fences, is_collective }
    }

    fn key(&self) -> (State, u32) {
        (self.state, self.site)
    }
}

/// The work-group that is running.
#[derive(Default)]
pub(super) struct Group {
    pub(super) id: [u64; 3],
    size: [u64; 3],
    /// By linear index, as are the next two.
    pub(super) local_ids: Vec<[u32; 3]>,
    waits: Vec<Wait>,
    pub(super) lanes: Vec<Lane>,
    /// Those just released from a collective function. The first to run combines their values.
    pub(super) arrived: Vec<Lane>,
    /// The index of the work-item whose id is 0 among those.
    pub(super) first_arrived: usize,
    /// Its work-items are out of step, so later barriers would only repeat the finding.
    has_diverged: bool,
}

impl Run<'_> {
    pub(super) fn set_words(&mut self, first: usize, values: [u64; 3]) {
        self.words[first..first + 3].copy_from_slice(&values);
    }

    pub(super) fn all_groups(&mut self, fibers: &mut Fibers) {
        self.words[word::GARBAGE] = self.garbage.as_ptr() as u64;
        self.begin_group([0; 3]);
        let has_ended = if self.kernel.waits {
            loop {
                let has_ended = self.take_turns(fibers);
                if !has_ended || !self.next_group() {
                    break has_ended;
                }
            }
        } else {
            // One fiber then runs the whole launch.
            fibers.resume(0, self) == Wait::DONE
        };
        if !has_ended {
            fibers.abandon();
        }
    }

    /// False if there is none.
    pub(super) fn next_group(&mut self) -> bool {
        let mut id = self.group.id;
        for at in 0..3 {
            id[at] += 1;
            if id[at] < self.words[word::GROUPS + at] {
                self.begin_group(id);
                return true;
            }
            id[at] = 0;
        }
        false
    }

    fn begin_group(&mut self, id: [u64; 3]) {
        let size = self.launch.range.size_of(id);
        (self.group.id, self.group.has_diverged) = (id, false);
        self.set_words(word::GROUP_ID, id);
        self.set_words(word::LOCAL_SIZE, size);
        if self.kernel.runs_group {
            return;
        }
        if self.group.size != size {
            let ids =
                (0..size.iter().product()).map(|at| coordinates(at, size).map(|of| of as u32));
            self.group.local_ids = ids.collect();
            self.group.lanes.resize(self.group.local_ids.len(), Lane::default());
            self.group.size = size;
        }
        if self.launch.checks.is_some() {
            self.memory.spoil_local(self.checks.garbage);
        }
        if self.checks.races {
            self.races.begin_group();
        }
    }

    /// Runs one work-group. False if the launch must end.
    fn take_turns(&mut self, fibers: &mut Fibers) -> bool {
        let count = self.group.local_ids.len();
        let width = self.program.target.sub_group_size.max(1) as usize;
        self.group.waits.clear();
        self.group.waits.resize(count, Wait::READY);
        loop {
            let mut least = Wait::DONE;
            for first in (0..count).step_by(width) {
                let lanes = first..count.min(first + width);
                let next = loop {
                    let Some(next) = self.advance(lanes.clone(), fibers) else { return false };
                    if next.state >= State::ForWorkGroup {
                        break next;
                    }
                    self.release(lanes.clone(), next);
                };
                least = std::cmp::min_by_key(least, next, Wait::key);
            }
            if least.state == State::Done {
                return true;
            }
            self.release(0..count, least);
        }
    }

    /// Runs those that are ready, and gives the wait that ends first. `None` ends the launch.
    #[inline]
    fn advance(&mut self, items: Range<usize>, fibers: &mut Fibers) -> Option<Wait> {
        let mut least = Wait::DONE;
        for index in items {
            let mut wait = self.group.waits[index];
            if wait.state == State::Ready {
                wait = fibers.resume(index, self);
                self.group.waits[index] = wait;
                if wait.state == State::Abandoned {
                    return None;
                }
            }
            least = std::cmp::min_by_key(least, wait, Wait::key);
        }
        Some(least)
    }

    /// Lets those go on that wait at the same place. If some never came, that is a finding.
    fn release(&mut self, items: Range<usize>, wait: Wait) {
        let (group, mut absent) = (&mut *self.group, (0, 0));
        group.first_arrived = items.start;
        for index in items.clone().rev() {
            if group.waits[index].key() == wait.key() {
                group.waits[index] = Wait::READY;
            } else {
                absent = (absent.0 + 1, index);
            }
        }
        if wait.is_collective {
            let ready = items.clone().filter(|&index| group.waits[index] == Wait::READY);
            let lane = |index| Lane { id: (index - items.start) as u32, ..group.lanes[index] };
            group.arrived.extend(ready.map(lane));
        }
        let is_work_group = wait.state == State::ForWorkGroup;
        if absent.0 > 0 && wait.state != State::ForActiveLanes && !group.has_diverged {
            group.has_diverged = true;
            let (expected, elsewhere) = (items.len(), group.waits[absent.1]);
            let elsewhere = Some(elsewhere.site).filter(|_| elsewhere.state != State::Done);
            let arrived = expected - absent.0;
            let problem = Problem::Divergence { is_work_group, arrived, expected, elsewhere };
            self.report(wait.site, absent.1 as u32, None, problem);
        }
        if self.checks.races && is_work_group {
            self.races.work_group_barrier(wait.fences);
        } else if self.checks.races {
            self.races.sub_group_barrier(items.start as u32, wait.fences);
        }
    }
}
