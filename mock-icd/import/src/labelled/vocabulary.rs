//! What a label means, whatever its case, its punctuation and the order of its words. The labels
//! are those of `labels.tsv`, the names of the queries, and those of `synonyms.tsv`.

use std::sync::LazyLock;

use cltape_api::cl;
use cltape_profile::queries;
use rustc_hash::FxHashMap;

use crate::labels::{self, Meaning};

/// Words that programs add or leave out at will.
const FILLERS: &str = "cl open opencl device dev the of s is are has amount total max size";

/// Other spellings of a word, after its plural has been taken off.
const SPELLINGS: [(&str, &str); 22] = [
    ("maximum", "max"),
    ("maximal", "max"),
    ("memory", "mem"),
    ("allocation", "alloc"),
    ("allocatable", "alloc"),
    ("allocable", "alloc"),
    ("workgroup", "work group"),
    ("wg", "work group"),
    ("workitem", "work item"),
    ("cacheline", "cache line"),
    ("image2d", "image 2d"),
    ("image3d", "image 3d"),
    ("builtin", "built in"),
    ("argument", "arg"),
    ("param", "parameter"),
    ("const", "constant"),
    ("dim", "dimension"),
    ("freq", "frequency"),
    ("num", "number"),
    ("count", "number"),
    ("supported", "support"),
    ("alignment", "align"),
];

/// A label that is known.
#[derive(Default)]
pub(super) struct Term<'a> {
    /// What it may mean, each with a label for messages. The value decides.
    pub(super) meanings: &'static [(String, Meaning)],
    /// As in "Global memory (MB)".
    pub(super) unit: Option<&'a str>,
    pub(super) names_device: bool,
    /// It is just "Device" or "Platform", which stand before many things besides a name.
    pub(super) is_subject: bool,
}

type Terms = FxHashMap<String, Vec<(String, Meaning)>>;

static TERMS: LazyLock<Terms> = LazyLock::new(|| {
    let mut terms = Terms::default();
    for label in labels::all() {
        let is_flag = matches!(label.meaning, Meaning::Flag(..));
        let is_answer =
            label.meaning.query().is_some() || matches!(label.meaning, Meaning::Dimension(_));
        let key = key(&words(split_unit(&label.text).0.as_ref()));
        // clinfo's "char" and "Preferred size" mean something only under their headings.
        if is_flag || (is_answer && key.contains(' ')) {
            terms.entry(key).or_default().push((label.text, label.meaning));
        }
    }
    terms.retain(|_, all| all.iter().all(|one| one.1.query() == all[0].1.query()));
    for row in include_str!("synonyms.tsv").lines().filter(|row| !row.starts_with('#')) {
        let (meaning, texts) = row.split_once('\t').expect("a row has two columns");
        for text in texts.split(';') {
            let term = (text.to_owned(), labels::meaning(meaning));
            terms.entry(key(&words(text))).or_default().push(term);
        }
    }
    terms
});

fn split_unit(label: &str) -> (std::borrow::Cow<'_, str>, Option<&str>) {
    let units = pattern!(
        r"(?i-u)(?:[ _]in[ _]|[ _(\[]+)([kmg]i?b|[kmg]?bytes|megabytes|[kmg]hz)(?:[)\] ]|$)|(?:[ _]in[ _]|[(\[])(bits)[)\]]?"
    );
    let unit = units.captures(label).and_then(|found| found.get(1).or(found.get(2)));
    (units.replace(label, " "), unit.map(|unit| unit.as_str()))
}

fn words(label: &str) -> Vec<String> {
    let mut spaced = String::new();
    let mut before = ' ';
    for letter in label.chars() {
        if letter.is_uppercase() && before.is_lowercase() {
            spaced.push(' ');
        }
        spaced.push(if letter.is_alphanumeric() { letter.to_ascii_lowercase() } else { ' ' });
        before = letter;
    }
    let spellings = spaced.split_whitespace().flat_map(|word| {
        let is_plural = word.len() > 3 && !word.ends_with("ss");
        let word = word.strip_suffix('s').filter(|_| is_plural).unwrap_or(word);
        SPELLINGS.iter().find(|spelling| spelling.0 == word).map_or(word, |it| it.1).split(' ')
    });
    spellings.map(str::to_owned).collect()
}

fn key(words: &[String]) -> String {
    let is_filler = |word: &str| FILLERS.split(' ').any(|filler| filler == word);
    let mut words: Vec<_> = words.iter().map(String::as_str).filter(|it| !is_filler(it)).collect();
    words.sort_unstable();
    words.join(" ")
}

pub(super) fn term(label: &str) -> Option<Term<'_>> {
    let (label, unit) = split_unit(label);
    let words = words(&label);
    let has = |wanted: &str| words.iter().any(|word| word == wanted);
    let key = key(&words);
    let (meanings, names_device) = (TERMS.get(&key)?, has("device"));
    let query = meanings.last()?.1.query();
    // "Work group size" and "Image size" are as often an application's own.
    let is_own = || {
        let name = query.map(queries::name).unwrap_or_default();
        ["MAX_WORK", "D_MAX_"].iter().any(|part| name.contains(part))
            && query != Some(cl::CL_DEVICE_MAX_WORK_ITEM_DIMENSIONS)
    };
    let is_subject = key.is_empty() || key == "platform" || key == "gpu";
    let is_vague = if is_subject {
        key.is_empty() && !names_device || has("size") || has("total")
    } else {
        is_own() && !has("max") && !names_device
    };
    (!is_vague).then_some(Term { meanings, unit, names_device, is_subject })
}

#[cfg(test)]
mod tests {
    use cltape_api::cl;

    use super::term;

    #[test]
    fn wordings_of_one_query() {
        let query = |label| term(label).and_then(|term| term.meanings[0].1.query());
        for label in [
            "Max Work-Group Size",
            "maxWorkGroupSize",
            "DEVICE_MAX_WORK_GROUP_SIZE",
            "Maximum workgroup size",
        ] {
            assert_eq!(query(label), Some(cl::CL_DEVICE_MAX_WORK_GROUP_SIZE), "{label}");
        }
        for label in [
            "Work group size",
            "Number of work groups",
            "Free memory",
            "Size",
            "float",
            "Image size",
        ] {
            assert_eq!(query(label), None, "{label}");
        }
        assert_eq!(term("Global memory in MB").unwrap().unit, Some("MB"));
    }
}
