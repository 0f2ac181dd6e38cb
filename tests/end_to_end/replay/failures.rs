//! Crashes, hangs and failures replay as they were recorded, and what cannot replay says so.

use cltape_format::session::status;
use rustix::process::Signal;

use crate::harness::{App, Driver, Scene};

fn special(name: &str) -> App {
    App::scenario("special", name)
}

#[test]
fn a_drivers_crash_replays_with_no_driver() {
    for (name, signal, call) in [
        ("local-abort", Signal::ABORT, "clEnqueueNDRangeKernel(kernel \"share\")"),
        ("local-abort-sleep", Signal::ABORT, "clEnqueueNDRangeKernel(kernel \"share\")"),
        ("crash-in-call", Signal::SEGV, "clEnqueueMarkerWithWaitList"),
    ] {
        let (board, desk) = (Scene::new(), Scene::on(Driver::None));
        let output = board.record(&special(name)).dies_of(signal).stdout;
        desk.write("run.cltape", board.read("run.cltape"));
        desk.replay(&special(name)).dies_of(signal).prints(&output).says(call);
    }
}

#[test]
fn an_empty_dispatch_slot_crashes_as_it_does_bare() {
    let (scene, app) = (Scene::on(Driver::Rusticl), App::scenario("programs", "sub-devices"));
    scene.bare(&app).dies_of(Signal::SEGV);
    scene.record(&app).dies_of(Signal::SEGV);
    scene.replay(&app).dies_of(Signal::SEGV).says("at clCreateSubDevices");
}

#[test]
fn the_applications_own_crash_is_not_replayed() {
    for name in ["own-crash", "own-crash-thread"] {
        let (scene, app) = (Scene::new(), special(name).env("CRASH_IF", "bug"));
        scene.write("bug", "");
        scene.record(&app).dies_of(Signal::ABORT);
        assert!(!scene.replay(&app).dies_of(Signal::ABORT).stderr.contains("driver's crash"));
        std::fs::remove_file(scene.path("bug")).unwrap();
        scene.replay(&app).diverges().says("at clEnqueueReadBuffer");
    }
}

#[test]
fn a_hang_replays_until_the_time_limit() {
    let (scene, app) = (Scene::new(), special("hang"));
    // A limit that a cold compile has used up would end the recording in another call.
    let mut limits = [1, 4, 16, 64].into_iter();
    let is_in_the_wait = |limit| {
        let recorded = scene.under(&format!("record -o run.cltape --timeout {limit}"), &app);
        recorded.stderr.contains("unfinished: clFinish")
            && recorded.exits(status::TIMED_OUT).stdout == "waiting\n"
    };
    let limit = limits.find(|&limit| is_in_the_wait(limit)).unwrap();
    let replayed = scene.under(&format!("replay run.cltape --timeout {limit}"), &app);
    insta::assert_snapshot!(replayed.exits(status::TIMED_OUT).prints("waiting\n").messages());
}

/// pocl is not flaky, so the capture is edited.
#[test]
fn a_call_that_failed_only_the_second_time_does_so_again() {
    let (scene, app) = (Scene::new(), special("twice"));
    scene.record(&app).succeeds().prints("0 made\n0 made\n0 made\n");
    let ron = scene.cltape("dump run.cltape --format ron").succeeds().stdout;
    let ron =
        ron.replace(r#"status: "CL_SUCCESS", result: "mem#2""#, r#"status: "CL_OUT_OF_RESOURCES""#);
    scene.write("run.ron", ron.replace(r#", result: "mem#3""#, ""));
    scene.cltape("pack run.ron -o run.cltape").succeeds();
    scene.replay(&app).succeeds().prints("0 made\n-5 NULL\n0 NULL\n");
    scene.replay(&app.env("TIMES", "4")).diverges().says("in doubt");
}

#[test]
fn what_a_capture_cannot_hold_is_named() {
    let scene = Scene::new();
    scene.record(&special("native")).succeeds().says("does not hold a native kernel");
    scene.cltape("info run.cltape").shows("not recorded a native kernel");
    scene.replay(&special("native")).diverges().says("a native kernel, which cannot be replayed");

    let (app, function) = (special("unknown-extension"), "clSetContentSizeBufferPoCL");
    scene.record(&app).succeeds().says(function).shows("PoCL: 0");
    scene.replay(&app).says("a buffer that has a content size");
}

#[test]
fn what_a_kernel_prints_is_replayed() {
    assert!(Scene::new().round_trip(&special("printf")).contains("kernel says 1"));
}

#[test]
fn svm_that_replay_cannot_follow_diverges() {
    let scene = Scene::new();
    for (name, cause) in [("svm-list", "stored inside data"), ("system-svm", "system SVM")] {
        scene.record(&special(name)).succeeds();
        scene.replay(&special(name)).diverges().says(cause);
    }
}
