//! The built-in devices: their figures, and what is odd about each.

use std::collections::BTreeSet;

use cltape_api::cl;
use cltape_profile::{Origin, Profile, built_in};
use rustix::process::Signal;

use super::{assert_rows, clinfo};
use crate::harness::{App, Driver, Ran, Scene, checkout};

/// Rows of the published dumps, as today's clinfo labels them.
const FIGURES: &str = include_str!("figures.txt");

fn meet(device: &str, scenario: &str) -> Ran {
    let app = App::compiled("tests/end_to_end/profiles/boards.c").arg(scenario);
    Scene::on(Driver::None).under(&format!("mock --dry --device {device}"), &app)
}

#[test]
fn each_profile_of_the_checkout_is_listed_and_credited() {
    let folders =
        std::fs::read_dir(checkout("captures")).unwrap().map(|entry| entry.unwrap().path());
    let folders = folders.filter(|folder| folder.join("profile.ron").exists());
    let names: BTreeSet<_> =
        folders.map(|folder| folder.file_name().unwrap().display().to_string()).collect();
    let listed = Scene::on(Driver::None).cltape("devices").succeeds().stdout;
    assert!(listed.lines().map(|line| line.split(' ').next().unwrap()).eq(&names), "{listed}");
    for name in built_in::names() {
        let profile = Profile::load(name).unwrap();
        assert!(name == "no-platforms" || !profile.sources.is_empty(), "{name}");
        assert_eq!(Profile::parse(&profile.to_ron(), name).unwrap(), profile);
    }
}

#[test]
fn the_list_can_be_narrowed() {
    let scene = Scene::on(Driver::None);
    let list = |options: &str| scene.cltape(&format!("devices --names {options}"));
    list("--search JETSON").prints("pocl-jetson-nano\npocl-xavier\n");
    list("--search RK3399").prints("mali-t628\n").says("the nearest one is mali-t628");
    list("--search i.MX8").prints("vivante-gc7000\n");
    list("--search t628 --opencl 1.1").prints("mali-t628-r3p0\n");
    list("--search pocl --opencl 2.0+").prints("pocl\n");
    list("--search pocl --type gpu").prints("pocl-jetson-nano\n");
    list("--with cl_khr_command_buffer --without cl_khr_fp64").prints("mali-g610\n");
    // One device has to meet every condition: this platform has a 1.1 GPU and a 1.2 CPU.
    list("--search clover --type gpu --opencl 1.2").refuses("no built-in device matches");
    list("--without cl_khr_fp61").refuses("did you mean `cl_khr_fp");
}

#[test]
fn clinfo_prints_the_published_figures() {
    let scene = Scene::on(Driver::None);
    for section in FIGURES.split("\n\n") {
        let (name, rows) = section.split_once(":\n").unwrap();
        assert_rows(&clinfo(&scene, name, &[]), &rows.lines().collect::<Vec<_>>());
    }
}

#[test]
fn clinfo_prints_every_value_that_a_source_gave() {
    let scene = Scene::on(Driver::None);
    for name in
        built_in::names().filter(|name| !["fglrx-crash", "mali-t628-no-node"].contains(name))
    {
        let printed = cltape_import::import(&clinfo(&scene, name, &["--raw", "--all-props"]))
            .unwrap()
            .profile;
        let profile = Profile::load(name).unwrap();
        assert_eq!(printed.devices().count(), profile.devices().count(), "{name}");
        for ((_, device), (_, printed)) in profile.devices().zip(printed.devices()) {
            let given = device.info.iter().filter(|(_, fact)| fact.origin == Origin::Reported);
            for (query, fact) in given.filter(|(query, _)| *query != cl::CL_KERNEL_WORK_GROUP_SIZE)
            {
                let shown = printed.info.fact(query).map(|printed| printed.spelling(query));
                assert_eq!(shown, Some(fact.spelling(query)), "{name}: {query:#x}");
            }
        }
    }
}

#[test]
fn clinfo_gets_an_answer_to_each_query_of_a_listed_extension() {
    let scene = Scene::on(Driver::None);
    for name in built_in::names().filter(|name| !built_in::is_original(name)) {
        let output = clinfo(&scene, name, &[]);
        assert!(!output.contains(": error -"), "{name}: {output}");
    }
}

#[test]
fn an_overview_gives_the_origin_of_each_figure() {
    insta::assert_snapshot!(
        Scene::on(Driver::None).cltape("devices vivante-imx6").succeeds().stdout
    );
}

