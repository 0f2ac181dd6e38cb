//! A call for each check of the emulated device, which breaks that rule and no other.
//!
//! No case can upset a GPU if the driver lets it pass: the kernels touch no global memory, a range
//! that is out of bounds ends in the same page, and a large allocation is never used. There is no
//! case for a released handle, which a driver need not notice, nor for a null one that the
//! loader answers.

/// Declares the cases of a module. Each gives the call to make, or `None` if it does not apply.
macro_rules! cases {
    ($bench:ident: $($check:ident => $call:expr;)*) => {
        pub(super) const CASES: &[super::Case] = &[$(super::Case {
            check: cltape_profile::Check::$check,
            call: |$bench| Some($call),
        }),*];
    };
}

mod kernels;
mod memory;
mod objects;

use cltape_api::{Call, Driver, Id, call, cl};
use cltape_profile::{Check, Quirk, Version};

use crate::bench::Bench;
use crate::description;
use crate::worker::Logged;

pub(crate) struct Case {
    pub(crate) check: Check,
    call: fn(&Bench<'_>) -> Option<Call>,
}

pub(crate) fn all() -> Vec<&'static Case> {
    [objects::CASES, memory::CASES, kernels::CASES].into_iter().flatten().collect()
}

/// What the emulated device does with a case when its profile has no quirk.
pub(crate) fn expected(check: Check, version: Version) -> Quirk {
    match check {
        Check::ReadEmpty | Check::GlobalSizeEmpty if version >= (2, 1) => Quirk::Accepted,
        Check::WorkGroupUnstated if version >= (3, 0) => Quirk::Accepted,
        _ => Quirk::Status(check.status()),
    }
}

/// Logs only the call of the case, and the wait for its command.
pub(crate) fn run(driver: &Logged, device: Id, case: usize) {
    let vendor = &driver.vendor;
    description::devices(vendor, device.platform());
    let Some(bench) = Bench::new(vendor, device) else { return };
    let call = all().get(case).and_then(|case| (case.call)(&bench));
    let Some(call) = call.filter(|call| bench.has(call)) else { return };
    if driver.call(&call).status == cl::CL_SUCCESS && call.row().role.command().is_some() {
        driver.call(&call!(clFinish, bench.queue));
    }
}

/// Lets a case go on only if the condition holds.
fn only_if(holds: bool) -> Option<()> {
    holds.then_some(())
}
