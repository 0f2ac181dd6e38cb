//! The application's memory: what commands take from it and give to it, and the memory that
//! stands in for mappings and SVM.

use std::sync::{Arc, Weak};

use cltape_api::{Args, Call, Id, Kind, Pointer, Reply, Value};
use cltape_format::Blob;
use cltape_format::session::Report;
use cltape_state::{MapAction, Mode, Operand, Rows, Sharing, Stamp, Store};
use rustc_hash::FxHashMap;

use super::commands::Pending;
use super::{Served, Serving, Stop};
use crate::index::{Outcome, Pick};
use crate::model::{Content, Enqueued, Inputs};

const PAGE: u64 = 4096;

#[derive(Default)]
pub(super) struct HostMemory {
    /// Where each buffer is mapped, once it has been.
    shadows: FxHashMap<Id, Pointer>,
    /// The mappings of images, and SVM, by address.
    allocated: FxHashMap<u64, Pointer>,
    /// What each shared allocation held when it was last looked at.
    seen: FxHashMap<u64, (Weak<Store>, Blob)>,
    debts: Vec<Debt>,
}

/// Host memory that the capture has no data for. That only matters if the application waits for it.
struct Debt {
    stamp: Stamp,
    title: String,
    rows: Rows,
    shared: Option<(u64, Sharing)>,
}

