//! Filling the index from one recorded process.

use cltape_api::{Call, Class, Entry, Id, Kind, Reply, Returns, Role, Value, cl};
use cltape_format::{Attachment, Blob, Notified, Record, Recorded};
use cltape_state::{Facts, Sharing, Stamp, Store, is_accepted};

use super::scan::{Found, Sink};
use super::{Answer, Index, Outcome, Replied, Slot, Snapshot, Table, Termination};
use crate::key::{Key, Keyer};
use crate::model::{Content, Enqueued, Execution, History, Inputs, Model};
use crate::protocol::{Room, exact_key, size_key, whole_key};

/// A command that has run. What became of it may only show much later.
struct Run {
    slot: Slot,
    lineage: u64,
    stamp: Stamp,
    /// `None` for the default, which is that of nearly every launch.
    outcome: Option<Box<Outcome>>,
    /// Whether the recording has shown its status.
    is_known: bool,
    is_launch: bool,
    is_inherited: bool,
}

impl Run {
    fn outcome(&mut self) -> &mut Outcome {
        self.outcome.get_or_insert_default()
    }
}

struct Unfinished {
    key: Key,
    thread: u32,
    is_launch: bool,
}

pub(super) struct Builder<'a> {
    index: &'a mut Index,
    process: usize,
    describes: bool,
    runs: Vec<Run>,
    /// The answers to the calls that are under way, by thread.
    pending: Vec<(u32, Key, Replied)>,
    unfinished: Vec<Unfinished>,
    /// The signal, the thread, and the command that was in flight.
    crash: Option<(i32, Option<u32>, Option<usize>)>,
    exit: Option<(i32, Option<u32>)>,
    has_own_crash: bool,
}

