//! What the labels of each format mean. The table is `labels.tsv`.

use std::sync::LazyLock;

use cltape_api::Group;
use cltape_api::info::QUERIES;
use cltape_profile::queries::{self, Subject};
use rustc_hash::FxHashMap;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Human,
    /// The names of the queries, with or without a colon.
    Named,
    Json,
    AmdApp,
}

impl Format {
    pub fn description(self) -> &'static str {
        match self {
            Format::Human => "clinfo's output",
            Format::Named => "a list of queries and answers",
            Format::Json => "clinfo's JSON",
            Format::AmdApp => "the output of the AMD APP SDK's clinfo",
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Meaning {
    One(u32),
    /// A number for each of these queries.
    Several(Vec<u32>),
    /// One of the work-item sizes.
    Dimension(usize),
    /// The heading of a bit field whose flags follow.
    Flags(u32),
    /// Yes or no for one flag of the bit field above.
    Flag(Group, u64),
    /// "64, Little-Endian"
    Architecture,
    /// A PCI address, which NVIDIA gives in three answers.
    NvidiaTopology,
    /// The number of platforms, with which a dump begins.
    Platforms,
    /// The number of devices, with which those of a platform begin.
    Devices,
    /// Devices that AMD's compiler knows, and that are not there.
    Offline,
    /// The useful part of the dump ends here.
    End,
    /// The log of clinfo's own program follows.
    BuildLog,
    /// A row to ignore: a heading, a handle, or a fact that other rows give too.
    Nothing,
}

const TABLE: &str = include_str!("labels.tsv");

pub(crate) struct Label {
    pub(crate) text: String,
    pub(crate) format: Format,
    pub(crate) meaning: Meaning,
}

/// The labels by their first word, the longest first.
static LABELS: LazyLock<FxHashMap<String, Vec<Label>>> = LazyLock::new(|| {
    let mut labels = FxHashMap::<String, Vec<Label>>::default();
    for label in all().into_iter().filter(|label| !label.text.is_empty()) {
        labels.entry(first_word(&label.text).into()).or_default().push(label);
    }
    labels.values_mut().for_each(|alike| alike.sort_by_key(|label| usize::MAX - label.text.len()));
    labels
});

fn all() -> Vec<Label> {
    let mut labels = Vec::new();
    let mut add = |texts: &str, format, meaning: &Meaning| {
        let label = |text: &str| Label { text: text.into(), format, meaning: meaning.clone() };
        labels.extend(texts.split(';').map(label));
    };
    for row in TABLE.lines().filter(|row| !row.is_empty() && !row.starts_with('#')) {
        let mut columns = row.split('\t');
        let meaning = meaning(columns.next().unwrap_or_default());
        for (texts, format) in columns.zip([Format::Human, Format::AmdApp, Format::Named]) {
            add(texts, format, &meaning);
        }
        if let Meaning::Flag(group, flag) = meaning {
            add(group.name(flag).unwrap_or_default(), Format::Named, &meaning);
        }
    }
    for query in QUERIES {
        let meaning = Subject::of(query).map_or(Meaning::Nothing, |_| Meaning::One(query.value));
        add(&format!("{0};{0}_KHR", query.name), Format::Named, &meaning);
    }
    labels
}

/// Reads the first column of the table.
fn meaning(column: &str) -> Meaning {
    let query = |name: &str| {
        let found = ["CL_DEVICE_", "CL_"]
            .into_iter()
            .find_map(|prefix| queries::named(&format!("{prefix}{name}")));
        found.unwrap_or_else(|| panic!("{name} is not a query")).value
    };
    match column.split(' ').collect::<Vec<_>>()[..] {
        ["architecture"] => Meaning::Architecture,
        ["nvidia-topology"] => Meaning::NvidiaTopology,
        ["platforms"] => Meaning::Platforms,
        ["devices"] => Meaning::Devices,
        ["offline"] => Meaning::Offline,
        ["end"] => Meaning::End,
        ["build-log"] => Meaning::BuildLog,
        ["nothing"] => Meaning::Nothing,
        ["dimension", at] => Meaning::Dimension(at.parse().expect("a dimension is a number")),
        ["flag", name] => {
            let groups = [
                Group::FpConfig,
                Group::SvmCapabilities,
                Group::QueueFlags,
                Group::ExecCapabilities,
            ];
            let flag = |group: Group| Some(Meaning::Flag(group, group.value(name)?));
            groups.into_iter().find_map(flag).unwrap_or_else(|| panic!("{name} is not a flag"))
        }
        ["flags", name] => Meaning::Flags(query(name)),
        [name] => Meaning::One(query(name)),
        ref names => Meaning::Several(names.iter().map(|name| query(name)).collect()),
    }
}

fn first_word(text: &str) -> &str {
    text.split([' ', '\t', ':', '(']).next().unwrap_or_default()
}

/// The labels that a line begins with, the longest first, each with the rest of the line.
pub(crate) fn matching(line: &str) -> impl Iterator<Item = (&'static Label, &str)> {
    let alike = LABELS.get(first_word(line)).into_iter().flatten();
    alike.filter_map(move |label| Some((label, label.rest_of(line)?)))
}

impl Label {
    fn rest_of<'a>(&self, line: &'a str) -> Option<&'a str> {
        let rest = self
            .text
            .split(' ')
            .try_fold(line, |rest, word| rest.trim_start().strip_prefix(word))?;
        let is_whole = rest.is_empty() || rest.starts_with([' ', '\t']) || self.text.ends_with('(');
        match (self.format, rest.trim_start().strip_prefix(':')) {
            (Format::AmdApp | Format::Named, Some(value)) => Some(value),
            // The headings of bit fields alone may lack the colon.
            (Format::AmdApp, None) => matches!(self.meaning, Meaning::Flags(_)).then_some(rest),
            (_, None) if is_whole => Some(rest),
            _ => None,
        }
    }
}
