//! What is known of the current thread. None of it has a destructor: applications call OpenCL after
//! `main`, when those have run.

use std::cell::Cell;
use std::sync::atomic::{AtomicU32, Ordering};

use cltape_api::Id;

thread_local! {
    static NUMBER: Cell<u32> = const { Cell::new(0) };
    static INSIDE_DRIVER: Cell<bool> = const { Cell::new(false) };
    static NOTIFIED_OF: Cell<Option<Id>> = const { Cell::new(None) };
}

/// Threads count from 1, in the order of their first calls.
pub(crate) fn number() -> u32 {
    static NEXT: AtomicU32 = AtomicU32::new(1);
    if NUMBER.get() == 0 {
        NUMBER.set(NEXT.fetch_add(1, Ordering::Relaxed));
    }
    NUMBER.get()
}

/// Runs `work`, which is the driver's code, or else the application's.
pub(crate) fn entering<T>(driver: bool, work: impl FnOnce() -> T) -> T {
    let outer = INSIDE_DRIVER.replace(driver);
    let result = work();
    INSIDE_DRIVER.set(outer);
    result
}

/// The thread's number, if it is in a call and not in a callback.
pub(crate) fn inside_driver() -> Option<u32> {
    INSIDE_DRIVER.get().then(|| NUMBER.get())
}

/// Runs `work`, which is a callback: of this event, unless that is null.
pub(crate) fn notifying(event: Id, work: impl FnOnce()) {
    let outer = NOTIFIED_OF.replace(Some(event));
    work();
    NOTIFIED_OF.set(outer);
}

/// The event whose callback the thread is in, or null.
pub(crate) fn notified_of() -> Id {
    NOTIFIED_OF.get().unwrap_or_default()
}

pub(crate) fn is_in_callback() -> bool {
    NOTIFIED_OF.get().is_some()
}
