//! The calls into the C library that the standard library does not offer.

#![allow(unsafe_code)]

use std::ffi::{c_int, c_void};
use std::io;
use std::os::fd::{AsRawFd, BorrowedFd};
use std::os::unix::process::CommandExt;
use std::process::Command;
use std::ptr::null_mut;
use std::time::Instant;

#[cfg(target_os = "android")]
use libc::__errno as errno;
#[cfg(not(target_os = "android"))]
use libc::__errno_location as errno;

/// From `<fcntl.h>`. The libc crate lacks it.
const F_SETSIG: c_int = 10;

fn checked(result: c_int) -> io::Result<c_int> {
    if result == -1 { Err(io::Error::last_os_error()) } else { Ok(result) }
}

/// A negative `target` is a process group.
pub(crate) fn kill(target: i32, signal: i32) {
    // SAFETY: the call takes plain values.
    unsafe { libc::kill(target, signal) };
}

/// Has the kernel kill `target` when this pipe is closed, as it is however this process ends.
/// Whichever end closes first signals the owner of the other.
pub(crate) fn kill_on_close(pipe: [BorrowedFd; 2], target: i32) -> io::Result<()> {
    let settings =
        [(libc::F_SETOWN, target), (F_SETSIG, libc::SIGKILL), (libc::F_SETFL, libc::O_ASYNC)];
    for (end, (command, value)) in pipe.into_iter().flat_map(|end| settings.map(|it| (end, it))) {
        // SAFETY: the file is open, and each command takes an int.
        let result = checked(unsafe { libc::fcntl(end.as_raw_fd(), command, value) });
        // The group may be gone already, and a sandbox may not know a command.
        if !matches!(
            result.as_ref().map_err(io::Error::raw_os_error),
            Err(Some(libc::ESRCH | libc::EINVAL))
        ) {
            result?;
        }
    }
    Ok(())
}

/// Has the kernel kill the command's process when this thread ends. It starts with `ignored` ignored.
pub(crate) fn die_with_parent(command: &mut Command, ignored: &'static [i32]) {
    let parent = std::process::id();
    // SAFETY: the closure makes only async-signal-safe calls, with plain values.
    unsafe {
        command.pre_exec(move || {
            libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL as libc::c_ulong);
            if libc::getppid() as u32 != parent {
                libc::_exit(1);
            }
            ignored.iter().for_each(|&signal| _ = libc::signal(signal, libc::SIG_IGN));
            Ok(())
        })
    };
}

/// Waits for a child to end, and leaves its status to be collected.
pub(crate) fn wait_unreaped(id: u32) {
    // SAFETY: zero is a valid `siginfo_t`, and the call only fills it in.
    let wait = || unsafe {
        libc::waitid(libc::P_PID, id, &mut std::mem::zeroed(), libc::WEXITED | libc::WNOWAIT)
    };
    while checked(wait()).is_err_and(|error| error.kind() == io::ErrorKind::Interrupted) {}
}

/// The first file that can be read. `None` at the deadline, and after a signal.
pub(crate) fn poll(files: &[BorrowedFd], deadline: Option<Instant>) -> io::Result<Option<usize>> {
    let request =
        |file: &BorrowedFd| libc::pollfd { fd: file.as_raw_fd(), events: libc::POLLIN, revents: 0 };
    let mut requests: Vec<_> = files.iter().map(request).collect();
    let milliseconds = deadline.map_or(-1, |deadline| {
        let left = deadline.saturating_duration_since(Instant::now());
        left.as_micros().div_ceil(1000).try_into().unwrap_or(c_int::MAX)
    });
    // SAFETY: the pointer and the count are those of `requests`.
    match checked(unsafe { libc::poll(requests.as_mut_ptr(), requests.len() as _, milliseconds) }) {
        Err(error) if error.kind() != io::ErrorKind::Interrupted => Err(error),
        _ => Ok(requests.iter().position(|request| request.revents != 0)),
    }
}

pub(crate) fn is_ignored(signal: i32) -> bool {
    // SAFETY: zero is a valid `sigaction`, and the call only fills it in.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(signal, null_mut(), &mut action);
        action.sa_sigaction == libc::SIG_IGN
    }
}

/// Passes each such signal to [`crate::signals::handle`].
pub(crate) fn install(signal: i32) {
    extern "C" fn handler(signal: c_int, info: *mut libc::siginfo_t, _: *mut c_void) {
        // SAFETY: the kernel passes a valid `info`, and `errno` is this thread's.
        unsafe {
            let before = *errno();
            crate::signals::handle(signal, (*info).si_code > 0);
            *errno() = before;
        }
    }
    // SAFETY: the handler has the signature that `SA_SIGINFO` asks for, and is async-signal-safe.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        action.sa_sigaction = handler as *const () as usize;
        action.sa_flags = (libc::SA_SIGINFO | libc::SA_RESTART) as _;
        libc::sigaction(signal, &action, null_mut());
    }
}
