//! The subcommands that show and make device profiles.

mod devices;

use anyhow::Result;
use cltape_testkit::Verdict;

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    Devices(devices::Arguments),
}

impl Command {
    pub(crate) fn run(self) -> Result<Verdict> {
        match self {
            Command::Devices(arguments) => arguments.run().map(crate::done),
        }
    }
}
