use std::fs;

use cltape_source::{Include, Options, analyze, includes, legacy_includes};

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
    assert_eq!(
        found.iter().filter(|it| !it.is_report()).map(describe).collect::<Vec<_>>().join(" "),
        expected,
        "{source}"
    );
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
    check("#undef X\n#if 0\n#include <a>\n#elif !defined X\n#include <b>\n#endif", &headers, "b");
    // Some compiler may predefine any name.
    check("#ifdef sqrt\n#include <a>\n#endif", &headers, "a");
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

/// A folder with these files, and options in which `@` stands for that folder.
fn tree(files: &[(&str, &str)], options: &str) -> (tempfile::TempDir, Options) {
    let root = tempfile::tempdir().unwrap();
    for (path, text) in files {
        fs::create_dir_all(root.path().join(path).parent().unwrap()).unwrap();
        fs::write(root.path().join(path), text).unwrap();
    }
    let options = options.replace('@', root.path().to_str().unwrap());
    (root, Options::parse(options.as_bytes()))
}

fn contents(found: &[Include]) -> Vec<&str> {
    found.iter().map(|it| str::from_utf8(it.content.as_ref().unwrap()).unwrap()).collect()
}

#[test]
fn every_file_that_a_name_may_mean_is_listed() {
    let files = [
        ("one/sub/outer.h", "#include \"sibling.h\""),
        ("one/sub/sibling.h", "beside"),
        ("one/sibling.h", "above"),
        ("one/embedded.h", "on disk"),
        ("one/same.h", "same"),
        ("two x/same.h", "same"),
        ("one/folder.h/a", ""),
        ("two x/folder.h", "file"),
    ];
    let (_root, options) = tree(&files, "-I @/one -I \"@/two x\"");
    let names = ["sub/outer.h", "embedded.h", "same.h", "folder.h", "Cargo.toml"];
    let source = names.map(|name| format!("#include \"{name}\"\n")).concat();
    let found = list(&source, &options, &[("embedded.h", "embedded")]);
    let report = "\"embedded.h\": the embedded headers (1), -I folder 1 (2)\n\
        \"sibling.h\" in \"sub/outer.h\": the includer's folder (1), -I folder 1 (2)\n";
    let manifest = include_str!("../Cargo.toml");
    let expected = ["beside", "above", "embedded", "on disk", "same", "file", manifest, report];
    assert_eq!(contents(&found)[1..], expected);

    let headers = [("embedded.h", &b"embedded"[..])];
    let legacy = legacy_includes(source.as_bytes(), &options, &headers, &mut |_, _| None);
    assert_eq!(contents(&legacy)[1..], ["beside", "embedded", "same", "file", manifest]);
}

#[test]
fn a_kernel_may_write_if_any_version_of_a_header_says_so() {
    let (_root, options) =
        tree(&[("a/q.h", "#define Q const"), ("b/q.h", "#define Q")], "-I@/a -I@/b");
    let source = "#include <q.h>\nkernel void k(Q global int *p) {}";
    let analysis = analyze(source.as_bytes(), &options, &list(source, &options, &[])).unwrap();
    assert!(analysis.kernels[0].params[0].may_write);
}

#[test]
fn every_way_to_depend_on_a_file_is_seen() {
    for (source, options) in [
        ("#if __has_include(<x.h>)\n#endif", "-I @/b"),
        ("#define HAS(name) __has_include(#name)\n#if HAS(x.h)\n#endif", "-I @/b"),
        ("#if T\n#endif", "-I @/b -DT=__has_include(<x.h>)"),
        ("#include <next.h>", "-I @/a -I @/b"),
        ("#import <x.h>", "-I @/b"),
        ("#embed <x.h>", "-I @/b"),
        ("#if VENDOR > 2\n#include <x.h>\n#endif", "-I @/b"),
        ("#include <x.h>", "-isystem @/b"),
        ("#include <x.h>", "-Wp,-I@/b"),
        ("#include <x.h>", "--include-directory=@/b"),
        ("#include <x.h>", "-I @/o'a'b"),
        ("", "-imacros @/b/x.h"),
    ] {
        let files = [("a/next.h", "#include_next <x.h>"), ("b/other", ""), ("o'a'b/other", "")];
        let (root, options) = tree(&files, options);
        let before = list(source, &options, &[]);
        for path in ["b/x.h", "o'a'b/x.h"] {
            fs::write(root.path().join(path), "new").unwrap();
        }
        assert_ne!(list(source, &options, &[]), before, "{source} {options:?}");
    }
}

#[test]
fn oversized_files_are_not_read() {
    let file = tempfile::NamedTempFile::new().unwrap();
    file.as_file().set_len(1 << 30).unwrap();
    let name = file.path().display();
    check(&format!("#include \"{name}\""), &[], &format!("{name}?"));
    let found = list(&format!("#include \"{name}\""), &Options::default(), &[]);
    assert!(found[1].unchecked().unwrap().ends_with("is too large or cannot be read"));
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

#[test]
fn headers_that_are_reached_in_many_ways_are_each_listed_a_few_times() {
    let count = 40;
    let header = |n: usize| {
        let next = (n + 1..count.min(n + 4))
            .map(|to| format!("#ifdef USE_{n}_{to}\n#include <{to}>\n#endif\n"));
        (
            n.to_string(),
            format!("#ifndef G{n}\n#define G{n}\n{}int a;\n#endif", String::from_iter(next)),
        )
    };
    let headers = Vec::from_iter((0..count).map(header));
    let headers = Vec::from_iter(headers.iter().map(|(name, text)| (&**name, &**text)));
    let found = list("#include <0>", &Options::default(), &headers);
    assert!(headers.iter().all(|(name, _)| found.iter().any(|file| file.name == *name)));
    assert!(found.len() < 30 * count, "{}", found.len());
    assert_eq!(found.last().unwrap().unchecked(), None);
}
