//! Letting a process fork while another thread makes calls.
//!
//! The child has only the thread that forked, so a lock that another thread held would stay held for
//! ever. A fork therefore waits for the calls in progress, and holds new ones back.

use std::cell::Cell;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed, Ordering::SeqCst};
use std::thread::sleep;
use std::time::{Duration, Instant};

use cltape_api::{Argument, Call, Driver, Reply, Role};

/// How long a fork waits for quick calls, and for those that may wait or run a kernel. Those hold no
/// lock for most of their time, and may not end before the fork has.
const PATIENCE: [Duration; 2] = [Duration::from_secs(2), Duration::from_millis(20)];
const PAUSE: Duration = Duration::from_micros(50);

/// The calls in progress, of those two kinds.
static CALLS: [AtomicUsize; 2] = [const { AtomicUsize::new(0) }; 2];
static FORKS: AtomicUsize = AtomicUsize::new(0);
/// The threads that have made a call. While there is one, its calls are spared the counting.
static THREADS: AtomicUsize = AtomicUsize::new(0);

#[derive(Clone, Copy, PartialEq)]
enum Thread {
    New,
    Outside,
    /// A fork from here is the backing driver's or a callback's, and would wait for itself.
    InCall,
}

thread_local! {
    static THREAD: Cell<Thread> = const { Cell::new(Thread::New) };
}

pub(crate) struct ForkSafe(&'static dyn Driver);

impl ForkSafe {
    pub(crate) fn new(driver: &'static dyn Driver) -> ForkSafe {
        cltape_abi::process::around_fork(before, in_parent, in_child);
        ForkSafe(driver)
    }
}

/// Runs a call.
#[inline(always)]
fn counted<T>(is_slow: impl FnOnce() -> bool, call: impl FnOnce() -> T) -> T {
    match THREAD.get() {
        Thread::Outside if THREADS.load(Relaxed) == 1 => call(),
        Thread::InCall => call(),
        _ => {
            let _entered = Entered::new(&CALLS[usize::from(is_slow())]);
            call()
        }
    }
}

/// A call in progress, and the count that it is in.
struct Entered(&'static AtomicUsize);

impl Entered {
    fn new(count: &'static AtomicUsize) -> Entered {
        if THREAD.replace(Thread::InCall) == Thread::New {
            THREADS.fetch_add(1, SeqCst);
        }
        loop {
            count.fetch_add(1, SeqCst);
            if FORKS.load(SeqCst) == 0 {
                return Entered(count);
            }
            count.fetch_sub(1, SeqCst);
            sleep(PAUSE);
        }
    }
}

impl Drop for Entered {
    fn drop(&mut self) {
        // In the child of a fork, the count has started again.
        _ = self.0.fetch_update(SeqCst, SeqCst, |now| now.checked_sub(1));
        THREAD.set(Thread::Outside);
    }
}

impl Driver for ForkSafe {
    fn call(&self, call: &Call) -> Reply {
        counted(|| !call.row().is_cheap() && call.row().role != Role::Ask, || self.0.call(call))
    }

    fn aside(&self, call: &Call) -> Reply {
        self.0.aside(call)
    }

    fn set_argument(&self, argument: &Argument) -> i32 {
        counted(|| false, || self.0.set_argument(argument))
    }
}

extern "C" fn before() {
    if THREAD.get() != Thread::InCall {
        FORKS.fetch_add(1, SeqCst);
        let began = Instant::now();
        for (calls, patience) in CALLS.iter().zip(PATIENCE) {
            while calls.load(SeqCst) > 0 && began.elapsed() < patience {
                sleep(PAUSE);
            }
        }
    }
}

extern "C" fn in_parent() {
    if THREAD.get() != Thread::InCall {
        FORKS.fetch_sub(1, SeqCst);
    }
}

extern "C" fn in_child() {
    CALLS.iter().chain([&FORKS]).for_each(|count| count.store(0, SeqCst));
}
