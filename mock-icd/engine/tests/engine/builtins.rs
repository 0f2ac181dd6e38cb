//! The built-in functions. Each table is a list of conditions in OpenCL C that must hold.

use cltape_api::cl;
use cltape_engine::{Checks, Image, Target};
use cltape_findings::Kind;

use crate::harness::{CHECKED, CHECKS, Given, Kernel, NARROW, PLAIN, buffer, image};

const PRELUDE: &str = "#define OPAQUE(x) ({ volatile __typeof(x) v = x; v; })
    #define SAME(x, ...) (as_int(x) == as_int(__VA_ARGS__))
    #define NEAR(x, y) (fabs((x) - (y)) <= 2e-7f * fabs(y))\n";

/// Runs `setup` and then tests each line of `table`, in each of `items` work-items.
fn holds_with(target: Target, items: u64, setup: &str, table: &str) {
    let conditions: Vec<_> = table.lines().map(str::trim).collect();
    let test =
        |(line, condition)| format!("{{ if (!({condition})) atomic_inc(failed + {line}); }}\n");
    let body: String = conditions.iter().enumerate().map(test).collect();
    let source = format!("{PRELUDE}kernel void k(global int *failed) {{ {setup}\n{body} }}");
    let mut failed = vec![0; conditions.len()];
    let outcome = Kernel::on(target, &source).run(&[items], &[items], &[buffer(&mut failed)]);
    let failed: Vec<_> = conditions.iter().zip(failed).filter(|(_, count)| *count > 0).collect();
    assert_eq!((failed, outcome.findings), (vec![], vec![]), "{target:?}");
}

fn holds(table: &str) {
    holds_with(PLAIN, 1, "", table);
}

/// The kinds of the findings of a checked launch of two work-items, and their lines.
fn findings(source: &str, checks: Checks, given: &[Given]) -> Vec<(Kind, u32)> {
    let kernel = Kernel { checks: Some(checks), ..Kernel::on(CHECKED, source) };
    let found = kernel.run(&[2], &[2], given).findings;
    found.iter().map(|it| (it.kind, it.locations[0].line)).collect()
}

#[test]
fn math() {
    holds_with(
        PLAIN,
        1,
        "float f; int i; half2 h; int3 i3;",
        "NEAR(sin(1e6f), -0.34999350f) && NEAR(pow((float4)2, 0.5f).w, M_SQRT2_F)
         exp2((half)OPAQUE(3.0f)) == 8 && cbrt(27.0) == 3 && rootn(-8.0f, 3) == -2
         round(-2.5f) == -3 && round(0.49999997f) == 0 && rint(2.5f) == 2 && SAME(round(-0.2f), -0.0f)
         fmax(NAN, 1.0f) == 1 && all(fmin((float2)(NAN, 3), 2.0f) == (float2)2) && isnan(fdim(NAN, 1.0f))
         fract(-1e-10f, &f) == 0x1.fffffep-1f && f == -1
         all(modf((half2)(-1.5f, INFINITY), &h) == (half2)(-0.5f, 0)) && h.x == -1 && isinf(h.y)
         all(frexp((float3)(0x1p-140f, 0, 12), &i3) == (float3)(0.5f, 0, 0.75f)) && all(i3 == (int3)(-139, 0, 4))
         remquo(-7.0f, 2.0f, &i) == 1 && i == -4
         NEAR(lgamma_r(-0.5f, &i), 1.2655121f) && i == -1
         ilogb(0.0f) == FP_ILOGB0 && ilogb(NAN) == FP_ILOGBNAN && ldexp(1.0f, -149) == 0x1p-149f
         nextafter((half)0, (half)-1) == -0x1p-24f && nextafter(-1.0f, 0.0f) == -0x1.fffffep-1f
         fma((half)OPAQUE(1.5f), (half)0x1.004p0f, (half)-0x1p-24f) == 0x1.804p0f
         fma((half)OPAQUE(1.5f), (half)0x1.004p0f, (half)0x1p-24f) == 0x1.808p0f
         as_uint(acos(2.0f)) == 0x7fc00000 && isnan(nan(1u)) && isnan(acosh(-6e4f)) && isnan(acosh(-1e30))
         smoothstep(0.0f, 2.0f, (float2)(1, 3)).x == 0.5f && mix(1.0f, 3.0f, 0.25f) == 1.5f && SAME(sign(-0.0f), -0.0f)
         NEAR(length((float2)(3e30f, 4e30f)), 5e30f) && length((double2)(0x3p1000, 0x4p1000)) == 0x5p1000
         all(normalize((float2)(-INFINITY, 1)) == (float2)(-1, 0)) && all(normalize((float3)0) == 0)
         all(cross((float4)(1, 0, 0, 7), (float4)(0, 1, 0, 7)) == (float4)(0, 0, 1, 0))",
    );
}

