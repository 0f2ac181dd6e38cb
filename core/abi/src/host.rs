//! The running process as a [`Host`].

use std::ptr::null_mut;

use cltape_api::Host;
use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use crate::raw;

pub struct ThisProcess;

/// The start and length of the mapping behind each allocation.
static MAPPINGS: Mutex<FxHashMap<u64, (usize, usize)>> =
    Mutex::new(FxHashMap::with_hasher(rustc_hash::FxBuildHasher));

impl Host for ThisProcess {
    fn is_mapped(&self, address: u64, length: u64) -> bool {
        length == 0 || (address != 0 && raw::is_mapped(address, length))
    }

    fn read(&self, address: u64, length: u64, reader: &mut dyn FnMut(&[u8])) {
        // SAFETY: `Host` requires a range that the application handed over.
        reader(unsafe { raw::bytes(address, length) });
    }

    fn write(&self, address: u64, length: u64, writer: &mut dyn FnMut(&mut [u8])) {
        // SAFETY: `Host` requires a range that the application handed over.
        writer(unsafe { raw::bytes_mut(address, length) });
    }

    fn allocate(&self, length: u64, alignment: u64) -> Option<u64> {
        let alignment = alignment.checked_next_power_of_two()?;
        let length = usize::try_from(length.checked_add(alignment)?).ok()?;
        let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE;
        let access = libc::PROT_READ | libc::PROT_WRITE;
        // SAFETY: a new anonymous mapping disturbs nothing.
        let start = unsafe { libc::mmap(null_mut(), length, access, flags, -1, 0) };
        (start != libc::MAP_FAILED).then(|| {
            let address = (start as u64).next_multiple_of(alignment);
            MAPPINGS.lock().insert(address, (start as usize, length));
            address
        })
    }

    fn free(&self, address: u64) {
        if let Some((start, length)) = MAPPINGS.lock().remove(&address) {
            // SAFETY: `allocate` made this mapping, and it is unmapped once.
            unsafe { libc::munmap(start as *mut _, length) };
        }
    }

    fn crash(&self, signal: i32) -> ! {
        // The application's handler sees the signal first, as it would have on the device.
        // SAFETY: raising a signal has no preconditions.
        unsafe { libc::raise(signal) };
        crate::process::die_by(signal)
    }
}
