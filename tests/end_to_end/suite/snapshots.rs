//! What changes a snapshot, what does not, and when one is written.

use rustix::process::Signal;

use super::{planted, text};
use crate::harness::{App, Driver, Scene, checkout, cuda_loader};

const TEST: &str = "test --device vivante-imx6 --schedule late";
const SNAPSHOT: &str = "snapshots/planted@vivante-imx6.snap";

#[test]
fn each_planted_bug_changes_the_snapshot() {
    let scene = Scene::new();
    scene.under(&format!("{TEST} --update"), &planted()).succeeds();
    let reviewed = text(&scene, SNAPSHOT);
    insta::assert_snapshot!(reviewed.replace("---\n", ""));
    scene.under(TEST, &planted()).succeeds().shows("1 passed");
    for (bug, change) in [
        ("fixed-group", "+  clEnqueueNDRangeKernel(twice): CL_INVALID_WORK_GROUP_SIZE"),
        ("missing-wait", "-  result 510\n+  result 0"),
        ("leaked-event", "+  event from clEnqueueReadBuffer"),
        ("fallback", "-  twice: 256"),
    ] {
        scene.under(TEST, &planted().env("BUG", bug)).exits(1).shows(change).shows("1 changed");
        assert_eq!(text(&scene, SNAPSHOT), reviewed);
    }
}

fn is_the_same_twenty_times(workload: &str, kernel: &str) {
    let (scene, app) = (Scene::new(), App::workload(workload));
    // OpenCV takes only the type of device that it is told to.
    let app = app.env("OPENCV_OPENCL_DEVICE", ":GPU:");
    let test = "test --name app --device mali-g610 --timeout 600";
    scene.under(&format!("{test} --update"), &app).succeeds().shows("exit 0");
    let snapshot = text(&scene, "snapshots/app@mali-g610.snap");
    assert!(snapshot.contains(kernel), "{snapshot}");
    let on_cuda = app.env("LD_LIBRARY_PATH", cuda_loader());
    let ways = [(&on_cuda, ""), (&app, "--drop-in"), (&app, "")];
    for (app, option) in ways.iter().cycle().take(19) {
        scene.under(&format!("{test} {option}"), app).succeeds();
    }
}

#[test]
fn opencv_gives_one_snapshot_under_either_loader() {
    is_the_same_twenty_times("opencv_umat.py", "RGB2Gray: ");
}

#[test]
fn pyopencl_gives_one_snapshot_under_either_loader() {
    is_the_same_twenty_times("pyopencl_array.py", "axpbyz: ");
}

#[test]
fn only_update_writes_a_snapshot_and_insta_can_review_the_rest() {
    let scene = Scene::new();
    scene.under(TEST, &planted().env("CI", "true")).exits(1).shows("1 new");
    assert!(scene.files().is_empty());
    scene.under(TEST, &planted()).exits(1).shows("+  result 510");
    assert!(!scene.path(SNAPSHOT).exists());

    let pending = scene.path(&format!("{SNAPSHOT}.new"));
    let proposed = insta::Snapshot::from_file(&pending).unwrap();
    assert_eq!(proposed.metadata().description(), Some("planted on vivante-imx6"));
    assert!(proposed.as_text().unwrap().to_string().starts_with("ended: exit 0\n"));
    // As a Windows editor would save it.
    let saved =
        format!("\u{feff}{}\r\n", std::fs::read_to_string(&pending).unwrap().replace('\n', "\r\n"));
    scene.write(SNAPSHOT, saved);
    scene.under(TEST, &planted()).succeeds();
    assert!(!pending.exists());
}

#[test]
fn a_failing_application_is_a_behaviour() {
    let (scene, test) = (Scene::new(), "test --device fglrx-crash no-platforms");
    scene.under(&format!("{test} --update"), &planted()).succeeds();
    scene
        .under(test, &planted())
        .succeeds()
        .shows("crashed with SIGSEGV")
        .shows("exit 1")
        .shows("2 passed");
    scene.under(test, &App::new("./missing")).exits(125).shows("no such command");
}

#[test]
fn an_unused_launch_is_a_divergence_unless_it_is_allowed() {
    let scene = Scene::new();
    let app = App::scenario("special", "fallback");
    scene.record(&app).succeeds();
    let (half, test) = (app.env("FALLBACK", "half"), "test --capture run.cltape --update");
    scene.under(test, &half).diverges().shows("used 1 of 2 recorded launches");
    assert_eq!(scene.files(), ["run.cltape"]);
    scene.under(&format!("{test} --allow-unused"), &half).succeeds().shows("1 updated");
}

