//! The subcommands that show and make device profiles.

use anyhow::Result;
use cltape_testkit::Verdict;

#[derive(clap::Subcommand)]
pub(crate) enum Command {}

impl Command {
    pub(crate) fn run(self) -> Result<Verdict> {
        match self {}
    }
}
