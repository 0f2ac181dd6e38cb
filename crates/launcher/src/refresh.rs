//! Bringing a capture up to date on its device, without losing what it holds.

use std::cell::OnceCell;
use std::ffi::OsString;
use std::fmt;
use std::path::Path;

use anyhow::{Context, Result};
use cltape_child::signals::Scratch;
use cltape_format::text::shell_words;
use cltape_format::{Capture, Exit, Process, Purpose, Summary};
use tempfile::TempDir;

use crate::fallback::{device_names, is_of_an_emulation};
use crate::record::changed_text;
use crate::{Base, Launch, Observed, Output, Record, Replay, Stack, Verdict, counted};

/// One command, which is run on the device once at most, however many captures it has.
pub struct Refresh {
    launch: Launch,
    drivers: Vec<OsString>,
    recorded: OnceCell<Scratch<TempDir>>,
}

/// What has become of a capture.
#[derive(Debug, PartialEq)]
pub enum Refreshed {
    UpToDate,
    /// The figures are launches: new ones, and those of the old capture.
    Recorded {
        device: String,
        added: u64,
        dropped: u64,
        kept: u64,
    },
    /// It is stale, but was recorded on this other device.
    Foreign(String),
    /// The new recording is no good, for this reason, so the capture is as it was.
    Failed(String),
}

impl Refresh {
    /// `drivers` are as for [`Base::Drivers`].
    pub fn new(launch: Launch, drivers: Vec<OsString>) -> Refresh {
        Refresh { launch, drivers, recorded: OnceCell::new() }
    }

    /// If the replay requires all launches, the capture is this command's alone. Otherwise it keeps
    /// the runs of other commands.
    pub fn run(&self, replay: &Replay) -> Result<Refreshed> {
        let output = Output::new(&replay.capture)?;
        let old = replay.capture.exists().then(|| Capture::open(&replay.capture));
        let old = old.transpose().with_context(|| output.name().to_string())?;
        if old.as_ref().is_some_and(|old| old.torn().is_none())
            && self.flaw(replay, &replay.capture, old.as_ref())?.is_none()
        {
            return Ok(Refreshed::UpToDate);
        }
        let new = Capture::open(&self.record(&output, old.as_ref())?)?;
        let device = device_names(&new)?.unwrap_or("no device".into());
        if let Some(other) = old.as_ref().map(|old| other_device(old, &new)).transpose()?.flatten()
        {
            return Ok(Refreshed::Foreign(other));
        }
        let exit = new.run().exit;
        if exit != Some(Exit::Status(0)) && old.as_ref().is_none_or(|old| old.run().exit != exit) {
            return Ok(Refreshed::Failed(format!("the application failed on {device}")));
        }
        let (known, summary) =
            (old.as_ref().map(Summary::of).transpose()?.unwrap_or_default(), Summary::of(&new)?);
        // The old capture, if it may hold the processes of other commands.
        let others = old.as_ref().filter(|old| !replay.require_all && !is_of_an_emulation(old));
        let mut kept = Vec::from_iter(known.processes.keys().copied());
        kept.retain(|&it| {
            others.is_some_and(|old| !is_superseded(old, &old.processes()[it], &new))
        });
        let (before, added) = (known.launches(), summary.launches());
        if added == 0 && before > 0 {
            return Ok(Refreshed::Failed(format!(
                "the application launched no kernel on {device}"
            )));
        }
        if let Some((then, now)) = changed_text(&known, &summary).filter(|_| !kept.is_empty()) {
            return Ok(Refreshed::Failed(format!(
                "it also holds other commands, recorded on {then:?} and not on {now:?}; delete it, and refresh them all"
            )));
        }

        let mut parts = vec![(&new, Vec::from_iter(0..new.processes().len()))];
        parts.extend(others.map(|old| (old, kept.clone())));
        let draft = output.merged(new.run(), &parts)?;
        if let Some(flaw) = self.flaw(replay, draft.path(), Some(&new))? {
            return Ok(Refreshed::Failed(format!("the new recording does not replay:\n{flaw}")));
        }
        output.commit(draft)?;
        let kept = kept.iter().map(|process| known.processes[process].launches).sum();
        Ok(Refreshed::Recorded { device, added, dropped: before - kept, kept })
    }

