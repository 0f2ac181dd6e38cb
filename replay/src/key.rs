//! Keys: hashes of what a call means. When asked to, they keep their parts, to explain a mismatch.

use std::fmt;
use std::hash::{Hash, Hasher};
use std::sync::Arc;

use cltape_format::Blob;
use cltape_state::Label;
use twox_hash::XxHash3_128;

/// The low and the high word. As two fields, and not an array, a key is passed in registers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Key(u64, u64);

impl Key {
    #[inline]
    pub(crate) fn of(value: impl Hash) -> Key {
        let mut bytes = Gathered::default();
        value.hash(&mut bytes);
        bytes.key()
    }

    /// A key that follows from this one and from some words. It is the fastest way to make one.
    #[inline]
    pub(crate) fn with<const N: usize>(self, words: [u64; N]) -> Key {
        let mut all = [0; 8];
        [all[0], all[1]] = self.into();
        all[2..2 + N].copy_from_slice(&words);
        Key::from(XxHash3_128::oneshot(bytemuck::cast_slice(&all[..2 + N])))
    }

    /// The key of a number, which needs no hashing.
    pub(crate) fn small(number: u64) -> Key {
        Key(number, 0)
    }

    pub(crate) fn short(self) -> u64 {
        self.0
    }
}

impl From<u128> for Key {
    fn from(hash: u128) -> Key {
        Key(hash as u64, (hash >> 64) as u64)
    }
}

impl From<Key> for u128 {
    fn from(Key(low, high): Key) -> u128 {
        u128::from(high) << 64 | u128::from(low)
    }
}

impl From<Label> for Key {
    #[inline]
    fn from([low, high]: Label) -> Key {
        Key(low, high)
    }
}

impl From<Key> for Label {
    #[inline]
    fn from(Key(low, high): Key) -> Label {
        [low, high]
    }
}

impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:06x}", self.0 >> 40)
    }
}

/// What is to be hashed, as words: nearly all of it is small integers. XXH3 is fastest on up to 128
/// bytes, so when there are more, their hash stands in for those so far.
#[derive(Default)]
struct Gathered {
    words: [u64; 16],
    count: usize,
}

fn hash(bytes: &[u8]) -> Key {
    XxHash3_128::oneshot(bytes).into()
}

impl Gathered {
    #[inline(always)]
    fn push(&mut self, word: u64) {
        let at = if self.count < self.words.len() { self.count } else { self.fold() };
        (self.words[at], self.count) = (word, at + 1);
    }

    /// Replaces the words by their hash, and gives its length.
    #[cold]
    fn fold(&mut self) -> usize {
        // Inverted, to differ from that hash as a value.
        [self.words[0], self.words[1]] = Label::from(self.key()).map(|word| !word);
        2
    }

    #[inline]
    fn key(&self) -> Key {
        hash(bytemuck::cast_slice(&self.words[..self.count]))
    }
}

macro_rules! one_word_each {
    ($($method:ident $integer:ty,)*) => {$(
        #[inline]
        fn $method(&mut self, integer: $integer) {
            self.push(integer as u64);
        }
    )*};
}

impl Hasher for Gathered {
    #[inline]
    fn write(&mut self, bytes: &[u8]) {
        self.push(bytes.len() as u64);
        if bytes.len() > 32 {
            return hash(bytes).hash(self);
        }
        let (words, rest) = bytes.as_chunks();
        words.iter().for_each(|&word| self.push(u64::from_ne_bytes(word)));
        if !rest.is_empty() {
            self.push(rest.iter().fold(0, |word, &byte| word << 8 | u64::from(byte)));
        }
    }

    one_word_each!(write_u8 u8, write_u16 u16, write_u32 u32, write_u64 u64, write_usize usize,);

    fn finish(&self) -> u64 {
        self.key().short()
    }
}

/// One part of a key.
#[derive(Clone, Debug)]
pub(crate) struct Field {
    pub(crate) name: String,
    pub(crate) digest: Key,
    pub(crate) detail: Detail,
}

#[derive(Clone, Debug)]
pub(crate) enum Detail {
    Text(String),
    Kernel(String),
    /// The name of what a query asks for.
    Query(String),
    Options(String),
    Source(Arc<[u8]>),
    Binary(String),
    /// A kernel argument, with its type if that is known.
    Scalar {
        bytes: Vec<u8>,
        type_name: Option<String>,
    },
    /// Bytes from the host.
    Data(Option<Blob>),
    /// What last wrote some memory, and the kernel arguments through which it may have been written.
    History {
        writers: String,
        arguments: Vec<(&'static str, u64)>,
    },
    Race(String),
}

#[derive(Default)]
pub(crate) struct Keyer {
    bytes: Gathered,
    fields: Option<Vec<Field>>,
    /// The spec's error for a handle in the call that is not a live object of its class.
    pub(crate) invalid: Option<i32>,
    /// What the call involves that no key can cover.
    pub(crate) unsupported: Option<&'static str>,
    /// A query about a binary gets the key that it would have for the binary's source.
    pub(crate) is_for_source: bool,
}

impl Keyer {
    pub(crate) fn for_source() -> Keyer {
        Keyer { is_for_source: true, ..Keyer::default() }
    }

    pub(crate) fn explaining() -> Keyer {
        Keyer { fields: Some(Vec::new()), ..Keyer::default() }
    }

    pub(crate) fn is_explaining(&self) -> bool {
        self.fields.is_some()
    }

    /// Adds something that is the same in all keys that are compared with each other.
    #[inline]
    pub(crate) fn add(&mut self, value: impl Hash) {
        value.hash(&mut self.bytes);
    }

    /// `describe` gives the field's name and detail, and only runs to explain.
    #[inline]
    pub(crate) fn field(&mut self, value: impl Hash, describe: impl FnOnce() -> (String, Detail)) {
        self.add(&value);
        self.note(value, describe);
    }

    /// A field that is not part of the key, but that explains one which is.
    #[inline]
    pub(crate) fn note(&mut self, value: impl Hash, describe: impl FnOnce() -> (String, Detail)) {
        if let Some(fields) = &mut self.fields {
            note(fields, value, describe);
        }
    }

    #[inline]
    pub(crate) fn text(&mut self, name: &str, value: impl Hash, show: impl FnOnce() -> String) {
        self.field(value, || (name.to_owned(), Detail::Text(show())));
    }

    pub(crate) fn key(&self) -> Key {
        self.bytes.key()
    }

    pub(crate) fn into_fields(self) -> Vec<Field> {
        self.fields.unwrap_or_default()
    }
}

#[cold]
fn note(fields: &mut Vec<Field>, value: impl Hash, describe: impl FnOnce() -> (String, Detail)) {
    let (name, detail) = describe();
    fields.push(Field { name, digest: Key::of(value), detail });
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::Keyer;

    #[test]
    fn every_word_and_byte_counts_however_many_there_are() {
        let mut keys = BTreeSet::new();
        for (length, odd) in (1..70).flat_map(|length| (0..=length).map(move |odd| (length, odd))) {
            let bytes: Vec<_> = (0..length).map(|at| u8::from(at == odd)).collect();
            let (mut singly, mut at_once) = (Keyer::default(), Keyer::default());
            bytes.iter().for_each(|byte| singly.add(byte));
            at_once.add((u64::MAX, &bytes));
            assert!(keys.insert(singly.key()) && keys.insert(at_once.key()), "{bytes:?}");
        }
    }
}
