//! C's literals, comments and names. Whatever a capture holds stays text in them.

use std::fmt::Write;

use cltape_api::Group;

use crate::numbers::Element;

/// The widest piece of a string on one line.
const WIDEST: usize = 160;

/// The constants of the table that `CL/cl.h` of OpenCL 3.0 lacks have one of these in their names.
const NOT_IN_HEADER: [&str; 14] = [
    "_KHR",
    "_EXT_",
    "_AMD",
    "_NV",
    "_ARM",
    "_INTEL",
    "_QCOM",
    "_ALTERA",
    "UUID",
    "LUID",
    "NODE_MASK",
    "DOT_PRODUCT",
    "SPIR",
    "HALF_FP",
];

pub(super) fn string(bytes: &[u8]) -> String {
    let mut text = String::from('"');
    for (at, &byte) in bytes.iter().enumerate() {
        match byte {
            b'"' | b'\\' => text.extend(['\\', byte.into()]),
            // Two in a row begin a trigraph.
            b'?' if bytes[..at].ends_with(b"?") => text.push_str("\\?"),
            b'\n' => text.push_str("\\n"),
            b'\t' => text.push_str("\\t"),
            b' '..=b'~' => text.push(byte.into()),
            _ => _ = write!(text, "\\{byte:03o}"),
        }
    }
    text + "\""
}

/// A string with each of its lines on a line.
pub(super) fn long_string(bytes: &[u8]) -> String {
    let lines = bytes.split_inclusive(|&byte| byte == b'\n').flat_map(|line| line.chunks(WIDEST));
    let lines: String = lines.map(|line| format!("\n    {}", string(line))).collect();
    if lines.is_empty() { " \"\"".into() } else { lines }
}

/// Text for one line inside a comment.
pub(super) fn comment(text: &str) -> String {
    let mut safe = String::new();
    for character in text.chars() {
        let character =
            if matches!(character, ' '..='~') && character != '\\' { character } else { '_' };
        if matches!(
            (safe.chars().last(), character),
            (Some('*'), '/') | (Some('/'), '*') | (Some('?'), '?')
        ) {
            safe.push(' ');
        }
        safe.push(character);
    }
    safe
}

/// A name for a variable that starts with the letters, digits and underscores of `text`.
pub(super) fn identifier(text: &str) -> String {
    let kept = text.chars().filter(|&it| it.is_ascii_alphanumeric() || it == '_').take(40);
    kept.skip_while(|it| !it.is_ascii_alphabetic()).collect()
}

/// A number that fits a `cl_ulong`.
pub(super) fn number(value: u64) -> String {
    if value > i32::MAX as u64 { format!("{value}ull") } else { value.to_string() }
}

/// A number that may be too large for a type as wide as a pointer.
pub(super) fn narrow(type_name: &str, value: u64) -> String {
    match value {
        u64::MAX => format!("({type_name})-1"),
        0x8000_0000.. => format!("({type_name}){}", number(value)),
        _ => number(value),
    }
}

fn constant(name: &str, value: u64) -> String {
    let is_missing = NOT_IN_HEADER.iter().any(|part| name.contains(part)) || name.ends_with("_EXT");
    match value as i64 {
        _ if !is_missing => name.into(),
        ..0 => format!("{} /* {name} */", value as i64),
        _ => format!("{value:#x} /* {name} */"),
    }
}

pub(super) fn symbol(group: Group, value: u64) -> String {
    match group.name(value) {
        Some(name) => constant(name, value),
        None if (value as i64) < 0 => (value as i32).to_string(),
        None => number(value),
    }
}

pub(super) fn flags(group: Group, value: u64) -> String {
    let (mut names, mut left) = (Vec::new(), value);
    for (name, bits) in group.symbols() {
        if bits != 0 && left & bits == bits {
            names.push(constant(name, bits));
            left &= !bits;
        }
    }
    names.extend((left != 0 || names.is_empty()).then(|| number(left)));
    names.join(" | ")
}

/// A pointer to these bytes, written as numbers of this type if they can be.
pub(super) fn values(bytes: &[u8], element: Option<Element>) -> String {
    let widest = Element::Unsigned(if bytes.len().is_multiple_of(4) { 4 } else { 1 });
    let is_exact = |element: &Element| {
        let is_finite = |it| element.show(it).parse::<f64>().is_ok_and(f64::is_finite);
        bytes.len().is_multiple_of(element.size())
            && *element != Element::Float(2)
            && bytes.chunks(element.size()).all(is_finite)
    };
    let element = element.filter(is_exact).unwrap_or(widest);
    let value = |bytes| match (element, element.show(bytes)) {
        (Element::Float(4), text) => text + "f",
        (Element::Unsigned(8), text) => text + "ull",
        (Element::Signed(8), text) if text == i64::MIN.to_string() => "CL_LONG_MIN".into(),
        (_, text) => text,
    };
    match bytes.chunks(element.size()).map(value).collect::<Vec<_>>().as_slice() {
        [] => "\"\"".into(),
        [one] => format!("&(cl_{}){{{one}}}", element.name()),
        many => format!("(cl_{}[]){{{}}}", element.name(), many.join(", ")),
    }
}

#[cfg(test)]
mod tests {
    use super::{Element, comment, string, values};

    #[test]
    fn text_stays_text() {
        assert_eq!(string(b"a\"\\??/\x001\xff\n"), r#""a\"\\?\?/\0001\377\n""#);
        assert_eq!(comment("*/ /* ??/ \\\n\u{202e}"), "* / / * ? ?/ ___");
    }

    #[test]
    fn a_float_that_has_no_literal_is_written_as_its_bits() {
        let float = |value: f32| values(&value.to_le_bytes(), Some(Element::Float(4)));
        assert_eq!(float(0.1), "&(cl_float){0.1f}");
        assert_eq!(float(f32::INFINITY), "&(cl_uint){2139095040}");
        assert_eq!(values(&[1, 2, 3], None), "(cl_uchar[]){1, 2, 3}");
    }
}
