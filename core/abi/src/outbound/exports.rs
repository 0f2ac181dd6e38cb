//! Which OpenCL functions a vendor's library exports.

use std::ffi::CString;
use std::io::Read;
use std::os::fd::AsRawFd;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use cltape_api::Entry;

/// A library whose initialisers take longer than this many seconds counts as hung.
const TIME_LIMIT: u32 = 20;

/// The functions of the table that `dlsym` finds in a library, or in one that it depends on. `None`
/// if it cannot be loaded. A child process loads it, so that its initialisers cannot harm this one.
pub fn exports_of(library: &Path) -> Option<Vec<Entry>> {
    let path = CString::new(library.as_os_str().as_bytes()).ok()?;
    let entries: Vec<_> = Entry::ALL.iter().filter(|entry| !entry.row().is_variant()).collect();
    let names: Vec<_> = entries.iter().filter_map(|it| CString::new(it.name()).ok()).collect();
    let (mut reader, writer) = std::io::pipe().ok()?;
    let mut found = vec![0u8; names.len()];
    // SAFETY: the child uses only memory that exists already, and the dynamic linker, which the C
    // library prepares for a fork. It ends with `_exit`, so it runs nothing of this process's.
    let child = unsafe {
        let child = libc::fork();
        if child == 0 {
            libc::alarm(TIME_LIMIT);
            // What the library prints as it loads is for the application to show.
            let nowhere = libc::open(c"/dev/null".as_ptr(), libc::O_WRONLY);
            libc::dup2(nowhere, libc::STDOUT_FILENO);
            libc::dup2(nowhere, libc::STDERR_FILENO);
            let handle = libc::dlopen(path.as_ptr(), libc::RTLD_LAZY);
            if !handle.is_null() {
                for (is_there, name) in found.iter_mut().zip(&names) {
                    *is_there = u8::from(!libc::dlsym(handle, name.as_ptr()).is_null());
                }
                libc::write(writer.as_raw_fd(), found.as_ptr().cast(), found.len());
            }
            libc::_exit(0);
        }
        child
    };
    drop(writer);
    (child > 0).then_some(())?;
    let read = reader.read_exact(&mut found);
    // SAFETY: this only waits for the child that was made above.
    unsafe { libc::waitpid(child, std::ptr::null_mut(), 0) };
    read.ok()?;
    Some(entries.into_iter().zip(found).filter(|found| found.1 != 0).map(|it| *it.0).collect())
}