impl<'a> Builder<'a> {
    pub(super) fn new(index: &'a mut Index, process: usize, describes: bool) -> Builder<'a> {
        let (runs, pending, unfinished) = Default::default();
        Builder {
            index,
            process,
            describes,
            runs,
            pending,
            unfinished,
            crash: None,
            exit: None,
            has_own_crash: false,
        }
    }

    fn add(&mut self, key: Key, lineage: u64, answer: Answer) {
        let table: &mut Table<_> =
            if self.describes { &mut self.index.described } else { &mut self.index.calls };
        table.add(key, self.process, lineage, answer);
    }

    fn query(&mut self, model: &Model, call: &Call, reply: &Reply, key: Key) {
        let (room, lineage) = (Room::of(call), model.query_lineage(call));
        let expected =
            room.zip(model.structural(call)).map(|(room, value)| (room, room.respond(&value)));
        let is_complete =
            model.tracker.event(call.subject()).is_some_and(|event| event.status.is_some());
        // Commands complete at once in a replay, so there is nothing to poll for.
        let is_poll = is_complete
            && call.query() == Some(cl::CL_EVENT_COMMAND_EXECUTION_STATUS)
            && reply.succeeded(call);
        let is_local = |value: &Value| {
            matches!(value, Value::Address(_)) || value.ids().iter().any(|id| !is_portable(*id))
        };
        let answer = if is_poll
            || expected.is_some_and(|(room, expected)| room.looks_same(&expected, reply))
        {
            Answer::Structural
        } else if reply.outputs.iter().any(|(_, value)| is_local(value)) || is_forged(call, reply) {
            Answer::Unportable
        } else {
            if let Some(whole) = room.and_then(|room| room.whole(reply)) {
                if matches!(call.query(), Some(cl::CL_PLATFORM_NAME | cl::CL_DEVICE_NAME)) {
                    self.index.names.insert(whole_key(key));
                }
                self.add(whole_key(key), lineage, Answer::plain(whole));
            }
            if let Some(size) = room.and_then(|room| room.size(reply)) {
                self.add(size_key(key), lineage, Answer::plain(size));
            }
            Answer::plain(reply.clone())
        };
        self.add(exact_key(key, call), lineage, answer);
    }

    fn act(
        &mut self,
        model: &Model,
        recorded: &Recorded,
        reply: &Reply,
        mut key: Key,
        facts: &Facts,
    ) {
        let call = &recorded.call;
        if call.entry == Entry::clSetKernelArg {
            key = self.argument_key(model, call, reply, key);
        }
        let is_success =
            reply.status == cl::CL_SUCCESS && reply.result.is_null() && reply.outputs.is_empty();
        if is_success && facts.kernel_names.is_empty() && !recorded.overlapped {
            let Index { calls, success, .. } = self.index;
            let answer =
                *success.get_or_insert_with(|| calls.intern(Answer::plain(Reply::default())));
            let slot = calls.reserve(key);
            return calls.put(slot, self.process, 0, answer);
        }
        self.index.has_odd_argument |= call.entry == Entry::clSetKernelArg && !is_success;
        let memory =
            model.tracker.memories.get(call.find(|kind| kind == Kind::Handle(Class::Mem)).id());
        let lent = memory.filter(|memory| memory.host_ptr.address() != 0).map(|memory| {
            let end =
                memory.store.shared.map_or(
                    memory.host_ptr.address().saturating_add(memory.size()),
                    |(rows, _)| rows.span().end,
                );
            memory.host_ptr.address()..end
        });
        let mut replied = Replied::of(call, reply, lent);
        replied.kernel_names.clone_from(&facts.kernel_names);
        match call.row().role {
            Role::Command(_) if is_accepted(call, reply) => replied.reply.status = cl::CL_SUCCESS,
            Role::Create if call.row().returns == Returns::Pointer && reply.succeeded(call) => {
                replied.contents = recorded.received();
                let (start, size) =
                    (reply.result.int(), call.find(|kind| kind == Kind::Size).int());
                self.index.svm.insert(start..start.saturating_add(size.max(1)));
            }
            _ => {}
        }
        if recorded.overlapped {
            self.pending.push((recorded.thread, key, replied));
        } else {
            self.add(key, 0, Answer::Replied(replied));
        }
    }

    /// A `clSetKernelArg` is keyed with its value only if that value may have made it fail.
    fn argument_key(&mut self, model: &Model, call: &Call, reply: &Reply, key: Key) -> Key {
        let is_suspect = !matches!(
            reply.status,
            cl::CL_SUCCESS | cl::CL_INVALID_ARG_INDEX | cl::CL_INVALID_ARG_SIZE
        );
        if !is_suspect && self.index.valued.is_empty() {
            return key;
        }
        let valued = model.valued_key(call, key);
        self.index.valued.extend(is_suspect.then_some(valued));
        if self.index.valued.contains(&valued) { valued } else { key }
    }

    fn note_inputs(&mut self, model: &Model, Recorded { call, attachments, .. }: &Recorded) {
        for attachment in attachments {
            if let Attachment::Sent(blob) | Attachment::SharedBefore { content: blob, .. } =
                attachment
            {
                self.index.sent.entry(blob.length).or_default().insert(*blob);
            }
        }
        if let Some((place, _, bytes)) = model.float_argument(call) {
            self.index.scalars.entry(place).or_default().insert(bytes.to_vec());
        }
    }

    fn last_in_flight(&self, model: &Model) -> Option<usize> {
        let in_flight = |run: &Run| !model.tracker.order.is_complete(run.stamp);
        let launch = self.runs.iter().rposition(|run| run.is_launch && in_flight(run));
        launch.or_else(|| self.runs.iter().rposition(in_flight))
    }

    /// `signal` is a fatal one that ended the process without the recorder's noticing.
    pub(super) fn finish(mut self, signal: Option<i32>) {
        let only =
            self.unfinished.first().map(|call| call.thread).filter(|_| self.unfinished.len() == 1);
        let crash = self
            .crash
            .or(signal.filter(|_| !self.has_own_crash).map(|signal| (signal, only, None)))
            .filter(|_| self.exit.is_none());
        let on_thread =
            |thread| self.unfinished.iter().rposition(|call| Some(call.thread) == thread);
        let (termination, guilty) = match (crash, self.exit) {
            (Some((signal, thread, in_flight)), _) => {
                let call = on_thread(thread)
                    .or_else(|| self.unfinished.iter().rposition(|call| call.is_launch));
                if let (None, Some(run)) = (call, in_flight) {
                    self.runs[run].outcome().crash = Some(signal);
                }
                let last = self.unfinished.len().checked_sub(1).filter(|_| in_flight.is_none());
                (Termination::Crash(signal), call.or(last))
            }
            (None, Some((status, thread @ Some(_)))) => {
                (Termination::Exit(status), on_thread(thread))
            }
            _ => (Termination::Hang, None),
        };
        let was_killed = crash.is_none() && self.exit.is_none() && !self.has_own_crash;
        for (position, call) in std::mem::take(&mut self.unfinished).into_iter().enumerate() {
            let is_guilty = was_killed || guilty == Some(position);
            self.add(
                call.key,
                0,
                if is_guilty {
                    Answer::Termination(termination)
                } else {
                    Answer::Interrupted(termination)
                },
            );
        }
        for (_, key, replied) in std::mem::take(&mut self.pending) {
            self.add(key, 0, Answer::Replied(replied));
        }
        let Index { outcomes, commands, .. } = self.index;
        let default = outcomes.intern(Outcome::default());
        for Run { slot, lineage, outcome, is_launch, is_inherited, .. } in self.runs {
            commands.forget_occurrences(slot);
            if !is_inherited {
                let outcome = outcome.map_or(default, |outcome| outcomes.intern(*outcome));
                outcomes.put(slot, self.process, lineage, outcome);
                commands.push(self.process, slot, is_launch);
            }
        }
    }
}

/// No machine has the 256 platforms that a larger number stands for.
fn is_portable(id: Id) -> bool {
    id.is_null() || (id.is_fixed() && id.number() < 1 << 16)
}

/// Whether plain numbers stand where the application, or its loader, expects a pointer to follow.
fn is_forged(call: &Call, reply: &Reply) -> bool {
    use cltape_api::info::{Type, type_of};
    let Some((answer, value)) = call.query().map(type_of).zip(reply.info(call)) else {
        return false;
    };
    let has_bytes = value.bytes().iter().any(|&byte| byte != 0);
    let ints = value.ints();
    match answer {
        // The C boundary gives a list of strings as pointers to them.
        _ if !value.blobs().is_empty() && !matches!(answer, Type::Strings | Type::Binaries) => true,
        Type::Handle(_) | Type::Handles(_) | Type::Address | Type::Strings | Type::Binaries => {
            has_bytes || value.int() != 0 || ints.iter().any(|&int| int != 0)
        }
        Type::Properties(list @ cltape_api::PropertyList::Narrow) => {
            let is_wild = |at: usize| !Id::from_int(ints[at]).is_some_and(is_portable);
            has_bytes || (0..ints.len()).any(|at| list.holds_platform(ints, at) && is_wild(at))
        }
        _ => false,
    }
}

impl Sink for Builder<'_> {
    fn wants_repeats(&self, model: &Model) -> bool {
        self.index.has_odd_argument || model.rules.has_tolerance()
    }

