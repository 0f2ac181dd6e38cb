//! Running an application out of sight, and keeping what it printed and which calls it made.

use std::fs::{self, File};
use std::io::BufWriter;
use std::process::Stdio;
use std::sync::{Arc, Mutex};

use anyhow::{Result, ensure};
use cltape_format::raw::Folder;
use cltape_format::session::{Firing, Report, variable};
use cltape_format::{Capture, Exit, Run, Writer};

use crate::stage::Stage;
use crate::{Launch, Stack, Verdict, child};

const LARGEST_OUTPUT: u64 = 64 << 20;

pub struct Observed {
    pub verdict: Verdict,
    /// How the application itself ended.
    pub exit: Exit,
    pub timed_out: bool,
    pub stdout: Vec<u8>,
    pub stderr: Vec<u8>,
    /// What cltape would have told the user.
    pub messages: Vec<String>,
    pub firings: Vec<Firing>,
    /// The calls and replies, without the contents of memory.
    pub calls: Capture,
}

impl Stack {
    /// Runs the application with no input. Any number of these may run at once.
    pub fn observe(&self, launch: &Launch) -> Result<Observed> {
        let messages = Arc::new(Mutex::new(Vec::new()));
        let said = messages.clone();
        let say = Arc::new(move |line: &str| said.lock().expect("no panic").push(line.to_owned()));
        let launch = &Launch { say: say.clone(), note: say, ..launch.clone() };

        let stage = Stage::new(launch)?;
        let [raw, packed, stdout, stderr] =
            ["raw", "calls.cltape", "stdout", "stderr"].map(|name| stage.session.0.join(name));
        fs::create_dir(&raw)?;
        let mut command = self.command(&stage, launch)?;
        command.env(variable::OBSERVE, &raw).stdin(Stdio::null());
        command.stdout(File::create(&stdout)?).stderr(File::create(&stderr)?);
        let watch = || {
            ensure!(
                fs::metadata(&stdout)?.len() + fs::metadata(&stderr)?.len() <= LARGEST_OUTPUT,
                "the application printed more than 64 MiB; have it write to a file, and print a checksum"
            );
            Ok(())
        };
        let ended = child::watched(command, launch, &stage.session, &watch)?;
        let verdict = self.judge(&ended, &stage, launch)?;

        let run = Run { command: launch.words(), exit: Some(ended.exit) };
        let mut writer = Writer::new(BufWriter::new(File::create(&packed)?), &run)?;
        Folder::open(&raw)?.pack(&mut writer)?;
        writer.finish()?;
        let firings = ended.reports.into_iter().filter_map(|report| match report {
            Report::Fired(firing) => Some(firing),
            _ => None,
        });
        let messages = std::mem::take(&mut *messages.lock().expect("no panic"));
        Ok(Observed {
            verdict,
            exit: ended.exit,
            timed_out: ended.timed_out,
            stdout: fs::read(&stdout)?,
            stderr: fs::read(&stderr)?,
            messages,
            firings: firings.collect(),
            calls: Capture::open(&packed)?,
        })
    }
}
