//! Holds the library against clang's own declarations of the built-in functions.

use std::collections::{BTreeMap, BTreeSet};

use cltape_clang::{Clang, Job};

use super::symbol::Signature;
use super::{import, library};
use crate::Target;
use crate::lower::is_intrinsic;

const TARGET: Target =
    Target { address_bits: 64, sub_group_size: 4, single: 0, half: 0, checks: true };

/// The emulated device refuses pipes and device queues, which these functions belong to.
const NOT_EMULATED: [&str; 12] = [
    "capture_event_profiling_info",
    "create_user_event",
    "enqueue_marker",
    "get_default_queue",
    "is_valid_event",
    "is_valid_reserve_id",
    "ndrange_1D",
    "ndrange_2D",
    "ndrange_3D",
    "release_event",
    "retain_event",
    "set_user_event_status",
];

fn clang(arguments: impl IntoIterator<Item = impl ToString>, input: &[u8]) -> String {
    let mut arguments: Vec<_> = arguments.into_iter().map(|it| it.to_string()).collect();
    arguments.extend(["-target", "spir64", "-w", "-O0", "-o", "-", "-"].map(String::from));
    let output =
        Clang::find(None).unwrap().run(&Job { arguments: &arguments, input, ..Job::default() });
    String::from_utf8(output.unwrap_or_else(|log| panic!("{log}")).bytes).unwrap()
}

/// Every extension that one of the built-in profiles names.
fn extensions() -> BTreeSet<String> {
    let captures = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/../../captures"));
    let profiles = captures.unwrap().map(|entry| entry.unwrap().path().join("profile.ron"));
    let text: String = profiles.filter_map(|path| std::fs::read_to_string(path).ok()).collect();
    let words = text.split(|it: char| !it.is_alphanumeric() && it != '_');
    words.filter(|word| word.starts_with("cl_")).map(String::from).collect()
}

/// The result and parameter types of each function that LLVM IR defines, by its symbol.
fn definitions(ir: &str) -> impl Iterator<Item = (String, String)> {
    ir.lines().filter(|line| line.starts_with("define")).filter_map(|line| {
        let (result, rest) = line.split_once("spir_func ")?.1.split_once('@')?;
        let (symbol, parameters) = rest.rsplit_once(") ")?.0.split_once('(')?;
        let words = result.split(' ').chain(parameters.split([' ', ',']));
        let types: String = words.filter(|it| *it != "noundef" && !it.starts_with('%')).collect();
        Some((symbol.into(), types))
    })
}

/// Gives each declaration in clang's header an empty body, so that clang tells its symbol.
fn declared(version: &str) -> BTreeMap<String, String> {
    let language = ["-x", "cl", version, "-cl-no-stdinc"];
    let mut arguments: Vec<_> = language.map(String::from).into();
    let enabled: String = extensions().iter().map(|name| format!(",+{name}")).collect();
    arguments.extend([
        "-E".into(),
        "-P".into(),
        "-Xclang".into(),
        format!("-cl-ext=-all{enabled}"),
    ]);
    arguments.extend(extensions().iter().map(|name| format!("-D{name}")));
    let header = clang(arguments, b"#include <opencl-c.h>");
    let with_body = |it: &str| {
        if it.contains("overloadable") { it.replace(';', "{}") } else { it.to_owned() }
    };
    let source: String = header.split_inclusive(';').map(with_body).collect();
    definitions(&clang([&language[..], &["-S", "-emit-llvm"]].concat(), source.as_bytes()))
        .collect()
}

#[test]
fn every_overload_that_clang_declares_is_defined_with_its_types() {
    let mut expected = declared("-cl-std=CL1.2");
    expected.extend(declared("-cl-std=CL2.0"));
    expected.retain(|symbol, _| {
        let name = Signature::parse(symbol).unwrap_or_else(|| panic!("{symbol}")).name;
        let is_motion_estimation = name.contains("_avc_") || name.contains("_ime_");
        !is_intrinsic(&format!("@{symbol}"))
            && !NOT_EMULATED.contains(&name)
            && !is_motion_estimation
    });
    assert!(expected.len() > 13_000, "clang declares only {} overloads", expected.len());
    let mut symbols: Vec<_> = expected.keys().map(String::as_str).collect();
    assert_eq!(library(&symbols, &TARGET).err(), None);

    // These widths are made in the same way as 4, and would double the time.
    symbols.retain(|symbol| !["Dv2_", "Dv8_", "Dv16_"].iter().any(|it| symbol.contains(it)));
    let unit = library(&symbols, &TARGET).unwrap();
    let ir =
        clang(unit.arguments.iter().map(String::as_str).chain(["-S", "-emit-llvm"]), &unit.text);
    let defined: BTreeMap<_, _> = definitions(&ir).collect();
    for symbol in symbols {
        assert_eq!(defined.get(symbol), expected.get(symbol), "{symbol}");
    }
    for line in ir.lines().filter(|line| line.starts_with("declare")) {
        let symbol = line.split(['@', '(']).find(|it| line.contains(&format!("@{it}("))).unwrap();
        let is_import = symbol.starts_with("__cl_");
        assert!(
            if is_import { import(symbol).is_some() } else { is_intrinsic(&format!("@{symbol}")) },
            "{symbol}"
        );
    }
}

#[test]
fn a_missing_function_is_named_as_the_user_wrote_it() {
    let symbols = ["_Z3sinf", "_Z10ndrange_1Dm", "_Z9read_pipeDv4_fPU3AS1i", "helper"];
    assert_eq!(
        library(&symbols, &TARGET).err().unwrap(),
        ["ndrange_1D(ulong)", "read_pipe(float4, global int *)", "helper"]
    );
}
