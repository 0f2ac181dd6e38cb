//! Bad input gets one clear line, and loses nothing.

use cltape_format::session::status;

use crate::harness::{App, Driver, Scene, checkout};

fn capture() -> Vec<u8> {
    std::fs::read(checkout("captures/pocl/edges.cltape")).unwrap()
}

#[test]
fn a_file_that_is_not_a_capture_is_refused() {
    let scene = Scene::new();
    scene.write("empty", "");
    scene.write("foreign", "\x7fELF");
    scene.write("newer", b"CLTAPE\r\n\x63\0\0\0");
    scene.write("pointer", "version https://git-lfs.github.com/spec/v1\n");
    scene.write("text-mode", [&b"CLTAPE\n"[..], &capture()[8..]].concat());
    scene.write("folder/file", "");
    let mut messages = String::new();
    for name in ["missing", "empty", "foreign", "newer", "pointer", "text-mode", "folder"] {
        let message = scene.cltape(&format!("replay {name} -- touch ran")).refuses(name).stderr;
        for command in ["info", "dump"] {
            scene.cltape(&format!("{command} {name}")).refuses(&message).prints("");
        }
        messages += &message;
    }
    assert!(!scene.path("ran").exists());
    insta::assert_snapshot!(messages);
}

#[test]
fn a_failed_recording_keeps_the_capture_that_was_there() {
    let scene = Scene::on(Driver::None);
    scene.write("run.cltape", capture());
    scene.write("not-executable", "");
    let mut messages = String::new();
    for (arguments, status) in [
        ("-- clinfo", status::FAILED),
        ("--driver no-such-driver.so -- clinfo", status::FAILED),
        ("--driver libm.so.6 -- clinfo", status::FAILED),
        ("--driver /etc/OpenCL/vendors/pocl.icd -- no-such-command", status::NOT_FOUND),
        ("--driver /etc/OpenCL/vendors/pocl.icd -- ./not-executable", status::CANNOT_RUN),
        ("--driver /etc/OpenCL/vendors/pocl.icd -- true", status::FAILED),
        ("--driver /etc/OpenCL/vendors/pocl.icd -- false", status::FAILED),
    ] {
        messages +=
            &scene.cltape(&format!("record -o run.cltape {arguments}")).exits(status).stderr;
        assert!(scene.read("run.cltape") == capture(), "{arguments}");
        assert_eq!(scene.files(), ["not-executable", "run.cltape"]);
    }
    insta::assert_snapshot!(messages);
}

#[test]
fn only_a_capture_is_overwritten() {
    let scene = Scene::new();
    scene.write("main.c", "int main;");
    scene.cltape("record -o main.c -- clinfo").refuses("is not overwritten");
    assert_eq!(scene.read("main.c"), b"int main;");
    scene.cltape("record -o . -- clinfo").refuses("is a folder");
    scene
        .cltape("record -o missing/run.cltape -- clinfo")
        .refuses("cannot write missing/run.cltape");
}

#[test]
fn a_recording_that_runs_out_of_room_leaves_the_application_alone() {
    let scene = Scene::new();
    scene.write("run.cltape", capture());
    let bench = App::compiled("tests/workloads/clbench.c");
    scene.bare(&bench.args(["args", "1"])).succeeds();
    let limited = App::shell("ulimit -f 4096; $1 args 200000 >/dev/null && echo unharmed");
    let ran = scene.record(&limited.arg(bench.program())).exits(status::FAILED);
    ran.prints("unharmed\n").says("recording stopped").says("run.cltape is unchanged");
    assert!(scene.read("run.cltape") == capture());

    let raw = scene.files().into_iter().find(|name| name.ends_with(".raw")).unwrap();
    scene.cltape(&format!("pack {raw} -o part.cltape")).succeeds().says("incomplete");
    scene.cltape("dump part.cltape").succeeds().shows("clSetKernelArg");
}

#[test]
fn a_capture_that_is_cut_short_gives_its_intact_part() {
    let (scene, whole) = (Scene::on(Driver::None), capture());
    scene.write("run.cltape", &whole[..whole.len() - 1]);
    scene.replay(&App::example()).succeeds().says("cut short").shows("path: tiled kernel");
    scene.write("run.cltape", &whole[..whole.len() - 200]);
    scene.replay(&App::example()).diverges().says("cut short");
}

#[test]
fn a_driver_that_runs_no_kernel_is_refused_or_labelled() {
    let (scene, app) = (Scene::new(), App::new("clinfo").arg("-l"));
    let record = |driver| {
        scene.under(&format!("record -o run.cltape --device vc4cl --driver {driver}"), &app)
    };
    record("no/such.so").refuses("there is no no/such.so");
    record("pocl.icd").refuses("there is no pocl.icd");
    record("libm.so.6 --engine driver").succeeds().says("this run is dry");
    scene.cltape("info run.cltape").shows("no kernel ran");
    record("/etc/OpenCL/vendors/pocl.icd").succeeds();
    assert!(!scene.cltape("info run.cltape").succeeds().stdout.contains("no kernel ran"));
}

#[test]
fn a_project_may_be_named_by_its_folder() {
    let scene = Scene::on(Driver::None);
    scene.write("run.cltape", capture());
    scene.write("project/cltape.ron", "(rules: [Nonsense])");
    scene
        .under("replay run.cltape --project project", &App::example())
        .exits(status::FAILED)
        .says("project/cltape.ron: line 1");
}
