//! When each command of a process ran, as far as its capture shows.

use std::collections::BTreeMap;
use std::sync::Arc;

use cltape_api::{Id, cl};
use cltape_format::Notified;
use rustc_hash::FxHashMap;

use crate::flow::Facts;
use crate::progress::Progress;
use crate::trace::Item;

pub(crate) struct Timed {
    /// Its kernel, or else its entry point.
    pub(crate) name: Arc<str>,
    pub(crate) is_launch: bool,
    pub(crate) queue: Id,
    pub(crate) thread: u32,
    pub(crate) enqueued: u64,
    /// When the application could first know that it was complete.
    pub(crate) known: Option<u64>,
    /// When it started and ended on the device, if the application asked. After
    /// [`Timing::finish`], that is on the clock of the calls.
    pub(crate) measured: Option<(u64, u64)>,
    /// What the application was told of its times: queued, submitted, started and ended.
    profile: [Option<u64>; 4],
}

#[derive(Default)]
pub(crate) struct Timing {
    progress: Progress,
    commands: BTreeMap<usize, Timed>,
    events: FxHashMap<Id, usize>,
}

impl Timing {
    pub(crate) fn take(&mut self, item: &Item, facts: &Facts) {
        let (call, number) = (&item.call, item.number);
        if let Some(place) = self.progress.place(call).filter(|_| item.error().is_none()) {
            let entry = || call.row().symbol().trim_start_matches("clEnqueue").into();
            let command = Timed {
                name: facts.kernel.clone().unwrap_or_else(entry),
                is_launch: facts.launches,
                queue: place.queue,
                thread: item.thread,
                enqueued: item.time,
                known: None,
                measured: None,
                profile: [None; 4],
            };
            self.commands.insert(number, command);
            self.events.extend(item.reply.iter().map(|reply| (reply.event(call), number)));
        }
        let complete = self.progress.take(number, call, item.reply.as_ref());
        if let Some(query @ cl::CL_PROFILING_COMMAND_QUEUED..=cl::CL_PROFILING_COMMAND_END) =
            call.query()
            && let Some(answer) = item.answer()
            && let Some(command) =
                self.events.get(&call.subject()).and_then(|it| self.commands.get_mut(it))
        {
            command.profile[(query - cl::CL_PROFILING_COMMAND_QUEUED) as usize] =
                Some(answer.int());
        }
        self.know(complete, item.end());
    }

    /// A callback may show an event complete.
    pub(crate) fn called_back(&mut self, notified: &Notified, time: u64) {
        if let &Notified::Event { event, status: ..=0 } = notified {
            let complete = self.progress.shown(event);
            self.know(complete, time);
        }
    }

    fn know(&mut self, complete: Vec<usize>, time: u64) {
        for number in complete {
            self.commands.entry(number).and_modify(|command| command.known = Some(time));
        }
    }

    /// The commands by their numbers. The clock of each queue is set so that no command starts
    /// before it was enqueued.
    pub(crate) fn finish(mut self) -> BTreeMap<usize, Timed> {
        let mut offsets: FxHashMap<Id, i128> = FxHashMap::default();
        for command in self.commands.values_mut() {
            let [.., start, end] = command.profile;
            command.measured = start.zip(end).filter(|(start, end)| start <= end);
            if let Some(earliest) =
                command.measured.and(command.profile.into_iter().flatten().min())
            {
                let offset = offsets.entry(command.queue).or_insert(i128::MIN);
                *offset = (*offset).max(i128::from(command.enqueued) - i128::from(earliest));
            }
        }
        for Timed { measured, queue, .. } in self.commands.values_mut() {
            *measured = measured.map(|(start, end)| {
                let shifted = (i128::from(start) + offsets[queue]) as u64;
                (shifted, shifted.saturating_add(end - start))
            });
        }
        self.commands
    }
}
