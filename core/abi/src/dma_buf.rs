//! cltape's own mapping of a dma-buf that an application imports by its file descriptor.

use std::collections::BTreeMap;
use std::os::fd::{AsRawFd, BorrowedFd, OwnedFd};
use std::ptr::null_mut;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use cltape_api::Pointer;
use parking_lot::Mutex;

/// Unmaps the memory when it is dropped.
pub(crate) struct Mapping(Arc<Mapped>);

pub(crate) struct Mapped {
    /// A duplicate, since the application or the driver may close the original.
    file: OwnedFd,
    start: u64,
    length: usize,
    pub(crate) is_writable: bool,
}

/// By start address.
static MAPPED: Mutex<BTreeMap<u64, Arc<Mapped>>> = Mutex::new(BTreeMap::new());
/// Lets a process that imports nothing use memory without the lock.
static HAS_IMPORTS: AtomicBool = AtomicBool::new(false);

impl Mapping {
    /// Maps the first `length` bytes of a file. `None` if it is shorter, or cannot be mapped.
    pub(crate) fn new(file: i32, length: u64, must_write: bool) -> Option<Mapping> {
        // SAFETY: the descriptor is not -1. It is only duplicated, which fails if it is not open.
        let file = (file >= 0).then(|| unsafe { BorrowedFd::borrow_raw(file) })?;
        let file = file.try_clone_to_owned().ok()?;
        let length = usize::try_from(length).ok().filter(|_| length <= size_of_file(&file))?;
        let map = |access| {
            // SAFETY: a new mapping at an address of the kernel's choice disturbs nothing.
            let start = unsafe {
                libc::mmap(null_mut(), length, access, libc::MAP_SHARED, file.as_raw_fd(), 0)
            };
            (start != libc::MAP_FAILED).then_some(start as u64)
        };
        let writable = map(libc::PROT_READ | libc::PROT_WRITE);
        let start = writable.or_else(|| if must_write { None } else { map(libc::PROT_READ) })?;
        let mapped = Arc::new(Mapped { file, start, length, is_writable: writable.is_some() });
        MAPPED.lock().insert(start, mapped.clone());
        HAS_IMPORTS.store(true, Relaxed);
        Some(Mapping(mapped))
    }

    pub(crate) fn pointer(&self) -> Pointer {
        // SAFETY: the range stays mapped for as long as `self` lives.
        unsafe { Pointer::allocated(self.0.start, self.0.length as u64) }
    }
}

impl Drop for Mapping {
    fn drop(&mut self) {
        MAPPED.lock().remove(&self.0.start);
    }
}

impl Drop for Mapped {
    fn drop(&mut self) {
        // SAFETY: `Mapping::new` made this mapping, and nothing refers to it any more.
        unsafe { libc::munmap(self.start as usize as *mut _, self.length) };
    }
}

/// The mapping that holds an address, if that is one of these.
#[inline]
pub(crate) fn at(address: u64) -> Option<Arc<Mapped>> {
    if !HAS_IMPORTS.load(Relaxed) {
        return None;
    }
    let all = MAPPED.lock();
    let (start, mapped) = all.range(..=address).next_back()?;
    (address - start < mapped.length as u64).then(|| mapped.clone())
}

impl Mapped {
    /// Runs `work` between the two calls that keep the CPU's caches and the device in agreement.
    pub(crate) fn synchronised(&self, writes: bool, work: impl FnOnce()) {
        const DMA_BUF_IOCTL_SYNC: u32 = 0x4008_6200;
        const READ: u64 = 1;
        const WRITE: u64 = 2;
        const END: u64 = 4;
        let sync = |flags: u64| {
            // SAFETY: the request reads one 64-bit word. A file that is not a dma-buf refuses it.
            unsafe { libc::ioctl(self.file.as_raw_fd(), DMA_BUF_IOCTL_SYNC as _, &raw const flags) }
        };
        let access = if writes { READ | WRITE } else { READ };
        sync(access);
        work();
        sync(access | END);
    }
}

/// A dma-buf tells its size only to `lseek` before Linux 5.3. That is tried last, because it would
/// move the position that an ordinary file shares with its duplicate.
fn size_of_file(file: &OwnedFd) -> u64 {
    // SAFETY: `fstat` fills in the structure beside it, and `lseek` takes plain values.
    unsafe {
        let mut status: libc::stat = std::mem::zeroed();
        libc::fstat(file.as_raw_fd(), &mut status);
        match status.st_size {
            0 => libc::lseek(file.as_raw_fd(), 0, libc::SEEK_END).max(0) as u64,
            size => size as u64,
        }
    }
}

#[cfg(test)]
mod tests {
    use std::fs::File;
    use std::os::fd::AsRawFd;

    use cltape_api::Host;

    use super::Mapping;
    use crate::ThisProcess;

    #[test]
    fn a_mapping_shares_the_files_bytes_and_outlives_its_descriptor() {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, b"frame").unwrap();
        let open = File::options().read(true).write(true).open(&file).unwrap();
        assert!(Mapping::new(open.as_raw_fd(), 6, true).is_none(), "the file is shorter");
        let mapping = Mapping::new(open.as_raw_fd(), 5, true).unwrap();
        drop(open);
        ThisProcess.write(mapping.pointer(), 1, &mut |byte| byte.fill(b'F'));
        assert_eq!(std::fs::read(&file).unwrap(), b"Frame");
        let address = mapping.pointer().address();
        drop(mapping);
        assert!(super::at(address).is_none() && Mapping::new(-1, 1, false).is_none());
    }

    #[test]
    fn a_file_that_is_open_for_reading_serves_only_memory_that_nothing_changes() {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, b"frame").unwrap();
        let open = File::open(&file).unwrap();
        assert!(Mapping::new(open.as_raw_fd(), 5, true).is_none());
        let mapping = Mapping::new(open.as_raw_fd(), 5, false).unwrap();
        ThisProcess.write(mapping.pointer(), 5, &mut |bytes| bytes.copy_from_slice(b"frame"));
        let change = || ThisProcess.write(mapping.pointer(), 5, &mut |bytes| bytes.fill(0));
        assert!(std::panic::catch_unwind(change).is_err());
    }
}
