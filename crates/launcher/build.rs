//! Tells `cltape-link` how to link the shared library, and builds the optimised library of a release.

use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;

fn main() {
    println!("cargo::rerun-if-env-changed=CLIPPY_ARGS");
    let linker = env::var("RUSTC_LINKER").unwrap_or("cc".into());
    println!("cargo::rustc-env=CLTAPE_LINK_WITH={linker}");
    println!("cargo::rustc-env=CLTAPE_LINK_TARGET={}", variable("TARGET"));
    // Neither clippy nor a fuzzer runs an application, and a fuzzer's instrumentation would not link.
    if ["CLIPPY_ARGS", "CARGO_CFG_FUZZING"].iter().any(|name| env::var_os(name).is_some()) {
        println!("cargo::rustc-env=CLTAPE_LINK_NOTHING=1");
    } else if variable("PROFILE") == "release" {
        println!("cargo::rustc-env=CLTAPE_LINK_ARCHIVE={}", optimised_archive().display());
    }
}

fn variable(name: &str) -> String {
    env::var(name).unwrap_or_else(|_| panic!("cargo sets {name}"))
}

/// Builds `cltape-icd` under the `library` profile. That takes a build of its own, because cargo has
/// no link-time optimisation for a crate that another one depends on.
fn optimised_archive() -> PathBuf {
    let (out, target) = (PathBuf::from(variable("OUT_DIR")), variable("TARGET"));
    let workspace = Path::new(&variable("CARGO_MANIFEST_DIR")).join("../..");
    // The outer build has locked its own folder. This one is beside it, so that builds share it.
    let folder = out.ancestors().nth(4).expect("OUT_DIR is in a target folder").join("library");
    let status = Command::new(variable("CARGO"))
        .args(["rustc", "--locked", "--package=cltape-icd", "--profile=library"])
        .args(["--crate-type=staticlib", "--target", &target, "--target-dir"])
        .arg(&folder)
        .current_dir(&workspace)
        .env_remove("RUSTC_WORKSPACE_WRAPPER")
        .status();
    assert!(status.expect("cargo runs").success(), "cargo failed to build cltape's library");

    let built = folder.join(&target).join("library");
    let rule = std::fs::read_to_string(built.join("libcltape_icd.d")).expect("cargo lists inputs");
    // A Makefile rule: the library, then its inputs, with the spaces in each path escaped.
    for input in rule.trim_end().replace("\\ ", "\0").split(' ').skip(1) {
        println!("cargo::rerun-if-changed={}", input.replace('\0', " "));
    }
    for input in ["Cargo.lock", "Cargo.toml"] {
        println!("cargo::rerun-if-changed={}", workspace.join(input).display());
    }
    built.join("libcltape_icd.a")
}
