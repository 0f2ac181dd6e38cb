//! A C function for each entry point that a loader or a vendor's library exports, and the library's destructor.

#![allow(unsafe_code, non_snake_case)]

use std::sync::OnceLock;

use cltape_abi::c::{Word, param, result};
use cltape_api::Entry;

macro_rules! export {
    (Core $($row:tt)*) => { export!(Exported $($row)*); };
    (Exported $name:ident $returns:ident $($param:ident $kind:ident)*) => {
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $name($($param: param::$kind),*) -> result::$returns {
            let words = [$($param.to_word()),*];
            // SAFETY: these are the arguments that the application passed.
            Word::from_word(unsafe { cltape_abi::inbound::exported(crate::stack, Entry::$name, &words) })
        }
    };
    (Fetched $name:ident $($signature:tt)*) => {
        export!(words $name: a b c d e f g h i j k l m n o p q r);
    };
    (words $name:ident: $($word:ident)*) => {
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $name($($word: usize),*) -> usize {
            // SAFETY: the words begin with the arguments that the application passed.
            unsafe { cltape_abi::inbound::exported_extension(crate::stack, Entry::$name, [$($word),*]) }
        }
    };
    ($($variant:tt)*) => {};
}

macro_rules! define {
    ($(
        $name:ident [$origin:ident $($version:tt)?] $role:tt $like:tt [$returns:ident $($class:tt)?]
        ($($param:ident: $kind:ident $(($($operand:ident),*))?,)*);
    )*) => { $(export!($origin $name $returns $($param $kind)*);)* };
}

cltape_api::each_entry!(define);

static LAST: OnceLock<fn()> = OnceLock::new();

#[used]
#[unsafe(link_section = ".fini_array")]
static DESTRUCTOR: extern "C" fn() = destructor;

/// An exit hook that is registered while libraries are being destroyed runs after all of them.
extern "C" fn destructor() {
    cltape_abi::process::at_exit(|_| LAST.get().into_iter().for_each(|hook| hook()));
}

/// Runs `hook` at exit, after every other hook and destructor.
pub(crate) fn call_last(hook: fn()) {
    // The linker takes from a static library only what is referred to.
    std::hint::black_box(&DESTRUCTOR);
    LAST.get_or_init(|| hook);
}
