//! Running a command: its key, with what memory holds, and the histories that it moves on.

use std::sync::Arc;

use cltape_format::{Blob, BlobHasher};
use cltape_state::{Mode, Sharing, Store};

use super::command::{Operand, Role};
use super::history::{Author, Touch, mix};
use super::{Command, Mapped, Model, Past};
use crate::key::{Detail, Key, Keyer};
use crate::rules::blank;

/// Bytes from the host.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Content {
    pub(crate) blob: Blob,
    /// What is left of them once the rules have been applied.
    pub(crate) key: Key,
}

/// What the host has for a command as it becomes runnable.
#[derive(Default)]
pub(crate) struct Inputs {
    pub(crate) sent: Option<Content>,
    /// The shared allocations that the host has changed.
    pub(crate) changed: Vec<(Arc<Store>, Content)>,
}

pub(crate) struct Ran {
    pub(crate) key: Key,
    /// What the command read.
    pub(crate) past: Past,
    /// The earlier commands that it races with.
    pub(crate) rivals: Vec<Touch>,
    /// An unmap of memory that the host did not change.
    is_idle: bool,
}

impl Model {
    /// Names bytes that go to `target`. `read` gives them piece by piece, if a rule needs them.
    pub(crate) fn content(
        &self,
        blob: Blob,
        target: Option<(u64, u64)>,
        read: impl FnOnce(&mut dyn FnMut(&[u8])),
    ) -> Content {
        let (size, mut offset) = target.unwrap_or_default();
        let ignored = self.rules.ignored(size);
        if self.rules.ignores_data() || ignored.is_empty() {
            return Content {
                blob,
                key: if self.rules.ignores_data() { Key::default() } else { Key::of(blob) },
            };
        }
        let mut hasher = BlobHasher::default();
        read(&mut |piece| {
            for piece in piece.chunks(1 << 20) {
                let mut piece = piece.to_vec();
                ignored.iter().for_each(|range| blank(&mut piece, offset, range));
                hasher.add(&piece);
                offset += piece.len() as u64;
            }
        });
        Content { blob, key: Key::of(hasher.finish()) }
    }

    /// The key of a creation with the bytes that it takes.
    pub(crate) fn data_key(call_key: Key, content: Option<Content>, keyer: &mut Keyer) -> Key {
        keyer.add(call_key);
        let blob = content.map(|content| content.blob);
        keyer.field(content.map(|content| content.key), || {
            ("the data at host_ptr".into(), Detail::Data(blob))
        });
        keyer.key()
    }

    /// Takes in the host's changes to shared memory.
    pub(crate) fn absorb(&mut self, inputs: &Inputs) {
        for (store, content) in &inputs.changed {
            let allocation = self.allocations.of_mut(store);
            // The device may have been working on a copy of a host pointer's memory.
            let is_copy = store.shared.is_some_and(|(_, sharing)| sharing == Sharing::HostPointer);
            let before = is_copy.then(|| allocation.past(&(0..store.size)).meaning);
            let meaning = before.map_or(content.key, |before| Key::of((before, content.key)));
            allocation.write(0..store.size, Past { meaning, ..Past::default() }, Author::Host);
        }
    }

    /// What all of an allocation holds.
    pub(crate) fn past_of(&self, store: &Store) -> Past {
        let allocation = self.allocations.of(store);
        let past = allocation.past(&(0..store.size));
        let meaning = if self.rules.ignores_data() { Key::default() } else { past.meaning };
        Past { meaning: Key::of((allocation.identity, meaning)), ..past }
    }

