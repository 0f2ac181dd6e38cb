//! A file as directives and the runs of text between them, with its conditionals matched up.

use std::ops::Range;

use super::lex::Lexer;
use super::splice::Spliced;
use super::token::Token;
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
    /// `#include_next` and `#import`, which only some compilers have.
    IncludeNext,
    Import,
    /// `#line`, or the short form that preprocessors print: `# 12 "name"`.
    Line,
    Pragma,
    Error,
    /// A directive that changes nothing, such as `#warning`.
    Ignored,
    /// It may be some vendor's directive, so it is a mistake only where the device is known.
    Unknown,
    /// A directive that no compiler accepts, and why.
    Invalid(&'static str),
}

pub(crate) struct Section {
    pub(crate) kind: SectionKind,
    pub(crate) line: u32,
    /// For `If` and `Else`, the index of the `Else` or `Endif` that ends the branch.
    pub(crate) branch_end: usize,
    /// Its place in [`File::tokens`], with a directive's `#` and name.
    pub(crate) range: Range<usize>,
}

/// Every `If` has its `Endif`, whatever the source was.
#[derive(Default)]
pub(crate) struct File {
    pub(crate) sections: Vec<Section>,
    pub(crate) tokens: Vec<Token>,
    pub(crate) has_open_comment: bool,
}

impl File {
    pub(crate) fn new(source: &[u8], first_line: u32, cx: &mut Context) -> Result<File, Fault> {
        limits::FILE_SIZE.check(source.len())?;
        let text = Spliced::new(source);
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
                    let name = rest.first().map(|name| cx.spellings.of(name.symbol));
                    let kind = file.link(directive(name.unwrap_or_default()), &mut open_branches);
                    file.push(kind, line, start..end);
                }
                [first, ..] => match file.sections.last_mut() {
                    Some(last) if last.kind == SectionKind::Text => last.range.end = end,
                    _ => file.push(SectionKind::Text, first.line, start..end),
                },
            }
        }
        if let Some(&branch) = open_branches.last() {
            let (line, end) = (file.sections[branch].line, file.tokens.len());
            while !open_branches.is_empty() {
                let kind = file.link(SectionKind::Endif, &mut open_branches);
                file.push(kind, line, end..end);
            }
            file.push(SectionKind::Invalid("#if without #endif"), line, end..end);
        }
        file.has_open_comment = lexer.has_open_comment;
        cx.spend(file.tokens.len())?;
        Ok(file)
    }

    /// The tokens of a section, without a directive's `#` and name.
    pub(crate) fn tokens(&self, section: &Section) -> &[Token] {
        match &self.tokens[section.range.clone()] {
            text if section.kind == SectionKind::Text => text,
            [_, rest @ ..] if rest.first().is_some_and(|name| !name.is_identifier()) => rest,
            directive => directive.get(2..).unwrap_or_default(),
        }
    }

    fn push(&mut self, kind: SectionKind, line: u32, range: Range<usize>) {
        self.sections.push(Section { kind, line, branch_end: 0, range });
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

fn directive(name: &[u8]) -> SectionKind {
    match name {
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
        b"include_next" => SectionKind::IncludeNext,
        b"import" => SectionKind::Import,
        b"line" | [b'0'..=b'9', ..] => SectionKind::Line,
        b"" | b"warning" | b"ident" => SectionKind::Ignored,
        _ => SectionKind::Unknown,
    }
}
