//! Each check, on a kernel that has the bug and on its twin that has not.

use cltape_api::cl;
use cltape_engine::{Buffer, Image, Outcome, Range, Target, Touched};

use crate::harness::{
    CHECKED, CHECKS, Given, Kernel, NARROW, buffer, buffer_with, image, local, value,
};

/// Each finding as "kind line:column [work-item] xCOUNT: message".
fn lines(outcome: &Outcome) -> Vec<String> {
    let line = |finding: &cltape_findings::Finding| {
        let places = finding.locations.iter().map(|at| format!("{}:{} ", at.line, at.column));
        let (kind, item) = (finding.kind.name(), finding.work_item.clone().unwrap_or_default());
        format!(
            "{kind} {}{item:?} x{}: {}",
            places.collect::<String>(),
            finding.count,
            finding.message
        )
    };
    outcome.findings.iter().map(line).collect()
}

/// Kernels that take `(global int *a, int bug)`, and run as two groups of 8 on 16 numbers. Each must
/// be clean when `bug` is 0.
struct Twins(Kernel);

impl Twins {
    /// Each is a name and a body of one line. Each body is line 1.
    fn on(target: Target, kernels: &[(&str, &str)]) -> Twins {
        let kernel = |(name, body): &(&str, &str)| {
            format!("kernel void {name}(global int *a, int bug) {{ IDS;\n#line 1\n{body} }}")
        };
        let head = "#define IDS int g = get_global_id(0), l = get_local_id(0)\n\
            #define SYNC barrier(CLK_LOCAL_MEM_FENCE)\n\
            constant int table[4] = { 1, 2, 3, 4 }; int peek(int *p, int i) { return p[i]; }\n#line 1\n";
        let source: String = kernels.iter().map(kernel).collect();
        Twins(Kernel::on(target, &format!("{head}{source}")))
    }

    fn run(&self, name: &str, bug: i32) -> (Vec<String>, [i32; 16]) {
        let mut numbers = std::array::from_fn(|index| index as i32);
        let range = Range::new(&[], &[16], &[8]);
        (lines(&self.0.run_named(name, range, &[buffer(&mut numbers), value(bug)])), numbers)
    }
}

/// Each case is the body of a kernel, and how each of its findings starts when `bug` is 1.
fn check_on(target: Target, cases: &[(&str, &[&str])]) {
    let names: Vec<_> = (0..cases.len()).map(|index| format!("k{index}")).collect();
    let kernels: Vec<_> =
        names.iter().zip(cases).map(|(name, case)| (name.as_str(), case.0)).collect();
    let twins = Twins::on(target, &kernels);
    let found = |bug| names.iter().map(|name| twins.run(name, bug).0).collect::<Vec<_>>();
    assert_eq!(found(0), vec![Vec::<String>::new(); cases.len()], "a twin is not clean");
    for (found, (body, expected)) in found(1).iter().zip(cases) {
        let agree = found.iter().zip(*expected).all(|(line, start)| line.starts_with(start));
        assert!(agree && found.len() == expected.len(), "{body}: {found:#?}");
    }
}

fn check(cases: &[(&str, &[&str])]) {
    check_on(CHECKED, cases);
}

