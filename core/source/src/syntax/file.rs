//! A file as directives and the runs of text between them, with its conditionals matched up.

use std::ops::Range;

use super::lex::Lexer;
use super::splice::splice;
use super::token::{Spellings, Token};
use crate::context::Context;
use crate::error::Fault;
use crate::limits;

/// What a branch of a conditional asks.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Test {
    Expression,
    Defined,
    Undefined,
    Always,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum SectionKind {
    Text,
    If(Test),
    /// `#else` and every form of `#elif`.
    Else(Test),
    Endif,
    Define,
    Undef,
    Include,
    Pragma,
    Error,
    /// It may be some vendor's directive, so it is a mistake only where the device is known.
    Unknown,
    /// A directive that no compiler accepts, and why.
    Invalid(&'static str),
    Unsupported(&'static str),
}

pub(crate) struct Section {
    pub(crate) kind: SectionKind,
    pub(crate) line: u32,
    /// For `If` and `Else`, the index of the `Else` or `Endif` that ends the branch.
    pub(crate) branch_end: usize,
    /// Without a directive's `#` and name.
    tokens: Range<usize>,
}

/// Every `If` has its `Endif`, whatever the source was.
#[derive(Default)]
pub(crate) struct File {
    pub(crate) sections: Vec<Section>,
    tokens: Vec<Token>,
}

impl File {
    pub(crate) fn new(source: &[u8], first_line: u32, cx: &mut Context) -> Result<File, Fault> {
        limits::FILE_SIZE.check(source.len())?;
        let text = splice(source);
        let mut lexer = Lexer::new(&text, first_line);
        let mut file = File::default();
        let mut open_branches = Vec::new();
        while !lexer.is_done() {
            let start = file.tokens.len();
            lexer.read_line(&mut cx.spellings, &mut file.tokens);
            let end = file.tokens.len();
            match &file.tokens[start..] {
                [] => {}
                [hash, rest @ ..] if hash.is(b'#') => {
                    let line = hash.line;
                    if let Some(kind) = rest.first().and_then(|name| directive(name, &cx.spellings))
                    {
                        let kind = file.link(kind, &mut open_branches);
                        file.push(kind, line, start + 2..end);
                    }
                }
                [first, ..] => match file.sections.last_mut() {
                    Some(last) if last.kind == SectionKind::Text && last.tokens.end == start => {
                        last.tokens.end = end;
                    }
                    _ => file.push(SectionKind::Text, first.line, start..end),
                },
            }
        }
        if let Some(&branch) = open_branches.last() {
            let line = file.sections[branch].line;
            while !open_branches.is_empty() {
                let kind = file.link(SectionKind::Endif, &mut open_branches);
                file.push(kind, line, 0..0);
            }
            file.push(SectionKind::Invalid("#if without #endif"), line, 0..0);
        }
        cx.spend(file.tokens.len())?;
        Ok(file)
    }

    pub(crate) fn tokens(&self, section: &Section) -> &[Token] {
        &self.tokens[section.tokens.clone()]
    }

    fn push(&mut self, kind: SectionKind, line: u32, tokens: Range<usize>) {
        self.sections.push(Section { kind, line, branch_end: 0, tokens });
    }

    /// Fits the section about to be pushed into its conditional, and returns the kind to give it.
    fn link(&mut self, kind: SectionKind, open_branches: &mut Vec<usize>) -> SectionKind {
        let index = self.sections.len();
        if matches!(kind, SectionKind::Else(_) | SectionKind::Endif) {
            let Some(branch) = open_branches.pop() else {
                return SectionKind::Invalid("#elif, #else or #endif without #if");
            };
            self.sections[branch].branch_end = index;
        }
        if matches!(kind, SectionKind::If(_) | SectionKind::Else(_)) {
            open_branches.push(index);
        }
        kind
    }
}

/// `None` for directives such as `#line` and `#warning`, which cannot change a declaration.
fn directive(name: &Token, spellings: &Spellings) -> Option<SectionKind> {
    Some(match spellings.of(name.symbol) {
        b"if" => SectionKind::If(Test::Expression),
        b"ifdef" => SectionKind::If(Test::Defined),
        b"ifndef" => SectionKind::If(Test::Undefined),
        b"elif" => SectionKind::Else(Test::Expression),
        b"else" => SectionKind::Else(Test::Always),
        b"endif" => SectionKind::Endif,
        b"define" => SectionKind::Define,
        b"undef" => SectionKind::Undef,
        b"include" => SectionKind::Include,
        b"pragma" => SectionKind::Pragma,
        b"error" => SectionKind::Error,
        b"elifdef" => SectionKind::Else(Test::Defined),
        b"elifndef" => SectionKind::Else(Test::Undefined),
        b"include_next" => SectionKind::Unsupported("#include_next"),
        b"import" => SectionKind::Unsupported("#import"),
        b"embed" => SectionKind::Unsupported("#embed"),
        b"line" | b"warning" | b"ident" | [b'0'..=b'9', ..] => return None,
        _ => SectionKind::Unknown,
    })
}
