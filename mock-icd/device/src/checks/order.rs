//! Commands that use the same bytes with no order between them.
//!
//! The tracker says at the enqueue what a command comes after. Which bytes a kernel uses is known
//! only once it has run, so commands are compared then.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use cltape_api::{Call, Class, Direction, Id, Reply, Role};
use cltape_findings::Kind;
use cltape_profile::Version;
use cltape_state::{Clock, Facts, Lanes, Rows, Stamp, Tracker};

use super::Caller;
use super::allocation::Allocation;
use super::reporter::Draft;

/// An allocation remembers this many uses. One that a later use stands for does not count.
const MOST_USES: usize = 64;

/// Before this version, a blocking write promises only that the host's memory is free again.
const COMPLETE_WRITES: Version = (2, 0);

#[derive(Default)]
pub(super) struct Ordering {
    tracker: Tracker,
    /// The commands that the application does not know to be complete.
    unseen: BTreeMap<Stamp, Arc<Shared>>,
    /// How many it does know to be complete.
    seen: u64,
}

/// What all copies of a position share.
struct Shared {
    clock: Clock,
    /// How many commands the application had seen complete before this one.
    seen_after: OnceLock<u64>,
}

/// A command's place in the order.
#[derive(Clone)]
pub(super) struct Position {
    stamp: Stamp,
    shared: Arc<Shared>,
    /// How many commands the application had seen complete when this one could first run.
    seen: u64,
    /// It waits for a user event, so the application may do more before it runs.
    pub(super) is_held: bool,
    is_incomplete_write: bool,
}

pub(super) struct Use {
    rows: Rows,
    writes: bool,
    by: Caller,
}

impl Ordering {
    /// Takes in a call that is not a command.
    pub(super) fn observe(&mut self, call: &Call, reply: &Reply, is_aside: bool) {
        let is_ordering =
            |id: Id| id.is(Class::Queue) || id.is(Class::Event) || id.is(Class::CommandBuffer);
        let shows_completion = matches!(call.row().role, Role::Wait | Role::Ask);
        if (is_ordering(call.subject()) || is_ordering(reply.result.id()))
            && !(is_aside && shows_completion)
        {
            let (_, complete) = self.tracker.observe(call, Some(reply), Facts::default());
            self.see(&complete);
        }
    }

    pub(super) fn enqueue(
        &mut self,
        call: &Call,
        reply: &Reply,
        version: Version,
    ) -> Option<Position> {
        let command = self.tracker.begin(call, Some(reply), Facts::default())?;
        let is_write = call.row().direction() == Some(Direction::ToDevice);
        let shared = Arc::new(Shared { clock: command.clock, seen_after: OnceLock::new() });
        self.unseen.insert(command.stamp, shared.clone());
        Some(Position {
            stamp: command.stamp,
            shared,
            seen: self.seen,
            is_held: command.is_held,
            is_incomplete_write: is_write && call.is_blocking() && version < COMPLETE_WRITES,
        })
    }

    /// A blocking command has returned.
    pub(super) fn returned(&mut self, position: &Position) {
        if !position.is_incomplete_write {
            let complete = self.tracker.order.complete(&position.shared.clock);
            self.see(&complete);
        }
    }

    /// The application is being told that an event is complete.
    pub(super) fn called_back(&mut self, event: Id) {
        let complete = self.tracker.order.complete(&self.tracker.clock_of(&[event]));
        self.see(&complete);
    }

    /// The host may have waited for other commands before it set the user event that held this one.
    pub(super) fn about_to_run(&self, position: &mut Position) {
        if position.is_held {
            position.seen = self.seen;
        }
    }

    fn see(&mut self, complete: &Lanes) {
        for (_, command) in complete.take_covered(&mut self.unseen) {
            _ = command.seen_after.set(self.seen);
            self.seen += 1;
        }
    }
}

impl Position {
    fn is_after(&self, other: &Position) -> bool {
        self.shared.clock.covers(other.stamp)
            || other.shared.seen_after.get().is_some_and(|&count| count < self.seen)
    }
}

fn contains(outer: &Range<u64>, inner: &Range<u64>) -> bool {
    outer.start <= inner.start && inner.end <= outer.end
}

impl Allocation {
    /// Notes a use. Gives a finding if nothing orders it and an earlier one that it conflicts with.
    pub(super) fn add_use(&mut self, rows: &Rows, writes: bool, by: &Caller) -> Option<Draft> {
        let is_ordered = |earlier: &Use| by.position.is_after(&earlier.by.position);
        let conflicts =
            |it: &&Use| (writes || it.writes) && !is_ordered(it) && it.rows.shares_bytes(rows);
        let new = Use { rows: *rows, writes, by: by.clone() };
        let found = self.uses.iter().find(conflicts).map(|earlier| self.conflict(earlier, &new));
        let is_replaced = |it: &Use| {
            (writes || !it.writes)
                && rows.is_contiguous()
                && contains(&rows.span(), &it.rows.span())
        };
        self.uses.retain(|earlier| !(is_replaced(earlier) && is_ordered(earlier)));
        if self.uses.len() == MOST_USES {
            self.uses.remove(0);
        }
        self.uses.push(new);
        found
    }

    fn conflict(&self, one: &Use, other: &Use) -> Draft {
        let (first, second) =
            if one.by.ticket < other.by.ticket { (one, other) } else { (other, one) };
        let describe = |Use { writes, by, .. }: &Use| {
            format!(
                "{} in {} {}",
                by.name(),
                by.position.stamp.queue,
                if *writes { "writes" } else { "reads" }
            )
        };
        let message = format!(
            "{} {}, which {}, and nothing orders the two",
            describe(second),
            self.creation.name,
            describe(first)
        );
        let mut draft =
            second.by.draft(Kind::UnorderedCommands, message).about(Some(&self.creation));
        draft.finding.rule = Some(first.by.name());
        if first.by.position.is_incomplete_write {
            let why = "Before OpenCL 2.0, a blocking write may return as soon as the driver has copied \
                       the data, before the buffer has it.";
            draft.finding.why = Some(why.into());
        }
        draft.beside(&first.by.site, "the other command")
    }
}
