//! `cltape init`

use std::fs::File;
use std::io::{ErrorKind, Write};

use anyhow::{Context, Result, bail};
use cltape_replay::PROJECT_FILE;
use cltape_suite::{Options, Plan, Project, starter};

/// Two small boards that fail in different ways, a recent GPU, and a machine with no OpenCL.
const DEVICES: [&str; 4] = ["vivante-imx6", "mali-t628", "mali-g610", "no-platforms"];

/// Write a first project file, cltape.ron, for `cltape test`
#[derive(clap::Args)]
#[command(after_help = "Example: cltape init -- ./app --seed 1")]
pub(crate) struct Arguments {
    /// Test on these emulated devices instead of a few usual ones; may be repeated
    #[arg(long, num_args = 1..)]
    device: Vec<String>,

    /// Test on these captures; may be repeated
    #[arg(long, value_name = "FILE", num_args = 1..)]
    capture: Vec<String>,

    /// The application and its arguments
    #[arg(required = true, last = true, value_name = "COMMAND")]
    command: Vec<String>,
}

impl Arguments {
    pub(crate) fn run(mut self) -> Result<()> {
        if self.device.is_empty() && self.capture.is_empty() {
            self.device = DEVICES.map(String::from).into();
        }
        let text = starter(&self.command, &self.device, &self.capture);
        let [command, devices, captures] = [self.command, self.device, self.capture].map(Some);
        Plan::of(&Project::of(Options { command, devices, captures, ..Options::default() }))?;
        match File::create_new(PROJECT_FILE).and_then(|mut file| file.write_all(text.as_bytes())) {
            Err(error) if error.kind() == ErrorKind::AlreadyExists => {
                bail!("{PROJECT_FILE} is here already, and is not overwritten; add a case to it")
            }
            written => written.with_context(|| format!("cannot write {PROJECT_FILE}"))?,
        }
        crate::say(&format!(
            "cltape: wrote {PROJECT_FILE}; run `cltape test --update`, read the snapshots and commit them"
        ));
        Ok(())
    }
}
