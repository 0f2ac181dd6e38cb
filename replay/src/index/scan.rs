//! Following one recorded process with the model.

use std::sync::Arc;

use cltape_api::{Entry, Id, Reply, Role, cl};
use cltape_format::{Attachment, Blob, Capture, Error, Notified, Record, Recorded};
use cltape_state::{Clock, Facts, Memories, SetArgument, Store, is_accepted};
use rustc_hash::FxHashMap;

use crate::key::{Key, Keyer};
use crate::model::{Content, Enqueued, Execution, Held, HostChange, Inputs, Model, hash_ranges};

/// A recorded call.
pub(crate) struct Found<'a> {
    pub(crate) recorded: &'a Recorded,
    /// Its position among the records of its process, from 1.
    pub(crate) line: usize,
    /// It is the parent's, from before a fork.
    pub(crate) is_inherited: bool,
}

/// Told of each thing in turn, before the model takes it in.
#[allow(unused_variables)]
pub(crate) trait Sink {
    /// Whether to be told of a `clSetKernelArg` that succeeds with the key of the one before it.
    fn wants_repeats(&self, model: &Model) -> bool {
        true
    }
    fn call(&mut self, model: &Model, found: &Found<'_>, key: Key, facts: &Facts) {}
    /// A wait or an overlapped call has returned. The key of a wait now covers its commands.
    fn returned(&mut self, model: &Model, found: &Found<'_>, key: Key) {}
    /// The process has ended, and the call never returned.
    fn unfinished(&mut self, model: &Model, found: &Found<'_>, key: Key) {}
    fn created(&mut self, found: &Found<'_>, call_key: Key, content: Option<Content>) {}
    fn command(
        &mut self,
        model: &Model,
        found: &Found<'_>,
        command: &Enqueued,
        inputs: &Inputs,
        execution: &Execution,
    ) {
    }
    /// Counts a run of a command, and gives which of those with its key it is. Only lineages
    /// depend on that, and no key does.
    fn occurrence(&mut self, key: Key) -> u32 {
        0
    }
    /// What a shared allocation held after the last command.
    fn snapshot(&mut self, model: &Model, store: &Store, content: Blob) {}
    /// The application saw that an event had completed, or had failed.
    fn completed(&mut self, model: &Model, event: Id, status: i32) {}
    fn other(&mut self, model: &Model, record: &Record) {}
}

struct Kept {
    recorded: Recorded,
    line: usize,
    is_inherited: bool,
}

impl Kept {
    fn of(found: &Found<'_>) -> Kept {
        Kept {
            recorded: found.recorded.clone(),
            line: found.line,
            is_inherited: found.is_inherited,
        }
    }

    fn found(&self) -> Found<'_> {
        Found { recorded: &self.recorded, line: self.line, is_inherited: self.is_inherited }
    }
}

struct Scan<'a, S> {
    capture: &'a Capture,
    model: Model,
    sink: &'a mut S,
    held: Held<Kept>,
    /// What each shared allocation was last seen to hold.
    shared: FxHashMap<u64, Blob>,
    /// The calls that are under way, with their keys and the commands that they wait for.
    open: Vec<(Kept, Key, Clock)>,
}

pub(crate) fn scan(
    capture: &Capture,
    process: usize,
    model: Model,
    sink: &mut impl Sink,
) -> Result<(), Error> {
    let mut scan = Scan {
        capture,
        model,
        sink,
        held: Held::default(),
        shared: FxHashMap::default(),
        open: Vec::new(),
    };
    let mut is_inherited = capture.processes()[process].forked;
    let (mut records, mut line) = (capture.records(process), 0);
    while let Some(record) = records.advance()? {
        line += 1;
        match record {
            Record::Call(recorded) => scan.call(&Found { recorded, line, is_inherited }),
            Record::Return { thread } => {
                if let Some(at) =
                    scan.open.iter().rposition(|(kept, ..)| kept.recorded.thread == *thread)
                {
                    let (kept, key, awaited) = scan.open.remove(at);
                    scan.end(&kept.found(), key, &awaited);
                }
            }
            Record::Callback { notified: Notified::Event { event, status }, .. } => {
                scan.seen(*event, *status)
            }
            Record::Fork => {
                is_inherited = false;
                scan.open.clear();
            }
            other => scan.sink.other(&scan.model, other),
        }
    }
    for (kept, key, awaited) in scan.open.iter().filter(|(kept, ..)| kept.recorded.reply.is_none())
    {
        let call = &kept.recorded.call;
        if call.row().role != Role::Wait {
            scan.sink.unfinished(&scan.model, &kept.found(), *key);
        } else if !scan.model.tracker.schedule().holds_any(awaited)
            && scan.model.statuses(call).all(|status| status.is_some())
        {
            scan.sink.unfinished(&scan.model, &kept.found(), scan.model.wait_key(call, *key));
        }
    }
    Ok(())
}

impl<S: Sink> Scan<'_, S> {
    fn call(&mut self, found: &Found<'_>) {
        let Recorded { call, reply, overlapped, .. } = found.recorded;
        if let (Some(given), Some(Reply { status: cl::CL_SUCCESS, .. }), false) =
            (SetArgument::of(call), reply, overlapped)
        {
            if !self.sink.wants_repeats(&self.model) && self.model.tracker.repeat_argument(given) {
                return;
            }
            if let Some(key) = self.model.argument_key(given) {
                self.sink.call(&self.model, found, key, &Facts::default());
                return self.model.tracker.set_argument(given);
            }
        }
        let facts = Facts {
            kernel_names: found.recorded.kernel_names(),
            includes: found.recorded.includes(),
        };
        let key = self.model.key(call, &facts, &mut Keyer::default());
        self.sink.call(&self.model, found, key, &facts);
        let awaited = match (call.row().role, reply) {
            (Role::Command(_), Some(reply)) if is_accepted(call, reply) => {
                self.enqueue(found, key, reply)
            }
            (Role::Wait, _) | (_, None) => self.model.tracker.awaited(call, None),
            (_, Some(reply)) => {
                self.take(found, key, reply, facts);
                self.model.take_destroyed();
                self.model.tracker.awaited(call, None)
            }
        };
        if *overlapped || reply.is_none() {
            self.open.push((Kept::of(found), key, awaited));
        } else {
            self.end(found, key, &awaited);
        }
    }

    fn end(&mut self, found: &Found<'_>, key: Key, awaited: &Clock) {
        let Recorded { call, reply: Some(reply), overlapped, .. } = found.recorded else { return };
        if call.row().role == Role::Wait {
            self.sink.returned(&self.model, found, self.model.wait_key(call, key));
        } else if *overlapped {
            self.sink.returned(&self.model, found, key);
        }
        self.model.tracker.end(call, reply, awaited);
        if call.query() == Some(cl::CL_EVENT_COMMAND_EXECUTION_STATUS)
            && let Some(status) = reply.info(call)
        {
            self.seen(call.subject(), status.int() as i32);
        }
    }

    fn seen(&mut self, event: Id, status: i32) {
        if status <= cl::CL_COMPLETE {
            self.sink.completed(&self.model, event, status);
            self.model.show_complete(event);
        }
    }

    fn take(&mut self, found: &Found<'_>, key: Key, reply: &Reply, facts: Facts) {
        let call = &found.recorded.call;
        self.model.take(call, key, reply, facts);
        if !reply.succeeded(call) {
            return;
        }
        if let Some(store) = self.model.new_store(reply).filter(|_| call.row().role == Role::Create)
        {
            let blob = found.recorded.sent().or(found.recorded.received());
            self.shared.extend(store.shared.and(blob).map(|blob| (store.number, blob)));
            let content = blob.map(|blob| self.content(blob, Some((store.size, 0))));
            if Memories::initial_rows(call).is_some() {
                self.sink.created(found, key, content);
            }
            content.into_iter().for_each(|content| self.model.initialise(&store, content.key));
        }
        if call.entry == Entry::clSetEventCallback {
            // The callback may use the event after the application has released it.
            self.model.tracker.hold(call.subject());
        }
        for (command, kept) in self.held.take_runnable(&mut self.model.tracker) {
            self.run(&kept.found(), &command);
        }
    }

    /// Gives the commands that are complete when the call returns.
    fn enqueue(&mut self, found: &Found<'_>, key: Key, reply: &Reply) -> Clock {
        let call = &found.recorded.call;
        let mut command = Enqueued::new(call, key);
        self.model.enqueue(call, reply, &mut command);
        let awaited = self.model.tracker.awaited(call, Some(&command));
        if !command.is_held {
            self.run(found, &command);
        } else {
            self.held.push(command, Kept::of(found));
        }
        awaited
    }

    fn run(&mut self, found: &Found<'_>, command: &Enqueued) {
        let shared_at = |address| {
            let mut stores = command.shared.iter().map(|used| &used.store);
            stores.find(|store: &&Arc<Store>| {
                store.shared.is_some_and(|(rows, _)| rows.start() == address)
            })
        };
        let sent = found.recorded.sent().map(|blob| self.content(blob, command.target()));
        let mut inputs = Inputs { sent, changed: Vec::new() };
        for attachment in &found.recorded.attachments {
            if let Attachment::SharedBefore { address, content } = *attachment {
                inputs.changed.extend(shared_at(address).map(|it| self.host_change(it, content)));
            }
        }
        self.model.absorb(&inputs);
        let execution = self.model.command_key(command, &inputs, &mut Keyer::default());
        self.sink.command(&self.model, found, command, &inputs, &execution);
        let occurrence = if command.is_counted() { self.sink.occurrence(execution.key) } else { 0 };
        self.model.apply(
            command,
            &execution,
            occurrence,
            cl::CL_COMPLETE,
            found.recorded.received(),
        );
        for attachment in &found.recorded.attachments {
            if let Attachment::SharedAfter { address, content } = *attachment {
                let Some(store) = shared_at(address) else { continue };
                self.sink.snapshot(&self.model, store, content);
                self.shared.insert(store.number, content);
            }
        }
    }

    fn host_change(&mut self, store: &Arc<Store>, now: Blob) -> HostChange {
        let before = self.shared.insert(store.number, now);
        let is_in_mappings =
            self.model.unmapped_ranges(store).zip(before).is_some_and(|(ranges, before)| {
                let hash = |blob| hash_ranges(&ranges, |reader| self.read(blob, reader));
                hash(before) == hash(now)
            });
        let content = self.content(now, Some((store.size, 0)));
        HostChange { store: store.clone(), content, is_in_mappings }
    }

    fn content(&self, blob: Blob, target: Option<(u64, u64)>) -> Content {
        self.model.content(blob, target, |reader| self.read(blob, reader))
    }

    /// Data that is damaged or withheld gets a key that nothing matches.
    fn read(&self, blob: Blob, reader: &mut dyn FnMut(&[u8])) {
        let read = self.capture.stream(blob, &mut |piece| {
            reader(piece);
            Ok(())
        });
        read.unwrap_or_else(|_| reader(format!("damaged {blob:?}").as_bytes()));
    }
}
