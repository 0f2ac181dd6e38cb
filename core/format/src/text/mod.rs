//! A capture as text: RON both ways, JSON, and one line a call for reading.

mod call;
mod change;
mod document;
mod line;
mod node;
mod spelling;

pub use document::{Document, Syntax, json, write_document};
pub use line::{
    CallLine, RecordLine, print_error, printable, shell_words, show, signal_name, write_value,
};
pub use node::DESCRIPTOR;
pub(crate) use spelling::{handle, optional_text};

/// Reads a file that people edit: UTF-8, or whatever its byte order mark says.
pub fn read(path: &std::path::Path) -> std::io::Result<String> {
    Ok(decode(&std::fs::read(path)?))
}

pub fn decode(bytes: &[u8]) -> String {
    encoding_rs::UTF_8.decode(bytes).0.into_owned()
}

/// A RON error for someone who edits the file, and not for a programmer.
pub fn ron_cause(error: &ron::Error) -> String {
    match error {
        ron::Error::ExceededRecursionLimit => "values are nested too deeply".into(),
        other => other.to_string(),
    }
}

/// What to add to a RON error, from the character that it stops at.
pub fn ron_hint(next: Option<char>) -> &'static str {
    match next {
        Some('“' | '”' | '‘' | '’') => "; use straight quotes (\")",
        Some('\u{a0}') => "; replace the no-break space with a plain one",
        Some('\u{1b}') => "; remove the terminal's colour codes",
        Some('\0') => "; remove the NUL character",
        Some('#') => "; a comment begins with //",
        None => ", but the file ends here",
        Some(_) => "",
    }
}
