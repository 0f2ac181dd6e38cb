//! The edits that make expressions simpler. Each makes its expression shorter, or a constant.

use super::{Code, Edit, Span, ends_operand, is_name, is_type};

/// The binary operators, from the loosest to the tightest (C99 6.5).
const OPERATORS: [&str; 13] = [
    ",",
    "= += -= *= /= %= <<= >>= &= ^= |=",
    "?",
    "||",
    "&&",
    "|",
    "^",
    "&",
    "== !=",
    "< > <= >=",
    "<< >>",
    "+ -",
    "* / %",
];
const ASSIGNMENT: usize = 1;
const CONDITIONAL: usize = 2;

/// What may take the place of an expression.
#[derive(Clone, Copy, PartialEq)]
enum Use {
    Value,
    /// A whole statement, or the inside of parentheses. A constant there would be no progress.
    Effect,
    /// It is assigned to, so only its indices can change.
    Target,
}

impl Code {
    fn is_cast(&self, opener: usize) -> bool {
        let inside = self.inside(opener);
        let is_type_name =
            is_type(self.at(inside.start)) || self.at(inside.end.wrapping_sub(1)) == "*";
        self.at(opener) == "(" && (is_type_name || is_name(self.at(self.after(opener))))
    }

    /// The loosest operator and its level. Of a chain of them it is the middle one, so that a long
    /// sum is halved in one step.
    fn operator(&self, span: Span) -> Option<(usize, usize)> {
        let (mut found, mut has_operand) = (Vec::new(), false);
        for at in self.outer(span) {
            let level = OPERATORS.iter().position(|all| all.split(' ').any(|it| it == self.at(at)));
            found.extend(level.filter(|_| has_operand).map(|level| (at, level)));
            has_operand = ends_operand(self.at(self.after(at) - 1)) && !self.is_cast(at);
        }
        let loosest = found.iter().map(|&(_, level)| level).min()?;
        found.retain(|&(_, level)| level == loosest);
        Some(found[if matches!(loosest, ASSIGNMENT | CONDITIONAL) { 0 } else { found.len() / 2 }])
    }

    /// The outermost expressions. Those of a loop's head are left out, lest the loop never end.
    fn roots(&self) -> Vec<(Span, Use)> {
        let mut roots = Vec::new();
        let value =
            |span: Span| Some((self.find(span.clone(), "=")? + 1..span.end - 1, Use::Value));
        for (item, function) in self.items() {
            let Some(function) = function else {
                roots.extend(value(item));
                continue;
            };
            for span in self.statements(&function).into_iter().map(|statement| statement.span) {
                roots.extend(match self.at(span.start) {
                    _ if self.is_declaration(&span) => value(span),
                    "if" | "switch" => Some((self.inside(span.start + 1), Use::Value)),
                    "return" => Some((span.start + 1..span.end - 1, Use::Value)),
                    "for" | "while" | "do" | "goto" => None,
                    _ if self.at(span.end - 1) != ";" => None,
                    _ => Some((span.start..span.end - 1, Use::Effect)),
                });
            }
        }
        roots.sort_by_key(|(span, _)| span.start);
        roots
    }

    fn zero(&self, span: Span) -> Option<Edit> {
        match (self.at(span.start), span.len()) {
            (_, 0) | ("0" | "1", 1) | ("{", ..=3) => None,
            ("{", _) => Some(Edit::write(span, &["{", "0", "}"])),
            (word, 1) if !is_name(word) => Some(Edit::write(span, &["1"])),
            _ => Some(Edit::write(span, &["0"])),
        }
    }

    /// An edit to make each initial, returned or tested value zero.
    pub(crate) fn zeroings(&self) -> Vec<Edit> {
        let values =
            self.roots().into_iter().filter(|(span, how)| *how == Use::Value && span.len() > 1);
        values.filter_map(|(span, _)| self.zero(span)).collect()
    }

    /// Edits that put a constant or an operand in the place of an expression. Those of an expression
    /// come before those of its parts, so making one leaves the list before it as it was.
    pub(crate) fn simplifications(&self) -> Vec<Edit> {
        let (mut due, mut edits) = (self.roots(), Vec::new());
        due.reverse();
        while let Some((span, how)) = due.pop() {
            if how == Use::Value {
                edits.extend(self.zero(span.clone()));
            }
            let (substitutes, parts) = self.parts(span.clone(), how);
            edits.extend(substitutes.into_iter().map(|part| self.keep(span.clone(), part)));
            due.extend(parts.into_iter().rev().filter(|(part, _)| !part.is_empty()));
        }
        edits
    }

    /// The parts that could stand for an expression, and those that could be made simpler.
    fn parts(&self, span: Span, how: Use) -> (Vec<Span>, Vec<(Span, Use)>) {
        let values = |parts: &[Span]| parts.iter().map(|it| (it.clone(), Use::Value)).collect();
        if let Some((at, level)) = self.operator(span.clone()) {
            let (left, right) = (span.start..at, at + 1..span.end);
            return match (level, self.find(right.clone(), ":")) {
                (ASSIGNMENT, _) => (Vec::new(), vec![(left, Use::Target), (right, Use::Value)]),
                (CONDITIONAL, Some(colon)) => {
                    let parts = [left, at + 1..colon, colon + 1..span.end];
                    (parts[1..].to_vec(), values(&parts))
                }
                _ => (vec![left.clone(), right.clone()], values(&[left, right])),
            };
        }
        let (first, rest) = (self.at(span.start), self.after(span.start)..span.end);
        if first == "(" && rest.is_empty() {
            let inside = self.inside(span.start);
            let is_needless = self.operator(inside.clone()).is_none();
            let (substitutes, how) = (is_needless.then(|| inside.clone()), Use::Effect);
            return (Vec::from_iter(substitutes), vec![(inside, how)]);
        }
        if (self.is_cast(span.start) || matches!(first, "-" | "!" | "~")) && how != Use::Target {
            return (vec![rest.clone()], vec![(rest, Use::Effect)]);
        }
        let is_group = |&at: &usize| self.after(at) > at + 1 && !self.is_cast(at);
        let groups = self.outer(span.clone()).filter(is_group);
        let inner: Vec<_> = groups.flat_map(|at| self.split(self.inside(at), ",")).collect();
        let is_call = self.at(span.start + 1) == "(" && self.after(span.start + 1) == span.end;
        let substitutes = if is_call && how == Use::Value { inner.clone() } else { Vec::new() };
        (substitutes, values(&inner))
    }
}
