//! The specifiers that a declaration starts with: its storage class, qualifiers and base type.

use super::Parser;
use super::types::{Layout, Qualifiers, Shape, Type};
use super::words::{Word, Words, after_attributes, take_attributes, take_group, take_name};
use crate::error::{Error, Fault};

pub(crate) struct Specifiers<'a> {
    pub(super) ty: Type,
    pub(super) attributes: Vec<Words<'a>>,
    /// False for C's implicit `int`, which is also how a call of a macro looks.
    pub(crate) has_type: bool,
    pub(crate) is_kernel: bool,
    pub(crate) is_typedef: bool,
    /// It is `static` or `inline`.
    pub(crate) is_private: bool,
}

impl Parser {
    pub(super) fn specifiers<'a>(&mut self, words: &mut Words<'a>) -> Specifiers<'a> {
        let (mut ty, mut qualifiers) = (None, Qualifiers::default());
        let (mut attributes, mut integer_words, mut unknown_word) = (Vec::new(), Vec::new(), None);
        let (mut is_kernel, mut is_typedef, mut is_private) = (false, false, false);
        loop {
            take_attributes(words, &mut attributes);
            let Some((word, mut rest)) = words.split_first().filter(|(word, _)| word.is_name)
            else {
                break;
            };
            let has_type = ty.is_some() || !integer_words.is_empty();
            match word.text {
                text if qualifiers.add(text) => {}
                "kernel" | "__kernel" => is_kernel = true,
                "typedef" => is_typedef = true,
                "static" | "inline" | "__inline" | "__inline__" => is_private = true,
                "extern" | "register" | "__extension__" => {}
                // Before OpenCL C 2.0, these two are ordinary names.
                "pipe" | "generic" if !has_type && starts_name(rest) => {
                    qualifiers.is_pipe |= word.text == "pipe";
                    qualifiers.is_private_or_generic |= word.text == "generic";
                }
                "unsigned" | "signed" | "char" | "short" | "int" | "long" => {
                    integer_words.push(word.text);
                }
                "struct" | "union" | "enum" => ty = Some(self.tagged(word.text, &mut rest)),
                name if !has_type && let Some(known) = self.named_type(name) => ty = Some(known),
                // Any other word is the declared name, unless that is still to come.
                name => {
                    if take_group(&mut rest, "(").is_some()
                        && rest.first().is_some_and(|it| !it.is_name)
                        || !starts_name(rest)
                    {
                        break;
                    }
                    self.note_unknown_word(word);
                    (unknown_word, qualifiers.is_uncertain) = (Some(name), true);
                }
            }
            *words = rest;
        }
        if ty.is_none() && integer_words.is_empty() {
            ty = unknown_word.map(|name| Type::new(name, Shape::Value, None));
        }
        let has_type = ty.is_some() || !integer_words.is_empty();
        let ty = ty.unwrap_or_else(|| self.integer_type(&integer_words)).qualified(qualifiers);
        Specifiers { ty, attributes, has_type, is_kernel, is_typedef, is_private }
    }

    pub(super) fn starts_type(&self, word: &str) -> bool {
        matches!(word, "unsigned" | "signed" | "struct" | "union" | "enum")
            || Qualifiers::default().add(word)
            || self.named_type(word).is_some()
    }

    /// With no words, this is C's implicit `int`.
    fn integer_type(&self, words: &[&str]) -> Type {
        let size = ["char", "short", "long"].into_iter().find(|size| words.contains(size));
        let sign = if words.contains(&"unsigned") { "u" } else { "" };
        let name = format!("{sign}{}", size.unwrap_or("int"));
        Type::built_in(&name, self.pointer_size).unwrap_or(Type::new(&name, Shape::Value, None))
    }

    /// Counts the word as a mistake, unless it is named as a compiler's own types are.
    pub(super) fn note_unknown_word(&mut self, word: &Word) {
        let name = word.text;
        let may_be_built_in =
            name.starts_with('_') || name.starts_with("cl_mem_") || name.ends_with("_t");
        if self.mistake.is_none() && (!may_be_built_in || self.declared.contains(name)) {
            self.mistake =
                Some(Error { at: word.location(), fault: Fault::UnknownType(name.into()) });
        }
    }

    /// Takes what follows `struct`, `union` or `enum`.
    fn tagged(&mut self, keyword: &str, words: &mut Words) -> Type {
        let mut attributes = Vec::new();
        take_attributes(words, &mut attributes);
        let tag = take_name(words).unwrap_or_default();
        let members = take_group(words, "{");
        if members.is_some() {
            take_attributes(words, &mut attributes);
        }
        let (shape, layout) = match (keyword, members) {
            ("enum", _) => {
                self.enumerators(members.unwrap_or_default());
                (Shape::Value, Some(Layout::aligned_to_size(4)))
            }
            (_, None) => {
                (Shape::Structure, self.look_up(|scope| scope.tags.get(tag).copied()).flatten())
            }
            (_, Some(members)) => {
                let layout =
                    self.nested(|this| this.members(members, keyword == "union", &attributes));
                self.scope().tags.insert(tag.to_owned(), layout);
                (Shape::Structure, layout)
            }
        };
        Type::new(format!("{keyword} {tag}").trim_end(), shape, layout)
    }
}

/// Whether a name or a `*` comes next, apart from attributes.
fn starts_name(words: Words) -> bool {
    after_attributes(words).first().is_some_and(|next| next.is_name || next.text == "*")
}
