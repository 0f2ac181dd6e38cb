//! `cltape record`

use std::path::PathBuf;

use anyhow::Result;
use cltape_testkit::{Record, Verdict};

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

    #[command(flatten)]
    device: super::stack::Device,

    #[command(flatten)]
    launch: super::launch::Arguments,
}

impl Arguments {
    pub(crate) fn run(self) -> Result<Verdict> {
        Record { output: self.output, append: self.append }
            .run(&self.device.stack()?, &self.launch.into())
    }
}
