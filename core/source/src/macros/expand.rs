//! Replacing macros and rescanning the result (C99 6.10.3.4).
//!
//! A token's hide set is the set of macros whose replacements are still being read when it is.
//! That is what Clang and GCC do, so it is what drivers do where the standard leaves a choice.

use rustc_hash::FxHashSet;

use super::definition::{Argument, Definition};
use super::table::Macros;
use crate::context::Context;
use crate::error::Fault;
use crate::limits;
use crate::syntax::{Symbol, Token, TokenKind};

enum Pending {
    Token(Token),
    /// The replacement of this macro ends here.
    EndOfMacro(Symbol),
    /// An argument is expanded as if nothing followed it (C99 6.10.3.1).
    EndOfArgument,
}

/// One expansion, under one set of the oracle's answers.
pub(crate) struct Expander<'a> {
    macros: &'a mut Macros,
    cx: &'a mut Context,
    source: &'a [Token],
    consumed: usize,
    /// What is to be read before the rest of `source`, last first.
    pending: Vec<Pending>,
    hide_set: FxHashSet<Symbol>,
    in_condition: bool,
    depth: usize,
    tokens_made: usize,
}

impl<'a> Expander<'a> {
    pub(crate) fn new(source: &'a [Token], macros: &'a mut Macros, cx: &'a mut Context) -> Self {
        Expander {
            macros,
            cx,
            source,
            consumed: 0,
            pending: Vec::new(),
            hide_set: FxHashSet::default(),
            in_condition: false,
            depth: 0,
            tokens_made: 0,
        }
    }

    /// Expands at least `count` tokens of the source, and as many more as the macros among them
    /// take for arguments. Returns the result, and how many that came to.
    pub(crate) fn prefix(mut self, count: usize) -> Result<(Vec<Token>, usize), Fault> {
        let mut output = Vec::new();
        loop {
            self.leave_finished_macros();
            let unfinished = !self.pending.is_empty() || self.consumed < count;
            let Some(token) = unfinished.then(|| self.next()).flatten() else { break };
            self.scan(token, &mut output)?;
        }
        self.cx.spend(self.consumed)?;
        Ok((output, self.consumed))
    }

    pub(crate) fn all(self) -> Result<Vec<Token>, Fault> {
        Ok(self.prefix(usize::MAX)?.0)
    }

    /// Expands the expression of an `#if`, in which `defined` is an operator.
    pub(crate) fn condition(mut self) -> Result<Vec<Token>, Fault> {
        self.in_condition = true;
        self.all()
    }

    fn leave_finished_macros(&mut self) {
        while let Some(Pending::EndOfMacro(name)) = self.pending.last() {
            self.hide_set.remove(name);
            self.pending.pop();
        }
    }

    fn peek(&mut self) -> Option<Token> {
        self.leave_finished_macros();
        match self.pending.last() {
            Some(Pending::Token(token)) => Some(*token),
            Some(_) => None,
            None => self.source.get(self.consumed).copied(),
        }
    }

    fn next(&mut self) -> Option<Token> {
        let mut token = self.peek()?;
        if self.pending.pop().is_none() {
            self.consumed += 1;
        }
        token.hidden |=
            self.macros.may_expand(token.symbol) && self.hide_set.contains(&token.symbol);
        Some(token)
    }

    fn next_is(&mut self, byte: u8) -> bool {
        self.peek().is_some_and(|token| token.is(byte)) && self.next().is_some()
    }

    fn push(&mut self, tokens: &[Token], end: Pending) -> Result<(), Fault> {
        self.tokens_made += tokens.len() + 1;
        limits::EXPANSION.check(self.tokens_made)?;
        self.cx.spend(tokens.len() + 1)?;
        self.pending.push(end);
        self.pending.extend(tokens.iter().rev().copied().map(Pending::Token));
        Ok(())
    }

    /// Passes a token on, or leaves its replacement to be read next.
    fn scan(&mut self, token: Token, output: &mut Vec<Token>) -> Result<(), Fault> {
        if self.in_condition && token.symbol == Symbol::DEFINED {
            return self.defined_operator(token, output);
        }
        if token.is_identifier()
            && !token.hidden
            && let Some(definition) = self.macros.definition(token.symbol, self.cx)?
            && (definition.parameter_count.is_none() || self.next_is(b'('))
        {
            return self.replace(token, &definition);
        }
        output.push(token);
        Ok(())
    }

    fn defined_operator(&mut self, operator: Token, output: &mut Vec<Token>) -> Result<(), Fault> {
        let parenthesised = self.next_is(b'(');
        let name = self.next().filter(|name| name.is_identifier());
        let name = name.filter(|_| !parenthesised || self.next_is(b')'));
        let name = name.ok_or(Fault::Syntax("`defined` without a name"))?;
        let digit = b'0' + u8::from(self.macros.is_defined(name.symbol, self.cx)?);
        output.push(Token {
            symbol: Symbol::from_byte(digit),
            kind: TokenKind::Number,
            ..operator
        });
        Ok(())
    }

    fn replace(&mut self, name: Token, definition: &Definition) -> Result<(), Fault> {
        let mut arguments = self.read_arguments(definition)?;
        for index in definition.expanded_arguments() {
            let argument = &mut arguments[index];
            if argument.expanded.is_none() {
                argument.expanded = Some(self.expand_argument(&argument.written)?);
            }
        }
        self.rescan(name, definition, &arguments)
    }

    /// Kept out of `replace`, whose frame is paid for at every level of nesting.
    #[inline(never)]
    fn rescan(
        &mut self,
        name: Token,
        definition: &Definition,
        arguments: &[Argument],
    ) -> Result<(), Fault> {
        let replacement = definition.substitute(name, arguments, self.cx)?;
        self.hide_set.insert(name.symbol);
        self.push(&replacement, Pending::EndOfMacro(name.symbol))
    }

    /// Reads up to the `)` that matches the `(` just read.
    #[inline(never)]
    fn read_arguments(&mut self, definition: &Definition) -> Result<Vec<Argument>, Fault> {
        let Some(count) = definition.parameter_count else { return Ok(Vec::new()) };
        let mut arguments = Vec::new();
        let mut written = Vec::new();
        let mut depth = 0_usize;
        loop {
            self.cx.spend(1)?;
            let token = self.next().ok_or(Fault::OpenArguments)?;
            let takes_commas = definition.variadic && arguments.len() + 1 == count;
            match token.symbol.to_byte() {
                Some(b')') if depth == 0 => break,
                Some(b',') if depth == 0 && !takes_commas => {
                    arguments
                        .push(Argument { written: std::mem::take(&mut written), expanded: None });
                    continue;
                }
                Some(b'(') => depth += 1,
                Some(b')') => depth -= 1,
                _ => {}
            }
            written.push(token);
        }
        if count > 0 || !written.is_empty() {
            arguments.push(Argument { written, expanded: None });
        }
        if definition.variadic && arguments.len() + 1 == count {
            arguments.push(Argument { written: Vec::new(), expanded: None });
        }
        if arguments.len() != count {
            return Err(Fault::Syntax("a macro is given the wrong number of arguments"));
        }
        Ok(arguments)
    }

    fn expand_argument(&mut self, written: &[Token]) -> Result<Vec<Token>, Fault> {
        self.depth += 1;
        limits::ARGUMENT_DEPTH.check(self.depth)?;
        self.push(written, Pending::EndOfArgument)?;
        let mut expanded = Vec::with_capacity(written.len());
        while let Some(token) = self.next() {
            self.scan(token, &mut expanded)?;
        }
        self.pending.pop();
        self.depth -= 1;
        Ok(expanded)
    }
}
