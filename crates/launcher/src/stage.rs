//! The private folder and the environment of one run.

use std::env;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::LazyLock;

use anyhow::{Context, Result, bail};
use cltape_child::signals::Scratch;
use cltape_format::session::{Session, variable};
use cltape_format::text::shell_words;
use rustix::fs::{StatVfsMountFlags, statvfs};
use tempfile::TempDir;

use crate::{Launch, Stack, library};

/// With a cache of binaries, an application's calls depend on earlier runs. With a pool of buffers,
/// what a kernel gets depends on timing.
const CACHES_AND_POOLS: [(&str, &str); 5] = [
    ("PYOPENCL_NO_CACHE", "1"),
    ("OPENCV_OPENCL_CACHE_ENABLE", "0"),
    ("OPENCV_OPENCL_BUFFERPOOL_LIMIT", "0"),
    ("OPENCV_OPENCL_HOST_PTR_BUFFERPOOL_LIMIT", "0"),
    ("OPENCV_OPENCL_SVM_BUFFERPOOL_LIMIT", "0"),
];

/// The variables through which a driver could be reached behind cltape's back.
const WAYS_AROUND: [&str; 3] = ["OCL_ICD_FILENAMES", "OPENCL_DYLIB_PATH", "OPENCV_OPENCL_RUNTIME"];

/// The `libOpenCL.so.1` that an application would get.
pub(crate) enum System {
    Loader,
    /// A vendor's driver that is not an ICD.
    Driver(PathBuf),
    Nothing,
}

impl System {
    pub(crate) fn get() -> &'static System {
        static FOUND: LazyLock<System> = LazyLock::new(System::find);
        &FOUND
    }

    fn find() -> System {
        let Some(path) = ["libOpenCL.so.1", "libOpenCL.so"].into_iter().find_map(locate) else {
            return System::Nothing;
        };
        let mark = b"OCL_ICD_VENDORS";
        let is_loader = std::fs::read(&path)
            .is_ok_and(|bytes| bytes.windows(mark.len()).any(|window| window == mark));
        if is_loader { System::Loader } else { System::Driver(path) }
    }
}

/// Asks the dynamic linker where a library is, without running any of its code.
fn locate(name: &str) -> Option<PathBuf> {
    let mut trace = Command::new("/bin/sh");
    trace.env("LD_TRACE_LOADED_OBJECTS", "1").env("LD_PRELOAD", name).stdin(Stdio::null());
    let listing = trace.output().ok()?.stdout;
    let listing = String::from_utf8_lossy(&listing);
    let found =
        listing.lines().find_map(|line| line.trim().strip_prefix(name)?.strip_prefix(" => "))?;
    Some(found.rsplit_once(" (0x")?.0.into())
}

pub(crate) struct Stage {
    /// Each run has its own copy of the library, so runs cannot disturb each other.
    folder: Scratch<TempDir>,
    pub(crate) session: Session,
    /// What the drop-in exports, where it stands for a vendor's library and not for a loader.
    pub(crate) exports: Vec<String>,
}

impl Stage {
    pub(crate) fn new(stack: &Stack, launch: &Launch) -> Result<Stage> {
        let temporary = env::temp_dir();
        let advice = || format!("cannot use {}; set TMPDIR to another folder", temporary.display());
        let folder = Scratch::new(|| TempDir::with_prefix("cltape-")).with_context(advice)?;
        if statvfs(folder.path())
            .is_ok_and(|found| found.f_flag.contains(StatVfsMountFlags::NOEXEC))
        {
            bail!(
                "{} is mounted noexec, so no library loads from it; set TMPDIR to another folder",
                temporary.display()
            );
        }
        let exports = stack.exports()?;
        library::install(folder.path(), &exports).with_context(advice)?;
        let session = Session(folder.path().into());
        std::fs::write(session.command(), shell_words(&launch.words())).with_context(advice)?;
        Ok(Stage { folder, session, exports })
    }

    /// Leaves a file for the library to read.
    pub(crate) fn file(&self, name: &Path, text: &str) -> Result<PathBuf> {
        let path = self.folder.path().join(name);
        path.parent().map(std::fs::create_dir_all).transpose()?;
        std::fs::write(&path, text).with_context(|| format!("cannot write {}", path.display()))?;
        Ok(path)
    }

    pub(crate) fn command(&self, launch: &Launch) -> Result<Command> {
        let (program, arguments) =
            launch.command.split_first().context("there is no command to run")?;
        let mut command = Command::new(program);
        for name in variable::ALL.iter().chain(&WAYS_AROUND) {
            command.env_remove(name);
        }
        launch.folder.as_ref().inspect(|folder| _ = command.current_dir(folder));
        command.envs(launch.variables.iter().cloned());
        // Some applications bring a loader of their own, so this is set with a drop-in too.
        // CUDA's loader appends a file's name as it is, so the folder ends in a slash.
        command
            .args(arguments)
            .envs(CACHES_AND_POOLS)
            .env("OCL_ICD_VENDORS", self.folder.path().join(""));
        command.env(variable::SESSION, &self.session.0);
        if launch.drop_in || !self.exports.is_empty() || !matches!(System::get(), System::Loader) {
            let own = launch.variables.iter().rfind(|(name, _)| name == "LD_LIBRARY_PATH");
            let others = own.map(|(_, own)| own.clone()).or(env::var_os("LD_LIBRARY_PATH"));
            let others = others.filter(|others| !others.is_empty());
            let folders = [self.folder.path().join(library::DROP_IN)]
                .into_iter()
                .chain(others.iter().flat_map(env::split_paths));
            command.env(
                "LD_LIBRARY_PATH",
                env::join_paths(folders).context("TMPDIR must not hold a colon")?,
            );
        }
        Ok(command)
    }
}
