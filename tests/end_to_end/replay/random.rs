//! Random programs always replay, and a changed one gets what pocl would give it or a divergence.
//! With `--fallback` it always gets the former.
//!
//! `PROPTEST_CASES` and `PROPTEST_RNG_SEED` make a longer or another run.

use std::cell::Cell;

use cltape_format::Exit;
use proptest::collection::vec;
use proptest::prelude::{Strategy, any};
use proptest::sample::{Index, select};
use proptest::test_runner::{Config, RngSeed, TestRunner};
use regex::Regex;

use crate::harness::{App, Scene};

const OPERATIONS: [&str; 15] = [
    "write", "pass", "fill", "copy", "launch", "launch", "launch", "map", "read", "read", "gate",
    "wait", "aliased", "batch", "overlap",
];

/// An operation of `tests/programs/interpret.c`, with its queue, target, source, offset and value.
#[derive(Clone, Copy, Debug)]
struct Step {
    operation: &'static str,
    numbers: [u8; 5],
    unordered: bool,
}

#[derive(Clone, Debug)]
enum Mutation {
    Number { which: usize, to: u8 },
    Remove,
    Repeat,
    Move(Index),
    DropWaitList,
}

fn step() -> impl Strategy<Value = Step> {
    (select(&OPERATIONS[..]), [0..3u8, 0..8, 0..8, 0..3, 0..3])
        .prop_map(|(operation, numbers)| Step { operation, numbers, unordered: false })
}

fn mutation() -> impl Strategy<Value = (Index, Mutation)> {
    let simple = select(vec![Mutation::Remove, Mutation::Repeat, Mutation::DropWaitList]);
    let number = (0..5usize, 0..8u8).prop_map(|(which, to)| Mutation::Number { which, to });
    (any::<Index>(), proptest::prop_oneof![simple, number, any::<Index>().prop_map(Mutation::Move)])
}

fn mutated(program: &[Step], (at, mutation): &(Index, Mutation)) -> Vec<Step> {
    let (mut steps, at) = (program.to_vec(), at.index(program.len()));
    match mutation {
        Mutation::Number { which, to } => steps[at].numbers[*which] = *to,
        Mutation::Remove => drop(steps.remove(at)),
        Mutation::Repeat => steps.insert(at, program[at]),
        Mutation::Move(to) => steps.swap(at, to.index(program.len())),
        Mutation::DropWaitList => steps[at].unordered = true,
    }
    steps
}

/// Every program ends by reading the start of each allocation.
fn app(steps: &[Step]) -> App {
    let read = |target| Step { operation: "read", numbers: [0, target, 0, 1, 0], unordered: false };
    let words = steps.iter().copied().chain((0..3).map(read)).map(|step| {
        let numbers = step.numbers.map(|number| number.to_string()).join(" ");
        format!("{} {numbers} {}", step.operation, u8::from(step.unordered))
    });
    App::compiled("tests/programs/interpret.c").args(words)
}

fn config(cases: u32) -> Config {
    let mut config =
        Config { failure_persistence: None, max_shrink_iters: 200, ..Config::default() };
    if std::env::var_os("PROPTEST_CASES").is_none() {
        (config.cases, config.rng_seed) = (cases, RngSeed::Fixed(1));
    }
    config
}

#[test]
fn a_changed_program_gets_the_truth_or_a_divergence() {
    let (scene, answered, diverged) = (Scene::new(), Cell::new(0), Cell::new(0));
    let cases = (vec(step(), 1..16), vec(mutation(), 5));
    let result = TestRunner::new(config(40)).run(&cases, |(program, mutations)| {
        scene.round_trip(&app(&program));
        for mutation in &mutations {
            let app = app(&mutated(&program, mutation));
            let replayed = scene.replay(&app);
            let count = if replayed.exit == Exit::Status(0) {
                replayed.prints(&scene.bare(&app).succeeds().stdout);
                &answered
            } else {
                let before = replayed.diverges().stdout;
                assert!(
                    before.is_empty() || scene.bare(&app).succeeds().stdout.starts_with(&before)
                );
                &diverged
            };
            count.set(count.get() + 1);
        }
        Ok(())
    });
    result.unwrap();
    println!("{} changed programs were answered, and {} diverged", answered.get(), diverged.get());
    assert!(answered.get() > 0 && diverged.get() > 0);
}

/// The launches of a program, each by its kernel and its scalar argument.
fn launches(steps: &[Step]) -> Vec<[u8; 2]> {
    let of = |&Step { operation, numbers: [queue, _, _, offset, value], .. }| match operation {
        "launch" => vec![[offset % 2, value]],
        "overlap" => vec![[0, offset]; usize::from(queue) + 1],
        "aliased" => vec![[2, 0]],
        "batch" => vec![[3, 0]],
        _ => Vec::new(),
    };
    steps.iter().flat_map(of).collect()
}

#[test]
fn under_a_fallback_a_changed_program_gets_the_truth() {
    let (scene, totals) = (Scene::new(), Cell::new([0; 2]));
    let figures = Regex::new(r"(\d+) launch\w* verified on .*, (\d+) emulated").unwrap();
    // With a race, pocl itself has no one answer.
    let ordered = mutation().prop_filter("a race", |(_, it)| !matches!(it, Mutation::DropWaitList));
    let cases = (vec(step(), 1..16), vec(ordered, 3));
    let result = TestRunner::new(config(8)).run(&cases, |(program, mutations)| {
        scene.record(&app(&program)).succeeds();
        for mutation in &mutations {
            let changed = mutated(&program, mutation);
            let ran = scene.under("replay run.cltape --fallback", &app(&changed)).succeeds();
            let ran = ran.prints(&scene.bare(&app(&changed)).succeeds().stdout);
            let (_, counts) = figures.captures(&ran.stderr).unwrap().extract();
            let [verified, emulated] = counts.map(|count| count.parse::<usize>().unwrap());
            let (recorded, launched) = (launches(&program), launches(&changed));
            assert!(verified + emulated <= launched.len(), "{ran}");
            assert!(
                emulated >= launched.iter().filter(|it| !recorded.contains(it)).count(),
                "{ran}"
            );
            // A run is called verified exactly if a replay with no fallback can answer it.
            let is_verified = emulated == 0 && !ran.stderr.contains("also emulated");
            assert_eq!(is_verified, scene.replay(&app(&changed)).exit == Exit::Status(0), "{ran}");
            totals.set([totals.get()[0] + verified, totals.get()[1] + emulated]);
        }
        Ok(())
    });
    result.unwrap();
    println!("launches verified and emulated: {:?}", totals.get());
    assert!(!totals.get().contains(&0));
}
