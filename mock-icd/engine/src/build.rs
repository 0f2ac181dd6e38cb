//! From sources to a loaded program.

use cltape_api::cl;
use cltape_clang::{Clang, Job};

use crate::ir::{Module, Op};
use crate::link::{Linked, bare};
use crate::lower::{is_intrinsic, lower};
use crate::{Program, builtins};

/// One source, with its headers in it.
#[derive(Clone, Debug)]
pub struct Unit {
    pub text: Vec<u8>,
    /// The user's own text, if `text` is what a preprocessor made of it. Findings quote its lines.
    pub written: Option<Vec<u8>>,
    /// What clang needs to read it, such as the language. The engine adds the rest.
    pub arguments: Vec<String>,
}

/// What the code depends on, of the device and of the run.
#[derive(Clone, Copy, Debug)]
pub struct Target {
    pub address_bits: u32,
    pub sub_group_size: u32,
    /// `CL_DEVICE_SINGLE_FP_CONFIG`
    pub single: u64,
    /// `CL_DEVICE_HALF_FP_CONFIG`
    pub half: u64,
    pub checks: bool,
}

fn words(text: &str) -> impl Iterator<Item = String> {
    text.split_whitespace().map(String::from)
}

/// The error says why the engine cannot run on this machine.
pub fn host_support() -> Result<(), &'static str> {
    let is_supported = cfg!(any(target_arch = "x86_64", target_arch = "aarch64"));
    is_supported.then_some(()).ok_or("cltape's engine runs only on x86-64 and aarch64")
}

/// Only says whether a unit compiles. The error is a build log.
pub fn compile(clang: &Clang, unit: &Unit, target: &Target) -> Result<(), String> {
    module(clang, unit, target, 0, &user_arguments(target)).map(drop)
}

/// Whether a unit turns an integer into a pointer. On a 32-bit device, only the engine can run that.
pub fn makes_pointers(clang: &Clang, unit: &Unit, target: &Target) -> bool {
    let module = module(clang, unit, target, 0, &user_arguments(target)).unwrap_or_default();
    let mut body = module.functions.iter().flat_map(|function| &function.body);
    body.any(|of| matches!(&of.op, Op::Cast { operator, .. } if operator == "inttoptr"))
}

/// The error is a build log.
pub fn build(clang: &Clang, units: Vec<Unit>, target: &Target) -> Result<Program, String> {
    host_support().map_err(|cause| format!("error: {cause}\n"))?;
    let mut linked = Linked::new(u64::from(target.address_bits / 8));
    for (number, unit) in units.iter().enumerate() {
        linked.add(module(clang, unit, target, number, &user_arguments(target))?, false)?;
    }
    // A built-in function may call others.
    for number in units.len().. {
        let Some(library) = missing_functions(&linked, target)? else { break };
        let arguments = "-O1 -ffp-contract=off -fno-vectorize -fno-slp-vectorize -fno-unroll-loops";
        linked.add(module(clang, &library, target, number, arguments).map_err(our_bug)?, true)?;
    }
    let (text, layout) = lower(&linked, target)?;
    let arguments: Vec<_> = words(processor())
        .chain(opaque_pointers(clang))
        .chain(words(
            "-x ir -O2 -w -ffp-contract=off -fPIC -shared -nostartfiles -s -Wl,-Bsymbolic",
        ))
        .chain(words("-o kernels.so - -lm"))
        .collect();
    let job = Job {
        arguments: &arguments,
        input: text.as_bytes(),
        files: &[],
        output: Some("kernels.so"),
    };
    let library = clang.run(&job).map_err(our_bug)?.bytes;
    Program::load(&library, clang.cache().folder(), layout, *target, units)
        .map_err(|cause| format!("error: cltape could not load the compiled program: {cause}\n"))
}

/// The cause, where a build log blames cltape or clang and not the program. Such a line names no
/// place, unlike a diagnostic or the source that one quotes.
pub fn own_failure(log: &str) -> Option<&str> {
    let mut causes =
        log.lines().filter_map(|line| line.strip_prefix("error: ").or(line.strip_prefix("note: ")));
    causes.find(|cause| cause.contains("cltape's") || cause.starts_with("clang crashed"))
}

fn our_bug(log: String) -> String {
    format!("{log}note: this is a failure of cltape's engine, and the device may well build this\n")
}

/// The code is left as the source has it, so that every access is there to be checked.
fn user_arguments(target: &Target) -> String {
    let contraction = if target.single & cl::CL_FP_FMA == 0 { "off" } else { "on" };
    format!("-O2 -Xclang -disable-llvm-passes -gline-tables-only -ffp-contract={contraction}")
}

fn opaque_pointers(clang: &Clang) -> impl Iterator<Item = String> {
    words(if clang.version() < 17 { "-Xclang -opaque-pointers" } else { "" })
}

fn module(
    clang: &Clang,
    unit: &Unit,
    target: &Target,
    number: usize,
    extra: &str,
) -> Result<Module, String> {
    let own = unit.arguments.iter().filter(|argument| *argument != "-cl-opt-disable").cloned();
    let arguments: Vec<_> = own
        .chain(words(if target.address_bits == 32 { "-target spir" } else { "-target spir64" }))
        .chain(words(extra))
        .chain(opaque_pointers(clang))
        .chain(words("-fno-strict-aliasing -fno-discard-value-names -fdebug-compilation-dir=."))
        .chain(words("-S -emit-llvm -o - -"))
        .collect();
    let output = clang.run(&Job { arguments: &arguments, input: &unit.text, ..Job::default() })?;
    Module::parse(&String::from_utf8_lossy(&output.bytes), number)
        .map_err(|construct| format!("error: cltape's engine cannot run {construct}\n"))
}

/// The source of the built-in functions that the kernels reach and that are not yet defined.
fn missing_functions(linked: &Linked, target: &Target) -> Result<Option<Unit>, String> {
    let reached = linked.reached(&linked.kernels)?.into_iter();
    let missing = reached.filter(|name| !linked.is_defined(name) && !is_intrinsic(name));
    let mut missing: Vec<_> = missing.map(bare).collect();
    missing.sort_unstable();
    // Every built-in function is overloaded, so its name is mangled.
    if let Some(name) = missing.iter().find(|name| !name.starts_with(['_'])) {
        return Err(format!(
            "error: '{name}' is declared, but no source of the program defines it\n"
        ));
    }
    if missing.is_empty() {
        return Ok(None);
    }
    builtins::library(&missing, target).map(Some).map_err(|names| {
        let line =
            |name| format!("error: cltape's engine lacks {name}, which the device may have\n");
        names.iter().map(line).collect()
    })
}

/// The instructions that clang may use. Results do not depend on them.
#[cfg(target_arch = "x86_64")]
fn processor() -> &'static str {
    use std::arch::is_x86_feature_detected as has;
    let is_v3 = has!("avx2") && has!("fma") && has!("f16c") && has!("bmi2") && has!("lzcnt");
    if is_v3 && has!("movbe") { "-march=x86-64-v3" } else { "-march=x86-64" }
}

#[cfg(not(target_arch = "x86_64"))]
fn processor() -> &'static str {
    "-march=armv8-a -mno-outline-atomics"
}

#[cfg(test)]
mod tests {
    use super::{our_bug, own_failure};

    #[test]
    fn a_word_in_the_users_source_does_not_blame_cltape() {
        let log = "<source>:2:5: error: use of undeclared identifier 'crashed'\n    crashed: 1;\n";
        assert_eq!(own_failure(log), None);
        assert!(own_failure(&our_bug(log.into())).unwrap().starts_with("this is a failure of"));
    }
}
