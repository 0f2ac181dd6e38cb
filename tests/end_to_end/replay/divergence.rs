//! A run that asks something else of the device fails, with a message worth reading.

use crate::harness::{App, Driver, Scene, checkout};

fn special(name: &str) -> App {
    App::scenario("special", name)
}

#[test]
fn another_seed_names_the_call_and_the_field() {
    let scene = Scene::on(Driver::None);
    std::fs::copy(checkout("captures/pocl/edges.cltape"), scene.path("run.cltape")).unwrap();
    std::fs::copy(App::example().program(), scene.path("edges")).unwrap();
    let app = App::new("./edges");
    scene.replay(&app).succeeds().shows("path: tiled kernel");
    insta::assert_snapshot!(scene.replay(&app.args(["--seed", "2"])).diverges().own_messages());
}

#[test]
fn a_swallowed_divergence_fails_the_run() {
    let (scene, app) = (Scene::new(), special("swallow"));
    scene.record(&app).succeeds();
    insta::assert_snapshot!(scene.replay(&app.arg("7")).diverges().own_messages());
}

#[test]
fn an_argument_that_was_right_once_may_be_wrong_later() {
    let (scene, app) = (Scene::new(), special("set-again"));
    scene.record(&app).succeeds();
    scene.replay(&app).succeeds();
    for mistake in ["size", "released"] {
        scene.replay(&app.env("MISTAKE", mistake)).diverges().says("diverged at clSetKernelArg");
    }
}

#[test]
fn a_fallback_to_the_cpu_fails_the_run() {
    let (scene, app) = (Scene::new(), special("fallback"));
    let output = scene.round_trip(&app);
    let (all, half) = (app.env("FALLBACK", "all"), app.env("FALLBACK", "half"));
    scene.replay(&all).diverges().prints(&output).says("the run enqueued nothing");
    scene.replay(&App::new("true")).diverges().says("the run enqueued nothing");
    scene.replay(&half).succeeds().says("replayed 1 of 2 recorded launches");
    insta::assert_snapshot!(
        scene.under("replay run.cltape --require-all", &half).diverges().own_messages()
    );
}

#[test]
fn an_included_file_may_move_but_not_change() {
    let scene = Scene::new();
    let app = |folder| special("include").env("INCLUDE_DIR", scene.path(folder));
    for (folder, factor) in [("here", 3), ("moved", 3), ("edited", 4)] {
        scene.write(
            &format!("{folder}/factor.h"),
            format!("// A header\n#define FACTOR {factor}\n"),
        );
    }
    let output = scene.round_trip(&app("here"));
    scene.replay(&app("moved")).succeeds().prints(&output);
    scene.replay(&app("gone")).succeeds().says("\"factor.h\" was not found, so it is unchecked");
    let edited = scene.replay(&app("edited")).diverges().says("likely cause: a changed kernel");
    edited
        .says("the included file \"factor.h\" differs")
        .says("  -#define FACTOR 3\n  +#define FACTOR 4");
}

#[test]
fn a_race_matches_only_the_same_race() {
    let (scene, ordered) = (Scene::new(), special("race"));
    let racing = ordered.env("RACE", "1");
    scene.round_trip(&ordered);
    scene.replay(&racing).diverges().says("it races with clEnqueueWriteBuffer");
    scene.round_trip(&racing);
    scene.replay(&ordered).diverges();
}

#[test]
fn a_cache_of_binaries_is_named() {
    let (scene, app) = (Scene::new(), special("cached"));
    // The recording loads a binary that it did not see being built.
    scene.bare(&app).succeeds();
    scene.record(&app).succeeds();
    scene.replay(&app).succeeds();
    std::fs::remove_file(scene.path("program.bin")).unwrap();
    scene
        .replay(&app)
        .diverges()
        .says("likely cause: the application keeps a cache of program binaries");
}
