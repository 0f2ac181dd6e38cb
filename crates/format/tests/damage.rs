//! A capture that is cut or changed at any byte gives its intact part or an error, never other data.

use cltape_format::{Blob, Capture, Record};

const FROZEN: &[u8] = include_bytes!("../../../tests/frozen/1/edges.cltape");

type Contents = Vec<(usize, Record, Vec<Option<Vec<u8>>>)>;

/// All that can be read, and whether anything was reported as wrong.
fn read(file: &tempfile::NamedTempFile, bytes: &[u8]) -> (Contents, bool) {
    std::fs::write(file, bytes).unwrap();
    let Ok(capture) = Capture::open(file.path()) else { return (Vec::new(), true) };
    let (mut contents, mut is_reported) = (Vec::new(), capture.torn().is_some());
    for process in 0..capture.processes().len() {
        for record in capture.records(process) {
            let Ok(record) = record else { return (contents, true) };
            let blobs = record.attachments().iter().filter_map(|attachment| attachment.blob());
            let data: Vec<_> = blobs.map(|blob: Blob| capture.read(blob).ok()).collect();
            is_reported |= data.contains(&None);
            contents.push((process, record, data));
        }
    }
    (contents, is_reported)
}

#[test]
fn damage_never_gives_other_data() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let (whole, is_reported) = read(&file, FROZEN);
    assert!(whole.len() > 100 && !is_reported);
    // Every byte near the two ends, where the headers are dense, and a sample between them.
    let is_tried = |at: &usize| *at < 150 || FROZEN.len() - at < 25 || at.is_multiple_of(97);
    for at in (0..FROZEN.len()).filter(is_tried) {
        let mut changed = FROZEN.to_vec();
        changed[at] ^= 1 << (at % 8);
        for damaged in [&FROZEN[..at], &changed] {
            let (contents, is_reported) = read(&file, damaged);
            assert!(is_reported || contents == whole, "damage at {at} went unnoticed");
            for ((process, record, data), intact) in contents.iter().zip(&whole) {
                assert!(
                    (process, record) == (&intact.0, &intact.1),
                    "damage at {at} changed a record"
                );
                let is_intact = |(data, intact): (&Option<_>, _)| data.is_none() || data == intact;
                assert!(data.iter().zip(&intact.2).all(is_intact), "damage at {at} changed data");
            }
        }
    }
}
