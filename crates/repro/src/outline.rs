//! OpenCL C as it is written, before preprocessing: its directives and its functions. Edits made
//! here keep the rest of the text, so people can still read it.

use std::ops::Range;

use cltape_format::Attachment;
use rustc_hash::FxHashMap;

/// Inlining gives up once it has read this much, where files include each other over and over.
const LARGEST_SOURCE: usize = 64 << 20;
const DEEPEST: usize = 200;

#[derive(Clone, Copy, PartialEq)]
enum Token {
    Directive,
    Word,
    Other(u8),
}

/// The tokens that are not comments or literals.
fn tokens(text: &[u8]) -> Vec<(Token, Range<usize>)> {
    let (mut found, mut at, mut starts_line) = (Vec::new(), 0, true);
    while at < text.len() {
        let (start, byte) = (at, text[at]);
        at = skip(text, at);
        let token = match byte {
            b'#' if starts_line => {
                while text.get(at).is_some_and(|&byte| byte != b'\n') {
                    at = skip(text, at);
                }
                Token::Directive
            }
            _ if is_word(byte) => Token::Word,
            _ if byte.is_ascii_whitespace() || at > start + 1 => {
                starts_line |= byte == b'\n';
                continue;
            }
            _ => Token::Other(byte),
        };
        starts_line = false;
        found.push((token, start..at));
    }
    found
}

fn is_word(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_'
}

/// The end of the word, comment, literal, line splice or other byte that starts at `at`.
fn skip(text: &[u8], at: usize) -> usize {
    let rest = &text[at..];
    let until = |end: u8| {
        let mut length = 1;
        while rest.get(length).is_some_and(|&byte| byte != end && byte != b'\n') {
            length +=
                if rest[length] == b'\\' { skip(rest, length).max(length + 2) - length } else { 1 };
        }
        length + usize::from(end != b'\n' && rest.get(length) == Some(&end))
    };
    let length = match rest {
        [b'/', b'*', body @ ..] => {
            body.windows(2).position(|pair| pair == b"*/").map_or(rest.len(), |end| end + 4)
        }
        [b'/', b'/', ..] => until(b'\n'),
        [quote @ (b'"' | b'\''), ..] => until(*quote),
        [b'\\', b'\n', ..] => 2,
        [b'\\', b'\r', b'\n', ..] => 3,
        _ => rest.iter().take_while(|&&byte| is_word(byte)).count().max(1),
    };
    at + length.min(rest.len())
}

/// What follows the name of a directive, if it has this name.
fn operand<'a>(directive: &'a [u8], name: &str) -> Option<&'a [u8]> {
    Some(directive[1..].trim_ascii_start().strip_prefix(name.as_bytes())?.trim_ascii())
}

/// A file that a build read, as the capture holds it.
pub(crate) struct Include<'a> {
    name: &'a str,
    from: Option<usize>,
    content: Option<&'a [u8]>,
}

impl<'a> Include<'a> {
    pub(crate) fn of(attachment: &'a Attachment) -> Option<Include<'a>> {
        let Attachment::Include { name, from, content } = attachment else { return None };
        Some(Include { name, from: from.map(|from| from as usize), content: content.as_deref() })
    }
}

/// The source with each `#include` replaced by its file, and whether every file found its place.
pub(crate) fn inline(source: &[u8], includes: &[Include<'_>]) -> (Vec<u8>, bool) {
    if includes.is_empty() {
        return (source.to_vec(), true);
    }
    let places =
        includes.iter().enumerate().rev().map(|(at, it)| ((it.from, it.name.as_bytes()), at));
    let used = vec![false; includes.len()];
    let mut inliner =
        Inliner { includes, places: places.collect(), out: Vec::new(), used, read: 0 };
    inliner.file(source, &mut Vec::new());
    let mut files = includes.iter().zip(&inliner.used);
    let is_whole = files.all(|(include, &used)| used || include.content.is_none());
    if inliner.read > LARGEST_SOURCE { (source.to_vec(), false) } else { (inliner.out, is_whole) }
}

struct Inliner<'a> {
    includes: &'a [Include<'a>],
    /// Where each is in that list, by its includer and name.
    places: FxHashMap<(Option<usize>, &'a [u8]), usize>,
    out: Vec<u8>,
    used: Vec<bool>,
    read: usize,
}

impl<'a> Inliner<'a> {
    /// `open` holds the includes that led here.
    fn file(&mut self, text: &[u8], open: &mut Vec<usize>) {
        self.read = if open.len() > DEEPEST { usize::MAX } else { self.read + text.len() };
        let directives = tokens(text).into_iter().filter(|(token, _)| *token == Token::Directive);
        let (mut copied, mut is_guarded) = (0, false);
        for (_, range) in directives {
            if self.read > LARGEST_SOURCE {
                return;
            }
            let directive = &text[range.clone()];
            let is_once =
                operand(directive, "pragma").is_some_and(|rest| rest.starts_with(b"once"));
            let file = self.included(directive, open.last().copied());
            if file.is_none() && !(is_once && !open.is_empty() && !is_guarded) {
                continue;
            }
            self.out.extend(&text[copied..range.start]);
            copied = range.end;
            let Some((index, content)) = file else {
                let guard = format!("INCLUDED_{:016X}", cltape_format::Blob::of(text).hash as u64);
                self.out.extend(format!("#ifndef {guard}\n#define {guard}").bytes());
                is_guarded = true;
                continue;
            };
            self.used[index] = true;
            // A file that includes itself has a guard, or it would not have built.
            let is_open = open.iter().any(|&outer| self.includes[outer].content == Some(content));
            if !is_open {
                open.push(index);
                self.file(content.strip_prefix(b"\xef\xbb\xbf").unwrap_or(content), open);
                open.pop();
            }
        }
        self.out.extend(&text[copied..]);
        if is_guarded {
            self.out.extend(b"\n#endif");
        }
    }

