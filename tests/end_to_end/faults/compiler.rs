//! Rules for a compiler's faults: conditions on the preprocessed source, logs and wrong functions.

use crate::harness::{App, Ran, Scene};

const MALI: &str = "mock --device mali-g610";

/// Runs one work-item of the kernel `k`, and prints the first eight words of its output.
fn program(source: &str, options: &str) -> App {
    App::compiled("tests/end_to_end/mock/emulated.c").args(["kernel", source, options])
}

fn kernel(body: &str, options: &str) -> App {
    program(&format!("kernel void k(global uint *out) {{\n{body}\n}}"), options)
}

fn with_rules(scene: &Scene, stack: &str, rules: &str, app: &App) -> Ran {
    scene.write("rules.ron", format!("(rules: [{rules}])"));
    scene.under(&format!("{stack} --faults rules.ron"), app)
}

#[test]
fn an_option_that_avoids_a_construct_avoids_a_rule_on_the_preprocessed_source() {
    let scene = Scene::new();
    scene.write("inc/count.h", "#if SLOW\nout[0] = 3;\n#else\nout[0] = COUNT(7u);\n#endif\n");
    let body = "// popcount(0)\n#define COUNT popcount\n#include \"count.h\"";
    let rule = |field: &str| {
        format!(
            r#"(when: (call: clBuildProgram, {field}: r"(pop\w+)\((?<of>\w+)"),
                then: [FailBuild("${{file}}:${{line}}: no $1 of ${{of}} for $5\n")])"#
        )
    };
    let (plain, slow) = (kernel(body, "-I inc"), kernel(body, "-I inc -DSLOW=1"));
    for stack in ["mock", MALI] {
        let run = |field, app| with_rules(&scene, stack, &rule(field), app);
        run("preprocessed", &plain).exits(1).says("count.h:4: no popcount of 7u for $5\n");
        run("preprocessed", &slow).succeeds().shows("3 0").says("never fired");
        run("source", &slow).exits(1).says("<source>:2: no popcount of 0 for $5\n");
    }
}

#[test]
fn the_preprocessed_source_has_the_macros_of_the_device() {
    let scene = Scene::new();
    let app = kernel("#if defined cl_khr_fp64 && !defined __vendor__\nout[0] = 64;\n#endif", "");
    let rule = r#"(when: (call: clEnqueueNDRangeKernel, preprocessed: "= 64"), then: [Fail(-5)])"#;
    let doubt = "a source tests __vendor__, which the driver's compiler may define";
    with_rules(&scene, MALI, rule, &app).succeeds();
    let emulated = with_rules(&scene, "mock --device mali-t628", rule, &app).says("gave -5");
    assert!(!emulated.stderr.contains(doubt), "{emulated}");
    with_rules(&scene, "mock", rule, &app).says("gave -5").says(doubt);
    scene.record(&app).succeeds();
    with_rules(&scene, "replay run.cltape", rule, &app).says("gave -5");
}

#[test]
fn one_overload_of_a_built_in_function_is_replaced() {
    let scene = Scene::new();
    let rule = r#"(when: (args: {options: Not(Has("-DGOOD"))}), then: [
        ReplaceFunction("uint rotate(uint x, uint n)", "rotate((ushort)x, (ushort)n)"),
        ReplaceFunction("float2 fmax(float2 a, float b)", "a + b"),
    ])"#;
    let body = "uint n = 16;\nout[0] = rotate(3u, ++n); out[1] = n;\n\
        out[2] = rotate(rotate(out[0], n), n); out[3] = rotate(3, 17);\n\
        out[4] = rotate((uint2)3, (uint2)17).x; out[5] = fmax((float2)2, 3.0f).x;\n\
        out[6] = fmax((float2)2, (float2)3).x; out[7] = __LINE__;";
    let stacks = ["mock", &format!("{MALI} --engine driver"), &format!("{MALI} --engine clang")];
    for stack in stacks {
        let run = |options| with_rules(&scene, stack, rule, &kernel(body, options)).succeeds();
        run("-Werror").prints("6 17 24 393216 393216 5 3 6\n").says("fired once");
        run("-DGOOD").prints("393216 17 1572864 393216 393216 3 3 6\n").says("never fired");
    }
}

#[test]
fn an_overload_that_does_not_exist_fails_the_build() {
    let rule = r#"(when: (), then: [ReplaceFunction("float sqrt(float x, float y)", "x")])"#;
    with_rules(&Scene::new(), MALI, rule, &kernel("", "")).exits(1).says("'sqrt'");
}

#[test]
fn the_emulated_h200_refuses_a_pointer_for_an_array_parameter() {
    let source = "#if POINTER\nuint sum(const uint *pair)\n#else\nuint sum(const uint pair[2])\n#endif\n\
        { return pair[0] + pair[1]; }\n\
        uint twice(uint *words) { return 2 * sum(words); }\n\
        kernel void k(global uint *out) { uint own[2] = {1, 2}; out[0] = twice(own); }";
    let on = |device: &str, options| {
        Scene::new().under(&format!("mock --device {device}"), &program(source, options))
    };
    on("nvidia-h200", "")
        .exits(1)
        .says("<source>:7: error: passing '__generic uint *' to parameter of type 'uint *'")
        .says("the device's fault \"pointer for an array parameter\" fired once");
    Scene::new()
        .under("check --device nvidia-h200", &program(source, ""))
        .exits(1)
        .shows("known fault \"pointer for an array parameter\" fired in clBuildProgram");
    on("nvidia-h200", "-DPOINTER=1").succeeds().shows("6 0");
    on("mali-g610", "").succeeds().shows("6 0");
}
