//! The RON files. The first letter of an input says which: `c`apture, `p`rofile, `f`ault rules, or
//! any other for a project.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use cltape_faults::{Compiler, Faults, Rule, RuleFile};
use cltape_format::Capture;
use cltape_format::session::Report;
use cltape_format::text::{Document, Syntax, write_document};
use cltape_mock::{Mock, Settings, predefined_macros};
use cltape_profile::Profile;

use super::capture::Sample;
use super::{Target, application, assert_printable, checkout, found, host, text};

pub const TARGET: Target = Target { seeds, mutate, check };

const WORDS: &str = r#"(|)|[|]|{|}|,|:|"|\|//|/*|*/|r#"|b"|\u{1b}|\u{9b}|\0|é|-|0x|.5|e99|None|Some(|true|NULL|Not(|OneOf([|Matches("\\w{9}")|Has(|Above(|Every(|Between(1, 2)|Skip|Corrupt|Null|UntilFlush|Times(Scaled(1e300))|Unwritten(param_value)|Answer(0)|Replace("", "$0")|{"address": "0x10"}|{"handle": "mem#1"}|removed: true, |extends: "vc4cl", |without: [cl_khr_fp64], |timing: (queued_ns: 1), |GiB|#![enable(unwrap_newtypes)]"#;

fn seeds(others: &[PathBuf]) -> Vec<Vec<u8>> {
    let folders = ["captures", "examples", "tests/frozen", "tests/end_to_end"];
    let files = found(&folders, others, "ron").into_iter().map(|path| std::fs::read(path).unwrap());
    let with_letter = |text: Vec<u8>| {
        let inputs = b"pft".map(|letter| [&[letter], &text[..]].concat());
        inputs.into_iter().find(|input| check(input))
    };
    let as_text = |sample: Vec<u8>| {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, Sample::decode(&sample).unwrap().file()).unwrap();
        let mut input = b"c".to_vec();
        write_document(&Capture::open(file.path()).unwrap(), Syntax::Ron, &mut input).unwrap();
        input
    };
    let captures = (super::capture::TARGET.seeds)(others).into_iter().map(as_text);
    // The long ones hold nothing that the short ones lack, and take the longest to read.
    let is_short = |text: &Vec<u8>| text.len() < 16 << 10;
    files.filter(is_short).filter_map(with_letter).chain(captures.filter(is_short)).collect()
}

fn mutate(input: &[u8], other: &[u8], dice: &mut fastrand::Rng) -> Vec<u8> {
    let (letter, text) = input.split_at(input.len().min(1));
    [letter, &text::mutate(text, other, WORDS, dice)].concat()
}

fn check(input: &[u8]) -> bool {
    let Some((letter, text)) = input.split_first() else { return false };
    let text = String::from_utf8_lossy(text);
    let file = tempfile::NamedTempFile::new().unwrap();
    match letter {
        b'c' => capture(&text, file.path()),
        b'p' => Profile::parse(&text, "profile.ron").map(emulate).is_ok(),
        b'f' => cltape_ron::parse(&text).map(faults).inspect_err(shown).is_ok(),
        _ => {
            std::fs::write(&file, &*text).unwrap();
            _ = cltape_replay::Rules::read(file.path()).inspect_err(shown);
            cltape_suite::Project::read(file.path()).is_ok()
        }
    }
}

fn shown(error: &cltape_ron::Error) {
    assert_printable(&error.to_string());
}

/// What is packed from text gives text that packs to the same.
fn capture(text: &str, file: &Path) -> bool {
    let repack = |text: &str| {
        std::fs::write(file, Document::parse(text)?.pack(Vec::new())?).unwrap();
        let mut text = Vec::new();
        write_document(&Capture::open(file).unwrap(), Syntax::Ron, &mut text)?;
        Ok::<_, cltape_format::Error>(String::from_utf8(text).unwrap())
    };
    let Ok(first) = repack(text) else { return false };
    assert_printable(&first);
    assert!(repack(&first).unwrap() == first, "{first}");
    true
}

/// The command hands a profile to the library as text.
pub(super) fn assert_rereads(profile: &Profile) {
    let text = profile.to_ron();
    assert_printable(&text);
    let reread = Profile::parse(&text, "").unwrap_or_else(|error| panic!("{error}\n{text}"));
    assert_eq!(reread.faults, profile.faults);
    assert_eq!(reread.devices().count(), profile.devices().count());
}

fn faults(file: RuleFile) {
    static DEVICE: LazyLock<Profile> = LazyLock::new(|| Profile::load("mali-g610").unwrap());
    let text = cltape_ron::write(&file, 2);
    assert_eq!(cltape_ron::parse::<RuleFile>(&text).unwrap_or_else(|it| panic!("{it}")), file);
    file.rules.iter().for_each(|rule| assert_printable(&rule.title()));
    run(DEVICE.clone(), file.rules);
}

fn emulate(profile: Profile) {
    assert_rereads(&profile);
    let rules = profile.faults.clone();
    run(profile, rules);
}

/// Makes the example's calls on a device that runs no kernel.
fn run(profile: Profile, rules: Vec<Rule>) {
    static EXAMPLE: LazyLock<Capture> =
        LazyLock::new(|| Capture::open(&checkout("tests/frozen/1/edges.cltape")).unwrap());
    application::run(&EXAMPLE, |host| {
        let report = Box::new(|message| {
            if let Report::Hanging(_) = message {
                host::end()
            }
        });
        let schedule = Default::default();
        let settings = Settings {
            profile,
            backing: None,
            seed: 0,
            schedule,
            verbose: true,
            checks: None,
            report,
        };
        let mock = Box::new(Mock::new(settings, host));
        let faults = Faults::new(mock, host, rules, 0, application::report);
        Some(Box::new(faults.with_compiler(Compiler { macros: predefined_macros, is_real: true })))
    });
}
