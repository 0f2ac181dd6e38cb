//! Noticing a fatal signal, and telling the driver's threads from the application's.

use std::ffi::{CStr, c_int, c_void};
use std::ops::Range;
use std::ptr::null_mut;
use std::sync::OnceLock;

const SIGNALS: [c_int; 6] =
    [libc::SIGSEGV, libc::SIGABRT, libc::SIGBUS, libc::SIGILL, libc::SIGFPE, libc::SIGTRAP];

/// Libraries that every thread runs, whoever started it.
const NEUTRAL: [&str; 9] =
    ["libc.", "libc-", "libm.", "libpthread", "libstdc++", "libc++", "libgcc_s", "ld-", "linux-"];

/// Told of a signal, with a function that says whether the thread is one of the driver's own.
pub type Witness = fn(signal: i32, on_driver_thread: &dyn Fn() -> bool);

struct Watch {
    witness: Witness,
    previous: [libc::sigaction; SIGNALS.len()],
    /// The code that was loaded before any driver was.
    application: Vec<Range<usize>>,
}

static WATCH: OnceLock<Watch> = OnceLock::new();
static DISPLACED: OnceLock<libc::sigaction> = OnceLock::new();

/// Tells `witness` of each fatal signal, then lets it take the course that it would have taken.
/// Call this before loading a driver.
pub fn watch(witness: Witness) {
    // The first backtrace loads the unwinder, which a signal handler must not do.
    frames(&mut [null_mut(); 1]);
    let previous = SIGNALS.map(current);
    if WATCH.set(Watch { witness, previous, application: application_code() }).is_ok() {
        for (signal, action) in SIGNALS.into_iter().zip(previous) {
            install(signal, action, handle);
        }
    }
}

/// Puts the witness before a handler of SIGABRT that a driver has installed since. LLVM's passes
/// other signals on by letting them recur, but `abort` does not try a second handler.
pub(crate) fn keep_watching() {
    if WATCH.get().is_some() && DISPLACED.get().is_none() {
        let action = current(libc::SIGABRT);
        if action.sa_sigaction != handle as *const () as usize && DISPLACED.set(action).is_ok() {
            install(libc::SIGABRT, action, handle_first);
        }
    }
}

type Handler = extern "C" fn(c_int, *mut libc::siginfo_t, *mut c_void);

fn current(signal: c_int) -> libc::sigaction {
    // SAFETY: zero is a valid `sigaction`, and the call only fills it in.
    unsafe {
        let mut action = std::mem::zeroed();
        libc::sigaction(signal, null_mut(), &mut action);
        action
    }
}

fn install(signal: c_int, mut action: libc::sigaction, handler: Handler) {
    if action.sa_sigaction != libc::SIG_IGN {
        action.sa_sigaction = handler as usize;
        // Several of a driver's threads crash at once, and none may end the process untold.
        action.sa_flags = (action.sa_flags | libc::SA_SIGINFO) & !libc::SA_RESETHAND;
        // SAFETY: the handler has the signature that `SA_SIGINFO` asks for.
        unsafe { libc::sigaction(signal, &action, null_mut()) };
    }
}

extern "C" fn handle(signal: c_int, info: *mut libc::siginfo_t, context: *mut c_void) {
    let index = SIGNALS.iter().position(|&watched| watched == signal);
    if let Some((watch, index)) = WATCH.get().zip(index) {
        watch.pass_on(&watch.previous[index], signal, info, context);
    }
}

extern "C" fn handle_first(signal: c_int, info: *mut libc::siginfo_t, context: *mut c_void) {
    if let Some((watch, displaced)) = WATCH.get().zip(DISPLACED.get()) {
        watch.pass_on(displaced, signal, info, context);
    }
}

impl Watch {
    fn pass_on(
        &self,
        to: &libc::sigaction,
        signal: c_int,
        info: *mut libc::siginfo_t,
        context: *mut c_void,
    ) {
        (self.witness)(signal, &|| self.on_driver_thread());
        // SAFETY: the other handler is called with the signature that its flags declare.
        unsafe {
            if to.sa_sigaction == libc::SIG_DFL || to.sa_flags & libc::SA_RESETHAND != 0 {
                libc::signal(signal, libc::SIG_DFL);
            }
            if to.sa_sigaction == libc::SIG_DFL {
                // It is delivered as this handler returns, so a core dump shows the faulting frame.
                libc::raise(signal);
            } else if to.sa_flags & libc::SA_SIGINFO != 0 {
                std::mem::transmute::<usize, Handler>(to.sa_sigaction)(signal, info, context);
            } else {
                std::mem::transmute::<usize, extern "C" fn(c_int)>(to.sa_sigaction)(signal);
            }
        }
    }

