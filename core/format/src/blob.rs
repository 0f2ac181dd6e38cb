//! Payloads, named by their content.

use std::fmt;

use serde::{Deserialize, Deserializer, Serialize, Serializer};
use twox_hash::XxHash3_128;

/// The name of a payload: the length and hash of some bytes that a capture stores once.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Blob {
    pub hash: u128,
    pub length: u64,
}

impl Blob {
    pub fn of(bytes: &[u8]) -> Blob {
        Blob { hash: XxHash3_128::oneshot(bytes), length: bytes.len() as u64 }
    }

    /// Names the bytes that `read` gives, piece by piece.
    pub fn of_pieces(read: impl FnOnce(&mut dyn FnMut(&[u8]))) -> Blob {
        let mut hasher = BlobHasher::default();
        read(&mut |piece| hasher.add(piece));
        hasher.finish()
    }

    pub(crate) const SIZE: usize = 24;

    pub(crate) fn to_bytes(self) -> [u8; Blob::SIZE] {
        let mut bytes = [0; Blob::SIZE];
        bytes[..16].copy_from_slice(&self.hash.to_le_bytes());
        bytes[16..].copy_from_slice(&self.length.to_le_bytes());
        bytes
    }

    /// The name at the start of `bytes`, and what follows it.
    pub(crate) fn split(bytes: &[u8]) -> Option<(Blob, &[u8])> {
        let (hash, rest) = bytes.split_first_chunk()?;
        let (length, rest) = rest.split_first_chunk()?;
        Some((Blob { hash: u128::from_le_bytes(*hash), length: u64::from_le_bytes(*length) }, rest))
    }
}

/// Names bytes that come in pieces.
#[derive(Default)]
pub struct BlobHasher {
    hasher: XxHash3_128,
    length: u64,
}

impl BlobHasher {
    pub fn add(&mut self, bytes: &[u8]) {
        self.hasher.write(bytes);
        self.length += bytes.len() as u64;
    }

    pub fn finish(&self) -> Blob {
        Blob { hash: self.hasher.finish_128(), length: self.length }
    }
}

impl fmt::Display for Blob {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} bytes ({:08x})", self.length, self.hash >> 96)
    }
}

impl Serialize for Blob {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        if serializer.is_human_readable() {
            serializer.collect_str(&format_args!("{:032x}", self.hash))
        } else {
            (self.hash.to_le_bytes(), self.length).serialize(serializer)
        }
    }
}

/// In text the name is only a label, since people edit the bytes. Packing gives the true name.
impl<'de> Deserialize<'de> for Blob {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Blob, D::Error> {
        if deserializer.is_human_readable() {
            String::deserialize(deserializer).map(|label| Blob::of(label.as_bytes()))
        } else {
            let (hash, length) = Deserialize::deserialize(deserializer)?;
            Ok(Blob { hash: u128::from_le_bytes(hash), length })
        }
    }
}
