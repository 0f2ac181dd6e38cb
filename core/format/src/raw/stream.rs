//! Reading the raw files of one process.

use std::borrow::Cow;
use std::io::{self, ErrorKind};
use std::path::Path;

use cltape_api::Reply;
use rustc_hash::FxHashMap;

use super::{
    APPLICATION, CRASH_AT, DATA, DRIVER_THREAD, Item, ItemHeader, MAGIC, STOPPED_AT, SUCCEEDED,
    VERSION, argument, checksum,
};
use crate::mapping::PREFIX;
use crate::pages::Pages;
use crate::{Blob, Error, Record, frame, parts};

/// The length and the checksum before each entry.
const HEADER: usize = 8;

pub(super) struct Stream {
    log: Pages,
    data: Option<Pages>,
    /// Where each payload is in `data`.
    large: FxHashMap<Blob, u64>,
}

pub(super) struct LogEntry<T> {
    pub(super) offset: u64,
    pub(super) item: T,
    /// It is a call that has returned 0, and that has no entry for that.
    pub(super) has_succeeded: bool,
}

impl Stream {
    pub(super) fn open(path: &Path) -> Result<Stream, Error> {
        let log = Pages::open(path)?;
        frame::check_signature(&log, MAGIC, VERSION)?;
        let data = match Pages::open(&path.with_extension(DATA)) {
            Err(error) if error.kind() == ErrorKind::NotFound => None,
            data => Some(data?),
        };
        let (mut large, mut offset) = (FxHashMap::default(), 0);
        while let Some(name) = data.as_ref().and_then(|data| data.get(offset, Blob::SIZE as u64))
            && let Some((blob, _)) = Blob::split(&name)
        {
            large.insert(blob, offset + Blob::SIZE as u64);
            offset = (offset + Blob::SIZE as u64).saturating_add(blob.length);
        }
        Ok(Stream { log, data, large })
    }

    /// Fails if some of the files could not be read so far.
    pub(super) fn check(&self) -> io::Result<()> {
        self.data.iter().chain([&self.log]).try_for_each(Pages::check)
    }

    /// The size of both files.
    pub(super) fn size(&self) -> u64 {
        self.data.iter().chain([&self.log]).map(Pages::length).sum()
    }

    /// The items from an offset on. One that was cut short is left out.
    pub(super) fn items(&self, from: u64) -> impl Iterator<Item = LogEntry<Item<'static>>> {
        self.entries(from, |entry| self.parse(entry))
    }

    pub(super) fn item_headers(&self) -> impl Iterator<Item = LogEntry<ItemHeader>> {
        self.entries(0, |entry| match postcard::from_bytes(entry) {
            _ if argument::is_entry(entry) => Some(ItemHeader::Call),
            Ok(ItemHeader::Spilled(blob)) => {
                postcard::from_bytes(&self.payload(blob, &FxHashMap::default())?).ok()
            }
            header => header.ok(),
        })
    }

    fn entries<T>(
        &self,
        from: u64,
        parse: impl Fn(&[u8]) -> Option<T>,
    ) -> impl Iterator<Item = LogEntry<T>> {
        let mut offset = from.max(PREFIX as u64);
        let (mut start, mut piece) = (offset, self.log.at_least(offset, 0));
        std::iter::from_fn(move || {
            loop {
                let rest = piece.as_ref()?.get((offset - start) as usize..).unwrap_or_default();
                let length = word(rest, 0).map_or(0, |length| length as usize);
                let Some(entry) = rest.get(HEADER..).and_then(|rest| rest.get(..length)) else {
                    (start, piece) =
                        (offset, self.log.at_least(offset, HEADER as u64 + length as u64));
                    continue;
                };
                if length == 0 {
                    offset +=
                        rest.iter().position(|&byte| byte != 0).unwrap_or(rest.len()) as u64 & !3;
                    continue;
                }
                let at = offset;
                offset += (HEADER + length.next_multiple_of(4)) as u64;
                if let flipped @ (0 | SUCCEEDED) = word(rest, 4)? ^ checksum(entry)
                    && let Some(item) = parse(entry)
                {
                    return Some(LogEntry { offset: at, item, has_succeeded: flipped != 0 });
                }
            }
        })
    }

    fn parse(&self, entry: &[u8]) -> Option<Item<'static>> {
        if argument::is_entry(entry) {
            let (thread, time, argument) = argument::read(entry)?;
            return Some(Item::Call { thread, time, call: Cow::Owned(argument.to_call()) });
        }
        match postcard::from_bytes(entry).ok()? {
            Item::Spilled(blob) => {
                postcard::from_bytes(&self.payload(blob, &FxHashMap::default())?).ok()
            }
            Item::Argument { thread, time, argument } => {
                Some(Item::Call { thread, time, call: Cow::Owned(argument.to_call()) })
            }
            Item::Status { call, status } => Some(Item::Return {
                call,
                duration: None,
                reply: Cow::Owned(Reply::status(status)),
            }),
            item => Some(item),
        }
    }

    /// A payload, from the data file or from the entry that `in_log` gives for it. `None` if it is
    /// not there whole, or if the application changed it while it was being written.
    pub(super) fn payload(
        &self,
        blob: Blob,
        in_log: &FxHashMap<Blob, u64>,
    ) -> Option<Cow<'_, [u8]>> {
        self.payload_or_part(blob, in_log, true)
    }

    fn payload_or_part(
        &self,
        blob: Blob,
        in_log: &FxHashMap<Blob, u64>,
        may_be_cut: bool,
    ) -> Option<Cow<'_, [u8]>> {
        let bytes = match in_log.get(&blob).and_then(|&offset| self.items(offset).next()) {
            Some(LogEntry { item: Item::Data { bytes, .. }, .. }) => bytes,
            Some(LogEntry { item: Item::Parts { list, .. }, .. }) if may_be_cut => {
                let part = |part| self.payload_or_part(part, in_log, false);
                let parts = parts::listed(&part(list)?, blob.length)?.into_iter().map(part);
                parts.collect::<Option<Vec<_>>>()?.concat().into()
            }
            _ => self.data.as_ref()?.get(*self.large.get(&blob)?, blob.length)?,
        };
        (Blob::of(&bytes) == blob).then_some(bytes)
    }

    fn prefix(&self) -> Option<Cow<'_, [u8]>> {
        self.log.get(0, PREFIX as u64)
    }

    pub(super) fn crash(&self) -> Option<Record> {
        let prefix = self.prefix()?;
        let signal = word(&prefix, CRASH_AT).filter(|&signal| signal != 0)? as i32;
        Some(match word(&prefix, CRASH_AT + 4)? {
            APPLICATION => Record::OwnCrash { signal },
            DRIVER_THREAD => Record::Crash { signal, thread: None },
            thread => Record::Crash { signal, thread: Some(thread) },
        })
    }

    pub(super) fn stopped(&self) -> Option<String> {
        let prefix = self.prefix()?;
        let reason = prefix[STOPPED_AT..].split(|&byte| byte == 0).next()?;
        (!reason.is_empty()).then(|| String::from_utf8_lossy(reason).into_owned())
    }
}

fn word(bytes: &[u8], offset: usize) -> Option<u32> {
    bytes.get(offset..)?.first_chunk().copied().map(u32::from_le_bytes)
}