#[test]
fn an_access_out_of_bounds_is_found_in_each_address_space() {
    let cases: &[(&str, &[&str])] = &[
        (
            "if (g == 15) a[g + bug] = 1;",
            &[
                "out_of_bounds 1:25 [15] x1: a write of 4 B at offset 64 of a global buffer, which has 64 B",
            ],
        ),
        (
            "if (g == 0) a[0] = a[-(bug << 28)];",
            &[
                "out_of_bounds 1:20 [0] x1: a read of 4 B at offset -1073741824 of a global buffer, which has 64 B",
            ],
        ),
        (
            "a[g] = table[g % 4 + bug];",
            &[
                "out_of_bounds 1:8 [3] x4: a read of 4 B at offset 16 of the constant variable \"table\", which has 16 B",
            ],
        ),
        (
            "local int s[8]; s[l + 8 * bug] = 1;",
            &[
                "out_of_bounds 1:32 [0] x16: a write of 4 B at offset 32 of the local variable \"s\", which has 32 B",
            ],
        ),
        (
            "int p[2] = { 1, 2 }; a[g] = p[bug * 2];",
            &[
                "out_of_bounds 1:29 [0] x16: a read of 4 B at offset 8 of the private variable \"p\", which has 8 B",
            ],
        ),
        (
            "int p[2] = { 1, 2 }; a[g] = peek(p, -bug);",
            &[
                "out_of_bounds 3:74 [0] x16: a read of 4 B at offset -4 of the private variable \"p\", which has 8 B",
            ],
        ),
        (
            "if (g == 0) vstore4(0, 0, a + 12 + bug);",
            &[
                "out_of_bounds 1:13 [0] x1: a write of 16 B at offset 52 of a global buffer, which has 64 B",
            ],
        ),
        (
            "if (g == 0) atomic_inc(bug ? 0 : a);",
            &[
                "out_of_bounds 1:13 [0] x1: an atomic operation through a null pointer, at address 0x0",
            ],
        ),
        (
            "int unused = a[g + 16 * bug];",
            &[
                "out_of_bounds 1:14 [0] x16: a read of 4 B at offset 64 of a global buffer, which has 64 B",
            ],
        ),
    ];
    check(cases);
    check_on(Target { checks: true, ..NARROW }, &cases[..6]);
}

#[test]
fn a_bad_access_is_not_performed_even_if_it_lands_in_another_buffer() {
    let kernel = Kernel::on(
        CHECKED,
        "kernel void k(global int *a, global int *b) { a[2] = 9; b[1] = a[3] + 1; }",
    );
    let mut numbers = [1, 2, 3, 4];
    let (first, second) = numbers.split_at_mut(2);
    let outcome = kernel.run(&[1], &[1], &[buffer(first), buffer(second)]);
    assert_eq!(numbers, [1, 2, 3, 1]);
    let finding = &outcome.findings[0];
    assert_eq!((outcome.findings.len(), finding.argument.as_ref().unwrap().index), (2, 0));
    assert!(finding.locations[0].text.ends_with("{ a[2] = 9; b[1] = a[3] + 1; }"));
    assert_eq!(outcome.touched, [Touched::default(), Touched { read: None, written: Some(4..8) }]);
}

#[test]
fn a_loop_that_runs_away_ends_the_launch() {
    let twins = Twins::on(CHECKED, &[("k", "SYNC; while (a[g] != 15 - bug * 99) g++;")]);
    assert_eq!(twins.run("k", 1).0.len(), 1);
    assert_eq!(twins.run("k", 0).0, [""; 0]);
}

#[test]
fn a_write_to_read_only_memory_is_found() {
    let kernel = Kernel::on(CHECKED, "kernel void k(global int *a) { a[1] = a[0]; }");
    let mut numbers = [1, 2];
    let read_only = Buffer { is_read_only: true, ..Buffer::default() };
    assert_eq!(
        lines(&kernel.run(&[1], &[1], &[buffer_with(&mut numbers, read_only)])),
        [
            "read_only_write 1:37 [0] x1: a write at offset 4 of a global buffer, which kernels may only read"
        ]
    );
    assert_eq!(numbers, [1, 2]);
    assert_eq!(kernel.run(&[1], &[1], &[buffer(&mut numbers)]).findings, []);
}

#[test]
fn a_misaligned_cast_is_found() {
    check(&[
        (
            "if (g == 0) a[0] = dot(convert_float4(bug ? *(global int4 *)(a + 1) : vload4(0, a + 1)), 1);",
            &[
                "misaligned 1:45 [0] x1: a read of 16 B at offset 4 of a global buffer, which is not a multiple of 16",
            ],
        ),
        (
            "local int s[16]; ((local int2 *)(s + bug))[l % 7 * (l < 7) + 7 * (l == 7 && !bug)] = 1;",
            &[
                "misaligned 1:84 [0] x16: a write of 8 B at offset 4 of the local variable \"s\", which is not a multiple of 8",
            ],
        ),
    ]);
}

