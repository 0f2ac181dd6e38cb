//! `--fallback`: the capture answers what it can, and the emulated device the rest.

use crate::harness::{App, Scene};

const FALLBACK: &str = "replay run.cltape --fallback";

fn interpret(steps: &[&str]) -> App {
    App::compiled("tests/programs/interpret.c").args(steps)
}

const LAUNCH: &str = "launch 0 0 1 0 1 0";
const OTHER_LAUNCH: &str = "launch 0 0 1 1 2 0";
const READ: &str = "read 0 0 0 0 0 0";

/// On a capture of another scenario with another seed, nearly every call is new.
#[test]
fn each_kind_of_call_is_emulated_as_pocl_runs_it() {
    let scene = Scene::new();
    scene.record(&App::scenario("transfers", "blocking")).succeeds();
    for (program, names) in [
        ("transfers", &["copy", "write-rect", "read-rect"][..]),
        ("memory", &["map-read-write", "host-ptr-direct", "sub-buffers"]),
        ("images", &["buffer-copies", "map"]),
        ("events", &["gated-write", "profiling"]),
        (
            "programs",
            &["rebuild", "compile-and-link", "failed-build", "invalid-sizes", "invalid-launches"],
        ),
        ("svm", &["coarse-map", "fine-grained"]),
        ("extensions", &["command-buffer-chain"]),
    ] {
        for name in names {
            let app = App::scenario(program, name).arg("7");
            scene.under(FALLBACK, &app).succeeds().prints(&scene.bare(&app).succeeds().stdout);
        }
    }
}

#[test]
fn a_program_from_a_recorded_binary_is_emulated_from_its_source() {
    let (scene, app) = (Scene::new(), App::scenario("programs", "binaries"));
    scene.record(&app).succeeds();
    let ran = scene.under(FALLBACK, &app.arg("7")).succeeds().says("0 launches verified");
    ran.prints(&scene.bare(&app.arg("7")).succeeds().stdout);
}

#[test]
fn an_unchanged_application_needs_no_compiler_and_a_changed_one_says_that_it_does() {
    let scene = Scene::new();
    let output = scene.record(&interpret(&[LAUNCH, READ])).succeeds().stdout;
    let bare_machine = |steps| {
        let app = interpret(steps).env("OCL_ICD_VENDORS", scene.path(""));
        scene.under(FALLBACK, &app.env("CLTAPE_ENGINE", "driver"))
    };
    bare_machine(&[LAUNCH, READ]).succeeds().prints(&output).says("1 launch verified on ");
    bare_machine(&[OTHER_LAUNCH, READ])
        .exits(125)
        .prints("")
        .says("nothing on this machine can run kernels");
}

#[test]
fn emulation_starts_from_the_bytes_that_the_device_gave() {
    let scene = Scene::new();
    scene.write("board.ron", "(rules: [(when: (call: clEnqueueNDRangeKernel), then: [Corrupt])])");
    let wrong = scene.under("record -o run.cltape --faults board.ron", &interpret(&[LAUNCH, READ]));
    let wrong = wrong.succeeds().stdout;
    assert_ne!(wrong, scene.bare(&interpret(&[LAUNCH, READ])).stdout);
    // The copy is new, so the read of its target is emulated.
    let copied = interpret(&[LAUNCH, READ, "copy 0 1 0 0 0 0", "read 0 1 0 0 0 0"]);
    let ran = scene.under(FALLBACK, &copied).succeeds().says("data that the application read");
    assert_eq!(ran.stdout, wrong.repeat(2));
}

#[test]
fn an_emulated_result_is_never_recorded() {
    let (scene, app) = (Scene::new(), interpret(&[LAUNCH, READ]));
    scene.record(&app).succeeds();
    let recording = App::shell("CLTAPE_RECORD=. exec \"$@\"").arg(app.program()).arg(READ);
    scene
        .under(FALLBACK, &recording)
        .exits(125)
        .says("would store emulated results as the device's");
}
