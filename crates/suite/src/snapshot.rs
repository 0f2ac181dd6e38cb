//! insta's `.snap` files: a YAML header between two `---` lines, then the text.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

/// Where a proposed snapshot waits for `cargo insta review`.
pub(crate) fn pending(path: &Path) -> PathBuf {
    path.with_added_extension("new")
}

/// The text, with one kind of line end and no spaces before it. `None` if there is no file.
pub(crate) fn read(path: &Path) -> Result<Option<String>> {
    let text = match cltape_format::text::read(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
        text => text.with_context(|| format!("cannot read {}", path.display()))?,
    };
    let lines: Vec<_> = text.trim().lines().map(str::trim_end).collect();
    let parts: Vec<_> = lines.splitn(3, |&line| line == "---").collect();
    // A file with no header is all text, and so differs.
    let body = if let [[], _, body] = parts[..] { body } else { &lines };
    Ok(Some(body.join("\n") + "\n"))
}

/// A file does not keep white space at the ends of its lines, nor blank lines at its end.
pub(crate) fn is_same(expected: &str, text: &str) -> bool {
    let [expected, text] = [expected, text].map(|it| it.trim_end().lines().map(str::trim_end));
    expected.eq(text)
}

pub(crate) fn write(path: &Path, description: &str, text: &str) -> Result<()> {
    // A string in JSON is one in YAML.
    let description = serde_json::to_string(description)?;
    crate::files::write(path, &format!("---\ndescription: {description}\n---\n{text}"))
}

#[cfg(test)]
mod tests {
    use proptest::{prop_assert, proptest};

    use super::{is_same, read, write};

    proptest! {
        #[test]
        fn a_snapshot_passes_against_itself_and_no_other(output in "(---|[\\n\\r\\t a\u{a0}\u{feff}\u{2028}é]){0,12}") {
            let (folder, text) = (tempfile::tempdir()?, format!("stderr:\n{output}"));
            let path = folder.path().join("case.snap");
            write(&path, &output, &text).unwrap();
            let expected = read(&path).unwrap().unwrap();
            prop_assert!(is_same(&expected, &text));
            prop_assert!(!is_same(&expected, &(text + "b")));
        }
    }
}
