//! The entry of a usual `clSetKernelArg`. Its fields have fixed places, which makes it several times
//! cheaper to write than an [`Item`](super::Item).

use cltape_api::{Argument, Id, Value};

/// An entry starts with one of these tags, where an item has the number of its variant. The tag
/// gives the kind of the argument's value.
const NULL: u8 = 0x7d;
const HANDLE: u8 = 0x7e;
const BYTES: u8 = 0x7f;

/// The tag, the size, a 16-bit index, the thread, the time and the kernel. The value follows.
const HEAD: usize = 20;
const LARGEST_VALUE: usize = 64;

pub(super) type Buffer = [u8; HEAD + LARGEST_VALUE];

pub(super) fn is_entry(entry: &[u8]) -> bool {
    matches!(entry.first(), Some(NULL..=BYTES))
}

/// `None` if the argument does not fit.
#[inline]
pub(super) fn write<'a>(
    buffer: &'a mut Buffer,
    thread: u32,
    time: u64,
    argument: &Argument,
) -> Option<&'a [u8]> {
    let (size, index) = (u8::try_from(argument.size).ok()?, u16::try_from(argument.index).ok()?);
    let (tag, value): (_, &[u8]) = match &argument.value {
        Value::Null => (NULL, &[]),
        Value::Id(id) => (HANDLE, &u32::from(*id).to_le_bytes()),
        Value::Bytes(bytes) => (BYTES, bytes),
        _ => return None,
    };
    let entry = buffer.get_mut(..HEAD + value.len())?;
    let first = u64::from(tag) | u64::from(size) << 8 | u64::from(index) << 16;
    entry[..8].copy_from_slice(&(first | u64::from(thread) << 32).to_le_bytes());
    entry[8..16].copy_from_slice(&time.to_le_bytes());
    entry[16..HEAD].copy_from_slice(&u32::from(argument.kernel).to_le_bytes());
    match value.len() {
        // A handle or a usual scalar is copied with no call to `memcpy`.
        4 => entry[HEAD..][..4].copy_from_slice(value),
        _ => entry[HEAD..].copy_from_slice(value),
    }
    Some(entry)
}

/// Gives the thread and the time too.
pub(super) fn read(entry: &[u8]) -> Option<(u32, u64, Argument)> {
    let (&[tag, size, low, high], rest) = entry.split_first_chunk()?;
    let (thread, rest) = rest.split_first_chunk()?;
    let (time, rest) = rest.split_first_chunk()?;
    let (kernel, value) = rest.split_first_chunk()?;
    let id = |bytes| Id::try_from(u32::from_le_bytes(bytes)).ok();
    let value = match tag {
        NULL => Value::Null,
        HANDLE => Value::Id(id(value.try_into().ok()?)?),
        _ => Value::from_bytes(value),
    };
    let (index, size) = (u16::from_le_bytes([low, high]).into(), size.into());
    let argument = Argument { kernel: id(*kernel)?, index, size, value };
    Some((u32::from_le_bytes(*thread), u64::from_le_bytes(*time), argument))
}

#[cfg(test)]
mod tests {
    use cltape_api::{Argument, Class, Id, Value};

    use super::{is_entry, read, write};

    #[test]
    fn an_argument_comes_back_whole_or_is_not_written() {
        let kernel = Id::new(Class::Kernel, 70_000);
        for (index, size, value, fits) in [
            (0, 255, Value::Null, true),
            (65_535, 8, Value::Id(Id::new(Class::Mem, 3)), true),
            (1, 0, Value::from_bytes(&[]), true),
            (1, 64, Value::from_bytes(&[7; 64]), true),
            (1, 65, Value::from_bytes(&[7; 65]), false),
            (65_536, 4, Value::from_bytes(&[7; 4]), false),
            (0, 256, Value::Null, false),
            (0, 8, Value::pointer(16), false),
        ] {
            let (argument, buffer) = (Argument { kernel, index, size, value }, &mut [0; _]);
            let entry = write(buffer, 9, u64::MAX, &argument).filter(|entry| is_entry(entry));
            assert_eq!(entry.and_then(read), fits.then_some((9, u64::MAX, argument)));
        }
    }
}
