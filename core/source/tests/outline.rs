//! Edits to a source as it is written.

use cltape_source::{Include, inline_includes, unused_functions};

fn unused(text: &str) -> Vec<&str> {
    let found = unused_functions(text.as_bytes());
    found.into_iter().map(|(_, range)| text[range].trim()).collect()
}

fn file(name: &str, from: Option<usize>, content: &str) -> Include {
    Include { name: name.into(), from, content: Some(content.into()) }
}

fn inlined(source: &str, includes: &[Include]) -> (String, bool) {
    let (text, is_whole) = inline_includes(source.as_bytes(), includes);
    (String::from_utf8(text).unwrap(), is_whole)
}

#[test]
fn a_function_is_unused_unless_code_or_a_macro_names_it() {
    let kernel = "// k's comment names lonely\n\
        kernel __attribute__((reqd_work_group_size(1, 1, 1))) void k() { helper(CALL); }";
    let lonely = "INLINE real lonely() { printf(\"}\\\"k\"); }";
    let text = format!(
        "#define CALL by_macro()\nint by_macro() {{ return '}}'; }}\n\
         int helper(int x) {{ return x; /* }} */ }}\nconstant int t[] = {{ 1 }};\n\
         {kernel}\nstruct s {{ int a; }};\n{lonely}"
    );
    assert_eq!(unused(&text), [kernel, lonely]);
}

#[test]
fn places_are_those_in_the_file_as_it_was_saved() {
    let text = "\u{feff}int a ??( 1 ??);\r\nvoid \\\r\n f()\r\n{\r\n}\r\nint b;";
    assert_eq!(unused(text), ["void \\\r\n f()\r\n{\r\n}"]);
}

#[test]
fn a_function_that_other_text_needs_for_its_directives_stays() {
    assert_eq!(unused("#if A\nvoid f() {\n#endif\n}\nvoid g() {\n#define B\n}"), [""; 0]);
    assert_eq!(unused("void f() {\n#if A\n#pragma unroll\n#else\n#endif\n}").len(), 1);
}

#[test]
fn includes_are_inlined_but_not_in_comments() {
    let includes = [file("a.h", None, "A\n # include <b.h>"), file("b.h", Some(0), "B")];
    let source = "/*\n#include \"a.h\" */\n#include \"a.h\"\nC";
    assert_eq!(inlined(source, &includes), ("/*\n#include \"a.h\" */\nA\n B\nC".into(), true));
    assert_eq!(inlined("#include NAME", &includes), ("#include NAME".into(), false));

    let (text, _) = inlined("#include \"a.h\"", &[file("a.h", None, "#pragma once\nA")]);
    assert!(text.starts_with("#ifndef INCLUDED_") && text.ends_with("\nA\n#endif"));
    let (text, _) = inlined("#include <a.h> /*\n*/", &[file("a.h", None, "A // a")]);
    assert_eq!(text, "A // a\n /*\n*/");
}