    fn included(&self, directive: &[u8], from: Option<usize>) -> Option<(usize, &'a [u8])> {
        let [b'"' | b'<', quoted @ ..] = operand(directive, "include")? else { return None };
        let name = quoted.split(|byte| matches!(byte, b'"' | b'>')).next()?;
        let index = *self.places.get(&(from, name))?;
        Some((index, self.includes[index].content?))
    }
}

/// The definitions of functions that nothing else in the source names, each with its name and the
/// comments before it. One that defines a macro, or ends a conditional that it did not begin, is
/// left out.
pub(crate) fn unused_functions(text: &[u8]) -> Vec<(&[u8], Range<usize>)> {
    let mut uses: FxHashMap<&[u8], usize> = FxHashMap::default();
    let (mut functions, mut start, mut name, mut word) = (Vec::new(), 0, None, &b""[..]);
    let (mut depth, mut conditionals, mut is_removable, mut is_begun) = (0usize, 0i32, true, false);
    for (token, range) in tokens(text) {
        let written = &text[range.clone()];
        let ends = match token {
            Token::Directive => {
                for word in written.split(|&byte| !is_word(byte)) {
                    *uses.entry(word).or_default() += 1;
                }
                let is = |name| operand(written, name).is_some();
                conditionals += i32::from(is("if")) - i32::from(is("endif"));
                is_removable &=
                    conditionals >= i32::from(is("el")) && !is("define") && !is("undef");
                !is_begun
            }
            Token::Word => {
                *uses.entry(written).or_default() += 1;
                word = written;
                false
            }
            Token::Other(b'(' | b'{') => {
                if depth == 0 && written == b"(" && word != b"__attribute__" {
                    name = Some(word);
                }
                depth += 1;
                false
            }
            Token::Other(b')' | b'}') => {
                depth = depth.saturating_sub(1);
                let ends = depth == 0 && written == b"}" && name.is_some();
                if ends && is_removable && conditionals == 0 {
                    functions.extend(name.map(|name| (name, start..range.end)));
                }
                ends
            }
            Token::Other(byte) => {
                is_removable &= !(depth == 0 && byte == b'=');
                depth == 0 && byte == b';'
            }
        };
        is_begun = !ends;
        if ends {
            (start, name, conditionals, is_removable) = (range.end, None, 0, true);
        }
    }
    let mut definitions: FxHashMap<&[u8], usize> = FxHashMap::default();
    for (name, _) in &functions {
        *definitions.entry(name).or_default() += 1;
    }
    functions.retain(|(name, _)| uses.get(name) == definitions.get(name));
    functions
}

#[cfg(test)]
mod tests {
    use super::{Include, inline, unused_functions};

    fn unused(text: &str) -> Vec<String> {
        let found = unused_functions(text.as_bytes());
        found.into_iter().map(|(_, range)| text[range].trim().to_owned()).collect()
    }

    #[test]
    fn a_function_is_unused_unless_code_or_a_macro_names_it() {
        let text = "#define CALL by_macro()\nint by_macro() { return '}'; }\n\
            int helper(int x) { return x; /* } */ }\nconstant int t[] = { 1 };\n\
            // k's comment names lonely\n\
            kernel __attribute__((reqd_work_group_size(1, 1, 1))) void k() { helper(CALL); }\n\
            struct s { int a; };\nvoid lonely() { printf(\"}\\\"k\"); }";
        assert_eq!(
            unused(text),
            [
                "// k's comment names lonely\n\
                 kernel __attribute__((reqd_work_group_size(1, 1, 1))) void k() { helper(CALL); }",
                "void lonely() { printf(\"}\\\"k\"); }"
            ]
        );
    }

    #[test]
    fn a_function_that_other_text_needs_for_its_directives_stays() {
        assert_eq!(unused("#if A\nvoid f() {\n#endif\n}\nvoid g() {\n#define B\n}"), [""; 0]);
        assert_eq!(unused("void f() {\n#if A\n#else\n#endif\n}").len(), 1);
    }

    #[test]
    fn includes_are_inlined_but_not_in_comments() {
        let file = |name, from, content: &'static str| Include {
            name,
            from,
            content: Some(content.as_bytes()),
        };
        let includes = [file("a.h", None, "A\n # include <b.h>"), file("b.h", Some(0), "B")];
        let (text, is_whole) = inline(b"/*\n#include \"a.h\" */\n#include \"a.h\"\nC", &includes);
        assert_eq!((&*text, is_whole), (&b"/*\n#include \"a.h\" */\nA\n B\nC"[..], true));
        assert_eq!(inline(b"#include NAME", &includes), (b"#include NAME".to_vec(), false));

        let (text, _) = inline(b"#include \"a.h\"", &[file("a.h", None, "#pragma once\nA")]);
        assert!(text.starts_with(b"#ifndef INCLUDED_") && text.ends_with(b"\nA\n#endif"));
    }
}
