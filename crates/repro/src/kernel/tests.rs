use super::{Code, Edit};

fn code(text: &str) -> Code {
    Code::read(text.as_bytes()).unwrap()
}

fn line(code: &Code) -> String {
    code.text().split_whitespace().collect::<Vec<_>>().join(" ")
}

/// The text after all the edits of a pass.
fn after(text: &str, pass: impl Fn(&Code) -> Vec<Edit>) -> String {
    let code = code(text);
    line(&code.apply(&pass(&code)))
}

/// The body of a function after each edit of a pass.
fn choices(body: &str, pass: impl Fn(&Code) -> Vec<Edit>) -> Vec<String> {
    let code = code(&format!("void f() {{ {body} }}"));
    let body =
        |edit| line(&code.apply([edit]))["void f() {".len()..].trim_end_matches('}').trim().into();
    pass(&code).iter().map(body).collect()
}

const SAMPLE: &str = "\
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
typedef struct { int gain[4]; } Tuning;
constant int table[2] = { 1, -2 };
int filter(Tuning tuning, int step) {
    for (int tap = 0; tap < 4; tap++) {
        step += - -tuning.gain[tap] * table[1];
    }
    if (step) {} else step--;
    return step;
}
kernel void blend(global float4 *pixels) {
    Tuning mine = { 0 };
    pixels[0].x = step(1.f, (float) filter(mine, 1));
}
";

#[test]
fn text_is_printed_as_people_write_it() {
    assert_eq!(code(&SAMPLE.replace("    ", "/* note */")).text(), SAMPLE);
}

#[test]
fn names_change_but_not_built_in_functions_or_swizzles() {
    let code = code(SAMPLE);
    let declared = "gain Tuning table filter tuning step tap blend pixels mine x";
    let (renamed, new) =
        code.renamed(&code.own_names(&declared.split(' ').map(String::from).collect()));
    assert_eq!((&*new["blend"], &*new["Tuning"], &*new["gain"]), ("k1", "T1", "m1"));
    assert!(
        line(&renamed).ends_with("v5[0].x = step(1.f, (float) f1(v6, 1)); }"),
        "{}",
        renamed.text()
    );

    let code = self::code("#define GAIN(level) (level*2)\nint f() { return GAIN(1); }");
    let renamed = code.renamed(&code.own_names(&Default::default())).0;
    assert_eq!(line(&renamed), "#define v1(v2) (v2*2) int f() { return v1(1); }");
}

#[test]
fn statements_are_dropped_by_depth_but_declarations_and_the_last_return_stay() {
    let text =
        "int f() { int a; if (a) a++; else { a--; } do a++; while (a); x: a = 1; return a; }";
    let at =
        |depth| after(text, |code| code.without_statements(&code.functions()[0], depth).unwrap());
    assert_eq!(at(0), "int f() { int a; return a; }");
    assert!(at(1).contains("if (a) {} else { a--; } do {} while (a);"), "{}", at(1));
    assert!(code(text).without_statements(&code(text).functions()[0], 3).is_none());
}

#[test]
fn branches_and_loops_give_way_to_their_bodies() {
    assert_eq!(
        choices("if (c) a(); else b();", Code::unwrappings),
        ["a();", "b();", "if (c) a();"]
    );
    assert_eq!(
        choices("for (int i = 0; i < 4; i++) a(i);", Code::unwrappings),
        ["{ int i = 0; a(i); }"]
    );
}

#[test]
fn an_expression_gives_way_to_a_constant_or_an_operand() {
    let wanted = "o[0] = -a * (int) 1;|o[i] = 0;|o[i] = -a;|o[i] = (int) 1;|o[i] = 0 * (int) 1;|\
        o[i] = a * (int) 1;|o[i] = -a * 0;|o[i] = -a * 1;";
    assert_eq!(choices("o[i] = -a * (int)1;", Code::simplifications).join("|"), wanted);
}

#[test]
fn what_nothing_uses_is_dropped() {
    let text = "struct S { int a; int b; }; enum { E }; int g() { return 1; } \
        kernel void k(global struct S *s, int n) { int x = 1, *y = &x, z = E; s->b = z; }";
    let text = after(&after(text, Code::separations), Code::without_unused);
    let text = after(&text, |code| code.without_unreachable(&["k".into()]));
    let text = after(&text, |code| vec![code.unused_parameters(&code.functions()[0]).remove(0).1]);
    assert_eq!(
        text,
        "struct S { int b; }; enum { E }; kernel void k(global struct S * s) { int z = E; s->b = z; }"
    );
}

#[test]
fn private_variables_get_a_first_value() {
    assert_eq!(
        after(
            "void f() { float4 a; S b; int c[2]; local int d; return a; }",
            Code::initialisations
        ),
        "void f() { float4 a = 0; S b = { 0 }; int c[2] = { 0 }; local int d; return a; }"
    );
}

#[test]
fn no_piece_of_a_source_makes_a_pass_fail() {
    let tokens = code(&format!("{SAMPLE} void g() {{ do a ? b : c; while (1); }}")).tokens;
    for cut in 0..tokens.len() {
        for rest in [cut + 1, tokens.len()] {
            let broken =
                Code::new([&tokens[..cut], tokens.get(rest..).unwrap_or_default()].concat());
            let passes = [
                Code::unwrappings,
                Code::simplifications,
                Code::without_unused,
                Code::separations,
                Code::initialisations,
            ];
            let edits: Vec<_> = passes.iter().flat_map(|pass| pass(&broken)).collect();
            broken.apply(&edits).text();
            assert!(code(&broken.text()) == broken, "{}", broken.text());
        }
    }
}
