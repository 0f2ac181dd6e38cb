//! Reading a program's declarations. Of a function's body, only those are read.

mod constants;
mod syntax;

use rustc_hash::{FxHashMap, FxHashSet};

use self::syntax::{Declarator, Specifiers};
use super::types::{Layout, Qualifiers, Type};
use super::words::{Word, Words, attribute, items, peek, take, take_group, take_until};
use super::{Definition, Signature};
use crate::error::{Error, Fault};
use crate::kernels::ParamKind;

/// The words that can stand before a name in a statement that is not a declaration.
const STATEMENT_WORDS: [&str; 7] = ["return", "goto", "else", "do", "case", "sizeof", "vec_step"];

#[derive(Default)]
struct Scope<'a> {
    typedefs: FxHashMap<&'a str, Type>,
    tags: FxHashMap<&'a str, Option<Layout>>,
    /// Enumerators, and constant integers, which compilers accept as the length of an array.
    constants: FxHashMap<&'a str, i128>,
}

#[derive(Default)]
pub(super) struct Reader<'a> {
    pub(super) definitions: Vec<Definition>,
    pub(super) mistake: Option<Error>,
    pointer_size: u64,
    /// The program's scope, then the current function's.
    scopes: [Scope<'a>; 2],
    in_function: bool,
    declared: FxHashSet<&'a str>,
    /// The attributes of kernels that are declared before they are defined.
    prototypes: FxHashMap<&'a str, Vec<Words<'a>>>,
    /// How many types are being read, one inside the other.
    depth: usize,
}

/// A variable in the `local` or `constant` address space.
struct Placed<'a> {
    name: &'a str,
    space: ParamKind,
    size: u64,
}

