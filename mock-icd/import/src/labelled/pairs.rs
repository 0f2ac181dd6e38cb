//! From a line of labels and values to answers. A value must look like one of its query.

use cltape_api::info::{self, Type};
use cltape_api::{Group, cl};

use super::vocabulary::{self, Term};
use super::{Answer, Entry};
use crate::labels::{Format, Meaning};
use crate::{answers, numbers, rows};

const LONGEST_LABEL: usize = 80;

/// A line without the bullet, the number or the stamp of a log that it begins with.
pub(super) fn without_prefix(line: &str) -> &str {
    let prefix = pattern!(
        r"(?x)^(?:
            [\ \t*=\#|+~`•│├└─-]+
          | \[[^\]]{0,60}\]:?
          | [0-9]+(?:[.)]|(?:[.,][0-9]+)+\.?)[\ \t]
          | [IWEVD]?[0-9][0-9:.,/-]{3,}(?:[\ \t]+[0-9][0-9:.,/-]*)*[\ \t]   # a date, a time, a process
          | [IWEVD][/\ ][^\ :]{1,40}\ *(?:\(\ *[0-9]+\))?:                   # Android's log
          | [^\ ]+:[0-9]+\]                                                  # glog
          | (?:INFO|DEBUG|[Ii]nfo|[Dd]ebug):
        )+"
    );
    let rest = prefix.find(line).map_or(line, |prefix| &line[prefix.end()..]);
    // A heading may be all in brackets.
    let rest = if rest.is_empty() {
        line.trim_matches([' ', '\t', '[', ']', '=', '-', '*'])
    } else {
        rest
    };
    rest.trim_end().trim_end_matches('|').trim_end()
}

/// The ways in which a line may be a label and a value.
fn splits(line: &str) -> impl Iterator<Item = (&str, &str)> {
    let head = &line[..line.floor_char_boundary(LONGEST_LABEL)];
    let marks = [head.find([':', '=', '|']), head.find('\t'), head.find("  "), head.find("...")];
    marks.into_iter().flatten().map(|at| {
        let value = line[at..].trim_start_matches([':', '=', '>', '|', '.', ' ', '\t']);
        (line[..at].trim(), value)
    })
}

/// Whether a line has the shape of a label and a value, whatever they mean.
pub(super) fn is_pair(line: &str) -> bool {
    splits(without_prefix(line)).any(|(label, value)| !label.is_empty() && !value.is_empty())
}

/// The answers in a line, or none unless all of it is understood.
pub(super) fn entries(line: &str) -> Vec<Entry> {
    let commas = pattern!(r"[,;|] +| {2,}|\t+").find_iter(line);
    let (mut pieces, mut start) = (Vec::new(), 0);
    for comma in commas {
        let (before, after) = (&line[start..comma.start()], &line[comma.end()..]);
        let head = &after[..after.floor_char_boundary(LONGEST_LABEL)];
        let label = head.split_once([':', '=']).map(|parts| parts.0);
        if label.is_some_and(|label| vocabulary::term(label).is_some()) && is_pair(before) {
            pieces.push(before);
            start = comma.end();
        }
    }
    pieces.push(&line[start..]);
    let answers = pieces.into_iter().map(|piece| answer(piece).map(Entry::Answer));
    answers.collect::<Option<_>>().unwrap_or_default()
}

fn answer(text: &str) -> Option<Answer> {
    if let Some((label, rest)) = rows::candidates(text).find(|row| row.0.format == Format::Named) {
        return Some(Answer::new(&label.text, label.meaning.clone(), rows::unquoted(rest)));
    }
    splits(text).find_map(|(label, value)| {
        let term = vocabulary::term(label)?;
        let mut value = rows::unquoted(value).to_owned();
        if let Some(unit) = term.unit.filter(|_| value.ends_with(|it: char| it.is_ascii_digit())) {
            value = format!("{value} {unit}");
        }
        let mut answer =
            term.meanings.iter().find_map(|it| checked(&it.0, &it.1, &value, &term))?;
        answer.is_hint |= term.is_subject;
        answer.of_platform = of_platform(&answer.row.meaning).filter(|_| !term.names_device);
        Some(answer)
    })
}

/// The name that follows a heading, as in "Device 0: Mali-G52".
pub(super) fn name(query: u32, text: &str) -> Option<Answer> {
    let term = Term::default();
    let answer = checked("", &Meaning::One(query), rows::unquoted(text), &term)?;
    Some(Answer { is_hint: true, ..answer })
}

