//! The language and the work-items, with plain pointers, with checks, and on a 32-bit device.

use cltape_api::cl;
use cltape_engine::{Checks, Range, Target};

use crate::harness::{CHECKED, CHECKS, Kernel, NARROW, PLAIN, buffer, build, local, value};

/// What a kernel with one argument writes. It must be the same on each target, with no finding.
fn written<const N: usize>(source: &str, global: &[u64], local: &[u64]) -> [i32; N] {
    let [first, second, third] = [PLAIN, CHECKED, NARROW].map(|target| {
        let mut out = [0; N];
        let outcome = Kernel::on(target, source).run(global, local, &[buffer(&mut out)]);
        assert_eq!(outcome.findings, []);
        out
    });
    assert_eq!((first, first), (second, third));
    first
}

#[test]
fn a_barrier_waits_for_the_whole_group_even_if_it_is_uneven() {
    let source = "kernel void k(global int *out) {
        local int tile[4];
        int id = get_local_id(0);
        tile[id] = get_global_id(0);
        barrier(CLK_LOCAL_MEM_FENCE);
        out[get_global_id(0)] = tile[get_local_size(0) - 1 - id];
    }";
    assert_eq!(written(source, &[7], &[4]), [3, 2, 1, 0, 6, 5, 4]);
}

#[test]
fn variables_survive_barriers_in_a_kernel_a_function_and_an_expression() {
    let source = "void meet() { barrier(CLK_LOCAL_MEM_FENCE); }
        kernel void k(global int *out) {
            local int sum;
            int id = get_local_id(0), own[3] = { id, 10, 20 }, *through = &own[1], round = 0;
            out += id;
            for (int end = 3 + id - id; round != end;) {
                if (id == round) sum = own[round] + id;
                WAIT;
                *through += sum;
                round++;
                WAIT;
            }
            *out = *through + id * (WAIT, 100);
        }";
    let barrier = "barrier(CLK_LOCAL_MEM_FENCE)";
    for source in [
        source.replace("(WAIT, 100)", "100").replace("WAIT", barrier),
        source.replace("WAIT", barrier),
        source.replace("WAIT", "meet()"),
    ] {
        assert_eq!(written(&source, &[3], &[3]), [43, 143, 243]);
    }
}

#[test]
fn work_item_functions_describe_the_range() {
    let kernel = Kernel::new(
        "kernel void k(global int *out) {
            if (get_global_linear_id() != 5 * 3 - 1) return;
            for (uint d = 0; d < 4; d++, out += 8)
                vstore8((int8)(get_global_id(d), get_global_size(d), get_local_id(d), get_local_size(d),
                    get_enqueued_local_size(d), get_group_id(d), get_num_groups(d), get_work_dim()), 0, out);
        }",
    );
    let mut out = [[0; 8]; 4];
    kernel.run_named("k", Range::new(&[10, 20], &[5, 3], &[3, 2]), &[buffer(&mut out)]);
    let unused = [0, 1, 0, 1, 1, 0, 1, 2];
    assert_eq!(out, [[14, 5, 1, 2, 3, 1, 2, 2], [22, 3, 0, 1, 2, 1, 2, 2], unused, unused]);
}

#[test]
fn sub_groups_have_the_devices_width() {
    let source = "kernel void k(global int *out) {
        int id = get_local_id(0);
        out[id] = 100 * sub_group_reduce_add(id) + 10 * get_sub_group_size() + get_sub_group_id()
            + 1000 * work_group_scan_exclusive_add(1);
    }";
    assert_eq!(written(source, &[6], &[6]), [640, 1640, 2640, 3640, 4921, 5921]);
}

