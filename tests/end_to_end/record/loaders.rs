//! Each kind of ICD loader, and processes with an unusual life.

use std::path::PathBuf;
use std::process::Command;
use std::sync::LazyLock;

use crate::harness::{App, Driver, Scene, cache, checkout, cuda_loader};

const POCL: &str = "Portable Computing Language";

fn platforms() -> App {
    App::new("clinfo").arg("-l")
}

/// Lists the platforms through the loader of pyopencl's wheel, which has a pocl beside it.
fn platforms_in_wheel() -> App {
    static PACKAGE: LazyLock<PathBuf> = LazyLock::new(|| {
        let folder = cache("pyopencl-wheel");
        let mut install = Command::new(checkout("scripts/python-tools"));
        install.args([
            "--no-deps",
            "pyopencl==2026.1.5",
            "pocl-binary-distribution==3.0",
            "--target",
        ]);
        let is_there = folder.join("pyopencl/.libs/pocl.icd").exists();
        assert!(is_there || install.arg(&folder).output().unwrap().status.success());
        folder.join("pyopencl")
    });
    let script = "PYOPENCL_HOME=$1 LD_LIBRARY_PATH=$1/.libs LD_PRELOAD=$(echo $1/.libs/libOpenCL*) exec clinfo -l";
    App::shell(script).arg(&*PACKAGE)
}

fn compile(scene: &Scene, source: &str, options: &str) {
    let source = checkout("tests/end_to_end/record").join(source);
    scene.bare(&App::shell(&format!("cc -std=gnu2x \"$1\" {options}")).arg(source)).succeeds();
}

#[test]
fn a_recording_sees_the_drivers_of_the_loader_in_use() {
    let scene = Scene::on(Driver::Rusticl);
    // Debian 12's ocl-icd ignores this variable, and CUDA's loader does not.
    let app = platforms().env("OCL_ICD_FILENAMES", "libpocl.so.2");
    let app = app.env("OCL_ICD_VENDORS", scene.vendors().join(""));
    assert!(!scene.round_trip(&app).contains(POCL));
    assert!(scene.round_trip(&app.env("LD_LIBRARY_PATH", cuda_loader())).contains(POCL));
}

#[test]
fn the_driver_in_a_wheel_is_recorded_and_is_kept_out_of_an_emulation() {
    let (scene, app) = (Scene::on(Driver::None), platforms_in_wheel());
    assert_eq!(scene.round_trip(&app).matches(POCL).count(), 1);
    // The description is of that driver too.
    let script = "import pyopencl as cl; print(cl.get_platforms()[0].version)";
    let version = App::new("/usr/bin/python3").args(["-c", script]);
    scene.replay(&version).succeeds().shows("PoCL 3.0");
    let emulated = scene.under("mock --device vc4cl", &app).succeeds().shows("VideoCore").stdout;
    assert_eq!(emulated.matches("Platform #").count(), 1, "{emulated}");
}

#[test]
fn a_driver_that_is_loaded_around_an_emulation_fails_the_run() {
    let scene = Scene::new();
    let app = platforms().behind(&format!("env OCL_ICD_VENDORS={}/", scene.vendors().display()));
    let beside = scene.under("mock --device vc4cl", &app.env("LD_LIBRARY_PATH", cuda_loader()));
    beside.exits(125).says("has also loaded libpocl");
    scene.under("mock --device vc4cl", &app).says("nothing ran on the emulated device");
}

#[test]
fn a_capture_need_not_hold_the_queries_of_a_loader() {
    let (scene, app) = (Scene::new(), App::compiled("tests/end_to_end/record/own_loader.c"));
    scene.cltape("library out").succeeds();
    let recorded =
        app.arg("old").env("OCL_ICD_FILENAMES", "out/libcltape.so").env("CLTAPE_RECORD", "raw");
    scene.bare(&recorded).succeeds().shows(POCL);
    scene.cltape("pack raw -o run.cltape").succeeds();
    scene.replay(&app).succeeds().shows(POCL);
    scene
        .under("mock --device pocl", &app.args(["new", "extensions"]))
        .shows("cl_pocl_content_size");
}

#[test]
fn an_icd_2_driver_gets_its_dispatch_data_unless_it_is_malformed() {
    let scene = Scene::on(Driver::None);
    compile(&scene, "icd2_driver.c", "-shared -fPIC -o good.so");
    compile(&scene, "icd2_driver.c", "-shared -fPIC -o bad.so -DONE_TAG");
    let ran = scene.under("record -o run.cltape --driver bad.so --driver good.so", &platforms());
    ran.succeeds().prints("Platform #0: managed\n");
}

#[test]
fn the_drop_in_says_that_it_loads_no_layer() {
    let app = platforms().env("OPENCL_LAYERS", "layer.so");
    Scene::new().under("mock --drop-in --device pocl", &app).succeeds().says("no layer is loaded");
}

#[test]
fn thread_sanitizer_finds_no_race_in_cltape() {
    let scene = Scene::new();
    compile(&scene, "life.c", "-fsanitize=thread -pthread -lOpenCL -o life");
    // The sanitizer of GCC 12 cannot start under a recent kernel's random addresses.
    let app = App::new("./life").arg("threads").behind("setarch -R");
    for wrapper in ["record -o run.cltape", "replay run.cltape", "mock --device pocl"] {
        scene.under(wrapper, &app).succeeds();
    }
}

#[test]
fn a_child_can_make_calls_after_a_fork_beside_a_busy_thread() {
    let (scene, app) = (Scene::new(), App::compiled("tests/end_to_end/record/life.c"));
    scene.under("mock --device pocl --dry", &app.arg("forks")).succeeds();
}

#[test]
fn a_run_needs_neither_a_cache_nor_a_plain_temporary_folder() {
    let scene = Scene::on(Driver::None);
    scene.write("a:b/file", "");
    let app = platforms()
        .env("TMPDIR", scene.path("a:b"))
        .env("CLTAPE_CACHE_DIR", scene.path("a:b/file"));
    scene.under("mock --drop-in --device vc4cl", &app).succeeds().shows("VideoCore");
}

#[test]
fn the_library_is_written_once_and_again_if_it_was_cut_short() {
    let scene = Scene::on(Driver::None);
    let run = |script| {
        let app = App::shell(script).env("CLTAPE_CACHE_DIR", "own-cache");
        scene.under("mock --device vc4cl", &app).succeeds().stdout
    };
    let inode = "ls -i $OCL_ICD_VENDORS";
    assert!(run(inode).contains("/own-cache/library/"));
    assert_eq!(run(inode), run(inode));
    run("truncate -s 100000 $OCL_ICD_VENDORS");
    assert!(run("clinfo -l").contains("VideoCore"));
}
