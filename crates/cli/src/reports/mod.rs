//! The subcommands that show a capture, or take a failing one to a bug report.

mod diff;
mod export;
mod extract;
mod options;
mod redact;
mod reduce;
mod report;
mod rerun;
mod view;

use std::path::PathBuf;

use anyhow::Result;
use cltape_format::Exit;
use cltape_launcher::Verdict;
use cltape_repro::Interrupted;

/// How a shell learns that the user has stopped a command.
const INTERRUPTED: Verdict = Verdict::Ended(Exit::Signal(2));

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    View(view::Arguments),
    Extract(extract::Arguments),
    Rerun(rerun::Arguments),
    Diff(diff::Arguments),
    Reduce(reduce::Arguments),
    Export(export::Arguments),
    Redact(redact::Arguments),
    Report(report::Arguments),
    #[command(name = cltape_repro::issue::SUBCOMMAND, hide = true)]
    Issue {
        folder: PathBuf,
    },
}

impl Command {
    pub(crate) fn run(self) -> Result<Verdict> {
        let verdict = match self {
            Command::View(arguments) => arguments.run().map(crate::done),
            Command::Extract(arguments) => arguments.run().map(crate::done),
            Command::Rerun(arguments) => arguments.run().map(same),
            Command::Diff(arguments) => arguments.run().map(same),
            Command::Reduce(arguments) => arguments.run(),
            Command::Export(arguments) => arguments.run().map(crate::done),
            Command::Redact(arguments) => arguments.run().map(crate::done),
            Command::Report(arguments) => arguments.run(),
            Command::Issue { folder } => cltape_repro::issue::serve(&folder).map(crate::done),
        };
        verdict
            .or_else(|error| if error.is::<Interrupted>() { Ok(INTERRUPTED) } else { Err(error) })
    }
}

fn same(is_same: bool) -> Verdict {
    if is_same { crate::done(()) } else { Verdict::Diverged }
}
