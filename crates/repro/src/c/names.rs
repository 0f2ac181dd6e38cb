//! The variables of one function.

use cltape_api::{Class, Id};
use rustc_hash::FxHashMap;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Variable {
    Object(Id),
    Block(u32),
    /// Of a command buffer, by its recorded value.
    SyncPoint(Id, u64),
}

#[derive(Default)]
pub(super) struct Names {
    names: FxHashMap<Variable, String>,
    counts: FxHashMap<String, usize>,
}

impl Names {
    /// A name that nothing has yet: the stem, and after the first a number.
    pub(super) fn fresh(&mut self, stem: &str) -> String {
        let count = self.counts.entry(stem.into()).or_default();
        *count += 1;
        if *count == 1 { stem.into() } else { format!("{stem}_{count}") }
    }

    pub(super) fn add(&mut self, variable: Variable, stem: &str) -> String {
        let name = self.fresh(stem);
        self.alias(variable, name.clone());
        name
    }

    pub(super) fn alias(&mut self, variable: Variable, expression: String) {
        self.names.insert(variable, expression);
    }

    pub(super) fn get(&self, variable: Variable) -> Option<&str> {
        self.names.get(&variable).map(String::as_str)
    }
}

pub(super) fn type_name(class: Class) -> &'static str {
    match class {
        Class::Platform => "cl_platform_id",
        Class::Device | Class::SubDevice => "cl_device_id",
        Class::Context => "cl_context",
        Class::Queue => "cl_command_queue",
        Class::Mem => "cl_mem",
        Class::Sampler => "cl_sampler",
        Class::Program => "cl_program",
        Class::Kernel => "cl_kernel",
        Class::Event => "cl_event",
        // Not every header has the extension's types.
        _ => "void *",
    }
}

/// `cl_mem name`, or `void *name`.
pub(super) fn declaration(type_name: &str, name: &str) -> String {
    format!("{type_name}{}{name}", if type_name.ends_with('*') { "" } else { " " })
}
