//! The text of a source after preprocessing, for people's patterns to search.

use super::arrays::{self, PointerForArray};
use crate::error::{Error, Location};
use crate::options::Options;
use crate::parser::words::Word;
use crate::preprocess::preprocess_exactly;
use crate::syntax::TokenKind;

#[derive(Debug)]
pub struct Preprocessed {
    /// It has no comment, no blank line and no directive but `#pragma`. Any other white space inside
    /// a line is one space.
    pub text: Vec<u8>,
    /// Where each line starts in the text, and where it is from.
    lines: Vec<(usize, Location)>,
    /// The first such call.
    pub pointer_for_array: Option<PointerForArray>,
}

impl Preprocessed {
    /// The arguments are those of [`translate`](super::translate).
    pub fn new(
        source: &[u8],
        options: &Options,
        headers: &[(&str, &[u8])],
        predefined: &str,
    ) -> Result<Preprocessed, Error> {
        let (output, spellings) = preprocess_exactly(source, options, headers, Some(predefined))?;

        let (mut text, mut lines, mut words) = (Vec::new(), Vec::new(), Vec::new());
        let (mut place, mut follows_word) = (None, false);
        for &(token, file) in &output {
            let word = Word::located(token, file, &spellings);
            let is_word = matches!(token.kind, TokenKind::Identifier | TokenKind::Number);
            let is_pragma = token.kind == TokenKind::Pragma;
            if is_pragma || place != Some((file, token.line)) {
                text.extend((!text.is_empty()).then_some(b'\n'));
                lines.push((text.len(), word.location()));
            } else if token.spaced || (is_word && follows_word) {
                text.push(b' ');
            }
            (place, follows_word) = ((!is_pragma).then_some((file, token.line)), is_word);
            if is_pragma {
                text.extend(b"#pragma ");
            } else {
                words.push(word);
            }
            text.extend(spellings.of(token.symbol));
        }
        Ok(Preprocessed { text, lines, pointer_for_array: arrays::find(&words) })
    }

    /// Where a byte of the text is from.
    pub fn location(&self, offset: usize) -> Location {
        let earlier = &self.lines[..self.lines.partition_point(|(start, _)| *start <= offset)];
        earlier.last().map_or(Location { file: None, line: 1 }, |(_, at)| at.clone())
    }
}

#[cfg(test)]
mod tests {
    use super::{Options, Preprocessed};

    #[test]
    fn the_text_is_what_a_compiler_parses_and_each_line_knows_its_origin() {
        let source = b"// a\n#include \"h.h\"\n\n#if cl_a && N\n  int  b = F(N); /* c */\n#else\nno\n#endif\n\
            #pragma unroll N\nID(int)c;";
        let header: &[u8] = b"#define F(x) f(x, 1)\n#define ID(x) x\nint a;";
        let options = Options::parse(b"-DN=2");
        let made = Preprocessed::new(source, &options, &[("h.h", header)], "#define cl_a 1\n");
        let made = made.unwrap();
        let text = String::from_utf8_lossy(&made.text);
        assert_eq!(text, "int a;\nint b = f(2, 1);\n#pragma unroll 2\nint c;");
        let places = ["a;", "int b", "1);", "c;"].map(|it| made.location(text.find(it).unwrap()));
        assert_eq!(
            places.map(|at| at.to_string()),
            ["line 3 of h.h", "line 5", "line 5", "line 10"]
        );
    }
}
