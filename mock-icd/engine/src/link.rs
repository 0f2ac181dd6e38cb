//! Joins modules into one program, and finds what its kernels reach.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::ir::syntax::{prefixed, tokens};
use crate::ir::{Function, Global, Module, Types};

pub(crate) struct Linked {
    pub(crate) types: Types,
    pub(crate) globals: FxHashMap<String, Global>,
    pub(crate) functions: FxHashMap<String, Function>,
    /// In the order of the source.
    pub(crate) kernels: Vec<String>,
}

/// A symbol without its sigil and quotes.
pub(crate) fn bare(name: &str) -> &str {
    name[1..].trim_matches('"')
}

impl Linked {
    pub(crate) fn new(pointer_bytes: u64) -> Linked {
        let (globals, functions, kernels) = Default::default();
        Linked { types: Types::new(pointer_bytes), globals, functions, kernels }
    }

    /// The error is a build log.
    pub(crate) fn add(&mut self, module: Module, is_built_in: bool) -> Result<(), String> {
        let twice = |name: &str| Err(format!("error: '{}' is defined twice\n", bare(name)));
        let first_kernel = self.kernels.len();
        self.types.named.extend(module.types);
        for global in module.globals {
            let is_defined = |global: &Global| !global.initial.value.is_empty();
            if !self.globals.get(&global.name).is_some_and(is_defined) {
                self.globals.insert(global.name.clone(), global);
            } else if is_defined(&global) && !is_built_in {
                return twice(&global.name);
            }
        }
        for function in module.functions {
            match self.functions.get(&function.name).filter(|known| !known.body.is_empty()) {
                Some(_) if function.body.is_empty() || function.is_weak || is_built_in => continue,
                Some(known) if !known.is_weak => return twice(&function.name),
                _ => {}
            }
            if function.is_kernel && !function.body.is_empty() {
                self.kernels.push(function.name.clone());
            }
            self.functions.insert(function.name.clone(), Function { is_built_in, ..function });
        }
        (first_kernel..self.kernels.len()).for_each(|index| self.unwrap_kernel(index));
        Ok(())
    }

    /// From version 21, clang makes a kernel call another function that has its body. Barriers are
    /// faster in the kernel itself.
    fn unwrap_kernel(&mut self, index: usize) {
        let name = &self.kernels[index];
        let Some(inner) = self.functions.get(&prefixed(name, "__clang_ocl_kern_imp_")) else {
            return;
        };
        let kernel = Function { name: name.clone(), is_kernel: true, ..inner.clone() };
        self.functions.insert(name.clone(), kernel);
    }

    /// The functions and variables that `roots` use, and the roots, each after those that it uses.
    /// The error is a build log.
    pub(crate) fn reached<'a>(&'a self, roots: &'a [String]) -> Result<Vec<&'a str>, String> {
        let (mut order, mut is_finished) = (Vec::new(), FxHashMap::<&str, bool>::default());
        let mut pending: Vec<_> = roots.iter().rev().map(|root| (root.as_str(), false)).collect();
        while let Some((name, has_visited_uses)) = pending.pop() {
            match is_finished.get(name) {
                _ if has_visited_uses => {
                    is_finished.insert(name, true);
                    order.push(name);
                }
                Some(false) if self.functions.contains_key(name) => {
                    let name = bare(name).rsplit('.').next().unwrap_or(name);
                    return Err(format!("error: '{name}' is recursive, which OpenCL C forbids\n"));
                }
                Some(_) => {}
                None => {
                    is_finished.insert(name, false);
                    pending.push((name, true));
                    pending.extend(self.uses(name).into_iter().map(|used| (used, false)));
                }
            }
        }
        Ok(order)
    }

    fn uses(&self, name: &str) -> Vec<&str> {
        let body = self.functions.get(name).into_iter().flat_map(|function| &function.body);
        let initial = self.globals.get(name).into_iter().flat_map(|of| tokens(&of.initial.value));
        let mut seen = FxHashSet::default();
        let names = body.flat_map(|instruction| instruction.op.names()).chain(initial);
        names.filter(|name| name.starts_with('@') && seen.insert(*name)).collect()
    }

    pub(crate) fn is_defined(&self, name: &str) -> bool {
        self.functions.get(name).is_some_and(|function| !function.body.is_empty())
            || self.globals.get(name).is_some_and(|global| !global.initial.value.is_empty())
    }
}
