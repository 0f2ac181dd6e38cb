//! The size-then-value protocol of queries and lists: one whole answer serves every way to ask.

use cltape_api::{Call, Kind, Reply, Value, cl, info};

use crate::key::Key;

/// The room that a query has for its answer.
#[derive(Clone, Copy)]
pub(crate) struct Room<'a> {
    call: &'a Call,
    /// The position of the answer. Its capacity comes before it, and its size after.
    at: usize,
}

/// The keys of what can be known of a query.
pub(crate) fn whole_key(key: Key) -> Key {
    Key::of((key, "whole"))
}

pub(crate) fn size_key(key: Key) -> Key {
    Key::of((key, "size"))
}

/// The key of a query exactly as it was asked.
pub(crate) fn exact_key(key: Key, call: &Call) -> Key {
    let capacity = call.find(|kind| matches!(kind, Kind::Capacity | Kind::Entries)).int();
    let outputs = call.params().filter(|(param, _)| param.kind.is_output()).map(|(_, value)| value);
    // Binaries are written through an array of pointers, any of which may be null.
    let given = outputs.flat_map(|value| {
        std::iter::once(!value.is_null()).chain(value.ints().iter().map(|&at| at != 0))
    });
    Key::of((
        key,
        capacity,
        given.fold(0u64, |bits, is_given| bits.rotate_left(1) ^ u64::from(is_given)),
    ))
}

impl<'a> Room<'a> {
    pub(crate) fn of(call: &'a Call) -> Option<Room<'a>> {
        let at = call.position(|kind| {
            matches!(kind, Kind::OutInfo(..) | Kind::OutHandles(..) | Kind::OutFormats(_))
        })?;
        Some(Room { call, at })
    }

    pub(crate) fn wants_value(self) -> bool {
        !self.call.values[self.at].is_null()
    }

    fn wants_size(self) -> bool {
        !self.call.values[self.at + 1].is_null()
    }

    fn output(self, reply: &Reply, offset: usize) -> Option<&Value> {
        reply
            .outputs
            .iter()
            .find(|(at, _)| usize::from(*at) == self.at + offset)
            .map(|(_, value)| value)
    }

    fn measure(self, value: &Value) -> u64 {
        match self.call.query() {
            Some(name) => info::type_of(name).size_of(value),
            None => (value.ids().len() + value.ints().len() / 2) as u64,
        }
    }

    /// What a recorded reply tells of the query however it is asked: all of its answer, or its error.
    pub(crate) fn whole(self, reply: &Reply) -> Option<Reply> {
        if reply.status != cl::CL_SUCCESS {
            let is_about_room =
                reply.status == cl::CL_INVALID_VALUE && (self.wants_value() || !self.wants_size());
            return (!is_about_room).then(|| Reply::status(reply.status));
        }
        let size = self.output(reply, 1)?.int();
        let empty = if self.call.query().is_some() {
            Value::from_bytes(&[])
        } else {
            Value::Ints(Default::default())
        };
        let value = self.output(reply, 0).cloned().or((size == 0).then_some(empty))?;
        let is_whole = self.measure(&value) == size && !value.blobs().contains(&None);
        is_whole.then(|| Reply { result: value, ..Reply::default() })
    }

    pub(crate) fn size(self, reply: &Reply) -> Option<Reply> {
        let size = self.output(reply, 1).filter(|_| reply.status == cl::CL_SUCCESS)?;
        Some(Reply::default().with(self.at + 1, size.clone()))
    }

    /// The reply of a driver that follows the spec, and whose answer is `value`.
    pub(crate) fn respond(self, value: &Value) -> Reply {
        let (size, capacity) = (self.measure(value), self.call.values[self.at - 1].int());
        let is_wrong = match (self.call.query(), self.wants_value()) {
            (Some(_), wants_value) => wants_value && capacity < size,
            (None, true) => capacity == 0,
            (None, false) => !self.wants_size(),
        };
        if is_wrong {
            return Reply::status(cl::CL_INVALID_VALUE);
        }
        let reply = Reply::default().with(self.at + 1, Value::Int(size));
        // The C boundary writes no more of a list than there is room for.
        if self.wants_value() { reply.with(self.at, value.clone()) } else { reply }
    }

    /// Whether the application could not tell two replies apart.
    pub(crate) fn looks_same(self, first: &Reply, second: &Reply) -> bool {
        let same = |offset| self.output(first, offset) == self.output(second, offset);
        first.status == second.status
            && (!self.wants_value() || same(0))
            && (!self.wants_size() || same(1))
    }
}
