//! From a trace to a script. Every transfer gets host memory of its own, which is checked and freed
//! once the calls have shown the command to be complete.

use std::collections::BTreeMap;

use cltape_api::{Call, Class, Entry, Id, Kind, Reply, Returns, Role, Value, cl};
use cltape_format::Attachment;
use cltape_state::{Rows, Sharing};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Check, Content, DUMMY, Op, Pitch, Script, Span, Step, Wanted, address};
use crate::devices::Devices;
use crate::flow::{Definedness, Facts, feeding};
use crate::progress::Progress;
use crate::trace::{Item, Trace, named};

#[derive(Default)]
pub(super) struct Lowering<'a> {
    pub(super) script: Script,
    items: &'a [Item],
    facts: &'a [Facts],
    progress: Progress,
    pub(super) blocks: u32,
    /// The calls whose uninitialised memory may reach a check.
    pub(super) reaches_check: Vec<bool>,
    /// The objects that the script has made, even if they are gone again.
    pub(super) objects: FxHashSet<Id>,
    /// The memory that each map or SVM allocation gave, by item.
    pub(super) given: FxHashMap<usize, Span>,
    /// The host memory of each shared allocation, and the last command that used it.
    pub(super) shared: FxHashMap<u64, (Span, Option<usize>)>,
    /// What is due when a command has completed, and when it becomes runnable.
    pub(super) at_end: BTreeMap<usize, Vec<Op>>,
    at_start: BTreeMap<usize, Vec<Op>>,
}

impl Script {
    pub(crate) fn of(trace: &Trace, facts: &[Facts], devices: &Devices) -> Script {
        let checked = trace.items.iter().zip(facts).enumerate();
        let checked = checked.filter(|(_, (item, facts))| {
            is_checked(item, facts) && facts.definedness == Definedness::Doubtful
        });
        let mut lowering = Lowering {
            script: Script { devices: wanted(trace, devices), ..Script::default() },
            items: &trace.items,
            facts,
            blocks: DUMMY,
            reaches_check: feeding(facts, checked.map(|(at, _)| at)),
            ..Lowering::default()
        };
        (0..facts.len()).for_each(|at| lowering.item(at));
        let in_flight: Vec<_> = lowering.progress.in_flight().collect();
        in_flight.into_iter().for_each(|command| lowering.wait_for(command, facts.len()));
        let mut script = lowering.script;
        let last = script.ops.iter().rposition(|op| matches!(op, Op::Call(_))).unwrap_or(0);
        let tail = script.ops.split_off(last);
        script.ops.extend(tail.into_iter().filter(|op| !matches!(op, Op::Free { .. })));
        script
    }
}

fn is_checked(item: &Item, facts: &Facts) -> bool {
    (item.received().is_some() || item.is_read_back)
        && item.role().command().is_some()
        && facts.definedness != Definedness::Undefined
}

fn wanted(trace: &Trace, devices: &Devices) -> Vec<Wanted> {
    let mut ids = trace.devices();
    let platforms = trace.items.iter().flat_map(|item| named(&item.call));
    for platform in platforms.filter(|id| id.is(Class::Platform) && id.number() <= Id::MAX_PLATFORM)
    {
        if !ids.iter().any(|device| device.platform() == platform) {
            ids.push(Id::device(platform, 0));
        }
    }
    let name = |id| devices.text(id, cl::CL_DEVICE_NAME);
    let mut namesakes = FxHashMap::<_, Vec<_>>::default();
    devices.ids().into_iter().for_each(|id| namesakes.entry(name(id)).or_default().push(id));
    let want = |id| Wanted {
        id,
        name: name(id),
        driver: devices.text(id, cl::CL_DRIVER_VERSION),
        twins: namesakes.get(&name(id)).map_or(0, |all| all.partition_point(|&it| it < id)),
        device_type: devices.0.get(&(id, cl::CL_DEVICE_TYPE)).map_or(0, Value::int),
    };
    ids.into_iter().map(want).collect()
}

