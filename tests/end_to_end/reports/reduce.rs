use cltape_format::Exit;
use rustix::process::Signal;

use super::{POCL, WRONG, buried, kernels};
use crate::harness::{App, Driver, Scene};

#[test]
fn pocls_abort_behind_5000_calls_becomes_a_short_program() {
    let scene = Scene::new();
    scene.record(&buried("local-abort")).dies_of(Signal::ABORT);
    assert!(scene.calls("run.cltape").len() > 5000);
    scene
        .cltape("report run.cltape -o bug --keep-kernels")
        .succeeds()
        .says("No data from the application");

    let (source, report) = (scene.text("bug/repro.c"), scene.text("bug/README.md"));
    let calls = regex::Regex::new(r"\bcl[A-Z]\w+\(").unwrap().find_iter(&source).count();
    assert!(calls <= 17 && source.lines().count() <= 90, "{source}");
    assert!(!source.contains("secret") && !source.contains("mix"), "{source}");
    scene.bare(&scene.compile("bug/repro.c")).dies_of(Signal::ABORT).says("local_mem_size");
    scene.cltape("rerun bug/repro.cltape").succeeds().shows("both ended by SIGABRT");
    for fact in ["# SIGABRT", "| Driver version | 3.1", "Assertion", "In 10 of 10 runs", "(share)"]
    {
        assert!(report.contains(fact), "{fact}: {report}");
    }
    scene.cltape("report run.cltape -o bug").refuses("bug exists and is not an empty folder");
}

#[test]
fn the_vivante_kernel_fails_there_and_passes_on_pocl() {
    let scene = Scene::new();
    scene.under("record -o run.cltape --device vivante-imx6", &App::example()).succeeds();
    scene.cltape("report run.cltape -o bug --keep-kernels").succeeds().says("running as recorded");
    assert_eq!(
        scene.calls("bug/repro.cltape"),
        ["clCreateContext", "clCreateProgramWithSource", "clBuildProgram", "clCreateKernel"]
    );
    assert!(
        scene.text("bug/README.md").contains("an emulated device (vivante-imx6), not on hardware")
    );
    let program = scene.compile("bug/repro.c");
    scene.under("mock --device vivante-imx6", &program).exits(1).says("gave -5, not 0");
    scene.bare(&program).succeeds();
}

#[test]
fn the_flaky_mali_failure_is_retried_and_passes_on_pocl() {
    // No kernel has to run, and each of the many tries is quicker with no driver to load.
    let scene = Scene::on(Driver::None);
    let fails = |command: &str, app: &App, seed: u32| {
        let ran = scene.under(&format!("{command} --device mali-t628-r3p0 --seed {seed}"), app);
        ran.exit == Exit::Status(1) && ran.stderr.contains("gave -5")
    };
    assert!((0..20).any(|seed| fails("record -o run.cltape", &buried("many-kernels"), seed)));
    let ran =
        scene.cltape("reduce run.cltape -o small.cltape --tries 12 --keep-kernels").succeeds();
    ran.says("reducing CL_OUT_OF_RESOURCES from clCreateKernel")
        .says("so each step is tried up to");
    let calls = scene.calls("small.cltape");
    assert!(calls.len() <= 12 && !calls.contains(&"clCreateBuffer".into()), "{calls:?}");

    scene.cltape("export small.cltape --format c -o small.c").succeeds();
    let program = scene.compile("small.c");
    assert!((100..150).any(|seed| fails("mock", &program, seed)));
    Scene::new().bare(&program).succeeds();
}

#[test]
fn a_wrong_result_is_traced_to_its_kernel_and_passes_on_pocl() {
    let scene = Scene::new();
    scene.write("wrong.ron", WRONG);
    scene.under("record -o run.cltape --faults wrong.ron", &buried("pipeline")).succeeds();
    scene.cltape("reduce run.cltape -o small.cltape --tries 1").says("--reference").exits(125);
    scene.cltape(&format!("report run.cltape --reference {POCL} -o bug --keep-kernels")).succeeds();

    let (source, report) = (scene.text("bug/repro.c"), scene.text("bug/README.md"));
    assert!(
        report.starts_with("# A wrong result in kernel \"scale\", argument 1 (out)"),
        "{report}"
    );
    assert!(!source.contains("secret") && !source.contains("twice"), "{source}");
    let program = scene.compile("bug/repro.c");
    scene.under("mock --faults wrong.ron", &program).exits(1).says("wrong result at byte offset");
    scene.bare(&program).succeeds();
}

