//! The syntax of one declaration: its specifiers and declarators (C99 6.7).

use rustc_hash::FxHashMap;

use super::types::{Qualifiers, Type};
use crate::syntax::starts_identifier;

/// The spelling of a token.
pub(super) type Word<'a> = &'a [u8];

/// Every type that a name has been given, on any path.
pub(super) type Typedefs = FxHashMap<Vec<u8>, Vec<Type>>;

pub(super) fn is_identifier(word: Word) -> bool {
    word.first().is_some_and(|first| starts_identifier(*first))
}

pub(super) fn is_tag_keyword(word: Word) -> bool {
    matches!(word, b"struct" | b"union" | b"enum")
}

fn nesting(word: Word) -> isize {
    match word {
        b"(" | b"[" => 1,
        b")" | b"]" => -1,
        _ => 0,
    }
}

/// Splits words that start with a bracket into what it holds and what follows its match.
pub(super) fn split_group<'a>(words: &'a [Word<'a>]) -> Option<(&'a [Word<'a>], &'a [Word<'a>])> {
    let mut depth = 0;
    let close = words.iter().position(|word| {
        depth += nesting(word);
        depth <= 0
    })?;
    Some((words.get(1..close)?, &words[close + 1..]))
}

/// Splits words at each separator that is outside all brackets.
pub(super) fn split_at_top<'a>(
    words: &'a [Word<'a>],
    separator: Word,
) -> impl Iterator<Item = &'a [Word<'a>]> {
    let mut depth = 0;
    words.split(move |word| {
        depth += nesting(word);
        depth == 0 && *word == separator
    })
}

pub(super) fn has_open_bracket(words: &[Word]) -> bool {
    words.iter().map(|word| nesting(word)).sum::<isize>() > 0
}

/// The words without attributes and the like, which can stand almost anywhere.
pub(super) fn without_attributes<'a>(words: impl Iterator<Item = Word<'a>>) -> Vec<Word<'a>> {
    let mut words = words.peekable();
    let mut kept = Vec::new();
    while let Some(word) = words.next() {
        let is_attribute = matches!(
            word,
            b"__attribute__" | b"__attribute" | b"__declspec" | b"_Alignas" | b"__asm__" | b"__asm"
        );
        if is_attribute && words.next_if(|next| *next == b"(").is_some() {
            let mut depth = 1;
            while let Some(word) = words.next_if(|_| depth > 0) {
                depth += nesting(word);
            }
        } else {
            kept.push(word);
        }
    }
    kept
}

#[derive(Default)]
pub(super) struct Specifiers {
    /// What the type is on one device or another. Empty if no type was given.
    types: Vec<Type>,
    qualifiers: Qualifiers,
    pub(super) is_typedef: bool,
    /// The type is a struct, union or enum with no tag.
    pub(super) is_anonymous: bool,
}

impl Specifiers {
    /// Reads the specifiers that `words` start with, and leaves the declarators.
    pub(super) fn parse<'a>(words: &mut &'a [Word<'a>], typedefs: &Typedefs) -> Specifiers {
        let mut specifiers = Specifiers::default();
        let mut integer_words = Vec::new();
        let mut unknown_words = Vec::new();
        while let [word, rest @ ..] = *words
            && is_identifier(word)
        {
            let has_type = !specifiers.types.is_empty() || !integer_words.is_empty();
            let before_name = rest.first().is_some_and(|next| is_identifier(next) || *next == b"*");
            *words = match *word {
                word if specifiers.qualifiers.add(word) => rest,
                b"kernel" | b"__kernel" | b"static" | b"extern" | b"register" | b"inline"
                | b"__inline" | b"__inline__" | b"__extension__" => rest,
                b"typedef" => {
                    specifiers.is_typedef = true;
                    rest
                }
                // Before OpenCL C 2.0, `pipe` is an ordinary name.
                b"pipe" if before_name => {
                    specifiers.qualifiers.pipe = true;
                    rest
                }
                b"unsigned" | b"signed" | b"char" | b"short" | b"int" | b"long" => {
                    integer_words.push(*word);
                    rest
                }
                keyword if is_tag_keyword(keyword) => specifiers.read_tagged(keyword, rest),
                name if !has_type && specifiers.read_named(name, typedefs) => rest,
                word => match after_unknown_word(rest, before_name) {
                    Some(rest) => {
                        unknown_words.push(word);
                        rest
                    }
                    None => break,
                },
            };
        }
        if !integer_words.is_empty() {
            specifiers.types.push(integer_type(&integer_words));
        }
        if specifiers.types.is_empty() {
            specifiers.types.extend(unknown_words.pop().map(Type::unknown));
        }
        specifiers.qualifiers.unknown = !unknown_words.is_empty();
        specifiers
    }

