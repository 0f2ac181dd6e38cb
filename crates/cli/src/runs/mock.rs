//! `cltape mock`

use anyhow::Result;
use clap::ArgGroup;
use cltape_launcher::Verdict;

/// Run an application on an emulated device, or make the installed driver fail
#[derive(clap::Args)]
#[command(
    after_help = "Example: cltape mock --device vivante-imx6 -- ./app
         cltape mock --fail clCreateBuffer:3=CL_OUT_OF_RESOURCES -- ./app",
    group = ArgGroup::new("what").args(["device", "faults", "fail"]).multiple(true).required(true)
)]
pub(crate) struct Arguments {
    #[command(flatten)]
    device: super::stack::Device,

    #[command(flatten)]
    launch: super::launch::Arguments,
}

impl Arguments {
    pub(crate) fn run(self) -> Result<Verdict> {
        self.device.stack()?.run(&self.launch.into())
    }
}
