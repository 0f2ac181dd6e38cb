//! A process, and assertions on how it ended. Each shows everything that it printed when it fails.

use std::fmt;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use cltape_format::Exit;
use cltape_format::session::status;
use regex::Regex;
use rustix::process::{Pid, Signal, kill_process, kill_process_group};
use tempfile::NamedTempFile;

use super::{cache, checkout};

/// Turns a hang into a failure.
const PATIENCE: Duration = Duration::from_secs(600);

pub(crate) struct Running {
    child: Child,
    command: String,
    scene: String,
    streams: [NamedTempFile; 2],
}

impl Running {
    pub(super) fn start(mut command: Command, scene: &Path) -> Running {
        let streams = [(); 2].map(|()| NamedTempFile::new_in(scene).unwrap());
        let [stdout, stderr] = streams.each_ref().map(|file| file.as_file().try_clone().unwrap());
        command.stdin(Stdio::null()).stdout(stdout).stderr(stderr).process_group(0);
        let words = [command.get_program()].into_iter().chain(command.get_args());
        let line = words.map(|word| word.to_string_lossy()).collect::<Vec<_>>().join(" ");
        let child = command.spawn().unwrap_or_else(|error| panic!("cannot run {line}: {error}"));
        Running { child, command: line, scene: scene.display().to_string(), streams }
    }

    fn printed(&self) -> [String; 2] {
        let text = |file: &NamedTempFile| std::fs::read(file.path()).unwrap();
        self.streams.each_ref().map(|file| String::from_utf8_lossy(&text(file)).into_owned())
    }

    #[track_caller]
    fn until(&mut self, what: &str, mut holds: impl FnMut(&mut Running) -> bool) {
        let began = Instant::now();
        while !holds(self) {
            assert!(
                began.elapsed() < PATIENCE,
                "{} never {what}: {:#?}",
                self.command,
                self.printed()
            );
            std::thread::sleep(Duration::from_millis(2));
        }
    }

    /// Sends a signal once the process has printed `text` on either stream.
    #[track_caller]
    pub(crate) fn signal_after(mut self, text: &str, signal: Signal) -> Ran {
        self.until(&format!("printed {text:?}"), |running| {
            running.printed().iter().any(|stream| stream.contains(text))
                || running.child.try_wait().unwrap().is_some()
        });
        _ = kill_process(Pid::from_child(&self.child), signal);
        self.wait()
    }

    /// Sends a signal once something holds.
    #[track_caller]
    pub(crate) fn signal_once(mut self, holds: impl Fn() -> bool, signal: Signal) -> Ran {
        self.until("got that far", |running| {
            holds() || running.child.try_wait().unwrap().is_some()
        });
        _ = kill_process(Pid::from_child(&self.child), signal);
        self.wait()
    }

    #[track_caller]
    pub(crate) fn wait(mut self) -> Ran {
        self.until("ended", |running| running.child.try_wait().unwrap().is_some());
        let status = self.child.wait().unwrap();
        let exit =
            status.code().map_or_else(|| Exit::Signal(status.signal().unwrap()), Exit::Status);
        let [stdout, stderr] = self.printed();
        Ran { exit, stdout, stderr, command: self.command.clone(), scene: self.scene.clone() }
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        if std::thread::panicking() {
            _ = kill_process_group(Pid::from_child(&self.child), Signal::KILL);
        }
    }
}

pub(crate) struct Ran {
    pub(crate) exit: Exit,
    pub(crate) stdout: String,
    pub(crate) stderr: String,
    command: String,
    scene: String,
}

impl Ran {
    #[track_caller]
    pub(crate) fn ends(self, exit: Exit) -> Ran {
        assert!(self.exit == exit, "expected {exit:?} of {self}");
        self
    }

    #[track_caller]
    pub(crate) fn exits(self, status: u8) -> Ran {
        self.ends(Exit::Status(status.into()))
    }

    #[track_caller]
    pub(crate) fn dies_of(self, signal: Signal) -> Ran {
        self.ends(Exit::Signal(signal.as_raw()))
    }

    #[track_caller]
    pub(crate) fn succeeds(self) -> Ran {
        self.exits(0)
    }

    #[track_caller]
    pub(crate) fn diverges(self) -> Ran {
        self.exits(status::DIVERGED)
    }

    /// cltape failed, with one line that holds `cause`.
    #[track_caller]
    pub(crate) fn refuses(self, cause: &str) -> Ran {
        assert!(self.stderr.lines().count() == 1, "expected one line of {self}");
        self.exits(status::FAILED).says(cause)
    }

    /// Standard output is exactly this.
    #[track_caller]
    pub(crate) fn prints(self, output: &str) -> Ran {
        assert!(self.stdout == output, "expected the output\n{output}\nof {self}");
        self
    }

    /// Standard output holds this.
    #[track_caller]
    pub(crate) fn shows(self, text: &str) -> Ran {
        assert!(self.stdout.contains(text), "expected {text:?} in the output of {self}");
        self
    }

    /// Standard error holds this.
    #[track_caller]
    pub(crate) fn says(self, text: &str) -> Ran {
        assert!(self.stderr.contains(text), "expected {text:?} in the messages of {self}");
        self
    }

    /// Standard error with no path or address of this machine, for a snapshot.
    pub(crate) fn messages(&self) -> String {
        let folders = [Path::new(&self.scene).join("work/"), cache("programs/"), checkout("")];
        let remove = |text: String, folder: &PathBuf| text.replace(folder.to_str().unwrap(), "");
        let text = folders.iter().fold(self.stderr.clone(), remove);
        // pocl names its device after the processor.
        let text = Regex::new("pthread-[^:]*").unwrap().replace_all(&text, "POCL");
        Regex::new("0x[0-9a-f]{9,}").unwrap().replace_all(&text, "ADDRESS").into_owned()
    }

    /// The same without the complaints of the test programs, which cltape's messages may overtake.
    pub(crate) fn own_messages(&self) -> String {
        let complaint = Regex::new("(?m)^(edges: |tests/programs/).*\n").unwrap();
        complaint.replace_all(&self.messages(), "").into_owned()
    }
}

impl fmt::Display for Ran {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Ran { command, exit, stdout, stderr, .. } = self;
        write!(f, "`{command}`, which gave {exit:?}\n--- stdout\n{stdout}--- stderr\n{stderr}")
    }
}
