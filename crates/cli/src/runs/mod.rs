//! The subcommands that run an application.

mod describe;
mod fleet;
mod init;
pub(crate) mod launch;
mod mock;
mod record;
mod replay;
pub(crate) mod stack;
mod sweep;
mod test;

use anyhow::Result;
use cltape_testkit::Verdict;

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    Record(record::Arguments),
    Replay(replay::Arguments),
    Mock(mock::Arguments),
    Test(test::Arguments),
    Init(init::Arguments),
    Sweep(sweep::Arguments),
    #[command(name = cltape_testkit::describe::SUBCOMMAND, hide = true)]
    Describe(describe::Arguments),
}

impl Command {
    pub(crate) fn run(self) -> Result<Verdict> {
        match self {
            Command::Record(arguments) => arguments.run(),
            Command::Replay(arguments) => arguments.run(),
            Command::Mock(arguments) => arguments.run(),
            Command::Test(arguments) => arguments.run(),
            Command::Init(arguments) => arguments.run().map(crate::done),
            Command::Sweep(arguments) => arguments.run(),
            Command::Describe(arguments) => arguments.run().map(crate::done),
        }
    }
}