fn of_platform(meaning: &Meaning) -> Option<u32> {
    Some(match meaning.query()? {
        cl::CL_DEVICE_NAME => cl::CL_PLATFORM_NAME,
        cl::CL_DEVICE_VENDOR => cl::CL_PLATFORM_VENDOR,
        cl::CL_DEVICE_VERSION => cl::CL_PLATFORM_VERSION,
        cl::CL_DEVICE_PROFILE => cl::CL_PLATFORM_PROFILE,
        cl::CL_DEVICE_EXTENSIONS => cl::CL_PLATFORM_EXTENSIONS,
        _ => return None,
    })
}

/// The answer, if a driver can give this value for this meaning.
fn checked(label: &'static str, meaning: &Meaning, value: &str, term: &Term<'_>) -> Option<Answer> {
    let answer = |value: &str| Answer::new(label, meaning.clone(), value);
    let is_valid = match *meaning {
        Meaning::One(query) if answers::EXTENSIONS.contains(&query) => {
            let names = value.split([' ', '\t', ',', ';', '[', ']', '"', '\'']);
            let names: Vec<_> = names.filter(|name| !name.is_empty()).collect();
            let is_list = names.iter().all(|name| name.contains('_'));
            return is_list.then(|| answer(&names.join(" ")));
        }
        Meaning::Flags(_) => value.is_empty() || value.starts_with('('),
        Meaning::One(cl::CL_DEVICE_BUILT_IN_KERNELS) => true,
        _ if value.is_empty() || value.eq_ignore_ascii_case("n/a") => false,
        Meaning::One(
            query @ (cl::CL_PLATFORM_VERSION
            | cl::CL_DEVICE_VERSION
            | cl::CL_DEVICE_OPENCL_C_VERSION),
        ) => return version(label, query, value),
        Meaning::One(cl::CL_PLATFORM_PROFILE | cl::CL_DEVICE_PROFILE) => {
            value.ends_with("_PROFILE")
        }
        // The form of a bug report asks for the platform, and means the operating system.
        Meaning::One(cl::CL_PLATFORM_NAME) => {
            let systems =
                pattern!("^(linux|windows|win[0-9]|android|mac|os ?x|ubuntu|debian|x86|arm64)");
            value.contains(char::is_alphabetic) && !systems.is_match(&value.to_ascii_lowercase())
        }
        Meaning::One(cl::CL_DEVICE_NAME | cl::CL_DEVICE_VENDOR | cl::CL_PLATFORM_VENDOR) => {
            value.contains(char::is_alphabetic) && numbers::whole(value).is_none()
        }
        Meaning::One(cl::CL_DEVICE_TYPE) => {
            let kinds = answers::of_row(meaning, value, Format::Labelled)?;
            let is_number = numbers::whole(value).is_some();
            (2..32).contains(&kinds[0].1.int()) && !(is_number && term.is_subject)
        }
        Meaning::One(query) if info::type_of(query) == Type::Symbol(Group::Boolean) => {
            answers::yes_or_no(value).is_some()
        }
        Meaning::Flag(..) => answers::yes_or_no(value).is_some(),
        Meaning::Dimension(_) => numbers::quantity(0, value).is_some(),
        Meaning::Supports(_) => {
            return answers::yes_or_no(value).map(|_| Answer { is_hint: true, ..answer(value) });
        }
        _ => answers::of_row(meaning, value, Format::Labelled).is_some(),
    };
    is_valid.then(|| answer(value))
}

/// Programs mix up the labels of the two versions, and some print only the number.
fn version(label: &'static str, query: u32, value: &str) -> Option<Answer> {
    let parts =
        pattern!(r"^(OpenCL (C )?)?(?:1\.[0-2]|2\.[0-2]|3\.[01])(?:$|[ (])").captures(value)?;
    let is_language = query == cl::CL_DEVICE_OPENCL_C_VERSION;
    Some(match (parts.get(1), parts.get(2)) {
        (_, Some(_)) => Answer::new(label, Meaning::One(cl::CL_DEVICE_OPENCL_C_VERSION), value),
        (Some(_), None) if is_language => {
            Answer::new(label, Meaning::One(cl::CL_DEVICE_VERSION), value)
        }
        (Some(_), None) => Answer::new(label, Meaning::One(query), value),
        (None, _) => {
            let value = format!("OpenCL {}{value}", if is_language { "C " } else { "" });
            Answer { is_hint: true, ..Answer::new(label, Meaning::One(query), &value) }
        }
    })
}