    fn call(&mut self, model: &Model, found: &Found<'_>, key: Key, facts: &Facts) {
        let (call, Some(reply)) = (&found.recorded.call, &found.recorded.reply) else { return };
        for include in &facts.includes {
            let from = include.from.map(|from| facts.includes[from].name.clone());
            let name = (model.source_identity(call), from, include.name.clone());
            self.index.includes.extend(include.content.clone().map(|content| (name, content)));
        }
        if model.rules.has_tolerance() {
            self.note_inputs(model, found.recorded);
        }
        let is_refused = matches!(
            reply.status,
            cl::CL_INVALID_VALUE | cl::CL_INVALID_EVENT | cl::CL_INVALID_CONTEXT
        );
        match call.row().role {
            _ if found.is_inherited => {}
            Role::Ask => self.query(model, call, reply, key),
            _ if self.describes => {}
            Role::Wait if !(is_refused && call.entry == Entry::clWaitForEvents) => {}
            _ => self.act(model, found.recorded, reply, key, facts),
        }
    }

    fn returned(&mut self, model: &Model, found: &Found<'_>, key: Key) {
        let (Recorded { call, thread, .. }, Some(reply)) = (found.recorded, &found.recorded.reply)
        else {
            return;
        };
        if found.is_inherited || call.row().role == Role::Ask {
            return;
        }
        if call.row().role == Role::Wait {
            self.add(key, 0, Answer::plain(Reply::status(reply.status)));
            let failed = reply.status == cl::CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST;
            if let [event] = call.find(|kind| matches!(kind, Kind::Handles(..))).ids()
                && let Some(run) = model.position_of(*event)
                && failed
                && !self.runs[run].is_known
            {
                self.runs[run].outcome().status = reply.status;
            }
        } else if let Some(at) = self.pending.iter().rposition(|pending| pending.0 == *thread) {
            let (_, key, replied) = self.pending.remove(at);
            self.add(key, 0, Answer::Replied(replied));
        }
    }

    fn unfinished(&mut self, _: &Model, found: &Found<'_>, mut key: Key) {
        let Recorded { call, thread, .. } = found.recorded;
        if call.row().role == Role::Ask {
            key = if self.describes { whole_key(key) } else { exact_key(key, call) };
        }
        self.index.has_odd_argument |= call.entry == Entry::clSetKernelArg;
        let launches =
            [cl::CL_COMMAND_NDRANGE_KERNEL, cl::CL_COMMAND_TASK, cl::CL_COMMAND_COMMAND_BUFFER_KHR];
        let is_launch =
            call.row().role.command().is_some_and(|command| launches.contains(&command));
        self.unfinished.push(Unfinished { key, thread: *thread, is_launch });
    }

