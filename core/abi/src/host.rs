//! The running process as a [`Host`].

use std::ptr::null_mut;

use cltape_api::{Host, Pointer, Printed};
use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use crate::{dma_buf, raw, stdout};

pub struct ThisProcess;

/// The start and length of the mapping behind each allocation.
static MAPPINGS: Mutex<FxHashMap<u64, (usize, usize)>> =
    Mutex::new(FxHashMap::with_hasher(rustc_hash::FxBuildHasher));

/// The address of a range that `start` gives the right to use.
#[inline]
fn checked(start: Pointer, length: u64) -> u64 {
    assert!(length == 0 || start.reaches(length), "{start:?} does not lead to {length} bytes");
    start.address()
}

/// The start and length of the whole pages in a range.
fn whole_pages(start: Pointer, length: u64) -> (usize, usize) {
    let (start, page) = (checked(start, length), raw::page_size());
    let first = start.next_multiple_of(page);
    (first as usize, ((start + length).saturating_sub(first) / page * page) as usize)
}

impl Host for ThisProcess {
    fn is_mapped(&self, start: Pointer, length: u64) -> bool {
        length == 0 || (start.reaches(length) && raw::is_mapped(start.address(), length))
    }

    fn read(&self, start: Pointer, length: u64, reader: &mut dyn FnMut(&[u8])) {
        // SAFETY: the range is in an allocation, or in memory that the application handed over.
        let mut read = || reader(unsafe { raw::bytes(checked(start, length), length) });
        match dma_buf::at(start.address()) {
            Some(imported) => imported.synchronised(false, read),
            None => read(),
        }
    }

    fn write(&self, start: Pointer, length: u64, writer: &mut dyn FnMut(&mut [u8])) {
        let imported = dma_buf::at(start.address());
        if imported.as_ref().is_some_and(|imported| !imported.is_writable) {
            return self.read(start, length, &mut |bytes| {
                let mut copy = bytes.to_vec();
                writer(&mut copy);
                assert!(copy == bytes, "a command changes a dma-buf that is open for reading only");
            });
        }
        // SAFETY: the range is in an allocation, or in memory that the application handed over.
        let mut write = || writer(unsafe { raw::bytes_mut(checked(start, length), length) });
        match imported {
            Some(imported) => imported.synchronised(true, write),
            None => write(),
        }
    }

    fn allocate(&self, length: u64, alignment: u64) -> Option<Pointer> {
        let alignment = alignment.checked_next_power_of_two()?;
        let padded = usize::try_from(length.checked_add(alignment)?).ok()?;
        let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE;
        let access = libc::PROT_READ | libc::PROT_WRITE;
        // SAFETY: a new anonymous mapping disturbs nothing.
        let start = unsafe { libc::mmap(null_mut(), padded, access, flags, -1, 0) };
        (start != libc::MAP_FAILED).then(|| {
            let address = (start as u64).next_multiple_of(alignment);
            MAPPINGS.lock().insert(address, (start as usize, padded));
            // SAFETY: the mapping has room for `length` bytes after any aligned address near its start.
            unsafe { Pointer::allocated(address, length) }
        })
    }

    fn free(&self, start: Pointer) {
        assert!(start.reaches(0), "{start:?} is a bare address, which cannot be freed");
        if let Some((start, length)) = MAPPINGS.lock().remove(&start.address()) {
            // SAFETY: `allocate` made this mapping, and it is unmapped once.
            unsafe { libc::munmap(start as *mut _, length) };
        }
    }

    fn page_size(&self) -> u64 {
        raw::page_size()
    }

    fn discard(&self, start: Pointer, length: u64) {
        let (first, length) = whole_pages(start, length);
        // SAFETY: the caller may write these pages, and this only sets them to zero. With huge
        // pages, a touch of a neighbour would bring them back.
        unsafe {
            libc::madvise(first as *mut _, length, libc::MADV_NOHUGEPAGE);
            libc::madvise(first as *mut _, length, libc::MADV_DONTNEED);
        }
    }

    fn is_touched(&self, start: Pointer, length: u64) -> bool {
        let (first, length) = whole_pages(start, length);
        // qemu-user reads this as a string, so the last byte stays 0.
        let mut resident = vec![0u8; length / raw::page_size() as usize + 1];
        // SAFETY: the kernel checks the range, and writes one byte for each of its pages.
        unsafe { libc::mincore(first as *mut _, length, resident.as_mut_ptr()) };
        resident.iter().any(|page| page & 1 != 0)
    }

    fn watch_output(&self, work: &mut dyn FnMut()) -> Option<Printed> {
        stdout::watch(work)
    }

    fn print(&self, printed: &Printed) {
        stdout::print(printed);
    }

    fn crash(&self, signal: i32) -> ! {
        // The application's handler sees the signal first, as it would have on the device.
        // SAFETY: raising a signal has no preconditions.
        unsafe { libc::raise(signal) };
        crate::process::die_by(signal)
    }
}

#[cfg(test)]
mod tests {
    use std::panic::catch_unwind;

    use cltape_api::{Host, Pointer};

    use super::ThisProcess;

    #[test]
    fn only_the_allocators_own_pointer_reaches_its_memory() {
        let start = ThisProcess.allocate(16, 64).unwrap();
        let bare = Pointer::from(start.address());
        ThisProcess.write(start.offset(8), 8, &mut |bytes| bytes.fill(7));
        assert!(!ThisProcess.is_mapped(bare, 1));
        assert!(catch_unwind(|| ThisProcess.write(bare, 16, &mut |it| it.fill(1))).is_err());
        assert!(catch_unwind(|| ThisProcess.read(bare, 1, &mut |_| {})).is_err());
        assert!(catch_unwind(|| ThisProcess.read(start, 17, &mut |_| {})).is_err());
        assert!(catch_unwind(|| ThisProcess.free(bare)).is_err());
        let mut seen = Vec::new();
        ThisProcess.read(start, 16, &mut |bytes| seen.extend_from_slice(bytes));
        assert_eq!(seen, [[0; 8], [7; 8]].concat());
        ThisProcess.free(start);
    }

    #[test]
    fn discarding_spares_the_pages_that_a_range_only_begins_or_ends_in() {
        let page = ThisProcess.page_size();
        let start = ThisProcess.allocate(3 * page, page).unwrap();
        ThisProcess.write(start, 3 * page, &mut |bytes| bytes.fill(7));
        ThisProcess.discard(start.offset(1), 3 * page - 2);
        ThisProcess.read(start, page, &mut |bytes| assert!(bytes.iter().all(|&it| it == 7)));
        ThisProcess.read(start.offset(2 * page), 1, &mut |bytes| assert_eq!(bytes, [7]));
        ThisProcess.write(start.offset(page), 1, &mut |bytes| bytes.fill(1));
        assert!(ThisProcess.is_touched(start.offset(1), 3 * page - 2));
    }
}
