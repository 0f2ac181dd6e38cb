//! Running a command: its key, with what memory holds, and the histories that it moves on.

use cltape_format::{Blob, BlobHasher};
use cltape_state::{MapAction, Mode, Operand, Via};

use super::event::Run;
use super::history::{User, mix};
use super::{Enqueued, History, HostChange, Model};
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
    pub(crate) changed: Vec<HostChange>,
}

pub(crate) struct Execution {
    pub(crate) key: Key,
    /// What the command read.
    pub(crate) history: History,
    /// Whether it races with earlier commands, and the positions of those. Where there are hundreds,
    /// the ones that an earlier command has raced with in the same way are left out.
    pub(crate) is_racing: bool,
    pub(crate) races: Vec<usize>,
    /// An unmap of memory that the host did not change.
    changes_nothing: bool,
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

    pub(crate) fn command_key(
        &self,
        command: &Enqueued,
        inputs: &Inputs,
        keyer: &mut Keyer,
    ) -> Execution {
        keyer.add(command.call_key);
        let ignores_data = self.rules.ignores_data();
        let first = command.operands.first().map(|operand| operand.access.store.number);
        let changes_nothing = match (command.mapping, first, inputs.sent) {
            (MapAction::Unmap { address, .. }, Some(store), Some(sent)) => {
                !ignores_data && self.mapped.get(&(store, address)) == Some(&sent.blob)
            }
            _ => false,
        };
        if command.input.is_some() && !command.follows_failure {
            let content =
                inputs.sent.map(|sent| if changes_nothing { Key::default() } else { sent.key });
            let name = if command.mapping == MapAction::None {
                "the data at ptr"
            } else {
                "the data in the mapping"
            };
            keyer.field(content, || (name.into(), Detail::Data(inputs.sent.map(|sent| sent.blob))));
        }
        if let Some(HostChange { content, .. }) = inputs.changed.first() {
            keyer.note(content.key, || {
                ("the data in shared memory".into(), Detail::Data(Some(content.blob)))
            });
        }
        let mut execution = Execution {
            key: Key::default(),
            history: History::default(),
            is_racing: false,
            races: Vec::new(),
            changes_nothing,
        };
        let (mut first_race, mut race_keys) = (None, 0u128);
        key_overlaps(&command.operands, keyer);
        for operand in &command.operands {
            let (access, name) = (&operand.access, || operand_name(operand));
            let allocation = self.allocations.of(&access.store);
            let keyed = command.is_keyed(operand);
            if let Via::Address(address) = operand.via {
                keyer.field((address, allocation.identity), || {
                    (format!("the address of {}", name()), Detail::Text(format!("{address:#x}")))
                });
            }
            if keyed || access.mode == Mode::Read {
                let history = allocation.history(&access.range);
                execution.history.lineage = mix(execution.history.lineage, history.lineage);
                execution.history.undefined |= history.undefined || !keyed;
                if keyed && !ignores_data {
                    keyer.field(history.key, || {
                        let mut arguments: Vec<_> =
                            allocation.written_through(&access.range).collect();
                        if let (Via::Argument(kernel, index), Mode::Modify) =
                            (operand.via, access.mode)
                        {
                            arguments.insert(0, (&kernel.name, index));
                        }
                        let writers = allocation.writers(&access.range);
                        (format!("what {} holds", name()), Detail::History { writers, arguments })
                    });
                }
            }
            if !(ignores_data || matches!(operand.via, Via::AssumedGlobals)) {
                let writes = !changes_nothing && access.mode != Mode::Read;
                let weigh = |earlier: &User| {
                    execution.races.push(earlier.position);
                    earlier.key.into()
                };
                let order = &self.tracker.order;
                if let Some((first, sum)) =
                    allocation.hazards.races(command, &access.range, writes, order, weigh)
                {
                    first_race = first_race.or(Some(first.author));
                    race_keys = race_keys.wrapping_add(sum);
                }
            }
        }
        if let Some(author) = first_race {
            execution.is_racing = true;
            keyer.field(Key::from(race_keys), || {
                ("the order of commands".into(), Detail::Race(author.to_string()))
            });
        }
        if command.follows_failure {
            keyer.text("the outcome of what it waits for", true, || "a user event failed".into());
        }
        Execution { key: keyer.key(), ..execution }
    }

