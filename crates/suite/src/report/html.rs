//! One page that needs no script and no other file. A cell of its matrix is a link to its details,
//! which show while they are the link's target.

use cltape_launcher::Ending;
use cltape_launcher::behaviour::Source;

use super::{caveats, legal, totals};
use crate::{Cell, Judged, Outcome};

const STYLE: &str = include_str!("page.css");

pub(crate) fn text(text: &str) -> String {
    quick_xml::escape::escape(legal(text)).into_owned()
}

pub(super) fn page(results: &[Judged<'_>]) -> String {
    let totals = totals(results);
    let caveats: String =
        caveats(results).iter().map(|caveat| format!("<p>{caveat}</p>\n")).collect();
    let details: String = results.iter().map(details).collect();
    let hint = r#"<p class="hint">Choose a cell to see its behaviour, its diff and its calls.</p>"#;
    let main = format!("<nav>\n{}</nav>\n<div>\n{details}{hint}\n</div>\n", matrix(results));
    let working = results.iter().filter(|result| ending(result).1 == "works").count();
    let count = results.len();
    let introduction = format!(
        "<p>The application works in {working} of {count}. A snapshot passes if the run is as it \
         was, even if it failed then too.</p>\n{caveats}"
    );
    document(&format!("cltape test: {totals}"), &introduction, &main)
}

/// All three are HTML.
pub(crate) fn document(title: &str, introduction: &str, main: &str) -> String {
    format!(
        r#"<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>{title}</title>
<style>
{STYLE}</style>
</head>
<body>
<header id="top">
<h1>{title}</h1>
{introduction}</header>
<main>
{main}</main>
</body>
</html>
"#
    )
}

/// Devices are rows, since they tend to outnumber cases.
fn matrix(results: &[Judged<'_>]) -> String {
    let distinct = |of: fn(&Cell) -> &String| {
        let mut names = Vec::new();
        for name in results.iter().map(|result| of(result.cell)) {
            names.extend((!names.contains(&name)).then_some(name));
        }
        names
    };
    let cases = distinct(|cell| &cell.case);
    let headings: String = cases.iter().map(|case| format!("<th>{}</th>", text(case))).collect();
    let mut table = format!("<table>\n<tr><th>device or capture</th>{headings}</tr>\n");
    for target in distinct(|cell| &cell.target) {
        let row: Vec<_> = results.iter().filter(|result| result.cell.target == *target).collect();
        let source =
            row.iter().find_map(|result| result.source()).map_or("", |source| source.name());
        table += &format!("<tr><th>{}<small>{source}</small></th>", text(target));
        for case in &cases {
            table += &match row.iter().find(|result| result.cell.case == **case) {
                None => "<td></td>".to_owned(),
                Some(result) => cell(result),
            };
        }
        table += "</tr>\n";
    }
    table + "</table>\n"
}

/// Whether the application works on the device, whatever its snapshot says: a word, and its class.
fn ending(result: &Judged<'_>) -> (&'static str, &'static str) {
    let is_known = !matches!(result.outcome, Outcome::Error | Outcome::Diverged);
    let Some(run) = result.behaviour.as_ref().filter(|_| is_known) else {
        return ("not known", "unknown");
    };
    match run.ending {
        Ending::Exited(0) if run.findings > 0 => ("has findings", "fails"),
        Ending::Exited(0) if run.source == Source::Dry => ("no kernel ran", "unknown"),
        Ending::Exited(0) => ("works", "works"),
        Ending::Exited(_) => ("fails", "fails"),
        Ending::Crashed(_) => ("crashes", "fails"),
        Ending::Hung => ("hangs", "fails"),
    }
}

fn cell(result: &Judged<'_>) -> String {
    let ((ending, class), outcome) = (ending(result), result.outcome.name());
    let reason = result.refusal.as_ref().map(|reason| format!("<small>{}</small>", text(reason)));
    format!(
        r##"<td class="{class}"><a href="#{}"><b>{ending}</b> <span class="{outcome}">snapshot: {outcome}</span>{}<small>{}</small></a></td>"##,
        text(&result.cell.name()),
        reason.unwrap_or_default(),
        text(&result.headline()),
    )
}

fn details(result: &Judged<'_>) -> String {
    let line = |line: &String| {
        let class = match line.chars().next() {
            Some('-') => "old",
            Some('+') => "now",
            _ => "same",
        };
        format!(r#"<span class="{class}">{}</span>"#, text(line))
    };
    let diff = if result.outcome == Outcome::Passed { Vec::new() } else { result.diff() };
    let parts = [
        ("Messages", text(&result.messages.join("\n")), " open"),
        ("Difference from the snapshot", diff.iter().map(line).collect(), " open"),
        ("Behaviour", text(result.text()), if diff.is_empty() { " open" } else { "" }),
        ("Calls", text(&result.calls.join("\n")), " open"),
    ];
    let parts = parts.iter().filter(|part| !part.1.is_empty()).map(|(title, body, open)| {
        format!("<details{open}><summary>{title}</summary><pre>{body}</pre></details>\n")
    });
    let (name, outcome) = (text(&result.cell.name()), result.outcome.name());
    let (parts, (ending, _)) = (parts.collect::<String>(), ending(result));
    format!(
        "<section id=\"{name}\">\n<h2>{name}: {ending}; snapshot: {outcome} <a href=\"#top\">close</a></h2>\n{parts}</section>\n"
    )
}
