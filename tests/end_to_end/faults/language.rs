//! The triggers and effects that no example uses, the seed, and what cltape says of the rules.

use std::collections::HashSet;

use super::tour;
use crate::harness::{Driver, Ran, Scene};

const MOCK: &str = "mock --device mali-g610";

fn with_rules(stack: &str, rules: &str) -> Ran {
    let scene = Scene::new();
    scene.write("rules.ron", format!("(rules: [{rules}])"));
    scene.under(&format!("{stack} --faults rules.ron"), &tour())
}

#[test]
fn a_rule_fires_only_where_its_trigger_holds() {
    let buffer = |when: &str| format!("(when: (call: clCreateBuffer, {when}), then: [Null])");
    let after_build = |name: &str, when: &str| {
        format!(r#"(name: "a", when: (call: {name}), then: [Print("")]), {}"#, buffer(when))
    };
    for (rules, buffers) in [
        (buffer("nth: 2"), "101"),
        (buffer("nth: Not(Every(2))"), "010"),
        (buffer("nth: 1, args: {host_ptr: NULL}"), "101"),
        (buffer("args: {flags: Has(CL_MEM_COPY_HOST_PTR)}"), "011"),
        (buffer("live: {bytes: Above(8192)}"), "110"),
        (buffer("live: {mems: 1, kernels: 1, queues: 2}"), "100"),
        (buffer(r#"device: "Mali-.*""#), "000"),
        (buffer(r#"device: "device#0.0""#), "000"),
        (buffer(r#"device: "Mali""#), "111"),
        (
            buffer("state: {CL_DEVICE_TYPE: Has(CL_DEVICE_TYPE_GPU), CL_CONTEXT_NUM_DEVICES: 1}"),
            "000",
        ),
        (buffer("state: {CL_DEVICE_TYPE: Has(CL_DEVICE_TYPE_CPU)}"), "111"),
        (after_build("clBuildProgram", r#"after: "a""#), "000"),
        (after_build("clLinkProgram", r#"after: "a""#), "111"),
        (after_build("clBuildProgram", r#"unless: "a""#), "111"),
    ] {
        with_rules(&format!("{MOCK} --dry"), &rules).shows(&format!("buffers: {buffers}"));
    }
}

#[test]
fn effects_show_where_they_should() {
    let launch = |when: &str, then: &str| {
        format!("(when: (call: clEnqueueNDRangeKernel, {when}), then: [{then}])")
    };
    let query =
        |name: &str, then: &str| format!("(when: (args: {{param_name: {name}}}), then: [{then}])");
    for (rules, sign) in [
        (query("CL_DEVICE_MAX_WORK_GROUP_SIZE", "Answer(48)"), "largest work-group: 48\n"),
        (
            query("CL_DEVICE_NAME", r#"Answer("a b"), Replace("(a)", "$1$1")"#),
            "name: aa b\nsize of the name: right",
        ),
        (query("CL_DEVICE_PRINTF_BUFFER_SIZE", "Status(-9999)"), "query: -9999"),
        (launch("", "Skip"), "a copy of the results: wrong"),
        (launch("", "Times(Zero)"), "times: zero"),
        (launch("", "Times(Scaled(1e12))"), "times: nonsense"),
        (
            launch(
                "source_size: Above(100), state: {CL_QUEUE_PROPERTIES: Has(CL_QUEUE_PROFILING_ENABLE)}",
                "Fail(-5)",
            ),
            "clEnqueueNDRangeKernel: -5",
        ),
        (launch("source_size: Above(1000)", "Fail(-5)"), "released everything"),
        (launch(r#"kernel: "second""#, "Corrupt"), "a copy of the results: right"),
    ] {
        with_rules(MOCK, &rules).shows(sign);
    }
}

#[test]
fn a_lost_device_stays_lost() {
    let rule = "(when: (call: clGetDeviceInfo, args: {param_name: CL_DEVICE_PRINTF_BUFFER_SIZE}), then: [LoseDevice(CL_DEVICE_NOT_AVAILABLE)])";
    with_rules(MOCK, rule)
        .shows("query: -2\nlargest work-group")
        .shows("clCreateContext: -2")
        .says("fired once");
}

#[test]
fn the_seed_alone_decides_chance() {
    let run = |seed: u64| {
        let rule = "(when: (call: clCreateBuffer, chance: 0.5), then: [Null])";
        with_rules(&format!("{MOCK} --dry --seed {seed}"), rule).stdout
    };
    let outputs: Vec<_> = (0..6).map(run).collect();
    assert_eq!(outputs, (0..6).map(run).collect::<Vec<_>>());
    assert!(outputs.iter().collect::<HashSet<_>>().len() > 2, "{outputs:?}");
}

#[test]
fn cltape_says_which_rules_fired_and_which_never_did() {
    let options = "--fail clCreateBuffer:2+=NULL --fail clCreateKernel:2=CL_OUT_OF_RESOURCES";
    let ran =
        Scene::new().under(&format!("{MOCK} {options}"), &tour()).exits(1).shows("buffers: 100");
    assert_eq!(
        ran.stderr,
        "cltape: the fault \"clCreateBuffer:2+=NULL\" fired 2 times, first in clCreateBuffer\n\
         cltape: warning: the fault \"clCreateKernel:2=CL_OUT_OF_RESOURCES\" never fired\n"
    );
}

#[test]
fn a_mistake_in_a_rule_stops_the_run_before_it_starts() {
    let ran = with_rules(MOCK, "\n(when: (call: clFinnish), then: [Hang])").exits(125).prints("");
    ran.says("rules.ron: line 2, column 15: `clFinnish` is not an OpenCL function; did you mean `clFinish`?");
    let short = Scene::new().under(&format!("{MOCK} --fail clFinish=CL_OUT_OF_RESOURCE"), &tour());
    short.exits(125).prints("").says("did you mean `CL_OUT_OF_RESOURCES`?");
}

#[test]
fn a_recording_holds_its_faults_and_says_what_it_ran_on() {
    let scene = Scene::new();
    let rules = [("error-on-event", "status: -5"), ("wrong-numbers", "results: wrong")];
    for (example, sign) in rules {
        let file = crate::harness::checkout(&format!("examples/faults/{example}.ron"));
        let record =
            format!("record -o run.cltape --device mali-g610 --faults '{}'", file.display());
        let recorded = scene.under(&record, &tour()).shows(sign);
        scene.replay(&tour()).ends(recorded.exit).prints(&recorded.stdout);
        let info = scene.cltape("info run.cltape");
        info.shows("an emulated device (mali-g610), not on hardware; with injected faults");
    }
}

#[test]
fn the_calls_of_the_recorder_itself_meet_no_rule() {
    let options = "record -o run.cltape --fail clGetEventInfo:2+=-5 --fail clRetainEvent=-5";
    let ran = Scene::new().under(options, &tour()).succeeds();
    assert_eq!(ran.stderr.matches("never fired").count(), 2, "{ran}");
}

#[test]
fn faults_over_no_driver_are_refused() {
    let scene = Scene::on(Driver::None);
    scene.under("mock --fail clFinish=-5", &tour()).refuses("there is no OpenCL driver");
    scene.under("mock --fail clFinish=-5 --driver missing.so", &tour()).refuses("missing.so");
}
