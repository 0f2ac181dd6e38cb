//! Functions, types, variables, members and parameters, and the edits that drop unused ones.

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Code, Edit, Span, is_name, is_type};
use crate::flow::reach;

pub(crate) struct Function {
    pub(crate) name: String,
    pub(crate) is_kernel: bool,
    /// The bracket before its parameters.
    opener: usize,
    pub(super) body: Span,
}

impl Code {
    /// The directives, declarations and functions outside all functions.
    pub(super) fn items(&self) -> Vec<(Span, Option<Function>)> {
        let (mut items, mut start, mut opener, mut has_value) = (Vec::new(), 0, None, false);
        for at in self.outer(0..self.len()) {
            let function = match (self.at(at), opener) {
                ("{", Some(opener)) if !has_value => Some(Function {
                    name: self.at(opener - 1).into(),
                    is_kernel: (start..opener)
                        .any(|at| matches!(self.at(at), "kernel" | "__kernel")),
                    opener,
                    body: self.inside(at),
                }),
                (";", _) => None,
                (word, _) if word.starts_with('#') && at == start => None,
                (word, _) => {
                    let is_list = word == "(" && at > start && self.at(at - 1) != "__attribute__";
                    opener = opener.or(is_list.then_some(at));
                    has_value |= word == "=";
                    continue;
                }
            };
            items.push((start..self.after(at), function));
            (start, opener, has_value) = (self.after(at), None, false);
        }
        items
    }

    pub(crate) fn functions(&self) -> Vec<Function> {
        self.items().into_iter().filter_map(|(_, function)| function).collect()
    }

    /// The position of the name in one declarator.
    fn declarator_name(&self, span: Span) -> Option<usize> {
        let before = self.outer(span).take_while(|&at| self.at(at) != "=");
        before.filter(|&at| is_name(self.at(at)) && self.at(at) != "__attribute__").last()
    }

    /// The names that a declaration brings in, with its tag and its enumerators.
    pub(super) fn declared(&self, span: Span) -> Vec<&str> {
        let mut parts = self.split(span.clone(), ",");
        if let Some(brace) = self.find(span.clone(), "{").filter(|&at| at > span.start) {
            parts.push(brace - 1..brace);
            if self.find(span, "enum").is_some() {
                parts.extend(self.split(self.inside(brace), ","));
            }
        }
        let names = parts.into_iter().filter_map(|part| self.declarator_name(part));
        names.map(|at| self.at(at)).filter(|&name| !is_type(name) && name != "enum").collect()
    }

    /// An edit to drop each outer declaration or function that these kernels do not lead to.
    pub(crate) fn without_unreachable(&self, kernels: &[String]) -> Vec<Edit> {
        let (items, mut owners) = (self.items(), FxHashMap::<&str, Vec<usize>>::default());
        let mut roots = Vec::new();
        for (index, (span, function)) in items.iter().enumerate() {
            let names =
                function.as_ref().map_or_else(|| self.declared(span.clone()), |it| vec![&it.name]);
            names.into_iter().for_each(|name| owners.entry(name).or_default().push(index));
            let is_wanted =
                |it: &Function| kernels.contains(&it.name) || (kernels.is_empty() && it.is_kernel);
            let is_root = function.as_ref().is_some_and(is_wanted);
            roots.extend((is_root || self.at(span.start).starts_with('#')).then_some(index));
        }
        let reached = reach(items.len(), roots, |index| {
            let used = items[index].0.clone().filter_map(|at| owners.remove(self.at(at)));
            Vec::from_iter(used.flatten())
        });
        let unreached = items.iter().zip(reached).filter(|(_, is_reached)| !is_reached);
        unreached.map(|((span, _), _)| Edit::remove(span.clone())).collect()
    }

    /// The declarations of members and of local variables, each with the span that could use it.
    fn inner_declarations(&self) -> Vec<(Span, Span)> {
        let mut found = Vec::new();
        for (span, function) in self.items() {
            if let Some(function) = function {
                let listed = self.statements(&function).into_iter();
                found.extend(
                    listed.filter_map(|it| Some((it.span.clone(), it.span.end..it.block_end?))),
                );
            } else if let Some(brace) = self.find(span.clone(), "{")
                && ["=", "enum"].iter().all(|word| self.find(span.start..brace, word).is_none())
            {
                let members = self.block(self.inside(brace)).into_iter();
                found.extend(members.map(|member| (member, span.end..self.len())));
            }
        }
        found.retain(|(span, _)| self.is_declaration(span));
        found.sort_by_key(|(span, _)| span.start);
        found
    }

