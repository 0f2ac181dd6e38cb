//! The commands whose bytes have yet to be saved.
//!
//! A command's input is saved when the command *begins*: once no user event holds it, and once the
//! earlier commands that fill the same host memory have been saved. Its output is saved when it
//! has completed.

use std::collections::BTreeMap;
use std::ops::{Bound, Range};
use std::sync::Arc;

use cltape_api::{Host, Id};
use cltape_format::Attachment;
use cltape_format::raw::Mark;
use cltape_state::{Command, Rows, SharedUse, Stamp};
use rangemap::RangeMap;
use rustc_hash::FxHashMap;

use crate::completion::OwnEvent;
use crate::log::Log;
use crate::shared::SharedMemory;

#[derive(Default)]
pub(crate) struct Transfer {
    pub(crate) input: Option<Rows>,
    pub(crate) output: Option<Rows>,
    pub(crate) shared: Vec<SharedUse>,
    /// The tracker's number for it, while a user event of the application's holds it.
    pub(crate) held_as: Option<usize>,
    /// How many earlier transfers are still to fill the host memory that this one uses.
    pub(crate) fillers: usize,
    /// The recorder's own user event, which holds this command back until those have been saved.
    pub(crate) gate: Option<Id>,
    /// Set once the driver has accepted a command that does not block.
    pub(crate) event: Option<Arc<OwnEvent>>,
    /// The later transfers that wait for this one's output to be saved.
    followers: Vec<Mark>,
    has_begun: bool,
}

/// Transfers that one thread has enqueued are known to stand in their queue in that order.
pub(crate) type Position = (u32, Stamp);

#[derive(Default)]
pub(crate) struct Transfers {
    all: BTreeMap<Mark, Transfer>,
    /// Those that the driver may have completed.
    running: BTreeMap<Position, (Mark, Arc<OwnEvent>)>,
    by_event: FxHashMap<Id, Mark>,
    held: FxHashMap<usize, Mark>,
    /// For each byte of host memory, the last transfer that is to fill it.
    filled_by: RangeMap<u64, Mark>,
    pub(crate) shared: SharedMemory,
    /// The gates to open once the lock is free, since that calls the driver.
    pub(crate) due_gates: Vec<Id>,
}

/// Where bytes come from and go to.
pub(crate) type Saver<'a> = (&'a Log, &'a dyn Host);

impl Transfer {
    pub(crate) fn new(command: Command) -> Transfer {
        let Command { input, output, shared, .. } = command;
        Transfer { input, output, shared, ..Transfer::default() }
    }

    /// The host memory that it uses, padding included.
    pub(crate) fn spans(&self) -> impl Iterator<Item = Range<u64>> {
        let shared = self.shared.iter().filter_map(|used| Some(used.store.shared?.0));
        let all = self.input.into_iter().chain(self.output).chain(shared);
        all.map(|rows| rows.span()).filter(|span| !span.is_empty())
    }
}

pub(crate) fn save_input((log, host): Saver<'_>, mark: Mark, input: Option<Rows>) {
    if let Some(content) = input.and_then(|rows| log.store(host, &rows)) {
        log.attach(mark, &Attachment::Sent(content));
    }
}

impl Transfers {
    pub(crate) fn is_empty(&self) -> bool {
        self.all.is_empty()
    }

    pub(crate) fn contains(&self, mark: Mark) -> bool {
        self.all.contains_key(&mark)
    }

    pub(crate) fn with_event(&self, event: Id) -> Option<(Mark, &Transfer)> {
        self.by_event.get(&event).map(|&mark| (mark, &self.all[&mark]))
    }

    /// The first running transfer after a position.
    pub(crate) fn running_after(&self, after: Position) -> Option<(Mark, Arc<OwnEvent>)> {
        let later = (Bound::Excluded(after), Bound::Unbounded);
        self.running.range(later).next().map(|(_, found)| found.clone())
    }

    /// The accepted transfers that are to fill host memory which `later` uses.
    pub(crate) fn fillers_of(&self, later: &Transfer) -> Vec<(Mark, &Transfer)> {
        let mut marks = Vec::new();
        later
            .spans()
            .for_each(|span| marks.extend(self.filled_by.overlapping(&span).map(|it| *it.1)));
        marks.sort();
        marks.dedup();
        marks.into_iter().map(|mark| (mark, &self.all[&mark])).collect()
    }

