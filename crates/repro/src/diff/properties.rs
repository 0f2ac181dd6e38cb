//! How the devices of two captures differ.

use std::collections::BTreeSet;
use std::fmt::Write;

use cltape_api::info::QUERIES;
use cltape_api::{Entry, Value, cl};
use cltape_format::text::{printable, show};
use cltape_launcher::counted_as;

use super::{NAMES, Side};
use crate::devices::IDENTITY;
use crate::differences::sides;

/// The properties that most often explain a difference, which are the ones shown unless all are.
const TELLING: [u32; 8] = [
    cl::CL_DEVICE_VERSION,
    cl::CL_DEVICE_TYPE,
    cl::CL_DEVICE_ADDRESS_BITS,
    cl::CL_DEVICE_MAX_WORK_GROUP_SIZE,
    cl::CL_DEVICE_LOCAL_MEM_SIZE,
    cl::CL_DEVICE_MAX_MEM_ALLOC_SIZE,
    cl::CL_DEVICE_SINGLE_FP_CONFIG,
    cl::CL_DEVICE_EXTENSIONS,
];

/// The widest value, unless all are shown.
const WIDEST: usize = 34;

pub(super) fn describe(pair: &[Side<'_>; 2], all: bool) -> String {
    let ids = pair.each_ref().map(Side::device);
    let label = |at: usize| {
        let Side { recording, .. } = &pair[at];
        let device = recording.label(pair[at].process(), ids[at]);
        printable(&format!("{}: {device}", recording.data.name()))
    };
    let mut text = format!("captures\n{}\n", sides(NAMES, [0, 1].map(label)));

    let mut rows = Vec::new();
    let queries = QUERIES.iter().filter(|query| query.entry == Entry::clGetDeviceInfo);
    for query in queries.filter(|query| !IDENTITY.contains(&query.value)) {
        let answers = [0, 1].map(|at| pair[at].recording.devices.0.get(&(ids[at], query.value)));
        if answers[0] == answers[1] || answers.iter().flatten().any(|it| !it.ids().is_empty()) {
            continue;
        }
        let shown =
            |answer: Option<&Value>| answer.map_or("-".into(), |it| show(query.answer.form(), it));
        let texts = match (answers, query.value) {
            ([Some(one), Some(other)], cl::CL_DEVICE_EXTENSIONS) => {
                only_in([one, other].map(Value::text))
            }
            (_, cl::CL_DEVICE_SINGLE_FP_CONFIG) => only_in(answers.map(shown)),
            _ => answers.map(shown),
        };
        if texts[0] != texts[1] {
            rows.push((query, texts));
        }
    }
    let count = rows.len();
    rows.retain(|(query, _)| all || TELLING.contains(&query.value));
    if count > 0 {
        let properties = counted_as(count, "device property differs", "device properties differ");
        let more = if rows.len() < count { "; --all lists them" } else { "" };
        _ = writeln!(text, "{properties}{more}");
    }
    let cut = |cell: String| match cell.char_indices().nth(WIDEST - 3) {
        Some((end, _)) if !all && cell.chars().count() > WIDEST => format!("{}...", &cell[..end]),
        _ => cell,
    };
    let width = rows.iter().map(|(query, _)| query.name.len()).max().unwrap_or(0);
    let heading = (!rows.is_empty()).then(|| ("", NAMES.map(String::from)));
    for (name, texts) in
        heading.into_iter().chain(rows.into_iter().map(|(query, texts)| (query.name, texts)))
    {
        let [one, other] = texts.map(cut);
        _ = writeln!(text, "  {name:width$}  {one:WIDEST$}  {other}");
    }
    text
}

/// The words of each list that the other lacks.
fn only_in(lists: [String; 2]) -> [String; 2] {
    let sets = lists
        .each_ref()
        .map(|list| list.split([' ', '|']).filter(|it| !it.is_empty()).collect::<BTreeSet<_>>());
    [0, 1].map(|at| {
        let own: Vec<_> =
            sets[at].difference(&sets[1 - at]).map(|word| format!("+{word}")).collect();
        if own.is_empty() { "-".into() } else { printable(&own.join(" ")) }
    })
}
