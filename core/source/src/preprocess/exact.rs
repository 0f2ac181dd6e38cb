//! Preprocessing for one device, whose macros are known, so that no condition is in doubt.

use super::{Goal, Preprocessor};
use crate::error::{Error, Fault};
use crate::includes::{Order, Search};
use crate::macros::Expander;
use crate::options::Options;
use crate::syntax::{File, Spellings, Symbol, Token, TokenKind};

/// Programs test for these with `#ifdef`.
const OPERATORS: &str =
    "#define __has_include __has_include\n#define __has_include_next __has_include_next\n";

/// Each token, and the name of its file unless that is the main source. A [`TokenKind::Pragma`] is
/// spelled as the text after `#pragma`.
pub(crate) type Output = Vec<(Token, Option<Symbol>)>;

/// `predefined` holds the directives that define the device's macros. With `None`, another
/// preprocessor has made the source, and macros are expanded only in its pragmas.
pub(crate) fn preprocess_exactly(
    source: &[u8],
    options: &Options,
    headers: &[(&str, &[u8])],
    predefined: Option<&str>,
) -> Result<(Output, Spellings), Error> {
    let (no_fallback, no_sink) = (&mut |_: Option<&str>, _: &str| None, &mut ());
    let files = &mut Search::new(options, headers, no_fallback, Order::Clang);
    let mut preprocessor = Preprocessor::new(Goal::OneDevice, options, files, no_sink);
    preprocessor.is_expanded = predefined.is_none();
    let directives = [OPERATORS, predefined.unwrap_or_default()].concat();
    preprocessor.run(directives.as_bytes(), options, source)?;
    Ok((preprocessor.output, preprocessor.cx.spellings))
}

impl Preprocessor<'_> {
    /// What a macro expands to counts as being on the line of its name.
    pub(super) fn keep_expansion(&mut self, tokens: &[Token]) -> Result<(), Fault> {
        for &token in tokens {
            match token.kind {
                TokenKind::Pragma => self.keep_pragma_operator(token)?,
                _ => self.keep(Token { line: self.cx.line, ..token }),
            }
        }
        Ok(())
    }

    /// The operands of a pragma such as `unroll` may be macros, which are gone after this.
    pub(super) fn keep_pragma(&mut self, tokens: &[Token]) -> Result<(), Fault> {
        let Some((&name, operands)) = tokens.split_first().filter(|_| self.macros.exact) else {
            return Ok(());
        };
        let mut words = vec![name];
        match self.cx.spellings.of(name.symbol) {
            b"OPENCL" | b"STDC" => words.extend(operands),
            _ => words.extend(Expander::new(operands, &mut self.macros, &mut self.cx).all()?),
        }
        let spelled: Vec<_> = words.iter().map(|word| self.cx.spellings.of(word.symbol)).collect();
        let symbol = self.cx.spellings.intern(&spelled.join(&b' '));
        self.keep(Token { symbol, kind: TokenKind::Pragma, line: self.cx.line, ..name });
        Ok(())
    }

    fn keep_pragma_operator(&mut self, operand: Token) -> Result<(), Fault> {
        let [b'"', text @ .., b'"'] = self.cx.spellings.of(operand.symbol) else {
            return Err(Fault::Syntax("_Pragma takes a string"));
        };
        let text = String::from_utf8_lossy(text).replace("\\\"", "\"");
        let file = File::new(text.as_bytes(), self.cx.line, &mut self.cx)?;
        file.sections.first().map_or(Ok(()), |section| self.pragma(file.tokens(section)))
    }

    pub(super) fn keep(&mut self, token: Token) {
        let line = token.line.wrapping_add(self.frame.line_shift);
        self.output.push((Token { line, ..token }, self.frame.name));
    }
}
