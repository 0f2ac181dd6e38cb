//! The subcommands that show and make device profiles.

mod devices;
mod import;
mod output;

use anyhow::Result;
use cltape_testkit::Verdict;

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    Devices(devices::Arguments),
    Import(import::Arguments),
}

impl Command {
    pub(crate) fn run(self) -> Result<Verdict> {
        match self {
            Command::Devices(arguments) => arguments.run().map(crate::done),
            Command::Import(arguments) => arguments.run().map(crate::done),
        }
    }
}
