//! Running the application: it keeps its streams and its signals, and its reports are passed on.

use std::collections::HashSet;
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Command, ExitStatus};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc;
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow};
use cltape_format::Exit;
use cltape_format::session::{Report, Session, status, variable};
use rustix::process::{Pid, Signal, kill_process, kill_process_group};
use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2};
use signal_hook::iterator::SignalsInfo;
use signal_hook::iterator::exfiltrator::WithRawSiginfo;

use crate::Launch;

const POLL: Duration = Duration::from_millis(20);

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
}

pub(crate) fn run(command: Command, launch: &Launch, session: &Session) -> Result<Ended> {
    watched(command, launch, session, &|| Ok(()))
}

/// `watch` is asked again and again, and ends the run with its error.
pub(crate) fn watched(
    mut command: Command,
    launch: &Launch,
    session: &Session,
    watch: &dyn Fn() -> Result<()>,
) -> Result<Ended> {
    let program = command.get_program().to_string_lossy().into_owned();
    if launch.cancel.is_some() {
        command.process_group(0);
    }
    let mut child = command.spawn().map_err(|cause| CannotStart { program, cause })?;
    // Only now, so that the child inherits the signals that were being ignored.
    let passed = [SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2];
    let mut signals =
        SignalsInfo::<WithRawSiginfo>::new(passed.into_iter().filter(|_| launch.is_wrapper))?;
    let (pid, deadline) = (
        Pid::from_child(&child),
        launch.timeout.and_then(|limit| Instant::now().checked_add(limit)),
    );
    let end_all = || {
        if launch.cancel.is_some() {
            _ = kill_process_group(pid, Signal::KILL);
        }
        members(session).for_each(|member| _ = kill_process(member, Signal::KILL));
    };
    let (sender, receiver) = mpsc::channel();
    std::thread::spawn(move || sender.send(child.wait()));

    let (mut reports, mut said, mut read, mut timed_out) = (Vec::new(), HashSet::new(), 0, false);
    let opening = (launch.meter)("opening");
    loop {
        let status = receiver.recv_timeout(POLL).ok().transpose()?;
        for report in session.reports(&mut read) {
            if let Report::Opening { done, total } = report {
                opening.tell(done, total);
                continue;
            }
            report
                .message()
                .filter(|message| said.insert(message.clone()))
                .inspect(|message| (launch.say)(message));
            reports.push(report);
        }
        let is_cancelled = launch.cancel.as_ref().is_some_and(|cancel| cancel.load(Relaxed) != 0);
        let may_go_on = if is_cancelled { Err(anyhow!("interrupted")) } else { watch() };
        if let Some(status) = status {
            if !launch.is_wrapper {
                end_all();
            }
            may_go_on?;
            return Ok(Ended { exit: exit_of(status), timed_out, reports });
        }
        // What comes from the terminal has reached the child already.
        for signal in signals
            .pending()
            .filter(|info| info.si_code <= 0)
            .filter_map(|info| Signal::from_named_raw(info.si_signo))
        {
            _ = kill_process(pid, signal);
        }
        timed_out = deadline.is_some_and(|deadline| Instant::now() >= deadline);
        if timed_out || may_go_on.is_err() {
            end_all();
            _ = kill_process(pid, Signal::KILL);
        }
    }
}

fn exit_of(status: ExitStatus) -> Exit {
    status.signal().map_or_else(|| Exit::Status(status.code().unwrap_or_default()), Exit::Signal)
}

/// The processes of a run, known by their environment. A process group of their own would have cost
/// them the terminal.
fn members(session: &Session) -> impl Iterator<Item = Pid> {
    let mark = [variable::SESSION.as_bytes(), b"=", session.0.as_os_str().as_bytes()].concat();
    std::fs::read_dir("/proc").into_iter().flatten().flatten().filter_map(move |process| {
        let pid = Pid::from_raw(process.file_name().to_str()?.parse().ok()?)?;
        let environment = std::fs::read(process.path().join("environ")).ok()?;
        environment.split(|&byte| byte == 0).any(|setting| setting == mark).then_some(pid)
    })
}
