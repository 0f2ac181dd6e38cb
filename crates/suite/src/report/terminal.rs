//! The differences, and then a table.

use std::collections::BTreeMap;
use std::io::{self, Write};

use anstyle::{AnsiColor, Style};
use cltape_format::text::printable;
use cltape_launcher::behaviour::Source;

use super::{caveats, totals};
use crate::{Judged, Outcome};

const BOLD: Style = Style::new().bold();
const RED: Style = AnsiColor::Red.on_default();
const GREEN: Style = AnsiColor::Green.on_default();
const CYAN: Style = AnsiColor::Cyan.on_default();

/// Colour is left out where standard output is no terminal, or `NO_COLOR` is set.
pub fn print(results: &[Judged<'_>]) -> io::Result<()> {
    let mut out = anstream::stdout().lock();
    for result in results.iter().filter(|result| result.outcome.is_failure()) {
        failure(&mut out, result)?;
    }
    table(&mut out, results)?;
    warnings(&mut out, results)?;
    fallbacks(&mut out, results)?;
    writeln!(out, "\n{BOLD}{}{BOLD:#}", totals(results))?;
    caveats(results).iter().try_for_each(|caveat| writeln!(out, "{caveat}"))?;
    let has = |outcome| results.iter().any(|result| result.outcome == outcome);
    if has(Outcome::New) || has(Outcome::Changed) {
        writeln!(out, "help: if this is how it should behave, run again with --update")?;
    }
    Ok(())
}

fn failure(out: &mut impl Write, result: &Judged<'_>) -> io::Result<()> {
    let (name, outcome) = (result.cell.name(), result.outcome.name());
    let file = printable(&result.cell.snapshot.to_string_lossy());
    writeln!(out, "{BOLD}{name}: {outcome}{BOLD:#} ({file})")?;
    if matches!(result.outcome, Outcome::New | Outcome::Changed) {
        for line in result.diff() {
            let style = match line.chars().next() {
                Some('-') => RED,
                Some('+') => GREEN,
                Some('@') => CYAN,
                _ => Style::new(),
            };
            writeln!(out, "{style}{line}{style:#}")?;
        }
    }
    result.messages.iter().try_for_each(|message| writeln!(out, "{}", printable(message)))?;
    writeln!(out)
}

/// Each once. Those of a failed run are beside its diff, and a dry run has its caveat.
fn warnings(out: &mut impl Write, results: &[Judged<'_>]) -> io::Result<()> {
    let mut warned = BTreeMap::<_, Vec<_>>::new();
    for result in results.iter().filter(|result| !result.outcome.is_failure()) {
        for warning in &result.warnings {
            warned.entry(warning).or_default().push(result.cell.name());
        }
    }
    warned.into_iter().try_for_each(|(warning, names)| {
        let more =
            if names.len() > 1 { format!(" and {} more", names.len() - 1) } else { String::new() };
        writeln!(out, "warning: {}{more}: {}", names[0], printable(warning))
    })
}

/// What each replay with a fallback has verified and emulated. A failed run has that beside its diff.
fn fallbacks(out: &mut impl Write, results: &[Judged<'_>]) -> io::Result<()> {
    let passed = results.iter().filter(|it| it.cell.has_fallback() && !it.outcome.is_failure());
    // The summary is the last thing that cltape says of a replay.
    passed.filter_map(|it| Some((it.cell.name(), it.messages.last()?))).try_for_each(
        |(name, summary)| writeln!(out, "{name}: {}", summary.trim_start_matches("cltape: ")),
    )
}

fn table(out: &mut impl Write, results: &[Judged<'_>]) -> io::Result<()> {
    let row = |result: &Judged<'_>| {
        // The name of a case says whether it is a replay.
        let source = match result.source() {
            None => "",
            Some(Source::Driver | Source::Recording) => "real driver",
            Some(Source::Emulated | Source::EmulatedRecording) => "emulated",
            Some(Source::PartlyEmulated) => "partly emulated",
            Some(Source::Dry) => "emulated, dry",
        };
        [result.outcome.name().into(), result.cell.name(), source.into(), result.headline()]
    };
    let heading = ["snapshot", "case", "device", "behaviour"].map(String::from);
    let mut rows = vec![(BOLD, heading)];
    rows.extend(
        results
            .iter()
            .map(|result| (if result.outcome.is_failure() { RED } else { GREEN }, row(result))),
    );
    let width = |column: usize| rows.iter().map(|row| row.1[column].chars().count()).max();
    let [first, second, third] = [0, 1, 2].map(|column| width(column).unwrap_or(0));
    rows.iter().try_for_each(|(style, [outcome, name, source, headline])| {
        writeln!(
            out,
            "{style}{outcome:first$}{style:#}  {name:second$}  {source:third$}  {headline}"
        )
    })
}
