//! piglit's programs give the same verdict bare, recorded and replayed.

use std::path::{Path, PathBuf};

use cltape_format::Exit;

use crate::harness::{App, Driver, Ran, Scene};

fn programs() -> Vec<PathBuf> {
    let folders = Path::new("/usr/lib")
        .read_dir()
        .unwrap()
        .map(|entry| entry.unwrap().path().join("piglit/bin"));
    let files = folders
        .filter_map(|folder| folder.read_dir().ok())
        .flatten()
        .map(|file| file.unwrap().path());
    let mut programs: Vec<_> = files
        .filter(|path| ["cl-api-", "cl-custom-"].iter().any(|kind| name(path).starts_with(kind)))
        .collect();
    programs.sort();
    programs
}

fn name(program: &Path) -> &str {
    program.file_name().unwrap().to_str().unwrap()
}

/// The verdict of a program and of each of its subtests, and how it ended if that says more.
fn verdict(ran: &Ran) -> String {
    let verdicts: String = ran.stdout.lines().filter(|line| line.starts_with("PIGLIT:")).collect();
    let has_result = verdicts.contains(r#"{"result""#);
    match ran.exit {
        // Some programs exit while their launch still runs, and then rusticl may crash.
        Exit::Status(0 | 1) | Exit::Signal(_) if has_result => verdicts,
        exit => format!("{exit:?} {verdicts}"),
    }
}

/// It uploads bytes of its stack that it never set, which is a divergence where they differ.
const UNINITIALISED: &str = "cl-api-enqueue-read_write-buffer";

fn check(driver: Driver) {
    let (scene, programs) = (Scene::on(driver), programs());
    assert!(programs.len() > 40, "piglit is not installed");
    for program in &programs {
        let app = App::new(program);
        let (bare, recorded) = (scene.bare(&app), scene.record(&app));
        assert_eq!(verdict(&recorded), verdict(&bare), "{recorded}");
        let replayed = scene.replay(&app);
        if name(program) != UNINITIALISED || !replayed.stderr.contains("never initialised") {
            assert_eq!(verdict(&replayed), verdict(&bare), "{replayed}");
        }
    }
}

#[test]
fn on_pocl() {
    check(Driver::Pocl);
}

#[test]
fn on_rusticl() {
    check(Driver::Rusticl);
}
