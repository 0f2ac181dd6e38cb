//! What clang gave for each job, as one file under the job's hash.
//!
//! The files hold code that will run. So the folder must be the user's alone, a file appears whole
//! or not at all, and a checksum guards it. A cache that cannot be used only costs time.

use std::env;
use std::fs::{self, DirBuilder};
use std::io::Write;
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};

use serde::Serialize;
use serde::de::DeserializeOwned;
use tempfile::NamedTempFile;
use twox_hash::XxHash3_128;

const CAPACITY: u64 = 1 << 30;
/// One write in this many measures the cache.
const WRITES_PER_TRIM: u128 = 128;

/// The folder of all cltape's caches: `$CLTAPE_CACHE_DIR`, `$XDG_CACHE_HOME/cltape` or `~/.cache/cltape`.
pub fn cache_root() -> Option<PathBuf> {
    let variable = |name| env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
    let shared = || variable("XDG_CACHE_HOME").or_else(|| Some(env::home_dir()?.join(".cache")));
    let root = variable("CLTAPE_CACHE_DIR").or_else(|| Some(shared()?.join("cltape")))?;
    std::path::absolute(root).ok()
}

#[derive(Clone, Debug)]
pub struct Cache {
    folder: Option<PathBuf>,
}

impl Cache {
    pub fn of_user() -> Cache {
        cache_root().map_or(Cache { folder: None }, |root| Cache::at(&root.join("kernels")))
    }

    pub fn at(folder: &Path) -> Cache {
        let made = DirBuilder::new().recursive(true).mode(0o700).create(folder);
        let is_private = made.and_then(|()| folder.metadata()).is_ok_and(|metadata| {
            metadata.uid() == rustix::process::geteuid().as_raw() && metadata.mode() & 0o022 == 0
        });
        Cache { folder: std::path::absolute(folder).ok().filter(|_| is_private) }
    }

    /// `None` if it cannot be made, or if other users could write to it.
    pub fn folder(&self) -> Option<&Path> {
        self.folder.as_deref()
    }

    pub(crate) fn key(subject: &impl Serialize) -> u128 {
        XxHash3_128::oneshot(&postcard::to_stdvec(subject).expect("a vector takes any bytes"))
    }

    fn path(&self, key: u128) -> Option<PathBuf> {
        Some(self.folder()?.join(format!("{key:032x}")))
    }

    pub(crate) fn get<T: DeserializeOwned>(&self, key: u128) -> Option<T> {
        let bytes = fs::read(self.path(key)?).ok()?;
        let (stated, body) = bytes.split_first_chunk()?;
        (*stated == checksum(key, body)).then(|| postcard::from_bytes(body).ok())?
    }

    pub(crate) fn put(&self, key: u128, value: &impl Serialize) {
        let Some((folder, path)) = self.folder().zip(self.path(key)) else { return };
        let body = postcard::to_stdvec(value).expect("a vector takes any bytes");
        _ = NamedTempFile::new_in(folder).and_then(|mut file| {
            file.write_all(&checksum(key, &body))?;
            file.write_all(&body)?;
            Ok(file.persist(path)?)
        });
        if key.is_multiple_of(WRITES_PER_TRIM) {
            trim(folder, CAPACITY);
        }
    }
}

fn checksum(key: u128, body: &[u8]) -> [u8; 16] {
    (XxHash3_128::oneshot(body) ^ key).to_le_bytes()
}

/// Keeps the files that were read last, as far as they fit.
fn trim(folder: &Path, capacity: u64) {
    let entries = folder.read_dir().into_iter().flatten().flatten();
    let mut files: Vec<_> =
        entries.filter_map(|entry| Some((entry.metadata().ok()?, entry.path()))).collect();
    files.sort_by_key(|(metadata, _)| std::cmp::Reverse(metadata.atime()));
    let mut total = 0;
    for (metadata, path) in files {
        total += metadata.len();
        if total > capacity {
            _ = fs::remove_file(path);
        }
    }
}

#[cfg(test)]
mod tests {
    use std::fs::{self, Permissions};
    use std::os::unix::fs::PermissionsExt;

    use super::{Cache, trim};

    #[test]
    fn a_damaged_or_misplaced_file_is_a_miss() {
        let root = tempfile::tempdir().unwrap();
        let cache = Cache::at(&root.path().join("cache"));
        cache.put(1, &"code");
        assert_eq!(cache.get::<String>(1).as_deref(), Some("code"));
        let path = cache.path(1).unwrap();
        fs::copy(&path, cache.path(2).unwrap()).unwrap();
        assert_eq!(cache.get::<String>(2), None);
        let mut bytes = fs::read(&path).unwrap();
        *bytes.last_mut().unwrap() ^= 1;
        fs::write(path, bytes).unwrap();
        assert_eq!(cache.get::<String>(1), None);
    }

    #[test]
    fn a_folder_that_others_can_write_is_not_used() {
        let root = tempfile::tempdir().unwrap();
        fs::set_permissions(root.path(), Permissions::from_mode(0o777)).unwrap();
        assert_eq!(Cache::at(root.path()).folder(), None);
    }

    #[test]
    fn trimming_keeps_what_fits() {
        let root = tempfile::tempdir().unwrap();
        (0..5).for_each(|name| fs::write(root.path().join(name.to_string()), [0; 10]).unwrap());
        trim(root.path(), 35);
        assert_eq!(root.path().read_dir().unwrap().count(), 3);
    }
}
