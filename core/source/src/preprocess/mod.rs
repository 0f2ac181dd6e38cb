//! The preprocessor (C99 6.10). It runs for one known device, or for every device at once.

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
pub(crate) use self::include::HeaderName;
use self::include::{Header, Step};
use crate::context::{Context, Generated};
use crate::decision::Assumption;
use crate::error::{Error, Fault, Location};
use crate::includes::Include;
use crate::limits;
use crate::macros::{BUILT_IN_DIRECTIVES, Binding, Definition, Expander, Macros};
use crate::options::Options;
use crate::syntax::{File, Section, SectionKind, Spellings, Symbol, Token};

/// The name of the main source in `#line` and in build logs.
pub const MAIN_SOURCE: &str = "<source>";

/// Where included files come from.
pub(crate) trait Files {
    /// The files that some driver could read for `name`, as indices in [`Files::list`]. `from` is
    /// the index of the including file.
    fn find(&mut self, from: Option<usize>, name: &HeaderName) -> Vec<usize>;
    /// Whether there is such a file, for a program whose meaning depends on where the file is.
    fn exists(&mut self, _from: Option<usize>, _name: &HeaderName, _usage: Usage) -> bool {
        false
    }
    fn list(&self) -> &[Include];
}

/// What a program uses of a file that it does not simply include.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Usage {
    Presence,
    /// Its bytes, which need not be C.
    Bytes,
}

/// One way that a macro expands, and what it takes for it to.
pub(crate) struct Variant {
    pub(crate) assumptions: Vec<Assumption>,
    pub(crate) tokens: Vec<Token>,
}

/// Takes the preprocessor's output. Each method ignores it unless it is overridden.
pub(crate) trait Sink {
    fn text(&mut self, _tokens: &[Token], _cx: &mut Context) -> Result<(), Fault> {
        Ok(())
    }
    /// A device sees one of these.
    fn variants(&mut self, _variants: &[Variant], _cx: &mut Context) -> Result<(), Fault> {
        Ok(())
    }
    /// What follows is seen only if the assumption holds, until the matching `flip`.
    fn fork(&mut self, _assumption: Assumption, _cx: &mut Context) -> Result<(), Fault> {
        Ok(())
    }
    /// What follows is seen only if the assumption does not hold, until the matching `join`.
    fn flip(&mut self) {}
    fn join(&mut self, _cx: &mut Context) -> Result<(), Fault> {
        Ok(())
    }
    /// A device that gets here fails to compile the program.
    fn abandon(&mut self) {}
}

impl Sink for () {}

/// Preprocesses a source for every device, and gives the tokens that its macros made.
pub(crate) fn preprocess(
    source: &[u8],
    options: &Options,
    files: &mut dyn Files,
    sink: &mut dyn Sink,
) -> Result<(Generated, Spellings), Error> {
    if let Some(what) = options.not_understood() {
        return Err(Error {
            at: Location { file: None, line: 0 },
            fault: Fault::Unsupported(what),
        });
    }
    let mut preprocessor = Preprocessor::new(Goal::EveryDevice, options, files, sink);
    preprocessor.run(b"", options, source)?;
    Ok((preprocessor.cx.generated, preprocessor.cx.spellings))
}

/// Asks `files` for each include. Text is not expanded, and mistakes in the source are passed
/// over, since a program that fails to build still depends on its headers. Only a limit is an error.
///
/// With `any_compiler`, every name may be a predefined macro, and directives that are not standard
/// are followed too.
pub(crate) fn visit_includes(
    source: &[u8],
    options: &Options,
    files: &mut dyn Files,
    any_compiler: bool,
) -> Result<(), Error> {
    let goal = if any_compiler { Goal::IncludesOfAnyCompiler } else { Goal::Includes };
    let unknown = if any_compiler { options.unknown_includes() } else { Vec::new() };
    Preprocessor::new(goal, options, files, &mut ()).run(&unknown, options, source)
}

/// What a run of the preprocessor is for.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Goal {
    /// Only the files that are included.
    Includes,
    /// The same, where every name may be a predefined macro.
    IncludesOfAnyCompiler,
    /// The text that any device may see, which goes to the sink.
    EveryDevice,
    /// The text that one known device sees, which goes to the output.
    OneDevice,
}

/// A file being read.
#[derive(Default)]
struct Frame {
    file: Rc<File>,
    /// `None` for the main source and the options.
    header: Option<Header>,
    next_section: usize,
    conditionals: Vec<Conditional>,
    /// What is left of the last `#include`, last first.
    steps: Vec<Step>,
    /// The name for messages, or `None` for the main source. `#line` changes this and `line_shift`.
    name: Option<Symbol>,
    line_shift: u32,
}

impl Frame {
    fn new(file: Rc<File>) -> Frame {
        Frame { file, ..Frame::default() }
    }
}

