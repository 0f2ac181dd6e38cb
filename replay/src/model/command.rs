//! Commands, from when they are accepted until they can run.

use std::ops::Deref;

use cltape_api::{Call, Class, Kind, Reply};
use cltape_state::{Command, Facts, MapAction, Mode, Operand, Runnable, Tracker, Via};
use rustc_hash::FxHashMap;

use super::history::Author;
use super::{Model, identity};
use crate::key::{Key, Keyer};
use crate::rules::Use;

/// A command, with the key of the call that enqueued it.
pub(crate) struct Enqueued {
    pub(crate) call_key: Key,
    pub(crate) command: Command,
}

impl Deref for Enqueued {
    type Target = Command;

    fn deref(&self) -> &Command {
        &self.command
    }
}

impl Enqueued {
    /// One for [`Model::enqueue`] to fill in.
    #[inline(always)]
    pub(crate) fn new(call: &Call, call_key: Key) -> Enqueued {
        Enqueued { call_key, command: Command::new(call.entry) }
    }

    /// Whether it is told apart from earlier commands with the same key.
    pub(crate) fn is_counted(&self) -> bool {
        self.is_launch || !self.event.is_null()
    }

    /// Whether what an operand held before is part of the command's key.
    #[inline]
    pub(super) fn is_keyed(&self, operand: &Operand) -> bool {
        match operand.via {
            Via::Transfer => {
                operand.access.mode == Mode::Read && self.mapping != MapAction::MapInvalidated
            }
            _ => operand.access.mode != Mode::Overwrite,
        }
    }

    pub(super) fn author(&self, via: Via) -> Author {
        match (via, self.kernel) {
            (Via::Argument(kernel, index), _) => Author::Kernel(&kernel.name, Some(index)),
            (_, Some(kernel)) => Author::Kernel(&kernel.name, None),
            _ => Author::Call(self.entry),
        }
    }

    /// The size of the allocation that its input goes to, and the offset there, if it has no gaps.
    pub(crate) fn target(&self) -> Option<(u64, u64)> {
        let access = &self.operands.last()?.access;
        (access.mode == Mode::Overwrite).then_some((access.store.size, access.range.start))
    }
}

/// The commands that wait for user events, each with something of the model's user.
pub(crate) struct Held<T>(FxHashMap<usize, (Enqueued, T)>);

impl<T> Default for Held<T> {
    fn default() -> Held<T> {
        Held(FxHashMap::default())
    }
}

impl<T> Held<T> {
    pub(crate) fn push(&mut self, command: Enqueued, more: T) {
        self.0.insert(command.number, (command, more));
    }

    /// Gives the commands that the latest call has let run, in order.
    pub(crate) fn take_runnable(&mut self, tracker: &mut Tracker) -> Vec<(Enqueued, T)> {
        let take = |Runnable { number, follows_failure }| {
            let (mut enqueued, more) = self.0.remove(&number)?;
            enqueued.command.follows_failure |= follows_failure;
            Some((enqueued, more))
        };
        tracker.take_runnable().into_iter().filter_map(take).collect()
    }
}

impl Model {
    /// Takes in a command that was accepted.
    pub(crate) fn enqueue(&mut self, call: &Call, reply: &Reply, enqueued: &mut Enqueued) {
        let (call_key, command) = (enqueued.call_key, &mut enqueued.command);
        self.tracker.enqueue(call, Some(reply), command);
        for Operand { access, via, .. } in &mut command.operands {
            if let (Via::Argument(kernel, index), Mode::Modify) = (*via, access.mode) {
                access.mode = match self.rules.use_of(&kernel.name, index) {
                    None => Mode::Modify,
                    Some(Use::Output) => Mode::Overwrite,
                    Some(Use::Input) => Mode::Read,
                };
            }
        }
        // What a recording runs from now on may depend on these changes.
        if call.row().extension.is_some() && call.changes().next().is_some() {
            let recording = call.find(|kind| kind == Kind::Handle(Class::CommandBuffer)).id();
            self.set_identity(recording, call_key);
        }
        if !command.event.is_null() {
            let queue = self.tracker.get(command.stamp.queue).map(identity);
            self.set_identity(command.event, Key::of((call.row().role.command(), queue)));
        }
    }

    /// Notes what a command that is about to join a command buffer involves.
    pub(super) fn stage(&mut self, call: &Call) {
        let (mut keyer, command) = (Keyer::default(), self.tracker.describe(call, None));
        self.key(call, &Facts::default(), &mut keyer);
        let host = command.input.or(command.output).and(Some("host memory in a command buffer"));
        keyer
            .unsupported
            .or(host)
            .map(|what| self.unsupported.entry(call.subject()).or_insert(what));
    }

    /// The call as messages name it.
    pub(crate) fn title(&self, call: &Call) -> String {
        let kernel = call.find(|kind| kind == Kind::Handle(Class::Kernel)).id();
        let kernel = self.tracker.kernel_name(kernel).map(|name| format!("kernel {name:?}"));
        let query = call.position(|kind| matches!(kind, Kind::Query | Kind::Text));
        let query = query.map(|at| {
            cltape_format::text::show(call.row().params[at].kind.form(), &call.values[at])
        });
        let about: Vec<_> = kernel.into_iter().chain(query).collect();
        let about =
            if about.is_empty() { String::new() } else { format!("({})", about.join(", ")) };
        format!("{}{about}", call.row().symbol())
    }
}
