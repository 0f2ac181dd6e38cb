//! What the page says of one process's calls: its timeline, kernels, memory and errors. Every list
//! has a limit, and the page states what that leaves out.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use cltape_api::{Call, Id, Kind, Value, cl};
use cltape_format::text::{printable, show};
use cltape_format::{Attachment, Notified, Record};
use cltape_state::{Argument, Kernel, Tracker};
use serde_json::{Value as Json, json};

use crate::contents::Contents;
use crate::flow::Facts;
use crate::lines::{declaration, line, typed};
use crate::timing::Timing;
use crate::trace::Item;

/// The page lists this many calls from each end, and this many errors and launches of a kernel.
const MOST_CALLS: usize = 2000;
const MOST_ROWS: usize = 100;
const MOST_KERNELS: usize = 1000;
/// The bytes of all sources together.
const MOST_SOURCE: usize = 8 << 20;
/// A lane with more bars than this has its neighbours joined, to about as many.
const MOST_BARS: usize = 5000;

/// A span on the timeline: its start, its end, its name, the number of its first call, and how many
/// calls it stands for.
type Bar = (u64, u64, Arc<str>, usize, usize);

#[derive(Default)]
struct Launches {
    parameters: Vec<String>,
    /// A launch in a command buffer has one call, and counts each time that the buffer is enqueued.
    count: usize,
    /// The numbers of all the calls, and the details of the first.
    numbers: Vec<usize>,
    rows: Vec<Json>,
}

#[derive(Default)]
pub(super) struct Survey {
    calls: usize,
    now: u64,
    /// How many records there are. Only those that are listed are made into text.
    records: usize,
    lines: Vec<(usize, u64, String)>,
    errors: Vec<(usize, String)>,
    error_count: usize,
    threads: BTreeMap<u32, Vec<Bar>>,
    timing: Timing,
    memory: Vec<(u64, u64)>,
    kernels: BTreeMap<Key, Launches>,
    /// The sizes of launches in two dimensions, from which the page guesses the width of a buffer.
    shapes: BTreeSet<[u64; 2]>,
}

