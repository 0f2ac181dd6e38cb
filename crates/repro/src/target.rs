//! Running a script in a process of its own, with a time limit on each call.

use std::ffi::OsString;
use std::fs::{self, File};
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::{Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use cltape_api::Id;
use cltape_child::{Child, signals};
use cltape_format::Blob;
use cltape_format::session::status::FAILED;
use cltape_format::text::printable;
use rustc_hash::FxHashMap;
use rustix::process::{Pid, Signal, kill_process};

use crate::data::Data;
use crate::issue::{BACKTRACE, Event, JOB, JOURNAL, Job, SUBCOMMAND};
use crate::recording::Plan;
use crate::trace::Death;

/// The least time that a call is given before it counts as a hang.
pub(crate) const PATIENCE: Duration = Duration::from_secs(30);

/// How long `cltape record` may take before its application starts and after it has ended.
const GRACE: Duration = Duration::from_secs(120);

/// A wait for a rerun fails with this after a [deferred](signals::defer) signal.
#[derive(Debug, thiserror::Error)]
#[error("interrupted")]
pub struct Interrupted;

/// What a rerun's calls go to.
#[derive(Clone, Default)]
pub struct Target {
    /// Libraries or `.icd` files, in place of the installed drivers.
    pub drivers: Vec<OsString>,
    pub device: Option<OsString>,
    pub schedule: Option<OsString>,
    /// Files of fault rules, and rules in the short form of `--fail`.
    pub faults: Vec<OsString>,
    pub fail: Vec<OsString>,
    pub seed: u64,
    /// The emulated device runs kernels in its own engine.
    pub engine: bool,
    /// It runs them with every check on, and a finding fails the run.
    pub check: bool,
    /// Every build gets `-cl-opt-disable`.
    pub unoptimised: bool,
}

/// What happened. Ops are named by their positions.
#[derive(Clone, Default)]
pub(crate) struct Outcome {
    pub(crate) devices: Vec<(Id, [String; 2])>,
    pub(crate) failed: FxHashMap<usize, i32>,
    pub(crate) seen: FxHashMap<usize, Blob>,
    /// The last call that began.
    pub(crate) last: Option<usize>,
    /// Whether the calls came to an end, and whether that was before the end of the script.
    pub(crate) has_ended: bool,
    pub(crate) is_early: bool,
    pub(crate) death: Option<Death>,
    /// What the driver and the kernels printed.
    pub(crate) console: String,
    /// The log of the first build that failed.
    pub(crate) build_log: Option<String>,
    /// The frames of a crash, where nothing stood between the rerun and the driver.
    pub(crate) backtrace: Vec<String>,
    /// Whether the process, and any cltape around it, exited with 0.
    pub(crate) is_success: bool,
}

impl Target {
    /// The options that give this target to `cltape mock` or `cltape record`.
    fn options(&self, attempt: u64) -> Vec<OsString> {
        let seed = self.seed.wrapping_add(attempt);
        let seed = (self.is_stacked() && seed != 0).then(|| seed.to_string().into());
        let options = [
            ("--device", self.device.as_slice()),
            ("--schedule", self.schedule.as_slice()),
            ("--faults", &self.faults),
            ("--fail", &self.fail),
            ("--driver", &self.drivers),
            ("--seed", seed.as_slice()),
        ];
        let pairs =
            options.iter().flat_map(|(name, all)| all.iter().map(|it| [name.into(), it.clone()]));
        let engine = ["--engine", "clang"].into_iter().filter(|_| self.engine);
        let switches = engine.chain(self.check.then_some("--check")).map(OsString::from);
        pairs.flatten().chain(switches).collect()
    }

    /// What sets it apart from a real driver.
    pub(crate) fn label(&self) -> &'static str {
        match self.device {
            Some(_) if self.engine => "; emulated, with cltape's kernel engine",
            Some(_) => "; an emulated device",
            None if self.is_stacked() => "; with injected faults",
            None if self.unoptimised => "; with -cl-opt-disable",
            None => "",
        }
    }

    pub(crate) fn is_stacked(&self) -> bool {
        self.device.is_some() || !self.faults.is_empty() || !self.fail.is_empty()
    }

    /// Issues a plan's calls, each within `limit`, and records them if `capture` is given. `attempt` is
    /// added to the seed, so that what is random differs from one attempt to the next.
    pub(crate) fn run(
        &self,
        plan: &Plan,
        data: &Data,
        limit: Duration,
        attempt: u64,
        capture: Option<&Path>,
    ) -> Result<Outcome> {
        let scratch = tempfile::tempdir_in(&data.folder)?;
        let (folder, cltape) = (scratch.path(), std::env::current_exe()?);
        let mut command = Command::new(&cltape);
        let is_wrapped = self.is_stacked() || capture.is_some();
        if is_wrapped {
            match capture {
                None => command.arg("mock"),
                Some(capture) => command.args(["record", "-o"]).arg(capture),
            };
            command.args(self.options(attempt)).args(["--quiet", "--"]).arg(&cltape);
        }
        let job = Job {
            script: &plan.script,
            capture: data.path.clone().into(),
            data: data.folder.clone().into(),
            drivers: (!is_wrapped).then(|| cltape_launcher::libraries(&self.drivers)),
            is_unoptimised: self.unoptimised,
        };
        fs::write(folder.join(JOB), postcard::to_stdvec(&job)?)?;
        let mut journal = Journal::new(&folder.join(JOURNAL))?;
        let console = File::create(folder.join("console"))?;
        command.arg(SUBCOMMAND).arg(folder).env("TMPDIR", folder);
        command.stdout(console.try_clone()?).stderr(console);
        let status = journal.wait(spawn(&mut command)?, limit)?;

        let mut outcome = journal.outcome;
        outcome.console = printable(&String::from_utf8_lossy(&fs::read(folder.join("console"))?));
        outcome.is_success = status.success();
        let frames = fs::read_to_string(folder.join(BACKTRACE)).unwrap_or_default();
        let own = format!("{}+", cltape.file_name().unwrap_or_default().display());
        let frames = frames.lines().skip_while(|frame| frame.starts_with(&own));
        let frames = frames.take_while(|frame| !frame.starts_with(&own));
        outcome.backtrace = frames.map(|frame| frame.trim().into()).collect();
        if let Some(cause) = journal.refusal {
            bail!("{cause}");
        }
        if is_wrapped && status.code() == Some(FAILED.into()) {
            bail!("the rerun failed: {}", outcome.console.trim());
        }
        if journal.process.is_none() {
            bail!("the rerun did not start ({status}): {}", outcome.console.trim());
        }
        outcome.death = outcome.death.or(match (status.signal(), status.code()) {
            (Some(signal), _) => Some(Death::Signal(signal)),
            (_, code) if !outcome.has_ended => code.map(Death::Exit),
            _ => None,
        });
        Ok(outcome)
    }
}

