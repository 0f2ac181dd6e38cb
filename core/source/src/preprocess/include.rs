//! `#include` (C99 6.10.2) and `#pragma once`.

use std::rc::Rc;

use super::{Frame, Preprocessor};
use crate::error::Fault;
use crate::limits;
use crate::macros::{Definition, Expander};
use crate::syntax::{File, Symbol, Token};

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
        let target = self.target(file.tokens(section));
        // If what to read depends on the device, the directive is carried out again on each side.
        if let Some(&guess) = self.macros.oracle.guesses().first() {
            let steps = [Step::Join, Step::Include(index), Step::Flip, Step::Include(index)];
            self.frame.steps.extend(steps);
            return self.fork(guess);
        }
        self.macros.incomplete |=
            matches!(target, Err(Fault::MissingInclude(_))) && self.is_visiting();
        target?.map_or(Ok(()), |(file, header)| self.enter(file, header))
    }

    /// The file that a directive names, unless `#pragma once` says to skip it.
    fn target(&mut self, tokens: &[Token]) -> Result<Option<(Rc<File>, Header)>, Fault> {
        let name = self.header_name(tokens)?;
        let missing = || Fault::MissingInclude(String::from_utf8_lossy(&name).into_owned());
        let index = self.files.find(self.frame.header.map(|header| header.index), &name);
        limits::INCLUDES.check(self.files.list().len())?;
        let index = index.ok_or_else(missing)?;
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

    /// A directive that expands to no header name is named by its text, and so goes missing.
    fn header_name(&mut self, tokens: &[Token]) -> Result<Vec<u8>, Fault> {
        let tokens = Expander::new(tokens, &mut self.macros, &mut self.cx).all()?;
        let text: Vec<u8> = self.cx.spellings.join(&tokens).take(limits::TOKEN_SIZE.most).collect();
        self.cx.spend(text.len())?;
        let name = match &text[..] {
            [b'"', rest @ ..] => memchr::memchr(b'"', rest).map(|end| &rest[..end]),
            [b'<', rest @ ..] => memchr::memchr(b'>', rest).map(|end| &rest[..end]),
            _ => None,
        };
        Ok(name.unwrap_or(&text).to_vec())
    }

    fn enter(&mut self, file: Rc<File>, mut header: Header) -> Result<(), Fault> {
        limits::INCLUDE_DEPTH.check(self.includers.len() + 1)?;
        let mut open = self
            .includers
            .iter()
            .chain(std::iter::once(&self.frame))
            .filter_map(|frame| frame.header);
        if let Some(outer) = open.find(|outer| outer.identity == header.identity) {
            if self.runaway_recursion {
                return Ok(());
            }
            // Reading it as the outer file again is what keeps a cycle out of the list.
            header = outer;
        }
        self.includers.push(std::mem::replace(&mut self.frame, Frame::new(file, Some(header))));
        Ok(())
    }

    pub(super) fn read_only_once(&mut self) -> Result<(), Fault> {
        if let Some(header) = self.frame.header {
            self.macros.define(header.identity, Definition::parse(&[])?);
        }
        Ok(())
    }
}
