use super::buried;
use crate::harness::{App, Scene};

fn everything(scene: &Scene) -> String {
    scene.cltape("dump run.cltape --format ron").succeeds().stdout
}

#[test]
fn paths_and_the_command_line_go_and_it_still_replays() {
    let scene = Scene::new();
    scene.write("private/factor.h", "#define FACTOR 7\n");
    let app = App::scenario("special", "include").env("INCLUDE_DIR", scene.path("private"));
    let output = scene.record(&app).succeeds().stdout;
    let text = everything(&scene);
    assert!(text.contains("/private") && text.contains("special"), "{text}");

    scene.cltape("redact run.cltape -o run.cltape").succeeds().says("good for  everything");
    let text = everything(&scene);
    assert!(!text.contains("/private") && !text.contains("special"), "{text}");
    scene.replay(&app).succeeds().prints(&output);
    scene.cltape("rerun run.cltape").succeeds();

    scene.cltape("redact run.cltape --sources -o run.cltape").succeeds();
    assert!(!everything(&scene).contains("FACTOR"));
    scene.replay(&app).succeeds().prints(&output);
    scene.write("private/factor.h", "#define FACTOR 8\n");
    scene.replay(&app).diverges();
}

#[test]
fn hashes_of_inputs_replay_and_still_tell_other_inputs_apart() {
    let (scene, app) = (Scene::new(), buried("pipeline"));
    let output = scene.record(&app).succeeds().stdout;
    scene.write("whole.cltape", scene.read("run.cltape"));
    scene.cltape("redact whole.cltape --inputs -o run.cltape").succeeds().says("not rerun");
    // Three inputs of 1 KiB, which do not compress.
    assert!(scene.read("run.cltape").len() + 3000 < scene.read("whole.cltape").len());
    scene.replay(&app).succeeds().prints(&output);
    scene.replay(&app.arg("2")).diverges();
    scene.cltape("rerun run.cltape").refuses("redacted");
    scene.cltape("export run.cltape --format c -o run.c").refuses("redacted");

    scene.cltape("redact run.cltape --outputs -o run.cltape").succeeds().says("not replay");
    scene.replay(&app).exits(125).says("its outputs were redacted");
    scene.cltape("diff run.cltape whole.cltape").succeeds();
    scene.under("record -o other.cltape", &app.arg("2")).succeeds();
    scene.cltape("diff run.cltape other.cltape").diverges().shows("4 redacted outputs differ");
    scene.cltape("export run.cltape --format perfetto -o run.json").succeeds();
}

#[test]
fn hashes_of_sources_and_binaries_replay() {
    let binaries = App::scenario("programs", "binaries");
    for app in [binaries, App::workload("clblast_sgemm.sh"), App::workload("opencv_umat.py")] {
        let scene = Scene::new();
        let output = scene.record(&app).succeeds().stdout;
        assert!(everything(&scene).contains("get_global_id"));
        scene.cltape("redact run.cltape --inputs --sources -o run.cltape").succeeds();
        assert!(!everything(&scene).contains("get_global_id"));
        scene.replay(&app).succeeds().prints(&output);
    }
}
