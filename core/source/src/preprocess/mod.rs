//! Translation phase 4, for every device at once.

mod conditional;
mod exact;
mod expression;
mod fork;
mod include;
#[cfg(test)]
mod tests;
mod text;

use std::rc::Rc;

use rustc_hash::FxHashMap;

use self::conditional::Conditional;
pub(crate) use self::exact::{Output, preprocess_exactly};
pub(crate) use self::expression::constant;
use self::fork::Fork;
use self::include::{Header, Step};
use crate::context::Context;
use crate::decision::Assumption;
use crate::error::{Error, Fault, Location};
use crate::includes::Include;
use crate::limits;
use crate::macros::{BUILT_IN_DIRECTIVES, Binding, Definition, Macros};
use crate::options::Options;
use crate::syntax::{File, SectionKind, Symbol, Token};

/// Where included files come from.
pub(crate) trait Files {
    /// The index in [`Files::list`] of what `name` means to the file with the index `from`.
    fn find(&mut self, from: Option<usize>, name: &[u8]) -> Option<usize>;
    fn list(&self) -> &[Include];
}

/// One way that a macro expands, and what it takes for it to.
pub(crate) struct Variant {
    pub(crate) assumptions: Vec<Assumption>,
    pub(crate) tokens: Vec<Token>,
}

/// Takes the preprocessor's output.
pub(crate) trait Sink {
    fn text(&mut self, tokens: &[Token], cx: &mut Context) -> Result<(), Fault>;
    /// A device sees one of these.
    fn variants(&mut self, variants: &[Variant], cx: &mut Context) -> Result<(), Fault>;
    /// What follows is seen only if the assumption holds, until the matching `flip`.
    fn fork(&mut self, assumption: Assumption, cx: &mut Context) -> Result<(), Fault>;
    /// What follows is seen only if the assumption does not hold, until the matching `join`.
    fn flip(&mut self);
    fn join(&mut self, cx: &mut Context) -> Result<(), Fault>;
    /// A device that gets here fails to compile the program.
    fn abandon(&mut self);
}

pub(crate) fn preprocess(
    source: &[u8],
    options: &Options,
    files: &mut dyn Files,
    sink: &mut dyn Sink,
) -> Result<(), Error> {
    let mut preprocessor = Preprocessor::new(options, files, Some(sink));
    preprocessor.run(source, options).map_err(|fault| fault.at(preprocessor.location()))
}

/// Asks `files` for each include. Text is not expanded, and mistakes in the source are passed
/// over: a program that fails to build still depends on its headers.
pub(crate) fn visit_includes(source: &[u8], options: &Options, files: &mut dyn Files) {
    // Only a limit stops this walk, and `preprocess` reports it.
    _ = Preprocessor::new(options, files, None).run(source, options);
}

/// A file being read.
struct Frame {
    file: Rc<File>,
    /// `None` for the main source and the options.
    header: Option<Header>,
    next_section: usize,
    conditionals: Vec<Conditional>,
    /// What is left of the last `#include`, last first.
    steps: Vec<Step>,
}

impl Frame {
    fn new(file: Rc<File>, header: Option<Header>) -> Frame {
        Frame { file, header, next_section: 0, conditionals: Vec::new(), steps: Vec::new() }
    }
}

struct Preprocessor<'a> {
    cx: Context,
    macros: Macros,
    files: &'a mut dyn Files,
    sink: Option<&'a mut dyn Sink>,
    /// Takes the place of a sink where the device is known.
    output: Option<Output>,
    frame: Frame,
    /// The files that include the current one, outermost first.
    includers: Vec<Frame>,
    /// By content, which is all that tells files apart once they are in a capture.
    parsed: FxHashMap<Vec<u8>, (Rc<File>, Symbol)>,
    /// The includes have once nested too deeply, so no file is entered recursively any more.
    runaway_recursion: bool,
    forks: Vec<Fork>,
    conditions_in_doubt: usize,
    /// A macro invocation that a directive has interrupted.
    unfinished: Vec<Token>,
    /// By `#pragma push_macro`.
    pushed: FxHashMap<Symbol, Vec<Binding>>,
}

impl<'a> Preprocessor<'a> {
    fn new(options: &Options, files: &'a mut dyn Files, sink: Option<&'a mut dyn Sink>) -> Self {
        Preprocessor {
            cx: Context::default(),
            macros: Macros::new(options.is_cpp()),
            files,
            sink,
            output: None,
            frame: Frame::new(Rc::default(), None),
            includers: Vec::new(),
            parsed: FxHashMap::default(),
            runaway_recursion: false,
            forks: Vec::new(),
            conditions_in_doubt: 0,
            unfinished: Vec::new(),
            pushed: FxHashMap::default(),
        }
    }