    pub(crate) fn command_key(&self, command: &Command, inputs: &Inputs, keyer: &mut Keyer) -> Ran {
        keyer.add(command.call_key);
        let ignores_data = self.rules.ignores_data();
        let first = command.operands.first().map(|operand| operand.access.store.number);
        let is_idle = match (command.mapped, first, inputs.sent) {
            (Mapped::Ends(address), Some(store), Some(sent)) => {
                !ignores_data && self.mapped.get(&(store, address)) == Some(&sent.blob)
            }
            _ => false,
        };
        if command.input.is_some() && !command.tainted {
            let content = inputs.sent.map(|sent| if is_idle { Key::default() } else { sent.key });
            let name = if command.mapped == Mapped::No {
                "the data at ptr"
            } else {
                "the data in the mapping"
            };
            keyer.field(content, || (name.into(), Detail::Data(inputs.sent.map(|sent| sent.blob))));
        }
        if let Some((_, content)) = inputs.changed.first() {
            keyer.note(content.key, || {
                ("the data in shared memory".into(), Detail::Data(Some(content.blob)))
            });
        }
        let mut ran =
            Ran { key: Key::default(), past: Past::default(), rivals: Vec::new(), is_idle };
        for (index, operand) in command.operands.iter().enumerate() {
            let (access, name) = (&operand.access, || operand_name(operand));
            let allocation = self.allocations.of(&access.store);
            if let Some(earlier) =
                command.operands[..index].iter().position(|earlier| earlier.access.overlaps(access))
            {
                let other = || Detail::Text(operand_name(&command.operands[earlier]));
                keyer.field((index, earlier), || (format!("what overlaps {}", name()), other()));
            }
            if operand.keyed || access.mode == Mode::Read {
                let past = allocation.past(&access.range);
                ran.past.lineage = mix(ran.past.lineage, past.lineage);
                ran.past.undefined |= past.undefined || !operand.keyed;
                if operand.keyed && !ignores_data {
                    keyer.field(past.meaning, || {
                        let mut arguments: Vec<_> =
                            allocation.written_through(&access.range).collect();
                        if let (Role::Argument(kernel, index), Mode::Modify) =
                            (operand.role, access.mode)
                        {
                            arguments.insert(0, (&kernel.name, index));
                        }
                        let writers = allocation.writers(&access.range);
                        (format!("what {} holds", name()), Detail::History { writers, arguments })
                    });
                }
            }
            if !(ignores_data || matches!(operand.role, Role::AssumedGlobals)) {
                let writes = !is_idle && access.mode != Mode::Read;
                for rival in allocation.rivals(&access.range, writes, &command.clock, &self.order) {
                    ran.rivals.push(rival.clone());
                }
            }
        }
        if let Some(rival) = ran.rivals.first() {
            let mut keys: Vec<_> = ran.rivals.iter().map(|rival| rival.key).collect();
            keys.sort();
            keyer.field(keys, || {
                ("the order of commands".into(), Detail::Race(rival.author.to_string()))
            });
        }
        if command.tainted {
            keyer.text("the outcome of what it waits for", true, || "a user event failed".into());
        }
        Ran { key: keyer.key(), ..ran }
    }

    /// Moves the histories on. `occurrence` is which of the commands with its key this is, if it
    /// [is counted](Command::is_counted), and `received` what it gave the host.
    pub(crate) fn apply(
        &mut self,
        command: &Command,
        ran: &Ran,
        occurrence: u32,
        status: i32,
        received: Option<Blob>,
    ) {
        let (key, number) = (ran.key, self.commands_run);
        self.commands_run += 1;
        let lineage = if command.is_launch {
            key.with([occurrence.into(), ran.past.lineage]).short()
        } else {
            ran.past.lineage
        };
        for (index, Operand { access, keyed, role }) in command.operands.iter().enumerate() {
            let (allocation, range) =
                (self.allocations.of_mut(&access.store), access.range.clone());
            let writes = access.mode != Mode::Read && !ran.is_idle;
            if writes {
                // What stays of the old contents is in the key, or else must be kept here.
                let stays = (access.mode == Mode::Modify && !keyed) || command.tainted;
                let kept = if stays { allocation.past(&range) } else { Past::default() };
                let past = Past {
                    meaning: if stays {
                        Key::of((key, index, kept.meaning))
                    } else {
                        key.with([index as u64])
                    },
                    lineage: mix(lineage, kept.lineage),
                    undefined: kept.undefined || (ran.past.undefined && !command.is_launch),
                };
                allocation.write(range.clone(), past, command.author(role));
            }
            if !matches!(role, Role::AssumedGlobals) {
                let touch = Touch {
                    stamp: command.stamp,
                    key,
                    number,
                    author: command.author(role),
                    range,
                    writes,
                };
                allocation.touch(touch, &self.order);
            }
        }
        let store = command.operands.first().map_or(0, |operand| operand.access.store.number);
        match (command.mapped, command.output, received) {
            (Mapped::Contents, Some(rows), Some(blob)) if !ran.past.undefined => {
                self.mapped.insert((store, rows.start()), blob);
            }
            (Mapped::Contents | Mapped::Invalidated, Some(rows), _) => {
                self.mapped.remove(&(store, rows.start()));
            }
            (Mapped::Ends(address), ..) => _ = self.mapped.remove(&(store, address)),
            _ => {}
        }
        if let Some(queue) = self.queues.get_mut(&command.queue) {
            queue.last = key;
        }
        if let Some(event) = self.events.get_mut(&command.event) {
            (event.status, event.tainted) = (Some(status), command.tainted);
            (event.key, event.occurrence, event.number) = (key, occurrence, Some(number));
        }
    }

    /// Lets go of what a command kept alive.
    pub(crate) fn retire(&mut self, command: &Command) {
        command.holds.iter().for_each(|&id| self.let_go(id));
    }
}

impl Command {
    /// The size of the allocation that its input goes to, and the offset there, if it has no gaps.
    pub(crate) fn target(&self) -> Option<(u64, u64)> {
        let access = &self.operands.last()?.access;
        (access.mode == Mode::Overwrite).then_some((access.store.size, access.range.start))
    }
}

fn operand_name(operand: &Operand) -> String {
    match &operand.role {
        Role::Argument(kernel, index) => kernel.argument_name(*index),
        Role::Transferred if operand.access.mode == Mode::Read => "the memory".into(),
        Role::Transferred => "the target".into(),
        Role::Indirect => "SVM that the kernel reaches indirectly".into(),
        Role::Globals | Role::AssumedGlobals => "the program's scope".into(),
    }
}
