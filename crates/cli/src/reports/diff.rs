//! `cltape diff`

use std::path::PathBuf;

use anyhow::Result;
use cltape_repro::Diff;

use super::options::{Numbers, open};

/// Compare two captures: their devices, calls, error codes and results
#[derive(clap::Args)]
#[command(after_help = "Exit status: 123 if anything but the devices' properties differs.")]
pub(crate) struct Arguments {
    /// The first capture
    #[arg(value_name = "A")]
    first: PathBuf,

    /// The capture to compare it with
    #[arg(value_name = "B")]
    second: PathBuf,

    /// Compare only this process of each, counting from 1 as `cltape info` lists them
    #[arg(long, value_name = "N")]
    process: Option<usize>,

    /// List every property of the devices that differs
    #[arg(long)]
    all: bool,

    #[command(flatten)]
    numbers: Numbers,
}

impl Arguments {
    /// Gives whether nothing differs.
    pub(crate) fn run(self) -> Result<bool> {
        let meter = crate::progress::meter("comparing");
        let open = |capture| open(capture, self.process, meter.clone());
        let (first, second) = (open(&self.first)?, open(&self.second)?);
        let diff = Diff { tolerance: self.numbers.into(), all: self.all };
        diff.run([&first, &second], &mut std::io::stdout())
    }
}
