//! Asks the drivers every query. If a driver crashes the worker process, a new worker carries on.

use std::ffi::OsString;
use std::io;
use std::time::Duration;

use cltape_api::Value::Present;
use cltape_api::{Driver, Entry, Id, Value, call, cl};
use cltape_profile::queries::OF_KERNELS;
use cltape_profile::{Ending, FATAL_SIGNALS, Origin, Profile};

use crate::bench::Bench;
use crate::worker::{self, End, Event, Job, Logged, Outcome};

const MOST_WORKERS: usize = 16;

pub(crate) struct Description {
    pub(crate) workers: Vec<Outcome>,
}

impl Description {
    pub(crate) fn gather(drivers: &[OsString], limit: Duration) -> io::Result<Description> {
        let (mut workers, mut done) = (Vec::new(), 0);
        while workers.len() < MOST_WORKERS {
            let outcome = worker::run(&Job::Describe { done }, drivers, limit)?;
            let reached = outcome.events.iter().rev().find_map(|event| match event {
                Event::Step(step) => Some(*step),
                _ => None,
            });
            let goes_on = matches!(outcome.end, End::Signal(_) | End::Exited);
            workers.push(outcome);
            match reached.filter(|_| goes_on) {
                Some(step) => done = step,
                None => break,
            }
        }
        Ok(Description { workers })
    }

    pub(crate) fn is_emulated(&self) -> bool {
        let mut events = self.workers.iter().flat_map(|worker| &worker.events);
        events.any(|event| matches!(event, Event::Emulated))
    }

    pub(crate) fn origin(&self) -> Origin {
        if self.is_emulated() { Origin::Assumed } else { Origin::Recorded }
    }

    pub(crate) fn profile(&self) -> io::Result<Profile> {
        let calls = self.workers.iter().flat_map(|worker| {
            worker.calls().filter_map(|(call, reply)| match (reply, worker.end) {
                (Some(reply), _) => Some((call, Ending::Returned(reply))),
                (None, End::Signal(signal)) if FATAL_SIGNALS.contains(&signal) => {
                    Some((call, Ending::Crashed(signal)))
                }
                (None, _) => None,
            })
        });
        let mut profile =
            Profile::of_description(calls, self.origin()).map_err(io::Error::other)?;
        profile.complete();
        Ok(profile)
    }
}

pub(crate) fn platforms(driver: &dyn Driver) -> Vec<Id> {
    driver.list(Entry::clGetPlatformIDs, &[])
}

pub(crate) fn devices(driver: &dyn Driver, platform: Id) -> Vec<Id> {
    let all = Value::Int(cl::CL_DEVICE_TYPE_ALL);
    driver.list(Entry::clGetDeviceIDs, &[Value::handle(platform), all])
}

/// What a capture's description holds, and what the simplest kernel answers on each device.
pub(crate) fn ask_everything(driver: &Logged, done: u64) {
    let mut steps = 0;
    let mut step = || {
        steps += 1;
        if steps > done {
            driver.note(&Event::Step(steps));
        }
        steps > done
    };
    cltape_recorder::describe(driver, &mut step);
    for device in platforms(driver).into_iter().flat_map(|platform| devices(driver, platform)) {
        let bench = step().then(|| Bench::new(driver, device)).flatten();
        let Some(kernel) = bench.and_then(|bench| bench.kernel_of("kernel void k() {}")) else {
            continue;
        };
        for query in OF_KERNELS {
            driver.call(&call!(
                clGetKernelWorkGroupInfo,
                kernel,
                device,
                query,
                8,
                Present,
                Present
            ));
        }
    }
}
