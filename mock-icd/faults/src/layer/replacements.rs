//! Replacing built-in functions, on any compiler that is made from clang.
//!
//! A program has its source before its build tells which rules fire. So every source gets a prelude
//! with each replacement behind a macro, and a build defines the macros of the rules that fire on it.
//! Queries show the application neither.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use cltape_api::{Args, Call, Driver, Kind, Reply, Role, Value, cl};
use cltape_source::Options;
use regex::bytes::Regex;

use super::queries;
use crate::rule::{Effect, PARAMETER, Replacement};

const BYTE_ORDER_MARK: &[u8] = b"\xEF\xBB\xBF";
const SWITCH: &str = "CLTAPE_REPLACE_";

pub(super) struct Replacements {
    /// Each distinct effect. Its position is in the name of its macro.
    all: Vec<(Effect, Replacement)>,
    prelude: String,
}

impl Replacements {
    /// `None` if no effect replaces a function.
    pub(super) fn new<'a>(effects: impl Iterator<Item = &'a Effect>) -> Option<Replacements> {
        let mut seen = BTreeSet::new();
        let parsed = effects.filter_map(|effect| match effect {
            Effect::ReplaceFunction(head, expression) if seen.insert((head, expression)) => {
                Some((effect.clone(), Replacement::parse(head, expression).ok()?))
            }
            _ => None,
        });
        let all = Vec::from_iter(parsed);
        (!all.is_empty()).then(|| Replacements { prelude: prelude(&all), all })
    }

    pub(super) fn call(&self, call: &Call, effects: &[&Effect], below: &dyn Driver) -> Reply {
        static OPTIONS: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(&format!(r"-D{SWITCH}\d+ ?")).expect("a pattern"));
        let answer = |edit: &dyn Fn(&[u8]) -> Vec<u8>| {
            let whole = queries::whole(call, &|ask| below.call(ask));
            let respond = |it: Value| queries::respond(call, Value::from_bytes(&edit(it.bytes())));
            whole.map_or_else(Reply::status, respond)
        };
        match (call.args(), call.query()) {
            (Args::clCreateProgramWithSource { .. }, _) => below.call(&self.with_prelude(call)),
            (Args::clGetProgramInfo { .. }, Some(cl::CL_PROGRAM_SOURCE)) => answer(&|source| {
                let (mark, rest) = split_mark(source);
                [mark, rest.strip_prefix(self.prelude.as_bytes()).unwrap_or(rest)].concat()
            }),
            (Args::clGetProgramBuildInfo { .. }, Some(cl::CL_PROGRAM_BUILD_OPTIONS)) => {
                answer(&|options| OPTIONS.replace_all(options, b"").into())
            }
            _ if call.row().role == Role::Build => below.call(&self.with_switches(call, effects)),
            _ => below.call(call),
        }
    }

    /// A call that is not valid stays as it is, for the driver to refuse.
    fn with_prelude(&self, create: &Call) -> Call {
        let mut call = create.clone();
        if let [_, _, Value::Blobs(strings), lengths, ..] = &mut call.values[..]
            && let Some(Some(first)) = strings.first_mut()
        {
            let (mark, rest) = split_mark(first);
            *first = [mark, self.prelude.as_bytes(), rest].concat()[..].into();
            // A length of 0 stands for a string with a terminator.
            if let Value::Ints(lengths) = lengths
                && let Some(length @ 1..) = lengths.first_mut()
            {
                *length += self.prelude.len() as u64;
            }
        }
        call
    }

    fn with_switches(&self, build: &Call, effects: &[&Effect]) -> Call {
        let mut call = build.clone();
        let Some(at) = call.position(|kind| kind == Kind::Options) else { return call };
        let written = build.values[at].bytes();
        let options = Options::parse(written);
        // After `-Drotate=mine`, the program no longer calls the function by that name.
        let is_macro = |name: &str| {
            let defined = options.directives().filter_map(|line| line.strip_prefix(b"#define "));
            let mut rests = defined.filter_map(|line| line.strip_prefix(name.as_bytes()));
            rests.any(|rest| matches!(rest, [b' ' | b'(', ..]))
        };
        let fired = self.all.iter().enumerate();
        let fired =
            fired.filter(|(_, (effect, it))| effects.contains(&effect) && !is_macro(&it.name));
        let switches: String = fired.map(|(number, _)| format!("-D{SWITCH}{number} ")).collect();
        if !switches.is_empty() {
            call.values[at] = Value::from_bytes(&[switches.as_bytes(), written].concat());
        }
        call
    }
}

/// A byte order mark is valid only at the start of a source.
fn split_mark(source: &[u8]) -> (&[u8], &[u8]) {
    source.split_at(if source.starts_with(BYTE_ORDER_MARK) { BYTE_ORDER_MARK.len() } else { 0 })
}

