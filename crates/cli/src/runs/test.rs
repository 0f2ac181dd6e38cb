//! `cltape test`

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use cltape_faults::Rule;
use cltape_launcher::Verdict;
use cltape_mock::{Engine, Schedule};
use cltape_suite::{Cell, Options, Outcome, Plan, Project, report};

const NO_TARGET: &str = "there is nothing to run on; give --device or --capture";

/// Run an application on devices and captures, and compare it with snapshots
#[derive(clap::Args)]
#[command(
    after_help = "With no command, the cases come from cltape.ron, and options given here override it.
A command with no --device or --capture runs with the defaults of cltape.ron.

Exit status: 1 if a snapshot is new or has changed, 123 for a divergence, 125 for a run that failed to start.

Example: cltape test --device vivante-imx6 --device 'mali-*' -- ./app"
)]
pub(crate) struct Arguments {
    /// The project file, or its folder [default: the nearest cltape.ron, here or above]
    #[arg(long, value_name = "FILE")]
    project: Option<PathBuf>,

    /// Emulate these devices: names, profiles, captures or patterns; may be repeated
    #[arg(long, num_args = 1..)]
    device: Option<Vec<String>>,

    /// Replay these captures; may be repeated
    #[arg(long, value_name = "FILE", num_args = 1..)]
    capture: Option<Vec<String>>,

    /// The folder of the snapshots [default: snapshots]
    #[arg(long, value_name = "DIR")]
    snapshots: Option<PathBuf>,

    /// Write the snapshots that are new or have changed
    #[arg(long)]
    update: bool,

    /// Make only the runs whose name, CASE@DEVICE, contains this text; may be repeated
    #[arg(long, value_name = "TEXT")]
    only: Vec<String>,

    /// What to call the case [default: the name of the program]
    #[arg(long, requires = "command")]
    name: Option<String>,

    /// End a run after this long, and count it as a hang [default: 60]
    #[arg(long, value_name = "SECONDS", value_parser = super::launch::seconds)]
    timeout: Option<Duration>,

    /// Let a replay leave recorded launches unused
    #[arg(long)]
    allow_unused: bool,

    /// Let a replay emulate what its capture does not hold, and compare only how the application ended
    /// and what it printed
    #[arg(long)]
    fallback: bool,

    /// Accept a replay that enqueues no command, such as a test that only builds a program
    #[arg(long)]
    allow_empty: bool,

    /// What runs the kernels of an emulated device, as with `cltape mock` [default: auto]
    #[arg(long, value_parser = super::stack::engines())]
    engine: Option<Engine>,

    /// Validate calls and kernel sources, but run no kernel
    #[arg(long)]
    dry: bool,

    /// Run emulated devices with every check on, and keep the findings in the snapshots
    #[arg(long)]
    check: bool,

    /// Load cltape in place of libOpenCL.so.1, even where that is an ICD loader
    #[arg(long)]
    drop_in: bool,

    /// When an emulated device runs commands, as with `cltape mock` [default: eager, or late with --check]
    #[arg(long, value_name = "WHEN", value_parser = super::stack::schedules())]
    schedule: Option<Schedule>,

    /// Apply the fault rules in this file; may be repeated
    #[arg(long, value_name = "FILE")]
    faults: Vec<PathBuf>,

    /// Fail a call, as with `cltape mock`; may be repeated
    #[arg(long, value_name = "CALL[:N]=ERROR")]
    fail: Vec<Rule>,

    /// The random seed, for fault rules and for --schedule seeded [default: 0]
    #[arg(long, value_name = "N")]
    seed: Option<u64>,

    #[command(flatten)]
    parallel: super::parallel::Arguments,

    /// Also write the results as JUnit XML
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,

    /// Also write a web page with the results, the diffs and the calls
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,

    /// The application and its arguments
    #[arg(last = true, value_name = "COMMAND")]
    command: Vec<String>,
}

