//! Reading a file that may be larger than the address space.

use std::borrow::Cow;
use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::sync::OnceLock;

use memmap2::Mmap;

use crate::mapping;

const LARGEST_MAPPED: u64 = if usize::BITS == 64 { u64::MAX } else { 256 << 20 };
const READ_AHEAD: u64 = 64 << 10;

pub(crate) struct Pages {
    source: Source,
    length: u64,
    failure: OnceLock<io::ErrorKind>,
}

enum Source {
    /// This keeps no file descriptor open, since an application may close or reuse any of them.
    Mapped(Mmap),
    Large(File),
}

impl Pages {
    pub(crate) fn open(path: &Path) -> io::Result<Pages> {
        Pages::of(File::open(path)?, LARGEST_MAPPED)
    }

    fn of(file: File, largest_mapped: u64) -> io::Result<Pages> {
        let length = file.metadata()?.len();
        let source = if length > largest_mapped {
            Source::Large(file)
        } else {
            Source::Mapped(mapping::read_only(&file, length as usize)?)
        };
        Ok(Pages { source, length, failure: OnceLock::new() })
    }

    pub(crate) fn length(&self) -> u64 {
        self.length
    }

    /// `None` if the file ends before these bytes do, or if [`Pages::check`] will fail.
    pub(crate) fn get(&self, offset: u64, length: u64) -> Option<Cow<'_, [u8]>> {
        let end = offset.checked_add(length).filter(|&end| end <= self.length)?;
        match &self.source {
            Source::Mapped(bytes) => Some(bytes[offset as usize..end as usize].into()),
            Source::Large(file) => {
                let read = || {
                    let mut bytes = Vec::new();
                    bytes.try_reserve_exact(usize::try_from(length).unwrap_or(usize::MAX))?;
                    bytes.resize(length as usize, 0);
                    file.read_exact_at(&mut bytes, offset).map(|()| bytes.into())
                };
                read().map_err(|error: io::Error| self.failure.set(error.kind())).ok()
            }
        }
    }

    /// The same, with some of the bytes that follow.
    pub(crate) fn at_least(&self, offset: u64, length: u64) -> Option<Cow<'_, [u8]>> {
        self.get(offset, length.max(READ_AHEAD.min(self.length.saturating_sub(offset))))
    }

    /// Fails if some bytes could not be read, and so were taken for the end of the file.
    pub(crate) fn check(&self) -> io::Result<()> {
        self.failure.get().map_or(Ok(()), |&kind| Err(kind.into()))
    }
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use super::Pages;

    #[test]
    fn a_large_file_reads_as_a_mapped_one_does() {
        let bytes: Vec<_> = (0..20_000u32).map(|at| (at % 251) as u8).collect();
        let mut file = tempfile::tempfile().unwrap();
        file.write_all(&bytes).unwrap();
        for largest_mapped in [0, u64::MAX] {
            let pages = Pages::of(file.try_clone().unwrap(), largest_mapped).unwrap();
            for (offset, length) in [(4090, 12), (19_999, 1), (0, 20_000), (3, 0), (19_990, 11)] {
                let piece = pages.get(offset as u64, length as u64);
                assert_eq!(piece.as_deref(), bytes.get(offset..offset + length));
            }
            pages.check().unwrap();
        }
    }
}