struct Preprocessor<'a> {
    cx: Context,
    macros: Macros,
    files: &'a mut dyn Files,
    goal: Goal,
    sink: &'a mut dyn Sink,
    output: Output,
    /// The text has no macros left to expand.
    is_expanded: bool,
    frame: Frame,
    /// The files that include the current one, outermost first.
    includers: Vec<Frame>,
    /// By content, which is all that tells files apart once they are in a capture.
    parsed: FxHashMap<Vec<u8>, (Rc<File>, Symbol)>,
    /// The includes have once nested too deeply, so no file is entered recursively any more.
    runaway_recursion: bool,
    /// How often the search for any compiler has entered each guarded header.
    visits: FxHashMap<Symbol, usize>,
    forks: Vec<Fork>,
    conditions_in_doubt: usize,
    /// A macro invocation that a directive has interrupted.
    unfinished: Vec<Token>,
    /// By `#pragma push_macro`.
    pushed: FxHashMap<Symbol, Vec<Binding>>,
}

impl<'a> Preprocessor<'a> {
    fn new(
        goal: Goal,
        options: &Options,
        files: &'a mut dyn Files,
        sink: &'a mut dyn Sink,
    ) -> Self {
        let mut macros = Macros::new(options.is_cpp());
        macros.exact = goal == Goal::OneDevice;
        macros.incomplete = goal == Goal::IncludesOfAnyCompiler;
        Preprocessor {
            cx: Context::default(),
            macros,
            files,
            goal,
            sink,
            output: Output::new(),
            is_expanded: false,
            frame: Frame::default(),
            includers: Vec::new(),
            parsed: FxHashMap::default(),
            runaway_recursion: false,
            visits: FxHashMap::default(),
            forks: Vec::new(),
            conditions_in_doubt: 0,
            unfinished: Vec::new(),
            pushed: FxHashMap::default(),
        }
    }

    /// Whether only the includes are wanted.
    fn is_visiting(&self) -> bool {
        matches!(self.goal, Goal::Includes | Goal::IncludesOfAnyCompiler)
    }

    /// Reads the directives of the `prelude`, those of the options, and then the source.
    fn run(&mut self, prelude: &[u8], options: &Options, source: &[u8]) -> Result<(), Error> {
        // Each option is a file of its own, so that a comment or a backslash in one ends with it.
        let mut directives = [prelude, BUILT_IN_DIRECTIVES].into_iter().chain(options.directives());
        let outcome = directives.try_for_each(|text| self.read(text, 0));
        outcome.and_then(|()| self.read(source, 1)).map_err(|fault| self.locate(fault))
    }

    fn locate(&self, fault: Fault) -> Error {
        let name = self.frame.name.map(|name| String::from_utf8_lossy(self.cx.spellings.of(name)));
        let line = self.cx.line.wrapping_add(self.frame.line_shift);
        Error { at: Location { file: name.map(Into::into), line }, fault }
    }

    fn read(&mut self, source: &[u8], first_line: u32) -> Result<(), Fault> {
        self.cx.line = first_line;
        self.frame = Frame::new(Rc::new(File::new(source, first_line, &mut self.cx)?));
        loop {
            self.cx.spend(1)?;
            self.cx.line_shift = self.frame.line_shift;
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
        let has_extensions = matches!(self.goal, Goal::OneDevice | Goal::IncludesOfAnyCompiler);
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
            SectionKind::IncludeNext | SectionKind::Import if has_extensions => {
                self.frame.steps.push(Step::Include(index));
            }
            SectionKind::IncludeNext => return Err(Fault::Unsupported("#include_next")),
            SectionKind::Import => return Err(Fault::Unsupported("#import")),
            SectionKind::Line => self.set_line(file, section)?,
            SectionKind::Pragma => self.pragma(tokens)?,
            SectionKind::Error => {
                let message: Vec<u8> = self.cx.spellings.join(tokens).collect();
                self.cx.spend(message.len())?;
                return Err(Fault::Directive(String::from_utf8_lossy(&message).into_owned()));
            }
            SectionKind::Unknown if self.macros.exact => {
                return Err(Fault::Syntax("unknown directive"));
            }
            SectionKind::Unknown => {
                // Like `#embed`, it may read the file that it names.
                if let Some(name) = self.header_name(tokens).ok().filter(|name| name.is_valid) {
                    self.files.exists(self.current_include(), &name, Usage::Bytes);
                }
                return Err(Fault::Unsupported("this directive"));
            }
            SectionKind::Ignored => {}
            SectionKind::Invalid(cause) => return Err(Fault::Syntax(cause)),
        }
        Ok(())
    }

    /// Carries out `#line` (C99 6.10.4).
    fn set_line(&mut self, file: &File, section: &Section) -> Result<(), Fault> {
        self.macros.oracle.forget_guesses();
        let tokens = Expander::new(file.tokens(section), &mut self.macros, &mut self.cx).all()?;
        let mut words = tokens.iter().map(|token| self.cx.spellings.of(token.symbol));
        let number = words.next().and_then(|word| str::from_utf8(word).ok()?.parse::<u32>().ok());
        let number = number.ok_or(Fault::Syntax("#line lacks its number"))?;
        let last_line = file.tokens[section.range.end - 1].line;
        self.frame.line_shift = number.wrapping_sub(last_line + 1);
        if let Some([b'"', name @ .., b'"']) = words.next() {
            let name = name.to_vec();
            self.frame.name =
                (name != MAIN_SOURCE.as_bytes()).then(|| self.cx.spellings.intern(&name));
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
