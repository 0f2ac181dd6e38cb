//! Changing one thing in a capture, so that most of it still makes sense.

use cltape_api::info::QUERIES;
use cltape_api::{Bytes, Call, Callback, Class, Entry, Id, Kind, Reply, Returns, Value};
use cltape_format::{Attachment, Blob, Exit, Notified, Record, Recorded};
use fastrand::Rng;

use super::super::source::WORDS;
use super::super::text::{self, HOSTILE, number, pick};
use super::sample::{Sample, data_of};

pub(super) fn mutate(input: &[u8], other: &[u8], dice: &mut Rng) -> Vec<u8> {
    let usable = Sample::decode(input).filter(|sample| !sample.processes.is_empty());
    let (Some(mut sample), Some(mut other)) = (usable, Sample::decode(other)) else {
        return other.to_vec();
    };
    // The application comes last.
    let count = sample.processes.len();
    let process = if dice.u8(..8) == 0 { dice.usize(..count) } else { count - 1 };
    let (bits, records) = &mut sample.processes[process];
    let (at, other_at) = (dice.usize(..=records.len()), dice.usize(..=records.len()));
    let mut changer = Changer { dice };
    match changer.dice.u8(..40) {
        0 => *bits ^= 1 << changer.dice.u8(..7),
        1 => sample.exit = Some(*pick(&[Exit::Status(1), Exit::Signal(11), Exit::Signal(9)], dice)),
        2 | 36.. => sample.patches.push((dice.u8(..24), dice.u16(..), dice.u8(..) >> dice.u8(..6))),
        3 => sample.processes.extend(other.processes.pop()),
        4 => _ = records.drain(at.min(other_at)..at.max(other_at)),
        5 | 6 => {
            let donor = other.processes.pop().unwrap_or_default().1;
            let part = donor.iter().skip(dice.usize(..=donor.len())).take(dice.usize(1..12));
            records.splice(at..at, part.cloned());
        }
        7..10 => records.insert(at, changer.record()),
        10..14 => records.insert(at, Record::Call(changer.call())),
        _ if at == records.len() => {}
        14 | 15 => _ = records.remove(at),
        16 | 17 => records.insert(other_at, records[at].clone()),
        18 | 19 => records.swap(at, other_at.saturating_sub(1)),
        _ => match &mut records[at] {
            Record::Call(recorded) => changer.change(recorded),
            record => *record = changer.record(),
        },
    }
    sample.encode()
}

struct Changer<'a> {
    dice: &'a mut Rng,
}

