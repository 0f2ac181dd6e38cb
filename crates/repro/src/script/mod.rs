//! A trace as a program: its calls, and all that the host must do around them. A rerun interprets
//! it and the C export prints it, so the two do the same.
//!
//! Calls keep their recorded handles. Each pointer is an [`address`] in a numbered block, which is
//! host memory of the script's own or what an earlier call returned.

mod arguments;
mod lower;

use cltape_api::{Call, Id, Reply};
use cltape_format::Blob;
use serde::{Deserialize, Serialize};

use crate::numbers::Element;
pub(crate) use arguments::is_handle;

const OFFSET_BITS: u32 = 40;

/// A block that is never read, for pointers that only have to be there.
pub(crate) const DUMMY: u32 = 1;

pub(crate) fn address(block: u32, offset: u64) -> u64 {
    u64::from(block) << OFFSET_BITS | offset & ((1 << OFFSET_BITS) - 1)
}

/// The block and offset of an [`address`].
pub(crate) fn split(address: u64) -> (u32, u64) {
    ((address >> OFFSET_BITS) as u32, address & ((1 << OFFSET_BITS) - 1))
}

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Script {
    pub(crate) ops: Vec<Op>,
    /// The recorded devices, with those that do work first.
    pub(crate) devices: Vec<Wanted>,
    /// The items that cannot be issued, and why.
    #[serde(skip)]
    pub(crate) left_out: Vec<(usize, &'static str)>,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Wanted {
    pub(crate) id: Id,
    pub(crate) name: String,
    pub(crate) driver: String,
    /// How many earlier devices have the same name.
    pub(crate) twins: usize,
    pub(crate) device_type: u64,
}

// Nearly every op is a call, so boxing that variant would only add an allocation.
#[allow(clippy::large_enum_variant)]
#[derive(Serialize, Deserialize)]
pub(crate) enum Op {
    Call(Step),
    Allocate { block: u32, size: u64, content: Content, purpose: Purpose },
    Store { to: Span, data: Blob },
    Check(Check),
    Free { block: u32 },
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Step {
    /// The item of the trace that it is, or that it comes before.
    pub(crate) item: usize,
    /// It is a wait that the script needs, and no item.
    pub(crate) is_added: bool,
    pub(crate) call: Call,
    /// As recorded. It names the objects and the block that the call gives.
    pub(crate) reply: Option<Reply>,
    /// Whether its status means anything on another device, or in another run.
    pub(crate) is_compared: bool,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) enum Content {
    Filled(u8),
    Data(Blob),
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Purpose {
    Input,
    Output,
    /// A memory object uses it for as long as that lives.
    Lent,
}

/// Rows of bytes.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Span {
    pub(crate) address: u64,
    /// Bytes in a row, rows in a slice, and slices.
    pub(crate) size: [u64; 3],
    pub(crate) pitch: Pitch,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) enum Pitch {
    Fixed([u64; 2]),
    /// As the call that mapped the block answered. The rows of a 1D array are its slices.
    Mapped {
        is_1d_array: bool,
    },
}

/// The bytes that a command gave the host.
#[derive(Serialize, Deserialize)]
pub(crate) struct Check {
    pub(crate) item: usize,
    pub(crate) at: Span,
    pub(crate) recorded: Option<Blob>,
    pub(crate) element: Element,
    /// Some of them may never have been written.
    pub(crate) is_doubtful: bool,
}

impl Script {
    pub(crate) fn steps(&self) -> impl Iterator<Item = (usize, &Step)> {
        self.ops.iter().enumerate().filter_map(|(at, op)| match op {
            Op::Call(step) => Some((at, step)),
            _ => None,
        })
    }

    pub(crate) fn checks(&self) -> impl Iterator<Item = (usize, &Check)> {
        self.ops.iter().enumerate().filter_map(|(at, op)| match op {
            Op::Check(check) => Some((at, check)),
            _ => None,
        })
    }
}
