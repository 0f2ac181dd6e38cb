//! OpenCL C as tokens, and the edits that make it smaller. Nothing here runs a compiler: an edit is
//! only a proposal, which a reduction keeps if the failure stays.

mod declarations;
mod expressions;
mod names;
mod print;
mod statements;

use std::ops::Range;
use std::rc::Rc;

pub(crate) use declarations::Function;

type Token = Rc<str>;
type Span = Range<usize>;

#[derive(Clone, PartialEq)]
pub(crate) struct Code {
    tokens: Vec<Token>,
    /// For an opening bracket, the position of the closing one. For any other token, its own.
    closers: Vec<usize>,
}

/// Spans of tokens, each with what takes its place.
#[derive(Clone, Default)]
pub(crate) struct Edit(Vec<(Span, Vec<Token>)>);

impl Edit {
    fn remove(span: Span) -> Edit {
        Edit::write(span, &[])
    }

    fn write(span: Span, texts: &[&str]) -> Edit {
        Edit(vec![(span, texts.iter().map(|&text| text.into()).collect())])
    }
}

fn is_name(token: &str) -> bool {
    token.starts_with(|first: char| first.is_alphabetic() || matches!(first, '_' | '$'))
}

/// Whether a word is a built-in type or a qualifier.
fn is_type(token: &str) -> bool {
    const WORDS: &str = "void bool char uchar short ushort int uint long ulong half float double \
        size_t unsigned signed struct union const volatile global local constant private";
    let stem = token.trim_start_matches('_').trim_end_matches(|last: char| last.is_ascii_digit());
    WORDS.split(' ').any(|word| word == stem)
}

/// Whether an operator after this token would have it as its left operand.
fn ends_operand(token: &str) -> bool {
    if is_name(token) {
        return !is_type(token) && !matches!(token, "return" | "case" | "else");
    }
    let is_literal = token.contains(|it: char| it.is_ascii_digit() || matches!(it, '"' | '\''));
    is_literal || matches!(token, ")" | "]" | "++" | "--")
}

impl Code {
    pub(crate) fn read(source: &[u8]) -> Option<Code> {
        Some(Code::new(cltape_source::tokens(source)?.into_iter().map(Token::from).collect()))
    }

    fn new(tokens: Vec<Token>) -> Code {
        let (mut closers, mut open) = (Vec::from_iter(0..tokens.len()), Vec::new());
        for (at, token) in tokens.iter().enumerate() {
            match &**token {
                "(" | "[" | "{" => open.push(at),
                ")" | "]" | "}" => open.pop().into_iter().for_each(|opener| closers[opener] = at),
                _ => {}
            }
        }
        Code { tokens, closers }
    }

    pub(crate) fn len(&self) -> usize {
        self.tokens.len()
    }

    /// Empty beyond either end.
    fn at(&self, position: usize) -> &str {
        self.tokens.get(position).map_or("", |token| token)
    }

    /// The position after a token, or after the whole group that it opens.
    fn after(&self, position: usize) -> usize {
        self.closers.get(position).map_or(self.len(), |closer| closer + 1)
    }

    /// What the bracket at this position holds.
    fn inside(&self, opener: usize) -> Span {
        let end = self.after(opener).saturating_sub(1);
        (opener + 1).min(end)..end
    }

    /// The positions in a span that lie in none of its brackets. A group counts as its opener.
    fn outer(&self, span: Span) -> impl Iterator<Item = usize> {
        let end = span.end.min(self.len());
        std::iter::successors(Some(span.start), |&at| Some(self.after(at)))
            .take_while(move |&at| at < end)
    }

    fn find(&self, span: Span, text: &str) -> Option<usize> {
        self.outer(span).find(|&at| self.at(at) == text)
    }

    /// The parts of a span between its outer separators.
    fn split(&self, span: Span, separator: &str) -> Vec<Span> {
        let ends = self.outer(span.clone()).filter(|&at| self.at(at) == separator);
        let mut start = span.start;
        let parts = ends.chain([span.end]).map(|end| std::mem::replace(&mut start, end + 1)..end);
        parts.filter(|part| !part.is_empty()).collect()
    }

    fn copy(&self, span: Span) -> Vec<Token> {
        self.tokens.get(span).unwrap_or_default().to_vec()
    }

    /// Keeps only `part` of `span`.
    fn keep(&self, span: Span, part: Span) -> Edit {
        Edit(vec![(span, self.copy(part))])
    }

    /// Where two changes overlap, the one that starts first is made.
    pub(crate) fn apply<'a>(&self, edits: impl IntoIterator<Item = &'a Edit>) -> Code {
        let mut changes: Vec<_> = edits.into_iter().flat_map(|edit| &edit.0).collect();
        changes.sort_by_key(|(span, _)| span.start);
        let (mut tokens, mut copied) = (Vec::new(), 0);
        for (span, with) in changes {
            if span.start >= copied {
                tokens.extend(self.copy(copied..span.start).into_iter().chain(with.clone()));
                copied = span.end;
            }
        }
        tokens.extend(self.copy(copied..self.len()));
        Code::new(tokens)
    }

    pub(crate) fn has_conditionals(&self) -> bool {
        let mut directives = self.tokens.iter().filter_map(|token| token.strip_prefix('#'));
        directives.any(|directive| directive.trim_start().starts_with("if"))
    }
}

#[cfg(test)]
mod tests;
