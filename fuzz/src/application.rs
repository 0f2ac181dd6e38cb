//! An application that makes the calls of a capture, believes every answer, and owns no more memory
//! than those calls name.

use std::collections::HashMap;
use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

use cltape_api::info::{self, Type};
use cltape_api::{Call, Driver, Host, Id, Kind, Notify, Pointer, Reply, Returns, Role, Value, cl};
use cltape_format::session::Report;
use cltape_format::{Capture, Purpose, Record, Recorded};
use cltape_state::{Facts, MapAction, Memories, Rows, Tracker};

use super::assert_printable;
use super::host::{self, Ended, StrictHost};

thread_local! {
    static HOST: &'static StrictHost = Box::leak(Box::default());
}

/// Until memory is found for it, each pointer of a call stands at a multiple of this.
const APART: u64 = 1 << 56;
const LARGEST_TRANSFER: u64 = 1 << 20;

struct Application<'a> {
    capture: &'a Capture,
    driver: Box<dyn Driver>,
    host: &'static StrictHost,
    ids: HashMap<Id, Id>,
    /// The memory that the driver gave in the recording, and where it starts now.
    given: Vec<(Range<u64>, Pointer)>,
    tracker: Tracker,
    binary_sizes: HashMap<Id, Vec<u64>>,
}

pub(super) fn report(report: Report) {
    report.message().inspect(|message| assert_printable(message));
    if let Report::Crashing(_) | Report::Hanging(_) = report {
        host::end()
    }
}

