//! What every test stands on: a [`Scene`] to work in, an [`App`] to run there, and how it [`Ran`].
//!
//! ```text
//! let (scene, app) = (Scene::new(), App::scenario("transfers", "write-rect"));
//! scene.round_trip(&app);
//! scene.under("replay run.cltape --match strict", &app.arg("7")).diverges().says("differs");
//! ```

mod app;
mod ran;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use tempfile::TempDir;

pub(crate) use app::App;
pub(crate) use ran::{Ran, Running};

pub(crate) const CLTAPE: &str = env!("CARGO_BIN_EXE_cltape");

/// A path in the checkout.
pub(crate) fn checkout(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).ancestors().nth(2).unwrap().join(path)
}

/// A path that lasts from one run of the tests to the next.
pub(crate) fn cache(name: &str) -> PathBuf {
    Path::new(env!("CARGO_TARGET_TMPDIR")).join(name)
}

/// The folder of the ICD loader that NVIDIA ships with CUDA, which derives from Khronos's.
pub(crate) fn cuda_loader() -> &'static Path {
    static FOLDER: LazyLock<PathBuf> = LazyLock::new(|| {
        let mut install = Command::new(checkout("scripts/python-tools"));
        let folder = cache("cuda-loader");
        install.args(["--upgrade", "nvidia-cuda-opencl-cu12==12.9.19", "--target"]).arg(&folder);
        assert!(install.output().unwrap().status.success(), "cannot install CUDA's loader");
        folder.join("nvidia/cuda_opencl/lib")
    });
    assert!(FOLDER.join("libOpenCL.so.1").exists());
    &FOLDER
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Driver {
    Pocl,
    Rusticl,
    /// A loader that finds no driver.
    None,
}

/// An empty working folder with an empty home, on a machine with one driver.
pub(crate) struct Scene {
    folder: TempDir,
    driver: Driver,
}

impl Scene {
    pub(crate) fn new() -> Scene {
        Scene::on(Driver::Pocl)
    }

    pub(crate) fn on(driver: Driver) -> Scene {
        let scene = Scene { folder: TempDir::new().unwrap(), driver };
        for name in ["work", "home", "vendors", "tmp"] {
            fs::create_dir(scene.folder.path().join(name)).unwrap();
        }
        let icd = match driver {
            Driver::Pocl => "pocl.icd",
            Driver::Rusticl => "rusticl.icd",
            Driver::None => return scene,
        };
        fs::copy(Path::new("/etc/OpenCL/vendors").join(icd), scene.vendors().join(icd))
            .unwrap_or_else(|error| panic!("{icd}: {error}; scripts/test installs the drivers"));
        scene
    }

    /// A path in the working folder.
    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join("work").join(name)
    }

    /// The folder of `.icd` files that the loader reads.
    pub(crate) fn vendors(&self) -> PathBuf {
        self.folder.path().join("vendors")
    }

    pub(crate) fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), content).unwrap();
    }

    #[track_caller]
    pub(crate) fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap_or_else(|error| panic!("{name}: {error}"))
    }

    /// The names in the working folder, sorted.
    pub(crate) fn files(&self) -> Vec<String> {
        let entries = fs::read_dir(self.path("")).unwrap();
        let mut names: Vec<_> =
            entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
        names.sort();
        names
    }

    /// Starts an application with nothing from the environment of the tests but `PATH`.
    pub(crate) fn start(&self, app: &App) -> Running {
        let root = self.folder.path();
        let pocl_cache = std::env::var_os("POCL_CACHE_DIR").map_or(cache("pocl"), PathBuf::from);
        let mut command = Command::new(&app.words[0]);
        command.args(&app.words[1..]).current_dir(self.path("")).env_clear();
        command.env("PATH", std::env::var_os("PATH").unwrap());
        command.env("HOME", root.join("home")).env("TMPDIR", root.join("tmp"));
        command.env("OCL_ICD_VENDORS", self.vendors()).env("POCL_CACHE_DIR", pocl_cache);
        if self.driver == Driver::Rusticl {
            command.env("RUSTICL_ENABLE", "llvmpipe");
        }
        // An emulated device is then dry, unless a test asks for the engine.
        if self.driver == Driver::None {
            command.env("CLTAPE_ENGINE", "driver");
        }
        command.env("CLTAPE_CACHE_DIR", cache("clang"));
        command.envs(app.variables.iter().map(|(name, value)| (name, value)));
        Running::start(command, root)
    }

    /// Runs an application with no cltape.
    pub(crate) fn bare(&self, app: &App) -> Ran {
        self.start(app).wait()
    }

    /// Runs `cltape ARGUMENTS`, split as a shell would.
    pub(crate) fn cltape(&self, arguments: &str) -> Ran {
        self.bare(&App::cltape(arguments))
    }

    /// Runs `cltape ARGUMENTS -- APP`.
    pub(crate) fn under(&self, arguments: &str, app: &App) -> Ran {
        self.bare(&app.under(arguments))
    }

    pub(crate) fn record(&self, app: &App) -> Ran {
        self.under("record -o run.cltape", app)
    }

    pub(crate) fn replay(&self, app: &App) -> Ran {
        self.under("replay run.cltape", app)
    }

    /// Checks that an application succeeds with one output: bare, recorded in `run.cltape`, and
    /// replayed. Gives that output.
    #[track_caller]
    pub(crate) fn round_trip(&self, app: &App) -> String {
        let output = self.bare(app).succeeds().stdout;
        assert!(!output.is_empty(), "{:?} printed nothing to compare", app.words);
        self.record(app).succeeds().prints(&output);
        self.under("replay run.cltape --require-all", app).succeeds().prints(&output);
        output
    }
}
