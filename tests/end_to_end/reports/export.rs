use serde_json::Value;

use super::{POCL, buried};
use crate::harness::{App, Scene};

#[test]
fn text_from_a_capture_stays_text_in_c_and_markdown() {
    let scene = Scene::new();
    scene.record(&buried("awkward-text")).exits(1);
    let name = "we\"ird ??- *\\ name.c";
    let export = App::cltape("export run.cltape --format c -o").arg(name);
    scene.bare(&export).succeeds().says("CL_BUILD_PROGRAM_FAILURE from clBuildProgram");
    scene.under("record -o again.cltape", &scene.compile(name)).exits(1).says("``` <b>*/");
    scene.cltape("diff run.cltape again.cltape").succeeds();

    scene.cltape("report run.cltape -o bug --keep-kernels").succeeds();
    let report = scene.text("bug/README.md");
    assert!(
        report.contains("The build log:\n\n````text\n") && !report.contains('\x1b'),
        "{report}"
    );
    let ran = scene.cltape(&format!("reduce run.cltape -o small.cltape --reference {POCL}"));
    ran.exits(125).says("the reference driver fails on these calls too");
}

#[test]
fn large_data_goes_beside_the_source_and_is_checked() {
    let scene = Scene::new();
    scene.record(&buried("pipeline")).succeeds();
    let program = scene.exported();
    assert!(scene.text("run.c").contains("clSetKernelArg(scale_kernel, 2, 4, &(cl_float){0.5f})"));

    let last =
        format!("run.data/{}.bin", std::fs::read_dir(scene.path("run.data")).unwrap().count());
    let nudge = || {
        let mut expected = scene.read(&last);
        expected[8] ^= 1;
        scene.write(&last, expected);
    };
    nudge();
    scene.bare(&program).exits(1).says("wrong result at byte offset 8: got");
    scene.cltape("export run.cltape --format c -o run.c --ulps 1").succeeds();
    nudge();
    let program = scene.compile("run.c");
    scene.bare(&program).succeeds();
    scene.bare(&program.env("CL_DEVICE", "no such thing")).exits(2);
    scene.cltape("export run.cltape --format c -o run.cltape").refuses("is not overwritten");
    scene.cltape("export run.cltape --format c -o run.data").refuses("is not a file");
}

#[test]
fn every_query_compiles_against_the_headers() {
    let scene = Scene::new();
    scene.record(&buried("pipeline")).succeeds();
    // The description of the devices asks them all.
    let text = scene.cltape("dump run.cltape --format ron").stdout;
    scene.write("all.ron", text.replace("purpose: Description", "purpose: Application"));
    scene.cltape("pack all.ron -o run.cltape").succeeds();
    scene.exported();
    assert!(scene.text("run.c").contains("/* CL_DEVICE_WARP_SIZE_NV */"));
}

fn timeline(app: &App) -> Vec<Value> {
    let scene = Scene::new();
    scene.record(app);
    scene.cltape("export run.cltape --format perfetto -o run.json").succeeds();
    let trace: Value = serde_json::from_slice(&scene.read("run.json")).unwrap();
    trace["traceEvents"].as_array().unwrap().clone()
}

#[track_caller]
fn find<'a>(events: &'a [Value], phase: &str, name: &str) -> &'a Value {
    let has_name = |it: &Value| {
        [&it["name"], &it["args"]["name"]]
            .iter()
            .any(|it| it.as_str().is_some_and(|it| it.contains(name)))
    };
    let found = events.iter().find(|event| event["ph"] == phase && has_name(event));
    found.unwrap_or_else(|| panic!("no {phase} of {name} in {events:#?}"))
}

#[test]
fn a_timeline_has_threads_queues_and_kernels() {
    let time = |event: &Value| event["ts"].as_f64().unwrap();
    let events = timeline(&App::scenario("events", "profiling"));
    let (call, kernel) =
        (find(&events, "X", "clEnqueueNDRangeKernel"), find(&events, "X", "advance"));
    assert_eq!(kernel["tid"], find(&events, "M", "queue#")["tid"]);
    assert!(time(call) <= time(kernel) && kernel["dur"].as_f64().unwrap() > 0.0, "{call} {kernel}");

    let events = timeline(&buried("blocked"));
    let opened = find(&events, "X", "clSetUserEventStatus");
    assert_eq!(opened["tid"], find(&events, "M", "thread 2")["tid"]);
    let [began, ended] = ["b", "e"].map(|phase| time(find(&events, phase, "advance")));
    assert!(began < time(opened) && time(opened) < ended);

    find(&timeline(&App::scenario("special", "local-abort")), "i", "SIGABRT");
}
