//! Undoing what terminals, mail and forums add to a text.

use std::borrow::Cow;

const ESCAPES: [(&str, &str); 12] = [
    ("…", "..."),
    ("**", ""),
    ("\\_", "_"),
    ("&lt;", "<"),
    ("&gt;", ">"),
    ("&quot;", "\""),
    ("&nbsp;", " "),
    ("&amp;", "&"),
    ("\0", ""),
    ("\u{a0}", " "),
    ("\u{200b}", ""),
    ("\u{feff}", ""),
];

/// A line that is not blank.
#[derive(Clone, Debug)]
pub(crate) struct Line<'a> {
    /// From 1.
    pub(crate) number: usize,
    /// With its own spaces, also at both ends.
    pub(crate) text: Cow<'a, str>,
    /// Its length in characters, with any quotation marks. Wrapping is detected from this.
    pub(crate) width: usize,
    /// It is the last line and has no line break, so it may have been cut short.
    pub(crate) is_unterminated: bool,
    /// A blank line comes before it, beyond the one that some pastes put after every line.
    pub(crate) begins_paragraph: bool,
    /// A code fence comes before it, or it is a shell's prompt.
    pub(crate) begins_section: bool,
}

pub(crate) fn lines(text: &str) -> Vec<Line<'_>> {
    let separator = if text.contains('\n') { '\n' } else { '\r' };
    let (mut lines, mut follows_fence) = (Vec::new(), false);
    for (at, whole) in text.split_inclusive(separator).enumerate() {
        let plain = without_markup(whole.trim_end_matches(['\r', '\n']));
        let width = plain.chars().count();
        follows_fence |= plain.contains("```");
        let text = match plain {
            Cow::Borrowed(plain) => Cow::Borrowed(unquoted(plain)),
            Cow::Owned(plain) => Cow::Owned(unquoted(&plain).into()),
        };
        if !text.trim().is_empty() {
            let begins_section = std::mem::take(&mut follows_fence) || is_prompt(&text);
            lines.push(Line {
                number: at + 1,
                text,
                width,
                is_unterminated: !whole.ends_with(separator),
                begins_paragraph: begins_section,
                begins_section,
            });
        }
    }
    let step = usual_step(&lines);
    for at in 1..lines.len() {
        lines[at].begins_paragraph |= lines[at].number - lines[at - 1].number > step;
    }
    lines
}

/// The usual distance between two lines. It is 2 where a paste put a blank line after each.
fn usual_step(lines: &[Line<'_>]) -> usize {
    let mut steps: Vec<_> = lines.windows(2).map(|pair| pair[1].number - pair[0].number).collect();
    steps.sort_unstable();
    steps.get(steps.len() / 2).copied().unwrap_or(1)
}

fn is_prompt(line: &str) -> bool {
    let prompt = || pattern!(r"^(?:[$%] |\[?[A-Za-z0-9_.-]+@[A-Za-z0-9_.-]+[: ].*[$#%](?: |$))");
    line.contains(['$', '#', '%']) && prompt().is_match(line.trim_start())
}

fn without_markup(line: &str) -> Cow<'_, str> {
    if !line.bytes().any(|byte| matches!(byte, b'*' | b'\\' | b'&' | b'<' | 0 | 0x1b | 0x80..)) {
        return line.into();
    }
    let colours_and_tags = pattern!(r"\x1b\[[0-9;?]*[A-Za-z]|</?(?:pre|code|b|strong|p)>|<br ?/?>");
    let line = colours_and_tags.replace_all(line, "").into_owned();
    ESCAPES.iter().fold(line, |line, (escape, plain)| line.replace(escape, plain)).into()
}

/// Without the marks of a quotation or of code, and without the time stamp of a CI log.
fn unquoted(mut line: &str) -> &str {
    if line.starts_with('2')
        && let Some(stamp) = pattern!(r"^\d{4}-\d\d-\d\dT[\d:.]+Z ").find(line)
    {
        line = &line[stamp.end()..];
    }
    while let Some(rest) = line.trim_start().strip_prefix('>') {
        line = rest.strip_prefix(' ').unwrap_or(rest);
    }
    if line.trim_start().starts_with("```") && !line.trim().contains(' ') {
        return "";
    }
    line.trim_matches('`')
}

#[cfg(test)]
mod tests {
    use super::lines;

    fn cleaned(text: &str) -> Vec<(usize, String)> {
        lines(text).into_iter().map(|line| (line.number, line.text.into_owned())).collect()
    }

    #[test]
    fn markup_is_removed_and_the_spacing_is_kept() {
        for pasted in [
            "> >   Name  a_b <c>",
            "\x1b[1m  Name\x1b[0m  a_b <c>\r\n",
            "<pre>&nbsp;\u{a0}**Name**  a\\_b &lt;c&gt;</pre>",
            "2024-01-02T03:04:05.678Z   Name  a_b <c>",
            "`  Name  a_b <c>`",
        ] {
            assert_eq!(cleaned(pasted), [(1, "  Name  a_b <c>".into())], "{pasted:?}");
        }
    }

    #[test]
    fn lines_keep_their_numbers_when_blank_lines_and_fences_go() {
        for text in ["```text\na\n\nb\n```\n", "```\ra\r \rb\r"] {
            assert_eq!(cleaned(text), [(2, "a".into()), (4, "b".into())], "{text:?}");
        }
    }
}
