//! The shared library: as a drop-in, over a driver that is not an ICD, and with no `cltape` command.

use std::collections::BTreeSet;

use crate::harness::{App, Driver, Scene, checkout, cuda_loader};

/// The exported OpenCL functions of a library, each with its symbol version.
fn exports(scene: &Scene, library: &str) -> BTreeSet<String> {
    let listing = scene.bare(&App::new("nm").args(["-D", "--defined-only", library])).succeeds();
    let symbols = listing.stdout.lines().filter_map(|line| line.split_once(" T "));
    symbols.map(|(_, symbol)| symbol.to_owned()).collect()
}

fn loader(scene: &Scene) -> String {
    let found = scene.bare(&App::new("cc").arg("-print-file-name=libOpenCL.so.1")).succeeds();
    found.stdout.trim().to_owned()
}

#[test]
fn the_drop_in_has_the_symbols_and_versions_of_a_loader() {
    let scene = Scene::new();
    scene.cltape("library out").succeeds();
    let (ours, theirs) =
        (exports(&scene, "out/drop-in/libOpenCL.so.1"), exports(&scene, &loader(&scene)));
    // A function that a loader lacks is hidden under another first letter.
    let is_opencl = |symbol: &String| symbol.starts_with("cl") || symbol.starts_with("_l");
    assert!(theirs.len() > 115 && ours.iter().all(is_opencl));
    assert!(!ours.iter().any(|symbol| symbol.starts_with("clImportMemoryARM")));
    assert_eq!(theirs.difference(&ours).collect::<Vec<_>>(), [""; 0]);
}

#[test]
fn a_capture_does_not_depend_on_the_way_in() {
    let (scene, app) = (Scene::new(), App::scenario("transfers", "write-rect"));
    let ways =
        [(app.env("LD_LIBRARY_PATH", cuda_loader()), ""), (app.clone(), "--drop-in"), (app, "")];
    for (app, option) in &ways {
        let output = scene.under(&format!("record -o run.cltape {option}"), app).succeeds().stdout;
        for (app, option) in &ways {
            let ran = scene.under(&format!("replay -q run.cltape {option}"), app);
            assert!(!ran.succeeds().prints(&output).stderr.contains("cltape"));
        }
    }
}

fn build_stand_in(scene: &Scene, options: &[&str]) {
    let build = App::new("cc").args(["-shared", "-fPIC", "-Wall", "-Werror", "-o", "vendor.so"]);
    scene.bare(&build.args(options).arg(checkout("tests/programs/stand_in_driver.c"))).succeeds();
}

#[test]
fn vendors_extensions_replay() {
    let (scene, program) = (Scene::on(Driver::None), App::compiled("tests/programs/vendors.c"));
    build_stand_in(&scene, &["-DEXTENSIONS"]);
    for name in ["import", "usm-device", "usm-shared", "khr-queue"] {
        let app = program.arg(name);
        let recorded = scene.under("record -q -o run.cltape --driver vendor.so", &app).succeeds();
        assert_eq!(recorded.stderr, "");
        scene.under("replay run.cltape --require-all", &app).succeeds().prints(&recorded.stdout);
        scene.replay(&app.arg("7")).diverges();
    }
}

#[test]
fn a_library_that_is_not_an_icd_is_recorded() {
    let (scene, app) = (Scene::on(Driver::None), App::scenario("transfers", "write-rect"));
    let expected = Scene::new().bare(&app).succeeds().stdout;
    build_stand_in(&scene, &[]);
    for way_in in ["", "--drop-in"] {
        let record = format!("record -o run.cltape --driver vendor.so {way_in}");
        scene.under(&record, &app).succeeds().prints(&expected);
        scene.replay(&app).succeeds().prints(&expected);
    }
}

#[test]
fn the_library_records_and_replays_with_no_command() {
    let scene = Scene::new();
    scene.cltape("library out").succeeds();
    let app = App::scenario("special", "swallow");
    let output = scene.bare(&app).succeeds().stdout;
    let recorded = app.env("LD_LIBRARY_PATH", "out/drop-in").env("CLTAPE_RECORD", "raw");
    scene.bare(&recorded).succeeds().prints(&output);
    scene.cltape("pack raw -o run.cltape").succeeds();
    scene.cltape("info run.cltape").shows("only what the application asked");

    let replayed = app.env("OCL_ICD_VENDORS", scene.path("out")).env("CLTAPE_REPLAY", "run.cltape");
    scene.bare(&replayed).succeeds().prints(&output);
    scene.bare(&replayed.arg("7")).diverges().says("replay diverged at clEnqueueWriteBuffer");
    scene.replay(&App::new("clinfo").arg("-l")).diverges().says("describes only what was asked");
}
