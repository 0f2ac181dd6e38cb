//! Holds the API table against the Khronos headers that are installed.

use std::collections::{BTreeMap, BTreeSet};
use std::process::Command;

use cltape_abi::c::{param, result};
use cltape_api::{Entry, Extension, Kind, Origin, Returns};
use regex::Regex;

const INCLUDES: &str = "#define CL_TARGET_OPENCL_VERSION 300
#define CL_USE_DEPRECATED_OPENCL_1_0_APIS
#include <CL/cl.h>
";
const EXTENSIONS: &str = "#include <CL/cl_gl.h>\n#include <CL/cl_egl.h>\n#include <CL/cl_ext.h>\n";

/// What Debian 12's headers are too old for. The first is checked in its KHR form.
const NEWER: [&str; 3] =
    ["clGetKernelSuggestedLocalWorkSize", "clCommandSVMMemcpyKHR", "clCommandSVMMemFillKHR"];

/// The extensions that those headers lack, or that need the headers of another API.
const UNDECLARED: [Extension; 12] = [
    Extension::cl_ext_buffer_device_address,
    Extension::cl_img_cancel_command,
    Extension::cl_intel_program_scope_host_pipe,
    Extension::cl_intel_sharing_format_query_va_api,
    Extension::cl_intel_va_api_media_sharing,
    Extension::cl_khr_command_buffer_multi_device,
    Extension::cl_khr_external_semaphore_sync_fd,
    Extension::cl_khr_unified_svm,
    Extension::cl_nv_create_buffer,
    Extension::cl_pocl_content_size,
    Extension::cl_qcom_perf_hint,
    Extension::cl_qcom_recordable_queues,
];

macro_rules! define {
    ($(
        $name:ident $origin:tt $role:tt $like:tt [$returns:ident $($class:tt)?]
        ($($param:ident: $kind:ident $(($($operand:ident),*))?,)*);
    )*) => {
        /// The sizes that the C boundary gives the result and each parameter.
        fn sizes(entry: Entry) -> Vec<usize> {
            match entry {
                $(Entry::$name => vec![size_of::<result::$returns>(), $(size_of::<param::$kind>()),*]),*
            }
        }
    };
}

cltape_api::each_entry!(define);

fn cc(source: &str, options: &[&str]) -> String {
    let file = tempfile::Builder::new().suffix(".c").tempfile().unwrap();
    std::fs::write(&file, source).unwrap();
    let output = Command::new("cc").args(options).arg(file.path()).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

/// The C types of each function's result and parameters.
fn declarations(includes: &str) -> BTreeMap<String, Vec<String>> {
    let text = cc(includes, &["-E", "-P"]);
    let replace =
        |pattern, text: &str, by| Regex::new(pattern).unwrap().replace_all(text, by).into_owned();
    let text = replace(r"__attribute__\s*\(\(\w+\)\)", &text, "");
    let text = replace(r"void\s*\(\s*\*\s*(\w+)\)\s*\([^()]*\)", &text, "const void *$1");
    let text = replace(r"(\w+)\s*\[\]", &text, "*$1");
    let function = Regex::new(r"extern\s+([\w\s*]+?)\s*\b(cl[A-Z]\w+)\s*\(([^()]*)\)").unwrap();
    let declared = function.captures_iter(&text).map(|found| {
        let params = found[3].split(',').map(str::trim).filter(|&param| param != "void");
        let types =
            params.map(|param| param.trim_end_matches(|c: char| c.is_alphanumeric() || c == '_'));
        (
            found[2].to_owned(),
            [&found[1]].into_iter().chain(types).map(|c| c.trim().to_owned()).collect(),
        )
    });
    declared.collect()
}

#[test]
fn the_core_commands_are_those_of_the_header() {
    let rows = Entry::ALL.iter().map(|entry| entry.row());
    let core: BTreeSet<_> =
        rows.filter(|row| matches!(row.origin, Origin::Core(..))).map(|row| row.name).collect();
    let declared = declarations(INCLUDES);
    assert_eq!(core, declared.keys().map(String::as_str).chain([NEWER[0]]).collect());
    assert_eq!(core.len(), 115);
}

#[test]
fn each_row_has_the_signature_of_its_declaration() {
    let mut source = format!("{INCLUDES}{EXTENSIONS}");
    let declared = declarations(&source);
    let mut checked = BTreeSet::new();
    for &entry in Entry::ALL {
        let row = entry.row();
        let types =
            declared.get(row.symbol()).or_else(|| declared.get(&format!("{}KHR", row.name)));
        // Of the two revisions of a command-buffer function, the header has one.
        let Some(types) = types.filter(|types| types.len() == row.params.len() + 1) else {
            continue;
        };
        checked.insert(row.symbol());
        assert_eq!(types[0] == "void", row.returns == Returns::Nothing, "{}", row.name);
        let is_pointer = row.params.iter().map(|param| !param.kind.is_scalar());
        let is_pointer = [row.returns != Returns::Status].into_iter().chain(is_pointer);
        for ((c, size), is_pointer) in types.iter().zip(sizes(entry)).zip(is_pointer) {
            if c != "void" {
                let (pointer, name) = (u8::from(is_pointer), row.name);
                source += &format!(
                    "_Static_assert(sizeof({c}) == {size} && (__builtin_classify_type(({c})0) == \
                     __builtin_classify_type((void *)0)) == {pointer}, \"{name}\");\n"
                );
            }
        }
        for (c, param) in types[1..].iter().zip(row.params) {
            let place = format!("{} of {} is a {c}", param.name, row.name);
            let is_writable = c.ends_with('*') && !c.starts_with("const");
            assert!(is_writable || !param.kind.is_output(), "{place}");
            if let Kind::Handle(class) | Kind::Handles(class, _) = param.kind {
                let name = class.name().replace("commands", "command_buffer");
                assert!(c.contains(&name), "{place}");
            }
        }
    }
    cc(&source, &["-fsyntax-only"]);
    let is_declared =
        |entry: &&Entry| entry.row().extension.is_none_or(|it| !UNDECLARED.contains(&it));
    let symbols = Entry::ALL.iter().filter(is_declared).map(|entry| entry.row().symbol());
    let unchecked: Vec<_> =
        symbols.filter(|name| !checked.contains(name) && !NEWER.contains(name)).collect();
    assert_eq!(unchecked, [""; 0]);
}
