//! Reports on real bugs of rusticl 22.3, whose kernels are reduced and made anonymous.

use cltape_format::Exit;

use super::{POCL, kernels};
use crate::harness::{App, Driver, Scene, checkout};

fn with_kernel(file: &str) -> App {
    kernels("from-file").env("KERNEL", checkout("tests/end_to_end/reports").join(file))
}

/// Gives the reduced kernel, once it is sure that nothing in the folder has a name of the user's.
#[track_caller]
fn anonymous_kernel(scene: &Scene) -> String {
    let dump = scene.cltape("dump bug/repro.cltape --format ron").succeeds().stdout;
    for text in ["README.md", "repro.c", "kernel.cl"].map(|it| scene.text(&format!("bug/{it}"))) {
        assert!(!(text.clone() + &dump).to_lowercase().contains("secret"), "{text}");
    }
    scene.text("bug/kernel.cl")
}

#[test]
fn a_miscompiled_kernel_becomes_a_few_lines_that_pass_on_pocl() {
    let scene = Scene::on(Driver::Rusticl);
    scene.record(&with_kernel("by_value.cl").env("OPTIONS", "-DSECRET_BONUS=100 -cl-mad-enable"));
    scene
        .cltape("report run.cltape -o bug --reference engine")
        .succeeds()
        .says("names are made up");
    let (kernel, report) = (anonymous_kernel(&scene), scene.text("bug/README.md"));
    assert!(kernel.lines().count() <= 11 && !kernel.contains("get_global_id"), "{kernel}");
    for fact in ["cltape's kernel engine", "run under `cltape check`", "no options", "Linux "] {
        assert!(report.contains(fact), "{fact}: {report}");
    }
    let program = scene.compile("bug/repro.c");
    let ran = scene.bare(&program).exits(1).says("device: llvmpipe").says("got 100, expected 0");
    assert!(!ran.stderr.contains("WARNING"), "{ran}");
    Scene::new()
        .bare(&program)
        .succeeds()
        .says("WARNING: this is not the recorded device: llvmpipe");
}

#[test]
fn a_compiler_crash_is_reduced_with_nothing_but_the_driver() {
    let scene = Scene::on(Driver::Rusticl);
    let crash = scene.record(&with_kernel("crash.cl")).exit;
    assert!(matches!(crash, Exit::Signal(_)), "{crash:?}");
    let report = App::cltape("report run.cltape -o bug").env("CLTAPE_CLANG", "no-such-clang");
    scene.bare(&report).succeeds();
    let (kernel, report) = (anonymous_kernel(&scene), scene.text("bug/README.md"));
    assert!(kernel.lines().count() <= 6, "{kernel}");
    assert!(report.contains("libRusticlOpenCL.so.1+0x"), "{report}");
    let program = scene.compile("bug/repro.c");
    scene.bare(&program).ends(crash);
    Scene::new().bare(&program).succeeds();
}

#[test]
fn a_correct_pipeline_of_8_bit_images_gives_no_report() {
    let scene = Scene::on(Driver::Rusticl);
    scene.record(&kernels("images")).succeeds();
    let rerun =
        |within| scene.cltape(&format!("rerun run.cltape --reference {POCL} --within {within}"));
    rerun(1).diverges().shows("rerun    pixel").shows(", 0)");
    rerun(10).succeeds();
    let ran = scene.cltape(&format!("report run.cltape -o bug --reference {POCL}"));
    ran.exits(125).says("on equal inputs, every kernel agrees");
    assert_eq!(scene.files(), ["run.cltape"]);
}

#[test]
fn keep_names_reduces_a_kernel_and_still_drops_its_comments() {
    let scene = Scene::on(Driver::Rusticl);
    scene.record(&with_kernel("crash.cl"));
    let report = App::cltape("report run.cltape -o bug --keep-names");
    scene.bare(&report.env("CLTAPE_CLANG", "no-such-clang")).succeeds();
    let kernel = scene.text("bug/kernel.cl");
    assert!(kernel.contains("secret_row") && kernel.contains("secret_main"), "{kernel}");
    assert!(!kernel.contains("secret_twice") && !kernel.contains("comment"), "{kernel}");
}

#[test]
fn the_reference_no_opt_builds_without_optimisation() {
    let scene = Scene::new();
    let kernel = "kernel void secret_main(global const uint *in, global int *out) {
        int known = 1;
        out[get_global_id(0)] = __builtin_constant_p(known);
    }";
    std::fs::write(scene.path("folded.cl"), kernel).unwrap();
    scene.record(&kernels("from-file").env("KERNEL", "folded.cl")).succeeds();
    scene.cltape("rerun run.cltape").succeeds();
    let ran = scene.cltape("rerun run.cltape --reference no-opt");
    ran.diverges().shows("with -cl-opt-disable").shows("256 of 256 int values differ");
}