#[test]
fn races_are_found_within_and_between_groups() {
    check(&[
        (
            "local int s[8]; s[l] = g; if (!bug) SYNC; a[g] = s[l ? l - 1 : 0];",
            &[
                "data_race 1:50 1:22 [1] x14: a read at offset 0 of the local variable \"s\", which work-item 0 wrote with no barrier for that memory in between",
            ],
        ),
        (
            "local int s[8]; s[l] = g; SYNC; int x = s[(l + 1) % 8]; if (!bug) SYNC; s[l] = x;",
            &["data_race 1:78 1:41 [1] x14", "data_race 1:41 1:78 [7] x2"],
        ),
        (
            "local char s[8]; s[l] = 1; SYNC; s[l] = g + 2; if (!bug) SYNC; a[g] = s[l & 6];",
            &["data_race 1:71 [1] x8"],
        ),
        (
            "a[g] = -g; barrier(bug ? CLK_LOCAL_MEM_FENCE : CLK_GLOBAL_MEM_FENCE); int x = a[g ^ 1];",
            &["data_race 1:79 1:6 [0] x16"],
        ),
        ("a[bug ? l : g] = -1 - g;", &["group_race 1:16 1:16 [8] x8"]),
        ("a[0] = bug ? g + 1 : 7;", &["data_race 1:6 1:6 [1] x14", "group_race 1:6 1:6 [8] x1"]),
        (
            "if (bug) a[0] += 1; else atomic_inc(a);",
            &["data_race 1:15 1:15 [1] x28", "group_race 1:15 1:15 [8] x2"],
        ),
        (
            "local int n; if (!l) n = 0; SYNC; atomic_inc(&n); if (!bug) SYNC; a[g] = n;",
            &["data_race 1:35 1:74 [1] x14"],
        ),
        (
            "local int s[8]; s[l] = g; sub_group_barrier(CLK_LOCAL_MEM_FENCE); a[g] = s[l & (bug ? 3 : 6)];",
            &["data_race 1:74 1:22 [4] x8"],
        ),
        (
            "local int4 v[2]; if (l % 4) v[l / 4].y = 1; else v[l / 4].x = g; if (bug && l == 7) v[1].x = 0;",
            &["data_race 1:92 1:61 [7] x2"],
        ),
    ]);
}

#[test]
fn the_usual_uses_of_atomics_are_no_race() {
    check(&[
        ("int old; do old = a[0]; while (atomic_cmpxchg(a, old, old + 1) != old);", &[]),
        (
            "if (!l) { a[1 + g] = 5; mem_fence(CLK_GLOBAL_MEM_FENCE); if (atomic_inc(a) == 1) a[2] = a[1] + a[9]; }",
            &[],
        ),
    ]);
}

#[test]
fn two_arguments_that_overlap_race() {
    let kernel = Kernel::on(
        CHECKED,
        "kernel void k(const global int *in, global int *out) { int g = get_global_id(0); out[g] = in[g] + 9; }",
    );
    let mut numbers = [0; 5];
    let address = numbers.as_mut_ptr() as u64;
    let part = |at: u64, is_const| {
        let part = Buffer { address: address + at, size: 16, is_const, ..Buffer::default() };
        Given::Other(cltape_engine::Argument::Buffer(part), std::marker::PhantomData)
    };
    let kinds = |at| {
        let outcome = kernel.run(&[4], &[4], &[part(0, true), part(at, false)]);
        outcome.findings.iter().map(|finding| finding.kind.name()).collect::<Vec<_>>()
    };
    assert_eq!((kinds(0), kinds(4)), (vec![], vec!["data_race"]));
}

#[test]
fn a_barrier_that_some_do_not_reach_is_found() {
    check(&[
        (
            "if (bug && l > 5) return; SYNC;",
            &[
                "divergent_barrier 1:27 [6] x2: only 6 of the 8 work-items of a work-group reach this call, and this one has returned",
            ],
        ),
        (
            "for (int i = 0; i < 2 + bug * (g == 3); i++) SYNC;",
            &[
                "divergent_barrier 1:46 [0] x1: only 1 of the 8 work-items of a work-group reach this call, and this one has returned",
            ],
        ),
        (
            "if (bug && g == 1) SYNC; else SYNC;",
            &[
                "divergent_barrier 1:20 1:31 [0] x1: only 1 of the 8 work-items of a work-group reach this call, and this one waits elsewhere",
            ],
        ),
        (
            "if (l < 4 + bug) a[g] = sub_group_reduce_add(1);",
            &[
                "divergent_barrier 1:25 [5] x2: only 1 of the 4 work-items of a sub-group reach this call, and this one has returned",
            ],
        ),
    ]);
}