    /// Whether only the includes are wanted.
    fn is_visiting(&self) -> bool {
        self.sink.is_none() && self.output.is_none()
    }

    fn location(&self) -> Location {
        let include = self.frame.header.and_then(|header| self.files.list().get(header.index));
        Location { file: include.map(|include| include.name.clone()), line: self.cx.line }
    }

    fn run(&mut self, source: &[u8], options: &Options) -> Result<(), Fault> {
        // Each option is a file of its own, so that a comment or a backslash in one ends with it.
        for directives in [BUILT_IN_DIRECTIVES].into_iter().chain(options.directives()) {
            self.read(directives, 0)?;
        }
        self.read(source, 1)
    }

    fn read(&mut self, source: &[u8], first_line: u32) -> Result<(), Fault> {
        self.cx.line = first_line;
        self.frame = Frame::new(Rc::new(File::new(source, first_line, &mut self.cx)?), None);
        loop {
            self.cx.spend(1)?;
            let file = Rc::clone(&self.frame.file);
            let index = self.frame.next_section;
            let outcome = if let Some(step) = self.frame.steps.pop() {
                self.include_step(&file, step)
            } else if index < file.sections.len() {
                self.frame.next_section += 1;
                self.section(&file, index)
            } else if !self.unfinished.is_empty() {
                return Err(Fault::OpenArguments);
            } else if let Some(includer) = self.includers.pop() {
                self.frame = includer;
                Ok(())
            } else {
                return Ok(());
            };
            outcome.or_else(|fault| self.recover(fault))?;
        }
    }

    fn recover(&mut self, fault: Fault) -> Result<(), Fault> {
        match fault {
            Fault::Limit(limit) if *limit == limits::INCLUDE_DEPTH && self.is_visiting() => {
                self.runaway_recursion = true;
                Ok(())
            }
            Fault::Limit(_) => Err(fault),
            Fault::Syntax(_) | Fault::Directive(_) if !self.forks.is_empty() => {
                self.abandon_side(fault);
                Ok(())
            }
            _ if self.is_visiting() || self.is_abandoned() => Ok(()),
            _ => Err(fault),
        }
    }

    fn section(&mut self, file: &File, index: usize) -> Result<(), Fault> {
        let section = &file.sections[index];
        let tokens = file.tokens(section);
        self.cx.line = section.line;
        self.cx.spend(tokens.len())?;
        match section.kind {
            SectionKind::Text => self.text(tokens)?,
            SectionKind::If(_) => self.begin_conditional(file, index)?,
            SectionKind::Else(_) | SectionKind::Endif => self.end_branch(file, index)?,
            SectionKind::Define => {
                let (name, rest) = macro_name(tokens)?;
                self.macros.define(name, Definition::parse(rest)?);
            }
            SectionKind::Undef => self.macros.bind(macro_name(tokens)?.0, Binding::Undefined),
            SectionKind::Include => self.frame.steps.push(Step::Include(index)),
            SectionKind::Pragma => self.pragma(tokens)?,
            SectionKind::Error => {
                let message: Vec<u8> = self.cx.spellings.join(tokens).collect();
                self.cx.spend(message.len())?;
                return Err(Fault::Directive(String::from_utf8_lossy(&message).into_owned()));
            }
            SectionKind::Unknown if self.macros.exact => {
                return Err(Fault::Syntax("unknown directive"));
            }
            SectionKind::Unknown => {}
            SectionKind::Invalid(cause) => return Err(Fault::Syntax(cause)),
            SectionKind::Unsupported(what) => return Err(Fault::Unsupported(what)),
        }
        Ok(())
    }

    fn pragma(&mut self, tokens: &[Token]) -> Result<(), Fault> {
        let mut words = tokens.iter().map(|token| self.cx.spellings.of(token.symbol));
        match (words.next(), words.nth(1)) {
            (Some(b"once"), _) => self.read_only_once()?,
            (Some(verb @ (b"push_macro" | b"pop_macro")), Some([b'"', name @ .., b'"'])) => {
                if !self.forks.is_empty() {
                    return Err(Fault::Unsupported(
                        "push_macro or pop_macro for some devices only",
                    ));
                }
                let (pushes, name) = (verb == b"push_macro", name.to_vec());
                let name = self.cx.spellings.intern(&name);
                let stack = self.pushed.entry(name).or_default();
                if pushes {
                    stack.push(self.macros.binding(name));
                } else if let Some(binding) = stack.pop() {
                    self.macros.bind(name, binding);
                }
            }
            _ => self.keep_pragma(tokens)?,
        }
        Ok(())
    }
}

fn macro_name(tokens: &[Token]) -> Result<(Symbol, &[Token]), Fault> {
    match tokens {
        [name, rest @ ..] if name.is_identifier() => Ok((name.symbol, rest)),
        _ => Err(Fault::Syntax("a directive lacks its macro name")),
    }
}
