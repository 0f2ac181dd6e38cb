//! Where an instruction is in the source, by the debug information.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::syntax::{inside, token, tokens};

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Place {
    /// The number of the compiled unit.
    pub(crate) unit: usize,
    pub(crate) file: Arc<str>,
    pub(crate) line: u32,
    pub(crate) column: u32,
}

/// The numbered metadata of a module.
pub(super) struct Metadata<'a> {
    unit: usize,
    nodes: FxHashMap<&'a str, &'a str>,
    files: FxHashMap<&'a str, Arc<str>>,
}

fn field<'a>(node: &'a str, label: &str) -> Option<&'a str> {
    Some(token(node.split_once(label)?.1))
}

/// LLVM writes a backslash twice, and an unusual byte as `\` and two hexadecimal digits.
pub(super) fn unescape(text: &str) -> String {
    let (mut bytes, mut rest) = (Vec::new(), text);
    while let Some((before, after)) = rest.split_once('\\') {
        bytes.extend(before.bytes());
        let escaped = after.get(..2).and_then(|digits| u8::from_str_radix(digits, 16).ok());
        bytes.push(escaped.unwrap_or(b'\\'));
        rest = after.get(if escaped.is_some() { 2 } else { 1 }..).unwrap_or("");
    }
    bytes.extend(rest.bytes());
    String::from_utf8_lossy(&bytes).into_owned()
}

impl<'a> Metadata<'a> {
    pub(super) fn read(text: &'a str, unit: usize) -> Metadata<'a> {
        let lines = text.lines().filter(|line| line.starts_with('!'));
        let nodes: FxHashMap<_, _> = lines.filter_map(|line| line.split_once(" = ")).collect();
        let files = nodes.iter().filter_map(|(&id, node)| {
            let name = token(node.strip_prefix("!DIFile(filename: ")?);
            Some((id, unescape(inside(name)).into()))
        });
        Metadata { unit, files: files.collect(), nodes }
    }

    pub(super) fn place(&self, id: &str) -> Option<Place> {
        let node = self.nodes.get(id)?;
        let number = |label| field(node, label).and_then(|digits| digits.parse().ok());
        let scope = self.nodes.get(field(node, "scope: ")?)?;
        let file = self.files.get(field(scope, "file: ")?)?.clone();
        let (line, column) = (number("line: ")?, number("column: ").unwrap_or(0));
        Some(Place { unit: self.unit, file, line, column })
    }

    /// Whether the source asks for this loop to be unrolled.
    pub(super) fn unrolls(&self, id: &str) -> bool {
        let hints = tokens(self.nodes.get(id).unwrap_or(&"")).filter_map(|id| self.nodes.get(id));
        hints.into_iter().any(|hint| hint.contains("unroll.enable") || hint.contains("unroll.full"))
    }
}
