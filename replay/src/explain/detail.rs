//! Showing how one field differs.

use std::ops::Range;

use similar::TextDiff;

use crate::key::{Detail, Field};

const LONGEST_DIFF: usize = 40;
const LONGEST_LINE: usize = 200;
const SHOWN_BYTES: usize = 16;

pub(super) fn both(recorded: &str, live: &str) -> String {
    format!("\n  recorded  {recorded}\n  this run  {live}")
}

pub(super) fn values(recorded: Option<&Field>, live: Option<&Field>) -> String {
    if let (Some(Detail::Source(old)), Some(Detail::Source(new))) =
        (recorded.map(|field| &field.detail), live.map(|field| &field.detail))
    {
        return source_diff(old, new);
    }
    let is_race = recorded.or(live).is_some_and(|field| matches!(field.detail, Detail::Race(_)));
    let [old, new] = [recorded, live].map(|field| match field {
        Some(field) => value(&field.detail),
        None => if is_race { "no race" } else { "none" }.to_owned(),
    });
    match recorded.zip(live) {
        // What tells them apart lies further back.
        Some((recorded, live)) if old == new => {
            both(&format!("{old} [{}]", recorded.digest), &format!("{new} [{}]", live.digest))
        }
        _ => both(&old, &new),
    }
}

fn value(detail: &Detail) -> String {
    match detail {
        Detail::Text(text)
        | Detail::Kernel(text)
        | Detail::Query(text)
        | Detail::Options(text)
        | Detail::Binary(text) => text.clone(),
        Detail::History { writers, .. } => writers.clone(),
        Detail::Source(source) => format!("{} bytes of text", source.len()),
        Detail::Data(blob) => {
            blob.map_or("data that could not be read".into(), |blob| blob.to_string())
        }
        Detail::Race(earlier) => format!("it races with {earlier}"),
        Detail::Scalar { bytes, type_name } => {
            let typed = type_name
                .as_deref()
                .and_then(|name| Some(format!("  ({} as {name})", number(bytes, name)?)));
            hex(bytes) + &typed.unwrap_or_default()
        }
    }
}

fn hex(bytes: &[u8]) -> String {
    let shown: Vec<_> = bytes.iter().take(SHOWN_BYTES).map(|byte| format!("{byte:02x}")).collect();
    shown.join(" ") + if bytes.len() > SHOWN_BYTES { " ..." } else { "" }
}

fn number(bytes: &[u8], type_name: &str) -> Option<String> {
    macro_rules! read {
        ($number:ty) => {
            format!("{:?}", <$number>::from_ne_bytes(bytes.try_into().ok()?))
        };
    }
    Some(match type_name {
        "float" => read!(f32),
        "double" => read!(f64),
        "char" => read!(i8),
        "uchar" => read!(u8),
        "short" => read!(i16),
        "ushort" => read!(u16),
        "int" => read!(i32),
        "uint" => read!(u32),
        "long" => read!(i64),
        "ulong" => read!(u64),
        _ => return None,
    })
}

fn source_diff(recorded: &[u8], live: &[u8]) -> String {
    let [old, new] = [recorded, live].map(String::from_utf8_lossy);
    let diff =
        TextDiff::configure().timeout(std::time::Duration::from_secs(2)).diff_lines(&*old, &*new);
    let text = diff
        .unified_diff()
        .context_radius(2)
        .missing_newline_hint(false)
        .header("recorded", "this run")
        .to_string();
    let mut lines: Vec<_> = text
        .lines()
        .map(|line| format!("\n  {}", &line[..line.floor_char_boundary(LONGEST_LINE)]))
        .collect();
    if lines.len() > LONGEST_DIFF {
        lines[LONGEST_DIFF] = format!("\n  ... and {} more lines", lines.len() - LONGEST_DIFF);
        lines.truncate(LONGEST_DIFF + 1);
    }
    lines.concat()
}

/// Where two pieces of data differ, from the first such byte to the last, and how to show that.
pub(super) fn data(recorded: &[u8], live: &[u8]) -> Option<(Range<usize>, String)> {
    let differing = || (0..recorded.len().min(live.len())).filter(|&at| recorded[at] != live[at]);
    let (first, last) = (differing().next()?, differing().next_back()?);
    let [old, new] = [recorded, live].map(|bytes| hex(&bytes[first..]));
    let counted =
        format!(", first at byte {first} ({} of {} bytes differ)", differing().count(), live.len());
    Some((first..last + 1, counted + &both(&old, &new)))
}