    /// Moves the histories on. `occurrence` is which of the commands with its key this is, if it
    /// [is counted](Enqueued::is_counted), and `received` what it gave the host.
    pub(crate) fn apply(
        &mut self,
        command: &Enqueued,
        execution: &Execution,
        occurrence: u32,
        status: i32,
        received: Option<Blob>,
    ) {
        let (key, position) = (execution.key, self.commands_run);
        self.commands_run += 1;
        let lineage = if command.is_launch {
            key.with([occurrence.into(), execution.history.lineage]).short()
        } else {
            execution.history.lineage
        };
        for (index, operand @ Operand { access, via, .. }) in command.operands.iter().enumerate() {
            let (allocation, range) =
                (self.allocations.of_mut(&access.store), access.range.clone());
            let writes = access.mode != Mode::Read && !execution.changes_nothing;
            if writes {
                // What stays of the old contents is in the key, or else must be kept here.
                let stays = (access.mode == Mode::Modify && !command.is_keyed(operand))
                    || command.follows_failure;
                let kept = if stays { allocation.history(&range) } else { History::default() };
                let history = History {
                    key: if stays {
                        Key::of((key, index, kept.key))
                    } else {
                        key.with([index as u64])
                    },
                    lineage: mix(lineage, kept.lineage),
                    undefined: kept.undefined
                        || (execution.history.undefined && !command.is_launch),
                };
                allocation.write(range.clone(), history, command.author(*via));
            }
            if !matches!(via, Via::AssumedGlobals) {
                let user = User { key, position, author: command.author(*via) };
                allocation.hazards.add(command, range, writes, user, &self.tracker.order);
            }
        }
        let store = command.operands.first().map_or(0, |operand| operand.access.store.number);
        match (command.mapping, command.output, received) {
            (MapAction::Map, Some(rows), Some(blob)) if !execution.history.undefined => {
                self.mapped.insert((store, rows.start()), blob);
            }
            (MapAction::Map | MapAction::MapInvalidated, Some(rows), _) => {
                self.mapped.remove(&(store, rows.start()));
            }
            (MapAction::Unmap { address, .. }, ..) => _ = self.mapped.remove(&(store, address)),
            _ => {}
        }
        let run = Run { key, occurrence, position: Some(position) };
        self.runs.insert(command.stamp.queue, run);
        if !command.event.is_null() {
            self.runs.insert(command.event, run);
            self.tracker.set_status(command.event, status, command.follows_failure);
        }
    }
}

/// Adds every overlap between operands to a key. Operands that overlap, directly or through others,
/// lie in one allocation, so their group and their ranges say all about them.
#[inline]
fn key_overlaps(operands: &[Operand], keyer: &mut Keyer) {
    let store = |index: usize| operands[index].access.store.number;
    let is_first = |index| (0..index).all(|earlier| store(earlier) != store(index));
    if operands.len() <= 8 && (0..operands.len()).all(is_first) {
        return;
    }
    let range = |index: usize| &operands[index].access.range;
    let mut sorted = Vec::from_iter((0..operands.len()).filter(|&index| !range(index).is_empty()));
    sorted.sort_by_key(|&index| (store(index), range(index).start));
    let (mut groups, mut end) = (Vec::<Vec<usize>>::new(), (0, 0));
    for index in sorted {
        match groups.last_mut().filter(|_| (store(index), range(index).start) < end) {
            Some(group) => group.push(index),
            None => groups.push(vec![index]),
        }
        end = end.max((store(index), range(index).end));
    }
    groups.retain(|group| group.len() > 1);
    groups.iter_mut().for_each(|group| group.sort());
    groups.sort();
    for (first, index) in groups.iter().flat_map(|all| all[1..].iter().map(|&it| (all[0], it))) {
        keyer.field((index, range(index), first, range(first)), || {
            let name = format!("what overlaps {}", operand_name(&operands[index]));
            (name, Detail::Text(operand_name(&operands[first])))
        });
    }
}

fn operand_name(operand: &Operand) -> String {
    match operand.via {
        Via::Argument(kernel, index) => kernel.argument_name(index),
        Via::Transfer if operand.access.mode == Mode::Read => "the memory".into(),
        Via::Transfer => "the target".into(),
        Via::Indirect => "SVM that the kernel reaches indirectly".into(),
        Via::Address(_) => "a buffer that the kernel may reach by address".into(),
        Via::Globals | Via::AssumedGlobals => "the program's scope".into(),
    }
}
