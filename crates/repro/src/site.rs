//! Where a process crashed or hung, and whether two did so at the same place.

use std::collections::BTreeSet;
use std::sync::Arc;

use cltape_api::{Entry, Role};
use rustc_hash::FxHashMap;

use crate::differences::sides;
use crate::flow::Facts;
use crate::progress::Progress;
use crate::recording::Plan;
use crate::script::Op;
use crate::target::Outcome;
use crate::trace::{Death, Item, Trace};

#[derive(Clone)]
pub(crate) struct Site {
    pub(crate) death: Death,
    /// The item that the process was in, if it was in one, and how many came before.
    pub(crate) item: Option<usize>,
    pub(crate) position: usize,
    entry: Option<Entry>,
    /// The kernel that the call names.
    kernel: Option<Arc<str>>,
    /// The kernels that may have been running.
    running: Vec<Arc<str>>,
}

/// The commands in flight once the first `count` items have begun, and all but the last returned.
pub(crate) fn in_flight(trace: &Trace, count: usize, has_returned: bool) -> Vec<usize> {
    let mut progress = Progress::default();
    for (at, item) in trace.items[..count].iter().enumerate() {
        let reply = item.reply.as_ref().filter(|_| has_returned || at + 1 < count);
        progress.take(at, &item.call, reply);
    }
    progress.in_flight().collect()
}

/// Follows a recorded process, to tell where it was when it ended.
#[derive(Default)]
pub(crate) struct Watch {
    progress: Progress,
    count: usize,
    /// The kernel of each launch in flight.
    kernels: FxHashMap<usize, Arc<str>>,
    /// The entry point and the kernel of the last call, if it never returned.
    unfinished: Option<(Entry, Option<Arc<str>>)>,
}

impl Watch {
    pub(crate) fn take(&mut self, item: &Item, facts: &Facts) {
        for complete in self.progress.take(self.count, &item.call, item.reply.as_ref()) {
            self.kernels.remove(&complete);
        }
        if self.progress.queue_of(self.count).is_some() {
            self.kernels.extend(facts.kernel.clone().map(|kernel| (self.count, kernel)));
        }
        self.unfinished = item.reply.is_none().then(|| (item.call.entry, facts.kernel.clone()));
        self.count += 1;
    }

    pub(crate) fn site(&self, death: Death, died_elsewhere: bool) -> Site {
        let (mut entry, kernel) = self.unfinished.clone().unzip();
        let position = self.count - usize::from(entry.is_some());
        let (item, mut kernel) = (entry.map(|_| position), kernel.flatten());
        let mut running = distinct(self.kernels.values().cloned());
        if died_elsewhere && !running.is_empty() {
            (entry, kernel) = (None, None);
        } else if !died_elsewhere && entry.is_some_and(|entry| !lets_kernels_run(entry)) {
            running.clear();
        }
        Site { death, item, position, entry, kernel, running }
    }
}

fn distinct(kernels: impl Iterator<Item = Arc<str>>) -> Vec<Arc<str>> {
    Vec::from_iter(BTreeSet::from_iter(kernels))
}

impl Site {
    pub(crate) fn recorded(trace: &Trace, facts: &[Facts]) -> Option<Site> {
        let (death, mut watch) = (trace.death?, Watch::default());
        trace.items.iter().zip(facts).for_each(|(item, facts)| watch.take(item, facts));
        Some(watch.site(death, trace.died_elsewhere))
    }

    pub(crate) fn observed(plan: &Plan, outcome: &Outcome) -> Option<Site> {
        let Plan { trace, facts, script } = plan;
        let death = outcome.death?;
        let step = match outcome.last.filter(|_| !outcome.has_ended).map(|op| &script.ops[op]) {
            Some(Op::Call(step)) => Some(step),
            _ => None,
        };
        let position = step.map_or(trace.items.len(), |step| step.item);
        let item = step.filter(|step| !step.is_added).map(|step| step.item);
        let commands = in_flight(trace, position + usize::from(item.is_some()), item.is_none());
        let running = distinct(commands.into_iter().filter_map(|at| facts[at].kernel.clone()));
        let (entry, kernel) =
            (step.map(|it| it.call.entry), item.and_then(|at| facts[at].kernel.clone()));
        Some(Site { death, item, position, entry, kernel, running })
    }

    /// The same signal or hang, with the same kernel running or else in the same entry point.
    pub(crate) fn is_like(&self, other: &Site) -> bool {
        let in_same_call = self.entry.is_none_or(|entry| Some(entry) == other.entry)
            && (self.kernel == other.kernel || self.entry.is_none());
        self.death == other.death
            && (self.running.iter().any(|kernel| other.running.contains(kernel))
                || (in_same_call && !self.blames_kernel()))
    }

    /// The same, or else the same end in the same call with no kernel in flight. That shows that no
    /// kernel was to blame.
    pub(crate) fn stays_in(&self, other: &Site) -> bool {
        let is_same_call =
            self.entry.is_some() && self.entry == other.entry && self.kernel == other.kernel;
        self.is_like(other)
            || (self.death == other.death && is_same_call && other.running.is_empty())
    }

    pub(crate) fn renamed(mut self, new: &FxHashMap<String, String>) -> Site {
        for name in self.kernel.iter_mut().chain(&mut self.running) {
            new.get(&**name).inspect(|new| *name = new.as_str().into());
        }
        self
    }

    /// A paragraph on how two runs ended, which is empty if they ended alike. `None` is neither a crash
    /// nor a hang.
    pub(crate) fn difference(sites: &[Option<Site>; 2], names: [&str; 2]) -> String {
        let ending =
            |site: &Option<Site>| site.as_ref().map_or("no crash or hang".into(), Site::describe);
        match sites {
            [None, None] => String::new(),
            [Some(first), Some(second)] if first.is_like(second) => String::new(),
            _ => format!("the endings differ\n{}\n", sides(names, sites.each_ref().map(ending))),
        }
    }

    /// Whether a kernel is to blame, and not the call that happened to wait for it.
    fn blames_kernel(&self) -> bool {
        self.entry.is_none_or(lets_kernels_run) && !self.running.is_empty()
    }

    /// False if a trace has nothing that could end so.
    pub(crate) fn may_be_in(&self, trace: &Trace, facts: &[Facts]) -> bool {
        trace.items.iter().zip(facts).any(|(item, facts)| {
            let launches =
                facts.launches && facts.kernel.as_ref().is_some_and(|it| self.running.contains(it));
            let is_call =
                self.entry.is_none_or(|entry| entry == item.call.entry || entry == Entry::clFinish);
            launches || self.entry == Some(item.call.entry) || (is_call && !self.blames_kernel())
        })
    }

    pub(crate) fn describe(&self) -> String {
        let mut text = self.death.describe();
        text.extend(self.entry.map(|entry| format!(" in {}", entry.row().symbol())));
        let quoted =
            |names: &[Arc<str>]| names.iter().map(|it| format!("{it:?}")).collect::<Vec<_>>();
        match (&self.running[..], &self.kernel) {
            ([], None) => text,
            ([], Some(kernel)) => format!("{text} of kernel {kernel:?}"),
            ([kernel], _) => format!("{text} with kernel {kernel:?} in flight"),
            (kernels, _) => format!("{text} with kernels {} in flight", quoted(kernels).join(", ")),
        }
    }
}

fn lets_kernels_run(entry: Entry) -> bool {
    matches!(entry.row().role, Role::Wait | Role::Command(_) | Role::Hint)
}
