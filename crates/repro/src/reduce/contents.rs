//! Shrinking what the calls carry: their sources and their data.

use anyhow::Result;
use cltape_api::{Args, Entry, Group, Kind, Value, cl};
use cltape_format::{Attachment, Blob};
use rustc_hash::FxHashMap;
use rustix::process::Signal;

use super::{Reducer, bisect, largest_set};
use crate::failure::Failure;
use crate::flow::Touch;
use crate::read_back;
use crate::recording::Plan;
use crate::trace::{Death, Item, Trace, programs};

/// If a call creates a buffer with memory of its own, has it start with this data, or with none.
fn create_with(item: &mut Item, data: Option<Blob>) {
    let Args::clCreateBuffer { flags, .. } = item.call.args() else { return };
    if flags & cl::CL_MEM_USE_HOST_PTR == 0 {
        let (copies, pointer) =
            data.map_or((0, 0), |_| (cl::CL_MEM_COPY_HOST_PTR, read_back::NOWHERE));
        let flags = Value::Int(flags & !cl::CL_MEM_COPY_HOST_PTR | copies);
        item.set(|kind| kind == Kind::Flags(Group::MemFlags), flags);
        item.set(|kind| kind == Kind::HostPtr, Value::pointer(pointer));
        item.attachments = data.map(Attachment::Sent).into_iter().collect();
    }
}

