//! `cltape record`

use std::path::PathBuf;

use anyhow::Result;
use cltape_format::raw::{Limits, Size};
use cltape_launcher::{Record, Verdict};

/// Run an application on a real driver or an emulated device, and record its OpenCL calls
#[derive(clap::Args)]
#[command(after_help = "Example: cltape record -o run.cltape -- ./app --seed 1")]
pub(crate) struct Arguments {
    /// The capture to write
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,

    /// Add this run to the capture, and keep what it holds
    #[arg(long)]
    append: bool,

    /// Make the application repeat itself: zero its heap, fix Python's hash seed, and hide its caches of
    /// binaries. Each replay of the capture does the same
    #[arg(long)]
    steady: bool,

    /// Then run the application again on the capture, with cold caches, and exit with 123 if the capture
    /// would be of no use in CI
    #[arg(long)]
    verify: bool,

    /// Stop recording, and let the application go on, before the raw files grow past this: 100M, 2G
    #[arg(long, value_name = "SIZE")]
    max_size: Option<Size>,

    /// Put each call on the disk before the driver sees it, for a bug that takes the machine down; slow
    #[arg(long)]
    sync: bool,

    #[command(flatten)]
    device: super::stack::Device,

    #[command(flatten)]
    launch: super::launch::Arguments,
}

impl Arguments {
    pub(crate) fn run(self) -> Result<Verdict> {
        let limits = Limits { max_size: self.max_size, sync: self.sync };
        Record {
            output: self.output,
            append: self.append,
            steady: self.steady,
            verify: self.verify,
            limits,
        }
        .run(&self.device.stack()?, &self.launch.into())
    }
}
