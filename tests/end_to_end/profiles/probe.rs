//! `cltape probe`, on the real drivers and then on their profiles.

use cltape_api::cl;
use cltape_profile::{Check, Origin, Profile, Quirk};
use rustix::process::Signal;

use super::clinfo;
use crate::harness::{App, Driver, Scene};

/// Probes a driver, and checks that its profile then passes for it. `options` are the mock's.
fn assert_emulated(driver: Driver, options: &str, known: &[(Check, Quirk)]) -> (Profile, Profile) {
    let scene = Scene::on(driver);
    scene.cltape("probe -o probed.ron").succeeds().says("cltape: probed");
    let real = scene.bare(&App::new("clinfo").arg("--raw")).succeeds().stdout;
    // The clock of a CPU and its free memory may change between two processes.
    let steady = |dump: &str| -> Vec<String> {
        let is_steady =
            |line: &&str| !line.contains("CLOCK_FREQUENCY") && !line.contains("GLOBAL_MEM_SIZE");
        dump.lines().filter(is_steady).map(String::from).collect()
    };
    assert_eq!(steady(&clinfo(&scene, "probed.ron", &["--raw"])), steady(&real));

    let again = App::cltape("probe -o again.ron");
    scene.under(&format!("mock --device probed.ron {options}"), &again).succeeds().says("emulated");
    let [probed, again] =
        ["probed.ron", "again.ron"].map(|name| Profile::load(scene.path(name)).unwrap());
    let (real, emulated) = (&probed.platforms[0].devices[0], &again.platforms[0].devices[0]);
    assert_eq!((real.images.origin, emulated.images.origin), (Origin::Recorded, Origin::Assumed));
    assert!(!real.images.lists.is_empty() && real.images.lists == emulated.images.lists);
    for &(check, quirk) in known {
        assert_eq!(real.quirks.of(check), quirk, "{check:?}");
    }
    (probed, again)
}

#[test]
fn pocl_and_its_profile_answer_alike() {
    let known = [
        (Check::LocalMemory, Quirk::Crash(Signal::ABORT.as_raw())),
        (Check::SubBufferMisaligned, Quirk::Status(cl::CL_MISALIGNED_SUB_BUFFER_OFFSET)),
    ];
    let (probed, again) = assert_emulated(Driver::Pocl, "", &known);
    assert_eq!(probed.platforms[0].devices[0].quirks, again.platforms[0].devices[0].quirks);
}

#[test]
fn rusticl_and_its_profile_answer_alike() {
    let known = [
        (Check::SubBufferMisaligned, Quirk::Accepted),
        (Check::WorkGroupTooWide, Quirk::Status(cl::CL_INVALID_WORK_ITEM_SIZE)),
        (Check::BuildOption, Quirk::Status(cl::CL_BUILD_PROGRAM_FAILURE)),
    ];
    let (probed, mut again) = assert_emulated(Driver::Rusticl, "--dry", &known);
    let emulated = &mut again.platforms[0].devices[0].quirks;
    // A dry run links nothing, so it cannot miss a function.
    assert_eq!(emulated.checks.remove(&Check::LinkFailed), Some(Quirk::Accepted));
    assert_eq!(&probed.platforms[0].devices[0].quirks, emulated);
}

#[test]
fn a_hang_and_a_crash_on_a_query_are_found() {
    let scene = Scene::on(Driver::None);
    scene.write(
        "odd.ron",
        r#"(
            extends: "vivante-imx6",
            platforms: [(devices: [(quirks: (checks: {buffer_empty: Hang}))])],
            faults: [(when: (args: {param_name: CL_DEVICE_VENDOR_ID}), then: [Crash(SIGBUS)])],
        )"#,
    );
    scene
        .under("mock --dry --device odd.ron", &App::cltape("probe --timeout 8 -o found.ron"))
        .succeeds();
    let found = Profile::load(scene.path("found.ron")).unwrap();
    let device = &found.platforms[0].devices[0];
    assert_eq!(device.quirks.of(Check::BufferEmpty), Quirk::Hang);
    assert_eq!(device.info.int(cl::CL_KERNEL_WORK_GROUP_SIZE), 48);
    scene.under("mock --dry --device found.ron", &App::new("clinfo")).dies_of(Signal::BUS);
}

#[test]
fn a_machine_with_no_driver_is_refused() {
    let scene = Scene::on(Driver::None);
    scene.cltape("probe -o none.ron").refuses("`cltape doctor` says why");
    assert!(scene.files().is_empty());
}
