//! A capture as a timeline, in the JSON trace format that Perfetto opens.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::{Context, Result};
use cltape_api::Id;
use cltape_format::Record;
use cltape_format::text::{CallLine, RecordLine, shell_words};
use rustc_hash::{FxHashMap, FxHashSet};
use serde_json::{Value as Json, json};

use crate::differences::status_text;
use crate::flow::Flow;
use crate::recording::Recording;
use crate::timing::{Timed, Timing};
use crate::trace::Item;

/// The tracks of queues come after those of threads.
fn track_of(queue: Id) -> u64 {
    (1 << 20) + u64::from(queue.number())
}

struct Timeline<'a> {
    emit: &'a mut dyn FnMut(Json) -> Result<()>,
    flow: Flow,
    timing: Timing,
    threads: FxHashSet<u32>,
    unfinished: Vec<(Json, u64)>,
    now: u64,
}

pub fn write_timeline(recording: &Recording, path: &Path) -> Result<()> {
    crate::files::check(path)?;
    crate::files::replace(path, |out| {
        write!(out, "{{\"displayTimeUnit\":\"ns\",\"traceEvents\":[")?;
        let mut separator = "";
        for (&process, pid) in recording.processes.iter().zip(1..) {
            let capture = &recording.data.capture;
            let (about, mut ids) = (&capture.processes()[process], FxHashMap::default());
            let mut emit = |mut event: Json| {
                event["pid"] = pid.into();
                // Times are in microseconds, and the ids of arrows and spans count in the whole file.
                for (key, offset) in [("ts", about.started), ("dur", 0)] {
                    if let Some(time) = event[key].as_u64() {
                        event[key] = (time.saturating_add(offset) as f64 / 1e3).into();
                    }
                }
                if let Some(id) = event["id"].as_u64() {
                    let next = ids.len() as u64 + (pid << 32);
                    event["id"] = (*ids.entry(id).or_insert(next)).into();
                }
                let event = cltape_format::text::json(&event)?;
                Ok(write!(out, "{}\n{event}", std::mem::replace(&mut separator, ","))?)
            };
            let name = if about.command.is_empty() {
                format!("process {pid}")
            } else {
                shell_words(&about.command)
            };
            emit(json!({"ph": "M", "name": "process_name", "args": {"name": name}}))?;
            let records = capture.records(process).collect::<Result<Vec<_>, _>>();
            let records = records.with_context(|| recording.data.name())?;
            let own = records.iter().rposition(|it| *it == Record::Fork).unwrap_or(0);
            let mut timeline = Timeline::new(&mut emit);
            records
                .into_iter()
                .enumerate()
                .skip(own)
                .try_for_each(|(at, it)| timeline.take(at + 1, it))?;
            timeline.finish()?;
        }
        Ok(writeln!(out, "\n]}}")?)
    })
}

impl<'a> Timeline<'a> {
    fn new(emit: &'a mut dyn FnMut(Json) -> Result<()>) -> Timeline<'a> {
        Timeline {
            emit,
            flow: Flow::default(),
            timing: Timing::default(),
            threads: FxHashSet::default(),
            unfinished: Vec::new(),
            now: 0,
        }
    }

    fn name_track(&mut self, track: u64, name: String) -> Result<()> {
        (self.emit)(json!({"ph": "M", "name": "thread_name", "tid": track, "args": {"name": name}}))
    }

    fn meet(&mut self, thread: u32, time: u64) -> Result<()> {
        self.now = self.now.max(time);
        if !self.threads.insert(thread) {
            return Ok(());
        }
        self.name_track(thread.into(), format!("thread {thread}"))
    }

    fn take(&mut self, number: usize, record: Record) -> Result<()> {
        let (thread, time, scope) = match record {
            Record::Call(recorded) => return self.call(&Item::new(number, recorded)),
            Record::Return { .. } | Record::Fork => return Ok(()),
            Record::Callback { thread, time, ref notified } => {
                self.meet(thread, time)?;
                self.timing.called_back(notified, time);
                (thread, time, "t")
            }
            _ => (1, self.now, "p"),
        };
        let name = RecordLine(&record).to_string();
        (self.emit)(json!({"ph": "i", "s": scope, "name": name, "tid": thread, "ts": time}))
    }

    fn call(&mut self, item: &Item) -> Result<()> {
        let (call, number, thread, time) = (&item.call, item.number, item.thread, item.time);
        let (duration, facts) = (item.duration.unwrap_or(0), self.flow.take(item));
        self.meet(thread, item.end())?;
        let status =
            if item.reply.is_some() { status_text(item.error()) } else { "never returned".into() };
        let details =
            json!({"number": number, "call": CallLine(call).to_string(), "status": status});
        let slice = json!({"ph": "X", "name": call.row().symbol(), "tid": thread, "ts": time, "dur": duration, "args": details});
        match &item.reply {
            None => self.unfinished.push((slice, time)),
            Some(_) => (self.emit)(slice)?,
        }
        self.timing.take(item, &facts);
        Ok(())
    }

    fn finish(mut self) -> Result<()> {
        for (mut slice, time) in std::mem::take(&mut self.unfinished) {
            slice["dur"] = (self.now - time).into();
            (self.emit)(slice)?;
        }
        let commands = std::mem::take(&mut self.timing).finish();
        let profiled = commands.values().filter(|command| command.measured.is_some());
        for queue in BTreeSet::from_iter(profiled.map(|command| command.queue)) {
            self.name_track(track_of(queue), format!("{queue}, as profiled"))?;
        }
        for (number, command) in commands {
            let Timed { enqueued, queue, thread, .. } = command;
            let (track, name) = (track_of(queue), &*command.name);
            let category = if command.is_launch { "kernel" } else { "command" };
            if let Some((time, end)) = command.measured {
                (self.emit)(
                    json!({"ph": "X", "cat": category, "name": name, "tid": track, "ts": time, "dur": end - time, "args": {"number": number}}),
                )?;
                (self.emit)(
                    json!({"ph": "s", "cat": "enqueue", "name": "enqueue", "id": number, "tid": thread, "ts": enqueued}),
                )?;
                (self.emit)(
                    json!({"ph": "f", "bp": "e", "cat": "enqueue", "name": "enqueue", "id": number, "tid": track, "ts": time}),
                )?;
                continue;
            }
            // Spans of one name share a track, on which they may overlap.
            let lane = format!("{queue}, from enqueue until known complete: {name}");
            for (phase, time) in [("b", enqueued), ("e", command.known.unwrap_or(self.now))] {
                (self.emit)(
                    json!({"ph": phase, "cat": category, "name": lane, "id": number, "tid": thread, "ts": time, "args": {"number": number}}),
                )?;
            }
        }
        Ok(())
    }
}
