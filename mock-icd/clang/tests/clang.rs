//! Runs the real clang.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;

use cltape_clang::{Cache, Clang, Job, Language, Limits, Output};

fn preprocess(clang: &Clang, source: &str) -> Result<Output, String> {
    let language = Language { version: (1, 2), address_bits: 32, extensions: Vec::new() };
    let arguments = [language.arguments(), ["-E", "-P", "-"].map(String::from).into()].concat();
    clang.run(&Job { arguments: &arguments, input: source.as_bytes(), ..Job::default() })
}

/// Macros that expand to 10^`levels` copies of `word`.
fn explosion(word: &str, levels: u32) -> String {
    let define = |at: u32| format!("#define M{} {}\n", at + 1, format!("M{at} ").repeat(10));
    format!("#define M0 {word}\n{}M{levels}\n", (0..levels).map(define).collect::<String>())
}

#[test]
fn a_warm_run_starts_no_compiler() {
    let folder = tempfile::tempdir().unwrap();
    let (wrapper, runs) = (folder.path().join("wrapper"), folder.path().join("runs"));
    let real = Clang::find(None).unwrap();
    let script = format!("#!/bin/sh\necho >> {runs:?}\nexec {:?} \"$@\"\n", real.path());
    // A child of another test would hold a file open that this process wrote.
    fs::write(folder.path().join("script"), script).unwrap();
    std::process::Command::new("cp")
        .arg(folder.path().join("script"))
        .arg(&wrapper)
        .status()
        .unwrap();
    fs::set_permissions(&wrapper, Permissions::from_mode(0o700)).unwrap();
    for _ in 0..2 {
        let cache = Cache::at(&folder.path().join("cache"));
        let clang = Clang::find_with(Some(&wrapper), cache).unwrap();
        assert!(preprocess(&clang, "__OPENCL_C_VERSION__").unwrap().bytes.ends_with(b"120\n"));
        assert!(preprocess(&clang, "#error no").unwrap_err().contains("1:2: error: no"));
        assert_eq!(fs::read(&runs).unwrap().len(), 3);
    }
}

#[test]
fn a_crash_and_each_limit_give_a_clear_log() {
    let limits = Limits { cpu_seconds: 1, file_bytes: 1 << 20, ..Limits::default() };
    let clang = Clang::find(None).unwrap().with_limits(limits);
    let first_line =
        |source: &str| preprocess(&clang, source).unwrap_err().lines().next().unwrap().to_owned();
    let too_large = "error: the program is past cltape's limit of 1 MiB";
    assert_eq!(first_line(&" ".repeat(2 << 20)), too_large);
    assert_eq!(first_line(&explosion(&"x".repeat(1000), 4)), too_large);
    assert_eq!(first_line(&explosion("", 12)), "error: clang took more than cltape's limit of 1 s");
    assert_eq!(
        first_line("#pragma clang __debug crash\n"),
        "error: clang crashed on this program, which the device may well build"
    );
}

#[test]
fn a_program_that_is_not_clang_is_named() {
    let error = |name: &str| Clang::find(Some(name.as_ref())).unwrap_err();
    assert_eq!(error("/no/clang"), "there is no program /no/clang");
    assert!(error("true").ends_with("/true is not clang"));
}