#[test]
fn a_read_of_memory_that_nothing_wrote_is_suspect() {
    check(&[
        (
            "int sum; if (!bug) sum = 0; a[g] = sum;",
            &[
                "uninitialised 1:36 [0] x16: a read of the private variable \"sum\", which nothing wrote",
            ],
        ),
        (
            "int p[100]; for (int i = bug; i < 100; i++) p[i] = i; a[g] = p[g];",
            &[
                "uninitialised 1:62 [0] x1: a read of the private variable \"p\", which nothing wrote",
            ],
        ),
        (
            "int p[2]; p[bug] = 1; a[g] = peek(p, 0);",
            &[
                "uninitialised 3:74 [0] x16: a read at offset 0 of the private variable \"p\", which nothing wrote",
            ],
        ),
        (
            "local int s[8]; if (!bug || g < 8) s[l] = 1; a[g] = s[l];",
            &[
                "uninitialised 1:53 [8] x8: a read at offset 0 of the local variable \"s\", which nothing wrote",
            ],
        ),
    ]);
    let kernel =
        Kernel::on(CHECKED, "kernel void k(global uint *a, local uint *s) { a[0] = a[1] + s[0]; }");
    let mut numbers = [CHECKS.garbage; 2];
    let fresh = buffer_with(&mut numbers, Buffer { has_garbage: true, ..Buffer::default() });
    let findings = kernel.run(&[1], &[1], &[fresh, local(4)]).findings;
    let notes = findings.iter().map(|of| (of.is_note, of.argument.as_ref().unwrap().index));
    assert_eq!(notes.collect::<Vec<_>>(), [(true, 0), (true, 1)]);
}

#[test]
fn an_overflow_of_half_and_a_flushed_denormal_are_suspect() {
    let flushing = cl::CL_FP_ROUND_TO_NEAREST;
    check_on(
        Target { single: flushing, half: flushing, ..CHECKED },
        &[
            (
                "half2 h = 300; h *= (half)(bug ? 300 : 2); a[g] = h.x > 0;",
                &[
                    "half_overflow 1:18 [0] x16: a result is above 65504, the largest half, and becomes infinite",
                ],
            ),
            (
                "a[g] = (half)(bug ? 1e5f : INFINITY) > 0;",
                &[
                    "half_overflow 1:8 [0] x16: a result is above 65504, the largest half, and becomes infinite",
                ],
            ),
            (
                "a[g] = as_int((half2)((half)0.001f * (half)(bug ? 0.01f : 1)));",
                &["denormal 1:8 [0] x16: a denormal number is taken as zero"],
            ),
            (
                "if (g == 1) ((global float *)a)[g] = (bug ? 1e-30f : 1) * (1e-10f * a[g]);",
                &["denormal 1:36 [1] x1: a denormal number is taken as zero"],
            ),
            (
                "if (g == 1) a[g] = ((global float *)a)[bug] > 0;",
                &["denormal 1:20 [1] x1: a denormal number is taken as zero"],
            ),
        ],
    );
}

#[test]
fn an_image_coordinate_is_out_of_range_only_where_that_is_undefined() {
    let kernel = Kernel::on(
        CHECKED,
        "kernel void k(read_only image2d_t in, global uint *out, int bug) {
            const sampler_t clamp = CLK_ADDRESS_CLAMP_TO_EDGE;
            *out = bug ? read_imageui(in, (int2)(2, 1)).x : read_imageui(in, clamp, (int2)(2, 1)).x;
        }",
    );
    let format = [cl::CL_R, cl::CL_UNSIGNED_INT8];
    let shape = Image {
        kind: cl::CL_MEM_OBJECT_IMAGE2D,
        format,
        extent: [2, 2, 1],
        pitch: [2, 4],
        element: 1,
    };
    let run = |bug: i32| {
        lines(&kernel.run(&[1], &[1], &[image(&mut [0u8; 4], shape), buffer(&mut [0]), value(bug)]))
    };
    assert_eq!(run(0), [""; 0]);
    assert_eq!(run(1), ["image_coordinate 3:26 [0] x1: a read at (2, 1) of an image of 2x2"]);
}
