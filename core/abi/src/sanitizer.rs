//! Running inside an application that was built with ThreadSanitizer.
//!
//! The sanitizer sees cltape's allocations and copies, but not the locks that order them, and would
//! report races. So it is told to ignore cltape's accesses, and that calls order the application's
//! threads, as they do through a driver's own mutexes.

use std::cell::Cell;
use std::ffi::{CStr, c_char, c_int, c_void};
use std::sync::LazyLock;

struct Annotations {
    release: unsafe extern "C" fn(*const c_void),
    acquire: unsafe extern "C" fn(*const c_void),
    /// Each takes a file and a line. They apply to writes too.
    begin_ignoring: unsafe extern "C" fn(*const c_char, c_int),
    end_ignoring: unsafe extern "C" fn(*const c_char, c_int),
}

static SANITIZER: LazyLock<Option<Annotations>> = LazyLock::new(|| {
    /// # Safety
    /// `F` is the type of the function of this name.
    unsafe fn find<F>(name: &CStr) -> Option<F> {
        // SAFETY: the name is a C string, and the caller's promise covers the rest.
        unsafe {
            let found = libc::dlsym(libc::RTLD_DEFAULT, name.as_ptr());
            // The application must not find the error of this search.
            libc::dlerror();
            (!found.is_null()).then(|| std::mem::transmute_copy(&found))
        }
    }
    // SAFETY: these are the signatures in the sanitizer's `tsan_interface_ann.cpp`.
    unsafe {
        Some(Annotations {
            release: find(c"__tsan_release")?,
            acquire: find(c"__tsan_acquire")?,
            begin_ignoring: find(c"AnnotateIgnoreWritesBegin")?,
            end_ignoring: find(c"AnnotateIgnoreWritesEnd")?,
        })
    }
});

thread_local! {
    static IS_IN_CLTAPE: Cell<bool> = const { Cell::new(false) };
}

/// Runs cltape's own code. It must not unwind.
#[inline(always)]
pub(crate) fn as_cltape<T>(work: impl FnOnce() -> T) -> T {
    let outer = SANITIZER.as_ref().map(|sanitizer| (sanitizer, sanitizer.cross(true)));
    let result = work();
    outer.inspect(|(sanitizer, was_in_cltape)| _ = sanitizer.cross(*was_in_cltape));
    result
}

/// Runs one of the application's callbacks.
pub(crate) fn as_application(work: impl FnOnce()) {
    let outer = SANITIZER.as_ref().map(|sanitizer| (sanitizer, sanitizer.cross(false)));
    work();
    outer.inspect(|(sanitizer, was_in_cltape)| _ = sanitizer.cross(*was_in_cltape));
}

impl Annotations {
    /// Passes into cltape or out of it, and gives where the thread was.
    #[cold]
    fn cross(&self, into_cltape: bool) -> bool {
        let (was_in_cltape, mutex) = (IS_IN_CLTAPE.replace(into_cltape), (&raw const *self).cast());
        // SAFETY: the address only names a point of synchronisation, and the flag keeps the pair even.
        unsafe {
            (self.release)(mutex);
            (self.acquire)(mutex);
            match (was_in_cltape, into_cltape) {
                (false, true) => (self.begin_ignoring)(c"".as_ptr(), 0),
                (true, false) => (self.end_ignoring)(c"".as_ptr(), 0),
                _ => {}
            }
        }
        was_in_cltape
    }
}
