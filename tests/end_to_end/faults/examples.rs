//! Each example shows the symptom of its bug report.

use cltape_format::Exit;
use rustix::process::Signal;

use super::tour;
use crate::harness::{Scene, checkout};

#[derive(Clone, Copy)]
enum Ending {
    Passes,
    Stops,
    Crashes,
    Hangs,
}

/// The file, a seed, how the tour then ends, and what it prints that it otherwise would not.
const SYMPTOMS: [(&str, u64, Ending, &[&str]); 21] = [
    ("binary-crashes", 4, Ending::Crashes, &["fired once, in clCreateProgramWithBinary"]),
    ("compiler-crashes", 0, Ending::Crashes, &["fired once, in clBuildProgram"]),
    ("ends-before-start", 0, Ending::Passes, &["times: backwards"]),
    (
        "error-on-event",
        0,
        Ending::Stops,
        &["status: -5", "times: nonsense", "callback: -5", "clWaitForEvents: -14"],
    ),
    ("finish-hangs", 1, Ending::Hangs, &["the fault \"hang\" hangs in clFinish"]),
    ("finish-returns-early", 0, Ending::Stops, &["status: 3", "clGetEventProfilingInfo: -7"]),
    ("hangs-at-exit", 0, Ending::Hangs, &["hangs in exit"]),
    ("kernel-not-created", 0, Ending::Stops, &["clCreateKernel: -5"]),
    ("large-buffer-crashes", 0, Ending::Crashes, &["radeon: failed to allocate a buffer"]),
    ("largest-work-group", 0, Ending::Stops, &["clEnqueueNDRangeKernel: -5"]),
    ("log-has-nuls", 0, Ending::Passes, &["extra NULs: 2"]),
    ("many-kernels", 0, Ending::Stops, &["clBuildProgram: -6"]),
    ("many-kernels", 7, Ending::Crashes, &["\"error\" never fired"]),
    ("no-binaries", 0, Ending::Stops, &["clGetProgramInfo: -30"]),
    ("no-devices-no-error", 0, Ending::Stops, &["devices: 0, the first unwritten"]),
    ("size-is-zero", 0, Ending::Passes, &["size of the name: 0"]),
    ("too-many-events", 0, Ending::Stops, &["clEnqueueMarkerWithWaitList: -6"]),
    (
        "unflushed-queue",
        0,
        Ending::Hangs,
        &["clFinish waits for work that sits unflushed in queue#1"],
    ),
    (
        "valid-source-refused",
        0,
        Ending::Stops,
        &["query: -30", "error : syntax error", "clBuildProgram: -11"],
    ),
    ("work-group-refused", 0, Ending::Stops, &["clEnqueueNDRangeKernel: -54"]),
    (
        "wrong-numbers",
        0,
        Ending::Passes,
        &["results: wrong\nthe input: right\nthe results, overwritten: right"],
    ),
];

/// `healthy` is what the tour prints with no fault.
fn show_every_symptom(scene: &Scene, stack: &str, healthy: &str) {
    assert!(healthy.ends_with("released everything\n"), "{healthy}");
    for (name, seed, ending, signs) in SYMPTOMS {
        let file = checkout(&format!("examples/faults/{name}.ron"));
        let options = format!("{stack} --drop-in --seed {seed} --faults '{}'", file.display());
        let running = scene.start(&tour().under(&options));
        let ran = match ending {
            Ending::Passes => running.wait().succeeds(),
            Ending::Stops => running.wait().exits(1),
            Ending::Crashes => running.wait().dies_of(Signal::SEGV),
            Ending::Hangs => running
                .signal_after(signs[0], Signal::TERM)
                .ends(Exit::Signal(Signal::TERM.as_raw())),
        };
        for sign in signs {
            let is_shown = ran.stdout.contains(sign) || ran.stderr.contains(sign);
            assert!(is_shown && !healthy.contains(sign), "expected {sign:?} of {ran}");
        }
    }
}

#[test]
fn over_a_real_driver() {
    let scene = Scene::new();
    show_every_symptom(&scene, "mock", &scene.bare(&tour()).stdout);
}

#[test]
fn over_an_emulated_device() {
    let (scene, stack) = (Scene::new(), "mock --device mali-g610");
    show_every_symptom(&scene, stack, &scene.under(stack, &tour()).stdout);
}

#[test]
fn over_a_replay() {
    let scene = Scene::new();
    show_every_symptom(&scene, "replay run.cltape", &scene.record(&tour()).stdout);
}

#[test]
fn every_example_is_tested() {
    for file in std::fs::read_dir(checkout("examples/faults")).unwrap() {
        let name = file.unwrap().path().file_stem().unwrap().to_owned();
        assert!(SYMPTOMS.iter().any(|symptom| name == symptom.0), "{name:?} has no test");
    }
}
