//! The crate runs inside applications, on whatever they pass and on whichever of their threads.

use std::thread;

use cltape_source::{
    Analysis, Digests, Error, Fault, Include, Options, Target, analyze, includes, inline_includes,
    translate, unused_functions,
};
use proptest::prelude::{ProptestConfig, Strategy, any};
use proptest::test_runner::RngSeed;
use proptest::{collection, prop_assert, prop_assert_eq, prop_oneof, proptest, sample};

/// Leaves a quarter of a 256 KiB stack to the application, even with unoptimised frames.
const STACK: usize = 192 << 10;

/// Every `#include` that is not of a real file gets `header`.
fn run(source: &[u8], options: &[u8], header: &[u8]) -> (Vec<Include>, Result<Analysis, Error>) {
    let work = || {
        let options = Options::parse(options);
        let found = includes(source, &options, &[], &mut |_, _| Some(header.to_vec()));
        let analysis = analyze(source, &options, &found);
        let target = Target { predefined: String::new(), pointer_size: 8 };
        _ = translate(source, &options, &[("h", header)], &target);
        (found, analysis)
    };
    thread::scope(|scope| {
        thread::Builder::new().stack_size(STACK).spawn_scoped(scope, work).unwrap().join().unwrap()
    })
}

/// `expected` is what the limit counts, or `None` if the source is within every limit.
#[track_caller]
fn check_limit(source: &str, expected: Option<&str>) {
    match run(source.as_bytes(), b"", b"").1 {
        Err(Error { fault: Fault::Limit(limit), .. }) => assert_eq!(Some(limit.what), expected),
        other => assert_eq!((other.err(), expected), (None, None)),
    }
}

fn nest(open: &str, inside: &str, close: &str, depth: usize) -> String {
    open.repeat(depth) + inside + &close.repeat(depth)
}

fn lines(count: usize, line: impl Fn(usize) -> String) -> String {
    (0..count).map(|index| line(index) + "\n").collect()
}

#[test]
fn recursion_is_bounded() {
    let arguments = |depth| format!("#define F(x) x\n{}", nest("F(", "1", ")", depth));
    check_limit(&arguments(100), None);
    check_limit(&arguments(101), Some("nested macro arguments"));
    for (open, close) in [("(", ")"), ("!", ""), ("0 ? 0 : ", "")] {
        let condition = |depth| format!("#if {}\n#endif", nest(open, "1", close, depth));
        check_limit(&condition(99), None);
        check_limit(&condition(10_000), Some("nested operators in #if"));
    }
}

#[test]
fn other_nesting_takes_no_stack() {
    check_limit(&nest("#if 1\n", "", "#endif\n", 20_000), None);
    check_limit(&format!("void f() {}", nest("{", "", "}", 20_000)), None);
    check_limit(&nest("struct {", "int a;", "} b;", 2000), None);
    check_limit(&format!("int a[{}];", nest("sizeof(int[", "1", "])", 2000)), None);
    check_limit(&nest("enum { A = sizeof(", "int", ") }", 2000), None);
    check_limit(&format!("kernel void k(int {});", nest("(*", "p", ")", 20_000)), None);
    check_limit(&(lines(20_000, |n| format!("#define M{n} M{}", n + 1)) + "M0"), None);
}

#[test]
fn growth_is_bounded() {
    let doubling = lines(64, |n| format!("#define M{n} M{0} M{0}", n + 1));
    check_limit(&(doubling + "M0"), Some("tokens in one macro expansion"));
    let pasting = format!("#define J(x) x ## x\n#define D(x) J(x)\n{}", nest("D(", "a", ")", 64));
    check_limit(&pasting, Some("bytes in a token made by # or ##"));
    let qualifiers = lines(64, |n| format!("#ifdef cl_{n}\nq{n}\n#endif"));
    check_limit(
        &qualifiers,
        Some("readings of one declaration or macro that depend on the device"),
    );
    let forks = lines(2000, |n| format!("#ifdef cl_{n}")) + &"#endif\n".repeat(2000);
    check_limit(&forks, Some("nested conditions that depend on the device"));
    check_limit(&lines(10_001, |n| format!("#include <absent-{n}>")), Some("includes"));

    let long_type = format!("typedef struct {} t;", "a".repeat(1 << 20));
    check_limit(&(long_type + &"t a;".repeat(1000)), None);

    let header = vec![b' '; 1 << 20];
    let outcome = run("#include <absent>\n".repeat(1000).as_bytes(), b"", &header).1;
    assert!(
        matches!(outcome.unwrap_err().fault, Fault::Limit(it) if it.what == "steps of preprocessing")
    );
}

