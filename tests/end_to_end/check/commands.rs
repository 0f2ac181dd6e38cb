//! The options, the reports and the project file, and `--check` on the other commands.

use serde_json::Value;

use super::bug;
use crate::harness::{App, Scene};

fn text(scene: &Scene, name: &str) -> String {
    String::from_utf8(scene.read(name)).unwrap()
}

#[test]
fn one_run_lists_all_that_stands_in_the_way_of_a_port() {
    let scene = Scene::new();
    let ran = scene.under("check --device vivante-imx6", &bug(&scene, "port")).exits(1);
    let titles =
        ran.stdout.lines().filter(|it| it.starts_with("error[") || it.starts_with("warning["));
    insta::assert_snapshot!("port", Vec::from_iter(titles).join("\n"));
}

#[test]
fn the_usual_devices_give_one_list_as_text_sarif_and_html() {
    let scene = Scene::new();
    let app = bug(&scene, "overrun.cl");
    let source = text(&scene, "overrun.cl").replace("= in[i];", "= in[i]; // <script>");
    scene.write("overrun.cl", source);
    scene
        .under("check --sarif found.sarif --html found.html", &app)
        .exits(1)
        .shows("device: mali-g610, adreno-650, vivante-imx6")
        .shows("\n1 error\n");
    let log: Value = serde_json::from_slice(&scene.read("found.sarif")).unwrap();
    let result = &log["runs"][0]["results"][0];
    let place = &result["locations"][0]["physicalLocation"];
    assert_eq!([&result["ruleId"], &result["level"]], ["out_of_bounds", "error"]);
    assert_eq!(place["artifactLocation"]["uri"], "overrun.cl");
    assert_eq!(place["region"]["startLine"], 4);
    let page = text(&scene, "found.html");
    assert!(page.contains("out[i + 4] = in[i]; // &lt;script&gt;") && !page.contains("<script>"));
}

#[test]
fn the_project_file_chooses_devices_and_suppresses_findings() {
    let scene = Scene::new();
    let app = bug(&scene, "blocking_write");
    let project =
        |more: &str| scene.write("cltape.ron", format!("(check: (devices: [\"vc4cl\"], {more}))"));
    project("");
    scene.under("check", &app).exits(1).shows("device: vc4cl\n");
    project(r#"suppress: [(name: "unordered_commands", device: "mali-t628")]"#);
    scene.under("check", &app).exits(1).shows("a suppression of unordered_commands hid nothing");
    project(r#"suppress: [(name: "unordered_commands", reason: "Our driver waits")]"#);
    scene.under("check", &app).succeeds().shows("no errors, 1 suppressed");
    scene.under("mock --check --device vc4cl", &app).succeeds();
    project(r#"suppress: [(name: "unordered")]"#);
    scene
        .under("check", &app)
        .exits(125)
        .says("cltape.ron: line 1")
        .says("`unordered` is not a finding");
}

#[test]
fn a_suppression_does_not_hide_that_the_application_fails() {
    let scene = Scene::new();
    scene.write("cltape.ron", r#"(check: (suppress: [(name: "host_memory_reused")]))"#);
    let ran = scene.under("check --device vc4cl", &bug(&scene, "host_memory_reused"));
    ran.exits(1).shows("error[application_failed]");
}

#[test]
fn a_finding_that_rests_on_a_guess_says_so_and_fails_only_when_asked() {
    let scene = Scene::new();
    let device = r#"(assumed: { CL_DEVICE_MAX_MEM_ALLOC_SIZE: "16 MiB" })"#;
    scene.write(
        "guess.ron",
        format!("(extends: \"mali-g610\", platforms: [(devices: [{device}])])"),
    );
    let app = bug(&scene, "device_limit");
    scene
        .under("check --device guess.ron", &app)
        .succeeds()
        .shows("warning[device_limit]")
        .shows("assumed: CL_DEVICE_MAX_MEM_ALLOC_SIZE is 16777216. To give the true value");
    scene.under("check --device guess.ron --fail-on-assumed", &app).exits(1);
}

#[test]
fn the_tolerance_decides_whether_moved_floats_are_a_finding() {
    let scene = Scene::new();
    let app = bug(&scene, "native_difference.cl").arg("fixed");
    scene
        .under("check --device mali-g610 --tolerance 1e-6", &app)
        .exits(1)
        .shows("error[native_precision]");
}

#[test]
fn an_application_that_does_not_use_opencl_is_not_called_clean() {
    Scene::new().under("check", &App::new("true")).refuses("made no OpenCL call");
}

#[test]
fn a_machine_with_no_clang_cannot_check() {
    let scene = Scene::new();
    let app = bug(&scene, "overrun.cl").env("CLTAPE_CLANG", "no-such-clang");
    scene.under("check", &app).refuses("a check cannot run kernels");
}

#[test]
fn mock_and_record_fail_only_with_the_option() {
    let scene = Scene::new();
    let app = bug(&scene, "use_after_unmap");
    for command in ["mock", "record -o run.cltape"] {
        scene.under(&format!("{command} --device vc4cl"), &app).succeeds();
        scene
            .under(&format!("{command} --device vc4cl --check"), &app)
            .exits(1)
            .says("error[use_after_unmap]");
    }
}

#[test]
fn the_library_checks_with_no_command() {
    let scene = Scene::new();
    scene.cltape("library lib").succeeds();
    let app = bug(&scene, "use_after_unmap").env("OCL_ICD_VENDORS", scene.path("lib/"));
    let app = app.env("CLTAPE_DEVICE", "vc4cl").env("CLTAPE_CHECK", "1");
    scene.bare(&app).exits(1).says("error[use_after_unmap]");
    scene.bare(&app.arg("fixed")).succeeds();
}

#[test]
fn a_new_project_keeps_findings_in_its_snapshots() {
    let scene = Scene::new();
    scene.under("init --device mali-t628 mali-g610", &bug(&scene, "blocking_write")).succeeds();
    scene.cltape("test --update").succeeds().shows("exit 0; 1 finding");
    assert!(
        text(&scene, "snapshots/bugs@mali-t628.snap")
            .contains("findings:\n  error[unordered_commands]: ")
    );
    assert!(text(&scene, "snapshots/bugs@mali-g610.snap").contains("findings: none\n"));
}

#[test]
fn a_sweep_needs_a_clean_run_to_start_from() {
    let scene = Scene::new();
    let (app, sweep) =
        (bug(&scene, "blocking_write"), "sweep --check --device vc4cl --only clFinish");
    scene.under(sweep, &app).exits(125).says("error[unordered_commands]");
    scene.under(sweep, &app.arg("fixed")).succeeds();
}

#[test]
fn a_capture_is_checked_without_its_application() {
    let scene = Scene::new();
    let app = bug(&scene, "lock_step.cl");
    scene.record(&app).succeeds();
    scene.cltape("check run.cltape").exits(1).shows("error[data_race]").shows("lock_step.cl:8");
    scene.cltape("report run.cltape -o bug").says("bugs of its own").says("error[data_race]");
    scene.record(&app.arg("fixed")).succeeds();
    scene.cltape("check run.cltape").succeeds().shows("0         launched k");
    scene.cltape("redact run.cltape --inputs -o empty.cltape").succeeds();
    scene
        .cltape("check empty.cltape")
        .exits(125)
        .says("error: on empty.cltape: empty.cltape has had data");
}
