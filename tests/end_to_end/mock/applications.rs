//! Whole programs on emulated devices: the test programs, piglit and the workloads.

use std::fs;

use super::on;
use crate::harness::{App, Driver, Scene, checkout};

const PROGRAMS: [&str; 7] =
    ["transfers", "memory", "images", "events", "programs", "svm", "extensions"];

/// Each scenario checks its own results.
fn scenarios(scene: &Scene, options: &str, programs: &[&str]) {
    for program in programs {
        let app = App::compiled(&format!("tests/programs/{program}.c"));
        for name in scene.bare(&app).succeeds().stdout.lines() {
            let ran =
                scene.under(&format!("mock --device pocl {options}"), &app.arg(name)).succeeds();
            // Some make wrong calls on purpose.
            let is_unexpected = |line: &str| line.contains("cltape") && !line.contains(" gave CL_");
            assert!(!ran.stdout.is_empty() && !ran.stderr.lines().any(is_unexpected), "{ran}");
        }
    }
}

#[test]
fn every_scenario_passes() {
    scenarios(&Scene::new(), "", &PROGRAMS);
}

#[test]
fn correct_programs_pass_on_any_schedule() {
    scenarios(&Scene::new(), "--schedule late", &["transfers", "events"]);
    scenarios(&Scene::new(), "--schedule seeded --seed 5", &["events"]);
}

#[test]
fn another_driver_can_run_the_kernels() {
    let scene = Scene::on(Driver::Rusticl);
    for (program, name) in
        [("memory", "sub-buffers"), ("images", "kernel-write"), ("svm", "coarse-map")]
    {
        let ran = scene.under("mock --device mali-g610", &App::scenario(program, name)).succeeds();
        assert_eq!(ran.stderr, "");
    }
}

#[test]
fn what_piglit_passes_on_pocl_it_passes_on_the_emulated_pocl() {
    const PASS: &str = "PIGLIT: {\"result\": \"pass\" }";
    let scene = Scene::new();
    let listed = scene.bare(&App::shell("ls /usr/lib/*/piglit/bin/cl-api-*")).succeeds().stdout;
    let mut apps: Vec<_> = listed.lines().map(App::new).collect();
    apps.retain(|app| scene.bare(app).stdout.contains(PASS));
    assert!(apps.len() > 30, "only {} programs pass on pocl", apps.len());
    for app in &apps {
        scene.under("mock --device pocl", app).succeeds().shows(PASS);
        scene.under("mock --device pocl --dry", app).succeeds().shows(PASS);
    }
}

fn workload(script: &str, reason_on_vivante: &str) {
    let app = App::workload(script).env("OPENCV_OPENCL_DEVICE", ":GPU:");
    let expected = checkout("tests/workloads/expected").join(script).with_extension("txt");
    on("mali-g610", &app).succeeds().prints(&fs::read_to_string(expected).unwrap());
    on("vivante-imx6 -v --dry", &app).exits(1).says(reason_on_vivante);
}

#[test]
fn clblast() {
    workload("clblast_sgemm.sh", "clCreateKernel gave CL_OUT_OF_RESOURCES: kernel \"XgemmDirect");
}

#[test]
fn pyopencl_array() {
    workload("pyopencl_array.py", "'long' needs 64-bit integers, which vivante-imx6 lacks");
}

#[test]
fn opencv() {
    workload("opencv_umat.py", "clRetainDevice gave CL_INVALID_OPERATION: it is from OpenCL 1.2");
}

/// Their kernels' names and arguments come out of macros.
#[test]
fn a_dry_run_accepts_every_launch_of_the_libraries() {
    let dry = |script| {
        on("mali-g610 -v --dry", &App::workload(script).env("OPENCV_OPENCL_DEVICE", ":GPU:"))
    };
    for ran in [dry("clblast_sgemm.sh").shows("mismatches"), dry("opencv_umat.py").shows("nonzero")]
    {
        let ran = ran.says("kernels are checked and not run");
        assert!(
            ran.stderr.lines().all(|line| !line.contains(" gave ") || line.contains("Info gave")),
            "{ran}"
        );
    }
}
