//! The patterns of the benchmark that pile up state, at sizes where cltape changes its method.

use crate::harness::{App, Scene};

fn shape(name: &str, count: usize) -> App {
    App::compiled("bench/shapes.c").arg(name).arg(count.to_string())
}

#[test]
fn many_events_order_commands_as_few_do() {
    let names = "wait-list uploads stencil frames two-queues joined-queues waited-launches";
    for name in names.split(' ') {
        let (scene, app) = (Scene::new(), shape(name, 1200));
        scene.under("mock --check --device pocl", &app).succeeds();
        scene.record(&app).succeeds();
        scene.under("replay --require-all run.cltape", &app).succeeds();
    }
    let scene = Scene::new();
    scene
        .under("mock --check --device pocl", &shape("races", 100))
        .exits(1)
        .says("unordered_commands");
}

#[test]
fn more_mappings_than_linux_has_memory_areas_for_give_a_warning() {
    let ran = Scene::new().under("mock --check --device pocl", &shape("tiles", 34_000));
    ran.succeeds().says("more than 8192 mappings at once");
}
