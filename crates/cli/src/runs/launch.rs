//! The options of every subcommand that runs an application.

use std::ffi::OsString;
use std::sync::Arc;
use std::time::Duration;

use cltape_launcher::Launch;

#[derive(clap::Args)]
#[group(skip)]
pub(crate) struct Arguments {
    /// End the application after this long, and name the call that it was in
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    timeout: Option<Duration>,

    /// Load cltape in place of libOpenCL.so.1, even where that is an ICD loader
    #[arg(long)]
    drop_in: bool,

    /// Print only warnings and errors
    #[arg(short, long)]
    quiet: bool,

    /// The application and its arguments
    #[arg(required = true, trailing_var_arg = true, value_name = "COMMAND")]
    command: Vec<OsString>,
}

pub(crate) fn seconds(text: &str) -> Result<Duration, &'static str> {
    let limit = text.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    limit
        .filter(|limit| !limit.is_zero())
        .ok_or("give a number of seconds above zero, such as 30 or 0.5")
}

impl From<Arguments> for Launch {
    fn from(Arguments { timeout, drop_in, quiet, command }: Arguments) -> Launch {
        let say = Arc::new(crate::say);
        let launch = Launch { timeout, drop_in, is_wrapper: true, say, ..Launch::new(command) };
        if quiet {
            launch
        } else {
            Launch { note: launch.say.clone(), meter: crate::progress::meter, ..launch }
        }
    }
}