    /// A thread is the driver's when none of the application's code is on its stack.
    fn on_driver_thread(&self) -> bool {
        // SAFETY: zero is a valid `stack_t`, and the call only fills it in.
        let on_alternate_stack = unsafe {
            let mut stack: libc::stack_t = std::mem::zeroed();
            libc::sigaltstack(null_mut(), &mut stack);
            stack.ss_flags & libc::SS_ONSTACK != 0
        };
        // Language runtimes give their own threads such a stack, and it is too small to unwind on.
        if on_alternate_stack {
            return false;
        }
        let is_application = |&frame: &*mut c_void| {
            self.application.iter().any(|code| code.contains(&(frame as usize)))
        };
        let mut room = [null_mut(); 128];
        let frames = frames(&mut room);
        !frames.is_empty() && !frames.iter().any(is_application)
    }
}

/// Writes the calls on this thread's stack, innermost first, as lines of `libname.so+0x1f40 symbol`.
/// It allocates nothing, since a driver may crash inside `malloc`.
pub fn write_backtrace(out: &mut dyn std::io::Write) -> std::io::Result<()> {
    for &frame in frames(&mut [null_mut(); 64]) {
        // SAFETY: zero is a valid `Dl_info`, and the call only fills it in.
        let info = unsafe {
            let mut info: libc::Dl_info = std::mem::zeroed();
            libc::dladdr(frame, &mut info);
            info
        };
        let [path, symbol] = [info.dli_fname, info.dli_sname].map(|name| {
            // SAFETY: a name that dladdr gives is a string that lasts as long as its library.
            let name = (!name.is_null()).then(|| unsafe { CStr::from_ptr(name) });
            name.and_then(|name| name.to_str().ok()).unwrap_or_default()
        });
        let library = path.rsplit('/').next().unwrap_or_default();
        writeln!(out, "{library}+{:#x} {symbol}", frame as usize - info.dli_fbase as usize)?;
    }
    Ok(())
}

/// Bionic has `backtrace` only since Android 13. On 32-bit ARM, a release has an unwinder of its own
/// linked in, and `backtrace` crashes when libgcc's unwinder calls into that one.
#[cfg(any(target_os = "android", target_arch = "arm"))]
pub(crate) fn frames(_: &mut [*mut c_void]) -> &[*mut c_void] {
    &[]
}

#[cfg(not(any(target_os = "android", target_arch = "arm")))]
pub(crate) fn frames(room: &mut [*mut c_void]) -> &[*mut c_void] {
    // SAFETY: backtrace writes at most the number of frames that it is told.
    let count = unsafe { libc::backtrace(room.as_mut_ptr(), room.len() as c_int) };
    &room[..count as usize]
}

fn application_code() -> Vec<Range<usize>> {
    unsafe extern "C" fn add(
        module: *mut libc::dl_phdr_info,
        _: usize,
        code: *mut c_void,
    ) -> c_int {
        // SAFETY: the C library passes a valid module, and `code` is the vector below.
        let (module, code) = unsafe { (&*module, &mut *code.cast::<Vec<Range<usize>>>()) };
        // SAFETY: a module has a name and `dlpi_phnum` headers.
        let (path, headers) = unsafe {
            let headers = std::slice::from_raw_parts(module.dlpi_phdr, module.dlpi_phnum.into());
            (CStr::from_ptr(module.dlpi_name).to_string_lossy(), headers)
        };
        let name = path.rsplit('/').next().unwrap_or_default();
        if !NEUTRAL.iter().any(|neutral| name.starts_with(neutral)) {
            let segments = headers.iter().filter(|header| header.p_type == libc::PT_LOAD);
            let ranges = segments.map(|header| {
                let start = (module.dlpi_addr + header.p_vaddr) as usize;
                start..start + header.p_memsz as usize
            });
            code.extend(ranges.filter(|range| !range.contains(&(handle as *const () as usize))));
        }
        0
    }
    let mut code: Vec<Range<usize>> = Vec::new();
    // SAFETY: `add` expects exactly this vector.
    unsafe { libc::dl_iterate_phdr(Some(add), (&raw mut code).cast()) };
    code
}
