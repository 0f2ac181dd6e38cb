//! The fuzz targets on inputs that follow from a seed, and on those that a fuzzer found.

use std::panic::catch_unwind;
use std::path::Path;

use cltape_fuzz::{Target, capture, dump, files, ron, source};
use cltape_replay::Match;
use fastrand::Rng;

/// Checks each valid input, and then this many with up to eight changes.
fn explore(target: &Target, cases: u64) {
    let seeds = (target.seeds)(&[]);
    assert!(seeds.iter().all(|seed| (target.check)(seed)), "a valid input is refused");
    let mut accepted = 0;
    for case in 0..cases {
        let dice = &mut Rng::with_seed(case);
        let mut input = seeds[dice.usize(..seeds.len())].clone();
        for _ in 0..dice.u8(1..=8) {
            input = (target.mutate)(&input, &seeds[dice.usize(..seeds.len())], dice);
        }
        let verdict = catch_unwind(|| (target.check)(&input));
        accepted += u64::from(verdict.unwrap_or_else(|_| panic!("case {case} fails")));
    }
    assert!(accepted > cases / 20, "only {accepted} inputs get past the reader");
}

#[test]
fn changed_captures() {
    explore(&capture::TARGET, 50);
}

#[test]
fn changed_ron_files() {
    explore(&ron::TARGET, 400);
}

#[test]
fn changed_dumps() {
    explore(&dump::TARGET, 200);
}

#[test]
fn changed_kernel_sources() {
    explore(&source::TARGET, 1000);
}

/// Each file is named for its fault.
#[test]
fn what_the_fuzzers_found() {
    for path in files(&Path::new(env!("CARGO_MANIFEST_DIR")).join("found")) {
        let input = std::fs::read(&path).unwrap();
        let check = || match path.parent().and_then(Path::file_name).unwrap().to_str().unwrap() {
            "capture" => {
                let file = capture::Sample::decode(&input).expect("a sample").file();
                Match::ALL.into_iter().for_each(|mode| _ = capture::check_file(&file, mode));
            }
            "ron" => _ = (ron::TARGET.check)(&input),
            "dump" => _ = (dump::TARGET.check)(&input),
            "source" => _ = (source::TARGET.check)(&input),
            other => panic!("there is no target {other}"),
        };
        assert!(catch_unwind(check).is_ok(), "{} fails", path.display());
    }
}
