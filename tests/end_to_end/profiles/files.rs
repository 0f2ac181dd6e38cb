//! Profiles as files, and captures as profiles.

use cltape_api::{Value, cl};
use cltape_profile::{Check, Origin, Profile, Quirk};

use super::{assert_rows, clinfo};
use crate::harness::{App, Driver, Scene};

/// Every field and every way to spell a value. Each later release must read it as it is.
const FROZEN: &str = include_str!("frozen.ron");

#[test]
fn the_frozen_example_reads_as_it_always_has() {
    let profile = Profile::parse(FROZEN, "frozen.ron").unwrap();
    let [platform] = &profile.platforms[..] else { panic!("one platform") };
    let [device] = &platform.devices[..] else { panic!("one device") };
    let info = &device.info;
    assert_eq!(device.name(), "Frozen \"GPU\"");
    for (query, int) in [
        (cl::CL_DEVICE_MAX_COMPUTE_UNITS, 2),
        (cl::CL_DEVICE_TYPE, 5),
        (cl::CL_DEVICE_VENDOR_ID, 0x13b5),
        (cl::CL_DEVICE_LOCAL_MEM_SIZE, 4096),
        (cl::CL_DEVICE_GLOBAL_MEM_SIZE, 1_000_000_000),
        (cl::CL_DEVICE_LOCAL_MEM_TYPE, 1),
        (cl::CL_DEVICE_ERROR_CORRECTION_SUPPORT, 1),
        (cl::CL_DEVICE_QUEUE_ON_HOST_PROPERTIES, 0x102),
        (cl::CL_DEVICE_NUMERIC_VERSION, 0x40_2003),
        (cl::CL_DEVICE_DOUBLE_FP_CONFIG, 0),
        (cl::CL_KERNEL_WORK_GROUP_SIZE, 32),
    ] {
        assert_eq!(info.get(query), Some(&Value::Int(int)), "{query:#x}");
    }
    assert_eq!(info.ints(cl::CL_DEVICE_MAX_WORK_ITEM_SIZES), [64, 32, 16]);
    assert_eq!(info.get(cl::CL_DEVICE_LUID).unwrap().bytes(), [1, 2, 3, 4, 5, 6, 7, 8]);
    assert_eq!(info.get(0x4fff).unwrap().bytes(), [7, 0]);
    assert_eq!(
        info.get(cl::CL_DEVICE_ILS_WITH_VERSION).unwrap().bytes()[..11],
        *b"\0\x20\x40\0SPIR-V\0"
    );
    assert!(
        !info.has_extension("cl_khr_fp64")
            && info.get(cl::CL_DEVICE_IMAGE_PITCH_ALIGNMENT).is_none()
    );
    let origins = [cl::CL_DEVICE_NAME, cl::CL_DEVICE_TYPE, cl::CL_DEVICE_LUID]
        .map(|query| info.fact(query).unwrap().origin);
    assert_eq!(origins, Origin::ALL);
    let formats = device.images.supported(cl::CL_MEM_READ_ONLY, cl::CL_MEM_OBJECT_IMAGE2D);
    assert_eq!(
        formats,
        [(cl::CL_R, cl::CL_FLOAT), (cl::CL_R, 0x10f0), (cl::CL_RGBA, cl::CL_FLOAT)]
    );
    assert_eq!((device.timing.queued_ns, device.timing.bytes_per_second), (1, 4));
    let quirks = [Check::BufferEmpty, Check::ArgSize, Check::LocalMemory, Check::Binary]
        .map(|check| device.quirks.of(check));
    assert_eq!(quirks, [Quirk::Accepted, Quirk::Status(-5), Quirk::Crash(6), Quirk::Hang]);
    assert_eq!((device.quirks.max_kernel_tokens, profile.faults.len()), (Some(900), 1));
    assert_eq!(Profile::parse(&profile.to_ron(), "frozen.ron").unwrap(), profile);
}

