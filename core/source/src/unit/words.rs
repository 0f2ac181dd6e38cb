//! Walking over preprocessed tokens, a bracket at a time.

use crate::error::Location;

#[derive(Clone, Copy)]
pub(super) struct Word<'a> {
    pub(super) text: &'a str,
    pub(super) is_name: bool,
    pub(super) file: Option<&'a str>,
    pub(super) line: u32,
}

pub(super) type Words<'a> = &'a [Word<'a>];

impl Word<'_> {
    pub(super) fn location(&self) -> Location {
        Location { file: self.file.map(str::to_owned), line: self.line }
    }

    pub(super) fn nesting(&self) -> isize {
        match self.text {
            "(" | "[" | "{" => 1,
            ")" | "]" | "}" => -1,
            _ => 0,
        }
    }
}

/// The first word, or an empty one at the end.
pub(super) fn peek<'a>(words: Words<'a>) -> &'a str {
    words.first().map_or("", |word| word.text)
}

pub(super) fn take(words: &mut Words, text: &str) -> bool {
    peek(words) == text && words.split_off_first().is_some()
}

pub(super) fn take_name<'a>(words: &mut Words<'a>) -> Option<&'a str> {
    words.first().filter(|word| word.is_name)?;
    words.split_off_first().map(|word| word.text)
}

/// Takes a bracket that starts with `open`, and gives what is inside. One that is never closed
/// takes all that is left.
pub(super) fn take_group<'a>(words: &mut Words<'a>, open: &str) -> Option<Words<'a>> {
    if !take(words, open) {
        return None;
    }
    let inside = take_until(words, &[]);
    words.split_off_first();
    Some(inside)
}

/// Takes the words before the first of `ends` outside all brackets, or before a stray closing one.
pub(super) fn take_until<'a>(words: &mut Words<'a>, ends: &[&str]) -> Words<'a> {
    let mut depth = 0;
    let end = words.iter().position(|word| {
        let is_end = depth == 0 && ends.contains(&word.text);
        depth += word.nesting();
        is_end || depth < 0
    });
    let (before, rest) = words.split_at(end.unwrap_or(words.len()));
    *words = rest;
    before
}

/// The items of a list. A comma may follow the last.
pub(super) fn items(mut words: Words<'_>) -> impl Iterator<Item = Words<'_>> {
    std::iter::from_fn(move || {
        words.first()?;
        let item = take_until(&mut words, &[","]);
        words.split_off_first();
        Some(item)
    })
}

/// Takes every `__attribute__((...))` that comes next, and adds each attribute in them to `found`.
pub(super) fn take_attributes<'a>(words: &mut Words<'a>, found: &mut Vec<Words<'a>>) {
    while take(words, "__attribute__") || take(words, "__attribute") {
        let mut outer = take_group(words, "(").unwrap_or_default();
        found.extend(items(take_group(&mut outer, "(").unwrap_or_default()));
    }
}

/// The operands of the attribute with this name, which may be written between underscores.
pub(super) fn attribute<'a>(attributes: &[Words<'a>], name: &str) -> Option<Words<'a>> {
    let found = attributes.iter().find(|words| peek(words).trim_matches('_') == name)?;
    Some(take_group(&mut &found[1..], "(").unwrap_or_default())
}
