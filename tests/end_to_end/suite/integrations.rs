//! The examples for pytest, CMake and Rust, each as a project outside the checkout.

use std::path::Path;
use std::process::Command;

use super::text;
use crate::harness::{App, CLTAPE, Scene, checkout};

/// A script that finds `cltape` on its path, in a copy of an example.
fn in_example(scene: &Scene, example: &str, script: &str) -> App {
    let copy =
        App::new("cp").arg("-r").args([checkout("examples"), checkout("integrations")]).arg(".");
    scene.bare(&copy).succeeds();
    let script = format!("PATH=$1:$PATH; cd examples/{example}; {script}");
    App::shell(&script).arg(Path::new(CLTAPE).parent().unwrap())
}

const PYTEST: &str =
    "PYTHONPATH=../../integrations/pytest /usr/bin/python3 -m pytest -p pytest_cltape";

#[test]
fn the_pytest_example_passes_in_parallel() {
    let scene = Scene::new();
    scene
        .bare(&in_example(&scene, "pytest", &format!("{PYTEST} -n2")))
        .succeeds()
        .shows("5 passed");
}

#[test]
fn pytest_reports_each_way_that_a_test_can_end() {
    let scene = Scene::new();
    scene.write(
        "examples/pytest/endings_test.py",
        r#"
import os, subprocess, pytest
on = pytest.mark.cltape
@on(device="vc4cl")
def test_wrong(cltape_target): assert cltape_target == "another"
@on(device="vc4cl")
def test_skipped(): pytest.skip("not here")
@on(device="vc4cl")
def test_crash(): os.abort()
@on(device="vc4lc")
def test_typo(): pass
@on(capture="squares.cltape")
def test_unused(): pass
@on(device="vc4cl", check=True)
def test_checked(): subprocess.run([os.environ["BUGS"], "use_after_unmap"], check=True)
def test_plain(): assert "CLTAPE_DEVICE" not in os.environ
@pytest.mark.parametrize("flag", ["-l"])
@on(capture="new/{test}.cltape")
def test_recorded(flag): subprocess.run(["clinfo", flag], check=True)
"#,
    );
    let script = format!(
        "{PYTEST} endings_test.py -k recorded --cltape-record && {PYTEST} endings_test.py -rs"
    );
    let bugs = App::compiled("tests/end_to_end/check/bugs.c");
    let ran = scene
        .bare(&in_example(&scene, "pytest", &script).env("BUGS", bugs.program()))
        .exits(1)
        .shows("5 failed, 2 passed, 1 skipped");
    ran.shows("assert 'vc4cl' == 'another'")
        .shows("not here")
        .shows("error[use_after_unmap]")
        .shows("crashed with SIGABRT")
        .shows("the replay diverged");
    assert!(scene.path("examples/pytest/new/test_recorded-l.cltape").exists());
}

#[test]
fn ctest_checks_snapshots_and_a_target_updates_them() {
    let scene = Scene::new();
    let script = "cmake -B build && cmake --build build && ctest --test-dir build && rm snapshots/*vivante* &&
        ! ctest --test-dir build -R vivante && cmake --build build --target cltape-update &&
        cmake --build build --target cltape-refresh";
    let ran = scene.bare(&in_example(&scene, "cmake", script)).succeeds();
    ran.shows("0 tests failed out of 6").shows("squares.cltape: up to date");
    let snapshot = "examples/cmake/snapshots/squares@vivante-imx6.snap";
    assert_eq!(text(&scene, snapshot), std::fs::read_to_string(checkout(snapshot)).unwrap());
}

#[test]
fn the_testkit_works_from_a_project_of_its_own() {
    // One fixed place, so that a later run finds the build done.
    let project = crate::harness::cache("testkit-user");
    let manifest = format!(
        r#"
[package]
name = "user"
edition = "2024"

[workspace]

[dev-dependencies]
cltape-testkit = {{ path = {:?} }}
insta = "1"
opencl3 = {{ version = "0.12", default-features = false, features = ["dynamic", "CL_VERSION_1_1"] }}

# The rest only lets it share the checkout's builds of other crates.
clap = {{ version = "4", features = ["derive"] }}

[profile.dev]
debug = false
package = {{ twox-hash.opt-level = 3, zstd-sys.opt-level = 1 }}
"#,
        checkout("crates/testkit")
    );
    std::fs::create_dir_all(&project).unwrap();
    std::fs::write(project.join("Cargo.toml"), manifest).unwrap();
    let mut copy = Command::new("cp");
    copy.arg("-rp").args(["Cargo.lock", "crates/testkit/tests"].map(checkout)).arg(&project);
    assert!(copy.status().unwrap().success());

    let mut cargo = Command::new(env!("CARGO"));
    cargo.args(["test", "--target-dir"]).arg(Path::new(CLTAPE).ancestors().nth(2).unwrap());
    let output = cargo.current_dir(&project).output().unwrap();
    let printed = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    assert!(output.status.success() && printed.contains("7 passed"), "{printed}");
}
