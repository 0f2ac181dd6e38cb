//! The tokens, brackets and operands of a line of IR.

/// A type and a value, such as `i32 %x`.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Operand {
    pub(crate) ty: String,
    pub(crate) value: String,
    /// The type of the structure, for a pointer that stands for a copy of one.
    pub(crate) by_value: Option<String>,
}

impl Operand {
    pub(crate) fn new(ty: &str, value: &str) -> Operand {
        Operand { ty: ty.to_owned(), value: value.to_owned(), by_value: None }
    }
}

impl std::fmt::Display for Operand {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} {}", self.ty, self.value)
    }
}

const CONSTANTS: [&str; 6] = ["null", "undef", "poison", "zeroinitializer", "true", "false"];
#[rustfmt::skip]
const EXPRESSIONS: [&str; 22] = [
    "getelementptr", "bitcast", "inttoptr", "ptrtoint", "splat", "add", "sub", "mul", "shl", "lshr",
    "ashr", "and", "or", "xor", "trunc", "zext", "sext", "icmp", "select", "uitofp", "sitofp",
    "insertelement",
];

/// The first token: a word, a string, either of those behind a sigil, or one other character.
pub(crate) fn token(text: &str) -> &str {
    let bytes = text.as_bytes();
    let start = usize::from(matches!(bytes, [b'%' | b'@' | b'!' | b'#', ..] | [b'c', b'"', ..]));
    let is_word = |c: &&u8| c.is_ascii_alphanumeric() || b"._-+$".contains(c);
    let length = match &bytes[start..] {
        [b'"', rest @ ..] => rest.iter().position(|&c| c == b'"').map_or(1, |end| end + 2),
        rest => rest.iter().take_while(is_word).count(),
    };
    &text[..text.ceil_char_boundary((start + length).max(1))]
}

/// These cover the whole text, spaces too.
pub(crate) fn tokens(mut text: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let first = token(text);
        text = &text[first.len()..];
        (!first.is_empty()).then_some(first)
    })
}

pub(crate) fn replace_tokens(text: &str, mut new: impl FnMut(&str) -> Option<String>) -> String {
    let mut replaced = String::with_capacity(text.len());
    for token in tokens(text) {
        replaced.push_str(new(token).as_deref().unwrap_or(token));
    }
    replaced
}

/// A name with `prefix` behind its sigil.
pub(crate) fn prefixed(name: &str, prefix: &str) -> String {
    let (sigil, rest) = name.split_at(if name[1..].starts_with('"') { 2 } else { 1 });
    format!("{sigil}{prefix}{rest}")
}

fn depth_change(token: &str) -> i32 {
    match token {
        "(" | "[" | "{" | "<" => 1,
        ")" | "]" | "}" | ">" => -1,
        _ => 0,
    }
}

/// Splits off the first token, or all that the first bracket encloses.
pub(crate) fn take(text: &str) -> (&str, &str) {
    let text = text.trim_start();
    let (mut depth, mut length) = (0, 0);
    for token in tokens(text) {
        length += token.len();
        depth += depth_change(token);
        if depth <= 0 {
            break;
        }
    }
    (&text[..length], text[length..].trim_start())
}

/// What is between the first and the last character.
pub(crate) fn inside(group: &str) -> &str {
    group.get(1..group.len().saturating_sub(1)).unwrap_or("").trim()
}

/// The parts between the commas that no bracket encloses.
pub(crate) fn split(text: &str) -> Vec<&str> {
    let (mut parts, mut depth, mut start, mut at) = (Vec::new(), 0, 0, 0);
    for token in tokens(text) {
        depth += depth_change(token);
        if depth == 0 && token == "," {
            parts.push(text[start..at].trim());
            start = at + 1;
        }
        at += token.len();
    }
    parts.extend(Some(text[start..].trim()).filter(|last| !last.is_empty()));
    parts
}

/// Splits off the first type, and skips the attributes before it.
pub(crate) fn take_type(mut text: &str) -> (&str, &str) {
    loop {
        let (first, rest) = take(text);
        let is_integer = first.strip_prefix('i').is_some_and(|bits| bits.parse::<u32>().is_ok());
        let is_simple = matches!(first, "" | "void" | "half" | "float" | "double" | "ptr");
        if is_integer || is_simple || first.starts_with(['%', '<', '[', '{']) {
            return (first, rest);
        }
        text = rest;
    }
}

/// Splits off the first operand, and skips its attributes.
pub(crate) fn take_operand(text: &str) -> (Operand, &str) {
    let (ty, mut text) = take_type(text);
    let mut by_value = None;
    let (value, rest) = loop {
        let (first, rest) = take(text);
        if EXPRESSIONS.contains(&first) {
            let after = take(&text[text.find('(').unwrap_or(0)..]).1;
            break (text[..text.len() - after.len()].trim(), after);
        }
        let is_word = first.starts_with(|c: char| c.is_ascii_lowercase()) && !first.ends_with('"');
        if !is_word || CONSTANTS.contains(&first) {
            break (first, rest);
        }
        text = rest;
        if first == "align" || rest.starts_with('(') {
            let argument;
            (argument, text) = take(rest);
            if first == "byval" {
                by_value = Some(inside(argument).to_owned());
            }
        }
    };
    (Operand { by_value, ..Operand::new(ty, value) }, rest)
}

pub(crate) fn operand(text: &str) -> Operand {
    take_operand(text).0
}

#[cfg(test)]
mod tests {
    use super::{operand, prefixed, split, take_type};

    #[test]
    fn brackets_and_strings_hide_commas() {
        let parts = split(r#"<2 x i32> <i32 1, i32 2>, [2 x i8] c",(", ptr @"a,b""#);
        assert_eq!(parts, ["<2 x i32> <i32 1, i32 2>", r#"[2 x i8] c",(""#, r#"ptr @"a,b""#]);
    }

    #[test]
    fn an_operand_loses_its_attributes() {
        let read = |text| operand(text).to_string();
        assert_eq!(read("ptr noundef align 4 dereferenceable(8) %x"), "ptr %x");
        assert_eq!(read("float noundef 1.000000e+00"), "float 1.000000e+00");
        let constant = "ptr getelementptr inbounds ([3 x i8], ptr @s, i32 0, i32 1)";
        assert_eq!(read(constant), constant);
        assert_eq!(operand("ptr byval(%struct.S) align 4 %s").by_value.unwrap(), "%struct.S");
        assert_eq!(take_type("internal range(i32 0, 9) <4 x i8> @f()"), ("<4 x i8>", "@f()"));
    }

    #[test]
    fn a_prefix_goes_inside_quotes() {
        assert_eq!([prefixed("@a", "m."), prefixed("@\"é\"", "m.")], ["@m.a", "@\"m.é\""]);
    }
}
