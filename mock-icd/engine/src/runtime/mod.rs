//! Runs a launch, on the calling thread.
//!
//! Work-groups run one after another, and so do the work-items of a group, from one barrier to the
//! next. That makes every result the same on every run, the order of atomic operations included.

mod access;
mod fibers;
mod float_mode;
mod hooks;
mod item;
mod memory;
mod program;
mod races;
mod report;
mod schedule;

pub(crate) use hooks::HOOKS;
pub(crate) use item::{Item, Lane, Scope};
pub use program::Program;
pub(crate) use report::Problem;
pub(crate) use schedule::Wait;

use crate::layout::{GARBAGE_BYTES, Kernel, word};
use crate::{Checks, Launch};

/// See `lower/entry.rs`.
type Entry = unsafe extern "C" fn(*mut Item, *const u64, *const u64, u64, u64, u64);

/// The state of one launch. The scheduler and the work-items take turns with it.
struct Run<'a> {
    program: &'a Program,
    kernel: &'a Kernel,
    launch: &'a Launch<'a>,
    checks: Checks,
    entry: Entry,
    words: [u64; word::SHARED],
    garbage: [u32; GARBAGE_BYTES as usize / 4],
    memory: &'a mut memory::Memory,
    races: &'a mut races::Races,
    group: &'a mut schedule::Group,
    reports: report::Reports,
    printed: Vec<u8>,
}
