//! When commands run, and the times that they report.

use super::{emulated, on};
use crate::harness::Ran;

fn scheduled(schedule: &str, scenario: &str) -> Ran {
    on(&format!("mali-g610 --dry --schedule {schedule}"), &emulated(scenario))
}

#[test]
fn a_late_schedule_exposes_a_missing_wait() {
    scheduled("eager", "missing-waits").succeeds().prints(&"1".repeat(24));
    scheduled("late", "missing-waits").succeeds().prints(&"0".repeat(24));
}

#[test]
fn a_late_schedule_exposes_a_missing_barrier() {
    scheduled("eager", "missing-barrier").succeeds().prints("new");
    scheduled("late", "missing-barrier").succeeds().prints("old");
}

#[test]
fn a_late_schedule_names_a_missing_flush() {
    assert_eq!(scheduled("eager", "missing-flush").succeeds().stderr, "");
    scheduled("late", "missing-flush").succeeds().says("polled 1000 times with no clFlush");
}

#[test]
fn a_late_schedule_names_memory_that_was_freed_too_soon() {
    scheduled("eager", "freed-too-soon").succeeds();
    scheduled("late", "freed-too-soon").exits(1).says("freed before the command was waited for");
}

#[test]
fn the_seed_alone_decides_a_seeded_schedule() {
    let run =
        |seed: u64| scheduled(&format!("seeded --seed {seed}"), "missing-waits").succeeds().stdout;
    let first = run(1);
    assert!(first.contains('0') && first.contains('1'), "{first}");
    assert_eq!(run(1), first);
    assert_ne!(run(2), first);
}

#[test]
fn the_clock_is_the_same_in_every_run() {
    // A launch is queued for 5 µs, waits for 10 µs and takes 1 ns a work-item.
    let times = "1000002000 1000007000 1000516000 1001516000\n\
                 1000003000 1000008000 1001516000 1003516000\n";
    for options in ["", "--dry", "--dry --schedule late"] {
        on(&format!("mali-g610 {options}"), &emulated("times")).succeeds().prints(times);
    }
}
