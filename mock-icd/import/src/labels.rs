//! What the labels of each format mean. The table is `labels.tsv`.

use std::sync::LazyLock;

use cltape_api::info::QUERIES;
use cltape_api::{Group, cl};
use cltape_profile::queries::{self, Subject};
use rustc_hash::FxHashMap;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Human,
    /// The names of the queries, with or without a colon.
    Named,
    Json,
    AmdApp,
    /// Lines of "label: value", from a program that is not known.
    Labelled,
    Hashcat,
    Darktable,
    OpenCv,
    Clpeak,
    Clblast,
    /// No dump, but a line that names a GPU.
    Name,
}

impl Format {
    pub fn description(self) -> &'static str {
        match self {
            Format::Human => "clinfo's output",
            Format::Named => "a list of queries and answers",
            Format::Json => "clinfo's JSON",
            Format::AmdApp => "the output of the AMD APP SDK's clinfo",
            Format::Labelled => "lines of labels and values",
            Format::Hashcat => "hashcat's output",
            Format::Darktable => "darktable's log",
            Format::OpenCv => "OpenCV's output",
            Format::Clpeak => "clpeak's output",
            Format::Clblast => "CLBlast's diagnostics",
            Format::Name => "the name of a device",
        }
    }

    /// Whether a program prints every query, with the labels of `labels.tsv`.
    pub(crate) fn is_fixed(self) -> bool {
        matches!(self, Format::Human | Format::Named | Format::Json | Format::AmdApp)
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
    /// Yes or no for `double` or `half`, whose configuration this query gives.
    Supports(u32),
    /// The rows that follow are of a new platform or device.
    Begin(Subject),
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

impl Meaning {
    /// The first query that the row answers.
    pub(crate) fn query(&self) -> Option<u32> {
        match self {
            Meaning::One(query) | Meaning::Flags(query) | Meaning::Supports(query) => Some(*query),
            Meaning::Several(queries) => queries.first().copied(),
            Meaning::Dimension(0) => Some(cl::CL_DEVICE_MAX_WORK_ITEM_SIZES),
            Meaning::Architecture => Some(cl::CL_DEVICE_ADDRESS_BITS),
            _ => None,
        }
    }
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

pub(crate) fn all() -> Vec<Label> {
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
pub(crate) fn meaning(column: &str) -> Meaning {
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
        ["supports", name] => Meaning::Supports(query(name)),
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
            // With one of these marks, the line is from another program.
            (_, None) if rest.trim_start().starts_with(['=', '|']) => None,
            (_, None) if is_whole => Some(rest),
            _ => None,
        }
    }
}
