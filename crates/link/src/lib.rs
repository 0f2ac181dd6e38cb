//! Links the shared library that the launcher carries. It has to be carried, because `cargo install`
//! installs only executables.
//!
//! This is a macro and not a build script, because a build script runs before the launcher's
//! dependencies are compiled, and would have to compile all of them a second time. A macro runs after.
//! The launcher's `build.rs` sets the variables that are read here.
//!
//! Internal to cltape: this crate has no stable Rust API.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, io};

use cltape_api::{Entry, Origin};
use proc_macro::TokenStream;

/// The bytes of the shared library. They are empty where no code is generated, as in `cargo check`.
#[proc_macro]
pub fn shared_library(_: TokenStream) -> TokenStream {
    let expression = match archive() {
        None => "&[]".to_owned(),
        Some(archive) => match link(&archive) {
            Ok(library) => format!("include_bytes!({library:?})"),
            Err(error) => {
                format!("compile_error!({:?})", format!("cannot link {archive:?}: {error}"))
            }
        },
    };
    expression.parse().expect("the expression is valid Rust")
}

/// The static library of `cltape-icd`. Cargo gives rustc the path of the crate's rlib, and the static
/// library is beside it.
fn archive() -> Option<PathBuf> {
    if env::var_os("CLTAPE_LINK_NOTHING").is_some() {
        return None;
    }
    let rlib = env::args().find_map(|word| word.strip_prefix("cltape_icd=").map(PathBuf::from));
    let rlib = rlib.filter(|path| path.extension().is_some_and(|extension| extension == "rlib"));
    env::var_os("CLTAPE_LINK_ARCHIVE")
        .map(PathBuf::from)
        .or(rlib.map(|rlib| rlib.with_extension("a")))
}

fn link(archive: &Path) -> io::Result<PathBuf> {
    let variable =
        |name| env::var(name).map_err(|_| io::Error::other(format!("{name} is not set")));
    let out = PathBuf::from(variable("OUT_DIR")?);
    let mut versions: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for row in Entry::ALL.iter().map(|entry| entry.row()) {
        let version = match row.origin {
            Origin::Core(major, minor) | Origin::Exported(major, minor) => (major, minor),
            // The launcher hides these, unless the library that the drop-in replaces has them.
            Origin::Fetched => (1, 0),
            Origin::Superseded | Origin::Recorded => continue,
        };
        versions.entry(version).or_default().push(row.name);
    }
    // The launcher and its tests may be compiled at the same time, and they share the folder.
    let [script, draft] =
        ["versions", "draft"].map(|name| out.join(format!("{name}-{}", std::process::id())));
    fs::write(&script, version_script(&versions))?;

    let is_android = variable("CLTAPE_LINK_TARGET")?.contains("android");
    // rustc cannot give a cdylib symbol versions, and without them every program prints a warning.
    let linked = Command::new(variable("CLTAPE_LINK_WITH")?)
        // The launcher knows the library in its cache by this id.
        .args(["-shared", "-Wl,--build-id=sha1"])
        .arg(
            "-Wl,-soname,libOpenCL.so.1,-Bsymbolic,-z,nodelete,-z,defs,--gc-sections,--strip-debug",
        )
        .args(["-Xlinker", "--version-script", "-Xlinker"])
        .arg(&script)
        .args(versions.values().flatten().map(|name| format!("-Wl,-u,{name}")))
        .arg(archive)
        .args(if is_android { &["-lunwind"][..] } else { &["-lgcc_s", "-lpthread"] })
        .args(["-ldl", "-lm", "-o"])
        .arg(&draft)
        .output()?;
    fs::remove_file(script)?;
    if !linked.status.success() {
        return Err(io::Error::other(String::from_utf8_lossy(&linked.stderr)));
    }
    // Cargo takes an included file that is newer than the compiler's start for an edit.
    File::open(&draft)?.set_modified(fs::metadata(archive)?.modified()?)?;
    let library = out.join("library.so");
    fs::rename(draft, &library)?;
    Ok(library)
}

fn version_script(versions: &BTreeMap<(u8, u8), Vec<&str>>) -> String {
    let (mut script, mut before) = (String::new(), String::new());
    for ((major, minor), names) in versions {
        let (version, hidden) =
            (format!("OPENCL_{major}.{minor}"), if before.is_empty() { "local: *;" } else { "" });
        script += &format!("{version} {{ global: {}; {hidden} }} {before};\n", names.join("; "));
        before = version;
    }
    script
}
