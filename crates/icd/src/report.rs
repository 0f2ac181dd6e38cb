//! Telling the `cltape` command what has happened, or the user where no such command is running.

use std::any::Any;
use std::io::Write;
use std::sync::LazyLock;

use cltape_faults::{Account, Rule};
use cltape_findings::Severity;
use cltape_format::running::RunningKernels;
use cltape_format::session::{Report, Session, missed_races, status, variable};
use cltape_format::text::print_error;
use parking_lot::Mutex;

use crate::settings;

static SESSION: LazyLock<Option<Session>> = LazyLock::new(Session::from_environment);

/// The reports that no command has been given.
static OWN: Mutex<Vec<Report>> = Mutex::new(Vec::new());

pub(crate) fn report(report: Report) {
    if let Report::Diverged(text) | Report::Failed(text) = &report
        && let Some(path) = settings::text(variable::FAILURES)
    {
        // The command hears of it in any case.
        let file = std::fs::File::options().append(true).open(path);
        _ = file.and_then(|mut file| file.write_all(format!("{text}\n").as_bytes()));
    }
    if SESSION.as_ref().is_none_or(|session| session.report(&report).is_err()) {
        print(&report);
        OWN.lock().push(report);
    }
}

/// Lets the command name this kernel if the time limit ends the run before the result is dropped.
pub(crate) fn running(kernel: &str) -> Option<Box<dyn Any>> {
    static RUNNING: LazyLock<Option<RunningKernels>> =
        LazyLock::new(|| RunningKernels::open(SESSION.as_ref()?).ok());
    Some(Box::new(RUNNING.as_ref()?.start(kernel)?))
}

pub(crate) fn failed(cause: &str) {
    report(Report::Failed(cause.to_owned()));
}

fn print(report: &Report) {
    report.message().inspect(|message| print_error(message));
}

/// Prints the findings where no command will, and fails the run if there is an error.
pub(crate) fn findings() {
    let all = Report::findings(&OWN.lock()).into_sorted();
    all.iter().for_each(|finding| print_error(&format!("{}\n", finding.brief_if_note(false))));
    if all.iter().any(|finding| finding.severity() == Severity::Error) {
        cltape_abi::process::override_exit(1);
    }
}

/// Says which rules fired, where no command will.
pub(crate) fn account(device: &[Rule], user: &[Rule]) {
    if SESSION.is_some() {
        return;
    }
    for line in cltape_faults::account(device, user, &OWN.lock()) {
        match line {
            Account::Spared(_) if settings::switch(variable::VERBOSE) != Ok(true) => {}
            Account::Idle(text) => print(&Report::Warning(text)),
            Account::Fired { line, .. } | Account::Spared(line) => print_error(&line),
        }
    }
}

/// Keeps an application that has swallowed a divergence from passing.
pub(crate) fn exiting() {
    let reports = OWN.lock();
    let missed = missed_races(&reports).inspect(print).count();
    if reports.iter().any(|report| matches!(report, Report::Failed(_))) {
        cltape_abi::process::override_exit(status::FAILED.into());
    } else if missed > 0 || reports.iter().any(|report| matches!(report, Report::Diverged(_))) {
        cltape_abi::process::override_exit(status::DIVERGED.into());
    }
}