impl Serving<'_> {
    fn hash(&self, rows: Rows) -> Blob {
        Blob::of_pieces(|reader| rows.read(self.inner.host, reader))
    }

    pub(super) fn content(&self, rows: Rows, target: Option<(u64, u64)>) -> Content {
        let (model, blob) = (&self.state.model, self.hash(rows));
        match self.close_data(blob, rows, target.map(|(size, _)| size)) {
            Some(bytes) => {
                Content { blob, ..model.content(Blob::of(&bytes), target, |reader| reader(&bytes)) }
            }
            None => model.content(blob, target, |reader| rows.read(self.inner.host, reader)),
        }
    }

    pub(super) fn deliver(&mut self, blob: Blob, rows: Rows) -> Served<()> {
        let mut position = 0;
        let streamed = self.inner.recording.capture.stream(blob, &mut |piece| {
            rows.write(self.inner.host, position, piece);
            position += piece.len() as u64;
            Ok(())
        });
        streamed.map_err(|error| {
            self.fail(format!("{}: {error}", self.inner.settings.capture.display()))
        })
    }

    fn fail(&self, message: String) -> Stop {
        (self.inner.settings.report)(Report::Failed(message));
        Stop::Diverged
    }

    fn allocate(&self, length: u64, alignment: u64) -> Served<Pointer> {
        let address = self.inner.host.allocate(length, alignment.max(PAGE));
        address
            .ok_or_else(|| self.fail(format!("cannot allocate {length} bytes for the application")))
    }

    pub(super) fn allocate_svm(&mut self, call: &Call) -> Served<Value> {
        let int = |wanted| call.find(|kind| kind == wanted).int();
        let address = self.allocate(int(Kind::Size), int(Kind::Uint))?;
        self.state.memory.allocated.insert(address.address(), address);
        Ok(Value::Address(address))
    }

    pub(super) fn free_svm(&mut self, addresses: &[u64]) {
        for &address in addresses {
            if let Some(start) = self.state.memory.allocated.remove(&address) {
                self.inner.host.free(start);
            }
        }
    }

    /// The address of a new mapping. `reply` is the recorded one.
    pub(super) fn place_mapping(&mut self, call: &Call, reply: &Reply) -> Served<Value> {
        let (id, memories) = (call.values[1].id(), &self.state.model.tracker.memories);
        let at_zero = Reply { result: Value::Null, ..reply.clone() };
        let (Some(memory), Some(mapping)) = (memories.get(id), memories.mapping(call, &at_zero))
        else {
            return Err(self.diverge_at(call, |explainer| {
                explainer.unsupported("memory that cltape cannot see")
            }));
        };
        let length = mapping.rows.span().end;
        let lent = memory.store.shared.map_or(memory.size(), |(rows, _)| {
            rows.span().end.saturating_sub(memory.host_ptr.address())
        });
        let address = match (&reply.result, call.args()) {
            (&Value::Int(offset), _)
                if !memory.host_ptr.is_null() && offset.saturating_add(length) <= lent =>
            {
                memory.host_ptr.offset(offset)
            }
            (_, Args::clEnqueueMapBuffer { offset, .. }) => {
                match self.state.memory.shadows.get(&id) {
                    Some(shadow) => shadow.offset(offset),
                    None => {
                        let shadow = self.allocate(memory.size(), PAGE)?;
                        self.state.memory.shadows.insert(id, shadow);
                        shadow.offset(offset)
                    }
                }
            }
            _ => {
                let address = self.allocate(length, PAGE)?;
                self.state.memory.allocated.insert(address.address(), address);
                address
            }
        };
        Ok(Value::Address(address))
    }

    pub(super) fn end_mapping(&mut self, command: &Enqueued) {
        // An SVM mapping lies in its allocation, which stays.
        if let MapAction::Unmap { address, .. } = command.mapping
            && self.state.model.tracker.memories.at(address).is_none()
        {
            self.free_svm(&[address]);
        }
    }

    pub(super) fn forget_memory(&mut self, id: Id) {
        self.state
            .memory
            .shadows
            .remove(&id)
            .into_iter()
            .for_each(|shadow| self.inner.host.free(shadow));
    }

    pub(super) fn share(&mut self, store: &Arc<Store>, holds: Blob) {
        let seen = &mut self.state.memory.seen;
        if store.shared.is_some() {
            if seen.len() == seen.capacity() {
                seen.retain(|_, (store, _)| store.strong_count() > 0);
                seen.reserve(seen.len());
            }
            seen.insert(store.number, (Arc::downgrade(store), holds));
        }
    }

    /// The shared memory of a command, unless the application has freed it.
    fn shared<'c>(&self, command: &'c Enqueued) -> Vec<(&'c Arc<Store>, Rows, Sharing, bool)> {
        let all = command.shared.iter().filter_map(|used| {
            used.store.shared.map(|(rows, sharing)| (&used.store, rows, sharing, used.sees_host))
        });
        all.filter(|(_, rows, ..)| rows.is_mapped(self.inner.host)).collect()
    }

    pub(super) fn inputs(&mut self, command: &Enqueued, pending: &Pending) -> Inputs {
        let rows =
            command.input.filter(|rows| !pending.was_held || rows.is_mapped(self.inner.host));
        let mut inputs = Inputs {
            sent: rows.map(|rows| self.content(rows, command.target())),
            changed: Vec::new(),
        };
        for (store, rows, ..) in self.shared(command).into_iter().filter(|&(.., looks)| looks) {
            let content = self.content(rows, Some((store.size, 0)));
            if self
                .state
                .memory
                .seen
                .get(&store.number)
                .is_none_or(|(_, seen)| *seen != content.blob)
            {
                self.share(store, content.blob);
                inputs.changed.push((store.clone(), content));
            }
        }
        inputs
    }

    pub(super) fn give_output(
        &mut self,
        command: &Enqueued,
        outcome: &Outcome,
        pending: &Pending,
    ) -> Served<()> {
        let Some(rows) =
            command.output.filter(|rows| !pending.was_held || rows.is_mapped(self.inner.host))
        else {
            return Ok(());
        };
        if let Some(blob) = outcome.received {
            self.deliver(blob, rows)?;
            if !outcome.is_loose {
                self.refuse_pointers(command, rows)?;
            }
        } else if outcome.is_unfilled {
            self.state.memory.debts.push(Debt {
                stamp: command.stamp,
                title: command.title(),
                rows,
                shared: None,
            });
        }
        Ok(())
    }

    /// An address in recorded SVM would be a wild pointer in this process.
    fn refuse_pointers(&mut self, command: &Enqueued, rows: Rows) -> Served<()> {
        let svm = &self.state.index.svm;
        // Small addresses cannot be told from data.
        let Some(bounds) =
            svm.first().zip(svm.last()).map(|(first, last)| first.start.max(1 << 32)..last.end)
        else {
            return Ok(());
        };
        let mut found = false;
        rows.read(self.inner.host, &mut |bytes| {
            let mut words = bytes.as_chunks::<8>().0.iter().map(|word| u64::from_ne_bytes(*word));
            found |= words.any(|word| bounds.contains(&word) && svm.contains(&word));
        });
        if found {
            return Err(self.diverge(&command.title(), |explainer| {
                explainer.unsupported("a pointer to SVM that is stored inside data")
            }));
        }
        Ok(())
    }

    /// Gives shared memory what the command left in it.
    pub(super) fn update_shared(&mut self, command: &Enqueued) -> Served<()> {
        for (store, rows, sharing, looked) in self.shared(command) {
            let (state, id) = (&mut *self.state, Some((store.number, sharing)));
            let was_owed = state.memory.debts.iter().any(|debt| debt.shared == id);
            let mut is_owed = looked && (was_owed || command.writes(store));
            let mut holds = state
                .memory
                .seen
                .get(&store.number)
                .map(|(_, seen)| *seen)
                .filter(|_| looked && command.output.is_none());
            if is_owed {
                let history = state.model.history_of(store);
                if let Pick::Found(snapshot) =
                    state.index.snapshots.pick(history.key, state.own, history.lineage)
                {
                    self.deliver(snapshot.content, rows)?;
                    if command.is_launch {
                        self.refuse_pointers(command, rows)?;
                    }
                    (holds, is_owed) = (Some(snapshot.content), false);
                }
            }
            self.share(store, holds.unwrap_or_else(|| self.hash(rows)));
            let debts = &mut self.state.memory.debts;
            debts.retain(|debt| debt.shared != id);
            debts.extend(is_owed.then(|| Debt {
                stamp: command.stamp,
                title: command.title(),
                rows,
                shared: id,
            }));
        }
        Ok(())
    }

    pub(super) fn check_debts(&mut self, wait: &Call) -> Served<()> {
        self.collect_debts(wait.row().symbol(), true)
    }

    /// Callbacks come sooner than they did, when commands that were in flight then are yet to come.
    pub(super) fn check_debts_at_callback(&mut self) -> Served<()> {
        self.collect_debts("a callback", false)
    }

    fn collect_debts(&mut self, at: &str, with_host_pointers: bool) -> Served<()> {
        let state = &mut *self.state;
        let is_due = |debt: &mut Debt| {
            state.model.tracker.order.is_complete(debt.stamp)
                && (with_host_pointers || !matches!(debt.shared, Some((_, Sharing::HostPointer))))
        };
        let mut result = Ok(());
        for Debt { title, rows, shared, .. } in
            state.memory.debts.extract_if(.., is_due).collect::<Vec<_>>()
        {
            match shared {
                _ if !rows.is_mapped(self.inner.host) => {}
                // The spec promises nothing of a host pointer's memory until it is mapped.
                Some((_, Sharing::HostPointer)) => {
                    self.warn(format!("the capture does not hold what {title} left at a host pointer; map the buffer to read it"));
                }
                _ => result = Err(self.diverge(at, |explainer| explainer.no_data(&title))),
            }
        }
        result
    }

    /// Whether host and kernel may be passing data through a mapping, which the spec does not allow.
    pub(super) fn uses_mapped_memory(&self, command: &Enqueued) -> bool {
        let memories = &self.state.model.tracker.memories;
        command.operands.iter().any(|Operand { access, .. }| {
            let mut mapped = memories.mappings(&access.store).map(|mapping| &mapping.access);
            access.store.shared.is_none()
                && mapped.any(|it| {
                    it.overlaps(access) && (it.mode, access.mode) != (Mode::Read, Mode::Read)
                })
        })
    }
}
