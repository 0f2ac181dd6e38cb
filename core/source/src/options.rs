//! The options string of `clBuildProgram` and `clCompileProgram`.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

/// Build options, split as a driver does.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Options {
    include_dirs: Vec<PathBuf>,
    /// What might be a folder or a file to a driver that reads the options in another way.
    unknown_paths: Vec<PathBuf>,
    /// Every word but those of a plain `-I`, as written.
    other_words: Vec<String>,
    /// `-D` and `-U` as directives, in order.
    definitions: Vec<Vec<u8>>,
    /// `-include` as directives. Compilers read these after every definition.
    forced_includes: Vec<Vec<u8>>,
    /// The words that are not for the preprocessor, without their quotes.
    switches: Vec<String>,
    cpp: bool,
    /// Some option may define macros or read files in a way that cltape does not know.
    has_unknown: bool,
}

/// How the options start that only tune the compiler.
const HARMLESS: [&str; 7] = ["-cl-", "-w", "-W", "-g", "-O", "-f", "-qcom-"];

/// What comes before a path in the options of some compiler.
const BEFORE_PATHS: [&str; 6] = ["-I", "-isystem", "-iquote", "-idirafter", "-imacros", "@"];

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
            // Drivers disagree about quotes, so what looks like an option in a value may be one.
            let is_ambiguous =
                holds_option(value) || (separate.is_some() && value.starts_with(b"-"));
            let last_written = separate.as_ref().unwrap_or(&word).written;
            parsed.has_unknown |= is_ambiguous;
            match flag {
                Some(b"-I") => {
                    parsed.include_dirs.extend((!value.is_empty()).then(|| path(value)));
                    if !last_written.ends_with(value) {
                        parsed.add_unknown_paths(last_written);
                    }
                    if !is_ambiguous {
                        continue;
                    }
                }
                Some(b"-D") => parsed.definitions.push(define(line)),
                Some(b"-U") => parsed.definitions.push([b"#undef ", line].concat()),
                Some(_) => parsed.forced_includes.push([b"#include \"", line, b"\""].concat()),
                None => {
                    parsed.switches.push(String::from_utf8_lossy(value).into_owned());
                    let starts = |start: &str| value.starts_with(start.as_bytes());
                    if !HARMLESS.into_iter().any(starts) || starts("-Wp,") {
                        parsed.has_unknown = true;
                        parsed.add_unknown_paths(value);
                    }
                    if let Some(standard) = value.strip_prefix(b"-cl-std=") {
                        parsed.cpp = standard.contains(&b'+');
                    }
                }
            }
            let written = [Some(word.written), separate.map(|word| word.written)];
            // A lossy conversion would make different options equal.
            parsed.other_words.extend(written.into_iter().flatten().map(|word| {
                str::from_utf8(word).map_or_else(|_| word.escape_ascii().to_string(), String::from)
            }));
        }
        parsed
    }

    fn add_unknown_paths(&mut self, word: &[u8]) {
        for part in word.split(|byte| b" \t,=".contains(byte)) {
            let rest = BEFORE_PATHS.iter().find_map(|start| part.strip_prefix(start.as_bytes()));
            let rest = rest.unwrap_or(part);
            self.unknown_paths.extend((!matches!(rest, [] | [b'-', ..])).then(|| path(rest)));
        }
    }

    /// The `-I` folders, and then those that some driver may read from the other options.
    pub fn search_path(&self) -> impl Iterator<Item = &PathBuf> {
        self.include_dirs.iter().chain(self.unknown_paths.iter().filter(|path| path.is_dir()))
    }

    /// An `#include` for each file that an unknown option names.
    pub(crate) fn unknown_includes(&self) -> Vec<u8> {
        let files = self.unknown_paths.iter().filter(|path| path.is_file());
        files
            .flat_map(|file| [b"#include \"", file.as_os_str().as_bytes(), b"\"\n"].concat())
            .collect()
    }

    pub fn include_dirs(&self) -> &[PathBuf] {
        &self.include_dirs
    }

    /// The options other than `-D`, `-U`, `-I` and `-include`.
    pub fn switches(&self) -> &[String] {
        &self.switches
    }

    /// The options without each `-I` and its directory, unless that might hide another option.
    /// Words are joined by one space, and keep their quotes.
    pub fn without_include_dirs(&self) -> String {
        self.other_words.join(" ")
    }

    /// The directives that the options stand for, to be read before the source.
    pub fn directives(&self) -> impl Iterator<Item = &[u8]> {
        self.definitions.iter().chain(&self.forced_includes).map(Vec::as_slice)
    }

    /// What keeps cltape from knowing how a compiler reads a source with these options.
    pub(crate) fn not_understood(&self) -> Option<&'static str> {
        self.cpp.then_some("C++ kernels").or(self.has_unknown.then_some("an unknown option"))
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

pub(crate) fn path(bytes: &[u8]) -> PathBuf {
    OsStr::from_bytes(bytes).into()
}

/// Whether white space and then something like `-D` is in the text.
fn holds_option(text: &[u8]) -> bool {
    text.windows(3)
        .any(|at| at[0].is_ascii_whitespace() && at[1] == b'-' && at[2].is_ascii_alphabetic())
}

/// Whether an apostrophe opens a quotation. In `-I /home/o'brien -DN=1` it does not.
fn opens_quotation(before: &[u8], after: &[u8]) -> bool {
    let starts_value = matches!(before, [] | [.., b'=']);
    memchr::memchr(b'\'', after).is_some_and(|end| starts_value || !holds_option(&after[..end]))
}

/// The length of the character constant at the start of `text`, such as `'a'` or `'\n'`.
fn character_constant(text: &[u8]) -> Option<usize> {
    match text {
        [b'\'', b'\\', _, rest @ ..] => Some(4 + rest.iter().take(3).position(|&it| it == b'\'')?),
        [b'\'', _, b'\'', ..] => Some(3),
        _ => None,
    }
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
                (rest, None)
                    if let Some(length) = character_constant(rest)
                        && value.contains(&b'=') =>
                {
                    value.extend(&rest[..length]);
                    at += length - 1;
                }
                ([b'"', ..], None) => quote = Some(b'"'),
                ([b'\'', after @ ..], None) if opens_quotation(&value, after) => {
                    quote = Some(b'\'')
                }
                ([byte, ..], Some(open)) if *byte == open => quote = None,
                ([byte, ..], _) => value.push(*byte),
            }
            at += 1;
        }
        self.0 = &text[at..];
        (at > 0).then(|| Word { written: &text[..at], value })
    }
}
