//! Recordings that CI can use, and the captures that a recording must not cost.

use crate::harness::{App, CLTAPE, Scene};

fn bench() -> App {
    App::compiled("tests/workloads/clbench.c").args(["launch", "2"])
}

#[test]
fn a_steady_recording_replays_memory_that_was_never_set() {
    let (scene, app) = (Scene::new(), App::compiled("tests/end_to_end/record/life.c").arg("heap"));
    scene
        .under("record --verify -o run.cltape", &app)
        .diverges()
        .says("no use in CI")
        .says("--steady");
    scene
        .under("record --append --steady -o run.cltape", &app)
        .refuses("not recorded with --steady");
    scene.under("record --steady --verify -o run.cltape", &app).succeeds().says("verified");
    scene.replay(&app).succeeds();
}

#[test]
fn a_steady_recording_in_a_warm_home_replays_in_a_cold_one() {
    for cache in ["$HOME/.boost_compute", "${XDG_CACHE_HOME:-$HOME/.cache}/hashcat"] {
        let script = format!("mkdir -p {cache}; cd {cache}; $1 cached && echo done > ~/result");
        let app = App::shell(&script).arg(App::scenario("special", "cached").program());
        let (board, desk) = (Scene::new(), Scene::new());
        board.bare(&app).succeeds();
        board.record(&app).succeeds().says("binaries that it did not build");
        board
            .under("record --verify -o run.cltape", &app)
            .diverges()
            .says("binaries that it did not build");

        std::fs::remove_file(board.path("../home/result")).unwrap();
        board.under("record --steady -o run.cltape", &app).succeeds();
        assert_eq!(board.read("../home/result"), b"done\n");
        desk.write("run.cltape", board.read("run.cltape"));
        for scene in [&desk, &desk, &board] {
            scene.replay(&app).succeeds();
        }
    }
}

#[test]
fn a_cache_that_steady_does_not_hide_is_warned_of() {
    let (scene, app) = (Scene::new(), App::scenario("special", "cached"));
    scene.bare(&app).succeeds();
    scene.under("record --steady -o run.cltape", &app).succeeds().says("empty it yourself");
}

#[test]
fn a_cold_recording_replays_on_the_cache_that_it_filled_with_a_linked_program() {
    let (scene, app) = (Scene::new(), App::scenario("special", "cached").env("LINKED", "1"));
    let output = scene.record(&app).succeeds().stdout;
    scene.cltape("dump run.cltape").shows("clLinkProgram");
    assert!(scene.path("program.bin").exists());
    scene.replay(&app).succeeds().prints(&output);
}

#[test]
fn a_capture_with_no_launch_is_of_no_use() {
    let scene = Scene::new();
    scene.cltape("record --verify -o run.cltape -- clinfo -l").diverges().says("holds no launch");
    assert_eq!(scene.files(), ["run.cltape"]);
}

#[test]
fn a_capture_of_another_device_or_with_launches_is_kept() {
    let scene = Scene::new();
    scene.under(
        "record -o run.cltape --device mali-g610 --dry",
        &App::scenario("special", "swallow"),
    );
    let board = scene.read("run.cltape");
    scene
        .record(&bench())
        .succeeds()
        .says("was recorded on a dry emulated Mali")
        .says("run.cltape.old");
    scene.record(&bench()).succeeds();
    let with_launches = scene.read("run.cltape");
    scene.record(&App::new("clinfo").arg("-l")).succeeds().says("and this run has none");
    assert_eq!(scene.files(), ["run.cltape", "run.cltape.old", "run.cltape.old2"]);
    assert!(
        scene.read("run.cltape.old") == board && scene.read("run.cltape.old2") == with_launches
    );
}

#[test]
fn the_suggested_command_keeps_the_device_and_the_earlier_run() {
    let (scene, app) = (Scene::new(), App::scenario("special", "swallow"));
    scene.under("record -o run.cltape --device mali-g610 --steady", &app).succeeds();
    let messages = scene.replay(&app.arg("7")).diverges().stderr;
    let line =
        messages.lines().find_map(|line| line.strip_prefix("help: to record again, run: cltape"));
    scene.bare(&App::shell(&format!("$1 {}", line.unwrap())).arg(CLTAPE)).succeeds();
    for app in [app.arg("7"), app] {
        scene.replay(&app).succeeds();
    }
    scene.cltape("info run.cltape").shows("emulated device (mali-g610)");
}

#[test]
fn a_run_that_uses_too_little_gets_its_real_cause() {
    let scene = Scene::new();
    scene.record(&bench()).succeeds();
    let dies = App::shell("clinfo -l; echo THE REASON >&2; exit 3");
    scene
        .under("test --capture run.cltape", &dies)
        .diverges()
        .shows("THE REASON")
        .shows("status 3");
    let idle = App::new("clinfo").arg("-l");
    scene.replay(&idle).diverges().says("--allow-empty");
    scene.under("replay run.cltape --allow-empty", &idle).succeeds();

    scene.write("cltape.ron", r#"(test: (defaults: (captures: ["run.cltape"])))"#);
    scene.under("test --update --allow-empty", &idle).succeeds().shows("clinfo@run.replay");
    let other = App::scenario("special", "fallback");
    scene.under("record --append -o run.cltape", &other).succeeds();
    scene.under("test", &other).diverges().shows("a later one has superseded");
}
