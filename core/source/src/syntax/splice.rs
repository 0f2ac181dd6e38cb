//! Line endings, trigraphs and line splices: translation phases 1 and 2.

use memchr::{memchr3, memmem};

/// A source with `\n` for every line ending, and with no byte order mark, trigraph or splice.
pub(super) struct Spliced {
    pub(super) text: Vec<u8>,
    /// After each change: the offset in `text`, that in the source, and the splices so far.
    changes: Vec<(usize, usize, u32)>,
}

impl Spliced {
    pub(super) fn new(source: &[u8]) -> Spliced {
        let mut rest = source.strip_prefix(b"\xEF\xBB\xBF").unwrap_or(source);
        let (mut text, mut splices) = (Vec::with_capacity(rest.len()), 0);
        let mut changes = vec![(0, source.len() - rest.len(), 0)];
        loop {
            let (plain, special) =
                rest.split_at(memchr3(b'\\', b'\r', b'?', rest).unwrap_or(rest.len()));
            text.extend_from_slice(plain);
            let Some((byte, after)) = next_character(special) else {
                return Spliced { text, changes };
            };
            match after_line_end(after).filter(|_| byte == b'\\') {
                Some(next_line) => (rest, splices) = (next_line, splices + 1),
                None => {
                    text.push(byte);
                    rest = after;
                }
            }
            if rest.len() + 1 != special.len() {
                changes.push((text.len(), source.len() - rest.len(), splices));
            }
        }
    }

    /// For an offset in `text`, the offset in the source and the number of splices before it.
    pub(super) fn original(&self, offset: usize) -> (usize, u32) {
        let last = self.changes.partition_point(|change| change.0 <= offset) - 1;
        let (in_text, in_source, splices) = self.changes[last];
        (in_source + offset - in_text, splices)
    }
}

fn next_character(text: &[u8]) -> Option<(u8, &[u8])> {
    if let [b'?', b'?', third, rest @ ..] = text
        && let Some(index) = memchr::memchr(*third, b"=(/)'<!>-")
    {
        return Some((b"#[\\]^{|}~"[index], rest));
    }
    match text {
        [b'\r', b'\n', rest @ ..] | [b'\r', rest @ ..] => Some((b'\n', rest)),
        [byte, rest @ ..] => Some((*byte, rest)),
        [] => None,
    }
}

/// Compilers allow blanks between the backslash of a splice and its newline.
fn after_line_end(text: &[u8]) -> Option<&[u8]> {
    let blanks = text.iter().take_while(|byte| matches!(byte, b' ' | b'\t')).count();
    next_character(&text[blanks..]).and_then(|(byte, rest)| (byte == b'\n').then_some(rest))
}

/// Whether the source has one of the words, even if a splice splits it.
pub(crate) fn mentions(source: &[u8], words: &[&str]) -> bool {
    let has_word =
        |text: &[u8]| words.iter().any(|word| memmem::find(text, word.as_bytes()).is_some());
    let may_be_split = || {
        memchr::memchr2_iter(b'\\', b'?', source)
            .any(|at| source[..at].last().is_some_and(u8::is_ascii_alphabetic))
    };
    has_word(source) || (may_be_split() && has_word(&Spliced::new(source).text))
}
