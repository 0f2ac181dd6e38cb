//! The `cltape` command. Each subcommand has a file of its own.

mod dump;
mod help;
mod info;
mod library;
mod manual;
mod pack;
mod profiles;
mod progress;
mod reports;
mod runs;

use std::io;
use std::path::Path;
use std::process::ExitCode;

use anyhow::{Context, Result};
use clap::{CommandFactory, FromArgMatches, Parser};
use cltape_format::session::status;
use cltape_format::text::{print_error, printable};
use cltape_format::{Capture, Exit};
use cltape_launcher::{CannotStart, Verdict};

/// Record, replay and emulate OpenCL devices, to run an application without its hardware.
// There is one, for the whole run.
#[allow(clippy::large_enum_variant)]
#[derive(Parser)]
#[command(name = "cltape", version, after_help = AFTER_HELP)]
enum Command {
    #[command(flatten)]
    Runs(runs::Command),
    #[command(flatten)]
    Profiles(profiles::Command),
    Info(info::Arguments),
    Dump(dump::Arguments),
    Pack(pack::Arguments),
    #[command(flatten)]
    Reports(reports::Command),
    Library(library::Arguments),
    Completions(manual::Completions),
    #[command(hide = true)]
    Manual(manual::Pages),
}

const AFTER_HELP: &str = "\
A capture is a file of recorded OpenCL calls. A profile is a file that describes a device.
`cltape help COMMAND` lists the options of a command. To begin, try: cltape check -- ./app

Exit status: the application's own, or one of these:
  123       The replay diverged: the application did something that the capture does not hold
  124       The time limit ended the run
  125       cltape itself failed
  126, 127  The application cannot be run, or does not exist";

fn main() -> ExitCode {
    let command = match parse() {
        Ok(command) => command,
        Err(error) => {
            _ = error.print();
            return if error.use_stderr() { status::FAILED.into() } else { ExitCode::SUCCESS };
        }
    };
    if let Err(error) = cltape_child::signals::catch(cltape_abi::process::die_by) {
        say(&format!("cltape: error: cannot handle signals: {error}"));
        return status::FAILED.into();
    }
    let verdict = match command {
        Command::Runs(command) => command.run(),
        Command::Profiles(command) => command.run(),
        Command::Reports(command) => command.run(),
        Command::Info(arguments) => arguments.run().map(done),
        Command::Dump(arguments) => arguments.run().map(done),
        Command::Pack(arguments) => arguments.run().map(done),
        Command::Library(arguments) => arguments.run().map(done),
        Command::Completions(arguments) => arguments.run().map(done),
        Command::Manual(arguments) => arguments.run().map(done),
    };
    ExitCode::from(match verdict {
        Ok(Verdict::Ended(Exit::Status(status))) => status as u8,
        Ok(Verdict::Ended(Exit::Signal(signal))) => cltape_abi::process::die_by(signal),
        Ok(Verdict::Diverged) => status::DIVERGED,
        Ok(Verdict::TimedOut) => status::TIMED_OUT,
        Ok(Verdict::Failed) => status::FAILED,
        Err(error) if is_closed_pipe(&error) => 0,
        Err(error) => {
            say(&format!("cltape: error: {error:#}"));
            error.downcast_ref().map_or(status::FAILED, CannotStart::status)
        }
    })
}

fn parse() -> Result<Command, clap::Error> {
    Command::from_arg_matches(&help::by_task(Command::command()).try_get_matches()?)
}

/// The verdict of a subcommand that has done its work.
fn done((): ()) -> Verdict {
    Verdict::Ended(Exit::Status(0))
}

/// As when a dump is piped into `head`.
fn is_closed_pipe(error: &anyhow::Error) -> bool {
    let cause = match error.downcast_ref() {
        Some(cltape_format::Error::Io(cause)) => Some(cause),
        _ => error.downcast_ref::<io::Error>(),
    };
    cause.is_some_and(|cause| cause.kind() == io::ErrorKind::BrokenPipe)
}

/// Any message may quote a capture or a profile.
fn say(message: &str) {
    print_error(&printable(message));
}

fn open(path: &Path) -> Result<Capture> {
    let capture = Capture::open(path).with_context(|| path.display().to_string())?;
    capture.torn().inspect(|warning| say(&format!("cltape: warning: {warning}")));
    Ok(capture)
}
