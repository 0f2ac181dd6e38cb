//! `cltape check`, and `--check` on the other commands.

mod commands;
mod kinds;
mod shapes;
mod workloads;

use crate::harness::{App, Scene, checkout};

/// A scenario of `bugs.c`, or a file of kernels, which is put in the scene.
fn bug(scene: &Scene, name: &str) -> App {
    if name.ends_with(".cl") {
        let source = checkout("tests/end_to_end/check/kernels").join(name);
        scene.write(name, std::fs::read(source).unwrap());
    }
    App::compiled("tests/end_to_end/check/bugs.c").arg(name)
}
