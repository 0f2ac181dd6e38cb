//! The same stacks with the library alone, set up by variables.

use super::tour;
use crate::harness::{App, Scene};

fn with_library(scene: &Scene) -> App {
    scene.cltape("library lib").succeeds();
    tour().env("LD_LIBRARY_PATH", scene.path("lib/drop-in"))
}

#[test]
fn variables_choose_a_device_and_its_faults() {
    let scene = Scene::new();
    let app = with_library(&scene).env("CLTAPE_DEVICE", "mali-g610");
    scene.bare(&app).succeeds().shows("name: Mali-").shows("a copy of the results: right");
    scene.bare(&app.env("CLTAPE_DRY", "1")).succeeds().shows("a copy of the results: wrong");
    scene.write("rules.ron", r#"(rules: [(name: "idle", when: (call: clFlush), then: [Hang])])"#);
    let faulty = app
        .env("CLTAPE_FAULTS", "rules.ron")
        .env("CLTAPE_FAIL", "clCreateBuffer:1=NULL, clCreateBuffer:3=NULL");
    let ran = scene.bare(&faulty.env("CLTAPE_LEAKS", "1")).exits(1).shows("buffers: 010");
    ran.says("\"clCreateBuffer:3=NULL\" fired once").says("\"idle\" never fired").says("kernel#1");
}

#[test]
fn faults_alone_go_over_the_installed_driver() {
    let scene = Scene::new();
    let app = with_library(&scene).env("CLTAPE_FAIL", "clCreateBuffer:2=NULL");
    scene.bare(&app).exits(1).shows("name: pthread").shows("buffers: 101");
}

#[test]
fn a_replay_can_be_recorded() {
    let scene = Scene::new();
    let output = scene.record(&tour()).succeeds().stdout;
    let app = with_library(&scene).env("CLTAPE_REPLAY", "run.cltape").env("CLTAPE_RECORD", "raw");
    scene.bare(&app).succeeds().prints(&output);
    scene.cltape("pack raw -o again.cltape").succeeds();
    scene.cltape("info again.cltape").shows("a replay of another capture");
    scene.under("replay again.cltape", &tour()).succeeds().prints(&output);
}

#[test]
fn a_wrong_setting_fails_the_run() {
    let scene = Scene::new();
    let app = with_library(&scene).env("CLTAPE_DEVICE", "mali-g610");
    for (name, value, cause) in [
        ("CLTAPE_DEVICE", "mali-g61", "mali-g610"),
        ("CLTAPE_DRY", "yes", "set it to 1 or 0"),
        ("CLTAPE_SEED", "x", "CLTAPE_SEED"),
        ("CLTAPE_SCHEDULE", "lazy", "late"),
        ("CLTAPE_FAIL", "clFinish", "CALL=ERROR"),
        ("CLTAPE_REPLAY", "run.cltape", "only one of"),
    ] {
        scene.bare(&app.env(name, value)).exits(125).says(cause);
    }
}

#[test]
fn an_old_loader_that_adds_no_separator_finds_the_library() {
    let (scene, app) = (Scene::new(), App::shell("cat ${OCL_ICD_VENDORS}cltape.icd"));
    scene.write("old.c", r#"const char reads[] = "OCL_ICD_VENDORS";"#);
    scene.bare(&App::shell("cc -shared old.c -o libOpenCL.so.1")).succeeds();
    let app = app.env("LD_LIBRARY_PATH", scene.path(""));
    scene.under("mock --device pocl", &app).succeeds().shows("libcltape.so");
}
