//! The checks of `--check`, which make this the harshest legal device. `docs/check.md` describes
//! them. Without `--check` there is no [`Checker`], and nothing here runs.
//!
//! The checker's two locks are taken after the device's, and no callback runs under them.

mod allocation;
mod block;
mod garbage;
mod host_pointer;
mod launch;
mod mapping;
mod numbers;
mod order;
mod refusal;
mod reporter;
mod site;
mod transfer;

use std::sync::Arc;

use cltape_api::{Call, Host, Id, Pointer, Reply};
use cltape_findings::{Argument, Checks, Finding, Kind, Stress};
use cltape_format::session::Report;
use cltape_profile::Version;
use cltape_state::Rows;
use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use self::allocation::{Allocation, Allocations, MOST_GARBAGE};
use self::block::{Block, part};
use self::host_pointer::HostCopy;
pub(crate) use self::launch::Conditions;
use self::mapping::Mappings;
use self::order::{Ordering, Position};
pub(crate) use self::refusal::{Refusal, is_probe};
use self::reporter::{Creation, Draft, Reporter};
pub(crate) use self::site::Site;
use self::transfer::Transfers;
use crate::command::{Step, Ticket};
use crate::messages::Messages;

pub(crate) struct Checker {
    pub(crate) settings: Checks,
    host: &'static dyn Host,
    reporter: Reporter,
    messages: Arc<Messages>,
    /// Held while a command runs.
    watched: Mutex<Watched>,
    ordering: Mutex<Ordering>,
}

#[derive(Default)]
struct Watched {
    allocations: Allocations,
    mappings: Mappings,
    transfers: Transfers,
    /// How often each kernel has run.
    launches: FxHashMap<String, u64>,
}

/// The call that enqueued a command.
#[derive(Clone)]
pub(crate) struct Caller {
    site: Site,
    ticket: Ticket,
    position: Position,
    kernel: Option<String>,
    argument: Option<Argument>,
}

impl Caller {
    fn name(&self) -> String {
        self.kernel.as_ref().map_or(self.site.function.into(), |name| format!("kernel \"{name}\""))
    }

    fn draft(&self, kind: Kind, message: String) -> Draft {
        let (kernel, argument) = (self.kernel.clone(), self.argument.clone());
        Draft::new(Finding { kernel, argument, ..Finding::new(kind, message) }, &self.site)
    }
}

/// What the device has made an allocation for.
#[derive(Clone, Copy)]
pub(crate) enum Purpose {
    Object,
    /// Its own copy of the application's memory at this pointer.
    CopyOf(Pointer),
    Svm,
}

impl Checker {
    pub(crate) fn new(
        settings: Checks,
        device: String,
        host: &'static dyn Host,
        messages: Arc<Messages>,
    ) -> Checker {
        let sender = messages.clone();
        let send = move |finding| (sender.send)(Report::Finding(Box::new(finding)));
        let reporter = Reporter::new(device, Box::new(send));
        let (watched, ordering) = Default::default();
        Checker { settings, host, reporter, messages, watched, ordering }
    }

    fn report(&self, draft: Option<Draft>) {
        draft.into_iter().for_each(|draft| self.reporter.report(draft));
    }

    fn cannot_see_pages(&self) {
        let text = "this system does not tell which pages are in use, so the use of a mapping after \
                    its unmap, or between its rows, is not checked";
        self.messages.warn(text.into());
    }

    /// `name` is that of the object that the call is about to make.
    pub(crate) fn allocated(&self, all: Rows, purpose: Purpose, name: String, call: Site) {
        let (size, host) = (all.length(), self.host);
        let mut allocation = Allocation {
            start: all.pointer(),
            creation: Creation { name, size, call },
            unused: Default::default(),
            has_garbage: false,
            is_shared: matches!(purpose, Purpose::Svm),
            taint: None,
            host_copy: None,
            uses: Vec::new(),
        };
        if let Purpose::CopyOf(start) = purpose {
            part(start, 0..size).copy_to(&all, host);
            allocation.host_copy =
                Block::new(host, size).map(|seen| HostCopy { start, seen, last_writer: None });
            allocation.accept_host_changes(&all, host);
        } else if self.settings.has(Stress::Garbage) && size > 0 {
            allocation.unused.insert(0..size);
            if allocation.is_shared {
                allocation.prepare(&all, false, host);
            }
        }
        self.watched.lock().allocations.0.insert(all.start(), allocation);
    }

    /// A new allocation has been given all its bytes.
    pub(crate) fn initialised(&self, start: Pointer) {
        self.watched.lock().allocations.0.entry(start.address()).and_modify(|it| it.unused.clear());
    }

    pub(crate) fn freed(&self, start: Pointer) {
        let mut watched = self.watched.lock();
        if let Some(allocation) = watched.allocations.0.remove(&start.address()) {
            self.report(allocation.unread_result(self.host));
            watched.mappings.release(&part(start, 0..allocation.creation.size), self);
        }
    }

    /// Takes in a call that is not a command, with its reply.
    pub(crate) fn observe(&self, call: &Call, reply: &Reply, is_aside: bool) {
        self.ordering.lock().observe(call, reply, is_aside);
    }

    pub(crate) fn called_back(&self, event: Id) {
        self.ordering.lock().called_back(event);
    }

