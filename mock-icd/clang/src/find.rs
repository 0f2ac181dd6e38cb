//! Where clang may be, and which version it is.

use std::cmp::Reverse;
use std::path::{Path, PathBuf};

/// The programs to try, best first: `clang`, and then `clang-N` from the newest down.
pub(crate) fn candidates(named: Option<&Path>) -> impl Iterator<Item = PathBuf> {
    let path = std::env::var_os("PATH").unwrap_or_default();
    // A relative entry would run whatever lies in the application's working folder.
    let folders: Vec<_> = std::env::split_paths(&path).filter(|of| of.is_absolute()).collect();
    let name = named.unwrap_or("clang".as_ref());
    let plain: Vec<_> = match name.components().count() {
        1 => folders.iter().map(|folder| folder.join(name)).collect(),
        _ => vec![name.to_owned()],
    };
    // Listing the folders is slow, so it waits until the plain name has failed.
    let numbered = named.is_none().then_some(folders).into_iter().flat_map(numbered);
    plain.into_iter().chain(numbered).filter(|path| path.is_file())
}

fn numbered(folders: Vec<PathBuf>) -> Vec<PathBuf> {
    let entries = folders.iter().filter_map(|folder| folder.read_dir().ok()).flatten().flatten();
    let number = |name: &str| name.strip_prefix("clang-")?.parse::<u32>().ok();
    let mut found: Vec<_> = entries
        .filter_map(|entry| Some((number(entry.file_name().to_str()?)?, entry.path())))
        .collect();
    found.sort_by_key(|&(version, _)| Reverse(version));
    found.into_iter().map(|(_, path)| path).collect()
}

/// The major version in what `clang --version` prints.
pub(crate) fn version(text: &str) -> Option<u32> {
    text.split_once("clang version ")?.1.split('.').next()?.parse().ok()
}

#[cfg(test)]
mod tests {
    use super::version;

    #[test]
    fn reads_the_version_behind_a_vendors_name() {
        assert_eq!(version("Debian clang version 15.0.6\nTarget: x86_64"), Some(15));
        assert_eq!(version("clang version 21.1.0git (…)"), Some(21));
        assert_eq!(version("gcc (Debian 12.2.0-14) 12.2.0"), None);
    }
}
