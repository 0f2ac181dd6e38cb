//! Captures. Changed bytes would only fail a checksum, so an input is a [`Sample`], which is written
//! as a sound file and given to all that reads one and runs nothing.

pub mod frames;
mod mutate;
mod sample;

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use cltape_format::redacted::Redacted;
use cltape_format::text::{RecordLine, Syntax, write_document};
use cltape_format::{Capture, Record, Recorded, Summary};
use cltape_profile::Profile;
use cltape_replay::{Match, Replay, Rules, Settings};
use cltape_repro::{Diff, ExportC, Recording, redact, write_timeline};
use serde::de::IgnoredAny;

pub use sample::Sample;

use super::{Target, application, assert_printable, checkout, found, ron};

pub const TARGET: Target = Target { seeds, mutate: mutate::mutate, check };

/// The rest of a dump is the digits of the data.
const LONGEST_DUMP: usize = 48 << 10;

fn seeds(others: &[PathBuf]) -> Vec<Vec<u8>> {
    let files = found(&["captures", "examples"], others, "cltape");
    files.iter().map(|path| Sample::of(&Capture::open(path).unwrap()).encode()).collect()
}

fn check(input: &[u8]) -> bool {
    let mode = Match::ALL[input.len() % Match::ALL.len()];
    Sample::decode(input).is_some_and(|sample| check_file(&sample.file(), mode))
}

/// Gives whether all of the records could be read.
pub fn check_file(file: &[u8], mode: Match) -> bool {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("run.cltape");
    std::fs::write(&path, file).unwrap();
    let Ok(capture) = Capture::open(&path) else { return false };
    decode(&capture, file);
    dump(&capture);
    replay(&capture, &path, mode);
    Profile::of_capture(&capture)
        .iter()
        .filter(|it| !it.faults.is_empty())
        .for_each(ron::assert_rereads);
    _ = redact(&capture, Redacted { sources: true, ..Redacted::default() }, std::io::sink());
    Recording::open(&path, None).iter().for_each(|recording| report(recording, folder.path()));
    Summary::of(&capture).is_ok()
}

/// Each record that is read is the one that postcard finds in the blocks, but for its time.
fn decode(capture: &Capture, file: &[u8]) {
    if capture.torn().is_some() {
        return;
    }
    let mut unpacked = Vec::new();
    frames::rewrite(file, |tag, payload| {
        if frames::holds_records(*tag) {
            unpacked.extend_from_slice(payload);
        }
    });
    let mut rest = &unpacked[..];
    let records = (0..capture.processes().len()).flat_map(|process| capture.records(process));
    for mut record in records.map_while(Result::ok) {
        // postcard alone refuses a number that is written with too many bytes.
        let Ok((mut expected, after)) = postcard::take_from_bytes::<Record>(rest) else { return };
        rest = after;
        for record in [&mut record, &mut expected] {
            if let Record::Call(Recorded { time, .. }) | Record::Callback { time, .. } = record {
                *time = 0;
            }
        }
        assert_eq!(record, expected);
    }
}

fn dump(capture: &Capture) {
    let records = (0..capture.processes().len()).flat_map(|process| capture.records(process));
    records.flatten().for_each(|record| assert_printable(&RecordLine(&record).to_string()));
    for syntax in [Syntax::Ron, Syntax::Json] {
        let mut start = vec![0; LONGEST_DUMP];
        let mut room = &mut start[..];
        let is_whole = write_document(capture, syntax, &mut room).is_ok();
        let length = LONGEST_DUMP - room.len();
        assert_printable(&String::from_utf8_lossy(&start[..length]));
        if is_whole && syntax == Syntax::Json {
            serde_json::from_slice::<IgnoredAny>(&start[..length]).unwrap();
        }
    }
}

fn replay(capture: &Capture, path: &Path, mode: Match) {
    application::run(capture, |host| {
        let (command, report) = (String::new(), application::report);
        let mut rules = Rules::default();
        rules.mode = mode;
        let settings =
            Settings { capture: path.into(), command, session: None, report, fallback: None };
        Some(Box::new(Replay::open(settings, rules, host).ok()?))
    });
}

fn report(recording: &Recording, folder: &Path) {
    static OTHER: LazyLock<Vec<u8>> = LazyLock::new(|| {
        Sample::of(&Capture::open(&checkout("examples/cmake/squares.cltape")).unwrap()).file()
    });
    std::fs::write(folder.join("other.cltape"), &*OTHER).unwrap();
    let other = Recording::open(&folder.join("other.cltape"), None).unwrap();
    for pair in [[recording, &other], [&other, recording], [recording, recording]] {
        let mut out = Vec::new();
        _ = Diff { tolerance: Default::default(), all: true }.run(pair, &mut out);
        assert_printable(&String::from_utf8(out).unwrap());
    }
    let [source, timeline] = ["run.c", "run.json"].map(|name| folder.join(name));
    if (ExportC { tolerance: Default::default(), call: None }).write(recording, &source).is_ok() {
        assert_printable(&std::fs::read_to_string(source).unwrap());
    }
    if write_timeline(recording, &timeline).is_ok() {
        let text = std::fs::read_to_string(timeline).unwrap();
        assert_printable(&text);
        serde_json::from_str::<IgnoredAny>(&text).unwrap();
    }
}
