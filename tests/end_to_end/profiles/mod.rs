//! Device profiles: the built-in ones, files, captures, and what `import`, `probe` and `doctor` do.

mod built_in;
mod damage;
mod doctor;
mod files;
mod import;
mod probe;

use crate::harness::{App, Scene};

/// What the real clinfo prints of an emulated device.
fn clinfo(scene: &Scene, device: &str, options: &[&str]) -> String {
    let app = App::new("clinfo").args(options);
    scene.under(&format!("mock --dry --device {device}"), &app).succeeds().stdout
}

/// Checks that each of these is a line of the output, spacing aside.
#[track_caller]
fn assert_rows(output: &str, rows: &[&str]) {
    for row in rows {
        let is_it = |line: &str| line.split_whitespace().eq(row.split_whitespace());
        assert!(output.lines().any(is_it), "expected {row:?} in\n{output}");
    }
}
