//! Kernels are compiled as the device would see them.

use super::{emulated, on};
use crate::harness::{App, Driver, Scene};

/// Runs one work-item of a kernel with this body, whose output is `out`.
fn kernel(body: &str) -> App {
    emulated("kernel").arg(format!("kernel void k(global uint *out) {{\n{body}\n}}"))
}

#[test]
fn a_source_sees_the_devices_macros_and_no_others() {
    let names =
        ["__EMBEDDED_PROFILE__", "cl_khr_fp64", "cl_arm_core_id", "CL_VERSION_1_2", "__x86_64__"];
    let tests =
        (0..).zip(names).map(|(at, name)| format!("#ifdef {name}\nout[{at}] = 1;\n#endif\n"));
    let sizes =
        "out[5] = __OPENCL_VERSION__; out[6] = sizeof(size_t); out[7] = sizeof(get_global_id(0));";
    let app = kernel(&(tests.collect::<String>() + sizes));
    on("vivante-imx6", &app).succeeds().prints("1 0 0 0 0 110 4 4\n");
    on("mali-g610", &app).succeeds().prints("0 0 1 1 0 300 8 8\n");
    on("nvidia-h200", &app).succeeds().prints("0 1 0 1 0 300 8 8\n");
}

#[test]
fn what_the_device_lacks_does_not_build() {
    for (device, body, log) in [
        (
            "vivante-imx6",
            "out[0] = (long)1;",
            "line 2: 'long' needs 64-bit integers, which vivante-imx6 lacks",
        ),
        (
            "vivante-imx6",
            "out[0] = convert_ulong2_sat((int2)1).x;",
            "'convert_ulong2_sat' needs 64-bit",
        ),
        ("vivante-imx6", "atomic_inc(out);", "'atomic_inc' needs atomic functions"),
        ("vivante-imx6", "printf(\"\");", "'printf' needs printf"),
        (
            "mali-g610",
            "double4 x = 1;",
            "line 2: 'double4' needs double precision, which mali-g610 lacks",
        ),
        ("mali-g610", "out[0] = M_PI;", "'M_PI' needs double precision"),
        ("mali-t628-r3p0", "double x = 1;", "'double' needs #pragma OPENCL EXTENSION cl_khr_fp64"),
    ] {
        for dry in ["", "--dry"] {
            on(&format!("{device} {dry}"), &kernel(body)).exits(1).says(log).says("gave -11");
        }
        on("pocl --dry", &kernel(body)).succeeds();
    }
}

#[test]
fn a_constant_is_a_float_where_there_is_no_double() {
    let app = kernel("out[0] = sizeof(1.0);");
    on("mali-g610", &app).succeeds().prints("4 0 0 0 0 0 0 0\n");
    on("nvidia-h200", &app).succeeds().prints("8 0 0 0 0 0 0 0\n");
}

#[test]
fn options_are_those_of_the_devices_version_and_vendor() {
    for (options, takes, refuses, reason) in [
        ("-cl-std=CL1.2", "mali-t628", "vivante-imx6", "vivante-imx6 has no OpenCL C 1.2"),
        ("-cl-std=CL2.0", "mali-g610", "mali-t628", "mali-t628 has no OpenCL C 2.0"),
        ("-cl-kernel-arg-info", "mali-t628", "vivante-imx6", "CL_INVALID_BUILD_OPTIONS"),
        (
            "-cl-nv-verbose",
            "nvidia-h200",
            "mali-g610",
            "does not know the option \"-cl-nv-verbose\"",
        ),
    ] {
        let app = kernel("out[0] = 7;").arg(options);
        on(takes, &app).succeeds().shows("7 0");
        on(&format!("{refuses} -v"), &app).exits(1).says(reason);
    }
}

#[test]
fn a_log_names_the_lines_of_the_source_and_its_includes() {
    let scene = Scene::new();
    scene.write("cl/broken.h", "#define TWICE(x) (2 * (x))\n\nout[0] = TWICE(missing);\n");
    let app = kernel("#include \"broken.h\"\n\nout[1] = absent;").arg("-I cl");
    scene.under("mock --device mali-g610", &app).exits(1).says("broken.h:3:").says("<source>:4:");
}

#[test]
fn what_the_backing_driver_lacks_is_not_blamed_on_the_device() {
    let app = kernel("#pragma OPENCL EXTENSION cl_khr_fp16 : enable\nout[0] = fabs((half2)1).x;");
    on("mali-g610", &app).exits(1).says("a build failed that mali-g610 may well manage");
    on("mali-g610 --dry", &app).succeeds();
}

#[test]
fn work_groups_are_those_that_the_device_would_have() {
    let app = kernel("out[get_global_id(0)] = 10 * get_local_size(0) + get_local_id(0);");
    on("vivante-imx6", &app.args(["", "96"])).succeeds().shows("480 481 ");
    on("mali-g610", &app.args(["-cl-std=CL2.0", "7", "3"]))
        .succeeds()
        .prints("30 31 32 30 31 32 10 0\n");
    on("mali-g610 -v", &app.args(["", "7", "3"])).exits(1).says("does not divide");
}

#[test]
fn a_launch_that_the_backing_driver_cannot_run_fails_the_run() {
    let app = kernel("out[0] = get_num_groups(0);").args(["-cl-std=CL2.0", "7", "3"]);
    on("mali-g610", &app).exits(125).says("kernel \"k\" was not run");
}

#[test]
fn a_host_pointer_need_not_be_aligned() {
    on("mali-g610", &emulated("misaligned-host-pointer")).succeeds();
}

#[test]
fn with_no_driver_the_run_is_dry_and_says_so() {
    let ran = Scene::on(Driver::None).under("mock --device mali-g610", &kernel("out[0] = 7;"));
    ran.succeeds().prints("0 0 0 0 0 0 0 0\n").says("kernels are checked and not run");
}
