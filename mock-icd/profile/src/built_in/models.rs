//! Which built-in device is nearest to the GPU or board that a text names. Each device's
//! `models.ron` lists the names that lead to it.

use std::cmp::Reverse;
use std::sync::LazyLock;

use serde::Deserialize;

use super::{FOLDERS, Folder};

/// How near a built-in device is to what a text names. A greater one is nearer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Likeness {
    /// The text names the vendor or the product line.
    Family,
    /// It names a model with the same architecture or driver, or a board that has one.
    Generation,
    /// It names this GPU, or a chip or board that has it.
    Same,
}

/// A `models.ron`. In a name, `#` stands for any digit.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Models {
    same: Vec<String>,
    generation: Vec<String>,
    family: Vec<String>,
}

/// A name that leads to a device.
struct Alias {
    device: &'static str,
    likeness: Likeness,
    letters: Vec<u8>,
}

static ALIASES: LazyLock<Vec<Alias>> = LazyLock::new(|| FOLDERS.iter().flat_map(aliases).collect());

fn aliases(folder: &Folder) -> Vec<Alias> {
    let Models { mut same, generation, family } = cltape_ron::parse(folder.models)
        .unwrap_or_else(|error| panic!("captures/{}/models.ron: {error}", folder.name));
    same.push(folder.name.into());
    let alias = |likeness, name: String| {
        let letters =
            name.bytes().filter(|letter| letter.is_ascii_alphanumeric() || *letter == b'#');
        let letters = letters.map(|letter| letter.to_ascii_lowercase()).collect();
        Alias { device: folder.name, likeness, letters }
    };
    [(Likeness::Same, same), (Likeness::Generation, generation), (Likeness::Family, family)]
        .into_iter()
        .flat_map(|(likeness, names)| names.into_iter().map(move |name| alias(likeness, name)))
        .collect()
}

/// A text without its case, punctuation and trademark signs, so that `i.MX 8` equals `imx8`.
struct Words {
    letters: Vec<u8>,
    /// Where each word starts in `letters`. A word is a run of letters or a run of digits.
    starts: Vec<usize>,
}

impl Words {
    fn of(text: &str) -> Words {
        let text = text.to_ascii_lowercase().replace("(tm)", " ").replace("(r)", " ");
        let mut words = Words { letters: Vec::new(), starts: Vec::new() };
        for run in text.split(|letter: char| !letter.is_ascii_alphanumeric()) {
            let same_kind = |one: &u8, next: &u8| one.is_ascii_digit() == next.is_ascii_digit();
            for word in run.as_bytes().chunk_by(same_kind) {
                words.starts.push(words.letters.len());
                words.letters.extend(word);
            }
        }
        words
    }

    /// Where whole words first spell `name`.
    fn find(&self, name: &[u8]) -> Option<usize> {
        let is_start = |at: usize| self.starts.binary_search(&at).is_ok();
        // Digits that stand apart are two numbers: "Mali-G6 10" is no G610.
        let splits_number =
            |at: usize| self.letters[at - 1..=at].iter().all(u8::is_ascii_digit) && is_start(at);
        self.starts.iter().copied().find(|&start| {
            let end = start + name.len();
            let fits =
                |(own, other): (&u8, &u8)| own == other || (*own == b'#' && other.is_ascii_digit());
            self.letters.get(start..end).is_some_and(|part| name.iter().zip(part).all(fits))
                && (end == self.letters.len() || is_start(end))
                && !(start + 1..end).any(splits_number)
        })
    }
}

/// The built-in device that is nearest to the GPU or board that `text` names, such as
/// `Mali-G57 MC2`, `gfx1030` or `Orange Pi 5`. `None` if it names no known family.
pub fn nearest(text: &str) -> Option<&'static str> {
    likeness(text).map(|(device, _)| device)
}

/// As [`nearest`], and how near that device is. Among equally near names, the one that spells
/// out most wins, and then the one that comes first in the text.
pub fn likeness(text: &str) -> Option<(&'static str, Likeness)> {
    let words = Words::of(text);
    let found = ALIASES.iter().filter_map(|alias| Some((alias, words.find(&alias.letters)?)));
    let best = found.max_by_key(|(alias, at)| {
        let spelled = alias.letters.iter().filter(|letter| **letter != b'#').count();
        (alias.likeness, spelled, Reverse(*at))
    });
    best.map(|(alias, _)| (alias.device, alias.likeness))
}