/// The functions come before the macros, so that an expression calls the real built-in functions.
/// A source may be a header of another, which is why there is a guard.
fn prelude(all: &[(Effect, Replacement)]) -> String {
    let mut text = String::from("#ifndef CLTAPE_PRELUDE\n#define CLTAPE_PRELUDE\n");
    let mut by_name = BTreeMap::<_, Vec<_>>::new();
    for (number, (_, replacement)) in all.iter().enumerate() {
        text += &function(number, replacement);
        by_name.entry(&replacement.name).or_default().push(number);
    }
    for numbers in by_name.values() {
        text += &call_macro(&all[numbers[0]].1, numbers);
    }
    text + "#endif\n#line 1\n"
}

/// An item for each parameter, from its position and its type.
fn each(of: &Replacement, separator: &str, item: impl Fn(usize, &str) -> String) -> String {
    Vec::from_iter(of.parameters.iter().enumerate().map(|(at, ty)| item(at, ty))).join(separator)
}

/// Defines the replacement, and `CLTAPE_TRY_n(f, other)`. That calls the replacement if the arguments
/// choose its overload of `f`, and is `other` if they do not.
///
/// A second overload of the function itself would be simpler, but it hides the others from clang.
fn function(number: usize, replacement: &Replacement) -> String {
    let Replacement { name, result, expression, .. } = replacement;
    let declared = each(replacement, ", ", |at, ty| format!("{ty} {PARAMETER}{at}"));
    let arguments = each(replacement, ", ", |at, _| format!("{PARAMETER}{at}"));
    let has_type =
        |value: &str, ty: &str| format!("__builtin_types_compatible_p(__typeof__({value}), {ty})");
    let fit = each(replacement, " && ", |at, ty| {
        let is_exact = has_type(&format!("{PARAMETER}{at}"), ty);
        match at == 0 && replacement.is_ambiguous() {
            true => is_exact,
            false => format!("({is_exact} || vec_step({PARAMETER}{at}) == 1)"),
        }
    });
    let is_chosen = format!("{} && {fit}", has_type(&format!("f({arguments})"), result));
    // The side that is not chosen must compile too.
    let passed = each(replacement, ", ", |at, _| {
        format!("__builtin_choose_expr({is_chosen}, {PARAMETER}{at}, 0)")
    });

    // A device that lacks a type has no such overload to replace.
    let (mut condition, mut enable, mut disable) = <(String, String, String)>::default();
    for (ty, extension) in [("half", "cl_khr_fp16"), ("double", "cl_khr_fp64")] {
        let pragma = |state| format!("#pragma OPENCL EXTENSION {extension} : {state}\n");
        if result.starts_with(ty) || declared.contains(ty) {
            condition += &format!(" && defined {extension}");
        }
        if result.starts_with(ty) || declared.contains(ty) || expression.contains(ty) {
            enable += &format!("#ifdef {extension}\n{}#endif\n", pragma("enable"));
            if ty == "half" {
                disable += &format!("#ifdef {extension}\n{}#endif\n", pragma("disable"));
            }
        }
    }
    if result.contains("long") || declared.contains("long") {
        condition += " && (!defined __EMBEDDED_PROFILE__ || defined cles_khr_int64)";
    }
    // The `sizeof` fails the build where the macro would have no effect: if the function has no such
    // overload, or if a compiler other than pocl's has renamed it.
    format!(
        "#if defined {SWITCH}{number}{condition}\n{enable}\
         __attribute__((internal_linkage)) {result} cltape_replacement_{number}({declared}) {{\n\
         #ifdef {name}\n(void)sizeof(_cl_{name}({arguments}));\n#endif\n\
         (void)sizeof({name}({arguments}));\nreturn ({expression});\n}}\n{disable}\
         #define CLTAPE_TRY_{number}(f, other) \
         __builtin_choose_expr({is_chosen}, cltape_replacement_{number}({passed}), other)\n\
         #else\n#define CLTAPE_TRY_{number}(f, other) other\n#endif\n"
    )
}

/// Makes a macro of the function's name. It evaluates each argument once, and tries these
/// replacements in turn. pocl has such a macro already, which gives the name with `_cl_` before it.
fn call_macro(first: &Replacement, numbers: &[usize]) -> String {
    let name = &first.name;
    let is_wanted = Vec::from_iter(numbers.iter().map(|at| format!("defined {SWITCH}{at}")));
    let formal = each(first, ", ", |at, _| format!("cltape_{at}"));
    let bound = each(first, " ", |at, _| format!("__auto_type {PARAMETER}{at} = (cltape_{at});"));
    let arguments = each(first, ", ", |at, _| format!("{PARAMETER}{at}"));
    let define = |name: &str| {
        let tries: String = numbers.iter().map(|at| format!("CLTAPE_TRY_{at}({name}, ")).collect();
        let ends = ")".repeat(numbers.len());
        format!("#define {name}({formal}) ({{ {bound} {tries}{name}({arguments}){ends}; }})\n")
    };
    let (renamed, plain) = (define(&format!("_cl_{name}")), define(name));
    format!(
        "#if {}\n#ifdef {name}\n{renamed}#else\n{plain}#endif\n#endif\n",
        is_wanted.join(" || ")
    )
}