    fn read_tagged<'a>(&mut self, keyword: Word, mut rest: &'a [Word<'a>]) -> &'a [Word<'a>] {
        let mut name = keyword.to_vec();
        match rest {
            [tag, after @ ..] if is_identifier(tag) => {
                name.extend([b" ", *tag].concat());
                rest = after;
            }
            _ => self.is_anonymous = true,
        }
        self.types = vec![Type::value(&name)];
        rest.strip_prefix(&[&b"{"[..]]).unwrap_or(rest)
    }

    /// A name can be both a typedef and built in, if it is defined for devices that lack it.
    fn read_named(&mut self, name: Word, typedefs: &Typedefs) -> bool {
        self.types.extend(Type::built_in(name));
        self.types.extend(typedefs.get(name).into_iter().flatten().cloned());
        !self.types.is_empty()
    }

    /// The steps that [`Specifiers::types_of`] takes. Through typedefs, few words can make many.
    pub(super) fn cost(&self, declarator: &Declarator) -> usize {
        self.types.iter().map(|ty| ty.size() + declarator.pointers.len()).sum()
    }

    /// The types that a declarator may have.
    pub(super) fn types_of(&self, declarator: &Declarator) -> Vec<Type> {
        let unknown = self.types.is_empty().then(|| Type::unknown(b""));
        let derive = |base: Type| {
            let base = base.qualified(self.qualifiers);
            let derived = declarator.pointers.iter().copied().fold(base, Type::pointer);
            if declarator.is_array { derived.array() } else { derived }
        };
        self.types.iter().cloned().chain(unknown).map(derive).collect()
    }
}

/// What follows an unknown word and any arguments of it, or `None` if it is the declared name.
fn after_unknown_word<'a>(rest: &'a [Word<'a>], before_name: bool) -> Option<&'a [Word<'a>]> {
    if before_name {
        return Some(rest);
    }
    let (_, after) = split_group(rest).filter(|_| rest[0] == b"(")?;
    after.first().is_some_and(|next| is_identifier(next)).then_some(after)
}

fn integer_type(words: &[Word]) -> Type {
    let has = |word: Word| words.contains(&word);
    let sizes: [Word; 3] = [b"char", b"short", b"long"];
    let size = sizes.into_iter().find(|size| has(size)).unwrap_or(b"int");
    Type::value(&[if has(b"unsigned") { &b"u"[..] } else { b"" }, size].concat())
}

#[derive(Default)]
pub(super) struct Declarator<'a> {
    /// Empty if there is none.
    pub(super) name: Word<'a>,
    /// What is between the parentheses, if it declares a function.
    pub(super) parameters: Option<&'a [Word<'a>]>,
    /// The qualifiers after each `*`, from left to right.
    pointers: Vec<Qualifiers>,
    is_array: bool,
}

impl<'a> Declarator<'a> {
    /// `None` unless the words, up to any initialiser, are exactly one declarator.
    pub(super) fn parse(words: &'a [Word<'a>]) -> Option<Declarator<'a>> {
        let mut words = split_at_top(words, b"=").next()?;
        let mut declarator = Declarator::default();
        // For each open parenthesis, the number of pointers before it.
        let mut parentheses = Vec::new();
        while let [word, rest @ ..] = words {
            match *word {
                b"*" | b"^" => declarator.pointers.push(Qualifiers::default()),
                b"(" if declarator.name.is_empty() => parentheses.push(declarator.pointers.len()),
                word if declarator.pointers.last_mut().is_some_and(|last| last.add(word)) => {}
                // Of several names, the earlier ones are some compiler's qualifiers.
                word if is_identifier(word) => declarator.name = word,
                _ => break,
            }
            words = rest;
        }
        // Only a suffix that binds tighter than every `*` says what the name itself is.
        let mut outermost = true;
        while let [word, rest @ ..] = words {
            words = match *word {
                b")" => {
                    outermost &= parentheses.pop()? == declarator.pointers.len();
                    rest
                }
                b"(" | b"[" => {
                    let (inside, after) = split_group(words)?;
                    if std::mem::take(&mut outermost) {
                        declarator.is_array = *word == b"[";
                        declarator.parameters = (*word == b"(").then_some(inside);
                    }
                    after
                }
                _ => return None,
            };
        }
        parentheses.is_empty().then_some(declarator)
    }
}
