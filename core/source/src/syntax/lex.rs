//! Splitting spliced text into preprocessing tokens (C99 6.4).

use memchr::{memchr, memchr_iter, memchr2, memmem};

use super::splice::Spliced;
use super::token::{Spellings, Symbol, Token, TokenKind, starts_identifier};

pub(super) struct Lexer<'a> {
    source: &'a Spliced,
    rest: &'a [u8],
    /// Does not count the line endings that splices have removed.
    line: u32,
    /// The text ends inside a comment.
    pub(super) has_open_comment: bool,
}

impl<'a> Lexer<'a> {
    pub(super) fn new(source: &'a Spliced, first_line: u32) -> Lexer<'a> {
        Lexer { source, rest: &source.text, line: first_line, has_open_comment: false }
    }

    /// The offset and the line that have been reached, in the source as it is written.
    fn position(&self) -> (u32, u32) {
        let (offset, lines) = self.source.original(self.source.text.len() - self.rest.len());
        (offset as u32, self.line.wrapping_add(lines))
    }

    pub(super) fn is_done(&self) -> bool {
        self.rest.is_empty()
    }

    /// Appends the tokens of one logical line.
    pub(super) fn read_line(&mut self, spellings: &mut Spellings, tokens: &mut Vec<Token>) {
        let start = tokens.len();
        let mut spaced = true;
        loop {
            let blank = match self.rest {
                [] => return,
                [b'\n', rest @ ..] => {
                    self.rest = rest;
                    self.line += 1;
                    return;
                }
                [b' ' | b'\t' | 0x0B | 0x0C | 0, ..] => 1,
                // Compilers take the UTF-8 no-break space of pasted code for white space.
                [0xC2, 0xA0, ..] => 2,
                [b'/', b'/', ..] => memchr(b'\n', self.rest).unwrap_or(self.rest.len()),
                [b'/', b'*', comment @ ..] => {
                    let end = memmem::find(comment, b"*/");
                    self.has_open_comment = end.is_none();
                    let length = end.map_or(comment.len(), |end| end + 2);
                    self.line += memchr_iter(b'\n', &comment[..length]).count() as u32;
                    2 + length
                }
                _ => 0,
            };
            if blank > 0 {
                self.rest = &self.rest[blank..];
                spaced = true;
                continue;
            }
            let (kind, length) = match &tokens[start..] {
                [hash, name] if name.symbol == Symbol::INCLUDE && hash.is(b'#') => {
                    header_name(self.rest).unwrap_or_else(|| measure(self.rest))
                }
                _ => measure(self.rest),
            };
            let (spelling, rest) = self.rest.split_at(length);
            let symbol = spellings.intern(without_digraph(spelling));
            let (offset, line) = self.position();
            self.rest = rest;
            let span = (offset, self.position().0);
            tokens.push(Token { symbol, kind, spaced, hidden: false, line, span });
            spaced = false;
        }
    }
}

/// The token that `text` spells, if it spells exactly one.
pub(crate) fn single_token(text: &[u8], spellings: &mut Spellings) -> Option<(TokenKind, Symbol)> {
    let (kind, length) = measure(text);
    (length == text.len()).then(|| (kind, spellings.intern(without_digraph(text))))
}

/// Neither escapes nor comments exist inside a header name.
fn header_name(text: &[u8]) -> Option<(TokenKind, usize)> {
    let (close, name) = match text {
        [b'<', name @ ..] => (b'>', name),
        [b'"', name @ ..] => (b'"', name),
        _ => return None,
    };
    let end = memchr2(close, b'\n', name)?;
    (name[end] == close).then_some((TokenKind::Quoted, end + 2))
}

/// The kind and length of the token at the start of `text`.
fn measure(text: &[u8]) -> (TokenKind, usize) {
    match text {
        [first, ..] if starts_identifier(*first) => (TokenKind::Identifier, identifier(text)),
        [b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..] => (TokenKind::Number, number(text)),
        [quote @ (b'"' | b'\''), ..] => (TokenKind::Quoted, quoted(text, *quote)),
        _ => (TokenKind::Punctuator, punctuator(text)),
    }
}

fn continues_identifier(byte: u8) -> bool {
    starts_identifier(byte) || byte.is_ascii_digit()
}

fn identifier(text: &[u8]) -> usize {
    let ends =
        |at: &usize| !continues_identifier(text[*at]) || text[*at..].starts_with(b"\xC2\xA0");
    (1..text.len()).find(ends).unwrap_or(text.len())
}

fn number(text: &[u8]) -> usize {
    let continues = |pair: &&[u8]| match pair {
        [b'e' | b'E' | b'p' | b'P', b'+' | b'-'] | [_, b'.'] => true,
        _ => continues_identifier(pair[1]),
    };
    1 + text.windows(2).take_while(continues).count()
}

/// A quote that is never closed, like an apostrophe in an `#error`, takes the rest of its line.
fn quoted(text: &[u8], quote: u8) -> usize {
    let mut at = 1;
    loop {
        match text[at..] {
            [] | [b'\n', ..] => return at,
            [b'\\', escaped, ..] if escaped != b'\n' => at += 2,
            [byte, ..] if byte == quote => return at + 1,
            _ => at += 1,
        }
    }
}

fn punctuator(text: &[u8]) -> usize {
    match text {
        [b'%', b':', b'%', b':', ..] => 4,
        [b'.', b'.', b'.', ..] | [b'<', b'<', b'=', ..] | [b'>', b'>', b'=', ..] => 3,
        [b'<', b':' | b'%', ..] | [b'%', b':' | b'>', ..] | [b':' | b'-', b'>', ..] => 2,
        [first, b'=', ..] if b"<>=!*/%+-&^|".contains(first) => 2,
        [first, second, ..] if first == second && b"<>+-&|#".contains(first) => 2,
        _ => 1,
    }
}

fn without_digraph(spelling: &[u8]) -> &[u8] {
    match spelling {
        b"<:" => b"[",
        b":>" => b"]",
        b"<%" => b"{",
        b"%>" => b"}",
        b"%:" => b"#",
        b"%:%:" => b"##",
        _ => spelling,
    }
}