impl<'a> Reader<'a> {
    pub(super) fn new(pointer_size: u64) -> Reader<'a> {
        Reader { pointer_size, ..Reader::default() }
    }

    pub(super) fn has_declared(&self, name: &str) -> bool {
        self.declared.contains(name)
    }

    pub(super) fn program(&mut self, mut words: Words<'a>) {
        if let Some(last) =
            words.last().filter(|_| words.iter().map(Word::nesting).sum::<isize>() != 0)
        {
            self.note(last, "a bracket is not matched");
        }
        while let Some(first) = words.first() {
            if !self.declaration(&mut words, &mut Vec::new()) {
                self.note(first, "this declaration is not valid");
                take_until(&mut words, &[";", "{"]);
                if take_group(&mut words, "{").is_none() {
                    words.split_off_first();
                }
            }
        }
    }

    fn note(&mut self, at: &Word, cause: &'static str) {
        self.mistake.get_or_insert_with(|| Fault::Syntax(cause).at(at.location()));
    }

    fn scope(&mut self) -> &mut Scope<'a> {
        &mut self.scopes[usize::from(self.in_function)]
    }

    fn look_up<T>(&self, find: impl FnMut(&Scope<'a>) -> Option<T>) -> Option<T> {
        self.scopes.iter().rev().find_map(find)
    }

    fn named_type(&self, name: &str) -> Option<Type> {
        let own = self.look_up(|scope| scope.typedefs.get(name).cloned());
        own.or_else(|| Type::built_in(name, self.pointer_size))
    }

    /// Takes one declaration, with its `;` or body. False if it stopped at a mistake.
    fn declaration(&mut self, words: &mut Words<'a>, placed: &mut Vec<Placed<'a>>) -> bool {
        let specifiers = self.specifiers(words);
        while !take(words, ";") {
            let mut declarator = self.declarator(words, &specifiers);
            if declarator.name.is_empty()
                || (specifiers.is_kernel && declarator.parameters.is_none())
            {
                return false;
            }
            if !self.in_function {
                self.declared.insert(declarator.name);
                if declarator.parameters.is_some() {
                    let earlier = self.prototypes.entry(declarator.name).or_default();
                    earlier.append(&mut declarator.attributes);
                    if let Some(body) = take_group(words, "{") {
                        self.function(&specifiers, &declarator, body);
                        return true;
                    }
                }
            }
            let value = if take(words, "=") { take_until(words, &[",", ";"]) } else { &[] };
            if specifiers.is_typedef {
                let ty = Type { name: declarator.name.to_owned(), ..declarator.ty };
                self.scope().typedefs.insert(declarator.name, ty);
            } else if declarator.parameters.is_none() {
                placed.extend(self.variable(&specifiers, declarator, value));
            }
            if !take(words, ",") && peek(words) != ";" {
                return false;
            }
        }
        true
    }

    fn variable(
        &mut self,
        specifiers: &Specifiers,
        declarator: Declarator<'a>,
        value: Words<'a>,
    ) -> Option<Placed<'a>> {
        let Declarator { name, mut ty, lacks_length, .. } = declarator;
        let Qualifiers { space, is_const, .. } = ty.qualifiers;
        let is_constant = space == Some(ParamKind::Constant);
        if let Some(number) = (is_const || is_constant).then(|| self.constant(value)).flatten() {
            self.scope().constants.insert(name, number);
        }
        if lacks_length {
            let elements = take_group(&mut &value[..], "{").map(|list| items(list).count() as u64);
            ty = ty.array(elements);
        }
        let size = ty.layout.map_or(0, |layout| layout.size);
        if !self.in_function && !value.is_empty() {
            self.definitions.push(Definition {
                name: name.to_owned(),
                is_private: specifiers.is_private,
                uses: count_names(value).into_keys().map(str::to_owned).collect(),
                constant_bytes: if is_constant { size } else { 0 },
                ..Definition::default()
            });
        }
        Some(Placed { name, space: space?, size })
    }

    fn function(&mut self, specifiers: &Specifiers, declarator: &Declarator<'a>, body: Words<'a>) {
        let is_overloaded = attribute(&self.prototypes[declarator.name], "overloadable").is_some();
        let kernel = specifiers.is_kernel.then(|| self.signature(declarator));
        let (placed, names) = (self.body(body), count_names(body));
        let sizes = |space| {
            let is_used =
                |variable: &&Placed| names.get(variable.name).is_some_and(|&uses| uses > 1);
            let used = placed.iter().filter(is_used);
            used.filter(move |variable| variable.space == space).map(|variable| variable.size)
        };
        self.definitions.push(Definition {
            name: declarator.name.to_owned(),
            is_private: specifiers.is_private || is_overloaded,
            tokens: body.len() as u64,
            uses: names.keys().map(|&name| name.to_owned()).collect(),
            local_bytes: sizes(ParamKind::Local).fold(0, u64::saturating_add),
            constant_bytes: sizes(ParamKind::Constant).max().unwrap_or(0),
            kernel,
        });
    }

    fn body(&mut self, mut words: Words<'a>) -> Vec<Placed<'a>> {
        let mut placed = Vec::new();
        self.in_function = true;
        while !words.is_empty() {
            if !self.starts_declaration(words) || !self.declaration(&mut words, &mut placed) {
                let end = words.iter().position(|word| matches!(word.text, ";" | "{" | "}"));
                words = &words[end.map_or(words.len(), |end| end + 1)..];
            }
        }
        *self.scope() = Scope::default();
        self.in_function = false;
        placed
    }

    fn starts_declaration(&self, words: Words) -> bool {
        let [first, second, ..] = words else { return false };
        first.is_name
            && !STATEMENT_WORDS.contains(&first.text)
            && (second.is_name
                || matches!(first.text, "enum" | "struct" | "union" | "__attribute__"))
    }

    fn signature(&mut self, declarator: &Declarator<'a>) -> Signature {
        let mut arguments = Vec::new();
        let list = declarator.parameters.unwrap_or_default();
        let is_void = matches!(list, [only] if only.text == "void");
        for parameter in items(if is_void { &[] } else { list }) {
            let mut words = parameter;
            let specifiers = self.specifiers(&mut words);
            let Declarator { name, ty, .. } = self.declarator(&mut words, &specifiers);
            match ty.into_argument(name, self.pointer_size) {
                Some(argument) if words.is_empty() && !name.is_empty() => arguments.push(argument),
                Some(_) => self.note(&list[0], "a kernel's parameter is not valid"),
                None => {
                    self.note(&list[0], "a kernel's pointers must be global, constant or local")
                }
            }
        }
        let attributes = self.prototypes.remove(declarator.name).unwrap_or_default();
        let required_size = attribute(&attributes, "reqd_work_group_size").and_then(|sizes| {
            let sizes: Option<Vec<u64>> = items(sizes).map(|size| self.length(size)).collect();
            sizes?.try_into().ok()
        });
        let spelled = |words: &Words| words.iter().map(|word| word.text).collect();
        Signature { arguments, required_size, attributes: attributes.iter().map(spelled).collect() }
    }
}

fn count_names<'a>(words: Words<'a>) -> FxHashMap<&'a str, usize> {
    let mut counts = FxHashMap::default();
    for word in words.iter().filter(|word| word.is_name) {
        *counts.entry(word.text).or_default() += 1;
    }
    counts
}
