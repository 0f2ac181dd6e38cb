//! Finds clang, and runs it as a program: under limits of time and size, and behind a cache, so
//! that a warm run starts no compiler. `docs/engine.md` states the limits.
//!
//! Internal to cltape: this crate has no stable API.

mod cache;
mod find;
mod language;
mod process;

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use serde::{Deserialize, Serialize};

pub use cache::{Cache, cache_root};
pub use language::Language;
pub use process::Limits;

/// The first version with opaque pointers, and with `half` arithmetic on x86-64.
pub const OLDEST_VERSION: u32 = 15;
pub const VARIABLE: &str = "CLTAPE_CLANG";

#[derive(Clone, Debug)]
pub struct Clang {
    path: PathBuf,
    /// Changes when the program is replaced.
    identity: (PathBuf, u64, i64),
    version: u32,
    cache: Cache,
    limits: Limits,
}

/// One run of clang. The cache sees nothing else, so a job must not read other files of the user's.
#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct Job<'a> {
    /// These name the input: `-` for `input`, or one of `files`.
    pub arguments: &'a [String],
    /// The standard input.
    pub input: &'a [u8],
    /// Relative paths and their contents, for the empty folder that clang runs in.
    pub files: &'a [(&'a str, &'a [u8])],
    /// The file that the arguments tell clang to write. `None` takes its standard output.
    pub output: Option<&'a str>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Output {
    pub bytes: Vec<u8>,
    /// The warnings.
    pub log: String,
}

impl Clang {
    /// The one that this process uses. The variable `CLTAPE_CLANG` may name it.
    pub fn shared() -> Result<&'static Clang, &'static str> {
        static SHARED: LazyLock<Result<Clang, String>> = LazyLock::new(|| {
            let named = std::env::var_os(VARIABLE).filter(|name| !name.is_empty());
            Clang::find(named.as_deref().map(Path::new))
        });
        SHARED.as_ref().map_err(String::as_str)
    }

    /// The clang that the user has `named`, or else the first on `PATH` that is new enough.
    pub fn find(named: Option<&Path>) -> Result<Clang, String> {
        Clang::find_with(named, Cache::of_user())
    }

    pub fn find_with(named: Option<&Path>, cache: Cache) -> Result<Clang, String> {
        let mut first_error = None;
        for path in find::candidates(named) {
            match Clang::at(path, cache.clone()) {
                Ok(clang) => return Ok(clang),
                Err(error) => _ = first_error.get_or_insert(error),
            }
        }
        Err(first_error.unwrap_or_else(|| match named {
            Some(named) => format!("there is no program {}", named.display()),
            None => format!("clang {OLDEST_VERSION} or later is not on PATH"),
        }))
    }

    fn at(path: PathBuf, cache: Cache) -> Result<Clang, String> {
        let unusable = |cause| format!("{} cannot be run: {cause}", path.display());
        let path = std::path::absolute(&path).map_err(unusable)?;
        let file = path.canonicalize().and_then(|real| Ok((real.metadata()?, real)));
        let (metadata, real) = file.map_err(unusable)?;
        let identity = (real, metadata.len(), metadata.mtime());
        let mut clang = Clang { path, identity, version: 0, cache, limits: Limits::default() };
        let said = clang.run(&Job { arguments: &["--version".into()], ..Job::default() });
        let shown = clang.path.display();
        let said = said.map_err(|log| format!("{shown} does not work: {}", log.trim()))?;
        clang.version = find::version(&String::from_utf8_lossy(&said.bytes))
            .ok_or_else(|| format!("{shown} is not clang"))?;
        if clang.version < OLDEST_VERSION {
            let version = clang.version;
            return Err(format!("{shown} is clang {version}, and cltape needs {OLDEST_VERSION}"));
        }
        Ok(clang)
    }

    #[must_use]
    pub fn with_limits(self, limits: Limits) -> Clang {
        Clang { limits, ..self }
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The major version.
    pub fn version(&self) -> u32 {
        self.version
    }

    pub fn cache(&self) -> &Cache {
        &self.cache
    }

    /// The error is a build log.
    pub fn run(&self, job: &Job) -> Result<Output, String> {
        let key = Cache::key(&(&self.identity, job));
        if let Some(known) = self.cache.get(key) {
            return known;
        }
        let outcome = process::run(&self.path, job, &self.limits);
        // Any failure but a mistake in the source may be gone the next time.
        let is_mistake = |log: &String| {
            ["error generated.\n", "errors generated.\n"].iter().any(|end| log.ends_with(end))
        };
        if outcome.as_ref().err().is_none_or(is_mistake) {
            self.cache.put(key, &outcome);
        }
        outcome
    }
}
