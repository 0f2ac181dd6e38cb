//! The application keeps its streams, its signals and its exit status, and a capture survives
//! however it ends.

use rustix::process::Signal;

use crate::harness::{App, CLTAPE, Driver, Scene};

#[test]
fn streams_and_status_are_the_applications() {
    let scene = Scene::new();
    let app = "sh -c 'cat; clinfo -l >/dev/null; echo err >&2; exit 42'";
    for wrapper in ["record -q -o run.cltape", "replay -q run.cltape"] {
        let ran = scene.bare(&App::shell(&format!("echo in | $1 {wrapper} -- {app}")).arg(CLTAPE));
        assert_eq!(ran.exits(42).prints("in\n").stderr, "err\n");
    }
    scene.cltape("info run.cltape").shows("with status 42");
}

#[test]
fn a_signal_reaches_the_application() {
    let scene = Scene::new();
    let recording = scene.start(&App::scenario("special", "hang").under("record -o run.cltape"));
    recording.signal_after("waiting", Signal::TERM).dies_of(Signal::TERM);
    scene.cltape("info run.cltape").shows("by SIGTERM");
    assert_eq!(scene.files(), ["run.cltape"]);
}

#[test]
fn a_signal_that_was_ignored_stays_ignored() {
    let app = App::shell("kill -HUP $PPID $$; echo alive").under("mock --device pocl");
    Scene::new().bare(&app.behind("nohup")).succeeds().prints("alive\n");
}

#[test]
fn a_signal_while_packing_leaves_the_raw_files_and_no_draft() {
    let scene = Scene::new();
    // While the folder is locked, `--append` waits with its draft written.
    let folder = std::fs::File::open(scene.path("")).unwrap();
    folder.lock().unwrap();
    let app = App::new("clinfo").arg("-l").under("record --append -o run.cltape");
    let has_draft = || scene.files().iter().any(|name| name.starts_with(".cltape-"));
    scene
        .start(&app)
        .signal_once(has_draft, Signal::TERM)
        .dies_of(Signal::TERM)
        .says("cltape pack");
    let [raw] = &scene.files()[..] else { panic!("{:?} are left", scene.files()) };
    assert_eq!(scene.path("../tmp").read_dir().unwrap().count(), 0);
    scene.cltape(&format!("pack {raw} -o run.cltape")).succeeds();
}

#[test]
fn sigkill_loses_no_finished_call() {
    let (scene, app) = (Scene::new(), App::scenario("special", "kill-self"));
    let output = scene.record(&app).dies_of(Signal::KILL).stdout;
    let dump = scene.cltape("dump run.cltape").succeeds().stdout;
    assert!(dump.trim_end().ends_with("clReleaseMemObject(memobj=mem#1) = CL_SUCCESS"), "{dump}");
    scene.replay(&app).dies_of(Signal::KILL).prints(&output).says("replayed 1 of 1");
}

#[test]
fn the_call_that_crashed_is_marked() {
    let scene = Scene::new();
    scene.record(&App::scenario("special", "crash-in-call")).dies_of(Signal::SEGV);
    let dump = scene.cltape("dump run.cltape").shows("SIGSEGV inside the call of thread 1").stdout;
    let unfinished: Vec<_> = dump.lines().filter(|line| line.ends_with("UNFINISHED")).collect();
    assert!(
        matches!(unfinished[..], [call] if call.contains("clEnqueueMarkerWithWaitList(")),
        "{dump}"
    );
    scene.cltape("info run.cltape").shows("unfinished: clEnqueueMarkerWithWaitList(");
}

#[test]
fn a_capture_holds_nothing_of_the_machine() {
    let scene = Scene::new();
    scene.record(&App::new("clinfo").env("SECRET", "hunter2")).succeeds();
    let text = scene.cltape("dump run.cltape --format ron").succeeds().stdout;
    for private in ["hunter2", CLTAPE, scene.path("").to_str().unwrap()] {
        assert!(!text.contains(private), "the capture holds {private}");
    }
}

#[test]
fn every_installed_driver_is_recorded() {
    let scene = Scene::on(Driver::Rusticl);
    std::fs::copy("/etc/OpenCL/vendors/pocl.icd", scene.vendors().join("pocl.icd")).unwrap();
    let output = scene.round_trip(&App::new("clinfo").arg("-l"));
    assert!(
        output.contains("rusticl") && output.contains("Portable Computing Language"),
        "{output}"
    );
}

#[test]
fn the_description_answers_what_the_application_never_asked() {
    let scene = Scene::new();
    let script = "import pyopencl as cl; print(cl.get_platforms()[0].get_devices()[0].extensions)";
    let app = App::new("/usr/bin/python3").args(["-c", script]);
    scene.record(&App::new("clinfo").arg("-l")).succeeds();
    assert!(!scene.cltape("dump run.cltape").stdout.contains("CL_DEVICE_EXTENSIONS"));
    scene.replay(&app).succeeds().shows("cl_khr_").prints(&scene.bare(&app).stdout);
}