#[test]
fn integers() {
    holds(
        "abs((char)-128) == 128 && abs_diff(INT_MIN, INT_MAX) == UINT_MAX
         add_sat(LONG_MAX, 1L) == LONG_MAX && sub_sat(1UL, 2UL) == 0 && sub_sat((char)-100, (char)100) == -128
         mad_sat(ULONG_MAX, 2UL, 1UL) == ULONG_MAX && mad_sat(-65536, 65536, 5) == INT_MIN
         mul_hi(-1L, 1L) == -1 && mul_hi(ULONG_MAX, 4UL) == 3 && mad_hi((uchar)16, (uchar)32, (uchar)1) == 3
         hadd(INT_MAX, INT_MAX) == INT_MAX && rhadd((char)-2, (char)1) == 0
         clz((short)1) == 15 && clz(0L) == 64 && ctz((uchar)0) == 8 && popcount((char)-1) == 8
         rotate((uchar)0x81, (uchar)9) == 3 && rotate(1, -1) == INT_MIN && upsample((char)-1, (uchar)2) == -254
         bitfield_extract_signed(0xF0u, 4, 4) == -1 && bitfield_insert(0L, -1L, 0, 64) == -1 && bit_reverse((ushort)1) == 0x8000
         dot((uchar4)255, (char4)-1) == -1020 && dot_acc_sat_4x8packed_su_int(0xFF, 0xFF, INT_MIN) == INT_MIN
         isless(1.0f, 2.0f) == 1 && isless((double2)1, (double2)2).y == -1 && !isnormal((half)0x1p-15f)
         select(1, 2, 1) == 2 && all(select((int2)1, (int2)2, (uint2)(1, ~0u)) == (int2)(1, 2)) && !any((char2)1)
         all(shuffle2((int2)(1, 2), (int2)(3, 4), (uint4)(3, 0, 6, 1)) == (int4)(4, 1, 3, 2))",
    );
}

#[test]
fn conversions_round_and_saturate() {
    holds_with(
        PLAIN,
        1,
        "half h[8] = {0};",
        "convert_int_sat(OPAQUE(NAN)) == 0 && convert_long_sat(OPAQUE(1e30f)) == LONG_MAX && convert_uint_sat(-1.0f) == 0
         convert_uchar_sat_rte(2.5f) == 2 && convert_int_rtp(-0.5f) == 0 && convert_short_rtn((half)-0.5f) == -1
         convert_uchar_sat(-1) == 0 && convert_char_sat((uchar)200) == 127 && convert_ulong_sat((char)-1) == 0
         convert_float_rtz(UINT_MAX) == 0x1.fffffep31f && convert_float4_rtn((long4)-LONG_MAX).w == -0x1p63f
         convert_half(1 + 0x1p-11 + 0x1p-40) == 1 + 0x1p-10 && convert_half_rtz(1e9f) == 65504
         (vstore_half3_rtp((float3)1e-9f, 1, h), h[2] == 0 && h[3] == 0x1p-24f && h[6] == 0)
         (vstorea_half3((float3)(1, 2, 3), 1, h), all(vload_half4(1, h) == (float4)(1, 2, 3, 0)))
         all(vload3(1, h + 1) == (half3)(1, 2, 3)) && all(vloada_half3(1, h) == (float3)(1, 2, 3))",
    );
}

