//! What must hold for any input, for each kind of file that cltape reads. `scripts/fuzz` has libFuzzer
//! look for an input that breaks it, and `fuzz/tests` tries seeded ones.

mod application;
pub mod capture;
pub mod dump;
mod host;
pub mod ron;
pub mod source;
mod text;

use std::path::{Path, PathBuf};

use fastrand::Rng;

pub use host::StrictHost;
pub use text::HOSTILE;

/// One kind of input.
pub struct Target {
    /// Makes valid inputs from the files of the checkout, and from these other files.
    pub seeds: fn(&[PathBuf]) -> Vec<Vec<u8>>,
    /// Changes an input a little, perhaps with a part of the second.
    pub mutate: fn(&[u8], &[u8], &mut Rng) -> Vec<u8>,
    /// Panics if a guarantee is broken. Gives whether the input was accepted, or else refused.
    pub check: fn(&[u8]) -> bool,
}

/// Declares a libFuzzer target. `FUZZ_SEEDS` may name a folder of more files to start from.
#[macro_export]
macro_rules! fuzz {
    ($name:ident) => {
        use cltape_fuzz::$name::TARGET;

        static SEEDS: std::sync::LazyLock<Vec<Vec<u8>>> = std::sync::LazyLock::new(|| {
            let folder = std::env::var_os("FUZZ_SEEDS");
            (TARGET.seeds)(&folder.map_or(Vec::new(), |it| cltape_fuzz::files(it.as_ref())))
        });

        libfuzzer_sys::fuzz_target!(|input: &[u8]| {
            (TARGET.check)(input);
        });

        libfuzzer_sys::fuzz_mutator!(|input: &mut [u8], size: usize, room: usize, seed: u32| {
            let mut dice = fastrand::Rng::with_seed(seed.into());
            let other = &SEEDS[dice.usize(..SEEDS.len())];
            let changed = match dice.u8(..32) {
                0 => other.clone(),
                1..12 => return libfuzzer_sys::fuzzer_mutate(input, size, room),
                _ => (TARGET.mutate)(&input[..size], other, &mut dice),
            };
            let size = changed.len().min(room);
            input[..size].copy_from_slice(&changed[..size]);
            size
        });
    };
}

/// The files in a folder and below it, in order.
pub fn files(folder: &Path) -> Vec<PathBuf> {
    let entries = std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let mut all: Vec<_> =
        entries.flat_map(|path| if path.is_dir() { files(&path) } else { vec![path] }).collect();
    all.sort();
    all
}

fn checkout(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).with_file_name(path)
}

/// The files with this extension in some folders of the checkout, and among `others`.
fn found(folders: &[&str], others: &[PathBuf], extension: &str) -> Vec<PathBuf> {
    let all = folders.iter().flat_map(|folder| files(&checkout(folder))).chain(others.to_vec());
    all.filter(|path| path.extension().is_some_and(|own| own == extension)).collect()
}

/// Panics if a terminal could take any of the text for a command.
#[track_caller]
pub fn assert_printable(text: &str) {
    let is_control = |it: char| it.is_control() && !matches!(it, '\n' | '\t');
    let line = text.split('\n').find(|line| line.contains(is_control));
    assert!(line.is_none(), "a control character in {line:?}");
}
