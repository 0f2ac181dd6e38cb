//! Loading a vendor's library and listing its platforms.

use std::cell::Cell;
use std::ffi::{CString, OsStr};
use std::sync::Arc;

use cltape_api::{Entry, cl};
use libloading::os::unix::{self, RTLD_LAZY, RTLD_LOCAL};

use crate::dispatch::invoke;
use crate::inbound::MARKER;

#[derive(Debug, thiserror::Error)]
pub enum LoadError {
    #[error("{0}")]
    Open(String),
    #[error(
        "{0} is not an OpenCL driver: it has neither clIcdGetPlatformIDsKHR nor clGetPlatformIDs"
    )]
    NotOpenCl(String),
    #[error("{0} is cltape's own library")]
    Cltape(String),
}

/// A loaded driver. It is never unloaded: drivers leave threads and exit handlers behind.
pub(super) struct Library {
    handle: &'static unix::Library,
    /// `clIcdGetPlatformIDsKHR`, or `clGetPlatformIDs` where the driver is not an ICD.
    list_platforms: usize,
    pub(super) is_icd: bool,
}

thread_local! {
    /// The library that this thread is inside, if it is not an ICD.
    static INSIDE: Cell<Option<&'static unix::Library>> = const { Cell::new(None) };
}

impl Library {
    pub(super) fn load(path: &OsStr, allows_cltape: bool) -> Result<Arc<Library>, LoadError> {
        let name = path.display().to_string();
        // SAFETY: loading runs the driver's initialisers, which is what the user asked for.
        let handle = unsafe { unix::Library::open(Some(path), RTLD_LAZY | RTLD_LOCAL) };
        let handle = handle.map_err(|error| {
            let cause = std::error::Error::source(&error).map(ToString::to_string);
            LoadError::Open(cause.unwrap_or_else(|| format!("{name}: {error}")))
        })?;
        let mut library =
            Library { handle: Box::leak(Box::new(handle)), list_platforms: 0, is_icd: false };
        if library.fetch(MARKER) != 0 && !allows_cltape {
            return Err(LoadError::Cltape(name));
        }
        let icd = library.fetch_or_symbol("clIcdGetPlatformIDsKHR");
        library.is_icd = icd != 0;
        library.list_platforms = if icd != 0 { icd } else { library.symbol("clGetPlatformIDs") };
        if library.list_platforms == 0 {
            return Err(LoadError::NotOpenCl(name));
        }
        Ok(Arc::new(library))
    }

    pub(super) fn is(&self, other: &Library) -> bool {
        self.list_platforms == other.list_platforms
    }

    /// An exported function, or 0.
    pub(super) fn symbol(&self, name: &str) -> usize {
        symbol(self.handle, name)
    }

    /// What the library's `clGetExtensionFunctionAddress` gives for a name, or 0.
    pub(super) fn fetch(&self, name: &str) -> usize {
        let entry = Entry::clGetExtensionFunctionAddress;
        match (self.symbol(entry.name()), CString::new(name)) {
            // SAFETY: the function is the export of that name, and it takes a C string.
            (function @ 1.., Ok(name)) => unsafe {
                self.invoke(entry, function, &[name.as_ptr() as u64]) as usize
            },
            _ => 0,
        }
    }

    pub(super) fn fetch_or_symbol(&self, name: &str) -> usize {
        Some(self.fetch(name)).filter(|&found| found != 0).unwrap_or_else(|| self.symbol(name))
    }

    pub(super) fn platforms(&self) -> Vec<u64> {
        // SAFETY: the function has this signature, and `list` passes valid arrays.
        list(|words| unsafe { self.invoke(Entry::clGetPlatformIDs, self.list_platforms, &words) })
    }

    /// # Safety
    /// As for [`invoke`].
    pub(super) unsafe fn invoke(&self, entry: Entry, function: usize, words: &[u64]) -> u64 {
        // SAFETY: the caller's promise.
        let call = || unsafe { invoke(entry, function, words) };
        if self.is_icd { call() } else { inside(Some(self.handle), call) }
    }
}

fn symbol(library: &unix::Library, name: &str) -> usize {
    // SAFETY: the symbol is only taken as an address.
    unsafe { library.get::<*const ()>(name) }.map_or(0, |symbol| *symbol as usize)
}

/// Runs the count-then-fill protocol of a list of handles. `ask` gets its three arguments.
pub(super) fn list(ask: impl Fn([u64; 3]) -> u64) -> Vec<u64> {
    let mut count = 0u32;
    if ask([0, 0, (&raw mut count) as u64]) as i32 != cl::CL_SUCCESS || count == 0 {
        return Vec::new();
    }
    let mut handles = vec![0usize; count as usize];
    ask([count.into(), handles.as_mut_ptr() as u64, 0]);
    handles.into_iter().filter(|&handle| handle != 0).map(|handle| handle as u64).collect()
}

pub(super) fn inside<T>(library: Option<&'static unix::Library>, work: impl FnOnce() -> T) -> T {
    let outer = INSIDE.replace(library);
    let result = work();
    INSIDE.set(outer);
    result
}

/// A driver that is not an ICD may call its own exports, and those bind to the drop-in's. This
/// hands such a call straight back, since its handles are the driver's.
///
/// # Safety
/// `words` are the C arguments of a call to `entry`.
pub(crate) unsafe fn own_call(entry: Entry, words: &[u64]) -> Option<u64> {
    // SAFETY: the function is the driver's export of that name.
    own_function(entry).map(|function| unsafe { invoke(entry, function, words) })
}

/// The export of the driver that this thread is inside, if it is not an ICD.
pub(crate) fn own_function(entry: Entry) -> Option<usize> {
    Some(symbol(INSIDE.get()?, entry.name())).filter(|&function| function != 0)
}
