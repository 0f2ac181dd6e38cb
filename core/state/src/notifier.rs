//! Runs event callbacks as a driver would, on a thread of its own, and yet at a fixed point.
//!
//! Running them on the calling thread would deadlock an application that holds a lock which its
//! callback takes. Not waiting for them would make runs differ. So the caller waits for them, but
//! only for a while.

use std::collections::VecDeque;
use std::sync::Arc;
use std::thread::{self, ThreadId};
use std::time::Duration;

use parking_lot::{Condvar, Mutex};

const MOST_PATIENCE: Duration = Duration::from_millis(250);
const LEAST_PATIENCE: Duration = Duration::from_millis(2);

type Job = Box<dyn FnOnce() + Send>;

#[derive(Default)]
pub struct Notifier {
    shared: Arc<(Mutex<State>, Condvar)>,
}

#[derive(Default)]
struct State {
    jobs: VecDeque<Job>,
    queued: u64,
    done: u64,
    /// The process and thread of the worker. It does not survive a fork.
    worker: Option<(u32, ThreadId)>,
    /// How often waiting has been in vain. Each time halves the wait.
    let_downs: u32,
}

impl Notifier {
    /// Runs `jobs` after all earlier ones.
    pub fn run(&self, jobs: Vec<Job>) {
        if jobs.is_empty() {
            return;
        }
        let (state, changed) = &*self.shared;
        let mut state = state.lock();
        state.queued += jobs.len() as u64;
        state.jobs.extend(jobs);
        let process = std::process::id();
        match state.worker {
            Some(worker) if worker == (process, thread::current().id()) => return,
            Some((owner, _)) if owner == process => {}
            _ => state.worker = Some((process, self.spawn())),
        }
        changed.notify_all();
        let patience = (MOST_PATIENCE / 2u32.pow(state.let_downs.min(8))).max(LEAST_PATIENCE);
        let last = state.queued;
        if changed.wait_while_for(&mut state, |state| state.done < last, patience).timed_out() {
            state.let_downs += 1;
        }
    }

    fn spawn(&self) -> ThreadId {
        let shared = self.shared.clone();
        let work = move || {
            let (state, changed) = &*shared;
            let mut state = state.lock();
            loop {
                changed.wait_while(&mut state, |state| state.jobs.is_empty());
                let job = state.jobs.pop_front().expect("the wait ended on a job");
                parking_lot::MutexGuard::unlocked(&mut state, job);
                state.done += 1;
                changed.notify_all();
            }
        };
        let builder = thread::Builder::new().name("cltape callbacks".into()).stack_size(8 << 20);
        builder.spawn(work).expect("cannot start a thread for callbacks").thread().id()
    }
}
