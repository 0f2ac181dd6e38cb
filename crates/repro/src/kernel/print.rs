//! Tokens as text that a person can read, with one statement on a line.

use super::statements::is_keyword;
use super::{Code, ends_operand, is_name};

/// A structure of up to this many tokens stands on one line.
const SHORT_STRUCTURE: usize = 12;

impl Code {
    fn is_prefix(&self, at: usize) -> bool {
        matches!(self.at(at), "-" | "+" | "*" | "&" | "!" | "~" | "++" | "--")
            && !ends_operand(self.at(at.wrapping_sub(1)))
    }

    fn has_space_before(&self, at: usize) -> bool {
        let before = at.wrapping_sub(1);
        match (self.at(before), self.at(at)) {
            // These could join into one token.
            (number, ".") => number.starts_with(|first: char| first.is_ascii_digit()),
            (_, "-" | "+" | "&" | "++" | "--" | "=") if self.is_prefix(before) => true,
            ("(" | "[" | "." | "->", _) | ("{", "}") | (_, ")" | "]" | "[" | "," | ";" | "->") => {
                false
            }
            _ if self.is_prefix(before) => false,
            (word, "(") => word != ")" && (!is_name(word) || is_keyword(word)),
            (_, "++" | "--") => self.is_prefix(at),
            _ => true,
        }
    }

    pub(crate) fn text(&self) -> String {
        let (mut text, mut line) = (String::new(), String::new());
        // For each open block, whether it is a structure's. No line ends before `inline_until`.
        let (mut blocks, mut inline_until) = (Vec::new(), 0);
        for at in 0..self.len() {
            let (token, is_inline) = (self.at(at), at < inline_until);
            let closed = (token == "}" && !is_inline).then(|| blocks.pop()).flatten();
            if !line.is_empty() && (token.starts_with('#') || closed.is_some()) {
                text += &(std::mem::take(&mut line) + "\n");
            }
            if line.is_empty() {
                line = "    ".repeat(blocks.len().min(16));
            } else if self.has_space_before(at) {
                line.push(' ');
            }
            line += token;
            let before = [1, 2].map(|back| self.at(at.wrapping_sub(back)));
            let is_structure = before.iter().any(|&it| matches!(it, "struct" | "union" | "enum"));
            let longest = if is_structure { SHORT_STRUCTURE } else { 0 };
            let ends_line = match token {
                _ if is_inline => token.starts_with('#'),
                "{" if before[0] != "=" && self.inside(at).len() > longest => {
                    blocks.push(is_structure);
                    true
                }
                "(" | "{" => {
                    inline_until = self.after(at);
                    false
                }
                _ => matches!(token, ";" | "}") || token.starts_with('#'),
            };
            let ends_empty_block = token == "}" && before[0] == "{" && at + 1 == inline_until;
            let goes_on = token == "}"
                && (closed == Some(true) || matches!(self.at(at + 1), "else" | ";" | ","));
            if (ends_line || ends_empty_block) && !goes_on {
                text += &(std::mem::take(&mut line) + "\n");
            }
        }
        if line.is_empty() { text } else { text + &line + "\n" }
    }
}
