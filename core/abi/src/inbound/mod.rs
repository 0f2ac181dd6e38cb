//! From an application's C call to the driver stack, and back.

mod arguments;
mod callbacks;
mod changes;
mod extensions;
mod handles;
mod imports;
mod known;
mod loader;
mod results;
mod shims;

use std::mem::ManuallyDrop;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::OnceLock;

use cltape_api::{Argument, Call, Class, Driver, Entry, Id, Kind, Reply, Returns, Role, Value, cl};

pub use extensions::EXPORT_WORDS;
pub(crate) use loader::MARKER;
pub use loader::{calling_loader, is_behind_loader, loader_sorts_platforms};

/// What the library does with calls.
pub struct Stack {
    pub driver: &'static dyn Driver,
    /// Told when cltape itself fails in a call.
    pub failed: fn(&str),
    /// Told when the application gets less from cltape than it would from the driver.
    pub warn: fn(&str),
}

static MAKE_STACK: OnceLock<fn() -> Stack> = OnceLock::new();
static STACK: OnceLock<Stack> = OnceLock::new();

/// The body of an exported function. `make_stack` runs once, when a call first needs a driver.
///
/// # Safety
/// `words` are the C arguments of a call to `entry`.
#[inline]
pub unsafe fn exported(make_stack: fn() -> Stack, entry: Entry, words: &[u64]) -> u64 {
    MAKE_STACK.get_or_init(|| make_stack);
    // SAFETY: the caller's promise.
    unsafe { crate::outbound::own_call(entry, words).unwrap_or_else(|| enter(entry, words)) }
}

/// The body of an exported extension function. It passes the arguments on as machine words, in their
/// places, because what they are may depend on the driver's revision of the extension.
///
/// # Safety
/// `words` begin with the C arguments of a call to `entry`, or to its superseded form.
pub unsafe fn exported_extension(
    make_stack: fn() -> Stack,
    entry: Entry,
    words: [usize; EXPORT_WORDS],
) -> usize {
    MAKE_STACK.get_or_init(|| make_stack);
    let find =
        || crate::outbound::own_function(entry).unwrap_or_else(|| extensions::exported(entry));
    let function = catch_unwind(find).unwrap_or_else(|_| shims::address(entry));
    macro_rules! call {
        ($($at:literal)*) => {{
            type Function = unsafe extern "C" fn($(call!(type $at)),*) -> usize;
            std::mem::transmute::<usize, Function>(function)($(words[$at]),*)
        }};
        (type $at:literal) => { usize };
    }
    // SAFETY: every argument is an integer or a pointer. In C the caller removes the arguments, so
    // the function ignores the words that it does not take.
    unsafe { call!(0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17) }
}

fn stack() -> &'static Stack {
    STACK.get_or_init(|| MAKE_STACK.get().expect("every way in is an exported function")())
}

/// # Safety
/// `words` are the C arguments of a call to `entry`.
#[inline(always)]
unsafe fn enter(entry: Entry, words: &[u64]) -> u64 {
    // SAFETY: the caller's promise.
    unsafe {
        match (entry, words) {
            (Entry::clSetKernelArg, &[kernel, index, size, at]) => {
                set_argument(kernel, index, size, at)
            }
            _ => serve(entry, words),
        }
    }
}

/// # Safety
/// These are the C arguments of a `clSetKernelArg`.
#[inline(never)]
unsafe fn set_argument(kernel: u64, index: u64, size: u64, at: u64) -> u64 {
    let set = move || {
        let (kernel, index) = (handles::id(kernel), index as u32);
        let mut argument = ManuallyDrop::new(Argument { kernel, index, size, value: Value::Null });
        // SAFETY: the caller's promise.
        unsafe { arguments::read_argument(&mut argument.value, at, size) };
        let status = stack().driver.set_argument(&argument);
        // This frees a long value, and is faster than to drop a short one.
        argument.value.set(Value::Null);
        status as u64
    };
    // SAFETY: the caller's promise.
    guarded(set, move || unsafe { fail(Entry::clSetKernelArg, &[kernel, index, size, at]) })
}

