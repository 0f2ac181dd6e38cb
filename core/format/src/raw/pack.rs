//! From a folder of raw files to the processes of a capture.

use std::cell::Cell;
use std::io::Write;
use std::path::{Path, PathBuf};

use cltape_api::Reply;
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::limits::REACHED;
use super::stream::{LogEntry, Stream};
use super::{CALLS, Item, ItemHeader};
use crate::{Blob, Error, Meter, Process, Purpose, Record, Recorded, Writer};

/// The raw files of a run.
pub struct Folder {
    /// In the order in which they began.
    members: Vec<RawProcess>,
    stopped: Vec<String>,
    /// Why some processes could not even begin.
    left_out: Option<String>,
    /// The size of the files.
    size: u64,
    meter: Meter,
}

struct RawProcess {
    path: PathBuf,
    process: Process,
    clock: u64,
    parent: Option<(PathBuf, u64)>,
}

impl Folder {
    pub fn open(folder: &Path) -> Result<Folder, Error> {
        let (mut members, mut stopped, mut left_out) = (Vec::new(), Vec::new(), None);
        let mut size = 0;
        for entry in std::fs::read_dir(folder)? {
            let path = entry?.path();
            if path.extension().is_none_or(|extension| extension != CALLS) {
                continue;
            }
            let stream = match Stream::open(&path) {
                // The process got no further than creating the file.
                Err(Error::Empty | Error::Foreign) => {
                    stopped
                        .push("a process could not start its file; is the disk full?".to_owned());
                    continue;
                }
                stream => stream?,
            };
            stopped.extend(stream.stopped().filter(|why| !why.starts_with(REACHED)));
            size += stream.size();
            if let Some(Item::Start { process, clock, parent }) =
                stream.items(0).next().map(|first| first.item)
            {
                let process =
                    ron::from_str(&process).map_err(|error| Error::Damaged(error.to_string()))?;
                let parent =
                    parent.map(|(name, end)| (folder.join(name).with_extension(CALLS), end));
                members.push(RawProcess { path, process, clock, parent });
            } else {
                left_out = left_out.or(stream.stopped());
            }
        }
        members.sort_by_key(|member| member.clock);
        Ok(Folder { members, stopped, left_out, size, meter: Meter::default() })
    }

    /// Reports the progress of packing to `meter`.
    pub fn watch(&mut self, meter: Meter) {
        self.meter = meter;
    }

    pub fn has_application(&self) -> bool {
        self.members.iter().any(|member| member.process.purpose == Purpose::Application)
    }

    /// Why processes stopped recording early, other than at the size limit.
    pub fn stopped(&self) -> &[String] {
        &self.stopped
    }

    pub fn pack<W: Write>(&self, writer: &mut Writer<W>) -> Result<(), Error> {
        let done = Cell::new(0);
        let advance = |bytes: u64| {
            let before = done.replace(done.get() + bytes);
            if before >> 20 != done.get() >> 20 {
                self.meter.tell(before, self.size);
            }
        };
        let packed = self.pack_processes(writer, &advance);
        self.meter.end(self.size);
        packed
    }

    fn pack_processes<W: Write>(
        &self,
        writer: &mut Writer<W>,
        advance: &dyn Fn(u64),
    ) -> Result<(), Error> {
        let first = self.members.first().map_or(0, |member| member.clock);
        for (index, member) in self.members.iter().enumerate() {
            let (started, forked) = (member.clock - first, member.parent.is_some());
            writer.begin_process(&Process { started, forked, ..member.process.clone() })?;

            // A forked process goes on from its ancestors' calls, so it gets a copy of them.
            let mut ancestors = Vec::new();
            let mut earlier = &self.members[..index];
            let mut parent = &member.parent;
            while let Some((path, end)) = parent
                && let Some(found) = earlier.iter().position(|known| known.path == *path)
            {
                ancestors.push((path, *end));
                (parent, earlier) = (&earlier[found].parent, &earlier[..found]);
            }
            for (path, end) in ancestors.into_iter().rev() {
                Packer::new(&Stream::open(path)?, end, &|_| {}).pack(writer)?;
            }
            if forked {
                writer.add_record(Record::Fork)?;
            }

            let stream = Stream::open(&member.path)?;
            Packer::new(&stream, u64::MAX, advance).pack(writer)?;
            let stop = stream.stopped().as_deref().map(rest_of_run);
            stop.or(stream.crash()).into_iter().try_for_each(|record| writer.add_record(record))?;
        }
        if let Some(why) = self.left_out.as_ref().filter(|_| !self.members.is_empty()) {
            writer.add_record(rest_of_run(why))?;
        }
        Ok(())
    }
}

fn rest_of_run(why: &str) -> Record {
    Record::Gap { what: format!("the rest of the run: {why}") }
}