const SOUP: &str = "\n#define A |\n#define F(x) |\n#define G(x, ...) |\n#undef A\n|\n#if |\n#elif |\
    \n#ifdef cl_a\n|\n#ifndef __B\n|\n#ifdef A\n|\n#else\n|\n#endif\n|\n#endif\n|\n#include |\
    \n#include <h>\n|__has_include(|\n#line |\n#pragma once\n|\n#error|\n|\n|A|F|F(|G(|x|__B|__VA_ARGS__|defined|_Pragma|\
    #|##|(|(|)|)|{|}|[|]|,|;|*|=|?|:|-|/|<<|0|1|0xFFFFFFFFFFFFFFFF|'|\"|\"h\"|\\|/*|*/|??/|<%|\r|\
    kernel void k(|kernel|typedef|struct|static|const|global|int|image2d_t|pipe|__attribute__";

fn soup() -> impl Strategy<Value = Vec<u8>> {
    let word = sample::select(SOUP.split('|').collect::<Vec<_>>());
    collection::vec(word, 0..60).prop_map(|words| words.join(" ").into_bytes())
}

fn input() -> impl Strategy<Value = Vec<u8>> {
    prop_oneof![1 => collection::vec(any::<u8>(), 0..200), 3 => soup()]
}

/// Well-formed lines that decide whether `Q` makes a parameter `const`.
fn definitions() -> impl Strategy<Value = String> {
    let line = sample::select(vec![
        "#undef Q\n#define Q const\n",
        "#undef Q\n#define Q\n",
        "#undef Q\n#define Q R\n",
        "#undef R\n#define R const\n",
        "#undef R\n#define R\n",
        "#undef FLAG\n",
        "#define FLAG 1\n",
        "#undef cl_a\n",
        "#error\n",
    ]);
    let test =
        sample::select(vec!["defined cl_a", "!defined cl_b", "cl_c > 0", "FLAG", "cl_a && !FLAG"]);
    line.prop_map(String::from).prop_recursive(4, 24, 3, move |inner| {
        let block = collection::vec(inner, 0..3).prop_map(|lines| lines.concat());
        let parts = (test.clone(), test.clone(), [block.clone(), block.clone(), block]);
        parts.prop_map(|(first, second, [a, b, c])| {
            format!("#if {first}\n{a}#elif {second}\n{b}#else\n{c}#endif\n")
        })
    })
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 500,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn any_input_is_answered(source in input(), options in input(), header in input()) {
        let (found, analysis) = run(&source, &options, &header);
        for (index, include) in found.iter().enumerate() {
            prop_assert!(include.from.is_none_or(|from| from < index));
        }
        _ = Digests::new(&[(&source, &Options::parse(&options), &found)]).of_kernel("k");
        _ = (inline_includes(&source, &found), unused_functions(&source));
        // Every file was supplied, so the two walks must have asked for the same ones.
        prop_assert!(!matches!(analysis, Err(Error { fault: Fault::MissingInclude(_), .. })), "{:?}", analysis);
        prop_assert_eq!((found, analysis), run(&source, &options, &header));
    }

    #[test]
    fn what_any_device_may_write_is_reported(blocks in collection::vec(definitions(), 1..4)) {
        let source = format!(
            "#define Q const\n#define R const\n{}kernel void k(Q global int *p) {{}}",
            blocks.concat()
        );
        let may_write = |options: &str| {
            let analysis = analyze(source.as_bytes(), &Options::parse(options.as_bytes()), &[]);
            match analysis {
                Ok(analysis) => Some(analysis.kernels.iter().any(|k| k.params[0].may_write)),
                // The caller then takes everything for writable.
                Err(Error { fault: Fault::Limit(_), .. }) => Some(true),
                Err(_) => None,
            }
        };
        let unknown_device = may_write("");
        for device in 0..8 {
            let flag = |bit: usize| if device >> bit & 1 == 1 { "-D" } else { "-U" };
            let options = format!("{}cl_a {}cl_b {}cl_c", flag(0), flag(1), flag(2));
            let known_device = may_write(&options);
            prop_assert!(unknown_device >= known_device, "device {}:\n{}", device, source);
        }
    }
}
