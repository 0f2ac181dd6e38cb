//! A query's answer, between the bytes of C and a typed value.

use cltape_api::info::Type;
use cltape_api::{Class, Id, Pointer, Value};

use crate::raw::{self, WORD};

fn width(answer: Type) -> usize {
    if answer.is_narrow() { WORD } else { answer.element_size() }
}

/// Turns a size in this process's bytes into one that counts a pointer as 8 bytes.
pub(crate) fn widen(answer: Type, size: u64) -> u64 {
    size.saturating_mul((answer.element_size() / width(answer)) as u64)
}

/// The inverse of [`widen`].
pub(crate) fn narrow(answer: Type, size: u64) -> u64 {
    size / (answer.element_size() / width(answer)) as u64
}

/// Reads an answer that a driver wrote. `id_of` names the handles in it.
///
/// # Safety
/// `size` bytes are readable at `address`, and any string pointers among them are valid.
pub(crate) unsafe fn read(
    answer: Type,
    address: u64,
    size: u64,
    id_of: impl Fn(Class, u64) -> Id,
) -> Value {
    let width = width(answer);
    let count = size / width as u64;
    if width == 1 || !size.is_multiple_of(width as u64) {
        // SAFETY: the caller's promise.
        return Value::from_bytes(unsafe { raw::bytes(address, size) });
    }
    // SAFETY: the caller's promise.
    let mut ints = unsafe { raw::ints(address, count, width) };
    match (answer, ints.as_slice()) {
        (Type::Uint | Type::Symbol(_) | Type::Ulong | Type::Flags(_) | Type::Size, &[int]) => {
            Value::Int(int)
        }
        (Type::SignedSymbol(_), &[int]) => Value::Int(int as i32 as u64),
        // SAFETY: the driver has just given this pointer.
        (Type::Address, &[address]) => Value::pointer(unsafe { Pointer::from_c(address) }),
        (Type::Handle(class), &[handle]) => Value::handle(id_of(class, handle)),
        (Type::Handle(class) | Type::Handles(class), handles) => {
            Value::Ids(handles.iter().map(|&handle| id_of(class, handle)).collect())
        }
        (Type::Properties(list), _) => {
            raw::map_handles(list, &mut ints, |class, handle| id_of(class, handle).to_int());
            Value::Ints(ints)
        }
        (Type::Strings, pointers) => Value::Blobs(
            pointers
                .iter()
                // SAFETY: the caller's promise.
                .map(|&at| (at != 0).then(|| unsafe { raw::string(at) }.into()))
                .collect(),
        ),
        (Type::Uints | Type::Format | Type::Sizes, _) => Value::Ints(ints),
        // SAFETY: the caller's promise.
        _ => Value::from_bytes(unsafe { raw::bytes(address, size) }),
    }
}

/// Writes as much of an answer as there is room for. `handle_of` gives the pointer for an id.
///
/// # Safety
/// `capacity` bytes are writable at `address`. For binaries they hold pointers, each null or with
/// room for its binary.
pub(crate) unsafe fn write(
    answer: Type,
    value: &Value,
    address: u64,
    capacity: u64,
    handle_of: impl Fn(Id) -> u64,
) {
    let width = width(answer).max(4);
    let room = usize::try_from(capacity / width as u64).unwrap_or(usize::MAX);
    let put = |ints: &mut dyn Iterator<Item = u64>| {
        // SAFETY: at most `room` integers are written, and they fit in `capacity`.
        unsafe { raw::write_ints(address, width, ints.take(room)) }
    };
    match value {
        Value::Bytes(bytes) => {
            let length = capacity.min(bytes.len() as u64);
            // SAFETY: `length` is within `capacity`.
            unsafe { raw::bytes_mut(address, length) }.copy_from_slice(&bytes[..length as usize]);
        }
        Value::Ints(ints) => {
            let mut ints = ints.clone();
            if let Type::Properties(list) = answer {
                raw::map_handles(list, &mut ints, |_, id| Id::from_int(id).map_or(0, &handle_of));
            }
            put(&mut ints.into_iter());
        }
        Value::Id(_) | Value::Ids(_) => put(&mut value.ids().iter().map(|&id| handle_of(id))),
        Value::Blobs(binaries) if answer == Type::Binaries => {
            for (index, binary) in binaries.iter().enumerate().take(room) {
                // SAFETY: the index is within `room`.
                let place = unsafe { raw::int(address + (index * WORD) as u64, WORD) };
                if let (Some(binary), true) = (binary, place != 0) {
                    // SAFETY: the caller's promise.
                    unsafe { raw::bytes_mut(place, binary.len() as u64) }.copy_from_slice(binary);
                }
            }
        }
        // The application may keep these strings for good, so they are never freed.
        Value::Blobs(strings) => put(&mut strings.iter().map(|string| {
            string.as_ref().map_or(0, |text| [text, &[0][..]].concat().leak().as_ptr() as u64)
        })),
        _ => put(&mut std::iter::once(value.int())),
    }
}
