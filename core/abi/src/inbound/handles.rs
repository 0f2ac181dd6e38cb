//! The pointers that an application holds as handles.
//!
//! A handle is an address in one reserved range, and its id follows from the address alone, so a
//! handle is never dereferenced here. Loaders do dereference it, to find the dispatch table, so the
//! word at every handle given out points to ours. Addresses are never reused.

use std::ptr::null_mut;
use std::sync::LazyLock;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::{Acquire, Release};

use cltape_api::{Class, Id};
use parking_lot::Mutex;

use super::shims::DISPATCH;
use crate::outbound::foreign;
use crate::raw::{self, WORD};

/// The least that is reserved for a class: a multiple of any page size.
const SMALLEST: usize = 64 << 10;

/// Beyond so many bytes of a class, the same pages are mapped again and again, since all hold the
/// same. So the handles of a long run take no more memory than those of a short one.
const SHARED: usize = 1 << 20;

struct Arena {
    start: usize,
    /// Each class has `1 << shift` bytes.
    shift: u32,
    /// The usable bytes of each class.
    filled: [AtomicUsize; Class::ALL.len()],
    filling: Mutex<()>,
}

static ARENA: LazyLock<Arena> = LazyLock::new(|| {
    let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE;
    let widest = if WORD == 8 { 31 } else { 24 };
    // Takes less where address space is limited.
    let reserved = (SMALLEST.ilog2()..=widest).rev().find_map(|shift| {
        // SAFETY: a new anonymous mapping disturbs nothing.
        let start = unsafe {
            libc::mmap(null_mut(), Class::ALL.len() << shift, libc::PROT_NONE, flags, -1, 0)
        };
        (start != libc::MAP_FAILED).then_some((start as usize, shift))
    });
    let (start, shift) = reserved.expect("no address space is left for OpenCL handles");
    Arena { start, shift, filled: Default::default(), filling: Mutex::new(()) }
});

pub(super) fn pointer(id: Id) -> u64 {
    let class = match id.class() {
        None => return 0,
        Some(Class::Foreign) => return foreign::pointer(id),
        Some(class) => class.index(),
    };
    let arena = &*ARENA;
    let offset = id.number() as usize * WORD;
    if offset >= arena.filled[class].load(Acquire) {
        arena.fill(class, offset);
    }
    (arena.start + (class << arena.shift) + offset) as u64
}

/// The id of a pointer, if it is one of our handles.
#[inline]
pub(super) fn own(pointer: u64) -> Option<Id> {
    let arena = &*ARENA;
    let offset = (pointer as usize).checked_sub(arena.start)?;
    let (class, offset) = (offset >> arena.shift, offset & ((1 << arena.shift) - 1));
    let given_out = offset < arena.filled.get(class)?.load(Acquire) && offset.is_multiple_of(WORD);
    given_out.then(|| Id::new(Class::ALL[class], (offset / WORD) as u32))
}

/// The id of whatever the application passed as a handle.
#[inline]
pub(super) fn id(pointer: u64) -> Id {
    if pointer == 0 { Id::NULL } else { own(pointer).unwrap_or_else(|| foreign::id(pointer)) }
}

impl Arena {
    #[cold]
    fn fill(&self, class: usize, offset: usize) {
        let _filling = self.filling.lock();
        assert!(offset < 1 << self.shift, "more {} objects than handles", Class::ALL[class].name());
        let start = self.start + (class << self.shift);
        while let from = self.filled[class].load(Acquire)
            && from <= offset
        {
            // A short run needs one page of each class.
            let length = from.clamp(raw::page_size() as usize, SHARED);
            // SAFETY: the range is inside the reservation, and no handle in it has been given out.
            // From the second on, each step of `SHARED` bytes is a shared mapping.
            unsafe {
                if from <= SHARED || !repeat(start + from) {
                    write_anew(start + from, length);
                }
            }
            self.filled[class].store(from + length, Release);
        }
    }
}

/// # Safety
/// Nothing uses the range.
unsafe fn write_anew(start: usize, length: usize) {
    let sharing = if length == SHARED { libc::MAP_SHARED } else { libc::MAP_PRIVATE };
    let (access, flags) =
        (libc::PROT_READ | libc::PROT_WRITE, sharing | libc::MAP_ANONYMOUS | libc::MAP_FIXED);
    // SAFETY: the caller's promise.
    unsafe {
        let mapped = libc::mmap(start as *mut _, length, access, flags, -1, 0);
        assert_ne!(mapped, libc::MAP_FAILED, "out of memory");
        let table = std::iter::repeat_n(DISPATCH.as_ptr() as u64, length / WORD);
        raw::write_ints(start as u64, WORD, table);
    }
}

/// Maps the [`SHARED`] bytes before `start` there too. valgrind and qemu-user refuse to.
///
/// # Safety
/// Those are a shared mapping, and nothing uses as many from `start` on.
unsafe fn repeat(start: usize) -> bool {
    const MAY_MOVE_TO_FIXED: i32 = 3;
    let before = (start - SHARED) as *mut _;
    // SAFETY: the caller's promise. Shared pages keep what they hold when they leave a mapping,
    // where they would count as the process's memory once more.
    unsafe {
        libc::madvise(before, SHARED, libc::MADV_DONTNEED);
        libc::mremap(before, 0, SHARED, MAY_MOVE_TO_FIXED, start) != libc::MAP_FAILED
    }
}

#[cfg(test)]
mod tests {
    use cltape_api::{Class, Id};

    use super::{DISPATCH, WORD, own, pointer, raw};

    #[test]
    fn every_handle_of_a_long_run_leads_to_the_dispatch_table() {
        let ids = || (1..1_000_000).step_by(997).map(|number| Id::new(Class::Event, number));
        for id in ids().chain(ids()) {
            assert_eq!(own(pointer(id)), Some(id));
            // SAFETY: a loader does the same.
            assert_eq!(unsafe { raw::int(pointer(id), WORD) }, DISPATCH.as_ptr() as u64);
        }
    }
}
