//! A new built-in device does not change what an older command line does.

use super::text;
use crate::harness::{Driver, Scene};

const OWN: &str = r#"(platforms: [(devices: [(reported: { CL_DEVICE_NAME: "Our board" })])])"#;

#[test]
fn a_pattern_takes_in_a_newer_device_once_it_has_a_snapshot() {
    let scene = Scene::on(Driver::None);
    let test = |options: &str| scene.cltape(&format!("test --dry --name app {options} -- true"));
    test("--device mali-g610 --update").succeeds();
    test("--device mali-g*")
        .succeeds()
        .shows("1 passed")
        .says("did not run: app@mali-g52, app@mali-g72. `--update` adds them.");
    // A device that is named, or that only a new pattern can mean, still needs its snapshot.
    test("--device mali-g* mali-g52").exits(1).shows("1 new");
    test("--device powervr-*").exits(1).shows("1 new");
    test("--device mali-g* --update").succeeds().shows("2 updated");
    test("--device mali-g*").succeeds().shows("3 passed");
    std::fs::remove_file(scene.path("snapshots/app@mali-g610.snap")).unwrap();
    test("--device mali-g*").exits(1).shows("1 new");
}

#[test]
fn a_newer_device_gives_way_to_the_users_files() {
    let scene = Scene::on(Driver::None);
    for file in ["apple-m2.ron", "mali-g52.ron", "intel-uhd", "pocl"] {
        scene.write(file, OWN);
    }
    scene
        .cltape("test --dry --update --device apple-* mali-g* mali-g52.ron -- clinfo -l")
        .succeeds()
        .shows("4 updated");
    for device in ["apple-m2", "mali-g52"] {
        assert!(text(&scene, &format!("snapshots/clinfo@{device}.snap")).contains("Our board"));
    }
    scene.cltape("devices intel-uhd").shows("Our board");
    scene.cltape("devices pocl").shows("pthread");
    scene.cltape("devices --names --search i5-10210U").prints("intel-uhd\n");
}
