//! The subcommands that run an application.

pub(crate) mod check;
mod describe;
mod fleet;
mod init;
pub(crate) mod launch;
mod mock;
mod record;
mod refresh;
mod replay;
pub(crate) mod stack;
mod sweep;
mod test;

use std::path::{Path, PathBuf};

use anyhow::Result;
use cltape_launcher::Verdict;
use cltape_replay::{PROJECT_FILE, nearest_project};

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    Record(record::Arguments),
    Replay(replay::Arguments),
    Refresh(refresh::Arguments),
    Mock(mock::Arguments),
    Check(check::Arguments),
    Test(test::Arguments),
    Init(init::Arguments),
    Sweep(sweep::Arguments),
    #[command(name = cltape_launcher::describe::SUBCOMMAND, hide = true)]
    Describe(describe::Arguments),
}

impl Command {
    pub(crate) fn run(self) -> Result<Verdict> {
        match self {
            Command::Record(arguments) => arguments.run(),
            Command::Replay(arguments) => arguments.run(),
            Command::Refresh(arguments) => arguments.run(),
            Command::Mock(arguments) => arguments.run(),
            Command::Check(arguments) => arguments.run(),
            Command::Test(arguments) => arguments.run(),
            Command::Init(arguments) => arguments.run().map(crate::done),
            Command::Sweep(arguments) => arguments.run(),
            Command::Describe(arguments) => arguments.run().map(crate::done),
        }
    }
}

/// The project file that `--project` names, itself or by its folder, or else the nearest.
fn project_file(named: Option<&Path>) -> Option<PathBuf> {
    let in_folder = |path: &Path| if path.is_dir() { path.join(PROJECT_FILE) } else { path.into() };
    named.map(in_folder).or_else(nearest_project)
}
