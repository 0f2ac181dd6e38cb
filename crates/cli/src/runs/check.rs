//! `cltape check`

use std::ffi::OsString;
use std::io::Write;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use clap::ArgGroup;
use cltape_findings::{Kind, Severity, parse_tolerance};
use cltape_launcher::{Checking, Emulated, Launch, Verdict, indented};
use cltape_suite::Pool;
use cltape_suite::check::{Check, Checked, USUAL_DEVICES, load_devices};

/// Find the bugs that an application would have on a device, with their lines
#[derive(clap::Args)]
#[command(
    after_help = "The application runs at least once on each emulated device, with no standard input. Checking kernels
needs clang 15 or later. For line numbers in the host's code, compile the application with -g.

Exit status: 1 if an error is found or the application fails, and 0 otherwise.

Example: cltape check --device mali-g610 --device vivante-imx6 -- ./app",
    group = ArgGroup::new("what").args(["capture", "command", "list"]).required(true)
)]
pub(crate) struct Arguments {
    /// Check the calls of this capture, without its application. This runs its kernels
    #[arg(value_name = "CAPTURE")]
    capture: Option<PathBuf>,

    /// The device to emulate: a name from `cltape devices`, a pattern such as 'mali-*', a profile or a
    /// capture; may be repeated [default: the capture's own device, those of cltape.ron,
    /// or mali-g610, adreno-650 and vivante-imx6]
    #[arg(long)]
    device: Vec<String>,

    /// The project file, or its folder [default: the nearest cltape.ron, here or above]
    #[arg(long, value_name = "FILE")]
    project: Option<PathBuf>,

    /// How much a kernel's results may change when native_ functions are imprecise, or denormals are
    /// flushed to zero [default: 0.05, which is 5%]
    #[arg(long, value_name = "FRACTION", value_parser = parse_tolerance)]
    tolerance: Option<f64>,

    /// Also fail for warnings, which are findings that depend on a guessed limit of the device
    #[arg(long)]
    fail_on_assumed: bool,

    /// Also write the findings as SARIF, for code review
    #[arg(long, value_name = "FILE")]
    sarif: Option<PathBuf>,

    /// Also write the findings as a web page
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,

    /// End a run after this long, and count it as a hang
    #[arg(long, value_name = "SECONDS", value_parser = super::launch::seconds)]
    timeout: Option<Duration>,

    /// Load cltape in place of libOpenCL.so.1, even where that is an ICD loader
    #[arg(long)]
    drop_in: bool,

    /// Check this many devices at once. The runs share a folder, so keep 1 if the application writes files
    #[arg(short, long, value_name = "N", default_value = "1")]
    jobs: NonZeroUsize,

    /// Also show the application's output, and the details of notes
    #[arg(short, long)]
    verbose: bool,

    /// List the kinds of finding
    #[arg(long)]
    list: bool,

    /// The application and its arguments
    #[arg(last = true, value_name = "COMMAND")]
    command: Vec<OsString>,
}

impl Arguments {
    pub(crate) fn run(self) -> Result<Verdict> {
        if self.list {
            let mut out = std::io::stdout().lock();
            Kind::ALL
                .iter()
                .try_for_each(|it| writeln!(out, "{:22} {}", it.name(), it.summary()))?;
            return Ok(crate::done(()));
        }
        let check = self.check()?;
        super::parallel::in_pool(Some(self.jobs), |pool| {
            let checked = check.run(pool)?;
            // A closed pipe must not turn a failure into a pass.
            _ = checked.print(self.verbose);
            self.sarif.as_ref().map(|path| checked.write_sarif(path)).transpose()?;
            self.html.as_ref().map(|path| checked.write_html(path)).transpose()?;
            Ok(crate::judged(checked.has_failed))
        })
    }

    fn check(&self) -> Result<Check> {
        let project = super::project_file(self.project.as_deref());
        let mut checking = Checking::read(project.as_deref())?;
        checking.checks.tolerance = self.tolerance.unwrap_or(checking.checks.tolerance);
        checking.fail_on_assumed |= self.fail_on_assumed;
        let (here, root) = (Path::new(""), project.as_deref().and_then(Path::parent));
        let devices = match (&self.capture, root) {
            _ if !self.device.is_empty() => load_devices(here, &self.device)?,
            (Some(capture), _) => vec![recorded_device(capture)?],
            (_, Some(root)) if !checking.devices.is_empty() => {
                load_devices(root, &checking.devices)?
            }
            _ => load_devices(here, &USUAL_DEVICES.map(String::from))?,
        };
        let launch = self.capture.as_deref().map_or(Ok(Launch::new(&self.command)), rerun)?;
        let launch = Launch { timeout: self.timeout, drop_in: self.drop_in, ..launch };
        Ok(Check { devices, checking, launch, is_capture: self.capture.is_some() })
    }
}

/// The machine of a capture without its recorded failures, which would hide what follows them.
fn recorded_device(capture: &Path) -> Result<Emulated> {
    crate::open(capture).context("to check a command, put -- before it")?;
    let mut device = Emulated::load(Path::new(".").join(capture).as_os_str())?;
    Arc::make_mut(&mut device.profile).faults.clear();
    Ok(device)
}

/// The command that issues a capture's calls to whichever driver it finds.
fn rerun(capture: &Path) -> Result<Launch> {
    let words = ["rerun", "--checked", "--timeout=86400", "--"].map(PathBuf::from);
    Ok(Launch::new([std::env::current_exe()?].into_iter().chain(words).chain([capture.into()])))
}

/// Checks a capture on its own device.
pub(crate) fn check_capture(capture: &Path, timeout: Option<Duration>) -> Result<Checked> {
    let launch = Launch { timeout, ..rerun(capture)? };
    let (devices, checking) = (vec![recorded_device(capture)?], Checking::nearest()?);
    Check { devices, checking, launch, is_capture: true }.run(&Pool::new(None))
}

/// Before a user blames a vendor. Whatever happens here, the report is still made.
pub(crate) fn warn_of_own_bugs(capture: &Path) {
    const TIME_LIMIT: Duration = Duration::from_secs(120);
    match check_capture(capture, Some(TIME_LIMIT)) {
        Err(error) => crate::say(&format!(
            "cltape: warning: the capture was not checked for the application's own bugs: {error:#}"
        )),
        Ok(checked) => {
            let errors = checked.findings.iter().filter(|it| it.severity() == Severity::Error);
            let errors = indented(errors.map(|error| error.brief()));
            if !errors.is_empty() {
                crate::say(&format!(
                    "cltape: warning: the application has bugs of its own, so the driver may not be \
                     to blame; `cltape check {}` has the details{errors}",
                    capture.display()
                ));
            }
        }
    }
}
