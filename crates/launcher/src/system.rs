//! The `libOpenCL.so.1` that an application would get, and the drivers behind it.

use std::ffi::OsString;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::LazyLock;
use std::{env, fs};

use cltape_abi::outbound::{self, Loader};

use crate::cache;

pub(crate) enum System {
    Loader(Loader),
    /// A vendor's driver that is not an ICD.
    Driver(PathBuf),
    Nothing,
}

impl System {
    pub(crate) fn get() -> &'static System {
        static FOUND: LazyLock<System> = LazyLock::new(System::find);
        &FOUND
    }

    /// Asking takes a process, so a link in the cache remembers the loader until `ldconfig` next runs.
    fn find() -> System {
        let is_usual = env::var_os("LD_LIBRARY_PATH").is_none_or(|path| path.is_empty());
        let link = cache::folder().filter(|_| is_usual).map(|folder| folder.join("loader"));
        let age = |path: &Path| path.symlink_metadata().and_then(|it| it.modified()).ok();
        let is_fresh = |link: &&PathBuf| {
            age("/etc/ld.so.cache".as_ref()).is_some_and(|it| Some(it) < age(link))
        };
        let known = link.as_ref().filter(is_fresh).and_then(|link| fs::read_link(link).ok());
        if let Some(loader) = known.and_then(|path| Loader::read(&path)) {
            return System::Loader(loader);
        }
        let Some(path) = locate() else { return System::Nothing };
        let Some(loader) = Loader::read(&path) else { return System::Driver(path) };
        if let Some(link) = link {
            _ = fs::remove_file(&link);
            _ = symlink(path, link);
        }
        System::Loader(loader)
    }

    /// The drivers that a program gets through it.
    pub(crate) fn drivers(&self) -> Vec<OsString> {
        match self {
            System::Loader(loader) => loader.installed_drivers(),
            System::Driver(library) => vec![library.into()],
            System::Nothing => outbound::installed_drivers(),
        }
    }
}

/// Asks the dynamic linker, without running any of the library's code.
fn locate() -> Option<PathBuf> {
    const NAMES: [&str; 2] = ["libOpenCL.so.1", "libOpenCL.so"];
    let mut trace = Command::new("/bin/sh");
    trace
        .env("LD_TRACE_LOADED_OBJECTS", "1")
        .env("LD_PRELOAD", NAMES.join(" "))
        .stdin(Stdio::null());
    let listing = trace.output().ok()?.stdout;
    let listing = String::from_utf8_lossy(&listing);
    let place = |name| {
        listing.lines().find_map(|line| line.trim().strip_prefix(name)?.strip_prefix(" => "))
    };
    Some(NAMES.into_iter().find_map(place)?.rsplit_once(" (0x")?.0.into())
}

/// The libraries that the user named, or else the system's, or else those that any loader would find.
pub fn libraries(named: &[OsString]) -> Vec<OsString> {
    let mut drivers = if named.is_empty() { System::get().drivers() } else { named.to_vec() };
    if drivers.is_empty() {
        drivers = outbound::installed_drivers();
    }
    let library = |driver: OsString| {
        let is_icd_file = outbound::is_icd_file(driver.as_ref());
        let driver =
            is_icd_file.then(|| outbound::library_in(driver.as_ref())).flatten().unwrap_or(driver);
        // A bare name is the dynamic linker's to find, unless it is a file here.
        Path::new(&driver).canonicalize().map_or(driver, PathBuf::into_os_string)
    };
    drivers.into_iter().map(library).collect()
}
