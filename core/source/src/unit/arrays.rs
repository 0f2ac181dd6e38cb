//! Pointers that are passed for array parameters.
//!
//! In OpenCL C 1.x, `int *p` and `int v[4]` are the same parameter. To a compiler with the generic
//! address space, the first is generic and the second is private, so it refuses `p` for `v`.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::error::Location;
use crate::parser::types::Shape;
use crate::parser::words::{Word, Words, attribute};
use crate::parser::{Declaration, Declarator, Parser};

/// A call that passes a pointer parameter of its own function for an array parameter. Neither
/// parameter names an address space. The argument is `p`, `p + i`, `&p[i]`, `p->a` or `&p->a`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct PointerForArray {
    pub at: Location,
    /// The function that is called.
    pub function: String,
    pub pointer: String,
    /// The type of the array's elements.
    pub element: String,
}

#[derive(Default)]
struct Finder<'a> {
    /// For each function, the element type of each parameter that is such an array.
    arrays: FxHashMap<&'a str, Vec<Option<String>>>,
    /// A type names the private address space, so `p->a` may be a private pointer.
    has_private_type: bool,
}

/// What a pointer or an array holds, if that is data with no address space.
fn element<'a>(Declarator { ty, .. }: &'a Declarator) -> Option<&'a str> {
    let Shape::Pointer(pointee) = ty.shape else { return None };
    let has_space = pointee.space.is_some() || pointee.is_private_or_generic;
    let is_plain = !has_space && !pointee.is_uncertain && !ty.qualifiers.is_uncertain;
    ty.resolved_name.strip_suffix('*').filter(|name| is_plain && !name.ends_with('*'))
}

pub(super) fn find(mut words: Words) -> Option<PointerForArray> {
    let (mut parser, mut finder) = (Parser::default(), Finder::default());
    while !words.is_empty() {
        let start = words;
        let Some(Declaration { declarators, body, .. }) = parser.external_declaration(&mut words)
        else {
            continue;
        };
        let mut parameters = Vec::new();
        for function in &declarators {
            let Some(list) = function.parameters else { continue };
            parameters = parser.parameters(list);
            finder.declare(function, &parameters);
        }
        if declarators.iter().all(|it| it.parameters.is_none()) {
            let own = &start[..start.len() - words.len()];
            finder.has_private_type |=
                own.iter().any(|word| matches!(word.text, "private" | "__private"));
        }
        let Some(body) = body else { continue };
        let pointers = parameters.iter().flatten();
        let pointers = pointers.filter(|it| !it.ty.was_array && element(it).is_some());
        let mut pointers: FxHashSet<_> = pointers.map(|it| it.name).collect();
        if pointers.is_empty() {
            continue;
        }
        for variable in parser.local_variables(body) {
            pointers.remove(variable.name);
        }
        if let Some(found) = finder.find_in_body(body, &pointers) {
            return Some(found);
        }
    }
    None
}

impl<'a> Finder<'a> {
    /// A parameter counts only if every declaration so far has it as an array.
    fn declare(&mut self, function: &Declarator<'a>, parameters: &[Option<Declarator>]) {
        let is_alone = attribute(&function.attributes, "overloadable").is_none();
        let own = parameters.iter().map(|parameter| {
            let array = parameter.as_ref().filter(|it| is_alone && it.ty.was_array)?;
            element(array).map(String::from)
        });
        let known = self.arrays.entry(function.name).or_insert_with(|| own.clone().collect());
        for (known, own) in known.iter_mut().zip(own) {
            *known = known.take().and(own);
        }
    }

    fn find_in_body(&self, body: Words, pointers: &FxHashSet<&str>) -> Option<PointerForArray> {
        // For each open bracket, the word before it and the number of commas in it.
        let mut open = vec![("", 0)];
        for (at, [before, word]) in body.array_windows().enumerate() {
            match word.text {
                "(" => open.push((before.text, 0)),
                "[" | "{" => open.push(("", 0)),
                ")" | "]" | "}" if open.len() > 1 => _ = open.pop(),
                "," => open.last_mut()?.1 += 1,
                _ => {}
            }
            let &(function, position) = open.last()?;
            if matches!(word.text, "(" | ",")
                && let Some(Some(element)) =
                    self.arrays.get(function).and_then(|it| it.get(position))
                && let Some(base) = self.base(&body[at + 2..])
                && pointers.contains(base.text)
            {
                let [function, pointer, element] = [function, base.text, element].map(String::from);
                return Some(PointerForArray { at: base.location(), function, pointer, element });
            }
        }
        None
    }

