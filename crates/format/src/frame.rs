//! The frames that a packed capture is made of.

use std::io::{self, Write};

use twox_hash::XxHash3_64;

use crate::{Error, VERSION};

/// The line ending shows a copy made in text mode.
pub(crate) const MAGIC: &[u8; 8] = b"CLTAPE\r\n";

/// Payloads are cut into frames of this many bytes, so that memory use does not follow their size.
pub(crate) const CHUNK: usize = 4 << 20;

/// The most that one block of records may hold once unpacked.
pub(crate) const LARGEST_BLOCK: usize = 512 << 20;

const HEADER: usize = 17;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Tag {
    Run = 1,
    Process,
    Records,
    Plain,
    Compressed,
    End,
}

pub(crate) struct Frame<'a> {
    pub(crate) tag: Tag,
    checksum: u64,
    /// Not yet checked against the checksum.
    pub(crate) payload: &'a [u8],
}

/// What follows the magic and the version of a file.
pub(crate) fn after_signature<'a>(file: &'a [u8], magic: &[u8; 8]) -> Result<&'a [u8], Error> {
    let Some(rest) = file.strip_prefix(magic) else {
        return Err(match file {
            [] => Error::Empty,
            _ if file.starts_with(b"version https://git-lfs") => Error::LfsPointer,
            _ if file.starts_with(&magic[..6]) => Error::Damaged("its signature is changed".into()),
            _ => Error::Foreign,
        });
    };
    match rest.split_first_chunk().map(|(version, rest)| (u32::from_le_bytes(*version), rest)) {
        Some((1..=VERSION, rest)) => Ok(rest),
        Some((newer @ 1.., _)) => Err(Error::Newer(newer)),
        _ => Err(Error::Damaged("it has no version".into())),
    }
}

pub(crate) fn write(out: &mut impl Write, tag: Tag, payload: &[u8]) -> io::Result<()> {
    let length = u32::try_from(payload.len()).map_err(io::Error::other)?;
    let mut header = vec![tag as u8];
    header.extend(length.to_le_bytes());
    header.extend(XxHash3_64::oneshot(payload).to_le_bytes());
    header.extend((XxHash3_64::oneshot(&header) as u32).to_le_bytes());
    out.write_all(&header)?;
    out.write_all(payload)
}

impl<'a> Frame<'a> {
    /// The frame at the start of `bytes`, if its header is sound and all of it is there.
    pub(crate) fn at(bytes: &'a [u8]) -> Option<Frame<'a>> {
        let (header, rest) = bytes.split_first_chunk::<HEADER>()?;
        let (fields, check) = header.split_last_chunk()?;
        if XxHash3_64::oneshot(fields) as u32 != u32::from_le_bytes(*check) {
            return None;
        }
        let tags = [Tag::Run, Tag::Process, Tag::Records, Tag::Plain, Tag::Compressed, Tag::End];
        let tag = tags.into_iter().find(|&tag| tag as u8 == fields[0])?;
        let length = u32::from_le_bytes(*fields[1..].first_chunk()?);
        let checksum = u64::from_le_bytes(*fields.last_chunk()?);
        Some(Frame { tag, checksum, payload: rest.get(..length as usize)? })
    }

    pub(crate) fn size(&self) -> usize {
        HEADER + self.payload.len()
    }

    pub(crate) fn checked(&self) -> Result<&'a [u8], Error> {
        if XxHash3_64::oneshot(self.payload) == self.checksum {
            Ok(self.payload)
        } else {
            Err(Error::Damaged("a checksum does not match".into()))
        }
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
