//! The capture file: the raw files that a recorder appends to, the packed file, and its text form.
//! `docs/capture-format.md` describes them.
//!
//! Internal to cltape: this crate has no stable API.

mod blob;
mod decode;
pub mod emulation;
mod error;
mod frame;
mod mapping;
mod meter;
mod pages;
mod parts;
pub mod raw;
mod reader;
mod record;
mod records;
pub mod redacted;
pub mod running;
pub mod session;
mod summary;
pub mod text;
mod writer;

pub use blob::{Blob, BlobHasher};
pub use error::Error;
pub use mapping::SharedFlags;
pub use meter::Meter;
pub use reader::Capture;
pub use record::{Attachment, Exit, Notified, Process, Purpose, Record, Recorded, Run, Stack};
pub use records::Records;
pub use summary::{Counts, Summary};
pub use writer::Writer;

/// The format version that this build writes, and the newest that it reads.
pub const VERSION: u32 = 2;
