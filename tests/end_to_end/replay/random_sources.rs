//! After a random change to a source, its headers or its options, replay gives what pocl would give,
//! or diverges, or says that a file is unchecked.
//!
//! `PROPTEST_CASES` and `PROPTEST_RNG_SEED` make a longer or another run.

use std::cell::Cell;
use std::fs;

use cltape_format::Exit;
use proptest::collection::vec;
use proptest::option;
use proptest::prelude::{Strategy, any};
use proptest::sample::{Index, select};
use proptest::test_runner::{Config, RngSeed, TestRunner};

use super::sources::builds;
use crate::harness::{App, Scene};

const FOLDERS: [&str; 4] = [".", "one", "one/sub", "o'two"];
const NAMES: [&str; 2] = ["a.h", "b.h"];

/// Only `a.h` gets the last three, so that no file includes itself.
const HEADERS: [&str; 8] = [
    "#undef N\n#define N 1",
    "// One.\n#undef N\n#define  N 1",
    "#undef N\n#define N 2",
    "#undef N\n#define N __LINE__",
    "",
    "#include \"b.h\"",
    "#include <b.h>",
    "#if __has_include_next(<a.h>)\n#include_next <a.h>\n#endif",
];

const LINES: [&str; 10] = [
    "",
    "/* A comment\nof two lines. */",
    "#include \"a.h\"",
    "#include <a.h>",
    "#if __has_include(\"sub/a.h\")\n#include \"sub/a.h\"\n#endif",
    "#if __has_include(<b.h>)\n#undef N\n#define N 3\n#endif",
    // pocl has a macro for each built-in function.
    "#ifdef sqrt\n#include \"b.h\"\n#endif",
    "#ifdef HEADER\n#include HEADER\n#endif",
    "#if D == 1\n#include \"b.h\"\n#endif",
    "#if D == 2\n#undef N\n#define N 2\n#endif",
];

const OPTIONS: [&str; 9] = [
    "",
    "-I one",
    "-Ione/sub",
    "-I o'two",
    "-I .",
    "-DD=1",
    "-D D=2",
    "-DHEADER=<a.h>",
    "-DHEADER=<b.h>",
];

/// For each folder and name, an index in `HEADERS` if the file exists.
type Files = Vec<Option<usize>>;

#[derive(Clone, Debug)]
struct Project {
    files: Files,
    lines: Vec<&'static str>,
    options: Vec<&'static str>,
}

fn project() -> impl Strategy<Value = Project> {
    let files = vec(option::weighted(0.7, 0..HEADERS.len()), FOLDERS.len() * NAMES.len());
    (files, vec(select(&LINES[..]), 3), vec(select(&OPTIONS[..]), 4))
        .prop_map(|(files, lines, options)| Project { files, lines, options })
}

impl Project {
    /// This project with one file, line or option of another.
    fn mutated(&self, at: Index, other: &Project) -> Project {
        let mut changed = self.clone();
        match at.index(15) {
            at @ 0..8 => changed.files[at] = other.files[at],
            at @ 8..11 => changed.lines[at - 8] = other.lines[at - 8],
            at => changed.options[at - 11] = other.options[at - 11],
        }
        changed
    }

    /// Writes its files, and gives the application that builds it.
    fn set_up(&self, scene: &Scene) -> App {
        let paths = FOLDERS.iter().flat_map(|folder| NAMES.map(|name| format!("{folder}/{name}")));
        for (path, header) in paths.zip(&self.files) {
            let choices = if path.ends_with("a.h") { HEADERS.len() } else { HEADERS.len() - 3 };
            scene.write(&path, HEADERS[header.unwrap_or(0) % choices]);
            if header.is_none() {
                fs::remove_file(scene.path(&path)).unwrap();
            }
        }
        let source = format!("#define N 0\n{}\n{}", self.lines.join("\n"), super::sources::KERNEL);
        builds(&self.options.join(" "), &source, "build run")
    }
}

#[test]
fn a_changed_build_gets_the_truth_or_a_divergence() {
    let mut config =
        Config { failure_persistence: None, max_shrink_iters: 100, ..Config::default() };
    if std::env::var_os("PROPTEST_CASES").is_none() {
        (config.cases, config.rng_seed) = (10, RngSeed::Fixed(1));
    }
    let (scene, counts) = (Scene::new(), [const { Cell::new(0) }; 3]);
    let [answered, diverged, unchecked] = &counts;
    let cases = (project(), vec((any::<Index>(), project()), 6));
    let result = TestRunner::new(config).run(&cases, |(project, mutations)| {
        let app = project.set_up(&scene);
        let recorded = scene.record(&app).succeeds().stdout;
        scene.replay(&app).succeeds().prints(&recorded);
        for (at, other) in &mutations {
            let app = project.mutated(*at, other).set_up(&scene);
            let replayed = scene.replay(&app);
            let count = if replayed.exit != Exit::Status(0) {
                replayed.diverges();
                diverged
            } else if replayed.stdout == scene.bare(&app).succeeds().stdout {
                answered
            } else {
                replayed.says("was not found, so it is unchecked");
                unchecked
            };
            count.set(count.get() + 1);
        }
        Ok(())
    });
    result.unwrap();
    println!(
        "answered, diverged, and wrong with a warning: {:?}",
        counts.each_ref().map(Cell::get)
    );
    assert!(answered.get() > 0 && diverged.get() > 0);
}
