//! The commands that have not ended, and the order among them.
//!
//! A command is *ready* once all that it waits for has ended, and *wanted* once the schedule or the
//! application needs it. It is due when it is both.

use std::collections::{BTreeMap, BTreeSet};

use cltape_api::Id;
use cltape_state::Place;
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::PendingCommand;
use crate::Schedule;

/// Commands and user events are numbered in the order in which they were made.
pub(crate) type Ticket = u64;

/// A driver's queue is finite too: a command is not put off behind more than this many.
const BACKLOG: u64 = 4096;

#[derive(Default)]
pub(crate) struct Timeline {
    nodes: BTreeMap<Ticket, Node>,
    queues: FxHashMap<Id, QueueState>,
    /// Those that are ready and not wanted.
    idle: BTreeSet<Ticket>,
    due: BTreeSet<Ticket>,
    /// The blocking commands that have failed, until their callers have heard.
    failures: FxHashSet<Ticket>,
    next: Ticket,
    chance: fastrand::Rng,
}

#[derive(Default)]
struct Node {
    /// `None` for a user event, and while it runs.
    command: Option<PendingCommand>,
    queue: Id,
    awaited: SmallVec<[Ticket; 2]>,
    unmet: usize,
    dependents: SmallVec<[Ticket; 2]>,
    is_wanted: bool,
    /// Something that it waited for has failed.
    dependency_failed: bool,
}

/// One queue's part.
#[derive(Default)]
struct QueueState {
    pending: BTreeSet<Ticket>,
    /// The last command that all later ones wait for.
    fence: Option<Ticket>,
    /// The last command that waits for all earlier ones.
    last_to_follow_all: Ticket,
    /// The commands before this one have been flushed.
    flushed: Ticket,
    /// Those that become wanted at the next flush.
    watched: Vec<Ticket>,
}

impl Timeline {
    pub(crate) fn new(seed: u64) -> Timeline {
        Timeline { chance: fastrand::Rng::with_seed(seed), ..Timeline::default() }
    }

    pub(super) fn next_ticket(&self) -> Ticket {
        self.next
    }

    pub(super) fn is_empty(&self) -> bool {
        self.nodes.is_empty()
    }

    fn insert(&mut self, node: Node) -> Ticket {
        self.nodes.insert(self.next, node);
        self.next += 1;
        self.next - 1
    }

    /// A user event, which is never ready.
    pub(crate) fn add_user_event(&mut self) -> Ticket {
        self.insert(Node { unmet: 1, ..Node::default() })
    }

    pub(super) fn add(
        &mut self,
        place: Place,
        listed: &[Ticket],
        dependency_failed: bool,
        command: PendingCommand,
    ) -> Ticket {
        let (ticket, in_queue) = (self.next, self.queues.entry(place.queue).or_default());
        let mut awaited: SmallVec<[Ticket; 2]> =
            listed.iter().copied().chain(in_queue.fence).collect();
        if place.follows_all {
            awaited.extend(in_queue.pending.range(in_queue.last_to_follow_all..).copied());
            in_queue.last_to_follow_all = ticket;
        }
        if place.precedes_all {
            in_queue.fence = Some(ticket);
        }
        in_queue.pending.insert(ticket);
        awaited.retain(|earlier| {
            self.nodes.get_mut(earlier).map(|node| node.dependents.push(ticket)).is_some()
        });
        if awaited.is_empty() {
            self.idle.insert(ticket);
        }
        if let Some(oldest) = ticket.checked_sub(BACKLOG) {
            self.want(oldest);
        }
        let (command, unmet) = (Some(command), awaited.len());
        self.insert(Node {
            command,
            queue: place.queue,
            awaited,
            unmet,
            dependency_failed,
            ..Node::default()
        })
    }

    pub(crate) fn want(&mut self, ticket: Ticket) {
        let mut wanted = SmallVec::<[Ticket; 4]>::from_slice(&[ticket]);
        while let Some(ticket) = wanted.pop() {
            if let Some(node) = self.nodes.get_mut(&ticket).filter(|node| !node.is_wanted) {
                node.is_wanted = true;
                wanted.extend_from_slice(&node.awaited);
                if self.idle.remove(&ticket) {
                    self.due.insert(ticket);
                }
            }
        }
    }

    pub(super) fn want_newest(&mut self) {
        self.want(self.next.saturating_sub(1));
    }

