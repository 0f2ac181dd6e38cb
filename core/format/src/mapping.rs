//! Files mapped into memory. All the unsafe code of this crate is here.

#![allow(unsafe_code)]

use std::fs::{File, OpenOptions};
use std::io;
use std::os::fd::AsRawFd;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering::{AcqRel, Relaxed, Release, SeqCst};
use std::sync::atomic::{AtomicU8, AtomicU32, AtomicU64, compiler_fence};

use memmap2::{Mmap, MmapOptions, MmapRaw};
use parking_lot::Mutex;

use crate::raw::Budget;

pub(crate) fn read_only(file: &File, length: usize) -> io::Result<Mmap> {
    // SAFETY: cltape replaces captures by renaming and only ever appends to raw files, and every
    // byte that is read from either is covered by a checksum.
    unsafe { MmapOptions::new().len(length).map(file) }
}

/// Maps part of a file for writing. The space is claimed first: a full disk would otherwise be a
/// SIGBUS on some later store. `prepare` is given the file in between.
fn writable(
    path: &Path,
    offset: u64,
    length: usize,
    prepare: impl FnOnce(&File) -> io::Result<()>,
) -> io::Result<MmapRaw> {
    let file = OpenOptions::new().read(true).write(true).create(true).truncate(false).open(path)?;
    within_size_limit(offset + length as u64)?;
    // SAFETY: the descriptor is open.
    match unsafe { libc::posix_fallocate64(file.as_raw_fd(), offset as i64, length as i64) } {
        0 => prepare(&file)
            .and_then(|()| MmapOptions::new().offset(offset).len(length).map_raw(&file)),
        error => Err(io::Error::from_raw_os_error(error)),
    }
}

/// Growing a file past `ulimit -f` would end the application with SIGXFSZ.
pub(crate) fn within_size_limit(size: u64) -> io::Result<()> {
    let mut limit = libc::rlimit64 { rlim_cur: u64::MAX, rlim_max: u64::MAX };
    // SAFETY: the call only fills in `limit`.
    unsafe { libc::getrlimit64(libc::RLIMIT_FSIZE, &mut limit) };
    if size > limit.rlim_cur { Err(io::Error::from_raw_os_error(libc::EFBIG)) } else { Ok(()) }
}

/// An array of one-byte flags, shared by every process that opens the same file.
pub struct SharedFlags(MmapRaw);

impl SharedFlags {
    pub fn open(path: &Path, count: usize) -> io::Result<SharedFlags> {
        writable(path, 0, count.max(1), |_| Ok(())).map(SharedFlags)
    }

    pub fn flags(&self) -> &[AtomicU8] {
        // SAFETY: the mapping lives as long as `self`, and is only ever used atomically.
        unsafe { std::slice::from_raw_parts(self.0.as_mut_ptr().cast(), self.0.len()) }
    }

    /// Takes the first eight bytes as a counter, adds to it, and gives the sum.
    pub(crate) fn add(&self, amount: u64) -> u64 {
        assert!(self.0.len() >= size_of::<u64>());
        // SAFETY: as above, and a mapping is aligned to a page.
        unsafe { AtomicU64::from_ptr(self.0.as_mut_ptr().cast()) }.fetch_add(amount, Relaxed)
            + amount
    }
}

/// A file is mapped this many bytes at a time, and no entry crosses from one window to the next.
const WINDOW: u64 = 256 << 10;

/// The bytes at the start of a log that hold no entries.
pub(crate) const PREFIX: usize = 512;

/// A file that threads append to without a lock or a system call. What is appended is in the
/// kernel's hands at once, so it survives the death of the process.
///
/// An entry is its length and checksum, as little-endian 32-bit words, and then its bytes, padded
/// to a whole word. Zero words between entries are space that was claimed and never used.
pub(crate) struct Log {
    /// Opened anew for each window: an application may close or reuse any descriptor.
    path: PathBuf,
    prefix: SharedFlags,
    end: AtomicU64,
    windows: boxcar::Vec<Window>,
    growing: Mutex<()>,
    pub(crate) budget: Budget,
}

struct Window {
    start: usize,
    /// Unmapped once every byte is accounted for, so that memory use stays flat.
    mapping: Mutex<Option<MmapRaw>>,
    done: AtomicU64,
}

/// An entry that is in the log. It keeps its window mapped.
pub(crate) struct Appended<'a> {
    window: &'a Window,
    pub(crate) offset: u64,
    size: u64,
}

