//! Third-party applications print the same bare, recorded and replayed, again and again.

use std::fs;

use crate::harness::{App, Driver, Scene, checkout};

const REPLAYS: usize = 20;

/// Whether a run loads pocl, by the dynamic linker's own account.
fn loads_pocl(scene: &Scene, arguments: &str, app: &App) -> (bool, String) {
    fs::create_dir(scene.path("linker")).unwrap();
    let traced = app.env("LD_DEBUG", "files").env("LD_DEBUG_OUTPUT", scene.path("linker/log"));
    let output = scene.under(arguments, &traced).succeeds().stdout;
    let logs = fs::read_dir(scene.path("linker")).unwrap().map(|log| fs::read(log.unwrap().path()));
    let found =
        logs.map(Result::unwrap).any(|log| String::from_utf8_lossy(&log).contains("libpocl"));
    fs::remove_dir_all(scene.path("linker")).unwrap();
    (found, output)
}

/// Records with the caches that a bare run has left, and replays from an empty home. Gives the
/// output, and the scene of the replays.
fn check(app: &App, stable: fn(String) -> String) -> (String, Scene) {
    let warm = Scene::new();
    let expected = stable(warm.bare(app).succeeds().stdout);
    let (loaded, recorded) = loads_pocl(&warm, "record -o run.cltape", app);
    assert!(loaded);
    assert_eq!(stable(recorded.clone()), expected);

    let [cold, bare] = [Driver::Pocl, Driver::None].map(Scene::on);
    for scene in [&cold, &bare] {
        scene.write("run.cltape", warm.read("run.cltape"));
    }
    assert_eq!(loads_pocl(&cold, "replay run.cltape", app), (false, recorded.clone()));
    for _ in 1..REPLAYS {
        bare.under("replay run.cltape --require-all", app).succeeds().prints(&recorded);
    }
    (recorded, bare)
}

fn workload(app: &App, expected: &str) -> Scene {
    let (output, scene) = check(app, |output| output);
    let path = checkout(&format!("tests/workloads/expected/{expected}.txt"));
    assert_eq!(output, fs::read_to_string(path).unwrap());
    scene
}

fn seeded(script: &str) {
    let app = App::workload(script);
    let scene = workload(&app, script.split_once('.').unwrap().0);
    scene.replay(&app.arg("99")).diverges().says("likely cause: random input");
}

#[test]
fn clinfo() {
    // pocl derives its memory sizes from what is free.
    let without_sizes = |output: String| {
        let varies = |line: &&str| line.contains("MiB)") || line.contains("GiB)");
        output.lines().filter(|line| !varies(line)).collect()
    };
    assert!(check(&App::new("clinfo"), without_sizes).0.contains("Portable Computing Language"));
}

#[test]
fn clfft() {
    seeded("clfft_roundtrip.sh");
}

#[test]
fn clblast() {
    seeded("clblast_sgemm.sh");
}

#[test]
fn pyopencl_array() {
    seeded("pyopencl_array.py");
}

#[test]
fn opencv() {
    seeded("opencv_umat.py");
}

#[test]
fn ffmpeg() {
    workload(&App::workload("ffmpeg_filters.sh"), "ffmpeg_filters");
}

#[test]
fn ffmpeg_with_padded_rows() {
    let app = App::workload("ffmpeg_filters.sh").env("SIZE", "150x100");
    assert_eq!(check(&app, |output| output).0.lines().count(), 5);
}

#[test]
fn pyopencl_async() {
    workload(&App::workload("pyopencl_async.py"), "pyopencl_async");
}

#[test]
fn pyopencl_async_with_svm() {
    workload(&App::workload("pyopencl_async.py").arg("--svm"), "pyopencl_async_svm");
}

#[test]
fn piglit_in_eleven_processes() {
    workload(&App::workload("piglit_api.sh"), "piglit_api");
}

#[test]
fn the_example() {
    let (output, _) = check(&App::example(), |output| output);
    assert!(output.contains("path: tiled kernel"), "{output}");
}
