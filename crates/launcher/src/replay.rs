//! Replaying a run.

use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use cltape_format::session::{Report, Session, missed_races, variable};
use cltape_format::{Capture, Exit};
use cltape_replay::{Match, Rules, Usage};

use crate::child::Ended;
use crate::stack::path_list;
use crate::{Launch, Verdict, counted, fallback, indented, libraries};

#[derive(Clone, Debug, Default)]
pub struct Replay {
    pub capture: PathBuf,
    pub mode: Match,
    /// The project file with the rules.
    pub project: Option<PathBuf>,
    /// Fail unless the run uses every recorded launch.
    pub require_all: bool,
    /// Emulate what the capture does not hold. Recorded launches may then be left unused.
    pub fallback: bool,
    /// The run may enqueue nothing, though the recording has commands.
    pub allow_empty: bool,
}

impl Replay {
    /// With no rules, and no demand to use all of it.
    pub fn of(capture: impl Into<PathBuf>) -> Replay {
        Replay { capture: capture.into(), ..Replay::default() }
    }

    fn name(&self) -> String {
        self.capture.display().to_string()
    }

    pub(crate) fn open(&self) -> Result<Capture> {
        Capture::open(&self.capture).with_context(|| self.name())
    }

    pub(crate) fn set_up(&self, command: &mut Command) -> Result<()> {
        command
            .env(variable::REPLAY, std::path::absolute(&self.capture)?)
            .env(variable::MATCH, self.mode.name());
        if self.fallback {
            ensure!(self.mode == Match::Data, "a fallback works only with the match mode `data`");
            command.env(variable::FALLBACK, "1").env(variable::DRIVER, path_list(&libraries(&[]))?);
            command.envs(std::env::var_os(variable::ENGINE).map(|name| (variable::ENGINE, name)));
        }
        if let Some(project) = &self.project {
            Rules::read(project)?;
            command.env(variable::PROJECT, std::path::absolute(project)?);
        }
        Ok(())
    }

    /// Judges a run in which cltape itself did not fail.
    pub(crate) fn judge(
        &self,
        ended: &Ended,
        session: &Session,
        launch: &Launch,
    ) -> Result<Verdict> {
        if ended.has(|report| matches!(report, Report::Diverged(_))) {
            return Ok(Verdict::Diverged);
        }
        let is_cut_short =
            ended.has(|report| matches!(report, Report::Hanging(_) | Report::Crashing(_)));
        if ended.timed_out {
            let why =
                if is_cut_short { "in that call" } else { "which was not in a recorded hang" };
            (launch.say)(&format!("cltape: the time limit ended the run, {why}"));
            return Ok(Verdict::TimedOut);
        }
        let usage =
            Usage::of(&self.capture, session, &ended.reports).with_context(|| self.name())?;
        let missed = missed_races(&ended.reports).find_map(|report| report.message());
        // An application may well stop early once a fault has been put in its way.
        let is_excused =
            !self.require_all && ended.has(|report| matches!(report, Report::Fired(_)));
        let has_emulated = fallback::has_emulated(&ended.reports);
        let is_excused = is_excused || has_emulated;
        let flaw = missed.or_else(|| self.shortfall(&usage, ended.exit).filter(|_| !is_excused));
        if let Some(message) = flaw.filter(|_| !is_cut_short) {
            (launch.say)(&message);
            return Ok(Verdict::Diverged);
        }
        let summary = if self.fallback {
            fallback::summary(&self.open()?, usage.used_launches(), &ended.reports)?
        } else {
            let launches = counted(usage.launches, "recorded launch");
            format!("cltape: replayed {} of {launches}", usage.used_launches())
        };
        // Even a quiet run says that its results are not all the device's.
        let tell = if has_emulated { &launch.say } else { &launch.note };
        tell(&summary);
        Ok(Verdict::Ended(ended.exit))
    }

    /// Why the run has used too little of the capture, if it has.
    fn shortfall(&self, usage: &Usage, exit: Exit) -> Option<String> {
        let (commands, used) = (usage.commands(), usage.used_commands());
        let (launches, launched) = (usage.launches, usage.used_launches());
        let unused = |only_launches| {
            indented(usage.unused(only_launches).iter().map(|it| format!("unused    {it}")))
        };
        let what = if used == 0 && commands > 0 && !self.allow_empty {
            format!(
                "the run enqueued nothing, where the recording has {}",
                counted(commands, "command")
            )
        } else if self.mode == Match::Strict && used < commands {
            format!(
                "the run used {used} of {commands} recorded commands, and --match strict demands all{}",
                unused(false)
            )
        } else if self.require_all && !self.fallback && launched < launches {
            format!(
                "the run used {launched} of {launches} recorded launches, and --require-all demands all{}",
                unused(true)
            )
        } else {
            return None;
        };
        let recorded = self.open().map(|capture| capture.run().clone()).unwrap_or_default();
        let cause = if exit != Exit::Status(0) && Some(exit) != recorded.exit {
            format!(
                "the application {} before it got that far; see its own error",
                crate::verify::ending(exit)
            )
        } else if recorded.appended && used > 0 {
            "the capture holds several runs, and a later one has superseded these launches\n\
             help: record it again without --append, or allow unused launches"
                .into()
        } else if used == 0 {
            "the application fell back to the CPU, or stopped early\n\
             help: if this run is meant to enqueue nothing, pass --allow-empty"
                .into()
        } else {
            "the application fell back to the CPU, or stopped early".into()
        };
        Some(format!("cltape: replay diverged: {what}\nlikely cause: {cause}"))
    }
}
