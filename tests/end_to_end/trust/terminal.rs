//! No text of a capture, a profile or a dump reaches a terminal as an escape code.

use cltape_fuzz::{HOSTILE, assert_printable};
use regex::Regex;

use crate::harness::{App, Driver, Ran, Scene, checkout};

/// How `HOSTILE` begins, once it is safe in plain text, in RON, in JSON or in C.
const ESCAPED: [&str; 3] = ["\\u{1b}[2J", "\\u001b[2J", "\\033[2J"];

#[track_caller]
fn assert_escapes(text: &str) {
    assert_printable(text);
    assert!(ESCAPED.iter().any(|escaped| text.contains(escaped)), "nothing is quoted in {text}");
}

#[track_caller]
fn check(ran: Ran) {
    assert_escapes(&(ran.stdout + &ran.stderr));
}

/// Puts `HOSTILE` at the start of each string that follows one of these.
fn poisoned(text: &str, before: &str) -> String {
    let escaped = HOSTILE.escape_debug().to_string();
    let strings = Regex::new(&format!("({before})\"")).unwrap();
    strings.replace_all(text, |found: &regex::Captures| format!("{}{escaped}", &found[0])).into()
}

#[test]
fn a_capture_is_quoted_safely() {
    let scene = Scene::on(Driver::None);
    let text = std::fs::read_to_string(checkout("tests/frozen/1/edges.ron")).unwrap();
    let stack = r#"forked: false, stack: (emulated: "pocl", faults: ["x"])"#;
    let before = r#"command: \[|architecture: |emulated: |faults: \[|options: |kernel_name: |strings: \[|CL_(DEVICE|PLATFORM)_NAME".*"param_value": "#;
    scene.write("run.ron", poisoned(&text.replace("forked: false", stack), before));
    scene.cltape("pack run.ron -o run.cltape").succeeds();
    scene.write("other.cltape", std::fs::read(checkout("tests/frozen/1/edges.cltape")).unwrap());
    for arguments in [
        "info run.cltape",
        "dump --all run.cltape",
        "dump --format ron run.cltape",
        "dump --format json run.cltape",
        "extract run.cltape -o files",
        "diff run.cltape other.cltape",
        "diff other.cltape run.cltape",
        "devices run.cltape",
        "devices --ron run.cltape",
        "rerun --device pocl run.cltape",
    ] {
        check(scene.cltape(arguments));
    }
    let silent = App::shell(r#""$1" >/dev/null 2>&1"#).arg(App::example().program());
    check(scene.under("replay run.cltape", &silent));
    for (format, file) in [("c", "run.c"), ("perfetto", "run.json")] {
        let ran = scene.cltape(&format!("export run.cltape --format {format} -o {file}"));
        assert_printable(&ran.succeeds().stderr);
        assert_escapes(str::from_utf8(&scene.read(file)).unwrap());
    }
}

#[test]
fn a_profile_is_quoted_safely() {
    let scene = Scene::on(Driver::None);
    let profile = r#"(
        extends: "vivante-imx6", summary: "", sources: [""],
        platforms: [(devices: [(reported: {CL_DEVICE_NAME: ""})])],
        faults: [(name: "", note: "", when: (call: clCreateContext), then: [Print(""), Fail(-5)])],
    )"#;
    scene.write(
        "theirs.ron",
        poisoned(profile, r"summary: |sources: \[|NAME: |name: |note: |Print\("),
    );
    check(scene.cltape("devices theirs.ron").succeeds());
    check(scene.cltape("devices --ron theirs.ron").succeeds());
    let app = App::shell(r#""$1" >/dev/null"#).arg(App::example().program());
    check(scene.under("mock --verbose --device theirs.ron", &app).says("\n\\u{1b}"));

    for broken in [format!("(summary: {HOSTILE})"), poisoned(r#"(extends: "")"#, "extends: ")] {
        scene.write("broken.ron", broken);
        check(scene.cltape("devices broken.ron"));
    }
}

#[test]
fn a_dump_is_quoted_safely() {
    let scene = Scene::on(Driver::None);
    let dump = std::fs::read_to_string(checkout("tests/end_to_end/profiles/dumps/amd-app.txt"));
    let (name, junk) = ("Platform Name:\t\u{9b}2J\x07", "\n  Odd \u{9b}2J\x07 row  1\n  Max clock");
    scene.write(
        "dump.txt",
        dump.unwrap().replace("Platform Name:", name).replace("\n  Max clock", junk),
    );
    let ran = scene.cltape("import dump.txt -o theirs.ron").succeeds().says("2J");
    assert_printable(&ran.stderr);
    assert_printable(str::from_utf8(&scene.read("theirs.ron")).unwrap());
}
