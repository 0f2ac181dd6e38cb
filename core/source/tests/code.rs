//! When two sources, or two kernels, are the same code.

use cltape_source::{Digests, Options, includes, layout, normalize};

/// A source may include `h`, which is the text after its `|`.
fn measure<T>(text: &str, options: &str, of: impl Fn(cltape_source::Compilation) -> T) -> T {
    let (source, header) = text.split_once('|').unwrap_or((text, ""));
    let options = Options::parse(options.as_bytes());
    let found =
        includes(source.as_bytes(), &options, &[("h", header.as_bytes())], &mut |_, _| None);
    of((source.as_bytes(), &options, &found))
}

#[track_caller]
fn check_sources(are_same: bool, options: &str, pairs: &[(&str, &str)]) {
    let code = |text| measure(text, options, |it| (normalize(it.0), layout(it)));
    for (one, other) in pairs {
        assert_eq!(code(one) == code(other), are_same, "{one:?} and {other:?}");
    }
}

/// Whether the digest of `k` stays the same when `@` is 1 and then 2.
#[track_caller]
fn check_kernel(is_same: bool, sources: &[&str]) {
    for source in sources {
        let digest =
            |n| measure(&source.replace('@', n), "", |it| Digests::new(&[it]).of_kernel("k"));
        assert_eq!(digest("1") == digest("2"), is_same, "{source}");
    }
}

#[test]
fn comments_and_white_space_do_not_count() {
    let pairs = [
        ("int a=1;", "// new\n\n  int/**/a = 1 ; /* a\nb */"),
        ("#define A 1\nA\n", "\u{feff} #  define A \\\r\n 1 // one\r\nA\0"),
        ("#define UNUSED __LINE__\na", "\n#define UNUSED __LINE__\n\na"),
        ("#define S(x) #x\nS(a + b)", "\n#define S(x) #x\nS(a  /**/ + b)"),
        ("__LINE__ // a", "__LINE__ // b"),
    ];
    check_sources(true, "-DA=1", &pairs);
}

#[test]
fn what_a_compiler_can_observe_counts() {
    let pairs = [
        ("a+ ++b", "a++ +b"),
        ("\"a b\" \"//\"", "\"a  b\" \"//\""),
        ("#define F(x) x", "#define F (x) x"),
        ("#define A\nb", "#define A b"),
        ("a;\n#undef A", "a; #undef A"),
        ("// a \\\nb", "// a\nb"),
        ("// a ??/\nb", "// a"),
        ("/* \0 */ a", "/* */ a"),
        ("a /*", "a"),
        ("__LINE__", "\n__LINE__"),
        ("HERE", "\nHERE"),
        ("#if __LINE__ > 1\n#endif", "\n#if __LINE__ > 1\n#endif"),
        ("#include <h>\nL|#define L __LINE__", "#include <h>\n\nL|#define L __LINE__"),
        ("#include <h>|__LINE__", "#include <h>|\n__LINE__"),
        ("#define J(a, b) a##b\nJ(__LI, NE__)", "#define J(a, b) a##b\n\nJ(__LI, NE__)"),
        ("#define F(x) __LINE__\nF(1)", "#define F(x) __LINE__\nF(1\n)"),
        ("#define S(x) #x\nS(a + b)", "#define S(x) #x\nS(a+b)"),
        ("__builtin_COLUMN()", " __builtin_COLUMN()"),
    ];
    check_sources(false, "-DHERE=__LINE__", &pairs);
    check_sources(false, "-cl-std=CLC++", &[("R\"(\" // a )\"", "R\"(\" // b )\"")]);
}

#[test]
fn a_function_that_a_kernel_cannot_reach_does_not_count() {
    check_kernel(
        true,
        &[
            "kernel void k() {} kernel void other() { f(@); }",
            "void f@() {} constant int a = 1; void g@() { f@(); } kernel void k() { /* @ */ }",
            "#define INLINE static\nINLINE int f() {\n#if @\n#pragma unroll\n#endif\n}\nkernel void k() {}",
            "#include <h>\nkernel void k() { f(); }|void f() {} void g() { @; }",
            "#define J(a, b) a##b\nvoid f() { @; } kernel void k() { J(float, 4) a; }",
        ],
    );
}

#[test]
fn everything_that_a_kernel_may_reach_counts() {
    check_kernel(
        false,
        &[
            "kernel void k() { @; }",
            "void g() { @; } void f() { g(); } kernel void k() { f(); }",
            "void f(int a) {} void f(float a) { @; } kernel void k() { f(1); }",
            "constant int a = @; kernel void k() {}",
            "#define CALL f()\nvoid f() { @; } kernel void k() { CALL; }",
            "#define J(a, b) a##b\nvoid f1() { @; } kernel void k() { J(f, 1)(); }",
            "void f() { @; } void g() __attribute__((alias(\"f\"))); kernel void k() { g(); }",
            "#define NAME k\nkernel void NAME() { @; }",
            "#define DEFINE(n) kernel void k() { n; }\nDEFINE(@) void f() {}",
            "#define SPLIT } kernel void k() {\nvoid f() { SPLIT @; }",
            "void f() {\n#define A @\n} kernel void k() { A; }",
            "void f() { @; __COUNTER__; } kernel void k() { __COUNTER__; }",
            "void f() {\n#if cl_a\n{\n#else\n{\n#endif\n}}\nkernel void k() { @;\n#if cl_a\n{}\n#else\n}\n#endif\n}",
            "#include <h>\nkernel void k() { f(); }|void f() { @; }",
            "kernel void k() {\n#include <h>\n}|if (a) { @; }",
        ],
    );
}

#[test]
fn a_kernel_reaches_into_the_sources_that_it_is_linked_with() {
    let options = Options::default();
    let digest = |library: &str| {
        let kernel = b"void f(); kernel void k() { f(); }";
        Digests::new(&[(kernel, &options, &[]), (library.as_bytes(), &options, &[])]).of_kernel("k")
    };
    assert_eq!(digest("void f() {}"), digest("void f() {} void g() {}"));
    assert_ne!(digest("void f() {}"), digest("void f() { 1; }"));
}
