//! One finding, with all that is known about it.

use serde::{Deserialize, Serialize};

use crate::Kind;

/// Make one with [`Finding::new`], and set the fields that are known.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Finding {
    pub kind: Kind,
    /// What happened the first time, with its numbers: "a write of 4 B at offset 4096 of 4096 B".
    pub message: String,
    /// Tells apart findings of one kind that have no location, such as the rule that a call broke.
    pub rule: Option<String>,
    pub kernel: Option<String>,
    /// The first is where it happened. A race has the other access as its second.
    pub locations: Vec<Location>,
    /// The global id, with a number for each dimension of the launch.
    pub work_item: Option<Vec<u64>>,
    pub argument: Option<Argument>,
    /// The OpenCL call that it happened in.
    pub call: Option<String>,
    /// The memory object and the call that made it.
    pub memory: Option<String>,
    /// These two replace the words of the kind.
    pub why: Option<String>,
    pub fix: Option<String>,
    pub assumed: Option<Assumed>,
    /// Worth knowing, and no reason to fail the run.
    pub is_note: bool,
    pub devices: Vec<String>,
    pub count: u64,
}

/// A place in OpenCL C source.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Location {
    /// An included file. `None` is the source that the application gave.
    pub file: Option<String>,
    /// These count from 1, and the column counts bytes. A column of 0 is not known.
    pub line: u32,
    pub column: u32,
    /// The whole line, without its ending.
    pub text: String,
    /// Words to put beside the caret.
    pub label: String,
}

/// A kernel's argument.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Argument {
    pub index: u32,
    pub name: String,
}

/// A fact about the device that nobody has measured.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Assumed {
    /// "CL_KERNEL_WORK_GROUP_SIZE is 256"
    pub value: String,
    /// A sentence that says how to give the true value.
    pub how_to_override: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Severity {
    Error,
    /// It rests on an assumed value, and fails the run only if the user asks for that.
    Warning,
    Note,
}

impl Severity {
    pub fn name(self) -> &'static str {
        match self {
            Severity::Error => "error",
            Severity::Warning => "warning",
            Severity::Note => "note",
        }
    }
}

impl Finding {
    pub fn new(kind: Kind, message: impl Into<String>) -> Finding {
        Finding {
            kind,
            message: message.into(),
            rule: None,
            kernel: None,
            locations: Vec::new(),
            work_item: None,
            argument: None,
            call: None,
            memory: None,
            why: None,
            fix: None,
            assumed: None,
            is_note: kind == Kind::Leak,
            devices: Vec::new(),
            count: 1,
        }
    }

    #[must_use]
    pub fn at(mut self, location: Location) -> Finding {
        self.locations.push(location);
        self
    }

    pub fn severity(&self) -> Severity {
        match (self.is_note, &self.assumed) {
            (true, _) => Severity::Note,
            (false, Some(_)) => Severity::Warning,
            (false, None) => Severity::Error,
        }
    }

    pub fn why(&self) -> &str {
        self.why.as_deref().unwrap_or(self.kind.why())
    }

    pub fn fix(&self) -> &str {
        self.fix.as_deref().unwrap_or(self.kind.fix())
    }
}

impl Location {
    /// A place in `source`, which is the text of `file`.
    pub fn in_source(source: &str, file: Option<String>, line: u32, column: u32) -> Location {
        let text = line.checked_sub(1).and_then(|index| source.lines().nth(index as usize));
        Location { file, line, column, text: text.unwrap_or("").to_owned(), label: String::new() }
    }

    #[must_use]
    pub fn labelled(self, label: impl Into<String>) -> Location {
        Location { label: label.into(), ..self }
    }
}
