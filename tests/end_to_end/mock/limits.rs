//! What a device refuses, and what it says about that.

use rustix::process::Signal;

use super::{emulated, on};
use crate::harness::Scene;

#[test]
fn limits_of_memory() {
    for schedule in ["eager", "late"] {
        let ran = on(&format!("vivante-imx6 -v --schedule {schedule}"), &emulated("memory-limits"));
        insta::allow_duplicates! { insta::assert_snapshot!("memory", ran.succeeds().messages()) }
    }
}

#[test]
fn limits_of_launches_hold_with_or_without_a_driver() {
    let app = emulated("launch-limits");
    let reasons = on("vivante-imx6 -v", &app).succeeds().messages();
    insta::assert_snapshot!("launches", reasons);
    let dry = on("vivante-imx6 -v --dry", &app).succeeds().messages();
    let (warnings, others): (Vec<_>, Vec<_>) = dry.lines().partition(|line| line.contains("dry"));
    assert_eq!((warnings.len(), others), (1, reasons.lines().collect()));
}

#[test]
fn only_the_first_reason_is_given_unasked() {
    assert_eq!(
        on("vivante-imx6", &emulated("memory-limits")).succeeds().stderr,
        "cltape: clCreateBuffer gave CL_INVALID_BUFFER_SIZE: an allocation of 33554433 B exceeds \
         vivante-imx6's 33554432 B [buffer_too_large]\n"
    );
}

#[test]
fn a_quirk_changes_what_a_check_does() {
    let with = |quirk: &str| {
        let scene = Scene::new();
        let device = format!("(quirks: (checks: {{ sub_buffer_misaligned: {quirk} }}))");
        scene.write(
            "odd.ron",
            format!("(extends: \"vivante-imx6\", platforms: [(devices: [{device}])])"),
        );
        scene.under("mock -v --device odd.ron", &emulated("memory-limits"))
    };
    with("Status(CL_INVALID_VALUE)")
        .succeeds()
        .says("clCreateSubBuffer gave CL_INVALID_VALUE: the origin 64");
    with("Accepted").exits(1).says("expected (try_sub_buffer(first, 64)) < 0");
    with("Crash(SIGBUS)").dies_of(Signal::BUS).says("clCreateSubBuffer crashes odd");
}

#[test]
fn memory_is_committed_as_it_is_touched() {
    on("nvidia-h200", &emulated("all-memory")).succeeds().prints("139 GiB\n");
}

#[test]
fn leaks_are_listed() {
    insta::assert_snapshot!(
        "leaks",
        on("mali-g610 --dry --leaks", &emulated("leaks")).succeeds().messages()
    );
    assert_eq!(
        on("mali-g610 --leaks", &emulated("missing-flush")).succeeds().stderr.lines().count(),
        1
    );
}
