//! Small launches that are left running on the driver, since to wait for one costs far more than
//! to run it.
//!
//! The application cannot tell, because it gets no event for such a launch, and because any other
//! command, any wait and any release of an object first waits for them.

use std::sync::Arc;

use cltape_api::{Host, Value, call};
use cltape_state::Rows;

use super::launch::HANDLE_SIZE;
use super::{Backing, Owned, Program};
use crate::command::{BoundArg, Launch};
use crate::program::KernelCode;

const MOST_ITEMS: u64 = 1 << 16;
const MOST_LAUNCHES: usize = 1024;
const MOST_BUFFERS: usize = 64;

#[derive(Default)]
pub(super) struct Deferred {
    /// The driver's objects for the memory that they use.
    buffers: Vec<(Rows, Arc<Owned>)>,
    launches: usize,
    last: Option<Arc<KernelCode>>,
    /// Never goes down, unlike `launches`.
    total: u64,
}

impl Program {
    /// False if the launch has not been enqueued, and must be run in the usual way.
    pub(in crate::backing) fn defer(&self, launch: &Launch, host: &dyn Host) -> bool {
        let (backing, range) = (&self.backing, &launch.range);
        let is_even = range.global.iter().zip(&range.local).all(|(all, group)| all % group == 0);
        let is_small = range.items() <= MOST_ITEMS && backing.has_local_memory_for(launch).is_ok();
        let is_plain = is_even && launch.reachable.is_empty() && !self.prints;
        if !(is_small && is_plain && backing.works_in_place) {
            return false;
        }
        let mut buffers = Vec::new();
        let mut value = |argument: &BoundArg| match *argument {
            BoundArg::Bytes(ref bytes) => Some((bytes.len() as u64, Value::Bytes(bytes.clone()))),
            BoundArg::Local(size) => Some((size, Value::Null)),
            BoundArg::Memory { rows, image: None, is_lent: false, .. } => {
                let (_, buffer) = buffers.push_mut((rows, backing.buffer_over(rows, host)?));
                Some((HANDLE_SIZE, Value::Id(buffer.id)))
            }
            _ => None,
        };
        let Some(values) = launch.arguments.iter().map(&mut value).collect() else { return false };
        if self.enqueue(launch, values, None).is_err() {
            return false;
        }
        let mut deferred = backing.deferred.lock();
        for (rows, buffer) in &buffers {
            if deferred.buffers.iter().all(|(known, _)| known != rows) {
                deferred.buffers.push((*rows, buffer.clone()));
            }
        }
        (deferred.launches, deferred.total) = (deferred.launches + 1, deferred.total + 1);
        let _earlier = deferred.last.replace(launch.code.clone());
        let is_full = deferred.launches > MOST_LAUNCHES || deferred.buffers.len() > MOST_BUFFERS;
        drop(deferred);
        if is_full {
            backing.wait_for_deferred(|_| ());
        }
        true
    }
}

impl Backing {
    fn buffer_over(&self, rows: Rows, host: &dyn Host) -> Option<Arc<Owned>> {
        let known = self.deferred.lock().buffers.iter().find(|(of, _)| *of == rows).cloned();
        let lend = || Some(Arc::new(self.lend(rows, None, false, host).ok()?.object));
        known.map(|(_, buffer)| buffer).or_else(lend)
    }

    /// `announce` is told the last kernel's name, and what it gives lives as long as the wait.
    pub(in crate::backing) fn wait_for_deferred<T>(&self, announce: impl FnOnce(&str) -> T) {
        let deferred = self.deferred.lock();
        let Some((last, total)) = deferred.last.clone().map(|last| (last, deferred.total)) else {
            return;
        };
        drop(deferred);
        let _running = announce(&last.name);
        // The next launch that is waited for would show a failure of the queue.
        _ = self.driver.call(call!(clFinish, self.queue.id));
        // They stay listed until now, so that another thread waits for them too.
        let mut deferred = self.deferred.lock();
        let is_idle = deferred.total == total;
        let _ended = is_idle
            .then(|| std::mem::replace(&mut *deferred, Deferred { total, ..Deferred::default() }));
        drop(deferred);
    }
}