#[test]
fn pointers_survive_memory_integers_and_generic_functions() {
    let source = "
        typedef struct { char tag; global int *out; int values[3]; } Box;
        constant char *constant names[] = { \"ab\", \"cd\" };
        global int counter = 5, *global alias = &counter;
        int where(int *p) { return to_global(p) ? 1 : to_local(p) ? 2 : 3 * (to_private(p) == p); }
        Box bumped(Box box) { box.values[1]++; return box; }
        kernel void k(global int *out) {
            local int shared;
            Box box = { 1, out, { 7, 8, 9 } }, other = bumped(box);
            other.out[0] = 10 * box.values[1] + other.values[1];
            *(global int *)((size_t)out + 4) = names[get_global_size(0)][1];
            out[2] = ++*alias;
            out[3] = 100 * where(out) + 10 * where(&shared) + where(box.values);
            out[4] = &out[4] - out + (sizeof(void *) == sizeof(size_t));
        }";
    assert_eq!(written(source, &[1], &[1]), [89, 'd' as i32, 6, 123, 5]);
}

#[test]
fn a_32_bit_device_has_a_32_bit_size_t() {
    let source = "kernel void k(global int *out) { *out = (get_global_id(0) - 1) >> 31 == 1; }";
    for (target, expected) in [(PLAIN, 0), (NARROW, 1)] {
        let mut out = [-1];
        Kernel::on(target, source).run(&[1], &[1], &[buffer(&mut out)]);
        assert_eq!(out, [expected]);
    }
}

#[test]
fn arguments_of_each_kind_arrive() {
    let source = "typedef struct { short a; int b; } Pair;
        kernel void k(global float *out, char c, float3 v, Pair pair, local int *one, local int *two) {
            one[0] = c; two[0] = pair.b++;
            *out = one[0] + two[0] + v.z + pair.a;
        }";
    for target in [PLAIN, CHECKED] {
        let mut out = [0f32];
        let (vector, pair) = (value([0f32, 0., 0.5, 0.]), value([1000, 20]));
        let arguments = [buffer(&mut out), value(-3i8), vector, pair, local(4), local(4)];
        Kernel::on(target, source).run(&[2], &[1], &arguments);
        assert_eq!(out, [1017.5]);
    }
}

#[test]
fn integer_division_never_traps() {
    let source = "kernel void k(global int *out) {
        int zero = out[0];
        out[1] = 7 / zero + 7 % zero + ((int3)(8) / (int3)(2, zero, 4)).z;
        out[2] = (zero + INT_MIN) / (zero - 1);
    }";
    assert_eq!(written(source, &[1], &[1]), [0, 9, i32::MIN]);
}

#[test]
fn the_device_flushes_and_rounds_as_its_profile_says() {
    let source = "kernel void k(global float *x) {
        x[0] *= x[1];
        x[2] /= x[3];
        x[4] = (half)x[4] * (half)x[1];
    }";
    let run = |kernel: &Kernel| {
        let mut x = [f32::MIN_POSITIVE, 0.5, 1., 3., 1. / 16384.];
        kernel.run(&[1], &[1], &[buffer(&mut x)]);
        [x[0], x[2], x[4]]
    };
    let third = 1f32 / 3.;
    assert_eq!(run(&Kernel::new(source)), [f32::MIN_POSITIVE / 2., third, 1. / 32768.]);
    let poor =
        Target { single: cl::CL_FP_ROUND_TO_ZERO, half: cl::CL_FP_ROUND_TO_NEAREST, ..CHECKED };
    let mut kernel = Kernel::on(poor, source);
    assert_eq!(run(&kernel), [0., third.next_down(), 0.]);
    kernel.checks = Some(Checks { keep_denormals: true, ..CHECKS });
    assert_eq!(run(&kernel), [f32::MIN_POSITIVE / 2., third.next_down(), 1. / 32768.]);
}

#[test]
fn each_program_has_its_own_variables() {
    let source = "global int count; kernel void k(global int *out) { *out = ++count; }";
    let (first, second) = (Kernel::new(source), Kernel::new(source));
    let counts = [&first, &first, &second].map(|kernel| {
        let mut out = [0];
        kernel.run(&[1], &[1], &[buffer(&mut out)]);
        out[0]
    });
    assert_eq!(counts, [1, 2, 1]);
    assert!(first.program.has_program_variables());
}

#[test]
fn units_link_and_keep_their_static_names() {
    let sources = [
        "static int own() { return 1; } int other(void); extern constant int base;
         kernel void k(global int *out) { *out = base + own() + other(); }",
        "constant int base = 300; static int own() { return 20; } int other(void) { return own(); }",
    ];
    let (kernel, mut out) =
        (Kernel { program: build(&sources, &PLAIN).unwrap(), checks: None }, [0]);
    kernel.run(&[1], &[1], &[buffer(&mut out)]);
    assert_eq!(out, [321]);
}

#[test]
fn what_cannot_run_fails_the_build_with_its_cause() {
    for (source, log) in [
        ("int f(void); kernel void k() { f(); }", "'f' is declared, but no source of the program"),
        (
            "__attribute__((overloadable)) int arm_new(int); kernel void k() { arm_new(1); }",
            "cltape's engine lacks arm_new(int), which the device may have",
        ),
        ("int f(int n) { return n ? f(n - 1) : 0; } kernel void k() { f(1); }", "'f' is recursive"),
        ("kernel void k() { __asm__(\"nop\"); }", "cannot run inline assembly"),
    ] {
        let given = build(&[source], &PLAIN).err().unwrap();
        assert!(given.contains(log), "{given}");
    }
}

#[test]
fn printf_prints_in_the_order_of_the_work_items() {
    let source = r##"kernel void k() { printf("%s%d %v2hlf;", "#", (int)get_global_id(0), (float2)(1, 2)); }"##;
    for target in [PLAIN, NARROW] {
        let printed = Kernel::on(target, source).run(&[2], &[1], &[]).printed;
        assert_eq!(
            String::from_utf8(printed).unwrap(),
            "#0 1.000000,2.000000;#1 1.000000,2.000000;"
        );
    }
}
