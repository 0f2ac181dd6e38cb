//! A C function for each entry point that a loader exports.

#![allow(unsafe_code, non_snake_case)]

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
    ($($fetched:tt)*) => {};
}

macro_rules! define {
    ($(
        $name:ident [$origin:ident $($version:tt)?] $role:tt $like:tt [$returns:ident $($class:tt)?]
        ($($param:ident: $kind:ident $(($($operand:ident),*))?,)*);
    )*) => { $(export!($origin $name $returns $($param $kind)*);)* };
}

cltape_api::each_entry!(define);
