//! OpenCL C. An input is a source, its build options and a header, with a form feed between them.

use std::path::PathBuf;

use cltape_source::{Error, Fault, Options, analyze, includes, translate};

use super::{Target, found, text};

pub const TARGET: Target =
    Target { seeds, mutate: |input, other, dice| text::mutate(input, other, WORDS, dice), check };

pub(super) const WORDS: &str = "\n#define A |\n#define F(x) |\n#define G(x, ...) |\n#undef A\n|\n#if |\
    \n#elif |\n#ifdef cl_a\n|\n#ifndef __B\n|\n#else\n|\n#endif\n|\n#include |\n#include <h>\n|\
    \n#pragma once\n|\n#line |\n#error|\n|A|F(|G(|x|__VA_ARGS__|__VA_OPT__(|__LINE__|defined|_Pragma(|\
    #|##|(|)|{|}|[|]|,|;|*|=|?|:|-|/|%|<<|'|\"|\\|/*|*/|??/|<%|\r|\x0c|\u{9b}|kernel void k(|typedef |\
    struct |union |enum |static |const |global |local |constant |float16 |image2d_t |pipe |sizeof(|\
    __attribute__((aligned(|__attribute__((reqd_work_group_size(| -D| -U| -include | -cl-std=CL";

const TOUR: &str = r#"#include <h>
#if defined(cl_khr_fp64) && (__OPENCL_VERSION__ >= 120 ? 1 << 2 : 7 / 2 % 3)
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
typedef double real;
#else
typedef float real;
#endif
#define G(x, ...) x##_n(#x, __VA_ARGS__)
enum { N = 4, M = N * sizeof(int[3]) };
typedef struct __attribute__((aligned(16))) { real a[N][2]; union { char b; long4 c; } d; } pair;
constant int table[M + 1] = { 1, 2 };
static global int counter;
kernel __attribute__((reqd_work_group_size(8, N, 1))) void k(Q global real *restrict p, pair v,
    read_only image2d_t i, sampler_t s, local uint4 *l, write_only pipe int o) {
    local float tile[SIZE][SIZE + 2];
    printf("%d", G(tile, table[0], counter));
}
"#;

fn seeds(others: &[PathBuf]) -> Vec<Vec<u8>> {
    let files = found(&["examples"], others, "cl").into_iter();
    let sources = files.map(|path| std::fs::read(path).unwrap()).chain([TOUR.into()]);
    let rest = b"\x0c-DSIZE=16 -D 'F(x)=x' -cl-std=CL2.0\x0c#pragma once\n#define Q const\n";
    sources.map(|source| [&source[..], rest].concat()).collect()
}

fn check(input: &[u8]) -> bool {
    let mut parts = input.splitn(3, |&byte| byte == 0x0c);
    let [source, options, header] = [(); 3].map(|()| parts.next().unwrap_or_default());
    let options = Options::parse(options);
    let found = includes(source, &options, &[], &mut |_, _| Some(header.to_vec()));
    assert!(found.iter().enumerate().all(|(at, it)| it.from.is_none_or(|from| from < at)));
    let analysis = analyze(source, &options, &found);
    // Every file was supplied, so the two walks must have asked for the same ones.
    assert!(
        !matches!(analysis, Err(Error { fault: Fault::MissingInclude(_), .. })),
        "{analysis:?}"
    );
    let predefined = "#define __OPENCL_VERSION__ 120\n".into();
    let device = cltape_source::Target { predefined, pointer_size: 8 };
    translate(source, &options, &[("h", header)], &device).is_ok() && analysis.is_ok()
}
