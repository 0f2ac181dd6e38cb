//! Hooks on the life of the process: fork, exit, and death by a signal.

use std::ptr::null_mut;

/// Runs `hook` in the child after each `fork`. It must be async-signal-safe.
pub fn after_fork(hook: extern "C" fn()) {
    // SAFETY: the library is linked so that it is never unloaded, which keeps `hook` valid.
    unsafe { libc::pthread_atfork(None, None, Some(hook)) };
}

/// Runs one hook before each `fork`, and one after it in each process.
pub fn around_fork(before: extern "C" fn(), parent: extern "C" fn(), child: extern "C" fn()) {
    // SAFETY: as for `after_fork`.
    unsafe { libc::pthread_atfork(Some(before), Some(parent), Some(child)) };
}

/// Runs `hook` with the exit status when the process calls `exit` or leaves `main`.
#[cfg(not(target_os = "android"))]
pub fn at_exit(hook: fn(i32)) {
    use std::ffi::{c_int, c_void};
    unsafe extern "C" {
        fn on_exit(function: extern "C" fn(c_int, *mut c_void), argument: *mut c_void) -> c_int;
    }
    extern "C" fn run(status: c_int, hook: *mut c_void) {
        // SAFETY: `at_exit` made this pointer from a `fn(i32)`.
        unsafe { std::mem::transmute::<*mut c_void, fn(i32)>(hook)(status) }
    }
    // SAFETY: as for `after_fork`.
    unsafe { on_exit(run, hook as *mut c_void) };
}

/// Bionic does not tell an exit hook the status, so `hook` never runs.
#[cfg(target_os = "android")]
pub fn at_exit(_hook: fn(i32)) {}

/// Ends the process with another status from inside an exit hook, keeping its buffered output.
pub fn override_exit(status: i32) -> ! {
    // SAFETY: neither call has preconditions.
    unsafe {
        libc::fflush(null_mut());
        libc::_exit(status)
    }
}

/// Ends the process by a signal, whatever handler or mask it has, and leaves no core dump.
pub fn die_by(signal: i32) -> ! {
    // SAFETY: these calls take plain values or pointers to the locals beside them.
    unsafe {
        libc::prctl(libc::PR_SET_DUMPABLE, 0);
        libc::signal(signal, libc::SIG_DFL);
        let mut only = std::mem::zeroed();
        libc::sigemptyset(&mut only);
        libc::sigaddset(&mut only, signal);
        libc::pthread_sigmask(libc::SIG_UNBLOCK, &only, null_mut());
        libc::raise(signal);
        libc::_exit(128 + signal)
    }
}
