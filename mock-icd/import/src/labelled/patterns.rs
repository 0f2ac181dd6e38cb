//! The lines that are more than a label and a value: headings, and the lines of known programs.
//! The table is `patterns.tsv`.

use std::sync::{LazyLock, OnceLock};

use cltape_api::cl;
use cltape_profile::queries::Subject;
use regex::{Regex, RegexSet};

use super::{Answer, Entry, pairs};
use crate::labels::{self, Format, Meaning};
use crate::paste::Line;

const PROGRAMS: [(&str, Format); 5] = [
    ("hashcat", Format::Hashcat),
    ("darktable", Format::Darktable),
    ("opencv", Format::OpenCv),
    ("clpeak", Format::Clpeak),
    ("clblast", Format::Clblast),
];

/// No line with a pattern is longer, except one of JSON, which is known by its start.
const LONGEST: usize = 2000;

/// What a line shows about the dump that it is in.
#[derive(Clone, Copy)]
pub(crate) struct Marker {
    pub(crate) program: Option<Format>,
    /// A dump begins with this line.
    pub(crate) is_first: bool,
}

struct Pattern {
    program: Option<Format>,
    role: &'static str,
    source: String,
    regex: OnceLock<Regex>,
    effects: Vec<(&'static str, &'static str)>,
}

static PATTERNS: LazyLock<Vec<Pattern>> = LazyLock::new(|| {
    let rows = include_str!("patterns.tsv").lines();
    let pattern = |row: &'static str| {
        let mut columns = row.split('\t');
        let mut next = || columns.next().expect("a row has three columns or more");
        let (name, role, source) = (next(), next(), next());
        Pattern {
            program: PROGRAMS.iter().find(|program| program.0 == name).map(|program| program.1),
            role,
            source: format!("^(?:{})", source.replace(r"\d", "[0-9]")),
            regex: OnceLock::new(),
            effects: columns.map(|effect| effect.split_once('=').unwrap_or((effect, ""))).collect(),
        }
    };
    rows.filter(|row| !row.is_empty() && !row.starts_with('#')).map(pattern).collect()
});

/// Patterns that are tried at once. The first that matches counts.
struct Set(Vec<&'static Pattern>, RegexSet);

impl Set {
    fn of(is_wanted: impl Fn(&Pattern) -> bool) -> Set {
        let patterns: Vec<_> = PATTERNS.iter().filter(|pattern| is_wanted(pattern)).collect();
        let set = RegexSet::new(patterns.iter().map(|pattern| &pattern.source));
        Set(patterns, set.expect("the patterns are valid"))
    }

    fn find(&self, line: &str) -> Option<&'static Pattern> {
        self.1.matches(&line.to_ascii_lowercase()).iter().next().map(|at| self.0[at])
    }

    fn entries(&self, line: &str) -> Option<Vec<Entry>> {
        let line = tidy(line);
        self.find(&line)?.entries(&line)
    }
}

/// With single spaces, and without the rules and bullets at its ends.
fn tidy(line: &str) -> String {
    let line = &line[..line.floor_char_boundary(LONGEST)];
    let words = line.trim_matches([' ', '\t', '*', '-', '=', '#']).split_whitespace();
    words.collect::<Vec<_>>().join(" ")
}

pub(crate) fn marker(line: &str) -> Option<Marker> {
    static MARKERS: LazyLock<Set> = LazyLock::new(|| Set::of(|pattern| pattern.role != "-"));
    let pattern = MARKERS.find(&tidy(line))?;
    Some(Marker { program: pattern.program, is_first: pattern.role == "first" })
}

pub(super) fn general(line: &str) -> Option<Vec<Entry>> {
    static GENERAL: LazyLock<Set> = LazyLock::new(|| Set::of(|pattern| pattern.program.is_none()));
    GENERAL.entries(line)
}

pub(super) fn of_program(format: Format, line: &str) -> Option<Vec<Entry>> {
    static SETS: [OnceLock<Set>; PROGRAMS.len()] = [const { OnceLock::new() }; PROGRAMS.len()];
    let at = PROGRAMS.iter().position(|program| program.1 == format)?;
    SETS[at].get_or_init(|| Set::of(|pattern| pattern.program == Some(format))).entries(line)
}

/// OpenCV prints a platform's name with no label, above the first of its devices.
pub(super) fn opencv_platform(line: &Line<'_>, next: Option<&Line<'_>>) -> Vec<Entry> {
    let below = next.and_then(|next| of_program(Format::OpenCv, &next.text));
    let is_above = matches!(below.as_deref(), Some([Entry::Heading(Subject::Device, _), ..]));
    let name = Answer::new("", Meaning::One(cl::CL_PLATFORM_NAME), &line.text);
    if is_above {
        vec![Entry::Heading(Subject::Platform, None), Entry::Answer(name)]
    } else {
        Vec::new()
    }
}

impl Pattern {
    fn entries(&self, line: &str) -> Option<Vec<Entry>> {
        let regex = self.regex.get_or_init(|| Regex::new(&self.source).expect("it is valid"));
        let lower = line.to_ascii_lowercase();
        let groups = regex.captures(&lower)?;
        let mut entries = Vec::new();
        for &(effect, template) in &self.effects {
            // A template is text, or one group and then text.
            let value = match template.strip_prefix('$').map(|rest| rest.split_at(1)) {
                Some((number, after)) => {
                    let group = groups.get(number.parse().expect("a group is a digit"));
                    group.map(|group| format!("{}{after}", &line[group.range()]))
                }
                None => Some(template.to_owned()),
            };
            let Some(value) = value else { continue };
            let number = || Some(value.clone()).filter(|number| !number.is_empty());
            match effect {
                "platform" => entries.push(Entry::Heading(Subject::Platform, number())),
                "device" => entries.push(Entry::Heading(Subject::Device, number())),
                "in-platform" => entries.push(Entry::Scope(Subject::Platform)),
                "in-device" => entries.push(Entry::Scope(Subject::Device)),
                "again" => entries.push(Entry::Again),
                "skip" => entries.push(Entry::Skip(template)),
                "resume" => entries.push(Entry::Resume),
                "unused" => entries.push(Entry::Unused(template)),
                "close" => entries.push(Entry::Close),
                "pairs" => {
                    entries.extend(Some(pairs::entries(&value)).filter(|all| !all.is_empty())?)
                }
                "name" => entries.extend(after_heading(entries.first(), &value)?),
                "doubt" => {
                    if let Some(Entry::Answer(answer)) = entries.last_mut() {
                        answer.row.is_assumed = true;
                    }
                    entries.push(Entry::Note(template));
                }
                _ => entries.push(Entry::Answer(Answer::new("", labels::meaning(effect), &value))),
            }
        }
        Some(entries)
    }
}

/// What follows the number in a heading: labels and values, or else a name.
fn after_heading(heading: Option<&Entry>, text: &str) -> Option<Vec<Entry>> {
    let is_platform = matches!(heading, Some(Entry::Heading(Subject::Platform, _)));
    let query = if is_platform { cl::CL_PLATFORM_NAME } else { cl::CL_DEVICE_NAME };
    let mut entries = pairs::entries(text);
    if entries.is_empty() {
        entries =
            general(text).filter(|all| matches!(all[..], [Entry::Answer(_)])).unwrap_or_default();
    }
    if entries.is_empty() && !text.contains(": ") {
        entries.push(Entry::Answer(pairs::name(query, text)?));
    }
    Some(entries).filter(|entries| !entries.is_empty())
}
