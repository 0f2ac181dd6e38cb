//! What makes two sources the same code. Comments and white space do not count, unless the program
//! can observe them through `__LINE__` or the `#` operator.

use twox_hash::XxHash3_128;

use crate::context::{Context, Generated};
use crate::includes::{Include, Stored};
use crate::options::Options;
use crate::preprocess::preprocess;
use crate::syntax::{File, SectionKind, Spellings, Token, mentions};

/// One source, with the options and the includes of its build.
pub type Compilation<'a> = (&'a [u8], &'a Options, &'a [Include]);

/// `None` if compilers may disagree about where the comments of the text are, or where it ends.
pub(crate) fn tokenize(text: &[u8], cx: &mut Context) -> Option<File> {
    let has_inner_nul =
        memchr::memchr(0, text).is_some_and(|at| text[at..].iter().any(|&it| it != 0));
    let is_plain = !has_inner_nul && memchr::memmem::find(text, b"??/").is_none();
    File::new(text, 1, cx).ok().filter(|file| is_plain && !file.has_open_comment)
}

/// The tokens of a file as text, with one statement or directive on each line. Also gives the offset
/// of each token in that text, and then its end.
pub(crate) fn print(file: &File, spellings: &Spellings) -> (Vec<u8>, Vec<usize>) {
    let (mut text, mut offsets) = (Vec::new(), Vec::with_capacity(file.tokens.len() + 1));
    for section in &file.sections {
        let (tokens, is_text) =
            (&file.tokens[section.range.clone()], section.kind == SectionKind::Text);
        for (at, token) in tokens.iter().enumerate() {
            offsets.push(text.len());
            text.extend((at == 0 && !is_text).then_some(b'\n'));
            text.extend(spellings.of(token.symbol));
            match tokens.get(at + 1) {
                None if !is_text => text.push(b'\n'),
                _ if is_text && matches!(token.symbol.to_byte(), Some(b';' | b'{' | b'}')) => {
                    text.push(b'\n')
                }
                // `#define F(x)` has a parameter, and `#define F (x)` has none.
                Some(next)
                    if section.kind == SectionKind::Define
                        && at == 2
                        && next.is(b'(')
                        && !next.spaced => {}
                _ => text.push(b' '),
            }
        }
    }
    offsets.push(text.len());
    (text, offsets)
}

/// A source or header without its comments, and with its white space in one form. A text that is not
/// fully understood is returned as it is, after a NUL that keeps it apart from all others.
///
/// Two builds are the same code if their files are the same after this, and their [`layout`] is too.
pub fn normalize(text: &[u8]) -> Vec<u8> {
    let mut cx = Context::default();
    tokenize(text, &mut cx)
        .map_or_else(|| [b"\0", text].concat(), |file| print(&file, &cx.spellings).0)
}

pub(crate) fn files<'a>((source, _, includes): Compilation<'a>) -> impl Iterator<Item = &'a [u8]> {
    let headers = includes.iter().filter(|include| !include.is_report());
    [source].into_iter().chain(headers.filter_map(|include| include.content.as_deref()))
}

pub(crate) fn expand((source, options, includes): Compilation) -> Option<(Generated, Spellings)> {
    preprocess(source, options, &mut Stored::new(includes), &mut ()).ok()
}

/// A hash of the comments and white space that a program can observe. It is zero if there are none.
pub fn layout(compilation: Compilation) -> u128 {
    let (options, mut cx, mut hash) = (compilation.1, Context::default(), XxHash3_128::new());
    let texts = Vec::from_iter(options.directives().chain(files(compilation)));
    let parsed: Option<Vec<File>> = texts.iter().map(|text| tokenize(text, &mut cx)).collect();
    let has_builtin =
        texts.iter().any(|text| mentions(text, &["__builtin_LINE", "__builtin_COLUMN"]));
    let parsed = parsed.filter(|_| !has_builtin && options.not_understood().is_none());
    let may_observe = |file: &File| {
        // `##` can make `__LINE__` from its parts.
        let may_be_line = |token: &Token| b"__LINE__".starts_with(cx.spellings.of(token.symbol));
        let mut definitions = file.sections.iter().filter(|it| it.kind == SectionKind::Define);
        file.tokens.iter().any(may_be_line)
            || definitions.any(|section| file.tokens(section).iter().any(|token| token.is(b'#')))
    };
    if parsed.as_ref().is_some_and(|parsed| !parsed.iter().any(may_observe)) {
        return 0;
    }
    match parsed.and_then(|parsed| Some((parsed, expand(compilation)?))) {
        None => texts.iter().for_each(|text| hash.write(&XxHash3_128::oneshot(text).to_le_bytes())),
        Some((_, (made, _))) if !made.has_line_number && made.strings.is_empty() => return 0,
        Some((parsed, (made, spellings))) => {
            made.strings.iter().for_each(|&string| hash.write(spellings.of(string)));
            // Compilers disagree about `__LINE__` in a call of several lines, so all lines count.
            let tokens =
                parsed.iter().flat_map(|file| &file.tokens).filter(|_| made.has_line_number);
            tokens.for_each(|token| hash.write(&token.line.to_le_bytes()));
        }
    }
    hash.finish_128()
}
