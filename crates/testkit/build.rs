//! Builds the shared library, which the launcher carries: `cargo install` installs only executables.

use std::collections::BTreeMap;
use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;

use cltape_api::{Entry, Origin};

fn main() {
    let variable = |name| env::var(name).unwrap_or_else(|_| panic!("cargo sets {name}"));
    let (out, target) = (PathBuf::from(variable("OUT_DIR")), variable("TARGET"));
    let workspace = Path::new(&variable("CARGO_MANIFEST_DIR")).join("../..");

    // Neither clippy nor a fuzzer launches an application, and a fuzzer's instrumentation would not
    // link.
    println!("cargo::rerun-if-env-changed=CLIPPY_ARGS");
    if ["CLIPPY_ARGS", "CARGO_CFG_FUZZING"].iter().any(|name| env::var_os(name).is_some()) {
        return std::fs::write(out.join("library.so"), "").expect("OUT_DIR is writable");
    }

    // The outer build has locked its own folder. This one is beside it, so that builds share it.
    let folder = out.ancestors().nth(4).expect("OUT_DIR is in a target folder").join("library");
    let is_release = variable("PROFILE") == "release";
    let (profile, output) = if is_release { ("library", "library") } else { ("dev", "debug") };
    run(Command::new(variable("CARGO"))
        .args([
            "build",
            "--locked",
            "--package",
            "cltape-icd",
            "--profile",
            profile,
            "--target",
            &target,
        ])
        .arg("--target-dir")
        .arg(&folder)
        .current_dir(&workspace)
        .env_remove("RUSTC_WORKSPACE_WRAPPER"));

    let built = folder.join(&target).join(output);
    let rule = std::fs::read_to_string(built.join("libcltape_icd.d")).expect("cargo lists inputs");
    // A Makefile rule: the library, then its inputs, with the spaces in each path escaped.
    for input in rule.trim_end().replace("\\ ", "\0").split(' ').skip(1) {
        println!("cargo::rerun-if-changed={}", input.replace('\0', " "));
    }
    for input in ["Cargo.lock", "Cargo.toml"] {
        println!("cargo::rerun-if-changed={}", workspace.join(input).display());
    }

    let mut versions: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for row in Entry::ALL.iter().map(|entry| entry.row()) {
        if let Origin::Core(major, minor) | Origin::Exported(major, minor) = row.origin {
            versions.entry((major, minor)).or_default().push(row.name);
        }
    }
    let script = out.join("versions");
    std::fs::write(&script, version_script(&versions)).expect("OUT_DIR is writable");

    let android = target.contains("android");
    // rustc cannot give a cdylib symbol versions, and without them every program prints a warning.
    run(Command::new(env::var_os("RUSTC_LINKER").unwrap_or("cc".into()))
        .args([
            "-shared",
            "-Wl,-soname,libOpenCL.so.1,-Bsymbolic,-z,nodelete,-z,defs,--gc-sections,--strip-debug",
        ])
        .args(["-Xlinker", "--version-script", "-Xlinker"])
        .arg(script)
        .args(versions.values().flatten().map(|name| format!("-Wl,-u,{name}")))
        .arg(built.join("libcltape_icd.a"))
        .args(if android { &["-lunwind"][..] } else { &["-lgcc_s", "-lpthread"] })
        .args(["-ldl", "-lm", "-o"])
        .arg(out.join("library.so")));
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

fn run(command: &mut Command) {
    let status = command
        .status()
        .unwrap_or_else(|error| panic!("cannot run {:?}: {error}", command.get_program()));
    assert!(status.success(), "{:?} failed to build cltape's library", command.get_program());
}