    /// The name whose address space the argument at the start of these words has, if that is certain.
    fn base<'w>(&self, argument: Words<'w>) -> Option<&'w Word<'w>> {
        let text = |at: usize| argument.get(at).map_or("", |word| word.text);
        match [0, 1, 2, 3].map(text) {
            ["&", _, "[", _] => argument.get(1),
            ["&", _, "->", _] if !self.has_private_type => argument.get(1),
            [_, "->", _, ")" | ","] if !self.has_private_type => argument.first(),
            [_, ")" | "," | "+", ..] => argument.first(),
            _ => None,
        }
    }
}

#[cfg(test)]
mod tests {
    use crate::{Options, Preprocessed};

    fn found(source: &str) -> Option<String> {
        let made = Preprocessed::new(source.as_bytes(), &Options::default(), &[], "").unwrap();
        let found = made.pointer_for_array?;
        Some(format!("{}: {} *{} for {}", found.at, found.element, found.pointer, found.function))
    }

    #[test]
    fn a_plain_pointer_for_a_plain_array_is_found() {
        for source in [
            "int f(int v[4]) { return v[0]; }\nint g(int *p) { return f(p); }",
            "int f(int, const int v[]);\nvoid g(int n, int *p) { f(min(n, 1), p); }",
            "typedef int four[4]; void f(four v, int n);\nvoid g(int *p) { if (*p) { f(p, 1); } }",
            "void f(int v[4]);\nvoid g(int *p) { f(p + 4); }",
            "void f(int v[4]);\nvoid g(int *p) { f(&p[4]); }",
            "typedef struct { int a[4]; } s; void f(int v[4]);\nvoid g(s *p) { f(p->a); }",
        ] {
            assert_eq!(found(source).as_deref(), Some("line 2: int *p for f"), "{source}");
        }
    }

    #[test]
    fn anything_else_is_not() {
        for (callee, caller) in [
            ("f(int *v)", "(int *p) { f(p); }"),
            ("f(int (*v)[4])", "(int (*p)[4]) { f(p); }"),
            ("f(global int v[4])", "(global int *p) { f(p); }"),
            ("f(__generic int v[4])", "(int *p) { f(p); }"),
            ("f(generic int v[4])", "(int *p) { f(p); }"),
            ("f(int v[4])", "(private int *p) { f(p); }"),
            ("f(int v[4])", "(int __private *p) { f(p); }"),
            ("f(int v[4])", "(int p[4]) { f(p); }"),
            ("f(int v[4])", "(int *p) { int t[4]; f(t); }"),
            ("f(int v[4])", "(int *p) { { int p[4]; f(p); } }"),
            ("f(int v[4])", "(int *p) { f((private int *)p); }"),
            ("f(int v[4], int *w)", "(int *p) { int t[4]; f(t, p); }"),
            ("f(int v[4], int w[4])", "(int *p) { int t[4]; f(t, t + h(1, p)); }"),
            ("__attribute__((overloadable)) f(int v[4])", "(int *p) { f(p); }"),
            ("f(int v[4])", "(int *p) { int t[4]; f(p[0] + t); f(p ? t : t); }"),
            ("f(int v[4]); struct s { int n; }", "(struct s *p) { int t[4]; f(p->n + t); }"),
            ("f(int v[4]); struct s { private int *a; }", "(struct s *p) { f(p->a); }"),
            ("f(int *v); void f(int v[4])", "(int *p) { f(p); }"),
        ] {
            let source = format!("void {callee};\nvoid g{caller}");
            assert_eq!(found(&source), None, "{source}");
        }
    }
}
