//! Reading a file that may be larger than the address space.

use std::fs::File;
use std::io;
use std::ops::{Deref, Range};
use std::path::Path;
use std::sync::{Arc, OnceLock};

use memmap2::Mmap;
use parking_lot::Mutex;

use crate::mapping;

/// How much is mapped at a time.
const WINDOW: u64 = if usize::BITS == 64 { u64::MAX } else { 32 << 20 };

pub(crate) struct Pages {
    /// Closed if one window holds it all: an application may close or reuse any descriptor.
    file: Option<File>,
    length: u64,
    width: u64,
    /// The last window, and its offset.
    window: Mutex<(u64, Arc<Mmap>)>,
    failure: OnceLock<io::ErrorKind>,
}

pub(crate) struct Piece {
    window: Arc<Mmap>,
    range: Range<usize>,
}

impl Pages {
    pub(crate) fn open(path: &Path) -> io::Result<Pages> {
        Pages::with_window(File::open(path)?, WINDOW)
    }

    fn with_window(file: File, width: u64) -> io::Result<Pages> {
        let length = file.metadata()?.len();
        let window = Mutex::new((0, Arc::new(mapping::read_only(&file, 0, length.min(width))?)));
        let file = (length > width).then_some(file);
        Ok(Pages { file, length, width, window, failure: OnceLock::new() })
    }

    pub(crate) fn length(&self) -> u64 {
        self.length
    }

    /// The first few bytes, which are fewer only in a short file.
    pub(crate) fn start(&self) -> io::Result<Piece> {
        self.from(0, self.length.min(64)).ok_or_else(|| io::ErrorKind::OutOfMemory.into())
    }

    /// `None` if the file ends before these bytes do, or if [`Pages::check`] will fail.
    pub(crate) fn get(&self, offset: u64, length: u64) -> Option<Piece> {
        let Piece { window, range } = self.from(offset, length)?;
        Some(Piece { window, range: range.start..range.start + length as usize })
    }

    /// The same, with any more bytes that are mapped anyway.
    pub(crate) fn from(&self, offset: u64, length: u64) -> Option<Piece> {
        let end = offset.checked_add(length).filter(|&end| end <= self.length)?;
        let (start, window) = &mut *self.window.lock();
        if offset < *start || end > *start + window.len() as u64 {
            let length = length.max(self.width).min(self.length - offset);
            let mapped = mapping::read_only(self.file.as_ref()?, offset, length);
            let mapped = mapped.map_err(|error| self.failure.set(error.kind())).ok()?;
            (*start, *window) = (offset, Arc::new(mapped));
        }
        Some(Piece { window: window.clone(), range: (offset - *start) as usize..window.len() })
    }

    /// Fails if some bytes could not be mapped, and so were taken for the end of the file.
    pub(crate) fn check(&self) -> io::Result<()> {
        self.failure.get().map_or(Ok(()), |&kind| Err(kind.into()))
    }
}

impl Deref for Piece {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &self.window[self.range.clone()]
    }
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use super::Pages;

    #[test]
    fn pieces_do_not_depend_on_the_window() {
        let bytes: Vec<_> = (0..20_000u32).map(|at| (at % 251) as u8).collect();
        let mut file = tempfile::tempfile().unwrap();
        file.write_all(&bytes).unwrap();
        for width in [1, 4096, 5000, u64::MAX] {
            let pages = Pages::with_window(file.try_clone().unwrap(), width).unwrap();
            for (offset, length) in [(4090, 12), (19_999, 1), (0, 20_000), (3, 0), (19_990, 11)] {
                let piece = pages.get(offset as u64, length as u64);
                assert_eq!(piece.as_deref(), bytes.get(offset..offset + length));
            }
            pages.check().unwrap();
        }
    }
}
