//! Parts of messages.

use std::fmt::Display;

/// A number with its noun: "1 launch", "2 launches".
pub fn counted(number: impl Display, noun: &str) -> String {
    let ending = if noun.ends_with("ch") || noun.ends_with('s') { "es" } else { "s" };
    counted_as(number, noun, &format!("{noun}{ending}"))
}

/// The same for words whose plural is not regular: "1 call is", "2 calls are".
pub fn counted_as(number: impl Display, one: &str, many: &str) -> String {
    let number = number.to_string();
    format!("{number} {}", if number == "1" { one } else { many })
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

#[cfg(test)]
mod tests {
    #[test]
    fn a_noun_is_plural_unless_there_is_one() {
        let counts = [(1, "launch"), (0, "launch"), (2, "process"), (11, "data file")];
        let texts = counts.map(|(number, noun)| super::counted(number, noun));
        assert_eq!(texts, ["1 launch", "0 launches", "2 processes", "11 data files"]);
    }
}
