//! Reading a record from postcard's wire format.
//!
//! Through serde, a call is built and moved several times over, and that would be most of the time
//! that opening a capture takes. So calls are decoded here, reusing the memory of the last call.

use cltape_api::{Call, Callback, Change, Entry, Id, Reply, Value};
use serde::de::DeserializeOwned;

use crate::reader::damaged;
use crate::{Error, Record, Recorded};

/// The lists of one record have at most this many elements. An element can be one byte in the file,
/// and take many times that in memory.
const MOST_ELEMENTS: usize = 8 << 20;

#[derive(Clone, Copy)]
struct Input<'a> {
    bytes: &'a [u8],
    elements: usize,
}

/// Overwrites `record` with the first in `bytes`, and gives its length.
#[inline]
pub(crate) fn record(bytes: &[u8], record: &mut Record) -> Result<usize, Error> {
    let mut input = Input { bytes, elements: 0 };
    match input.record(record) {
        Some(()) => Ok(bytes.len() - input.bytes.len()),
        None if input.elements > MOST_ELEMENTS => {
            Err(Error::Limit("one call has over 8 MiB of handles and numbers"))
        }
        None => Err(damaged("a record makes no sense")),
    }
}

impl<'a> Input<'a> {
    #[inline(always)]
    fn record(&mut self, record: &mut Record) -> Option<()> {
        let whole = self.bytes;
        if self.int()? != 0 {
            self.bytes = whole;
            *record = self.apart(Input::other)?;
            return Some(());
        }
        if !matches!(record, Record::Call(_)) {
            let (thread, time, duration, reply, overlapped, attachments) = Default::default();
            let call = Call { entry: Entry::clFlush, values: Default::default() };
            *record = Record::Call(Recorded {
                thread,
                time,
                duration,
                call,
                reply,
                overlapped,
                attachments,
            });
        }
        let Record::Call(recorded) = record else { return None };
        recorded.thread = self.narrow()?;
        recorded.time = self.int()?;
        recorded.duration = if self.flag()? { Some(self.int()?) } else { None };
        self.call(&mut recorded.call)?;
        if self.flag()? {
            self.reply(&recorded.call, recorded.reply.get_or_insert_default())?;
        } else {
            recorded.reply = None;
        }
        recorded.overlapped = self.flag()?;
        recorded.attachments.clear();
        for _ in 0..self.count()? {
            recorded.attachments.push(self.apart(Input::other)?);
        }
        Some(())
    }

    /// A call has one value for each parameter.
    #[inline(always)]
    fn call(&mut self, call: &mut Call) -> Option<()> {
        call.entry = Entry::try_from(self.narrow::<u16>()?).ok()?;
        let count = call.row().params.len();
        (self.int()? == count as u64).then_some(())?;
        if count > call.values.len() {
            *call = Call::blank(call.entry);
        } else if count < call.values.len() {
            call.values.truncate(count);
        }
        for value in &mut call.values {
            self.value(value)?;
        }
        Some(())
    }

    /// A reply has outputs only where its call has them, each once and in order.
    #[inline(always)]
    fn reply(&mut self, call: &Call, reply: &mut Reply) -> Option<()> {
        let zigzag: u32 = self.narrow()?;
        reply.status = ((zigzag >> 1) ^ (zigzag & 1).wrapping_neg()) as i32;
        self.value(&mut reply.result)?;
        reply.outputs.clear();
        for _ in 0..self.count()? {
            let (at, mut value) = (*self.bytes.split_off_first()?, Value::Null);
            call.row().params.get(usize::from(at)).filter(|param| param.kind.is_output())?;
            reply.outputs.last().is_none_or(|(before, _)| *before < at).then_some(())?;
            self.value(&mut value)?;
            reply.outputs.push((at, value));
        }
        Some(())
    }

    #[inline(always)]
    fn value(&mut self, value: &mut Value) -> Option<()> {
        match self.int()? {
            0 => value.set(Value::Null),
            1 => value.set(Value::Present),
            2 => value.set(Value::Int(self.int()?)),
            3 => value.set(Value::Id(self.id()?)),
            4 => {
                let ints = value.set_ints();
                for _ in 0..self.count()? {
                    ints.push(self.int()?);
                }
            }
            6 => value.set_bytes(self.string()?),
            variant => *value = self.apart(|input| input.rarer_value(variant))?,
        }
        Some(())
    }

    fn rarer_value(&mut self, variant: u64) -> Option<Value> {
        let blob = |input: &mut Self| {
            if input.flag()? { input.string().map(|blob| Some(blob.into())) } else { Some(None) }
        };
        Some(match variant {
            5 => Value::Ids(self.list(Input::id)?),
            7 => Value::Blobs(self.list(blob)?),
            8 => Value::Address(self.int()?.into()),
            9 => Value::Callback(Callback::default()),
            10 => Value::Changes(self.list(Input::other::<Change>)?),
            _ => return None,
        })
    }

