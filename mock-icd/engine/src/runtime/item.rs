//! A running work-item, as the built-in functions see it.

use super::fibers::{RunPointer, Suspender};
use super::races::ALL_FENCES;
use super::schedule::Wait;
use super::{Problem, Run};
use crate::layout::{Waiting, frame, word};
use crate::{Argument, Checks, Image};

/// The most that one launch can print.
const LONGEST_PRINT: usize = 64 << 20;
/// A work-item or group with so many bad accesses is in a loop that has run away, so the launch ends.
const MOST_BAD_ACCESSES: u32 = 1 << 20;

#[repr(C)]
pub(crate) struct Item {
    /// The compiled code sets this before it hands the item to a built-in function.
    pub(super) site: u32,
    /// The linear local id.
    pub(super) index: u32,
    run: RunPointer,
    suspender: *const Suspender,
    bad_accesses: u32,
}

/// Which work-items a collective function waits for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Scope {
    WorkGroup,
    SubGroup,
    /// Those of the sub-group that come to the same call.
    ActiveLanes,
}

/// One work-item's part in a collective function.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Lane {
    /// Its linear id in the work-group, or its id in the sub-group.
    pub(crate) id: u32,
    pub(crate) input: [u64; 2],
    pub(crate) output: u64,
}

impl Item {
    pub(super) fn new(run: RunPointer, suspender: &Suspender, index: u32) -> Item {
        Item { site: 0, index, run, suspender, bad_accesses: 0 }
    }

    #[inline]
    pub(super) fn run(&mut self) -> &mut Run<'static> {
        // SAFETY: the scheduler lends the run to one fiber at a time, and `wait` ends this borrow.
        unsafe { &mut *self.run }
    }

    fn shared(&self) -> &Run<'static> {
        // SAFETY: as in `run`.
        unsafe { &*self.run }
    }

    /// Runs this work-item, or the whole launch unless each work-item needs a stack.
    #[inline]
    pub(super) fn work(&mut self) {
        let kernel = self.run().kernel;
        if kernel.waiting == Waiting::OnStacks {
            return self.call_item();
        }
        loop {
            if let Waiting::InSteps { frame_bytes } = kernel.waiting {
                self.take_steps(frame_bytes as usize);
            } else if kernel.runs_group {
                self.call([0; 3]);
            } else {
                for index in 0..self.run().group.local_ids.len() as u32 {
                    (self.index, self.bad_accesses) = (index, 0);
                    self.call_item();
                }
            }
            if !self.run().next_group() {
                return;
            }
        }
    }

    /// Runs one work-group of a kernel that returns at each barrier.
    fn take_steps(&mut self, frame_bytes: usize) {
        let run = self.run();
        let count = run.words[word::LOCAL_SIZE..][..3].iter().product::<u64>() as usize;
        let frames = run.words[word::FRAMES] as usize;
        let field = |index: usize, offset: u64| {
            (frames + index * frame_bytes + offset as usize) as *mut u64
        };
        // SAFETY: the launch has reserved a frame for each work-item.
        (0..count).for_each(|index| unsafe { field(index, frame::STEP).write(0) });
        // SAFETY: as above.
        let wait = |index| Wait(unsafe { field(index, 0).read() });
        if run.kernel.runs_group {
            self.call([0; 3]);
            while (0..count).any(|index| wait(index) != Wait::DONE) {
                self.call([0; 3]);
            }
            return;
        }
        run.group.waits.clear();
        run.group.waits.resize(count, Wait::READY);
        self.bad_accesses = 0;
        loop {
            let mut least = Wait::DONE;
            for index in 0..count {
                if self.run().group.waits[index] == Wait::READY {
                    self.index = index as u32;
                    self.call_item();
                }
                self.run().group.waits[index] = wait(index);
                least = least.min(wait(index));
            }
            if least == Wait::DONE {
                return;
            }
            self.run().release(0..count, least);
        }
    }

    #[inline]
    fn call_item(&mut self) {
        let index = self.index as usize;
        let id = self.run().group.local_ids[index];
        self.call(id);
        self.run().settle_write();
    }

    #[inline]
    fn call(&mut self, [x, y, z]: [u32; 3]) {
        let run = self.run();
        let (entry, words, slots) = (run.entry, run.words.as_ptr(), run.memory.slots.as_ptr());
        // SAFETY: the slots were checked against the parameters, and the caller of `launch` vouches
        // for the memory.
        unsafe { entry(self, words, slots, x.into(), y.into(), z.into()) }
    }

    #[inline]
    pub(super) fn wait(&mut self, wait: Wait) {
        self.run().settle_write();
        // SAFETY: the suspender is that of the fiber on whose stack this item lives.
        self.run = unsafe { &*self.suspender }.suspend(wait);
    }

    pub(super) fn count_bad_access(&mut self) {
        self.bad_accesses += 1;
        if self.bad_accesses > MOST_BAD_ACCESSES {
            self.wait(Wait::ABANDONED);
        }
    }

    #[inline]
    pub(crate) fn is_checking(&self) -> bool {
        self.shared().launch.checks.is_some()
    }

    pub(crate) fn settings(&self) -> &Checks {
        &self.shared().checks
    }

    /// Waits for the others. One of them then sets every lane's output with its `combine`.
    pub(crate) fn collective(
        &mut self,
        scope: Scope,
        input: [u64; 2],
        combine: impl FnOnce(&mut [Lane]),
    ) -> u64 {
        let index = self.index as usize;
        self.run().group.lanes[index].input = input;
        // Devices pass such values through a barrier, and correct programs have come to rely on it.
        self.wait(Wait::new(scope, self.site, ALL_FENCES, true));
        let group = &mut *self.run().group;
        if !group.arrived.is_empty() {
            combine(&mut group.arrived);
            for lane in group.arrived.drain(..) {
                group.lanes[group.first_arrived + lane.id as usize].output = lane.output;
            }
        }
        group.lanes[index].output
    }

    #[inline]
    pub(crate) fn image(&self, handle: u32) -> Image {
        match self.shared().launch.arguments.get(handle as usize) {
            Some(&Argument::Image(_, image)) => image,
            _ => Image::default(),
        }
    }

    pub(crate) fn print(&mut self, text: &[u8]) {
        let run = self.run();
        if !run.checks.silent && run.printed.len() + text.len() <= LONGEST_PRINT {
            run.printed.extend(text);
        }
    }

    pub(crate) fn report(&mut self, problem: Problem) {
        let (site, index, run) = (self.site, self.index, self.run());
        let region = match problem {
            Problem::ImageCoordinates { handle, .. } => run.memory.region_of(handle as usize),
            _ => None,
        };
        run.report(site, index, region, problem);
    }
}
