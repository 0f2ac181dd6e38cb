//! The subcommands that show and make device profiles.

mod devices;
mod doctor;
mod examine;
mod import;
mod output;
mod probe;

use anyhow::Result;
use cltape_launcher::Verdict;

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    Devices(devices::Arguments),
    Import(import::Arguments),
    Probe(probe::Arguments),
    Doctor(doctor::Arguments),
    #[command(name = cltape_probe::worker::SUBCOMMAND, hide = true)]
    Examine(examine::Arguments),
}

impl Command {
    pub(crate) fn run(self) -> Result<Verdict> {
        match self {
            Command::Devices(arguments) => arguments.run().map(crate::done),
            Command::Import(arguments) => arguments.run().map(crate::done),
            Command::Probe(arguments) => arguments.run().map(crate::done),
            Command::Doctor(arguments) => arguments.run(),
            Command::Examine(arguments) => arguments.run().map(crate::done),
        }
    }
}