/// A kernel's name, and the position of its source.
type Key = (&'static str, Option<usize>);

fn key(kernel: Id, tracker: &Tracker, contents: &Contents) -> Option<Key> {
    Some((
        tracker.kernel_name(kernel)?,
        contents.programs.get(&tracker.get(kernel)?.parent).copied(),
    ))
}

fn argument(kernel: &Kernel, index: u64, argument: &Argument) -> String {
    let param = kernel.signature.params.get(index as usize);
    let value = match argument {
        Argument::Null(0) => "NULL".into(),
        Argument::Null(size) => format!("{size} bytes of local memory"),
        Argument::Bytes(bytes) => param
            .and_then(|param| typed(param, bytes))
            .unwrap_or_else(|| show(Kind::Argument(0).form(), &Value::Bytes(bytes.clone()))),
        Argument::Object(id, _) => id.to_string(),
        Argument::Memory { object, .. } if object.is_null() => "SVM".into(),
        Argument::Memory { object, .. } => object.to_string(),
        Argument::Unknown(what) => (*what).into(),
    };
    format!("{} = {value}", param.map_or(index.to_string(), |param| printable(&param.name)))
}

/// Joins the bars that start within a short time of each other, if there are too many.
fn joined(mut bars: Vec<Bar>, duration: u64) -> Vec<Bar> {
    if bars.len() > MOST_BARS {
        bars.sort_by_key(|bar| bar.0);
        bars.dedup_by(|next, bar| {
            let is_near = next.0 - bar.0 <= duration / MOST_BARS as u64;
            if is_near {
                (bar.1, bar.4) = (bar.1.max(next.1), bar.4 + next.4);
            }
            is_near
        });
    }
    bars
}

impl Survey {
    pub(super) fn new(records: usize) -> Survey {
        Survey { records, ..Survey::default() }
    }

    pub(super) fn take(
        &mut self,
        number: usize,
        record: &Record,
        call: Option<(&Item, &Facts)>,
        tracker: &Tracker,
        contents: &Contents,
    ) {
        let (time, is_error) = match (record, call) {
            (_, Some((item, facts))) => {
                self.call(item, facts, tracker, contents);
                let has_failed =
                    item.attachments.iter().any(|it| matches!(it, Attachment::Failed(_)));
                (item.time, !item.succeeded() || has_failed)
            }
            (&Record::Callback { time, ref notified, .. }, _) => {
                self.timing.called_back(notified, time);
                (time, matches!(notified, Notified::ContextError(_)))
            }
            (Record::Crash { .. } | Record::OwnCrash { .. }, _) => (self.now, true),
            _ => (self.now, false),
        };
        self.now = self.now.max(time);
        let is_near_end = number + MOST_CALLS > self.records;
        if number <= MOST_CALLS || is_near_end {
            self.lines.push((number, time, line(tracker, record)));
        }
        self.error_count += usize::from(is_error);
        // What ended the process is listed whatever came before.
        if is_error && (self.error_count <= MOST_ROWS || number + 4 > self.records) {
            self.errors.push((number, line(tracker, record)));
        }
    }

    fn call(&mut self, item: &Item, facts: &Facts, tracker: &Tracker, contents: &Contents) {
        let (call, end) = (&item.call, item.end());
        (self.calls, self.now) = (self.calls + 1, self.now.max(end));
        let bar = (item.time, end, call.row().symbol().into(), item.number, 1);
        self.threads.entry(item.thread).or_default().push(bar);
        self.timing.take(item, facts);
        let bytes = tracker.memories.bytes_in_use();
        if bytes != self.memory.last().map_or(0, |last| last.1) {
            self.memory.push((item.time, bytes));
        }
        let has_failed = tracker.program(call.subject()).is_some_and(|program| program.has_failed);
        if has_failed
            && call.query() == Some(cl::CL_PROGRAM_BUILD_LOG)
            && self.error_count <= MOST_ROWS
        {
            let log = item.answer().map(|log| printable(&log.text()));
            self.errors.extend(log.map(|log| (item.number, format!("The build log:\n{log}"))));
        }
        for id in item.made().chain(call.launched()) {
            self.kernel(id, item, tracker, contents);
        }
        if item.role().command().is_some() && item.error().is_none() {
            for id in tracker.commands_in(call).iter().filter_map(Call::launched) {
                let launches =
                    key(id, tracker, contents).and_then(|key| self.kernels.get_mut(&key));
                launches.into_iter().for_each(|launches| launches.count += 1);
            }
        }
    }

    /// A call has made this object, or has launched it.
    fn kernel(&mut self, id: Id, item: &Item, tracker: &Tracker, contents: &Contents) {
        let Some((kernel, key)) = tracker.kernel(id).zip(key(id, tracker, contents)) else {
            return;
        };
        let launches = self.kernels.entry(key).or_insert_with(|| Launches {
            parameters: kernel.signature.params.iter().map(declaration).collect(),
            ..Launches::default()
        });
        if item.call.launched().is_none() || item.error().is_some() {
            return;
        }
        launches.numbers.push(item.number);
        if launches.rows.len() < MOST_ROWS {
            let sizes =
                item.call.params().filter(|(param, _)| matches!(param.kind, Kind::Sizes(_)));
            let sizes: Vec<_> = sizes.map(|(_, sizes)| sizes.ints()).collect();
            if let [_, &[width, height], _] = sizes[..] {
                self.shapes.insert([width, height]);
            }
            let slots = kernel.arguments.iter();
            let arguments: Vec<_> =
                slots.map(|it| argument(kernel, it.index, &it.argument)).collect();
            launches
                .rows
                .push(json!({"call": item.number, "sizes": sizes, "arguments": arguments}));
        }
    }

    pub(super) fn finish(mut self, contents: &Contents, left_out: &mut Vec<String>) -> Json {
        let commands = self.timing.finish();
        let span = |number: &usize| {
            let command = commands.get(number)?;
            Some(command.measured.unwrap_or((command.enqueued, command.known.unwrap_or(self.now))))
        };
        let mut lanes: BTreeMap<_, _> = self
            .threads
            .into_iter()
            .map(|(thread, bars)| ((0, thread, format!("thread {thread}")), bars))
            .collect();
        for (number, command) in &commands {
            let kind =
                if command.measured.is_some() { "as profiled" } else { "until known complete" };
            let work = if command.is_launch { "kernels" } else { "transfers" };
            let lane = (1, command.queue.number(), format!("{} {work}\n{kind}", command.queue));
            let bar =
                span(number).map(|(start, end)| (start, end, command.name.clone(), *number, 1));
            lanes.entry(lane).or_default().extend(bar);
        }
        let bars = lanes.values().map(Vec::len).max().unwrap_or(0);
        let (records, errors, kernels) = (self.records, self.error_count, self.kernels.len());
        let launches = self.kernels.values().map(|it| it.numbers.len()).max().unwrap_or(0);
        let bytes: usize = contents.sources.iter().map(|source| source.text.len()).sum();
        if bars > MOST_BARS {
            left_out
                .push(format!("A lane of the timeline has {bars} bars, so near ones are joined."));
        }
        if records > 2 * MOST_CALLS {
            left_out.push(format!("Of {records} lines of calls, the first and the last {MOST_CALLS} are listed; `cltape dump` has all."));
        }
        if errors > MOST_ROWS {
            left_out.push(format!("Of {errors} errors, the first {MOST_ROWS} are listed."));
        }
        if kernels > MOST_KERNELS {
            left_out.push(format!("Of {kernels} kernels, {MOST_KERNELS} are listed."));
        }
        if launches > MOST_ROWS {
            left_out.push(format!("A kernel has {launches} launches. The first {MOST_ROWS} of each are listed, and its times count all."));
        }
        if bytes > MOST_SOURCE {
            left_out.push(format!(
                "The sources take {bytes} bytes, so some are left out; `cltape extract` writes all."
            ));
        }

        let lane = |((_, _, name), bars): ((u8, u32, String), Vec<Bar>)| {
            let bars = joined(bars, self.now);
            json!({"name": name, "bars": Vec::from_iter(bars.iter().map(|it| json!([it.0, it.1, &*it.2, it.3, it.4])))})
        };
        let kernel = |((name, source), launches): (Key, Launches)| {
            let Launches { parameters, count, numbers, mut rows } = launches;
            let time =
                |number: &usize| span(number).map_or(0, |(start, end)| end.saturating_sub(start));
            rows.iter_mut().zip(&numbers).for_each(|(row, it)| row["time"] = time(it).into());
            let is_profiled =
                numbers.iter().all(|it| commands.get(it).is_some_and(|it| it.measured.is_some()));
            json!({
                "name": name, "source": source, "parameters": parameters, "count": count, "rows": rows,
                "time": numbers.iter().map(time).fold(0, u64::saturating_add), "isProfiled": is_profiled,
            })
        };
        let mut room = MOST_SOURCE;
        let sources = contents.sources.iter().map(|source| {
            let fits = room.checked_sub(source.text.len()).map(|left| room = left);
            json!({"text": fits.map(|()| String::from_utf8_lossy(&source.text)), "options": source.options})
        });
        // Of the changes within a short time, the peak and the last are kept.
        let (resolution, is_long) =
            (self.now / MOST_BARS as u64 + 1, self.memory.len() > MOST_BARS);
        self.memory = (self
            .memory
            .chunk_by(|one, next| is_long && one.0 / resolution == next.0 / resolution))
        .flat_map(|run| {
            run.iter().max_by_key(|sample| sample.1).into_iter().chain(run.last()).copied()
        })
        .collect();
        json!({
            "callCount": self.calls, "errorCount": self.error_count, "duration": self.now, "calls": self.lines,
            "errors": self.errors, "memory": self.memory, "shapes": Vec::from_iter(self.shapes.iter().take(MOST_ROWS)),
            "lanes": Vec::from_iter(lanes.into_iter().map(lane)), "sources": Vec::from_iter(sources),
            "kernels": Vec::from_iter(self.kernels.into_iter().take(MOST_KERNELS).map(kernel)),
        })
    }
}

#[cfg(test)]
mod tests {
    use cltape_format::Record;

    use super::{Contents, MOST_BARS, Survey, joined};
    use crate::flow::Flow;
    use crate::trace::tests::command_buffer_run;

    #[test]
    fn a_launch_in_a_command_buffer_counts_each_time_that_the_buffer_is_enqueued() {
        for times in [0, 1, 100] {
            let (mut survey, mut flow, contents) = <(Survey, Flow, Contents)>::default();
            for item in command_buffer_run(times) {
                let (facts, record) = (flow.take(&item), Record::Call(item.recorded.clone()));
                survey.take(item.number, &record, Some((&item, &facts)), flow.tracker(), &contents);
            }
            assert_eq!(survey.finish(&contents, &mut Vec::new())["kernels"][0]["count"], times);
        }
    }

    #[test]
    fn a_million_bars_are_joined_and_none_is_lost() {
        let name: std::sync::Arc<str> = "".into();
        let bars = (0..1_000_000).map(|at| (at * 10, at * 10 + 5, name.clone(), 0, 1)).collect();
        let bars = joined(bars, 10_000_000);
        assert!(bars.len() <= MOST_BARS);
        assert_eq!(bars.iter().map(|bar| bar.4).sum::<usize>(), 1_000_000);
    }
}
