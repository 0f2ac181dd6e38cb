//! The frames that a packed capture is made of.

use std::borrow::Cow;
use std::hash::Hasher;
use std::io::{self, Write};

use twox_hash::XxHash3_64;

use crate::pages::Pages;
use crate::{Blob, Error};

/// The line ending at its end reveals a file that was copied in text mode.
pub(crate) const MAGIC: &[u8; 8] = b"CLTAPE\r\n";

/// Payloads are cut into frames of this many bytes, so that memory use does not follow their size.
pub(crate) const CHUNK: usize = 4 << 20;

/// The most that one block of records may hold once unpacked.
pub(crate) const LARGEST_BLOCK: usize = 512 << 20;

/// A file's records unpack to at most this many times its size, and `SPARE_RECORDS` bytes more.
pub(crate) const MOST_EXPANSION: u64 = 1000;
pub(crate) const SPARE_RECORDS: u64 = 16 << 20;

const HEADER: usize = 17;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Tag {
    Run = 1,
    Process,
    Records,
    Plain,
    Compressed,
    End,
    Parts,
    Repeat,
}

pub(crate) struct Frame<'a> {
    pub(crate) tag: Tag,
    checksum: u64,
    file: &'a Pages,
    /// Where the payload is.
    offset: u64,
    length: u64,
}

/// The magic and the version.
pub(crate) const SIGNATURE: u64 = 12;

pub(crate) fn check_signature(file: &Pages, magic: &[u8; 8], newest: u32) -> Result<(), Error> {
    let start = file.at_least(0, 0).unwrap_or_default();
    file.check()?;
    let file = &*start;
    let Some(rest) = file.strip_prefix(magic) else {
        return Err(match file {
            [] => Error::Empty,
            _ if file.starts_with(b"version https://git-lfs") => Error::LfsPointer,
            _ if file.starts_with(&magic[..6]) => Error::Damaged("its signature is changed".into()),
            _ => Error::Foreign,
        });
    };
    match rest.first_chunk().copied().map(u32::from_le_bytes) {
        Some(version @ 1..) if version > newest => Err(Error::Newer(version)),
        Some(1..) => Ok(()),
        _ => Err(Error::Damaged("it has no version".into())),
    }
}

/// The payload is given in parts.
pub(crate) fn write(out: &mut impl Write, tag: Tag, parts: &[&[u8]]) -> io::Result<()> {
    let length = parts.iter().map(|part| part.len()).sum::<usize>();
    let length = u32::try_from(length).map_err(io::Error::other)?;
    let mut checksum = XxHash3_64::new();
    parts.iter().for_each(|part| checksum.write(part));
    let mut header = vec![tag as u8];
    header.extend(length.to_le_bytes());
    header.extend(checksum.finish().to_le_bytes());
    header.extend((XxHash3_64::oneshot(&header) as u32).to_le_bytes());
    out.write_all(&header)?;
    parts.iter().try_for_each(|part| out.write_all(part))
}

impl<'a> Frame<'a> {
    /// The frame at an offset, if its header is valid and all of it is there.
    pub(crate) fn at(file: &'a Pages, offset: u64) -> Option<Frame<'a>> {
        let header = file.get(offset, HEADER as u64)?;
        let (fields, check) = header.split_last_chunk()?;
        if XxHash3_64::oneshot(fields) as u32 != u32::from_le_bytes(*check) {
            return None;
        }
        let tags = [
            Tag::Run,
            Tag::Process,
            Tag::Records,
            Tag::Plain,
            Tag::Compressed,
            Tag::End,
            Tag::Parts,
            Tag::Repeat,
        ];
        let tag = tags.into_iter().find(|&tag| tag as u8 == fields[0])?;
        let length = u32::from_le_bytes(*fields[1..].first_chunk()?);
        let checksum = u64::from_le_bytes(*fields.last_chunk()?);
        let frame =
            Frame { tag, checksum, file, offset: offset + HEADER as u64, length: length.into() };
        (frame.offset + frame.length <= file.length()).then_some(frame)
    }

    pub(crate) fn size(&self) -> u64 {
        HEADER as u64 + self.length
    }

    /// The name of the data that the frame holds a piece of.
    pub(crate) fn name(&self) -> Option<Blob> {
        let start = self.file.get(self.offset, self.length.min(Blob::SIZE as u64))?;
        Blob::split(&start).map(|(blob, _)| blob)
    }

    /// The bytes of that piece. The hash in the name is their checksum.
    pub(crate) fn piece(&self) -> Option<Cow<'a, [u8]>> {
        self.file.get(self.offset + Blob::SIZE as u64, self.length.checked_sub(Blob::SIZE as u64)?)
    }

    /// What a block of records says that it unpacks to.
    pub(crate) fn unpacked_size(&self) -> Option<u64> {
        const ZSTD_HEADER: u64 = 18;
        let start = self.file.get(self.offset, self.length.min(ZSTD_HEADER))?;
        zstd::zstd_safe::get_frame_content_size(&start).ok()?
    }

    pub(crate) fn checked(&self) -> Result<Cow<'a, [u8]>, Error> {
        let payload = self.file.get(self.offset, self.length);
        self.file.check()?;
        let payload = payload.filter(|payload| XxHash3_64::oneshot(payload) == self.checksum);
        payload.ok_or_else(|| Error::Damaged("a checksum does not match".into()))
    }
}

/// Times are stored as signed steps from the record before, which compress far better.
pub(crate) fn to_step(time: u64, previous: u64) -> u64 {
    let step = time.wrapping_sub(previous) as i64;
    ((step << 1) ^ (step >> 63)) as u64
}

pub(crate) fn from_step(step: u64, previous: u64) -> u64 {
    previous.wrapping_add((step >> 1) ^ (step & 1).wrapping_neg())
}
