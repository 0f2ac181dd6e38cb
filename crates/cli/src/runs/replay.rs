//! `cltape replay`

use std::path::PathBuf;

use anyhow::Result;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use cltape_launcher::{Base, Replay, Verdict};
use cltape_replay::Match;

/// Run an application with no driver, and answer its calls from a capture
#[derive(clap::Args)]
#[command(after_help = "Example: cltape replay run.cltape -- ./app --seed 1")]
pub(crate) struct Arguments {
    /// The capture to answer from
    #[arg(value_name = "FILE")]
    capture: PathBuf,

    /// How closely the run must match the recording. data: the same kernels, arguments and input data, in
    /// any order. strict: also every command, in order. shape: the same calls, with any data and values
    #[arg(long = "match", value_name = "MODE", default_value = "data")]
    #[arg(value_parser = PossibleValuesParser::new(Match::ALL.map(Match::name)).try_map(|name| name.parse::<Match>()))]
    mode: Match,

    /// Fail unless the run uses every recorded launch
    #[arg(long)]
    require_all: bool,

    /// Run new or changed work on an emulated device instead of failing, and list that work
    #[arg(long, conflicts_with_all = ["mode", "require_all"])]
    fallback: bool,

    /// Accept a run that enqueues no command, such as a test that only builds a program
    #[arg(long, conflicts_with = "require_all")]
    allow_empty: bool,

    /// The project file with rules for what may vary, or its folder [default: the nearest cltape.ron,
    /// here or above]
    #[arg(long, value_name = "FILE")]
    project: Option<PathBuf>,

    #[command(flatten)]
    faults: super::stack::Faults,

    #[command(flatten)]
    launch: super::launch::Arguments,
}

impl Arguments {
    pub(crate) fn run(self) -> Result<Verdict> {
        let project = super::project_file(self.project.as_deref());
        let Arguments { capture, mode, require_all, fallback, allow_empty, .. } = self;
        let replay = Replay { capture, mode, project, require_all, fallback, allow_empty };
        self.faults.over(Base::Replay(replay))?.run(&self.launch.into())
    }
}
