//! The applications that tests run.

use std::ffi::{OsStr, OsString};
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use super::{CLTAPE, cache, checkout};

/// A command line, and what it adds to the environment.
#[derive(Clone, Debug)]
pub(crate) struct App {
    pub(super) words: Vec<OsString>,
    pub(super) variables: Vec<(String, OsString)>,
}

impl App {
    pub(crate) fn new(program: impl AsRef<OsStr>) -> App {
        App { words: vec![program.as_ref().into()], variables: Vec::new() }
    }

    pub(crate) fn cltape(arguments: &str) -> App {
        App::new(CLTAPE).args(shlex::split(arguments).expect("the quotes are balanced"))
    }

    /// A shell script. Arguments added later are its `$1` and so on.
    pub(crate) fn shell(script: &str) -> App {
        App::new("sh").args(["-c", script, "sh"])
    }

    /// A C file of the checkout, compiled and linked with the loader.
    pub(crate) fn compiled(source: &str) -> App {
        App::new(compile(&checkout(source)))
    }

    /// A scenario of one of `tests/programs`.
    pub(crate) fn scenario(program: &str, name: &str) -> App {
        App::compiled(&format!("tests/programs/{program}.c")).arg(name)
    }

    /// A script of `tests/workloads`.
    pub(crate) fn workload(script: &str) -> App {
        App::new(checkout("tests/workloads").join(script)).env("WORKLOAD_BUILD", cache("workloads"))
    }

    /// `examples/edges`
    pub(crate) fn example() -> App {
        static BUILT: LazyLock<PathBuf> = LazyLock::new(|| {
            let mut cargo = Command::new(env!("CARGO"));
            cargo.args(["build", "--quiet", "--workspace", "--bin", "edges"]);
            cargo.args((!cfg!(debug_assertions)).then_some("--release"));
            assert!(cargo.current_dir(checkout("")).status().unwrap().success());
            Path::new(CLTAPE).with_file_name("edges")
        });
        App::new(&*BUILT)
    }

    pub(crate) fn arg(&self, word: impl AsRef<OsStr>) -> App {
        self.args([word])
    }

    pub(crate) fn args(&self, words: impl IntoIterator<Item = impl AsRef<OsStr>>) -> App {
        let mut app = self.clone();
        app.words.extend(words.into_iter().map(|word| word.as_ref().into()));
        app
    }

    pub(crate) fn env(&self, name: &str, value: impl AsRef<OsStr>) -> App {
        let mut app = self.clone();
        app.variables.push((name.into(), value.as_ref().into()));
        app
    }

    pub(crate) fn program(&self) -> &Path {
        self.words[0].as_ref()
    }

    /// `WRAPPER APP`
    pub(crate) fn behind(&self, wrapper: &str) -> App {
        let words = shlex::split(wrapper).expect("the quotes are balanced");
        let wrapper = App::new(&words[0]).args(&words[1..]).args(&self.words);
        App { variables: self.variables.clone(), ..wrapper }
    }

    /// `cltape ARGUMENTS -- APP`
    pub(crate) fn under(&self, arguments: &str) -> App {
        let wrapper = App::cltape(arguments).arg("--").args(&self.words);
        App { variables: self.variables.clone(), ..wrapper }
    }
}

/// Compiles a file unless that was done since anything in its folder changed.
fn compile(source: &Path) -> PathBuf {
    let program = cache("programs").join(source.file_stem().unwrap());
    fs::create_dir_all(cache("programs")).unwrap();
    let lock = File::create(program.with_extension("lock")).unwrap();
    lock.lock().unwrap();
    let changed = |path: &Path| fs::metadata(path).and_then(|found| found.modified()).ok();
    let mut neighbours = fs::read_dir(source.parent().unwrap()).unwrap();
    if neighbours.any(|file| changed(&file.unwrap().path()) > changed(&program)) {
        let mut cc = Command::new("cc");
        cc.args(["-std=gnu99", "-g", "-Wall", "-Wextra", "-Werror", "-pthread"]).arg(source);
        let status = cc.args(["-lOpenCL", "-lm", "-o"]).arg(&program).status().unwrap();
        assert!(status.success(), "cannot compile {}", source.display());
    }
    program
}
