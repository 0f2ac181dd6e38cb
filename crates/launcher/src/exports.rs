//! The functions that the drop-in exports.
//!
//! Some applications link to a vendor's extension functions, and some take what `dlsym` finds as the
//! list of what the driver has. So the drop-in must export what the library that it replaces does.
//! It is linked with every function of the table, and the others are hidden as it is written out.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use cltape_api::{Entry, Origin};

use crate::system::System;

/// A loader that is inside the application finds cltape through these, so they are never hidden.
const FOR_LOADERS: [Entry; 2] = [Entry::clGetExtensionFunctionAddress, Entry::clGetPlatformInfo];

/// The functions that this machine's `libOpenCL.so` exports, if that is a vendor's driver. An empty
/// list stands for the functions of a loader.
pub fn of_system() -> &'static [String] {
    static NAMES: LazyLock<Vec<String>> = LazyLock::new(|| {
        let System::Driver(library) = System::get() else { return Vec::new() };
        let found = cltape_abi::outbound::exports_of(library).unwrap_or_default();
        found.into_iter().map(|entry| entry.name().to_owned()).collect()
    });
    &NAMES
}

/// Hides every function of a shared library but those in `exports`.
///
/// The dynamic linker compares the name in the string table with the one that it looks for, so a
/// symbol with another first letter is never found. That table comes before the library's own data.
pub(crate) fn hide_others(library: &mut [u8], exports: &[String]) {
    let is_shown = |entry: &Entry| match exports {
        [] => entry.row().origin != Origin::Fetched,
        _ => FOR_LOADERS.contains(entry) || exports.iter().any(|name| name == entry.name()),
    };
    let hidden = Entry::ALL.iter().filter(|entry| !entry.row().is_variant() && !is_shown(entry));
    let mut hidden: BTreeSet<_> = hidden.map(|entry| entry.name().as_bytes()).collect();
    for name in library.split_mut(|&byte| byte == 0) {
        if hidden.is_empty() {
            break;
        }
        if hidden.remove(&*name) {
            name[0] = b'_';
        }
    }
}

#[cfg(test)]
mod tests {
    use super::hide_others;

    fn shown(exports: &[&str]) -> String {
        let mut table = *b"\0clFinish\0clImportMemoryARM\0clGetPlatformInfo\0clFinish\0";
        hide_others(&mut table, &exports.iter().map(|&name| name.into()).collect::<Vec<_>>());
        String::from_utf8_lossy(&table).replace('\0', " ")
    }

    #[test]
    fn only_the_first_copy_of_each_other_name_changes() {
        assert_eq!(shown(&[]), " clFinish _lImportMemoryARM clGetPlatformInfo clFinish ");
        let vendor = shown(&["clImportMemoryARM"]);
        assert_eq!(vendor, " _lFinish clImportMemoryARM clGetPlatformInfo clFinish ");
    }
}
