//! Appending to the raw files of this process.

use std::borrow::Cow;
use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use cltape_api::{Argument, Call, Reply};
use parking_lot::Mutex;

use super::data::{self, Data, LARGE, Pieces};
use super::{
    APPLICATION, Budget, CALLS, CRASH_AT, DATA, DRIVER_THREAD, Item, Limits, MAGIC, STOPPED_AT,
    SUCCEEDED, VERSION, argument, checksum, this_process,
};
use crate::mapping::{Appended, Log, PREFIX};
use crate::parts::{self, Cutter};
use crate::{Attachment, Blob, BlobHasher, Process, Record};

/// A payload up to this size goes in the log, which saves a system call.
const SMALL: u64 = 2048;

/// Names a call that has begun.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Mark(u64);

/// A `clSetKernelArg` that has begun.
pub struct Begun<'a> {
    entry: Appended<'a>,
    checksum: u32,
}

pub struct Tape {
    /// The path of both files, without an extension.
    stem: PathBuf,
    log: Log,
    data: Mutex<Data>,
}

impl Tape {
    /// Starts the files of this process in `folder`. After a fork, `parent` is the tape that was
    /// inherited and its [`position`](Tape::position) at the fork.
    pub fn create(
        folder: &Path,
        process: &Process,
        limits: Limits,
        parent: Option<(&Tape, u64)>,
    ) -> io::Result<Tape> {
        std::fs::create_dir_all(folder)?;
        // The application may change its working folder.
        let folder = std::path::absolute(folder)?;
        let mut stems = (0..).map(|n| folder.join(format!("{}-{n}", std::process::id())));
        // A process id recurs after `exec`, and in containers.
        let stem = loop {
            let stem = stems.next().expect("the names are endless");
            match File::create_new(stem.with_extension(CALLS)) {
                Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {}
                created => break created.map(|_| stem)?,
            }
        };
        let log = Log::create(stem.with_extension(CALLS), Budget::open(&folder, limits.max_size)?)?;
        log.set_prefix(0, &[&MAGIC[..], &VERSION.to_le_bytes()].concat());
        let data = Mutex::new(Data::new(stem.with_extension(DATA)));
        let tape = Tape { stem, log, data };
        let name = |tape: &Tape| tape.stem.file_name().unwrap_or_default().display().to_string();
        let started = tape.append(&Item::Start {
            process: ron::to_string(&this_process(process)).map_err(io::Error::other)?,
            clock: SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_nanos() as u64,
            parent: parent.map(|(parent, position)| (name(parent), position)),
        });
        started.inspect_err(|error| tape.stopped(&error.to_string()))?;
        if limits.sync {
            // The names of the files, and the description of the devices.
            rustix::fs::syncfs(File::open(&folder)?)?;
        }
        Ok(tape)
    }

    /// Waits until everything so far is on the disk itself.
    pub fn sync(&self) -> io::Result<()> {
        let has_data = self.data.lock().length > 0;
        let mut files = has_data.then_some(DATA).into_iter().chain([CALLS]);
        files.try_for_each(|extension| File::open(self.stem.with_extension(extension))?.sync_data())
    }

    pub fn position(&self) -> u64 {
        self.log.end()
    }

    pub fn begin(&self, thread: u32, time: u64, call: &Call) -> io::Result<Mark> {
        self.append(&Item::Call { thread, time, call: Cow::Borrowed(call) }).map(Mark)
    }

    pub fn end(&self, call: Mark, duration: Option<u64>, reply: &Reply) -> io::Result<()> {
        self.append(&Item::Return { call: call.0, duration, reply: Cow::Borrowed(reply) }).map(drop)
    }

