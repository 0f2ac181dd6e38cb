//! piglit's programs give the same verdict bare, recorded and replayed.

use std::path::{Path, PathBuf};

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

/// How a program ended, with the verdict of each of its subtests.
fn verdict(ran: &Ran) -> String {
    let verdicts = ran.stdout.lines().filter(|line| line.starts_with("PIGLIT:"));
    format!("{:?} {}", ran.exit, verdicts.collect::<String>())
}

/// `docs/compatibility.md` gives the cause of each exception.
fn check(driver: Driver, exceptions: &[&str]) {
    let (scene, programs) = (Scene::on(driver), programs());
    assert!(programs.len() > 50, "piglit is not installed");
    let (mut differing, mut details) = (Vec::new(), String::new());
    for program in &programs {
        let app = App::new(program);
        let runs = [scene.bare(&app), scene.record(&app), scene.replay(&app)];
        let verdicts = runs.each_ref().map(verdict);
        if verdicts.iter().any(|verdict| *verdict != verdicts[0]) {
            differing.push(name(program));
            details += &format!("{verdicts:#?}\n{}\n{}\n", runs[1].stderr, runs[2].stderr);
        }
    }
    assert_eq!(differing, exceptions, "of {}: {details}", programs.len());
}

#[test]
fn on_pocl() {
    check(Driver::Pocl, &[]);
}

#[test]
fn on_rusticl() {
    check(Driver::Rusticl, &[]);
}
