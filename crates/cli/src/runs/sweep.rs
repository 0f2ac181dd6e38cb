//! `cltape sweep`

use std::ffi::OsString;
use std::time::Duration;

use anyhow::Result;
use cltape_launcher::{Launch, Verdict};
use cltape_suite::sweep::Sweep;

/// Make each OpenCL call fail in turn, to test the application's error handling
#[derive(clap::Args)]
#[command(
    after_help = "Exit status: 1 if the application exits 0 with wrong output, crashes or hangs.

Example: cltape sweep --device mali-g610 -- ./app"
)]
pub(crate) struct Arguments {
    #[command(flatten)]
    device: super::stack::Device,

    /// Fail only the calls whose function, kernel or query contains this text; may be repeated
    #[arg(long, value_name = "TEXT")]
    only: Vec<String>,

    /// Fail every repeat of a call in a loop, not only six of them
    #[arg(long)]
    all: bool,

    /// End a run after this long, and count it as a hang [default: ten times a good run, and at least 10]
    #[arg(long, value_name = "SECONDS", value_parser = super::launch::seconds)]
    timeout: Option<Duration>,

    #[command(flatten)]
    parallel: super::parallel::Arguments,

    /// The application and its arguments
    #[arg(required = true, trailing_var_arg = true, value_name = "COMMAND")]
    command: Vec<OsString>,
}

impl Arguments {
    pub(crate) fn run(self) -> Result<Verdict> {
        let sweep = Sweep {
            options: self.device.words(),
            stack: self.device.stack()?,
            launch: Launch { timeout: self.timeout, ..Launch::new(self.command) },
            filters: self.parallel.redact.clone(),
            only: self.only,
            all: self.all,
            shard: self.parallel.shard.unwrap_or_default(),
        };
        if sweep.stack.emulated().is_some_and(|device| device.is_dry()) {
            crate::say("cltape: warning: no kernel runs, so some wrong results will look right");
        }
        super::parallel::in_pool(self.parallel.jobs, |pool| sweep.run(pool).map(crate::judged))
    }
}