impl Changer<'_> {
    /// Most often one of the first objects of its class, which a capture is likely to have.
    fn id(&mut self, class: Option<Class>) -> Id {
        let class = class.filter(|_| self.dice.u8(..8) != 0);
        match (class.unwrap_or(*pick(&Class::ALL, self.dice)), self.dice.u8(..16)) {
            (_, 0) => Id::NULL,
            (class, 1) => Id::new(class, number(0, self.dice) as u32 & Id::MAX_NUMBER),
            (class @ (Class::Platform | Class::Device), 2..14) => Id::new(class, 0),
            (class, 2..10) => Id::new(class, 1),
            (class, _) => Id::new(class, self.dice.u32(1..5)),
        }
    }

    fn small(&mut self) -> u64 {
        *pick(&[0, 0, 1, 1, 2, 4, 8, 16, 64], self.dice)
    }

    fn blob(&mut self) -> Blob {
        Blob { hash: self.dice.u128(..3), length: self.small() }
    }

    fn bytes(&mut self, old: &[u8]) -> Bytes {
        text::mutate(old, HOSTILE.as_bytes(), WORDS, self.dice)[..].into()
    }

    /// A value of the shape that goes with a kind.
    fn fitting(&mut self, kind: Kind) -> Value {
        let count = if kind == Kind::Descriptor { 10 } else { self.dice.usize(1..4).max(2) };
        match kind {
            Kind::Query => Value::Int(pick(QUERIES, self.dice).value.into()),
            Kind::Capacity => Value::Int(4096),
            _ if kind.is_scalar() => Value::Int(self.small()),
            Kind::Handle(class) => Value::handle(self.id(Some(class))),
            _ if self.dice.u8(..4) == 0 => Value::Null,
            _ if kind.is_output() => Value::Present,
            Kind::Handles(class, _) => Value::Ids([self.id(Some(class))][..].into()),
            Kind::WaitList(_) => Value::Ids([self.id(Some(Class::Event))][..].into()),
            Kind::HostPtr | Kind::SvmPtr | Kind::Opaque => Value::pointer(4096 + self.small()),
            Kind::Callback(..) => Value::Callback(Callback::default()),
            Kind::Text | Kind::Options | Kind::Data(_) | Kind::FillColor | Kind::Argument(_) => {
                Value::Bytes(self.bytes(b"k"))
            }
            Kind::Texts(_) | Kind::Sources(..) | Kind::Binaries(..) => {
                Value::Blobs(vec![Some(self.bytes(b"#include <h>\n"))])
            }
            _ => Value::Ints((0..count).map(|_| self.small()).collect()),
        }
    }

    fn any_value(&mut self) -> Value {
        let params = pick(Entry::ALL, self.dice).row().params;
        if params.is_empty() {
            Value::Null
        } else {
            let kind = pick(params, self.dice).kind;
            self.fitting(kind)
        }
    }

    fn dice_in<T>(&mut self, all: &[T]) -> usize {
        self.dice.usize(..all.len())
    }

    fn value(&mut self, value: &mut Value) {
        let keeps_shape = self.dice.u8(..8) != 0;
        match value {
            Value::Int(int) if keeps_shape => *int = number(*int, self.dice),
            Value::Address(at) if keeps_shape => *at = number(at.address(), self.dice).into(),
            Value::Id(id) if keeps_shape => *id = self.id(id.class()),
            Value::Bytes(bytes) if keeps_shape => *bytes = self.bytes(bytes),
            Value::Ids(ids) if keeps_shape => {
                ids.push(self.id(ids.first().and_then(|it| it.class())))
            }
            Value::Ints(ints) if keeps_shape && !ints.is_empty() => {
                let at = self.dice_in(ints);
                ints[at] = number(ints[at], self.dice);
            }
            Value::Blobs(blobs) if keeps_shape && !blobs.is_empty() => {
                let at = self.dice_in(blobs);
                blobs[at] = Some(self.bytes(blobs[at].as_deref().unwrap_or_default()));
            }
            _ => *value = self.any_value(),
        }
    }

    fn call(&mut self) -> Recorded {
        let entry = *pick(Entry::ALL, self.dice);
        let call =
            Call::new(entry, entry.row().params.iter().map(|param| self.fitting(param.kind)));
        let result = match entry.row().returns {
            Returns::Object(class) => Value::Id(self.id(Some(class))),
            Returns::Pointer => Value::pointer(4096),
            _ => Value::Null,
        };
        let reply = Some(Reply { result, ..Reply::default() });
        let attachments = Vec::new();
        Recorded { thread: 1, time: 0, duration: None, call, reply, overlapped: false, attachments }
    }

    fn change(&mut self, recorded: &mut Recorded) {
        let Recorded { call, reply, attachments, .. } = recorded;
        let place = self.dice.usize(..=call.values.len());
        let is_output = call.row().params.get(place).is_some_and(|param| param.kind.is_output());
        match (self.dice.u8(..24), reply) {
            (0, reply) => *reply = reply.is_none().then(Reply::default),
            (1, _) => recorded.overlapped ^= true,
            (2, _) => recorded.thread = self.dice.u32(..3),
            (3, _) => recorded.time = number(recorded.time, self.dice),
            (4, _) => recorded.duration = Some(number(0, self.dice)),
            (5 | 6, _) => attachments.push(self.attachment()),
            (7, _) => _ = attachments.pop(),
            (8 | 9, _) => {
                let blobs = attachments.iter_mut().filter_map(data_of);
                blobs.for_each(|blob| blob.length = number(blob.length, self.dice));
            }
            (10, Some(reply)) => reply.status = -self.dice.i32(..70),
            (11, Some(reply)) => self.value(&mut reply.result),
            (12..16, Some(reply)) if !reply.outputs.is_empty() => {
                let at = self.dice_in(&reply.outputs);
                self.value(&mut reply.outputs[at].1);
            }
            (20, Some(reply)) if is_output => reply.outputs.push((place as u8, self.any_value())),
            (16..20, Some(reply)) if is_output => reply.set(place, self.any_value()),
            _ => call.values.get_mut(place).into_iter().for_each(|value| self.value(value)),
        }
    }

    fn attachment(&mut self) -> Attachment {
        let (address, content) = (4096, self.blob());
        match self.dice.u8(..9) {
            0 => Attachment::Sent(content),
            1 => Attachment::Received(content),
            2 => Attachment::Failed(number(0, self.dice) as i32),
            3 => Attachment::SharedBefore { address, content },
            4 => Attachment::SharedAfter { address, content },
            5 => Attachment::KernelName(HOSTILE.into()),
            6 => Attachment::Expected(self.dice.bool().then_some(content)),
            _ => Attachment::Include {
                name: if self.dice.bool() { "h" } else { HOSTILE }.into(),
                from: self.dice.bool().then(|| self.dice.u32(..3)),
                content: Some(self.bytes(b"#include <h>\n")),
            },
        }
    }

    fn record(&mut self) -> Record {
        let (thread, status) = (self.dice.u32(1..3), number(0, self.dice) as i32);
        let guilty = self.dice.bool().then_some(thread);
        let notified = match self.dice.u8(..9) {
            0 => return Record::Return { thread },
            1 => return Record::Gap { what: HOSTILE.into() },
            2 => return Record::Fork,
            3 => return Record::Crash { signal: *pick(&[11, status], self.dice), thread: guilty },
            4 => return Record::Exit { status, thread: guilty },
            5 => return Record::OwnCrash { signal: status },
            6 => Notified::Object(self.id(Some(Class::Program))),
            7 => Notified::ContextError(HOSTILE.into()),
            _ => Notified::Event { event: self.id(Some(Class::Event)), status },
        };
        Record::Callback { thread, time: number(0, self.dice), notified }
    }
}
