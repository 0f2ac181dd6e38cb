//! A capture as text: RON both ways, JSON, and one line a call for reading.

mod call;
mod document;
mod line;
mod node;
mod spelling;

pub use document::{Document, Syntax, write_document};
pub use line::{CallLine, RecordLine, printable, shell_words, show, signal_name};
pub(crate) use spelling::{handle, optional_text};

/// Reads a file that people edit: UTF-8, or whatever its byte order mark says.
pub fn read(path: &std::path::Path) -> std::io::Result<String> {
    Ok(encoding_rs::UTF_8.decode(&std::fs::read(path)?).0.into_owned())
}
