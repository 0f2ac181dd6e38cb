//! Parts of messages.

use std::fmt::Display;

/// A number with its noun: "1 launch", "2 launches".
pub fn counted(number: u64, one: &str, many: &str) -> String {
    format!("{number} {}", if number == 1 { one } else { many })
}

/// A list to follow a sentence, with each item on a line of its own.
pub fn indented(items: impl IntoIterator<Item = impl Display>) -> String {
    items.into_iter().map(|item| format!("\n  {item}")).collect()
}

/// The last `count` lines, in their order.
pub fn last_lines<'a>(
    lines: impl DoubleEndedIterator<Item = &'a str>,
    count: usize,
) -> Vec<&'a str> {
    let mut last: Vec<_> = lines.rev().take(count).collect();
    last.reverse();
    last
}
