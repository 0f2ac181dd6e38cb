//! `#include` (C99 6.10.2), `__has_include` and `#pragma once`.

use std::rc::Rc;

use super::conditional::include_guard;
use super::{Frame, Goal, Preprocessor, Usage};
use crate::decision::Decision;
use crate::error::Fault;
use crate::limits;
use crate::macros::{Definition, Expander};
use crate::syntax::{File, SectionKind, Symbol, Token, TokenKind};

/// The operand of `#include`.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct HeaderName {
    pub(crate) text: Vec<u8>,
    pub(crate) is_angled: bool,
    /// False if it had no quotes or angle brackets. `text` is then the whole operand.
    pub(super) is_valid: bool,
}

/// An included file that is being read.
#[derive(Clone, Copy)]
pub(super) struct Header {
    /// In the list of includes.
    pub(super) index: usize,
    /// Stands for the content. No program can spell it, and `#pragma once` defines it as a macro,
    /// so that the pragma depends on the device in the way that a guard would.
    identity: Symbol,
}

pub(super) enum Step {
    /// Carry out the directive with this section index.
    Include(usize),
    Flip,
    Join,
}

impl Preprocessor<'_> {
    pub(super) fn include_step(&mut self, file: &File, step: Step) -> Result<(), Fault> {
        let index = match step {
            Step::Include(index) => index,
            Step::Join => return self.join(),
            Step::Flip => {
                self.flip();
                return Ok(());
            }
        };
        if !self.unfinished.is_empty() {
            return Err(Fault::Unsupported("#include inside a macro's arguments"));
        }
        let section = &file.sections[index];
        self.cx.line = section.line;
        self.macros.oracle.forget_guesses();
        let target = self.target(file.tokens(section), section.kind);
        // If what to read depends on the device, the directive is carried out again on each side.
        if let Some(&guess) = self.macros.oracle.guesses().first() {
            let steps = [Step::Join, Step::Include(index), Step::Flip, Step::Include(index)];
            self.frame.steps.extend(steps);
            return self.fork(guess);
        }
        self.macros.incomplete |=
            matches!(target, Err(Fault::MissingInclude(_))) && self.is_visiting();
        let Some((file, header)) = target? else { return Ok(()) };
        self.enter(file, header)?;
        if section.kind == SectionKind::Import && self.macros.exact {
            self.read_only_once()?;
        }
        Ok(())
    }

    pub(super) fn current_include(&self) -> Option<usize> {
        self.frame.header.map(|header| header.index)
    }

    fn open_headers(&self) -> impl Iterator<Item = Header> {
        self.includers.iter().chain([&self.frame]).filter_map(|frame| frame.header)
    }

    /// The file that a directive names, unless `#pragma once` says to skip it.
    fn target(
        &mut self,
        tokens: &[Token],
        kind: SectionKind,
    ) -> Result<Option<(Rc<File>, Header)>, Fault> {
        let name = self.header_name(tokens)?;
        let missing = || Fault::MissingInclude(String::from_utf8_lossy(&name.text).into_owned());
        let mut candidates = self.files.find(self.current_include(), &name);
        limits::INCLUDES.check(self.files.list().len())?;
        if kind == SectionKind::IncludeNext {
            self.files.exists(self.current_include(), &name, Usage::Presence);
            let content = |index: usize| &self.files.list()[index].content;
            candidates
                .retain(|&it| self.open_headers().all(|open| content(open.index) != content(it)));
        }
        let (&last, others) = candidates.split_last().ok_or_else(missing)?;
        let mut is_found_first = |&index: &usize| {
            self.macros.exact || self.macros.oracle.answer(Decision::FoundFirst(index))
        };
        let index = others.iter().copied().find(&mut is_found_first).unwrap_or(last);
        let content = self.files.list().get(index).and_then(|include| include.content.as_ref());
        let content = content.ok_or_else(missing)?;
        self.cx.spend(16 + content.len() / 4)?;
        let (file, identity) = match self.parsed.get(content) {
            Some(parsed) => parsed.clone(),
            None => {
                let file = Rc::new(File::new(content, 1, &mut self.cx)?);
                let identity =
                    self.cx.spellings.intern(format!(" {}", self.parsed.len()).as_bytes());
                self.macros.note_guard(identity);
                self.parsed.insert(content.clone(), (Rc::clone(&file), identity));
                (file, identity)
            }
        };
        let skipped = self.macros.is_defined(identity, &mut self.cx)?;
        Ok((!skipped).then_some((file, Header { index, identity })))
    }

    pub(super) fn header_name(&mut self, tokens: &[Token]) -> Result<HeaderName, Fault> {
        let tokens = Expander::new(tokens, &mut self.macros, &mut self.cx).all()?;
        self.written_name(&tokens)
    }

    fn written_name(&mut self, tokens: &[Token]) -> Result<HeaderName, Fault> {
        let text: Vec<u8> = self.cx.spellings.join(tokens).take(limits::TOKEN_SIZE.most).collect();
        self.cx.spend(text.len())?;
        let name = match &text[..] {
            [b'"', rest @ ..] => memchr::memchr(b'"', rest).map(|end| &rest[..end]),
            [b'<', rest @ ..] => memchr::memchr(b'>', rest).map(|end| &rest[..end]),
            _ => None,
        };
        let (is_angled, is_valid) = (text.starts_with(b"<"), name.is_some());
        Ok(HeaderName { text: name.unwrap_or(&text).to_vec(), is_angled, is_valid })
    }

    /// Looks for the file of each `__has_include` in a condition. Where the device is known, the
    /// result replaces the test.
    pub(super) fn test_for_files(&mut self, mut tokens: &[Token]) -> Result<Vec<Token>, Fault> {
        let mut result = Vec::with_capacity(tokens.len());
        while let Some(&token) = tokens.split_off_first() {
            result.push(token);
            let usage = match self.cx.spellings.of(token.symbol) {
                b"__has_include" | b"__has_include_next" => Usage::Presence,
                b"__has_embed" => Usage::Bytes,
                _ => continue,
            };
            self.cx.spend(tokens.len())?;
            let close = tokens.iter().position(|token| token.is(b')'));
            let Some(close) = close.filter(|_| tokens[0].is(b'(')) else { continue };
            let name = self.written_name(&tokens[1..close])?;
            let exists = name.is_valid && self.files.exists(self.current_include(), &name, usage);
            if name.is_valid && self.macros.exact {
                let symbol = Symbol::from_byte(b'0' + u8::from(exists));
                result.pop();
                result.push(Token { symbol, kind: TokenKind::Number, ..token });
                tokens = &tokens[close + 1..];
            }
        }
        Ok(result)
    }

    fn enter(&mut self, file: Rc<File>, mut header: Header) -> Result<(), Fault> {
        limits::INCLUDE_DEPTH.check(self.includers.len() + 1)?;
        if self.goal == Goal::IncludesOfAnyCompiler && self.is_guarded(&file) {
            let visits = self.visits.entry(header.identity).or_default();
            *visits += 1;
            if *visits > limits::GUARDED_VISITS.most {
                return Ok(());
            }
        }
        if let Some(outer) = self.open_headers().find(|outer| outer.identity == header.identity) {
            if self.runaway_recursion {
                return Ok(());
            }
            // Reading it as the outer file again is what keeps a cycle out of the list.
            header = outer;
        }
        let name = self.cx.spellings.intern(self.files.list()[header.index].name.as_bytes());
        let frame = Frame { header: Some(header), name: Some(name), ..Frame::new(file) };
        self.includers.push(std::mem::replace(&mut self.frame, frame));
        Ok(())
    }

    /// Whether a file starts with an include guard or `#pragma once`.
    fn is_guarded(&self, file: &File) -> bool {
        file.sections.first().is_some_and(|first| match (first.kind, file.tokens(first)) {
            (SectionKind::If(_), _) => include_guard(file, 0).is_some(),
            (SectionKind::Pragma, [word]) => self.cx.spellings.of(word.symbol) == b"once",
            _ => false,
        })
    }

    pub(super) fn read_only_once(&mut self) -> Result<(), Fault> {
        if let Some(header) = self.frame.header {
            self.macros.define(header.identity, Definition::parse(&[])?);
        }
        Ok(())
    }
}
