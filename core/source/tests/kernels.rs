use cltape_source::{Analysis, Error, Kernel, Options, Param, analyze};

fn analysis(source: &str) -> Result<Analysis, Error> {
    analyze(source.as_bytes(), &Options::default(), &[])
}

/// Kernels are written `name(Kind type name, ...)`, with `!` after what may be written.
#[track_caller]
fn check(source: &str, expected: &str) {
    let param = |Param { name, type_name, kind, may_write }: &Param| {
        format!("{kind:?} {type_name} {name}{}", if *may_write { "!" } else { "" })
    };
    let kernel = |Kernel { name, params }: &Kernel| {
        format!("{name}({})", params.iter().map(param).collect::<Vec<_>>().join(", "))
    };
    let actual = match analysis(source) {
        Ok(analysis) => analysis.kernels.iter().map(kernel).collect::<Vec<_>>().join(" "),
        Err(error) => error.to_string(),
    };
    assert_eq!(actual, expected, "{source}");
}

#[track_caller]
fn check_params(preamble: &str, cases: &[(&str, &str)]) {
    for (params, expected) in cases {
        check(&format!("{preamble}\nkernel void k({params}) {{}}"), &format!("k({expected})"));
    }
}

#[track_caller]
fn check_globals(expected: bool, sources: &[&str]) {
    for source in sources {
        assert_eq!(analysis(source).map(|found| found.has_globals), Ok(expected), "{source}");
    }
}

#[test]
fn pointers() {
    check_params(
        "",
        &[
            ("global float *p", "Global float* p!"),
            ("const __global float *p", "Global float* p"),
            ("global float const *restrict p", "Global float* p"),
            ("global float *const p", "Global float* p!"),
            ("volatile global void *p", "Global void* p!"),
            ("__constant uint4 *p", "Constant uint4* p"),
            ("local half *p", "Local half* p"),
            ("const global int *global *p", "Global int** p!"),
            ("constant int *global *p", "Global int** p!"),
            ("global int *const global *p", "Global int** p"),
            ("global int p[const 4]", "Global int* p!"),
            ("const global int p[][2]", "Global int* p"),
            ("const global int *global p[]", "Global int** p!"),
            ("global int (*const p)[4]", "Global int* p!"),
            ("global struct s *(p)", "Global struct s* p!"),
            ("global int *pipe, global int *generic", "Global int* pipe!, Global int* generic!"),
        ],
    );
}

#[test]
fn objects_and_values() {
    check_params(
        "",
        &[
            ("", ""),
            ("void", ""),
            ("image2d_t i, read_only image3d_t j", "Image image2d_t i, Image image3d_t j"),
            ("__write_only image2d_array_t i", "Image image2d_array_t i!"),
            ("const read_write image1d_buffer_t i", "Image image1d_buffer_t i!"),
            ("read_only pipe const int p", "Pipe int p!"),
            ("sampler_t s, queue_t q", "Sampler sampler_t s, Queue queue_t q!"),
            ("unsigned a, long unsigned int b", "Value uint a, Value ulong b"),
            ("const signed char a, enum e b", "Value char a, Value enum e b"),
            ("struct { int a, b; } s", "Value struct s"),
        ],
    );
}

#[test]
fn unknown_words_are_not_trusted() {
    check_params(
        "typedef __vendor_access image2d_t vendor_image;",
        &[
            ("vendor_t a, const vendor_t b", "Value vendor_t a!, Value vendor_t b!"),
            ("const global vendor_t *p", "Global vendor_t* p"),
            ("__vendor_access image2d_t i", "Image image2d_t i!"),
            ("vendor_image i", "Image image2d_t i!"),
            ("__bank(1) global int *__aligned p", "Global int* p!"),
        ],
    );
}

#[test]
fn typedefs() {
    check_params(
        "typedef float real; typedef const real in, *in_pointer; typedef global real *out;
         typedef const in row[4]; typedef write_only image2d_t target; typedef pipe int ints;
         typedef struct { int a; } plain; typedef struct tag { int a; } tagged;
         typedef float four __attribute__((ext_vector_type(4)));",
        &[
            ("global in *p, in_pointer q", "Global float* p, Global float* q"),
            ("const out p", "Global float* p!"),
            ("global row p", "Global float* p"),
            ("target i, ints p", "Image image2d_t i!, Pipe int p!"),
            ("plain a, tagged b, four c", "Value plain a, Value struct tag b, Value four c"),
            ("int real", "Value int real"),
        ],
    );
}

