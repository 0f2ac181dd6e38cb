//! Whole programs on cltape's own kernel engine.

use std::fs;

use super::compiler::kernel;
use super::on;
use crate::harness::{App, Driver, Scene, checkout};

#[test]
fn the_engine_runs_what_the_driver_cannot() {
    let half = "#pragma OPENCL EXTENSION cl_khr_fp16 : enable\nout[0] = fabs((half2)-2049).x;";
    let uneven = kernel("out[0] = get_num_groups(0);").args(["-cl-std=CL2.0", "7", "3"]);
    for (app, first) in [(kernel(half), "2048 0 "), (uneven, "3 0 ")] {
        assert!(!on("mali-g610", &app).succeeds().shows(first).stderr.contains("cltape"));
    }
}

#[test]
fn the_engine_runs_everything_where_there_is_no_driver() {
    let (scene, app) = (Scene::on(Driver::None), kernel("out[0] = 7;").env("CLTAPE_ENGINE", ""));
    assert_eq!(scene.under("mock --device mali-g610", &app).succeeds().shows("7 0 ").stderr, "");
    let app = app.env("CLTAPE_CLANG", "/no/clang");
    scene.under("mock --device mali-g610", &app).succeeds().says("kernels are checked and not run");
    scene
        .under("mock --device mali-g610 --engine clang", &app)
        .refuses("there is no program /no/clang");
    scene.bare(&App::cltape("doctor").env("CLTAPE_CLANG", "/no/clang")).shows("cannot look inside");
    scene.cltape("doctor").shows("can run and check the kernels");
}

#[test]
fn every_scenario_passes() {
    let scene = Scene::on(Driver::None);
    for program in ["memory", "images", "programs", "svm"] {
        let app = App::compiled(&format!("tests/programs/{program}.c"));
        for name in scene.bare(&app).succeeds().stdout.lines() {
            let ran = scene.under("mock --device pocl --engine clang", &app.arg(name)).succeeds();
            assert!(!ran.stdout.is_empty() && !ran.stderr.contains("cltape: warning"), "{ran}");
        }
    }
}

#[test]
fn a_library_gives_the_results_that_it_gives_on_pocl() {
    let expected = fs::read_to_string(checkout("tests/workloads/expected/pyopencl_array.txt"));
    let app = App::workload("pyopencl_array.py");
    let ran = Scene::on(Driver::None).under("mock --device mali-g610 --engine clang", &app);
    ran.succeeds().prints(&expected.unwrap());
}

#[test]
fn a_time_limit_names_the_kernel() {
    // The first run compiles, so that the limit is not spent on that.
    let app = kernel("while (get_global_size(0) > 1) ((volatile global uint *)out)[0] = 1;");
    on("mali-g610 --engine clang", &app).succeeds();
    on("mali-g610 --engine clang --timeout 3", &app.args(["", "2"]))
        .exits(124)
        .says("kernel \"k\" had not ended");
}

#[test]
fn a_kernel_of_a_32_bit_device_cannot_leave_its_memory() {
    let ran = on("vivante-imx6 --engine clang", &kernel("out[1 << 20] = 1; out[0] = 5;"));
    ran.succeeds().shows("5 0 ").says("was kept from a write of 4 B at offset 4194304");
}

#[test]
fn a_pointer_of_a_32_bit_device_survives_a_cast_to_size_t() {
    let app = kernel("*(global uint *)((size_t)out + 4) = 9;");
    on("vivante-imx6", &app).succeeds().shows("0 9 ");
}

#[test]
fn build_options_cannot_make_clang_load_or_write_a_file() {
    let scene = Scene::new();
    let path = scene.path("chosen").display().to_string();
    // Mali takes any option that starts with -f.
    for option in ["-fplugin=", "-fpass-plugin=", "-foptimization-record-file=", "-DX=@"] {
        let app = kernel("out[0] = 7;").arg(format!("{option}{path}"));
        scene.under("mock --device mali-g610 --engine clang", &app).succeeds().shows("7 0 ");
    }
    assert_eq!(scene.files(), [""; 0]);
}