    /// Calls a function that is not inlined. It gets a copy, so that `self` can stay in registers.
    #[inline(always)]
    fn apart<T>(&mut self, read: impl FnOnce(&mut Self) -> T) -> T {
        let mut copy = *self;
        let value = read(&mut copy);
        *self = copy;
        value
    }

    fn list<T, L: Default + Extend<T>>(
        &mut self,
        element: impl Fn(&mut Self) -> Option<T>,
    ) -> Option<L> {
        let mut list = L::default();
        for _ in 0..self.count()? {
            list.extend([element(self)?]);
        }
        Some(list)
    }

    #[inline(always)]
    fn count(&mut self) -> Option<usize> {
        let count = self.narrow().filter(|&count| count <= self.bytes.len())?;
        self.elements += count;
        (self.elements <= MOST_ELEMENTS).then_some(count)
    }

    #[inline(always)]
    fn string(&mut self) -> Option<&'a [u8]> {
        let length = self.narrow()?;
        self.bytes.split_off(..length)
    }

    #[inline(always)]
    fn id(&mut self) -> Option<Id> {
        Id::try_from(self.narrow::<u32>()?).ok()
    }

    #[inline(always)]
    fn flag(&mut self) -> Option<bool> {
        self.bytes.split_off_first().filter(|&&byte| byte <= 1).map(|&byte| byte == 1)
    }

    #[inline(always)]
    fn narrow<T: TryFrom<u64>>(&mut self) -> Option<T> {
        self.int()?.try_into().ok()
    }

    #[inline(always)]
    fn int(&mut self) -> Option<u64> {
        let first = *self.bytes.split_off_first()?;
        if first < 0x80 {
            return Some(first.into());
        }
        let (mut int, mut shift) = (u64::from(first & 0x7f), 7);
        loop {
            let byte = *self.bytes.split_off_first()?;
            int |= u64::from(byte & 0x7f).checked_shl(shift)?;
            if byte < 0x80 {
                return Some(int);
            }
            shift += 7;
        }
    }

    /// Decodes a rare value through serde. No such value holds a list.
    fn other<T: DeserializeOwned>(&mut self) -> Option<T> {
        let value;
        (value, self.bytes) = postcard::take_from_bytes(self.bytes).ok()?;
        Some(value)
    }
}

#[cfg(test)]
mod tests {
    use cltape_api::{Call, Callback, Class, Entry, Id, Reply, Value};

    use crate::{Attachment, Blob, Record, Recorded};

    /// serde is the reference, on a call with every kind of value and on each change of a byte.
    #[test]
    fn a_record_reads_as_serde_reads_it() {
        let id = Id::new(Class::Mem, 300);
        let values = [
            Value::Present,
            Value::Int(u64::MAX),
            Value::Id(id),
            Value::Ints([0, 1 << 40, 3, 4, 5].into_iter().collect()),
            Value::Ids([id, Id::NULL].into_iter().collect()),
            Value::from_bytes(&[200; 40]),
            Value::Blobs(vec![None, Some(b"source"[..].into())]),
            Value::pointer(1 << 47),
            Value::Callback(Callback::default()),
        ];
        let whole = Record::Call(Recorded {
            thread: u32::MAX,
            time: 1 << 35,
            duration: Some(130),
            call: Call::new(Entry::clEnqueueMapImage, values),
            reply: Some(Reply::status(i32::MIN).with(10, Value::Id(id))),
            overlapped: true,
            attachments: vec![Attachment::Sent(Blob::of(b"data")), Attachment::Failed(-5)],
        });
        let (bytes, mut record) = (postcard::to_stdvec(&whole).unwrap(), Record::Fork);
        assert_eq!(super::record(&bytes, &mut record).unwrap(), bytes.len());
        assert_eq!(record, whole);
        for at in 0..bytes.len() {
            assert!(super::record(&bytes[..at], &mut record).is_err());
            for byte in 0..=u8::MAX {
                let changed = [&bytes[..at], &[byte], &bytes[at + 1..]].concat();
                let length = super::record(&changed, &mut record).ok();
                match postcard::take_from_bytes::<Record>(&changed) {
                    Ok((expected, rest)) if expected.is_well_formed() => {
                        assert_eq!(
                            (length, &record),
                            (Some(changed.len() - rest.len()), &expected)
                        );
                    }
                    _ => assert!(length.is_none() || record.is_well_formed()),
                }
            }
        }
    }
}
