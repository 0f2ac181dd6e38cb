//! Reading the raw files of one process.

use std::borrow::Cow;
use std::fs::File;
use std::io::ErrorKind;
use std::ops::Range;
use std::path::Path;

use memmap2::Mmap;
use rustc_hash::FxHashMap;

use super::{APPLICATION, CRASH_AT, DATA, DRIVER_THREAD, Item, MAGIC, STOPPED_AT, checksum};
use crate::mapping::{self, PREFIX};
use crate::{Blob, Error, Record, frame};

pub(super) struct Stream {
    log: Mmap,
    data: Option<Mmap>,
    /// Where each payload is in `data`.
    large: FxHashMap<Blob, Range<usize>>,
}

impl Stream {
    pub(super) fn open(path: &Path) -> Result<Stream, Error> {
        let log = mapping::read_only(&File::open(path)?)?;
        frame::after_signature(&log, MAGIC)?;
        let data = match File::open(path.with_extension(DATA)) {
            Err(error) if error.kind() == ErrorKind::NotFound => None,
            file => Some(mapping::read_only(&file?)?),
        };
        let mut large = FxHashMap::default();
        let all = data.as_deref().unwrap_or_default();
        let mut end = 0;
        while let Some((blob, rest)) = Blob::split(&all[end..])
            && blob.length <= rest.len() as u64
        {
            let start = end + Blob::SIZE;
            end = start + blob.length as usize;
            large.insert(blob, start..end);
        }
        Ok(Stream { log, data, large })
    }

    /// The items from an offset on, with their offsets. One that was cut short is left out.
    pub(super) fn items(&self, from: u64) -> impl Iterator<Item = (u64, Item<'static>)> {
        let mut offset = PREFIX.max(from as usize);
        std::iter::from_fn(move || {
            loop {
                let (start, length) = (offset, self.word(offset)? as usize);
                if length == 0 {
                    offset += 4;
                    continue;
                }
                let entry = self.log.get(start + 8..)?.get(..length)?;
                offset += 8 + length.next_multiple_of(4);
                if self.word(start + 4) == Some(checksum(entry))
                    && let Some(item) = self.parse(entry)
                {
                    return Some((start as u64, item));
                }
            }
        })
    }

    fn parse(&self, entry: &[u8]) -> Option<Item<'static>> {
        match postcard::from_bytes(entry).ok()? {
            Item::Spilled(blob) => postcard::from_bytes(&self.payload(blob, None)?).ok(),
            item => Some(item),
        }
    }

    /// A payload, from the log entry at `small` or from the data file. `None` if it is not there
    /// whole, or if the application changed it while it was being written.
    pub(super) fn payload(&self, blob: Blob, small: Option<u64>) -> Option<Cow<'_, [u8]>> {
        let bytes = match small.and_then(|offset| self.items(offset).next()) {
            Some((_, Item::Data { bytes, .. })) => bytes,
            _ => Cow::Borrowed(&self.data.as_ref()?[self.large.get(&blob)?.clone()]),
        };
        (Blob::of(&bytes) == blob).then_some(bytes)
    }

    pub(super) fn crash(&self) -> Option<Record> {
        let signal = self.word(CRASH_AT).filter(|&signal| signal != 0)? as i32;
        Some(match self.word(CRASH_AT + 4)? {
            APPLICATION => Record::OwnCrash { signal },
            DRIVER_THREAD => Record::Crash { signal, thread: None },
            thread => Record::Crash { signal, thread: Some(thread) },
        })
    }

    pub(super) fn stopped(&self) -> Option<String> {
        let reason = self.log.get(STOPPED_AT..PREFIX)?.split(|&byte| byte == 0).next()?;
        (!reason.is_empty()).then(|| String::from_utf8_lossy(reason).into_owned())
    }

    fn word(&self, offset: usize) -> Option<u32> {
        self.log.get(offset..)?.first_chunk().copied().map(u32::from_le_bytes)
    }
}
