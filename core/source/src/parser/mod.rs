//! The parser of declarations (C99 6.7). It does not parse statements or check expressions.
//!
//! It accepts words that it does not know, since they may be a vendor's keywords, or macros in a
//! source that has not been preprocessed.

mod layout;
mod specifiers;
pub(crate) mod types;
pub(crate) mod words;

use rustc_hash::{FxHashMap, FxHashSet};

pub(crate) use self::specifiers::Specifiers;
use self::types::{Layout, Qualifiers, Type};
use self::words::{
    Word, Words, after_attributes, attribute, items, peek, take, take_attributes, take_group,
    take_until,
};
use crate::error::{Error, Fault};
use crate::kernels::ParamKind;

/// The keywords that can stand before a name in a statement that is not a declaration.
const STATEMENT_WORDS: [&str; 7] = ["return", "goto", "else", "do", "case", "sizeof", "vec_step"];

pub(crate) struct Declaration<'a> {
    pub(crate) specifiers: Specifiers<'a>,
    pub(crate) declarators: Vec<Declarator<'a>>,
    /// What is between the braces, if it defines a function. That is then its last declarator.
    pub(crate) body: Option<Words<'a>>,
}

pub(crate) struct Declarator<'a> {
    /// Empty if there is none.
    pub(crate) name: &'a str,
    /// For a function, the type of its result.
    pub(crate) ty: Type,
    /// What is between the parentheses, if it declares a function.
    pub(crate) parameters: Option<Words<'a>>,
    /// With those of the specifiers.
    pub(crate) attributes: Vec<Words<'a>>,
    /// What follows `=`.
    pub(crate) initializer: Words<'a>,
}

#[derive(Default)]
struct Scope {
    typedefs: FxHashMap<String, Type>,
    tags: FxHashMap<String, Option<Layout>>,
    /// Enumerators, and constant integers, which compilers accept as the length of an array.
    constants: FxHashMap<String, i128>,
}

#[derive(Default)]
pub(crate) struct Parser {
    /// The first mistake so far.
    pub(crate) mistake: Option<Error>,
    /// The name of every declarator so far, in any scope.
    pub(crate) declared: FxHashSet<String>,
    pointer_size: u64,
    /// The program's scope, then the current function's.
    scopes: [Scope; 2],
    in_function: bool,
    /// How many types are being read, one inside the other.
    depth: usize,
}

impl Parser {
    pub(crate) fn new(pointer_size: u64) -> Parser {
        Parser { pointer_size, ..Parser::default() }
    }

    pub(crate) fn note_mistake(&mut self, at: &Word, cause: &'static str) {
        self.mistake
            .get_or_insert_with(|| Error { at: at.location(), fault: Fault::Syntax(cause) });
    }

    fn scope(&mut self) -> &mut Scope {
        &mut self.scopes[usize::from(self.in_function)]
    }

    fn look_up<T>(&self, find: impl FnMut(&Scope) -> Option<T>) -> Option<T> {
        self.scopes.iter().rev().find_map(find)
    }

    fn named_type(&self, name: &str) -> Option<Type> {
        let own = self.look_up(|scope| scope.typedefs.get(name).cloned());
        own.or_else(|| Type::built_in(name, self.pointer_size))
    }

