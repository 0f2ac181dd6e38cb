//! A child process, from its start until it has been reaped.

use std::io::{self, PipeReader, PipeWriter, Write};
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::process::CommandExt;
use std::process::{Command, ExitStatus};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use crate::signals::{self, Cleanup};
use crate::system;

/// Dropping it kills the process, and its group if it has its own.
pub struct Child {
    process: std::process::Child,
    /// The process, or its negative for the group, as `kill` takes it. `None` once it is reaped.
    target: Option<i32>,
    /// Becomes readable when the process ends. Boards have kernels that are too old for a pidfd.
    ended: PipeReader,
    waiter: Option<JoinHandle<()>>,
    group: Option<Group>,
}

/// What kills a process group when cltape ends.
struct Group {
    _lifeline: (PipeReader, PipeWriter),
    cleanup: Option<Cleanup>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Event {
    Exited(ExitStatus),
    /// The stream at this position has data, or has ended.
    Readable(usize),
    TimedOut,
}

impl Child {
    /// Starts a process in a group of its own, which the terminal's signals do not reach. Nothing in
    /// that group outlives it. It cannot read from the terminal, so give it another input.
    pub fn spawn(command: &mut Command) -> io::Result<Child> {
        let lifeline = io::pipe()?;
        let process = command.process_group(0).spawn()?;
        let target = -(process.id() as i32);
        let mut child = Child::watch(process, target)?;
        system::kill_on_close([lifeline.0.as_fd(), lifeline.1.as_fd()], target)?;
        let cleanup = signals::on_interrupt(move || system::kill(target, libc::SIGKILL));
        child.group = Some(Group { _lifeline: lifeline, cleanup: Some(cleanup) });
        Ok(child)
    }

    /// Starts the application that this process stands for. It shares the terminal and gets the
    /// signals, and its daemons may live on. There is one at a time, and its thread must outlive it.
    pub fn spawn_foreground(command: &mut Command) -> io::Result<Child> {
        system::die_with_parent(command, signals::ignored_at_start());
        let process = signals::forward_to(|| command.spawn())?;
        let target = process.id() as i32;
        Child::watch(process, target)
    }

    fn watch(process: std::process::Child, target: i32) -> io::Result<Child> {
        let (id, (ended, mut end)) = (process.id(), io::pipe()?);
        let mut child = Child { process, target: Some(target), ended, waiter: None, group: None };
        child.waiter = Some(thread::Builder::new().spawn(move || {
            system::wait_unreaped(id);
            _ = end.write_all(&[0]);
        })?);
        Ok(child)
    }

    pub fn id(&self) -> u32 {
        self.process.id()
    }

    /// Sleeps until the process ends, one of `streams` can be read, or the deadline passes.
    ///
    /// After a [deferred](signals::defer) signal it fails with [`io::ErrorKind::Interrupted`].
    pub fn next(&mut self, deadline: Option<Instant>, streams: &[BorrowedFd]) -> io::Result<Event> {
        let mut all = vec![self.ended.as_fd()];
        all.extend(streams);
        all.extend(signals::pipe());
        loop {
            let ready = system::poll(&all, deadline)?;
            if signals::interruption().is_some() {
                return Err(io::Error::new(io::ErrorKind::Interrupted, "interrupted"));
            }
            return Ok(match ready {
                Some(0) => Event::Exited(self.kill()?),
                // A stream that never rests must not hold the deadline off.
                _ if deadline.is_some_and(|deadline| Instant::now() >= deadline) => Event::TimedOut,
                Some(at) if at <= streams.len() => Event::Readable(at - 1),
                _ => continue,
            });
        }
    }

    /// Waits for the end of the process. `None` if it had to be killed at the time limit.
    pub fn wait(mut self, limit: Option<Duration>) -> io::Result<Option<ExitStatus>> {
        let deadline = limit.and_then(|limit| Instant::now().checked_add(limit));
        Ok(if let Event::Exited(status) = self.next(deadline, &[])? { Some(status) } else { None })
    }

    /// Kills what is left of the process and its group, and gives the status of the process.
    pub fn kill(&mut self) -> io::Result<ExitStatus> {
        // Until the process is reaped, no other can have its number.
        if let Some(target) = self.target.take() {
            system::kill(target, libc::SIGKILL);
            if target > 0 {
                signals::stop_forwarding();
            } else {
                // It may have left its group.
                _ = self.process.kill();
            }
            drop(self.group.as_mut().map(|group| group.cleanup.take()));
            _ = self.waiter.take().map(JoinHandle::join);
        }
        self.process.wait()
    }
}

impl Drop for Child {
    fn drop(&mut self) {
        _ = self.kill();
    }
}

#[cfg(test)]
mod tests {
    use std::io::{self, Read};
    use std::os::fd::AsFd;
    use std::os::unix::process::ExitStatusExt;
    use std::process::Command;
    use std::time::{Duration, Instant};

    use super::{Child, Event};

    /// The script's output ends once every process of the script has.
    fn start(script: &str) -> (Child, io::PipeReader) {
        let (output, writer) = io::pipe().unwrap();
        (Child::spawn(Command::new("sh").args(["-c", script]).stdout(writer)).unwrap(), output)
    }

    #[test]
    fn nothing_in_the_group_outlives_the_child() {
        let (child, output) = start("(sleep 20; echo survived) & exit 3");
        assert_eq!(child.wait(None).unwrap().unwrap().code(), Some(3));
        assert_eq!(io::read_to_string(output).unwrap(), "");
    }

    #[test]
    fn the_time_limit_kills_the_group() {
        let (child, output) = start("(sleep 20; echo survived) & wait");
        assert_eq!(child.wait(Some(Duration::from_millis(50))).unwrap(), None);
        assert_eq!(io::read_to_string(output).unwrap(), "");
    }

    #[test]
    fn the_kernel_kills_the_group_when_this_process_closes_its_files() {
        let (mut child, _output) = start("sleep 20");
        child.group = None;
        assert_eq!(child.wait(None).unwrap().unwrap().signal(), Some(libc::SIGKILL));
    }

    #[test]
    fn a_busy_stream_is_reported_until_the_deadline() {
        let (mut child, mut output) = start("yes");
        assert_eq!(child.next(None, &[output.as_fd()]).unwrap(), Event::Readable(0));
        output.read_exact(&mut [0]).unwrap();
        assert_eq!(child.next(Some(Instant::now()), &[output.as_fd()]).unwrap(), Event::TimedOut);
    }
}
