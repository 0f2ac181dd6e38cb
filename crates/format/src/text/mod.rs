//! A capture as text: RON both ways, JSON, and one line a call for reading.

mod call;
mod document;
mod line;
mod node;
mod spelling;

pub use document::{Document, Syntax, write_document};
pub use line::{CallLine, RecordLine, printable, shell_words, show, signal_name};
pub(crate) use spelling::{handle, optional_text};
