use rustix::process::Signal;

use super::{POCL, WRONG, buried};
use crate::harness::{App, Driver, Scene};

/// The capture reruns with no difference, and its C export passes its own checks.
#[track_caller]
fn repeats(app: &App) -> Scene {
    let scene = Scene::new();
    scene.record(app).succeeds();
    scene.cltape("rerun run.cltape").succeeds().shows("no difference in");
    scene.bare(&scene.exported()).succeeds().shows("passed\n");
    scene
}

macro_rules! repeat {
    ($($name:ident: $app:expr;)*) => {$(
        #[test]
        fn $name() {
            repeats(&$app);
        }
    )*};
}

/// One process for each scenario of a test program.
fn scenarios(program: &str) -> App {
    let program = App::compiled(&format!("tests/programs/{program}.c"));
    // A rerun cannot repeat what the host wrote to shared memory while a kernel ran.
    App::shell(r#"for each in $("$1" | grep -v host-beside-kernel); do "$1" "$each" || exit; done"#)
        .arg(program.program())
}

repeat! {
    clfft: App::workload("clfft_roundtrip.sh");
    clblast: App::workload("clblast_sgemm.sh");
    ffmpeg: App::workload("ffmpeg_filters.sh").env("SIZE", "150x100");
    opencv: App::workload("opencv_umat.py");
    piglit: App::workload("piglit_api.sh");
    pyopencl_array: App::workload("pyopencl_array.py");
    pyopencl_async: App::workload("pyopencl_async.py").arg("--svm");
    clbench: App::compiled("tests/workloads/clbench.c").args(["launch", "20"]);
    clinfo: App::new("clinfo");
    transfers: scenarios("transfers");
    memory: scenarios("memory");
    images: scenarios("images");
    events: scenarios("events");
    programs: scenarios("programs");
    svm: scenarios("svm");
    extensions: scenarios("extensions");
    a_wait_that_another_thread_ends: buried("blocked");
}

#[test]
fn a_string_after_one_whose_length_counts_its_terminator_is_kept() {
    let scene = Scene::on(Driver::Rusticl);
    scene.record(&App::scenario("programs", "terminated-pieces")).succeeds();
    scene.cltape("rerun run.cltape").succeeds();
}

#[test]
fn svm_that_a_callback_frees_is_freed_once_and_after_its_commands() {
    let scene = repeats(&App::scenario("svm", "enqueued-free"));
    scene.record(&scene.compile("run.c")).succeeds();
    let dump = scene.cltape("dump run.cltape").succeeds().stdout;
    let (before, after) = dump.split_once("callback to free SVM").expect("the driver calls back");
    assert_eq!([before, after].map(|part| part.matches("clSVMFree(").count()), [0, 1]);
}

#[test]
fn memory_that_nothing_wrote_is_not_compared_and_is_counted() {
    let scene = repeats(&buried("half-written"));
    scene.cltape("rerun run.cltape").shows("bytes of new memory that the rerun never wrote");
    scene.write("skip.ron", "(rules: [(when: (call: clEnqueueNDRangeKernel), then: [Skip])])");
    scene.cltape("rerun run.cltape --faults skip.ron").diverges().shows("1 of 1 output differs");
    let program = scene.compile("run.c");
    scene.under("mock --faults skip.ron", &program).exits(1).says("wrong result at byte offset 0");
}

#[test]
fn included_files_need_not_be_there() {
    let scene = Scene::new();
    scene.write("headers/factor.h", "#pragma once\n#define FACTOR 7\n");
    let app = App::scenario("special", "include").env("INCLUDE_DIR", scene.path("headers"));
    scene.record(&app).succeeds();
    std::fs::remove_dir_all(scene.path("headers")).unwrap();
    scene.cltape("rerun run.cltape").succeeds();
    scene.bare(&scene.exported()).succeeds();
    assert!(!scene.text("run.c").contains("headers"));
}

#[test]
fn another_driver_gets_the_sources_of_binaries() {
    let (pocl, rusticl) = (Scene::new(), Scene::on(Driver::Rusticl));
    pocl.record(&App::scenario("programs", "binaries")).succeeds();
    assert!(pocl.calls("run.cltape").contains(&"clCreateProgramWithBinary".into()));
    rusticl.write("run.cltape", pocl.read("run.cltape"));
    rusticl.cltape("rerun run.cltape").succeeds().shows("rerun     llvmpipe");
    pocl.cltape("rerun run.cltape -o same.cltape").succeeds();
    assert!(pocl.calls("same.cltape").contains(&"clCreateProgramWithBinary".into()));
}

#[test]
fn reading_back_finds_the_first_kernel_that_differs() {
    let scene = Scene::new();
    scene.write("wrong.ron", WRONG);
    scene.record(&buried("pipeline")).succeeds();
    let rerun = |options: &str| scene.cltape(&format!("rerun run.cltape {options}"));
    rerun("--faults wrong.ron").diverges().shows(r#"first kernel "twice", argument 0 (values)"#);

    let first = r#"first kernel "scale", argument 1 (out)"#;
    rerun(&format!("--faults wrong.ron --read-back --reference {POCL}")).diverges().shows(first);
    rerun("--read-back -o good.cltape").succeeds();
    rerun("--read-back -o bad.cltape --faults wrong.ron").diverges();
    scene
        .cltape("diff good.cltape bad.cltape")
        .diverges()
        .shows(first)
        .shows("float values differ");
}

#[test]
fn an_error_ends_the_rerun_and_is_shown() {
    let scene = Scene::new();
    scene.record(&buried("pipeline")).succeeds();
    let ran = scene.cltape("rerun run.cltape --fail clCreateKernel:3=CL_OUT_OF_RESOURCES");
    ran.diverges()
        .shows("clCreateKernel of kernel \"scale\"\n  recorded  CL_SUCCESS\n  rerun     CL_OUT_OF_RESOURCES\n")
        .shows("so the calls after it were not issued");
    let ran = scene.cltape("rerun run.cltape --fail clFlush=hang --timeout 3");
    ran.diverges().shows("recorded  no crash or hang\n  rerun     a hang in clFlush");
}

#[test]
fn a_crash_on_a_thread_of_the_driver_repeats() {
    let scene = Scene::new();
    scene.record(&App::scenario("special", "local-abort-sleep")).dies_of(Signal::ABORT);
    scene.cltape("rerun run.cltape").succeeds().shows("both ended by SIGABRT");
}

#[test]
fn what_cannot_be_issued_is_named() {
    let (scene, empty) = (Scene::new(), Scene::on(Driver::None));
    scene.record(&App::scenario("special", "native")).succeeds();
    scene.cltape("rerun run.cltape").says("clEnqueueNativeKernel, with a native kernel");
    scene.record(&App::scenario("special", "system-svm")).succeeds();
    scene.cltape("rerun run.cltape").says("clSetKernelArgSVMPointer, with system SVM").succeeds();
    scene.record(&buried("blocked")).succeeds();
    scene.write("cut.cltape", &scene.read("run.cltape")[..200]);
    scene.cltape("rerun cut.cltape").refuses("holds no call of an application");
    scene.cltape("rerun run.cltape --device nothing").refuses("nothing");
    scene.cltape("rerun run.cltape --process 2").refuses("has 1 process");
    empty.write("run.cltape", scene.read("run.cltape"));
    empty.cltape("rerun run.cltape").refuses("there is no OpenCL device to run on");
}