#[test]
fn the_vivante_is_small_in_every_way() {
    meet("vivante-imx6", "limits").prints(
        "small 0\nlarge -5\nlong -11\ndouble -11\n\
         group of 48 with 1024 B 0\ngroup of 64 with 4 B -54\ngroup of 4 with 2048 B -5\n\
         33 MiB -61\n32 MiB 0\n32 MiB 0\n32 MiB -4\n",
    );
    meet("vivante-imx6", "features")
        .prints("2D image 0\n3D image -59\nfill -59\nlinker query -30\n");
}

#[test]
fn a_work_group_may_be_larger_than_any_dimension() {
    meet("rusticl-adreno-690", "largest-group").prints("2048x1 -55\n1024x2 0\n");
    meet("adreno-730", "largest-group").prints("1024x1 0\n1024x1 0\n");
}

#[test]
fn each_device_has_its_own_image_formats() {
    for (device, intensity, luminance) in [
        ("mali-t628", "-10 -10", "-10 -10"),
        ("mali-t628-r3p0", "-10 -10", "-10 -10"),
        ("apple-m1", "0 0", "-10 -10"),
        ("intel-uhd", "0 -10", "0 0"),
        ("rocm-gfx1030", "0 0", "0 0"),
    ] {
        meet(device, "formats")
            .prints(&format!("CL_R 0 0\nCL_INTENSITY {intensity}\nCL_LUMINANCE {luminance}\n"));
    }
}

#[test]
fn the_integer_dot_product_comes_with_its_extension() {
    let app = App::compiled("tests/end_to_end/profiles/boards.c").arg("dot-product");
    let scene = Scene::new();
    scene
        .under("mock --device mali-g610", &app)
        .prints("capabilities 3, properties of 24 and 24 B\nstatus 0, sums -20 and 20\n");
    scene
        .under("mock --device mali-g52", &app)
        .prints("capabilities 0, properties of 0 and 0 B\nstatus -11, sums 0 and 0\n");
}

#[test]
fn a_function_that_only_cltape_lacks_is_named() {
    meet("rusticl-adreno-690", "clock").says("which rusticl-adreno-690 may well have");
    let without = meet("mali-g52", "clock").prints("clock -11\n");
    assert!(!without.stderr.contains("may well have"), "{}", without.stderr);
}

#[test]
fn the_m1_has_no_double_though_it_gives_a_vector_width() {
    meet("apple-m1", "limits").shows("long 0\ndouble -11\n");
}

#[test]
fn the_mali_t628_takes_the_reported_times() {
    meet("mali-t628", "times").prints("0.11 0.22 0.68 ms\n");
}

#[test]
fn the_old_mali_driver_fails_at_random_with_many_kernels() {
    let run =
        |scenario, seed| meet(&format!("mali-t628-r3p0 --seed {seed}"), scenario).succeeds().stdout;
    let outcomes: BTreeSet<_> = (0..8).map(|seed| run("many-kernels", seed)).collect();
    assert!(outcomes.contains("failed:; buffer NULL, 0\n"), "{outcomes:?}");
    let lost_kernels = outcomes.iter().filter(|outcome| !outcome.starts_with("failed:;"));
    assert!(lost_kernels.clone().count() >= 2, "{outcomes:?}");
    assert!(lost_kernels.clone().all(|outcome| outcome.ends_with("made, 0\n")), "{outcomes:?}");
    assert!((0..8).all(|seed| run("one-kernel", seed) == "failed:; buffer made, 0\n"));
    meet("mali-t628-r3p0", "features").shows("fill -59\nlinker query -30\n");
}

#[test]
fn a_mali_with_no_node_answers_in_part_and_makes_no_context() {
    meet("mali-t628-no-node", "gpu").prints("context -6\n");
    let output = clinfo(&Scene::on(Driver::None), "mali-t628-no-node", &[]);
    assert!(
        output.contains("Mali-T628") && output.contains("COMPUTE_UNITS : error -6>"),
        "{output}"
    );
}

#[test]
fn a_gpu_is_found_only_where_there_is_one() {
    meet("pocl-xavier", "gpu").prints("devices -1\n");
    meet("amd-app-cpu", "gpu").prints("devices -1\n");
    meet("pocl-jetson-nano", "gpu").prints("found\n");
    meet("clover-and-amd-app", "gpu").prints("found\n");
}

#[test]
fn clover_has_no_images_no_double_and_nothing_of_1_2() {
    meet("clover-caicos", "features")
        .prints("2D image -59\n3D image -59\nfill -59\nlinker query -30\n");
    meet("clover-caicos", "limits").shows("long 0\ndouble -11\n");
}

#[test]
fn discovery_crashes_or_finds_nothing() {
    meet("fglrx-crash", "gpu").dies_of(Signal::SEGV);
    meet("no-platforms", "gpu").prints("platforms -1001\n");
}
