//! Recording a run.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail, ensure};
use cltape_child::signals;
use cltape_format::raw::{Folder, Limits};
use cltape_format::session::{Report, variable};
use cltape_format::text::{printable, shell_words};
use cltape_format::{Capture, Error, Exit, Run, Summary};

use crate::describe::Description;
use crate::stage::Stage;
use crate::{Launch, Output, Stack, Verdict, child, counted, indented, replace, verify};

#[derive(Clone, Default)]
pub struct Record {
    pub output: PathBuf,
    /// Add to the capture that is there.
    pub append: bool,
    /// Make the host repeat itself, in this run and in each replay.
    pub steady: bool,
    /// Replay the capture at once.
    pub verify: bool,
    pub limits: Limits,
    /// Leave the description of the devices out. Only the `cltape` command has a subcommand to
    /// gather it in.
    pub undescribed: bool,
}

impl Record {
    pub fn run(&self, stack: &Stack, launch: &Launch) -> Result<Verdict> {
        let output = Output::new(&self.output)?;
        let old = self.append.then(|| earlier(&output)).transpose()?.flatten();
        let steady = old.map_or(self.steady, |old| old.run().steady);
        ensure!(
            steady || !self.steady,
            "{} was not recorded with --steady, so a steady run cannot be added; record it again without --append",
            output.name()
        );
        let launch = &Launch { is_steady: steady, ..launch.clone() };
        let (raw, stage) = (output.raw_folder()?, Stage::new(stack, launch)?);
        let mut command = stack.command(&stage, launch)?;
        let gather = || Description::gather(raw.path(), &command, launch);
        let description = (!self.undescribed).then(gather).transpose()?;
        command.env(variable::RECORD, raw.path());
        command.envs(self.limits.max_size.map(|size| (variable::MAX_SIZE, size.to_string())));
        let remedy = pack_command(raw.path(), &output);
        if self.limits.sync {
            command.env(variable::SYNC, "1");
            (launch.say)(&format!(
                "cltape: if the machine goes down, make the capture afterwards: {remedy}"
            ));
        }
        let ended = child::run(command, launch, &stage.session)?;
        // The run may have taken hours, so from here on a signal leaves its raw files.
        let (say, raw) = (launch.say.clone(), raw.keep(|raw| raw));
        let advice = signals::on_interrupt(move || {
            say(&format!("cltape: interrupted; to make the capture after all: {remedy}"));
        });
        stack.require_driver(&ended)?;
        if let Some((description, drivers)) = description.zip(ended.drivers())
            && let Err(error) = description.follow(drivers, launch)
        {
            (launch.say)(&format!(
                "cltape: warning: the capture has no description of the devices: {error:#}"
            ));
        }
        stack.account(&ended, launch);
        let exit = stack.show_findings(&ended, launch);

        let mut folder = Folder::open(raw.path())?;
        folder.watch((launch.meter)("packing"));
        let has_failed = ended.has(|report| matches!(report, Report::Failed(_)));
        if !folder.has_application() && !has_failed {
            let how = match ended.exit {
                Exit::Status(0) => String::new(),
                exit => format!(" and {}", verify::ending(exit)),
            };
            let command = shell_words(&launch.words());
            bail!(
                "`{command}` made no OpenCL call{how}, so {} was not written; check that it uses OpenCL through libOpenCL.so",
                output.name()
            );
        }
        let (command, exports) = (launch.words(), stage.exports.clone());
        let run = Run { command, exit: Some(ended.exit), exports, steady, appended: false };
        let saved = match folder.stopped().first() {
            Some(cause) => Err(anyhow!("{cause}")),
            None if has_failed => Err(anyhow!("the recording is incomplete")),
            None => self.save(&folder, &run, &output, launch),
        };
        let summary = match saved {
            Ok(summary) => summary,
            Err(error) => bail!(
                "{error:#}; {} is unchanged, and `cltape pack` can make a capture of {}",
                output.name(),
                raw.keep().display()
            ),
        };
        drop((advice, folder, raw, stage));
        if summary.has_foreign_binaries && !self.verify {
            (launch.say)(&format!(
                "cltape: warning: {}; if they came from a cache, the capture replays only beside that cache: {}",
                verify::FOREIGN_BINARIES,
                if steady { verify::EMPTY_THE_CACHE } else { verify::USE_STEADY }
            ));
        }
        for gap in &summary.gaps {
            (launch.say)(&format!("cltape: warning: the capture does not hold {}", printable(gap)));
        }
        let calls =
            counted(summary.processes.values().map(|counts| counts.calls).sum::<u64>(), "call");
        let processes = counted(summary.processes.len(), "process");
        let emulated = stack.emulated().map(|device| format!(", on an emulated {}", device.name()));
        let emulated = emulated.unwrap_or_default();
        (launch.note)(&format!(
            "cltape: recorded {calls} of {processes} in {}{emulated}",
            output.name()
        ));
        if ended.timed_out {
            let stuck = indented(summary.processes.values().flat_map(|counts| &counts.endings));
            (launch.say)(&format!("cltape: the time limit ended the recording{stuck}"));
            return Ok(Verdict::TimedOut);
        }
        let is_useless = self.verify
            && !Record { steady, ..self.clone() }.replays(&summary, ended.exit, launch)?;
        Ok(if is_useless { Verdict::Diverged } else { Verdict::Ended(exit) })
    }

    /// Gives the summary of what is new.
    fn save(
        &self,
        folder: &Folder,
        run: &Run,
        output: &Output,
        launch: &Launch,
    ) -> Result<Summary> {
        let mut draft = output.packed(run, folder)?;
        let mut new = Capture::open(draft.path())?;
        new.watch((launch.meter)("checking"));
        let summary = Summary::of(&new)?;
        new.watch(Default::default());
        let _lock = self.append.then(|| output.lock()).transpose()?;
        if let Some(old) = self.append.then(|| earlier(output)).transpose()?.flatten() {
            let known = Summary::of(&old)?;
            if let Some((before, now)) = changed_text(&known, &summary) {
                bail!("cannot append a recording of {now:?} to one of {before:?}");
            }
            let mut added = Vec::from_iter(0..new.processes().len());
            added.retain(|it| summary.processes.contains_key(it) || !known.is_described);
            let parts = [(&old, Vec::from_iter(0..old.processes().len())), (&new, added)];
            draft = output.merged(&Run { appended: true, ..old.run().clone() }, &parts)?;
        } else {
            replace::keep_old(output, &summary, launch)?;
        }
        output.commit(draft)?;
        Ok(summary)
    }
}

/// The first name or version of a platform or a device in which two captures differ.
pub(crate) fn changed_text<'a>(
    old: &'a Summary,
    new: &'a Summary,
) -> Option<(&'a String, &'a String)> {
    let mut pairs = new.texts.iter().filter_map(|(name, text)| Some((old.texts.get(name)?, text)));
    pairs.find(|(before, now)| before != now)
}

fn pack_command(raw: &Path, output: &Output) -> String {
    let [raw, output] = [raw, output.path()].map(|path| shell_words(&[path.to_string_lossy()]));
    format!("cltape pack {raw} -o {output}")
}

/// The capture to append to, if there is one yet.
fn earlier(output: &Output) -> Result<Option<Capture>> {
    match Capture::open(output.path()) {
        Err(Error::Empty) => Ok(None),
        Err(Error::Io(error)) if error.kind() == std::io::ErrorKind::NotFound => Ok(None),
        Ok(capture) if capture.torn().is_some() => {
            bail!("{} is cut short or damaged; record it again without --append", output.name())
        }
        opened => opened.map(Some).with_context(|| output.name().to_string()),
    }
}
