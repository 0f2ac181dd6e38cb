//! The Rust functions that lowered code calls as `@cl.NAME`. Each takes the item and the site first.

use super::report::{Problem, Use};
use super::schedule::Wait;
use super::{Item, Scope, access, float_mode};
use crate::Space;
use crate::layout::{Observation, Shape};

pub(crate) struct Hook {
    pub(crate) name: &'static str,
    /// In LLVM's words, as is the result.
    pub(crate) parameters: &'static [&'static str],
    pub(crate) returns: &'static str,
    pub(super) function: *const (),
}

macro_rules! hooks {
    ($($name:literal ($($parameter:ident),*) -> $returns:ident = $function:path;)*) => {
        &[$(Hook {
            name: $name,
            parameters: &[$(stringify!($parameter)),*],
            returns: stringify!($returns),
            function: $function as *const (),
        }),*]
    };
}

pub(crate) const HOOKS: &[Hook] = hooks! {
    "read" (ptr, i32) -> ptr = access::read;
    "write" (ptr, i32) -> ptr = access::write;
    "read4" (ptr, i32) -> ptr = access::sized::<false, 4>;
    "read8" (ptr, i32) -> ptr = access::sized::<false, 8>;
    "read16" (ptr, i32) -> ptr = access::sized::<false, 16>;
    "write4" (ptr, i32) -> ptr = access::sized::<true, 4>;
    "write8" (ptr, i32) -> ptr = access::sized::<true, 8>;
    "write16" (ptr, i32) -> ptr = access::sized::<true, 16>;
    "copy" (ptr, ptr, i64) -> void = access::copy;
    "fill" (ptr, i32, i64) -> void = access::fill;
    "host_pointer" (ptr) -> ptr = access::host_pointer;
    "fill_garbage_long" (ptr, i64) -> void = access::fill_garbage;
    "widen" (i32) -> ptr = widen;
    "space" (ptr) -> i32 = space;
    "out_of_bounds" (i32, i64, i32, i32) -> void = out_of_bounds;
    "unwritten" (i32) -> void = unwritten;
    "observe" (i32) -> void = observe;
    "barrier" (i32) -> void = barrier;
    "sub_group_barrier" (i32) -> void = sub_group_barrier;
    "fence" (i32) -> void = fence;
    "round" (i32) -> void = round;
};

extern "C" fn widen(item: &mut Item, _: u32, low: u32) -> u64 {
    item.run().memory.widen(low)
}

/// As SPIR numbers them.
extern "C" fn space(item: &mut Item, _: u32, address: u64) -> u32 {
    let memory = &item.run().memory;
    match memory.regions[memory.find(address)].space {
        Space::Private => 0,
        Space::Global | Space::Constant => 1,
        Space::Local => 3,
    }
}

extern "C" fn out_of_bounds(
    item: &mut Item,
    site: u32,
    variable: u32,
    offset: i64,
    shape: Shape,
    is_write: u32,
) {
    let (index, action) = (item.index, Use::of(shape, is_write != 0));
    let problem = Problem::OutOfBounds { action, offset, size: shape.size() };
    item.run().report(site, index, Some(variable as usize + 1), problem);
    item.count_bad_access();
}

extern "C" fn unwritten(item: &mut Item, site: u32, variable: u32) {
    let (index, run) = (item.index, item.run());
    if run.checks.garbage != 0 {
        run.report(site, index, Some(variable as usize + 1), Problem::Unwritten { offset: None });
    }
}

extern "C" fn observe(item: &mut Item, site: u32, observation: Observation) {
    item.site = site;
    item.report(match observation {
        Observation::HalfOverflow => Problem::HalfOverflow,
        Observation::HalfFlushed => Problem::Denormal,
    });
}

extern "C" fn barrier(item: &mut Item, site: u32, fences: u32) {
    item.wait(Wait::at_barrier(site, fences as u8));
}

extern "C" fn sub_group_barrier(item: &mut Item, site: u32, fences: u32) {
    item.wait(Wait::new(Scope::SubGroup, site, fences as u8, false));
}

extern "C" fn fence(item: &mut Item, _: u32, _: u32) {
    item.run().races.fence();
}

extern "C" fn round(_: &mut Item, _: u32, to_zero: u32) {
    float_mode::round_to_zero(to_zero != 0);
}
