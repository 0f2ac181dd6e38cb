//! Fault rules, over each kind of driver.

mod compiler;
mod examples;
mod language;
mod library;

use crate::harness::App;

fn tour() -> App {
    App::compiled("tests/end_to_end/faults/tour.c")
}
