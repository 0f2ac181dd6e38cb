//! One macro: reading its `#define`, and substituting arguments into it.

use rustc_hash::FxHashMap;

use crate::context::Context;
use crate::error::Fault;
use crate::limits;
use crate::syntax::{self, Symbol, Token, TokenKind};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Role {
    Literal,
    /// The argument with this index, after expansion.
    Expanded(usize),
    /// The argument as written, because it is an operand of `##`.
    Written(usize),
    Stringified(usize),
    LineNumber,
    Pragma,
}

struct Part {
    token: Token,
    role: Role,
    /// `##` joins it to the part before.
    pasted: bool,
}

pub(crate) struct Definition {
    /// `None` for an object-like macro. A `...` counts as one.
    pub(super) parameter_count: Option<usize>,
    pub(super) variadic: bool,
    parts: Vec<Part>,
}

pub(super) struct Argument {
    pub(super) written: Vec<Token>,
    /// Filled in only for the indices of [`Definition::expanded_arguments`].
    pub(super) expanded: Option<Vec<Token>>,
}

impl Definition {
    /// Reads what follows the name in a `#define`.
    pub(crate) fn parse(tokens: &[Token]) -> Result<Definition, Fault> {
        let mut definition =
            Definition { parameter_count: None, variadic: false, parts: Vec::new() };
        let mut parameters = FxHashMap::default();
        let body = match tokens {
            [open, rest @ ..] if open.is(b'(') && !open.spaced => {
                definition.read_parameters(rest, &mut parameters)?
            }
            _ => tokens,
        };
        let parameter = |token: &Token| parameters.get(&token.symbol).copied();
        let is_paste = |token: &&Token| token.symbol == Symbol::PASTE;
        if body.first().filter(is_paste).or(body.last().filter(is_paste)).is_some() {
            return Err(Fault::Syntax("## at an end of a macro"));
        }
        let mut body = body.iter().peekable();
        let mut pasted = false;
        while let Some(token) = body.next() {
            let mut role = parameter(token).map_or(Role::Literal, Role::Expanded);
            if token.is(b'#')
                && let Some(index) = body.peek().and_then(|next| parameter(next))
            {
                body.next();
                role = Role::Stringified(index);
            }
            let pastes_next = body.next_if(is_paste).is_some();
            if let Role::Expanded(index) = role
                && (pasted || pastes_next)
            {
                role = Role::Written(index);
            }
            definition.parts.push(Part { token: *token, role, pasted });
            pasted = pastes_next;
        }
        Ok(definition)
    }