#[test]
fn results_follow_a_device_that_rounds_to_zero_and_flushes() {
    holds_with(
        Target { single: cl::CL_FP_ROUND_TO_ZERO, ..NARROW },
        1,
        "",
        "convert_float(OPAQUE(INT_MAX)) == 0x1.fffffep30f && convert_float_rte(OPAQUE(INT_MAX)) == 0x1p31f
         acos(OPAQUE(-1.0f)) == 0x1.921fb4p1f && NEAR(sin(OPAQUE(100.0f)), -0.50636564f)
         rint(OPAQUE(1.5f)) == 2 && round(OPAQUE(0.5f)) == 1
         SAME(ldexp(OPAQUE(1.0f), -130), 0.0f) && SAME(exp2(OPAQUE(-130.0f)), 0.0f)",
    );
}

#[test]
fn groups_exchange_values() {
    for target in [CHECKED, NARROW] {
        // The sub-groups have four and two work-items.
        holds_with(
            target,
            6,
            "int id = get_local_id(0), lane = get_sub_group_local_id(), first = id - lane, size = first ? 2 : 4;",
            "work_group_scan_exclusive_min(-id) == (id ? 1 - id : INT_MAX) && work_group_reduce_max(0.5f * id) == 2.5f
             work_group_broadcast(10L * id, 5) == 50 && work_group_any(id == 5) && !work_group_all(id)
             sub_group_scan_inclusive_add((half)(lane ? 1 : 2048)) == 2048
             sub_group_shuffle_xor(id, 1) == (id ^ 1) && all(sub_group_broadcast((int3)id, 1) == first + 1)
             id >= 4 || sub_group_rotate(id, -1) == (id + 3) % 4
             sub_group_clustered_reduce_mul((char)(id - 9), 2) == (id - 9) * ((id ^ 1) - 9)
             lane == 0 || (sub_group_elect() == (lane == 1) && sub_group_non_uniform_reduce_add(1) == size - 1)
             sub_group_ballot(lane % 2).x == (first ? 2 : 10) && sub_group_ballot_find_msb((uint4)~0u) == 3
             get_sub_group_gt_mask().x == 16 - (2 << lane) && !sub_group_non_uniform_all_equal(id)",
        );
    }
}

#[test]
fn atomics_and_copies() {
    for target in [CHECKED, NARROW] {
        holds_with(
            target,
            3,
            "local atomic_int count; local uint least; local int tile[4]; int id = get_local_id(0), none = -1;
             if (id == 0) atomic_init(&count, 0), least = ~0u;
             barrier(CLK_LOCAL_MEM_FENCE);",
            "atomic_min(&least, 7 - id) == (id ? 8 - id : ~0u)
             atomic_fetch_add_explicit(&count, 2, memory_order_relaxed) == 2 * id
             !atomic_compare_exchange_strong(&count, &none, 0) && none == 2 * id + 2
             get_fence(tile) == CLK_LOCAL_MEM_FENCE",
        );
    }
    let source = "kernel void k(global int *data) {
        local int tile[3];
        event_t copied = async_work_group_strided_copy(tile, data, 3, 2, 0);
        wait_group_events(1, &copied);
        copied = async_work_group_copy(data, tile, 3, 0);
        wait_group_events(1, &copied);
    }";
    let mut data = [1, 2, 3, 4, 5];
    assert_eq!(findings(source, CHECKS, &[buffer(&mut data)]), []);
    assert_eq!(data, [1, 3, 5, 4, 5]);
    let no_wait = source.replacen("wait_group_events(1, &copied)", "data[0] = tile[1]", 1);
    assert!(findings(&no_wait, CHECKS, &[buffer(&mut data)]).contains(&(Kind::DataRace, 4)));
}