    pub(crate) fn add(
        &mut self,
        mark: Mark,
        mut transfer: Transfer,
        fillers: &[Mark],
        to: Saver<'_>,
    ) {
        for filler in fillers {
            if let Some(filler) = self.all.get_mut(filler) {
                filler.followers.push(mark);
                transfer.fillers += 1;
            }
        }
        self.held.extend(transfer.held_as.map(|number| (number, mark)));
        self.all.insert(mark, transfer);
        self.begin_if_ready(mark, to);
    }

    /// The driver has accepted a command. A map has its `output` only now.
    pub(crate) fn accept(
        &mut self,
        mark: Mark,
        output: Option<Rows>,
        event: Option<Arc<OwnEvent>>,
    ) {
        let Some(transfer) = self.all.get_mut(&mark) else { return };
        transfer.output = transfer.output.or(output);
        let Some(event) = event else { return };
        if let Some(span) = transfer.output.map(|rows| rows.span()).filter(|it| !it.is_empty()) {
            self.filled_by.insert(span, mark);
        }
        self.by_event.insert(event.id, mark);
        if transfer.held_as.is_none() {
            self.running.insert(event.position, (mark, event.clone()));
        }
        transfer.event = Some(event);
    }

    /// No user event holds the command of this number any more.
    pub(crate) fn let_run(&mut self, number: usize, to: Saver<'_>) {
        let Some(mark) = self.held.remove(&number) else { return };
        let Some(transfer) = self.all.get_mut(&mark) else { return };
        transfer.held_as = None;
        self.running.extend(transfer.event.clone().map(|it| (it.position, (mark, it))));
        self.begin_if_ready(mark, to);
    }

    fn begin_if_ready(&mut self, mark: Mark, to: Saver<'_>) {
        let is_ready = |it: &&mut Transfer| it.held_as.is_none() && it.fillers == 0;
        if let Some(transfer) = self.all.get_mut(&mark).filter(is_ready) {
            begin(transfer, mark, &mut self.shared, to);
            self.due_gates.extend(transfer.gate.take());
        }
    }

    /// A command has ended with this status, or else was refused. The caller drops what this gives
    /// once the lock is free.
    pub(crate) fn end(
        &mut self,
        mark: Mark,
        status: Option<i32>,
        to: Saver<'_>,
    ) -> Option<Transfer> {
        let (mut transfer, (log, host)) = (self.all.remove(&mark)?, to);
        if let Some(status) = status {
            begin(&mut transfer, mark, &mut self.shared, to);
            let received = || Some(Attachment::Received(log.store(host, &transfer.output?)?));
            let attachment = if status < 0 { Some(Attachment::Failed(status)) } else { received() };
            attachment.inspect(|attachment| log.attach(mark, attachment));
        }
        if transfer.has_begun {
            transfer.shared.iter().for_each(|used| self.shared.end(used, to));
        }
        if let Some(event) = &transfer.event {
            self.running.remove(&event.position);
            self.by_event.remove(&event.id);
            let span = transfer.output.map_or(0..0, |rows| rows.span());
            let own = self.filled_by.overlapping(&span).filter(|(_, filler)| **filler == mark);
            for piece in own.map(|(piece, _)| piece.clone()).collect::<Vec<_>>() {
                self.filled_by.remove(piece);
            }
        }
        transfer.held_as.inspect(|number| _ = self.held.remove(number));
        self.due_gates.extend(transfer.gate.take());
        for follower in std::mem::take(&mut transfer.followers) {
            self.all.entry(follower).and_modify(|follower| follower.fillers -= 1);
            self.begin_if_ready(follower, to);
        }
        Some(transfer)
    }

    /// Makes every gate due, for when the recorder can no longer look after them.
    pub(crate) fn give_up_gates(&mut self) {
        self.due_gates.extend(self.all.values_mut().filter_map(|transfer| transfer.gate.take()));
    }
}

fn begin(transfer: &mut Transfer, mark: Mark, shared: &mut SharedMemory, to: Saver<'_>) {
    if !std::mem::replace(&mut transfer.has_begun, true) {
        save_input(to, mark, transfer.input);
        transfer.shared.iter().for_each(|used| shared.begin(used, mark, to));
    }
}
