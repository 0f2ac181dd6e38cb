//! Why a source could not be analysed.

use std::fmt;

use crate::limits::Limit;

/// A line of the main source or of an included file.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Location {
    /// The name that the file was included by, or `None` for the main source.
    pub file: Option<String>,
    /// Counted from 1. Line 0 stands for the build options.
    pub line: u32,
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (&self.file, self.line) {
            (Some(file), line) => write!(f, "line {line} of {file}"),
            (None, 0) => write!(f, "build options"),
            (None, line) => write!(f, "line {line}"),
        }
    }
}

/// Why a source could not be analysed. Nothing is then known about what its kernels write.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    #[error("{at}: the included file \"{name}\" was not found")]
    MissingInclude { at: Location, name: String },
    /// An `#error` that every device would reach.
    #[error("{at}: #error {message}")]
    Directive { at: Location, message: String },
    #[error("{at}: {cause}")]
    Syntax { at: Location, cause: &'static str },
    #[error("{at}: unknown type name '{name}'")]
    UnknownType { at: Location, name: String },
    /// Something that a compiler may accept, but whose effect cannot be told.
    #[error("{at}: cannot analyse {what}")]
    Unsupported { at: Location, what: &'static str },
    #[error("{at}: more than {limit} {what}")]
    Limit { at: Location, what: &'static str, limit: usize },
}

/// An [`Error`] that has not been given its location yet.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) enum Fault {
    MissingInclude(String),
    Directive(String),
    Syntax(&'static str),
    /// The text ended inside a macro's arguments, which may go on after a directive.
    OpenArguments,
    Unsupported(&'static str),
    Limit(&'static Limit),
}

impl Fault {
    pub(crate) fn at(self, at: Location) -> Error {
        match self {
            Fault::MissingInclude(name) => Error::MissingInclude { at, name },
            Fault::Directive(message) => Error::Directive { at, message },
            Fault::Syntax(cause) => Error::Syntax { at, cause },
            Fault::OpenArguments => Error::Syntax { at, cause: "a macro's arguments lack a `)`" },
            Fault::Unsupported(what) => Error::Unsupported { at, what },
            Fault::Limit(limit) => Error::Limit { at, what: limit.what, limit: limit.most },
        }
    }
}
