//! Constant expressions, as the lengths of arrays and the operands of attributes.

use super::Reader;
use crate::preprocess;
use crate::unit::types::Qualifiers;
use crate::unit::words::{Words, peek, take_group};

impl<'a> Reader<'a> {
    pub(super) fn length(&mut self, words: Words<'a>) -> Option<u64> {
        self.constant(words)?.try_into().ok()
    }

    /// Puts numbers for names and `sizeof`, and drops casts. The preprocessor does the arithmetic.
    pub(super) fn constant(&mut self, mut words: Words<'a>) -> Option<i128> {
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
        preprocess::constant(&text)
    }

    fn starts_type(&self, word: &str) -> bool {
        matches!(word, "unsigned" | "signed" | "struct" | "union" | "enum")
            || Qualifiers::default().add(word)
            || self.named_type(word).is_some()
    }

    fn size_of(&mut self, mut words: Words<'a>) -> Option<u64> {
        if !self.starts_type(peek(words)) {
            return None;
        }
        let specifiers = self.specifiers(&mut words);
        Some(self.declarator(&mut words, &specifiers).ty.layout?.size)
    }
}
