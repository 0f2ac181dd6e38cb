//! The options string of `clBuildProgram` and `clCompileProgram`.

use std::path::PathBuf;

/// Build options, split as a driver does.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Options {
    include_dirs: Vec<PathBuf>,
    /// Every word but those of `-I`, as written.
    other_words: Vec<String>,
    /// `-D` and `-U` as directives, in order.
    definitions: Vec<Vec<u8>>,
    /// `-include` as directives. Compilers read these after every definition.
    forced_includes: Vec<Vec<u8>>,
    /// The words that are not for the preprocessor, without their quotes.
    switches: Vec<String>,
    cpp: bool,
}

impl Options {
    pub fn parse(options: &[u8]) -> Options {
        let mut parsed = Options::default();
        let mut words = Words(options);
        while let Some(word) = words.next() {
            let flags: [&[u8]; 4] = [b"-I", b"-D", b"-U", b"-include"];
            let flag = flags.into_iter().find(|flag| word.value.starts_with(flag));
            let joined = &word.value[flag.map_or(0, <[u8]>::len)..];
            let separate = if flag == Some(word.written) { words.next() } else { None };
            let value = separate.as_ref().map_or(joined, |word| &word.value);
            // As in clang, a line break ends a value: what follows is not another directive.
            let line = value.split(|byte| matches!(byte, b'\n' | b'\r')).next().unwrap_or_default();
            match flag {
                Some(b"-I") => {
                    parsed.include_dirs.extend((!value.is_empty()).then(|| path(value)));
                    continue;
                }
                Some(b"-D") => parsed.definitions.push(define(line)),
                Some(b"-U") => parsed.definitions.push([b"#undef ", line].concat()),
                Some(_) => parsed.forced_includes.push([b"#include \"", line, b"\""].concat()),
                None => {
                    parsed.switches.push(String::from_utf8_lossy(value).into_owned());
                    if let Some(standard) = value.strip_prefix(b"-cl-std=") {
                        parsed.cpp = standard.contains(&b'+');
                    }
                }
            }
            let written = [Some(word.written), separate.map(|word| word.written)];
            let written = written.into_iter().flatten().map(String::from_utf8_lossy);
            parsed.other_words.extend(written.map(String::from));
        }
        parsed
    }

    pub fn include_dirs(&self) -> &[PathBuf] {
        &self.include_dirs
    }

    /// The options other than `-D`, `-U`, `-I` and `-include`.
    pub fn switches(&self) -> &[String] {
        &self.switches
    }

    /// The options with every `-I` and its directory left out. Words are joined by one space, and
    /// keep their quotes.
    pub fn without_include_dirs(&self) -> String {
        self.other_words.join(" ")
    }

    /// The directives that the options stand for, to be read before the source.
    pub(crate) fn directives(&self) -> impl Iterator<Item = &[u8]> {
        self.definitions.iter().chain(&self.forced_includes).map(Vec::as_slice)
    }

    pub(crate) fn forces_includes(&self) -> bool {
        !self.forced_includes.is_empty()
    }

    /// Whether `-cl-std` names a dialect of C++.
    pub(crate) fn is_cpp(&self) -> bool {
        self.cpp
    }
}

fn define(definition: &[u8]) -> Vec<u8> {
    match memchr::memchr(b'=', definition) {
        Some(at) => [b"#define ", &definition[..at], b" ", &definition[at + 1..]].concat(),
        None => [b"#define ", definition, b" 1"].concat(),
    }
}

#[cfg(unix)]
pub(crate) fn path(bytes: &[u8]) -> PathBuf {
    <std::ffi::OsStr as std::os::unix::ffi::OsStrExt>::from_bytes(bytes).into()
}

#[cfg(not(unix))]
pub(crate) fn path(bytes: &[u8]) -> PathBuf {
    String::from_utf8_lossy(bytes).into_owned().into()
}

struct Word<'a> {
    written: &'a [u8],
    /// Without quotes and escapes.
    value: Vec<u8>,
}

struct Words<'a>(&'a [u8]);

impl<'a> Iterator for Words<'a> {
    type Item = Word<'a>;

    fn next(&mut self) -> Option<Word<'a>> {
        let text = self.0.trim_ascii_start();
        let (mut value, mut quote, mut at) = (Vec::new(), None, 0);
        loop {
            match (&text[at..], quote) {
                ([], _) => break,
                ([byte, ..], None) if byte.is_ascii_whitespace() => break,
                // Other backslashes stay, for the sake of Windows paths and C escapes.
                ([b'\\', escaped @ (b'"' | b'\'' | b' '), ..], _) => {
                    value.push(*escaped);
                    at += 1;
                }
                // In `-DSEPARATOR=','` the quotes belong to the value.
                ([b'\'', character, b'\'', ..], None) if value.contains(&b'=') => {
                    value.extend([b'\'', *character, b'\'']);
                    at += 2;
                }
                ([byte @ (b'"' | b'\''), ..], None) => quote = Some(*byte),
                ([byte, ..], Some(open)) if *byte == open => quote = None,
                ([byte, ..], _) => value.push(*byte),
            }
            at += 1;
        }
        self.0 = &text[at..];
        (at > 0).then(|| Word { written: &text[..at], value })
    }
}
