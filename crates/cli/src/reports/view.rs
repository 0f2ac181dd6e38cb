//! `cltape view`

use std::path::PathBuf;

use anyhow::{Context, Result};
use cltape_launcher::indented;
use cltape_repro::View;

use super::options::open;

/// Write a capture as a web page, with a timeline and its data as pictures
#[derive(clap::Args)]
#[command(after_help = "Example: cltape view board.cltape laptop.cltape -o page.html")]
pub(crate) struct Arguments {
    /// The capture
    #[arg(value_name = "FILE")]
    capture: PathBuf,

    /// A second capture of the application, to show where its data differs
    #[arg(value_name = "OTHER")]
    other: Option<PathBuf>,

    /// The page to write
    #[arg(short, long, value_name = "PAGE")]
    output: PathBuf,

    /// Show this process, counting from 1 as `cltape info` lists them [default: 1]
    #[arg(long, value_name = "N")]
    process: Option<usize>,

    /// Also show the findings of `cltape check`. This runs the capture's kernels
    #[arg(long)]
    check: bool,
}

impl Arguments {
    pub(crate) fn run(self) -> Result<()> {
        let meter = crate::progress::meter("reading");
        let open = |capture: &PathBuf| open(capture, self.process, meter.clone());
        let (recording, other) = (open(&self.capture)?, self.other.as_ref().map(open).transpose()?);
        let checked = self.check.then(|| crate::runs::check::check_capture(&self.capture, None));
        let findings = checked.transpose().context("cannot check the capture")?.map(|checked| {
            checked.findings.iter().map(|it| (it.severity().name(), it.render(false))).collect()
        });
        let view = View { recording: &recording, other: other.as_ref(), findings };
        let left_out = indented(view.write(&self.output)?);
        crate::say(&format!("cltape: wrote {}{left_out}", self.output.display()));
        Ok(())
    }
}