    pub(crate) fn want_all(&mut self) {
        for ticket in Vec::from_iter(self.nodes.keys().copied()) {
            self.want(ticket);
        }
    }

    /// Each time, an even chance that one of the commands is wanted.
    pub(super) fn want_some(&mut self) {
        if let Some(&oldest) = self.nodes.keys().next().filter(|_| self.chance.bool()) {
            let from = self.chance.u64(oldest..self.next);
            let chosen = self.nodes.range(from..).next().map_or(oldest, |(&ticket, _)| ticket);
            self.want(chosen);
        }
    }

    /// Watches the commands that keep an object alive.
    pub(crate) fn want_holders(&mut self, id: Id) {
        let holds = |node: &Node| {
            node.command.as_ref().is_some_and(|command| command.plan.objects.contains(&id))
        };
        let holders: Vec<_> =
            self.nodes.iter().filter(|(_, node)| holds(node)).map(|(&ticket, _)| ticket).collect();
        holders.into_iter().for_each(|ticket| self.watch(ticket));
    }

    /// The application will learn of the end of a command with no further call, so a flush is
    /// enough to make it wanted.
    pub(crate) fn watch(&mut self, ticket: Ticket) {
        match self.queues.get_mut(&self.queue_of(ticket)) {
            Some(in_queue) if ticket >= in_queue.flushed => in_queue.watched.push(ticket),
            _ => self.want(ticket),
        }
    }

    pub(crate) fn flush(&mut self, queue: Id) {
        let Some(in_queue) = self.queues.get_mut(&queue) else { return };
        in_queue.flushed = self.next;
        std::mem::take(&mut in_queue.watched).into_iter().for_each(|ticket| self.want(ticket));
    }

    /// A wait flushes the command's queue.
    pub(super) fn wait_for(&mut self, ticket: Ticket) {
        self.flush(self.queue_of(ticket));
        self.want(ticket);
    }

    fn queue_of(&self, ticket: Ticket) -> Id {
        self.nodes.get(&ticket).map_or(Id::NULL, |node| node.queue)
    }

    pub(super) fn pending_in(&self, queue: Id) -> Vec<Ticket> {
        self.queues
            .get(&queue)
            .map_or(Vec::new(), |in_queue| in_queue.pending.iter().copied().collect())
    }

    pub(super) fn is_pending(&self, ticket: Ticket) -> bool {
        self.nodes.contains_key(&ticket)
    }

    pub(crate) fn is_flushed(&self, ticket: Ticket) -> bool {
        self.queues.get(&self.queue_of(ticket)).is_none_or(|in_queue| ticket < in_queue.flushed)
    }

    pub(crate) fn is_running(&self, ticket: Ticket) -> bool {
        self.nodes.get(&ticket).is_some_and(|node| node.command.is_none())
    }

    /// The next command to run, and whether one that it waited for failed. Where nothing orders two commands, the
    /// late schedule takes the newer, which is the order least likely to have been tested.
    pub(super) fn take_due(
        &mut self,
        schedule: Schedule,
    ) -> Option<(Ticket, PendingCommand, bool)> {
        let (&oldest, &newest) = (self.due.first()?, self.due.last()?);
        let ticket = match schedule {
            Schedule::Eager => oldest,
            Schedule::Late => newest,
            Schedule::Seeded => *self.due.range(self.chance.u64(oldest..=newest)..).next()?,
        };
        self.due.remove(&ticket);
        let node = self.nodes.get_mut(&ticket)?;
        Some((ticket, node.command.take()?, node.dependency_failed))
    }

    pub(crate) fn end(&mut self, ticket: Ticket, status: i32) {
        let Some(ended) = self.nodes.remove(&ticket) else { return };
        if let Some(in_queue) = self.queues.get_mut(&ended.queue) {
            in_queue.pending.remove(&ticket);
            if in_queue.pending.is_empty() {
                self.queues.remove(&ended.queue);
            }
        }
        for dependent in ended.dependents {
            let Some(node) = self.nodes.get_mut(&dependent) else { continue };
            node.dependency_failed |= status < 0;
            node.unmet -= 1;
            if node.unmet == 0 {
                if node.is_wanted { &mut self.due } else { &mut self.idle }.insert(dependent);
            }
        }
    }

    pub(super) fn note_failure(&mut self, ticket: Ticket) {
        self.failures.insert(ticket);
    }

    pub(super) fn take_failure(&mut self, ticket: Ticket) -> bool {
        self.failures.remove(&ticket)
    }
}