impl Reducer<'_> {
    /// A vendor can read a source, and not a binary.
    pub(super) fn use_sources(&mut self) -> Result<()> {
        match self.judge.recording.with_sources(&self.best.trace)? {
            Some(trace) => self.offer(trace).map(drop),
            None => Ok(()),
        }
    }

    /// Drops the kernels that no call creates, and then the functions that only they called.
    pub(super) fn drop_functions(&mut self) -> Result<()> {
        for at in 0..self.best.trace.items.len() {
            while let Some(text) = programs::source(&self.best.trace.items[at]) {
                let mut unused = cltape_source::unused_functions(&text);
                let kernels: Vec<_> =
                    self.best.facts.iter().filter_map(|it| it.kernel.clone()).collect();
                unused.retain(|(name, _)| kernels.iter().all(|kernel| kernel.as_bytes() != *name));
                let dropped = largest_set(&unused, |functions| {
                    let mut kept = vec![true; text.len()];
                    functions.iter().for_each(|(_, range)| kept[range.clone()].fill(false));
                    let left: Vec<_> =
                        text.iter().zip(kept).filter(|it| it.1).map(|it| *it.0).collect();
                    let mut trace = self.best.trace.clone();
                    programs::set_source(&mut trace.items[at], left.trim_ascii_start());
                    Ok(!left.trim_ascii().is_empty() && self.offer(trace)?)
                })?;
                if dropped.is_empty() {
                    break;
                }
            }
        }
        Ok(())
    }

    /// Creates a buffer with its data, where the first command that uses it writes all of it.
    pub(super) fn fold_writes(&mut self) -> Result<()> {
        let Plan { trace, facts, .. } = &self.best;
        let (mut folded, mut unused, mut writes) =
            (trace.clone(), FxHashMap::default(), Vec::new());
        for (at, (item, facts)) in trace.items.iter().zip(facts).enumerate() {
            if let (Entry::clCreateBuffer, Some(store)) = (item.call.entry, &facts.allocates) {
                unused.extend(store.shared.is_none().then_some((store.number, at)));
            }
            for Touch { access, .. } in &facts.touches {
                let creator = unused.remove(&access.store.number);
                let is_plain = item.call.entry == Entry::clEnqueueWriteBuffer
                    && item.call.find(|kind| kind == Kind::OutEvent).is_null()
                    && access.range == (0..access.store.size)
                    && !item.is_culprit;
                if let Some((creator, data)) = creator.zip(item.sent()).filter(|_| is_plain) {
                    create_with(&mut folded.items[creator], Some(data));
                    writes.push(at);
                }
            }
        }
        writes.iter().rev().for_each(|&at| _ = folded.items.remove(at));
        if writes.is_empty() { Ok(()) } else { self.offer(folded).map(drop) }
    }

    /// Whether other data would be a fair test. Without a reference, nothing says what the right
    /// result is, and bad data alone can make a kernel fault or spin.
    pub(super) fn may_change_data(&self) -> bool {
        let is_fault =
            |signal| [Signal::SEGV, Signal::BUS, Signal::FPE].map(Signal::as_raw).contains(&signal);
        match &self.judge.failure {
            _ if self.judge.has_reference() => true,
            Some(Failure::Death(_)) if self.judge.checks_steps() => true,
            Some(Failure::Death(site)) => matches!(site.death, Death::Signal(it) if !is_fault(it)),
            Some(Failure::Error { .. }) => true,
            Some(Failure::WrongResult) | None => false,
        }
    }

    /// The same for other code. A crash that no kernel's own code can cause is safe to keep, and so
    /// is one that a checked run does not share.
    pub(super) fn may_change_code(&self) -> bool {
        let is_drivers = !self.best.facts.iter().any(|facts| facts.launches)
            || self.judge.knows_the_crash()
            || self.judge.checks_steps();
        self.may_change_data()
            || (matches!(self.judge.failure, Some(Failure::Death(_))) && is_drivers)
    }

    pub(super) fn may_change_launch(&self) -> bool {
        self.best.facts.iter().any(|facts| facts.launches) && self.may_change_code()
    }

    /// Sends nothing, or zeros, wherever the data does not matter, so that none of it is disclosed.
    pub(super) fn clear_data(&mut self) -> Result<()> {
        let items = &self.best.trace.items;
        let senders: Vec<_> = (0..items.len()).filter(|&at| items[at].sent().is_some()).collect();
        if !self.may_change_data() {
            return Ok(());
        }
        let data = &self.judge.recording.data;
        let needs_values = self.judge.is_wrong_result() || self.judge.is_hang();
        bisect(&senders, |senders| {
            let mut trace = self.best.trace.clone();
            for &at in senders {
                for attachment in &mut trace.items[at].attachments {
                    if let Attachment::Sent(blob) = attachment {
                        *blob = data.add(&vec![0; blob.length as usize])?;
                    }
                }
            }
            let mut without = trace.clone();
            senders.iter().for_each(|&at| create_with(&mut without.items[at], None));
            if !needs_values && self.offer(without)? {
                return Ok(true);
            }
            self.offer(trace)
        })
    }

    /// Gives the last launch its inputs as data, in place of the commands that computed them.
    pub(super) fn replace_computation(&mut self) -> Result<bool> {
        // Without a reference, what the device computed before may be what is wrong.
        let is_unknown = self.judge.is_wrong_result() && !self.judge.has_reference();
        if is_unknown || self.judge.failure.is_none() {
            return Ok(false);
        }
        let (trace, facts) = (&self.best.trace, &self.best.facts);
        let last = facts.iter().rposition(|facts| facts.launches && facts.kernel.is_some());
        let Some(last) = last.filter(|&last| facts[..last].iter().any(|it| it.launches)) else {
            return Ok(false);
        };
        let (launch, objects) = (&trace.items[last], read_back::objects(&facts[last], |_| true));
        let with = |added: Vec<_>, end: usize| {
            let mut items = [&trace.items[..last], &added, &trace.items[last..end]].concat();
            read_back::open_to_host(&mut items);
            Trace { items, ..trace.clone() }
        };
        let reads =
            objects.iter().map(|(id, memory)| read_back::read(launch, *id, memory)).collect();
        let probe = self.judge.recording.plan(with(reads, last));
        let outcome = self.judge.run(&probe, None)?;
        let seen = probe.script.checks().filter(|(_, check)| check.item >= last);
        let writes = seen.filter_map(|(op, check)| {
            Some(read_back::write_back(&probe.trace.items[check.item], *outcome.seen.get(&op)?))
        });
        let changed = with(writes.collect(), trace.items.len());
        let seeds = changed.items.len() - (trace.items.len() - last)..changed.items.len();
        let slice = self.graph(changed).slice(seeds);
        self.offer(slice)
    }
}
