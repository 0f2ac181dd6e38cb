//! The findings as one page, which needs no script and no other file.

use super::{CAVEAT, Checked, HEADINGS};
use crate::report::html::{document, text};

pub(super) fn page(checked: &Checked) -> String {
    let cells = |tag: &str, row: &[String]| -> String {
        row.iter().map(|cell| format!("<{tag}>{}</{tag}>", text(cell))).collect()
    };
    let mut main =
        format!("<table class=\"runs\">\n<tr>{}</tr>\n", cells("th", &HEADINGS.map(String::from)));
    checked.rows().iter().for_each(|row| main += &format!("<tr>{}</tr>\n", cells("td", row)));
    main += "</table>\n";
    for finding in &checked.findings {
        let rendered = finding.render(false);
        let (title, rest) = rendered.split_once('\n').unwrap_or((&rendered, ""));
        let (class, title, rest) = (finding.severity().name(), text(title), text(rest));
        main +=
            &format!("<article><h2 class=\"{class}\">{title}</h2><pre>{rest}</pre></article>\n");
    }
    for run in checked.runs.iter().filter(|run| !run.output.is_empty()) {
        let (device, output) = (text(&run.device), text(&run.output));
        main += &format!(
            "<article><details><summary>The output on {device}</summary><pre>{output}</pre></details></article>\n"
        );
    }
    let notices = checked.warnings.iter().map(String::as_str).chain([CAVEAT]);
    let notices: String = notices.map(|notice| format!("<p>{}</p>\n", text(notice))).collect();
    document(&format!("cltape check: {}", checked.totals()), &notices, &main)
}
