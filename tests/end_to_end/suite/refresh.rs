//! `cltape test --fallback` in CI, and `cltape refresh` on the device.

use super::text;
use crate::harness::{App, Scene, checkout};

/// A project whose application launches a kernel with the value in a file, and reads the result.
fn project(captures: &str) -> Scene {
    let (scene, program) = (Scene::new(), App::compiled("tests/programs/interpret.c"));
    let script = format!(
        "{} \"launch 0 0 1 0 $(cat value) 0\" 'read 0 1 0 0 0 0'",
        program.program().display()
    );
    let case = format!("(name: \"app\", command: [\"sh\", \"app.sh\"], captures: [{captures}])");
    scene.write("cltape.ron", format!("(test: (cases: [{case}]))"));
    scene.write("app.sh", script);
    scene.write("value", "1");
    scene
}

#[test]
fn a_change_passes_as_partly_emulated_until_it_is_refreshed() {
    let scene = project(r#""captures/board.cltape""#);
    scene.cltape("refresh").succeeds().shows("captures/board.cltape: recorded 1 launch on ");
    scene.cltape("refresh").succeeds().prints("captures/board.cltape: up to date\n");
    scene.cltape("test --update").succeeds();

    scene.write("value", "2");
    scene.cltape("test").diverges();
    scene
        .cltape("test --fallback")
        .succeeds()
        .shows("partly emulated")
        .shows("need the device: blend (1)");
    scene.cltape("test --fallback --update").succeeds();
    assert!(
        text(&scene, "snapshots/app@board.replay.snap").contains("ran on: replay, partly emulated")
    );

    scene.cltape("refresh").succeeds().shows("dropped 1 of the old");
    scene.cltape("test --fallback").succeeds().shows("1 launch verified on ").shows(", 0 emulated");
    scene.write("app.sh", text(&scene, "app.sh").replace("read 0 1", "read 0 0"));
    scene.cltape("test --fallback").exits(1).shows("changed");
    assert_eq!(scene.files(), ["app.sh", "captures", "cltape.ron", "snapshots", "value"]);
}

#[test]
fn the_captures_of_other_devices_are_left_alone() {
    let scene = project(r#""mali.cltape", "here.cltape", "vivante.cltape""#);
    let mali = std::fs::read(checkout("captures/mali-g610/edges.cltape")).unwrap();
    scene.write("mali.cltape", &mali);
    let ran = scene.cltape("refresh").succeeds().shows("stale, and left alone; refresh it on Mali");
    ran.shows("here.cltape: missing, and left alone");
    scene.cltape("refresh --only here").succeeds().shows("here.cltape: recorded");
    scene.cltape("refresh").succeeds().shows("vivante.cltape: missing, and left alone");
    assert!(scene.read("mali.cltape") == mali && !scene.path("vivante.cltape").exists());
}

#[test]
fn a_capture_keeps_its_other_commands_and_survives_a_recording_that_does_not_replay() {
    let scene = project("");
    let (app, other) = (App::new("sh").arg("app.sh"), App::scenario("transfers", "write-rect"));
    scene.record(&app).succeeds();
    scene.under("record --append -o run.cltape", &other).succeeds();
    scene.write("value", "2");
    scene.under("refresh run.cltape", &app).succeeds().shows("kept ");
    scene.replay(&app).succeeds();
    scene.replay(&other).succeeds();

    let before = scene.read("run.cltape");
    scene.write("app.sh", text(&scene, "app.sh").replace("$(cat value)", "$$"));
    scene.under("refresh run.cltape", &app).exits(1).shows("the new recording does not replay");
    assert!(scene.read("run.cltape") == before);
}
