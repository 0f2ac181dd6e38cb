//! What a capture holds. The order of fields and variants is part of the format: add variants at
//! the end, and new facts about a call as a new [`Attachment`].

use std::fmt;

use cltape_api::{Bytes, Call, Id, Reply};
use cltape_source::Include;
use serde::{Deserialize, Serialize};

use crate::Blob;
use crate::redacted::Redacted;

/// The command that was recorded. It is empty where no `cltape record` ran it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Run {
    pub command: Vec<String>,
    pub exit: Option<Exit>,
    /// The functions that `libOpenCL.so` exported, where that was a vendor's driver and no loader.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub exports: Vec<String>,
    /// It was recorded with `--steady`, and so each replay is steady too.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub steady: bool,
    /// The capture also holds later runs, from `--append`.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub appended: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Exit {
    Status(i32),
    Signal(i32),
}

/// One process that made OpenCL calls.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Process {
    pub purpose: Purpose,
    pub command: Vec<String>,
    /// As Rust names it: `x86_64`, `aarch64`, `arm`.
    pub architecture: String,
    /// Nanoseconds after the first process began to use OpenCL.
    pub started: u64,
    /// Whether the records up to [`Record::Fork`] are a copy of its parent's.
    pub forked: bool,
    #[serde(skip_serializing_if = "Stack::is_plain")]
    pub stack: Stack,
    #[serde(skip_serializing_if = "Redacted::is_nothing")]
    pub redacted: Redacted,
}

impl From<Purpose> for Process {
    fn from(purpose: Purpose) -> Process {
        Process { purpose, ..Process::default() }
    }
}

/// What answered a process, where that was not a real driver alone.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Stack {
    /// The name of the emulated device.
    pub emulated: Option<String>,
    /// Its kernels were not run.
    pub dry: bool,
    /// The answers came from another capture.
    pub replayed: bool,
    /// The fault rules that were added, each as RON.
    pub faults: Vec<String>,
    pub seed: u64,
}

impl Stack {
    pub fn is_plain(&self) -> bool {
        *self == Stack::default()
    }
}

impl fmt::Display for Stack {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.emulated {
            Some(name) => write!(f, "an emulated device ({name}), not on hardware")?,
            None if self.replayed => f.write_str("a replay of another capture")?,
            None => f.write_str("a real driver")?,
        }
        f.write_str(if self.dry { "; no kernel ran" } else { "" })?;
        f.write_str(if self.faults.is_empty() { "" } else { "; with injected faults" })?;
        if self.seed == 0 { Ok(()) } else { write!(f, "; seed {}", self.seed) }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Purpose {
    #[default]
    Application,
    /// cltape's own process, which asks every device everything.
    Description,
}

/// Times are nanoseconds since the process began to use OpenCL. Threads count from 1.
// Nearly every record is a call, so boxing that variant would only add an allocation.
#[allow(clippy::large_enum_variant)]
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub enum Record {
    /// Stands where the call began.
    Call(Recorded),
    /// The innermost overlapped call of this thread returned here.
    Return {
        thread: u32,
    },
    Callback {
        thread: u32,
        time: u64,
        notified: Notified,
    },
    /// Something that the application used and the capture does not hold.
    Gap {
        what: String,
    },
    /// The process was forked here.
    Fork,
    /// A fatal signal inside the driver: in this thread's call, or else on a thread of its own.
    Crash {
        signal: i32,
        thread: Option<u32>,
    },
    /// The process called `exit`, from inside this thread's call if one is given.
    Exit {
        status: i32,
        thread: Option<u32>,
    },
    /// A fatal signal in the application's own code.
    OwnCrash {
        signal: i32,
    },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(remote = "Self")]
pub struct Recorded {
    pub thread: u32,
    pub time: u64,
    /// Cheap calls are not timed.
    pub duration: Option<u64>,
    pub call: Call,
    /// `None` if the call never returned.
    pub reply: Option<Reply>,
    /// Whether other records come before the call's [`Record::Return`]. If not, it has none.
    pub overlapped: bool,
    pub attachments: Vec<Attachment>,
}

/// What the recorder learnt about a call beyond its arguments and reply.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub enum Attachment {
    /// The host bytes that the command took, without row padding.
    Sent(Blob),
    /// The bytes that it gave the host, without row padding.
    Received(Blob),
    /// The command ended with this error.
    Failed(i32),
    /// The host had changed the memory at this address, which it shares with the device.
    SharedBefore { address: u64, content: Blob },
    /// What shared memory held once the command had completed.
    SharedAfter { address: u64, content: Blob },
    /// A file that a build may include. `from` counts among the call's includes.
    Include {
        name: String,
        from: Option<u32>,
        #[serde(with = "crate::text::optional_text")]
        content: Option<Bytes>,
    },
    /// The name of one kernel that the call created, in order.
    KernelName(String),
    /// This call shows a bug: a correct driver succeeds, and gives these bytes.
    Expected(Option<Blob>),
    /// What the kernels of a command printed, and whether that went through C's `stdout`.
    Printed { text: Blob, is_buffered: bool },
}

