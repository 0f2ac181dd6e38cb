//! The hidden subcommand through which `cltape record` describes the devices.

use std::path::PathBuf;

use anyhow::Result;

#[derive(clap::Args)]
pub(crate) struct Arguments {
    folder: PathBuf,
    done: u64,
}

impl Arguments {
    pub(crate) fn run(self) -> Result<()> {
        cltape_launcher::describe::serve(&self.folder, self.done)
    }
}
