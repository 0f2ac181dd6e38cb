//! Running the application, and passing its reports on as they come.

use std::collections::HashSet;
use std::ffi::OsString;
use std::io::{self, PipeReader, Read};
use std::os::fd::AsFd;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::ExitStatusExt;
use std::process::{Command, ExitStatus, Stdio};
use std::time::Instant;

use anyhow::{Result, ensure};
use cltape_child::{Child, Event, signals};
use cltape_format::Exit;
use cltape_format::running::RunningKernels;
use cltape_format::session::{Report, Session, status, variable};
use cltape_format::text::printable;
use rustix::process::{Pid, Signal, kill_process};

use crate::Launch;

const LARGEST_OUTPUT: usize = 64 << 20;

#[derive(Debug, thiserror::Error)]
#[error("cannot run {program:?}: {}", if self.status() == status::NOT_FOUND { "there is no such command; check its path".into() } else { self.cause.to_string() })]
pub struct CannotStart {
    program: String,
    cause: io::Error,
}

impl CannotStart {
    /// The exit status that a shell would give.
    pub fn status(&self) -> u8 {
        if self.cause.kind() == io::ErrorKind::NotFound {
            status::NOT_FOUND
        } else {
            status::CANNOT_RUN
        }
    }
}

pub(crate) struct Ended {
    pub(crate) exit: Exit,
    pub(crate) timed_out: bool,
    pub(crate) reports: Vec<Report>,
}

impl Ended {
    pub(crate) fn has(&self, wanted: impl Fn(&Report) -> bool) -> bool {
        self.reports.iter().any(wanted)
    }

    /// The first list of drivers that a process found for itself.
    pub(crate) fn drivers(&self) -> Option<&[OsString]> {
        self.reports.iter().find_map(|report| match report {
            Report::Drivers(found) if !found.is_empty() => Some(found.as_slice()),
            _ => None,
        })
    }
}

/// One of the application's streams, and what it has printed there.
struct Stream {
    /// `None` once every process has closed it.
    pipe: Option<PipeReader>,
    bytes: Vec<u8>,
}

impl Stream {
    fn new() -> io::Result<(Stream, Stdio)> {
        let (pipe, writer) = io::pipe()?;
        rustix::io::ioctl_fionbio(&pipe, true)?;
        Ok((Stream { pipe: Some(pipe), bytes: Vec::new() }, writer.into()))
    }

    /// Takes what is there, without waiting for more.
    fn read(&mut self) {
        let Some(pipe) = &self.pipe else { return };
        if pipe.take(LARGEST_OUTPUT as u64 + 1).read_to_end(&mut self.bytes).is_ok() {
            self.pipe = None;
        }
    }
}

/// Runs the application with the streams that `command` has.
pub(crate) fn run(command: Command, launch: &Launch, session: &Session) -> Result<Ended> {
    supervise(command, launch, session, &mut [])
}

/// Runs the application with no input. Also gives its standard output and standard error.
pub(crate) fn run_captured(
    mut command: Command,
    launch: &Launch,
    session: &Session,
) -> Result<(Ended, [Vec<u8>; 2])> {
    let ((out, stdout), (err, stderr)) = (Stream::new()?, Stream::new()?);
    command.stdin(Stdio::null()).stdout(stdout).stderr(stderr);
    let mut streams = [out, err];
    let ended = supervise(command, launch, session, &mut streams)?;
    Ok((ended, streams.map(|stream| stream.bytes)))
}

fn supervise(
    mut command: Command,
    launch: &Launch,
    session: &Session,
    streams: &mut [Stream],
) -> Result<Ended> {
    let program = command.get_program().to_string_lossy().into_owned();
    let mut journal = session.follow();
    let spawn = if launch.is_wrapper { Child::spawn_foreground } else { Child::spawn };
    let mut child = spawn(&mut command).map_err(|cause| CannotStart { program, cause })?;
    // It holds the other ends of the streams.
    drop(command);
    let mut members = Members { session, are_killed: !launch.is_wrapper };
    let own = session.clone();
    let _cleanup = signals::on_interrupt(move || kill_members(&own));
    let deadline = launch.timeout.and_then(|limit| Instant::now().checked_add(limit));

    let (mut reports, mut said) = (Vec::new(), HashSet::new());
    let opening = (launch.meter)("opening");
    loop {
        let pipes = streams.iter().filter_map(|stream| Some(stream.pipe.as_ref()?.as_fd()));
        let event = child.next(deadline, &pipes.chain(journal.alert()).collect::<Vec<_>>())?;
        let timed_out = event == Event::TimedOut;
        members.are_killed |= timed_out;
        let status = if let Event::Readable(_) = event { None } else { Some(child.kill()?) };
        for report in journal.read() {
            if let Report::Opening { done, total } = report {
                opening.tell(done, total);
                continue;
            }
            let message = report.message().filter(|message| said.insert(message.clone()));
            message.inspect(|message| (launch.say)(message));
            reports.push(report);
        }
        streams.iter_mut().for_each(Stream::read);
        ensure!(
            streams.iter().map(|stream| stream.bytes.len()).sum::<usize>() <= LARGEST_OUTPUT,
            "the application printed more than 64 MiB; have it write to a file, and print a checksum"
        );
        if timed_out {
            for kernel in RunningKernels::open(session).iter().flat_map(RunningKernels::names) {
                (launch.say)(&printable(&format!("cltape: kernel \"{kernel}\" had not ended")));
            }
        }
        if let Some(status) = status {
            return Ok(Ended { exit: exit_of(status), timed_out, reports });
        }
    }
}

fn exit_of(status: ExitStatus) -> Exit {
    status.signal().map_or_else(|| Exit::Status(status.code().unwrap_or_default()), Exit::Signal)
}

/// The other processes of a run, which may be killed when it ends.
struct Members<'a> {
    session: &'a Session,
    are_killed: bool,
}

impl Drop for Members<'_> {
    fn drop(&mut self) {
        if self.are_killed {
            kill_members(self.session);
        }
    }
}

/// They are known by their environment, since a daemon leaves its process group, and an application
/// that has the terminal has no group of its own.
fn kill_members(session: &Session) {
    let mark = [variable::SESSION.as_bytes(), b"=", session.0.as_os_str().as_bytes()].concat();
    let member = |process: std::fs::DirEntry| {
        let pid = Pid::from_raw(process.file_name().to_str()?.parse().ok()?)?;
        let environment = std::fs::read(process.path().join("environ")).ok()?;
        environment.split(|&byte| byte == 0).any(|setting| setting == mark).then_some(pid)
    };
    let processes = std::fs::read_dir("/proc").into_iter().flatten().flatten();
    processes.filter_map(member).for_each(|pid| _ = kill_process(pid, Signal::KILL));
}
