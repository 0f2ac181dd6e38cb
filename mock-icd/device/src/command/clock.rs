//! The virtual clock. It moves only with the application's calls, so every run has the same times.

use cltape_api::cl;

use crate::machine::Device;

/// What the host is charged for enqueueing a command or reading the clock.
const CALL_NS: u64 = 1_000;
const SECOND_NS: u64 = 1_000_000_000;

#[derive(Clone, Copy)]
pub(crate) struct Times {
    pub(crate) queued: u64,
    pub(crate) submitted: u64,
    pub(crate) started: u64,
    pub(crate) ended: u64,
}

pub(crate) struct Clock {
    host: u64,
    /// When the last command ended. One runs at a time.
    device: u64,
}

impl Default for Clock {
    /// Applications take a time of 0 for a missing one.
    fn default() -> Clock {
        Clock { host: SECOND_NS, device: SECOND_NS }
    }
}

impl Clock {
    pub(crate) fn tick(&mut self) -> u64 {
        self.host = self.host.saturating_add(CALL_NS);
        self.host
    }

    /// The host has waited for the device.
    pub(crate) fn catch_up(&mut self) {
        self.host = self.host.max(self.device);
    }

    /// The device has waited for the host.
    pub(crate) fn set_user_event(&mut self) {
        self.device = self.device.max(self.host);
    }

    /// Runs a command that has this many work-items and moves this many bytes.
    pub(super) fn run(&mut self, device: &Device, queued: u64, items: u64, bytes: u64) -> Times {
        let timing = &device.timing;
        let resolution = device.int(cl::CL_DEVICE_PROFILING_TIMER_RESOLUTION).max(1);
        let after = |time: u64, wait: u64| {
            time.saturating_add(wait).checked_next_multiple_of(resolution).unwrap_or(u64::MAX)
        };
        let duration = |amount: u64, per_second: u64| {
            let nanoseconds = u128::from(amount) * u128::from(SECOND_NS) / u128::from(per_second);
            u64::try_from(nanoseconds).unwrap_or(u64::MAX)
        };
        let queued = after(queued, 0);
        let submitted = after(queued, timing.queued_ns);
        let started = after(submitted, timing.waiting_ns).max(after(self.device, 0));
        let running =
            duration(items, timing.items_per_second).max(duration(bytes, timing.bytes_per_second));
        self.device = after(started, running.max(1));
        Times { queued, submitted, started, ended: self.device }
    }
}
