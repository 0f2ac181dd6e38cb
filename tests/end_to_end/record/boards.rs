//! What a small board needs of the recorder, and captures from other machines.

use crate::harness::{App, Driver, Scene, checkout};

fn bench(mode: &str, count: &str) -> App {
    App::compiled("tests/workloads/clbench.c").args([mode, count])
}

#[test]
fn the_size_limit_stops_recording_cleanly() {
    let scene = Scene::new();
    for (app, limit) in [(bench("launch", "10000"), "1M"), (bench("transfer", "2"), "40M")] {
        let output = scene.bare(&app).succeeds().stdout;
        let recorded = scene.under(&format!("record -o run.cltape --max-size {limit}"), &app);
        recorded.succeeds().prints(&output).says(&format!("it reached the size limit of {limit}"));
        assert!(scene.read("run.cltape").len() < 40 << 20);
        assert!(!scene.cltape("info run.cltape").succeeds().stdout.contains("unfinished"));
        scene.under("replay run.cltape --timeout 300", &app).diverges().says("size limit");
    }
}

#[test]
fn sync_puts_each_call_on_the_disk() {
    let (scene, app) = (Scene::new(), App::scenario("transfers", "write-rect"));
    let syncs = |option| {
        let traced =
            App::new("strace").args(["-fyo", "trace", "-e", "fdatasync"]).arg(app.program());
        scene
            .under(&format!("record -o run.cltape {option}"), &traced.arg("write-rect"))
            .succeeds();
        String::from_utf8(scene.read("trace")).unwrap().matches(".calls>").count()
    };
    let (without, with) = (syncs(""), syncs("--sync"));
    let calls = scene.cltape("dump run.cltape").stdout.matches(") = ").count();
    assert!(
        calls > 10 && with >= calls && without == 0,
        "{with} and {without} syncs for {calls} calls"
    );
}

#[test]
fn recording_adds_little_memory_however_long_the_run() {
    let scene = Scene::new();
    let peak = "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True, capture_output=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)";
    for (mode, count) in [("args", "1100000"), ("transfer", "4")] {
        scene.bare(&bench(mode, "1")).succeeds();
        let app = App::new("/usr/bin/python3").args(["-c", peak]).arg(bench(mode, count).program());
        let app = app.args([mode, count]);
        let kibibytes =
            |app: &App| scene.bare(app).succeeds().stdout.trim().parse::<u64>().unwrap();
        scene.cltape("library out").succeeds();
        let recorded = app.env("LD_LIBRARY_PATH", "out/drop-in").env("CLTAPE_RECORD", mode);
        let (bare, recorded) = (kibibytes(&app), kibibytes(&recorded));
        assert!(recorded < bare + (32 << 10), "{mode}: {recorded} KiB against {bare}");
        let raw = scene
            .path(mode)
            .read_dir()
            .unwrap()
            .map(|file| file.unwrap().metadata().unwrap().len());
        assert!(raw.sum::<u64>() > 32 << 20, "{mode} is too short a run to show a leak");
    }
}

#[test]
fn captures_from_other_machines_replay_with_no_driver() {
    let (app, scene) = (bench("launch", "100"), Scene::on(Driver::None));
    let test =
        App::cltape("test --project").arg(checkout("captures/clbench.ron")).env("CI", "true");
    scene.bare(&test.env("PATH", app.program().parent().unwrap())).succeeds().shows("3 passed");

    let expected = Scene::new().bare(&app).succeeds().stdout;
    for machine in ["pocl-armv7", "pocl-aarch64", "nvidia-h200"] {
        let replay = |name, app: &App| {
            std::fs::copy(checkout("captures").join(machine).join(name), scene.path("run.cltape"))
                .unwrap();
            scene.under("replay run.cltape --require-all", app).succeeds()
        };
        replay("clbench-launch.cltape", &app).prints(&expected);
        replay("edges.cltape", &App::example())
            .shows("path: tiled kernel")
            .shows("checksum: 4bd7e639");
    }
}
