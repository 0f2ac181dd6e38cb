//! What boards have and pocl lacks, on the stand-in driver as a board's `libOpenCL.so`.

use std::path::PathBuf;
use std::sync::LazyLock;

use crate::harness::{App, Driver, Ran, Scene, cache, checkout};

/// A folder in which the stand-in driver is `libOpenCL.so`.
static LIBRARY: LazyLock<PathBuf> = LazyLock::new(|| {
    let folder = cache("board");
    let script = r#"mkdir -p "$1" && cd "$1" && ln -sf libOpenCL.so.1 libOpenCL.so &&
        cc -shared -fPIC -Wall -Werror -DBOARD -Wl,-Bsymbolic,-soname,libOpenCL.so.1 -o libOpenCL.so.1 "$2""#;
    let build = App::shell(script).arg(&folder).arg(checkout("tests/programs/stand_in_driver.c"));
    Scene::new().bare(&build).succeeds();
    folder
});

fn scenario(name: &str) -> App {
    App::scenario("board", name)
}

/// Records an application on the board, and checks that it prints what it does bare. The scene is
/// then a machine with a loader and no driver.
fn record(app: &App) -> (Scene, Ran) {
    let (scene, on_board) = (Scene::on(Driver::None), app.env("LD_LIBRARY_PATH", &*LIBRARY));
    let output = scene.bare(&on_board).succeeds().stdout;
    let recorded = scene.record(&on_board).succeeds().prints(&output);
    (scene, recorded)
}

/// Checks that an application replays with no warning, and diverges with another seed.
fn round_trip(app: &App) -> Scene {
    let (scene, recorded) = record(app);
    let replayed = scene.under("replay run.cltape --require-all", app).succeeds();
    for ran in [&replayed.prints(&recorded.stdout), &recorded] {
        assert!(!ran.stderr.contains("warning"), "{}", ran.stderr);
    }
    scene.replay(&app.arg("7")).diverges();
    assert_holds_no_secret(&scene);
    scene
}

/// The scenarios keep this text on the stack, beside what they pass to OpenCL.
fn assert_holds_no_secret(scene: &Scene) {
    let text = scene.cltape("dump run.cltape --format ron").succeeds().stdout;
    let text: String = text.split_whitespace().collect();
    let as_size = u64::from_ne_bytes(*b"SECRETSE").to_string();
    for secret in ["SECRET", "534543524554", &as_size] {
        assert!(!text.contains(secret), "the capture holds a part of the stack");
    }
}

#[test]
fn zero_copy_input_is_recorded() {
    for name in ["arm-dma-buf", "external-dma-buf", "ion", "qcom-dma-buf"] {
        round_trip(&scenario(name));
    }
}

#[test]
fn semaphores_and_the_vendors_forms_of_core_calls_replay() {
    for name in ["semaphores", "images", "arm-svm", "nv-buffer"] {
        round_trip(&scenario(name));
    }
}

#[test]
fn each_change_to_a_launch_is_part_of_its_key() {
    let mutable = scenario("mutable-dispatch");
    for app in [scenario("recording"), mutable.env("OLD_MUTABLE_DISPATCH", "1"), mutable] {
        let scene = round_trip(&app);
        scene.replay(&app.env("KEY", "1")).diverges().says("argument 1 (key) of launch 0");
        scene.replay(&app.env("HALF", "1")).diverges().says("global_size of launch 0");
        scene.replay(&app.env("SAME", "1")).diverges();
    }
}

#[test]
fn the_drop_in_exports_what_the_boards_library_does() {
    let app = scenario("exported");
    let found = "clImportMemoryARM: found\nclCreateBufferNV: NULL\nclCreateBuffer: found\nclSVMAlloc: NULL\n";
    for app in [app.env("OLD_MUTABLE_DISPATCH", "1"), app] {
        round_trip(&app).replay(&app).shows(found);
    }
}

#[test]
fn what_cannot_be_recorded_passes_through_and_is_named() {
    for (name, gap, cause) in [
        ("va-api", "VA-API sharing", "VA-API sharing"),
        ("imported-semaphore", "shared with another API", "shared with another API"),
        ("early-wait", "", "before its signal"),
        ("external-opaque", "from clCreateBufferWithProperties", "cannot see"),
        ("android-buffer", "from clCreateBuffer", "cannot see"),
    ] {
        let (scene, recorded) = record(&scenario(name));
        recorded.says(gap);
        scene.replay(&scenario(name)).diverges().says(cause);
        assert_holds_no_secret(&scene);
    }
}

#[test]
fn a_function_that_cannot_be_passed_on_is_null() {
    let (scene, app) = (Scene::on(Driver::None), scenario("unknown-function"));
    let recorded = scene.record(&app.env("LD_LIBRARY_PATH", &*LIBRARY));
    for ran in [recorded, scene.replay(&app)] {
        ran.succeeds().prints("NULL\n").says("clQueryMLInterfaceVersionsQCOM");
    }
}

#[test]
fn what_kernels_print_is_replayed_in_its_place() {
    let app = scenario("print");
    round_trip(&app).replay(&app).shows("kernel 1\nkernel 2\nbefore 1\n");

    // This driver prints through `stdout`, and so after what the application has put there.
    let (scene, buffered) = (Scene::on(Driver::None), app.env("BUFFERED_TEXT", "driver"));
    let recorded = scene.record(&buffered.env("LD_LIBRARY_PATH", &*LIBRARY)).succeeds();
    let output = recorded.shows("before 1\ndriver\n").stdout;
    scene.replay(&app).succeeds().prints(&output);

    let held = app.env("HELD", "1");
    let (scene, recorded) = record(&held);
    recorded.says("what a kernel printed when a user event held it");
    scene.replay(&held).succeeds().says("does not hold what").says("kernel \"say\"");
}
