//! What kernels print. Drivers write that to the standard output, some with `write` and some through
//! C's `stdout`. To see it, the output is pointed at a file in memory while the kernel runs.

use std::fs::File;
use std::io::Write;
use std::mem::ManuallyDrop;
use std::os::fd::{AsFd, AsRawFd, FromRawFd};
use std::os::unix::fs::FileExt;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicU32, AtomicUsize};

use cltape_api::Printed;

unsafe extern "C" {
    static stdout: *mut libc::FILE;
    /// The number of bytes that wait in a stream's buffer.
    fn __fpending(stream: *mut libc::FILE) -> usize;
    fn __fbufsize(stream: *mut libc::FILE) -> usize;
}

/// The calls of [`watch`] that are under way, and how many have begun.
static WATCHING: AtomicU32 = AtomicU32::new(0);
static BEGUN: AtomicUsize = AtomicUsize::new(0);

/// See [`Host::watch_output`](cltape_api::Host::watch_output). When two threads watch at once,
/// neither can tell whose text it has, and neither waits for the other.
pub(crate) fn watch(work: &mut dyn FnMut()) -> Option<Printed> {
    let is_alone = WATCHING.fetch_add(1, SeqCst) == 0;
    let number = BEGUN.fetch_add(1, SeqCst) + 1;
    let redirection = if is_alone { Redirection::begin() } else { None };
    work();
    let printed = redirection.and_then(Redirection::end).filter(|_| BEGUN.load(SeqCst) == number);
    WATCHING.fetch_sub(1, SeqCst);
    printed
}

pub(crate) fn print(Printed { text, is_buffered }: &Printed) {
    if !is_buffered {
        return write_directly(text);
    }
    // SAFETY: `stdout` is the C library's stream, and `text` has this length.
    unsafe {
        libc::fwrite(text.as_ptr().cast(), 1, text.len(), stdout);
        libc::fflush(stdout);
    }
}

fn write_directly(text: &[u8]) {
    // SAFETY: the descriptor is only written to, and is not closed.
    let mut output = ManuallyDrop::new(unsafe { File::from_raw_fd(libc::STDOUT_FILENO) });
    // A driver does not report a closed output either.
    _ = output.write_all(text);
}

struct Redirection {
    original: std::os::fd::OwnedFd,
    file: File,
    /// How many of the application's bytes were waiting in `stdout`.
    pending: usize,
}

impl Redirection {
    fn begin() -> Option<Redirection> {
        let original = std::io::stdout().as_fd().try_clone_to_owned().ok()?;
        // SAFETY: the calls take plain values, a C string and the C library's own stream. The new
        // descriptor has no other owner.
        unsafe {
            // The stream chooses its buffering when it is first used, and must see the terminal.
            if __fbufsize(stdout) == 0 && libc::isatty(libc::STDOUT_FILENO) == 1 {
                libc::setvbuf(stdout, std::ptr::null_mut(), libc::_IOLBF, 0);
            }
            // Older C libraries have no function for this call.
            let file = libc::syscall(libc::SYS_memfd_create, c"cltape".as_ptr(), libc::MFD_CLOEXEC);
            let file = (file >= 0).then(|| File::from_raw_fd(file as i32))?;
            let pending = __fpending(stdout);
            (libc::dup2(file.as_raw_fd(), libc::STDOUT_FILENO) >= 0).then_some(Redirection {
                original,
                file,
                pending,
            })
        }
    }

    /// Puts the output back, and passes on what was written meanwhile.
    fn end(self) -> Option<Printed> {
        // SAFETY: the calls take open descriptors and the C library's own stream.
        let is_buffered = unsafe {
            let is_buffered = __fpending(stdout) != self.pending;
            if is_buffered {
                libc::fflush(stdout);
            }
            libc::dup2(self.original.as_raw_fd(), libc::STDOUT_FILENO);
            is_buffered
        };
        let mut text = vec![0; usize::try_from(self.file.metadata().ok()?.len()).ok()?];
        self.file.read_exact_at(&mut text, 0).ok()?;
        write_directly(&text);
        if is_buffered {
            text.drain(..self.pending.min(text.len()));
        } else if self.pending > 0 && !text.is_empty() && text.len().is_multiple_of(1024) {
            // Whole buffers of `stdout` look the same, and would begin with the application's text.
            return None;
        }
        Some(Printed { text, is_buffered })
    }
}
