//! The statements of a function, and the edits that drop or unwrap them.

use super::{Code, Edit, Function, Span, is_name};

pub(super) struct Statement {
    pub(super) span: Span,
    /// How many statements hold it.
    depth: usize,
    /// The end of its block, unless it is the body of a branch or a loop.
    pub(super) block_end: Option<usize>,
}

const KEYWORDS: [&str; 10] =
    ["if", "else", "for", "while", "do", "switch", "case", "return", "goto", "sizeof"];

pub(super) fn is_keyword(token: &str) -> bool {
    KEYWORDS.contains(&token)
}

impl Code {
    /// A label counts as a statement of its own. A directive does too.
    fn statement_end(&self, mut start: usize, limit: usize) -> usize {
        // For each `if` and `do` that is open, the word that may follow its body.
        let mut awaited = Vec::new();
        loop {
            let until = |text| self.find(start..limit, text).map_or(limit, |at| at + 1);
            let mut end = match self.at(start) {
                _ if start >= limit => return limit,
                word @ ("if" | "for" | "while" | "switch") => {
                    awaited.extend((word == "if").then_some("else"));
                    start = self.after(start + 1);
                    continue;
                }
                "do" => {
                    awaited.push("while");
                    start += 1;
                    continue;
                }
                "{" => self.after(start),
                word if word.starts_with('#') => start + 1,
                word if word == "case" || self.at(start + 1) == ":" => until(":"),
                _ => until(";"),
            };
            loop {
                match awaited.pop() {
                    None => return end.min(limit),
                    Some("while") => end = self.after(end + 1) + 1,
                    Some(word) if self.at(end) == word => break start = end + 1,
                    Some(_) => {}
                }
            }
        }
    }

    /// The statements or member declarations between two braces.
    pub(super) fn block(&self, span: Span) -> Vec<Span> {
        let next = |start| (start < span.end).then(|| start..self.statement_end(start, span.end));
        std::iter::successors(next(span.start), |last| next(last.end)).collect()
    }

    /// The branches of an `if`, or the body of a loop or a `switch`.
    fn bodies(&self, span: &Span) -> Vec<Span> {
        let start = match self.at(span.start) {
            "if" | "for" | "while" | "switch" => self.after(span.start + 1),
            "do" => span.start + 1,
            _ => return Vec::new(),
        };
        let first = start..self.statement_end(start, span.end);
        let has_else = self.at(span.start) == "if" && self.at(first.end) == "else";
        let second = has_else.then(|| first.end + 1..span.end);
        [first].into_iter().chain(second).filter(|body| !body.is_empty()).collect()
    }

    /// Outer statements come before inner ones.
    pub(super) fn statements(&self, function: &Function) -> Vec<Statement> {
        let listed = |block: Span, depth| {
            let block_end = Some(block.end);
            self.block(block).into_iter().map(move |span| Statement { span, depth, block_end })
        };
        let (mut all, mut next) = (Vec::from_iter(listed(function.body.clone(), 0)), 0);
        while let Some(Statement { span, depth, .. }) = all.get(next) {
            let (span, depth) = (span.clone(), depth + 1);
            if self.at(span.start) == "{" {
                all.extend(listed(self.inside(span.start), depth));
            }
            let bodies = self.bodies(&span).into_iter();
            all.extend(bodies.map(|span| Statement { span, depth, block_end: None }));
            next += 1;
        }
        all
    }

    pub(super) fn is_declaration(&self, span: &Span) -> bool {
        let second = (span.start + 1..span.end).find(|&at| self.at(at) != "*");
        let first = self.at(span.start);
        matches!(first, "__attribute__" | "struct" | "union" | "enum")
            || (is_name(first)
                && !is_keyword(first)
                && second.is_some_and(|at| is_name(self.at(at))))
    }

    /// An edit to drop each statement at one depth, or `None` if none is that deep. A declaration
    /// stays until nothing uses it, and the last `return` always does.
    pub(crate) fn without_statements(&self, of: &Function, depth: usize) -> Option<Vec<Edit>> {
        let mut statements = self.statements(of);
        statements.retain(|statement| statement.depth == depth);
        let drop = |Statement { span, block_end, .. }: &Statement| match self.at(span.start) {
            _ if self.is_declaration(span) => None,
            "return" if span.end == of.body.end && depth == 0 && span.len() > 2 => None,
            _ if block_end.is_some() => Some(Edit::remove(span.clone())),
            "{" => None,
            _ => Some(Edit::write(span.clone(), &["{", "}"])),
        };
        (!statements.is_empty()).then(|| statements.iter().filter_map(drop).collect())
    }

    /// Edits that put a body in the place of its branch, loop or block.
    pub(crate) fn unwrappings(&self) -> Vec<Edit> {
        let mut edits = Vec::new();
        for function in self.functions() {
            for Statement { span, block_end, .. } in self.statements(&function) {
                let (bodies, head) = (self.bodies(&span), self.inside(span.start + 1));
                match (self.at(span.start), &bodies[..]) {
                    ("{", _) if block_end.is_some() => {
                        edits.push(self.keep(span.clone(), self.inside(span.start)));
                    }
                    ("for", [body]) => {
                        let first = self.find(head.clone(), ";").map_or(head.start, |at| at + 1);
                        let (first, body) = (self.copy(head.start..first), self.copy(body.clone()));
                        let block = [vec!["{".into()], first, body, vec!["}".into()]].concat();
                        edits.push(Edit(vec![(span, block)]));
                    }
                    _ => {
                        edits.extend(bodies.iter().map(|it| self.keep(span.clone(), it.clone())));
                        let second = bodies.get(1).map(|body| body.start - 1..body.end);
                        edits.extend(second.map(Edit::remove));
                    }
                }
            }
        }
        edits
    }
}
