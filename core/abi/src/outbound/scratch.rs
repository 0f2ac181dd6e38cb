//! Memory for the arrays that a driver call points to. A cheap call fits on the stack.

use std::cell::{Cell, RefCell, UnsafeCell};
use std::mem::MaybeUninit;

use crate::raw;
use crate::structures::Plain;

const INLINE_WORDS: usize = 320;

pub(super) struct Scratch {
    inline: UnsafeCell<MaybeUninit<[u64; INLINE_WORDS]>>,
    used: Cell<usize>,
    spilled: RefCell<Vec<Vec<u64>>>,
}

impl Scratch {
    pub(super) fn new() -> Scratch {
        let inline = UnsafeCell::new(MaybeUninit::uninit());
        Scratch { inline, used: Cell::new(0), spilled: RefCell::default() }
    }

    /// The address of `size` zero bytes, which are followed by zeros enough to end any list. It is
    /// valid until the scratch moves or drops.
    pub(super) fn zeroed(&self, size: usize) -> u64 {
        let (used, words) = (self.used.get(), size.div_ceil(8) + 2);
        if used + words > INLINE_WORDS {
            let mut block = vec![0u64; words];
            let address = block.as_mut_ptr() as u64;
            self.spilled.borrow_mut().push(block);
            return address;
        }
        self.used.set(used + words);
        // SAFETY: these words are inside the array, and have not been handed out before.
        unsafe {
            let start = self.inline.get().cast::<u64>().add(used);
            start.write_bytes(0, words);
            start as u64
        }
    }

    /// An array with room for at least `count` integers, which starts with `ints`.
    pub(super) fn ints(
        &self,
        width: usize,
        count: u64,
        ints: impl ExactSizeIterator<Item = u64>,
    ) -> u64 {
        let address = self.zeroed(ints.len().max(count as usize) * width);
        // SAFETY: there is room for every one of them.
        unsafe { raw::write_ints(address, width, ints) };
        address
    }

    /// The address of a copy of some C structures.
    pub(super) fn array<T: Plain>(&self, elements: impl IntoIterator<Item = T>) -> usize {
        let elements: Vec<T> = elements.into_iter().collect();
        let address = self.zeroed(size_of_val(&elements[..])) as usize;
        // SAFETY: there is room for all of them, aligned for any integer.
        unsafe { (address as *mut T).copy_from_nonoverlapping(elements.as_ptr(), elements.len()) };
        address
    }

    /// At least `size` bytes that start with `bytes`, and a NUL after them.
    pub(super) fn bytes(&self, size: u64, bytes: &[u8]) -> u64 {
        let address = self.zeroed(bytes.len().max(size as usize));
        // SAFETY: there is room for all of them.
        unsafe { raw::bytes_mut(address, bytes.len() as u64) }.copy_from_slice(bytes);
        address
    }
}