#[test]
fn a_good_recording_says_what_a_bad_device_should_give() {
    let scene = Scene::new();
    scene.write("wrong.ron", WRONG);
    scene.record(&buried("pipeline")).succeeds();
    scene.cltape("reduce run.cltape --faults wrong.ron -o small.cltape").succeeds();
    scene.cltape("export small.cltape --format c -o small.c").succeeds().says("a wrong result");
    // The rule names the kernel. With no reference to run, its statements stay.
    let source = scene.text("small.c");
    assert!(source.contains("void scale(") && source.contains("& 1023"), "{source}");
    assert!(!source.contains("advance") && !source.contains("factor"), "{source}");
    let program = scene.compile("small.c");
    scene.under("mock --faults wrong.ron", &program).exits(1);
    scene.bare(&program).succeeds();
}

#[test]
fn a_capture_from_another_machine_says_what_is_correct_if_its_run_was_the_same() {
    let scene = Scene::new();
    scene.write("wrong.ron", WRONG);
    scene.under("record -o good.cltape", &buried("pipeline")).succeeds();
    scene.under("record -o other.cltape", &buried("pipeline").arg("3")).succeeds();
    scene.under("record -o run.cltape --faults wrong.ron", &buried("pipeline")).succeeds();
    scene.cltape("rerun run.cltape --reference good.cltape").succeeds().shows("reference  pthread");
    scene
        .cltape("rerun run.cltape --reference other.cltape")
        .refuses("a difference in the data sent");
    scene.cltape("report run.cltape --reference good.cltape -o bug --keep-kernels").succeeds();
    let report = scene.text("bug/README.md");
    assert!(
        report.contains("They come from a recording of the application on pthread"),
        "{report}"
    );
    scene.bare(&scene.compile("bug/repro.c")).succeeds();
}

#[test]
fn data_that_only_feeds_a_crashing_read_is_dropped() {
    let scene = Scene::on(Driver::None);
    let crashing = "record -o run.cltape --device pocl --fail clEnqueueReadBuffer=SIGSEGV";
    scene.under(crashing, &kernels("many-writes")).dies_of(Signal::SEGV);
    scene.cltape("reduce run.cltape -o small.cltape").succeeds();
    assert_eq!(
        scene.calls("small.cltape"),
        ["clCreateContext", "clCreateCommandQueue", "clCreateBuffer", "clEnqueueReadBuffer"]
    );
}

#[test]
fn a_hang_keeps_its_entry_point() {
    let scene = Scene::new();
    let hanging = "record -o run.cltape --fail clCreateBuffer=hang --timeout 5";
    scene.under(hanging, &buried("pipeline")).exits(124);
    let ran = scene.cltape("reduce run.cltape -o small.cltape --timeout 2").succeeds();
    ran.says("reducing a hang in clCreateBuffer");
    assert_eq!(scene.calls("small.cltape"), ["clCreateContext", "clCreateBuffer"]);
}

#[test]
fn a_command_decides_and_an_interrupt_keeps_the_best_so_far() {
    let scene = Scene::new();
    scene.record(&buried("pipeline")).succeeds();
    let test = |more: &str| {
        let script = format!(r#""$1" dump "$2" | grep -q 'kernel_name="twice"' || exit 1; {more}"#);
        App::shell(&script).arg(crate::harness::CLTAPE).under("reduce run.cltape -o small.cltape")
    };
    scene.bare(&test("")).succeeds();
    assert_eq!(
        scene.calls("small.cltape"),
        ["clCreateContext", "clCreateProgramWithSource", "clBuildProgram", "clCreateKernel"]
    );

    let stalls = test(r#""$1" dump "$2" | grep -q clCreateBuffer || sleep 20"#);
    let ran = scene.start(&stalls).signal_after("kept the failing call", Signal::INT);
    ran.dies_of(Signal::INT).says("interrupted, having reduced");
    assert!(scene.calls("small.cltape").contains(&"clCreateBuffer".into()));
}

#[test]
fn what_cannot_be_reduced_is_refused_and_nothing_is_lost() {
    let scene = Scene::new();
    scene
        .under("record -o run.cltape --fail clFlush=SIGSEGV", &buried("pipeline"))
        .dies_of(Signal::SEGV);
    scene.write("notes.txt", "mine");
    scene.cltape("reduce run.cltape -o run.cltape").exits(125).says("is the capture to reduce");
    scene.cltape("reduce run.cltape -o notes.txt").exits(125).says("is not overwritten");
    scene
        .cltape("reduce run.cltape -o small.cltape --call 3")
        .exits(125)
        .says("neither failed nor read");
    let ran = scene.cltape(&format!("report run.cltape -o bug --driver {POCL} --tries 1"));
    ran.exits(125).says("the failure did not show");
    assert_eq!(
        (scene.files(), scene.text("notes.txt")),
        (["notes.txt", "run.cltape"].map(String::from).into(), "mine".into())
    );
}