impl Arguments {
    pub(crate) fn run(self) -> Result<Verdict> {
        let mut plan = Plan::of(&self.project()?)?;
        let has_own_targets = self.device.is_some() || self.capture.is_some();
        for stray in plan.strays().iter().filter(|_| !has_own_targets && self.command.is_empty()) {
            crate::say(&format!("cltape: warning: no case has the snapshot {}", stray.display()));
        }
        plan.keep_only(&self.only);
        let newcomers = if self.update { Vec::new() } else { plan.leave_out_newcomers() };
        if !newcomers.is_empty() {
            let names = Vec::from_iter(newcomers.iter().map(Cell::name)).join(", ");
            crate::say(&format!(
                "cltape: note: a pattern also matches newer built-in devices, which have no \
                 snapshot and did not run: {names}. `--update` adds them."
            ));
        }
        ensure!(
            !plan.cells.is_empty(),
            "--only matches no run; it looks for its text in names such as app@mali-g610"
        );
        let cells = self.parallel.shard.unwrap_or_default().of(plan.cells);

        super::parallel::in_pool(self.parallel.jobs, |pool| {
            let results = pool.map(&cells, |cell| cell.run(self.update, self.html.is_some()))?;
            // A closed pipe must not turn a failure into a pass.
            _ = report::print(&results);
            self.junit.as_ref().map(|path| report::write_junit(path, &results)).transpose()?;
            self.html.as_ref().map(|path| report::write_html(path, &results)).transpose()?;
            Ok(match results.iter().map(|result| result.outcome).max() {
                Some(Outcome::Error) => Verdict::Failed,
                Some(Outcome::Diverged) => Verdict::Diverged,
                worst => crate::judged(worst.is_some_and(Outcome::is_failure)),
            })
        })
    }

    fn project(&self) -> Result<Project> {
        let mut options = Options {
            name: self.name.clone(),
            devices: self.device.clone(),
            captures: self.capture.clone(),
            faults: self.faults.clone(),
            fail: self.fail.clone(),
            seed: self.seed,
            schedule: self.schedule,
            engine: self.engine,
            dry: self.dry.then_some(true),
            check: self.check.then_some(true),
            drop_in: self.drop_in.then_some(true),
            allow_unused: self.allow_unused.then_some(true),
            fallback: self.fallback.then_some(true),
            allow_empty: self.allow_empty.then_some(true),
            timeout: self.timeout,
            filters: self.parallel.redact.clone(),
            ..Options::default()
        };
        let mut project = if self.command.is_empty() {
            let file = super::project_file(self.project.as_deref()).context(
                "there is no cltape.ron here or above; write one with `cltape init`, or give a command after --",
            )?;
            let mut project = Project::read(&file)?;
            from_here(&mut options)?;
            project.cases = project.cases.iter().map(|case| options.clone().over(case)).collect();
            project
        } else if self.project.is_some() || (self.device.is_none() && self.capture.is_none()) {
            let file = super::project_file(self.project.as_deref());
            let mut project = Project::read(&file.context(NO_TARGET)?)?;
            from_here(&mut options)?;
            let (command, folder) = (Some(self.command.clone()), Some(std::env::current_dir()?));
            let case = Options { command, folder, ..options }.over(&project.defaults);
            ensure!(
                case.devices.is_some() || case.captures.is_some(),
                "{NO_TARGET}, or list some under `defaults` in cltape.ron"
            );
            project.cases = vec![case];
            project
        } else {
            Project::of(Options { command: Some(self.command.clone()), ..options })
        };
        self.snapshots.as_ref().inspect(|folder| project.snapshots.clone_from(folder));
        Ok(project)
    }
}

/// Keeps the paths of the command line from being taken as relative to the project file.
fn from_here(options: &mut Options) -> Result<()> {
    let here = std::env::current_dir()?;
    let devices = options.devices.iter_mut().flatten();
    let files = devices.filter(|device| device.contains('/') || Path::new(device).is_file());
    for file in files.chain(options.captures.iter_mut().flatten()) {
        *file = here.join(&*file).to_string_lossy().into_owned();
    }
    options.faults.iter_mut().for_each(|file| *file = here.join(&*file));
    Ok(())
}