pub(crate) fn spawn(command: &mut Command) -> Result<Child> {
    let child = Child::spawn(command.stdin(Stdio::null()));
    child.with_context(|| format!("cannot run {:?}", command.get_program()))
}

/// The status of a process, if it ends in time.
pub(crate) fn wait(child: &mut Child, limit: Duration) -> Result<Option<ExitStatus>> {
    match child.next(Instant::now().checked_add(limit), &[]) {
        Ok(cltape_child::Event::Exited(status)) => Ok(Some(status)),
        _ if signals::interruption().is_some() => Err(Interrupted.into()),
        event => Ok(event.map(|_| None)?),
    }
}

/// Follows the journal of a rerun.
struct Journal {
    file: File,
    unread: Vec<u8>,
    outcome: Outcome,
    process: Option<Pid>,
    refusal: Option<String>,
}

impl Journal {
    fn new(path: &Path) -> Result<Journal> {
        let file = File::create_new(path)?;
        let outcome = Outcome::default();
        Ok(Journal { file, unread: Vec::new(), outcome, process: None, refusal: None })
    }

    /// Sleeps until a call could have met its limit, and then looks when the last one began.
    fn wait(&mut self, mut child: Child, limit: Duration) -> Result<ExitStatus> {
        let (mut heard, mut pause) = (Instant::now(), limit);
        let status = loop {
            if let Some(status) = wait(&mut child, pause)? {
                break status;
            }
            if self.read() {
                let age = self.file.metadata()?.modified()?.elapsed().unwrap_or_default();
                heard = Instant::now() - age.min(heard.elapsed());
            }
            let silence = heard.elapsed();
            // Only the process that hangs is killed, so that a recording of it gets saved.
            if let (Some(process), None) = (self.process, self.outcome.death)
                && silence >= limit
                && kill_process(process, Signal::KILL).is_ok()
            {
                self.outcome.death = Some(Death::Hang);
            }
            if silence > limit.saturating_add(GRACE) {
                break child.kill()?;
            }
            pause = limit.checked_sub(silence).unwrap_or(limit.min(GRACE));
        };
        self.read();
        Ok(status)
    }

    /// False if there is nothing new.
    fn read(&mut self) -> bool {
        let is_new =
            std::io::Read::read_to_end(&mut self.file, &mut self.unread).is_ok_and(|n| n > 0);
        let (outcome, mut rest) = (&mut self.outcome, &self.unread[..]);
        while let Ok((event, after)) = postcard::take_from_bytes(rest) {
            match event {
                Event::Started { process } => self.process = Pid::from_raw(process as i32),
                Event::Chose { recorded, identity } => outcome.devices.push((recorded, identity)),
                Event::Began(op) => outcome.last = Some(op),
                Event::Failed(op, status) => _ = outcome.failed.insert(op, status),
                Event::Saw(op, blob) => _ = outcome.seen.insert(op, blob),
                Event::Ended { is_early } => {
                    (outcome.has_ended, outcome.is_early) = (true, is_early)
                }
                Event::BuildLog(log) => _ = outcome.build_log.get_or_insert(log),
                Event::Refused(cause) => self.refusal = Some(cause),
            }
            rest = after;
        }
        self.unread = rest.to_vec();
        is_new
    }
}
