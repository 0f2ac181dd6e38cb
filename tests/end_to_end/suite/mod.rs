//! Snapshot tests, sweeps, and the integrations with other test runners.

mod integrations;
mod patterns;
mod project;
mod pytest;
mod refresh;
mod reports;
mod snapshots;
mod sweep;

use crate::harness::{App, Scene};

fn planted() -> App {
    App::compiled("tests/end_to_end/suite/planted.c")
}

fn text(scene: &Scene, name: &str) -> String {
    String::from_utf8(scene.read(name)).unwrap()
}
