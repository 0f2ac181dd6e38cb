//! A private C function for each entry point, and the dispatch table that holds them.
//!
//! The exported `cl*` symbols cannot serve here: they may bind to the loader's, which would loop.

use std::sync::LazyLock;

use cltape_api::{Entry, cl};

use super::{enter, extensions};
use crate::ctype::{Word, param, result};
use crate::dispatch::{SLOTS, slot};

macro_rules! define {
    ($(
        $name:ident $origin:tt $role:tt $like:tt [$returns:ident $($class:tt)?]
        ($($param:ident: $kind:ident $(($($operand:ident),*))?,)*);
    )*) => {
        $(
            #[allow(non_snake_case)]
            unsafe extern "C" fn $name($($param: param::$kind),*) -> result::$returns {
                // SAFETY: these are the arguments that the application passed.
                Word::from_word(unsafe { enter(Entry::$name, &[$($param.to_word()),*]) })
            }
        )*

        pub(super) fn address(entry: Entry) -> usize {
            match entry {
                $(Entry::$name => $name as *const () as usize),*
            }
        }
    };
}

cltape_api::each_entry!(define);

/// The slots that no row fills are those of Direct3D, which has no Linux driver. They refuse.
pub(super) static DISPATCH: LazyLock<[usize; SLOTS]> = LazyLock::new(|| {
    let mut table = [extensions::refuse as *const () as usize; SLOTS];
    macro_rules! creators {
        ($($name:ident)*) => {$(
            table[std::mem::offset_of!(cl::cl_icd::cl_icd_dispatch, $name) / size_of::<usize>()] =
                extensions::create_nothing as *const () as usize;
        )*};
    }
    creators! {
        clCreateFromD3D10BufferKHR clCreateFromD3D10Texture2DKHR clCreateFromD3D10Texture3DKHR
        clCreateFromD3D11BufferKHR clCreateFromD3D11Texture2DKHR clCreateFromD3D11Texture3DKHR
        clCreateFromDX9MediaSurfaceKHR
    }
    for &entry in Entry::ALL {
        if let Some(slot) = slot(entry) {
            table[slot] = address(entry);
        }
    }
    table
});
