//! Line endings, trigraphs and line splices: translation phases 1 and 2.

use memchr::{memchr3, memmem};

/// The source with `\n` for every line ending, and with no BOM, trigraph or splice.
///
/// The newline of a splice is put back after its logical line, so later lines keep their numbers.
pub(super) fn splice(source: &[u8]) -> Vec<u8> {
    let mut rest = source.strip_prefix(b"\xEF\xBB\xBF").unwrap_or(source);
    let mut text = Vec::with_capacity(rest.len());
    let mut owed_newlines = 0;
    loop {
        let (plain, special) =
            rest.split_at(memchr3(b'\\', b'\r', b'?', rest).unwrap_or(rest.len()));
        let line_end = if owed_newlines > 0 { memchr::memchr(b'\n', plain) } else { None };
        let (before, after) = plain.split_at(line_end.unwrap_or(0));
        text.extend_from_slice(before);
        if line_end.is_some() {
            text.resize(text.len() + std::mem::take(&mut owed_newlines), b'\n');
        }
        text.extend_from_slice(after);

        let Some((byte, after)) = next_character(special) else { return text };
        rest = after;
        if byte == b'\n' {
            text.resize(text.len() + 1 + std::mem::take(&mut owed_newlines), b'\n');
        } else if let Some(next_line) = after_line_end(rest).filter(|_| byte == b'\\') {
            rest = next_line;
            owed_newlines += 1;
        } else {
            text.push(byte);
        }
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

/// Whether the word `include` is in the source, even if split by a splice.
pub(crate) fn mentions_include(source: &[u8]) -> bool {
    let mentions = |text: &[u8]| memmem::find(text, b"include").is_some();
    let may_be_split = memchr::memchr2_iter(b'\\', b'?', source)
        .any(|at| source[..at].last().is_some_and(|before| b"includ".contains(before)));
    mentions(source) || (may_be_split && mentions(&splice(source)))
}