    /// Returns the body, which follows the parameters.
    fn read_parameters<'a>(
        &mut self,
        tokens: &'a [Token],
        parameters: &mut FxHashMap<Symbol, usize>,
    ) -> Result<&'a [Token], Fault> {
        let malformed = Fault::Syntax("malformed macro parameters");
        let close = tokens.iter().position(|token| token.is(b')')).ok_or(malformed.clone())?;
        for parameter in tokens[..close].split(|token| token.is(b',')).filter(|_| close > 0) {
            let (name, variadic) = match parameter {
                [dots] if dots.symbol == Symbol::ELLIPSIS => (Symbol::VA_ARGS, true),
                [name, dots] if dots.symbol == Symbol::ELLIPSIS => (name.symbol, true),
                [name] if name.is_identifier() => (name.symbol, false),
                _ => return Err(malformed),
            };
            if self.variadic || parameters.insert(name, parameters.len()).is_some() {
                return Err(malformed);
            }
            self.variadic = variadic;
        }
        self.parameter_count = Some(parameters.len());
        Ok(&tokens[close + 1..])
    }

    /// The macros that no `#define` could express.
    pub(super) fn built_in() -> [(Symbol, Definition); 2] {
        let define = |symbol, parameter_count, role| {
            let kind = TokenKind::Identifier;
            let token = Token { symbol, kind, spaced: true, hidden: true, line: 0, span: (0, 0) };
            let parts = vec![Part { token, role, pasted: false }];
            (symbol, Definition { parameter_count, variadic: false, parts })
        };
        [
            define(Symbol::LINE, None, Role::LineNumber),
            define(Symbol::PRAGMA, Some(1), Role::Pragma),
        ]
    }

    /// The indices of the arguments that must be expanded before [`Definition::substitute`].
    pub(super) fn expanded_arguments(&self) -> impl Iterator<Item = usize> {
        self.parts.iter().filter_map(|part| match part.role {
            Role::Expanded(index) => Some(index),
            Role::Pragma => Some(0),
            _ => None,
        })
    }

    /// The replacement for one invocation, not yet rescanned. `arguments` match the parameters.
    pub(super) fn substitute(
        &self,
        name: Token,
        arguments: &[Argument],
        cx: &mut Context,
    ) -> Result<Vec<Token>, Fault> {
        cx.spend(self.parts.len())?;
        let expanded = |index: usize| arguments[index].expanded.as_deref().unwrap_or_default();
        let mut result: Vec<Token> = Vec::with_capacity(self.parts.len());
        // Where the left operand of a `##` starts. An empty operand leaves the other as it is.
        let mut operand = 0;
        for part in &self.parts {
            let start = result.len();
            let token = Token { line: name.line, ..part.token };
            match part.role {
                Role::Literal => result.push(token),
                Role::Expanded(index) => result.extend(expanded(index)),
                Role::Written(index) => result.extend(&arguments[index].written),
                Role::Stringified(index) => {
                    let symbol = stringify(&arguments[index].written, cx)?;
                    cx.generated.strings.push(symbol);
                    result.push(Token { symbol, kind: TokenKind::Quoted, ..token });
                }
                Role::LineNumber => {
                    cx.generated.has_line_number = true;
                    let line = name.line.wrapping_add(cx.line_shift);
                    let symbol = cx.spellings.intern(line.to_string().as_bytes());
                    result.push(Token { symbol, kind: TokenKind::Number, ..token });
                }
                Role::Pragma => {
                    let operand = expanded(0).first();
                    result.extend(operand.map(|text| Token { kind: TokenKind::Pragma, ..*text }));
                }
            }
            limits::EXPANSION.check(result.len())?;
            if let Some(first) = result.get_mut(start) {
                first.spaced = token.spaced;
            }
            if !part.pasted {
                operand = start;
            } else if operand < start && start < result.len() {
                paste(&mut result, start, cx)?;
            } else if operand < start && self.is_variadic_argument(part) {
                // The GNU extension: `, ## __VA_ARGS__` loses its comma if nothing follows.
                result.pop_if(|last| last.is(b','));
            }
        }
        if let Some(first) = result.first_mut() {
            first.spaced = name.spaced;
        }
        Ok(result)
    }

    fn is_variadic_argument(&self, part: &Part) -> bool {
        let is_last = |index| self.parameter_count == Some(index + 1);
        self.variadic && matches!(part.role, Role::Written(index) if is_last(index))
    }
}

/// Joins the token at `right` to the one before it. If they make no single token, both stay.
fn paste(tokens: &mut Vec<Token>, right: usize, cx: &mut Context) -> Result<(), Fault> {
    let left = tokens[right - 1];
    let text = [cx.spellings.of(left.symbol), cx.spellings.of(tokens[right].symbol)].concat();
    limits::TOKEN_SIZE.check(text.len())?;
    cx.spend(text.len())?;
    if let Some((kind, symbol)) = syntax::single_token(&text, &mut cx.spellings) {
        tokens[right - 1] = Token { symbol, kind, hidden: false, ..left };
        tokens.remove(right);
        cx.generated.pasted.insert(symbol);
    }
    Ok(())
}

fn stringify(tokens: &[Token], cx: &mut Context) -> Result<Symbol, Fault> {
    let mut text = vec![b'"'];
    for (index, token) in tokens.iter().enumerate() {
        if index > 0 && token.spaced {
            text.push(b' ');
        }
        for &byte in cx.spellings.of(token.symbol) {
            if token.kind == TokenKind::Quoted && matches!(byte, b'"' | b'\\') {
                text.push(b'\\');
            }
            text.push(byte);
        }
        limits::TOKEN_SIZE.check(text.len())?;
    }
    text.push(b'"');
    cx.spend(text.len())?;
    Ok(cx.spellings.intern(&text))
}