#[test]
fn only_ordered_atomics_hide_a_race() {
    let run = |count: &str| {
        let source = format!(
            "kernel void k(global int *data) {{ global atomic_int *flag = (global atomic_int *)data;
                if (get_local_id(0) == 0) data[1] = 7;
                if ({count} == 1) data[2] = data[1]; }}"
        );
        findings(&source, CHECKS, &[buffer(&mut [0; 3])])
    };
    assert_eq!(run("atomic_fetch_add(flag, 1)"), []);
    assert_eq!(
        run("atomic_fetch_add_explicit(flag, 1, memory_order_relaxed)"),
        [(Kind::DataRace, 3)]
    );
    assert_eq!(run("atomic_inc(data)"), [(Kind::DataRace, 3)]);
}

#[test]
fn accesses_are_checked_at_the_users_line() {
    let source = "kernel void k(global float *data) {
        if (get_local_id(0)) return;
        vstore3(vload3(1, data), 0, data);
        data[0] = vload4(1, data).x;
        sincos(1.0f, data + 6);
        data[1] = vloada_half4(0, (global half *)data + 1).x;
    }";
    let expected = [(Kind::OutOfBounds, 4), (Kind::OutOfBounds, 5), (Kind::Misaligned, 6)];
    assert_eq!(findings(source, CHECKS, &[buffer(&mut [0.0_f32; 6])]), expected);
}

#[test]
fn imprecise_and_overflowing_results_are_noted() {
    let source = "kernel void k(global float *data) {
        if (get_local_id(0)) return;
        data[0] = native_sqrt(data[0]) + half_divide(6.0f, data[1]);
        data[1] = native_sqrt(data[1]);
        data[2] = exp((half)data[2]);
        data[3] = convert_half_rtp(data[3]);
    }";
    let (mut exact, mut coarse) = ([4.0, 2.0, 1.0, 1.0_f32], [4.0, 2.0, 12.0, 65505.0_f32]);
    assert_eq!(findings(source, CHECKS, &[buffer(&mut exact)]), []);
    assert_eq!(
        findings(source, Checks { coarse_native: true, ..CHECKS }, &[buffer(&mut coarse)]),
        [(Kind::NativePrecision, 4), (Kind::HalfOverflow, 5), (Kind::HalfOverflow, 6)]
    );
    assert_eq!((exact[0], exact[1], coarse[0]), (5.0, std::f32::consts::SQRT_2, 5.0));
    assert!((1e-5..1e-3).contains(&(coarse[1] - exact[1]).abs()));
    let sum = "kernel void k() { work_group_reduce_add((half)40000); }";
    assert_eq!(findings(sum, CHECKS, &[]), [(Kind::HalfOverflow, 1)]);
}

#[test]
fn images_are_sampled_and_their_coordinates_checked() {
    let source = "kernel void k(read_write image2d_t both, read_only image2d_t in, global float *out) {
        if (get_local_id(0)) return;
        const sampler_t linear = CLK_ADDRESS_CLAMP | CLK_FILTER_LINEAR;
        const sampler_t repeat = CLK_NORMALIZED_COORDS_TRUE | CLK_ADDRESS_REPEAT | CLK_FILTER_NEAREST;
        const sampler_t edge = CLK_ADDRESS_CLAMP_TO_EDGE | CLK_FILTER_NEAREST;
        vstore4((float4)(read_imagef(in, linear, (float2)(1, 1)).x, read_imagef(in, linear, (float2)(0, 0.5f)).x,
            read_imagef(in, repeat, (float2)(-0.25f, 3.25f)).x, read_imageh(in, edge, (int2)(-5, 5)).x), 0, out);
        write_imagef(both, get_image_dim(both) - 1, read_imagef(both, (int2)(1, 0)) + 1);
        out[4] = read_imagef(in, (int2)(2, 0)).x;
        write_imagef(both, (int2)(0, -1), (float4)9);
    }";
    // Each row has two pixels and one of padding.
    let (mut pixels, mut out) = ([2.0, 4.0, 99.0, 6.0, 8.0, 99.0_f32], [-1.0_f32; 5]);
    let shape = Image {
        kind: cl::CL_MEM_OBJECT_IMAGE2D,
        format: [cl::CL_R, cl::CL_FLOAT],
        extent: [2, 2, 1],
        pitch: [12, 24],
        element: 4,
    };
    let mut written = pixels;
    let given = [image(&mut written, shape), image(&mut pixels, shape), buffer(&mut out)];
    let expected = [(Kind::ImageCoordinate, 9), (Kind::ImageCoordinate, 10)];
    assert_eq!(findings(source, CHECKS, &given), expected);
    drop(given);
    assert_eq!((out, written), ([5.0, 1.0, 4.0, 6.0, 0.0], [2.0, 4.0, 99.0, 6.0, 5.0, 99.0]));
}

