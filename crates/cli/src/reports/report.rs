//! `cltape report`

use std::path::PathBuf;

use anyhow::Result;
use cltape_launcher::Verdict;
use cltape_repro::{REPORT, write_report};

use super::options::Input;
use super::reduce::{Search, conclude};

/// Turn a failing capture into a bug report, with a short C program
#[derive(clap::Args)]
#[command(
    after_help = "This runs the capture's kernels, so trust a capture as you would a program.

Example: cltape report crash.cltape -o bug/"
)]
pub(crate) struct Arguments {
    #[command(flatten)]
    input: Input,

    /// The folder to write, which must be new or empty
    #[arg(short, long, value_name = "DIR")]
    output: PathBuf,

    #[command(flatten)]
    search: Search,
}

impl Arguments {
    pub(crate) fn run(self) -> Result<Verdict> {
        let recording = self.input.open()?;
        // A folder that will be refused is refused at once, and not after a long check.
        if !self.output.exists() || self.output.read_dir().is_ok_and(|mut it| it.next().is_none()) {
            crate::runs::check::warn_of_own_bugs(&self.input.capture);
        }
        let (reduced, disclosed) = self
            .search
            .run(&recording, Vec::new(), |reduce| write_report(&recording, reduce, &self.output))?;
        let verdict = conclude(&reduced, &self.output.join(REPORT));
        crate::say(&format!("cltape: the folder discloses:\n  {}", disclosed.join("\n  ")));
        Ok(verdict)
    }
}
