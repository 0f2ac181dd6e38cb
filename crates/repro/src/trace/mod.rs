//! One recorded process as a list of calls that a single thread can issue.

mod calls;
mod order;
pub(crate) mod programs;

use std::io::Write;
use std::ops::{Deref, DerefMut};

use anyhow::Result;
use cltape_api::{Call, Entry, Id, Kind, Reply, Role, Value};
use cltape_format::text::signal_name;
use cltape_format::{Attachment, Blob, Exit, Process, Purpose, Record, Recorded, Run, Writer};

use crate::data::Data;
pub(crate) use calls::Calls;
pub(crate) use cltape_state::made;

#[derive(Clone)]
pub(crate) struct Trace {
    pub(crate) process: Process,
    pub(crate) items: Vec<Item>,
    pub(crate) death: Option<Death>,
    /// Whether the driver died on a thread of its own, and not in the last call.
    pub(crate) died_elsewhere: bool,
}

/// How a driver ended a process.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Death {
    Signal(i32),
    Exit(i32),
    Hang,
}

#[derive(Clone)]
pub(crate) struct Item {
    /// As `cltape dump` numbers the call, or the call that this one was added for.
    pub(crate) number: usize,
    pub(crate) recorded: Recorded,
    /// The call shows the failure: it should succeed, and give the `correct` bytes.
    pub(crate) is_culprit: bool,
    pub(crate) correct: Option<Blob>,
    /// cltape added this read, so the recording does not say what it gives.
    pub(crate) is_read_back: bool,
}

impl Deref for Item {
    type Target = Recorded;

    fn deref(&self) -> &Recorded {
        &self.recorded
    }
}

impl DerefMut for Item {
    fn deref_mut(&mut self) -> &mut Recorded {
        &mut self.recorded
    }
}

impl Item {
    pub(crate) fn new(number: usize, mut recorded: Recorded) -> Item {
        let (mut is_culprit, mut correct) = (false, None);
        recorded.attachments.retain(|attachment| match attachment {
            Attachment::Expected(bytes) => {
                (is_culprit, correct) = (true, *bytes);
                false
            }
            _ => true,
        });
        Item { number, recorded, is_culprit, correct, is_read_back: false }
    }

    /// A call of cltape's own that succeeds.
    pub(crate) fn added(
        number: usize,
        entry: Entry,
        leading: impl IntoIterator<Item = Value>,
    ) -> Item {
        let mut call = Call::new(entry, leading);
        for (param, value) in entry.row().params.iter().zip(&mut call.values) {
            if param.kind.is_scalar() && value.is_null() {
                *value = Value::Int(0);
            }
        }
        let (reply, attachments) = (Some(Reply::default()), Vec::new());
        let recorded = Recorded {
            thread: 1,
            time: 0,
            duration: None,
            call,
            reply,
            overlapped: false,
            attachments,
        };
        Item::new(number, recorded)
    }

    /// A call of cltape's own that returns this object.
    pub(crate) fn giving(number: usize, call: Call, made: Id) -> Item {
        let mut item = Item::added(number, call.entry, call.values);
        item.reply = Some(Reply { result: Value::handle(made), ..Reply::default() });
        item
    }

    pub(crate) fn finish(number: usize, queue: Id) -> Item {
        Item::added(number, Entry::clFinish, [Value::Id(queue)])
    }

    pub(crate) fn role(&self) -> Role {
        self.call.row().role
    }

    pub(crate) fn succeeded(&self) -> bool {
        self.reply.as_ref().is_some_and(|reply| reply.succeeded(&self.call))
    }

    /// The status of a call that returned without doing its work. It is 0 for a NULL result.
    pub(crate) fn error(&self) -> Option<i32> {
        self.reply.as_ref().filter(|reply| !reply.succeeded(&self.call)).map(|reply| reply.status)
    }

    /// The object that the call returned, or null.
    pub(crate) fn result(&self) -> Id {
        self.reply.as_ref().map_or(Id::NULL, |reply| reply.result.id())
    }

    /// Every object that the call made, its event included.
    pub(crate) fn made(&self) -> impl Iterator<Item = Id> {
        self.reply.iter().flat_map(|reply| made(&self.call, reply))
    }

    /// The answer to a query.
    pub(crate) fn answer(&self) -> Option<&Value> {
        self.reply.as_ref()?.info(&self.call)
    }

    /// The options of a build or a link.
    pub(crate) fn options(&self) -> &Value {
        self.call.find(|kind| kind == Kind::Options)
    }

    /// When the call returned, or else when it began.
    pub(crate) fn end(&self) -> u64 {
        self.time.saturating_add(self.duration.unwrap_or(0))
    }

    /// Changes the first argument of a kind, if the call has one.
    pub(crate) fn set(&mut self, wanted: impl Fn(Kind) -> bool, value: Value) {
        if let Some(position) = self.call.position(wanted) {
            self.call.values[position] = value;
        }
    }

