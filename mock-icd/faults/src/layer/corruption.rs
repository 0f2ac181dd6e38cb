//! Wrong results. What a faulty command writes is marked, the mark follows the data through copies
//! and launches, and the bytes are spoiled as they reach the host.

use cltape_api::{Args, Call, Class, Driver, Entry, Id, Kind, Reply, Returns, Role, Value, cl};
use cltape_state::{Access, Memories, Mode, Rows};
use rustc_hash::{FxHashMap, FxHashSet};

use super::Inner;
use super::triggers::random;

/// One word in this many bytes is spoiled, beginning with the first.
const STRIDE: usize = 64;

#[derive(Default)]
pub(super) struct Corruption {
    memories: Memories,
    /// The memory object or SVM pointer in each argument of each kernel.
    arguments: FxHashMap<Id, FxHashMap<u64, Value>>,
    /// The allocations that hold wrong data.
    spoiled: FxHashSet<u64>,
    /// Reads that have yet to complete, each with a reference to its event.
    reads: Vec<(Id, Rows)>,
}

impl Corruption {
    fn kernel_accesses(&self, kernel: Id, may_write: &dyn Fn(u64) -> bool) -> Vec<Access> {
        let arguments = self.arguments.get(&kernel).into_iter().flatten();
        let accesses = arguments.filter_map(|(&index, value)| {
            let memory =
                self.memories.get(value.id()).or_else(|| Some(self.memories.at(value.int())?.0))?;
            let writes = may_write(index) && !memory.is_read_only();
            Some(Access::whole(memory, if writes { Mode::Modify } else { Mode::Read }))
        });
        accesses.collect()
    }

    /// Moves the marks as a command moves the data. True if it handles wrong data.
    fn spread(&mut self, accesses: &[Access], is_faulty: bool) -> bool {
        let reads_wrong = |access: &Access| {
            access.mode == Mode::Read && self.spoiled.contains(&access.store.number)
        };
        let is_wrong = is_faulty || accesses.iter().any(reads_wrong);
        for Access { store, range, mode } in accesses {
            if is_wrong && *mode != Mode::Read {
                self.spoiled.insert(store.number);
            } else if *mode == Mode::Overwrite && *range == (0..store.size) {
                self.spoiled.remove(&store.number);
            }
        }
        is_wrong
    }

    fn take_in(&mut self, call: &Call, reply: &Reply) {
        let makes_memory =
            matches!(call.row().returns, Returns::Object(Class::Mem) | Returns::Pointer);
        match (call.row().role, call.args()) {
            (Role::Create, _) if makes_memory => _ = self.memories.create(call, reply),
            (Role::Free, _) => _ = self.memories.free(call.find(|kind| kind == Kind::SvmPtr).int()),
            (Role::Set, Args::clSetKernelArg { kernel, arg_index, .. })
            | (Role::Set, Args::clSetKernelArgSVMPointer { kernel, arg_index, .. }) => {
                let value = call.find(|kind| matches!(kind, Kind::Argument(_) | Kind::SvmPtr));
                self.arguments.entry(kernel).or_default().insert(arg_index, value.clone());
            }
            _ => {}
        }
    }
}

impl Inner {
    pub(super) fn with_corruption(
        &self,
        call: &Call,
        is_faulty: bool,
        below: &dyn Driver,
    ) -> Reply {
        let Some(corruption) = &self.corruption else { return below.call(call) };
        let reply = if call.row().role.command().is_some() {
            self.spoil_command(call, is_faulty, below)
        } else {
            below.call(call)
        };
        if reply.succeeded(call) {
            corruption.lock().take_in(call, &reply);
        }
        let is_wait = call.entry == Entry::clWaitForEvents && reply.succeeded(call);
        self.spoil_finished_reads(if is_wait { call.values[1].ids() } else { &[] });
        reply
    }

    fn spoil_command(&self, call: &Call, is_faulty: bool, below: &dyn Driver) -> Reply {
        let corruption = self.corruption.as_ref().expect("a rule corrupts results");
        // The event is how the end of a read shows.
        let (mut asking, event) = (call.clone(), call.position(|kind| kind == Kind::OutEvent));
        let is_ours = event.is_some_and(|at| asking.values[at].is_null());
        event.inspect(|&at| asking.values[at] = Value::Present);
        let mut reply = below.call(&asking);
        if !reply.succeeded(call) {
            return reply;
        }
        let (program, name) = (self.program(call), self.kernel_name(call));
        let kernels = program.as_ref().map_or(&[][..], |program| program.kernels());
        let signature = kernels.iter().find(|kernel| Some(&kernel.name) == name.as_ref());
        let may_write = |index| {
            signature
                .and_then(|kernel| kernel.params.get(index as usize))
                .is_none_or(|p| p.may_write)
        };
        let mut state = corruption.lock();
        let effects = state.memories.effects(call, Some(&reply)).unwrap_or_default();
        let kernel = call.find(|kind| kind == Kind::Handle(Class::Kernel)).id();
        let accesses =
            [state.kernel_accesses(kernel, &may_write), effects.accesses.to_vec()].concat();
        let is_wrong = state.spread(&accesses, is_faulty);
        let wrong = effects.output.filter(|_| is_wrong);
        drop(state);

        let id = reply.event(call);
        let hold = |entry| self.own().call(&Call::new(entry, [Value::Id(id)]));
        match wrong {
            Some(rows) if call.is_blocking() => self.spoil(rows),
            Some(rows) => {
                hold(Entry::clRetainEvent);
                corruption.lock().reads.push((id, rows));
            }
            None => {}
        }
        if is_ours {
            hold(Entry::clReleaseEvent);
            reply.outputs.retain(|(at, _)| Some(usize::from(*at)) != event);
        }
        reply
    }

    /// An event's status can lag behind what has been `shown` of it.
    pub(super) fn spoil_finished_reads(&self, shown: &[Id]) {
        let Some(corruption) = &self.corruption else { return };
        let reads = corruption.lock().reads.clone();
        for (event, rows) in reads {
            let ask =
                Call::ask(Entry::clGetEventInfo, event, cl::CL_EVENT_COMMAND_EXECUTION_STATUS, 4);
            let status = || self.own().call(&ask).info(&ask).map(|status| status.int() as i32);
            if !shown.contains(&event) && status() > Some(cl::CL_COMPLETE) {
                continue;
            }
            let mut state = corruption.lock();
            let Some(at) = state.reads.iter().position(|read| read.0 == event) else { continue };
            state.reads.remove(at);
            self.spoil(rows);
            drop(state);
            self.own().call(&Call::new(Entry::clReleaseEvent, [Value::Id(event)]));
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