impl Span {
    /// The shape of `rows`, at another address.
    pub(super) fn of(rows: Rows, address: u64) -> Span {
        Span { address, size: rows.size(), pitch: Pitch::Fixed(rows.pitch()) }
    }
}

impl Lowering<'_> {
    fn item(&mut self, at: usize) {
        let (item, facts) = (&self.items[at], &self.facts[at]);
        if let Some(cause) = self.obstacle(item, facts) {
            return self.script.left_out.push((at, cause));
        }
        self.prepare(at, item, facts);
        let (call, output) = self.arguments(at, item, facts);
        let mut reply = item.reply.clone();
        let mapped = reply.as_mut().filter(|_| item.succeeded());
        let mapped = mapped.and_then(|reply| self.name_memory(at, &call, reply));
        let step = Step { item: at, is_added: false, call, reply, is_compared: is_compared(item) };
        self.script.ops.push(Op::Call(step));
        if item.succeeded() {
            self.objects.extend(item.made());
            self.expect(at, item, facts, mapped.or(output));
        }
        let complete = self.progress.take(at, &item.call, item.reply.as_ref());
        let is_over = self.progress.queue_of(at).is_none();
        self.complete(complete.into_iter().chain(is_over.then_some(at)));
    }

    /// Does what must come before a call: waits for commands whose memory it ends or changes, and
    /// makes the host's changes.
    fn prepare(&mut self, at: usize, item: &Item, facts: &Facts) {
        let subject = item.call.subject();
        let mut awaited = Vec::from_iter(facts.unmaps);
        let frees = item.role() == Role::Free
            || item.call.row().command_type() == Some(cl::CL_COMMAND_SVM_FREE);
        let is_last = item.role() == Role::Release && self.progress.references(subject) == 1;
        if frees || (is_last && subject.is(Class::Mem)) {
            let maps = |&&command: &&usize| {
                let names = || named(&self.items[command].call).any(|id| id == subject);
                frees || (self.given.contains_key(&command) && names())
            };
            awaited.extend(self.at_end.keys().filter(maps));
        }
        awaited.into_iter().for_each(|command| self.wait_for(command, at));
        if is_last && self.progress.is_busy(subject) {
            self.finish(subject, at);
        }
        if let Some(map) = facts.unmaps {
            // A map that a user event still holds back was never looked at.
            self.at_end.remove(&map);
            let store = self.given.get(&map).zip(item.sent());
            self.script.ops.extend(store.map(|(&to, data)| Op::Store { to, data }));
        }
        if item.succeeded() {
            let runnable = self.progress.let_run(&item.call).into_iter();
            self.script.ops.extend(runnable.filter_map(|it| self.at_start.remove(&it)).flatten());
        }
        self.share(at, item, facts);
    }

    fn share(&mut self, at: usize, item: &Item, facts: &Facts) {
        let mut met = FxHashSet::default();
        for (store, rows) in facts.shared_stores().filter(|(store, _)| met.insert(store.number)) {
            let Some((to, user)) = self.shared.get_mut(&store.number) else { continue };
            let (to, user) = (*to, user.replace(at));
            let changed = item.attachments.iter().find_map(|attachment| match *attachment {
                Attachment::SharedBefore { address, content } if address == rows.start() => {
                    Some(content)
                }
                _ => None,
            });
            let has_check = |user: &usize| snapshot(&self.items[*user], rows).is_some();
            let is_coherent = store.shared.is_some_and(|(_, it)| it == Sharing::Coherent);
            if let Some(user) =
                user.filter(|it| changed.is_some() || (is_coherent && has_check(it)))
            {
                self.wait_for(user, at);
            }
            let ops = match self.progress.is_held(&item.call) {
                true => self.at_start.entry(at).or_default(),
                false => &mut self.script.ops,
            };
            ops.extend(changed.map(|data| Op::Store { to, data }));
            // The device may keep a copy of memory that is only lent.
            if let Some(recorded) = snapshot(item, rows).filter(|_| is_coherent) {
                let (recorded, element) = (Some(recorded), crate::numbers::Element::BYTE);
                let check = Check { item: at, at: to, recorded, element, is_doubtful: false };
                self.at_end.entry(at).or_default().push(Op::Check(check));
            }
        }
    }

    /// Gives a block to the memory that a call maps or allocates.
    fn name_memory(&mut self, at: usize, call: &Call, reply: &mut Reply) -> Option<Span> {
        let (item, facts) = (&self.items[at], &self.facts[at]);
        let allocated = facts.allocates.as_ref().map(|store| store.size);
        let size = allocated.or(facts.output.map(|rows| rows.length())).unwrap_or(0);
        let mut span = Span { address: 0, size: [size, 1, 1], pitch: Pitch::Fixed([size; 2]) };
        if call.row().returns == Returns::Pointer {
            self.blocks += 1;
            span.address = address(self.blocks, 0);
            reply.result = Value::Address(span.address.into());
        } else if call.row().command_type() == Some(cl::CL_COMMAND_SVM_MAP) {
            span.address = call.find(|kind| kind == Kind::SvmPtr).int();
        } else {
            return None;
        }
        if let (cltape_api::Args::clEnqueueMapImage { region: &[x, y, z], .. }, Some(image)) =
            (item.call.args(), facts.image)
        {
            span.size = [x.saturating_mul(image.element()?), y, z];
            span.pitch =
                Pitch::Mapped { is_1d_array: image.kind == cl::CL_MEM_OBJECT_IMAGE1D_ARRAY };
        }
        self.given.insert(at, span);
        Some(span)
    }

    /// Plans for what a call that succeeded leaves in host memory.
    fn expect(&mut self, at: usize, item: &Item, facts: &Facts, output: Option<Span>) {
        let Some(span) = output else { return };
        if is_checked(item, facts) {
            let check = Check {
                item: at,
                at: span,
                recorded: item.received(),
                element: facts.element().fitting(span.size[0]),
                is_doubtful: facts.definedness == Definedness::Doubtful,
            };
            self.at_end.entry(at).or_default().insert(0, Op::Check(check));
        } else if let Some(store) = facts.allocates.as_ref().filter(|it| it.shared.is_some()) {
            self.shared.insert(store.number, (span, None));
            self.script.ops.extend(item.received().map(|data| Op::Store { to: span, data }));
        }
    }

    fn wait_for(&mut self, command: usize, before: usize) {
        if let Some(queue) = self.progress.queue_of(command) {
            self.finish(queue, before);
        }
    }

    fn finish(&mut self, queue: Id, before: usize) {
        let (call, reply) = (Call::new(Entry::clFinish, [Value::Id(queue)]), Reply::default());
        let is_released = self.objects.contains(&queue) && self.progress.references(queue) == 0;
        if is_released || self.progress.is_held(&call) {
            return;
        }
        let complete = self.progress.take(before, &call, Some(&reply));
        let reply = Some(reply);
        let step = Step { item: before, is_added: true, call, reply, is_compared: false };
        self.script.ops.push(Op::Call(step));
        self.complete(complete);
    }

    fn complete(&mut self, commands: impl IntoIterator<Item = usize>) {
        let due = commands.into_iter().filter_map(|command| self.at_end.remove(&command));
        self.script.ops.extend(due.flatten());
    }

    pub(super) fn allocate(&mut self, size: u64, content: Content, purpose: super::Purpose) -> u32 {
        self.blocks += 1;
        self.script.ops.push(Op::Allocate { block: self.blocks, size, content, purpose });
        self.blocks
    }
}

/// What a command left in this shared memory.
fn snapshot(item: &Item, rows: Rows) -> Option<cltape_format::Blob> {
    item.attachments.iter().find_map(|attachment| match *attachment {
        Attachment::SharedAfter { address, content } if address == rows.start() => Some(content),
        _ => None,
    })
}

/// What a platform or device says of itself is its description, and whether times are ready is luck.
fn is_compared(item: &Item) -> bool {
    let subject = item.call.subject();
    let describes = item.role() == Role::Ask && (subject.is_null() || subject.is_fixed());
    let is_early = item.error() == Some(cl::CL_PROFILING_INFO_NOT_AVAILABLE);
    item.is_culprit || !(item.reply.is_none() || describes || is_early)
}
