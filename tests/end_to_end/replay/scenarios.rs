//! Every scenario of `tests/programs` gives one output bare, recorded and replayed, and diverges
//! with another seed.

use crate::harness::{App, Driver, Scene};

/// What rusticl cannot run bare. `tests/programs/README.md` gives the causes.
const NOT_ON_RUSTICL: [&str; 10] = [
    "map-count",
    "1d-buffer",
    "out-of-order",
    "barriers",
    "barriers-1-1",
    "barrier-wait-lists",
    "profiling",
    "local-memory-info",
    "sub-devices",
    "command-buffer-",
];

fn check(program: &str, driver: Driver) {
    let (scene, app) = (Scene::on(driver), App::compiled(&format!("tests/programs/{program}.c")));
    let names = scene.bare(&app).succeeds().stdout;
    assert_ne!(names, "");
    for name in names.lines() {
        if driver == Driver::Rusticl && NOT_ON_RUSTICL.iter().any(|left| name.starts_with(left)) {
            continue;
        }
        scene.round_trip(&app.arg(name));
        scene.replay(&app.args([name, "7"])).diverges();
    }
}

macro_rules! scenarios {
    ($module:ident, $driver:ident: $($program:ident)*) => {
        mod $module {
            $(#[test]
            fn $program() {
                super::check(stringify!($program), super::Driver::$driver);
            })*
        }
    };
}

scenarios!(pocl, Pocl: transfers memory images events programs svm extensions);
scenarios!(rusticl, Rusticl: transfers memory images events programs extensions);
