//! How an application reaches an extension function: by fetching its address, or as an export.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use cltape_api::{Call, Entry, Value, cl};

use super::{shims, stack};

/// More machine words than any function's arguments take, on any architecture.
pub const EXPORT_WORDS: usize = 18;

/// The address for the function called `name`, given the row that the driver answered with.
///
/// A function that the table lacks cannot be passed on, because its arguments hold handles that only
/// cltape understands. The application gets null, which sends it down its path for other drivers.
pub(super) fn address(name: &str, found: &Value) -> usize {
    let entry = Entry::named(&found.text()).filter(|entry| entry.row().symbol() == name);
    if entry.is_none() && !found.is_null() {
        (stack().warn)(&format!("cltape cannot pass on {name:?}, so the application gets NULL"));
    }
    entry.map_or(0, shims::address)
}

/// The function behind an exported extension function. Where revisions of the extension differ in
/// their parameters, the driver is asked once which one it has.
pub(super) fn exported(entry: Entry) -> usize {
    static CHOSEN: [AtomicUsize; Entry::ALL.len()] = [const { AtomicUsize::new(0) }; _];
    let chosen = &CHOSEN[entry as usize];
    if chosen.load(Relaxed) == 0 {
        let is_drivers = |older: &Entry| {
            let leading = [super::first_platform(), Value::from_bytes(entry.name().as_bytes())];
            let fetch = Call::new(Entry::clGetExtensionFunctionAddressForPlatform, leading);
            stack().driver.call(&fetch).result.bytes() == older.name().as_bytes()
        };
        chosen
            .store(shims::address(entry.superseded().filter(is_drivers).unwrap_or(entry)), Relaxed);
    }
    chosen.load(Relaxed)
}

// In C the caller removes the arguments, so these two can stand in for any signature.

pub(super) extern "C" fn refuse() -> i32 {
    cl::CL_INVALID_OPERATION
}

pub(super) extern "C" fn create_nothing() -> usize {
    0
}
