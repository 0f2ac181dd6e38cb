//! A whole module: its structures, variables and functions.

use rustc_hash::FxHashSet;

use super::instruction::{Instruction, Op, alignment};
use super::places::{Metadata, unescape};
use super::syntax::{Operand, inside, operand, prefixed, split, take, take_type, token, tokens};
use crate::Space;

const FAST_MATH: [&str; 8] = ["fast", "nnan", "ninf", "nsz", "arcp", "contract", "afn", "reassoc"];

/// Names that are private to the module get its number, so that modules can be joined.
#[derive(Default)]
pub(crate) struct Module {
    pub(crate) types: Vec<(String, String)>,
    pub(crate) globals: Vec<Global>,
    pub(crate) functions: Vec<Function>,
}

pub(crate) struct Global {
    pub(crate) name: String,
    /// What the source calls it.
    pub(crate) label: String,
    pub(crate) space: Space,
    /// The value is empty in a declaration.
    pub(crate) initial: Operand,
    pub(crate) alignment: u64,
}

#[derive(Clone, Default)]
pub(crate) struct Function {
    pub(crate) name: String,
    pub(crate) returns: String,
    pub(crate) parameters: Vec<Operand>,
    /// Empty in a declaration.
    pub(crate) body: Vec<Instruction>,
    pub(crate) is_kernel: bool,
    /// Another definition may take its place.
    pub(crate) is_weak: bool,
    /// It reads and writes no memory.
    pub(crate) is_pure: bool,
    /// It is one of cltape's, so its findings belong to the line that calls it.
    pub(crate) is_built_in: bool,
}

struct Reader<'a> {
    prefix: String,
    private: FxHashSet<&'a str>,
    pure_groups: FxHashSet<&'a str>,
    metadata: Metadata<'a>,
}

fn has_word(text: &str, words: &[&str]) -> bool {
    tokens(text).any(|token| words.contains(&token))
}

/// The name that a line at the top level defines.
fn defined_name(line: &str) -> Option<&str> {
    tokens(line).find(|token| token.starts_with('@'))
}

impl Module {
    /// The error names a construct that the engine cannot run.
    pub(crate) fn parse(text: &str, number: usize) -> Result<Module, &'static str> {
        let reader = Reader::new(text, number);
        let (mut module, mut lines) = (Module::default(), text.lines());
        while let Some(line) = lines.next() {
            match token(line) {
                "define" => {
                    let body = lines.by_ref().take_while(|line| *line != "}");
                    let body = body.filter(|line| !line.is_empty());
                    let body =
                        body.map(|line| reader.instruction(line)).collect::<Result<_, _>>()?;
                    module.functions.push(Function { body, ..reader.function(line) });
                }
                "declare" => module.functions.push(reader.function(line)),
                "module" => return Err("inline assembly"),
                name if name.starts_with('%') => {
                    let line = reader.clean(line);
                    let definition = line.split_once(" = type ");
                    module.types.extend(definition.map(|(name, body)| (name.into(), body.into())));
                }
                name if name.starts_with('@') && !name.starts_with("@llvm.") => {
                    module.globals.push(reader.global(line).ok_or("aliases")?);
                }
                _ => {}
            }
        }
        Ok(module)
    }
}

impl<'a> Reader<'a> {
    fn new(text: &'a str, number: usize) -> Reader<'a> {
        let (mut private, mut pure_groups) = (FxHashSet::default(), FxHashSet::default());
        for line in text.lines() {
            let (first, rest) = take(line);
            let is_private = |text| matches!(take(text).0, "internal" | "private");
            match line.as_bytes().first() {
                Some(b'%') => private.extend([first]),
                Some(b'@') if is_private(take(rest).1) => private.extend([first]),
                Some(b'd') if is_private(rest) => private.extend(defined_name(line)),
                Some(b'a') if rest.contains("readnone") || rest.contains("memory(none)") => {
                    pure_groups.extend([token(rest)]);
                }
                _ => {}
            }
        }
        let metadata = Metadata::read(text, number);
        Reader { prefix: format!("m{number}."), private, pure_groups, metadata }
    }

    /// The line without its metadata and what belongs to SPIR, and with private names made unique.
    fn clean(&self, mut line: &str) -> String {
        let mut clean = String::with_capacity(line.len());
        while !line.is_empty() {
            let first = token(line);
            line = &line[first.len()..];
            match first {
                _ if first.starts_with(['!', ';']) => break,
                "addrspace" => line = &line[take(line).0.len()..],
                "addrspacecast" => clean.push_str("bitcast"),
                // From version 17, clang gives images, samplers and events such types.
                "target" => {
                    line = &line[take(line).0.len()..];
                    clean.push_str("ptr");
                }
                _ if first.starts_with('#') || FAST_MATH.contains(&first) => {}
                _ if self.private.contains(first) => clean.push_str(&prefixed(first, &self.prefix)),
                _ => clean.push_str(first),
            }
        }
        clean.truncate(clean.trim_end_matches([' ', ',']).len());
        clean
    }

    fn instruction(&self, line: &str) -> Result<Instruction, &'static str> {
        if !line.starts_with(' ') {
            return Ok(Instruction::new(None, Op::Label(token(line).to_owned()), None));
        }
        let attached = |label| line.rsplit_once(label).map(|(_, after)| token(after));
        let place = attached("!dbg ").and_then(|id| self.metadata.place(id));
        if attached("!llvm.loop ").is_some_and(|id| self.metadata.unrolls(id)) {
            return Ok(Instruction::new(None, Op::UnrolledLoop(self.clean(line)), place));
        }
        Instruction::parse(&self.clean(line), place)
    }

    fn function(&self, line: &str) -> Function {
        let (keyword, mut rest) = take(line);
        while rest.starts_with('!') {
            rest = take(rest).1;
        }
        let clean = self.clean(rest);
        let (returns, rest) = take_type(&clean);
        let (name, rest) = take(rest);
        let parameters = split(inside(take(rest).0)).into_iter().filter(|part| *part != "...");
        let mut parameters: Vec<_> = parameters.map(operand).collect();
        if keyword == "declare" {
            (0..).zip(&mut parameters).for_each(|(index, of)| of.value = format!("%p{index}"));
        }
        Function {
            name: name.to_owned(),
            returns: returns.to_owned(),
            parameters,
            is_kernel: has_word(line, &["spir_kernel"]),
            is_weak: has_word(line, &["available_externally", "linkonce_odr", "weak_odr", "weak"]),
            is_pure: tokens(line).any(|token| self.pure_groups.contains(token)),
            ..Function::default()
        }
    }

    fn global(&self, line: &str) -> Option<Global> {
        let space = match line.split_once("addrspace(").map(|(_, after)| token(after)) {
            Some("1") => Space::Global,
            Some("3") => Space::Local,
            _ => Space::Constant,
        };
        let clean = self.clean(line);
        let (name, mut rest) = take(&clean);
        let is_declaration = take(take(rest).1).0 == "external";
        while !matches!(token(rest), "global" | "constant") {
            rest = Some(take(rest).1).filter(|rest| !rest.is_empty())?;
        }
        let mut initial = operand(rest);
        if is_declaration {
            initial.value.clear();
        }
        // clang calls the variable `tile` of the kernel `k` "k.tile", and a second one "k.tile.1".
        let mut parts = token(line)[1..].trim_matches('"').rsplit('.');
        let label = unescape(parts.find(|part| part.parse::<u32>().is_err()).unwrap_or(""));
        Some(Global { name: name.to_owned(), label, space, initial, alignment: alignment(&clean) })
    }
}
