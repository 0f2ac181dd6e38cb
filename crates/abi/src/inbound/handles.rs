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
use crate::raw::{self, WORD};
use crate::vendor::foreign;

/// Handles are made usable this many bytes at a time: a multiple of any page size.
const STEP: usize = 64 << 10;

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
    let reserved = (STEP.ilog2()..=widest).rev().find_map(|shift| {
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
pub(super) fn own(pointer: u64) -> Option<Id> {
    let arena = &*ARENA;
    let offset = (pointer as usize).checked_sub(arena.start)?;
    let (class, offset) = (offset >> arena.shift, offset & ((1 << arena.shift) - 1));
    let given_out = offset < arena.filled.get(class)?.load(Acquire) && offset.is_multiple_of(WORD);
    given_out.then(|| Id::new(Class::ALL[class], (offset / WORD) as u32))
}

/// The id of whatever the application passed as a handle.
pub(super) fn id(pointer: u64) -> Id {
    if pointer == 0 { Id::NULL } else { own(pointer).unwrap_or_else(|| foreign::id(pointer)) }
}

impl Arena {
    #[cold]
    fn fill(&self, class: usize, offset: usize) {
        let _filling = self.filling.lock();
        let (from, to) = (self.filled[class].load(Acquire), (offset + 1).next_multiple_of(STEP));
        if to <= from {
            return;
        }
        assert!(to <= 1 << self.shift, "more {} objects than handles", Class::ALL[class].name());
        let start = self.start + (class << self.shift) + from;
        let table = std::iter::repeat_n(DISPATCH.as_ptr() as u64, (to - from) / WORD);
        // SAFETY: the range is inside the reservation, and no handle in it has been given out.
        unsafe {
            let access = libc::PROT_READ | libc::PROT_WRITE;
            assert_eq!(libc::mprotect(start as *mut _, to - from, access), 0, "out of memory");
            raw::write_ints(start as u64, WORD, table);
        }
        self.filled[class].store(to, Release);
    }
}
