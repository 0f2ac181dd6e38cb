//! The findings, and then a table of the devices.

use std::io::{self, Write};

use anstyle::Style;
use cltape_format::text::printable;

use super::{CAVEAT, Checked, HEADINGS};

const BOLD: Style = Style::new().bold();

impl Checked {
    /// `verbose` adds the application's output, and the details of notes.
    pub fn print(&self, verbose: bool) -> io::Result<()> {
        // This leaves colour out where standard output is no terminal, or `NO_COLOR` is set.
        let mut out = anstream::stdout().lock();
        for run in self.runs.iter().filter(|_| verbose) {
            writeln!(
                out,
                "{BOLD}The output on {}:{BOLD:#}\n{}",
                printable(&run.device),
                run.output
            )?;
        }
        let (whole, brief): (Vec<_>, Vec<_>) =
            self.findings.iter().partition(|it| verbose || !it.is_note);
        whole.iter().try_for_each(|finding| writeln!(out, "{}\n", finding.render(true)))?;
        let warnings =
            self.warnings.iter().map(|warning| format!("warning: {}", printable(warning)));
        let lines: Vec<_> =
            brief.iter().map(|note| note.brief_if_note(true)).chain(warnings).collect();
        if !lines.is_empty() {
            writeln!(out, "{}\n", lines.join("\n"))?;
        }
        let rows = [vec![HEADINGS.map(String::from)], self.rows()].concat();
        let width = rows.iter().map(|row| row[0].chars().count()).max().unwrap_or(0);
        for [device, findings, headline] in &rows {
            writeln!(out, "{:width$}  {findings:8}  {headline}", printable(device))?;
        }
        writeln!(out, "\n{BOLD}{}{BOLD:#}\n{CAVEAT}", self.totals())
    }
}
