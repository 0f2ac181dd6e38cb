//! The sources of each program as its devices' compilers see them.
//!
//! They are preprocessed once, at the build, since only then are its options and its files at hand.

use std::sync::{Arc, LazyLock};

use cltape_api::{Args, Call, Driver, Id, Reply, Role};
use cltape_format::session::Report;
use cltape_source::{Options, Preprocessed, tokens};
use cltape_state::BuildInputs;
use regex::Regex;
use rustc_hash::{FxHashMap, FxHashSet};

use super::Layer;
use crate::rule::Trigger;

/// What is known of the compiler behind the driver.
#[derive(Clone, Copy)]
pub struct Compiler {
    /// A `#define` for each macro that the spec gives a build on a device. `None` if the driver does
    /// not describe the device.
    pub macros: fn(&dyn Driver, Id, &Options) -> Option<String>,
    /// A real compiler defines more macros than those. An emulated device does not.
    pub is_real: bool,
}

/// Each source of a program, with the device that it was built for.
pub(super) type Sources = Vec<(Id, Arc<Preprocessed>)>;

/// The macros that the spec defines or leaves undefined, by the start of their names.
const STANDARD: [&str; 10] = [
    "__OPENCL_",
    "__opencl_c_",
    "__ENDIAN_LITTLE__",
    "__IMAGE_SUPPORT__",
    "__EMBEDDED_PROFILE__",
    "__FAST_RELAXED_MATH__",
    "__STDC",
    "__LINE__",
    "__cplusplus",
    "__has_include",
];

/// The first name that a condition tests, that is reserved for compilers, and that no file defines.
fn compilers_macro<'a>(files: impl Iterator<Item = &'a [u8]>) -> Option<String> {
    static RESERVED: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\b__\w+").expect("a pattern"));
    let (mut tested, mut defined) = (Vec::new(), FxHashSet::default());
    for token in files.filter_map(tokens).flatten() {
        let Some(directive) = token.strip_prefix('#').map(str::trim_start) else { continue };
        let mut names = RESERVED.find_iter(directive).map(|name| name.as_str().to_owned());
        if directive.starts_with("define __") {
            defined.extend(names.next());
        } else if directive.starts_with("if") || directive.starts_with("elif") {
            tested.extend(names);
        }
    }
    let is_standard = |name: &String| STANDARD.iter().any(|start| name.starts_with(start));
    tested.into_iter().find(|name| !is_standard(name) && !defined.contains(name))
}

impl Layer {
    /// Lets the rules see the sources of a build while `answer` makes the call, and afterwards.
    pub(super) fn with_preprocessed(&self, call: &Call, answer: impl FnOnce() -> Reply) -> Reply {
        if !self.reads_preprocessed {
            return answer();
        }
        if let Args::clLinkProgram { .. } = call.args() {
            let (sources, reply) = (self.sources(call), answer());
            if !reply.result.id().is_null() {
                self.state.lock().preprocessed.insert(reply.result.id(), sources);
            }
            return reply;
        }
        let inputs = || self.state.lock().tracker.build_inputs(call);
        let Some(inputs) = (call.row().role == Role::Build).then(inputs).flatten() else {
            return answer();
        };
        let made = self.preprocess(call, &inputs);
        let sources = made.clone().unwrap_or_default();
        let earlier = self.state.lock().preprocessed.insert(call.subject(), sources);
        let reply = answer();
        match (reply.succeeded(call), made, earlier) {
            // Where the build fails too, its log has the cause.
            (true, Err(cause), _) => self.warn(format!(
                "the fault rules with `preprocessed` or `uses` do not fire on {}, which cltape \
                 cannot preprocess: {cause}",
                call.subject()
            )),
            (false, _, Some(it)) => _ = self.state.lock().preprocessed.insert(call.subject(), it),
            _ => {}
        }
        reply
    }

    fn preprocess(&self, build: &Call, inputs: &BuildInputs) -> Result<Sources, String> {
        let compiler = self.compiler.ok_or("its compiler is not known")?;
        if compiler.is_real {
            let includes = inputs.includes(|_, _| None);
            let headers = includes.iter().filter_map(|include| include.content.as_deref());
            let files = headers.chain([&*inputs.source]).chain(inputs.options.directives());
            if let Some(name) = compilers_macro(files) {
                self.warn(format!(
                    "a source tests {name}, which the driver's compiler may define; the fault \
                     rules with `preprocessed` or `uses` assume that it does not"
                ));
            }
        }
        let (mut sources, mut by_macros) = (Sources::new(), FxHashMap::default());
        for device in self.devices(build) {
            let macros = (compiler.macros)(&self.own(), device, &inputs.options);
            let macros = macros.ok_or_else(|| format!("{device} does not give its version"))?;
            let made = by_macros.entry(macros).or_insert_with_key(|macros| {
                let made =
                    Preprocessed::new(&inputs.source, &inputs.options, &inputs.headers(), macros);
                made.map(Arc::new).map_err(|error| error.to_string())
            });
            sources.push((device, made.clone()?));
        }
        Ok(sources)
    }

    fn warn(&self, text: String) {
        if self.state.lock().warned.insert(text.clone()) {
            (self.report)(Report::Warning(text));
        }
    }

    fn sources(&self, call: &Call) -> Sources {
        let programs = self.programs(call);
        let known = &self.state.lock().preprocessed;
        programs.iter().filter_map(|program| known.get(program)).flatten().cloned().collect()
    }

    /// The sources behind a call, on those of its devices that the rule is about.
    pub(super) fn preprocessed(&self, when: &Trigger, call: &Call) -> Vec<Arc<Preprocessed>> {
        let mut sources = self.sources(call);
        let mut devices = self.devices(call);
        devices.retain(|&device| when.device.iter().all(|pattern| self.is_named(device, pattern)));
        // A sub-device has the build of its parent.
        if sources.iter().any(|(device, _)| devices.contains(device)) {
            sources.retain(|(device, _)| devices.contains(device));
        }
        sources.into_iter().map(|(_, source)| source).collect()
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_a_tested_macro_that_nothing_defines_may_be_the_compilers() {
        let found = |source: &str| super::compilers_macro([source.as_bytes()].into_iter());
        let own = "#ifndef __A_H\n#define __A_H\n#if __OPENCL_VERSION__ > 110 || N\n__kernel\n";
        assert_eq!(found(own), None);
        let tested = found(&format!("{own}#  elif defined(__clang__)\n"));
        assert_eq!(tested.as_deref(), Some("__clang__"));
    }
}
