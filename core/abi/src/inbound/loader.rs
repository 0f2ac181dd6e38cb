//! What an ICD loader needs from a driver, beyond what an application does.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use cltape_api::{Args, Call, Entry, Kind, Reply, Value, cl};

use super::{results, shims};
use crate::ctype::Word;

/// Another copy of cltape asks for this function, so as not to record itself.
pub(crate) const MARKER: &str = "clIcdIsCltape";

static BEHIND_LOADER: AtomicBool = AtomicBool::new(false);
static BEHIND_OCL_ICD: AtomicBool = AtomicBool::new(false);

/// Whether platforms are ranked by their devices, as ocl-icd does. The Khronos loader keeps them
/// in the order found. A drop-in behaves like ocl-icd, the loader of most Linux systems.
pub fn loader_sorts_platforms() -> bool {
    let wanted = std::env::var_os("OCL_ICD_PLATFORM_SORT").is_none_or(|sort| sort != "none");
    wanted && (BEHIND_OCL_ICD.load(Relaxed) || !BEHIND_LOADER.load(Relaxed))
}

/// Answers a loader's request for a function. These never reach the driver stack.
pub(super) fn function(call: &Call) -> Option<usize> {
    if call.entry != Entry::clGetExtensionFunctionAddress {
        return None;
    }
    let name = call.values[0].bytes();
    match name {
        b"clIcdGetPlatformIDsKHR" => {
            BEHIND_LOADER.store(true, Relaxed);
            Some(shims::address(Entry::clGetPlatformIDs))
        }
        b"clGetPlatformInfo" => {
            BEHIND_OCL_ICD.store(true, Relaxed);
            Some(platform_info as *const () as usize)
        }
        _ if name == MARKER.as_bytes() => Some(platform_info as *const () as usize),
        _ => name.starts_with(b"clIcd").then_some(0),
    }
}

/// ocl-icd drops a platform that does not list `cl_khr_icd`. It asks through this function, and the
/// application through the dispatch table, so only the loader is told that.
unsafe extern "C" fn platform_info(
    platform: usize,
    name: u32,
    capacity: usize,
    value: usize,
    size: usize,
) -> i32 {
    let words = [platform as u64, name.into(), capacity as u64, value as u64, size as u64];
    if name == cl::CL_PLATFORM_ICD_SUFFIX_KHR {
        // SAFETY: these are the arguments of a call to `clGetPlatformInfo`.
        return Word::from_word(unsafe { super::enter(Entry::clGetPlatformInfo, &words) });
    }
    let call = Call::new(Entry::clGetPlatformInfo, [Value::Null, Value::Int(name.into())]);
    let text = if name == cl::CL_PLATFORM_EXTENSIONS { "cl_khr_icd\0" } else { "cltape\0" };
    // SAFETY: as above.
    Word::from_word(unsafe { results::write(&call, &text_reply(&call, text), &words) })
}

/// Every loader drops a platform that has no suffix, as one does whose driver is not an ICD.
pub(super) fn ensure_suffix(call: &Call, reply: &mut Reply) {
    const SUFFIX: &str = "CLTAPE\0";
    if reply.status != cl::CL_SUCCESS
        && BEHIND_LOADER.load(Relaxed)
        && let Args::clGetPlatformInfo { param_name, param_value_size, param_value, .. } =
            call.args()
        && param_name == u64::from(cl::CL_PLATFORM_ICD_SUFFIX_KHR)
        && (param_value.is_null() || param_value_size == SUFFIX.len() as u64)
    {
        *reply = text_reply(call, SUFFIX);
    }
}

fn text_reply(call: &Call, text: &str) -> Reply {
    let value = call.position(|kind| matches!(kind, Kind::OutInfo(..))).expect("a query");
    Reply::default()
        .with(value, Value::from_bytes(text.as_bytes()))
        .with(value + 1, Value::Int(text.len() as u64))
}
