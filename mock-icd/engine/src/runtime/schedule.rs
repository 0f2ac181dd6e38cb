//! The order in which work-items run, and how barriers and collective functions release them.

use std::ops::Range;

use super::fibers::Fibers;
use super::report::Problem;
use super::{Lane, Run, Scope};
use crate::launch::coordinates;
use crate::layout::{Waiting, word};

/// Why a work-item is not running. Of those in a sub-group, the least goes on first.
///
/// From the top, its bits are the reason, the site, whether it brings a value, and the `CLK_` flags
/// of the memory that it orders.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Wait(pub(crate) u64);

impl Wait {
    pub(super) const READY: Wait = Wait(0);
    const FOR_ACTIVE_LANES: Wait = Wait(1 << 48);
    const FOR_SUB_GROUP: Wait = Wait(2 << 48);
    const FOR_WORK_GROUP: Wait = Wait(3 << 48);
    pub(crate) const DONE: Wait = Wait(4 << 48);
    /// The launch must end now.
    pub(super) const ABANDONED: Wait = Wait(5 << 48);
    const COLLECTIVE: u64 = 1 << 8;

    pub(super) fn new(scope: Scope, site: u32, fences: u8, is_collective: bool) -> Wait {
        let reason = match scope {
            Scope::ActiveLanes => Wait::FOR_ACTIVE_LANES,
            Scope::SubGroup => Wait::FOR_SUB_GROUP,
            Scope::WorkGroup => Wait::FOR_WORK_GROUP,
        };
        let collective = if is_collective { Wait::COLLECTIVE } else { 0 };
        Wait(reason.0 | u64::from(site) << 16 | collective | u64::from(fences))
    }

    pub(crate) fn at_barrier(site: u32, fences: u8) -> Wait {
        Wait::new(Scope::WorkGroup, site, fences, false)
    }

    fn site(self) -> u32 {
        (self.0 >> 16) as u32
    }
}

/// The work-group that is running.
#[derive(Default)]
pub(super) struct Group {
    pub(super) id: [u64; 3],
    size: [u64; 3],
    /// By linear index, as are the next two.
    pub(super) local_ids: Vec<[u32; 3]>,
    pub(super) waits: Vec<Wait>,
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
        let has_ended = if self.kernel.waiting == Waiting::OnStacks {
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
            self.group.arrived.clear();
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
            self.memory.fill_local_garbage(self.checks.garbage);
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
                    if next >= Wait::FOR_WORK_GROUP {
                        break next;
                    }
                    self.release(lanes.clone(), next);
                };
                least = least.min(next);
            }
            if least == Wait::DONE {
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
            if wait == Wait::READY {
                wait = fibers.resume(index, self);
                self.group.waits[index] = wait;
                if wait == Wait::ABANDONED {
                    return None;
                }
            }
            least = least.min(wait);
        }
        Some(least)
    }

    /// Lets those go on that wait at the same place. If some never came, that is a finding.
    pub(super) fn release(&mut self, items: Range<usize>, wait: Wait) {
        let (group, mut absent) = (&mut *self.group, (0, 0));
        group.first_arrived = items.start;
        for index in items.clone().rev() {
            if group.waits[index] == wait {
                group.waits[index] = Wait::READY;
            } else {
                absent = (absent.0 + 1, index);
            }
        }
        if wait.0 & Wait::COLLECTIVE != 0 {
            let ready = items.clone().filter(|&index| group.waits[index] == Wait::READY);
            let lane = |index| Lane { id: (index - items.start) as u32, ..group.lanes[index] };
            group.arrived.extend(ready.map(lane));
        }
        let is_work_group = wait >= Wait::FOR_WORK_GROUP;
        if absent.0 > 0 && wait >= Wait::FOR_SUB_GROUP && !group.has_diverged {
            group.has_diverged = true;
            let (expected, elsewhere) = (items.len(), group.waits[absent.1]);
            let elsewhere = (elsewhere != Wait::DONE).then_some(elsewhere.site());
            let arrived = expected - absent.0;
            let problem = Problem::Divergence { is_work_group, arrived, expected, elsewhere };
            self.report(wait.site(), absent.1 as u32, None, problem);
        }
        if self.checks.races && is_work_group {
            self.races.work_group_barrier(wait.0 as u8);
        } else if self.checks.races {
            self.races.sub_group_barrier(items.start as u32, wait.0 as u8);
        }
    }
}
