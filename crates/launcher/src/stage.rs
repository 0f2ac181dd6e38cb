//! The private folder and the environment of one run.

use std::cell::OnceCell;
use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use cltape_child::signals::Scratch;
use cltape_format::session::{LIBRARY, Session, variable};
use cltape_format::text::shell_words;
use tempfile::TempDir;

use crate::system::System;
use crate::{Base, Launch, Stack, cache, library, steady};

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

pub(crate) struct Stage {
    home: OnceCell<Option<steady::Home>>,
    folder: Scratch<TempDir>,
    /// Where there is no cache, the library is in the run's own folder.
    cached: Option<cache::Installed>,
    pub(crate) session: Session,
    /// What the drop-in exports, where it stands for a vendor's library and not for a loader.
    pub(crate) exports: Vec<String>,
    is_steady: bool,
}

impl Stage {
    pub(crate) fn new(stack: &Stack, launch: &Launch) -> Result<Stage> {
        let (exports, is_steady) = match &stack.base {
            Base::Drivers(_) => (crate::exports::of_system().to_vec(), launch.is_steady),
            Base::Emulated(_) => (Vec::new(), launch.is_steady),
            Base::Replay(replay) => {
                let run = replay.open()?.run().clone();
                (run.exports, run.steady)
            }
        };
        // Its paths go into variables that are lists.
        let temporary =
            Some(env::temp_dir()).filter(|it| cache::fits_in_a_list(it)).unwrap_or("/tmp".into());
        let advice = || format!("cannot use {}; set TMPDIR to another folder", temporary.display());
        let folder =
            Scratch::new(|| TempDir::with_prefix_in("cltape-", &temporary)).with_context(advice)?;
        let cached = cache::library(&exports);
        if cached.is_none() {
            ensure!(
                !cache::is_noexec(folder.path()),
                "{} is mounted noexec, so no library loads from it; set TMPDIR to another folder",
                temporary.display()
            );
            library::install(folder.path(), &exports).with_context(advice)?;
        }
        let session = Session(folder.path().into());
        std::fs::write(session.command(), shell_words(&launch.words())).with_context(advice)?;
        Ok(Stage { home: OnceCell::new(), folder, cached, session, exports, is_steady })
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
        command.args(arguments).envs(CACHES_AND_POOLS).env(variable::SESSION, &self.session.0);
        if self.is_steady {
            steady::repeat_memory(&mut command);
        }
        if self.is_steady || launch.has_cold_caches {
            let home = steady::empty_caches(&mut command, self.folder.path());
            _ = self.home.set(home.context("cannot hide the caches in the home folder")?);
        }
        // Some applications bring a loader of their own, so these are set with a drop-in too.
        let installed = self.cached.as_ref().map_or(self.folder.path(), |cached| &cached.folder);
        match System::get() {
            // An old Khronos loader. It appends a file's name as it is, so the folder ends in a slash.
            System::Loader(loader) if !loader.is_ocl_icd && !loader.reads_filenames => {
                command.env("OCL_ICD_VENDORS", installed.join(""))
            }
            // ocl-icd reads the first, and the Khronos loader the second. If the first were a folder,
            // the loader in pyopencl's wheel would add the drivers that are bundled with it.
            _ => command.envs(
                ["OCL_ICD_VENDORS", "OCL_ICD_FILENAMES"].map(|it| (it, installed.join(LIBRARY))),
            ),
        };
        if launch.drop_in || !self.exports.is_empty() || !matches!(System::get(), System::Loader(_))
        {
            let own = launch.variables.iter().rfind(|(name, _)| name == "LD_LIBRARY_PATH");
            let others = own.map(|(_, own)| own.clone()).or(env::var_os("LD_LIBRARY_PATH"));
            let others = others.filter(|others| !others.is_empty());
            let folders = [installed.join(library::DROP_IN)]
                .into_iter()
                .chain(others.iter().flat_map(env::split_paths));
            command.env("LD_LIBRARY_PATH", env::join_paths(folders)?);
        }
        Ok(command)
    }
}
