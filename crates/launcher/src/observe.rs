//! Running an application out of sight, and keeping what it printed and which calls it made.

use std::fmt;
use std::fs::{self, File};
use std::io::BufWriter;
use std::sync::{Arc, Mutex};

use anyhow::Result;
use cltape_format::raw::Folder;
use cltape_format::session::{Report, variable};
use cltape_format::text::{printable, signal_name};
use cltape_format::{Capture, Exit, Run, Writer};

use crate::stage::Stage;
use crate::{Launch, Stack, Verdict, child, indented, last_lines};

const LAST_LINES: usize = 20;

pub struct Observed {
    pub verdict: Verdict,
    pub ending: Ending,
    pub stdout: Vec<u8>,
    pub stderr: Vec<u8>,
    /// What cltape would have told the user.
    pub messages: Vec<String>,
    /// The warnings among them, without their prefix.
    pub warnings: Vec<String>,
    /// All that the library reported.
    pub reports: Vec<Report>,
    /// The calls and replies, without the contents of memory.
    pub calls: Capture,
}

/// How the application ended. Its text is part of a snapshot.
#[derive(Clone, Copy, PartialEq)]
pub enum Ending {
    Exited(i32),
    Crashed(i32),
    /// The time limit ended it.
    Hung,
}

impl fmt::Display for Ending {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Ending::Exited(status) => write!(f, "exit {status}"),
            Ending::Crashed(signal) => write!(f, "crashed with {}", signal_name(signal)),
            Ending::Hung => f.write_str("hung"),
        }
    }
}

impl Observed {
    /// cltape's messages. If they are about a run that ended badly, the end of the application's own
    /// standard error comes first, since the cause is often there.
    pub fn explanation(&self) -> impl Iterator<Item = String> {
        let has_failed = matches!(self.verdict, Verdict::Diverged | Verdict::Failed);
        let stderr = String::from_utf8_lossy(&self.stderr);
        let last = last_lines(stderr.trim_end().lines(), LAST_LINES);
        let own = (has_failed && self.ending != Ending::Exited(0) && !last.is_empty()).then(|| {
            printable(&format!("the application's standard error ends with:{}", indented(last)))
        });
        own.into_iter().chain(self.messages.clone())
    }
}

impl Stack {
    /// Runs the application with no input. Any number of these may run at once.
    pub fn observe(&self, launch: &Launch) -> Result<Observed> {
        let messages = Arc::new(Mutex::new(Vec::new()));
        let said = messages.clone();
        let say = Arc::new(move |line: &str| said.lock().expect("no panic").push(line.to_owned()));
        let launch = &Launch { say: say.clone(), note: say, ..launch.clone() };

        let stage = Stage::new(self, launch)?;
        let [raw, packed] = ["raw", "calls.cltape"].map(|name| stage.session.0.join(name));
        fs::create_dir(&raw)?;
        let mut command = self.command(&stage, launch)?;
        command.env(variable::OBSERVE, &raw);
        let (ended, [stdout, stderr]) = child::run_captured(command, launch, &stage.session)?;
        let verdict = self.judge(&ended, &stage, launch)?;

        let run = Run { command: launch.words(), exit: Some(ended.exit), ..Run::default() };
        let mut writer = Writer::new(BufWriter::new(File::create(&packed)?), &run)?;
        Folder::open(&raw)?.pack(&mut writer)?;
        writer.finish()?;
        let ending = match ended.exit {
            _ if ended.timed_out => Ending::Hung,
            Exit::Status(status) => Ending::Exited(status),
            Exit::Signal(signal) => Ending::Crashed(signal),
        };
        let messages = std::mem::take(&mut *messages.lock().expect("no panic"));
        Ok(Observed {
            verdict,
            ending,
            stdout,
            stderr,
            messages,
            warnings: self.warnings(&ended),
            reports: ended.reports,
            calls: Capture::open(&packed)?,
        })
    }
}
