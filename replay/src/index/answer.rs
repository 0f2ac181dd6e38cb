//! Answers, with nothing in them that belongs to the recorded process: no handles, no addresses.

use cltape_api::{Call, Kind, Reply, Value};
use cltape_format::Blob;

use super::table::Verdict;

/// How a driver ended a call other than by returning.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Termination {
    Crash(i32),
    Exit(i32),
    Hang,
}

// Nearly every answer is a reply, and each is behind an `Arc` already.
#[allow(clippy::large_enum_variant)]
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Answer {
    Replied(Replied),
    /// The driver said what the object model says.
    Structural,
    /// It holds a handle or an address that has no counterpart in another process.
    Unportable,
    Termination(Termination),
    /// The process ended for another reason while the call was under way.
    Interrupted(Termination),
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Replied {
    /// A new object or pointer is `Present`, and a list of them their number. A mapping inside the
    /// application's own memory is its offset there.
    pub(crate) reply: Reply,
    pub(crate) kernel_names: Vec<String>,
    /// What new shared memory held.
    pub(crate) contents: Option<Blob>,
    /// What the context's callback was told during the call.
    pub(crate) messages: Vec<String>,
    /// Whether the call's own callback ran during it.
    pub(crate) notified: bool,
}

impl Answer {
    pub(crate) fn plain(reply: Reply) -> Answer {
        Answer::Replied(Replied { reply, ..Replied::default() })
    }

    /// Any other kind of answer has been dealt with by the time that this is asked for.
    pub(crate) fn replied(&self) -> &Replied {
        match self {
            Answer::Replied(replied) => replied,
            other => unreachable!("{other:?} is not a reply"),
        }
    }

    /// Whether the call returned, and how well.
    fn verdict(&self) -> Result<(i32, bool), Option<Termination>> {
        match self {
            Answer::Replied(Replied { reply, .. }) => Ok((reply.status, reply.result.is_null())),
            Answer::Structural => Ok((0, true)),
            Answer::Unportable => Err(None),
            Answer::Termination(termination) | Answer::Interrupted(termination) => {
                Err(Some(*termination))
            }
        }
    }
}

impl Verdict for Answer {
    /// Times, counts and free memory vary, and any of them is as true as another.
    fn agrees(&self, other: &Answer) -> bool {
        self.verdict() == other.verdict()
    }

    fn is_weak(&self) -> bool {
        matches!(self, Answer::Interrupted(_))
    }
}

impl Replied {
    /// The reply to any call but a query. `host` is the application's memory behind its object.
    pub(crate) fn of(call: &Call, reply: &Reply, host: Option<std::ops::Range<u64>>) -> Replied {
        let result = match (&reply.result, host) {
            (Value::Null, _) => Value::Null,
            (Value::Address(at), Some(host)) if host.contains(&at.address()) => {
                Value::Int(at.address() - host.start)
            }
            _ => Value::Present,
        };
        let outputs = reply.outputs.iter().filter_map(|(at, value)| {
            match call.row().params[usize::from(*at)].kind {
                Kind::OutEvent => None,
                Kind::OutObject(_) => Some((*at, Value::Present)),
                Kind::OutHandles(..) => Some((*at, Value::Int(value.ids().len() as u64))),
                _ => Some((*at, value.clone())),
            }
        });
        Replied {
            reply: Reply { status: reply.status, result, outputs: outputs.collect() },
            ..Replied::default()
        }
    }
}

/// What came of a command once it ran.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Outcome {
    pub(crate) status: i32,
    pub(crate) received: Option<Blob>,
    /// It gives the host data, but the recorded process never waited for that.
    pub(crate) is_unfilled: bool,
    /// The data is not defined, so any that was recorded will do.
    pub(crate) is_loose: bool,
    /// The driver crashed with this signal while the command ran.
    pub(crate) crash: Option<i32>,
    /// A later command raced with it, so it only stands for a run with the same race.
    pub(crate) race: Option<u64>,
    /// What its kernels printed, and whether that went through C's `stdout`.
    pub(crate) printed: Option<(Blob, bool)>,
}

impl Verdict for Outcome {
    fn agrees(&self, other: &Outcome) -> bool {
        (self.status, self.crash) == (other.status, other.crash)
            && (self.received == other.received || (self.is_loose && other.is_loose))
    }

    fn is_weak(&self) -> bool {
        self.is_unfilled && self.crash.is_none()
    }
}

/// What shared memory held after a command.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Snapshot {
    pub(crate) content: Blob,
    pub(crate) is_loose: bool,
}

impl Verdict for Snapshot {
    fn agrees(&self, other: &Snapshot) -> bool {
        self.content == other.content || (self.is_loose && other.is_loose)
    }
}
