//! Replaying a new capture at once, as CI would.

use anyhow::Result;
use cltape_format::text::signal_name;
use cltape_format::{Exit, Summary};
use cltape_replay::nearest_project;

use crate::{Base, Launch, Record, Replay, Stack, Verdict};

pub(crate) const FOREIGN_BINARIES: &str =
    "the application loaded program binaries that it did not build in this run";
pub(crate) const USE_STEADY: &str =
    "record with --steady, which empties caches of binaries and zeroes the heap";
pub(crate) const EMPTY_THE_CACHE: &str =
    "--steady does not know of it, so empty it yourself and record again";

/// How a process ended, to follow "it".
pub(crate) fn ending(exit: Exit) -> String {
    match exit {
        Exit::Status(status) => format!("exited with status {status}"),
        Exit::Signal(signal) => format!("died of {}", signal_name(signal)),
    }
}

impl Record {
    /// Whether the capture replays with cold caches. If not, says why. `exit` is how the recording ended.
    pub(crate) fn replays(&self, new: &Summary, exit: Exit, launch: &Launch) -> Result<bool> {
        let name = self.output.display();
        let refuse = |cause: &str, help: &str| {
            (launch.say)(&format!(
                "cltape: {name} is kept, but it would be of no use in CI: {cause}\nhelp: {help}"
            ));
            Ok(false)
        };
        if new.launches() == 0 {
            return refuse(
                "it holds no launch",
                "check that the application chose the device, and did not fall back to the CPU",
            );
        }
        let replay = Replay {
            project: nearest_project(),
            require_all: !self.append,
            ..Replay::of(&self.output)
        };
        let run = Stack::on(Base::Replay(replay))
            .observe(&Launch { has_cold_caches: true, ..launch.clone() })?;
        if run.verdict == Verdict::Ended(exit) {
            (launch.note)(&format!(
                "cltape: verified that {name} replays, with the application's caches empty"
            ));
            return Ok(true);
        }
        run.explanation().for_each(|message| (launch.say)(&message));
        let cause = match run.verdict {
            _ if new.has_foreign_binaries => FOREIGN_BINARIES.into(),
            Verdict::Ended(now) => format!(
                "the application {} on the device, and {} on replay",
                ending(exit),
                ending(now)
            ),
            _ => "a second run of the application does not repeat the first".into(),
        };
        let inputs = "fix the application's random seeds, and turn off any cache of its own";
        refuse(&cause, if self.steady { inputs } else { USE_STEADY })
    }
}
