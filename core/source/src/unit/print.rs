//! Preprocessed tokens as text for another compiler, whose messages then name the source's lines.

use crate::parser::words::Word;
use crate::preprocess::{MAIN_SOURCE, Output};
use crate::syntax::{Spellings, TokenKind};

/// A longer gap is bridged by `#line`.
const MOST_BLANK_LINES: u32 = 8;

pub(super) fn print(output: &Output, spellings: &Spellings) -> Vec<u8> {
    let mut text = Vec::new();
    let mut place = None;
    for &(token, file) in output {
        let spelling = spellings.of(token.symbol);
        let gap =
            place.filter(|&(open, _)| open == file).and_then(|(_, at)| token.line.checked_sub(at));
        match gap {
            Some(0) if token.kind != TokenKind::Pragma => text.push(b' '),
            Some(gap @ 1..=MOST_BLANK_LINES) => text.extend((0..gap).map(|_| b'\n')),
            _ => {
                let name = Word::located(token, file, spellings).file.unwrap_or(MAIN_SOURCE);
                let name = name.replace(['\\', '"'], "/");
                text.extend(format!("\n#line {} \"{name}\"\n", token.line.max(1)).bytes());
            }
        }
        place = Some((file, token.line));
        if token.kind == TokenKind::Pragma {
            text.extend(b"#pragma ");
            place = None;
        }
        text.extend(spelling);
    }
    text.push(b'\n');
    text
}
