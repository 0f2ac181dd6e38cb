//! `cltape reduce`

use std::ffi::OsString;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use cltape_format::Exit;
use cltape_launcher::{Verdict, counted};
use cltape_repro::{Recording, Reduce, Reduced};
use indicatif::ProgressBar;

use super::options::{Input, Setup};

/// Shrink a failing capture to the few calls and lines that show the failure
#[derive(clap::Args)]
#[command(
    after_help = "This runs the capture's kernels, so trust a capture as you would a program.

Example: cltape reduce crash.cltape -o small.cltape"
)]
pub(crate) struct Arguments {
    #[command(flatten)]
    input: Input,

    /// The capture to write. It is updated after each successful step
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,

    #[command(flatten)]
    search: Search,

    /// Your own test for the failure. It gets a capture as its last argument, and must exit with 0 if
    /// the failure is still there
    #[arg(
        last = true,
        value_name = "COMMAND",
        conflicts_with_all = ["driver", "device", "faults", "fail", "reference", "call"],
    )]
    command: Vec<OsString>,
}

/// How the failure is looked for.
#[derive(clap::Args)]
#[group(skip)]
pub(super) struct Search {
    #[command(flatten)]
    setup: Setup,

    /// Keep the error or wrong result of this call, by its number in `cltape dump`
    #[arg(long, value_name = "N")]
    call: Option<usize>,

    /// For a failure that does not always show, try each step at most this many times
    #[arg(long, value_name = "N", default_value_t = 20, value_parser = clap::value_parser!(u32).range(1..=100_000))]
    tries: u32,

    /// Leave kernels as they are, with their comments, names, build options and launch sizes
    #[arg(long)]
    keep_kernels: bool,

    /// Reduce kernels, but keep the names of their functions, types and variables
    #[arg(long)]
    keep_names: bool,
}

impl Search {
    /// Gives `work` the settings, and shows its progress.
    pub(super) fn run<T>(
        self,
        recording: &Recording,
        command: Vec<OsString>,
        work: impl FnOnce(&Reduce<'_>) -> Result<T>,
    ) -> Result<T> {
        cltape_child::signals::defer();
        let mut setup = self.setup.of(recording, |target| {
            if let Some(stack) = recording.complete(target)?.filter(|_| command.is_empty()) {
                crate::say(&format!("cltape: running as recorded, on {stack}"));
            }
            Ok(())
        })?;
        setup.tolerance.allows_rounding = true;
        let bar = ProgressBar::new_spinner();
        bar.enable_steady_tick(Duration::from_millis(120));
        let result = work(&Reduce {
            setup,
            call: self.call,
            command,
            tries: self.tries,
            keeps_kernels: self.keep_kernels,
            keeps_names: self.keep_names,
            say: &|text| bar.suspend(|| crate::say(&format!("cltape: {text}"))),
            progress: &|text| bar.set_message(text.to_owned()),
        });
        bar.finish_and_clear();
        result
    }
}

impl Arguments {
    pub(crate) fn run(self) -> Result<Verdict> {
        let recording = self.input.open()?;
        let reduced = self
            .search
            .run(&recording, self.command, |reduce| reduce.run(&recording, &self.output, false))?;
        Ok(conclude(&reduced, &self.output))
    }
}

/// Says how far a reduction got, and where its result is.
pub(super) fn conclude(reduced: &Reduced, place: &std::path::Path) -> Verdict {
    let &Reduced { calls_before, calls, runs, is_interrupted, .. } = reduced;
    crate::say(&format!(
        "cltape: {} {} to {calls} in {}; the result is in {}",
        if is_interrupted { "interrupted, having reduced" } else { "reduced" },
        counted(calls_before, "call"),
        counted(runs, "run"),
        place.display()
    ));
    if is_interrupted { Verdict::Ended(Exit::Signal(crate::SIGINT)) } else { crate::done(()) }
}
