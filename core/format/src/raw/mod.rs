//! The raw files that a recording process appends to, and their packing into a capture.
//!
//! Each process has `NAME.calls`, a log of [`Item`]s, and `NAME.data`, its larger payloads.

mod argument;
mod data;
mod limits;
mod pack;
mod stream;
mod tape;

use std::borrow::Cow;

use cltape_api::{Argument, Call, Reply};
use serde::{Deserialize, Serialize};
use twox_hash::XxHash3_64;

pub(crate) use limits::Budget;
pub use limits::{LimitReached, Limits, Size};
pub use pack::Folder;
pub use tape::{Begun, Mark, Tape};

use crate::{Attachment, Blob, Process, Record};

const MAGIC: &[u8; 8] = b"CLTRAW\r\n";
/// Version 1 had neither [`SUCCEEDED`] nor the entries of [`argument`], and version 2 no parts.
const VERSION: u32 = 3;
const CALLS: &str = "calls";
const DATA: &str = "data";

/// Where the log's prefix holds the signal and thread of a crash, as two 32-bit words.
const CRASH_AT: usize = 12;
/// Stored in place of a thread's number, for a crash on a driver's thread or in the application.
const DRIVER_THREAD: u32 = 0;
const APPLICATION: u32 = u32::MAX;
/// Where it holds the reason why recording stopped, as NUL-terminated text.
const STOPPED_AT: usize = 20;

/// These bits of a call's checksum are flipped once it has returned 0, with no entry in between.
/// That takes one store, so it is as safe from a crash as a second entry, and cheaper.
const SUCCEEDED: u32 = 0x5ccc_e55e;

/// One entry of the log. `call` is the offset of the entry that began the call.
// An item lives on the stack while it is written, and boxing a call would allocate.
#[allow(clippy::large_enum_variant)]
#[derive(Serialize, Deserialize)]
enum Item<'a> {
    Start {
        process: String,
        /// Nanoseconds since 1970, which only serve to order processes.
        clock: u64,
        /// The process that this one was forked from, and the length of its log then.
        parent: Option<(String, u64)>,
    },
    Call {
        thread: u32,
        time: u64,
        call: Cow<'a, Call>,
    },
    Return {
        call: u64,
        duration: Option<u64>,
        reply: Cow<'a, Reply>,
    },
    Attach {
        call: u64,
        attachment: Cow<'a, Attachment>,
    },
    Data {
        blob: Blob,
        bytes: Cow<'a, [u8]>,
    },
    /// An item too large for the log, stored as a payload.
    Spilled(Blob),
    Other(Cow<'a, Record>),
    /// Only version 1 wrote this.
    Argument {
        thread: u32,
        time: u64,
        argument: Cow<'a, Argument>,
    },
    /// The return of a `clSetKernelArg`.
    Status {
        call: u64,
        status: i32,
    },
    /// A payload that was cut into parts, and the payload that lists them.
    Parts {
        blob: Blob,
        list: Blob,
    },
}

/// The start of an [`Item`], which is all that it takes to tell which call it belongs to.
#[derive(Deserialize)]
enum ItemHeader {
    Start,
    Call,
    Return(u64),
    Attach(u64),
    Data(Blob),
    Spilled(Blob),
    Other,
    Argument,
    Status(u64),
    Parts(Blob),
}

#[inline]
fn checksum(entry: &[u8]) -> u32 {
    XxHash3_64::oneshot(entry) as u32
}

fn this_process(known: &Process) -> Process {
    // The command line of cltape's own process is left out, since it would only disclose paths.
    let is_application = known.purpose == crate::Purpose::Application;
    let command = if is_application { crate::session::command_line() } else { Vec::new() };
    Process { command, architecture: std::env::consts::ARCH.into(), ..known.clone() }
}