    /// An edit to drop each member or variable that nothing uses, or only others of these do.
    pub(crate) fn without_unused(&self) -> Vec<Edit> {
        let mut uses = FxHashMap::<&str, Vec<usize>>::default();
        (0..self.len()).for_each(|at| uses.entry(self.at(at)).or_default().push(at));
        let (mut is_gone, mut edits) = (vec![false; self.len()], Vec::new());
        for (span, scope) in self.inner_declarations().into_iter().rev() {
            let is_used = |name: &&str| {
                let later = &uses[name][uses[name].partition_point(|&at| at < scope.start)..];
                later.iter().take_while(|&&at| at < scope.end).any(|&at| !is_gone[at])
            };
            if !self.declared(span.clone()).iter().any(is_used) {
                is_gone[span.clone()].fill(true);
                edits.push(Edit::remove(span));
            }
        }
        edits.reverse();
        edits
    }

    /// Edits that turn `int a, *b;` into `int a; int *b;`, so that each can be dropped alone.
    pub(crate) fn separations(&self) -> Vec<Edit> {
        let separate = |(span, _): (Span, Span)| {
            let parts = self.split(span.clone(), ",");
            let name = self.declarator_name(parts.first()?.clone())?;
            let specifiers = span.start..self.find(span.start..name, "*").unwrap_or(name);
            let with = [vec![";".into()], self.copy(specifiers.clone())].concat();
            let commas = parts[1..].iter().map(|part| (part.start - 1..part.start, with.clone()));
            (parts.len() > 1 && self.find(specifiers, "{").is_none())
                .then(|| Edit(commas.collect()))
        };
        self.inner_declarations().into_iter().filter_map(separate).collect()
    }

    /// Edits that give private variables a first value. After them, dropping an assignment cannot
    /// make a kernel read a variable that nothing wrote.
    pub(crate) fn initialisations(&self) -> Vec<Edit> {
        const EXEMPT: [&str; 6] = ["=", ",", "local", "__local", "typedef", "event_t"];
        let statements = self.functions().into_iter().flat_map(|it| self.statements(&it));
        let initialise = |span: Span| {
            let has = |word| self.find(span.clone(), word).is_some();
            let name = self.declarator_name(span.clone())?;
            let is_number = is_type(self.at(name.checked_sub(1)?)) || has("*");
            let value: &[_] =
                if is_number && !has("[") { &["=", "0", ";"] } else { &["=", "{", "0", "}", ";"] };
            (self.is_declaration(&span) && !EXEMPT.into_iter().any(has))
                .then(|| Edit::write(span.end - 1..span.end, value))
        };
        statements.filter_map(|statement| initialise(statement.span)).collect()
    }

    /// An edit to drop each attribute and each outer directive.
    pub(crate) fn without_annotations(&self) -> Vec<Edit> {
        let attributes = (0..self.len()).filter(|&at| self.at(at) == "__attribute__");
        let directives = self.outer(0..self.len()).filter(|&at| self.at(at).starts_with('#'));
        let spans =
            attributes.map(|at| at..self.after(at + 1)).chain(directives.map(|at| at..at + 1));
        spans.map(Edit::remove).collect()
    }

    /// The parameters that a function does not use, each by its index, with an edit that drops it
    /// from the function and from every call. The last comes first.
    pub(crate) fn unused_parameters(&self, function: &Function) -> Vec<(usize, Edit)> {
        let used: FxHashSet<_> = function.body.clone().map(|at| self.at(at)).collect();
        let calls =
            (0..self.len()).filter(|&at| self.at(at) == function.name && self.at(at + 1) == "(");
        let lists: Vec<_> = calls.map(|at| self.split(self.inside(at + 1), ",")).collect();
        let mut unused = Vec::new();
        for (index, parameter) in
            self.split(self.inside(function.opener), ",").into_iter().enumerate()
        {
            let name = self.declarator_name(parameter).map(|at| self.at(at));
            if name.is_some_and(|name| name != "void" && !used.contains(name)) {
                let with_comma = |list: &Vec<Span>| match (list.get(index)?, list.get(index + 1)) {
                    (own, Some(next)) => Some(own.start..next.start),
                    (own, None) => Some(own.start - index.min(1)..own.end),
                };
                let spans = lists.iter().filter_map(with_comma);
                unused.push((index, Edit(spans.map(|span| (span, Vec::new())).collect())));
            }
        }
        unused.reverse();
        unused
    }
}
