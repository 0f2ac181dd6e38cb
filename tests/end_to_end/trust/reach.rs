//! No path or command in a capture or a profile is loaded, run or written to.

use cltape_format::session::status;

use crate::harness::{App, CLTAPE, Scene, checkout};

/// Each path that a traced command, or a child of it, hands to the kernel.
fn traced(scene: &Scene, arguments: &str, app: Option<App>) -> String {
    let strace = App::new("strace").args(["-f", "-s", "4096", "-e", "trace=%file", "-o", "trace"]);
    let command = strace.arg(CLTAPE).args(shlex::split(arguments).unwrap());
    let command = app.iter().fold(command, |command, app| command.arg("--").arg(app.program()));
    scene.bare(&command);
    let trace = String::from_utf8(scene.read("trace")).unwrap();
    assert!(trace.contains("theirs."), "`{arguments}` did not get as far as the file");
    trace
}

#[test]
fn the_names_in_a_capture_are_only_text() {
    let (scene, bait) = (Scene::new(), "../bait.so");
    let text = std::fs::read_to_string(checkout("tests/frozen/1/edges.ron")).unwrap();
    let build = r#"user_data: None), reply: (status: "CL_SUCCESS")"#;
    let include = format!(r#"{build}, with: [Include(name: "{bait}", from: None, content: "x")]"#);
    let stack = format!(r#"forked: false, stack: (emulated: "{bait}")"#);
    let changes = [
        (r#"["edges"]"#, format!(r#"["{bait}", "; {bait}"]"#)),
        ("forked: false", stack),
        (build, include),
        ("-DTILED", format!("-I {bait} -include {bait}")),
        ("blur_sobel", bait.into()),
        ("POCL", bait.into()),
        ("pthread-haswell-AMD EPYC", bait.into()),
    ];
    let text = changes.iter().fold(text, |text, (old, new)| {
        assert!(text.contains(old), "{old}");
        text.replace(old, new)
    });
    scene.write("theirs.ron", text);
    for (arguments, app) in [
        ("pack theirs.ron -o theirs.cltape", None),
        ("info theirs.cltape", None),
        ("dump theirs.cltape", None),
        ("diff theirs.cltape theirs.cltape", None),
        ("export theirs.cltape --format c -o out.c", None),
        ("export theirs.cltape --format perfetto -o out.json", None),
        ("redact theirs.cltape -o out.cltape", None),
        ("view theirs.cltape -o out.html", None),
        ("extract theirs.cltape -o out.files", None),
        ("replay theirs.cltape", Some(App::example())),
        ("mock --dry --device theirs.cltape", Some(App::example())),
    ] {
        let trace = traced(&scene, arguments, app);
        assert_eq!(trace.lines().find(|line| line.contains("bait")), None, "{arguments}");
    }
    let files = [
        "out.c",
        "out.cltape",
        "out.data",
        "out.files",
        "out.html",
        "out.json",
        "theirs.cltape",
        "theirs.ron",
        "trace",
    ];
    assert_eq!(scene.files(), files);
    scene.cltape("reduce theirs.cltape -o small.cltape").refuses("which is no profile's name");
}

#[test]
fn a_profile_extends_only_an_ordinary_file() {
    let scene = Scene::new();
    scene.bare(&App::new("mkfifo").arg("pipe")).succeeds();
    for parent in ["pipe", "/dev/zero", "."] {
        scene.write("theirs.ron", format!("(extends: {parent:?})"));
        scene.cltape("devices theirs.ron").exits(status::FAILED).says("expected a RON file");
    }
}

/// An extension is a macro, so one named `const` or `cos` would change what the kernels do.
#[test]
fn a_profile_cannot_rewrite_a_kernel() {
    let (scene, app) = (Scene::new(), App::compiled("tests/end_to_end/trust/guarded.c"));
    let device = r#"(reported: {CL_DEVICE_EXTENSIONS: "const __kernel"})"#;
    scene.write("theirs.ron", format!("(platforms: [(devices: [{device}])])"));
    scene.under("mock --dry --device theirs.ron", &app).succeeds().prints("abc\n");
}
