//! Ids for pointers that an application passes as handles but that are not ours. They let a call
//! carry such a pointer to the driver without putting an address in the capture.

use cltape_api::{Class, Id};
use parking_lot::Mutex;

static POINTERS: Mutex<Vec<u64>> = Mutex::new(Vec::new());

#[cold]
pub(crate) fn id(pointer: u64) -> Id {
    let mut pointers = POINTERS.lock();
    let index = pointers.iter().position(|&known| known == pointer).unwrap_or_else(|| {
        pointers.push(pointer);
        pointers.len() - 1
    });
    Id::new(Class::Foreign, index as u32 + 1)
}

#[cold]
pub(crate) fn pointer(id: Id) -> u64 {
    POINTERS.lock().get((id.number() as usize).wrapping_sub(1)).copied().unwrap_or(0)
}
