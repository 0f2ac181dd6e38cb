//! Kernels are compiled as the device would see them.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;

use super::{emulated, on};
use crate::harness::{App, Driver, Scene};

/// Runs one work-item of a kernel with this body, whose output is `out`.
pub(super) fn kernel(body: &str) -> App {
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
    on("mali-g610 --engine driver", &app)
        .exits(1)
        .says("a build failed that mali-g610 may well manage");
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
    on("mali-g610 --engine driver", &app).exits(125).says("kernel \"k\" was not run");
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

/// The application with a `PATH` on which there is no clang. pocl needs only the linker.
fn without_clang(scene: &Scene, app: &App) -> App {
    scene.write("bin/ld", "#!/bin/sh\nexec /usr/bin/ld \"$@\"\n");
    fs::set_permissions(scene.path("bin/ld"), Permissions::from_mode(0o755)).unwrap();
    app.env("PATH", scene.path("bin"))
}

#[test]
fn a_source_means_what_it_means_to_a_real_compiler_with_and_without_clang() {
    let scene = Scene::new();
    for (name, text) in [("n.h", "1"), ("inc/n.h", "100"), ("inc/lib/m.h", "100"), ("inc/m.h", "2")]
    {
        scene.write(name, text);
    }
    scene.write("inc/lib/lib.h", "#include <m.h>");
    let source = "#undef M_PI\nconstant float M_PI = 3;\n#define TIMES 2\n\
        kernel void k(global uint *out) {\n\
        out[0] =\n#include \"n.h\"\n; out[1] =\n#include \"lib/lib.h\"\n; out[2] = M_PI;\n\
        int sub_group_size = 2;\n\
        #pragma unroll TIMES\nfor (int i = 0; i < TIMES; i++) out[3] += sub_group_size;\n\
        #if defined CLK_ADDRESS_CLAMP && __STDC_VERSION__ >= 199901L && '\\377' < 0\nout[4] = 5;\n#endif\n\
        #if __has_include(<m.h>) && !__has_include(<none.h>) && !defined __clang__\nout[5] = 6;\n#endif\n\
        #line 7\nout[6] = __LINE__; out[7] = NEWLINE; }";
    let app = emulated("kernel").args([source, "-I inc -DNEWLINE='\\n'"]);
    for app in [without_clang(&scene, &app), app] {
        scene.under("mock --device mali-t628", &app).succeeds().prints("1 2 3 4 5 6 7 10\n");
    }
}

#[test]
fn a_log_has_every_feature_that_the_device_refuses() {
    let scene = Scene::new();
    let app =
        kernel("double4 x = M_PI; // Pi.\natomic_inc(out);\nout[0] = ctz((long)x.x);\nlong y = z;");
    let ran = scene.under("mock --device vivante-imx6", &app).exits(1);
    let errors = Vec::from_iter(ran.stderr.lines().filter(|line| line.starts_with("<source>:")));
    assert_eq!(
        errors,
        [
            "<source>:2:1: error: 'double4' needs double precision, which vivante-imx6 lacks",
            "<source>:2:13: error: 'M_PI' needs double precision, which vivante-imx6 lacks",
            "<source>:3:1: error: 'atomic_inc' needs atomic functions, which vivante-imx6 lacks",
            "<source>:4:15: error: 'long' needs 64-bit integers, which vivante-imx6 lacks",
            "<source>:5:1: error: 'long' needs 64-bit integers, which vivante-imx6 lacks",
            "<source>:4:10: error: 'ctz' needs OpenCL C 2.0, which vivante-imx6 lacks",
            "<source>:5:10: error: use of undeclared identifier 'z'",
        ]
    );
    ran.says("double4 x = M_PI; // Pi.\n            ^");
    let ran = scene.under("mock --device vivante-imx6", &without_clang(&scene, &app)).exits(1);
    ran.says("error: line 2: 'double4' needs").says("error: line 4: 'long' needs");
}

#[test]
fn built_in_functions_are_those_of_the_devices_extensions_and_version() {
    let shuffle =
        "out[0] = qcom_sub_group_shuffle_xor(1, 1, CLK_SUB_GROUP_SHUFFLE_WIDTH_WAVE_SIZE_QCOM, 0);";
    for (body, takes, refuses, log) in [
        (
            "out[0] = sub_group_reduce_add(1.0f);",
            ("mali-g610", "-cl-std=CL3.0"),
            ("mali-g610", ""),
            "2:10: error: 'sub_group_reduce_add' needs OpenCL C 2.0, and this build is OpenCL C 1.2",
        ),
        (
            "out[0] = sub_group_shuffle_xor(1, 1);",
            ("mali-g610", "-cl-std=CL2.0"),
            ("adreno-650", "-cl-std=CL2.0"),
            "'sub_group_shuffle_xor' needs cl_khr_subgroup_shuffle, which adreno-650 lacks",
        ),
        (shuffle, ("adreno-650", ""), ("mali-g610", ""), "undeclared identifier 'CLK_SUB_GROUP"),
        ("atom_add((global long *)out, 1L);", ("mali-g610", ""), ("adreno-650", ""), "'atom_add'"),
    ] {
        let build = |(device, options)| on(&format!("{device} --dry"), &kernel(body).arg(options));
        assert!(!build(takes).succeeds().stderr.contains("cltape does not know"));
        build(refuses).exits(1).says(log);
    }
    let ran = on("adreno-650 --dry", &kernel("out[0] = qcom_secret(1);"));
    ran.succeeds().says("cltape does not know 'qcom_secret', which adreno-650 may well have");
}

#[test]
fn a_changed_header_is_not_taken_from_the_cache() {
    let (scene, app) = (Scene::new(), kernel("#include <n.h>").arg("-I inc"));
    for (header, status) in [("out[0] = 1;", 0), ("out[0] = absent;", 1)] {
        scene.write("inc/n.h", header);
        scene.under("mock --device mali-g610 --dry", &app).exits(status);
    }
}

#[test]
fn a_warning_is_an_error_under_werror() {
    let (scene, stack) = (Scene::new(), "mock --device mali-g610 --engine clang");
    let warned = |options| kernel("out[0] == 1;").arg(options);
    let ran = scene.under(stack, &warned("-Werror")).exits(1);
    ran.says("<source>:2:8: error: equality comparison result unused [-Werror,")
        .says("1 error generated.");
    for options in ["", "-w -Werror"] {
        scene.under(stack, &warned(options)).succeeds();
    }
    scene.under("mock --device mali-g610 --dry", &warned("-Werror")).succeeds();
}

#[test]
fn a_log_has_the_warnings_of_the_source_and_none_of_cltapes_making() {
    let scene = Scene::new();
    scene.write("a.h", "#pragma once\n#define IS(a, b) ((a) == (b))\n");
    let log = |device: &str, body: &str, options: &str| {
        let source = format!("#include \"a.h\"\nkernel void k(global uint *out) {{\n{body}\n}}");
        let app = emulated("build-log").args([&source, options]);
        scene.under(&format!("mock --device {device} --engine clang"), &app).succeeds()
    };
    log("mali-g610", "#warning old", "")
        .shows("<source>:3:2: warning: old")
        .shows("\n1 warning generated.\n");
    log("mali-g610", "#warning old", "-w").prints("");
    let clean = "if (IS(out[0], 1)) out[0] = 0.5 * get_global_id(0);\n\
        #ifdef cl_arm_core_id\n#pragma OPENCL EXTENSION cl_arm_core_id : enable\n#endif";
    for device in ["vivante-imx6", "mali-g610", "adreno-650", "nvidia-h200"] {
        log(device, clean, "-Werror").prints("");
    }
}

#[test]
fn a_kernel_gets_the_size_of_sub_groups_that_it_requires() {
    let scene = Scene::new();
    let size = |device: &str, attribute: &str| {
        let source = format!(
            "#define SIMD (4 * 2)\n__attribute__(({attribute})) kernel void k(global uint *out) {{\n\
             out[0] = get_max_sub_group_size(); }}"
        );
        let app = emulated("kernel").args([&source, "-cl-std=CL3.0", "16", "16"]);
        scene.under(&format!("mock --device {device}"), &app)
    };
    size("intel-uhd", "").succeeds().prints("32 0 0 0 0 0 0 0\n").says("is assumed to have");
    size("intel-uhd", "reqd_work_group_size(16, 1, 1)").succeeds().prints("16 0 0 0 0 0 0 0\n");
    size("intel-uhd", "intel_reqd_sub_group_size(SIMD)").succeeds().prints("8 0 0 0 0 0 0 0\n");
    size("intel-uhd", "intel_reqd_sub_group_size(4)").exits(1).says("requires sub-groups of 4");
    size("adreno-730", "qcom_reqd_sub_group_size(\"half\")")
        .succeeds()
        .prints("64 0 0 0 0 0 0 0\n");
}

#[test]
fn intels_sub_groups_shuffle_and_move_blocks_in_opencl_c_1_2() {
    let source = "__attribute__((intel_reqd_sub_group_size(8))) kernel void k(global uint *out) {
        uint lane = get_sub_group_local_id();
        intel_sub_group_block_write2(out + 16, (uint2)(lane, 10 + lane));
        sub_group_barrier(CLK_GLOBAL_MEM_FENCE);
        uint low = out[16 + lane], high = intel_sub_group_block_read(out + 24);
        out[lane] = 100 * intel_sub_group_shuffle_down(low, high, 3) + intel_sub_group_shuffle_up(low, high, 2);
    }";
    Scene::new()
        .under("mock --check --device intel-uhd", &emulated("kernel").args([source, "", "8", "8"]))
        .succeeds()
        .prints("306 407 510 611 712 1013 1114 1215\n");
}
