//! The project file, and choosing among its cases.

use super::{planted, text};
use crate::harness::{App, Driver, Scene};

/// Every field. Each later release must read it as it is.
const FROZEN: &str = r#"(
    rules: [Source("// run \\d+")],
    test: (
        snapshots: "kept",
        defaults: (devices: ["mali-t628*"], timeout: 60, env: {"A": "default", "B": "default"}, dry: true),
        cases: [
            (
                name: "words", command: ["say"], path: ["bin"], folder: "data", env: {"B": "own"},
                devices: ["pocl", "board.ron"], filters: [("(d)efault", "${1}.")], drop_in: true,
            ),
            (command: ["./planted"], faults: ["rules.ron"], fail: ["clFlush=-5"], seed: 1, schedule: "late"),
            (name: "replayed", command: ["./planted"], captures: ["*.cltape"], match: "strict", allow_unused: true),
        ],
    ),
)"#;

fn project() -> Scene {
    let scene = Scene::new();
    scene.write("cltape.ron", FROZEN);
    scene.write("board.ron", r#"(extends: "vc4cl")"#);
    scene.write("rules.ron", "(rules: [(when: (call: clCreateBuffer), then: [Fail(-4)])])");
    scene.write("bin/say", "#!/bin/sh\necho $A $B ${PWD##*/}");
    let set_up = "chmod +x bin/say; mkdir data; cp \"$1\" .";
    scene.bare(&App::shell(set_up).arg(planted().program())).succeeds();
    scene.record(&planted()).succeeds();
    scene
}

fn cases(table: &str) -> Vec<&str> {
    let rows =
        table.lines().skip(1).take_while(|row| !row.is_empty() && !row.starts_with("warning"));
    rows.filter_map(|row| row.split_whitespace().nth(1)).collect()
}

#[test]
fn a_project_file_gives_the_matrix_from_any_folder() {
    let scene = project();
    let all = scene.cltape("test --update").succeeds().stdout;
    let mali = ["planted@mali-t628", "planted@mali-t628-no-node", "planted@mali-t628-r3p0"];
    let mut found = cases(&all);
    found[2..5].sort();
    assert_eq!(
        found,
        [&["words@pocl", "words@board"][..], &mali, &["replayed@run.replay"]].concat()
    );
    assert!(text(&scene, "kept/words@board.snap").contains("\n  d. own data\n"));
    assert!(text(&scene, "kept/planted@mali-t628.snap").contains("error -4"));

    let below = App::shell("cd data && exec \"$@\"").arg(crate::harness::CLTAPE).arg("test");
    scene.bare(&below).succeeds().shows("6 passed");
    scene.cltape("test --only board --only replayed").succeeds().shows("2 passed");
    scene.cltape("test --only nothing").refuses("--only");
    let shards = ["1/2", "2/2"]
        .map(|shard| scene.cltape(&format!("test --shard {shard}")).succeeds().stdout);
    let all = cases(&all);
    assert_eq!(
        [cases(&shards[0]), cases(&shards[1])],
        [[all[0], all[2], all[4]], [all[1], all[3], all[5]]]
    );

    scene.write("kept/gone@pocl.snap", "");
    scene
        .cltape("test --only board")
        .succeeds()
        .says("no case has the snapshot kept/gone@pocl.snap");
}

#[test]
fn a_mistake_gets_its_line_and_column() {
    let scene = project();
    for (right, wrong, help) in [
        ("timeout", "timout", "did you mean `timeout`"),
        ("mali-t628*", "mali-t682", "mali-t628"),
        ("*.cltape", "*.tape", "no file matches"),
        ("late", "lait", "late"),
        ("clFlush", "clFlsh", "`clFlush`"),
        ("(d)efault", "(default", "not a regular expression"),
        ("rules.ron", "missing.ron", "No such file"),
        ("data", "nowhere", "no folder"),
        ("Source", "Sauce", "`Source`"),
    ] {
        let before = &FROZEN[..FROZEN.find(right).unwrap()];
        let (line, column) =
            (before.split('\n').count(), before.rsplit('\n').next().unwrap().len() + 1);
        scene.write("cltape.ron", FROZEN.replacen(right, wrong, 1));
        let place = format!("cltape.ron: line {line}, column {column}: ");
        scene.cltape("test").exits(125).prints("").says(&place).says(help);
    }
}

#[test]
fn init_writes_a_project_that_runs_and_overwrites_none() {
    let scene = Scene::on(Driver::None);
    scene.cltape("test").refuses("cltape init");
    scene.cltape("init --device mali-t682 -- true").exits(125).says("mali-t628");
    scene.under("init", &App::new("echo").arg("\"quoted\" \\ (text)")).succeeds();
    scene.cltape("test --update").succeeds().shows("4 updated");
    assert!(text(&scene, "snapshots/echo@mali-g610.snap").contains("\"quoted\" \\ (text)"));
    scene.cltape("init -- false").refuses("not overwritten");
    scene.cltape("test").succeeds();
}
