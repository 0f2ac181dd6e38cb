//! `cltape record`

use std::path::PathBuf;

use anyhow::Result;
use cltape_format::raw::{Limits, Size};
use cltape_launcher::{Record, Verdict};

/// Run an application, and record its OpenCL calls in a capture
#[derive(clap::Args)]
#[command(after_help = "Example: cltape record -o run.cltape -- ./app --seed 1")]
pub(crate) struct Arguments {
    /// The capture to write
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,

    /// Add this run to the capture, and keep what it holds
    #[arg(long)]
    append: bool,

    /// Make runs repeatable: zero the heap, fix Python's hash seed, and hide the application's caches of
    /// program binaries. Each replay of the capture does the same
    #[arg(long)]
    steady: bool,

    /// After recording, replay the capture with the application's caches empty, as CI would. Exit with
    /// 123 if that fails
    #[arg(long)]
    verify: bool,

    /// Stop recording at this size, such as 100M or 2G. The application keeps running
    #[arg(long, value_name = "SIZE")]
    max_size: Option<Size>,

    /// Write each call to the disk before the driver sees it. This is slow; use it for a bug that crashes
    /// the whole machine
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
        let Arguments { output, append, steady, verify, .. } = self;
        Record { output, append, steady, verify, limits, undescribed: false }
            .run(&self.device.stack()?, &self.launch.into())
    }
}