/// Joins each call of a log with its return and attachments, which may come much later.
struct Packer<'a> {
    stream: &'a Stream,
    end: u64,
    /// Is called with the number of bytes that have been packed.
    advance: &'a dyn Fn(u64),
    /// For each call, those of its items that do not follow it directly.
    scattered: FxHashMap<u64, SmallVec<[u64; 2]>>,
    /// The calls during which something else was recorded.
    overlapped: FxHashSet<u64>,
    small: FxHashMap<Blob, u64>,
}

impl<'a> Packer<'a> {
    fn new(stream: &'a Stream, end: u64, advance: &'a dyn Fn(u64)) -> Packer<'a> {
        let mut packer = Packer {
            stream,
            end,
            advance,
            scattered: FxHashMap::default(),
            overlapped: FxHashSet::default(),
            small: FxHashMap::default(),
        };
        // The latest call, as long as only its own items have followed it.
        let mut current = None;
        for LogEntry { offset, item, .. } in stream.item_headers().take_while(|it| it.offset < end)
        {
            match item {
                ItemHeader::Call | ItemHeader::Argument => current = Some(offset),
                ItemHeader::Return(call) | ItemHeader::Status(call) | ItemHeader::Attach(call)
                    if current != Some(call) =>
                {
                    packer.scattered.entry(call).or_default().push(offset);
                    if !matches!(item, ItemHeader::Attach(_)) {
                        packer.overlapped.insert(call);
                        current = None;
                    }
                }
                ItemHeader::Data(blob) | ItemHeader::Parts(blob) => {
                    _ = packer.small.insert(blob, offset)
                }
                ItemHeader::Other => current = None,
                _ => {}
            }
        }
        packer
    }

    fn pack<W: Write>(&self, writer: &mut Writer<W>) -> Result<(), Error> {
        let mut current: Option<(u64, Recorded)> = None;
        let (mut threads, mut reached) = (FxHashMap::default(), 0);
        for LogEntry { offset, item, has_succeeded } in self.stream.items(0) {
            if offset >= self.end {
                break;
            }
            (self.advance)(offset - std::mem::replace(&mut reached, offset));
            let record = match (item, &mut current) {
                (
                    item @ (Item::Return { call, .. } | Item::Attach { call, .. }),
                    Some((at, recorded)),
                ) if call == *at => {
                    join(recorded, item);
                    continue;
                }
                (Item::Call { thread, time, call }, _) => {
                    self.emit(current.take(), writer)?;
                    let overlapped = self.overlapped.contains(&offset);
                    threads.extend(overlapped.then_some((offset, thread)));
                    let (call, attachments) = (call.into_owned(), Vec::new());
                    let (duration, reply) = (None, has_succeeded.then(Reply::default));
                    let recorded =
                        Recorded { thread, time, duration, call, reply, overlapped, attachments };
                    current = Some((offset, recorded));
                    continue;
                }
                (Item::Return { call, .. }, _) => {
                    threads.remove(&call).map(|thread| Record::Return { thread })
                }
                (Item::Other(record), _) => Some(record.into_owned()),
                _ => continue,
            };
            self.emit(current.take(), writer)?;
            record.into_iter().try_for_each(|record| writer.add_record(record))?;
        }
        self.emit(current, writer)?;
        Ok(self.stream.check()?)
    }

    fn emit<W: Write>(
        &self,
        call: Option<(u64, Recorded)>,
        writer: &mut Writer<W>,
    ) -> Result<(), Error> {
        let Some((offset, mut recorded)) = call else { return Ok(()) };
        for &later in self.scattered.get(&offset).into_iter().flatten() {
            self.stream.items(later).take(1).for_each(|later| join(&mut recorded, later.item));
        }
        // It only looks like a call that never returned.
        if recorded.reply.is_none() && self.stream.stopped().is_some() {
            return Ok(());
        }
        let mut lost = false;
        for attachment in std::mem::take(&mut recorded.attachments) {
            if let Some(blob) = attachment.blob().filter(|&blob| !writer.has_blob(blob)) {
                let Some(bytes) = self.stream.payload(blob, &self.small) else {
                    lost = true;
                    continue;
                };
                writer.add_data(&attachment, |sink| Ok(sink(&bytes)?))?;
                (self.advance)(if self.small.contains_key(&blob) { 0 } else { blob.length });
            }
            recorded.attachments.push(attachment);
        }
        let (name, record) = (recorded.call.entry.name(), Record::Call(recorded));
        if !record.is_well_formed() {
            return Err(Error::Damaged(format!("a raw record of {name} makes no sense")));
        }
        writer.add_record(record)?;
        if lost {
            let what = format!("the data of a {name}, which changed while it was being stored");
            writer.add_record(Record::Gap { what })?;
        }
        Ok(())
    }
}

fn join(recorded: &mut Recorded, item: Item<'_>) {
    match item {
        Item::Return { duration, reply, .. } => {
            (recorded.duration, recorded.reply) = (duration, Some(reply.into_owned()));
        }
        Item::Attach { attachment, .. } => recorded.attachments.push(attachment.into_owned()),
        _ => {}
    }
}
