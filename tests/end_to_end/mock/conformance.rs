//! Third-party programs on the kernel engine, and what their test suites have found.

use std::fs;

use proptest::sample::subsequence;
use proptest::strategy::{Strategy, ValueTree};
use proptest::test_runner::TestRunner;

use super::compiler::kernel;
use super::{emulated, on};
use crate::harness::{App, Driver, Scene, checkout};

/// How many of piglit's several hundred programs are run. `docs/compatibility.md` has the rest.
const SAMPLE: usize = 12;

#[test]
fn what_piglit_passes_on_pocl_it_passes_on_the_engine() {
    const PASS: &str = "PIGLIT: {\"result\": \"pass\" }";
    let (pocl, engine) = (Scene::new(), Scene::on(Driver::None));
    let list = "cd /usr/lib/*/piglit && grep -rlF '[config]' $PWD/tests/cl $PWD/generated_tests/cl";
    let listed = pocl.bare(&App::shell(list)).succeeds().stdout;
    let mut files: Vec<_> = listed.lines().map(String::from).collect();
    assert!(files.len() > 500, "piglit has only {} programs", files.len());
    files.sort_unstable();
    let mut random = TestRunner::deterministic();
    let sample = subsequence(files, SAMPLE).new_tree(&mut random).unwrap().current();
    let tester = App::shell("exec /usr/lib/*/piglit/bin/cl-program-tester \"$1\"");
    let mut passed = 0;
    for app in sample.iter().map(|file| tester.arg(file)) {
        // pocl builds slowly, so it is asked only about those that the engine does not pass.
        let ran = engine.under("mock --device pocl --engine clang", &app);
        assert!(ran.stdout.contains(PASS) || !pocl.bare(&app).stdout.contains(PASS), "{ran}");
        passed += usize::from(ran.stdout.contains(PASS));
    }
    assert!(passed > SAMPLE / 2, "only {passed} programs of the sample pass");
}

#[test]
fn clblast_multiplies_in_half() {
    let scene = Scene::on(Driver::None);
    let compile = App::shell("cc -O1 \"$1\" -o hgemm -lclblast -lOpenCL");
    scene.bare(&compile.arg(checkout("tests/end_to_end/mock/clblast_hgemm.c"))).succeeds();
    for device in ["mali-g610", "adreno-650"] {
        let ran = scene.under(
            &format!("mock --device {device} --engine clang"),
            &App::new(scene.path("hgemm")),
        );
        ran.succeeds().prints("0 of 3015 results differ from the host's\n");
    }
}

#[test]
fn workloads_give_their_results() {
    for script in ["clfft_roundtrip.sh", "opencv_umat.py"] {
        let app = App::workload(script).env("OPENCV_OPENCL_DEVICE", ":GPU:");
        let expected = checkout("tests/workloads/expected").join(script).with_extension("txt");
        let ran = Scene::on(Driver::None).under("mock --device mali-g610 --engine clang", &app);
        ran.succeeds().prints(&fs::read_to_string(expected).unwrap());
    }
}

#[test]
fn the_emulated_h200_answers_as_the_card_does() {
    on("nvidia-h200", &emulated("like-nvidia")).succeeds();
    let sizes = kernel(
        "uint d = out[7] + 3; out[0] = get_global_size(d) + get_local_size(d) + get_num_groups(d);",
    );
    for engine in ["driver", "clang"] {
        on(&format!("nvidia-h200 --engine {engine}"), &sizes)
            .succeeds()
            .prints("3 0 0 0 0 0 0 0\n");
    }
}

#[test]
fn a_build_option_flushes_denormals() {
    let app = kernel("out[0] = as_uint(2 * as_float(out[1] + 3));");
    for (options, first) in [("", 6), ("-cl-denorms-are-zero", 0)] {
        let ran = on("mali-g610 --engine clang", &app.arg(options));
        ran.succeeds().prints(&format!("{first} 0 0 0 0 0 0 0\n"));
    }
}

#[test]
fn a_program_knows_the_size_of_its_variables() {
    on("mali-g610 --engine clang", &emulated("variable-size")).succeeds().prints("20\n");
}