#[test]
fn declarations() {
    check("void f(int a) { { } } void kernel a() {} __kernel void (b)() {};", "a() b()");
    check("kernel void k(global int *); kernel void k(global int *p) {}", "k(Global int* p!)");
    check("kernel void a(int), b(void);", "a(Value int ) b()");
    check("kernel_exec(64, float4) void k() {}", "k()");
    check("constant int a[] = { 1, 2 }; struct s { int a; } f() {} kernel void k() {}", "k()");
    check("void f() { \"}\"; '}'; } // kernel void j() {}\nkernel void k() {}", "k()");
    check(
        "__attribute__((reqd_work_group_size(1, 1, 1))) kernel void __attribute__((a))
         k(global int *p __attribute__((const, b(1, 2)))) __attribute__((c)) {}",
        "k(Global int* p!)",
    );
    check(
        "#define K(T) kernel void k_##T(global T *p) {}\nK(int) K(float)",
        "k_int(Global int* p!) k_float(Global float* p!)",
    );
    check("\n#vendor\nkernel void k() {}", "line 2: cannot analyse this directive");
    check("\nkernel void k(int a +) {}", "line 2: cannot analyse this kernel's signature");
}

#[test]
fn every_device_must_agree() {
    let either = |a: &str, b: &str| format!("\n#ifdef cl_a\n{a}\n#else\n{b}\n#endif\n");
    let check_both_ways = |a, b, params: &str, expected| {
        check_params(&either(a, b), &[(params, expected)]);
        check_params(&either(b, a), &[(params, expected)]);
    };
    check_both_ways("#define C const", "#define C", "C global int *p", "Global int* p!");
    check_both_ways(
        "#define C const global",
        "#define C const global",
        "C int *p",
        "Global int* p",
    );
    check_both_ways("#define C constant", "#define C global", "C int *p", "Global int* p!");
    check_both_ways("#define const", "", "const global int *p", "Global int* p!");
    check_both_ways("typedef const int t;", "typedef int t;", "global t *p", "Global int* p!");
    check_both_ways("#define T image2d_t", "#define T global int *", "T p", "Global int* p!");
    check_params("", &[(&(either("const", "") + "global int *p"), "Global int* p!")]);

    let (reads, writes) =
        ("kernel void k(const global int *p) {", "kernel void k(global int *p) {");
    check(&(either(reads, writes) + "} kernel void j() {}"), "k(Global int* p!) j()");
    check(&(either(reads, "#error") + "}"), "k(Global int* p)");
    check(&either("kernel void a() {}", "kernel void b() {}"), "a() b()");
    check(
        &format!("kernel void k(int a {}) {{}} kernel void j() {{}}", either(", int b", "")),
        "j()",
    );
}

#[test]
fn one_condition_is_not_many() {
    let params: Vec<String> = (0..40).map(|index| format!("const global T *p{index}")).collect();
    let source = format!(
        "#if __OPENCL_VERSION__ > 110\n#define T double\n#else\n#define T float\n#endif
         kernel void k({}) {{}}",
        params.join(", ")
    );
    let params = &analysis(&source).unwrap().kernels[0].params;
    assert_eq!(params.iter().filter(|param| !param.may_write).count(), 40);

    let body: String =
        (0..500).map(|index| format!("#ifdef cl_{index}\nf({index});\n#endif\n")).collect();
    check(&format!("kernel void k() {{\n{body}}}"), "k()");
}

#[test]
fn globals() {
    check_globals(
        true,
        &[
            "int a;",
            "global atomic_int a = ATOMIC_VAR_INIT(0);",
            "extern global int a[];",
            "const global int *p;",
            "constant int a = 1, *p;",
            "global int *const p = (global int[]){ 0 };",
            "struct s { const int a; } a;",
            "int f(void), (*p)[2];",
            "void f() { if (1) { static global int a; } }",
            "void f() { extern global int a; }",
            "void f() { static const int a[] = { 1, 2 }, *p; }",
            "void f() { static struct { const int a; int b; } s; }",
            "typedef const int t; void f() { typedef int t; static t a; }",
            "__VENDOR_STATE(a);",
            "__asm__(\".global a\");",
            "const vendor_t a = 0;",
            "#define S static\nvoid f() { S int a; }",
            "#ifdef cl_a\nconstant\n#endif\nint a = 1;",
        ],
    );
    check_globals(
        false,
        &[
            "constant float a[] = { 1, 2 }, b = f(1, 2);",
            "static const int a = 1; __constant char *__constant p = \"\";",
            "_Static_assert(1, \"\"); vendor_t f(void);",
            "sampler_t s = CLK_FILTER_NEAREST;",
            "typedef constant int t; t a = 1;",
            "struct s { int a; }; enum { A = 1, B }; typedef int t;;",
            "static inline float *f(int a); static void g() { int a; local int b[2]; }",
            "void f() { static constant int a[] = { 1, 2 }; const static int b = 1; }",
            "void f() {\n#ifdef cl_a\n{\n#endif\nint a;\n#ifdef cl_a\n}\n#endif\nint b; }",
        ],
    );
}

#[test]
fn printf() {
    for (source, expected) in [
        ("void f() { printf(\"\"); }", true),
        ("#ifdef cl_a\n#define LOG printf\n#endif\nvoid f() { LOG(\"\"); }", true),
        ("#define LOG printf\nvoid f() { g(\"printf\"); /* printf */ }", false),
    ] {
        assert_eq!(analysis(source).unwrap().uses_printf, expected, "{source}");
    }
}
