//! Many processes in one capture, and any subset of a suite in any order.

use crate::harness::{App, Driver, Scene};

fn sorted(output: &str) -> Vec<&str> {
    let mut lines: Vec<_> = output.lines().collect();
    lines.sort_unstable();
    lines
}

#[test]
fn tests_that_share_a_context_and_an_input_replay_in_any_order() {
    let (scene, app) = (Scene::new(), App::scenario("special", "suite"));
    scene.round_trip(&app);
    for order in ["b", "cba", "aacab"] {
        let app = app.env("ORDER", order);
        scene.replay(&app).succeeds().prints(&scene.bare(&app).stdout);
    }
}

#[test]
fn the_processes_of_make_replay_alone_or_in_parallel() {
    let (scene, program) = (Scene::new(), App::compiled("tests/programs/transfers.c"));
    let names = scene.bare(&program).stdout.replace('\n', " ");
    let makefile = format!("test: {names}\n{names}:\n\t@{} $@\n", program.program().display());
    scene.write("Makefile", makefile);
    let make = App::new("make").arg("-j4");
    let output = scene.record(&make).succeeds().stdout;
    let replayed = scene.under("replay run.cltape --require-all", &make).succeeds().stdout;
    assert_eq!(sorted(&replayed), sorted(&output));
    let one = program.arg("write-rect");
    scene.replay(&one).succeeds().prints(&scene.bare(&one).stdout);
}

#[test]
fn a_pytest_suite_replays_in_part_or_over_workers() {
    let scene = Scene::new();
    let suite = crate::harness::checkout("tests/workloads/pytest_suite.py");
    let pytest = App::new("/usr/bin/python3")
        .args(["-B", "-m", "pytest", "-p", "no:cacheprovider"])
        .arg(suite);
    scene.record(&pytest.args(["-n", "2"])).succeeds().says("of 2 processes").shows("6 passed");
    for workers in ["0", "3"] {
        let all = pytest.args(["-n", workers]);
        scene.under("replay run.cltape --require-all", &all).succeeds().shows("6 passed");
    }
    scene.replay(&pytest.args(["-k", "5"])).succeeds().shows("1 passed").says("replayed 1 of 6");
}

#[test]
fn a_forked_child_is_a_process_of_its_own() {
    let scene = Scene::new();
    assert!(scene.round_trip(&App::scenario("special", "fork")).contains("child: device"));
    scene.cltape("info run.cltape").shows(", forked)");
}

#[test]
fn a_capture_grows_by_one_test() {
    let scene = Scene::new();
    let tests = ["1", "2", "3"].map(|seed| App::scenario("transfers", "write-rect").arg(seed));
    let first = scene.record(&tests[0]).succeeds().stdout;
    scene.replay(&tests[1]).diverges();
    let appending = [&tests[1], &tests[2]]
        .map(|test| scene.start(&test.under("record --append -o run.cltape")));
    let [second, third] = appending.map(|running| running.wait().succeeds().stdout);
    for (test, output) in tests.iter().zip([first, second, third]) {
        scene.replay(test).succeeds().prints(&output);
    }

    let other = Scene::on(Driver::Rusticl);
    other.write("run.cltape", scene.read("run.cltape"));
    other.under("record --append -o run.cltape", &tests[0]).exits(125).says("cannot append");
    assert!(other.read("run.cltape") == scene.read("run.cltape"));
}

#[test]
fn a_later_process_finds_what_only_another_recorded_process_did() {
    let (scene, program) = (Scene::new(), App::compiled("tests/end_to_end/suite/planted.c"));
    // The command lines are equal, so each process stands for the recorded one at its position.
    let each = App::shell(r#"for bug in $BUGS; do BUG=$bug "$1" || exit; done"#);
    let app = |bugs| each.arg(program.program()).env("BUGS", bugs);
    scene.round_trip(&app("none none none fixed-group"));
    scene.under("replay run.cltape --require-all", &app("none fixed-group none none")).succeeds();
    scene.under("replay run.cltape --require-all", &app("none none none")).diverges();
}
