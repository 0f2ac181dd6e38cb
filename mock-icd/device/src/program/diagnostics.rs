//! From clang's messages to the device's build log, in which each error says what the device lacks.

use rustc_hash::FxHashSet;

use super::language::Missing;

/// How clang names the prelude, and the text of a `_Pragma`.
const OWN_FILES: [&str; 2] = ["<stdin>:", "<scratch space>:"];

pub(super) fn is_own(place: &str) -> bool {
    OWN_FILES.iter().any(|file| place.starts_with(file))
}

/// Directives that make clang report each use of the names, with its line.
pub(super) fn poison(missing: &[Missing]) -> String {
    let define = |missing: &Missing| {
        // The message has the name of a profile, which must stay text.
        let message = missing
            .message
            .replace(|it: char| matches!(it, '"' | '\\' | '?') || it.is_control(), "_");
        let (name, substitute) = (missing.name, missing.substitute());
        format!(
            "#undef {name}\n#define {name} _Pragma(\"GCC error \\\"{message}\\\"\") {substitute}\n"
        )
    };
    missing.iter().map(define).collect()
}

fn undeclared_in(line: &str) -> Option<&str> {
    let starts = ["error: use of undeclared identifier '", "error: unknown type name '"];
    starts.iter().find_map(|start| line.split_once(start)?.1.split('\'').next())
}

/// The names that the errors call undeclared.
pub(super) fn undeclared(log: &str) -> impl Iterator<Item = &str> {
    log.lines().filter_map(undeclared_in)
}

/// The place, the kind and the text of a line such as `a.h:3:7: error: text`.
pub(super) fn heading(line: &str) -> Option<(&str, &str, &str)> {
    ["error", "fatal error", "warning", "note"].into_iter().find_map(|kind| {
        let (place, text) = line.split_once(&format!(": {kind}: "))?;
        let is_place = place.ends_with(|it: char| it.is_ascii_digit()) && place.contains(':');
        (is_place && !place.starts_with(' ')).then_some((place, kind, text))
    })
}

/// Leaves out what is about cltape's own text, and messages that only follow from a missing feature
/// on their line. `remedy` may give a better message for an undeclared name.
pub(super) fn rewrite(
    log: &str,
    missing: &[Missing],
    remedy: &dyn Fn(&str) -> Option<String>,
) -> String {
    let is_missing =
        |text: &str| missing.iter().any(|it| text.starts_with(&format!("'{}' needs ", it.name)));
    let line_of = |place: &'_ str| place.rsplit_once(':').map_or("", |(line, _)| line).to_owned();
    let headings = log.lines().filter_map(heading);
    let explained: FxHashSet<_> =
        headings.filter(|it| is_missing(it.2)).map(|it| line_of(it.0)).collect();

    let (mut result, mut seen) = (String::new(), FxHashSet::default());
    let (mut errors, mut warnings) = (0, 0);
    // Whether the last error or warning is kept, and whether the lines under the last heading are.
    let (mut keeps_error, mut keeps_lines) = (true, true);
    for line in log.lines() {
        match heading(line) {
            Some((place, "note", _)) => keeps_lines = keeps_error && !is_own(place),
            Some((place, kind, text)) => {
                keeps_error = if is_missing(text) {
                    seen.insert(line)
                } else {
                    let is_other = |name| missing.iter().all(|it| it.name != name);
                    !explained.contains(&line_of(place))
                        || undeclared_in(line).is_some_and(is_other)
                };
                keeps_lines = keeps_error;
                *(if kind == "warning" { &mut warnings } else { &mut errors }) +=
                    usize::from(keeps_error);
                if let Some(better) = undeclared_in(line).and_then(remedy).filter(|_| keeps_error) {
                    result += &format!("{place}: error: {better}\n");
                    continue;
                }
            }
            None if line.ends_with(" generated.") || line.starts_with("In file included from") => {
                continue;
            }
            None => {}
        }
        if keeps_lines {
            result.extend([line, "\n"]);
        }
    }
    let first =
        missing.first().map(|it| format!(" See {}: {}", it.at, it.message)).unwrap_or_default();
    let counts = [(warnings, "warning"), (errors, "error")].into_iter().filter(|it| it.0 > 0);
    let counts =
        counts.map(|(count, what)| format!("{count} {what}{}", if count == 1 { "" } else { "s" }));
    match Vec::from_iter(counts).join(" and ") {
        counts if counts.is_empty() => log.to_owned(),
        counts => format!("{result}{counts} generated.{first}\n"),
    }
}

#[cfg(test)]
mod tests {
    use cltape_source::Location;

    use super::{Missing, poison, rewrite};

    fn long(at: &Location) -> [Missing<'_>; 1] {
        [Missing {
            name: "long",
            at,
            message: "'long' needs 64-bit integers, which \"a\" lacks".into(),
        }]
    }

    #[test]
    fn the_name_of_a_profile_cannot_end_the_pragma() {
        assert!(
            poison(&long(&Location { file: None, line: 1 }))
                .ends_with("which _a_ lacks\\\"\") long\n")
        );
    }

    #[test]
    fn a_log_has_one_error_for_each_cause() {
        let log = "<source>:2:1: error: 'long' needs 64-bit integers\nlong a = f();\n^\n\
            <stdin>:9:14: note: expanded from macro 'long'\n#define long _Pragma\n  ^\n\
            <scratch space>:2:6: note: expanded from here\n GCC error\n ^\n\
            <source>:2:10: error: no matching function\nlong a = f();\n   ^\n\
            <source>:1:1: note: candidate\nint f(int);\n^\n\
            a.h:3:1: error: use of undeclared identifier 'ctz'\nctz(a);\n^\n3 errors generated.\n";
        let at = Location { file: None, line: 2 };
        assert_eq!(
            rewrite(log, &long(&at), &|name| Some(format!("'{name}' is newer"))),
            "<source>:2:1: error: 'long' needs 64-bit integers\nlong a = f();\n^\n\
             a.h:3:1: error: 'ctz' is newer\nctz(a);\n^\n\
             2 errors generated. See line 2: 'long' needs 64-bit integers, which \"a\" lacks\n"
        );
    }
}
