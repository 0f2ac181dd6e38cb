//! What each name is defined as, which may depend on the device.

use std::collections::BTreeMap;
use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::definition::Definition;
use super::predefined::Predefined;
use crate::context::Context;
use crate::decision::{Assumption, Decision, Oracle};
use crate::error::Fault;
use crate::syntax::Symbol;

/// Indices stand in for pointers, so that dropping a long chain of choices does not recurse.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Binding {
    /// The program has neither defined nor undefined the name.
    Initial,
    Undefined,
    Defined(usize),
    Choice(usize),
}

struct Choice {
    assumption: Assumption,
    then: Binding,
    otherwise: Binding,
}

/// The bindings that one side of a condition left behind.
pub(crate) type Changes = BTreeMap<Symbol, Binding>;

#[derive(Default)]
pub(crate) struct Macros {
    pub(crate) oracle: Oracle,
    /// Any name at all may have been defined, by a missing header or by the compiler.
    pub(crate) incomplete: bool,
    /// The device is known, and its macros have been defined like any others.
    pub(crate) exact: bool,
    cpp: bool,
    /// By symbol.
    bindings: Vec<Binding>,
    definitions: Vec<Rc<Definition>>,
    choices: Vec<Choice>,
    /// Each binding that was replaced, oldest first.
    history: Vec<(Symbol, Binding)>,
    predefined: FxHashMap<Symbol, Predefined>,
    guards: FxHashSet<Symbol>,
}

impl Macros {
    pub(crate) fn new(cpp: bool) -> Macros {
        let mut macros = Macros { cpp, ..Macros::default() };
        for (name, definition) in Definition::built_in() {
            macros.define(name, definition);
        }
        macros
    }

    pub(crate) fn binding(&self, name: Symbol) -> Binding {
        self.bindings.get(name.index()).copied().unwrap_or(Binding::Initial)
    }

    pub(crate) fn bind(&mut self, name: Symbol, binding: Binding) {
        if self.bindings.len() <= name.index() {
            self.bindings.resize(name.index() + 1, Binding::Initial);
        }
        let old = std::mem::replace(&mut self.bindings[name.index()], binding);
        self.history.push((name, old));
    }

    pub(crate) fn define(&mut self, name: Symbol, definition: Definition) {
        self.bind(name, Binding::Defined(self.definitions.len()));
        self.definitions.push(Rc::new(definition));
    }

    /// Whether the program defines the name for any device.
    pub(crate) fn may_expand(&self, name: Symbol) -> bool {
        matches!(self.binding(name), Binding::Defined(_) | Binding::Choice(_))
    }

    /// The binding under the oracle's answers. It is never a `Choice`.
    fn resolve(&mut self, name: Symbol, cx: &mut Context) -> Result<Binding, Fault> {
        let mut binding = self.binding(name);
        while let Binding::Choice(index) = binding {
            cx.spend(self.oracle.cost())?;
            let Choice { assumption, then, otherwise } = self.choices[index];
            let holds = self.oracle.answer(assumption.decision) == assumption.holds;
            binding = if holds { then } else { otherwise };
        }
        Ok(binding)
    }

    pub(super) fn definition(
        &mut self,
        name: Symbol,
        cx: &mut Context,
    ) -> Result<Option<Rc<Definition>>, Fault> {
        Ok(match self.resolve(name, cx)? {
            Binding::Defined(index) => Some(Rc::clone(&self.definitions[index])),
            _ => None,
        })
    }

    /// Whether the name is the compiler's macro, as far as the program has left it so.
    pub(crate) fn predefined(
        &mut self,
        name: Symbol,
        cx: &mut Context,
    ) -> Result<Predefined, Fault> {
        if self.exact || self.resolve(name, cx)? != Binding::Initial {
            return Ok(Predefined::Never);
        }
        let classify = || Predefined::of(cx.spellings.of(name), self.cpp);
        Ok(match *self.predefined.entry(name).or_insert_with(classify) {
            Predefined::Reserved | Predefined::Never if self.guards.contains(&name) => {
                Predefined::Never
            }
            Predefined::Never if self.incomplete => Predefined::Maybe,
            predefined => predefined,
        })
    }

    pub(crate) fn is_defined(&mut self, name: Symbol, cx: &mut Context) -> Result<bool, Fault> {
        Ok(match self.predefined(name, cx)? {
            Predefined::Never => matches!(self.resolve(name, cx)?, Binding::Defined(_)),
            Predefined::AtLeast(_) => true,
            Predefined::Maybe | Predefined::Reserved => {
                cx.spend(self.oracle.cost())?;
                self.oracle.answer(Decision::Predefined(name))
            }
        })
    }

    /// Takes the name for the program's own, even if it is reserved.
    pub(crate) fn note_guard(&mut self, name: Symbol) {
        self.guards.insert(name);
    }

    /// A point to [`Macros::rewind`] to.
    pub(crate) fn mark(&self) -> usize {
        self.history.len()
    }

    /// Undoes everything since the mark, and returns what that was.
    pub(crate) fn rewind(&mut self, mark: usize) -> Changes {
        let mut changes = Changes::new();
        for (name, old) in self.history.drain(mark..).rev() {
            let new = std::mem::replace(&mut self.bindings[name.index()], old);
            changes.entry(name).or_insert(new);
        }
        changes
    }

    pub(crate) fn apply(&mut self, changes: &Changes) {
        for (&name, &binding) in changes {
            self.bind(name, binding);
        }
    }

    /// Applies `then` where the assumption holds, and `otherwise` where it does not.
    pub(crate) fn apply_either(
        &mut self,
        assumption: Assumption,
        then: &Changes,
        otherwise: &Changes,
    ) {
        for &name in then.keys().chain(otherwise.keys().filter(|name| !then.contains_key(name))) {
            let side =
                |changes: &Changes| changes.get(&name).copied().unwrap_or(self.binding(name));
            let choice = Choice { assumption, then: side(then), otherwise: side(otherwise) };
            self.bind(name, Binding::Choice(self.choices.len()));
            self.choices.push(choice);
        }
    }
}
