//! A source as a list of tokens, for tools that rewrite it.

use crate::context::Context;
use crate::syntax::{File, SectionKind};

/// The tokens of a source, without comments and before preprocessing. A directive is one token,
/// and no other starts with `#`. `#line` is left out. `None` if the source is too large to read.
pub fn tokens(source: &[u8]) -> Option<Vec<String>> {
    let mut cx = Context::default();
    let file = File::new(source, 1, &mut cx).ok()?;
    let mut found = Vec::new();
    for section in &file.sections {
        let own = &file.tokens[section.range.clone()];
        let length = match section.kind {
            SectionKind::Line => continue,
            SectionKind::Text => 1,
            _ => own.len().max(1),
        };
        let texts = own.chunks(length).map(|run| Vec::from_iter(cx.spellings.join(run)));
        found.extend(texts.map(|text| String::from_utf8_lossy(&text).into_owned()));
    }
    Some(found)
}

#[cfg(test)]
mod tests {
    #[test]
    fn comments_go_and_a_directive_is_one_token() {
        let source = b"#line 7\n#define F(x) /* a */ (x)\\\n+1\nint/* b */y>>=\"//\"; // c";
        let wanted = ["#define F(x) (x)+1", "int", "y", ">>=", "\"//\"", ";"];
        assert_eq!(super::tokens(source).unwrap(), wanted);
    }
}
