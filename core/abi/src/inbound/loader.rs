//! What an ICD loader needs from a driver, beyond what an application does.

use std::cell::Cell;
use std::ffi::{CStr, OsStr, c_void};
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use cltape_api::{Args, Call, Entry, Kind, Reply, Value, cl};
use parking_lot::Mutex;

use super::results;
use crate::ctype::Word;
use crate::outbound::Loader;

/// Another copy of cltape asks for this function, so as not to record itself.
pub(crate) const MARKER: &str = "clIcdIsCltape";

static BEHIND_LOADER: AtomicBool = AtomicBool::new(false);
static BEHIND_OCL_ICD: AtomicBool = AtomicBool::new(false);

/// Another copy of cltape has asked for [`MARKER`]. It does its loading as an application would.
static BEHIND_CLTAPE: AtomicBool = AtomicBool::new(false);
/// The file of the loader that last asked for the platforms.
static LOADER: Mutex<Option<PathBuf>> = Mutex::new(None);
/// Whether that loader has been told of the platforms, and might ask again.
static HAS_LISTED: AtomicBool = AtomicBool::new(false);

thread_local! {
    /// The platforms that a loader on this thread has yet to examine.
    static UNEXAMINED: Cell<u32> = const { Cell::new(0) };
}

pub fn is_behind_loader() -> bool {
    BEHIND_LOADER.load(Relaxed)
}

/// The loader that has loaded this library, which need not be the system's.
pub fn calling_loader() -> Option<Loader> {
    let file = LOADER.lock().clone()?;
    Loader::read(&file)
}

/// The file of the code that has called into this library.
fn caller() -> Option<PathBuf> {
    let module = |address: *const c_void| {
        // SAFETY: zero is a valid `Dl_info`, and the call only fills it in. The name lasts while its
        // code is on the stack.
        unsafe {
            let mut info: libc::Dl_info = std::mem::zeroed();
            let is_found = libc::dladdr(address, &mut info) != 0 && !info.dli_fname.is_null();
            is_found.then(|| CStr::from_ptr(info.dli_fname))
        }
    };
    let own = module(caller as *const _)?;
    let mut room = [std::ptr::null_mut(); 32];
    let frames = crate::crash::frames(&mut room);
    let name = if frames.is_empty() {
        module(usual_loader()?).filter(|&name| name != own)?
    } else {
        // A sanitizer has a frame of its own on top.
        let modules = frames.iter().filter_map(|&frame| module(frame));
        modules.skip_while(|&name| name != own).find(|&name| name != own)?
    };
    Some(OsStr::from_bytes(name.to_bytes()).into())
}

/// An address in the `libOpenCL.so.1` that the process loaded first.
fn usual_loader() -> Option<*const c_void> {
    // SAFETY: the names are C strings, and no library is loaded. The handle is never closed.
    unsafe {
        let library = libc::dlopen(c"libOpenCL.so.1".as_ptr(), libc::RTLD_LAZY | libc::RTLD_NOLOAD);
        (!library.is_null())
            .then(|| libc::dlsym(library, c"clGetPlatformIDs".as_ptr()).cast_const())
    }
}

/// The `clIcdGetPlatformIDsKHR` for the loader that is asking.
///
/// The command names this library in two variables, since each loader reads one of them. A recent
/// ocl-icd reads both, and would list every platform twice.
fn platform_lister() -> usize {
    if BEHIND_CLTAPE.load(Relaxed) {
        return super::shims::address(Entry::clGetPlatformIDs);
    }
    let caller = caller();
    let is_same = std::mem::replace(&mut *LOADER.lock(), caller.clone()) == caller;
    let is_repeat = is_same
        && HAS_LISTED.load(Relaxed)
        && calling_loader().is_some_and(|loader| loader.is_ocl_icd && loader.reads_filenames)
        && std::env::var_os("OCL_ICD_FILENAMES") == std::env::var_os("OCL_ICD_VENDORS")
        && std::env::var_os("OCL_ICD_FILENAMES").is_some();
    HAS_LISTED.store(!is_repeat, Relaxed);
    if is_repeat {
        no_platforms as *const () as usize
    } else {
        list_platforms as *const () as usize
    }
}

extern "C" fn no_platforms() -> i32 {
    cl::CL_PLATFORM_NOT_FOUND_KHR
}

unsafe extern "C" fn list_platforms(room: u32, platforms: usize, count: usize) -> i32 {
    let words = [room.into(), platforms as u64, count as u64];
    // SAFETY: these are the arguments of a call to `clGetPlatformIDs`.
    let status = Word::from_word(unsafe { super::enter(Entry::clGetPlatformIDs, &words) });
    UNEXAMINED.set(if status == cl::CL_SUCCESS { room } else { 0 });
    status
}

/// Answers what the Khronos loader asks of a new platform, so that no capture need hold it.
///
/// It asks through the same table as the application. First it asks for the extensions, and for more
/// if `cl_khr_icd_unloadable` is among them, which this library is not. Its last query is the suffix.
#[inline]
pub(super) fn own_query(call: &Call) -> Option<Reply> {
    if call.entry != Entry::clGetPlatformInfo || UNEXAMINED.get() == 0 {
        return None;
    }
    let Args::clGetPlatformInfo { param_value, .. } = call.args() else { return None };
    match call.query()? {
        cl::CL_PLATFORM_EXTENSIONS => return Some(text_reply(call, "cl_khr_icd\0")),
        cl::CL_PLATFORM_ICD_SUFFIX_KHR if param_value.is_null() => {}
        cl::CL_PLATFORM_ICD_SUFFIX_KHR => UNEXAMINED.set(UNEXAMINED.get() - 1),
        _ => UNEXAMINED.set(0),
    }
    None
}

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
            Some(platform_lister())
        }
        b"clGetPlatformInfo" => {
            BEHIND_OCL_ICD.store(true, Relaxed);
            Some(platform_info as *const () as usize)
        }
        _ if name == MARKER.as_bytes() => {
            BEHIND_CLTAPE.store(true, Relaxed);
            Some(platform_info as *const () as usize)
        }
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
    // This loader's own queries all come here.
    UNEXAMINED.set(0);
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