/// What to tell a user who gave `name` for a device. `None` if it is better taken for a typing
/// mistake, or names no known family.
pub(crate) fn suggestion(name: &str) -> Option<String> {
    let (device, likeness) = likeness(name)?;
    let is_typo = || {
        let near = |other: &str| other.len().abs_diff(name.len()) <= 1;
        super::names().any(|other| near(other) && strsim::damerau_levenshtein(other, name) <= 1)
    };
    match likeness {
        Likeness::Same => Some(format!("did you mean `{device}`?")),
        Likeness::Generation => Some(format!("the nearest model is `{device}`.")),
        Likeness::Family if is_typo() => None,
        Likeness::Family => Some(format!("`{device}` is of the same family.")),
    }
}

#[cfg(test)]
mod tests {
    use super::{ALIASES, Likeness, likeness, nearest, suggestion};
    use crate::built_in::names;

    #[test]
    fn a_model_leads_to_its_generation_and_not_to_a_similar_spelling() {
        for (text, device) in [
            ("mali-g57", "mali-g610"),
            ("Mali-G57 MC2", "mali-g610"),
            ("Mali-G720-Immortalis MC12", "mali-g610"),
            ("Mali-T860", "mali-t628"),
            ("mali-g31", "mali-g52"),
            ("Mali-G71", "mali-g72"),
            ("QUALCOMM Adreno(TM) OpenCL 3.0 Adreno(TM) 740", "adreno-730"),
            ("FD630", "rusticl-adreno-690"),
            ("Vivante OpenCL Device GC7000L.6214.0000", "vivante-gc7000"),
            ("i.MX 8M Plus", "vivante-gc7000"),
            ("PowerVR Rogue G6230", "powervr-ge8320"),
            ("Apple M3 Pro", "apple-m1"),
            ("gfx906+sram-ecc", "rocm-gfx1030"),
            ("AMD Radeon HD 6450", "clover-caicos"),
            ("Mesa Intel(R) UHD Graphics 620 (KBL GT2)", "intel-uhd"),
            ("Intel(R) Core(TM) i5-10210U CPU @ 1.60GHz", "pocl"),
            ("rk3588", "mali-g610"),
            ("It fails on my Orange Pi 5 Plus (RK3588S).", "mali-g610"),
            ("ODROID-XU4", "mali-t628"),
            ("Adreno (TM) 642L", "adreno-650"),
            ("i.MX 6Quad", "vivante-imx6"),
            ("Vivante OpenCL Device", "vivante-imx6"),
            ("NVIDIA GeForce RTX 3060", "nvidia-h200"),
            ("Jetson Nano", "pocl-jetson-nano"),
            ("pthread-Intel(R) Xeon(R) CPU", "pocl"),
            ("Raspberry Pi 3 Model B", "vc4cl"),
        ] {
            assert_eq!(nearest(text), Some(device), "{text}");
        }
    }

    #[test]
    fn only_whole_words_count() {
        for text in
            ["", "normalize", "malicious", "intelligent", "amdahl", "rk35880", "rk35 88", "é"]
        {
            assert_eq!(nearest(text), None, "{text}");
        }
    }

    #[test]
    fn each_device_is_nearest_to_itself() {
        for name in names() {
            assert_eq!(likeness(name), Some((name, Likeness::Same)));
        }
    }

    #[test]
    fn each_listed_name_leads_to_the_device_that_lists_it() {
        for (at, alias) in ALIASES.iter().enumerate() {
            let name = String::from_utf8_lossy(&alias.letters);
            assert!(!name.is_empty(), "{} lists an empty name", alias.device);
            let mut others = ALIASES[..at].iter().filter(|other| other.letters == alias.letters);
            assert!(others.all(|other| other.device == alias.device), "{name} is listed twice");
            if !name.contains('#') {
                assert_eq!(nearest(&name), Some(alias.device), "{name}");
            }
        }
    }

    #[test]
    fn a_typing_mistake_is_not_taken_for_another_model() {
        assert_eq!(suggestion("mali-t62"), None);
        assert_eq!(suggestion("Mali T628").unwrap(), "did you mean `mali-t628`?");
        assert_eq!(suggestion("mali-g510").unwrap(), "the nearest model is `mali-g610`.");
        assert_eq!(suggestion("mali").unwrap(), "`mali-g610` is of the same family.");
    }
}
