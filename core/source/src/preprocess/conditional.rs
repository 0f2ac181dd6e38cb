//! `#if` and its relatives (C99 6.10.1).

use super::{Goal, Preprocessor, expression, macro_name};
use crate::decision::{Assumption, Decision};
use crate::error::Fault;
use crate::limits;
use crate::macros::Expander;
use crate::syntax::{File, SectionKind, Symbol, Test, Token};

/// An `#if` whose `#endif` has not been reached. Each `#elif` in doubt forks within the last fork.
#[derive(Default)]
pub(super) struct Conditional {
    forks: usize,
    /// The branch being read is the first side of a fork.
    in_doubt: bool,
}

enum Verdict {
    Holds,
    Fails,
    HoldsIf(Assumption),
}

impl Preprocessor<'_> {
    pub(super) fn begin_conditional(&mut self, file: &File, index: usize) -> Result<(), Fault> {
        if let Some(guard) = include_guard(file, index) {
            self.macros.note_guard(guard);
        }
        self.enter_branch(file, index, Conditional::default())
    }

    /// Handles the `#elif`, `#else` or `#endif` that ends the branch being read.
    pub(super) fn end_branch(&mut self, file: &File, mut index: usize) -> Result<(), Fault> {
        let conditional = self.frame.conditionals.pop().unwrap_or_default();
        if conditional.forks > 0 {
            self.require_finished_text()?;
        }
        if conditional.in_doubt {
            self.flip();
        } else {
            while file.sections[index].kind != SectionKind::Endif {
                self.cx.spend(1)?;
                index = file.sections[index].branch_end;
            }
        }
        self.enter_branch(file, index, conditional)
    }

    /// Moves to the first branch from `index` on that a device could take, or past the `#endif`.
    fn enter_branch(
        &mut self,
        file: &File,
        mut index: usize,
        so_far: Conditional,
    ) -> Result<(), Fault> {
        let forks = so_far.forks;
        loop {
            let section = &file.sections[index];
            self.frame.next_section = index + 1;
            let (SectionKind::If(test) | SectionKind::Else(test)) = section.kind else {
                return (0..forks).try_for_each(|_| self.join());
            };
            self.cx.line = section.line;
            match self.decide(test, file.tokens(section))? {
                Verdict::Fails => index = section.branch_end,
                Verdict::Holds => {
                    self.frame.conditionals.push(Conditional { forks, in_doubt: false });
                    return Ok(());
                }
                Verdict::HoldsIf(assumption) => {
                    self.require_finished_text()?;
                    self.frame.conditionals.push(Conditional { forks: forks + 1, in_doubt: true });
                    return self.fork(assumption);
                }
            }
        }
    }

    /// Tries a test under every answer to the decisions that it meets.
    fn decide(&mut self, test: Test, tokens: &[Token]) -> Result<Verdict, Fault> {
        // Giving up walks both sides. For the search that costs less than many tries.
        let most_tries =
            if self.goal == Goal::IncludesOfAnyCompiler { 4 } else { limits::VARIANTS.most };
        let mut outcomes = Vec::new();
        self.macros.oracle.forget_guesses();
        let mut first_guess = None;
        loop {
            self.cx.spend(1)?;
            let outcome = match self.try_test(test, tokens) {
                Err(fault @ Fault::Limit(_)) => return Err(fault),
                // What is not C99 may be a vendor's extension.
                outcome => outcome.ok().flatten(),
            };
            let Some(holds) = outcome.filter(|_| outcomes.len() < most_tries) else {
                if self.macros.exact {
                    return Err(expression::MALFORMED);
                }
                return Ok(self.new_decision());
            };
            outcomes.push(holds);
            first_guess = first_guess.or(self.macros.oracle.guesses().first().copied());
            if !self.macros.oracle.advance() {
                break;
            }
        }
        Ok(match (&outcomes[..], first_guess) {
            _ if !outcomes.contains(&false) => Verdict::Holds,
            _ if !outcomes.contains(&true) => Verdict::Fails,
            // Sharing the decision keeps this test in step with the others that depend on it.
            (&[holds, _], Some(guess)) => Verdict::HoldsIf(Assumption { holds, ..guess }),
            _ => self.new_decision(),
        })
    }

    fn new_decision(&mut self) -> Verdict {
        self.conditions_in_doubt += 1;
        let decision = Decision::Condition(self.conditions_in_doubt);
        Verdict::HoldsIf(Assumption { decision, holds: true })
    }

    fn try_test(&mut self, test: Test, tokens: &[Token]) -> Result<Option<bool>, Fault> {
        match test {
            Test::Always => Ok(Some(true)),
            Test::Defined | Test::Undefined => {
                let defined = self.macros.is_defined(macro_name(tokens)?.0, &mut self.cx)?;
                Ok(Some(defined == (test == Test::Defined)))
            }
            Test::Expression => {
                // The first pass keeps macros out of a name such as `<a/b.h>`.
                let tokens = self.test_for_files(tokens)?;
                let tokens = Expander::new(&tokens, &mut self.macros, &mut self.cx).condition()?;
                let tokens = self.test_for_files(&tokens)?;
                expression::evaluate(&tokens, &mut self.macros, &mut self.cx)
            }
        }
    }
}

/// The name that guards the conditional at `index`, if that has the shape of an include guard.
///
/// Guards often have reserved names, like `__UTIL_H__`, and would put whole headers in doubt. A
/// default for a compiler's macro differs: it has a value, an `#else`, or nothing after it.
pub(super) fn include_guard(file: &File, index: usize) -> Option<Symbol> {
    let (section, next) = (&file.sections[index], &file.sections[index + 1]);
    let name = match (section.kind, file.tokens(section)) {
        (SectionKind::If(Test::Undefined), [name]) => name.symbol,
        (SectionKind::If(Test::Expression), [not, defined, name] | [not, defined, _, name, _])
            if not.is(b'!') && defined.symbol == Symbol::DEFINED =>
        {
            name.symbol
        }
        _ => return None,
    };
    let defines_name = match (next.kind, file.tokens(next)) {
        (SectionKind::Define, [defined]) => defined.symbol == name,
        (SectionKind::Define, [defined, value]) => defined.symbol == name && value.is(b'1'),
        _ => false,
    };
    let end = section.branch_end;
    (defines_name && end > index + 2 && file.sections[end].kind == SectionKind::Endif)
        .then_some(name)
}
