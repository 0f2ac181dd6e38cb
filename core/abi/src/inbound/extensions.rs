//! The address that an application gets for an extension function.

use cltape_api::{Entry, Value, cl};

use super::shims;

/// Words in the names of functions that return a pointer and not a status.
const CREATORS: [&str; 5] = ["clCreate", "clImportMemory", "clRemap", "MemAlloc", "clSVMAlloc"];

/// A function that the table lacks cannot be passed on, since its arguments hold handles that
/// only cltape understands. It cannot be null either: the application has seen its extension
/// advertised. So it gets a stand-in that fails.
pub(super) fn address(name: &str, found: &Value) -> usize {
    if found.is_null() {
        return 0;
    }
    let creates = CREATORS.iter().any(|word| name.contains(word)) && !name.contains("AllocInfo");
    match Entry::named(&found.text()).filter(|entry| entry.row().symbol() == name) {
        Some(entry) => shims::address(entry),
        None if creates => create_nothing as *const () as usize,
        None => refuse as *const () as usize,
    }
}

// In C the caller removes the arguments, so these two can stand in for any signature.

pub(super) extern "C" fn refuse() -> i32 {
    cl::CL_INVALID_OPERATION
}

pub(super) extern "C" fn create_nothing() -> usize {
    0
}
