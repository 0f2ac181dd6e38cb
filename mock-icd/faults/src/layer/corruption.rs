//! Wrong results. What a faulty command writes is marked, the mark follows the data through copies
//! and launches, and the bytes are spoiled as they reach the host.

use std::collections::BTreeMap;

use cltape_api::{Call, Driver, Entry, Id, Kind, Reply, Value, cl};
use cltape_state::{Access, Command, Mode, Operand, Rows, Stamp, Via};
use rustc_hash::FxHashSet;

use super::Layer;
use super::triggers::random;

/// One word in this many bytes is spoiled, beginning with the first.
const STRIDE: usize = 64;

#[derive(Default)]
pub(super) struct Corruption {
    /// The allocations that hold wrong data.
    spoiled: FxHashSet<u64>,
    /// Reads of wrong data that have yet to complete, each with a reference to its event.
    reads: BTreeMap<Stamp, (Id, Rows)>,
}

impl Corruption {
    /// Moves the marks as a command moves the data. True if it handles wrong data.
    fn spread(&mut self, command: &Command, is_faulty: bool) -> bool {
        // A kernel may read each argument that it may write.
        let reads_wrong = |Operand { access, .. }: &Operand| {
            (access.mode == Mode::Read || (command.is_launch && access.mode == Mode::Modify))
                && self.spoiled.contains(&access.store.number)
        };
        let is_wrong = is_faulty || command.operands.iter().any(reads_wrong);
        let is_assumed = |it: &&Operand| matches!(it.via, Via::AssumedGlobals);
        for operand in command.operands.iter().filter(|it| !is_assumed(it)) {
            let Access { store, range, mode } = &operand.access;
            if is_wrong && *mode != Mode::Read {
                self.spoiled.insert(store.number);
            } else if *mode == Mode::Overwrite && *range == (0..store.size) {
                self.spoiled.remove(&store.number);
            }
        }
        is_wrong
    }
}

impl Layer {
    /// The position of an event that a command must be given, to show when it has filled host
    /// memory. `None` if it needs none, or has the application's.
    pub(super) fn missing_event(&self, call: &Call) -> Option<usize> {
        self.corruption.as_ref().filter(|_| call.row().has_host_memory() && !call.is_blocking())?;
        call.position(|kind| kind == Kind::OutEvent).filter(|&at| call.values[at].is_null())
    }

    /// Takes in a command that the driver has accepted, and that has this event.
    pub(super) fn corrupt(&self, call: &Call, command: &Command, event: Id, is_faulty: bool) {
        let Some(corruption) = &self.corruption else { return };
        let is_wrong = corruption.lock().spread(command, is_faulty);
        match command.output.filter(|_| is_wrong) {
            Some(rows) if call.is_blocking() => self.spoil(rows),
            Some(rows) => {
                self.own_call(Entry::clRetainEvent, event);
                corruption.lock().reads.insert(command.stamp, (event, rows));
            }
            None => {}
        }
    }

    pub(super) fn own_call(&self, entry: Entry, id: Id) -> Reply {
        self.own().call(&Call::new(entry, [Value::Id(id)]))
    }

    /// An event's status can lag behind what a wait or a callback has `shown` of it.
    pub(super) fn spoil_finished_reads(&self, shown: Id) {
        let Some(corruption) = &self.corruption else { return };
        let mut from = Stamp::default();
        loop {
            let next = corruption.lock().reads.range(from..).next().map(|(at, it)| (*at, *it));
            let Some((stamp, (event, rows))) = next else { return };
            let ask =
                Call::ask(Entry::clGetEventInfo, event, cl::CL_EVENT_COMMAND_EXECUTION_STATUS, 4);
            let status = || self.own().call(&ask).info(&ask).map(|status| status.int() as i32);
            let is_shown = event == shown || self.state.lock().tracker.order.is_complete(stamp);
            if !is_shown && status() > Some(cl::CL_COMPLETE) {
                // The rest of its lane waits for it.
                from = stamp.end_of_lane();
                continue;
            }
            let mut state = corruption.lock();
            if state.reads.remove(&stamp).is_some() {
                self.spoil(rows);
                drop(state);
                self.own_call(Entry::clReleaseEvent, event);
            }
        }
    }

    /// Doing it twice changes nothing more, since a mapping may be the device's own memory.
    fn spoil(&self, rows: Rows) {
        if rows.is_mapped(self.host) {
            for position in (0..rows.length()).step_by(STRIDE) {
                // As a float it is between 2 and 8: a wrong number, but a number.
                let word = 0x4000_0000 | random(self.seed, position) as u32 >> 8;
                rows.write(self.host, position, &word.to_le_bytes());
            }
        }
    }
}
