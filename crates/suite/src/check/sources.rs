//! OpenCL is given a program as text, with no file name. This looks for a finding's line in the
//! project's files, whether that is a `.cl` file or a string in the host's code.

use std::fs;
use std::path::{Path, PathBuf};

use cltape_findings::{Finding, Location};

const ENDINGS: [&str; 12] =
    ["cl", "clh", "ocl", "opencl", "c", "cc", "cpp", "cxx", "h", "hpp", "py", "rs"];
/// These hold copies, or other people's code.
const SKIPPED: [&str; 4] = ["target", "build", "node_modules", "site-packages"];
const MOST_ENTRIES: usize = 20_000;
const MOST_BYTES: u64 = 64 << 20;
/// A shorter line would be found by chance.
const SHORTEST_LINE: usize = 8;

/// Gives each location that has no file the place where its line is, if that is certain.
pub(super) fn locate(findings: &mut [Finding], root: &Path) {
    let is_wanted = |at: &&mut Location| at.file.is_none() && at.text.trim().len() >= SHORTEST_LINE;
    let locations = findings.iter_mut().flat_map(|finding| &mut finding.locations);
    let mut wanted: Vec<_> = locations.filter(is_wanted).map(|at| (at, Vec::new())).collect();
    if wanted.is_empty() {
        return;
    }
    for path in source_files(root) {
        let Ok(text) = fs::read_to_string(&path) else { continue };
        let name = path.strip_prefix(root).unwrap_or(&path).display().to_string();
        for (at, found) in wanted.iter_mut().filter(|(at, _)| text.contains(at.text.trim())) {
            found.extend(places(at, &name, &text));
        }
    }
    for (at, mut found) in wanted {
        // A line that repeats is told apart by its number, where a whole file was the program.
        if found.len() > 1 {
            found.retain(|place| (place.line, &place.text) == (at.line, &at.text));
        }
        if let [place] = &found[..] {
            at.clone_from(place);
        }
    }
}

fn places<'a>(
    at: &'a Location,
    file: &'a str,
    text: &'a str,
) -> impl Iterator<Item = Location> + 'a {
    let indent = at.text.len() - at.text.trim_start().len();
    text.lines().zip(1..).filter_map(move |(text, line)| {
        let start = text.find(at.text.trim())? + at.span().start.saturating_sub(indent);
        let (file, text, label) = (Some(file.to_owned()), text.to_owned(), at.label.clone());
        Some(Location { file, line, column: start as u32 + 1, text, label })
    })
}

/// The nearest first, up to the limits.
fn source_files(root: &Path) -> Vec<PathBuf> {
    let (mut folders, mut files) =
        (std::collections::VecDeque::from([root.to_owned()]), Vec::new());
    let (mut entries, mut bytes) = (0, 0);
    while let Some(folder) = folders.pop_front() {
        for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
            let (name, path) = (entry.file_name().to_string_lossy().into_owned(), entry.path());
            let is_source = path.extension().is_some_and(|it| ENDINGS.iter().any(|&end| it == end));
            match entry.metadata() {
                _ if name.starts_with('.') || SKIPPED.contains(&&*name) => {}
                Ok(found) if found.is_dir() => folders.push_back(path),
                Ok(found) if found.is_file() && is_source && bytes + found.len() <= MOST_BYTES => {
                    bytes += found.len();
                    files.push(path);
                }
                _ => {}
            }
            entries += 1;
            if entries == MOST_ENTRIES {
                return files;
            }
        }
    }
    files
}

#[cfg(test)]
mod tests {
    use cltape_findings::Kind;

    use super::{Finding, Location, fs, locate};

    #[test]
    fn a_line_is_placed_only_where_that_is_certain() {
        let root = tempfile::tempdir().unwrap();
        fs::write(root.path().join("a.cl"), "  out[i] = 0;\r\n  out[i] = 0;\r\n").unwrap();
        fs::write(root.path().join("b.c"), "char *s =\n    \" sum += in[i];\\n\";\n").unwrap();
        let placed = |source, line, column| {
            let at = Location::in_source(source, None, line, column);
            let mut findings = [Finding::new(Kind::OutOfBounds, "").at(at)];
            locate(&mut findings, root.path());
            let at = &findings[0].locations[0];
            format!("{}:{} {}", at.path(), at.line, &at.text[at.span()])
        };
        assert_eq!(placed("\n  out[i] = 0;", 2, 3), "a.cl:2 out");
        assert_eq!(placed(" sum += in[i];", 1, 9), "b.c:2 in");
        assert_eq!(placed("\n\n  out[i] = 0;", 3, 3), "<source>:3 out");
    }
}
