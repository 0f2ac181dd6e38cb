//! Making the host repeat itself from one run to the next.

use std::ffi::{OsStr, OsString};
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs, io};

use cltape_child::signals::{self, Cleanup};

/// Caches of binaries that are right in the home folder: Boost.Compute's and ArrayFire's.
const IN_HOME: [&str; 2] = [".boost_compute", ".arrayfire"];
/// Variables that turn such a cache on.
const CACHE_VARIABLES: [&str; 3] =
    ["AF_JIT_KERNEL_CACHE_DIRECTORY", "CLFFT_CACHE_PATH", "VIENNACL_CACHE_PATH"];

/// The value that the command will see.
fn variable(command: &Command, name: &str) -> Option<OsString> {
    let own = command.get_envs().find(|setting| setting.0 == name);
    own.map_or(env::var_os(name), |setting| setting.1.map(Into::into)).filter(|it| !it.is_empty())
}

/// Has `malloc` give zeroes, and Python iterate over its sets in one order.
pub(crate) fn repeat_memory(command: &mut Command) {
    // glibc does not fill the small blocks that it takes from its thread cache.
    let tunables = variable(command, "GLIBC_TUNABLES")
        .into_iter()
        .chain(["glibc.malloc.tcache_count=0".into()]);
    command.env("GLIBC_TUNABLES", Vec::from_iter(tunables).join(OsStr::new(":")));
    command.env("MALLOC_PERTURB_", "255").env("PYTHONHASHSEED", "0");
}

/// Hides the application's caches of binaries, and leaves them as they are. The run needs the result.
pub(crate) fn empty_caches(command: &mut Command, scratch: &Path) -> io::Result<Option<Home>> {
    let home = variable(command, "HOME").map(PathBuf::from);
    let shared = variable(command, "XDG_CACHE_HOME")
        .map(PathBuf::from)
        .or_else(|| Some(home.as_ref()?.join(".cache")));
    // The application cannot tell what is in these two, and they save much time.
    for (name, folder) in [
        ("CLTAPE_CACHE_DIR", cltape_clang::cache_root()),
        ("POCL_CACHE_DIR", shared.map(|it| it.join("pocl/kcache"))),
    ] {
        command.envs(folder.filter(|_| variable(command, name).is_none()).map(|it| (name, it)));
    }
    let empty = scratch.join("cache");
    fs::create_dir(&empty)?;
    command.env("XDG_CACHE_HOME", empty);
    CACHE_VARIABLES.iter().for_each(|name| _ = command.env_remove(name));

    let Some(real) = home.filter(|home| IN_HOME.iter().any(|it| home.join(it).exists())) else {
        return Ok(None);
    };
    let home = Home::mirror(std::path::absolute(real)?, scratch)?;
    command.env("HOME", &home.mirror);
    Ok(Some(home))
}

/// A home folder of links to all that the real one has, except its caches. What the application
/// creates there is moved to the real one afterwards.
pub(crate) struct Home {
    real: PathBuf,
    mirror: PathBuf,
    _cleanup: Cleanup,
}

impl Home {
    fn mirror(real: PathBuf, scratch: &Path) -> io::Result<Home> {
        // Inside the real one, so that files can be moved. Where that is read-only, there will be none.
        let mirror = tempfile::TempDir::with_prefix_in(".cltape-home-", &real);
        let mirror = mirror.or_else(|_| tempfile::tempdir_in(scratch))?.keep();
        let pair = (real.clone(), mirror.clone());
        let _cleanup = signals::on_interrupt(move || _ = restore(&pair.0, &pair.1));
        let home = Home { real, mirror, _cleanup };
        for entry in home.real.read_dir()? {
            let entry = entry?;
            if !is_cache(&entry.file_name()) && entry.path() != home.mirror {
                symlink(entry.path(), home.mirror.join(entry.file_name()))?;
            }
        }
        Ok(home)
    }
}

fn is_cache(name: &OsStr) -> bool {
    IN_HOME.iter().any(|&cache| name == cache)
}

/// Empties the mirror, and removes it. What cannot be moved stays where it is.
fn restore(real: &Path, mirror: &Path) -> io::Result<()> {
    for entry in mirror.read_dir()? {
        let name = entry?.file_name();
        let (from, to) = (mirror.join(&name), real.join(&name));
        _ = match fs::read_link(&from) {
            Ok(target) if target == to => fs::remove_file(from),
            _ if is_cache(&name) => fs::remove_dir_all(from),
            _ => fs::rename(from, to),
        };
    }
    fs::remove_dir(mirror)
}

impl Drop for Home {
    fn drop(&mut self) {
        _ = restore(&self.real, &self.mirror);
    }
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::Home;

    #[test]
    fn the_mirror_hides_caches_and_loses_no_file() {
        let real = tempfile::tempdir().unwrap();
        let write = |root: &std::path::Path, name: &str, text: &str| {
            fs::create_dir_all(root.join(name).parent().unwrap()).unwrap();
            fs::write(root.join(name), text).unwrap();
        };
        let old = [".boost_compute/a", ".arrayfire/a", ".profile", "data/in"];
        old.iter().for_each(|name| write(real.path(), name, "old"));
        let home = Home::mirror(real.path().into(), real.path()).unwrap();
        assert_eq!(old.map(|name| home.mirror.join(name).exists()), [false, false, true, true]);

        let new = [".history", "data/out", "result", "folder/result"];
        new.iter().chain(&old[..2]).for_each(|name| write(&home.mirror, name, "new"));
        drop(home);
        let read = |name| fs::read_to_string(real.path().join(name)).unwrap();
        assert_eq!(
            (old.map(read), new.map(read)),
            (["old"; 4].map(Into::into), ["new"; 4].map(Into::into))
        );
        assert_eq!(real.path().read_dir().unwrap().count(), 7);
    }
}