/// # Safety
/// `words` are the C arguments of a call to `entry`.
#[inline(never)]
unsafe fn serve(entry: Entry, words: &[u64]) -> u64 {
    let serve = || {
        let mut call = ManuallyDrop::new(Call::blank(entry));
        // SAFETY: the caller's promise.
        let returned = unsafe { answer(&mut call, words) };
        if !call.owns_nothing() {
            drop(ManuallyDrop::into_inner(call));
        }
        returned
    };
    // SAFETY: the caller's promise.
    guarded(serve, || unsafe { fail(entry, words) })
}

/// Fills in a blank call, passes it down the stack, and gives the application the reply.
///
/// # Safety
/// `words` are the C arguments of the call.
#[inline(always)]
unsafe fn answer(call: &mut Call, words: &[u64]) -> u64 {
    // SAFETY: the caller's promise.
    unsafe { arguments::read(call, words) };
    if let Some(address) = loader::function(call) {
        return address as u64;
    }
    default_platform(call);
    if let Some(recording) = known::recording_of(call) {
        // SAFETY: the caller's promise.
        return unsafe { add_to_recording(recording, words) };
    }
    // SAFETY: the caller's promise.
    unsafe {
        known::correct_lengths(call, words);
        if call.row().role == Role::Create {
            imports::resolve(call);
        }
    }
    let mut reply = loader::own_query(call).unwrap_or_else(|| stack().driver.call(call));
    known::note(call, &reply);
    loader::ensure_suffix(call, &mut reply);
    // SAFETY: the caller's promise.
    unsafe { results::write(call, &reply, words) }
}

/// Runs cltape's own code for a call. If that panics, `after_panic` answers the call.
#[inline(always)]
fn guarded(work: impl FnOnce() -> u64, after_panic: impl FnOnce() -> u64) -> u64 {
    crate::sanitizer::as_cltape(|| {
        catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|_| after_panic())
    })
}

/// Serves a launch on a queue that is recording.
///
/// # Safety
/// `words` are the C arguments of a `clEnqueueNDRangeKernel`.
#[cold]
unsafe fn add_to_recording(recording: Id, words: &[u64]) -> u64 {
    let words = [&[handles::pointer(recording)], words].concat();
    // SAFETY: this row has the recording, and then the arguments of a launch.
    unsafe { serve(Entry::clEnqueueNDRangeKernel_recorded, &words) }
}

/// Answers a call in which cltape has panicked.
///
/// # Safety
/// `words` are the C arguments of a call to `entry`.
#[cold]
unsafe fn fail(entry: Entry, words: &[u64]) -> u64 {
    if let Some(stack) = STACK.get() {
        (stack.failed)(&format!("a bug in cltape made {} fail; please report it", entry.name()));
    }
    let failure = Reply::status(cl::CL_OUT_OF_HOST_MEMORY);
    // SAFETY: the caller's promise.
    unsafe { results::write(&Call::new(entry, []), &failure, words) }
}

/// Loaders read a null platform as their first one. As a drop-in there is no loader to do that.
fn default_platform(call: &mut Call) {
    let row = call.row();
    let takes_platform =
        row.params.first().map(|param| param.kind) == Some(Kind::Handle(Class::Platform));
    let defaults = row.returns == Returns::Status && call.entry != Entry::clUnloadPlatformCompiler;
    if takes_platform && defaults && call.values[0].is_null() {
        call.values[0] = first_platform();
    }
}

fn first_platform() -> Value {
    let list = Call::new(Entry::clGetPlatformIDs, [Value::Int(1), Value::Present]);
    let reply = stack().driver.call(&list);
    let platforms = reply.output(&list, |kind| matches!(kind, Kind::OutHandles(..)));
    platforms.and_then(|platforms| platforms.ids().first()).map_or(Value::Null, |&id| Value::Id(id))
}
