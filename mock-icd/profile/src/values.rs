//! Answers whose bytes have a structure: C strings, packed versions, and names with versions.

use cltape_api::Value;

use crate::Version;

/// The size of a `cl_name_version`: a `cl_version`, and a name of 64 bytes.
const NAME_VERSION: usize = 68;

pub fn text(text: &str) -> Value {
    Value::from_bytes(&[text.as_bytes(), &[0]].concat())
}

pub fn ints(ints: impl IntoIterator<Item = u64>) -> Value {
    Value::Ints(ints.into_iter().collect())
}

/// The version in an answer such as "OpenCL 1.2 pocl" or "OpenCL C 1.1".
pub fn version_in(text: &str) -> Option<Version> {
    text.split_whitespace().find_map(|word| {
        let (major, rest) = word.split_once('.')?;
        Some((major.parse().ok()?, rest.chars().next()?.to_digit(10)?))
    })
}

/// A `cl_version`.
pub fn pack_version(major: u32, minor: u32, patch: u32) -> u32 {
    major << 22 | minor << 12 | patch
}

/// Reads "1.2.0".
pub(crate) fn parse_version(text: &str) -> Option<u32> {
    let parts: Vec<u32> = text.split('.').map(|part| part.parse().ok()).collect::<Option<_>>()?;
    match parts[..] {
        [major @ ..1024, minor @ ..1024, patch @ ..4096] => Some(pack_version(major, minor, patch)),
        _ => None,
    }
}

pub(crate) fn show_version(version: u32) -> String {
    format!("{}.{}.{}", version >> 22, version >> 12 & 0x3ff, version & 0xfff)
}

/// An array of `cl_name_version`. A name that is too long for one is cut short.
pub fn versioned<S: AsRef<str>>(entries: impl IntoIterator<Item = (S, u32)>) -> Value {
    let mut bytes = Vec::new();
    for (name, version) in entries {
        let end = bytes.len() + NAME_VERSION;
        bytes.extend(version.to_le_bytes());
        bytes.extend(name.as_ref().bytes().take(NAME_VERSION - 5));
        bytes.resize(end, 0);
    }
    Value::from_bytes(&bytes)
}

/// The inverse of [`versioned`]. What a driver left after the end of a name is dropped.
pub fn names_and_versions(value: &Value) -> Option<Vec<(String, u32)>> {
    let (entries, []) = value.bytes().as_chunks::<NAME_VERSION>() else { return None };
    let entry = |entry: &[u8; NAME_VERSION]| {
        let (version, name) = entry.split_first_chunk()?;
        Some((Value::from_bytes(name).text(), u32::from_le_bytes(*version)))
    };
    entries.iter().map(entry).collect()
}
