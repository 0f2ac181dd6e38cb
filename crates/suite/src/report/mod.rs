//! The results of a matrix: for a terminal, for CI, and as a page.

pub(crate) mod html;
mod junit;
mod terminal;

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::Result;
use cltape_format::text::printable;
use cltape_launcher::behaviour::{Source, Summarised};
use similar::TextDiff;

pub use terminal::print;

use crate::{Judged, files};

pub fn write_html(path: &Path, results: &[Judged<'_>]) -> Result<()> {
    files::write(path, &html::page(results))
}

pub fn write_junit(path: &Path, results: &[Judged<'_>]) -> Result<()> {
    files::write(path, &junit::document(results)?)
}

impl Judged<'_> {
    fn source(&self) -> Option<Source> {
        self.behaviour.as_ref().map(|behaviour| behaviour.source)
    }

    fn headline(&self) -> String {
        self.behaviour.as_ref().map_or("did not run".into(), Summarised::headline)
    }

    fn text(&self) -> &str {
        self.behaviour.as_ref().map_or("", |behaviour| &behaviour.text)
    }

    /// The lines of a unified diff from the snapshot to this run.
    fn diff(&self) -> Vec<String> {
        let expected = self.behaviour.as_ref().and(self.expected.as_deref()).unwrap_or_default();
        let diff = TextDiff::from_lines(expected, self.text()).unified_diff().to_string();
        diff.lines().map(printable).collect()
    }
}

/// "3 passed, 1 changed"
fn totals(results: &[Judged<'_>]) -> String {
    let mut counts = BTreeMap::<_, usize>::new();
    results.iter().for_each(|result| *counts.entry(result.outcome).or_default() += 1);
    let parts: Vec<_> =
        counts.iter().map(|(outcome, count)| format!("{count} {}", outcome.name())).collect();
    if parts.is_empty() { "nothing to run".into() } else { parts.join(", ") }
}

/// What a reader must know before trusting the results.
fn caveats(results: &[Judged<'_>]) -> Vec<&'static str> {
    let has = |source| results.iter().any(|result| result.source() == Some(source));
    let caveats = [
        (
            has(Source::Emulated) || has(Source::Dry) || has(Source::EmulatedRecording),
            "Emulated: a profile stood in for the device. That is not a run on hardware.",
        ),
        (
            has(Source::PartlyEmulated),
            "Partly emulated: some of the run is not in the capture. To record it, run `cltape refresh` on the device.",
        ),
        (
            has(Source::Dry),
            "Dry: no kernel ran, so no result was computed. Running kernels needs clang or an OpenCL driver, and no `dry` option.",
        ),
    ];
    caveats.into_iter().filter_map(|(holds, text)| holds.then_some(text)).collect()
}

/// Text with only the characters that XML and HTML allow.
fn legal(text: &str) -> String {
    printable(text).replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}")
}
