//! No false alarms: correct programs have no finding, and give their usual results.

use std::fs;

use crate::harness::{App, Scene, checkout};

/// Each scenario checks its own results. Some make wrong calls on purpose.
fn assert_clean(programs: &[&str]) {
    let scene = Scene::new();
    let on_purpose = ["refused_call", "device_limit", "missing_feature", "build_error"];
    let suppressions = on_purpose.map(|name| format!("(name: {name:?})")).join(", ");
    scene.write("cltape.ron", format!("(check: (suppress: [{suppressions}]))"));
    for program in programs {
        let app = App::compiled(&format!("tests/programs/{program}.c"));
        for name in scene.bare(&app).succeeds().stdout.lines() {
            let ran = scene.under("mock --check --device pocl", &app.arg(name));
            match name {
                // It writes its memory with no map, to test the recorder.
                "host-ptr-direct" => ran.exits(1).says("error[host_pointer_unmapped]"),
                _ => ran.succeeds(),
            };
        }
    }
}

#[test]
fn transfers_and_memory() {
    assert_clean(&["transfers", "memory"]);
}

#[test]
fn events_and_images() {
    assert_clean(&["events", "images"]);
}

#[test]
fn clblast() {
    let expected = fs::read_to_string(checkout("tests/workloads/expected/clblast_sgemm.txt"));
    let ran =
        Scene::new().under("mock --check --device mali-g610", &App::workload("clblast_sgemm.sh"));
    ran.succeeds().prints(&expected.unwrap());
}
