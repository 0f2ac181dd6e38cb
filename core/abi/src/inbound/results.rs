//! A reply to the application's output parameters and return value.

use cltape_api::{Call, Kind, Reply, Returns, Value, info};

use super::{extensions, handles};
use crate::answer;
use crate::raw::{self, WORD};

/// Writes no more than the call has room for, whatever the reply holds.
///
/// # Safety
/// `words` are the C arguments of `call`.
pub(super) unsafe fn write(call: &Call, reply: &Reply, words: &[u64]) -> u64 {
    let params = call.row().params;
    for (position, value) in &reply.outputs {
        let position = usize::from(*position);
        if let Some(&at) = words.get(position).filter(|&&at| at != 0) {
            // SAFETY: the application passed `at` for this parameter.
            unsafe { output(call, params[position].kind, value, at, words) };
        }
    }
    if let (Some(Kind::Errcode), Some(&at @ 1..)) =
        (params.last().map(|last| last.kind), words.last())
    {
        // SAFETY: the application passed `at` for the error code.
        unsafe { raw::write_ints(at, 4, [reply.status as u64]) };
    }
    match call.row().returns {
        Returns::Status | Returns::Nothing => reply.status as u64,
        Returns::Object(_) => handles::pointer(reply.result.id()),
        Returns::Pointer => reply.result.int(),
        Returns::Function => {
            extensions::address(&call.find(|kind| kind == Kind::Text).text(), &reply.result) as u64
        }
    }
}

/// # Safety
/// `at` is a pointer, not null, that the application passed for a parameter of this kind.
unsafe fn output(call: &Call, kind: Kind, value: &Value, at: u64, words: &[u64]) {
    let word = |position: u8| words[position as usize];
    let put = |width, room: u64, ints: &mut dyn Iterator<Item = u64>| {
        // SAFETY: `room` is the number of entries that the application provided.
        unsafe { raw::write_ints(at, width, ints.take(room as usize)) }
    };
    let int = &mut std::iter::once(value.int());
    let ints = &mut value.ints().iter().copied();
    let pointers = &mut value.ids().iter().map(|&id| handles::pointer(id));
    match kind {
        Kind::OutInfo(name, capacity) => {
            let answer = info::type_of(word(name) as u32);
            // SAFETY: the application provided this capacity.
            unsafe { answer::write(answer, value, at, word(capacity), handles::pointer) }
        }
        Kind::OutInfoSize => {
            let answer = info::type_of(call.query().unwrap_or(0));
            put(WORD, 1, &mut int.map(|size| answer::narrow(answer, size)));
        }
        Kind::OutHandles(_, entries) => put(WORD, word(entries), pointers),
        Kind::OutFormats(entries) => put(4, 2 * word(entries), ints),
        Kind::OutStatuses(count) => put(4, word(count), ints),
        Kind::OutSizes(count) => put(WORD, word(count), ints),
        Kind::OutCount | Kind::OutUint => put(4, 1, int),
        Kind::OutUlong => put(8, 1, int),
        Kind::OutSize => put(WORD, 1, int),
        Kind::OutEvent | Kind::OutObject(_) => {
            put(WORD, 1, &mut std::iter::once(handles::pointer(value.id())))
        }
        _ => {}
    }
}
