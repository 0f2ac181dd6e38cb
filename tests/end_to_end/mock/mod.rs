//! The emulated devices.

mod applications;
mod compiler;
mod conformance;
mod engine;
mod limits;
mod mutants;
mod schedules;

use crate::harness::{App, Ran, Scene};

fn emulated(scenario: &str) -> App {
    App::compiled("tests/end_to_end/mock/emulated.c").arg(scenario)
}

/// `device` is its name, with any other options.
fn on(device: &str, app: &App) -> Ran {
    Scene::new().under(&format!("mock --device {device}"), app)
}
