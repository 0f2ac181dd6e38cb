//! Recordings that are killed, that have no room, and that are large.

use cltape_format::session::status;
use cltape_format::{Capture, Record};

use crate::harness::{App, CLTAPE, Driver, Scene};

fn endure(mode: &str, count: usize) -> App {
    App::compiled("tests/end_to_end/record/endure.c").args([mode, &count.to_string()])
}

#[test]
fn a_thousand_recordings_that_are_killed_lose_no_finished_call() {
    const KILLS: usize = 1000;
    let scene = Scene::on(Driver::None);
    scene.cltape("library out").succeeds();
    let app = endure("kills", KILLS).env("LD_LIBRARY_PATH", "out/drop-in");
    let app = app.env("CLTAPE_RECORD", "raw").env("CLTAPE_DEVICE", "pocl").env("CLTAPE_DRY", "1");
    let printed = scene.bare(&app).succeeds().stdout;
    let finished: Vec<usize> = printed.lines().map(|line| line.parse().unwrap()).collect();
    scene.cltape("pack raw -o run.cltape").succeeds();

    let (capture, mut kept) = (Capture::open(&scene.path("run.cltape")).unwrap(), [0; KILLS]);
    for process in (0..capture.processes().len()).filter(|&at| capture.processes()[at].forked) {
        let records = capture.records(process).map(Result::unwrap);
        let mut worker = None;
        for record in records.skip_while(|record| *record != Record::Fork) {
            assert!(!matches!(record, Record::Gap { .. }), "{record:?}");
            let Record::Call(call) = record else { continue };
            // Each begins by setting its number as an argument.
            let number = || u32::from_ne_bytes(call.call.values[3].bytes().try_into().unwrap());
            let worker = *worker.get_or_insert_with(number);
            kept[worker as usize] += usize::from(call.reply.is_some());
            if call.reply.is_some() && call.call.is_blocking() {
                let data = capture.read(call.sent().unwrap()).unwrap();
                assert_eq!(data.len() as u64, call.call.values[4].int());
            }
        }
    }
    assert!(finished.len() == KILLS && finished.iter().filter(|&&calls| calls > 0).count() >= 900);
    for (worker, (&finished, kept)) in finished.iter().zip(kept).enumerate() {
        // Each of two threads may have been killed between a return and its own count.
        assert!((finished..=finished + 2).contains(&kept), "worker {worker}: {kept} of {finished}");
    }
}

/// Runs a script with a file system of its own at `disk`. `$1` is cltape, and `$2` clbench.
fn with_disk(options: &str, script: &str) -> App {
    let script =
        format!("mkdir -p disk && mount -t tmpfs -o {options} none disk || exit 99\n{script}");
    let shell = App::new("unshare").args(["--map-root-user", "--mount", "sh", "-c", &script, "sh"]);
    shell.arg(CLTAPE).arg(App::compiled("tests/workloads/clbench.c").program())
}

#[test]
fn a_full_disk_ends_the_recording_and_not_the_application() {
    let scene = Scene::new();
    for mode in ["args 100000", "transfer 1"] {
        let app = App::compiled("tests/workloads/clbench.c").args(mode.split(' '));
        let output = scene.bare(&app).succeeds().stdout;
        let record = with_disk("size=1500k", &format!("$1 record -o disk/run.cltape -- $2 {mode}"));
        let ran = scene.bare(&record).exits(status::FAILED).prints(&output);
        ran.says("recording stopped: cannot write to").says("No space left on device");
    }
}

#[test]
fn a_read_only_folder_is_named_and_does_the_application_no_harm() {
    let scene = Scene::new();
    let record = with_disk("ro", "$1 record -o disk/run.cltape -- $2 args 1");
    scene.bare(&record).refuses("cannot write disk/run.cltape: read-only").prints("");

    scene.cltape("library out").succeeds();
    let output = scene.bare(&with_disk("ro", "$2 args 1")).succeeds().stdout;
    let alone = with_disk("ro", "LD_LIBRARY_PATH=out/drop-in CLTAPE_RECORD=disk/raw $2 args 1");
    scene.bare(&alone).succeeds().prints(&output).says("Read-only file system");
}

#[test]
fn a_large_transfer_is_recorded_where_no_thread_can_start() {
    let (scene, app) =
        (Scene::new(), || App::compiled("tests/workloads/clbench.c").args(["transfer", "1"]));
    scene.cltape("library out").succeeds();
    let recording = app().env("LD_LIBRARY_PATH", "out/drop-in").env("CLTAPE_RECORD", "raw");
    // No stack of this size can be mapped. The driver's threads are not Rust's.
    let output =
        scene.bare(&recording.env("RUST_MIN_STACK", "1000000000000000000")).succeeds().stdout;
    scene.cltape("pack raw -o run.cltape").succeeds();
    scene.replay(&app()).succeeds().prints(&output);
}

#[test]
fn the_c_boundary_is_clean_under_valgrind_with_eight_threads() {
    let (scene, app) = (Scene::new(), endure("threads", 8));
    let checked = App::new("valgrind").args(["--quiet", "--error-exitcode=9", "--fair-sched=yes"]);
    // The dynamic linker's own reads past the end of a string are not cltape's.
    scene.write("linker.supp", "{\nlinker\nMemcheck:Addr8\nfun:strncmp\nfun:is_dst\n}\n");
    let checked =
        checked.arg("--suppressions=linker.supp").arg(app.program()).args(["threads", "8"]);
    let output = scene.bare(&app).succeeds().stdout;
    scene.record(&checked).succeeds().prints(&output);
    scene.replay(&checked).succeeds().prints(&output);
    scene.under("mock --device pocl --dry", &checked).succeeds().shows("calls, checksum");
}

#[test]
fn work_on_a_large_capture_shows_its_progress_on_a_terminal() {
    let (scene, bench) = (Scene::new(), App::compiled("tests/workloads/clbench.c"));
    for (arguments, doing) in [
        (r#"record -o run.cltape -- "$BENCH" transfer 1"#, "packing"),
        (r#"replay run.cltape -- "$BENCH" transfer 1"#, "opening"),
        ("dump run.cltape > dump", "dumping"),
        ("diff run.cltape run.cltape", "comparing"),
    ] {
        let command = format!(r#""$CLTAPE" {arguments}"#);
        let run = |app: App| {
            let app = app.env("CLTAPE", CLTAPE).env("BENCH", bench.program()).env("TERM", "xterm");
            scene.bare(&app).succeeds()
        };
        run(App::new("script").args(["-qec", &command, "/dev/null"])).shows(doing).shows("MiB");
        assert!(!run(App::shell(&command)).stderr.contains(doing));
    }
}