impl Log {
    pub(crate) const LARGEST_ENTRY: usize = WINDOW as usize / 8;

    pub(crate) fn create(path: PathBuf, budget: Budget) -> io::Result<Log> {
        let prefix = SharedFlags::open(&path, PREFIX)?;
        let (end, windows) = (AtomicU64::new(PREFIX as u64), boxcar::Vec::new());
        Ok(Log { path, prefix, end, windows, growing: Mutex::new(()), budget })
    }

    /// Overwrites part of the prefix. This is safe in a signal handler, and on a full disk.
    pub(crate) fn set_prefix(&self, offset: usize, bytes: &[u8]) {
        for (place, &byte) in self.prefix.flags().iter().skip(offset).zip(bytes) {
            place.store(byte, Relaxed);
        }
    }

    pub(crate) fn end(&self) -> u64 {
        self.end.load(Relaxed)
    }

    #[inline]
    pub(crate) fn append(&self, entry: &[u8], checksum: u32) -> io::Result<Appended<'_>> {
        assert!(!entry.is_empty() && entry.len() <= Log::LARGEST_ENTRY);
        let size = 8 + entry.len().next_multiple_of(4) as u64;
        loop {
            let offset = self.end.fetch_add(size, Relaxed);
            let window = self.window(offset / WINDOW)?;
            let room = WINDOW - offset % WINDOW;
            if size > room {
                window.finish(room);
                self.window(offset / WINDOW + 1)?.finish(size - room);
                continue;
            }
            let place = window.place(offset);
            // SAFETY: these `size` aligned bytes are this thread's alone, and the window stays
            // mapped until `finish` has been told of them.
            unsafe {
                // The length goes first, so that a reader can step over an entry cut short.
                AtomicU32::from_ptr(place).store((entry.len() as u32).to_le(), Relaxed);
                compiler_fence(SeqCst);
                place.add(2).cast::<u8>().copy_from_nonoverlapping(entry.as_ptr(), entry.len());
                AtomicU32::from_ptr(place.add(1)).store(checksum.to_le(), Release);
            }
            return Ok(Appended { window, offset, size });
        }
    }

    #[inline]
    fn window(&self, index: u64) -> io::Result<&Window> {
        match self.windows.get(index as usize) {
            Some(window) => Ok(window),
            None => self.grow(index as usize),
        }
    }

    #[cold]
    fn grow(&self, index: usize) -> io::Result<&Window> {
        let _growing = self.growing.lock();
        while self.windows.count() <= index {
            let offset = self.windows.count() as u64 * WINDOW;
            self.budget.spend(WINDOW)?;
            let taken = if offset == 0 { PREFIX } else { 0 };
            // One write brings in the pages several times faster than a fault on each does.
            let zeros = vec![0; WINDOW as usize - taken];
            let fill = |file: &File| file.write_all_at(&zeros, offset + taken as u64);
            let mapping = writable(&self.path, offset, WINDOW as usize, fill)?;
            // Kernels before 5.14 refuse this, and then map the pages one by one.
            #[cfg(target_os = "linux")]
            let _ = mapping.advise(memmap2::Advice::PopulateWrite);
            let done = AtomicU64::new(taken as u64);
            let start = mapping.as_mut_ptr() as usize;
            self.windows.push(Window { start, mapping: Mutex::new(Some(mapping)), done });
        }
        Ok(&self.windows[index])
    }
}

impl Appended<'_> {
    /// Where the entry after this one begins.
    pub(crate) fn end(&self) -> u64 {
        self.offset + self.size
    }

    pub(crate) fn set_checksum(&self, checksum: u32) {
        // SAFETY: this is the entry's second word, and its window is mapped until `self` drops.
        unsafe { AtomicU32::from_ptr(self.window.place(self.offset).add(1)) }
            .store(checksum.to_le(), Release);
    }
}

impl Drop for Appended<'_> {
    #[inline]
    fn drop(&mut self) {
        self.window.finish(self.size);
    }
}

impl Window {
    fn place(&self, offset: u64) -> *mut u32 {
        (self.start + (offset % WINDOW) as usize) as *mut u32
    }

    #[inline]
    fn finish(&self, bytes: u64) {
        if self.done.fetch_add(bytes, AcqRel) + bytes == WINDOW {
            self.mapping.lock().take();
        }
    }
}
