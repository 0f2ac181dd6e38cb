//! A program as one device sees it.

use cltape_source::{Definition, Options, Target, Unit, read_preprocessed, translate};

fn try_unit(source: &str) -> Result<Unit, String> {
    let target = Target { predefined: "#define cl_khr_fp16 1\n".into(), pointer_size: 4 };
    let headers = [("sizes.h", &b"#define TILE 16\nint from_header;\n"[..])];
    let options = Options::parse(b"-DDEPTH=3");
    translate(source.as_bytes(), &options, &headers, &target).map_err(|error| error.to_string())
}

fn text(source: &str) -> String {
    String::from_utf8(try_unit(source).unwrap().text).unwrap()
}

fn last(source: &str) -> Definition {
    let mut unit = try_unit(source).unwrap();
    assert_eq!(unit.mistake, None);
    unit.definitions.pop().unwrap()
}

#[test]
fn only_the_devices_macros_are_defined() {
    let source = "#if defined cl_khr_fp64 || defined __x86_64__ || __clang_major__\nwrong\n\
                  #elif cl_khr_fp16\nright DEPTH\n#endif";
    assert_eq!(text(source), "\n#line 4 \"<source>\"\nright 3\n");
    assert_eq!(try_unit("\n#if 1 +\n#endif").unwrap_err(), "line 2: malformed #if");
    assert_eq!(try_unit("#line 1\n#inclde <a>").unwrap_err(), "line 1: unknown directive");
    assert_eq!(try_unit("#error no").unwrap_err(), "line 1: #error no");
}

#[test]
fn lines_and_pragmas_survive() {
    let source = "#include \"sizes.h\"\n#pragma unroll TILE\na _Pragma(\"unroll DEPTH\") b\n\nc";
    let lines = [
        "#line 2 \"sizes.h\"",
        "int from_header ;",
        "#line 2 \"<source>\"",
        "#pragma unroll 16",
        "#line 3 \"<source>\"",
        "a",
        "#line 3 \"<source>\"",
        "#pragma unroll 3",
        "#line 3 \"<source>\"",
        "b",
        "",
        "c",
    ];
    assert_eq!(text(source).trim(), lines.join("\n"));
    let unit = try_unit("#pragma OPENCL EXTENSION cl_khr_fp16:enable").unwrap();
    assert_eq!(unit.enabled, ["cl_khr_fp16"]);
}

#[test]
fn arguments_have_the_sizes_that_c_gives_them() {
    for (declarations, size) in [
        ("typedef unsigned short T;", Some(2)),
        ("typedef float3 T;", Some(16)),
        ("typedef enum { A } T;", Some(4)),
        ("typedef global float *T;", Some(4)),
        ("typedef struct { int a; int4 b; float c; } T;", Some(48)),
        ("struct s { char a, b[2][3]; short c; }; typedef struct s T;", Some(10)),
        ("typedef struct __attribute__((packed)) { char a; int b; } T;", Some(5)),
        ("typedef struct { char a; } __attribute__((aligned(32))) T;", Some(32)),
        ("typedef struct { char a; int b __attribute__((aligned(16))); } T;", Some(32)),
        ("typedef struct { char a; union { char b[5]; int c; }; } T;", Some(12)),
        ("enum { A = 2, B }; typedef struct { int a[B * sizeof(short)]; } T;", Some(24)),
        (
            "#pragma pack(push, 2)\ntypedef struct { char a; int b; } T;\n#pragma pack(pop)\n",
            Some(6),
        ),
        ("#pragma pack(push, 1)\n#pragma pack(pop)\ntypedef struct { char a; int b; } T;", Some(8)),
        ("_Pragma(\"pack(1)\") typedef struct { char a; int b; } T; _Pragma(\"pack()\")", Some(5)),
        ("typedef struct { __vendor_t a; } T;", None),
    ] {
        let kernel = last(&format!("{declarations} kernel void k(T value) {{}}")).kernel.unwrap();
        assert_eq!(kernel.arguments[0].size, size, "{declarations}");
    }
}

#[test]
fn a_kernels_own_memory_is_measured() {
    let kernel = last(
        "#include \"sizes.h\"\ntypedef float2 real;\n\
         __attribute__((reqd_work_group_size(TILE / 2, 2, 1))) kernel void k(global real *out) {\n\
             const int rows = (int)DEPTH + 1;\n\
             local real tile[rows][TILE], unused[100];\n\
             local int count, *pointer;\n\
             constant short table[] = {1, 2, 3,};\n\
             if (count) { pointer = 0; *out = tile[table[0]][0]; }\n\
         }",
    );
    assert_eq!((kernel.local_bytes, kernel.constant_bytes), (4 * 16 * 8 + 4, 6));
    assert_eq!(kernel.kernel.unwrap().required_size, Some([8, 2, 1]));
}

#[test]
fn mistakes_in_declarations_are_found() {
    for (source, mistake) in [
        ("kernel void k {}", "line 1: this declaration is not valid"),
        ("kernel void k() {\n", "line 1: a bracket is not matched"),
        ("kernel void k() {\n flaot x = 0; }", "line 2: unknown type name 'flaot'"),
        (
            "kernel void k(int *p) {}",
            "line 1: a kernel's pointers must be global, constant or local",
        ),
    ] {
        assert_eq!(try_unit(source).unwrap().mistake.unwrap().to_string(), mistake);
    }
}

#[test]
fn a_source_saved_on_windows_is_the_same_source() {
    let source = "#define ONE \\\n 1\n#pragma unroll ONE\nint a = ONE; // one\nint b;\n";
    assert_eq!(text(&format!("\u{feff}{}", source.replace('\n', "\r\n"))), text(source));
}

#[test]
fn line_directives_move_lines_and_rename_the_file() {
    let source = "#line 500\n__LINE__ \\\n __LINE__\n# 7 \"a.h\" 1\nb\n#line 3 \"<source>\"\nc";
    let lines = [
        "#line 500 \"<source>\"",
        "500",
        "501",
        "#line 7 \"a.h\"",
        "b",
        "#line 3 \"<source>\"",
        "c",
    ];
    assert_eq!(text(source).trim(), lines.join("\n"));
}

#[test]
fn conditions_have_the_values_that_a_compiler_gives_them() {
    for condition in
        ["'\\377' < 0", "__has_include(\"sizes.h\")", "!__has_include(<DEPTH/absent.h>)"]
    {
        assert!(text(&format!("#if {condition}\nyes\n#endif")).contains("yes"), "{condition}");
    }
}

#[test]
fn a_declared_name_is_not_taken_for_a_built_in_one() {
    let source =
        "struct s { int a; }; enum { b }; void f(int c) { float *d; for (int e = 0;;) g(); }";
    let unit = try_unit(source).unwrap();
    let single = unit.foreign_names.iter().map(|(name, _)| &**name).filter(|name| name.len() == 1);
    assert_eq!(Vec::from_iter(single), ["s", "g"]);
}

#[test]
fn preprocessed_text_has_macros_left_only_in_its_pragmas() {
    let unit = read_preprocessed(b"#define N N + 1\n#pragma unroll N\nN + 1", 8).unwrap();
    assert!(unit.text.ends_with(b"#pragma unroll N + 1\n#line 3 \"<source>\"\nN + 1\n"));
}
