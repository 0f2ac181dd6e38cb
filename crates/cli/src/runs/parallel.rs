//! The options of the subcommands that run an application many times.

use std::num::NonZeroUsize;

use anyhow::Result;
use cltape_child::signals;
use cltape_format::Exit;
use cltape_launcher::Verdict;
use cltape_launcher::behaviour::Filter;
use cltape_suite::{Pool, Shard};

#[derive(clap::Args)]
#[group(skip)]
pub(super) struct Arguments {
    /// Hide what this regular expression matches in the output; may be repeated
    #[arg(long, value_name = "REGEX", value_parser = redaction)]
    pub(super) redact: Vec<Filter>,

    /// Run only part I of N, to share the work between machines
    #[arg(long, value_name = "I/N")]
    pub(super) shard: Option<Shard>,

    /// Make this many runs at once [default: one for each processor]
    #[arg(short, long, value_name = "N")]
    pub(super) jobs: Option<NonZeroUsize>,
}

fn redaction(pattern: &str) -> Result<Filter, String> {
    (pattern.to_owned(), "[redacted]".to_owned()).try_into()
}

/// Does some work in a pool. After an interruption, this process ends by its signal, whatever the
/// work gave.
pub(super) fn in_pool(
    jobs: Option<NonZeroUsize>,
    work: impl FnOnce(&Pool) -> Result<Verdict>,
) -> Result<Verdict> {
    let verdict = work(&Pool::new(jobs));
    signals::interruption().map_or(verdict, |signal| Ok(Verdict::Ended(Exit::Signal(signal))))
}
