//! The application's memory: what commands take from it and give to it, and the memory that
//! stands in for mappings and SVM.

use std::collections::BTreeMap;

use cltape_api::{Args, Call, Id, Kind, Pointer, Reply, Value};
use cltape_format::Blob;
use cltape_format::session::Report;
use cltape_state::{Lanes, MapAction, Mode, Operand, Rows, Stamp};
use rustc_hash::FxHashMap;

use super::commands::Pending;
use super::{Served, Serving, Stop};
use crate::index::Outcome;
use crate::model::{Content, Enqueued, Inputs};

const PAGE: u64 = 4096;

#[derive(Default)]
pub(super) struct HostMemory {
    /// Where each buffer is mapped, once it has been.
    shadows: FxHashMap<Id, Pointer>,
    /// The mappings of images, and SVM, by address.
    allocated: FxHashMap<u64, Pointer>,
    /// The commands that fill host memory, but whose data the capture lacks. That only matters if the
    /// application waits for them.
    unfilled: BTreeMap<Stamp, (String, Rows)>,
}

impl Serving<'_> {
    pub(super) fn hash(&self, rows: Rows) -> Blob {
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
        let host = self.inner.host;
        self.stream(blob, |position, piece| rows.write(host, position, piece))
    }

    /// Gives `take` each piece of some recorded bytes, with its position.
    pub(super) fn stream(&self, blob: Blob, mut take: impl FnMut(u64, &[u8])) -> Served<()> {
        let mut position = 0;
        let streamed = self.inner.recording.capture.stream(blob, &mut |piece| {
            take(position, piece);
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

    pub(super) fn inputs(&mut self, command: &Enqueued, pending: &Pending) -> Served<Inputs> {
        let changed = self.host_changes(command)?;
        let rows =
            command.input.filter(|rows| !pending.was_held || rows.is_mapped(self.inner.host));
        Ok(Inputs { sent: rows.map(|rows| self.content(rows, command.target())), changed })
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
                self.refuse_pointers(|| command.title(), rows)?;
            }
        } else if outcome.is_unfilled {
            self.state.memory.unfilled.insert(command.stamp, (command.title(), rows));
        }
        Ok(())
    }

    /// An address in recorded SVM would be a wild pointer in this process.
    pub(super) fn refuse_pointers(
        &mut self,
        title: impl FnOnce() -> String,
        rows: Rows,
    ) -> Served<()> {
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
            return Err(self.diverge(&title(), |explainer| {
                explainer.unsupported("a pointer to SVM that is stored inside data")
            }));
        }
        Ok(())
    }

    /// A call, or else a callback, has shown some commands to be complete. Their data is now due.
    pub(super) fn after_completion(&mut self, complete: &Lanes, call: Option<&Call>) -> Served<()> {
        let at = call.map_or("a callback", |call| call.row().symbol());
        let mut result = self.complete_shared(complete, at, call.is_none());
        for (_, (title, rows)) in complete.take_covered(&mut self.state.memory.unfilled) {
            if rows.is_mapped(self.inner.host) {
                result = Err(self.diverge(at, |explainer| explainer.no_data(&title)));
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
