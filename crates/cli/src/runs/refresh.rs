//! `cltape refresh`

use std::ffi::OsString;
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use cltape_format::text::printable;
use cltape_launcher::{Launch, Refresh, Refreshed, Replay, Verdict};
use cltape_suite::{Plan, Project};

/// Record stale or missing captures again; run this on the device
#[derive(clap::Args)]
#[command(
    after_help = "With no FILE, the cases and their captures come from cltape.ron. A capture is replaced only by a \
recording from the same device, in which the application succeeded, and which replays.

Exit status: 1 if a capture of this device could not be brought up to date.

Example: cltape refresh
         cltape refresh tests.cltape -- pytest"
)]
pub(crate) struct Arguments {
    /// One capture to refresh, for the command after --. It keeps the runs of other commands
    #[arg(value_name = "FILE", requires = "command")]
    capture: Option<PathBuf>,

    /// The project file, or its folder [default: the nearest cltape.ron, here or above]
    #[arg(long, value_name = "FILE")]
    project: Option<PathBuf>,

    /// Refresh only the runs whose name, CASE@CAPTURE, contains this text; may be repeated
    #[arg(long, value_name = "TEXT", conflicts_with = "capture")]
    only: Vec<String>,

    /// Record from this library or .icd file [default: the installed drivers]; may be repeated
    #[arg(long, value_name = "LIBRARY")]
    driver: Vec<OsString>,

    /// The application and its arguments
    #[arg(last = true, value_name = "COMMAND", requires = "capture")]
    command: Vec<OsString>,
}

/// A command, and the replays that it should pass.
type Case = (Launch, Vec<Replay>);

impl Arguments {
    pub(crate) fn run(self) -> Result<Verdict> {
        let mut has_failed = false;
        for (launch, mut replays) in self.cases()? {
            let launch = Launch { say: std::sync::Arc::new(crate::say), ..launch };
            let refresh = Refresh::new(launch, self.driver.clone());
            // Nothing says which device a missing capture is meant for, unless no other is left.
            replays.sort_by_key(|replay| !replay.capture.exists());
            let missing = replays.iter().filter(|replay| !replay.capture.exists()).count();
            let mut is_device_taken = false;
            for replay in replays {
                if !replay.capture.exists() && (missing > 1 || is_device_taken) {
                    list(
                        &replay.capture,
                        "missing, and left alone; if it is for this device, choose it with --only",
                    );
                    continue;
                }
                let refreshed = refresh
                    .run(&replay)
                    .unwrap_or_else(|error| Refreshed::Failed(format!("{error:#}")));
                is_device_taken |= missing > 0
                    && replay.capture.exists()
                    && refresh.is_of_this_device(&replay).unwrap_or(true);
                has_failed |= matches!(refreshed, Refreshed::Failed(_));
                list(&replay.capture, &refreshed.to_string());
            }
        }
        Ok(crate::judged(has_failed))
    }

    fn cases(&self) -> Result<Vec<Case>> {
        let project = super::project_file(self.project.as_deref());
        if let Some(capture) = self.capture.clone() {
            let replay = Replay { project, ..Replay::of(capture) };
            return Ok(vec![(Launch::new(&self.command), vec![replay])]);
        }
        let file = project.context(
            "there is no cltape.ron here or above; give a capture, and a command after --",
        )?;
        let mut plan = Plan::to_refresh(&Project::read(&file)?)?;
        plan.keep_only(&self.only);
        let cases = plan.replays();
        ensure!(
            !cases.is_empty(),
            "no case has a capture to refresh; list some under `captures` in {}",
            file.display()
        );
        Ok(cases)
    }
}

fn list(capture: &Path, what: &str) {
    // A closed pipe must not stop the work.
    _ = writeln!(std::io::stdout(), "{}", printable(&format!("{}: {what}", capture.display())));
}
