//! The parts of one declaration: its specifiers and declarators (C99 6.7).

use super::Reader;
use crate::error::Error;
use crate::limits;
use crate::unit::types::{Layout, Qualifiers, Shape, Type};
use crate::unit::words::{
    Word, Words, attribute, items, peek, take, take_attributes, take_group, take_name, take_until,
};

pub(super) struct Specifiers<'a> {
    ty: Type,
    attributes: Vec<Words<'a>>,
    pub(super) is_kernel: bool,
    pub(super) is_typedef: bool,
    pub(super) is_private: bool,
}

pub(super) struct Declarator<'a> {
    /// Empty if there is none.
    pub(super) name: &'a str,
    pub(super) ty: Type,
    /// What is between the parentheses, if it declares a function.
    pub(super) parameters: Option<Words<'a>>,
    /// With those of the specifiers.
    pub(super) attributes: Vec<Words<'a>>,
    /// An array that has its length from its initialiser. `ty` has the size of one element.
    pub(super) lacks_length: bool,
}

impl<'a> Reader<'a> {
    pub(super) fn specifiers(&mut self, words: &mut Words<'a>) -> Specifiers<'a> {
        let (mut ty, mut qualifiers) = (None, Qualifiers::default());
        let (mut attributes, mut integer_words) = (Vec::new(), Vec::new());
        let (mut is_kernel, mut is_typedef, mut is_private) = (false, false, false);
        loop {
            take_attributes(words, &mut attributes);
            let [word @ Word { is_name: true, .. }, rest @ ..] = *words else { break };
            let before_name = rest.first().is_some_and(|next| next.is_name || next.text == "*");
            let has_type = ty.is_some() || !integer_words.is_empty();
            match word.text {
                text if qualifiers.add(text) => {}
                "kernel" | "__kernel" => is_kernel = true,
                "typedef" => is_typedef = true,
                "static" | "inline" | "__inline" | "__inline__" => is_private = true,
                "extern" | "register" | "__extension__" => {}
                // Before OpenCL C 2.0, `pipe` is an ordinary name.
                "pipe" if !has_type && before_name => qualifiers.is_pipe = true,
                "unsigned" | "signed" | "char" | "short" | "int" | "long" => {
                    integer_words.push(word.text);
                }
                "struct" | "union" | "enum" => {
                    *words = rest;
                    ty = Some(self.tagged(word.text, words));
                    continue;
                }
                _ if has_type => break,
                name => match self.named_type(name) {
                    None if before_name => ty = Some(self.unknown_type(word)),
                    None => break,
                    known => ty = known,
                },
            }
            *words = rest;
        }
        let ty = ty.unwrap_or_else(|| self.integer_type(&integer_words)).qualified(qualifiers);
        Specifiers { ty, attributes, is_kernel, is_typedef, is_private }
    }

    /// With no words, this is C's implicit `int`.
    fn integer_type(&self, words: &[&str]) -> Type {
        let size = ["char", "short", "long"].into_iter().find(|size| words.contains(size));
        let sign = if words.contains(&"unsigned") { "u" } else { "" };
        let name = format!("{sign}{}", size.unwrap_or("int"));
        Type::built_in(&name, self.pointer_size).unwrap_or(Type::new(&name, Shape::Value, None))
    }

    /// A name in the style of a compiler's own types gets the benefit of the doubt.
    fn unknown_type(&mut self, word: &Word) -> Type {
        let name = word.text;
        let may_be_built_in =
            name.starts_with('_') || name.starts_with("cl_mem_") || name.ends_with("_t");
        if !may_be_built_in || self.has_declared(name) {
            let error = Error::UnknownType { at: word.location(), name: name.to_owned() };
            self.mistake.get_or_insert(error);
        }
        Type::new(name, Shape::Value, None)
    }

    /// Reads what follows `struct`, `union` or `enum`.
    fn tagged(&mut self, keyword: &str, words: &mut Words<'a>) -> Type {
        let mut attributes = Vec::new();
        take_attributes(words, &mut attributes);
        let tag = take_name(words).unwrap_or_default();
        let name = format!("{keyword} {tag}");
        let members = take_group(words, "{");
        if members.is_some() {
            take_attributes(words, &mut attributes);
        }
        if keyword == "enum" {
            self.enumerators(members.unwrap_or_default());
            return Type::new(&name, Shape::Value, Some(Layout::aligned_to_size(4)));
        }
        let Some(members) = members else {
            let layout = self.look_up(|scope| scope.tags.get(tag).copied());
            return Type::new(&name, Shape::Structure, layout.flatten());
        };
        let layout = self.nested(|this| this.members(members, keyword == "union", &attributes));
        self.scope().tags.insert(tag, layout);
        Type::new(&name, Shape::Structure, layout)
    }

    /// Bounds the recursion. A type that is nested too deeply has no known size.
    pub(super) fn nested<T>(&mut self, read: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        limits::TYPE_DEPTH.check(self.depth + 1).ok()?;
        self.depth += 1;
        let result = read(self);
        self.depth -= 1;
        result
    }

    fn enumerators(&mut self, list: Words<'a>) {
        let mut next = Some(0);
        for mut words in items(list) {
            let name = take_name(&mut words).unwrap_or_default();
            let value = if take(&mut words, "=") { self.constant(words) } else { next };
            self.scope().constants.extend(value.map(|value| (name, value)));
            next = value.map(|value| value + 1);
        }
    }

    fn members(
        &mut self,
        mut words: Words<'a>,
        is_union: bool,
        attributes: &[Words<'a>],
    ) -> Option<Layout> {
        let is_packed = attribute(attributes, "packed").is_some();
        let mut whole = Layout { size: 0, align: 1 };
        while !words.is_empty() {
            let mut member = take_until(&mut words, &[";"]);
            words.split_off_first();
            let specifiers = self.specifiers(&mut member);
            // A structure with no declarator is a member without a name.
            let is_unnamed = member.is_empty() && matches!(specifiers.ty.shape, Shape::Structure);
            for mut words in items(member).chain(is_unnamed.then_some(member)) {
                let Declarator { ty, attributes, .. } = self.declarator(&mut words, &specifiers);
                let mut layout = ty.layout.filter(|_| words.is_empty())?;
                if is_packed || attribute(&attributes, "packed").is_some() {
                    layout = self.aligned(Layout { align: 1, ..layout }, &attributes)?;
                }
                whole = whole.with(layout, is_union)?;
            }
        }
        let Layout { size, align } = self.aligned(whole, attributes)?;
        Some(Layout { size: size.checked_next_multiple_of(align)?, align })
    }

    /// The alignment that a bare `aligned` gives is the compiler's choice.
    fn aligned(&mut self, layout: Layout, attributes: &[Words<'a>]) -> Option<Layout> {
        let Some(operand) = attribute(attributes, "aligned") else { return Some(layout) };
        Some(Layout { align: layout.align.max(self.length(operand)?), ..layout })
    }

    pub(super) fn declarator(
        &mut self,
        words: &mut Words<'a>,
        of: &Specifiers<'a>,
    ) -> Declarator<'a> {
        let (mut ty, mut attributes) = (of.ty.clone(), of.attributes.clone());
        let (mut name, mut parentheses) = ("", 0);
        while name.is_empty() {
            take_attributes(words, &mut attributes);
            match words.first() {
                Some(word) if word.text == "*" || word.text == "^" => {
                    ty = ty.pointer(self.pointer_size)
                }
                Some(word) if word.text == "(" => parentheses += 1,
                Some(word) if ty.qualifiers.add(word.text) => {}
                Some(word) if word.is_name => name = word.text,
                _ => break,
            }
            words.split_off_first();
        }
        let (mut parameters, mut lacks_length) = (None, false);
        // After `(*name)`, a suffix belongs to what the pointer points to.
        let mut is_pointee = false;
        loop {
            take_attributes(words, &mut attributes);
            if let Some(list) = take_group(words, "(") {
                parameters = parameters.or((!is_pointee).then_some(list));
            } else if let Some(length) = take_group(words, "[") {
                if !is_pointee {
                    lacks_length |= length.is_empty();
                    ty = ty.array(if length.is_empty() { Some(1) } else { self.length(length) });
                }
            } else if parentheses > 0 && peek(words) == ")" {
                words.split_off_first();
                parentheses -= 1;
                is_pointee = matches!(ty.shape, Shape::Pointer(_));
            } else {
                break;
            }
        }
        let is_vector = ["ext_vector_type", "vector_size"].map(|name| attribute(&attributes, name));
        let layout = ty.layout.filter(|_| is_vector.iter().all(Option::is_none));
        ty.layout = layout.and_then(|layout| self.aligned(layout, &attributes));
        Declarator { name, ty, parameters, attributes, lacks_length }
    }
}