/// What a callback was told.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub enum Notified {
    Object(#[serde(with = "crate::text::handle")] Id),
    Event {
        #[serde(with = "crate::text::handle")]
        event: Id,
        status: i32,
    },
    ContextError(String),
    SvmFree,
}

impl Attachment {
    pub fn blob(&self) -> Option<Blob> {
        match self {
            Attachment::Sent(blob)
            | Attachment::Received(blob)
            | Attachment::Expected(Some(blob))
            | Attachment::Printed { text: blob, .. }
            | Attachment::SharedBefore { content: blob, .. }
            | Attachment::SharedAfter { content: blob, .. } => Some(*blob),
            _ => None,
        }
    }

    pub(crate) fn rename_blob(&mut self, name: Blob) {
        if let Attachment::Sent(blob)
        | Attachment::Received(blob)
        | Attachment::Expected(Some(blob))
        | Attachment::Printed { text: blob, .. }
        | Attachment::SharedBefore { content: blob, .. }
        | Attachment::SharedAfter { content: blob, .. } = self
        {
            *blob = name;
        }
    }
}

impl Record {
    pub fn attachments(&self) -> &[Attachment] {
        match self {
            Record::Call(recorded) => &recorded.attachments,
            _ => &[],
        }
    }

    pub(crate) fn time_mut(&mut self) -> Option<&mut u64> {
        match self {
            Record::Call(Recorded { time, .. }) | Record::Callback { time, .. } => Some(time),
            _ => None,
        }
    }

    /// Whether a call has one value for each parameter, and outputs only where it has them, each once.
    pub(crate) fn is_well_formed(&self) -> bool {
        let Record::Call(Recorded { call, reply, .. }) = self else { return true };
        let params = call.row().params;
        let is_output = |at: u8| params.get(usize::from(at)).is_some_and(|p| p.kind.is_output());
        call.values.len() == params.len()
            && reply.iter().flat_map(|reply| &reply.outputs).all(|(at, _)| is_output(*at))
            && reply.iter().all(|reply| reply.outputs.is_sorted_by(|a, b| a.0 < b.0))
    }
}

impl Recorded {
    pub fn sent(&self) -> Option<Blob> {
        self.attachments.iter().find(|found| matches!(found, Attachment::Sent(_)))?.blob()
    }

    /// The names of the kernels that `clCreateKernelsInProgram` gave, in their order.
    pub fn kernel_names(&self) -> Vec<String> {
        let names = self.attachments.iter().filter_map(|attachment| match attachment {
            Attachment::KernelName(name) => Some(name.clone()),
            _ => None,
        });
        names.collect()
    }

    /// The files that a build may have read.
    pub fn includes(&self) -> Vec<Include> {
        let mut includes = Vec::new();
        for attachment in &self.attachments {
            if let Attachment::Include { name, from, content } = attachment {
                let from = from.map(|from| from as usize).filter(|&from| from < includes.len());
                let content = content.as_deref().map(Vec::from);
                includes.push(Include { name: name.clone(), from, content });
            }
        }
        includes
    }

    pub fn received(&self) -> Option<Blob> {
        self.attachments.iter().find(|found| matches!(found, Attachment::Received(_)))?.blob()
    }
}
