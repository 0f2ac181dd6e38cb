//! `cargo install` gives a tool that needs nothing from the checkout.

use std::process::Command;

use crate::harness::{App, Scene, cache, checkout};

#[test]
fn the_installed_tool_works_once_the_checkout_is_gone() {
    let scene = Scene::new();
    // The tracked files as they are now, and not as they were last committed.
    let copy = "mkdir cltape-install-test && git -C \"$1\" ls-files -z | tar -C \"$1\" --null -T - -c | tar -C cltape-install-test -x
        cd cltape-install-test && git init -q && git add . && git -c user.name=test -c user.email= commit -qm test";
    scene.bare(&App::shell(copy).arg(checkout(""))).succeeds();

    let (source, tool) = (scene.path("cltape-install-test"), scene.path("installed"));
    let mut install = Command::new(env!("CARGO"));
    install.args([
        "install",
        "--locked",
        "--debug",
        "--git",
        &format!("file://{}", source.display()),
    ]);
    // No kernel runs on the engine here, and optimising it takes long.
    install.args(["--config", "profile.dev.package.cltape-engine.opt-level=0"]);
    install.arg("cltape").arg("--root").arg(&tool).arg("--target-dir").arg(cache("install"));
    let output = install.output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));

    // Cargo builds in a clone of its own.
    let home = std::env::var_os("CARGO_HOME")
        .map_or(std::env::home_dir().unwrap().join(".cargo"), Into::into);
    let mut clones = 0;
    for folder in ["git/db", "git/checkouts"].map(|name| home.join(name)) {
        for clone in folder.read_dir().unwrap().map(Result::unwrap) {
            if clone.file_name().to_string_lossy().starts_with("cltape-install-test-") {
                std::fs::remove_dir_all(clone.path()).unwrap();
                clones += 1;
            }
        }
    }
    assert!(clones >= 2);
    std::fs::remove_dir_all(source).unwrap();

    let app = App::scenario("transfers", "write-rect");
    let expected = scene.bare(&app).succeeds().stdout;
    for wrapper in ["record -o", "replay"] {
        let script = format!("exec installed/bin/cltape {wrapper} \"$@\"");
        let first_runs = ["a.cltape", "b.cltape"].map(|capture| {
            scene.start(
                &App::shell(&script).args([capture, "--"]).arg(app.program()).arg("write-rect"),
            )
        });
        for run in first_runs {
            run.wait().succeeds().prints(&expected);
        }
    }
}
