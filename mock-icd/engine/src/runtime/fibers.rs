//! A stack for each work-item that can wait, kept from launch to launch.

use corosensei::stack::{DefaultStack, Stack, StackPointer};
use corosensei::{Coroutine, CoroutineResult, Yielder};

use super::schedule::Wait;
use super::{Item, Run};

/// For Rust's frames, and for the values that clang spills.
const SPARE_BYTES: u64 = 256 << 10;
/// Inlining can give a function's variables a place for each call.
const COPIES_OF_A_FRAME: u64 = 4;
const MOST_PRIVATE_BYTES: u64 = 64 << 20;

/// The run, with its lifetime hidden. It is valid whenever a fiber is running.
pub(super) type RunPointer = *mut Run<'static>;
pub(super) type Suspender = Yielder<RunPointer, Wait>;

#[derive(Default)]
pub(super) struct Fibers {
    fibers: Vec<Fiber>,
    stack_bytes: u64,
}

// SAFETY: between launches, a fiber's stack holds nothing that belongs to a thread.
unsafe impl Send for Fibers {}

struct Fiber(Coroutine<RunPointer, Wait, (), Staggered>);

/// Stacks that all began at the start of a page would compete for the same few lines of the cache.
struct Staggered {
    stack: DefaultStack,
    unused: usize,
}

// SAFETY: this is an aligned part of a valid stack, with the same guard page.
unsafe impl Stack for Staggered {
    fn base(&self) -> StackPointer {
        StackPointer::new(self.stack.base().get() - self.unused).unwrap_or(self.stack.base())
    }

    fn limit(&self) -> StackPointer {
        self.stack.limit()
    }
}

impl Drop for Fiber {
    fn drop(&mut self) {
        // SAFETY: neither compiled code nor a Rust function that waits owns anything to drop.
        unsafe { self.0.force_reset() }
    }
}

impl Fibers {
    pub(super) fn prepare(&mut self, count: usize, frame_bytes: u64) -> Result<(), String> {
        if frame_bytes > MOST_PRIVATE_BYTES {
            return Err(format!(
                "it has more than {} MiB of private memory",
                MOST_PRIVATE_BYTES >> 20
            ));
        }
        let needed = SPARE_BYTES + COPIES_OF_A_FRAME * frame_bytes;
        if needed > self.stack_bytes {
            *self = Fibers { fibers: Vec::new(), stack_bytes: needed.next_power_of_two() };
        }
        for index in self.fibers.len()..count {
            let stack = DefaultStack::new(self.stack_bytes as usize)
                .map_err(|cause| format!("there is no room for its stacks: {cause}"))?;
            let stack = Staggered { stack, unused: index * 7 % 64 * 64 };
            self.fibers.push(Fiber(Coroutine::with_stack(stack, move |suspender, mut run| {
                loop {
                    Item::new(run, suspender, index as u32).work();
                    run = suspender.suspend(Wait::DONE);
                }
            })));
        }
        Ok(())
    }

    /// Runs a work-item until it waits or ends.
    #[inline]
    pub(super) fn resume(&mut self, index: usize, run: &mut Run) -> Wait {
        match self.fibers[index].0.resume(std::ptr::from_mut(run).cast()) {
            CoroutineResult::Yield(wait) => wait,
            CoroutineResult::Return(()) => Wait::DONE,
        }
    }

    /// Forgets the work-items that have not ended.
    pub(super) fn abandon(&mut self) {
        *self = Fibers::default();
    }
}
