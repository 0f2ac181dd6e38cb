//! Cuts the preprocessor's output into declarations, for every device at once.
//!
//! A *path* is one way through the conditions that depend on the device. Each path collects the
//! tokens of its current declaration, and two paths become one when they have collected the same.

use rustc_hash::FxHashMap;

use super::collector::{self, Collector};
use crate::context::Context;
use crate::decision::Assumption;
use crate::error::Fault;
use crate::limits;
use crate::preprocess::{Sink, Variant};
use crate::syntax::{Symbol, Token};

/// What a path has collected. Inside a function this is little more than the number of open braces,
/// so paths through a body merge at once.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
struct Position {
    brace_depth: usize,
    /// The program-scope declaration so far, with nothing between its braces.
    declaration: Vec<Symbol>,
    /// Within braces, a `static` or `extern` declaration so far, or a qualifier that may start one.
    inner: Vec<Symbol>,
    inner_is_static: bool,
}

impl Position {
    fn read(
        &mut self,
        token: &Token,
        collector: &mut Collector,
        cx: &mut Context,
    ) -> Result<(), Fault> {
        collector.uses_printf |= token.symbol == Symbol::PRINTF;
        if self.brace_depth > 0 {
            return self.read_in_braces(token, collector, cx);
        }
        match token.symbol.to_byte() {
            Some(b';') => {
                cx.line = token.line;
                self.declaration.push(token.symbol);
                collector.declare(&self.declaration, cx)?;
                self.declaration.clear();
            }
            Some(b'{') => {
                cx.line = token.line;
                self.brace_depth = 1;
                let is_function = collector::starts_function_body(&self.declaration, cx)?;
                self.declaration.extend([token.symbol, Symbol::from_byte(b'}')]);
                if is_function {
                    collector.declare(&self.declaration, cx)?;
                    self.declaration.clear();
                }
            }
            _ => self.declaration.push(token.symbol),
        }
        Ok(())
    }

    fn read_in_braces(
        &mut self,
        token: &Token,
        collector: &mut Collector,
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
            self.inner.push(token.symbol);
            collector.declare_static(&self.inner, cx)?;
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

pub(super) struct Paths {
    paths: Vec<Path>,
    /// For each open fork, the paths of the side that is not being read.
    waiting: Vec<Vec<Path>>,
    pub(super) collector: Collector,
}

impl Paths {
    pub(super) fn new() -> Paths {
        Paths { paths: vec![Path::default()], waiting: Vec::new(), collector: Collector::default() }
    }
}

impl Sink for Paths {
    fn text(&mut self, tokens: &[Token], cx: &mut Context) -> Result<(), Fault> {
        for statement in tokens.split_inclusive(|token| token.is(b';')) {
            cx.spend(statement.len() * self.paths.len())?;
            for path in &mut self.paths {
                for token in statement {
                    path.position.read(token, &mut self.collector, cx)?;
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
