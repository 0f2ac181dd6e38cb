//! Which changes to a source, its headers or its options count, and when a binary counts as its source.

use crate::harness::{App, Scene, checkout};

pub(super) const KERNEL: &str = "kernel void k(global uint *p) { *p = N; }";

/// The steps are those of `builds.c`.
pub(super) fn builds(options: &str, source: &str, steps: &str) -> App {
    App::compiled("tests/end_to_end/replay/builds.c").args([options, source]).args(steps.split(' '))
}

#[test]
fn a_change_in_any_file_that_a_driver_may_read_diverges() {
    let is_fast = "#if __has_include(\"fast.h\")\n#define N 2\n#else\n#define N 1\n#endif";
    for (directives, changed, cause) in [
        ("#include \"n.h\"", "n.h", "the included file \"n.h\" differs"),
        ("#include \"lib/lib.h\"", "i2/n.h", "the included file \"n.h\" differs"),
        ("#include \"next.h\"", "i2/next.h", "the included file \"next.h\" differs"),
        ("#ifdef sqrt\n#include <n.h>\n#else\n#define N 1\n#endif", "n.h", "\"n.h\" differs"),
        (is_fast, "i2/fast.h", "+\"fast.h\": -I folder 2"),
    ] {
        let scene = Scene::new();
        for name in ["n.h", "i2/n.h", "i2/next.h", "i1/lib/n.h"] {
            scene.write(name, "#define N 1");
        }
        scene.write("i1/lib/lib.h", "#include <n.h>");
        scene.write("i1/next.h", "#include_next \"next.h\"");
        let app = builds("-I i1 -I i2", &format!("{directives}\n{KERNEL}"), "build run");
        scene.record(&app).succeeds().prints("1\n");
        scene.replay(&app).succeeds().prints("1\n");
        scene.write(changed, "#define N 2");
        scene.replay(&app).diverges().says(cause);
    }
}

#[test]
fn an_apostrophe_in_a_path_hides_no_option() {
    let (scene, app) =
        (Scene::new(), |n| builds(&format!("-I o'brien -DN={n}"), KERNEL, "build run"));
    scene.record(&app(1)).succeeds();
    scene.replay(&app(2)).diverges().says("this run  \"-DN=2\"");
}

/// This capture is of format version 1. It was recorded with `#define N 1` in `inc/n.h`,
/// and says nothing of `other.h`.
#[test]
fn a_capture_with_the_shorter_list_of_includes_replays() {
    let scene = Scene::new();
    std::fs::copy(checkout("tests/end_to_end/replay/includes-1.cltape"), scene.path("run.cltape"))
        .unwrap();
    let source = format!("#include <n.h>\n#ifdef OTHER\n#include <other.h>\n#endif\n{KERNEL}");
    let app = builds("-I inc", &source, "build run");
    scene.replay(&app).succeeds().prints("1\n").says("\"n.h\" was not found, so it is unchecked");
    scene.write("inc/n.h", "#define N 1");
    assert!(!scene.replay(&app).succeeds().prints("1\n").stderr.contains("warning"));
    scene.write("inc/other.h", "int other;");
    scene.replay(&app).succeeds().says("record it again to have them checked");
    scene.write("inc/n.h", "#define N 2");
    scene.replay(&app).diverges().says("the included file \"n.h\" differs");
}

#[test]
fn comments_and_white_space_count_only_through_line_numbers() {
    let (scene, source) = (Scene::new(), format!("#include \"n.h\"\n{KERNEL}"));
    let edited = format!("// A comment.\n{}\r\n", source.replace(" = ", "=/* another */\n\t"));
    let app = |source: &str| builds("", source, "build run");
    scene.write("n.h", "#define N 1");
    scene.record(&app(&source)).succeeds();
    scene.write("n.h", "/* One. */\n#define N \\\n 1\n");
    scene.replay(&app(&edited)).succeeds().prints("1\n");

    scene.write("n.h", "#define N __LINE__");
    scene.record(&app(&source)).succeeds().prints("2\n");
    scene.replay(&app(&format!("{source} // The same lines."))).succeeds().prints("2\n");
    scene.replay(&app(&edited)).diverges().says("__LINE__").says("+// A comment.");
}

#[test]
fn the_nearest_source_is_the_most_similar_one() {
    let body: String = (0..20).map(|at| format!("p[{at} % 16] += {at};\n")).collect();
    let long = |first, last| {
        format!(
            "constant int a = {first};\nkernel void k(global uint *p) {{\n{body}*p = {last}; }}"
        )
    };
    let scene = Scene::new();
    scene.record(&builds("-DN=1", KERNEL, "build")).succeeds();
    scene.under("record --append -o run.cltape", &builds("", &long(1, 1), "build")).succeeds();
    scene.replay(&builds("", &long(2, 2), "build")).diverges().says("-constant int a = 1;");
}

#[test]
fn a_test_of_a_kernel_from_a_binary_replays_alone() {
    let (scene, app) = (Scene::new(), |steps| builds("-DN=7", KERNEL, steps));
    scene.record(&app("build run copy2 copy3")).succeeds().prints("7\n14\n21\n");
    scene.replay(&app("build run copy3")).succeeds().prints("7\n21\n");
}

#[test]
fn a_cold_recording_replays_on_a_warm_cache() {
    let (scene, app) = (Scene::new(), |steps| builds("-DN=7", KERNEL, steps));
    scene.record(&app("build save run")).succeeds();
    scene.replay(&app("load run")).succeeds().prints("7\n");
    scene.write("binary", [&scene.read("binary")[..], b"changed"].concat());
    scene.replay(&app("load run")).diverges().says("clCreateProgramWithBinary");
}

#[test]
fn a_binary_counts_as_its_source_in_a_process_that_was_recorded_before_the_build() {
    let (scene, app) = (Scene::new(), |steps| builds("-DN=7", KERNEL, steps));
    // Unlike pocl, the emulated device gives the same binary for each build of a source.
    scene.under("record --device pocl -o cold.cltape", &app("build save")).succeeds();
    scene.under("record --device pocl -o run.cltape", &app("load run")).succeeds();
    scene.under("record --device pocl --append -o run.cltape", &app("build save")).succeeds();
    scene.replay(&app("build run")).succeeds().prints("7\n");
}
