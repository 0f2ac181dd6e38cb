//! The hidden subcommand in which `cltape probe` and `cltape doctor` call a driver.

use std::ffi::OsString;
use std::path::PathBuf;

use anyhow::Result;

#[derive(clap::Args)]
pub(crate) struct Arguments {
    folder: PathBuf,
    drivers: Vec<OsString>,
}

impl Arguments {
    pub(crate) fn run(self) -> Result<()> {
        Ok(cltape_probe::worker::serve(&self.folder, self.drivers)?)
    }
}
