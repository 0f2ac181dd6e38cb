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
#[error("{at}: {fault}")]
pub struct Error {
    pub at: Location,
    pub fault: Fault,
}

/// An [`Error`] without its location.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum Fault {
    #[error("the included file \"{0}\" was not found")]
    MissingInclude(String),
    /// An `#error` that every device would reach.
    #[error("#error {0}")]
    Directive(String),
    #[error("{0}")]
    Syntax(&'static str),
    /// The text ended inside a macro's arguments, which may go on after a directive.
    #[error("a macro's arguments lack a `)`")]
    OpenArguments,
    #[error("unknown type name '{0}'")]
    UnknownType(String),
    /// Something that a compiler may accept, but whose effect cannot be told.
    #[error("cannot analyse {0}")]
    Unsupported(&'static str),
    #[error("more than {} {}", .0.most, .0.what)]
    Limit(&'static Limit),
}
