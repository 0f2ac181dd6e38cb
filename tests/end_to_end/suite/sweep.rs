//! Failing each call in turn.

use cltape_format::Exit;
use rustix::process::Signal;

use super::planted;
use crate::harness::{App, CLTAPE, Driver, Scene};

const SWEEP: &str = "sweep --device mali-t628";

#[test]
fn a_correct_application_has_no_finding() {
    let ran = Scene::on(Driver::None).under(SWEEP, &planted()).succeeds().says("no kernel runs");
    insta::assert_snapshot!(ran.stdout);
}

#[test]
fn each_finding_comes_with_a_command_that_repeats_it() {
    let scene = Scene::new();
    for (bug, options, finding, exit) in [
        (
            "unchecked-buffer",
            "--only clCreateBuffer",
            "exited 0 with wrong output",
            Exit::Status(0),
        ),
        (
            "crash",
            "--only clCreateKernel --seed 3",
            "crashed with SIGABRT",
            Exit::Signal(Signal::ABORT.as_raw()),
        ),
    ] {
        let app = planted().env("BUG", bug);
        let ran = scene.under(&format!("{SWEEP} {options}"), &app).exits(1).shows(finding);
        let command = ran.stdout.lines().find_map(|line| line.strip_prefix("    cltape")).unwrap();
        assert_eq!(command.contains("--seed 3"), options.contains("--seed"));
        let again = scene.bare(&App::shell(&format!("exec '{CLTAPE}' {command}")).env("BUG", bug));
        assert!(!again.ends(exit).says("fired once").stdout.contains("510"));
    }
}

#[test]
fn a_hang_is_a_finding() {
    let options = format!("{SWEEP} --only clCreateCommandQueue --timeout 3");
    let ran = Scene::on(Driver::None).under(&options, &planted().env("BUG", "hang"));
    ran.exits(1).shows("clCreateCommandQueue, use 1\n  hung after").shows("2 findings");
}

#[test]
fn repeats_are_sampled_and_shards_share_the_runs() {
    let (scene, app) = (Scene::on(Driver::None), planted().env("ROUNDS", "9"));
    let sweep =
        |options| scene.under(&format!("{SWEEP} --only NDRange {options}"), &app).succeeds();
    sweep("").shows("21 runs over 7 of 9 calls that can fail");
    sweep("--all --shard 1/4").shows("7 runs over 9 calls that can fail");
    sweep("--all --shard 4/4").shows("6 runs over 9 calls that can fail");
}

#[test]
fn there_must_be_a_good_run_that_repeats() {
    let scene = Scene::on(Driver::None);
    scene
        .under("sweep --device no-platforms", &planted())
        .exits(125)
        .says("no good run")
        .says("error -1001");
    let varies = App::shell("echo pid $$; exec \"$1\"").arg(planted().program());
    scene.under(SWEEP, &varies).exits(125).says("--redact");
    scene
        .under(&format!("{SWEEP} --only clFinish --redact 'pid.*'"), &varies)
        .succeeds()
        .shows("2 runs");
}
