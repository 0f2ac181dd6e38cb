//! The parser's input, and functions that take tokens from the front of it.

use crate::error::Location;
use crate::limits;
use crate::syntax::{Spellings, Symbol, Token, starts_identifier};

/// A token with its text.
#[derive(Clone, Copy)]
pub(crate) struct Word<'a> {
    pub(crate) text: &'a str,
    pub(crate) is_name: bool,
    pub(crate) file: Option<&'a str>,
    pub(crate) line: u32,
    /// The largest alignment of a member here, by `#pragma pack`.
    pub(crate) pack: Option<u8>,
}

pub(crate) type Words<'a> = &'a [Word<'a>];

impl<'a> Word<'a> {
    /// A word with no location.
    pub(crate) fn new(symbol: Symbol, spellings: &'a Spellings) -> Word<'a> {
        let bytes = spellings.of(symbol);
        let text = std::str::from_utf8(bytes).unwrap_or("\u{FFFD}");
        let is_name = bytes.first().is_some_and(|&first| starts_identifier(first));
        Word { text, is_name, file: None, line: 0, pack: None }
    }

    /// A token of the preprocessor's output, with the name of its file.
    pub(crate) fn located(
        token: Token,
        file: Option<Symbol>,
        spellings: &'a Spellings,
    ) -> Word<'a> {
        let file = file.map(|name| Word::new(name, spellings).text);
        Word { file, line: token.line, ..Word::new(token.symbol, spellings) }
    }

    pub(crate) fn location(&self) -> Location {
        Location { file: self.file.map(str::to_owned), line: self.line }
    }

    /// How the word changes the number of open brackets.
    pub(crate) fn nesting(&self) -> isize {
        match self.text {
            "(" | "[" | "{" => 1,
            ")" | "]" | "}" => -1,
            _ => 0,
        }
    }
}

pub(crate) fn is_balanced(words: Words) -> bool {
    words.iter().map(Word::nesting).sum::<isize>() == 0
}

/// The first word, or an empty one at the end.
pub(crate) fn peek<'a>(words: Words<'a>) -> &'a str {
    words.first().map_or("", |word| word.text)
}

pub(crate) fn take(words: &mut Words, text: &str) -> bool {
    peek(words) == text && words.split_off_first().is_some()
}

pub(crate) fn take_name<'a>(words: &mut Words<'a>) -> Option<&'a str> {
    words.first().filter(|word| word.is_name)?;
    words.split_off_first().map(|word| word.text)
}

/// Takes a bracket that starts with `open`, and gives what is inside. One that is never closed
/// takes all that is left.
pub(crate) fn take_group<'a>(words: &mut Words<'a>, open: &str) -> Option<Words<'a>> {
    if !take(words, open) {
        return None;
    }
    let inside = take_until(words, &[]);
    words.split_off_first();
    Some(inside)
}

/// Takes the words before the first of `ends` outside all brackets, or before a stray closing one.
pub(crate) fn take_until<'a>(words: &mut Words<'a>, ends: &[&str]) -> Words<'a> {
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
pub(crate) fn items(mut words: Words<'_>) -> impl Iterator<Item = Words<'_>> {
    std::iter::from_fn(move || {
        words.first()?;
        let item = take_until(&mut words, &[","]);
        words.split_off_first();
        Some(item)
    })
}

/// Takes every `__attribute__((...))` that comes next, and adds each attribute in them to `found`.
pub(crate) fn take_attributes<'a>(words: &mut Words<'a>, found: &mut Vec<Words<'a>>) {
    let keywords = ["__attribute__", "__attribute", "__declspec", "_Alignas", "__asm__", "__asm"];
    while keywords.iter().any(|keyword| take(words, keyword)) {
        let mut outer = take_group(words, "(").unwrap_or_default();
        found.extend(items(take_group(&mut outer, "(").unwrap_or_default()));
        found.truncate(limits::ATTRIBUTES.most);
    }
}

pub(crate) fn after_attributes(mut words: Words<'_>) -> Words<'_> {
    take_attributes(&mut words, &mut Vec::new());
    words
}

/// The operands of the attribute with this name, which may be written between underscores.
pub(crate) fn attribute<'a>(attributes: &[Words<'a>], name: &str) -> Option<Words<'a>> {
    let found = attributes.iter().find(|words| peek(words).trim_matches('_') == name)?;
    Some(take_group(&mut &found[1..], "(").unwrap_or_default())
}
