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

use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result};
use clap::{CommandFactory, FromArgMatches, Parser};
use cltape_format::session::status;
use cltape_format::text::{print_error, printable};
use cltape_format::{Capture, Exit};
use cltape_launcher::{CannotStart, Verdict, describe};
use cltape_probe::worker;
use cltape_repro::{Interrupted, issue};

/// Record, replay and emulate OpenCL devices, to run an application without its hardware.
// There is one, for the whole run.
#[allow(clippy::large_enum_variant)]
#[derive(Parser)]
#[command(name = "cltape", version, after_help = AFTER_HELP)]
enum Command {
    Record(runs::record::Arguments),
    Replay(runs::replay::Arguments),
    Refresh(runs::refresh::Arguments),
    Mock(runs::mock::Arguments),
    Check(runs::check::Arguments),
    Test(runs::test::Arguments),
    Init(runs::init::Arguments),
    Sweep(runs::sweep::Arguments),
    // The process in which `record` describes the devices.
    #[command(name = describe::SUBCOMMAND, hide = true)]
    Describe {
        folder: PathBuf,
        done: u64,
    },
    Devices(profiles::devices::Arguments),
    Import(profiles::import::Arguments),
    Probe(profiles::probe::Arguments),
    Doctor(profiles::doctor::Arguments),
    // The process in which `probe` and `doctor` call a driver.
    #[command(name = worker::SUBCOMMAND, hide = true)]
    Examine {
        folder: PathBuf,
        drivers: Vec<OsString>,
    },
    Info(info::Arguments),
    Dump(dump::Arguments),
    Pack(pack::Arguments),
    View(reports::view::Arguments),
    Extract(reports::extract::Arguments),
    Rerun(reports::rerun::Arguments),
    Diff(reports::diff::Arguments),
    Reduce(reports::reduce::Arguments),
    Export(reports::export::Arguments),
    Redact(reports::redact::Arguments),
    Report(reports::report::Arguments),
    // The process in which `rerun`, `reduce` and `report` call a driver.
    #[command(name = issue::SUBCOMMAND, hide = true)]
    Issue {
        folder: PathBuf,
    },
    Library(library::Arguments),
    Completions(manual::Completions),
    #[command(hide = true)]
    Manual(manual::Pages),
}

/// A shell learns that the user has stopped a command when that dies of this signal.
const SIGINT: i32 = 2;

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
    ExitCode::from(match command.run() {
        Ok(Verdict::Ended(Exit::Status(status))) => status as u8,
        Ok(Verdict::Ended(Exit::Signal(signal))) => cltape_abi::process::die_by(signal),
        Ok(Verdict::Diverged) => status::DIVERGED,
        Ok(Verdict::TimedOut) => status::TIMED_OUT,
        Ok(Verdict::Failed) => status::FAILED,
        Err(error) if error.is::<Interrupted>() => cltape_abi::process::die_by(SIGINT),
        Err(error) if is_closed_pipe(&error) => 0,
        Err(error) => {
            say(&format!("cltape: error: {error:#}"));
            error.downcast_ref().map_or(status::FAILED, CannotStart::status)
        }
    })
}

impl Command {
    fn run(self) -> Result<Verdict> {
        match self {
            Command::Record(arguments) => arguments.run(),
            Command::Replay(arguments) => arguments.run(),
            Command::Refresh(arguments) => arguments.run(),
            Command::Mock(arguments) => arguments.run(),
            Command::Check(arguments) => arguments.run(),
            Command::Test(arguments) => arguments.run(),
            Command::Init(arguments) => arguments.run().map(done),
            Command::Sweep(arguments) => arguments.run(),
            Command::Describe { folder, done: steps } => describe::serve(&folder, steps).map(done),
            Command::Devices(arguments) => arguments.run().map(done),
            Command::Import(arguments) => arguments.run().map(done),
            Command::Probe(arguments) => arguments.run().map(done),
            Command::Doctor(arguments) => arguments.run(),
            Command::Examine { folder, drivers } => Ok(worker::serve(&folder, drivers).map(done)?),
            Command::Info(arguments) => arguments.run().map(done),
            Command::Dump(arguments) => arguments.run().map(done),
            Command::Pack(arguments) => arguments.run().map(done),
            Command::View(arguments) => arguments.run().map(done),
            Command::Extract(arguments) => arguments.run().map(done),
            Command::Rerun(arguments) => arguments.run().map(same),
            Command::Diff(arguments) => arguments.run().map(same),
            Command::Reduce(arguments) => arguments.run(),
            Command::Export(arguments) => arguments.run().map(done),
            Command::Redact(arguments) => arguments.run().map(done),
            Command::Report(arguments) => arguments.run(),
            Command::Issue { folder } => issue::serve(&folder).map(done),
            Command::Library(arguments) => arguments.run().map(done),
            Command::Completions(arguments) => arguments.run().map(done),
            Command::Manual(arguments) => arguments.run().map(done),
        }
    }
}

fn parse() -> Result<Command, clap::Error> {
    Command::from_arg_matches(&help::by_task(Command::command()).try_get_matches()?)
}

/// The verdict of a subcommand that has done its work.
fn done((): ()) -> Verdict {
    Verdict::Ended(Exit::Status(0))
}

/// The verdict of a subcommand that has compared two runs.
fn same(is_same: bool) -> Verdict {
    if is_same { done(()) } else { Verdict::Diverged }
}

/// The verdict of a subcommand that has judged an application or a machine.
fn judged(has_failed: bool) -> Verdict {
    Verdict::Ended(Exit::Status(has_failed.into()))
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
