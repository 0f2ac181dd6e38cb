//! A week of changes to a pytest suite that was recorded once, on a machine with no driver.

use crate::harness::{App, CLTAPE, Ran, Scene, checkout};

const NEW_TEST: &str = r#"

def test_twice(run):
    assert run(words(), ("rotate_left", 1), ("rotate_left", 1)) == np.roll(words(), -2).tolist()
"#;

struct Project {
    scene: Scene,
    pytest: App,
}

impl Project {
    fn new(pytest: App) -> Project {
        let scene = Scene::new();
        for file in ["kernels.cl", "test_kernels.py"] {
            scene.write(file, std::fs::read(checkout("tests/workloads/week").join(file)).unwrap());
        }
        Project { scene, pytest: pytest.env("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1") }
    }

    #[track_caller]
    fn edit(&self, file: &str, old: &str, new: &str) {
        let text = String::from_utf8(self.scene.read(file)).unwrap();
        assert!(text.contains(old));
        self.scene.write(file, text.replacen(old, new, 1));
    }

    fn on_board(&self, arguments: &str) -> Ran {
        self.scene.under(arguments, &self.pytest)
    }

    fn in_ci(&self) -> Ran {
        let pytest = self.pytest.env("OCL_ICD_VENDORS", self.scene.path("no-drivers"));
        self.scene.under("replay tests.cltape --fallback", &pytest)
    }
}

/// cltape's summary, without the name of this machine's processor.
fn summary(ran: Ran) -> String {
    regex::Regex::new("verified on .*,").unwrap().replace(&ran.stderr, "verified,").into_owned()
}

#[test]
fn no_change_needs_the_board_until_the_refresh() {
    let pytest = App::new("/usr/bin/python3").args(["-B", "-m", "pytest", "-pno:cacheprovider"]);
    let project = Project::new(pytest);
    std::fs::create_dir(project.scene.path("no-drivers")).unwrap();
    project.on_board("record -o tests.cltape").succeeds().shows("12 passed");
    let recorded = project.scene.read("tests.cltape");

    project.edit("kernels.cl", "kernel void scale", "// Multiplies each word.\nkernel  void scale");
    let monday = project.in_ci().succeeds().shows("12 passed");
    assert_eq!(summary(monday), "cltape: 14 launches verified, 0 emulated\n");

    // What `rotate_left` does with the result of the changed kernel is emulated too.
    project.edit("kernels.cl", "a < b ? a : b", "min(a, b)");
    let expected = "cltape: 10 launches verified, 4 emulated
  kernels that need the device: limit (3), rotate_left (1)
  tests that need the device:
    test_kernels.py::test_limit[0]
    test_kernels.py::test_limit[40]
    test_kernels.py::test_pipeline
  also emulated: 1 build
";
    assert_eq!(summary(project.in_ci().succeeds().shows("12 passed")), expected);

    project.edit("test_kernels.py", "[16, 64, 256]", "[16, 64, 256, 1000]");
    project.edit(
        "test_kernels.py",
        "\n\ndef test_pipeline",
        &format!("{NEW_TEST}\n\ndef test_pipeline"),
    );
    let wednesday = project.in_ci().succeeds().shows("15 passed").says(", 7 emulated");
    wednesday.says("::test_twice\n").says("::test_scale[2-1000]\n").says("scale (2)");

    project.edit("kernels.cl", "min(a, b)", "max(a, b)");
    project
        .in_ci()
        .exits(1)
        .shows("3 failed, 12 passed")
        .shows("FAILED test_kernels.py::test_limit[40]");
    project
        .on_board("refresh tests.cltape")
        .exits(1)
        .shows("left alone, since the application failed");
    assert!(project.scene.read("tests.cltape") == recorded);

    project.edit("kernels.cl", "max(a, b)", "min(a, b)");
    project
        .on_board("refresh tests.cltape")
        .succeeds()
        .shows("recorded 18 launches")
        .shows("dropped 14");
    let friday = project.in_ci().succeeds().shows("15 passed");
    assert_eq!(summary(friday), "cltape: 18 launches verified, 0 emulated\n");
}

#[test]
fn the_pytest_plugin_falls_back_and_refreshes() {
    let script = "PATH=$1:$PATH; shift; exec /usr/bin/python3 -B -m pytest -p pytest_cltape \"$@\"";
    let pytest = App::shell(script).arg(std::path::Path::new(CLTAPE).parent().unwrap());
    let pytest = pytest.args(["-k", "limit", "--cltape-capture", "captures"]);
    let project = Project::new(pytest.env("PYTHONPATH", checkout("integrations/pytest")));
    let run = |option| project.scene.bare(&project.pytest.arg(option)).succeeds();
    run("--cltape-record");
    project.edit("kernels.cl", "a < b ? a : b", "min(a, b)");
    run("--cltape-fallback").shows("2 passed").says("kernels that need the device: limit (2)");
    run("--cltape-refresh").shows("recorded 2 launches").shows("dropped 2 of the old");
}
