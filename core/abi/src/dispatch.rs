//! Where each entry point sits in an ICD dispatch table, and how to call one by its address.

use std::mem::{offset_of, transmute};

use cltape_api::Entry;
use cltape_api::cl::cl_icd::cl_icd_dispatch;

use crate::ctype::{Word, param, result};
use crate::raw::WORD;

pub(crate) const SLOTS: usize = size_of::<cl_icd_dispatch>() / WORD;

macro_rules! slot {
    (Fetched $name:ident) => {
        None
    };
    (Superseded $name:ident) => {
        None
    };
    (Recorded $name:ident) => {
        None
    };
    ($origin:ident $name:ident) => {
        Some(offset_of!(cl_icd_dispatch, $name) / WORD)
    };
}

macro_rules! define {
    ($(
        $name:ident [$origin:ident $($version:tt)?] $role:tt $like:tt [$returns:ident $($class:tt)?]
        ($($param:ident: $kind:ident $(($($operand:ident),*))?,)*);
    )*) => {
        pub(crate) fn slot(entry: Entry) -> Option<usize> {
            match entry {
                $(Entry::$name => slot!($origin $name)),*
            }
        }

        /// Calls a C function with one word for each parameter.
        ///
        /// # Safety
        /// `function` implements `entry`, and the words are arguments that it may be given.
        pub(crate) unsafe fn invoke(entry: Entry, function: usize, words: &[u64]) -> u64 {
            let mut words = words.iter();
            let mut next = || words.next().copied().unwrap_or(0);
            match entry {$(
                // SAFETY: the row gives the function's C signature, and the caller vouches for
                // the rest.
                Entry::$name => unsafe {
                    type Function = unsafe extern "C" fn($(param::$kind),*) -> result::$returns;
                    transmute::<usize, Function>(function)($(param::$kind::from_word(next())),*)
                        .to_word()
                },
            )*}
        }
    };
}

cltape_api::each_entry!(define);
