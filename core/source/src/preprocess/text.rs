//! Expanding the text between directives, each macro in every way that a device could.

use super::{Goal, Preprocessor, Variant};
use crate::error::Fault;
use crate::limits;
use crate::macros::Expander;
use crate::syntax::{Token, TokenKind};

impl Preprocessor<'_> {
    pub(super) fn text(&mut self, tokens: &[Token]) -> Result<(), Fault> {
        if self.is_visiting() || self.is_abandoned() {
            return Ok(());
        }
        let mut resumed = std::mem::take(&mut self.unfinished);
        let mut rest = tokens;
        if !resumed.is_empty() {
            resumed.extend(tokens);
            rest = &resumed;
        }
        loop {
            let is_plain = |it: &&Token| self.is_expanded || !self.macros.may_expand(it.symbol);
            let plain = rest.iter().take_while(is_plain).count();
            match self.goal {
                Goal::OneDevice => rest[..plain].iter().for_each(|&token| self.keep(token)),
                _ => self.sink.text(&rest[..plain], &mut self.cx)?,
            }
            rest = &rest[plain..];
            let Some(name) = rest.first() else { return Ok(()) };
            self.cx.line = name.line;
            match self.expand_every_way(rest) {
                Ok((variants, consumed)) => {
                    self.emit(variants)?;
                    rest = &rest[consumed..];
                }
                Err(Fault::OpenArguments) => {
                    self.unfinished = rest.to_vec();
                    return self.cx.spend(rest.len());
                }
                Err(fault) => return Err(fault),
            }
        }
    }

    /// Expands the macro that `tokens` start with. Also returns how many of them that took.
    fn expand_every_way(&mut self, tokens: &[Token]) -> Result<(Vec<Variant>, usize), Fault> {
        let mut variants = Vec::new();
        let (mut length, mut tries, mut failure) = (1, 0, None);
        self.macros.oracle.forget_guesses();
        loop {
            tries += 1;
            limits::VARIANTS.check(tries)?;
            match Expander::new(tokens, &mut self.macros, &mut self.cx).prefix(length) {
                // Variants must cover the same text, and this one took more for its arguments.
                Ok((_, consumed)) if consumed > length && !variants.is_empty() => {
                    (length, tries) = (consumed, 0);
                    variants.clear();
                    self.macros.oracle.forget_guesses();
                    continue;
                }
                Ok((tokens, consumed)) => {
                    length = consumed;
                    variants.push(Variant {
                        assumptions: self.macros.oracle.guesses().to_vec(),
                        tokens,
                    });
                }
                Err(fault @ Fault::Syntax(_)) => failure = Some(fault),
                Err(fault) => return Err(fault),
            }
            if !self.macros.oracle.advance() {
                return failure.filter(|_| variants.is_empty()).map_or(Ok((variants, length)), Err);
            }
        }
    }

    fn emit(&mut self, mut variants: Vec<Variant>) -> Result<(), Fault> {
        if self.goal == Goal::OneDevice {
            return self.keep_expansion(&variants[0].tokens);
        }
        let certain = variants.len() == 1;
        for variant in &mut variants {
            for pragma in variant.tokens.extract_if(.., |token| token.kind == TokenKind::Pragma) {
                self.pragma_operator(pragma, certain)?;
            }
        }
        match &variants[..] {
            [only] => self.sink.text(&only.tokens, &mut self.cx),
            several => self.sink.variants(several, &mut self.cx),
        }
    }

    fn pragma_operator(&mut self, pragma: Token, certain: bool) -> Result<(), Fault> {
        let [b'"', text @ .., b'"'] = self.cx.spellings.of(pragma.symbol) else { return Ok(()) };
        match text.trim_ascii() {
            b"once" if certain => self.read_only_once(),
            text if text == b"once"
                || text.starts_with(b"pop_macro")
                || text.starts_with(b"push_macro") =>
            {
                Err(Fault::Unsupported("a _Pragma that changes macros"))
            }
            _ => Ok(()),
        }
    }
}
