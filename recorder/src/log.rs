//! The tape of this process: it survives forks, and it stops at the first failure.

use std::io;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::PathBuf;
use std::sync::OnceLock;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize};
use std::time::Instant;

use cltape_api::{Argument, Call, Host, Reply};
use cltape_format::raw::{LimitReached, Limits, Mark, Tape};
use cltape_format::{Attachment, Blob, Process, Purpose, Record};
use cltape_state::Rows;
use parking_lot::Mutex;
use rustc_hash::FxHashSet;

use crate::thread;

/// The longest chain of forks that is recorded.
const GENERATIONS: usize = 32;

pub(crate) struct Log {
    folder: PathBuf,
    process: Process,
    limits: Limits,
    failed: fn(&str),
    began: Instant,
    /// A child must not write through the mapping that it shares with its parent. It starts the
    /// next tape here, when it first makes a call.
    tapes: [OnceLock<Option<Tape>>; GENERATIONS],
    generation: AtomicUsize,
    /// The length of the parent's tape at the fork.
    inherited: AtomicU64,
    stopped: AtomicBool,
    gaps: Mutex<FxHashSet<String>>,
}

impl Log {
    pub(crate) fn new(folder: PathBuf, process: Process, limits: Limits, failed: fn(&str)) -> Log {
        Log {
            folder,
            process,
            limits,
            failed,
            began: Instant::now(),
            tapes: [const { OnceLock::new() }; GENERATIONS],
            generation: AtomicUsize::new(0),
            inherited: AtomicU64::new(0),
            stopped: AtomicBool::new(false),
            gaps: Mutex::default(),
        }
    }

    fn started(&self) -> Option<&Tape> {
        self.tapes.get(self.generation.load(Relaxed))?.get()?.as_ref()
    }

    #[inline]
    fn tape(&self) -> Option<&Tape> {
        if self.stopped.load(Relaxed) { None } else { self.started().or_else(|| self.start()) }
    }

    #[cold]
    fn start(&self) -> Option<&Tape> {
        let generation = self.generation.load(Relaxed);
        let Some(slot) = self.tapes.get(generation) else {
            return self.check(Err(io::Error::other("the process is too many forks deep")));
        };
        let parent = self.tapes[..generation].last().and_then(|tape| tape.get()?.as_ref());
        let parent = parent.map(|parent| (parent, self.inherited.load(Relaxed)));
        slot.get_or_init(|| {
            self.check(Tape::create(&self.folder, &self.process, self.limits, parent))
        })
        .as_ref()
    }

    pub(crate) fn forked(&self) {
        if let Some(tape) = self.started() {
            self.inherited.store(tape.position(), Relaxed);
            self.generation.fetch_add(1, Relaxed);
        }
    }

    #[inline]
    fn check<T>(&self, result: io::Result<T>) -> Option<T> {
        result.map_err(|error| self.give_up(error)).ok()
    }

    #[cold]
    fn give_up(&self, error: io::Error) {
        match error.downcast::<LimitReached>() {
            Ok(limit) => _ = self.stop(&limit.to_string()),
            Err(error) => self.fail(&format!("cannot write to {}: {error}", self.folder.display())),
        }
    }

    /// False if recording has stopped already.
    #[cold]
    fn stop(&self, reason: &str) -> bool {
        let is_first = !self.stopped.swap(true, Relaxed);
        self.started().filter(|_| is_first).inspect(|tape| tape.stopped(reason));
        is_first
    }

    fn fail(&self, reason: &str) {
        if self.stop(reason) {
            (self.failed)(&format!("recording stopped: {reason}"));
        }
    }

    /// Runs some of the recorder's own work. A bug in it ends the recording, not the application.
    pub(crate) fn guard<T>(&self, work: impl FnOnce() -> T) -> Option<T> {
        catch_unwind(AssertUnwindSafe(work))
            .map_err(|_| self.fail("a bug in cltape; please report it"))
            .ok()
    }

    pub(crate) fn now(&self) -> u64 {
        self.began.elapsed().as_nanos() as u64
    }

    /// Writes a call before the driver sees it, and gives the time. `None` once recording has stopped.
    pub(crate) fn begin(&self, call: &Call) -> Option<(Mark, u64)> {
        let (tape, time) = (self.tape()?, self.now());
        let mark = self.check(tape.begin(thread::number(), time, call))?;
        if self.limits.sync {
            self.check(tape.sync())?;
        }
        Some((mark, time))
    }

    pub(crate) fn end(&self, call: Mark, began: Option<u64>, reply: &Reply) {
        let duration = began.map(|began| self.now() - began);
        self.tape().and_then(|tape| self.check(tape.end(call, duration, reply)));
    }

    /// Writes a `clSetKernelArg` before `set` passes it on, and its status after. `None`, with `set`
    /// not run, if it cannot be written in short.
    #[inline]
    pub(crate) fn argument(&self, argument: &Argument, set: impl FnOnce() -> i32) -> Option<i32> {
        let tape = self.tape().filter(|_| !self.limits.sync)?;
        let begun = self.check(tape.begin_argument(thread::number(), self.now(), argument))??;
        let status = set();
        if self.tape().is_some_and(|now| std::ptr::eq(now, tape)) {
            self.check(tape.end_argument(begun, status));
        }
        Some(status)
    }

    pub(crate) fn attach(&self, call: Mark, attachment: &Attachment) {
        self.tape().and_then(|tape| self.check(tape.attach(call, attachment)));
    }

    pub(crate) fn add(&self, record: &Record) {
        self.tape().and_then(|tape| self.check(tape.add(record)));
    }

    /// Names, once, something that the capture will lack.
    pub(crate) fn gap(&self, what: String) {
        if self.process.purpose == Purpose::Application && self.gaps.lock().insert(what.clone()) {
            self.add(&Record::Gap { what });
        }
    }

    /// Stores host memory, unless the application has freed it.
    pub(crate) fn store(&self, host: &dyn Host, rows: &Rows) -> Option<Blob> {
        self.check(self.tape_for(host, rows)?.store(&|reader| rows.read(host, reader)))
    }

    /// The same for memory that is stored again and again with few changes.
    pub(crate) fn store_shared(&self, host: &dyn Host, rows: &Rows) -> Option<Blob> {
        self.check(self.tape_for(host, rows)?.store_shared(&|reader| rows.read(host, reader)))
    }

    fn tape_for(&self, host: &dyn Host, rows: &Rows) -> Option<&Tape> {
        if !rows.is_mapped(host) {
            self.gap("data in memory that was freed before its command was waited for".into());
            return None;
        }
        self.tape()
    }

    pub(crate) fn store_bytes(&self, bytes: &[u8]) -> Option<Blob> {
        self.check(self.tape()?.store(&|reader| reader(bytes)))
    }

    pub(crate) fn crashed(&self, signal: i32, thread: Option<u32>, in_driver: bool) {
        self.started().inspect(|tape| tape.crashed(signal, thread, in_driver));
    }

    pub(crate) fn exited(&self, status: i32, thread: Option<u32>) {
        if self.started().is_some() {
            self.add(&Record::Exit { status, thread });
        }
    }
}
