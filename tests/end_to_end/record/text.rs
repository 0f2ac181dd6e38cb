//! `info`, `dump` and `pack`, on the committed capture of the example.

use crate::harness::{App, Driver, Scene, checkout};

fn scene() -> Scene {
    let scene = Scene::on(Driver::None);
    std::fs::copy(checkout("captures/pocl/edges.cltape"), scene.path("run.cltape")).unwrap();
    scene
}

fn ron(scene: &Scene) -> String {
    scene.cltape("dump run.cltape --format ron").succeeds().stdout
}

#[test]
fn info_and_dump_are_as_reviewed() {
    let scene = scene();
    insta::assert_snapshot!("info", scene.cltape("info run.cltape").succeeds().stdout);
    insta::assert_snapshot!("dump", scene.cltape("dump run.cltape").succeeds().stdout);
    let json = scene.cltape("dump run.cltape --format json").succeeds().stdout;
    let json: serde_json::Value = serde_json::from_str(&json).unwrap();
    assert_eq!(json["run"]["exit"]["Status"], 0);
}

#[test]
fn ron_as_editors_save_it_packs_to_the_same_capture() {
    let scene = scene();
    let clean = ron(&scene);
    let utf16 = format!("\u{feff}{clean}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let saved = [clean.clone(), clean.replace('\n', "\r\n"), format!("\u{feff}{clean}")];
    for bytes in saved.map(String::into_bytes).into_iter().chain([utf16]) {
        scene.write("run.ron", bytes);
        scene.cltape("pack run.ron -o run.cltape").succeeds();
        assert!(ron(&scene) == clean);
    }
}

#[test]
fn an_edited_answer_is_replayed() {
    let scene = scene();
    let before = scene.replay(&App::example()).succeeds().stdout;
    let name = before.lines().next().unwrap().strip_prefix("device: ").unwrap();
    scene.write("run.ron", ron(&scene).replace(name, &name.to_uppercase()));
    scene.cltape("pack run.ron -o run.cltape").succeeds();
    scene.replay(&App::example()).succeeds().prints(&before.replace(name, &name.to_uppercase()));
}

#[test]
fn a_mistake_in_ron_is_named_with_its_line() {
    let scene = scene();
    let (clean, capture) = (ron(&scene), scene.read("run.cltape"));
    for (right, wrong, cause) in [
        ("clCreateKernel(", "clCreateKernal(", "clCreateKernal is not an OpenCL function"),
        ("kernel_name:", "name:", "it has no parameter name"),
        ("\"CL_SUCCESS\"", "\"CL_SUCESS\"", "\"CL_SUCESS\" is not a constant"),
        ("thread: 1", "thread:\u{a0}1", "replace the no-break space"),
        ("thread: 1", "\u{1b}[1mthread: 1", "colour codes"),
        ("version: 2", "version: 9", "upgrade cltape"),
    ] {
        let line = clean.lines().position(|line| line.contains(right)).unwrap() + 1;
        scene.write("run.ron", clean.replacen(right, wrong, 1));
        scene.cltape("pack run.ron -o run.cltape").refuses(cause).says(&format!("line {line},"));
        assert!(scene.read("run.cltape") == capture);
    }
}
