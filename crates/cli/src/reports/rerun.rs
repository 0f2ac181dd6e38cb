//! `cltape rerun`

use std::path::PathBuf;

use anyhow::Result;
use cltape_format::session::{Report, Session};
use cltape_repro::Rerun;

use super::options::{Input, Setup};

/// Send a capture's calls to a driver, and compare the results with the recording
#[derive(clap::Args)]
#[command(
    after_help = "This runs the capture's kernels, so trust a capture as you would a program.

Exit status: 123 if anything differs.",
    group = clap::ArgGroup::new("other_run").args(["reference", "output"]).multiple(true),
)]
pub(crate) struct Arguments {
    #[command(flatten)]
    input: Input,

    #[command(flatten)]
    setup: Setup,

    /// Read back what each launch may have written, to find the first kernel that differs
    #[arg(long, requires = "other_run")]
    read_back: bool,

    /// Record the rerun, for `cltape diff`
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,

    /// Report a failure to the `cltape check` that has started this
    #[arg(long, hide = true)]
    checked: bool,
}

impl Arguments {
    /// Gives whether nothing differs.
    pub(crate) fn run(self) -> Result<bool> {
        let session = Session::from_environment().filter(|_| self.checked);
        self.rerun().inspect_err(|error| {
            _ = session.map(|session| session.report(&Report::Failed(format!("{error:#}"))));
        })
    }

    fn rerun(self) -> Result<bool> {
        let Arguments { input, setup, read_back, output, .. } = self;
        let recording = input.open()?;
        let rerun =
            Rerun { setup: setup.of(&recording, |_| Ok(()))?, read_back, output, say: crate::say };
        rerun.run(&recording, &mut std::io::stdout())
    }
}
