//! The user's cache, which spares each run from writing the library out.
//!
//! What is in it will run, so it is used only where no other user could have written or replaced it.

use std::fs::{self, DirBuilder, File};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use cltape_clang::cache_root;
use rustix::fs::{StatVfsMountFlags, statvfs};

use crate::library;

/// So many of the newest libraries are kept, beside those that are in use.
const KEPT: usize = 4;

/// The launcher's own folder, if it is safe and a library can be loaded from it.
pub(crate) fn folder() -> Option<&'static Path> {
    static FOLDER: LazyLock<Option<PathBuf>> = LazyLock::new(|| {
        private(&cache_root()?.join("library")).filter(|it| fits_in_a_list(it) && !is_noexec(it))
    });
    FOLDER.as_deref()
}

/// Whether a variable such as `LD_LIBRARY_PATH` can hold this path.
pub(crate) fn fits_in_a_list(path: &Path) -> bool {
    !path.as_os_str().as_bytes().iter().any(|byte| b":;".contains(byte))
}

pub(crate) fn is_noexec(folder: &Path) -> bool {
    statvfs(folder).is_ok_and(|found| found.f_flag.contains(StatVfsMountFlags::NOEXEC))
}

/// Makes a folder that is this user's alone, and gives its real path.
fn private(folder: &Path) -> Option<PathBuf> {
    const STICKY: u32 = 0o1000;
    let user = rustix::process::geteuid().as_raw();
    let is_safe = |path: &Path| {
        path.ancestors().all(|path| {
            path.symlink_metadata().is_ok_and(|it| {
                [0, user].contains(&it.uid()) && (it.mode() & 0o022 == 0 || it.mode() & STICKY != 0)
            })
        })
    };
    if !folder.exists() {
        // Under sudo, the home folder may be another user's, and must not get files of root's.
        folder.ancestors().find_map(|path| path.canonicalize().ok()).filter(|it| is_safe(it))?;
        DirBuilder::new().recursive(true).mode(0o700).create(folder).ok()?;
    }
    let real = folder.canonicalize().ok()?;
    let is_closed = real.metadata().is_ok_and(|it| it.uid() == user && it.mode() & 0o077 == 0);
    (is_closed && is_safe(&real)).then_some(real)
}

/// A folder as [`library::install`] makes it. It stays while this lives.
pub(crate) struct Installed {
    pub(crate) folder: PathBuf,
    _lock: File,
}

/// `None` where there is no cache to use.
pub(crate) fn library(exports: &[String]) -> Option<Installed> {
    let (cache, name) = (folder()?, library::identity(exports)?);
    let folder = cache.join(name);
    let lock = File::open(&folder)
        .or_else(|_| fs::create_dir_all(&folder).and_then(|()| File::open(&folder)))
        .ok()?;
    lock.lock_shared().ok()?;
    if !library::is_installed(&folder) {
        library::install(&folder, exports).ok()?;
        remove_old(cache);
    }
    Some(Installed { folder, _lock: lock })
}

fn remove_old(cache: &Path) {
    let entries = cache.read_dir().into_iter().flatten().flatten();
    let dated = entries.filter_map(|entry| {
        let metadata = entry.metadata().ok().filter(fs::Metadata::is_dir)?;
        Some((metadata.modified().ok()?, entry.path()))
    });
    let mut folders: Vec<_> = dated.collect();
    folders.sort();
    for (_, folder) in folders.iter().rev().skip(KEPT) {
        if let Some(_lock) = File::open(folder).ok().filter(|file| file.try_lock().is_ok()) {
            _ = fs::remove_dir_all(folder);
        }
    }
}

#[cfg(test)]
mod tests {
    use std::fs::{self, File, Permissions};
    use std::os::unix::fs::PermissionsExt;
    use std::time::{Duration, UNIX_EPOCH};

    use super::{KEPT, private, remove_old};

    #[test]
    fn a_folder_that_another_user_could_change_is_not_used() {
        let root = tempfile::tempdir().unwrap();
        let folder = root.path().join("cache/library");
        let is_used_with = |path: &str, mode| {
            fs::set_permissions(root.path().join(path), Permissions::from_mode(mode)).unwrap();
            private(&folder).is_some()
        };
        assert!(!is_used_with("", 0o777) && !folder.exists());
        assert!(is_used_with("", 0o1777));
        assert!(!is_used_with("cache", 0o775) && is_used_with("cache", 0o755));
        assert!(!is_used_with("cache/library", 0o1777));
    }

    #[test]
    fn old_libraries_go_unless_a_run_has_them() {
        let root = tempfile::tempdir().unwrap();
        let folders = Vec::from_iter((0..KEPT as u64 + 2).map(|age| {
            let path = root.path().join(age.to_string());
            fs::create_dir(&path).unwrap();
            let folder = File::open(path).unwrap();
            folder.set_modified(UNIX_EPOCH + Duration::from_secs(age)).unwrap();
            folder
        }));
        folders[0].lock_shared().unwrap();
        remove_old(root.path());
        assert_eq!(
            ["0", "1", "2"].map(|name| root.path().join(name).exists()),
            [true, false, true]
        );
    }
}
