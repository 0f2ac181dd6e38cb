//! What a capture leaves out on purpose.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};

use crate::Blob;

const PREFIX: &str = "// Redacted by cltape: ";

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Redacted {
    /// What the host sent is named, and not stored.
    pub inputs: bool,
    /// The same for what it received.
    pub outputs: bool,
    /// Sources, included files and binaries are replaced by their [`text`].
    pub sources: bool,
}

impl Redacted {
    pub fn is_nothing(&self) -> bool {
        *self == Redacted::default()
    }

    pub fn withholds_data(self) -> bool {
        self.inputs || self.outputs
    }

    pub fn or(self, other: Redacted) -> Redacted {
        Redacted {
            inputs: self.inputs || other.inputs,
            outputs: self.outputs || other.outputs,
            sources: self.sources || other.sources,
        }
    }
}

/// What stands for a source or a binary. Text that stands for one already is kept.
pub fn text(bytes: &[u8]) -> Cow<'_, [u8]> {
    let hash = bytes.strip_prefix(PREFIX.as_bytes());
    if hash.is_some_and(|hash| hash.len() == 32 && hash.iter().all(u8::is_ascii_hexdigit)) {
        return bytes.into();
    }
    format!("{PREFIX}{:032x}", Blob::of(bytes).hash).into_bytes().into()
}