    /// Takes one declaration at program scope. One that is not valid is skipped, and gives `None`.
    pub(crate) fn external_declaration<'a>(
        &mut self,
        words: &mut Words<'a>,
    ) -> Option<Declaration<'a>> {
        let first = words.first()?;
        let declaration = self.declaration(words);
        if declaration.is_none() {
            self.note_mistake(first, "this declaration is not valid");
            take_until(words, &[";", "{"]);
            if take_group(words, "{").is_none() {
                words.split_off_first();
            }
        }
        declaration
    }

    /// The variables that the body of a function declares, in any of its blocks.
    pub(crate) fn local_variables<'a>(&mut self, mut body: Words<'a>) -> Vec<Declarator<'a>> {
        let mut variables = Vec::new();
        self.in_function = true;
        while !body.is_empty() {
            if self.starts_declaration(body)
                && let Some(Declaration { specifiers, declarators, .. }) =
                    self.declaration(&mut body)
            {
                variables.extend(declarators.into_iter().filter(|_| !specifiers.is_typedef));
            } else if !(take(&mut body, "for") && take(&mut body, "(")) {
                let end = body.iter().position(|word| matches!(word.text, ";" | "{" | "}"));
                body = &body[end.map_or(body.len(), |end| end + 1)..];
            }
        }
        *self.scope() = Scope::default();
        self.in_function = false;
        variables
    }

    fn starts_declaration(&self, words: Words) -> bool {
        let [first, second, ..] = words else { return false };
        first.is_name
            && !STATEMENT_WORDS.contains(&first.text)
            && (second.is_name || first.text == "__attribute__" || self.starts_type(first.text))
    }

    /// The parameters in the list of a function. Each that is not valid gives `None`.
    pub(crate) fn parameters<'a>(&mut self, list: Words<'a>) -> Vec<Option<Declarator<'a>>> {
        let is_void = matches!(list, [only] if only.text == "void");
        let parameter = |mut words| {
            let specifiers = self.specifiers(&mut words);
            let mut declarator = self.declarator(&mut words, &specifiers);
            // C99 6.7.5.3: an array parameter is a pointer to its elements.
            if declarator.ty.is_array {
                declarator.ty =
                    Type { was_array: true, ..declarator.ty.pointer(self.pointer_size) };
            }
            (words.is_empty() && declarator.parameters.is_none()).then_some(declarator)
        };
        items(if is_void { &[] } else { list }).map(parameter).collect()
    }

    /// Takes one declaration, with its `;` or body. It stops at a mistake, and gives `None`.
    fn declaration<'a>(&mut self, words: &mut Words<'a>) -> Option<Declaration<'a>> {
        let (specifiers, mut declarators, mut body) = (self.specifiers(words), Vec::new(), None);
        while body.is_none() && !take(words, ";") {
            let declarator = self.declarator(words, &specifiers);
            let is_function = declarator.parameters.is_some();
            if declarator.name.is_empty() || (specifiers.is_kernel && !is_function) {
                return None;
            }
            if is_function && !self.in_function {
                body = take_group(words, "{");
            }
            if body.is_none() && !take(words, ",") && peek(words) != ";" {
                return None;
            }
            let Qualifiers { space, is_const, .. } = declarator.ty.qualifiers;
            if specifiers.is_typedef {
                self.define_type(&declarator);
            } else if (is_const || space == Some(ParamKind::Constant))
                && let Some(value) = self.constant(declarator.initializer)
            {
                self.scope().constants.insert(declarator.name.to_owned(), value);
            }
            declarators.push(declarator);
        }
        Some(Declaration { specifiers, declarators, body })
    }

    fn define_type(&mut self, Declarator { name, ty, attributes, .. }: &Declarator) {
        let mut ty = Type { name: Type::new(name, ty.shape, None).name, ..ty.clone() };
        if matches!(&*ty.resolved_name, "struct" | "union" | "enum") || is_vector(attributes) {
            ty.resolved_name.clone_from(&ty.name);
        }
        // A program defines a name twice, or one that is built in, for different devices.
        if let Some(earlier) = self.named_type(name).filter(|_| !self.in_function) {
            ty = earlier.or(ty);
        }
        self.scope().typedefs.insert((*name).to_owned(), ty);
    }

    /// Takes a declarator and its initializer.
    fn declarator<'a>(&mut self, words: &mut Words<'a>, of: &Specifiers<'a>) -> Declarator<'a> {
        let (mut ty, mut attributes) = (of.ty.clone(), of.attributes.clone());
        // For each open parenthesis, the number of pointers before it.
        let (mut name, mut pointers, mut parentheses) = ("", 0, Vec::new());
        while name.is_empty() {
            take_attributes(words, &mut attributes);
            let [word, rest @ ..] = *words else { break };
            match word.text {
                "*" | "^" => (ty, pointers) = (ty.pointer(self.pointer_size), pointers + 1),
                "(" => parentheses.push(pointers),
                text if ty.qualifiers.add(text) => {}
                _ if !word.is_name => break,
                // Of several names, the earlier ones are some compiler's qualifiers.
                _ if after_attributes(rest).first().is_some_and(|next| next.is_name) => {
                    self.note_unknown_word(word);
                    ty.qualifiers.is_uncertain = true;
                }
                text => name = text,
            }
            *words = rest;
        }
        // After `(*name)`, a suffix belongs to what the pointer points to.
        let (mut parameters, mut lacks_length, mut is_pointee) = (None, false, false);
        loop {
            take_attributes(words, &mut attributes);
            if let Some(list) = take_group(words, "(") {
                parameters = parameters.or((!is_pointee).then_some(list));
            } else if let Some(length) = take_group(words, "[") {
                if !is_pointee {
                    lacks_length |= length.is_empty();
                    ty = ty.array(if length.is_empty() { Some(1) } else { self.length(length) });
                }
            } else if let Some(before) = parentheses.pop_if(|_| peek(words) == ")") {
                words.split_off_first();
                is_pointee |= pointers > before;
            } else {
                break;
            }
        }
        let initializer = if take(words, "=") { take_until(words, &[",", ";"]) } else { &[] };
        if lacks_length {
            let elements = take_group(&mut &initializer[..], "{");
            ty = ty.array(elements.map(|list| items(list).count() as u64));
        }
        let layout = ty.layout.filter(|_| !is_vector(&attributes));
        ty.layout = layout.and_then(|layout| self.aligned(layout, &attributes));
        if !self.declared.contains(name) {
            self.declared.insert(name.to_owned());
        }
        Declarator { name, ty, parameters, attributes, initializer }
    }
}

fn is_vector(attributes: &[Words]) -> bool {
    ["ext_vector_type", "vector_size"].iter().any(|name| attribute(attributes, name).is_some())
}