/// Normalized coordinates always go through the runtime, and the others need not.
#[test]
fn every_way_to_read_a_pixel_gives_the_same_color() {
    let source = "kernel void k(read_only image2d_t in, global uint4 *out) {
        const sampler_t plain = CLK_ADDRESS_CLAMP | CLK_FILTER_NEAREST;
        const sampler_t scaled = CLK_ADDRESS_CLAMP | CLK_FILTER_NEAREST | CLK_NORMALIZED_COORDS_TRUE;
        int2 at = (int2)(get_global_id(0), get_global_id(1)) - 1;
        float2 middle = convert_float2(at) + 0.5f;
        out += 3 * get_global_linear_id();
        out[0] = as_uint4(read_imagef(in, scaled, middle / convert_float2(get_image_dim(in))));
        out[1] = as_uint4(read_imagef(in, plain, at));
        out[2] = as_uint4(read_imagef(in, plain, middle));
    }";
    let formats = [(cl::CL_UNORM_INT8, 4), (cl::CL_HALF_FLOAT, 8), (cl::CL_FLOAT, 16)];
    for target in [PLAIN, CHECKED] {
        let kernel = Kernel::on(target, source);
        for (channel, element) in formats {
            // Each of the two rows has four pixels and one of padding. No value is a NaN.
            let mut pixels = Vec::from_iter((1..=10 * element).map(|at| (at * 7 % 120) as u8));
            let (kind, format) = (cl::CL_MEM_OBJECT_IMAGE2D, [cl::CL_RGBA, channel]);
            let shape = Image { kind, format, extent: [4, 2, 1], pitch: [5 * element, 0], element };
            let mut out = [[[0_u32; 4]; 3]; 24];
            let outcome =
                kernel.run(&[6, 4], &[2, 2], &[image(&mut pixels, shape), buffer(&mut out)]);
            assert!(out.iter().all(|[first, rest @ ..]| *rest == [*first; 2]), "{out:x?}");
            assert_eq!(out.iter().filter(|colors| colors[0] != [0; 4]).count(), 8);
            let read = outcome.touched.first().map(|touched| touched.read.clone());
            assert_eq!(read, target.checks.then_some(Some(0..9 * element)));
        }
    }
}

#[test]
fn a_block_of_an_image_is_bytes_and_ends_at_the_edge_only_for_pixels_of_four() {
    let source = "uint2 __attribute__((overloadable)) intel_sub_group_block_read2(read_only image2d_t, int2);
        void __attribute__((overloadable)) intel_sub_group_block_write2(write_only image2d_t, int2, uint2);
        kernel void k(read_only image2d_t in, write_only image2d_t out) {
            intel_sub_group_block_write2(out, (int2)(0, 0), intel_sub_group_block_read2(in, (int2)(2, 1)));
        }";
    let copy = |order, element| {
        let (kind, format) = (cl::CL_MEM_OBJECT_IMAGE2D, [order, cl::CL_UNORM_INT8]);
        let shape = Image { kind, format, extent: [8 / element, 2, 1], pitch: [8, 0], element };
        let (mut from, mut to) = (Vec::from_iter(0..16_u8), [99_u8; 16]);
        let found = findings(source, CHECKS, &[image(&mut from, shape), image(&mut to, shape)]);
        (to, found)
    };
    let row = [10, 11, 12, 13, 14, 15, 12, 13];
    let (rgba, found) = copy(cl::CL_RGBA, 4);
    assert_eq!((rgba.to_vec(), found), (row.repeat(2), vec![]));
    let (red, found) = copy(cl::CL_R, 1);
    assert_eq!((&red[..6], found), (&row[..6], vec![(Kind::ImageCoordinate, 4)]));
}
