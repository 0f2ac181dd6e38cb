use std::fs;

use cltape_source::{Include, Options, analyze, includes};

type Headers<'a> = &'a [(&'a str, &'a str)];

fn list(source: &str, options: &Options, headers: Headers) -> Vec<Include> {
    let headers: Vec<_> = headers.iter().map(|(name, text)| (*name, text.as_bytes())).collect();
    includes(source.as_bytes(), options, &headers, &mut |_, _| None)
}

/// An include is written `name`, with `<index` of its includer, and `?` if it was not found.
#[track_caller]
fn check(source: &str, headers: Headers, expected: &str) {
    let describe = |Include { name, from, content }: &Include| {
        let from = from.map(|from| format!("<{from}")).unwrap_or_default();
        format!("{name}{from}{}", if content.is_none() { "?" } else { "" })
    };
    let found = list(source, &Options::default(), headers);
    assert_eq!(found.iter().map(describe).collect::<Vec<_>>().join(" "), expected, "{source}");
}

/// The names of the kernels, or the error.
fn analysed(source: &str, options: &Options, found: &[Include]) -> String {
    match analyze(source.as_bytes(), options, found) {
        Ok(found) => found.kernels.iter().map(|kernel| &*kernel.name).collect::<Vec<_>>().join(" "),
        Err(error) => error.to_string(),
    }
}

#[track_caller]
fn check_analysis(source: &str, headers: Headers, expected: &str) {
    let options = Options::default();
    assert_eq!(analysed(source, &options, &list(source, &options, headers)), expected, "{source}");
}

#[test]
fn listing() {
    let headers = [("a", "#include <b>"), ("b", ""), ("d/x", "#include \"y\""), ("d/y", "")];
    check("// #include <a>\n\"#include <a>\"", &headers, "");
    check("#include <a>\n#include \"b\"\n#include <a>\n#include <c>", &headers, "a b<0 b c?");
    check("#inc\\\nlude <./b>", &headers, "./b");
    check("#include <d//x>", &headers, "d//x y<0");
    check("#error\n#define\n#endif\n#if 1\n#include <b>", &headers, "b");
}

#[test]
fn branches() {
    let headers = [("a", ""), ("b", "")];
    check("#if 0\n#include <a>\n#elif !defined X\n#include <b>\n#endif", &headers, "b");
    check("#ifdef cl_a\n#include <a>\n#else\n#include <b>\n#endif", &headers, "a b");
    // The missing file may define anything.
    check("#include <c>\n#ifdef X\n#include <a>\n#endif", &headers, "c? a");
}

#[test]
fn computed_names() {
    let headers = [("a.h", ""), ("d/b.h", "")];
    check("#define S(x) #x\n#define H(x) S(x.h)\n#define N a\n#include H(N)", &headers, "a.h");
    check(
        "#ifdef cl_a\n#define H \"a.h\"\n#else\n#define H <d/b.h>\n#endif\n#include H",
        &headers,
        "a.h d/b.h",
    );
    check("#include __VENDOR_HEADER", &headers, "__VENDOR_HEADER?");
}

#[test]
fn cycles() {
    let unguarded = [("a", "#include <b>\n#include <b>"), ("b", "#include <a>"), ("c", "")];
    check("#include <a>\n#include <c>", &unguarded, "a b<0 a<1 c");
    check_analysis("#include <a>", &unguarded, "line 1 of b: more than 200 nested includes");

    let twice = "#ifndef AGAIN\n#define AGAIN\n#include <a>\n#else\n#include <b>\n#endif";
    let headers = [("a", twice), ("b", "kernel void k() {}")];
    check("#include <a>", &headers, "a a<0 b<0");
    check_analysis("#include <a>", &headers, "k");
}

#[test]
fn once() {
    let source = "#define K first\n#include <a>\n#undef K\n#define K second\n#include <./a>";
    let in_doubt = source.replace("#include <a>", "#ifdef cl_a\n#include <a>\n#endif");
    for pragma in ["#pragma once", "_Pragma(\"once\")"] {
        let header = format!("{pragma}\nkernel void K() {{}}");
        check_analysis(source, &[("a", &header)], "first");
        check_analysis(&in_doubt, &[("a", &header)], "first second");
    }
    check_analysis(source, &[("a", "kernel void K() {}")], "first second");
}

#[test]
fn missing_files_that_could_matter() {
    let missing = "line 2 of a: the included file \"b\" was not found";
    for (header, expected) in [
        ("\n#include <b>", missing),
        ("#ifdef cl_a\n#include <b>\n#endif", missing),
        ("#ifdef cl_a\n#error\n#include <b>\n#endif", "k"),
        ("#ifndef __OPENCL_VERSION__\n#include <b>\n#endif", "k"),
    ] {
        check_analysis("#include <a>\nkernel void k() {}", &[("a", header)], expected);
    }
}

#[test]
fn search_order() {
    let root = tempfile::tempdir().unwrap();
    for dir in ["one/sub", "one/directory.h", "two x"] {
        fs::create_dir_all(root.path().join(dir)).unwrap();
    }
    for (path, text) in [
        ("one/sub/outer.h", "#include \"sibling.h\""),
        ("one/sub/sibling.h", "beside"),
        ("one/sibling.h", "wrong"),
        ("one/embedded.h", "wrong"),
        ("one/both.h", "first"),
        ("two x/both.h", "wrong"),
        ("two x/directory.h", "file"),
    ] {
        fs::write(root.path().join(path), text).unwrap();
    }
    let options = format!("-I \"{0}/one\" -I \"{0}/two x\"", root.path().display());
    let names = ["sub/outer.h", "embedded.h", "both.h", "directory.h", "Cargo.toml"];
    let source = names.map(|name| format!("#include \"{name}\"\n")).concat();
    let found = list(&source, &Options::parse(options.as_bytes()), &[("embedded.h", "embedded")]);
    let contents: Vec<_> = found.iter().map(|file| file.content.as_deref().unwrap()).collect();
    let manifest = include_bytes!("../Cargo.toml");
    assert_eq!(contents[1..], [&b"beside"[..], b"embedded", b"first", b"file", manifest]);
}

#[test]
fn oversized_files_are_not_read() {
    let file = tempfile::NamedTempFile::new().unwrap();
    file.as_file().set_len(1 << 30).unwrap();
    let name = file.path().display();
    check(&format!("#include \"{name}\""), &[], &format!("{name}?"));
}

#[test]
fn fallback_stands_in_for_the_disk() {
    let mut asked = Vec::new();
    let options = Options::parse(b"-include a -DK=k");
    let found = includes(b"", &options, &[], &mut |includer, name| {
        asked.push(format!("{includer:?} {name}"));
        Some(if name == "a" { "#include <b>\n#include <b>" } else { "kernel void K();" }.into())
    });
    assert_eq!(asked, ["None a", "Some(\"a\") b"]);
    assert_eq!(analysed("", &options, &found), "k");
}