    /// Takes in a command that the device has accepted.
    pub(crate) fn enqueued(
        &self,
        (call, reply): (&Call, &Reply),
        ticket: Ticket,
        steps: &[Step],
        version: Version,
    ) -> Option<Caller> {
        let position = self.ordering.lock().enqueue(call, reply, version)?;
        let site = Site::here(call.row().symbol());
        let caller = Caller { site, ticket, position, kernel: None, argument: None };
        let watched = &mut *self.watched.lock();
        watched.mappings.look_at_newest(self);
        match steps {
            [Step::Unmap(map)] => self.unmap_enqueued(watched, *map, &caller),
            [Step::Copy { from, to }] if !call.is_blocking() => {
                match [from, to].map(|rows| watched.allocations.at(rows).is_some()) {
                    [true, false] => watched.transfers.add(*to, true, &caller, self.host),
                    [false, true] => watched.transfers.add(*from, false, &caller, self.host),
                    _ => {}
                }
            }
            _ => {}
        }
        Some(caller)
    }

    /// A blocking command has returned.
    pub(crate) fn returned(&self, caller: &Caller) {
        self.ordering.lock().returned(&caller.position);
    }

    pub(crate) fn about_to_run(&self, caller: &mut Caller) {
        self.ordering.lock().about_to_run(&mut caller.position);
    }

    /// A command that will never run has no claim on the host's memory.
    pub(crate) fn cancelled(&self, caller: &Caller) {
        self.watched.lock().transfers.take(caller.ticket, self.host);
    }

    /// Runs a step that is not a launch. `perform` moves its bytes, and says whether it could.
    pub(crate) fn run(&self, step: &Step, caller: &Caller, perform: impl FnOnce() -> bool) -> bool {
        let (watched, host) = (&mut *self.watched.lock(), self.host);
        let (from, to) = match step {
            Step::Copy { from, to } => (Some(from), to),
            Step::Fill { to, .. } => (None, to),
            Step::Map => {
                self.run_map(watched, caller);
                return true;
            }
            Step::Unmap(map) => {
                self.run_unmap(watched, *map, caller);
                return true;
            }
            _ => return perform(),
        };
        let is_read = watched.allocations.at(to).is_none();
        if let Some(reused) = watched.transfers.take(caller.ticket, host) {
            self.reporter.report(reused);
            // The memory may belong to something else by now.
            if is_read || from.is_some_and(|from| !from.is_mapped(host)) {
                return true;
            }
        }
        for (rows, is_replaced) in from.map(|from| (from, false)).into_iter().chain([(to, true)]) {
            self.prepare(watched, rows, is_replaced);
            watched.mappings.write_through(rows, host);
        }
        if !perform() {
            return false;
        }
        if let Some(from) = from {
            self.copied(watched, from, to, caller);
        } else {
            watched.allocations.clear_taint(to, host);
        }
        if is_read {
            watched.transfers.allow_change(to);
        }
        self.used(watched, to, true, caller);
        self.used_by_device(watched, to, true, caller);
        true
    }

    fn copied(&self, watched: &mut Watched, from: &Rows, to: &Rows, caller: &Caller) {
        let (host, is_read) = (self.host, watched.allocations.at(to).is_none_or(|it| it.is_shared));
        watched.allocations.copy(from, to, host);
        if let Some(source) = watched.allocations.at(from).filter(|_| is_read) {
            self.report(source.read_back(from, &caller.site, host));
            // The spec allows a read into the host pointer itself, as a way to bring it up to date.
            if source.on_host(from, host).is_some_and(|there| there.start() == to.start()) {
                source.accept_host_changes(from, host);
            }
        }
        self.used(watched, from, false, caller);
        self.used_by_device(watched, from, false, caller);
    }

    /// Gives a box its garbage, before a command first uses it.
    fn prepare(&self, watched: &mut Watched, rows: &Rows, is_replaced: bool) {
        let allocation = watched.allocations.at(rows);
        if allocation.is_some_and(|it| !it.prepare(rows, is_replaced, self.host)) {
            let text = format!(
                "a command uses more than {} MiB of new memory, which therefore holds zeros and is \
                 not checked for reads of what nothing wrote",
                MOST_GARBAGE >> 20
            );
            self.messages.warn(text);
        }
    }

    /// Any command, a map too, has used a box.
    fn used(&self, watched: &mut Watched, rows: &Rows, writes: bool, caller: &Caller) {
        let Some(allocation) = watched.allocations.at(rows) else { return };
        self.report(allocation.add_use(rows, writes, caller));
        allocation.host_copy.iter_mut().for_each(|copy| copy.last_writer = None);
    }

    /// A command has used the device's copy of a box, where the host may have another.
    fn used_by_device(&self, watched: &mut Watched, rows: &Rows, writes: bool, caller: &Caller) {
        let Some(allocation) = watched.allocations.at(rows) else { return };
        if let Some(found) = watched.mappings.used(rows, writes, caller, self.host) {
            self.reporter.report(found);
        } else if writes {
            allocation.accept_host_changes(rows, self.host);
            allocation
                .host_copy
                .iter_mut()
                .for_each(|copy| copy.last_writer = Some(caller.clone()));
        } else if !watched.mappings.cover_any_of(rows) {
            self.report(allocation.host_changes(rows, caller, self.host));
        }
    }

    /// The process is ending. `leaks` has a line for each object that it did not release.
    pub(crate) fn exiting(&self, leaks: Vec<(&'static str, String)>) {
        // Another thread may still be in a kernel.
        if let Some(watched) = self.watched.try_lock() {
            watched.mappings.look_at_all(self);
            watched.transfers.never_awaited().for_each(|draft| self.reporter.report(draft));
            watched.allocations.0.values().for_each(|it| self.report(it.unread_result(self.host)));
        }
        let leak = |(class, line): (&str, _)| Finding {
            rule: Some(class.into()),
            ..Finding::new(Kind::Leak, line)
        };
        let leaks: cltape_findings::Findings = leaks.into_iter().map(leak).collect();
        leaks.into_sorted().into_iter().for_each(|leak| self.reporter.send(leak));
        self.reporter.flush();
    }
}