    fn created(&mut self, _: &Found<'_>, call_key: Key, content: Option<Content>) {
        let key = Model::data_key(call_key, content, &mut Keyer::default());
        self.index.outcomes.add(key, self.process, 0, Outcome::default());
    }

    fn command(
        &mut self,
        model: &Model,
        found: &Found<'_>,
        command: &Enqueued,
        _: &Inputs,
        execution: &Execution,
    ) {
        let Recorded { call, reply, attachments, .. } = found.recorded;
        let failed = attachments.iter().find_map(|attachment| match attachment {
            Attachment::Failed(status) => Some(*status),
            _ => None,
        });
        let received = found
            .recorded
            .received()
            .filter(|blob| command.output.is_some_and(|rows| rows.length() == blob.length));
        let returned = reply.as_ref().filter(|_| call.is_blocking()).map(|reply| reply.status);
        let known = failed.or(returned).or(received.map(|_| cl::CL_COMPLETE));
        let assumed = if command.follows_failure {
            cl::CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST
        } else {
            cl::CL_COMPLETE
        };
        let status = known.unwrap_or(assumed);
        for &earlier in &execution.races {
            self.runs[earlier].outcome().race = Some(execution.key.short());
        }
        let printed = attachments.iter().find_map(|attachment| match *attachment {
            Attachment::Printed { text, is_buffered } => Some((text, is_buffered)),
            _ => None,
        });
        let outcome = Outcome {
            status,
            printed,
            received,
            is_unfilled: command.output.is_some()
                && received.is_none()
                && status == cl::CL_COMPLETE,
            is_loose: received.is_some()
                && (execution.history.undefined || model.rules.ignores_data()),
            ..Outcome::default()
        };
        self.runs.push(Run {
            slot: self.index.outcomes.reserve(execution.key),
            lineage: execution.history.lineage,
            stamp: command.stamp,
            outcome: (outcome != Outcome::default()).then(|| Box::new(outcome)),
            is_known: known.is_some(),
            is_launch: command.is_launch,
            is_inherited: found.is_inherited,
        });
    }

    fn occurrence(&mut self, key: Key) -> u32 {
        let slot = self.index.outcomes.reserve(key);
        self.index.commands.occur(slot)
    }

    fn snapshot(&mut self, model: &Model, store: &Store, content: Blob) {
        let Some((_, sharing)) = store.shared.filter(|(rows, _)| rows.length() == content.length)
        else {
            return;
        };
        let is_loose = sharing == Sharing::HostPointer || model.rules.ignores_data();
        // What the host writes to a mapping meanwhile has no bearing on the other parts.
        let unmapped = model.unmapped_ranges(store);
        for ranges in [None].into_iter().chain(unmapped.as_ref().map(Some)) {
            let History { key, lineage, .. } = model.history_of(store, ranges);
            self.index.snapshots.add(key, self.process, lineage, Snapshot { content, is_loose });
        }
    }

    fn completed(&mut self, model: &Model, event: Id, status: i32) {
        if let Some(number) = model.position_of(event) {
            let run = &mut self.runs[number];
            run.is_known = true;
            if run.outcome.is_some() || status != cl::CL_COMPLETE {
                run.outcome().status = status;
                run.outcome().is_unfilled &= status == cl::CL_COMPLETE;
            }
        }
    }

    fn other(&mut self, model: &Model, record: &Record) {
        match record {
            Record::Callback { thread, notified, .. } => {
                let Some((.., replied)) =
                    self.pending.iter_mut().rfind(|pending| pending.0 == *thread)
                else {
                    return;
                };
                match notified {
                    Notified::ContextError(message) => {
                        replied.messages.push(message.clone());
                        self.index.has_odd_argument = true;
                    }
                    Notified::Object(id) => replied.notified |= id.is(Class::Program),
                    _ => {}
                }
            }
            Record::Gap { what } if !self.index.gaps.contains(what) => {
                self.index.gaps.push(what.clone())
            }
            // Any other signal might stop the application for good, and not end it.
            Record::Crash { signal, thread } if super::FATAL_SIGNALS.contains(signal) => {
                self.crash = Some((*signal, *thread, self.last_in_flight(model)))
            }
            Record::OwnCrash { .. } => self.has_own_crash = true,
            Record::Exit { status, thread } => self.exit = Some((*status, *thread)),
            _ => {}
        }
    }
}
