//! Cutting the preprocessor's output into declarations, along every path that a device could take.

use rustc_hash::FxHashMap;

use super::Analysis;
use super::findings::{self, Findings};
use crate::context::Context;
use crate::decision::Assumption;
use crate::error::Fault;
use crate::limits;
use crate::preprocess::{Sink, Variant};
use crate::syntax::{Symbol, Token};

/// All that reading has to remember. Inside a function it is little more than the depth, which is
/// why paths through a body merge at once.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
struct Position {
    brace_depth: usize,
    /// The program-scope declaration so far, with `{` for anything in braces.
    declaration: Vec<Symbol>,
    /// Within braces, a `static` or `extern` declaration so far, or a qualifier that may start one.
    inner: Vec<Symbol>,
    inner_is_static: bool,
}

impl Position {
    fn read(
        &mut self,
        token: &Token,
        findings: &mut Findings,
        cx: &mut Context,
    ) -> Result<(), Fault> {
        findings.uses_printf |= token.symbol == Symbol::PRINTF;
        if self.brace_depth > 0 {
            return self.read_in_braces(token, findings, cx);
        }
        match token.symbol.to_byte() {
            Some(b';') => {
                cx.line = token.line;
                findings.declare(&self.declaration, cx)?;
                self.declaration.clear();
            }
            Some(b'{') => {
                cx.line = token.line;
                self.brace_depth = 1;
                if findings::starts_function_body(&self.declaration, cx)? {
                    findings.define_function(&self.declaration, cx)?;
                    self.declaration.clear();
                } else {
                    self.declaration.push(token.symbol);
                }
            }
            _ => self.declaration.push(token.symbol),
        }
        Ok(())
    }

    fn read_in_braces(
        &mut self,
        token: &Token,
        findings: &mut Findings,
        cx: &mut Context,
    ) -> Result<(), Fault> {
        let byte = token.symbol.to_byte();
        match byte {
            Some(b'{') => self.brace_depth += 1,
            Some(b'}') => self.brace_depth -= 1,
            _ => {}
        }
        self.inner_is_static |= matches!(token.symbol, Symbol::STATIC | Symbol::EXTERN);
        if !self.inner_is_static {
            match token.symbol {
                Symbol::CONST | Symbol::CONSTANT | Symbol::RESERVED_CONSTANT => {
                    self.inner.push(token.symbol)
                }
                _ => self.inner.clear(),
            }
        } else if byte == Some(b';') || self.brace_depth == 0 {
            findings.declare_static(&self.inner, cx)?;
            self.inner.clear();
            self.inner_is_static = false;
        } else {
            self.inner.push(token.symbol);
        }
        Ok(())
    }
}

#[derive(Clone, Default)]
struct Path {
    position: Position,
    /// What is true of every device that is here. This keeps a macro that stands for `float` or
    /// `double` the same throughout a signature, rather than doubling the paths at each use.
    assumptions: Vec<Assumption>,
}

impl Path {
    fn size(&self) -> usize {
        1 + self.position.declaration.len() + self.position.inner.len() + self.assumptions.len()
    }
}

/// The paths that allow the assumptions, narrowed to them.
fn narrow(
    paths: &[Path],
    assumptions: &[Assumption],
    cx: &mut Context,
) -> Result<Vec<Path>, Fault> {
    let mut narrowed = Vec::new();
    for path in paths {
        cx.spend(path.size() + path.assumptions.len() * assumptions.len())?;
        if !assumptions.iter().any(|new| path.assumptions.contains(&new.opposite())) {
            let mut copy = path.clone();
            copy.assumptions
                .extend(assumptions.iter().filter(|new| !path.assumptions.contains(new)));
            narrowed.push(copy);
        }
    }
    Ok(narrowed)
}

/// Makes one path of those at the same position, assuming only what they all do.
fn merge(paths: &mut Vec<Path>, cx: &mut Context) -> Result<(), Fault> {
    if paths.len() < 2 {
        return Ok(());
    }
    let mut firsts = FxHashMap::default();
    let mut merged: Vec<Path> = Vec::new();
    for path in paths.iter() {
        cx.spend(8 + path.size())?;
        let index = *firsts.entry(&path.position).or_insert(merged.len());
        match merged.get_mut(index) {
            Some(first) => {
                cx.spend(first.assumptions.len() * path.assumptions.len())?;
                first.assumptions.retain(|assumption| path.assumptions.contains(assumption));
            }
            None => merged.push(path.clone()),
        }
    }
    *paths = merged;
    limits::VARIANTS.check(paths.len())
}

pub(super) struct Reader {
    paths: Vec<Path>,
    /// For each open fork, the paths of the side that is not being read.
    waiting: Vec<Vec<Path>>,
    findings: Findings,
}

impl Reader {
    pub(super) fn new() -> Reader {
        Reader { paths: vec![Path::default()], waiting: Vec::new(), findings: Findings::default() }
    }

    pub(super) fn finish(self) -> Analysis {
        self.findings.finish()
    }
}

impl Sink for Reader {
    fn text(&mut self, tokens: &[Token], cx: &mut Context) -> Result<(), Fault> {
        for statement in tokens.split_inclusive(|token| token.is(b';')) {
            cx.spend(statement.len() * self.paths.len())?;
            for path in &mut self.paths {
                for token in statement {
                    path.position.read(token, &mut self.findings, cx)?;
                }
            }
            merge(&mut self.paths, cx)?;
        }
        Ok(())
    }

    fn variants(&mut self, variants: &[Variant], cx: &mut Context) -> Result<(), Fault> {
        let before = std::mem::take(&mut self.paths);
        let mut after = Vec::new();
        for variant in variants {
            self.paths = narrow(&before, &variant.assumptions, cx)?;
            self.text(&variant.tokens, cx)?;
            after.append(&mut self.paths);
        }
        self.paths = after;
        merge(&mut self.paths, cx)
    }

    fn fork(&mut self, assumption: Assumption, cx: &mut Context) -> Result<(), Fault> {
        self.waiting.push(narrow(&self.paths, &[assumption.opposite()], cx)?);
        self.paths = narrow(&self.paths, &[assumption], cx)?;
        Ok(())
    }

    fn flip(&mut self) {
        if let Some(other_side) = self.waiting.last_mut() {
            std::mem::swap(&mut self.paths, other_side);
        }
    }

    fn join(&mut self, cx: &mut Context) -> Result<(), Fault> {
        self.paths.splice(..0, self.waiting.pop().unwrap_or_default());
        merge(&mut self.paths, cx)
    }

    fn abandon(&mut self) {
        self.paths.clear();
    }
}
