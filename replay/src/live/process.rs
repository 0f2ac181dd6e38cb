//! Which recorded process a running one stands for.

use std::path::Path;

use cltape_format::session::{Session, command_line};

use crate::Match;
use crate::index::Recording;

/// Takes the first recorded process with this one's command line that no other has taken.
pub(crate) fn claim(
    recording: &Recording,
    session: Option<&Session>,
    is_forked: bool,
) -> Option<usize> {
    let (own, processes) = (command_line(), recording.capture.processes());
    let of_kind: Vec<_> =
        recording.applications().filter(|&number| processes[number].forked == is_forked).collect();
    let same: Vec<_> = of_kind
        .iter()
        .copied()
        .filter(|&number| is_same_command(&own, &processes[number].command))
        .collect();
    match (same.as_slice(), of_kind.as_slice()) {
        ([only], _) => Some(*only),
        ([], [only]) if recording.rules.mode == Match::Strict => Some(*only),
        _ => same.into_iter().find(|&number| session.is_some_and(|session| session.claim(number))),
    }
}

/// Folders are left out, so that a capture can move between checkouts.
fn is_same_command(first: &[String], second: &[String]) -> bool {
    let name = |word: &String| Path::new(word).file_name().map(ToOwned::to_owned);
    first.iter().map(name).eq(second.iter().map(name))
}
