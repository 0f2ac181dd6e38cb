//! The regular expressions of a file. A few bytes of one can compile to megabytes.

use std::cell::Cell;
use std::fmt;

use regex_automata::nfa::thompson::NFA;
use regex_automata::util::syntax;

/// What the automata of one file may take. Compiled for searching, they take a few times this.
const ROOM: usize = 32 << 20;
/// What even the smallest counts as.
const LEAST: usize = 1 << 10;
/// Parsing a class such as `\w` takes kilobytes, before any limit on the automaton applies.
const LONGEST: usize = 64 << 10;

thread_local! {
    /// serde gives a value no way to reach the state of its file.
    static SPENT: Cell<usize> = const { Cell::new(0) };
}

pub(crate) fn in_one_file<T>(read: impl FnOnce() -> T) -> T {
    SPENT.set(0);
    read()
}

/// Counts a pattern against the room of the file that is being read. Its syntax is not judged.
pub fn admit_pattern(pattern: &str) -> Result<(), String> {
    if pattern.len() > LONGEST {
        return Err(format!(
            "a pattern is longer than {} KiB; match less of the text",
            LONGEST >> 10
        ));
    }
    let mut compiler = NFA::compiler();
    compiler.syntax(syntax::Config::new().utf8(false));
    compiler.configure(NFA::config().utf8(false).nfa_size_limit(Some(ROOM)));
    let size = match compiler.build(pattern) {
        Ok(automaton) => automaton.memory_usage(),
        Err(error) => error.size_limit().unwrap_or(0),
    };
    SPENT.set(SPENT.get() + LEAST + size);
    if SPENT.get() > ROOM {
        return Err(format!(
            "the patterns of this file compile to more than {} MiB; use fewer, or smaller counts",
            ROOM >> 20
        ));
    }
    Ok(())
}

/// Says in one line why a pattern is not a regular expression.
pub fn bad_pattern(pattern: &str, error: impl fmt::Display) -> String {
    let text = error.to_string();
    let cause = text.lines().last().unwrap_or_default().trim_start_matches("error: ");
    format!("`{pattern}` is not a regular expression: {cause}")
}