    pub(crate) fn set_received(&mut self, data: Blob) {
        self.attachments.retain(|attachment| !matches!(attachment, Attachment::Received(_)));
        self.attachments.push(Attachment::Received(data));
    }
}

/// Every handle that a call names, in its lists and descriptors too.
pub(crate) fn named(call: &Call) -> impl Iterator<Item = Id> {
    call.params()
        .flat_map(|(param, value)| {
            let ints = value.ints();
            let inside = (0..ints.len()).filter(move |&at| holds_handle(param.kind, ints, at));
            value.ids().iter().copied().chain(inside.filter_map(|at| Id::from_int(ints[at])))
        })
        .filter(|id| !id.is_null())
}

/// Whether the integer at `at` in an argument stands for a handle.
pub(crate) fn holds_handle(kind: Kind, ints: &[u64], at: usize) -> bool {
    const DESCRIPTOR_OBJECT: usize = 9;
    match kind {
        Kind::Properties(list) => list.handle_at(ints, at).is_some(),
        kind => kind == Kind::Descriptor && at == DESCRIPTOR_OBJECT,
    }
}

impl Death {
    pub(crate) fn describe(self) -> String {
        match self {
            Death::Signal(signal) => signal_name(signal),
            Death::Exit(status) => format!("exit({status})"),
            Death::Hang => "a hang".into(),
        }
    }
}

impl Trace {
    pub(crate) fn read(data: &Data, process: usize) -> Result<Trace> {
        let mut calls = Calls::of(data, process)?;
        let items = calls.by_ref().collect::<Result<_>>()?;
        let (death, died_elsewhere) = calls.ending();
        let process = data.capture.processes()[process].clone();
        Ok(Trace { process, items, death, died_elsewhere })
    }

    /// The root devices that the calls name, those that do work first.
    pub(crate) fn devices(&self) -> Vec<Id> {
        let mut devices = calls::NamedDevices::default();
        self.items.iter().for_each(|item| devices.take(&item.call));
        devices.all()
    }

    /// Writes a capture of these calls, with the description of the devices that `data` has.
    pub(crate) fn write<W: Write>(&self, data: &Data, out: W) -> Result<W> {
        let exit = match self.death {
            Some(Death::Signal(signal)) => Exit::Signal(signal),
            Some(Death::Hang) => Exit::Signal(rustix::process::Signal::KILL.as_raw()),
            Some(Death::Exit(status)) => Exit::Status(status),
            None => Exit::Status(self.items.iter().any(|item| item.is_culprit).into()),
        };
        let run = Run { exit: Some(exit), ..Run::default() };
        let mut writer = Writer::new(out, &run)?;
        for (number, process) in data.capture.processes().iter().enumerate() {
            if process.purpose == Purpose::Description {
                writer.copy_process(&data.capture, number)?;
            }
        }
        let process = Process { command: Vec::new(), forked: false, ..self.process.clone() };
        writer.begin_process(&process)?;
        for item in &self.items {
            let mut recorded = Recorded { thread: 1, overlapped: false, ..item.recorded.clone() };
            recorded
                .attachments
                .extend(item.is_culprit.then_some(Attachment::Expected(item.correct)));
            for blob in recorded.attachments.iter().filter_map(Attachment::blob) {
                if !writer.has_blob(blob) {
                    writer.add_blob(blob, &data.read(blob)?)?;
                }
            }
            writer.add_record(Record::Call(recorded))?;
        }
        let thread = (!self.died_elsewhere).then_some(1);
        match self.death {
            Some(Death::Signal(signal)) => writer.add_record(Record::Crash { signal, thread })?,
            Some(Death::Exit(status)) => writer.add_record(Record::Exit { status, thread })?,
            Some(Death::Hang) => {}
            None => writer.add_record(Record::Exit { status: 0, thread: None })?,
        }
        Ok(writer.finish()?)
    }
}

#[cfg(test)]
pub(crate) mod tests {
    use cltape_api::Value::Null;
    use cltape_api::{Class, Id, call};

    use super::Item;

    /// Calls that put one launch of the kernel `k` in a command buffer, and enqueue that so often.
    pub(crate) fn command_buffer_run(times: usize) -> Vec<Item> {
        let [queue, kernel, commands] =
            [Class::Queue, Class::Kernel, Class::CommandBuffer].map(|class| Id::new(class, 1));
        let set_up = [
            (call!(clCreateKernel, Null, "k"), kernel),
            (call!(clCreateCommandBufferKHR, 1, [queue]), commands),
            (
                call!(clCommandNDRangeKernelKHR, commands, Null, Null, kernel, 1, Null, [8]),
                Id::NULL,
            ),
            (call!(clReleaseKernel, kernel), Id::NULL),
        ];
        let run = (call!(clEnqueueCommandBufferKHR, 0, Null, commands), Id::NULL);
        let calls = set_up.into_iter().chain(vec![run; times]).zip(1..);
        calls.map(|((call, made), number)| Item::giving(number, call, made)).collect()
    }
}
