//! The sizes of structures, and the constant expressions that sizes depend on.

use super::types::{Layout, Shape};
use super::words::{Words, attribute, items, peek, take, take_group, take_name, take_until};
use super::{Declarator, Parser};
use crate::{limits, preprocess};

impl Parser {
    /// Bounds the recursion. A type that is nested too deeply has no known size.
    pub(super) fn nested<T>(&mut self, read: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        limits::TYPE_DEPTH.check(self.depth + 1).ok()?;
        self.depth += 1;
        let result = read(self);
        self.depth -= 1;
        result
    }

    pub(super) fn enumerators(&mut self, list: Words) {
        let mut next = Some(0);
        for mut words in items(list) {
            let name = take_name(&mut words).unwrap_or_default();
            let value = if take(&mut words, "=") { self.constant(words) } else { next };
            self.declared.insert(name.to_owned());
            self.scope().constants.extend(value.map(|value| (name.to_owned(), value)));
            next = value.map(|value| value + 1);
        }
    }

    /// The layout of a structure or union that has these members.
    pub(super) fn members(
        &mut self,
        mut words: Words,
        is_union: bool,
        attributes: &[Words],
    ) -> Option<Layout> {
        let is_packed = attribute(attributes, "packed").is_some();
        let largest_align = words.first().and_then(|word| word.pack).map_or(u64::MAX, u64::from);
        let mut whole = Layout { size: 0, align: 1 };
        while !words.is_empty() {
            let mut member = take_until(&mut words, &[";"]);
            words.split_off_first();
            let specifiers = self.specifiers(&mut member);
            // A structure with no declarator is a member without a name.
            let is_unnamed = member.is_empty() && specifiers.ty.shape == Shape::Structure;
            for mut words in items(member).chain(is_unnamed.then_some(member)) {
                let Declarator { ty, attributes, .. } = self.declarator(&mut words, &specifiers);
                let mut layout = ty.layout.filter(|_| words.is_empty())?;
                if is_packed || attribute(&attributes, "packed").is_some() {
                    layout = self.aligned(Layout { align: 1, ..layout }, &attributes)?;
                }
                whole = whole
                    .with(Layout { align: layout.align.min(largest_align), ..layout }, is_union)?;
            }
        }
        let Layout { size, align } = self.aligned(whole, attributes)?;
        Some(Layout { size: size.checked_next_multiple_of(align)?, align })
    }

    /// Applies the attribute `aligned`. With no operand it is the compiler's choice, so gives `None`.
    pub(super) fn aligned(&mut self, layout: Layout, attributes: &[Words]) -> Option<Layout> {
        let Some(operand) = attribute(attributes, "aligned") else { return Some(layout) };
        Some(Layout { align: layout.align.max(self.length(operand)?), ..layout })
    }

    pub(crate) fn length(&mut self, words: Words) -> Option<u64> {
        self.constant(words)?.try_into().ok()
    }

    /// The value of an integer constant expression. This replaces names and `sizeof` by numbers and
    /// drops casts, and then the preprocessor does the arithmetic.
    pub(super) fn constant(&mut self, mut words: Words) -> Option<i128> {
        let mut text = String::new();
        while let [word, rest @ ..] = words {
            if word.text == "(" && self.starts_type(peek(rest)) {
                take_group(&mut words, "(");
                continue;
            }
            words = rest;
            if word.text == "sizeof" {
                let operand = take_group(&mut words, "(")?;
                text += &self.nested(|this| this.size_of(operand))?.to_string();
            } else if word.is_name {
                let value = self.look_up(|scope| scope.constants.get(word.text).copied())?;
                text += &format!("({value})");
            } else if word.text == "{" {
                return None;
            } else {
                text += word.text;
            }
            text.push(' ');
        }
        if text.is_empty() { None } else { preprocess::constant(&text) }
    }

    fn size_of(&mut self, mut words: Words) -> Option<u64> {
        if !self.starts_type(peek(words)) {
            return None;
        }
        let specifiers = self.specifiers(&mut words);
        Some(self.declarator(&mut words, &specifiers).ty.layout?.size)
    }
}
