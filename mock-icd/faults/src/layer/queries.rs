//! The size-then-value protocol, for answers that a rule changes.

use cltape_api::{Call, Kind, Reply, Value, cl, info};

/// The position of a query's answer. Its capacity comes before it, and its size after.
fn position(query: &Call) -> usize {
    query.position(|kind| matches!(kind, Kind::OutInfo(..))).expect("only called for queries")
}

/// All of the answer to a query, however it was asked, or its error.
pub(super) fn whole(query: &Call, driver: &dyn Fn(&Call) -> Reply) -> Result<Value, i32> {
    let at = position(query);
    let ask = |capacity, room, wanted| {
        let mut query = query.clone();
        query.values[at - 1] = Value::Int(capacity);
        query.values[at] = room;
        query.values[at + 1] = Value::Present;
        let reply = driver(&query);
        let output = reply.outputs.into_iter().find(|output| usize::from(output.0) == wanted);
        let output = output.map_or_else(|| Value::from_bytes(&[]), |output| output.1);
        if reply.status == cl::CL_SUCCESS { Ok(output) } else { Err(reply.status) }
    };
    ask(ask(0, Value::Null, at + 1)?.int(), Value::Present, at)
}

/// The reply of a driver that follows the spec, and whose answer is `value`.
pub(super) fn respond(query: &Call, value: Value) -> Reply {
    let at = position(query);
    let size = info::type_of(query.query().unwrap_or_default()).size_of(&value);
    let reply = Reply::default().with(at + 1, Value::Int(size));
    match query.values[at] {
        Value::Null => reply,
        _ if query.values[at - 1].int() < size => Reply::status(cl::CL_INVALID_VALUE),
        _ => reply.with(at, value),
    }
}
