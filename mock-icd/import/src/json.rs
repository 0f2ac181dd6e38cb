//! clinfo's JSON, as rows. It is read member by member: clinfo repeats keys and leaves some values
//! malformed, and a paste may hold only a part.

use cltape_profile::queries::VERSIONED_LISTS;

use crate::Remark;
use crate::labels::{self, Format, Meaning};
use crate::paste::Line;
use crate::rows::{self, Dump, Row};
use crate::wraps::Wrap;

/// Fewer members than this are a quotation in a text about something else.
const FEWEST_MEMBERS: usize = 4;

/// Whether a tool such as `jq -S` has moved the members. Only their order tells devices apart.
pub(crate) fn is_reordered(text: &str) -> bool {
    let first = pattern!(r#""online"\s*:\s*\[\s*\{\s*"(CL_\w+)""#).captures(text);
    first.is_some_and(|first| {
        &first[1] != "CL_DEVICE_NAME" && text.find("\"platforms\"") > Some(first.get_match().end())
    })
}

fn key() -> &'static regex::Regex {
    pattern!(r#""(CL_\w+|platforms|online|offline)"\s*:\s*"#)
}

/// The number of clinfo's keys in these lines.
pub(crate) fn members(lines: &[Line<'_>]) -> usize {
    let quoting = lines.iter().filter(|line| line.text.contains('"'));
    quoting.map(|line| key().find_iter(&line.text).count()).sum()
}

pub(crate) fn dump(lines: &[Line<'_>]) -> Option<Dump> {
    let key = key();
    let has_key = |line: &Line<'_>| line.text.contains('"') && key.is_match(&line.text);
    let (first, last) = (lines.iter().position(has_key)?, lines.iter().rposition(has_key)?);
    let mut dump = Dump { format: Format::Json, rows: Vec::new(), remarks: Vec::new() };
    let (text, starts) = joined(&lines[first..], last - first, &mut dump.remarks);
    let keys: Vec<_> = key
        .captures_iter(&text)
        .map(|found| (found.get_match(), found.extract::<1>().1[0]))
        .collect();
    let line_of =
        |offset| lines[first + starts.partition_point(|&start| start <= offset) - 1].number;
    for (at, (found, name)) in keys.iter().enumerate() {
        let source = &text[found.end()..keys.get(at + 1).map_or(text.len(), |next| next.0.start())];
        let line = line_of(found.start());
        let mut add = |label, meaning: &Meaning, value: String| {
            dump.rows.push(Row::new(line, label, meaning.clone(), &value));
        };
        match *name {
            "platforms" if at == 0 => {}
            "platforms" => {
                dump.remarks.push(Remark::new(
                    line,
                    "another dump begins inside this line, and was not read",
                ));
                break;
            }
            _ if name.starts_with("CL_ICDL_") => {}
            "online" => add("online", &Meaning::Devices, String::new()),
            "offline" => add("offline", &Meaning::Offline, String::new()),
            _ => match labels::matching(name)
                .next()
                .and_then(|(label, _)| Some((label, value(&label.meaning, source)?)))
            {
                Some((label, value)) => add(&label.text, &label.meaning, value),
                None => {
                    dump.remarks.push(Remark::not_understood(line, &format!("{name}: {source}")))
                }
            },
        }
    }
    dump.remarks.extend(lines[last..].iter().find_map(rows::crash_in));
    (dump.rows.len() >= FEWEST_MEMBERS).then_some(dump)
}

/// The lines as one text, and where each begins in it. The first `whole` of them are all JSON.
fn joined(lines: &[Line<'_>], whole: usize, remarks: &mut Vec<Remark>) -> (String, Vec<usize>) {
    let width = lines[..=whole].iter().map(|line| line.width).max().unwrap_or_default();
    let wrap = Wrap::of(width, &lines[..whole].iter().collect::<Vec<_>>());
    let splits_key = |line: &Line<'_>| pattern!(r#""CL_\w*$"#).is_match(&line.text);
    let uneven = lines[..whole].iter().find(|line| line.width != width);
    if let Some(line) = uneven.filter(|_| lines[..whole].iter().any(splits_key)) {
        let text = "the JSON was cut into lines and this one then changed, so values may be wrong";
        remarks.push(Remark::new(line.number, text));
    }
    let (mut text, mut starts) = (lines[0].text.to_string(), vec![0]);
    for pair in lines.windows(2) {
        starts.push(text.len());
        wrap.join(&mut text, &pair[0], &pair[1]);
    }
    (text.replace('\t', " "), starts)
}

/// The value that `source` begins with, as `--raw` prints it. `None` if it is cut short.
fn value(meaning: &Meaning, source: &str) -> Option<String> {
    let is_versioned = matches!(meaning, Meaning::One(query) if VERSIONED_LISTS.contains(query));
    match source.chars().next()? {
        '"' => {
            let text: String =
                serde_json::Deserializer::from_str(source).into_iter().next()?.ok()?;
            Some(text.trim().into())
        }
        '[' => Some(source[1..].split_once(']')?.0.replace('"', "").trim().into()),
        '{' if is_versioned => {
            let entry = pattern!(r#""([^"]+)"\s*:\s*\{\s*"\s*raw\s*"\s*:\s*(\d+)\s*,"#);
            let entries = entry
                .captures_iter(source)
                .map(|entry| Some(format!("{}:{:#x} ", &entry[1], entry[2].parse::<u32>().ok()?)));
            let is_whole = source.matches('{').count() <= source.matches('}').count();
            entries.collect::<Option<String>>().filter(|_| is_whole)
        }
        '{' => {
            Some(pattern!(r#"^\{\s*"\s*raw\s*"\s*:\s*(\d+)\s*[,}]"#).captures(source)?[1].into())
        }
        _ => Some(pattern!(r"^(\w+)\s*[,}]").captures(source)?[1].into()),
    }
}