    /// Whether a capture is of the device that the command runs on here. This records the command.
    pub fn is_of_this_device(&self, replay: &Replay) -> Result<bool> {
        let old = Capture::open(&replay.capture)?;
        let new = Capture::open(&self.record(&Output::new(&replay.capture)?, Some(&old))?)?;
        Ok(other_device(&old, &new)?.is_none())
    }

    /// Why a file does not stand for the command in a strict replay, if it does not.
    fn flaw(
        &self,
        replay: &Replay,
        file: &Path,
        capture: Option<&Capture>,
    ) -> Result<Option<String>> {
        let strict = Replay { capture: file.into(), fallback: false, ..replay.clone() };
        let Observed { verdict, messages, .. } =
            Stack::on(Base::Replay(strict)).observe(&self.launch)?;
        let recorded = capture.and_then(|capture| capture.run().exit);
        Ok(match verdict {
            Verdict::Ended(exit) if exit == Exit::Status(0) || Some(exit) == recorded => None,
            Verdict::Ended(_) => Some("the application failed".into()),
            _ => Some(messages.join("\n")),
        })
    }

    /// Gives the file with the new recording, which lies on the disk of the first capture to need it.
    fn record(&self, output: &Output, old: Option<&Capture>) -> Result<std::path::PathBuf> {
        const NAME: &str = "new.cltape";
        if let Some(folder) = self.recorded.get() {
            return Ok(folder.path().join(NAME));
        }
        output.path().parent().map(std::fs::create_dir_all).transpose()?;
        let folder = output.raw_folder()?;
        let steady = old.is_none_or(|old| old.run().steady);
        let record = Record { output: folder.path().join(NAME), steady, ..Record::default() };
        let quiet = Launch { note: std::sync::Arc::new(|_| {}), ..self.launch.clone() };
        let verdict = record.run(&Stack::on(Base::Drivers(self.drivers.clone())), &quiet)?;
        let command = shell_words(&self.launch.words());
        anyhow::ensure!(verdict != Verdict::TimedOut, "`{command}` did not end in time");
        self.recorded.get_or_init(|| folder);
        Ok(record.output)
    }
}

/// The devices of the old capture, unless the new one has them all.
fn other_device(old: &Capture, new: &Capture) -> Result<Option<String>> {
    let own = device_names(new)?.unwrap_or_default();
    let is_here = |name: &str| own.split(" and ").any(|own| own == name);
    Ok(device_names(old)?.filter(|names| !names.split(" and ").all(is_here)))
}

/// Whether a new recording takes the place of an old process. Workers have one command line whatever
/// they work on, so they go only if the whole run was of the same command.
fn is_superseded(old: &Capture, process: &Process, new: &Capture) -> bool {
    let is_same = |other: &[String]| is_same_command(&process.command, other);
    let mut applications = new.processes().iter().filter(|it| it.purpose == Purpose::Application);
    is_same(&new.run().command)
        || (is_same_command(&old.run().command, &new.run().command)
            && applications.any(|it| is_same(&it.command)))
}

/// The folder of the program does not count, and neither do the options of cltape's pytest plugin.
fn is_same_command(first: &[String], second: &[String]) -> bool {
    let essence = |words: &[String]| {
        let program = words.first().map(|word| Path::new(word).file_name().map(ToOwned::to_owned));
        let arguments = words.iter().skip(1).filter(|word| !word.starts_with("--cltape-"));
        (program, Vec::from_iter(arguments.cloned()))
    };
    essence(first) == essence(second)
}

impl fmt::Display for Refreshed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Refreshed::UpToDate => f.write_str("up to date"),
            Refreshed::Recorded { device, added, dropped, kept } => {
                write!(f, "recorded {} on {device}", counted(*added, "launch"))?;
                if *dropped > 0 {
                    write!(f, ", dropped {dropped} of the old recording")?;
                }
                if *kept > 0 {
                    write!(f, ", kept {kept} from other command lines")?;
                }
                Ok(())
            }
            Refreshed::Foreign(device) => {
                write!(f, "stale, and left alone; refresh it on {device}")
            }
            Refreshed::Failed(cause) => write!(f, "left alone, since {cause}"),
        }
    }
}
