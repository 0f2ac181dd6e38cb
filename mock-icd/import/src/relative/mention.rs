//! A text that has no dump, and names a GPU.

use std::collections::BTreeSet;

use cltape_api::cl;
use cltape_profile::built_in::{self, Likeness};
use cltape_profile::queries::Subject;
use cltape_profile::{Device, Info, Origin};

use super::nearest;
use crate::labels::{Format, Meaning};
use crate::paste::Line;
use crate::rows::{Dump, Row};
use crate::{Remark, labelled};

/// A text is searched for a name only if it is as short as a message.
const MOST_LINES: usize = 20;
const LONGEST_LINE: usize = 1000;

const NAME: Meaning = Meaning::One(cl::CL_DEVICE_NAME);

/// A dump for each GPU that the text names.
pub(crate) fn mentions(lines: &[Line<'_>]) -> Vec<Dump> {
    if lines.len() > MOST_LINES || lines.iter().any(|line| line.text.len() > LONGEST_LINE) {
        return Vec::new();
    }
    let has_device = |name| nearest::built_in(name).is_some_and(|it| it.devices().next().is_some());
    let named = lines.iter().filter_map(|line| Some((line, built_in::likeness(&line.text)?)));
    let mut named: Vec<_> = named.filter(|(_, found)| has_device(found.0)).collect();
    // A vendor's name counts only where no line names a model.
    let has_model = named.iter().any(|(_, found)| found.1 > Likeness::Family);
    let mut seen = BTreeSet::new();
    named.retain(|(_, found)| (found.1 > Likeness::Family || !has_model) && seen.insert(found.0));
    let dump = |(line, _): &(&Line<'_>, _)| {
        // The figures in the text can only be of this GPU if it names no other.
        let own = if named.len() == 1 { lines } else { &[] };
        let figures = Dump { format: Format::Name, ..labelled::dump(own, Format::Labelled) };
        let mut dump = with_name(figures, line);
        let rest = labelled::left_out(own, &dump).into_iter();
        dump.remarks.extend(rest.map(|line| Remark::not_understood(line.number, &line.text)));
        dump
    };
    named.iter().map(dump).collect()
}

/// Adds the device that a line names to the few rows, if any, that the text has.
fn with_name(mut dump: Dump, line: &Line<'_>) -> Dump {
    let row = |meaning, value: &str| Row::new(line.number, "", meaning, value);
    for subject in [Subject::Platform, Subject::Device] {
        if dump.rows.iter().all(|row| row.meaning != Meaning::Begin(subject)) {
            dump.rows.push(row(Meaning::Begin(subject), ""));
        }
    }
    if dump.rows.iter().all(|row| row.meaning != NAME) {
        let name = labelled::name_in(&line.text).filter(|name| built_in::nearest(name).is_some());
        let is_assumed = name.is_none();
        dump.rows.push(Row { is_assumed, ..row(NAME, name.as_deref().unwrap_or(&line.text)) });
        dump.remarks.retain(|remark| remark.line != line.number);
    }
    dump
}

/// A line such as "Mali-G57 MC2" is taken for the device's name. A sentence, or a board, is not.
pub(super) fn keep_only_a_name(info: &mut Info, relative: &Device) {
    let first_word = |name: &str| name.split([' ', '-', '(']).next().map(str::to_owned);
    let Some(fact) = info.fact(cl::CL_DEVICE_NAME) else { return };
    let line = fact.value.text();
    let is_name = first_word(&line) == first_word(&relative.name())
        && line.contains(|letter: char| letter.is_ascii_digit())
        && line.split_whitespace().count() <= 4;
    if fact.origin == Origin::Assumed && !is_name {
        info.remove(cl::CL_DEVICE_NAME);
    }
}
