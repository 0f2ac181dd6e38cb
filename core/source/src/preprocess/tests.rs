use super::{Sink, Variant, preprocess};
use crate::context::Context;
use crate::decision::Assumption;
use crate::error::Fault;
use crate::includes::Stored;
use crate::options::Options;
use crate::syntax::Token;

/// The output as words, with `«a ¦ b»` where devices differ.
#[derive(Default)]
struct Transcript(Vec<String>);

impl Sink for Transcript {
    fn text(&mut self, tokens: &[Token], cx: &mut Context) -> Result<(), Fault> {
        let spell = |token: &Token| String::from_utf8_lossy(cx.spellings.of(token.symbol)).into();
        self.0.extend(tokens.iter().map(spell));
        Ok(())
    }

    fn variants(&mut self, variants: &[Variant], cx: &mut Context) -> Result<(), Fault> {
        for (index, variant) in variants.iter().enumerate() {
            self.0.push(if index == 0 { "«" } else { "¦" }.into());
            self.text(&variant.tokens, cx)?;
        }
        self.join(cx)
    }

    fn fork(&mut self, _: Assumption, _: &mut Context) -> Result<(), Fault> {
        self.0.push("«".into());
        Ok(())
    }

    fn flip(&mut self) {
        self.0.push("¦".into());
    }

    fn join(&mut self, _: &mut Context) -> Result<(), Fault> {
        self.0.push("»".into());
        Ok(())
    }

    fn abandon(&mut self) {
        self.0.push("✗".into());
    }
}

#[track_caller]
fn check(source: &str, expected: &str) {
    let mut transcript = Transcript::default();
    let outcome =
        preprocess(source.as_bytes(), &Options::default(), &mut Stored::new(&[]), &mut transcript);
    let text = || transcript.0.join(" ").replace("« ¦ » ", "");
    assert_eq!(outcome.map_or_else(|error| error.to_string(), |_| text()), expected, "{source}");
}

#[track_caller]
fn check_conditions(expected: &str, conditions: &[&str]) {
    for condition in conditions {
        check(&format!("#define TWO 2\n#if {condition}\nyes\n#else\nno\n#endif"), expected);
    }
}

#[test]
fn early_phases() {
    check("\u{FEFF}#define A 1\r\nA\r#define B 2\rB", "1 2");
    check("#def\\\r\nine A 1 \\  \n 2\nA __LINE__", "1 2 4");
    check("a // b \\\n c\nd /* e\n*/ f/**/g __LINE__", "a d f g 4");
    check("/* */ # /*\n*/ define A 1\nA", "1");
    check("%:define J(a, b) a %:%: b\n<% J(x, y) <: :> %>", "{ xy [ ] }");
    check("??=define A ??< ??/\n ??>\nA ?", "{ } ?");
    check("\"/* \\\" //\" '\"' a\u{A0}b", "\"/* \\\" //\" '\"' a b");
    check("#if 0\ndon't\n#endif\na", "a");
    check("#define e 0\n1e+e .5e a+++b<<=c", "1e+e .5e a ++ + b <<= c");
}

#[test]
fn invocation() {
    check("#define F(a, b) b a\nF((1, 2), 3) F + F\n(,)", "3 ( 1 , 2 ) F +");
    check("#define F (a) a\nF(1)", "( a ) a ( 1 )");
    check("#define F() 1\n#define G F\nG()", "1");
    check("#define A 1\n#undef A\nA", "A");
    check("#define F(a, b) a b\nF(1,\n#if 0\n2\n#else\n3\n#endif\n)", "1 3");
    check("#define V(a, ...) a: __VA_ARGS__\nV(1) V(1, 2, 3)", "1 : 1 : 2 , 3");
    check("#define V(a, rest...) f(a, ## rest)\nV(1) V(1, 2)", "f ( 1 ) f ( 1 , 2 )");
}

#[test]
fn rescanning() {
    check("#define A B a\n#define B A b\nA B", "A b a B a b");
    check("#define A A + 1\n#define I(x) x\nI(I(A))", "A + 1");
    check("#define I(x) x\nI(I)(1)", "I ( 1 )");
    check("#define P(a) a * Q\n#define Q(a) P(a)\nP(2)(9)", "2 * 9 * Q");
    check("#define OPEN F(1\n#define F(x) [x]\nOPEN 2)", "[ 1 2 ]");
    check("#define NONE\n#define F() 1\n#define I(x) x\nF NONE () I(F NONE ())", "F ( ) 1");
}

