//! A capture that is cut or changed at any byte gives its intact part or an error, never other data.

use std::os::unix::fs::FileExt;

use cltape_format::{Attachment, Blob, Capture, Process, Record, Run, Writer};
use tempfile::NamedTempFile;

const FROZEN: &[u8] = include_bytes!("../../../tests/frozen/1/edges.cltape");

#[derive(Debug, PartialEq)]
enum Part {
    Run(Run),
    Process(Process),
    Record(Box<Record>),
    Data(Vec<u8>),
}

/// What can be read of each process before the first error, and whether anything was reported.
fn read(file: &NamedTempFile) -> (Vec<Vec<Part>>, bool) {
    let Ok(capture) = Capture::open(file.path()) else { return (Vec::new(), true) };
    let mut all = vec![vec![Part::Run(capture.run().clone())]];
    let mut is_reported = capture.torn().is_some();
    for (number, process) in capture.processes().iter().enumerate() {
        let mut parts = vec![Part::Process(process.clone())];
        let read = capture.records(number).try_for_each(|record| {
            let record = record?;
            parts.push(Part::Record(record.clone().into()));
            let mut blobs = record.attachments().iter().filter_map(|attachment| attachment.blob());
            blobs.try_for_each(|blob| capture.read(blob).map(|data| parts.push(Part::Data(data))))
        });
        is_reported |= read.is_err();
        all.push(parts);
    }
    (all, is_reported)
}

/// `flips` gives the bits to try at a byte. The file is also cut at each byte that has any.
fn check(bytes: &[u8], flips: fn(usize) -> Vec<u8>) {
    let file = NamedTempFile::new().unwrap();
    std::fs::write(&file, bytes).unwrap();
    let (whole, is_reported) = read(&file);
    assert!(!is_reported && whole.iter().flatten().any(|part| matches!(part, Part::Data(_))));
    let check = |damage: String| {
        let (found, is_reported) = read(&file);
        assert!(is_reported || found == whole, "{damage} went unnoticed");
        let is_intact = found.iter().zip(&whole).all(|(part, whole)| whole.starts_with(part));
        assert!(is_intact && found.len() <= whole.len(), "{damage} gave other data");
    };
    for (at, &byte) in bytes.iter().enumerate() {
        for flip in flips(at) {
            file.as_file().write_all_at(&[byte ^ flip], at as u64).unwrap();
            check(format!("a flip of {flip:#x} at {at}"));
        }
        file.as_file().write_all_at(&[byte], at as u64).unwrap();
    }
    for length in (0..bytes.len()).rev().filter(|&at| !flips(at).is_empty()) {
        file.as_file().set_len(length as u64).unwrap();
        check(format!("a cut at {length}"));
    }
}

#[test]
fn damage_to_any_bit_of_a_small_capture_never_gives_other_data() {
    let file = NamedTempFile::new().unwrap();
    std::fs::write(&file, FROZEN).unwrap();
    let frozen = Capture::open(file.path()).unwrap();
    let mut writer = Writer::new(Vec::new(), frozen.run()).unwrap();
    // One payload is stored plain, and one compressed.
    let mut payloads = [&b"plain"[..], &[7; 1000]].into_iter().cycle();
    for (number, process) in frozen.processes().iter().enumerate() {
        writer.begin_process(process).unwrap();
        let records = frozen.records(number).map(Result::unwrap).enumerate();
        for (_, mut record) in records.filter(|(at, it)| *at < 3 || !it.attachments().is_empty()) {
            if let Record::Call(recorded) = &mut record {
                for attachment in &mut recorded.attachments {
                    let payload = payloads.next().unwrap();
                    writer.add_blob(Blob::of(payload), payload).unwrap();
                    *attachment = Attachment::Sent(Blob::of(payload));
                }
            }
            writer.add_record(record).unwrap();
        }
    }
    check(&writer.finish().unwrap(), |_| (0..8).map(|bit| 1 << bit).collect());
}

#[test]
fn damage_to_a_whole_recording_never_gives_other_data() {
    // Every byte near the two ends, where the headers are dense, and a sample between them.
    check(FROZEN, |at| {
        let is_tried = at < 150 || FROZEN.len() - at < 25 || at.is_multiple_of(97);
        is_tried.then_some(1 << (at % 8)).into_iter().collect()
    });
}

#[test]
fn a_cut_in_large_data_keeps_the_records_before_it() {
    let mut writer = Writer::new(Vec::new(), &Run::default()).unwrap();
    writer.begin_process(&Process::default()).unwrap();
    for number in 0..10 {
        let noise = (0..1u32 << 16).map(|at| Blob::of(&(number << 16 | at).to_le_bytes()).hash);
        let data: Vec<_> = noise.flat_map(u128::to_le_bytes).collect();
        writer.add_blob(Blob::of(&data), &data).unwrap();
        writer.add_record(Record::Gap { what: number.to_string() }).unwrap();
    }
    let (whole, file) = (writer.finish().unwrap(), NamedTempFile::new().unwrap());
    std::fs::write(&file, &whole[..whole.len() * 3 / 4]).unwrap();
    let capture = Capture::open(file.path()).unwrap();
    assert!(capture.torn().is_some());
    assert_eq!(capture.records(0).map(Result::unwrap).count(), 7);
}