#[test]
fn what_varies_is_redacted_and_long_output_is_hashed() {
    let scene = Scene::on(Driver::None);
    let app = App::shell(r"echo pid $$ in $PWD/x; printf 'a\377\n'; seq $1; printf '\0' >&2");
    let test = r"test --device pocl --redact 'pid \d+'";
    scene.under(&format!("{test} --update"), &app.arg("400")).succeeds();
    let snapshot = text(&scene, "snapshots/sh@pocl.snap");
    for part in ["[redacted] in [root]/x\n  [3 bytes, hash ", "[102 more lines, hash ", "not text"]
    {
        assert!(snapshot.contains(part), "{snapshot}");
    }
    scene.under(test, &app.arg("400")).succeeds();
    scene.under(test, &app.arg("401")).exits(1);
}

/// Starts two processes that would outlive it: one with no environment, one in a session of its own.
const LINGERS: &str = "env -i sleep 600 & echo $! > a; setsid sleep 600 & echo $! > b; wait";

fn assert_none_is_left(scene: &Scene) {
    for name in ["a", "b"] {
        let stat = format!("/proc/{}/stat", text(scene, name).trim());
        let is_gone = || std::fs::read_to_string(&stat).map_or(true, |stat| stat.contains(") Z "));
        let pause = || std::thread::sleep(std::time::Duration::from_millis(10));
        assert!((0..1000).inspect(|_| pause()).any(|_| is_gone()), "{name} is still running");
    }
}

#[test]
fn a_time_limit_leaves_no_process() {
    let scene = Scene::on(Driver::None);
    scene
        .under("test --device pocl --timeout 2 --update", &App::shell(LINGERS))
        .succeeds()
        .shows("hung");
    assert_none_is_left(&scene);
}

#[test]
fn an_interruption_leaves_no_process_and_no_snapshot() {
    let scene = Scene::on(Driver::None);
    let script = LINGERS.replace("wait", "kill -INT $PPID; wait");
    scene
        .under("test --device pocl --update", &App::shell(&script))
        .dies_of(Signal::INT)
        .prints("");
    assert_none_is_left(&scene);
    assert_eq!(scene.files(), ["a", "b"]);
}

#[test]
fn the_example_passes_its_matrix_with_no_driver() {
    let (scene, app) = (Scene::on(Driver::None), App::example());
    let copy = format!(
        "cp -r '{}' . && mkdir -p target/debug && cp \"$1\" target/debug",
        checkout("captures").display()
    );
    scene.bare(&App::shell(&copy).arg(app.program())).succeeds();
    let ran = scene.cltape("test --project captures").succeeds();
    assert_eq!(ran.stderr, "");
    for device in cltape_profile::built_in::names() {
        let info = scene.cltape(&format!("info captures/{device}/edges.cltape")).succeeds().stdout;
        let row =
            ran.stdout.lines().find(|row| row.contains(&format!("@{device}.replay"))).unwrap();
        assert_eq!(row.contains("emulated"), info.contains("not on hardware"), "{row}");
    }
    ran.shows("clCreateKernel: CL_OUT_OF_RESOURCES; launched blur, sobel")
        .shows("not a run on hardware");
    let size = scene.bare(&App::new("du").args(["-sb", "captures"])).stdout;
    assert!(size.split('\t').next().unwrap().parse::<u64>().unwrap() < 10_000_000);
}

#[test]
fn endless_output_is_refused() {
    Scene::on(Driver::None)
        .cltape("test --device pocl -- yes")
        .exits(125)
        .shows("more than 64 MiB");
}

#[test]
fn a_passing_run_still_shows_that_it_was_dry_and_that_a_fault_was_idle() {
    // rusticl has no device until it is told of one.
    let app = planted().env("RUSTICL_ENABLE", "").env("CLTAPE_ENGINE", "driver");
    let ran = Scene::on(Driver::Rusticl).under(&format!("{TEST} --update --fail clFlush=-5"), &app);
    ran.succeeds()
        .shows("emulated, dry")
        .shows("planted@vivante-imx6: the fault \"clFlush=-5\" never fired");
}

#[test]
fn recording_under_faults_does_not_hide_a_missing_wait() {
    let record = "record -o run.cltape --device mali-t628 --schedule late --fail clFlush=-5";
    Scene::new().under(record, &planted().env("BUG", "missing-wait")).prints("result 0\n");
}

#[test]
fn sigkill_of_cltape_leaves_no_process() {
    let scene = Scene::on(Driver::None);
    let group = "sleep 600 & echo $! > a; echo $$ > b; sleep 1; kill -KILL $PPID; wait";
    scene.under("test --device pocl", &App::shell(group)).dies_of(Signal::KILL);
    assert_none_is_left(&scene);
    let alone = "echo $$ | tee a > b; kill -KILL $PPID; exec sleep 600";
    scene.under("mock --device pocl", &App::shell(alone)).dies_of(Signal::KILL);
    assert_none_is_left(&scene);
}