#[test]
fn stringifying_and_pasting() {
    let macros =
        "#define S(x) #x\n#define X(x) S(x)\n#define J(a, b, c) a ## b ## c\n#define N 4\n";
    let check = |source: &str, expected| check(&format!("{macros}{source}"), expected);
    check("S( N  +1 ) X(a/N.h) S()", r#""N +1" "a/4.h" """#);
    check(r#"S("a\n" '"')"#, r#""\"a\\n\" '\"'""#);
    check("J(float, N, ) J(, , N) J(, , ) J(1, , 2)", "floatN 4 12");
    check("J(a b, c d, e f) J(<, <, =)", "a bc de f <<=");
}

#[test]
fn pragmas() {
    check("#define P(x) _Pragma(#x)\na P(unroll 4) _Pragma(\"b\") c\n#pragma d", "a c");
    check(
        "#define A 1\n#pragma push_macro(\"A\")\n#undef A\nA\n#pragma pop_macro(\"A\")\nA",
        "A 1",
    );
}

#[test]
fn conditions() {
    check_conditions(
        "yes",
        &[
            "1 + TWO * 3 == 7 && 7 - 2 - 1 == 4",
            "-7 / 2 == -3 && -7 % 2 == -1 && -8 >> 1 == -4",
            "-1 > 0u && 0xFFFFFFFFFFFFFFFF > 0 && (0 ? 1u : -1) > 0",
            "(6 & 3 | 8 ^ 1) == 11 && ~0 == -1 && 1 << 4 == 0x10L && 010 == 8",
            "'a' == 97 && '\\n' == 10 && '\\x41' == '\\101' && !'\\0'",
            "defined TWO && defined(TWO) && !defined THREE",
            "1 ? 1 : 1 / 0",
            "cl_khr_fp64 || 1",
            "defined(__AMD__) || !defined(__AMD__)",
            "defined __OPENCL_VERSION__ && __OPENCL_VERSION__ >= 100",
        ],
    );
    check_conditions(
        "no",
        &["THREE", "0 && 1 / 0", "__has_feature(a) && 0", "defined __cplusplus"],
    );
    check_conditions(
        "« yes ¦ no »",
        &[
            "defined cl_khr_fp64",
            "__OPENCL_VERSION__ >= 120",
            "__OPENCL_C_VERSION__ < CL_VERSION_2_0",
            "__has_include(<a/b.h>)",
            "defined(FP_FAST_FMAF) && defined(__NV_CL_C_VERSION)",
            "defined M_PI_F",
            "sizeof(long) == 8",
        ],
    );
    check("#if 0\n#if 1\na\n#endif\n#elif 1\nb\n#elif 1\nc\n#else\nd\n#endif", "b");
}

#[test]
fn branches_in_doubt() {
    check("#ifdef cl_a\na\n#elif 0\nb\n#elif cl_c\nc\n#else\nd\n#endif", "« a ¦ « c ¦ d » »");
    check("#ifdef cl_a\n#ifndef cl_a\na\n#endif\nb\n#endif", "« b ¦ »");
    check("#ifdef cl_a\n#define A 1\n#else\nA\n#endif", "« ¦ A »");
    check("#undef cl_a\n#ifdef cl_a\na\n#endif", "");
    check("#ifndef M_PI\n#define M_PI 3\n#endif\n#ifdef M_PI\na\n#endif", "a");
    check("#ifdef cl_a\n#define A 1\n#else\n#error no\n#endif\nA", "« ¦ ✗ » 1");
}

#[test]
fn macros_in_doubt() {
    let macros = "#ifdef cl_a\n#define T double\n#define F(x) x\n#else\n#define T float\n#endif\n\
        #define J2(a, b) a ## b\n#define J(a, b) J2(a, b)\n";
    let check = |source: &str, expected| check(&format!("{macros}{source}"), expected);
    check("J(T, 4)", "« double4 ¦ float4 »");
    check("F(T T) ;", "« double double ¦ F ( float float ) » ;");
    check("#ifdef F\nT\n#else\nT\n#endif", "« double ¦ float »");
    check("F(1, 2)", "F ( 1 , 2 )");
}

#[test]
fn reserved_guards_are_not_in_doubt() {
    check("#ifndef __A_H__\n#define __A_H__\na\n#endif", "a");
    check("#if !defined(_A_H)\n#define _A_H 1\na\n#endif", "a");
    check("#ifndef __A__\n#define __A__ 0\na\n#endif", "« a ¦ »");
    check("#ifndef __A__\n#define __A__\na\n#else\nb\n#endif", "« a ¦ b »");
    check("#ifndef cl_a\n#define cl_a\na\n#endif", "« a ¦ »");
}

#[test]
fn errors() {
    check("\n#error can't  go on", "line 2: #error can't  go on");
    check("#ifdef cl_a\n#error a\n#else\n#error b\n#endif", "line 4: #error b");
    check("\n#if 1\na", "line 2: #if without #endif");
    check("#endif", "line 1: #elif, #else or #endif without #if");
    check("#define", "line 1: a directive lacks its macro name");
    check("#define F(a, a)", "line 1: malformed macro parameters");
    check("#define F(a) a ##", "line 1: ## at an end of a macro");
    check("#define F(a)\n\nF(1, 2)", "line 3: a macro is given the wrong number of arguments");
    check("#define F(a)\nF(1", "line 2: a macro's arguments lack a `)`");
    check(
        "#define F(a)\nF(\n#ifdef cl_a\n1\n#endif\n)",
        "line 3: cannot analyse a condition on the device inside a macro's arguments",
    );
}