    /// `None` for an unusual one, which is to be written as a call.
    #[inline]
    pub fn begin_argument(
        &self,
        thread: u32,
        time: u64,
        argument: &Argument,
    ) -> io::Result<Option<Begun<'_>>> {
        let buffer = &mut [0; _];
        let Some(entry) = argument::write(buffer, thread, time, argument) else { return Ok(None) };
        let checksum = checksum(entry);
        Ok(Some(Begun { entry: self.log.append(entry, checksum)?, checksum }))
    }

    /// `call` must have begun on this tape.
    #[inline]
    pub fn end_argument(&self, call: Begun<'_>, status: i32) -> io::Result<()> {
        if status == 0 && call.entry.end() == self.log.end() {
            call.entry.set_checksum(call.checksum ^ SUCCEEDED);
            return Ok(());
        }
        self.append(&Item::Status { call: call.entry.offset, status }).map(drop)
    }

    pub fn attach(&self, call: Mark, attachment: &Attachment) -> io::Result<()> {
        self.append(&Item::Attach { call: call.0, attachment: Cow::Borrowed(attachment) }).map(drop)
    }

    pub fn add(&self, record: &Record) -> io::Result<()> {
        self.append(&Item::Other(Cow::Borrowed(record))).map(drop)
    }

    /// Notes a fatal signal, in the call of `thread` if one is given. This is safe in a signal handler.
    pub fn crashed(&self, signal: i32, thread: Option<u32>, in_driver: bool) {
        let place = thread.unwrap_or(if in_driver { DRIVER_THREAD } else { APPLICATION });
        self.log.set_prefix(CRASH_AT + 4, &place.to_le_bytes());
        self.log.set_prefix(CRASH_AT, &signal.to_le_bytes());
    }

    /// Notes why nothing more is recorded. This works on a full disk.
    pub fn stopped(&self, reason: &str) {
        let room = reason.len().min(PREFIX - STOPPED_AT - 1);
        self.log.set_prefix(STOPPED_AT, &reason.as_bytes()[..room]);
    }

    /// Stores a payload, unless it is stored already.
    pub fn store(&self, pieces: Pieces<'_>) -> io::Result<Blob> {
        let mut length = 0;
        pieces(&mut |piece| length += piece.len() as u64);
        let sample = (length >= LARGE).then(|| data::sample(pieces, length));
        let may_be_stored = sample.is_none_or(|sample| self.data.lock().has_seen(sample));
        let known = may_be_stored.then(|| Blob::of_pieces(pieces));

        // The lock is held while writing, so that the file has no hole if the process dies.
        let mut data = self.data.lock();
        let blob = match known {
            Some(blob) if data.has_seen(blob) => return Ok(blob),
            Some(blob) if length <= SMALL => {
                let mut bytes = Vec::new();
                pieces(&mut |piece| bytes.extend_from_slice(piece));
                self.append(&Item::Data { blob, bytes: bytes.into() }).map(|_| blob)?
            }
            _ => data.append(pieces, length, known.map(|blob| blob.hash), &self.log.budget)?,
        };
        sample.into_iter().chain([blob]).for_each(|blob| data.remember(blob));
        Ok(blob)
    }

    /// The same for shared memory, of which only the parts that are new are stored.
    pub fn store_shared(&self, pieces: Pieces<'_>) -> io::Result<Blob> {
        let known = Blob::of_pieces(pieces);
        if self.data.lock().has_seen(known) {
            return Ok(known);
        } else if !parts::is_cut(known.length) {
            return self.store(pieces);
        }
        // The name is that of the copies, in case another thread changes the memory meanwhile.
        let (mut whole, mut added) = (BlobHasher::default(), Ok(()));
        let mut cutter = Cutter::new(|part| {
            whole.add(part);
            self.store(&|reader| reader(part))
        });
        pieces(&mut |piece| {
            added = std::mem::replace(&mut added, Ok(())).and_then(|()| cutter.add(piece))
        });
        let list = added.and_then(|()| cutter.finish())?;
        let (blob, list) = (whole.finish(), self.store(&|reader| reader(&list))?);
        self.append(&Item::Parts { blob, list })?;
        self.data.lock().remember(blob);
        Ok(blob)
    }

    fn append(&self, item: &Item<'_>) -> io::Result<u64> {
        let mut short = StackEntry { bytes: [0; _], length: 0 };
        if postcard::serialize_with_flavor(item, &mut short).is_ok() {
            let entry = &short.bytes[..short.length];
            return Ok(self.log.append(entry, checksum(entry))?.offset);
        }
        let entry = postcard::to_stdvec(item).map_err(io::Error::other)?;
        if entry.len() <= Log::LARGEST_ENTRY {
            Ok(self.log.append(&entry, checksum(&entry))?.offset)
        } else {
            self.append(&Item::Spilled(self.store(&|reader| reader(&entry))?))
        }
    }
}

/// An entry on the stack. postcard's own slices call `memcpy` for each integer.
struct StackEntry {
    bytes: [u8; 192],
    length: usize,
}

impl postcard::ser_flavors::Flavor for &mut StackEntry {
    type Output = ();

    #[inline]
    fn try_push(&mut self, byte: u8) -> postcard::Result<()> {
        *self.bytes.get_mut(self.length).ok_or(postcard::Error::SerializeBufferFull)? = byte;
        self.length += 1;
        Ok(())
    }

    fn finalize(self) -> postcard::Result<()> {
        Ok(())
    }
}
