//! What a signal does to the `cltape` command, once that has called [`catch`].
//!
//! | While | The signal |
//! |---|---|
//! | an application runs in the foreground | goes to the application |
//! | work is under [`defer`] | fails each wait for a child, so that the work can stop in good order |
//! | anything else | runs each [`Cleanup`], and ends the process |

use std::collections::BTreeMap;
use std::io::{self, PipeReader, PipeWriter, Read, Write};
use std::ops::Deref;
use std::os::fd::{AsFd, BorrowedFd};
use std::path::Path;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, AtomicI32, AtomicU32, Ordering::SeqCst};
use std::time::Instant;

use libc::{SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2};
use parking_lot::Mutex;

use crate::system;

const SIGNALS: [i32; 6] = [SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2];

/// `timeout` signals a process and then its group, and people press Ctrl-C twice. A signal that comes
/// this soon after one that the application got is the same request.
const REPEAT_MILLISECONDS: u32 = 1000;

struct Caught {
    began: Instant,
    ignored: Vec<i32>,
    /// Wakes the thread that ends the process.
    fatal: PipeWriter,
    /// Readable after a deferred signal.
    deferred: (PipeReader, PipeWriter),
}

static CAUGHT: OnceLock<Caught> = OnceLock::new();
static IS_DEFERRING: AtomicBool = AtomicBool::new(false);
static INTERRUPTION: AtomicI32 = AtomicI32::new(0);

/// The application's process, [`STARTING`], or 0.
static FOREGROUND: AtomicI32 = AtomicI32::new(0);
const STARTING: i32 = -1;
/// A signal that came while the application was starting, or 0.
static EARLY: AtomicI32 = AtomicI32::new(0);
/// In milliseconds since [`catch`].
static REPEATS_END: AtomicU32 = AtomicU32::new(0);

static CLEANUPS: Mutex<BTreeMap<u32, Box<dyn FnOnce() + Send>>> = Mutex::new(BTreeMap::new());

/// Takes over the signals that stop a process. After the cleanups, `die` ends it by the signal.
pub fn catch(die: fn(i32) -> !) -> io::Result<()> {
    let (mut signals, fatal) = io::pipe()?;
    let ignored = SIGNALS.into_iter().filter(|&signal| system::is_ignored(signal)).collect();
    let caught = Caught { began: Instant::now(), ignored, fatal, deferred: io::pipe()? };
    CAUGHT.get_or_init(|| caught);
    std::thread::Builder::new().spawn(move || {
        let mut signal = [0];
        if signals.read_exact(&mut signal).is_ok() {
            // The lock is kept, which stops every thread that finishes with a child or a file.
            let mut cleanups = CLEANUPS.lock();
            std::mem::take(&mut *cleanups).into_values().rev().for_each(|cleanup| cleanup());
            die(signal[0].into());
        }
    })?;
    SIGNALS.into_iter().for_each(system::install);
    Ok(())
}

/// Runs in the signal handler.
pub(crate) fn handle(signal: i32, is_from_terminal: bool) {
    let Some(caught) = CAUGHT.get() else { return };
    let (now, application) = (caught.began.elapsed().as_millis() as u32, FOREGROUND.load(SeqCst));
    let is_deferring = IS_DEFERRING.load(SeqCst);
    // A shell ignores SIGINT in its background jobs, but `kill -INT` should still stop a long search.
    let is_ignored = caught.ignored.contains(&signal) && (signal == SIGHUP || !is_deferring);
    if application != 0 {
        REPEATS_END.store(now.wrapping_add(REPEAT_MILLISECONDS), SeqCst);
        if application == STARTING {
            EARLY.store(signal, SeqCst);
        } else if !is_from_terminal {
            // The terminal signals the whole group, and so the application too.
            system::kill(application, signal);
        }
    } else if is_ignored || now < REPEATS_END.load(SeqCst) {
    } else if !is_deferring {
        _ = (&caught.fatal).write(&[signal as u8]);
    } else if INTERRUPTION.swap(signal, SeqCst) == 0 {
        _ = (&caught.deferred.1).write(&[0]);
    }
}

pub(crate) fn ignored_at_start() -> &'static [i32] {
    CAUGHT.get().map_or(&[], |caught| &caught.ignored)
}

pub(crate) fn forward_to(
    spawn: impl FnOnce() -> io::Result<std::process::Child>,
) -> io::Result<std::process::Child> {
    FOREGROUND.store(STARTING, SeqCst);
    let process = spawn().inspect_err(|_| stop_forwarding())?;
    FOREGROUND.store(process.id() as i32, SeqCst);
    if let signal @ 1.. = EARLY.swap(0, SeqCst) {
        system::kill(process.id() as i32, signal);
    }
    Ok(process)
}

pub(crate) fn stop_forwarding() {
    FOREGROUND.store(0, SeqCst);
}

/// From now on a signal only interrupts the waits for children. The caller ends the process.
pub fn defer() {
    IS_DEFERRING.store(true, SeqCst);
}

/// The deferred signal that has come.
pub fn interruption() -> Option<i32> {
    Some(INTERRUPTION.load(SeqCst)).filter(|&signal| signal != 0)
}

/// Forgets a deferred signal, so that children can run until the next one.
pub fn resume() {
    if let (1.., Some(caught)) = (INTERRUPTION.swap(0, SeqCst), CAUGHT.get()) {
        _ = (&caught.deferred.0).read_exact(&mut [0]);
    }
}

pub(crate) fn pipe<'a>() -> Option<BorrowedFd<'a>> {
    CAUGHT.get().map(|caught| caught.deferred.0.as_fd())
}

/// Work that is done if a signal ends the process before this is dropped. The newest is done first.
#[must_use]
pub struct Cleanup(Option<u32>);

pub fn on_interrupt(work: impl FnOnce() + Send + 'static) -> Cleanup {
    match CAUGHT.get() {
        Some(_) => add(&mut CLEANUPS.lock(), Box::new(work)),
        None => Cleanup(None),
    }
}

fn add<T>(cleanups: &mut BTreeMap<u32, T>, work: T) -> Cleanup {
    let key = cleanups.last_key_value().map_or(0, |(last, _)| last + 1);
    cleanups.insert(key, work);
    Cleanup(Some(key))
}

impl Drop for Cleanup {
    fn drop(&mut self) {
        self.0.inspect(|key| _ = CLEANUPS.lock().remove(key));
    }
}

/// A temporary file or folder that is removed after a signal too.
pub struct Scratch<T> {
    inner: T,
    _cleanup: Cleanup,
}

impl<T: AsRef<Path>> Scratch<T> {
    pub fn new(create: impl FnOnce() -> io::Result<T>) -> io::Result<Scratch<T>> {
        let mut cleanups = CLEANUPS.lock();
        let inner = create()?;
        let path = inner.as_ref().to_owned();
        let remove =
            move || _ = std::fs::remove_file(&path).or_else(|_| std::fs::remove_dir_all(&path));
        Ok(Scratch { inner, _cleanup: add(&mut cleanups, Box::new(remove)) })
    }

    /// Hands it over to `keep`, which gives it a lasting place.
    pub fn keep<R>(self, keep: impl FnOnce(T) -> R) -> R {
        keep(self.inner)
    }
}

impl<T> Deref for Scratch<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.inner
    }
}
