//! The C functions that a driver calls back, and the closures behind them.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, OnceLock};

use cltape_api::{Callback, Class, Id, Notice, Notify};
use parking_lot::Mutex;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::library::inside;
use super::objects::Objects;
use crate::raw::{self, WORD};

pub(super) struct Bound {
    pub(super) callback: Callback,
    /// The object that the callback is about. A link may call back before it returns its program,
    /// and then whichever comes first gives the program its id.
    pub(super) subject: OnceLock<Id>,
    pub(super) objects: Arc<Objects>,
    pub(super) platform: u32,
}

/// The user data is a key here and not a pointer, so a driver that calls back twice does no harm.
static BOUND: Mutex<FxHashMap<usize, Arc<Bound>>> =
    Mutex::new(FxHashMap::with_hasher(FxBuildHasher));

/// The function and user data to give the driver.
pub(super) fn register(notify: Notify, bound: Arc<Bound>) -> (u64, u64) {
    static KEYS: AtomicUsize = AtomicUsize::new(1);
    let key = KEYS.fetch_add(1, Relaxed);
    BOUND.lock().insert(key, bound);
    let function = match notify {
        Notify::ContextError => context_error as *const (),
        Notify::Built => built as *const (),
        Notify::Destroyed => destroyed as *const (),
        Notify::Event => event as *const (),
        Notify::SvmFree => svm_free as *const (),
    };
    (function as u64, key as u64)
}

impl Bound {
    pub(super) fn subject(&self, class: Class, pointer: u64) -> Id {
        *self.subject.get_or_init(|| self.objects.adopt(class, pointer, self.platform))
    }
}

fn run(key: usize, once: bool, deliver: impl FnOnce(&Bound)) {
    crate::sanitizer::as_cltape(|| {
        let bound = if once { BOUND.lock().remove(&key) } else { BOUND.lock().get(&key).cloned() };
        if let Some(bound) = bound {
            // A panic must not unwind into the driver. The panic hook has reported it.
            drop(inside(None, || catch_unwind(AssertUnwindSafe(|| deliver(&bound)))));
        }
    });
}

extern "C" fn context_error(message: usize, private: usize, length: usize, key: usize) {
    // SAFETY: the driver passes a C string and `length` bytes, where it passes any.
    let (message, private) = unsafe {
        (
            if message == 0 { &[] } else { raw::string(message as u64) },
            if private == 0 { &[] } else { raw::bytes(private as u64, length as u64) },
        )
    };
    run(key, false, |bound| bound.callback.notify(Notice::ContextError { message, private }));
}

extern "C" fn built(program: usize, key: usize) {
    run(key, false, |bound| {
        bound.callback.notify(Notice::Object(bound.subject(Class::Program, program as u64)));
    });
}

extern "C" fn destroyed(object: usize, key: usize) {
    run(key, true, |bound| {
        bound.callback.notify(Notice::Object(bound.subject(Class::Mem, object as u64)));
    });
}

extern "C" fn event(event: usize, status: i32, key: usize) {
    run(key, true, |bound| {
        let event = bound.subject(Class::Event, event as u64);
        bound.callback.notify(Notice::Event { event, status });
    });
}

extern "C" fn svm_free(queue: usize, count: u32, pointers: usize, key: usize) {
    // SAFETY: the driver passes `count` pointers.
    let pointers = unsafe { raw::ints(pointers as u64, count.into(), WORD) };
    run(key, true, |bound| {
        let queue = bound.subject(Class::Queue, queue as u64);
        bound.callback.notify(Notice::SvmFree { queue, pointers: &pointers });
    });
}