#[test]
fn a_mistake_gets_its_line_its_column_and_the_nearest_name() {
    for (device, culprit, help) in [
        (
            "reported: {CL_DEVICE_LOCAL_MEMSIZE: 1}",
            "CL_DEVICE_LOCAL_MEMSIZE",
            "`CL_DEVICE_LOCAL_MEM_SIZE`",
        ),
        (
            "reported: {CL_DEVICE_TYPE: [CL_DEVICE_TYPE_GUP]}",
            "CL_DEVICE_TYPE_GUP",
            "`CL_DEVICE_TYPE_GPU`",
        ),
        ("reported: {CL_DEVICE_LOCAL_MEM_TYPE: CL_LOKAL}", "CL_LOKAL", "`CL_LOCAL`"),
        ("reported: {CL_DEVICE_NAME: 7}", "CL_DEVICE_NAME", "text in quotes"),
        ("reported: {CL_DEVICE_LOCAL_MEM_SIZE: \"32 kB\"}", "32 kB", "\"32 KiB\""),
        ("reported: {CL_DEVICE_MAX_SAMPLERS: -1}", "-1", "whole number"),
        (
            "reported: {CL_DEVICE_MAX_SAMPLERS: 5000000000}",
            "CL_DEVICE_MAX_SAMPLERS",
            "does not fit",
        ),
        ("reported: {CL_DEVICE_AVAILABLE: yes}", "yes", "true or false"),
        ("reported: {CL_PLATFORM_NAME: \"a\"}", "CL_PLATFORM_NAME", "of the platform"),
        ("reported: {CL_DEVICE_PLATFORM: 1}", "CL_DEVICE_PLATFORM", "leave it out"),
        ("reproted: {}", "reproted", "`reported`"),
        ("without: [cl_khr_fp61]", "cl_khr_fp61", "`cl_khr_fp16`"),
        ("without: [CL_DEVICE_NAME]", "CL_DEVICE_NAME", "a fault rule"),
        ("timing: (origin: recoded)", "recoded", "`recorded`"),
        ("quirks: (checks: {buffer_emtpy: Hang})", "buffer_emtpy", "`buffer_empty`"),
        (
            "quirks: (checks: {binary: Status(CL_INVALID_VALEU)})",
            "CL_INVALID_VALEU",
            "`CL_INVALID_VALUE`",
        ),
        ("quirks: (checks: {binary: Crash(SIGSEVG)})", "SIGSEVG", "`SIGSEGV`"),
        ("quirks: (checks: {binary: Acepted})", "Acepted", "`Accepted`"),
        (
            "images: (lists: [(access: [], types: [], formats: [(CL_RGAB, [])])])",
            "CL_RGAB",
            "`CL_RGB",
        ),
    ] {
        let line = format!("    platforms: [(devices: [({device})])],");
        let text = format!("(\n    extends: \"mali-g610\",\n{line}\n)");
        let error = Profile::parse(&text, "mine.ron").unwrap_err().to_string();
        let place = format!("mine.ron: line 3, column {}: ", line.find(culprit).unwrap() + 1);
        assert!(error.starts_with(&place) && error.contains(help), "{place}{help}\n{error}");
    }
}

#[test]
fn a_wrong_name_of_a_device_gets_the_nearest() {
    let scene = Scene::on(Driver::None);
    scene.write("mine.ron", "(\n  extends: \"mali-g601\")");
    scene.write("loop.ron", "(extends: \"loop.ron\")");
    scene.cltape("devices vivante-imx").refuses("did you mean `vivante-imx6`?");
    scene.cltape("devices mali-t860").refuses("the nearest model is `mali-t628`.");
    scene.cltape("devices adreno-740").refuses("the nearest model is `adreno-730`.");
    scene.cltape("mock --device i.MX6 -- true").refuses("did you mean `vivante-imx6`?");
    scene.cltape("devices yours.ron").refuses("is not a file");
    scene.cltape("devices mine.ron").exits(125).says("line 2, column 13").says("`mali-g610`");
    scene.cltape("devices loop.ron").exits(125).says("extend itself");
}

#[test]
fn a_file_extends_its_neighbour_and_an_older_version_drops_the_newer_queries() {
    let scene = Scene::on(Driver::None);
    let version = r#"reported: {CL_DEVICE_VERSION: "OpenCL 1.1 old"}, without: [cl_khr_fp16]"#;
    scene.write(
        "boards/base.ron",
        format!("(extends: \"adreno-650\", platforms: [(devices: [({version})])])"),
    );
    scene.write("boards/two.ron", "(extends: \"base.ron\", platforms: [(devices: [(), (reported: {CL_DEVICE_NAME: \"New\"})])])");
    let output = clinfo(&scene, "boards/two.ron", &[]);
    assert_rows(
        &output,
        &[
            "Device Name QUALCOMM Adreno(TM)",
            "Device OpenCL C Version OpenCL C 1.1",
            "half 0 / 0 (n/a)",
            "Device Name New",
        ],
    );
    let profile = Profile::load(scene.path("boards/two.ron")).unwrap();
    let answers = |query| profile.platforms[0].devices[0].info.get(query).is_some();
    assert!(answers(cl::CL_DEVICE_HOST_UNIFIED_MEMORY) && !answers(cl::CL_DEVICE_SVM_CAPABILITIES));
}

#[test]
fn a_capture_gives_its_device_and_its_failures() {
    let scene = Scene::on(Driver::None);
    let app = |name: &str, source: &str| {
        App::compiled("tests/end_to_end/profiles/create.c").args([name, source])
    };
    let (small, large) =
        (app("small", "kernel void small() {}"), app("large", "kernel void large() {}"));
    let unbuildable = app("small", "kernel void small() { /* printf */ }");
    scene.write(
        "faults.ron",
        r#"(rules: [
            (when: (call: clCreateKernel, kernel: "large"), then: [Fail(CL_OUT_OF_RESOURCES)]),
            (when: (call: clBuildProgram, source: "printf"), then: [FailBuild("no printf here")]),
        ])"#,
    );
    let record = "record --append -o run.cltape --dry --device vc4cl --faults faults.ron";
    let runs = [
        (&small, "build 0, kernel 0\n"),
        (&large, "build 0, kernel -5\n"),
        (&unbuildable, "build -11: no printf here\n"),
    ];
    for options in [record, "mock --dry --device run.cltape"] {
        for (app, output) in runs {
            scene.under(options, app).succeeds().prints(output);
        }
    }
    let changed = app("large", "kernel void large() { int mended; }");
    scene.under("mock --dry --device run.cltape", &changed).prints("build 0, kernel 0\n");
    assert_eq!(clinfo(&scene, "run.cltape", &["--raw"]), clinfo(&scene, "vc4cl", &["--raw"]));
    assert!(
        !scene.cltape("devices run.cltape").shows("VideoCore IV GPU").stdout.contains("recorded")
    );
}
