//! Changing a text by its words, numbers and lines, which a mutator of bytes seldom hits on.

use std::ops::Range;

use fastrand::Rng;

/// Clears the screen in seven bits and in eight, sets the title, and tries to end a comment, a
/// string, a tag, a fence and a path.
pub const HOSTILE: &str = "\x1b[2J\u{9b}2J\x1b]0;x\x07\r\x7f*/\"</pre>```\n../é";

const NUMBERS: [u64; 16] = {
    let half = 1 << 63;
    [
        0,
        1,
        2,
        3,
        8,
        255,
        257,
        4096,
        1 << 16,
        1 << 31,
        0xffff_ffff,
        1 << 32,
        1 << 40,
        half - 1,
        half,
        !0,
    ]
};

pub(crate) fn pick<'a, T>(all: &'a [T], dice: &mut Rng) -> &'a T {
    &all[dice.usize(..all.len())]
}

pub(crate) fn number(old: u64, dice: &mut Rng) -> u64 {
    match dice.u8(..8) {
        0 => old.wrapping_add(1),
        1 => old.wrapping_sub(1),
        2 => old ^ 1 << dice.u32(..64),
        3 => old ^ 1 << dice.u32(..8),
        4 => dice.u64(..20).wrapping_neg(),
        _ => *pick(&NUMBERS, dice),
    }
}

/// The run of `wanted` bytes at or after some place.
fn run(text: &[u8], wanted: fn(&u8) -> bool, dice: &mut Rng) -> Range<usize> {
    let at = dice.usize(..=text.len());
    let at = at + text[at..].iter().take_while(|byte| !wanted(byte)).count();
    let before = text[..at].iter().rev().take_while(|byte| wanted(byte)).count();
    at - before..at + text[at..].iter().take_while(|byte| wanted(byte)).count()
}

/// `words` are those of the language, with a bar between each two.
pub(crate) fn mutate(text: &[u8], other: &[u8], words: &str, dice: &mut Rng) -> Vec<u8> {
    let is_word = |byte: &u8| byte.is_ascii_alphanumeric() || *byte == b'_';
    let (word, line) = (run(text, is_word, dice), run(text, |&byte| byte != b'\n', dice));
    let donor = if dice.bool() { text } else { other };
    let known = pick(&words.split('|').collect::<Vec<_>>(), dice).as_bytes().to_vec();
    let (place, new) = match dice.u8(..12) {
        0..3 => {
            let digits = run(text, u8::is_ascii_digit, dice);
            let old = String::from_utf8_lossy(&text[digits.clone()]).parse().unwrap_or(0);
            (digits, number(old, dice).to_string().into())
        }
        3 => (word, donor[run(donor, is_word, dice)].to_vec()),
        4 => (word, known),
        5 => (word.start..word.start, known),
        6 => (word.end..word.end, HOSTILE.into()),
        7 => (line, Vec::new()),
        8 | 9 => {
            let new = &donor[run(donor, |&byte| byte != b'\n', dice)];
            (line.start..line.start, [new, b"\n"].concat())
        }
        10 => (word.start..word.start, known.repeat(dice.usize(2..300))),
        _ => (word.start..dice.usize(word.start..=text.len()), Vec::new()),
    };
    [&text[..place.start], &new, &text[place.end..]].concat()
}
