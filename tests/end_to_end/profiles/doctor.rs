//! `cltape doctor`, on machines that are broken in each way.

use std::fs;
use std::os::unix::fs::symlink;

use crate::harness::{App, CLTAPE, Driver, Ran, Scene};

/// The diagnosis of a machine whose only `.icd` file has this content.
fn with_icd(scene: &Scene, content: &str) -> Ran {
    fs::write(scene.vendors().join("only.icd"), content).unwrap();
    scene.cltape("doctor").exits(1).shows("OpenCL does not work here")
}

fn on(device: &str) -> Ran {
    Scene::on(Driver::None).under(&format!("mock --dry --device {device}"), &App::cltape("doctor"))
}

#[test]
fn a_working_cpu_is_fine_and_no_gpu() {
    let ran = Scene::new().cltape("doctor").succeeds().shows("OpenCL works, with 1 device");
    assert!(!ran.shows("there is no GPU").stdout.contains("problem"));
    assert!(!on("mali-g610").succeeds().stdout.contains("warning"));
}

#[test]
fn a_driver_with_two_names_counts_once() {
    let scene = Scene::new();
    fs::copy(scene.vendors().join("pocl.icd"), scene.vendors().join("second.icd")).unwrap();
    scene.cltape("doctor").succeeds().shows("listed above").shows("with 1 device");
}

#[test]
fn a_broken_loader() {
    let scene = Scene::new();
    scene.write("lib/libOpenCL.so.1", "");
    let doctor = App::cltape("doctor").env("LD_LIBRARY_PATH", scene.path("lib"));
    scene.bare(&doctor).exits(1).shows("there is no OpenCL loader that works").shows("ocl-icd");
}

#[test]
fn no_icd_file() {
    Scene::on(Driver::None).cltape("doctor").exits(1).shows("there is no .icd file in");
}

#[test]
fn an_icd_file_that_leads_nowhere() {
    let scene = Scene::on(Driver::None);
    with_icd(&scene, "libnothing.so\n").shows("names libnothing.so, which is missing");
    with_icd(&scene, "\n").shows("names no library");
    with_icd(&scene, "libnothing.so\r\n").shows("Windows line end");
    with_icd(&scene, "libm.so.6\n").shows("is not an OpenCL driver");

    symlink("libgone.so.2", scene.path("libdead.so")).unwrap();
    with_icd(&scene, scene.path("libdead.so").to_str().unwrap())
        .shows("is a dead link to libgone.so.2");

    fs::remove_file(scene.vendors().join("only.icd")).unwrap();
    symlink("gone.icd", scene.vendors().join("only.icd")).unwrap();
    scene.cltape("doctor").exits(1).shows("only.icd is a dead link to gone.icd");
}

#[test]
fn a_library_of_another_architecture_or_with_a_missing_dependency() {
    let scene = Scene::on(Driver::None);
    let mut header = fs::read(CLTAPE).unwrap()[..4096].to_vec();
    header[18..20].copy_from_slice(&243u16.to_le_bytes());
    scene.write("libforeign.so", header);
    with_icd(&scene, scene.path("libforeign.so").to_str().unwrap())
        .shows("which is built for RISC-V");

    scene.write("empty.c", "int nothing;");
    let build = "cc -shared empty.c -o libpart.so && cc -shared empty.c -o libwhole.so \
        -Wl,--no-as-needed -L. -lpart && rm libpart.so";
    scene.bare(&App::shell(build)).succeeds();
    with_icd(&scene, scene.path("libwhole.so").to_str().unwrap()).shows("which needs libpart.so");
}

#[test]
fn a_driver_that_crashes() {
    on("fglrx-crash").exits(1).shows("which crashes with SIGSEGV in clGetPlatformIDs");
}

#[test]
fn a_device_that_cannot_be_reached() {
    on("mali-t628-no-node")
        .exits(1)
        .shows("no context can be made: clCreateContext gives CL_OUT_OF_HOST_MEMORY");
}

#[test]
fn a_device_older_than_its_platform() {
    on("amd-app-cpu").succeeds().shows("has OpenCL 1.2, and its platform 2.0");
}