/// Makes the calls of the first application in a capture, on the driver that `open` gives.
pub(super) fn run(
    capture: &Capture,
    open: impl FnOnce(&'static dyn Host) -> Option<Box<dyn Driver>>,
) {
    let host = HOST.with(|host| *host);
    host.clear();
    let process = capture.processes().iter().position(|it| it.purpose == Purpose::Application);
    let Some((driver, process)) = open(host).zip(process) else { return };
    let (ids, given, tracker, binary_sizes) = Default::default();
    let mut application = Application { capture, driver, host, ids, given, tracker, binary_sizes };
    let ran = catch_unwind(AssertUnwindSafe(|| {
        for record in capture.records(process).map_while(Result::ok) {
            if let Record::Call(recorded) = record {
                application.make(&recorded);
            }
        }
    }));
    if let Some(payload) = ran.err().filter(|payload| !payload.is::<Ended>()) {
        resume_unwind(payload);
    }
}

impl Application<'_> {
    /// Gives up on a call that a correct application could not make.
    fn make(&mut self, recorded: &Recorded) -> Option<()> {
        let mut call = self.translate(&recorded.call);
        // While a user event has no status, a wait might rightly never end.
        if !self.tracker.schedule().is_empty()
            && (call.row().role == Role::Wait || call.is_blocking())
        {
            return None;
        }
        let [input, output] = self.rows(&call);
        for value in
            call.values.iter_mut().filter(|it| matches!(it, Value::Address(_)) && it.int() >= APART)
        {
            let base = value.int();
            let own = [input, output].into_iter().flatten();
            let own = own.filter(|rows| rows.start() / APART == base / APART);
            let end = own.map(|rows| rows.span().end).fold(base, u64::max);
            *value = Value::Address(self.host.allocate(end - base, 1)?);
        }
        let rows = self.rows(&call);
        let is_owned = |rows: &Rows| rows.length() <= LARGEST_TRANSFER && rows.is_mapped(self.host);
        rows.iter().flatten().all(is_owned).then_some(())?;
        let sent = recorded.sent().and_then(|blob| self.capture.read(blob).ok());
        rows[0].zip(sent).inspect(|(rows, bytes)| rows.write(self.host, 0, bytes));

        let reply = self.driver.call(&call);
        self.check_answer(&call, &reply);
        // Some drivers give an object along with an error.
        if reply.succeeded(&call) || !reply.result.id().is_null() {
            self.take(&call, &reply, recorded.reply.as_ref().unwrap_or(&reply));
        }
        Some(())
    }

    fn translate(&self, recorded: &Call) -> Call {
        // An application cannot guess a handle that it was not given.
        let unknown = |id: Id| match id.class() {
            Some(class) if !id.is_fixed() => Id::new(class, 1 << 20),
            _ => id,
        };
        let id = |id: Id| self.ids.get(&id).copied().unwrap_or_else(|| unknown(id));
        let mut call = recorded.clone();
        for ((param, value), place) in recorded.row().params.iter().zip(&mut call.values).zip(1..) {
            let pointer = |at: u64| match self.given.iter().rfind(|it| it.0.contains(&at)) {
                Some((range, start)) => start.offset(at - range.start),
                None => Pointer::from(place * APART),
            };
            match (param.kind, &mut *value) {
                (_, Value::Id(old)) => *old = id(*old),
                (_, Value::Ids(all)) => all.iter_mut().for_each(|old| *old = id(*old)),
                (Kind::Descriptor, Value::Ints(all)) if all.len() == 10 => {
                    all[9] = Id::from_int(all[9]).map_or(0, |old| id(old).to_int());
                }
                (Kind::Addresses(_) | Kind::ExecInfo(..), Value::Ints(all)) => {
                    all.iter_mut().for_each(|at| *at = pointer(*at).address());
                }
                (Kind::HostPtr | Kind::SvmPtr, Value::Address(_) | Value::Int(_)) => {
                    *value = Value::Address(pointer(value.int()));
                }
                // These would leave a thread behind for each input.
                (Kind::Callback(Notify::Event | Notify::SvmFree, _), _) => *value = Value::Null,
                _ => {}
            }
        }
        call
    }

    /// The host memory that a call takes, and that it fills.
    fn rows(&self, call: &Call) -> [Option<Rows>; 2] {
        if call.row().role == Role::Create {
            return [Memories::initial_rows(call), None];
        }
        let effects = self.tracker.memories.effects(call, None).unwrap_or_default();
        [effects.input, effects.output]
    }

    /// The C boundary writes binaries with no bound, and the application follows pointers.
    fn check_answer(&mut self, call: &Call, reply: &Reply) {
        assert!(reply.outputs.is_sorted_by(|a, b| a.0 < b.0), "an output is written twice");
        let Some((query, answer)) = call.query().zip(reply.info(call)) else { return };
        if query == cl::CL_PROGRAM_BINARY_SIZES && reply.succeeded(call) {
            self.binary_sizes.insert(call.subject(), answer.ints().to_vec());
        }
        let is_zero = answer.bytes().iter().all(|&byte| byte == 0)
            && answer.ints().iter().chain([&answer.int()]).all(|&int| int == 0);
        match (info::type_of(query), self.binary_sizes.get(&call.subject())) {
            (Type::Binaries, Some(sizes)) => {
                for (at, binary) in answer.blobs().iter().enumerate() {
                    let length = binary.as_ref().map_or(0, |binary| binary.len() as u64);
                    assert!(length <= sizes.get(at).copied().unwrap_or(0), "a binary overflows");
                }
            }
            (Type::Handle(_) | Type::Handles(_), _) => {
                assert!(is_zero && answer.blobs().is_empty(), "a forged handle: {answer:?}");
            }
            (Type::Strings, _) => assert!(is_zero, "a forged pointer: {answer:?}"),
            (Type::Address, _) => assert!(is_zero || answer.int() >> 32 != 0, "{answer:?}"),
            _ => {}
        }
    }

    fn take(&mut self, call: &Call, reply: &Reply, recorded: &Reply) {
        let made = |reply: &Reply| -> Vec<Id> {
            let values = reply.outputs.iter().map(|output| &output.1).chain([&reply.result]);
            values.flat_map(Value::ids).copied().collect()
        };
        if call.row().role == Role::Ask {
            return;
        }
        let before = self.tracker.memories.bytes_in_use();
        let (command, _) = self.tracker.observe(call, Some(reply), Facts::default());
        let mapped = command.filter(|it| it.mapping != MapAction::None).and_then(|it| it.output);
        assert!(mapped.is_none_or(|rows| rows.is_mapped(self.host)), "a wild mapping");
        let allocated = self.tracker.memories.bytes_in_use().saturating_sub(before);
        let size = mapped.map_or(allocated, |rows| rows.span().end - rows.start());
        self.ids.extend(made(recorded).into_iter().zip(made(reply)));
        if call.row().returns == Returns::Pointer {
            let start = recorded.result.int();
            self.given.push((start..start.saturating_add(size), reply.result.to_pointer()));
        }
    }
}
